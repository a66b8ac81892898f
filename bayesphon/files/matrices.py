"""Tables with labels down the side: feature charts, confusions and stimuli."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files.grid import TOTALS, Grid, Table, counts_rows, looks_numeric
from bayesphon.files.headers import header_key, is_index_name

_CORNERS = "stimulus stimuli sound segment seg symbol label x phoneme phone ipa feature name char character"
_NO_LABELS = ("", "+", "-", "\u2212")


class Matrix(NamedTuple):
    table: Table
    corner: str  # the header of the labels

    @property
    def labels(self) -> list[str]:
        return self.table.text(self.corner).tolist()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table.header if name not in ("", self.corner)]

    def refuse_totals(self) -> None:
        totals = np.array([label.casefold() in TOTALS for label in self.labels])
        self.table.refuse(totals, self.corner, "'{}' is a row of totals, not a sound. Remove it.")


def read_matrix(grid: Grid, heads_values: Callable[[str], bool] = lambda _: False) -> Matrix:
    """The table under the first row that goes past its first cell.

    `heads_values` knows headers that cannot be the labels', and so show that the corner cell was left out.
    """
    start = next((row for row in range(len(grid)) if grid.codes[row, 1:].any()), None)
    if start is None:
        raise InputError(f"{grid.place(0)}: there is only one column. Put labels in the first, and values after it.")
    table = grid.below(start, grid.row(start))
    position = _label_position(table)
    if position == 0 and _lacks_corner(table, grid.widths[start], heads_values):
        header = ["", *table.header]
        table = replace(table, header=header, grid=table.grid.widened())
    header = list(table.header)
    if not header[position] or header.count(header[position]) > 1:
        header[position] = "(labels)"
    corner = header[position]
    table = replace(table, header=header)
    if position and is_index_name(header[0]) and counts_rows(_cells(table, 0)):
        table = table.without_first_column(header[1:])
    table = table.checked().without_remarks()
    labels = table.text(corner, required=True)
    table.refuse(pd.Series(labels).duplicated().to_numpy(), corner, "'{}' already has a row. Keep one.")
    alone = table.grid.widths == table.grid.first_column + 1
    table.refuse(alone, corner, "'{}' is alone on its line. Remove it, or give it its cells.")
    return Matrix(table, corner)


def _cells(table: Table, position: int) -> np.ndarray:
    return table.grid.words[table.grid.codes[:, position]]


def _is_corner(header: str) -> bool:
    return header_key(header).removesuffix("s") in (name.removesuffix("s") for name in _CORNERS.split())


def _label_position(table: Table) -> int:
    """The first column; unless that holds only values or row numbers, and another is plainly the labels."""

    def are_labels(position: int) -> list[bool]:
        return [not (looks_numeric(word) or word in _NO_LABELS) for word in _cells(table, position)]

    if any(are_labels(0)):
        return 0
    after_row_numbers = is_index_name(table.header[0]) and counts_rows(_cells(table, 0))
    for position, name in enumerate(table.header):
        headed = not name or _is_corner(name) or (position == 1 and after_row_numbers)
        if headed and all(are_labels(position)):
            return position
    return 0


def _lacks_corner(table: Table, width: int, heads_values: Callable[[str], bool]) -> bool:
    """R leaves the corner cell out, and so does an editor that trims a leading tab. `width` is the header's."""
    header = table.header
    if not header[0] or _is_corner(header[0]):
        return False
    overhangs = not header[-1] and table.grid.codes[:, -1].any()
    if overhangs or heads_values(header[0]) or set(header[:2]) <= set(_cells(table, 0)):
        return True
    if table.grid.widths.min() == width + 1:
        raise InputError(
            f"{table.header_place}: every row has one cell more than the header, so '{header[0]}' could head the "
            "labels or the first column of values. Put an empty cell before it, or one at the end of the header."
        )
    return False
