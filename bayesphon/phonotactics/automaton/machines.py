"""Machines that know which patterns the symbols end with, and their states as dense tiles.

A state is an integer with a bit for each prefix of each pattern, advanced by the shift-and method
(Baeza-Yates and Gonnet 1992).

`states` explains groups, memories and rows. Each group has a rectangle of states, its memories
down and its rows across, and the rectangle is cut into tiles. A group's tiles are numbered down
each strip in turn, so that a state's number is an offset for its row plus one for its memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.phonotactics.chart import unpack

# The heights and widths that a tile may have.
_SIDES = np.array([1, 2, 3, 4, 6, 8, 11, 14, 17, 22, 29, 43, 64])
_SCATTER_COST = 6.0  # scattering a number costs about this many readings of one
_PRODUCT_COST = 0.2  # and a multiplication inside a matrix product this many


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


class Tiling(NamedTuple):
    """What stands along the sides of each tile, and the two offsets of a state's number."""

    rows: np.ndarray  # [tile, width]
    memories: np.ndarray  # [tile, height]
    row_offset: np.ndarray  # [row]
    memory_offset: np.ndarray  # [group, memory]


def cut_into_tiles(
    row_group: np.ndarray, groups: Machine, memories: Machine, most: int
) -> Tiling | None:
    """The cheapest tiling, or None if it would take the room of more than `most` states.

    `row_group` has each row's group. Padding repeats a state, and is never reached.
    """
    n_groups, n_segments = groups.successor.shape
    if n_groups * len(memories.successor) > limits.AUTOMATON_CELLS:
        return None
    reached = reachable_pairs(groups, memories)  # [group, memory]
    heights = reached.sum(axis=1)
    widths = np.bincount(row_group)
    if heights.sum() > most:
        return None

    height, width = _cheapest_shape(heights, widths)
    down = _divided_up(heights, height)  # [group]: how many tiles
    across = _divided_up(widths, width)
    tiles = down * across
    # A tile's arrays are [height, segment], [width, segment] and [height, width].
    room_for_one = max(height, width, height * width / n_segments)
    if tiles.sum() * room_for_one > most:
        return None

    first_tile = _starts(tiles)  # [group]
    tile_group = np.repeat(np.arange(len(tiles)), tiles)
    strip, level = np.divmod(_places(tiles), down[tile_group])

    rows_by_group = np.argsort(row_group, kind="stable")
    place_in_group = np.empty_like(rows_by_group)  # [row]
    place_in_group[rows_by_group] = _places(widths)
    row_strip, row_column = np.divmod(place_in_group, width)
    top_tile = first_tile[row_group] + row_strip * down[row_group]

    _, memories_by_group = np.nonzero(reached)
    return Tiling(
        rows=rows_by_group[_padded(widths, tile_group, strip, width)],
        memories=memories_by_group[_padded(heights, tile_group, level, height)],
        row_offset=top_tile * height * width + row_column,
        memory_offset=(np.cumsum(reached, axis=1, dtype=np.int32) - 1) * width,
    )


def _cheapest_shape(heights: np.ndarray, widths: np.ndarray) -> tuple[int, int]:
    """The height and width of tile that make a step of the scan quickest, for these groups."""
    tall = _possible_sides(heights)[:, None]
    wide = _possible_sides(widths)
    down = np.ceil(heights / tall)  # [tall, group]
    across = np.ceil(widths[:, None] / wide)  # [group, wide]
    scattering = _SCATTER_COST * tall
    multiplying = _PRODUCT_COST * (tall - 1) * wide
    cost = (down @ across) * (wide + scattering + multiplying)
    line, column = np.unravel_index(cost.argmin(), cost.shape)
    return int(tall[line, 0]), int(wide[column])


def _possible_sides(sizes: np.ndarray) -> np.ndarray:
    return np.unique(np.minimum(_SIDES, sizes.max()))


def _divided_up(sizes: np.ndarray, side: int) -> np.ndarray:
    """Division that rounds upwards."""
    return (sizes + side - 1) // side


def _padded(sizes: np.ndarray, group: np.ndarray, piece: np.ndarray, side: int) -> np.ndarray:
    """For lists of these sizes laid end to end, where each tile's piece of its group's list is."""
    places = piece[:, None] * side + np.arange(side)  # [tile, side]
    last_place = sizes[group, None] - 1
    return _starts(sizes)[group, None] + np.minimum(places, last_place)


def _starts(sizes: np.ndarray) -> np.ndarray:
    """For lists of these sizes laid end to end, where each list starts."""
    return np.cumsum(sizes) - sizes


def _places(sizes: np.ndarray) -> np.ndarray:
    """For lists of these sizes laid end to end, each item's place in its own list."""
    return np.arange(sizes.sum()) - np.repeat(_starts(sizes), sizes)
