"""The smallest parts of an automaton: machines that know which patterns the symbols so far end with.

A state is an integer with a bit for each prefix of each pattern, advanced by the shift-and method (Baeza-Yates and
Gonnet 1992).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.chart import unpack


class Pattern(NamedTuple):
    """A sequence of sets, matched against the symbols in `visible`. The empty one always matches."""

    visible: int
    sets: tuple[int, ...]


class Machine(NamedTuple):
    """State 0 follows the initial boundary."""

    successor: np.ndarray  # [state, segment]
    matched: np.ndarray  # [state, pattern]


def explore(segments: int, patterns: Sequence[Pattern], most: int) -> Machine | None:
    """The reachable states, or None if there are more than `most`."""
    distinct = [pattern for pattern in dict.fromkeys(patterns) if pattern.sets]
    bounds = np.cumsum([0, *(len(pattern.sets) for pattern in distinct)]).tolist()
    advances = _columns(unpack([members for pattern in distinct for members in pattern.sets], segments + 1))
    skips = _columns(~unpack([pattern.visible for pattern in distinct for _ in pattern.sets], segments + 1))
    moves = list(zip(advances[:-1], skips[:-1], strict=True))
    begins = sum(1 << first for first in bounds[:-1])
    every_bit = (1 << bounds[-1]) - 1
    carried = every_bit if any(skips) else 0

    states = [begins & advances[-1]]
    number = {states[0]: 0}
    known_rows: dict[tuple[int, int], list[int]] = {}
    successor = []
    for state in states:
        shifted = (state << 1 | begins) & every_bit
        key = (shifted, state & carried)
        if key not in known_rows:
            reached = [shifted & advance | state & skip for advance, skip in moves]
            for following in reached:
                if following not in number:
                    number[following] = len(states)
                    states.append(following)
            known_rows[key] = [number[following] for following in reached]
        if len(states) > most:
            return None
        successor.append(known_rows[key])

    last_bit = {pattern: end - 1 for pattern, end in zip(distinct, bounds[1:], strict=True)}
    always = bounds[-1]
    bits = np.column_stack([unpack(states, always), np.ones(len(states), bool)])
    return Machine(np.array(successor), bits[:, [last_bit.get(pattern, always) for pattern in patterns]])


def reachable_pairs(first: Machine, second: Machine) -> np.ndarray:
    """Which states two machines can be in together, as [first's state, second's state]."""
    reached = np.zeros((len(first.successor), len(second.successor)), bool)
    reached[0, 0] = True
    frontier = reached.copy()
    while frontier.any():
        ours, theirs = np.nonzero(frontier)
        frontier[first.successor[ours], second.successor[theirs]] = True
        frontier &= ~reached
        reached |= frontier
    return reached


def _columns(matrix: np.ndarray) -> list[int]:
    packed = np.packbits(matrix.T, axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in packed]
