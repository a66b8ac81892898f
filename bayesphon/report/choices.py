"""Reports that help to choose: constraints, priors by cross-validation, and the size of an experiment."""

import pandas as pd
from matplotlib.figure import Figure

from bayesphon.inference.validation import RELIABLE_K
from bayesphon.report import plots
from bayesphon.report.common import READING, variation_sections
from bayesphon.report.comparisons import sensitivity_sections
from bayesphon.report.figures import GREY, plot, short
from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result

_NEEDED = (
    "An interval under a positive prior always excludes zero, so it cannot show that a constraint is needed. The log "
    "Bayes factor here can: it sets the whole grammar against the grammar without the constraint. Above 0 favours "
    "keeping it. A wider prior lowers it, by about 0.7 for each doubling of sigma. So a verdict must also hold with "
    "that constraint's sigma narrower (1, or half the given one if that is less) and wider (twice the given one)."
)
_CRITERIA = (
    "AIC, AICc and BIC use the maximum likelihood, k constraints and the total frequency; lower is better. The "
    "likelihood-ratio statistic is against the smallest grammar that contains this one, and its p-value is from χ², "
    "which is conservative for weights that cannot be negative. All of them pool the answers, and take them to be "
    "independent."
)
_PLAN = (
    "'Picked' is how often the true hypothesis has the highest evidence. 'Strong' is how often it leads by a log "
    "Bayes factor above 3, and 'misleading' how often a false one does."
)


def selection_sections(result: Result) -> list[Section]:
    tables, found = result.tables, []
    if (needed := tables.get("needed")) is not None:
        parts: list[Part] = [Table(result.printed(), "needed")]
        if "log_bayes_factor" in needed:
            caption = "Bars to the right favour the constraint."
            parts = [
                _NEEDED,
                plot(plots.bars, caption, needed["constraint"], needed["log_bayes_factor"], "log Bayes factor"),
                *parts,
            ]
        found.append(Section("Is each constraint needed?", parts))
    table = tables["comparison"]
    evidence = ["log_evidence", "log_evidence_se", "log_bayes_factor", "probability"]
    if "log_evidence" in table:
        found.append(
            Section(
                "Evidence",
                [READING, Table(table[["hypothesis", *evidence]]), Table(tables["priors"], caption="The priors")],
            )
        )
    if "weights" in tables:
        found.append(Section("The whole grammar", [Table(tables["weights"], "weights")]))
    found += sensitivity_sections(result) + variation_sections(result)
    doubt = ["These answers are not independent, so draw no conclusion from this table."]
    criteria = Table(table.drop(columns=evidence, errors="ignore").dropna(axis=1, how="all"))
    return [
        *found,
        Section("Information criteria", [_CRITERIA, *(doubt if result.facts.get("dependence") else []), criteria]),
    ]


def validation_sections(result: Result) -> list[Section]:
    table = result.tables["validation"]
    parts: list[Part] = [Table(table, "validation"), Table(result.tables["units"], "units", "Every unit")]
    if len(table) > 1:
        caption = "Each prior against the best, ± 2 standard errors of the difference."
        bounds = (table["difference"] + sign * 2 * table["difference_se"] for sign in (-1, 1))
        parts.insert(
            0, plot(plots.intervals, caption, table["hypothesis"], table["difference"], *bounds, "difference in elpd")
        )
    if "refits" in table:
        parts.insert(0, f"Where the Pareto k of a unit passed {RELIABLE_K}, the model was fitted again without it.")
    return [Section("Held-out fit", parts)]


def plan_sections(result: Result) -> list[Section]:
    table = result.tables["plan"]
    return [
        Section("What the evidence would say", [_PLAN, plot(_power, "The grey line marks 80%.", table), Table(table)])
    ]


def _power(table: pd.DataFrame) -> Figure:
    figure, grid = plots.panels(2, (4.3, 3.0), sharey=True)
    truths = dict(list(table.groupby("truth", sort=False)))
    for axes, column in zip(grid, ("picked", "strong"), strict=True):
        axes.axhline(0.8, color=GREY, linewidth=0.8)
        lines = [axes.plot(rows["participants"], rows[column], "o-")[0] for rows in truths.values()]
        axes.set(
            title=column, xlabel="participants in each condition", ylim=(0, 1.03), xticks=table["participants"].unique()
        )
    grid[0].set_ylabel("share of experiments")
    figure.legend(lines, [f"'{name}' is true" for name in short(truths)], loc="outside upper center", ncols=4)
    return figure
