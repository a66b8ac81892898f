"""What the results of all analyses of tableaux share, such as tableaux drawn for a paper."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.results import Result
from bayesphon.results.computation import (
    PARAMETERS,
    Inferred,
    estimation_sentences,
    evidence_sentences,
)
from bayesphon.results.parts import MOST_ROWS, Drawing, PaperTable, Part, Section, Table
from bayesphon.results.weights import weights_for_paper
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.agreement import cells_for_paper, cells_of, check_methods
from bayesphon.tableaux.summary.cells import KEPT_TABLEAUX, violation_column

_ALL_SHOWN = 12  # with more constraints, those that no candidate violates are left out
_FIGURES = ["frequency", "observed", "predicted", "typical"]
_LABELS = ["condition", "input", "output", "hidden"]
_HARMONY = "Weights are above, and harmony is minus the weighted sum of violations."
_SPREADS = (
    "A spread is a standard deviation: of one weight from person to person, or of the log odds "
    "between two candidates from item to item (in Noisy HG, of their difference in harmony). "
    "Constraints that do the same work share their spreads, so read those together."
)
# A paper has a model's predictions as tableaux, and its check in the methods.
MODEL_CAPTIONS = {
    "weights": "Constraint weights.",
    "parameters": PARAMETERS,
    "slopes": "The change in each weight for one unit of a covariate.",
    "spreads": "Standard deviations between participants, and between items.",
    "cells": "Observed and predicted shares.",
    "predictions": "",
    "pooled_tableaux": "",
    "check": "",
}


class TableauxAnalysis(Inferred):
    """A result that rests on a model of tableaux.

    Attributes:
        has_guessing: For the class, whether some of the predicted answers are guesses.
    """

    has_guessing: ClassVar[bool] = False

    @property
    def measure(self) -> str:
        """What a cell's mean is."""
        return "share"

    def stated(self) -> dict[str, Any]:
        return super().stated() | sentences.model_constants(self.settings)

    def cells(self, hypothesis: str | None = None, by: str | None = None) -> pd.DataFrame:
        """The pooled answers, with the predictions that the model is judged by."""
        return cells_of(self, hypothesis, by)

    def variation_methods(self) -> list[str]:
        return sentences.variation_methods(self)

    def inference_methods(self) -> list[str]:
        return estimation_sentences(self) + evidence_sentences(self) + check_methods(self)

    def paper_tables(self) -> list[PaperTable]:
        has_tableaux = "pooled_tableaux" in self.tables
        return super().paper_tables() + (self.drawn_tableaux() if has_tableaux else [])

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        if name == "weights":
            return [weights_for_paper(table)]
        return cells_for_paper(table) if name == "cells" else super().for_paper(name, table)

    def drawn_tableaux(self) -> list[PaperTable]:
        """One table for each set of weights that the result has."""
        rows = self.tables["pooled_tableaux"]
        return [weighted_tableaux("tableaux", self.caption(rows), rows, self.applied_weights())]

    def applied_weights(self) -> pd.Series:
        """Those that the predictions were made with, by constraint."""
        return self.tables["weights"].set_index("constraint")["weight"]

    def weights_notes(self) -> list[str]:
        """How those differ from the table `weights`."""
        return []

    def caption(self, rows: pd.DataFrame, whose: str = "") -> str:
        said = [f"Tableaux{whose}.", _HARMONY, *self.weights_notes()]
        if title := sentences.unusual_family(self):
            said.append(f"Probabilities are those of {title}.")
        if "low" in self.tables["weights"]:
            said.append("Weights and predictions are posterior means.")
        if "typical" in rows:
            said.append(
                "'Predicted' is the mean over the trials, with their own participants and "
                "covariates; 'typical' is for the weights above."
            )
        if self.settings.get("variation", {}).get("items"):
            said.append("Items' own effects are left out.")
        if self.has_guessing and "frequency" in rows:
            said.append("Predictions include guessing.")
        if "hidden" in rows:
            said.append("The shares are of outputs, with their hidden parses added up.")
        inputs = self.tables["predictions"]["input"].nunique()
        if rows["tableau"].max() >= KEPT_TABLEAUX or (
            not whose and inputs > rows["input"].nunique()
        ):
            said.append("Only the first tableaux are drawn.")
        return " ".join(said)


def variation_sections(result: Result) -> list[Section]:
    """The covariates' slopes, and how much people and items differ."""
    found = []
    if (slopes := result.tables.get("slopes")) is not None:
        note = "A slope is the change in a weight for each unit of the covariate."
        found.append(Section("Covariates", [note, Table(slopes, "slopes")]))
    if (spreads := result.tables.get("spreads")) is not None:
        parts: list[Part] = [_SPREADS]
        if 1 < len(spreads) <= MOST_ROWS and "hypothesis" not in spreads:
            caption = "How much people and items differ: means and 95% intervals."
            parts.append(Drawing("spreads", caption))
        parts.append(Table(spreads, "spreads"))
        found.append(Section("How much people and items differ", parts))
    return found


def weighted_tableaux(
    name: str, caption: str, rows: pd.DataFrame, weights: pd.Series
) -> PaperTable:
    violations = rows[list(map(violation_column, weights.index))].set_axis(weights.index, axis=1)
    figures = rows.filter(_FIGURES)
    if figures["observed"].isna().all():
        figures = figures.drop(columns=["frequency", "observed"], errors="ignore")
    if "hidden" in rows:
        figures = figures.mask(rows.duplicated(["tableau", "output"]), axis=0)
    figures.insert(0, "harmony", 0 - violations.to_numpy() @ weights.to_numpy())
    return drawn(name, caption, rows, violations, figures, weights)


def drawn(
    name: str,
    caption: str,
    rows: pd.DataFrame,
    violations: pd.DataFrame,
    figures: pd.DataFrame,
    weights: pd.Series | None = None,
) -> PaperTable:
    is_first = rows["tableau"] != rows["tableau"].shift()
    labels = rows.filter(_LABELS).rename(columns={"output": "candidate", "hidden": "parse"})
    for column in labels.columns.intersection(["condition", "input"]):
        labels[column] = labels[column].where(is_first, "")
    if violations.shape[1] > _ALL_SHOWN and not violations.any().all():
        violations = violations.loc[:, violations.any()]
        caption += " Constraints that no candidate violates are left out."
    marks = violations.astype(float).replace(0, np.nan)

    keys = labels.shape[1]
    places = range(keys, keys + marks.shape[1])
    above = {} if weights is None else dict(zip(places, weights[marks.columns], strict=True))
    values = pd.concat([labels, marks, figures], axis=1)
    return PaperTable(name, caption, values, places, above, set(np.flatnonzero(is_first)), keys)
