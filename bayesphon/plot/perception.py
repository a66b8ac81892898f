"""A generalized context model's similarities, and the confusions that it was fitted to."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.plot import shapes
from bayesphon.plot.shapes import MOST_DRAWS, table_of
from bayesphon.plot.style import PAGE_WIDTH, short, styled
from bayesphon.results import Result

_PAIRS = 30
_NUMBERED = 10  # a larger matrix has no room for figures in its cells
_DARK = 0.6  # a share from which a cell's figure is white


@styled()
def similarities(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw the 30 most similar pairs of different sounds.

    Returns:
        The Figure.
    """
    table = table_of(result, "similarities", "`fit_gcm`")
    pairs = table.query("stimulus != response").dropna(subset="predicted")
    pairs = pairs.nlargest(_PAIRS, "similarity")
    untested = np.where(pairs["observed"].isna(), " (untested)", "")
    labels = (pairs["stimulus"] + " → " + pairs["response"] + untested).tolist()
    if result.posterior is None:
        return shapes.bars(ax, labels, pairs["similarity"], "similarity")
    draws = result.draws("similarity", MOST_DRAWS)
    chosen = draws.reshape(len(draws), -1)[:, pairs.index]
    return shapes.forest(ax, {"posterior": chosen}, labels, "similarity")


@styled()
def confusions(result: Result) -> Figure:
    """Draw the observed and the predicted share of each response to each stimulus.

    Returns:
        The Figure, with two panels.
    """
    offered = table_of(result, "similarities", "`fit_gcm`").dropna(subset="observed")
    side = max(PAGE_WIDTH / 2, 0.17 * offered["response"].nunique())
    grid = shapes.panels(2, shapes.Size(side, side))
    for ax, column in zip(grid, ("observed", "predicted"), strict=True):
        _matrix(ax, offered.pivot_table(column, "stimulus", "response", sort=False))
        ax.set(title=column, xlabel="response", ylabel="stimulus")
    return shapes.figure_of(grid[0])


def _matrix(ax: Axes, shares: pd.DataFrame) -> None:
    is_small = max(shares.shape) <= _NUMBERED
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    ax.set_xticks(range(shares.shape[1]), short(shares.columns), rotation=0 if is_small else 90)
    ax.set_yticks(range(len(shares)), short(shares.index))
    if not is_small:
        return
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        text = "" if np.isnan(share) else f"{share:.2f}".lstrip("0")
        colour = "white" if share > _DARK else "black"
        ax.text(column, row, text, ha="center", va="center", size=7, color=colour)
