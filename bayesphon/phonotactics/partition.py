"""Partition functions for every word length, and expected violations, by one forward and one backward scan.

The kernels run on the array library that the weights come in. JAX serves inference, where one automaton is used
thousands of times. NumPy serves induction and scoring, where compiling for each automaton would cost more than all
the arithmetic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from bayesphon.phonotactics.automaton import Automaton

Array = Any  # NumPy's or JAX's


class _Forward(NamedTuple):
    """An edge's weight, exp(-cost), is its block's factor times its state's own."""

    shared: Array  # [block, segment]
    own: Array  # [block, width, segment]
    ends: Array  # [block, width]
    alpha: Array  # [length, block, width], each summing to 1
    scale: Array  # [length]
    ending: Array  # [length]: alpha · ends
    log_z: Array  # [length]


def edge_costs(automaton: Automaton, weights: Array) -> Array:
    """The penalty for each symbol in each state, as [block, width, symbol]."""
    by_block, by_profile = _costs(automaton, weights)
    return by_block[:, None] + by_profile[automaton.profile]


def log_partitions(automaton: Automaton, weights: Array, longest: int) -> Array:
    """log Z for words of 0, 1, ..., `longest` segments."""
    return _forward(automaton, weights, longest + 1).log_z


def edge_counts(automaton: Automaton, weights: Array, by_length: Array) -> Array:
    """How often words of those lengths are expected to take each edge, as [block, width, symbol]."""
    _, inner, final = _backward(automaton, weights, by_length)
    return _library(weights).concatenate([inner, final[..., None]], axis=2)


def expectations(automaton: Automaton, weights: Array, by_length: Array) -> tuple[Array, Array]:
    """Σ count · log Z over lengths, and each constraint's expected violations in that many words."""
    total, inner, final = _backward(automaton, weights, by_length)

    def by_profile(counts: Array) -> Array:
        return _add_up(
            counts.reshape(-1, *counts.shape[2:]), automaton.profile.ravel(), len(automaton.by_profile.armed)
        )

    expected = automaton.initial * by_length.sum()
    for part, gather in ((automaton.by_block, lambda counts: counts.sum(axis=1)), (automaton.by_profile, by_profile)):
        taken = _library(weights).column_stack([gather(inner), gather(final)])
        expected += _add_up(((part.armed.T @ taken) * part.last).sum(axis=1), part.index, len(weights))
    return total, expected


@jax.custom_jvp
def log_normaliser(automaton: Automaton, weights: jax.Array, by_length: jax.Array) -> jax.Array:
    """Σ count · log Z over lengths. Its gradient, minus the expected violations, comes from the backward scan."""
    return _total(_forward(automaton, weights, len(by_length)), by_length)


@log_normaliser.defjvp
def _log_normaliser_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    total, expected = expectations(*primals)
    return total, -expected @ tangents[1]


def _costs(automaton: Automaton, weights: Array) -> list[Array]:
    return [part.armed @ (weights[part.index, None] * part.last) for part in (automaton.by_block, automaton.by_profile)]


def _total(forward: _Forward, by_length: Array) -> Array:
    return by_length @ _library(forward.log_z).where(by_length > 0, forward.log_z, 0.0)


@np.errstate(divide="ignore", invalid="ignore")  # absurd weights give a result that is not finite, which callers check
def _forward(automaton: Automaton, weights: Array, steps: int) -> _Forward:
    xp = _library(weights)
    by_block, by_profile = _costs(automaton, weights)
    end_costs = by_block[:, -1:] + by_profile[:, -1][automaton.profile]
    # What every edge costs is taken out before exp, and each step is rescaled, so long bad words do not underflow.
    least = by_block[:, :-1].min(), by_profile[:, :-1].min(), end_costs.min()
    shared, own = xp.exp(least[0] - by_block[:, :-1]), xp.exp(least[1] - by_profile[:, :-1])[automaton.profile]
    ends = xp.exp(least[2] - end_costs)

    def step(alpha: Array, _: Array) -> tuple[Array, tuple]:
        flow = shared * (alpha[:, None] @ own)[:, 0]
        arrived = _add_up(flow.ravel(), automaton.successor.ravel(), alpha.size)
        scale = arrived.sum()
        return arrived.reshape(alpha.shape) / scale, (alpha, scale)

    alpha, scale = _scan(step, automaton.start, xp.zeros(steps))
    ending = alpha.reshape(steps, -1) @ ends.ravel()
    growth = xp.log(scale) - least[0] - least[1]
    log_z = xp.cumsum(growth) - growth + xp.log(ending) - least[2] - automaton.initial @ weights
    return _Forward(shared, own, ends, alpha, scale, ending, log_z)


@np.errstate(divide="ignore", invalid="ignore")
def _backward(automaton: Automaton, weights: Array, by_length: Array) -> tuple[Array, Array, Array]:
    """Σ count · log Z, and the expected counts of the segments' edges and of the final boundary's."""
    xp, forward = _library(weights), _forward(automaton, weights, len(by_length))
    pull = xp.where(by_length > 0, by_length / forward.ending, 0.0)

    def step(beta: Array, at: Array) -> tuple[Array, tuple]:
        onward = forward.shared * (beta.ravel() / at[0])[automaton.successor]
        return at[1] * forward.ends + (forward.own @ onward[..., None])[..., 0], (onward,)

    (onward,) = _scan(step, xp.zeros_like(forward.ends), xp.column_stack([forward.scale, pull])[::-1])
    inner = forward.own * xp.einsum("tbw,tbx->bwx", forward.alpha[::-1], onward, optimize=True)
    final = forward.ends * xp.tensordot(pull, forward.alpha, 1)
    return _total(forward, by_length), inner, final


def _library(array: Array) -> Any:
    return jnp if isinstance(array, jax.Array) else np


def _scan(step: Callable[[Array, Array], tuple[Array, tuple]], state: Array, inputs: Array) -> tuple:
    """The stacked outputs of `jax.lax.scan`."""
    if _library(inputs) is jnp:
        return jax.lax.scan(step, state, inputs)[1]
    outputs = []
    for value in inputs:
        state, output = step(state, value)
        outputs.append(output)
    return tuple(map(np.stack, zip(*outputs, strict=True)))


def _add_up(values: Array, segments: Array, count: int) -> Array:
    """`jax.ops.segment_sum`."""
    if _library(values) is jnp:
        return jax.ops.segment_sum(values, segments, count, mode="promise_in_bounds")
    if values.ndim == 1:
        return np.bincount(segments, values, count)
    return sparse.csc_array((np.ones(len(values)), segments, np.arange(len(values) + 1)), (count, len(values))) @ values
