"""A grammar as a deterministic automaton.

It is kept as a product, so that tiers do not multiply the work of its edges. A state has three
parts:

- its *group* is all that the default tier's successors depend on;
- its *profile* says which of the default tier's long constraints the next symbol could complete;
- its *memory* is the state of all the other tiers.

A group's states are stored as dense *tiles* of memories by profiles, so that a step is one matrix
product for each tile and one small scatter between them.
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
from bayesphon.phonotactics.automaton.machines import (
    Machine,
    Pattern,
    Tiling,
    cut_into_tiles,
    explore,
)
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.grammar import Constraint, without_variables


class AutomatonLimitError(InputError):
    """The grammar's automaton would be too large."""


@register_dataclass
@dataclass(frozen=True)
class Part:
    """Some of the constraints.

    One is violated when the state has armed it and the symbol is in its last class.
    """

    index: np.ndarray  # [constraint]: where its weight stands
    armed: np.ndarray  # [row, constraint]
    last: np.ndarray  # [constraint, symbol]
    rows: np.ndarray  # the row of `armed` for each tile, or for each place along one of its sides

    @cached_property
    def compressed(self) -> sparse.csr_array:
        """`armed`, which is mostly false, for NumPy's kernels."""
        n_rows, n_constraints = self.armed.shape
        cells = np.flatnonzero(self.armed)
        row, column = np.divmod(cells, max(n_constraints, 1))
        starts = np.searchsorted(row, np.arange(n_rows + 1))
        ones = np.ones(len(row))
        return sparse.csr_array((ones, column, starts), self.armed.shape)


@register_dataclass
@dataclass(frozen=True)
class Automaton:
    """States are numbered as the cells of a [tile, height, width] array.

    The last symbol is the final boundary.
    """

    by_group: Part  # rows: [tile]
    by_memory: Part  # rows: [tile, height]
    by_profile: Part  # rows: [tile, width]
    successor: np.ndarray  # [tile, height, segment]
    start: np.ndarray  # [tile, height, width]: 1 for the state after the initial boundary
    initial: np.ndarray  # [constraint]: violations by the initial boundary itself

    def for_jax(self) -> "Automaton":
        """With the types of number that XLA is quickest on."""
        types = {"b": float, "i": np.int32, "f": float}  # by NumPy's letter for a kind of number
        return tree_map(lambda array: array.astype(types[array.dtype.kind]), self)


class Probe(NamedTuple):
    """A request to remember which `kinds` the last `depth` symbols on a tier were in."""

    tier: str
    kinds: tuple[int, ...]  # disjoint sets of symbols
    depth: int


class _Rows(NamedTuple):
    """The distinct pairs of a group and a profile. Row 0 is the start."""

    group: np.ndarray  # [row]
    profile: np.ndarray  # [row]
    history: np.ndarray  # [row]
    armed: np.ndarray  # [profile, constraint]
    successor: np.ndarray  # [group, segment]: a row


def build(chart: Chart, constraints: Sequence[Constraint]) -> Automaton:
    """The automaton that counts the violations of these constraints."""
    automaton, _ = build_with_probes(chart, constraints, ())
    return automaton


def build_with_probes(
    chart: Chart, constraints: Sequence[Constraint], probes: Sequence[Probe]
) -> tuple[Automaton, dict[str, np.ndarray]]:
    """An automaton that also remembers what the probes ask, and each probed tier's *histories*.

    A history is a number whose digits are kinds, the latest last, with `len(kinds)` for before the
    word began. The default tier's are [tile, width], and another's are one for each memory.
    """
    plain, owner = without_variables(constraints)
    builder = _Builder(chart, plain)
    local = [probe for probe in probes if probe.tier == DEFAULT_TIER and probe.depth]
    distant = [probe for probe in probes if probe.tier != DEFAULT_TIER]

    # Short constraints are armed by the group, long ones by the profile, and others by the memory.
    lengths = np.array([len(one.sets) for one in plain], int)
    is_local = np.array([one.tier == DEFAULT_TIER for one in plain], bool)
    short = np.flatnonzero(is_local & (lengths <= 2))
    long = np.flatnonzero(is_local & (lengths > 2))
    tiered = np.flatnonzero(~is_local)

    # The latest symbol is known to the row, so a group can remember one symbol less.
    earlier = [probe._replace(depth=probe.depth - 1) for probe in local]
    group_patterns = builder.prefixes(short, cut=1) + builder.prefixes(long, cut=2)
    groups, group_histories = builder.machine(group_patterns, earlier)
    short_armed, long_live = np.hsplit(groups.matched, [len(short)])
    memories, histories = builder.machine(builder.prefixes(tiered, cut=1), distant)
    arrivals = _arrivals(chart, local, groups, group_histories)
    rows = builder.rows(groups.successor, long_live, long, arrivals)
    tiling = builder.tiling(rows.group, groups, memories)

    tile_group = rows.group[tiling.rows[:, 0]]
    next_group = groups.successor[tile_group][:, None]  # [tile, 1, segment]
    next_row = rows.successor[tile_group][:, None]
    memory_offset = tiling.memory_offset[next_group, memories.successor[tiling.memories]]
    successor = tiling.row_offset[next_row] + memory_offset

    n_tiles, height = tiling.memories.shape
    width = tiling.rows.shape[1]
    start = np.zeros((n_tiles, height, width))
    start[0, 0, 0] = 1.0

    last = chart.matrix([one.sets[-1] for one in plain]).astype(float)
    bans_boundary = last[:, -1] * (lengths == 1)
    initial = np.zeros(len(constraints))
    np.add.at(initial, owner, bans_boundary)

    def part(positions: np.ndarray, armed: np.ndarray, rows: np.ndarray) -> Part:
        return Part(owner[positions], armed, last[positions], rows)

    automaton = Automaton(
        by_group=part(short, short_armed, tile_group),
        by_memory=part(tiered, memories.matched, tiling.memories),
        by_profile=part(long, rows.armed, rows.profile[tiling.rows]),
        successor=successor,
        start=start,
        initial=initial,
    )
    return automaton, histories | {DEFAULT_TIER: rows.history[tiling.rows]}


def _arrivals(
    chart: Chart, local: Sequence[Probe], groups: Machine, histories: dict[str, np.ndarray]
) -> np.ndarray:
    """The default tier's history after each [group, symbol].

    The cell [0, boundary] has the history after the initial boundary.
    """
    if not local:
        n_symbols = len(chart.segments) + 1
        return np.zeros((len(groups.successor), n_symbols), int)
    probe = local[-1]
    base = len(probe.kinds) + 1
    kind = chart.matrix(probe.kinds).argmax(axis=0)  # [symbol]
    arrivals = histories[DEFAULT_TIER][:, None] * base + kind
    before_the_word = base ** (probe.depth - 1) - 1  # every digit is the highest
    arrivals[0, -1] = before_the_word * base + kind[-1]
    return arrivals


class _Builder:
    """The steps of `build_with_probes`. Each refuses before it makes anything past the limits."""

    def __init__(self, chart: Chart, constraints: Sequence[Constraint]) -> None:
        self._chart = chart
        self._constraints = constraints
        by_edges = limits.AUTOMATON_EDGES // (len(chart.segments) + 1)
        by_cells = limits.AUTOMATON_CELLS // max(len(constraints), 1)
        self._most_states = min(by_edges, by_cells)

    def prefixes(self, positions: np.ndarray, cut: int) -> list[Pattern]:
        """Some of the constraints, without their last `cut` matrices."""
        tiers = self._chart.tiers
        chosen = self._chosen(positions)
        return [Pattern(tiers[one.tier].members, one.sets[:-cut]) for one in chosen]

    def machine(
        self, patterns: list[Pattern], probes: Sequence[Probe]
    ) -> tuple[Machine, dict[str, np.ndarray]]:
        """The machine for some patterns, and each probed tier's history in each of its states."""
        probing = []
        for probe in probes:
            probing += self._probe_patterns(probe)
        machine = explore(len(self._chart.segments), patterns + probing, self._most_states)
        if machine is None:
            raise self._refusal()

        histories = {}
        column = len(patterns)
        for probe in probes:
            n_kinds = len(probe.kinds)
            history = np.zeros(len(machine.matched), int)
            for age in range(probe.depth):
                matched = machine.matched[:, column : column + n_kinds]  # [state, kind]
                digit = np.where(matched.any(axis=1), matched.argmax(axis=1), n_kinds)
                history += digit * (n_kinds + 1) ** age
                column += n_kinds
            histories[probe.tier] = history
        asked_for = machine.matched[:, : len(patterns)]
        return Machine(machine.successor, asked_for), histories

    def rows(
        self, successor: np.ndarray, live: np.ndarray, long: np.ndarray, arrivals: np.ndarray
    ) -> _Rows:
        """Sort the groups' edges by the row that they lead to.

        Edge 0 is the initial boundary, which is taken as an edge from a group where none is live.
        The others are the cells of `successor`.

        Args:
            successor: [group, segment].
            live: [group, long constraint]: whether all but its last two matrices have matched.
            long: The positions of the long constraints.
            arrivals: The history after each [group, symbol].
        """
        next_to_last = [one.sets[-2] for one in self._chosen(long)]
        arming = self._chart.matrix(next_to_last).T[:-1]  # [segment, long constraint]

        # For each edge, the parts of the row that it leads to.
        profile = _profiles(live, arming)
        group = np.append(0, successor)
        history = np.append(arrivals[0, -1], arrivals[:, :-1])
        row = _joined(_joined(profile, group), history)
        if row.max() >= self._most_states:
            raise self._refusal()

        cells = _firsts(profile)[1:] - 1  # of `successor`: one for each profile but the start's
        source, segment = np.divmod(cells, successor.shape[1])
        none_armed = np.zeros(len(long), bool)
        armed = np.vstack([none_armed, live[source] & arming[segment]])
        edge = _firsts(row)
        return _Rows(
            group=group[edge],
            profile=profile[edge],
            history=history[edge],
            armed=armed,
            successor=row[1:].reshape(successor.shape),
        )

    def tiling(self, row_group: np.ndarray, groups: Machine, memories: Machine) -> Tiling:
        tiling = cut_into_tiles(row_group, groups, memories, self._most_states)
        if tiling is None:
            raise self._refusal()
        return tiling

    def _chosen(self, positions: np.ndarray) -> list[Constraint]:
        return [self._constraints[position] for position in positions.tolist()]

    def _probe_patterns(self, probe: Probe) -> list[Pattern]:
        """For each age and then each kind: a symbol of that kind, with `age` of any after it."""
        visible = self._chart.tiers[probe.tier].members
        patterns = []
        for age in range(probe.depth):
            since = (visible,) * age
            patterns += [Pattern(visible, (kind, *since)) for kind in probe.kinds]
        return patterns

    def _refusal(self) -> AutomatonLimitError:
        remembered: Counter[str] = Counter()  # matrices, on each tier
        for one in self._constraints:
            if len(one.sets) > 1:
                remembered[one.tier] += len(one.sets) - 1
        tiers = listing(name for name, _ in remembered.most_common())
        longest = max((len(one.sets) for one in self._constraints), default=0)
        return AutomatonLimitError(
            f"The grammar needs an automaton of more than {self._most_states:,} states, which is "
            f"the limit for its chart and size. The tiers responsible are {tiers}: their states "
            f"multiply, and grow with the length of their constraints (up to {longest} matrices "
            "here). Drop a tier, or shorten the longest constraints."
        )


def _profiles(live: np.ndarray, arming: np.ndarray) -> np.ndarray:
    """For each edge, a number for the set of long constraints that it arms, taken 64 at a time."""
    n_edges = 1 + len(live) * len(arming)
    profile = np.zeros(n_edges, np.int64)
    for live_bits, arming_bits in zip(_packed(live), _packed(arming), strict=True):
        armed = np.append(np.uint64(0), live_bits[:, None] & arming_bits)
        profile = _joined(profile, pd.factorize(armed)[0])
    return profile


def _packed(bits: np.ndarray) -> np.ndarray:
    """[row, bit] booleans as [64 bits, row] integers."""
    padding = -bits.shape[1] % 64
    padded = np.pad(bits, ((0, 0), (0, padding)))
    as_bytes = np.ascontiguousarray(np.packbits(padded, axis=1))
    return as_bytes.view(np.uint64).T


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each distinct pair, in order of appearance."""
    base = second.max() + 1
    numbers, _ = pd.factorize(first * base + second)
    return numbers


def _firsts(numbers: np.ndarray) -> np.ndarray:
    """Where each number first stands, given that they are in order of appearance."""
    highest_yet = np.maximum.accumulate(numbers)
    return np.flatnonzero(np.diff(highest_yet, prepend=-1))
