"""Tables with labels down the side: feature charts, confusions and stimuli."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files.grid import TOTALS, Grid, Table, counts_rows, looks_numeric
from bayesphon.files.headers import header_key, is_index_name

_CORNERS = (  # usual headers for the labels
    "stimulus stimuli sound segment seg symbol label x phoneme phone ipa feature name char "
    "character"
)
_NO_LABELS = ("", "+", "-", "\u2212")


class Matrix(NamedTuple):
    """A table in which one column labels the rows."""

    table: Table
    corner: str  # the header of the labels

    @property
    def labels(self) -> list[str]:
        return self.table.text(self.corner).tolist()

    @property
    def columns(self) -> list[str]:
        """The headers of the values."""
        return [name for name in self.table.header if name not in ("", self.corner)]

    def refuse_totals(self) -> None:
        totals = np.array([label.casefold() in TOTALS for label in self.labels])
        problem = "'{}' is a row of totals, not a sound. Remove it."
        self.table.refuse(totals, self.corner, problem)


def read_matrix(grid: Grid, heads_values: Callable[[str], bool] = lambda _: False) -> Matrix:
    """The table under the first row that goes past its first cell.

    `heads_values` knows headers that cannot be the labels', and so show that the corner cell was
    left out.
    """
    wide_rows = (row for row in range(len(grid)) if grid.codes[row, 1:].any())
    start = next(wide_rows, None)
    if start is None:
        raise InputError(
            f"{grid.place(0)}: there is only one column. Put labels in the first, and values "
            "after it."
        )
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
    if position and _starts_with_row_numbers(table):
        table = table.without_first_column(header[1:])
    table = table.checked().without_remarks()
    _check_labels(table, corner)
    return Matrix(table, corner)


def _check_labels(table: Table, corner: str) -> None:
    labels = table.text(corner, required=True)
    repeated = pd.Series(labels).duplicated().to_numpy()
    table.refuse(repeated, corner, "'{}' already has a row. Keep one.")
    alone = table.grid.widths == table.grid.first_column + 1
    table.refuse(alone, corner, "'{}' is alone on its line. Remove it, or give it its cells.")


def _starts_with_row_numbers(table: Table) -> bool:
    return is_index_name(table.header[0]) and counts_rows(_cells(table, 0))


def _cells(table: Table, position: int) -> np.ndarray:
    return table.grid.words[table.grid.codes[:, position]]


def _is_corner(header: str) -> bool:
    singulars = [name.removesuffix("s") for name in _CORNERS.split()]
    return header_key(header).removesuffix("s") in singulars


def _label_position(table: Table) -> int:
    """The first column, unless it holds only values or row numbers and another plainly labels."""

    def are_labels(position: int) -> list[bool]:
        return [not (looks_numeric(word) or word in _NO_LABELS) for word in _cells(table, position)]

    if any(are_labels(0)):
        return 0
    after_row_numbers = _starts_with_row_numbers(table)
    for position, name in enumerate(table.header):
        headed = not name or _is_corner(name) or (position == 1 and after_row_numbers)
        if headed and all(are_labels(position)):
            return position
    return 0


def _lacks_corner(table: Table, width: int, heads_values: Callable[[str], bool]) -> bool:
    """R leaves the corner cell out, and so does an editor that trims a leading tab.

    `width` is the header's.
    """
    header = table.header
    if not header[0] or _is_corner(header[0]):
        return False
    overhangs = not header[-1] and table.grid.codes[:, -1].any()
    starts_with_labels = set(header[:2]) <= set(_cells(table, 0))
    if overhangs or heads_values(header[0]) or starts_with_labels:
        return True
    if table.grid.widths.min() == width + 1:
        raise InputError(
            f"{table.header_place}: every row has one cell more than the header, so '{header[0]}' "
            "could head the labels or the first column of values. Put an empty cell before it, or "
            "one at the end of the header."
        )
    return False
