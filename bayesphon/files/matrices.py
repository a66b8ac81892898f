"""Tables with labels down the side: feature charts, confusions and stimuli."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files.grid import Grid, Table, counts_rows, looks_numeric
from bayesphon.files.headers import header_key, is_index_name

_CORNERS = "stimulus stimuli sound segment seg symbol label x phoneme phone ipa feature name char character"
_VALUES = ("", "+", "-", "\u2212")


def labelled_rows(grid: Grid, heads_values: Callable[[str], bool] = lambda _: False) -> Table:
    """The table under the first row that goes past its first cell. Its first column has the labels.

    `heads_values` knows headers that cannot be the labels', and so show that the corner cell was left out.
    """
    start = next((row for row in range(len(grid)) if grid.codes[row, 1:].any()), None)
    if start is None:
        raise InputError(f"{grid.place(0)}: there is only one column. Put labels in the first, and values after it.")
    header = grid.row(start)
    if _lacks_corner(grid, start, heads_values):
        header = ["", *header]
    spare = len(header) - grid.codes.shape[1]
    if spare and not header[-1]:
        header.pop()
    elif spare:
        grid = grid.widened()
    table = grid.below(start, header)
    if _starts_with_row_numbers(table):
        table = table.without_first_column(header[1:])
    corner = table.header[0] if table.header[0] not in ("", *table.header[1:]) else "(labels)"
    table = replace(table, header=[corner, *table.header[1:]]).checked().without_remarks()
    labels = table.text(corner, required=True)
    table.refuse(pd.Series(labels).duplicated().to_numpy(), corner, "'{}' already has a row. Keep one.")
    return table


def _lacks_corner(grid: Grid, start: int, heads_values: Callable[[str], bool]) -> bool:
    """R leaves the corner cell out, and so does an editor that trims a leading tab."""
    header = grid.row(start)
    corner = header[0]
    if not corner or header_key(corner).removesuffix("s") in (name.removesuffix("s") for name in _CORNERS.split()):
        return False
    labels = grid.words[grid.codes[start + 1 :, 0]].tolist()
    overhangs = not header[-1] and grid.codes[start + 1 :, -1].any()
    if overhangs or heads_values(corner) or (corner in labels and header[1] in labels):
        return True
    if len(labels) and grid.widths[start + 1 :].min() == grid.widths[start] + 1:
        raise InputError(
            f"{grid.place(start, 0)}: every row has one cell more than the header, so '{corner}' could head the labels "
            "or the first column of values. Put an empty cell before it, or one at the end of the header."
        )
    return False


def _starts_with_row_numbers(table: Table) -> bool:
    first, second = table.grid.words[table.grid.codes[:, :2]].T
    labels_follow = not any(looks_numeric(word) or word in _VALUES for word in second)
    return labels_follow and is_index_name(table.header[0]) and counts_rows(first)
