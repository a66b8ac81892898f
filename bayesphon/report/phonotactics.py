"""Reports on a phonotactic grammar, a chart, and scored words."""

import math

import numpy as np
import pandas as pd

from bayesphon import plot
from bayesphon.phonotactics.analyses.chart import ChartResult
from bayesphon.phonotactics.analyses.weigh import PhonotacticFit
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.report import evaluations
from bayesphon.report.common import (
    diagnostics_section,
    fit_figures,
    parameters_sections,
    weights_picture,
)
from bayesphon.report.page import Picture, Section, Table
from bayesphon.results import Result

_COUNTS = (
    "A fitted grammar expects about as many violations as there are. The prior holds weights down, "
    "so constraints with few or no exceptions lie a little to the right of the line."
)
_GROWTH = "The fit as constraints were added and dropped."
_TESTS = (
    "The statistic is twice the log-likelihood that is lost when the constraint is removed and the "
    "other weights are fitted again. The p-value is from χ² with one degree of freedom. It is "
    "conservative for a weight that cannot be negative, but it does not allow for a constraint "
    "having been picked from many because it fits this lexicon."
)
_LISTING = "Heaviest first. 'Not' lists the segments that a class leaves out."
_BEFORE = (
    "'Expected' is under the finished grammar. 'O/E before' is observed over expected just before "
    "the constraint was added, which is the figure to cite."
)
_TIERS = (
    "A tier keeps some segments and skips the rest, so that its constraints see distant segments "
    "as neighbours. The evidence is the log Bayes factor for the tier against local patterns "
    "alone, after paying for its description. The gain is the log-likelihood that is lost when its "
    "constraints go and the other weights are fitted again. New local constraints could win part "
    "of it back."
)
_CHART = (
    "A blank means that the feature does not apply. The chart has the values of the familiar "
    "classes, and beyond those only what it takes to single out each segment."
)
_SCORES = (
    "A penalty is the weighted sum of a word's violations. The log probability is among words of "
    "its length."
)
_MINUS = "\u2212"  # a hyphen would break the line
_ACROSS = 24  # segments in one table
_EXAMPLES = 3
_SHORT_CLASS = 5  # segments; such a class is listed even if its complement is shorter


def grammar_sections(fit: PhonotacticFit) -> list[Section]:
    tables = fit.tables
    segments = [_segments_section(fit)] if "segments" in tables else []
    if tables["weights"].empty:
        return segments
    found = evaluations.sections(fit) if "evaluation" in tables else []
    if "tiers" in tables:
        found.append(Section("Tiers", [_TIERS, _tiers(fit)]))
    found.append(Section("Weights", [weights_picture(fit), fit_figures(fit)]))
    counts = Picture(plot.violations(fit), _COUNTS, "violations")
    found.append(Section("Observed and expected violations", [counts]))
    if "history" in tables:
        growth = Picture(plot.growth(fit), _GROWTH, "growth")
        steps = Table(tables["history"], "history", "Every step")
        found.append(Section("The order of learning", [growth, steps]))
    if "tests" in tables:
        tests = Table(tables["tests"], "tests", "The tests")
        found.append(Section("Likelihood-ratio tests", [_TESTS, tests]))
    caption = f"{_LISTING} {_BEFORE}" if "oe_before" in tables["weights"] else _LISTING
    listing = Section("Every constraint", [Table(_listing(fit), "weights", caption, False)])
    return [*found, *parameters_sections(fit), diagnostics_section(fit), listing, *segments]


def chart_sections(result: ChartResult) -> list[Section]:
    values = printed_chart(result)
    count = math.ceil(values.shape[1] / _ACROSS)
    tables = []
    for segments in np.array_split(np.arange(values.shape[1]), count):
        block = values.iloc[:, segments]
        tables.append(Table(block.reset_index(), folded=False, labels=block.columns))
    return [Section("Features", [_CHART, *tables]), _segments_section(result)]


def printed_chart(result: ChartResult) -> pd.DataFrame:
    """A row for each feature, and the segments across."""
    signs = result.chart.signs().T
    return signs.replace({"-": _MINUS, "0": ""}).rename_axis(" ")


def score_sections(result: Result) -> list[Section]:
    picture = Picture(plot.penalties(result), "How the penalties are spread.", "penalties")
    table = Table(result.tables["scores"], "scores", folded=False)
    return [Section("Scores", [_SCORES, picture, table])]


def _segments_section(result: Result) -> Section:
    table = Table(result.tables["segments"], "segments", "Each segment, and words that have it")
    return Section("Segments", [table])


def _tiers(fit: PhonotacticFit) -> Table:
    table = fit.tables["tiers"].round({"evidence": 0, "gain": 0})
    table = table.replace("", None).dropna(axis=1, how="all")
    table["class"] = table["class"].str.replace("-", _MINUS)
    return Table(table, "tiers")


def _listing(fit: PhonotacticFit) -> pd.DataFrame:
    weights = fit.tables["weights"]
    exceptions = fit.tables["exceptions"]
    names = [name.replace("][", "]\n[").replace(" (tier", "\n(tier") for name in fit.grammar.names]
    columns = {
        "constraint": names,
        "segments": list(map(_segments, fit.grammar.constraints)),
        **weights.filter(["weight", "low", "high", "observed"]),
        "expected": weights["expected"].round(1),
        **weights.filter(["oe_before"]),
        "exceptions": list(map(_exceptions, exceptions["examples"], exceptions["words"])),
    }
    return pd.DataFrame(columns).sort_values("weight", ascending=False)


def _exceptions(examples: str, words: int) -> str:
    lines = examples.split("; ")[:_EXAMPLES]
    if words > _EXAMPLES:
        lines.append(f"({words:,} words)")
    return "\n".join(lines)


def _segments(constraint: Constraint) -> str:
    """A line for each matrix, with its segments or, if that is shorter, those that it lacks."""
    chart = constraint.chart
    everything = chart.tiers[constraint.tier].members & ~chart.boundary
    lines = []
    for members in constraint.sets:
        inside = chart.symbols(members)
        outside = chart.symbols(everything & ~members)
        if len(inside) <= max(len(outside) + 1, _SHORT_CLASS):
            listed = " ".join(inside)
        else:
            listed = "not " + " ".join(outside) if outside else "any"
        lines.append(f"{{{listed}}}")
    return "\n".join(lines)
