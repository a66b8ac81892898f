"""Reports on a grammar fitted to tableaux, and on its predictions."""

import pandas as pd

from bayesphon.analyses.fitting import Fit, pooled
from bayesphon.report import plots
from bayesphon.report.common import diagnostics_section, fit_figures, parameters_sections, weights_picture
from bayesphon.report.figures import Picture, plot
from bayesphon.report.page import Section, Table
from bayesphon.results import Result


def fit_sections(fit: Fit) -> list[Section]:
    weights = Section(
        "Weights",
        [
            weights_picture(fit, fit.summary()["constraint"].tolist()),
            Table(fit.tables["weights"], "weights"),
            fit_figures(fit),
        ],
    )
    return [weights, *parameters_sections(fit), _predictions(fit), diagnostics_section(fit)]


def prediction_sections(result: Result) -> list[Section]:
    weights = Section("The grammar", [Table(result.tables["weights"], "weights")])
    return [_predictions(result), weights]


def _predictions(result: Result) -> Section:
    table = result.tables["predictions"]
    seen, pictures = pooled(table), list[Picture]()
    if len(seen):
        caption = "One point for each candidate. A perfect grammar would put all on the line."
        caption += " Bars are 95% intervals of the probability." if "low" in seen and len(seen) <= plots.DENSE else ""
        pictures.append(plot(plots.observed_against_predicted, caption, {"": seen}))
    heading = "Observed and predicted" if pictures else "Predictions"
    shown = table if pictures else table.drop(columns=["frequency", "observed"])
    return Section(heading, [*pictures, Table(shown, "predictions", "Every candidate", None if pictures else False)])
