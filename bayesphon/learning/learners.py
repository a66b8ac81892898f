"""Each condition's learned weights, inside a NumPyro model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import Partial, register_dataclass

from bayesphon.inference import Sampling, sample
from bayesphon.inference.evaluation import prior_draws
from bayesphon.inference.runs import random_keys
from bayesphon.kit.distributions import WeightNormal
from bayesphon.kit.model import Model, static
from bayesphon.kit.priors import JointPrior
from bayesphon.kit.priors.binding import Independent, prior_data_model
from bayesphon.learning.exposure import weights_after
from bayesphon.learning.optimum import LogLikelihood, Normals, Problem, learn
from bayesphon.learning.training import Training
from bayesphon.results.result import thin
from bayesphon.runtime.precision import float64

# The sd of a free bias's log ratio. It puts 95% of the prior between 1/19 and 19.
RATIO_SD = 1.5
MARGIN = 30.0  # a path goes this many times beyond the range of exposures, at each end
_NODES = 512
_COSTLY_NODES = 128
_NORMAL_DRAWS = 400
_STARTS = 8  # of a search for modes
MU = "learner_mu"
SIGMA = "learner_sigma"


class Path(NamedTuple):
    """A learner's weights at evenly spaced log exposures. Between them they follow a cubic."""

    ends: np.ndarray  # the first and last log exposure
    weights: np.ndarray  # [condition, node, constraint]

    @classmethod
    def of(
        cls,
        training: Training,
        conditions: np.ndarray,
        prior: Normals,
        exposure: tuple[float, float],
    ) -> "Path":
        nodes = _COSTLY_NODES if training.is_costly else _NODES
        ends = np.log(exposure) + np.log([1 / MARGIN, MARGIN])
        exposures = np.exp(np.linspace(ends[0], ends[1], nodes))
        return cls(ends, weights_after(training, conditions, prior, exposures))

    def at(self, log_exposures: jax.Array) -> jax.Array:
        """The [condition, constraint] weights at each condition's log exposure."""
        first, last = self.ends
        nodes = self.weights.shape[1]
        place = jnp.clip((log_exposures - first) / (last - first) * (nodes - 1), 1, nodes - 2)
        node = jnp.minimum(place.astype(int), nodes - 3)
        t = (place - node)[:, None]
        conditions = np.arange(len(self.weights))
        a, b, c, d = (jnp.asarray(self.weights)[conditions, node + i] for i in (-1, 0, 1, 2))
        # Catmull and Rom's.
        return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


@register_dataclass
@dataclass(frozen=True)
class FreeBias:
    """Each group's sigmas are multiplied by its own ratio."""

    members: np.ndarray  # [group, constraint]
    names: tuple[str, ...] = static()
    sd: float = RATIO_SD

    def sample(self) -> jax.Array:
        """Inside a NumPyro model: each constraint's factor."""
        prior = dist.Normal(0.0, self.sd).expand([len(self.members)]).to_event(1)
        logs = numpyro.sample("_log_ratio", prior)
        numpyro.deterministic("ratio", jnp.exp(logs))
        return jnp.exp(logs @ self.members)


@register_dataclass
@dataclass(frozen=True)
class MapLearners:
    """For each condition, the best grammar for its training times an exposure (Wilson 2006)."""

    prior: JointPrior
    bias: FreeBias | None
    log_likelihood: LogLikelihood
    counts: np.ndarray  # [condition, ...]
    path: Path  # exact under a fixed prior, and otherwise where searches start
    low: np.ndarray  # the weights' bounds
    log_range: np.ndarray  # of the exposure
    parts: tuple[int, ...] = static()  # for each condition, which exposure it has
    inferred: bool = static()  # whether the exposure is

    @property
    def is_fixed(self) -> bool:
        """Whether the prior has no parameters."""
        return isinstance(self.prior, Independent) and self.bias is None

    def sample(self) -> jax.Array:
        """The learned weights, as [condition, constraint]."""
        logs = self._sample_exposures()
        sites = {}
        if not self.is_fixed:
            sites = _reported(self._sample_normals())
        return numpyro.deterministic("learned_weight", self.at(logs, sites))

    def sample_untrained(self) -> None:
        """For prior draws."""
        self._sample_exposures()
        numpyro.sample("weight", WeightNormal(*self._sample_normals()).to_event(1))

    def at(self, log_exposures: jax.Array, sites: dict[str, Any]) -> jax.Array:
        """The weights at other exposures, given one draw of the sites."""
        near = jnp.maximum(self.path.at(log_exposures), self.low)
        if self.is_fixed:
            return near
        prior = Normals(sites[MU], sites[SIGMA], self.low)

        def train(own: tuple) -> jax.Array:
            counts, log_exposure, start = own
            return learn(
                Problem.of(self.log_likelihood, counts, jnp.exp(log_exposure), prior), start
            )

        return jax.lax.map(train, (self.counts, log_exposures, near))

    def label(self, model: Model) -> Model:
        if prior_data_model(self.prior) is not None:
            # Its own data pin its parameters down, and a broad start would not find where.
            return self.prior.label(model)
        # With a plateau at each end of the exposure's range, a descent can stop anywhere.
        labelled = self.prior.label(replace(model, starts=_STARTS if self.inferred else 1))
        return replace(labelled, rugged=True)

    def _sample_exposures(self) -> jax.Array:
        """Each condition's log exposure."""
        if not self.inferred:
            return jnp.full(len(self.parts), self.log_range[0])
        uniform = dist.Uniform(*self.log_range).expand([max(self.parts) + 1]).to_event(1)
        logs = numpyro.sample("_log_exposure", uniform)[np.array(self.parts)]
        numpyro.deterministic("exposure", jnp.exp(logs))
        return logs

    def _sample_normals(self) -> Normals:
        normals = Normals(*self.prior.normal_parameters())
        if self.bias is None:
            return normals
        return normals._replace(sigma=normals.sigma * self.bias.sample())


@register_dataclass
@dataclass(frozen=True)
class PosteriorLearners:
    """Learners that keep their whole posterior. Their model has the training among its data."""

    prior: JointPrior
    log_likelihood: LogLikelihood
    counts: np.ndarray  # [condition, ...], times the exposure

    def sample(self) -> jax.Array:
        if len(self.counts) == 1:
            learned = [self._trained(self.counts[0])]
        else:
            learned = []
            for number, counts in enumerate(self.counts, 1):
                with numpyro.handlers.scope(prefix=f"_learner_{number}"):
                    learned.append(self._trained(counts))
        return numpyro.deterministic("learned_weight", jnp.stack(learned))

    def sample_untrained(self) -> None:
        self.prior.sample()

    def label(self, model: Model) -> Model:
        return self.prior.label(model)

    def _trained(self, counts: np.ndarray) -> jax.Array:
        weights = self.prior.sample()
        numpyro.factor("training", self.log_likelihood(weights, counts))
        return weights


@float64
def normal_draws(prior: JointPrior, options: Sampling) -> Normals:
    """A MAP learner's prior as [draw, constraint], given any data of the prior's own.

    A fixed prior has one draw.
    """
    if isinstance(prior, Independent):
        return Normals(*(np.asarray(part, float)[None] for part in prior.normal_parameters()))
    function = Partial(_normals_alone, prior)
    if prior.observes():
        posterior = sample(prior.label(Model(function)), **options)
        values = {name: thin(posterior.draws(name), _NORMAL_DRAWS) for name in (MU, SIGMA)}
    else:
        keys = random_keys(_NORMAL_DRAWS, np.random.default_rng(options.get("seed", 0)))
        values = jax.device_get(prior_draws(function, keys))
    _, _, low = numpyro.handlers.seed(prior.normal_parameters, 0)()
    return Normals(values[MU], values[SIGMA], np.broadcast_to(low, values[MU].shape))


def _normals_alone(prior: JointPrior) -> None:
    _reported(Normals(*prior.normal_parameters()))


def _reported(normals: Normals) -> dict[str, Any]:
    return {
        MU: numpyro.deterministic(MU, jnp.asarray(normals.mu)),
        SIGMA: numpyro.deterministic(SIGMA, jnp.asarray(normals.sigma)),
    }
