"""The report on rival hypotheses."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.agreement import pooled
from bayesphon.analyses.evidence_table import Comparison
from bayesphon.report import plots
from bayesphon.report.common import CHECKS, READING, flat, parameters_sections, trace_picture, weight_forest
from bayesphon.report.figures import COLOURS, Picture, plot, short
from bayesphon.report.page import Part, Section, Table


def sections(result: Comparison) -> list[Section]:
    tables = result.tables
    found = [Section("Evidence", [READING, Table(tables["comparison"]), *_by_condition(result)])]
    if "sensitivity" in tables:
        found.append(_sensitivity(tables["sensitivity"]))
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
    checks = Section("Diagnostics", [CHECKS, Table(runs.drop(columns="node"), "diagnostics"), trace])
    return [*found, *parameters_sections(result), checks]


def _by_condition(result: Comparison) -> list[Table]:
    table = result.tables.get("conditions")
    if table is None or table["condition"].nunique() < 2:
        return []
    wide = table.pivot_table("log_evidence", "condition", "hypothesis", sort=False)
    return [Table(wide.reset_index(allow_duplicates=True), caption="Log evidence in each condition")]


def _sensitivity(table: pd.DataFrame) -> Section:
    caption = "Each hypothesis against the best at that width. Lines that cross mean that the ranking is not robust."
    fixed = table["hypothesis"][~table["rescaled"]].unique()
    note = [f"Not rescaled, since its prior is not a set of fixed normals: {', '.join(fixed)}."] if len(fixed) else []
    wide = table.pivot_table("log_bayes_factor", "hypothesis", "sigma_factor", sort=False)
    wide.columns = [f"sigma × {factor:g}" for factor in wide.columns]
    parts: list[Part] = [
        plot(_sensitivity_lines, caption, table),
        Table(wide.reset_index(), caption="Log Bayes factors"),
    ]
    return Section("If every sigma were halved or doubled", [*parts, *note])


def _sensitivity_lines(table: pd.DataFrame) -> Figure:
    figure = Figure((6.5, 2.8))
    axes = figure.subplots()
    groups = dict(list(table.groupby("hypothesis", sort=False)))
    lines = [axes.plot(np.log2(rows["sigma_factor"]), rows["log_bayes_factor"], "o-")[0] for rows in groups.values()]
    axes.set_xticks([-1, 0, 1], ["halved", "as given", "doubled"])
    axes.set(xlabel="every sigma", ylabel="log Bayes factor")
    figure.legend(lines, short(groups), loc="outside right upper")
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
