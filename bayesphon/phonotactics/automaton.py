"""A grammar as a deterministic automaton, kept as a product so that tiers do not multiply the work of its edges.

A state has three parts. Its *group* is all that the default tier's successors depend on. Its *profile* says which of
the default tier's long constraints the next symbol could complete. Its *memory* is the state of all the other tiers.
A group's states are stored as dense *tiles* of memories by profiles, so that a step is one matrix product for each
tile and one small scatter between them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from jax.tree_util import register_dataclass, tree_map
from scipy import sparse

from bayesphon import limits
from bayesphon.errors import InputError, listing
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.grammar import Constraint, without_variables
from bayesphon.phonotactics.machines import Machine, Pattern, explore, reachable_pairs

_SIDES = np.array([1, 2, 3, 4, 6, 8, 11, 14, 17, 22, 29, 43, 64])  # the heights and widths that a tile may have
_SCATTER_COST = 6.0  # scattering a number costs about this many readings of one
_PRODUCT_COST = 0.2  # and a multiplication inside a matrix product this many


class AutomatonLimitError(InputError):
    """The grammar's automaton would be too large."""


@register_dataclass
@dataclass(frozen=True)
class Part:
    """Some of the constraints. One is violated when the state has armed it and the symbol is in its last class."""

    index: np.ndarray  # [constraint]: where its weight stands
    armed: np.ndarray  # [row, constraint]
    last: np.ndarray  # [constraint, symbol]
    rows: np.ndarray  # the row of `armed` for each tile, or for each place along one of its sides

    @cached_property
    def compressed(self) -> sparse.csr_array:
        """`armed`, which is mostly false, for NumPy's kernels."""
        row, column = np.divmod(np.flatnonzero(self.armed), max(self.armed.shape[1], 1))
        starts = np.searchsorted(row, np.arange(len(self.armed) + 1))
        return sparse.csr_array((np.ones(len(row)), column, starts), self.armed.shape)


@register_dataclass
@dataclass(frozen=True)
class Automaton:
    """States are numbered as the cells of a [tile, height, width] array. The last symbol is the final boundary."""

    by_group: Part  # rows: [tile]
    by_memory: Part  # rows: [tile, height]
    by_profile: Part  # rows: [tile, width]
    successor: np.ndarray  # [tile, height, segment]
    start: np.ndarray  # [tile, height, width]: 1 for the state after the initial boundary
    initial: np.ndarray  # [constraint]: violations by the initial boundary itself

    def for_jax(self) -> "Automaton":
        """With the types of number that XLA is quickest on."""
        types = {"b": float, "i": np.int32, "f": float}
        return tree_map(lambda array: array.astype(types[array.dtype.kind]), self)


class Probe(NamedTuple):
    """A request to remember which of the disjoint sets `kinds` the last `depth` symbols on a tier were in."""

    tier: str
    kinds: tuple[int, ...]
    depth: int


class _Rows(NamedTuple):
    """The distinct pairs of a group and a profile. Row 0 is the start."""

    group: np.ndarray  # [row]
    profile: np.ndarray  # [row]
    history: np.ndarray  # [row]
    armed: np.ndarray  # [profile, constraint]
    successor: np.ndarray  # [group, segment]


class _Tiling(NamedTuple):
    rows: np.ndarray  # [tile, width]
    memories: np.ndarray  # [tile, height]
    row_offset: np.ndarray  # [row]; a state's number is the sum of two offsets
    memory_offset: np.ndarray  # [group, memory]


def build(chart: Chart, constraints: Sequence[Constraint]) -> Automaton:
    return build_with_probes(chart, constraints, ())[0]


def build_with_probes(
    chart: Chart, constraints: Sequence[Constraint], probes: Sequence[Probe]
) -> tuple[Automaton, dict[str, np.ndarray]]:
    """An automaton that also remembers what the probes ask, and each probed tier's *histories*.

    A history is a number whose digits are kinds, the latest last, with `len(kinds)` for before the word began. The
    default tier's are [tile, width], and another's are one for each memory.
    """
    initial = np.zeros(len(constraints))
    constraints, owner = without_variables(constraints)
    builder = _Builder(chart, constraints)
    local = [probe for probe in probes if probe.tier == DEFAULT_TIER and probe.depth]
    distant = [probe for probe in probes if probe.tier != DEFAULT_TIER]
    lengths = np.array([len(constraint.sets) for constraint in constraints], int)
    is_local = np.array([constraint.tier == DEFAULT_TIER for constraint in constraints], bool)
    short = np.flatnonzero(is_local & (lengths <= 2))
    long = np.flatnonzero(is_local & (lengths > 2))
    tiered = np.flatnonzero(~is_local)

    earlier = [probe._replace(depth=probe.depth - 1) for probe in local]
    groups, group_histories = builder.machine(builder.prefixes(short, 1) + builder.prefixes(long, 2), earlier)
    memories, histories = builder.machine(builder.prefixes(tiered, 1), distant)
    arrivals = np.zeros((len(groups.successor), len(chart.segments) + 1), int)
    for probe in local:
        latest = chart.matrix(probe.kinds).argmax(axis=0)
        arrivals = group_histories[DEFAULT_TIER][:, None] * (len(probe.kinds) + 1) + latest
        arrivals[0, -1] = _first_history(probe, latest[-1])
    rows = builder.rows(groups.successor, groups.matched[:, len(short) :], long, arrivals)
    tiling = builder.tiling(rows.group, groups, memories)

    group = rows.group[tiling.rows[:, 0]]
    next_memory = tiling.memory_offset[groups.successor[group][:, None], memories.successor[tiling.memories]]
    successor = tiling.row_offset[rows.successor[group]][:, None] + next_memory
    start = np.zeros((*tiling.memories.shape, tiling.rows.shape[1]))
    start[0, 0, 0] = 1.0
    last = chart.matrix([constraint.sets[-1] for constraint in constraints]).astype(float)
    np.add.at(initial, owner, last[:, -1] * (lengths == 1))
    automaton = Automaton(
        by_group=Part(owner[short], groups.matched[:, : len(short)], last[short], group),
        by_memory=Part(owner[tiered], memories.matched, last[tiered], tiling.memories),
        by_profile=Part(owner[long], rows.armed, last[long], rows.profile[tiling.rows]),
        successor=successor,
        start=start,
        initial=initial,
    )
    return automaton, histories | {DEFAULT_TIER: rows.history[tiling.rows]}


def _first_history(probe: Probe, boundary: int) -> int:
    base = len(probe.kinds) + 1
    return (base ** (probe.depth - 1) - 1) * base + boundary


class _Builder:
    """The steps of `build_with_probes`. Each refuses before it makes anything that is past the limits."""

    def __init__(self, chart: Chart, constraints: Sequence[Constraint]) -> None:
        self._chart = chart
        self._constraints = constraints
        by_edges = limits.AUTOMATON_EDGES // (len(chart.segments) + 1)
        self._most = min(by_edges, limits.AUTOMATON_CELLS // max(len(constraints), 1))

    def prefixes(self, positions: np.ndarray, cut: int) -> list[Pattern]:
        """Some of the constraints, without their last `cut` matrices."""
        chosen = [self._constraints[position] for position in positions.tolist()]
        return [Pattern(self._chart.tiers[one.tier].members, one.sets[:-cut]) for one in chosen]

    def machine(self, patterns: list[Pattern], probes: Sequence[Probe]) -> tuple[Machine, dict[str, np.ndarray]]:
        """The machine for some patterns, and each probed tier's history in each of its states."""
        extra = []
        for probe in probes:
            visible = self._chart.tiers[probe.tier].members
            extra += [Pattern(visible, (kind, *[visible] * age)) for age in range(probe.depth) for kind in probe.kinds]
        machine = explore(len(self._chart.segments), patterns + extra, self._most)
        if machine is None:
            raise self._refusal()
        histories = {}
        column = len(patterns)
        for probe in probes:
            count = len(probe.kinds)
            history = np.zeros(len(machine.matched), int)
            for age in range(probe.depth):
                matched = machine.matched[:, column : column + count]
                history += np.where(matched.any(axis=1), matched.argmax(axis=1), count) * (count + 1) ** age
                column += count
            histories[probe.tier] = history
        return Machine(machine.successor, machine.matched[:, : len(patterns)]), histories

    def rows(self, successor: np.ndarray, live: np.ndarray, long: np.ndarray, arrivals: np.ndarray) -> _Rows:
        """Sort the groups' edges by the row that they lead to.

        `live` is [group, long constraint]: whether all but its last two matrices have matched. `arrivals` is the
        history after each [group, symbol]. The initial boundary is taken as an edge from a group where none is live.
        """
        segments = successor.shape[1]
        middle = self._chart.matrix([self._constraints[position].sets[-2] for position in long.tolist()]).T
        profile = np.zeros(successor.size + 1, np.int64)
        for live_word, middle_word in zip(_words(live), _words(middle[:-1]), strict=True):
            armed = np.append(np.uint64(0), live_word[:, None] & middle_word)
            profile = _joined(profile, pd.factorize(armed)[0])
        group = np.append(0, successor)
        history = np.append(arrivals[0, -1], arrivals[:, :-1])
        row = _joined(_joined(profile, group), history)
        if row.max() >= self._most:
            raise self._refusal()
        source, segment = np.divmod(_firsts(profile)[1:] - 1, segments)
        armed = np.vstack([np.zeros(len(long), bool), live[source] & middle[segment]])
        edge = _firsts(row)
        return _Rows(group[edge], profile[edge], history[edge], armed, row[1:].reshape(successor.shape))

    def tiling(self, row_group: np.ndarray, groups: Machine, memories: Machine) -> _Tiling:
        """Cut each group's memories by rows into tiles of one shape. Padding repeats a state, and is never reached."""
        if len(groups.successor) * len(memories.successor) > limits.AUTOMATON_CELLS:
            raise self._refusal()
        reached = reachable_pairs(groups, memories)
        heights = reached.sum(axis=1)
        widths = np.bincount(row_group)
        if heights.sum() > self._most:
            raise self._refusal()
        height, width = _cheapest_shape(heights, widths)
        down = -(-heights // height)
        across = -(-widths // width)
        tiles = down * across
        if tiles.sum() * max(height, width, height * width / groups.successor.shape[1]) > self._most:
            raise self._refusal()

        group = np.repeat(np.arange(len(tiles)), tiles)
        column, line = np.divmod(np.arange(len(group)) - _starts(tiles)[group], down[group])
        by_group = np.argsort(row_group, kind="stable")
        place = np.empty_like(by_group)
        place[by_group] = np.arange(len(by_group)) - np.repeat(_starts(widths), widths)
        first_tile = _starts(tiles)[row_group] + place // width * down[row_group]
        return _Tiling(
            rows=by_group[_padded(widths, group, column, width)],
            memories=np.nonzero(reached)[1][_padded(heights, group, line, height)],
            row_offset=first_tile * height * width + place % width,
            memory_offset=(np.cumsum(reached, axis=1, dtype=np.int32) - 1) * width,
        )

    def _refusal(self) -> AutomatonLimitError:
        memory = Counter(one.tier for one in self._constraints for _ in one.sets[1:])
        longest = max((len(one.sets) for one in self._constraints), default=0)
        return AutomatonLimitError(
            f"The grammar needs an automaton of more than {self._most:,} states, which is the limit for its chart and "
            f"size. The tiers responsible are {listing(name for name, _ in memory.most_common())}: their states "
            f"multiply, and grow with the length of their constraints (up to {longest} matrices here). "
            "Drop a tier, or shorten the longest constraints."
        )


def _cheapest_shape(heights: np.ndarray, widths: np.ndarray) -> tuple[int, int]:
    tall = np.unique(np.minimum(_SIDES, heights.max()))[:, None]
    wide = np.unique(np.minimum(_SIDES, widths.max()))
    tiles = np.ceil(heights / tall) @ np.ceil(widths[:, None] / wide)
    cost = tiles * (wide + _SCATTER_COST * tall + _PRODUCT_COST * (tall - 1) * wide)
    line, column = np.unravel_index(cost.argmin(), cost.shape)
    return int(tall[line, 0]), int(wide[column])


def _padded(sizes: np.ndarray, group: np.ndarray, piece: np.ndarray, side: int) -> np.ndarray:
    """For lists of these sizes laid end to end, where each tile's piece of its group's list stands."""
    places = np.minimum(piece[:, None] * side + np.arange(side), sizes[group, None] - 1)
    return _starts(sizes)[group, None] + places


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


def _words(bits: np.ndarray) -> np.ndarray:
    """[row, bit] booleans as [word, row] integers of 64 bits."""
    packed = np.packbits(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64))), axis=1)
    return np.ascontiguousarray(packed).view(np.uint64).T


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each distinct pair, in order of appearance."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _firsts(numbers: np.ndarray) -> np.ndarray:
    """Where each number first stands, given that they are in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
