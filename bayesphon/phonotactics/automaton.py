"""A grammar as a deterministic automaton whose states are the sets of constraint prefixes that are live.

A state is an integer with a bit for each prefix, advanced by the shift-and method (Baeza-Yates and Gonnet 1992).
States that differ only in which long constraints the next symbol would complete have the same successors. They are
stored together in *blocks*, so that a step is a dense product within blocks and one small scatter between them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jax.tree_util import register_dataclass

from bayesphon import limits
from bayesphon.errors import InputError, listing
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart, unpack
from bayesphon.phonotactics.grammar import Constraint

_SCATTER_COST = 6  # scattering a number costs about this many multiplications


@register_dataclass
@dataclass(frozen=True)
class Part:
    """Some of the constraints. One is violated when the state has armed it and the symbol is in its last class."""

    index: np.ndarray  # [constraint]: where its weight stands
    armed: np.ndarray  # [block or profile, constraint]
    last: np.ndarray  # [constraint, symbol]


@register_dataclass
@dataclass(frozen=True)
class Automaton:
    """State r of block b has the number b * width + r. The last symbol is the final boundary."""

    by_block: Part
    by_profile: Part
    profile: np.ndarray  # [block, width]: which set of long constraints the state has armed
    successor: np.ndarray  # [block, segment]
    start: np.ndarray  # [block, width]: 1 for the state after the initial boundary
    initial: np.ndarray  # [constraint]: violations by the initial boundary itself


def build(chart: Chart, constraints: Sequence[Constraint]) -> Automaton:
    return build_with_memory(chart, constraints, DEFAULT_TIER, [], 0)[0]


def build_with_memory(
    chart: Chart, constraints: Sequence[Constraint], tier: str, kinds: Sequence[int], depth: int
) -> tuple[Automaton, np.ndarray]:
    """An automaton that also remembers which of the disjoint sets `kinds` the last `depth` symbols on a tier were in.

    Returns it and that memory as [state, symbols back - 1], with `len(kinds)` for before the word began.
    """
    anything = chart.tiers[tier].members
    probes = [(tier, (kind, *[anything] * depth)) for kind in kinds]
    patterns = [(constraint.tier, constraint.sets) for constraint in constraints] + probes
    first = np.cumsum([0, *(len(sets) - 1 for _, sets in patterns)])
    groups, moves, start = _explore(chart, patterns, first.tolist(), len(constraints))

    sizes = np.array([len(group) for group in groups])
    width = min((1, 3, 6, 11, 17, 22, 29, 43), key=lambda w: np.ceil(sizes / w).sum() * (w + _SCATTER_COST))
    blocks = [
        (group[i : i + width], row)
        for group, row in zip(groups, moves, strict=True)
        for i in range(0, len(group), width)
    ]
    states = [state for members, _ in blocks for state in members + members[:1] * (width - len(members))]
    number = {state: i for i, state in reversed(list(enumerate(states)))}  # repeats are padding, and never reached
    successor = np.array([[number[state] for state in row] for _, row in blocks], np.int32)

    # A final column of ones arms the constraints of one matrix.
    bits = np.column_stack([unpack(states, first[-1]), np.ones(len(states), bool)])
    lengths = np.array([len(constraint.sets) for constraint in constraints], int)
    arming = np.where(lengths > 1, first[1 : len(constraints) + 1] - 1, -1)
    last = chart.matrix([constraint.sets[-1] for constraint in constraints])
    long = np.array([_varies_in_block(*pattern) for pattern in patterns[: len(constraints)]], bool)

    def part(chosen: np.ndarray, rows: np.ndarray) -> Part:
        return Part(np.flatnonzero(chosen), rows.astype(float), last[chosen].astype(float))

    initial = last[:, -1] & (lengths == 1)
    at_start = (np.arange(len(states)) == number[start]).reshape(-1, width).astype(float)
    arms = bits[:, arming[long]]
    profile = pd.factorize(np.array([row.tobytes() for row in np.packbits(arms, axis=1)], object))[0]
    distinct = np.unique(profile, return_index=True)[1]
    parts = part(~long, bits[::width, arming[~long]]), part(long, arms[distinct])
    automaton = Automaton(*parts, profile.reshape(-1, width), successor, at_start, initial.astype(float))
    remembered = bits[:, first[len(constraints)] : -1].reshape(len(states), len(kinds), depth)
    return automaton, np.concatenate([remembered, np.ones((len(states), 1, depth), bool)], axis=1).argmax(axis=1)


def _varies_in_block(tier: str, sets: tuple[int, ...]) -> bool:
    """Whether a constraint's longest prefix is forgotten at the next symbol, and depends on more than the last one."""
    return tier == DEFAULT_TIER and len(sets) > 2


def _explore(
    chart: Chart, patterns: list[tuple[str, tuple[int, ...]]], first: list[int], n_constraints: int
) -> tuple[list[list[int]], list[list[int]], int]:
    """The reachable states in groups that share their successors, each group's successors, and the start."""
    prefixes = [(tier, members) for tier, sets in patterns for members in sets[:-1]]
    advances = _columns(chart.matrix([members for _, members in prefixes]))
    skips = _columns(~chart.matrix([chart.tiers[tier].members for tier, _ in prefixes]))
    begins = sum(1 << at for at, (_, sets) in zip(first, patterns, strict=False) if len(sets) > 1)
    fleeting = sum(1 << at - 1 for at, pattern in zip(first[1:], patterns, strict=True) if _varies_in_block(*pattern))
    most = min(limits.AUTOMATON_EDGES // len(advances), limits.AUTOMATON_CELLS // max(n_constraints, 1))

    start = begins & advances[-1]
    seen, groups, moves = {start}, {start & ~fleeting: [start]}, []
    keys = list(groups)
    for key in keys:
        shifted = key << 1 | begins
        moves.append([shifted & advance | key & skip for advance, skip in zip(advances[:-1], skips, strict=False)])
        for state in moves[-1]:
            if state not in seen:
                seen.add(state)
                if (home := state & ~fleeting) not in groups:
                    keys.append(home)
                groups.setdefault(home, []).append(state)
        if len(seen) > most:
            memory = Counter(tier for tier, _ in prefixes)
            longest = max(len(sets) for _, sets in patterns)
            raise InputError(
                f"The grammar needs an automaton of more than {most:,} states, which is the limit for its chart and "
                f"size. The tiers responsible are {listing(name for name, _ in memory.most_common())}: their states "
                f"multiply, and grow with the length of their constraints (up to {longest} matrices here). "
                "Drop a tier, or shorten the longest constraints."
            )
    return list(groups.values()), moves, start


def _columns(matrix: np.ndarray) -> list[int]:
    return [int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in matrix.T]
