"""Ratings against a grammar."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.errors import InputError
from bayesphon.plot import shapes
from bayesphon.plot.shapes import Size, table_of
from bayesphon.plot.style import GREY, PAGE_WIDTH, Look, look, short, styled
from bayesphon.results import Result
from bayesphon.results.parts import MOST_ROWS

_WITH_GRAMMAR = "`fit_ratings` with a grammar"


@styled()
def factors(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each hobbling factor's posterior, with its mean and central 95% interval below.

    Returns:
        The Figure.
    """
    from arviz_stats.base import array_stats  # slow to import

    table = table_of(result, "factors", "`fit_ratings` with `hobble`")
    densities = [array_stats.kde(draws)[:2] for draws in result.draws("factor").T]
    step = 0.06 * max(density.max() for _, density in densities)
    ax = shapes.panel(ax, Size(5.5, 2.8))
    handles = []
    for place, row in enumerate(table.itertuples()):
        colour, marker, dashes = look(place)
        curve = ax.plot(*densities[place], color=colour, linestyle=dashes)
        below = -step * (place + 1)
        ax.hlines(below, row.low, row.high, color=colour, linewidth=2)
        mean = ax.plot(row.factor, below, marker, color=colour, markerfacecolor="white")
        handles.append((*curve, *mean))
    ax.set(xlabel="factor", ylabel="posterior density", yticks=[])
    ax.set_xlim(0, result.settings["max_factor"])
    shapes.legend(ax, handles, table["group"])
    return shapes.figure_of(ax)


@styled()
def ratings(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each word's mean rating against its penalty, with the least-squares line.

    Returns:
        The Figure. With a hobbled group it has two panels, before and after; `ax` gets the second.
    """
    if result.kind != "ratings" or "penalty" not in result.tables["words"]:
        raise InputError(
            f"This result has no rated words' penalties. Give one from {_WITH_GRAMMAR}."
        )
    words = result.tables["words"]
    is_hobbled = (words["group"] != "").any()
    axes = {"penalty": "penalty"}
    if is_hobbled:
        axes["hobbled_penalty"] = "penalty after hobbling"
    grid = [ax] if ax else shapes.panels(len(axes), Size(PAGE_WIDTH / 2, 3.1), sharey=True)
    looks = _looks(words["group"])
    for own, column in zip(grid, list(axes)[-len(grid) :], strict=True):
        dots = []
        for group, (colour, marker, _) in looks.items():
            rows = words[words["group"] == group]
            dots.append(own.scatter(rows[column], rows["rating"], 16, colour, marker=marker))
        ends = np.array([words[column].min(), words[column].max()])
        line = np.polyfit(words[column], words["rating"], 1)
        own.plot(ends, np.polyval(line, ends), color=GREY, zorder=0)
        correlation = words[column].corr(words["rating"])
        own.set_xlabel(f"{axes[column]} (r = {correlation:.2f})")
    grid[0].set_ylabel("mean rating")
    figure = shapes.figure_of(grid[0])
    labels = [f"violates '{name}'" if name else "other words" for name in short(looks)]
    if is_hobbled and ax:
        shapes.legend(ax, dots, labels)
    elif is_hobbled:
        shapes.shared_legend(figure, dots, labels)
    return figure


@styled()
def constraint_effects(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw how far one violation lowers a rating, for the 40 constraints most often violated.

    Returns:
        The Figure. Dots are observed, ± 2 rough standard errors, and crosses are predicted.
    """
    table_of(result, "words", _WITH_GRAMMAR)
    table = table_of(result, "constraints", _WITH_GRAMMAR)
    table = table.sort_values(["words", "weight"], ascending=False).head(MOST_ROWS)
    table = table.sort_values("observed_effect", ascending=False, ignore_index=True)
    ax = shapes.labelled_rows(ax, table["constraint"], "fall in rating", extra=0.3)
    ax.axvline(0, color=GREY, linewidth=0.8)
    looks = _looks(table["group"])
    handles = []
    for group, (colour, marker, _) in looks.items():
        rows = table[table["group"] == group]
        effect = rows["observed_effect"]
        ax.hlines(rows.index, effect - 2 * rows["se"], effect + 2 * rows["se"], color=colour)
        handles += ax.plot(effect, rows.index, marker, color=colour)
    handles += ax.plot(table["predicted_effect"], table.index, "kx")
    others = "not hobbled" if len(looks) > 1 else "observed"
    shapes.legend(ax, handles, [*(name or others for name in looks), "predicted"])
    return shapes.figure_of(ax)


def _looks(groups: pd.Series) -> dict[str, Look]:
    """The blank group comes first."""
    return {name: look(place) for place, name in enumerate(sorted({"", *groups}))}
