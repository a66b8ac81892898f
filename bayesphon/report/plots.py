"""Plots that several reports share."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.report.figures import COLOURS, GREY, short

DENSE = 300  # with more points than this, intervals would hide them
_FOREST_QUANTILES = (0.025, 0.25, 0.75, 0.975)


def forest(draws: Mapping[str, np.ndarray], labels: Sequence[str], axis: str) -> Figure:
    """Means with central 50% and 95% intervals, from [draw, label] arrays. One named "prior" is grey."""
    cycle = iter(COLOURS * len(draws))
    colours = [GREY if name == "prior" else next(cycle) for name in draws]
    figure = Figure((8.5, 1.0 + len(labels) * (0.14 + 0.075 * len(draws))))
    axes = figure.subplots()
    handles = []
    for place, (values, colour) in enumerate(zip(draws.values(), colours, strict=True)):
        heights = np.arange(len(labels)) + (place - (len(draws) - 1) / 2) / (len(draws) + 1.5)
        low, lower, upper, high = np.quantile(values, _FOREST_QUANTILES, axis=0)
        axes.hlines(heights, low, high, color=colour, linewidth=1)
        handles.append(axes.hlines(heights, lower, upper, color=colour, linewidth=3))
        axes.plot(values.mean(axis=0), heights, "o", color=colour, markerfacecolor="white", markersize=4)
    axes.set_yticks(range(len(labels)), short(labels))
    axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="x", color="#e6e9ee")
    axes.set_axisbelow(True)
    if len(draws) > 1:
        axes.hlines(
            np.arange(1, len(labels)) - 0.5, 0, 1, "#e6e9ee", transform=axes.get_yaxis_transform(), linewidth=0.8
        )
        figure.legend(handles, short(draws), loc="outside upper center", ncols=min(len(draws), 6))
    return figure


def traces(draws: Mapping[str, np.ndarray]) -> Figure:
    """Each chain's path, from [chain, draw] arrays."""
    figure, grid = panels(len(draws), (8.5 / len(draws), 2.2))
    for axes, label, values in zip(grid, short(draws), draws.values(), strict=True):
        axes.plot(values.T, linewidth=0.5, alpha=0.7, rasterized=True)
        axes.set_title(textwrap.fill(label, 38), fontsize=8)
        axes.set_xlabel("draw")
    return figure


def densities(draws: Mapping[str, np.ndarray], axis: str, limits: tuple[float, float]) -> Figure:
    """A panel for each one-dimensional posterior, with its mean and central 95% interval."""
    import arviz_plots  # slow to import, and most reports do without it
    import xarray

    data = xarray.Dataset({f"v{i}": (("draw",), values) for i, values in enumerate(draws.values())})
    collection = arviz_plots.plot_dist(
        xarray.DataTree.from_dict({"posterior": data}),
        sample_dims=["draw"],
        kind="kde",
        point_estimate="mean",
        ci_kind="eti",
        ci_prob=0.95,
        backend="matplotlib",
        figure_kwargs={"figsize": (min(5.5 * len(draws), 8.5), 2.6)},
    )
    figure = collection.viz["figure"].item()
    for axes, label in zip(figure.axes, short(draws), strict=False):
        axes.set(title=label, xlabel=axis, xlim=limits)
    return figure


def intervals(labels: Sequence[str], values: pd.Series, low: pd.Series, high: pd.Series, axis: str) -> Figure:
    """Estimates with their intervals, against a line at 0."""
    figure = Figure((8.5, 0.8 + 0.25 * len(labels)))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.errorbar(values, range(len(labels)), xerr=np.abs([values - low, high - values]), fmt="o")
    axes.set_yticks(range(len(labels)), short(labels))
    axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5))
    return figure


def bars(labels: Sequence[str], values: Sequence[float], axis: str) -> Figure:
    figure = Figure((8.5, 0.8 + 0.22 * len(labels)))
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(labels)), values, height=0.65), fmt="{:.2f}", padding=3)
    axes.set_yticks(range(len(labels)), short(labels))
    axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5))
    axes.margins(x=0.08)
    return figure


def panels(count: int, size: tuple[float, float], **shared: bool) -> tuple[Figure, list[Axes]]:
    """Axes in rows of at most three, or two by two."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure((size[0] * columns, size[1] * rows))
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel()  # type: ignore[call-overload]
    for unused in grid[count:]:
        unused.remove()
    return figure, list(grid[:count])


def observed_against_predicted(tables: Mapping[str, pd.DataFrame], unit: str = "share") -> Figure:
    """A panel for each table of `observed` and `predicted`, and perhaps `low`, `high` and `condition`."""
    figure, grid = panels(len(tables), (4.6, 4.2) if len(tables) == 1 else (3.3, 3.2))
    for axes, (title, table) in zip(grid, tables.items(), strict=True):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        coloured = "condition" in table and 1 < table["condition"].nunique() <= len(COLOURS)
        groups = dict(list(table.groupby("condition", sort=False))) if coloured else {"": table}
        dense, handles = len(table) > DENSE, []
        for colour, rows in zip(COLOURS, groups.values(), strict=False):
            if "low" in rows and not dense:
                axes.hlines(rows["observed"], rows["low"], rows["high"], color=colour, linewidth=1, alpha=0.5)
            size, alpha = (5, 0.3) if dense else (16, 0.9)
            handles.append(
                axes.scatter(rows["predicted"], rows["observed"], size, colour, alpha=alpha, rasterized=dense)
            )
        axes.set(xlabel=f"predicted {unit}", ylabel=f"observed {unit}", title=short([title])[0])
        if coloured and axes is grid[0]:
            figure.legend(handles, short(groups), loc="outside upper center", ncols=4)
    return figure
