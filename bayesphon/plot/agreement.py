"""Observed against predicted shares."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.errors import InputError
from bayesphon.learning.analyses.findings import is_rated
from bayesphon.plot import shapes
from bayesphon.plot.grammars import chosen_hypothesis
from bayesphon.plot.labelling import label_points
from bayesphon.plot.shapes import Size, table_of
from bayesphon.plot.style import GREY, LOOKS, look, short, styled
from bayesphon.results import Result
from bayesphon.tableaux.analyses.agreement import (
    PREDICTIVE_RANGE,
    cell_names,
    cells_of,
    is_experiment,
)

DENSE = 300  # with more points than this, intervals would hide them
_ALONE = Size(5.0, 4.7)
_AMONG_OTHERS = Size(3.4, 3.4)
_SHARES = (-0.03, 1.03)
_MARGIN = 0.1


@styled()
def observed_against_predicted(
    result: Result, hypothesis: str | None = None, *, by: str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw the observed share of each cell of answers against its predicted share.

    Points are labelled where there is room, the worst first. A bar is the central 95% of the shares
    that the model expects to be observed, so it crosses the diagonal if the cell fits. Of two
    candidates, only the first is drawn. For ratings, a point is a word's mean. In a learning
    experiment the prediction is the learner's own, for new people and new items.

    Args:
        result: From any analysis of tableaux that have frequencies, or from `fit_ratings`.
        hypothesis: Which of a comparison's to draw. By default each has a panel, or with `ax` the
            best is drawn.
        by: A column of the table `predictions` to pool by, such as "participant", in place of the
            result's own cells. Candidates are then matched by name, and have no bars.
        ax: Axes to draw on, in place of a new figure.

    Returns:
        The Figure.
    """
    if isinstance(result, Result) and result.kind == "ratings":
        words = result.tables["words"]
        names = {"rating": "observed", "expected": "predicted", "word": "name"}
        ax = shapes.panel(ax, _ALONE)
        _draw(ax, words.rename(columns=names), "rating")
        return shapes.figure_of(ax)
    table_of(result, "predictions", "`fit`, `predict`, `wug_test` or `compare`")
    is_comparison = result.kind == "comparison"
    if is_comparison and hypothesis is None and ax is None:
        return _each_hypothesis(result, by)
    chosen = chosen_hypothesis(result, hypothesis) if is_comparison else None
    ax = shapes.panel(ax, _ALONE)
    if conditions := _draw(ax, _points(result, chosen, by), _unit(result)):
        shapes.legend(ax, list(conditions.values()), conditions)
    return shapes.figure_of(ax)


def _each_hypothesis(result: Result, by: str | None) -> Figure:
    names = result.tables["comparison"]["hypothesis"]
    grid = shapes.panels(len(names), _AMONG_OTHERS)
    for ax, name, title in zip(grid, names, short(names), strict=True):
        conditions = _draw(ax, _points(result, name, by), _unit(result))
        ax.set_title(title)
    figure = shapes.figure_of(grid[0])
    if conditions:
        shapes.shared_legend(figure, list(conditions.values()), conditions)
    return figure


def _unit(result: Result) -> str:
    return "rating" if is_experiment(result) and is_rated(result) else "share"


def _points(result: Result, hypothesis: str | None, by: str | None) -> pd.DataFrame:
    cells = cells_of(result, hypothesis, by)
    if cells.empty:
        raise InputError("These tableaux have no frequencies, so nothing was observed.")
    return without_mirrors(cells.assign(name=cell_names(cells)))


def without_mirrors(cells: pd.DataFrame) -> pd.DataFrame:
    """Of one hypothesis' two cells that make up a whole, the first."""
    groups = cells.groupby(list(cells.filter(["condition", "group"])))
    is_pair = groups["group"].transform("size") == 2
    is_whole = np.isclose(groups["observed"].transform("sum"), 1)
    return cells[~(is_pair & is_whole & (groups.cumcount() == 1))]


def _draw(ax: Axes, points: pd.DataFrame, unit: str) -> dict[str, object]:
    """Gives each condition's marker, if they are told apart."""
    is_dense = len(points) > DENSE
    has_bars = "predictive_low" in points and not is_dense
    has_conditions = "condition" in points and 1 < points["condition"].nunique() <= len(LOOKS)
    series = points.groupby("condition", sort=False) if has_conditions else [("", points)]
    handles: dict[str, object] = {}
    for place, (name, rows) in enumerate(series):
        colour, marker, _ = look(place)
        if has_bars:
            low, high = rows[PREDICTIVE_RANGE].to_numpy().T
            ax.hlines(rows["observed"], low, high, color=colour, linewidth=1, alpha=0.5)
        handles[name] = ax.scatter(
            rows["predicted"],
            rows["observed"],
            s=5 if is_dense else 18,
            color=colour,
            marker=marker,
            alpha=0.3 if is_dense else 1,
            rasterized=is_dense,
        )
    middle = points["predicted"].mean()
    ax.axline((middle, middle), slope=1, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel=f"predicted {unit}", ylabel=f"observed {unit}")
    if unit == "share":
        limits = _SHARES
        if "learner" in points:  # an experiment's cells often lie close together
            shares = points[["observed", "predicted"]].to_numpy()
            limits = tuple(np.clip([shares.min() - _MARGIN, shares.max() + _MARGIN], *limits))
        ax.set(xlim=limits, ylim=limits)
    miss = (points["observed"] - points["predicted"]).abs()
    worst_first = points.loc[miss.sort_values(ascending=False, kind="stable").index]
    ends = PREDICTIVE_RANGE if has_bars else ["predicted", "predicted"]
    label_points(ax, worst_first[["predicted", "observed", *ends]].to_numpy(), worst_first["name"])
    return handles if has_conditions else {}
