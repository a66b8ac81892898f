"""The sections of a learning experiment's report."""

from bayesphon import plot
from bayesphon.learning.analyses.findings import fits, is_rated
from bayesphon.plot.experiments import MOST_KINDS, drawn_cells
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result
from bayesphon.tableaux.analyses.agreement import best_hypothesis, pooling

_CHECK = (
    "A learner's prediction is for new people and new items, since fitted ones would make up for "
    "whatever it gets wrong. The check simulates the experiment again many times, and p is the "
    "share of those that lie as far out as the real one. A hypothesis is a poor fit if that is "
    "under .05, or if its learner lies far outside the observed intervals."
)
_BIAS = (
    "A constraint with a wider sigma is learned more readily. A ratio of 1 is no bias beyond the "
    "first prior's; at a ratio of 3, the group's weights first move as if their training counted 9 "
    "times as much."
)
_APART = (
    "With every condition apart, each can have any level of learning, so only the pattern of "
    "answers within a condition counts as evidence."
)
_SPREADS = (
    "A spread is a standard deviation, in log odds or else in units of the ratings' scale. People "
    "differ in how much they learn, and in how they generalise: along the contrasts that the "
    "hypotheses make among the test items. In judgements they also have their own threshold."
)
_PARAMETERS = (
    "An exposure or a ratio is given as its median, and the others as means. A lapse is a guess. A "
    "slope turns a word's log probability into its goodness."
)


def fit_sections(result: Result) -> list[Section]:
    """The paper's figure, and how well each learner fits."""
    cells = result.tables["cells"]
    what = "mean ratings" if is_rated(result) else "rates"
    caption = (
        f"Observed {what} with 95% intervals, beside what each hypothesis' learner predicts. "
        f"Answers are pooled by {pooling(cells)}."
    )
    drawn = drawn_cells(result)
    if drawn["name"].str.contains(r"\(\+\d+\)").any():
        caption += " (+n) counts further words or inputs of the same kind."
    if drawn["name"].nunique() == MOST_KINDS:
        caption += f" At most {MOST_KINDS} kinds are drawn."
    scatter = (
        "The same cells. A perfect learner puts all on the line. A bar is the 95% range of new "
        "experiments, so a cell fits if it crosses."
    )
    table = fits(result).reset_index()
    p = table["p"].map("{:.3f}".format)
    table["p"] = p.mask(table["p"] == 0, table.pop("least_p").map("< {:.1g}".format))
    table["fit"] = table.pop("poor").map({True: "poor", False: "not shown to be poor"})
    parts: list[Part] = [
        Picture(plot.conditions(result), caption, "conditions"),
        _CHECK,
        Table(table.rename(columns={"miss": "mean_miss"})),
        Picture(plot.observed_against_predicted(result), scatter, "observed-predicted"),
        Table(cells.drop(columns=["pooled_by", "group", "inputs"]), "cells", "The cells", True),
    ]
    return [Section("What people did, and what each learner would", parts)]


def bias_sections(result: Result) -> list[Section]:
    if "bias" not in result.tables:
        return []
    caption = "Each group's ratio before and after seeing the responses: medians and 95% intervals."
    parts: list[Part] = [
        _BIAS,
        Table(result.tables["bias"], "bias"),
        Picture(plot.bias(result), caption, "bias"),
    ]
    return [Section("How large is the bias?", parts)]


def apart_parts(result: Result) -> list[Part]:
    table = result.tables.get("apart")
    return [] if table is None else [_APART, Table(table, "apart", "With every condition apart")]


def curve_sections(result: Result) -> list[Section]:
    if "curves" not in result.tables:
        return []
    caption = (
        f"What the learner of '{best_hypothesis(result)}' would answer after less training, or "
        "more, with the 95% range for new people and items. Markers are what was observed."
    )
    return [
        Section(
            "Learning curves", [Picture(plot.learning_curves(result), caption, "learning-curves")]
        )
    ]


def variation_sections(result: Result) -> list[Section]:
    spreads = result.tables.get("spreads")
    if spreads is None:
        return []
    if spreads["condition"].nunique() == 1:
        spreads = spreads.drop(columns="condition")
    table = Table(spreads.rename(columns={"constraint": "in"}), "spreads")
    return [Section("How much people and items differ", [_SPREADS, table])]


def parameter_sections(result: Result) -> list[Section]:
    return [
        Section("Other parameters", [_PARAMETERS, Table(result.tables["parameters"], "parameters")])
    ]
