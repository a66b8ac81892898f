"""Wilson's (2006) learner, the MAP grammar, as a differentiable function of the counts and of the prior."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve

from bayesphon.tableaux.likelihood import Candidates, parse_log_probabilities

_STEPS = 200
_TOLERANCE = 1e-8  # in nats left to gain before the last two Newton steps, each of which squares it


def learn(
    candidates: Candidates, counts: jax.Array, mu: jax.Array, sigma: jax.Array, low: jax.Array, start: jax.Array
) -> jax.Array:
    """The weights >= `low` that maximise counts · log P - sum((w - mu)² / 2 sigma²), or NaN if they are not found.

    The search is hidden from JAX. One more Newton step from its end, on the free weights, leaves the value as it
    is and has exactly the derivative that the implicit function theorem gives.
    """
    weights, free, factor = _solve(*jax.lax.stop_gradient((candidates, counts, mu, sigma, low, start)))
    gradient = _gradient(candidates, counts, mu, sigma, weights)[0]
    return jnp.where(
        free, weights - cho_solve((factor, True), gradient * free), jnp.where(jnp.isnan(weights), weights, low)
    )


def _gradient(
    candidates: Candidates, counts: jax.Array, mu: jax.Array, sigma: jax.Array, weights: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The objective's gradient, each row's probability, and its expected count."""
    p = jnp.exp(parse_log_probabilities(candidates, weights))
    expected = p * _tableau_sums(candidates, counts)
    return (counts - expected) @ candidates.violations + (weights - mu) / sigma**2, p, expected


def _tableau_sums(candidates: Candidates, values: jax.Array) -> jax.Array:
    sums = jax.ops.segment_sum(values, candidates.tableau, candidates.n_tableaux, indices_are_sorted=True)
    return sums[candidates.tableau]


@jax.jit
def _solve(
    candidates: Candidates, counts: jax.Array, mu: jax.Array, sigma: jax.Array, low: jax.Array, start: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Projected Newton (Bertsekas 1982). Returns the weights, which are free, and the Hessian's Cholesky factor."""

    def objective(w: jax.Array) -> jax.Array:
        return jnp.sum(((w - mu) / sigma) ** 2) / 2 - counts @ parse_log_probabilities(candidates, w)

    def iterate(state: tuple) -> tuple:
        w, value, _, _, _, steps = state
        gradient, p, expected = _gradient(candidates, counts, mu, sigma, w)
        centred = candidates.violations - _tableau_sums(candidates, p[:, None] * candidates.violations)
        hessian = centred.T @ (expected[:, None] * centred) + jnp.diag(sigma**-2.0)
        # A weight that would reach its bound on its own account is moved apart from the others.
        free = (w - low) * jnp.diag(hessian) > gradient
        free &= (w - low > 1e-9 * sigma) | (gradient < 0)
        coupled = (free[:, None] & free) | jnp.eye(len(w), dtype=bool)
        factor = jnp.linalg.cholesky(jnp.where(coupled, hessian, 0.0), symmetrize_input=False)
        step = jnp.where(free, -cho_solve((factor, True), gradient), low - w)
        gain = -gradient @ step

        def too_long(trial: tuple) -> jax.Array:
            length, moved, new = trial
            return ~(new <= value + 1e-4 * jnp.minimum(gradient @ (moved - w), 0) + 1e-13 * (1 + value)) & (
                length > 1e-20
            )

        def halve(trial: tuple) -> tuple:
            moved = jnp.maximum(w + trial[0] / 2 * step, low)
            return trial[0] / 2, moved, objective(moved)

        _, moved, new = jax.lax.while_loop(too_long, halve, (2.0, w, jnp.inf))
        return moved, new, gain, free, factor, steps + 1

    def unfinished(state: tuple) -> jax.Array:
        return state[2] > _TOLERANCE * (1 + 1e-4 * state[1])

    w = jnp.maximum(start, low)
    initial = (w, objective(w), jnp.inf, w > low, jnp.eye(len(w)), 0)
    state = jax.lax.while_loop(lambda state: unfinished(state) & (state[5] < _STEPS), iterate, initial)
    return jnp.where(unfinished(state), jnp.nan, state[0]), state[3], state[4]
