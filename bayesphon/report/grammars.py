"""Reports on a grammar fitted to tableaux, and on its predictions."""

from bayesphon import plot
from bayesphon.plot.grammars import groupings
from bayesphon.report.common import (
    READING,
    agreement_sections,
    diagnostics_section,
    fit_figures,
    parameters_sections,
    variation_sections,
    weights_picture,
)
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result

_SHIFTS = (
    "A shift is how much more weight speakers give a constraint than the grammar does, once the "
    "temperature has allowed for responses being noisier all round. The temperature is the one "
    "that fits the median constraint, so that constraint's shift is often exactly 0. Constraints "
    "that do the same work share their shifts."
)


def fit_sections(fit: Result) -> list[Section]:
    tables = fit.tables
    weights = Table(tables["weights"], "weights")
    found = [Section("Weights", [weights_picture(fit), weights, fit_figures(fit)])]
    if "combinations" in tables:
        note = "The data fix these sums, though not the weights in them. Report the sums."
        sums = Table(tables["combinations"], "combinations")
        found.append(Section("What the data identify", [note, sums]))
    found += agreement_sections(fit) + variation_sections(fit)
    for by, name in groupings(fit).items():
        caption = f"A dot for each {by}'s mean weight, and a bar for the population's."
        picture = Picture(plot.group_weights(fit, by), caption, name.replace("_", "-"))
        table = Table(tables[name], name, "Every weight", labels=[by])
        found.append(Section(f"Weights by {by}", [picture, table]))
    if "modes" in tables:
        each_mode = ["mode", "log_posterior", "log_likelihood"]
        wide = tables["modes"].pivot_table("weight", each_mode, "constraint", sort=False)
        table = Table(wide.reset_index(allow_duplicates=True), "modes", labels=wide.columns)
        found.append(Section("Modes", [table]))
    return [*found, *parameters_sections(fit), diagnostics_section(fit)]


def prediction_sections(result: Result) -> list[Section]:
    found = _shift_sections(result) if "shifts" in result.tables else []
    found += agreement_sections(result) + variation_sections(result) + parameters_sections(result)
    found.append(Section("The grammar", [Table(result.tables["weights"], "weights")]))
    return found if result.posterior is None else [*found, diagnostics_section(result)]


def _shift_sections(result: Result) -> list[Section]:
    tables = result.tables
    caption = "Each shift's mean and 95% interval. Right of 0 is over-learned."
    picture = Picture(plot.shifts(result), caption, "shifts")
    parts: list[Part] = [_SHIFTS, picture, Table(tables["shifts"], "shifts")]
    further = {
        "group_shifts": "With one shift for each group",
        "combinations": "The sums of shifts that the responses identify",
    }
    parts += [Table(tables[name], name, text) for name, text in further.items() if name in tables]
    evidence = Section("Evidence", [READING, Table(tables["comparison"])])
    return [Section("Over- and under-learning", parts), evidence]
