"""The report on a GCM."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.perceiving import GCMFit
from bayesphon.report import plots
from bayesphon.report.common import INTERVALS, diagnostics_section, flat
from bayesphon.report.figures import Picture, plot, short
from bayesphon.report.page import Section, Table

_PAIRS = 30
_NUMBERED = 14  # a larger matrix has no room for figures in its cells


def sections(fit: GCMFit) -> list[Section]:
    table = fit.tables["similarities"]
    meaning = (
        "The similarity of a stimulus to a response is the response's bias times their closeness (b·eta). "
        "It need not be the same in both directions."
    )
    found = [
        Section("Similarities", [meaning, _most_similar(fit), Table(table, "similarities", "Every pair")]),
        Section(
            "Observed and predicted",
            [plot(_matrices, "The share of each response to each stimulus. Blank cells were not on offer.", table)],
        ),
        Section("Parameters", [Table(fit.tables["parameters"], "parameters", folded=False)]),
    ]
    if "priors" in fit.tables:
        found.append(Section("Priors", [Table(fit.tables["priors"], "priors", "priors.csv, for `compare` or `fit`")]))
    return [*found, diagnostics_section(fit)]


def _most_similar(fit: GCMFit) -> Picture:
    pairs = fit.summary().query("stimulus != response").dropna(subset="predicted").nlargest(_PAIRS, "similarity")
    untested = np.where(pairs["observed"].isna(), " (untested)", "")
    labels = (pairs["stimulus"] + " → " + pairs["response"] + untested).tolist()
    caption = f"The {len(pairs)} most similar pairs."
    if fit.posterior is None:
        return plot(plots.bars, caption, labels, pairs["similarity"], "similarity")
    draws = flat(fit.posterior, "posterior", "similarity")
    chosen = {"posterior": draws.reshape(len(draws), -1)[:, pairs.index]}
    return plot(plots.forest, f"{caption} {INTERVALS}", chosen, labels, "similarity")


def _matrices(table: pd.DataFrame) -> Figure:
    figure, grid = plots.panels(2, (4.4, 4.3))
    for axes, column in zip(grid, ("observed", "predicted"), strict=True):
        matrix = table.dropna(subset="observed").pivot_table(column, "stimulus", "response", sort=False)
        axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(matrix.shape[1]), short(matrix.columns), rotation=90 * (matrix.shape[1] > _NUMBERED))
        axes.set_yticks(range(len(matrix)), short(matrix.index))
        axes.set(title=column, xlabel="response", ylabel="stimulus")
        for (row, place), share in np.ndenumerate(matrix.to_numpy()) if max(matrix.shape) <= _NUMBERED else ():
            text = "" if np.isnan(share) else f"{share:.2f}".lstrip("0")
            axes.text(place, row, text, ha="center", va="center", size=8, color="white" if share > 0.6 else "black")
    return figure
