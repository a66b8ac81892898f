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

from bayesphon.phonotactics.automaton import Automaton, Part

Array = Any  # NumPy's or JAX's


class Factors(NamedTuple):
    """An edge's weight, exp(-cost), is its group's and memory's factor times its profile's, times exp(-`least`)."""

    shared: Array  # [tile, height, segment]
    own: Array  # [tile, width, segment]
    ends: Array  # [tile, height, width]
    least: Array
    least_end: Array


class Forward(NamedTuple):
    """The weights of all beginnings of words."""

    factors: Factors
    alpha: Array  # [tile, length, height, width], summing to 1 for each length
    scale: Array  # [length]
    ending: Array  # [length]: alpha · ends
    log_z: Array  # [length]

    def pull(self, by_length: Array) -> Array:
        """For each length, what turns the weight of ending there into a number of words."""
        return _library(self.ending).where(by_length > 0, by_length / self.ending, 0.0)

    def total(self, by_length: Array) -> Array:
        """Σ count · log Z."""
        return by_length @ _library(self.log_z).where(by_length > 0, self.log_z, 0.0)


class Traffic(NamedTuple):
    """How often each symbol is expected to follow."""

    inner: Array  # [tile, width, segment]
    final: Array  # [tile, width]: the boundary
    by_memory: Array  # [memory, symbol]


def log_partitions(automaton: Automaton, weights: Array, longest: int) -> Array:
    """log Z for words of 0, 1, ..., `longest` segments."""
    return forward(automaton, weights, longest + 1).log_z


def expectations(automaton: Automaton, weights: Array, by_length: Array) -> tuple[Array, Array]:
    """Σ count · log Z over lengths, and each constraint's expected violations in that many words."""
    scan = forward(automaton, weights, len(by_length))
    taken = traffic(automaton, scan, by_length)
    by_group = _by_part(automaton.by_group, taken.inner.sum(axis=1), taken.final.sum(axis=1))
    by_profile = _by_part(automaton.by_profile, taken.inner, taken.final)
    expected = automaton.initial * by_length.sum()
    for part, counts in zip(_parts(automaton), (by_group, taken.by_memory, by_profile), strict=True):
        expected += add_up(((_armed(part, weights).T @ counts) * part.last).sum(axis=1), part.index, len(weights))
    return scan.total(by_length), expected


@jax.custom_jvp
def log_normaliser(automaton: Automaton, weights: jax.Array, by_length: jax.Array) -> jax.Array:
    """Σ count · log Z over lengths. Its gradient, minus the expected violations, comes from the backward scan."""
    return forward(automaton, weights, len(by_length)).total(by_length)


@log_normaliser.defjvp
def _log_normaliser_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    total, expected = expectations(*primals)
    return total, -expected @ tangents[1]


def edge_costs(automaton: Automaton, weights: Array) -> tuple[Array, Array]:
    """The two parts of an edge's weighted violations: [tile, height, symbol] and [profile, symbol]."""
    by_group, by_memory, by_profile = (
        _armed(part, weights) @ (weights[part.index, None] * part.last) for part in _parts(automaton)
    )
    return by_group[automaton.by_group.rows][:, None] + by_memory[automaton.by_memory.rows], by_profile


def factors(automaton: Automaton, weights: Array) -> Factors:
    """What every edge costs is taken out before exp, so that heavy weights do not underflow."""
    xp = _library(weights)
    by_line, by_profile = edge_costs(automaton, weights)
    end_costs = by_line[..., -1:] + by_profile[:, -1][automaton.by_profile.rows][:, None]
    least_shared = by_line[..., :-1].min()
    least_own = by_profile[:, :-1].min()
    least_end = end_costs.min()
    shared = xp.exp(least_shared - by_line[..., :-1])
    own = xp.exp(least_own - by_profile[:, :-1])[automaton.by_profile.rows]
    return Factors(shared, own, xp.exp(least_end - end_costs), least_shared + least_own, least_end)


@np.errstate(divide="ignore", invalid="ignore")  # absurd weights give a result that is not finite, which callers check
def forward(automaton: Automaton, weights: Array, steps: int) -> Forward:
    """Each step is rescaled, so that long words do not underflow."""
    xp = _library(weights)
    edges = factors(automaton, weights)

    def step(alpha: Array, _: Array) -> tuple[Array, tuple]:
        flow = alpha @ edges.own
        flow *= edges.shared
        arrived = add_up(flow.ravel(), automaton.successor.ravel(), alpha.size)
        scale = arrived.sum()
        arrived *= 1 / scale
        return arrived.reshape(alpha.shape), (alpha, scale, alpha.ravel() @ edges.ends.ravel())

    alpha, scale, ending = _scan(step, automaton.start, xp.zeros(steps))
    growth = xp.log(scale) - edges.least
    log_z = xp.cumsum(growth) - growth + xp.log(ending) - edges.least_end - automaton.initial @ weights
    return Forward(edges, alpha, scale, ending, log_z)


@np.errstate(divide="ignore", invalid="ignore")
def traffic(automaton: Automaton, scan: Forward, by_length: Array) -> Traffic:
    """The backward scan, for words of these lengths."""
    xp = _library(scan.alpha)
    edges = scan.factors
    pull = scan.pull(by_length)

    def step(beta: Array, at: Array) -> tuple[Array, tuple]:
        onward = beta.ravel()[automaton.successor]
        onward *= edges.shared
        beta = _over_segments(onward, edges.own)
        beta += at[0] * edges.ends
        beta *= at[1]
        return beta, (onward,)

    rescale = xp.append(1.0, 1 / scan.scale[:-1])
    (onward,) = _scan(step, xp.zeros_like(edges.ends), xp.column_stack([pull, rescale]), reverse=True)
    tiles, height, width = edges.ends.shape
    final = edges.ends * (pull @ scan.alpha.reshape(tiles, len(pull), -1)).reshape(tiles, height, width)
    alpha = scan.alpha.reshape(tiles, -1, width)
    inner = edges.own * (alpha.swapaxes(1, 2) @ onward.reshape(tiles, alpha.shape[1], -1))
    if len(automaton.by_memory.armed) > 1:
        by_line = xp.einsum("bthx,bthx->bhx", (alpha @ edges.own).reshape(onward.shape), onward)
    else:
        by_line = inner.sum(axis=1, keepdims=True)
    return Traffic(inner, final.sum(axis=1), _by_part(automaton.by_memory, by_line, final.sum(axis=2)))


def add_up(values: Array, segments: Array, count: int) -> Array:
    """`jax.ops.segment_sum`."""
    if _library(values) is jnp:
        return jax.ops.segment_sum(values, segments, count, mode="promise_in_bounds")
    if values.ndim == 1:
        return np.bincount(segments, values, count)
    return sparse.csc_array((np.ones(len(values)), segments, np.arange(len(values) + 1)), (count, len(values))) @ values


def _over_segments(onward: Array, own: Array) -> Array:
    """Each tile's product of the two, in the order that the library is quicker at."""
    if _library(own) is jnp:
        return (own @ onward.swapaxes(1, 2)).swapaxes(1, 2)
    return onward @ own.swapaxes(1, 2)


def _parts(automaton: Automaton) -> tuple[Part, Part, Part]:
    return automaton.by_group, automaton.by_memory, automaton.by_profile


def _armed(part: Part, weights: Array) -> Array:
    return part.compressed if _library(weights) is np else part.armed


def _by_part(part: Part, inner: Array, final: Array) -> Array:
    """Counts of segments and of the boundary that are laid out as the part's `rows`, as [row, symbol]."""
    rows = part.rows.ravel()
    columns = (inner.reshape(len(rows), -1), final.ravel())
    return _library(inner).column_stack([add_up(counts, rows, len(part.armed)) for counts in columns])


def _library(array: Array) -> Any:
    return jnp if isinstance(array, jax.Array) else np


def _scan(step: Callable[[Array, Array], tuple], state: Array, inputs: Array, reverse: bool = False) -> list[Array]:
    """The outputs of `jax.lax.scan`. Arrays are stacked along their second axis, so that a tile's stay together."""
    if _library(inputs) is jnp:
        stacked: Any = jax.lax.scan(step, state, inputs, reverse=reverse)[1]
        return [stack.swapaxes(0, 1) if stack.ndim > 1 else stack for stack in stacked]
    stacks: list[np.ndarray] = []
    for position in range(len(inputs))[:: -1 if reverse else 1]:
        state, outputs = step(state, inputs[position])
        stacks = stacks or [np.empty((*output.shape[:1], len(inputs), *output.shape[1:])) for output in outputs]
        for stack, output in zip(stacks, outputs, strict=True):
            stack[(slice(None), position) if stack.ndim > 1 else position] = output
    return stacks
