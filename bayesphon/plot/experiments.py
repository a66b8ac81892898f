"""A learning experiment: what people did beside what each learner would, and the size of a bias."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.special import ndtri

from bayesphon.errors import InputError
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.learning.analyses.findings import fits, is_rated
from bayesphon.learning.analyses.result import ExperimentComparison, drawn_cells
from bayesphon.plot import shapes
from bayesphon.plot.grammars import chosen_hypothesis
from bayesphon.plot.shapes import Size, table_of
from bayesphon.plot.style import GREY, GRID, LOOKS, PAGE_WIDTH, look, short, styled
from bayesphon.results import Result
from bayesphon.tableaux.summary.agreement import of_hypothesis

_MOST_PANELS = 12
_MAKER = "`compare` with responses"
_BAR = "#d5dae1"
_ASIDE = 0.5  # the share of the way to the next label that series are set apart over
_LETTERS_AN_INCH = 13
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


@styled()
def conditions(result: Result) -> Figure:
    """Draw what people did, by condition and kind of item, beside what each learner predicts.

    Observations have 95% intervals over participants. A prediction is for new people and new items.
    With at least as many conditions as kinds, each hypothesis has a panel, in which a kind is a
    line across the conditions. Otherwise each condition has a panel.

    Returns:
        The Figure.
    """
    table_of(result, "conditions", _MAKER)
    if not isinstance(result, ExperimentComparison):
        raise InputError("This result has no learners' own predictions. Run `compare` again.")
    cells = drawn_cells(result)
    titles = {
        name: f"{name} (a poor fit)" if poor else name
        for name, poor in fits(result)["poor"].items()
    }
    kinds = cells["name"].nunique()
    is_across = 1 < cells["condition"].nunique() >= kinds and kinds <= len(LOOKS)
    grid = _across_conditions(cells, titles) if is_across else _within_conditions(cells, titles)
    _label_rates(result, grid)
    return shapes.figure_of(grid[0])


@styled()
def learning_curves(result: Result, hypothesis: str | None = None) -> Figure:
    """Draw what a learner would answer after less training or more, with a panel a condition.

    Args:
        hypothesis: Which to draw. By default the best.

    Returns:
        The Figure.
    """
    table_of(result, "curves", f"{_MAKER}, and the MAP learner")
    hypothesis = chosen_hypothesis(result, hypothesis)
    cells = drawn_cells(result).query("hypothesis == @hypothesis")
    kinds = cells["name"].unique()[: len(LOOKS)].tolist()
    keys = ["condition", "group", "label", "output"]
    curves = of_hypothesis(result, "curves", hypothesis)
    assert curves is not None
    curves = curves.merge(cells[[*keys, "name"]].drop_duplicates(keys))
    names = cells["condition"].unique()[:_MOST_PANELS]
    grid = _panels(len(names), height=2.3)
    handles = {}
    for ax, condition, title in zip(grid, names, short(names), strict=True):
        for cell in cells[
            (cells["condition"] == condition) & cells["name"].isin(kinds)
        ].itertuples():
            colour, marker, dashes = look(kinds.index(cell.name))
            curve = curves[(curves["condition"] == condition) & (curves["name"] == cell.name)]
            ax.fill_between(
                curve["training"], curve["low"], curve["high"], color=colour, alpha=0.12, lw=0
            )
            ax.plot(curve["training"], curve["learner"], color=colour, linestyle=dashes)
            ax.plot(1, cell.observed, marker, color=colour, markersize=4.5)
            handles[cell.name] = Line2D(
                [], [], color=colour, linestyle=dashes, marker=marker, markersize=4.5
            )
        ax.axvline(1, color=GRID, zorder=0)
        ax.set(title=title, xscale="log")
        ax.xaxis.set_major_formatter(_PLAIN)
    _label_rates(result, grid)
    figure = shapes.figure_of(grid[0])
    figure.supxlabel("training, as a multiple of what the condition had", size="medium")
    shapes.shared_legend(
        figure,
        [handles[kind] for kind in kinds if kind in handles],
        [kind for kind in kinds if kind in handles],
    )
    return figure


@styled()
def bias(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each group's ratio of sigmas, as a median with its 95% interval, and its prior in grey.

    Returns:
        The Figure.
    """
    table = table_of(result, "bias", "`compare` with groups")
    free = result.settings["free_bias"]
    table = table[table["group"] != free["baseline"]]
    axis = "ratio of sigmas: right of 1 is learned more readily"
    ax = shapes.labelled_rows(ax, table["group"], axis, row=0.4)
    rows = np.arange(len(table))
    ax.axvline(1, color=GREY, linewidth=0.8)
    ax.hlines(rows - 0.15, *np.exp(free["sd"] * ndtri(INTERVAL)), color=GREY)
    ax.hlines(rows + 0.1, table["low"], table["high"], color=look(0).colour, linewidth=2)
    ax.plot(table["ratio"], rows + 0.1, "o", color=look(0).colour)
    ax.set_xscale("log")
    ax.xaxis.set(
        major_locator=LogLocator(subs=(1, 3)),
        major_formatter=_PLAIN,
        minor_formatter=NullFormatter(),
    )
    return shapes.figure_of(ax)


def _across_conditions(cells: pd.DataFrame, titles: dict[str, str]) -> list[Axes]:
    places = pd.Index(cells["condition"].unique())
    kinds = sorted(cells["name"].unique())
    grid = _panels(len(titles), height=3.1)
    for ax, name, title in zip(grid, titles, short(titles.values()), strict=True):
        for number, kind in enumerate(kinds):
            own = cells[(cells["hypothesis"] == name) & (cells["name"] == kind)]
            colour, marker, dashes = look(number)
            x = places.get_indexer(own["condition"]) + _offset(number, len(kinds))
            ax.vlines(x, own["observed_low"], own["observed_high"], color=colour, linewidth=1)
            ax.plot(x, own["observed"], marker, color=colour, markersize=4.5)
            ax.plot(
                x, own["learner"], marker="_", markersize=9, color=colour, linestyle=dashes, lw=1.1
            )
        ax.set_title(title)
        _name_places(ax, places, len(grid))
    looks = [look(number) for number in range(len(kinds))]
    handles = [
        Line2D([], [], color=one.colour, marker=one.marker, ls=one.dashes, ms=4.5) for one in looks
    ]
    keys = [Line2D([], [], color="k", marker="o", ms=4.5, ls=""), Line2D([], [], color="k", lw=1.1)]
    figure = shapes.figure_of(grid[0])
    if len(kinds) == 1:
        keys = [
            Line2D([], [], color=looks[0].colour, marker="o", ms=4.5, ls=""),
            Line2D([], [], color=looks[0].colour),
        ]
        shapes.shared_legend(figure, keys, [f"observed: {kinds[0]}", "the learner's prediction"])
    else:
        shapes.shared_legend(
            figure, handles + keys, [*kinds, "observed", "the learner's prediction"]
        )
    return grid


def _within_conditions(cells: pd.DataFrame, titles: dict[str, str]) -> list[Axes]:
    names = cells["condition"].unique()[:_MOST_PANELS]
    grid = _panels(len(names), height=2.9)
    dots = {}
    for ax, condition, title in zip(grid, names, short(names), strict=True):
        own = cells[cells["condition"] == condition]
        seen = own.drop_duplicates("name")
        places = pd.Index(seen["name"])
        ax.bar(range(len(seen)), seen["observed"], 0.8, color=_BAR)
        ax.vlines(
            range(len(seen)), seen["observed_low"], seen["observed_high"], color="k", linewidth=0.8
        )
        for number, name in enumerate(titles):
            predicted = own[own["hypothesis"] == name]
            colour, marker, _ = look(number)
            x = places.get_indexer(predicted["name"]) + _offset(number, len(titles), gap=True)
            (dots[name],) = ax.plot(
                x, predicted["learner"], marker, color=colour, ms=4.5, clip_on=False
            )
        if len(names) > 1:
            ax.set_title(title)
        _name_places(ax, places, len(grid))
    handles = [Patch(color=_BAR), *dots.values()]
    shapes.shared_legend(shapes.figure_of(grid[0]), handles, ["observed", *titles.values()])
    return grid


def _offset(number: int, count: int, *, gap: bool = False) -> float:
    """With a `gap`, none is in the middle."""
    if gap and count % 2:
        return _offset(number, count + 1)
    return _ASIDE * (number - (count - 1) / 2) / max(count - 0.5 * gap - 0.5, 1)


def _panels(count: int, height: float) -> list[Axes]:
    columns = shapes.columns_for(count)
    width = PAGE_WIDTH / columns if columns > 1 else 0.75 * PAGE_WIDTH
    return shapes.panels(count, Size(max(width, 2.4), height), sharey=True)


def _name_places(ax: Axes, labels: pd.Index, panels: int) -> None:
    """Labels are wrapped if that makes them fit, and otherwise slanted."""
    width = shapes.figure_of(ax).get_figwidth() / shapes.columns_for(panels)
    room = max(int(_LETTERS_AN_INCH * (width - 0.4) / len(labels)), 1)
    names = short(labels)
    wrapped = [textwrap.wrap(name, room, break_long_words=False) or [""] for name in names]
    if all(len(lines) <= 3 and max(map(len, lines)) <= room for lines in wrapped):
        ax.set_xticks(range(len(names)), ["\n".join(lines) for lines in wrapped])
    else:
        ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.6, len(names) - 0.4)


def _label_rates(result: Result, grid: list[Axes]) -> None:
    outputs = drawn_cells(result)["output"].unique()
    label = "mean rating" if is_rated(result) else "share of answers"
    if len(outputs) == 1 and outputs[0]:
        (output,) = short(outputs)
        label = (
            "share choosing the first"
            if result.settings["experiment"]["answers"] == "choice"
            else f"share of '{output}'"
        )
    for ax in grid[:: shapes.columns_for(len(grid))]:
        ax.set_ylabel(label)
    if not is_rated(result):
        low, high = grid[0].get_ylim()
        grid[0].set_ylim(max(low, 0), min(high, 1.02))
