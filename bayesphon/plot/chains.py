"""The sampler's chains."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayesphon.errors import InputError, parameter_name
from bayesphon.plot import shapes
from bayesphon.plot.style import PAGE_WIDTH, short, styled
from bayesphon.results import Result

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN = 3
_CONSTANT = 1e-20  # a variance below this is rounding
_TITLE_LETTERS = 28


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


def _series(tree: "DataTree") -> dict[str, np.ndarray]:
    """Each parameter's [chain, draw] values."""
    series = {}
    for site, variable in tree["posterior"].data_vars.items():
        values = variable.to_numpy()
        axes = [variable[dim].to_numpy() for dim in variable.dims[2:]]
        for index in np.ndindex(values.shape[2:]):
            labels = [str(axis[place]) for axis, place in zip(axes, index, strict=True)]
            series[parameter_name(f"{site}[{', '.join(labels)}]")] = values[(..., *index)]
    return series


def _mobility(chains: np.ndarray) -> float:
    """The mean squared step between draws, as a share of the variance."""
    variance = chains.var()
    return np.mean(np.diff(chains) ** 2) / variance if variance > _CONSTANT else np.inf
