"""The smallest parts of an automaton: machines that know which patterns the symbols end with.

A state is an integer with a bit for each prefix of each pattern, advanced by the shift-and method
(Baeza-Yates and Gonnet 1992).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.chart import unpack


class Pattern(NamedTuple):
    """A sequence of sets, matched against the `visible` symbols. The empty one always matches."""

    visible: int
    sets: tuple[int, ...]


class Machine(NamedTuple):
    """State 0 follows the initial boundary."""

    successor: np.ndarray  # [state, segment]
    matched: np.ndarray  # [state, pattern]


class _Masks(NamedTuple):
    """Some patterns' places laid end to end, with a bit for each."""

    n_bits: int
    begins: int  # the bits of the patterns' first places
    last_bit: dict[Pattern, int]  # which bit each pattern ends at
    advances: list[int]  # [symbol]: the places that it can stand in
    skips: list[int]  # [symbol]: the places whose patterns do not see it


def explore(segments: int, patterns: Sequence[Pattern], most: int) -> Machine | None:
    """The reachable states, or None if there are more than `most`."""
    masks = _masks(patterns, segments + 1)
    begins = masks.begins
    *segment_advances, boundary_advance = masks.advances
    moves = list(zip(segment_advances, masks.skips[:-1], strict=True))
    every_bit = (1 << masks.n_bits) - 1
    # Where no symbol is skipped, states that are the same once shifted have the same successors.
    carried = every_bit if any(masks.skips) else 0

    start = begins & boundary_advance
    states = [start]
    number = {start: 0}
    known_rows: dict[tuple[int, int], list[int]] = {}
    successor = []
    for state in states:  # the list grows as states are found
        shifted = ((state << 1) | begins) & every_bit
        key = (shifted, state & carried)
        if key not in known_rows:
            reached = [(shifted & advance) | (state & skip) for advance, skip in moves]
            for following in reached:
                if following not in number:
                    number[following] = len(states)
                    states.append(following)
            known_rows[key] = [number[following] for following in reached]
        if len(states) > most:
            return None
        successor.append(known_rows[key])

    # The empty pattern gets an extra column, which is true in every state.
    always = np.ones(len(states), bool)
    bits = np.column_stack([unpack(states, masks.n_bits), always])
    columns = [masks.last_bit.get(pattern, masks.n_bits) for pattern in patterns]
    return Machine(np.array(successor), bits[:, columns])


def reachable_pairs(first: Machine, second: Machine) -> np.ndarray:
    """Which states two machines can be in together, as [first's state, second's state]."""
    shape = (len(first.successor), len(second.successor))
    reached = np.zeros(shape, bool)
    reached[0, 0] = True
    frontier = reached.copy()
    while frontier.any():
        ours, theirs = np.nonzero(frontier)
        frontier[first.successor[ours], second.successor[theirs]] = True
        frontier &= ~reached
        reached |= frontier
    return reached


def _masks(patterns: Sequence[Pattern], n_symbols: int) -> _Masks:
    """Patterns that are the same share their bits, and the empty one has none."""
    sets: list[int] = []  # [bit]
    visible: list[int] = []  # [bit]
    begins = 0
    last_bit = {}
    for pattern in dict.fromkeys(patterns):
        if pattern.sets:
            begins |= 1 << len(sets)
            sets += pattern.sets
            visible += [pattern.visible] * len(pattern.sets)
            last_bit[pattern] = len(sets) - 1
    advances = _columns(unpack(sets, n_symbols))
    skips = _columns(~unpack(visible, n_symbols))
    return _Masks(len(sets), begins, last_bit, advances, skips)


def _columns(matrix: np.ndarray) -> list[int]:
    """Each column of booleans as an integer, whose bit i is row i."""
    packed = np.packbits(matrix.T, axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in packed]
