"""Axes, and the kinds of plot that several figures share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.errors import InputError
from bayesphon.plot.style import GREY, GRID, PAGE_WIDTH, Look, StyledFigure, look, short
from bayesphon.results import Result

MOST_DRAWS = 2000
PRIOR = "prior"
_PRIOR_LOOK = Look(GREY, "|", "solid")
_QUANTILES = (0.025, 0.25, 0.75, 0.975)
_LEGEND_COLUMNS = 3
_MARGIN = 0.3  # of the posterior's range
# These are in inches.
_LETTER = 0.07
_LEAST_PLOT_WIDTH = 3.5
_MARGINS = 0.8
_ROW = 0.22


class Size(NamedTuple):
    """In inches."""

    width: float
    height: float


def table_of(result: Result, name: str, maker: str) -> pd.DataFrame:
    """The table that a figure is drawn from. `maker` says what gives a result that has it."""
    if not isinstance(result, Result):
        raise InputError("A figure is drawn from a result. Open a saved one with bp.load(FOLDER).")
    if name not in result.tables:
        raise InputError(
            f"This result, of the kind '{result.kind}', has no table '{name}' to draw. "
            f"Give one from {maker}."
        )
    return result.tables[name]


def panel(ax: Axes | None, size: Size) -> Axes:
    """The user's axes, or those of a new figure."""
    return StyledFigure(size).subplots() if ax is None else ax


def panels(count: int, size: Size, *, sharey: bool = False) -> list[Axes]:
    """A new figure's axes, each of this size, in rows of at most three, or two by two."""
    columns = columns_for(count)
    rows = math.ceil(count / columns)
    figure = StyledFigure((size.width * columns, size.height * rows))
    grid = figure.subplots(rows, columns, squeeze=False, sharey=sharey).ravel()
    for unused in grid[count:]:
        unused.remove()
    return list(grid[:count])


def columns_for(panels: int) -> int:
    return 2 if panels == 4 else min(panels, 3)


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def labelled_rows(
    ax: Axes | None, labels: Iterable[object], axis: str, *, row: float = _ROW, extra: float = 0
) -> Axes:
    """Axes with a row for each label, from the top down. `row` and `extra` are in inches."""
    names = short(labels)
    width = max(PAGE_WIDTH, _LEAST_PLOT_WIDTH + _LETTER * max(map(len, names), default=0))
    ax = panel(ax, Size(width, _MARGINS + extra + row * len(names)))
    ax.set_yticks(range(len(names)), names, parse_math=False, family=_family())
    ax.set(xlabel=axis, ylim=(max(len(names), 1) - 0.5, -0.5))
    return ax


def legend(ax: Axes, handles: Sequence[Any], labels: Iterable[object]) -> None:
    """Above the panel. Matplotlib would drop a label that starts with _, so those are set after."""
    blanks = ["-"] * len(handles)
    above: Any = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
    drawn = ax.legend(handles, blanks, ncols=_LEGEND_COLUMNS, **above)
    _name(drawn, labels)


def shared_legend(figure: Figure, handles: Sequence[Any], labels: Iterable[object]) -> None:
    """Above all the panels."""
    blanks = ["-"] * len(handles)
    _name(figure.legend(handles, blanks, loc="outside upper center", ncols=4), labels)


def forest(
    ax: Axes | None,
    draws: Mapping[str, np.ndarray],
    labels: Sequence[str],
    axis: str,
    *,
    has_legend: bool = True,
) -> Figure:
    """Means with central 50% and 95% intervals, from [draw, label] arrays. A prior is grey."""
    series = len(draws)
    ax = labelled_rows(ax, labels, axis, row=0.12 + 0.085 * series, extra=0.25)
    rows = np.arange(len(labels))
    coloured = [name for name in draws if name != PRIOR]
    handles = []
    for place, (name, values) in enumerate(draws.items()):
        colour, marker, _ = _PRIOR_LOOK if name == PRIOR else look(coloured.index(name))
        heights = rows + (place - (series - 1) / 2) / (series + 1)
        low, lower, upper, high = np.quantile(values, _QUANTILES, axis=0)
        ax.hlines(heights, low, high, color=colour, linewidth=1)
        thick = ax.hlines(heights, lower, upper, color=colour, linewidth=3)
        means = ax.plot(values.mean(axis=0), heights, marker, color=colour, markerfacecolor="white")
        means[0].set_markersize(8 if name == PRIOR else 4.5)
        handles.append((thick, means[0]))
    _focus(ax, np.hstack([draws[name] for name in coloured]))
    ax.grid(axis="x", color=GRID)
    if series > 1:
        for between in rows[1:] - 0.5:
            ax.axhline(between, color=GRID, linewidth=0.8)
        if has_legend:
            legend(ax, handles, draws)
    return figure_of(ax)


def intervals(
    ax: Axes | None, labels: Iterable[object], table: pd.DataFrame, column: str, axis: str
) -> Figure:
    """A column's estimates, between the table's `low` and `high`, against a line at 0."""
    ax = labelled_rows(ax, labels, axis)
    rows = range(len(table))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, table["low"], table["high"], color=look(0).colour)
    ax.plot(table[column], rows, "o", color=look(0).colour)
    return figure_of(ax)


def bars(ax: Axes | None, labels: Iterable[object], values: pd.Series, axis: str) -> Figure:
    ax = labelled_rows(ax, labels, axis)
    drawn = ax.barh(range(len(values)), values, height=0.65, color=look(0).colour)
    ax.bar_label(drawn, fmt="{:z.2f}", padding=3)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.margins(x=0.15)
    return figure_of(ax)


def _focus(ax: Axes, posterior: np.ndarray) -> None:
    """Let a vague prior run off the edge, since it would squeeze the posterior into a corner."""
    ends = np.quantile(posterior, _QUANTILES, axis=0)
    lowest = min(ends.min(), 0)
    margin = _MARGIN * (ends.max() - lowest)
    left, right = ax.get_xlim()
    if margin:
        ax.set_xlim(max(left, lowest - margin / 4), min(right, ends.max() + margin))


def _name(drawn: Any, labels: Iterable[object]) -> None:
    for text, label in zip(drawn.get_texts(), short(labels), strict=True):
        text.set_text(label)


def _family() -> list[str]:
    """The fonts in force. Axes that the user made have ticks with the user's own."""
    return list(matplotlib.rcParams["font.family"])
