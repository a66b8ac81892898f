"""Laying out an automaton's states as dense tiles of one shape.

`automaton` explains groups, memories and rows. Each group has a rectangle of states, its memories
down and its rows across, and the rectangle is cut into tiles. A group's tiles are numbered down
each strip in turn, so that a state's number is an offset for its row plus one for its memory.
"""

from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.phonotactics.automaton.machines import Machine, reachable_pairs

# The heights and widths that a tile may have.
_SIDES = np.array([1, 2, 3, 4, 6, 8, 11, 14, 17, 22, 29, 43, 64])
_SCATTER_COST = 6.0  # scattering a number costs about this many readings of one
_PRODUCT_COST = 0.2  # and a multiplication inside a matrix product this many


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
