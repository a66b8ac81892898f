"""A learning experiment: in each condition a learner is trained, and predicts the responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from jax.tree_util import Partial

from bayesphon.behavior.learner import MapLearners, PosteriorLearner
from bayesphon.behavior.responses import Counts, Rates, rate_shares, with_lapses
from bayesphon.errors import InputError, suggestion
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.model import Model
from bayesphon.priors import JointPrior
from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.results.result import thin
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.counts import draw_counts
from bayesphon.tableaux.family import MAXENT, Family
from bayesphon.tableaux.layout import POOLED, Layout
from bayesphon.tableaux.model import HIDDEN_STARTS, Weights, assemble, require_frequencies
from bayesphon.tableaux.pointwise import pointwise
from bayesphon.tableaux.speakers import Speakers, parameters_from
from bayesphon.tableaux.variation import Variation, choose_variation, with_items

Exposure = float | tuple[float, float]

ANY_EXPOSURE = (1.0, 10_000.0)
ONLY_CONDITION = "all"
MAX_EXPOSURE = 1e9
_WIDER = 10.0  # a wider range of exposures goes this many times further at each end
_PREDICTIVE_CELLS = 20_000_000  # outcomes times draws held at once for the predictive intervals
_LEAST_PREDICTIVE_DRAWS = 200  # however many outcomes there are


def check_exposure(exposure: Exposure) -> tuple[float, float]:
    """The lowest and highest exposure."""
    if isinstance(exposure, tuple | list):
        low, high = exposure
    else:
        low = high = exposure
    if not 0 < low <= high <= MAX_EXPOSURE:
        raise InputError(
            f"The exposure is {exposure}. Give a number above 0 and at most {MAX_EXPOSURE:g}, "
            "or a range LOW:HIGH of such numbers with the lower first."
        )
    return float(low), float(high)


def changed_range(exposure: tuple[float, float], change: str) -> tuple[float, float]:
    """A range of exposures made "narrower" (its middle half, in logs) or "wider", or left alone."""
    low, high = exposure
    factor = {"narrower": (high / low) ** -0.25, "wider": _WIDER, "": 1.0}[change]
    return low / factor, min(high * factor, MAX_EXPOSURE)


class Experiment:
    """Training items and responses, matched by condition. Their constraints are in one order."""

    def __init__(
        self, training: Tableaux, responses: Tableaux, pooled: bool, family: Family = MAXENT
    ) -> None:
        require_frequencies(training)
        training, responses = match_conditions(training, responses)
        _, self.names = responses.levels("condition")
        for name in self.names:
            if not responses.subset(condition=name).observed.any():
                raise InputError(
                    f"{responses.source}: the condition '{name}' has no responses. Give a "
                    "'frequency', or a 'rate' and its 'se', on the rows that were reported."
                )
        self.responses = _participants_apart(responses)
        self.training = Layout(training, family=family).checked()
        self.pooled = pooled

    @cached_property
    def variation(self) -> Variation:
        return self.variation_in(self.responses)

    @property
    def shares_items(self) -> bool:
        """Whether an item that has its own effect occurs in several conditions."""
        column = self.variation.items
        if column is None:
            return False
        return _spans_conditions(self.responses.rows, column)

    @cached_property
    def all_conditions(self) -> "Conditions":
        return Conditions(self, self.names)

    @cached_property
    def each_condition(self) -> list["Conditions"]:
        return [Conditions(self, [name]) for name in self.names]

    def variation_in(self, responses: Tableaux) -> Variation:
        """A learner can fit only one thing, its exposure, so items vary wherever there are two."""
        if self.pooled:
            return POOLED
        people = Variation(choose_variation(responses).groupings)
        return with_items(people, responses, explained=1, dirichlet=False)


class Conditions:
    """Some of an experiment's conditions, which are sampled together."""

    def __init__(self, experiment: Experiment, names: Sequence[str]) -> None:
        self.names = list(names)
        training = experiment.training
        self._training = training

        chosen = experiment.responses.rows["condition"].isin(names)
        responses = experiment.responses.where(chosen.to_numpy())
        row_condition = pd.Index(names).get_indexer(responses.rows["condition"])
        variation = experiment.variation_in(responses)
        self.layout = Layout(responses, variation, training.design.family, row_condition)
        self._speakers = Speakers.of(self.layout, self.layout.counts)
        self._condition = row_condition[responses.first_rows]  # of each outcome
        self._has_rates = "rate" in responses.rows
        self._counts = _training_counts(training, names)

        @cache
        def map_learners(prior: JointPrior, exposure: tuple[float, float]) -> MapLearners:
            return MapLearners.of(prior, training.design, self._counts, exposure)

        self._map_learners = map_learners

    def map_learner(
        self, prior: JointPrior, exposure: tuple[float, float], noise_factor: float = 1.0
    ) -> Model:
        """p(responses | training, prior), for a learner that keeps only its best grammar."""
        training = self._training.tableaux
        if training.has_hidden:
            raise InputError(
                f"{training.source}: with hidden structure the best grammar may not be unique, so "
                "the MAP learner is undefined. Use the posterior learner."
            )
        learners = self._map_learners(prior, exposure)
        responses = self._responses(noise_factor)
        model = self._model(learners, responses)
        return replace(model, prior=Partial(_before_training, learners, responses))

    def posterior_learner(
        self, prior: JointPrior, exposure: tuple[float, float]
    ) -> tuple[Model, Model]:
        """The models of training with responses, and of training alone.

        They are for a learner that keeps its whole posterior.
        """
        low, high = exposure
        if low != high:
            raise InputError(
                "The posterior learner needs a fixed exposure, such as --exposure 100: its "
                "normaliser changes with the exposure. To infer the exposure, use the MAP learner."
            )
        learner = PosteriorLearner(prior, self._training.design, self._counts[0] * low)
        both = self._model(learner, self._responses(noise_factor=1.0))
        if self._training.tableaux.has_hidden:
            both = replace(both, starts=max(both.starts, HIDDEN_STARTS))
        training_alone = replace(both, fn=Partial(PosteriorLearner.sample, learner))
        return both, training_alone

    def predictions(self, values: Values, rng: np.random.Generator) -> pd.DataFrame:
        """Each outcome's expected share with its interval, and the interval of a replication."""
        responses = self.layout.tableaux
        most = max(_PREDICTIVE_CELLS // len(responses.rows), _LEAST_PREDICTIVE_DRAWS)
        values = {name: thin(draws, most) for name, draws in values.items()}
        expected = self.expected(values)
        replicated = self._replicated(values, expected, rng)

        table = responses.outcomes().assign(predicted=expected.mean(axis=1))
        table["low"], table["high"] = np.quantile(expected, INTERVAL, axis=1)
        predictive = np.quantile(replicated, INTERVAL, axis=1)
        table["predictive_low"], table["predictive_high"] = predictive
        if values.pop("item_effect", None) is not None:
            table["without_item"] = self.expected(values).mean(axis=1)
        return table

    def pointwise(self) -> Pointwise:
        """How to get each observation's log-likelihood, and a replication of it, from draws."""
        responses = self.layout.tableaux
        if not self._has_rates:
            return pointwise(self.layout, lambda values: np.log(self.expected(values)))
        cells = np.flatnonzero(responses.observed)
        rows = responses.rows.iloc[responses.first_rows[cells]]
        rate = rows["rate"].to_numpy()
        shares = rate_shares(responses)[cells, None]

        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            mean = self.expected(values)[cells]
            sd = self._rate_sds(values)[cells]
            z = (rate[:, None] - mean) / sd
            log_normaliser = np.log(sd * np.sqrt(2 * np.pi))
            log_density = -(z**2) / 2 - log_normaliser
            return shares * log_density, rng.normal(mean, sd)

        labels = {name: rows[name].to_numpy() for name in ("input", "output")}
        return Pointwise("rate", "candidate", rate, labels, "candidate", evaluate)

    def _responses(self, noise_factor: float) -> Counts | Rates:
        scatter = Rates if self._has_rates else Counts
        return scatter.of(self.layout, self._condition, noise_factor)

    def _model(self, weights: Weights, responses: Counts | Rates) -> Model:
        model = assemble(self.layout, weights, self._speakers, responses)
        dims = {**model.dims, "tau": ["condition"], "lapse": ["condition"]}
        return replace(model, dims=dims, coords={**model.coords, "condition": self.names})

    def expected(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """[outcome, draw] shares, with any lapses."""
        if "learned_weight" in values:
            values = {**values, "weight": values["learned_weight"]}
        parameters = parameters_from(self.layout, values)
        p = np.exp(self.layout.log_probabilities(parameters))
        if self._has_rates:
            return p
        lapse = values["lapse"].T[self._condition]
        return with_lapses(self.layout.tableaux, p, lapse)

    def _replicated(
        self, values: Values, expected: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """[outcome, draw] shares in a replication. They are NaN in a tableau without counts."""
        if self._has_rates:
            noise = self._rate_sds(values) * rng.standard_normal(expected.shape)
            return np.clip(expected + noise, 0, 1)
        responses = self.layout.tableaux
        totals = np.round(responses.totals)[:, None]
        counts = draw_counts(responses.outcome_tableau, expected, responses.totals, rng)
        return counts / np.where(totals > 0, totals, np.nan)

    def _rate_sds(self, values: Values) -> np.ndarray:
        """[outcome, draw] standard deviations of the rates around their expected values."""
        responses = self.layout.tableaux
        se = responses.rows["se"].to_numpy()[responses.first_rows, None]
        tau = values["tau"].T[self._condition]
        return np.hypot(se, tau)


def _training_counts(training: Layout, conditions: Sequence[str]) -> np.ndarray:
    """[condition, outcome of the design]: how often it was heard there."""
    tableaux = training.tableaux
    taught_in = tableaux.rows["condition"].to_numpy()[tableaux.first_rows]
    counts = []
    for name in conditions:
        frequency = tableaux.frequency * (taught_in == name)
        counts.append(np.bincount(training.position, frequency, minlength=len(training.counts)))
    return np.array(counts)


def _before_training(learners: MapLearners, responses: Counts | Rates) -> None:
    """The model for prior draws, which trains no learner."""
    learners.prior.sample()
    learners.sample_exposures()
    responses.sample_noise()


def _spans_conditions(rows: pd.DataFrame, column: str) -> bool:
    """Whether some label of the column occurs in several conditions."""
    return rows.groupby(column)["condition"].nunique().max() > 1


def _participants_apart(responses: Tableaux) -> Tableaux:
    """A learner has one training, so a label that recurs in another condition is another person."""
    rows = responses.rows
    if "participant" not in rows or not _spans_conditions(rows, "participant"):
        return responses
    participant = rows["condition"] + " " + rows["participant"]
    return replace(responses, rows=rows.assign(participant=participant))


def match_conditions(training: Tableaux, responses: Tableaux) -> tuple[Tableaux, Tableaux]:
    """Give both a condition column, and refuse responses that no training belongs to."""
    if "condition" not in training.rows:
        if "condition" in responses.rows:
            first = responses.rows["condition"][0]
            raise InputError(
                f"{responses.source}: has the condition '{first}', but the training "
                f"({training.source}) has no 'condition' column. Add one that says who saw which "
                "items."
            )
        training = replace(training, rows=training.rows.assign(condition=ONLY_CONDITION))
    _, known = training.levels("condition")

    if "condition" not in responses.rows:
        if len(known) > 1:
            raise InputError(
                f"{responses.source}: the training has several conditions. "
                "Add a 'condition' column."
            )
        responses = replace(responses, rows=responses.rows.assign(condition=known[0]))
    _, tested = responses.levels("condition")

    for name in tested:
        if name not in known:
            raise InputError(
                f"{responses.source}: the condition '{name}' is not in the training "
                f"({training.source}). {suggestion(name, known)}"
            )
    return training, responses
