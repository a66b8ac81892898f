"""The report on a rating study."""

from bayesphon import plot
from bayesphon.plot.shapes import MOST_ROWS
from bayesphon.report.common import READING, diagnostics_section
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result

_FACTOR = "The factor's posterior, with its mean and central 95% interval. The prior is flat."
_PENALTIES = "Each word's mean rating against its penalty, with the least-squares line."
_EFFECTS = (
    "How far one violation lowers a rating. Dots are what the words that violate the constraint "
    "show, ± 2 rough standard errors; crosses are what the model predicts from its weight."
)


def sections(fit: Result) -> list[Section]:
    tables = fit.tables
    found = _factor_sections(fit) if "factors" in tables else []
    words = Table(tables["words"], "words", "Every word")
    if "constraints" in tables:
        scatter = Picture(plot.ratings(fit), _PENALTIES, "ratings")
        found += [Section("Ratings against penalties", [scatter, words]), _effects_section(fit)]
    else:
        figure = plot.observed_against_predicted(fit)
        scatter = Picture(figure, "One point for each word.", "observed-predicted")
        found.append(Section("Observed and predicted", [scatter, words]))
    parameters: list[Part] = [Table(tables["parameters"], "parameters")]
    if "spreads" in tables:
        caption = "How much participants' slopes differ"
        parameters.append(Table(tables["spreads"], "spreads", caption))
    return [*found, Section("Parameters", parameters), diagnostics_section(fit)]


def _factor_sections(fit: Result) -> list[Section]:
    tables = fit.tables
    picture = Picture(plot.factors(fit), _FACTOR, "factors")
    evidence: list[Part] = [READING, Table(tables["comparison"])]
    if "learner" in tables:
        evidence.append(Table(tables["learner"], caption="Under a bias in the learner"))
    return [
        Section("The factor", [picture, Table(tables["factors"])]),
        Section("Evidence", evidence),
    ]


def _effects_section(fit: Result) -> Section:
    table = fit.tables["constraints"]
    caption = _EFFECTS
    if len(table) > MOST_ROWS:
        caption += f" Only the {MOST_ROWS} most often violated are drawn."
    picture = Picture(plot.constraint_effects(fit), caption, "constraint-effects")
    listing = Table(table, "constraints", "Every violated constraint")
    return Section("The effect of each constraint", [picture, listing])
