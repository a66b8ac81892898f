"""Wilson's (2006) learner: the MAP grammar, as a differentiable function of counts and prior.

It runs inside the sampler, so unlike `inference.mode` it is written wholly in JAX.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve

_STEPS = 200
# In nats left to gain before the last two Newton steps, each of which squares it.
_TOLERANCE = 1e-8
# The tolerance grows by this share for each nat of the objective, as rounding error does.
_PER_NAT = 1e-4
_ROUNDING = 1e-13  # a step may raise the objective by this share of it
_SUFFICIENT = 1e-4  # Armijo's rule
_SHORTEST = 1e-20  # the share of a Newton step at which halving stops
_ON_BOUND = 1e-9  # in sigmas: a weight this near its bound is on it

# From the weights and a condition's counts. It is linear in the counts, and JAX can take it as an
# argument.
LogLikelihood = Callable[[jax.Array, Any], jax.Array]


class Normals(NamedTuple):
    """A MAP learner's prior. Each is by constraint, and `low` is minus infinity for no bound."""

    mu: Any
    sigma: Any
    low: Any


class Problem(NamedTuple):
    """Maximise the log-likelihood - sum((w - mu)² / 2 sigma²), for weights >= low."""

    log_likelihood: LogLikelihood
    counts: Any
    mu: Any
    sigma: Any
    low: Any

    @classmethod
    def of(
        cls, log_likelihood: LogLikelihood, counts: Any, exposure: Any, prior: Normals
    ) -> "Problem":
        """Only exposure × sigma² matters. The widest sigma is made 1, for the tolerances' sake."""
        widest = jax.lax.stop_gradient(prior.sigma.max())
        scaled = counts * (exposure * widest**2)
        return cls(log_likelihood, scaled, prior.mu, prior.sigma / widest, prior.low)

    def objective(self, weights: jax.Array) -> jax.Array:
        """The negative of that, to be minimised."""
        z = (weights - self.mu) / self.sigma
        return jnp.sum(z**2) / 2 - self.log_likelihood(weights, self.counts)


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


def learn(problem: Problem, start: jax.Array) -> jax.Array:
    """The best weights, or NaN if they are not found.

    The search is hidden from JAX. The derivatives are those of a root of the optimality conditions,
    by the implicit function theorem, with the same weights held at their bounds.
    """
    end = _solve(*jax.lax.stop_gradient((problem, start)))
    gradient_at = jax.grad(problem.objective)

    def conditions(weights: jax.Array) -> jax.Array:
        """Zero at the optimum: a free weight's gradient, or else the distance from its bound."""
        gradient = gradient_at(jnp.where(end.free, weights, problem.low))
        return jnp.where(end.free, gradient, weights - problem.low)

    def divide_by_jacobian(_jacobian: Any, vector: jax.Array) -> jax.Array:
        """The search has already factorised the Jacobian of the conditions."""
        among_free = cho_solve((end.factor, True), vector * end.free)
        return jnp.where(end.free, among_free, vector)

    def last_newton_step(_conditions: Any, weights: jax.Array) -> jax.Array:
        stepped = weights - divide_by_jacobian(None, gradient_at(weights))
        return jnp.where(end.free, stepped, problem.low)

    # The factor is a constant to JAX. Second derivatives need to know whose factor it is.
    tangent_solve = partial(jax.lax.custom_linear_solve, solve=divide_by_jacobian, symmetric=True)
    weights = jax.lax.custom_root(conditions, end.weights, last_newton_step, tangent_solve)
    return jnp.where(_unfinished(end), jnp.nan, weights)


def _unfinished(search: _Search) -> jax.Array:
    return search.gain > _TOLERANCE * (1 + _PER_NAT * search.objective) * _coarseness(
        search.objective
    )


def _coarseness(value: jax.Array) -> float:
    """A factor on the tolerances. NumPyro's own samplers run in single precision."""
    return 1.0 if value.dtype == jnp.float64 else 3e3


@jax.jit
def _solve(problem: Problem, start: jax.Array) -> _Search:
    """Projected Newton (Bertsekas 1982)."""
    weights = jnp.maximum(start, problem.low)
    initial = _Search(
        weights=weights,
        objective=problem.objective(weights),
        gain=jnp.inf,
        free=weights > problem.low,
        factor=jnp.eye(len(weights)),
        steps=0,
    )

    def goes_on(search: _Search) -> jax.Array:
        return _unfinished(search) & (search.steps < _STEPS)

    return jax.lax.while_loop(goes_on, partial(_newton_step, problem), initial)


def _newton_step(problem: Problem, search: _Search) -> _Search:
    weights = search.weights
    gradient, hessian_times = jax.linearize(jax.grad(problem.objective), weights)
    hessian = jax.vmap(hessian_times)(jnp.eye(len(weights)))

    # A weight that would reach its bound on its own account is moved apart from the others.
    room = weights - problem.low
    stops_short = room * jnp.diag(hessian) > gradient
    off_bound = room > _ON_BOUND * problem.sigma
    free = stops_short & (off_bound | (gradient < 0))

    coupled = (free[:, None] & free) | jnp.eye(len(weights), dtype=bool)
    factor = jnp.linalg.cholesky(jnp.where(coupled, hessian, 0.0), symmetrize_input=False)
    newton = -cho_solve((factor, True), gradient)
    step = jnp.where(free, newton, problem.low - weights)

    taken = _line_search(problem, search, gradient, step)
    gain = -gradient @ step
    return _Search(taken.weights, taken.objective, gain, free, factor, search.steps + 1)


def _line_search(problem: Problem, search: _Search, gradient: jax.Array, step: jax.Array) -> _Trial:
    """Halve the step, kept within the bounds, until it lowers the objective enough."""

    def too_long(trial: _Trial) -> jax.Array:
        promised = jnp.minimum(gradient @ (trial.weights - search.weights), 0)
        rounding = _ROUNDING * _coarseness(promised) ** 2 * (1 + search.objective)
        ceiling = search.objective + _SUFFICIENT * promised + rounding
        low_enough = trial.objective <= ceiling  # false for NaN
        return ~low_enough & (trial.length > _SHORTEST)

    def halve(trial: _Trial) -> _Trial:
        length = trial.length / 2
        moved = jnp.maximum(search.weights + length * step, problem.low)
        return _Trial(length, moved, problem.objective(moved))

    # This trial always fails, so the first that is evaluated is the whole step.
    doubled = _Trial(length=2.0, weights=search.weights, objective=jnp.inf)
    return jax.lax.while_loop(too_long, halve, doubled)
