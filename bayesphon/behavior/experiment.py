"""A learning experiment: in each condition a learner is trained under a prior, and predicts the responses."""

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


def check_exposure(exposure: Exposure) -> tuple[float, float]:
    """The lowest and highest exposure."""
    low, high = exposure if isinstance(exposure, tuple | list) else (exposure, exposure)
    if not 0 < low <= high <= MAX_EXPOSURE:
        raise InputError(
            f"The exposure is {exposure}. Give a number above 0 and at most {MAX_EXPOSURE:g}, "
            "or a range LOW:HIGH of such numbers with the lower first."
        )
    return float(low), float(high)


def changed_range(exposure: tuple[float, float], change: str) -> tuple[float, float]:
    """A range of exposures, made "narrower" (its middle half, in logs) or "wider", or left as it is."""
    low, high = exposure
    factor = {"narrower": (high / low) ** -0.25, "wider": _WIDER, "": 1.0}[change]
    return low / factor, min(high * factor, MAX_EXPOSURE)


class Experiment:
    """Training items and responses, matched by condition. Their constraints are in the same order."""

    def __init__(self, training: Tableaux, responses: Tableaux, pooled: bool, family: Family = MAXENT) -> None:
        require_frequencies(training)
        training, responses = match_conditions(training, responses)
        self.names = responses.levels("condition")[1]
        for name in self.names:
            if not responses.subset(condition=name).observed.any():
                raise InputError(
                    f"{responses.source}: the condition '{name}' has no responses. Give a 'frequency', or a 'rate' "
                    "and its 'se', on the rows that were reported."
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
        return column is not None and self.responses.rows.groupby(column)["condition"].nunique().max() > 1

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
        self._training = training = experiment.training
        responses = experiment.responses.where(experiment.responses.rows["condition"].isin(names).to_numpy())
        condition = pd.Index(names).get_indexer(responses.rows["condition"])
        self.layout = Layout(responses, experiment.variation_in(responses), training.design.family, condition)
        self._speakers = Speakers.of(self.layout, self.layout.counts)
        self._condition = condition[responses.first_rows]
        self._has_rates = "rate" in responses.rows
        taught = training.tableaux.rows["condition"].to_numpy()[training.tableaux.first_rows]
        frequencies = [training.tableaux.frequency * (taught == name) for name in names]
        self._counts = np.array([np.bincount(training.position, own, len(training.counts)) for own in frequencies])
        self._map_learners = cache(lambda prior, span: MapLearners.of(prior, training.design, self._counts, span))

    def map_learner(self, prior: JointPrior, exposure: tuple[float, float], noise_factor: float = 1.0) -> Model:
        """p(responses | training, prior), for a learner that keeps only its best grammar."""
        if self._training.tableaux.has_hidden:
            raise InputError(
                f"{self._training.tableaux.source}: with hidden structure the best grammar may not be unique, so the "
                "MAP learner is undefined. Use the posterior learner."
            )
        learners = self._map_learners(prior, exposure)
        responses = self._responses(noise_factor)
        return replace(self._model(learners, responses), prior=Partial(_before_training, learners, responses))

    def posterior_learner(self, prior: JointPrior, exposure: tuple[float, float]) -> tuple[Model, Model]:
        """For a learner that keeps its whole posterior: the models of training with responses, and of training."""
        if exposure[0] != exposure[1]:
            raise InputError(
                "The posterior learner needs a fixed exposure, such as --exposure 100: its normaliser changes with "
                "the exposure. To infer the exposure, use the MAP learner."
            )
        learner = PosteriorLearner(prior, self._training.design, self._counts[0] * exposure[0])
        both = self._model(learner, self._responses(1.0))
        if self._training.tableaux.has_hidden:
            both = replace(both, starts=max(both.starts, HIDDEN_STARTS))
        return both, replace(both, fn=Partial(PosteriorLearner.sample, learner))

    def predictions(self, values: Values, rng: np.random.Generator) -> pd.DataFrame:
        """Each outcome's expected share with its interval, and the interval of a replication."""
        responses = self.layout.tableaux
        most = max(_PREDICTIVE_CELLS // len(responses.rows), 200)
        values = {name: thin(draws, most) for name, draws in values.items()}
        expected = self._expected(values)
        if self._has_rates:
            replicated = np.clip(expected + self._rate_sds(values) * rng.standard_normal(expected.shape), 0, 1)
        else:
            totals = np.round(responses.totals)[:, None]
            counts = draw_counts(responses.outcome_tableau, expected, responses.totals, rng)
            replicated = counts / np.where(totals > 0, totals, np.nan)
        table = responses.outcomes().assign(predicted=expected.mean(axis=1))
        table["low"], table["high"] = np.quantile(expected, INTERVAL, axis=1)
        table["predictive_low"], table["predictive_high"] = np.quantile(replicated, INTERVAL, axis=1)
        if values.pop("item_effect", None) is not None:
            table["without_item"] = self._expected(values).mean(axis=1)
        return table

    def pointwise(self) -> Pointwise:
        responses = self.layout.tableaux
        if not self._has_rates:
            return pointwise(self.layout, lambda values: np.log(self._expected(values)))
        cells = np.flatnonzero(responses.observed)
        rows = responses.rows.iloc[responses.first_rows[cells]]
        rate = rows["rate"].to_numpy()
        shares = rate_shares(responses)[cells, None]

        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            mean = self._expected(values)[cells]
            sd = self._rate_sds(values)[cells]
            density = -(((rate[:, None] - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
            return shares * density, rng.normal(mean, sd)

        labels = {name: rows[name].to_numpy() for name in ("input", "output")}
        return Pointwise("rate", "candidate", rate, labels, "candidate", evaluate)

    def _responses(self, noise_factor: float) -> Counts | Rates:
        return (Rates if self._has_rates else Counts).of(self.layout, self._condition, noise_factor)

    def _model(self, weights: Weights, responses: Counts | Rates) -> Model:
        model = assemble(self.layout, weights, self._speakers, responses)
        dims = {**model.dims, "tau": ["condition"], "lapse": ["condition"]}
        return replace(model, dims=dims, coords={**model.coords, "condition": self.names})

    def _expected(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """[outcome, draw] shares, with any lapses."""
        if "learned_weight" in values:
            values = {**values, "weight": values["learned_weight"]}
        p = np.exp(self.layout.log_probabilities(parameters_from(self.layout, values)))
        return p if self._has_rates else with_lapses(self.layout.tableaux, p, values["lapse"].T[self._condition])

    def _rate_sds(self, values: Values) -> np.ndarray:
        responses = self.layout.tableaux
        return np.hypot(responses.rows["se"].to_numpy()[responses.first_rows, None], values["tau"].T[self._condition])


def _before_training(learners: MapLearners, responses: Counts | Rates) -> None:
    learners.prior.sample()
    learners.sample_exposures()
    responses.sample_noise()


def _participants_apart(responses: Tableaux) -> Tableaux:
    """A learner has one training, so a participant's label that recurs in another condition is another person's."""
    rows = responses.rows
    if "participant" not in rows or rows.groupby("participant")["condition"].nunique().max() == 1:
        return responses
    return replace(responses, rows=rows.assign(participant=rows["condition"] + " " + rows["participant"]))


def match_conditions(training: Tableaux, responses: Tableaux) -> tuple[Tableaux, Tableaux]:
    """Give both a condition column, and refuse responses that no training belongs to."""
    if "condition" not in training.rows:
        if "condition" in responses.rows:
            raise InputError(
                f"{responses.source}: has the condition '{responses.rows['condition'][0]}', but the training "
                f"({training.source}) has no 'condition' column. Add one that says who saw which items."
            )
        training = replace(training, rows=training.rows.assign(condition=ONLY_CONDITION))
    known = training.levels("condition")[1]
    if "condition" not in responses.rows:
        if len(known) > 1:
            raise InputError(f"{responses.source}: the training has several conditions. Add a 'condition' column.")
        responses = replace(responses, rows=responses.rows.assign(condition=known[0]))
    for name in responses.levels("condition")[1]:
        if name not in known:
            raise InputError(
                f"{responses.source}: the condition '{name}' is not in the training ({training.source}). "
                f"{suggestion(name, known)}"
            )
    return training, responses
