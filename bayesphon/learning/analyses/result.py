"""Hypotheses about a learner, ranked by a learning experiment: the result and its report."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesphon.learning.analyses import findings, methods
from bayesphon.learning.analyses.findings import fits, is_rated, short_names
from bayesphon.results import Result
from bayesphon.results.comparison import sensitivity_sections, sensitivity_sentences, verdict
from bayesphon.results.computation import diagnostics_section
from bayesphon.results.parts import Drawing, Part, Section, Table
from bayesphon.tableaux.analyses.compare import TableauxComparison
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.agreement import (
    PREDICTIVE_RANGE,
    best_hypothesis,
    of_hypothesis,
    pooled,
    pooling,
    without_mirrors,
)

MOST_KINDS = 24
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


class ExperimentComparison(TableauxComparison):
    """A `Comparison` of learners, by the responses after training.

    It also has the table `conditions`, and as they apply `bias`, `apart` and `curves`. Under a
    hypothesis, `posterior` has a node for each set of conditions that was sampled apart.
    """

    captions: ClassVar[Mapping[str, str]] = {
        **TableauxComparison.captions,
        "conditions": "The conditions. A log evidence is that of the condition on its own.",
        "bias": "How many times wider each group's sigma is than the first prior has it: medians.",
        "apart": "Hypotheses ranked by evidence, if no conditions share their exposure or noise.",
        "curves": "",
    }
    has_guessing = True

    @property
    def measure(self) -> str:
        return "rating" if is_rated(self) else "share"

    def cells(self, hypothesis: str | None = None, by: str | None = None) -> pd.DataFrame:
        if by is None:
            return _as_judged(super().cells(hypothesis))
        predictions = of_hypothesis(self, "predictions", hypothesis)
        assert predictions is not None
        own = predictions.drop(columns=["without_item", *PREDICTIVE_RANGE], errors="ignore")
        return pooled(_as_judged(own).assign(output=predictions.get("output", "")), by)

    def findings(self) -> list[str]:
        """Sentences on whether learners are biased, by how much, and under what assumptions."""
        return [
            *findings.warning(self),
            verdict(self.tables["comparison"], "responses"),
            *findings.bias_sentences(self),
            *findings.fit_sentences(self),
            *findings.sharing_sentences(self, compared=True),
            *sensitivity_sentences(self),
            *findings.exposure_sentences(self),
            *findings.native_sentences(self),
            *sentences.family_sentences(self),
            *sentences.variation_sentences(self),
        ]

    def methods(self) -> list[str]:
        return methods.comparison(self)

    def sections(self) -> list[Section]:
        reading, ranking, bars = self.evidence_parts()
        evidence = [reading, ranking, *by_condition(self), bars, *_apart_parts(self)]
        return [
            *_fit_sections(self),
            *_bias_sections(self),
            Section("Evidence", evidence),
            *sensitivity_sections(self),
            *_curve_sections(self),
            self.weights_section(),
            *_variation_sections(self),
            *_parameter_sections(self),
            diagnostics_section(self),
        ]


def drawn_cells(result: Result) -> pd.DataFrame:
    """Every hypothesis' cells that say something of their own, each with a `name`."""
    each = result.tables["cells"].groupby("hypothesis", sort=False)
    cells = pd.concat(without_mirrors(own) for _, own in each)
    names = short_names(cells)
    if "word" in result.tables["predictions"]:  # trials come in any order, unlike tableaux
        condition, _ = pd.factorize(cells["condition"])
        cells = cells.iloc[np.lexsort((names.to_numpy(str), condition))]
    cells = cells.assign(name=names)
    return cells[cells["name"].isin(cells["name"].unique()[:MOST_KINDS])]


def by_condition(result: Result) -> list[Table]:
    table = result.tables.get("conditions")
    if table is None or table["condition"].nunique() < 2:
        return []
    wide = table.pivot_table("log_evidence", "condition", "hypothesis", sort=False)
    shown = wide.reset_index(allow_duplicates=True)
    caption = "Log evidence of each condition on its own"
    return [] if wide.empty else [Table(shown, caption=caption, labels=wide.columns)]


def _as_judged(table: pd.DataFrame) -> pd.DataFrame:
    """A hypothesis about learning is judged by what its learner predicts."""
    return table.assign(predicted=table["learner"]).drop(columns="learner")


def _fit_sections(result: Result) -> list[Section]:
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
        Drawing("conditions", caption),
        _CHECK,
        Table(table.rename(columns={"miss": "mean_miss"})),
        Drawing("observed_against_predicted", scatter, "observed-predicted"),
        Table(cells.drop(columns=["pooled_by", "group", "inputs"]), "cells", "The cells", True),
    ]
    return [Section("What people did, and what each learner would", parts)]


def _bias_sections(result: Result) -> list[Section]:
    if "bias" not in result.tables:
        return []
    caption = "Each group's ratio before and after seeing the responses: medians and 95% intervals."
    parts: list[Part] = [
        _BIAS,
        Table(result.tables["bias"], "bias"),
        Drawing("bias", caption),
    ]
    return [Section("How large is the bias?", parts)]


def _apart_parts(result: Result) -> list[Part]:
    table = result.tables.get("apart")
    return [] if table is None else [_APART, Table(table, "apart", "With every condition apart")]


def _curve_sections(result: Result) -> list[Section]:
    if "curves" not in result.tables:
        return []
    caption = (
        f"What the learner of '{best_hypothesis(result)}' would answer after less training, or "
        "more, with the 95% range for new people and items. Markers are what was observed."
    )
    return [Section("Learning curves", [Drawing("learning_curves", caption)])]


def _variation_sections(result: Result) -> list[Section]:
    spreads = result.tables.get("spreads")
    if spreads is None:
        return []
    if spreads["condition"].nunique() == 1:
        spreads = spreads.drop(columns="condition")
    table = Table(spreads.rename(columns={"constraint": "in"}), "spreads")
    return [Section("How much people and items differ", [_SPREADS, table])]


def _parameter_sections(result: Result) -> list[Section]:
    return [
        Section("Other parameters", [_PARAMETERS, Table(result.tables["parameters"], "parameters")])
    ]
