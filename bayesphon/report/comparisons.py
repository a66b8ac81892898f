"""The report on rival hypotheses."""

import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.agreement import pooled
from bayesphon.analyses.evidence_table import Comparison, sensitivity_table
from bayesphon.report import plots
from bayesphon.report.common import (
    READING,
    checks,
    flat,
    parameters_sections,
    trace_picture,
    variation_sections,
    weight_forest,
)
from bayesphon.report.figures import COLOURS, Picture, plot, short
from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result


def sections(result: Comparison) -> list[Section]:
    tables = result.tables
    found = [Section("Evidence", [READING, Table(tables["comparison"]), *_by_condition(result)])]
    found += sensitivity_sections(result)
    if "predictions" in tables:
        seen = {name: pooled(rows) for name, rows in tables["predictions"].groupby("hypothesis", sort=False)}
        caption = "One point for each observed candidate. Bars, where drawn, are 95% intervals of the probability."
        picture = plot(plots.observed_against_predicted, caption, seen)
        table = Table(tables["predictions"], "predictions", "Every candidate")
        found.append(Section("Observed and predicted", [picture, table]))
    weights: list[Part] = [*_weight_pictures(result), Table(result.priors(), "priors", "The priors")]
    found.append(Section("Weights", [*weights, Table(tables["weights"], "weights", "The weights")]))
    runs = tables["diagnostics"]
    assert result.posterior is not None
    trace = trace_picture(result.posterior[runs["node"][runs["min_ess"].idxmin()]])
    diagnostics = Section("Diagnostics", [*checks(runs, "diagnostics"), trace])
    return [*found, *variation_sections(result), *parameters_sections(result), diagnostics]


def _by_condition(result: Comparison) -> list[Table]:
    table = result.tables.get("conditions")
    if table is None or table["condition"].nunique() < 2:
        return []
    wide = table.pivot_table("log_evidence", "condition", "hypothesis", sort=False)
    return [Table(wide.reset_index(allow_duplicates=True), caption="Log evidence in each condition")]


def sensitivity_sections(result: Result) -> list[Section]:
    table = sensitivity_table(result)
    if table is None:
        return []
    caption = "Each hypothesis against the best, under each assumption. A sound winner is at 0 in every row."
    fixed = table["hypothesis"][~table["rescaled"]].unique() if "rescaled" in table else []
    note = [f"Not rescaled, since its prior is not a set of fixed normals: {', '.join(fixed)}."] if len(fixed) else []
    wide = table.pivot_table("log_bayes_factor", "varied", "hypothesis", sort=False)
    shown = Table(wide.reset_index(allow_duplicates=True), caption="Log Bayes factors")
    return [Section("Does the ranking depend on the assumptions?", [plot(_sensitivity, caption, wide), shown, *note])]


def _sensitivity(wide: pd.DataFrame) -> Figure:
    figure = Figure((8.5, 1.2 + 0.3 * len(wide)))
    axes = figure.subplots()
    dots = [axes.plot(column, range(len(wide)), "o")[0] for _, column in wide.items()]
    axes.set_yticks(range(len(wide)), wide.index)
    axes.set(xlabel="log Bayes factor", ylim=(len(wide) - 0.5, -0.5))
    axes.grid(axis="y", color="#e6e9ee")
    figure.legend(dots, short(wide.columns), loc="outside upper center", ncols=4)
    return figure


def _weight_pictures(result: Comparison) -> list[Picture]:
    assert result.posterior is not None
    pictures = []
    for name, runs in result.tables["diagnostics"].groupby("hypothesis", sort=False):
        draws = {"prior": flat(result.posterior[runs["node"].iloc[0]], "prior", "weight")}
        for part, node in zip(runs["part"], runs["node"], strict=True):
            tree = result.posterior[node]
            if "learned_weight" in tree["posterior"]:
                learned = flat(tree, "posterior", "learned_weight").swapaxes(0, 1)
                draws |= {f"after {c}": d for c, d in zip(tree["posterior"]["condition"].values, learned, strict=True)}
            else:
                draws[f"after {part}" if part else "posterior"] = flat(tree, "posterior", "weight")
        shown = dict(list(draws.items())[: len(COLOURS) + 1])
        constraints = tree["posterior"]["constraint"].values.tolist()
        pictures.append(weight_forest(shown, constraints, f"'{name}': each weight before and after learning."))
    return pictures
