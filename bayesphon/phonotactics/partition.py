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

from bayesphon.phonotactics.automaton import Automaton

Array = Any  # NumPy's or JAX's


class _Forward(NamedTuple):
    """An edge's weight, exp(-cost), is its block's factor times its state's own."""

    shared: Array  # [block, segment]
    own: Array  # [block, width, sort]
    ends: Array  # [block, width]
    alpha: Array  # [length, block, width], each summing to 1
    gathered: Array  # [length, block, sort]: alpha · own
    scale: Array  # [length]
    ending: Array  # [length]: alpha · ends
    log_z: Array  # [length]


class _Backward(NamedTuple):
    forward: _Forward
    onward: Array  # [length, block, segment]: what follows an edge, times its block's factor
    by_sort: Array  # [length, block, sort]: the same, added up
    final: Array  # [block, width]: the expected counts of the final boundary's edges


def edge_costs(automaton: Automaton, weights: Array) -> Array:
    """The penalty for each symbol in each state, as [block, width, symbol]."""
    by_block, by_profile = _costs(automaton, weights)
    return by_block[:, None] + by_profile[automaton.profile]


def log_partitions(automaton: Automaton, weights: Array, longest: int) -> Array:
    """log Z for words of 0, 1, ..., `longest` segments."""
    return _forward(automaton, weights, longest + 1).log_z


def edge_counts(automaton: Automaton, weights: Array, by_length: Array) -> Array:
    """How often words of those lengths are expected to take each edge, as [block, width, symbol]."""
    xp = _library(weights)
    forward, onward, _, final = _backward(automaton, weights, by_length)
    own = xp.take_along_axis(forward.own, automaton.sort[:, None], axis=2)
    inner = own * xp.einsum("tbw,tbx->bwx", forward.alpha, onward, optimize=True)
    return xp.concatenate([inner, final[..., None]], axis=2)


def expectations(automaton: Automaton, weights: Array, by_length: Array) -> tuple[Array, Array]:
    """Σ count · log Z over lengths, and each constraint's expected violations in that many words."""
    xp = _library(weights)
    forward, onward, by_sort, final = _backward(automaton, weights, by_length)
    profiles = len(automaton.by_profile.armed)
    segments = automaton.sort.shape[1]

    gathered = forward.gathered.reshape(len(onward), -1)[:, _sort_cells(automaton)]
    by_block = xp.column_stack([(gathered * onward).sum(axis=0), final.sum(axis=1)])
    inner = forward.own * xp.einsum("tbw,tbx->bwx", forward.alpha, by_sort, optimize=True)
    on_examples = _add_up(inner.ravel(), _own_cells(automaton).ravel(), profiles * segments).reshape(profiles, -1)
    by_profile = xp.column_stack([on_examples, _add_up(final.ravel(), automaton.profile.ravel(), profiles)])

    expected = automaton.initial * by_length.sum()
    for part, taken in ((automaton.by_block, by_block), (automaton.by_profile, by_profile)):
        expected += _add_up((part.armed * (taken @ part.last.T)).sum(axis=0), part.index, len(weights))
    return _total(forward, by_length), expected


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


def _sort_cells(automaton: Automaton) -> Array:
    """For each [block, segment], its place in a flat [block, sort] array."""
    blocks, sorts = automaton.example.shape
    return automaton.sort + sorts * np.arange(blocks, dtype=np.int32)[:, None]


def _own_cells(automaton: Automaton) -> Array:
    """For each [block, width, sort], its place in a flat [profile, segment] array."""
    return automaton.profile[..., None] * automaton.sort.shape[1] + automaton.example[:, None]


def _total(forward: _Forward, by_length: Array) -> Array:
    return by_length @ _library(forward.log_z).where(by_length > 0, forward.log_z, 0.0)


@np.errstate(divide="ignore", invalid="ignore")  # absurd weights give a result that is not finite, which callers check
def _forward(automaton: Automaton, weights: Array, steps: int) -> _Forward:
    xp = _library(weights)
    by_block, by_profile = _costs(automaton, weights)
    end_costs = by_block[:, -1:] + by_profile[:, -1][automaton.profile]
    # What every edge costs is taken out before exp, and each step is rescaled, so long bad words do not underflow.
    least = by_block[:, :-1].min(), by_profile[:, :-1].min(), end_costs.min()
    shared = xp.exp(least[0] - by_block[:, :-1])
    own = xp.exp(least[1] - by_profile[:, :-1]).ravel()[_own_cells(automaton)]
    cells = _sort_cells(automaton)
    ends = xp.exp(least[2] - end_costs)

    def step(alpha: Array, _: Array) -> tuple[Array, tuple]:
        gathered = (alpha[:, None] @ own)[:, 0]
        flow = shared * gathered.ravel()[cells]
        arrived = _add_up(flow.ravel(), automaton.successor.ravel(), alpha.size)
        scale = arrived.sum()
        return arrived.reshape(alpha.shape) / scale, (alpha, gathered, scale)

    alpha, gathered, scale = _scan(step, automaton.start, xp.zeros(steps))
    ending = alpha.reshape(steps, -1) @ ends.ravel()
    growth = xp.log(scale) - least[0] - least[1]
    log_z = xp.cumsum(growth) - growth + xp.log(ending) - least[2] - automaton.initial @ weights
    return _Forward(shared, own, ends, alpha, gathered, scale, ending, log_z)


@np.errstate(divide="ignore", invalid="ignore")
def _backward(automaton: Automaton, weights: Array, by_length: Array) -> _Backward:
    xp = _library(weights)
    forward = _forward(automaton, weights, len(by_length))
    pull = xp.where(by_length > 0, by_length / forward.ending, 0.0)
    cells = _sort_cells(automaton).ravel()

    def step(beta: Array, at: Array) -> tuple[Array, tuple]:
        onward = forward.shared * (beta.ravel() / at[0])[automaton.successor]
        by_sort = _add_up(onward.ravel(), cells, automaton.example.size).reshape(automaton.example.shape)
        return at[1] * forward.ends + (forward.own @ by_sort[..., None])[..., 0], (onward, by_sort)

    onward, by_sort = _scan(step, xp.zeros_like(forward.ends), xp.column_stack([forward.scale, pull])[::-1])
    return _Backward(forward, onward[::-1], by_sort[::-1], forward.ends * xp.tensordot(pull, forward.alpha, 1))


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
    return np.bincount(segments, values, count)
