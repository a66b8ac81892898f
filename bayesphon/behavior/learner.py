"""Wilson's (2006) learner: the MAP grammar, as a differentiable function of counts and prior.

It runs inside the sampler, so unlike `inference.optimiser` it is written wholly in JAX.
"""

from dataclasses import dataclass, replace
from functools import partial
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
# In nats left to gain before the last two Newton steps, each of which squares it.
_TOLERANCE = 1e-8
# The tolerance grows by this share for each nat of the objective, as rounding error does.
_PER_NAT = 1e-4
_ROUNDING = 1e-13  # a step may raise the objective by this share of it
_SUFFICIENT = 1e-4  # Armijo's rule
_SHORTEST = 1e-20  # the share of a Newton step at which halving stops
_ON_BOUND = 1e-9  # in sigmas: a weight this near its bound is on it
# Exposures at which a fixed prior is solved beforehand. Between them its weights are as good as
# straight.
_PATH = 1024


class Task(NamedTuple):
    """Maximise counts · log P - sum((w - mu)² / 2 sigma²), for weights >= low."""

    training: Design
    counts: Any
    mu: Any
    sigma: Any
    low: Any

    def objective(self, weights: jax.Array) -> jax.Array:
        """The negative of that, to be minimised."""
        log_likelihood = self.counts @ self.training.log_probabilities(Parameters(weights))
        z = (weights - self.mu) / self.sigma
        return jnp.sum(z**2) / 2 - log_likelihood


class _Search(NamedTuple):
    weights: jax.Array
    objective: jax.Array
    gain: Any  # that the last step promised
    free: jax.Array  # the weights that were off their bounds
    factor: jax.Array  # Cholesky's, of the Hessian among those
    steps: Any


class _Trial(NamedTuple):
    length: Any  # as a share of the Newton step
    weights: jax.Array
    objective: Any


def learn(task: Task, start: jax.Array) -> jax.Array:
    """The best weights, or NaN if they are not found.

    The search is hidden from JAX. The derivatives are those of a root of the optimality conditions,
    by the implicit function theorem, with the same weights held at their bounds.
    """
    end = _solve(*jax.lax.stop_gradient((task, start)))
    gradient_at = jax.grad(task.objective)

    def conditions(weights: jax.Array) -> jax.Array:
        """Zero at the optimum: a free weight's gradient, or else the distance from its bound."""
        gradient = gradient_at(jnp.where(end.free, weights, task.low))
        return jnp.where(end.free, gradient, weights - task.low)

    def divide_by_jacobian(_jacobian: Any, vector: jax.Array) -> jax.Array:
        """The search has already factorised the Jacobian of the conditions."""
        among_free = cho_solve((end.factor, True), vector * end.free)
        return jnp.where(end.free, among_free, vector)

    def last_newton_step(_conditions: Any, weights: jax.Array) -> jax.Array:
        stepped = weights - divide_by_jacobian(None, gradient_at(weights))
        return jnp.where(end.free, stepped, task.low)

    # The factor is a constant to JAX. Second derivatives need to know whose factor it is.
    tangent_solve = partial(jax.lax.custom_linear_solve, solve=divide_by_jacobian, symmetric=True)
    weights = jax.lax.custom_root(conditions, end.weights, last_newton_step, tangent_solve)
    return jnp.where(_unfinished(end), jnp.nan, weights)


def _unfinished(search: _Search) -> jax.Array:
    return search.gain > _TOLERANCE * (1 + _PER_NAT * search.objective)


@jax.jit
def _solve(task: Task, start: jax.Array) -> _Search:
    """Projected Newton (Bertsekas 1982)."""
    weights = jnp.maximum(start, task.low)
    initial = _Search(
        weights=weights,
        objective=task.objective(weights),
        gain=jnp.inf,
        free=weights > task.low,
        factor=jnp.eye(len(weights)),
        steps=0,
    )

    def goes_on(search: _Search) -> jax.Array:
        return _unfinished(search) & (search.steps < _STEPS)

    return jax.lax.while_loop(goes_on, partial(_newton_step, task), initial)


def _newton_step(task: Task, search: _Search) -> _Search:
    weights = search.weights
    gradient, hessian_times = jax.linearize(jax.grad(task.objective), weights)
    hessian = jax.vmap(hessian_times)(jnp.eye(len(weights)))

    # A weight that would reach its bound on its own account is moved apart from the others.
    room = weights - task.low
    stops_short = room * jnp.diag(hessian) > gradient
    off_bound = room > _ON_BOUND * task.sigma
    free = stops_short & (off_bound | (gradient < 0))

    coupled = (free[:, None] & free) | jnp.eye(len(weights), dtype=bool)
    factor = jnp.linalg.cholesky(jnp.where(coupled, hessian, 0.0), symmetrize_input=False)
    newton = -cho_solve((factor, True), gradient)
    step = jnp.where(free, newton, task.low - weights)

    taken = _line_search(task, search, gradient, step)
    gain = -gradient @ step
    return _Search(taken.weights, taken.objective, gain, free, factor, search.steps + 1)


def _line_search(task: Task, search: _Search, gradient: jax.Array, step: jax.Array) -> _Trial:
    """Halve the step, kept within the bounds, until it lowers the objective enough."""

    def too_long(trial: _Trial) -> jax.Array:
        promised = jnp.minimum(gradient @ (trial.weights - search.weights), 0)
        ceiling = search.objective + _SUFFICIENT * promised + _ROUNDING * (1 + search.objective)
        low_enough = trial.objective <= ceiling  # false for NaN
        return ~low_enough & (trial.length > _SHORTEST)

    def halve(trial: _Trial) -> _Trial:
        length = trial.length / 2
        moved = jnp.maximum(search.weights + length * step, task.low)
        return _Trial(length, moved, task.objective(moved))

    # This trial always fails, so the first that is evaluated is the whole step.
    doubled = _Trial(length=2.0, weights=search.weights, objective=jnp.inf)
    return jax.lax.while_loop(too_long, halve, doubled)


@float64
def learned_weights(training: Layout, prior: Independent, exposures: np.ndarray) -> np.ndarray:
    """The weights after each exposure, as [exposure, constraint]."""
    by_condition = _learn_in_turn(training.design, training.counts[None], exposures, prior)
    return np.asarray(by_condition[0])


@compiled
def _learn_in_turn(
    training: Design, counts: jax.Array, exposures: jax.Array, prior: Independent
) -> jax.Array:
    """[condition, exposure, constraint] weights for [condition, outcome] counts.

    Each search starts where the one before it ended.
    """
    mu, sigma, low = prior.normal_parameters()

    def along(own_counts: jax.Array) -> jax.Array:
        def step(start: jax.Array, exposure: jax.Array) -> tuple[jax.Array, jax.Array]:
            task = Task(training, own_counts * exposure, mu, sigma, low)
            weights = learn(task, start)
            return weights, weights

        _, path = jax.lax.scan(step, mu, exposures)
        return path

    return jax.lax.map(along, counts)


@register_dataclass
@dataclass(frozen=True)
class MapLearners:
    """For each condition, the best grammar for its training times an exposure."""

    prior: JointPrior
    training: Design
    counts: np.ndarray  # [condition, outcome]
    log_exposures: np.ndarray  # evenly spaced, from the lowest to the highest
    path: np.ndarray | None  # [condition, exposure, constraint]: the weights, under a fixed prior
    inferred: bool = static()  # whether the exposure is

    @classmethod
    @float64
    def of(
        cls, prior: JointPrior, training: Design, counts: np.ndarray, exposure: tuple[float, float]
    ) -> "MapLearners":
        low, high = exposure
        grid = np.linspace(np.log(low), np.log(high), _PATH)
        path = None
        if isinstance(prior, Independent):
            path = _learn_in_turn(training, counts, np.exp(grid), prior)
        return cls(prior, training, counts, grid, path, inferred=low < high)

    def sample_exposures(self) -> jax.Array:
        """Each condition's log exposure."""
        conditions = len(self.counts)
        if not self.inferred:
            return jnp.full(conditions, self.log_exposures[0])
        uniform = dist.Uniform(self.log_exposures[0], self.log_exposures[-1])
        logs = numpyro.sample("_log_exposure", uniform.expand([conditions]).to_event(1))
        numpyro.deterministic("exposure", jnp.exp(logs))
        return logs

    def sample(self) -> jax.Array:
        """The learned weights, as [condition, constraint]."""
        logs = self.sample_exposures()
        if self.path is None:
            weights = self._solved(logs)
        else:
            weights = self._looked_up(jnp.asarray(self.path), logs)
        return numpyro.deterministic("learned_weight", weights)

    def _solved(self, log_exposures: jax.Array) -> jax.Array:
        mu, sigma, low = self.prior.normal_parameters()

        def train(counts: Any, log_exposure: jax.Array) -> jax.Array:
            task = Task(self.training, counts * jnp.exp(log_exposure), mu, sigma, low)
            return learn(task, start=mu)

        return jax.vmap(train)(self.counts, log_exposures)

    def _looked_up(self, path: jax.Array, log_exposures: jax.Array) -> jax.Array:
        """Interpolate each condition's path at its log exposure."""
        if not self.inferred:
            return path[:, 0]
        grid = self.log_exposures
        spacing = grid[1] - grid[0]
        place = (log_exposures - grid[0]) / spacing
        node = jnp.clip(place.astype(int), 0, _PATH - 2)
        conditions = np.arange(len(path))
        before = path[conditions, node]
        after = path[conditions, node + 1]
        return before + (place - node)[:, None] * (after - before)

    def label(self, model: Model) -> Model:
        dims = {
            **model.dims,
            "exposure": ["condition"],
            "learned_weight": ["condition", "constraint"],
        }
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
        log_p = self.training.log_probabilities(Parameters(weights))
        numpyro.factor("training", self.counts @ log_p)
        return weights

    def label(self, model: Model) -> Model:
        return self.prior.label(model)
