"""Wilson's (2006) learner, the MAP grammar, as a differentiable function of the counts and of the prior.

It runs inside the sampler, so unlike `inference.optimiser` it is written wholly in JAX.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.linalg import cho_solve
from jax.tree_util import register_dataclass

from bayesphon.compiling import compiled
from bayesphon.model import Model, float64, static
from bayesphon.priors import JointPrior
from bayesphon.priors.binding import Independent
from bayesphon.tableaux.design import Design, Parameters
from bayesphon.tableaux.layout import Layout

_STEPS = 200
_TOLERANCE = 1e-8  # in nats left to gain before the last two Newton steps, each of which squares it
_PER_NAT = 1e-4  # the tolerance grows by this share for each nat of the objective, as rounding error does
_ROUNDING = 1e-13
_SUFFICIENT = 1e-4  # Armijo's rule
_SHORTEST = 1e-20
_PATH = 1024  # exposures at which a fixed prior is solved beforehand. Between them its weights are as good as straight


class Task(NamedTuple):
    """Maximise counts · log P - sum((w - mu)² / 2 sigma²), for weights >= low."""

    training: Design
    counts: Any
    mu: Any
    sigma: Any
    low: Any

    def objective(self, weights: jax.Array) -> jax.Array:
        log_likelihood = self.counts @ self.training.log_probabilities(Parameters(weights))
        return jnp.sum(((weights - self.mu) / self.sigma) ** 2) / 2 - log_likelihood


class _Search(NamedTuple):
    weights: jax.Array
    objective: jax.Array
    gain: Any  # that the last step promised
    free: jax.Array  # the weights that were off their bounds
    factor: jax.Array  # Cholesky's, of the Hessian among those
    steps: Any


class _Trial(NamedTuple):
    length: Any
    weights: jax.Array
    objective: Any


def learn(task: Task, start: jax.Array) -> jax.Array:
    """The best weights, or NaN if they are not found.

    The search is hidden from JAX. One more Newton step from its end, on the free weights, leaves the value as it
    is and has exactly the derivative that the implicit function theorem gives.
    """
    end = _solve(*jax.lax.stop_gradient((task, start)))
    gradient = jax.grad(task.objective)(end.weights)
    stepped = end.weights - cho_solve((end.factor, True), gradient * end.free)
    return jnp.where(_unfinished(end), jnp.nan, jnp.where(end.free, stepped, task.low))


def _unfinished(search: _Search) -> jax.Array:
    return search.gain > _TOLERANCE * (1 + _PER_NAT * search.objective)


@jax.jit
def _solve(task: Task, start: jax.Array) -> _Search:
    """Projected Newton (Bertsekas 1982)."""

    def iterate(search: _Search) -> _Search:
        w = search.weights
        gradient, product = jax.linearize(jax.grad(task.objective), w)
        hessian = jax.vmap(product)(jnp.eye(len(w)))
        # A weight that would reach its bound on its own account is moved apart from the others.
        free = (w - task.low) * jnp.diag(hessian) > gradient
        free &= (w - task.low > 1e-9 * task.sigma) | (gradient < 0)
        coupled = (free[:, None] & free) | jnp.eye(len(w), dtype=bool)
        factor = jnp.linalg.cholesky(jnp.where(coupled, hessian, 0.0), symmetrize_input=False)
        step = jnp.where(free, -cho_solve((factor, True), gradient), task.low - w)

        def too_long(trial: _Trial) -> jax.Array:
            promised = jnp.minimum(gradient @ (trial.weights - w), 0)
            ceiling = search.objective + _SUFFICIENT * promised + _ROUNDING * (1 + search.objective)
            return ~(trial.objective <= ceiling) & (trial.length > _SHORTEST)

        def halve(trial: _Trial) -> _Trial:
            moved = jnp.maximum(w + trial.length / 2 * step, task.low)
            return _Trial(trial.length / 2, moved, task.objective(moved))

        taken = jax.lax.while_loop(too_long, halve, _Trial(2.0, w, jnp.inf))
        return _Search(taken.weights, taken.objective, -gradient @ step, free, factor, search.steps + 1)

    w = jnp.maximum(start, task.low)
    initial = _Search(w, task.objective(w), jnp.inf, w > task.low, jnp.eye(len(w)), 0)
    return jax.lax.while_loop(lambda search: _unfinished(search) & (search.steps < _STEPS), iterate, initial)


@float64
def learned_weights(training: Layout, prior: Independent, exposures: np.ndarray) -> np.ndarray:
    """The weights after each exposure, as [exposure, constraint]."""
    return np.asarray(_learn_in_turn(training.design, training.counts[None], exposures, prior)[0])


@compiled
def _learn_in_turn(training: Design, counts: jax.Array, exposures: jax.Array, prior: Independent) -> jax.Array:
    """[condition, exposure, constraint] weights for [condition, outcome] counts. Each search starts from the last."""
    mu, sigma, low = prior.normal_parameters()

    def along(own_counts: jax.Array) -> jax.Array:
        def step(start: jax.Array, exposure: jax.Array) -> tuple[jax.Array, jax.Array]:
            weights = learn(Task(training, own_counts * exposure, mu, sigma, low), start)
            return weights, weights

        return jax.lax.scan(step, mu, exposures)[1]

    return jax.lax.map(along, counts)


@register_dataclass
@dataclass(frozen=True)
class MapLearners:
    """For each condition, the best grammar for its training times an exposure."""

    prior: JointPrior
    training: Design
    counts: np.ndarray  # [condition, outcome]
    log_exposures: np.ndarray  # evenly spaced, from the lowest to the highest
    path: np.ndarray | None  # [condition, exposure, constraint]: under a fixed prior, the weights there
    inferred: bool = static()

    @classmethod
    @float64
    def of(
        cls, prior: JointPrior, training: Design, counts: np.ndarray, exposure: tuple[float, float]
    ) -> "MapLearners":
        grid = np.linspace(np.log(exposure[0]), np.log(exposure[1]), _PATH)
        path = _learn_in_turn(training, counts, np.exp(grid), prior) if isinstance(prior, Independent) else None
        return cls(prior, training, counts, grid, path, inferred=exposure[0] < exposure[1])

    def sample_exposures(self) -> jax.Array:
        """Each condition's log exposure."""
        if not self.inferred:
            return jnp.full(len(self.counts), self.log_exposures[0])
        uniform = dist.Uniform(self.log_exposures[0], self.log_exposures[-1])
        logs = numpyro.sample("_log_exposure", uniform.expand([len(self.counts)]).to_event(1))
        numpyro.deterministic("exposure", jnp.exp(logs))
        return logs

    def sample(self) -> jax.Array:
        logs = self.sample_exposures()
        weights = self._solved(logs) if self.path is None else self._looked_up(jnp.asarray(self.path), logs)
        return numpyro.deterministic("learned_weight", weights)

    def _solved(self, log_exposures: jax.Array) -> jax.Array:
        mu, sigma, low = self.prior.normal_parameters()

        def train(counts: Any, log_exposure: jax.Array) -> jax.Array:
            return learn(Task(self.training, counts * jnp.exp(log_exposure), mu, sigma, low), mu)

        return jax.vmap(train)(self.counts, log_exposures)

    def _looked_up(self, path: jax.Array, log_exposures: jax.Array) -> jax.Array:
        if not self.inferred:
            return path[:, 0]
        place = (log_exposures - self.log_exposures[0]) / (self.log_exposures[1] - self.log_exposures[0])
        node = jnp.clip(place.astype(int), 0, _PATH - 2)
        conditions = np.arange(len(path))
        before = path[conditions, node]
        return before + (place - node)[:, None] * (path[conditions, node + 1] - before)

    def label(self, model: Model) -> Model:
        dims = {**model.dims, "exposure": ["condition"], "learned_weight": ["condition", "constraint"]}
        return self.prior.label(replace(model, dims=dims))


@register_dataclass
@dataclass(frozen=True)
class PosteriorLearner:
    """A learner that keeps its whole posterior. A model with it has the training among its data."""

    prior: JointPrior
    training: Design
    counts: np.ndarray

    def sample(self) -> jax.Array:
        weights = self.prior.sample()
        numpyro.factor("training", self.counts @ self.training.log_probabilities(Parameters(weights)))
        return weights

    def label(self, model: Model) -> Model:
        return self.prior.label(model)
