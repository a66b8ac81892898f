"""A phonotactic grammar beside its baselines."""

import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.evaluation_findings import GRAMMAR
from bayesphon.report.figures import COLOURS, GREY, plot, short
from bayesphon.report.page import Part, Section, Table
from bayesphon.report.plots import panels
from bayesphon.results import Result

_MODELS = (
    "The n-grams are over segments, with Kneser-Ney smoothing. Neighbours are the lexicon's words that are one "
    "substitution, insertion or deletion away. Nats are a word's mean cost given its length. Correlations and AUCs use "
    "the grammar's penalty, and the n-grams' log probability."
)
_INTERVALS = "With 95% bootstrap intervals over words. They take the grammar and the lexicon as given."
_DIFFERENCES = "The grammar less each baseline, on the same resamples. Judge by these, not by overlapping intervals."
_AXES = {"nats": "nats a word (lower is better)", "spearman": "Spearman correlation", "auc": "AUC"}


def sections(result: Result) -> list[Section]:
    table, differences = result.tables["evaluation"], result.tables["differences"]
    measures = list(differences["measure"].unique())
    rows = [
        table[["model", name, f"{name}_low", f"{name}_high"]].set_axis(["model", "value", "low", "high"], axis=1)
        for name in measures
    ]
    figures = pd.concat(rows, keys=measures, names=["measure"]).reset_index(0).dropna(subset="value")
    parts: list[Part] = [plot(_intervals, _INTERVALS, figures), Table(figures, "evaluation", "The figures")]
    return [Section("Beside the baselines", [_MODELS, *parts, Table(differences, "differences", _DIFFERENCES)])]


def _intervals(figures: pd.DataFrame) -> Figure:
    by_measure = figures.groupby("measure", sort=False)
    figure, grid = panels(len(by_measure), (3.6, 1.9))
    for axes, (measure, rows) in zip(grid, by_measure, strict=False):
        colours = [COLOURS[0] if model == GRAMMAR else GREY for model in rows["model"]]
        axes.hlines(range(len(rows)), rows["low"], rows["high"], colours)
        axes.scatter(rows["value"], range(len(rows)), 18, colours)
        axes.set_yticks(range(len(rows)), rows["model"])
        label = _AXES.get(measure) or f"AUC against {short([measure.removeprefix('auc_')])[0]}"
        axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", color="#e6e9ee")
        axes.set_axisbelow(True)
    return figure
