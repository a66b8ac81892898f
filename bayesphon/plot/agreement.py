"""Observed against predicted shares."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bayesphon.errors import InputError
from bayesphon.plot import shapes
from bayesphon.plot.grammars import chosen_hypothesis
from bayesphon.plot.shapes import Size, table_of
from bayesphon.plot.style import GREY, LOOKS, look, short, styled
from bayesphon.results import Result
from bayesphon.results.comparison import Comparison
from bayesphon.tableaux.summary.agreement import (
    DENSE,
    PREDICTIVE_RANGE,
    cell_names,
    without_mirrors,
)
from bayesphon.tableaux.summary.result import TableauxAnalysis

_ALONE = Size(5.0, 4.7)
_AMONG_OTHERS = Size(3.4, 3.4)
_SHARES = (-0.03, 1.03)
_MARGIN = 0.1

_TRIED = 20
_MOST_OBSTACLES = 300  # among more points than this, labels may cover some
_LONGEST = 32  # letters
_POINTS_IN_INCH = 72
# These are in printer's points.
_SIZE = 7
_LETTER = 0.6 * _SIZE
_LINE = 1.3 * _SIZE
_DOT = 5
_BESIDE = 8
_LEADER = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
_MAKERS = "`fit`, `predict`, `wug_test`, `compare` or `infer`"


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
    table_of(result, "predictions", _MAKERS)
    if not isinstance(result, TableauxAnalysis):
        raise InputError(f"This result has no cells of answers. Give one from {_MAKERS}.")
    is_comparison = isinstance(result, Comparison)
    if is_comparison and hypothesis is None and ax is None:
        return _each_hypothesis(result, by)
    chosen = chosen_hypothesis(result, hypothesis) if is_comparison else None
    ax = shapes.panel(ax, _ALONE)
    if conditions := _draw(ax, _points(result, chosen, by), result.measure):
        shapes.legend(ax, list(conditions.values()), conditions)
    return shapes.figure_of(ax)


def _each_hypothesis(result: TableauxAnalysis, by: str | None) -> Figure:
    names = result.tables["comparison"]["hypothesis"]
    grid = shapes.panels(len(names), _AMONG_OTHERS)
    for ax, name, title in zip(grid, names, short(names), strict=True):
        conditions = _draw(ax, _points(result, name, by), result.measure)
        ax.set_title(title)
    figure = shapes.figure_of(grid[0])
    if conditions:
        shapes.shared_legend(figure, list(conditions.values()), conditions)
    return figure


def _points(result: TableauxAnalysis, hypothesis: str | None, by: str | None) -> pd.DataFrame:
    cells = result.cells(hypothesis, by)
    if cells.empty:
        raise InputError("These tableaux have no frequencies, so nothing was observed.")
    return without_mirrors(cells.assign(name=cell_names(cells)))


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


class _Offset(NamedTuple):
    right: float
    up: float


# Away from the diagonal, and the nearest first.
_AWAY = [
    (_BESIDE / 2, _BESIDE),
    (16, 14),
    (30, 12),
    (24, 26),
    (48, 6),
    (44, 24),
    (36, 40),
    (64, 14),
]
_OFFSETS = [_Offset(side * x, -side * y) for (x, y), side in itertools.product(_AWAY, (-1, 1))]
_OFFSETS += [_Offset(x, y) for x, y in _AWAY]  # along it, for a point near the left edge
_ALONG_LEADER = np.linspace(0.1, 1, 20)[:, None]


def label_points(ax: Axes, spans: np.ndarray, labels: Iterable[object]) -> None:
    """Label the first points, as far as there is room. Each has `x`, `y` and its bar's two ends."""
    ax.autoscale_view()
    scale = _POINTS_IN_INCH / ax.figure.dpi
    room = Bbox(scale * ax.bbox.get_points())

    def placed(x: float, y: float) -> np.ndarray:
        return scale * ax.transData.transform((x, y))

    obstacles = spans[:_MOST_OBSTACLES]
    dots = np.array([placed(x, y) for x, y, *_ in obstacles])
    taken = [Bbox([dot, dot]).padded(_DOT / 2) for dot in dots]
    taken += [Bbox([placed(low, y), placed(high, y)]) for _, y, low, high in obstacles]
    first = short(itertools.islice(labels, _TRIED))
    for (x, y, *_), label in zip(spans, first, strict=False):
        text = label if len(label) <= _LONGEST else label[: _LONGEST - 1] + "…"
        for offset in _OFFSETS:
            box = _box(placed(x, y) + offset, offset, text)
            is_inside = room.contains(*box.min) and room.contains(*box.max)
            if (
                is_inside
                and not box.count_overlaps(taken)
                and _is_clear(placed(x, y), offset, dots)
            ):
                _write(ax, text, (x, y), offset)
                taken.append(box)
                break


def _box(anchor: np.ndarray, offset: _Offset, text: str) -> Bbox:
    x, y = anchor
    width = _LETTER * len(text)
    left = x if offset.right > 0 else x - width
    return Bbox.from_bounds(left, y - _LINE / 2, width, _LINE)


def _is_clear(start: np.ndarray, offset: _Offset, dots: np.ndarray) -> bool:
    """Whether the line to a label passes no other dot, to which it would seem to belong."""
    others = dots[np.linalg.norm(dots - start, axis=1) > _DOT / 2]
    line = start + _ALONG_LEADER * offset
    return bool(np.all(np.linalg.norm(others[:, None] - line, axis=2) > _DOT / 2))


def _write(ax: Axes, text: str, point: tuple[float, float], offset: _Offset) -> None:
    is_right = offset.right > 0
    ax.annotate(
        text,
        point,
        offset,
        textcoords="offset points",
        ha="left" if is_right else "right",
        va="center",
        size=_SIZE,
        bbox={"pad": 0, "visible": False},
        arrowprops=_LEADER | {"relpos": (0 if is_right else 1, 0.5)},
        in_layout=False,
    )
