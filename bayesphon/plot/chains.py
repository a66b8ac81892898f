"""The sampler's draws: each parameter's, and the chains."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayesphon.errors import InputError, parameter_name
from bayesphon.plot import shapes
from bayesphon.plot.shapes import MOST_DRAWS, PRIOR, table_of
from bayesphon.plot.style import PAGE_WIDTH, StyledFigure, short, styled
from bayesphon.results import Result
from bayesphon.results.parts import MOST_ROWS
from bayesphon.results.result import thin

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN = 3
_CONSTANT = 1e-20  # a variance below this is rounding
_TITLE_LETTERS = 28


@styled()
def parameters(result: Result) -> Figure:
    """Draw the prior and the posterior of a model's first 40 parameters, other than its weights.

    Returns:
        The Figure, with a panel for each site, since their scales differ.
    """
    table = table_of(result, "parameters", "`infer`")
    if result.posterior is None or "hypothesis" in table:
        raise InputError("Give one model's result, which was sampled and is not a MAP fit.")
    groups = [group for group in (PRIOR, "posterior") if group in result.posterior.children]
    series = {group: _series(result.posterior, group) for group in groups}
    by_site: dict[str, list[str]] = {}
    for label in table["parameter"].head(MOST_ROWS):
        site, bracket, rest = label.partition("[")
        if (name := parameter_name(site.replace("/", ".") + bracket + rest)) in series["posterior"]:
            by_site.setdefault(site, []).append(name)
    if not by_site:
        raise InputError("This result's draws have none of its parameters. Give one from `infer`.")
    heights = [0.35 + 0.3 * len(names) for names in by_site.values()]
    figure = StyledFigure((PAGE_WIDTH, 0.35 + sum(heights)))
    grid = figure.subplots(
        len(heights), squeeze=False, height_ratios=[len(one) for one in by_site.values()]
    )
    for ax, names in zip(grid[:, 0], by_site.values(), strict=True):
        draws = {
            group: thin(np.column_stack([own[name].ravel() for name in names]), MOST_DRAWS)
            for group, own in series.items()
        }
        shapes.forest(ax, draws, names, "", has_legend=ax is grid[0, 0])
    return figure


@styled()
def traces(result: Result) -> Figure:
    """Draw the chains of the three parameters that mix most slowly. They should overlap.

    For a comparison, they are those of the run with the least effective sample size.

    Returns:
        The Figure, with a panel for each.
    """
    tree = getattr(result, "posterior", None)
    if tree is None:
        raise InputError("This result has no draws. Give one that was sampled, not a MAP fit.")
    if result.kind == "comparison":
        runs = result.tables["diagnostics"]
        tree = tree[runs["node"][runs["min_ess"].idxmin()]]
    series = _series(tree)
    slowest = sorted(series, key=lambda name: _mobility(series[name]))[:_SHOWN]
    grid = shapes.panels(len(slowest), shapes.Size(PAGE_WIDTH / len(slowest), 2.0))
    for ax, name, title in zip(grid, slowest, short(slowest), strict=True):
        ax.plot(series[name].T, linewidth=0.4, alpha=0.7, rasterized=True)
        ax.set_title(textwrap.fill(title, _TITLE_LETTERS), fontsize=8)
        ax.set_xlabel("draw")
    return shapes.figure_of(grid[0])


def _series(tree: "DataTree", group: str = "posterior") -> dict[str, np.ndarray]:
    """Each parameter's [chain, draw] values."""
    series = {}
    for site, variable in tree[group].data_vars.items():
        values = variable.to_numpy()
        axes = [variable[dim].to_numpy() for dim in variable.dims[2:]]
        for index in np.ndindex(values.shape[2:]):
            labels = [str(axis[place]) for axis, place in zip(axes, index, strict=True)]
            name = f"{site}[{', '.join(labels)}]" if labels else str(site)
            series[parameter_name(name)] = values[(..., *index)]
    return series


def _mobility(chains: np.ndarray) -> float:
    """The mean squared step between draws, as a share of the variance."""
    variance = chains.var()
    return np.mean(np.diff(chains) ** 2) / variance if variance > _CONSTANT else np.inf
