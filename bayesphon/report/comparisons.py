"""The report on rival hypotheses."""

from bayesphon import plot
from bayesphon.report import experiments
from bayesphon.report.common import (
    INTERVALS,
    OFF_THE_EDGE,
    READING,
    agreement_sections,
    diagnostics_section,
    heaviest_note,
    parameters_sections,
    variation_sections,
)
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result
from bayesphon.results.comparison import Comparison, sensitivity_grid, sensitivity_table
from bayesphon.tableaux.analyses.agreement import is_experiment


def sections(result: Comparison) -> list[Section]:
    tables = result.tables
    caption = "Each hypothesis against the best. Below -3, the data are strongly against it."
    evidence: list[Part] = [READING, Table(tables["comparison"]), *_by_condition(result)]
    evidence.append(Picture(plot.bayes_factors(result), caption, "bayes-factors"))
    priors = result.priors()
    weights: list[Part] = [
        *_weight_pictures(result),
        Table(priors, "priors", "The priors", labels=priors.columns),
        Table(tables["weights"], "weights", "The weights"),
    ]
    if is_experiment(result):
        return [
            *experiments.fit_sections(result),
            *experiments.bias_sections(result),
            Section("Evidence", [*evidence, *experiments.apart_parts(result)]),
            *sensitivity_sections(result),
            *experiments.curve_sections(result),
            Section("Weights", weights),
            *experiments.variation_sections(result),
            *experiments.parameter_sections(result),
            diagnostics_section(result),
        ]
    return [
        Section("Evidence", evidence),
        *sensitivity_sections(result),
        *agreement_sections(result),
        Section("Weights", weights),
        *variation_sections(result),
        *parameters_sections(result),
        diagnostics_section(result),
    ]


def sensitivity_sections(result: Result) -> list[Section]:
    table = sensitivity_table(result)
    if table is None:
        return []
    caption = (
        "Each hypothesis against the best, under each assumption. A sound winner is at 0 in every "
        "row."
    )
    wide = sensitivity_grid(result)
    shown = wide.reset_index(allow_duplicates=True)
    parts: list[Part] = [
        Picture(plot.sensitivity(result), caption, "sensitivity"),
        Table(shown, caption="Log Bayes factors", labels=wide.columns),
    ]
    if "rescaled" in table and not table["rescaled"].all():
        fixed = ", ".join(table["hypothesis"][~table["rescaled"]].unique())
        parts.append(f"Not rescaled, since its prior is not a set of fixed normals: {fixed}.")
    return [Section("Does the ranking depend on the assumptions?", parts)]


def _by_condition(result: Comparison) -> list[Table]:
    table = result.tables.get("conditions")
    if table is None or table["condition"].nunique() < 2:
        return []
    wide = table.pivot_table("log_evidence", "condition", "hypothesis", sort=False)
    shown = wide.reset_index(allow_duplicates=True)
    caption = "Log evidence of each condition on its own"
    return [] if wide.empty else [Table(shown, caption=caption, labels=wide.columns)]


def _weight_pictures(result: Comparison) -> list[Picture]:
    weights = result.tables["weights"]
    note = f"{INTERVALS} {OFF_THE_EDGE}" + heaviest_note(weights["constraint"].nunique())
    pictures = []
    for rank, name in enumerate(result.tables["comparison"]["hypothesis"], 1):
        caption = f"'{name}': each weight before and after learning. {note}"
        pictures.append(Picture(plot.weights(result, name), caption, f"weights-{rank}"))
    return pictures
