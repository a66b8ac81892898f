"""A learning experiment: in each condition a learner is trained under a prior, and predicts the responses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.tree_util import Partial, register_dataclass

from bayesphon.behavior.learner import learn
from bayesphon.behavior.responses import Counts, Rates, observed_cells, pack_responses
from bayesphon.errors import InputError, suggestion
from bayesphon.model import Model, float64, static
from bayesphon.priors import JointPrior
from bayesphon.priors.binding import Independent
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.likelihood import Candidates, log_probabilities, pack
from bayesphon.tableaux.models import HIDDEN_STARTS, require_frequencies

Exposure = float | tuple[float, float]

ONLY_CONDITION = "all"
EXPOSURE_SPREAD = 1.0  # participants' log exposures are expected to differ by about this much
MAX_EXPOSURE = 1e9
_PATH = 1024  # exposures at which the learner is solved beforehand, so that later searches start close


def check_exposure(exposure: Exposure) -> tuple[float, float]:
    """The lowest and highest exposure."""
    low, high = exposure if isinstance(exposure, tuple | list) else (exposure, exposure)
    if not 0 < low <= high <= MAX_EXPOSURE:
        raise InputError(
            f"The exposure is {exposure}. Give a number above 0 and at most {MAX_EXPOSURE:g}, "
            "or a range LOW:HIGH of such numbers with the lower first."
        )
    return float(low), float(high)


@register_dataclass
@dataclass(frozen=True)
class _Design:
    training: Candidates
    counts: np.ndarray  # [condition, training outcome]
    test: Candidates
    responses: Counts | Rates
    log_exposure: np.ndarray  # lowest and highest
    learner_condition: np.ndarray
    inferred: bool = static()
    by_participant: bool = static()


class Experiment:
    """Training items and responses, matched by condition. Their constraints are in the same order."""

    def __init__(self, training: Tableaux, responses: Tableaux, exposure: Exposure) -> None:
        require_frequencies(training)
        self.exposure = check_exposure(exposure)
        self.training, self.responses = match_conditions(training, responses)
        self.conditions = self.responses.levels("condition")[1]
        self._cells = {name: len(observed_cells(self.responses.subset(condition=name))) for name in self.conditions}
        for name, cells in self._cells.items():
            if not cells:
                raise InputError(
                    f"{responses.source}: the condition '{name}' has no responses. Give a 'frequency', or a 'rate' "
                    "and its 'se', on the rows that were reported."
                )
        self._training, position = pack(self.training)
        labels = self.training.rows["condition"].to_numpy()[self.training.first_rows]
        self._counts = {
            name: np.bincount(position, self.training.frequency * (labels == name), self._training.n_outcomes)
            for name in self.conditions
        }
        self._test, self._position = pack(self.responses)

    def responses_in(self, conditions: Sequence[str]) -> Tableaux:
        return self.responses.where(self.responses.rows["condition"].isin(conditions).to_numpy())

    def learners(self, conditions: Sequence[str], *, by_participant: bool) -> tuple[np.ndarray, pd.DataFrame]:
        """For each row of those conditions' responses its learner, and for each learner its labels."""
        rows = self.responses_in(conditions).rows
        keys = ["condition", "participant"] if by_participant and "participant" in rows else ["condition"]
        return rows.groupby(keys, sort=False).ngroup().to_numpy(), rows[keys].drop_duplicates(ignore_index=True)

    def map_learner(self, prior: JointPrior, conditions: Sequence[str]) -> Model:
        """p(responses | training, prior), for a learner that keeps only its best grammar."""
        if self.training.has_hidden:
            raise InputError(
                f"{self.training.source}: with hidden structure the best grammar may not be unique, so the MAP "
                "learner is undefined. Use the posterior learner."
            )
        design = self._design(conditions, by_participant=True)
        path = _solve_path(prior, design) if isinstance(prior, Independent) else None
        model = self._model(Partial(_map_learner, prior, design, path), conditions)
        if design.by_participant:
            names = self.learners(conditions, by_participant=True)[1].agg(" ".join, axis=1).tolist()
            model = replace(model, coords={**model.coords, "participant": names})
        return prior.label(replace(model, prior=Partial(_before_training, prior, design)))

    def posterior_learner(self, prior: JointPrior, condition: str) -> tuple[Model, Model]:
        """For a learner that keeps its whole posterior: the models of training with responses, and of training."""
        if self.exposure[0] != self.exposure[1]:
            raise InputError(
                "The posterior learner needs a fixed exposure, such as --exposure 100: its normaliser changes with "
                "the exposure. To infer the exposure, use the MAP learner."
            )
        design = self._design([condition], by_participant=False)
        starts = HIDDEN_STARTS if self.training.has_hidden or self.responses.has_hidden else 1
        both, alone = (
            prior.label(replace(self._model(Partial(fn, prior, design), [condition]), starts=starts))
            for fn in (_posterior_learner, _trained)
        )
        return both, alone

    def _design(self, conditions: Sequence[str], *, by_participant: bool) -> _Design:
        responses = self.responses_in(conditions)
        learner, labels = self.learners(conditions, by_participant=by_participant)
        learner_condition = pd.Index(conditions).get_indexer(labels["condition"])
        kept = self.responses.rows["condition"].isin(conditions).to_numpy()[self.responses.first_rows]
        learner = learner[responses.first_rows]
        return _Design(
            self._training,
            np.array([self._counts[name] for name in conditions]),
            self._test,
            pack_responses(
                responses, self._position[kept], learner, learner_condition[learner], max(self._cells.values())
            ),
            np.log(self.exposure),
            learner_condition,
            inferred=self.exposure[0] < self.exposure[1],
            by_participant="participant" in labels,
        )

    def _model(self, fn: Partial, conditions: Sequence[str]) -> Model:
        dims = {name: ["condition"] for name in ("exposure", "exposure_spread", "tau", "lapse")} | {
            "weight": ["constraint"],
            "learned_weight": ["condition", "constraint"],
            "participant_exposure": ["participant"],
            "participant_weight": ["participant", "constraint"],
        }
        coords = {"condition": list(conditions), "constraint": self.training.constraints}
        return Model(fn, dims, coords, observations=self.responses_in(conditions).observations)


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


def _log_exposures(design: _Design) -> jax.Array:
    """Each condition's log exposure, and after those each participant's, if they have their own."""
    conditions = len(design.counts)
    log_d = jnp.full(conditions, design.log_exposure[0])
    if design.inferred:
        log_d = numpyro.sample("_log_exposure", dist.Uniform(*design.log_exposure).expand([conditions]).to_event(1))
        numpyro.deterministic("exposure", jnp.exp(log_d))
    if not design.by_participant:
        return log_d
    spread = numpyro.sample("exposure_spread", dist.HalfNormal(EXPOSURE_SPREAD).expand([conditions]).to_event(1))
    z = numpyro.sample("_exposure_z", dist.Normal().expand(design.learner_condition.shape).to_event(1))
    own = log_d[design.learner_condition] + spread[design.learner_condition] * z
    numpyro.deterministic("participant_exposure", jnp.exp(own))
    return jnp.concatenate([log_d, own])


def _grid(design: _Design) -> jax.Array:
    margin = 4.0 if design.by_participant else 1e-3
    return jnp.linspace(design.log_exposure[0] - margin, design.log_exposure[1] + margin, _PATH)


@float64
@jax.jit
def _solve_path(prior: Independent, design: _Design) -> jax.Array:
    """The learned weights as [condition, exposure, constraint]."""
    mu, sigma, low = prior.normal_parameters()

    def along(counts: jax.Array) -> jax.Array:
        def step(start: jax.Array, log_d: jax.Array) -> tuple[jax.Array, jax.Array]:
            weights = learn(design.training, counts * jnp.exp(log_d), mu, sigma, low, start)
            return weights, weights

        return jax.lax.scan(step, mu, _grid(design))[1]

    return jax.lax.map(along, design.counts)


def _map_learner(prior: JointPrior, design: _Design, path: jax.Array | None) -> None:
    mu, sigma, low = prior.normal_parameters()
    conditions = len(design.counts)

    def train(condition: jax.Array, log_d: jax.Array) -> jax.Array:
        start = mu if path is None else jax.vmap(jnp.interp, (None, None, 1))(log_d, _grid(design), path[condition])
        return learn(design.training, design.counts[condition] * jnp.exp(log_d), mu, sigma, low, start)

    log_d = _log_exposures(design)
    weights = jax.vmap(train)(jnp.append(jnp.arange(conditions), design.learner_condition)[: len(log_d)], log_d)
    numpyro.deterministic("learned_weight", weights[:conditions])
    if design.by_participant:
        weights = numpyro.deterministic("participant_weight", weights[conditions:])
    log_p = jax.vmap(log_probabilities, (None, 0))(design.test, weights)
    design.responses.observe(log_p)


def _before_training(prior: JointPrior, design: _Design) -> None:
    prior.sample()
    _log_exposures(design)
    design.responses.sample_noise()


def _trained(prior: JointPrior, design: _Design) -> jax.Array:
    weights = prior.sample()
    counts = design.counts[0] * jnp.exp(design.log_exposure[0])
    numpyro.factor("training", counts @ log_probabilities(design.training, weights))
    return weights


def _posterior_learner(prior: JointPrior, design: _Design) -> None:
    log_p = log_probabilities(design.test, _trained(prior, design))
    design.responses.observe(log_p[None])


@float64
def learned_weights(training: Tableaux, prior: Independent, exposures: np.ndarray) -> np.ndarray:
    """The MAP learner's weights after each exposure, as [exposure, constraint]."""
    candidates, position = pack(training)
    counts = np.bincount(position, training.frequency, candidates.n_outcomes)
    return np.asarray(_learn_each(candidates, np.outer(exposures, counts), prior))


@jax.jit
def _learn_each(candidates: Candidates, counts: jax.Array, prior: Independent) -> jax.Array:
    mu, sigma, low = prior.normal_parameters()
    return jax.lax.map(lambda row: learn(candidates, row, mu, sigma, low, mu), counts)
