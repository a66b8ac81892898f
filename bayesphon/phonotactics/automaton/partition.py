"""Partition functions for every word length, and expected violations.

They take one forward and one backward scan. The kernels run on the array library that the weights
come in. JAX serves inference, where one automaton is used thousands of times. NumPy serves
induction and scoring, where compiling for each automaton would cost more than all the arithmetic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from bayesphon.phonotactics.automaton.states import Automaton, Part

Array = Any  # NumPy's or JAX's


class Factors(NamedTuple):
    """An edge's weight, exp(-cost), is `shared` times `own` times exp(-`least`).

    The weight of ending in a state is `ends` times exp(-`least_end`).
    """

    shared: Array  # [tile, height, segment]: the group's and memory's factor
    own: Array  # [tile, width, segment]: the profile's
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
        xp = _library(self.ending)
        return xp.where(by_length > 0, by_length / self.ending, 0.0)

    def total(self, by_length: Array) -> Array:
        """Σ count · log Z."""
        xp = _library(self.log_z)
        return by_length @ xp.where(by_length > 0, self.log_z, 0.0)


class Traffic(NamedTuple):
    """How often each symbol is expected to follow."""

    inner: Array  # [tile, width, segment]
    final: Array  # [tile, width]: the boundary
    by_memory: Array  # [memory, symbol]


def log_partitions(automaton: Automaton, weights: Array, longest: int) -> Array:
    """log Z for words of 0, 1, ..., `longest` segments."""
    return forward(automaton, weights, longest + 1).log_z


def expectations(automaton: Automaton, weights: Array, by_length: Array) -> tuple[Array, Array]:
    """Σ count · log Z over lengths, and each constraint's expected violations in so many words."""
    scan = forward(automaton, weights, len(by_length))
    taken = traffic(automaton, scan, by_length)
    inner_by_tile = taken.inner.sum(axis=1)
    final_by_tile = taken.final.sum(axis=1)
    by_group = _by_part(automaton.by_group, inner_by_tile, final_by_tile)
    by_profile = _by_part(automaton.by_profile, taken.inner, taken.final)

    expected = automaton.initial * by_length.sum()
    expected += _violations(automaton.by_group, by_group, weights)
    expected += _violations(automaton.by_memory, taken.by_memory, weights)
    expected += _violations(automaton.by_profile, by_profile, weights)
    return scan.total(by_length), expected


@jax.custom_jvp
def log_normaliser(automaton: Automaton, weights: jax.Array, by_length: jax.Array) -> jax.Array:
    """Σ count · log Z over lengths.

    Its gradient, minus the expected violations, comes from the backward scan.
    """
    return forward(automaton, weights, len(by_length)).total(by_length)


@log_normaliser.defjvp
def _log_normaliser_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    _, weights_tangent, _ = tangents
    total, expected = expectations(*primals)
    return total, -expected @ weights_tangent


def edge_costs(automaton: Automaton, weights: Array) -> tuple[Array, Array]:
    """The parts of an edge's weighted violations: [tile, height, symbol] and [profile, symbol]."""
    by_group = _costs(automaton.by_group, weights)
    by_memory = _costs(automaton.by_memory, weights)
    by_profile = _costs(automaton.by_profile, weights)
    by_tile = by_group[automaton.by_group.rows]
    by_line = by_tile[:, None] + by_memory[automaton.by_memory.rows]
    return by_line, by_profile


def factors(automaton: Automaton, weights: Array) -> Factors:
    """What every edge costs is taken out before exp, so that heavy weights do not underflow."""
    xp = _library(weights)
    profiles = automaton.by_profile.rows  # [tile, width]
    by_line, by_profile = edge_costs(automaton, weights)

    end_by_column = by_profile[:, -1][profiles]
    end_costs = by_line[..., -1:] + end_by_column[:, None]
    shared_costs = by_line[..., :-1]
    own_costs = by_profile[:, :-1]

    least_shared = shared_costs.min()
    least_own = own_costs.min()
    least_end = end_costs.min()
    return Factors(
        shared=xp.exp(least_shared - shared_costs),
        own=xp.exp(least_own - own_costs)[profiles],
        ends=xp.exp(least_end - end_costs),
        least=least_shared + least_own,
        least_end=least_end,
    )


# Absurd weights give a result that is not finite, which callers check.
@np.errstate(divide="ignore", invalid="ignore")
def forward(automaton: Automaton, weights: Array, steps: int) -> Forward:
    """Each step is rescaled, so that long words do not underflow."""
    xp = _library(weights)
    edges = factors(automaton, weights)

    def step(alpha: Array, _: Array) -> tuple[Array, tuple]:
        flow = alpha @ edges.own  # [tile, height, segment]
        flow *= edges.shared
        arrived = add_up(flow.ravel(), automaton.successor.ravel(), alpha.size)
        scale = arrived.sum()
        arrived *= 1 / scale
        ending = alpha.ravel() @ edges.ends.ravel()
        return arrived.reshape(alpha.shape), (alpha, scale, ending)

    alpha, scale, ending = _scan(step, automaton.start, xp.zeros(steps))
    growth = xp.log(scale) - edges.least
    growth_before = xp.cumsum(growth) - growth
    initial_cost = automaton.initial @ weights
    log_z = growth_before + xp.log(ending) - edges.least_end - initial_cost
    return Forward(edges, alpha, scale, ending, log_z)


@np.errstate(divide="ignore", invalid="ignore")
def traffic(automaton: Automaton, scan: Forward, by_length: Array) -> Traffic:
    """The backward scan, for words of these lengths."""
    xp = _library(scan.alpha)
    edges = scan.factors
    pull = scan.pull(by_length)
    onward = _backward(automaton, scan, pull)  # [tile, length, height, segment]

    tiles, lengths, height, width = scan.alpha.shape
    alpha_by_length = scan.alpha.reshape(tiles, lengths, -1)
    final = edges.ends * (pull @ alpha_by_length).reshape(tiles, height, width)

    # With length and height as one axis, one product sums over both.
    alpha = scan.alpha.reshape(tiles, -1, width)
    flat_onward = onward.reshape(tiles, lengths * height, -1)
    inner = edges.own * (alpha.swapaxes(1, 2) @ flat_onward)

    n_memories = len(automaton.by_memory.armed)
    if n_memories > 1:
        flow = (alpha @ edges.own).reshape(onward.shape)
        by_line = xp.einsum("bthx,bthx->bhx", flow, onward)  # summed over lengths
    else:
        by_line = inner.sum(axis=1, keepdims=True)
    by_memory = _by_part(automaton.by_memory, by_line, final.sum(axis=2))
    return Traffic(inner, final.sum(axis=1), by_memory)


def _backward(automaton: Automaton, scan: Forward, pull: Array) -> Array:
    """For each length, an edge's shared factor times the weight of all ways on from its end."""
    xp = _library(scan.alpha)
    edges = scan.factors

    def step(beta: Array, at_length: Array) -> tuple[Array, tuple]:
        pull_here = at_length[0]
        rescale_here = at_length[1]
        onward = beta.ravel()[automaton.successor]
        onward *= edges.shared
        beta = _over_segments(onward, edges.own)
        beta += pull_here * edges.ends
        beta *= rescale_here
        return beta, (onward,)

    rescale = xp.append(1.0, 1 / scan.scale[:-1])
    inputs = xp.column_stack([pull, rescale])
    (onward,) = _scan(step, xp.zeros_like(edges.ends), inputs, reverse=True)
    return onward


def add_up(values: Array, segments: Array, count: int) -> Array:
    """`jax.ops.segment_sum`."""
    if _library(values) is jnp:
        return jax.ops.segment_sum(values, segments, count, mode="promise_in_bounds")
    if values.ndim == 1:
        return np.bincount(segments, values, count)
    # A column for each row of the values, with a 1 for its segment.
    size = len(values)
    starts = np.arange(size + 1)
    indicator = sparse.csc_array((np.ones(size), segments, starts), (count, size))
    return indicator @ values


def _over_segments(onward: Array, own: Array) -> Array:
    """Each tile's product of the two, in the order that the library is quicker at."""
    if _library(own) is jnp:
        return (own @ onward.swapaxes(1, 2)).swapaxes(1, 2)
    return onward @ own.swapaxes(1, 2)


def _costs(part: Part, weights: Array) -> Array:
    """The weighted violations of the part's constraints, as [row, symbol]."""
    if_armed = weights[part.index, None] * part.last  # [constraint, symbol]
    return _armed(part, weights) @ if_armed


def _violations(part: Part, counts: Array, weights: Array) -> Array:
    """For each weight, the part's violations, given how often each [row, symbol] is taken."""
    while_armed = _armed(part, weights).T @ counts  # [constraint, symbol]
    by_constraint = (while_armed * part.last).sum(axis=1)
    return add_up(by_constraint, part.index, len(weights))


def _armed(part: Part, weights: Array) -> Array:
    return part.compressed if _library(weights) is np else part.armed


def _by_part(part: Part, inner: Array, final: Array) -> Array:
    """Counts of segments and of the boundary, laid out as the part's `rows`, as [row, symbol]."""
    xp = _library(inner)
    rows = part.rows.ravel()
    n_rows = len(part.armed)
    of_segments = add_up(inner.reshape(len(rows), -1), rows, n_rows)
    of_boundary = add_up(final.ravel(), rows, n_rows)
    return xp.column_stack([of_segments, of_boundary])


def _library(array: Array) -> Any:
    return jnp if isinstance(array, jax.Array) else np


def _scan(
    step: Callable[[Array, Array], tuple], state: Array, inputs: Array, reverse: bool = False
) -> list[Array]:
    """The outputs of `jax.lax.scan`.

    Arrays are stacked along their second axis, so that a tile's stay together.
    """
    if _library(inputs) is jnp:
        stacked: Any = jax.lax.scan(step, state, inputs, reverse=reverse)[1]
        return [stack.swapaxes(0, 1) if stack.ndim > 1 else stack for stack in stacked]

    positions = range(len(inputs))
    stacks: list[np.ndarray] = []
    for position in reversed(positions) if reverse else positions:
        state, outputs = step(state, inputs[position])
        if not stacks:
            stacks = [_empty_stack(output.shape, len(inputs)) for output in outputs]
        for stack, output in zip(stacks, outputs, strict=True):
            if stack.ndim > 1:
                stack[:, position] = output
            else:
                stack[position] = output
    return stacks


def _empty_stack(shape: tuple[int, ...], count: int) -> np.ndarray:
    return np.empty((*shape[:1], count, *shape[1:]))
