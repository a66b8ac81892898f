"""A table for a paper, and how it is cut and wrapped to fit a page."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.results.display import formatted, number, plain
from bayesphon.results.parts import PaperTable

PLACES = 2
LINE = 104  # letters of small type across a page, with the padding between columns
PADDING = 2
_MOST_ROWS = 1000
_WIDEST = 34  # letters; longer text is wrapped
_UPRIGHT_WIDTH = 4  # of a column whose heading is turned on its side
_MOST_PLACES = 8
_ESTIMATES = ("weight", "value", "slope", "spread", "shift", "factor", "similarity", "difference")
_SUFFIXES = ("low", "high")


class Column(NamedTuple):
    """One column, as text."""

    above: str
    heading: str
    cells: list[str]
    is_numeric: bool
    is_label: bool  # whether the user named it
    width: int  # in letters
    is_upright: bool = False

    @property
    def side(self) -> str:
        """Violations are centred, other numbers are to the right, and text to the left."""
        if self.is_label and self.is_numeric and (self.above or self.is_upright):
            return "center"
        return "right" if self.is_numeric else "left"


class Block(NamedTuple):
    """As many of a table's columns as fit across a page."""

    name: str
    caption: str
    columns: list[Column]
    starts: Collection[int]
    wraps: bool  # whether some text is wider than its column

    @property
    def lines(self) -> int:
        """About how many its rows take, once they are wrapped."""
        each = [[len(cell) // (one.width + 1) + 1 for cell in one.cells] for one in self.columns]
        return int(np.max(each, axis=0).sum())

    @property
    def has_weights(self) -> bool:
        return any(column.above for column in self.columns)


def blocks(table: PaperTable) -> list[Block]:
    """The table whole if it fits; else wrapped, with constraints upright; else in parts."""
    columns = _columns(table)
    caption = table.caption_for(_MOST_ROWS)
    if _width(columns) <= LINE:
        return [Block(table.name, caption, columns, table.starts, wraps=False)]
    columns = [_wrapped(column) for column in columns]
    if _width(columns) > LINE and table.starts:
        columns = [_upright(column) if column.is_label else column for column in columns]

    keys = columns[: table.keys]
    parts = [keys.copy()]
    for column in columns[table.keys :]:
        if _width([*parts[-1], column]) > LINE and len(parts[-1]) > len(keys):
            parts.append(keys.copy())
        parts[-1].append(column)
    parts = list(map(_widened, parts))
    found = [Block(table.name, caption, parts[0], table.starts, wraps=True)]
    for count, part in enumerate(parts[1:], 2):
        name = f"{table.name}-{count}"
        found.append(Block(name, "The table above, continued.", part, table.starts, wraps=True))
    return found


def _columns(table: PaperTable) -> list[Column]:
    values = table.values.head(_MOST_ROWS)
    headings = table.headings()
    texts = formatted(values, PLACES).to_numpy().T.tolist()
    own = [None if place in table.labels else name for place, name in enumerate(values.columns)]
    columns = []
    for place, name in enumerate(own):
        series = values.iloc[:, place]
        title = headings[place]
        cells = texts[place]
        if place in table.labels and table.starts:  # violations, perhaps fractional
            cells = ["" if math.isnan(value) else f"{value:g}" for value in series]
        elif name in _ESTIMATES:
            cells = list(map(number, series, _places(values, own, place)))
        elif _is_bound(own, place, "high"):
            continue
        elif _is_bound(own, place, "low"):
            title = "95% range" if name == "predictive_low" else "95% interval"
            highs = values.iloc[:, place + 1]
            cells = list(map(_interval, series, highs, _places(values, own, place)))
        is_numeric = series.dtype.kind in "fiu"
        cells = [_with_minus(cell) if is_numeric else plain(cell) for cell in cells]
        above = _with_minus(number(table.weights.get(place, math.nan), PLACES))
        width = max(map(len, [above, title, *cells]))
        columns.append(Column(above, title, cells, is_numeric, place in table.labels, width))
    return columns


def _is_bound(names: Sequence[str | None], place: int, end: str) -> bool:
    """Whether a column is that end of an interval, such as `low` or `nats_low`."""
    first = place - _SUFFIXES.index(end)
    pair = [str(name).rpartition("_")[2] for name in names[max(first, 0) : first + 2]]
    return tuple(pair) == _SUFFIXES


def _places(values: pd.DataFrame, names: Sequence[str | None], place: int) -> list[int]:
    """For each row, enough decimals to show the width of its interval, or else a small slope."""
    low = place if _is_bound(names, place, "low") else place + 1
    if _is_bound(names, low, "low"):
        size = (values.iloc[:, low + 1] - values.iloc[:, low]).to_numpy()
    elif names[place] in ("slope", "value", "similarity"):
        size = values.iloc[:, place].abs().to_numpy()
    else:
        size = np.ones(len(values))
    size = np.where(size > 0, size, 1)  # also where it is missing
    return np.clip(np.ceil(-np.log10(size / 3)), PLACES, _MOST_PLACES).astype(int).tolist()


def _interval(low: float, high: float, places: int) -> str:
    return "" if math.isnan(low) else f"[{number(low, places)}, {number(high, places)}]"


def _with_minus(figure: str) -> str:
    return figure.replace("-", "\u2212")


def _width(columns: Sequence[Column]) -> int:
    return sum(column.width + PADDING for column in columns)


def _wrapped(column: Column) -> Column:
    longest_word = max(map(len, column.heading.split()), default=0)
    width = max(longest_word, len(column.above), *map(len, column.cells))
    return column._replace(width=min(width, _WIDEST))


def _widened(columns: list[Column]) -> list[Column]:
    """Any room that is left goes to the column that is wrapped most."""
    lacking = [max(map(len, column.cells), default=0) - column.width for column in columns]
    place = int(np.argmax(lacking))
    room = max(min(LINE - _width(columns), lacking[place]), 0)
    wider = columns[place]._replace(width=columns[place].width + room)
    return [*columns[:place], wider, *columns[place + 1 :]]


def _upright(column: Column) -> Column:
    width = max(_UPRIGHT_WIDTH, len(column.above), *map(len, column.cells))
    return column._replace(width=width, is_upright=True)
