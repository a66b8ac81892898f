"""Hypotheses, constraints and priors set against each other."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.errors import InputError
from bayesphon.plot import shapes
from bayesphon.plot.shapes import table_of
from bayesphon.plot.style import GREY, GRID, PAGE_WIDTH, look, short, styled
from bayesphon.results import Result
from bayesphon.results.comparison import sensitivity_grid

_USUAL_POWER = 0.8
_OUTCOMES = {"picked": "the truth has the most evidence", "strong": "the truth leads by over 3"}


@styled()
def bayes_factors(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw the log Bayes factor for each constraint, or for each hypothesis against the best.

    Returns:
        The Figure.
    """
    table = table_of(result, "comparison", "`compare`, `compare_constraints` or `wug_test`")
    if "log_bayes_factor" not in table:
        raise InputError("This result has no Bayes factors. Compare without the method 'map'.")
    if (needed := result.tables.get("needed")) is not None:
        axis = "log Bayes factor for the constraint"
        return shapes.bars(ax, needed["constraint"], needed["log_bayes_factor"], axis)
    axis = "log Bayes factor against the best"
    return shapes.bars(ax, table["hypothesis"], table["log_bayes_factor"], axis)


@styled()
def sensitivity(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each hypothesis against the best, under each assumption that was varied.

    Returns:
        The Figure.
    """
    table_of(result, "sensitivity", "`compare`, without sensitivity=False or --no-report")
    wide = sensitivity_grid(result)
    axis = "log Bayes factor against the best"
    ax = shapes.labelled_rows(ax, wide.index, axis, row=0.3, extra=0.4)
    dots = []
    for place, (_, column) in enumerate(wide.items()):
        colour, marker, _ = look(place)
        dots += ax.plot(column, np.arange(len(wide)), marker, color=colour)
    ax.grid(axis="y", color=GRID)
    shapes.legend(ax, dots, wide.columns)
    return shapes.figure_of(ax)


@styled()
def held_out(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each prior's cross-validated fit against the best's, ± 2 standard errors.

    Returns:
        The Figure.
    """
    table = table_of(result, "validation", "`cross_validate`")
    margin = 2 * table["difference_se"]
    table = table.assign(low=table["difference"] - margin, high=table["difference"] + margin)
    return shapes.intervals(ax, table["hypothesis"], table, "difference", "difference in elpd")


@styled()
def power(result: Result) -> Figure:
    """Draw how often a planned experiment would pick the true hypothesis, and do so strongly.

    Returns:
        The Figure, with two panels.
    """
    table = table_of(result, "plan", "`plan`")
    grid = shapes.panels(len(_OUTCOMES), shapes.Size(PAGE_WIDTH / 2, 2.9), sharey=True)
    for ax, (column, title) in zip(grid, _OUTCOMES.items(), strict=True):
        ax.axhline(_USUAL_POWER, color=GREY, linewidth=0.8)
        lines = []
        for place, (_, rows) in enumerate(table.groupby("truth", sort=False)):
            colour, marker, dashes = look(place)
            lines += ax.plot(rows["participants"], rows[column], c=colour, marker=marker, ls=dashes)
        ax.set(title=title, xlabel="participants in each condition", ylim=(0, 1.03))
        ax.set_xticks(table["participants"].unique())
    grid[0].set_ylabel("share of experiments")
    figure = shapes.figure_of(grid[0])
    truths = [f"'{name}' is true" for name in short(table["truth"].unique())]
    shapes.shared_legend(figure, lines, truths)
    return figure
