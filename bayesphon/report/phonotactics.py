"""Reports on a phonotactic grammar, a chart, and scored words."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.charting import ChartResult
from bayesphon.analyses.scoring import Scores
from bayesphon.analyses.weighing import PhonotacticFit
from bayesphon.phonotactics import Constraint
from bayesphon.report import evaluations
from bayesphon.report.common import diagnostics_section, fit_figures, parameters_sections, weights_picture
from bayesphon.report.figures import GREY, plot
from bayesphon.report.page import Section, Table
from bayesphon.results import Result

_COUNTS = (
    "A fitted grammar expects about as many violations as there are. The prior holds weights down, so constraints "
    "with few or no exceptions lie a little to the right of the line."
)
_TESTS = (
    "The statistic is twice the log-likelihood that is lost when the constraint is removed and the other weights are "
    "fitted again. The p-value is from χ² with one degree of freedom. It is conservative for a weight that cannot be "
    "negative, but it does not allow for a constraint having been picked from many because it fits this lexicon."
)
_LISTING = "Heaviest first. 'Not' lists the segments that a class leaves out."
_BEFORE = (
    " 'Expected' is under the finished grammar. 'O/E before' is observed over expected just before the constraint was "
    "added, which is the figure to cite."
)
_TIERS = (
    "A tier keeps some segments and skips the rest, so that its constraints see distant segments as neighbours. The "
    "evidence is the log Bayes factor for the tier against local patterns alone, after paying for its description. "
    "The gain is the log-likelihood that is lost when its constraints go and the other weights are fitted again. "
    "New local constraints could win part of it back."
)
_CHART = (
    "A blank means that the feature does not apply. The chart has the values of the familiar classes, and beyond those "
    "only what it takes to single out each segment."
)
_ACROSS = 20  # segments in one table


def grammar_sections(fit: PhonotacticFit) -> list[Section]:
    weights = fit.tables["weights"]
    segments = [_segments_section(fit)] if "segments" in fit.tables else []
    if weights.empty:
        return segments
    found = [
        *(evaluations.sections(fit) if "evaluation" in fit.tables else []),
        *([Section("Tiers", [_TIERS, _tiers(fit)])] if "tiers" in fit.tables else []),
        Section("Weights", [weights_picture(fit, fit.grammar.names), fit_figures(fit)]),
        Section("Observed and expected violations", [plot(_counts, _COUNTS, weights)]),
    ]
    if (history := fit.tables.get("history")) is not None:
        picture = plot(_growth, "The fit as constraints were added and dropped.", history, fit.facts["n"])
        found.append(Section("The order of learning", [picture, Table(history, "history", "Every step")]))
    if "tests" in fit.tables:
        found.append(Section("Likelihood-ratio tests", [_TESTS, Table(fit.tables["tests"], "tests", "The tests")]))
    caption = _LISTING + _BEFORE * ("oe_before" in weights)
    listing = Section("Every constraint", [Table(_listing(fit), "weights", caption, False)])
    return [*found, *parameters_sections(fit), diagnostics_section(fit), listing, *segments]


def chart_sections(result: ChartResult) -> list[Section]:
    """Segments run across, as in a printed chart."""
    chart = result.chart
    values = chart.signs().T.replace({"-": "\u2212", "0": ""}).rename_axis(" ").reset_index()
    tables = [
        Table(values.iloc[:, [0, *range(first + 1, min(first + _ACROSS, len(chart.segments)) + 1)]], folded=False)
        for first in range(0, len(chart.segments), _ACROSS)
    ]
    return [Section("Features", [_CHART, *tables]), _segments_section(result)]


def _segments_section(result: Result) -> Section:
    return Section("Segments", [Table(result.tables["segments"], "segments", "Each segment, and words that have it")])


def _tiers(fit: PhonotacticFit) -> Table:
    table = fit.tables["tiers"].round({"evidence": 0, "gain": 0}).replace("", None).dropna(axis=1, how="all")
    table["class"] = table["class"].str.replace("-", "\u2212")  # a hyphen would break the line
    return Table(table, "tiers")


def score_sections(result: Scores) -> list[Section]:
    table = result.tables["scores"]
    meaning = "A penalty is the weighted sum of a word's violations. The log probability is among words of its length."
    picture = plot(_histogram, "How the penalties are spread.", table["penalty"])
    return [Section("Scores", [meaning, picture, Table(table, "scores", folded=False)])]


def _listing(fit: PhonotacticFit) -> pd.DataFrame:
    weights, exceptions = fit.tables["weights"], fit.tables["exceptions"]
    more = np.where(exceptions["words"] > 3, "\n(" + exceptions["words"].map("{:,}".format) + " words)", "")
    table = pd.DataFrame(
        {
            "constraint": [name.replace("][", "]\n[").replace(" (tier", "\n(tier") for name in fit.grammar.names],
            "segments": list(map(_segments, fit.grammar.constraints)),
            **weights.filter(["weight", "low", "high", "observed"]),
            "expected": weights["expected"].round(1),
            **weights.filter(["oe_before"]).rename(columns={"oe_before": "O/E before"}),
            "exceptions": exceptions["examples"].map(lambda text: "\n".join(text.split("; ")[:3])) + more,
        }
    )
    return table.sort_values("weight", ascending=False)


def _segments(constraint: Constraint) -> str:
    chart = constraint.chart
    everything = chart.tiers[constraint.tier].members & ~chart.boundary
    lines = []
    for members in constraint.sets:
        inside, outside = chart.symbols(members), chart.symbols(everything & ~members)
        shorter = "not " + " ".join(outside) if outside else "any"
        lines.append(f"{{{shorter if len(inside) > max(len(outside) + 1, 5) else ' '.join(inside)}}}")
    return "\n".join(lines)


def _counts(weights: pd.DataFrame) -> Figure:
    figure = Figure((4.6, 4.2))
    axes = figure.subplots()
    top = max(weights[["observed", "expected"]].to_numpy().max() * 1.5, 10)
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    axes.scatter(weights["expected"], weights["observed"], 14, alpha=0.6)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    axes.set(xlabel="expected violations", ylabel="observed violations", xlim=(-0.3, top), ylim=(-0.3, top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    return figure


def _growth(history: pd.DataFrame, words: float) -> Figure:
    figure = Figure((6.5, 2.8))
    axes = figure.subplots()
    axes.plot(history["constraints"], -history["log_likelihood"] / words)
    axes.set(xlabel="constraints", ylabel="nats a word (lower is better)")
    axes.locator_params(axis="x", integer=True)
    return figure


def _histogram(penalties: pd.Series) -> Figure:
    figure = Figure((6.5, 2.4))
    axes = figure.subplots()
    axes.hist(penalties, bins=30)
    axes.set(xlabel="penalty", ylabel="words")
    axes.locator_params(axis="y", integer=True)
    return figure
