"""Reports on a grammar fitted to tableaux, and on its predictions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.agreement import pooled
from bayesphon.analyses.fitting import Fit
from bayesphon.report import plots
from bayesphon.report.common import (
    READING,
    diagnostics_section,
    fit_figures,
    parameters_sections,
    variation_sections,
    weights_picture,
)
from bayesphon.report.figures import Picture, plot, short
from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result

_SHIFTS = (
    "A shift is how much more weight speakers give a constraint than the grammar does, once the temperature has "
    "allowed for responses being noisier all round. The temperature is the one that fits the median constraint, so "
    "that constraint's shift is often exactly 0. Constraints that do the same work share their shifts."
)


def fit_sections(fit: Fit) -> list[Section]:
    weights = fit.tables["weights"]
    picture = weights_picture(fit, weights["constraint"].tolist())
    found = [Section("Weights", [picture, Table(weights, "weights"), fit_figures(fit)])]
    if (combinations := fit.tables.get("combinations")) is not None:
        note = "The data fix these sums, though not the weights in them. Report the sums."
        found.append(Section("What the data identify", [note, Table(combinations, "combinations")]))
    found += variation_sections(fit)
    for name, groups in fit.tables.items():
        if name.startswith("group_weights"):
            by = groups.columns[0]
            caption = f"A dot for each {by}'s mean weight, and a bar for the population's."
            parts: list[Part] = [plot(_groups, caption, groups, weights), Table(groups, name, "Every weight")]
            found.append(Section(f"Weights by {by}", parts))
    if (modes := fit.tables.get("modes")) is not None:
        wide = modes.pivot_table("weight", ["mode", "log_posterior", "log_likelihood"], "constraint", sort=False)
        found.append(Section("Modes", [Table(wide.reset_index(allow_duplicates=True), "modes")]))
    return [*found, *parameters_sections(fit), _predictions(fit), diagnostics_section(fit)]


def prediction_sections(result: Result) -> list[Section]:
    found = [
        _predictions(result),
        *variation_sections(result),
        *parameters_sections(result),
        Section("The grammar", [Table(result.tables["weights"], "weights")]),
    ]
    if (shifts := result.tables.get("shifts")) is not None:
        columns = (shifts[name] for name in ("constraint", "shift", "low", "high"))
        picture = plot(
            plots.intervals, "Means and 95% intervals. Right of 0 is over-learned.", *columns, "shift in weight"
        )
        evidence = Section("Evidence", [READING, Table(result.tables["comparison"])])
        parts: list[Part] = [_SHIFTS, picture, Table(shifts, "shifts")]
        if (groups := result.tables.get("group_shifts")) is not None:
            parts.append(Table(groups, "group_shifts", "With one shift for each group"))
        if (combinations := result.tables.get("combinations")) is not None:
            parts.append(Table(combinations, "combinations", "The sums of shifts that the responses identify"))
        found = [Section("Over- and under-learning", parts), evidence, *found]
    return found if result.posterior is None else [*found, diagnostics_section(result)]


def _predictions(result: Result) -> Section:
    table = result.tables["predictions"]
    seen, pictures = pooled(table), list[Picture]()
    if len(seen):
        caption = "One point for each candidate. A perfect grammar would put all on the line."
        caption += " Bars are 95% intervals of the probability." if "low" in seen and len(seen) <= plots.DENSE else ""
        caption += " Items' own effects are left out." if "without_item" in table else ""
        pictures.append(plot(plots.observed_against_predicted, caption, {"": seen}))
    heading = "Observed and predicted" if pictures else "Predictions"
    shown = table if pictures else table.drop(columns=["frequency", "observed"], errors="ignore")
    return Section(heading, [*pictures, Table(shown, "predictions", "Every candidate", None if pictures else False)])


def _groups(groups: pd.DataFrame, weights: pd.DataFrame) -> Figure:
    figure = Figure((8.5, 0.8 + 0.3 * len(weights)))
    axes, rows = figure.subplots(), np.arange(len(weights))
    axes.plot(groups["weight"], np.resize(rows, len(groups)), "o", alpha=0.35, markersize=5)
    axes.plot(weights["weight"], rows, "k|", markersize=14)
    axes.set_yticks(rows, short(weights["constraint"]))
    axes.set(xlabel="weight", ylim=(len(rows) - 0.5, -0.5))
    return figure
