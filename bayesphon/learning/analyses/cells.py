"""A learning experiment's cells, and whether a learner's own prediction fits them.

The experiment is replicated with new participants and new items. Fitted ones would make up for
whatever the learner gets wrong, and put any hypothesis on the diagonal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.learning.answers.base import Answers
from bayesphon.learning.answers.choices import ChoiceAnswers, RateAnswers
from bayesphon.learning.answers.judgements import WordAnswers
from bayesphon.learning.answers.kinds import MARGINS, bands
from bayesphon.tableaux.indexing import renumbered
from bayesphon.tableaux.summary.cells import (
    BY_KIND,
    BY_PREFERENCE,
    BY_PROBABILITY,
    Cells,
    cells_by,
    choose_cells,
    profiles_of,
)

_OUTPUTS = {"binary": "yes", "choice": "word"}  # a rating has none
_DRAWS_A_CELL = 5  # with fewer replications than this, the cells' correlations are not used
_LEAST_SHRINKAGE = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Pooling:
    """Some answers, and the cells that they fall into."""

    answers: Answers
    cells: Cells

    @classmethod
    def of(cls, answers: Answers, column: str | None, learned: np.ndarray) -> "Pooling":
        """`learned` is what each condition's learners learn, on average over the hypotheses."""
        if isinstance(answers, WordAnswers):
            return cls(answers, _word_cells(answers, column))
        assert isinstance(answers, ChoiceAnswers)
        return cls(answers, _choice_cells(answers, column, learned))

    def means(self, values: np.ndarray) -> np.ndarray:
        """[..., cell] means of the elements' [..., element] mean answers."""
        return self._of_sums(values * self.answers.totals)

    def tables(
        self, predicted: np.ndarray, learner: np.ndarray, replicated: np.ndarray
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table `cells`, and a row of `check`. The replications are [draw, element] sums."""
        observed = self._of_sums(self.answers.sums)
        low, high = self._interval(observed)
        replications = self._of_sums(replicated)
        least, most = np.quantile(replications, INTERVAL, axis=0, method="nearest")
        table = self.cells.labels.assign(
            answers=self._sizes,
            observed=observed,
            observed_low=low,
            observed_high=high,
            predicted=self.means(predicted),
            learner=self.means(learner),
            predictive_low=least,
            predictive_high=most,
        )
        beyond = np.abs(table["learner"] - table["learner"].clip(low, high))
        check = {
            "p": _p_value(observed, replications),
            "replications": len(replications),
            "cells": len(table),
            "outside": int(np.sum((observed < least - _ROUNDING) | (observed > most + _ROUNDING))),
            "beyond": beyond.mean() / self.answers.span,
            "weak": self._weakness(),
        }
        return table, check

    @cached_property
    def _members(self) -> sparse.csr_array:
        cells = self.cells
        entries = (np.ones(len(cells.cell)), (cells.cell, cells.outcomes))
        return sparse.csr_array(entries, (len(cells.labels), len(self.answers.table)))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return self._members @ self.answers.totals

    def _of_sums(self, sums: np.ndarray) -> np.ndarray:
        return (self._members @ sums.T).T / self._sizes

    def _interval(self, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each cell's mean over participants. A share's is Wilson's (1927) score interval."""
        answers = self.answers
        if isinstance(answers, RateAnswers):
            squares = self._members @ answers.table["se"].fillna(0).to_numpy() ** 2
            margin = ndtri(INTERVAL[1]) * np.sqrt(squares) / self._sizes
            return np.maximum(observed - margin, 0), np.minimum(observed + margin, 1)
        variance, clusters = self._between_people(observed)
        z = np.where(clusters > 1, stdtrit(np.maximum(clusters - 1, 1), INTERVAL[1]), np.nan)
        if answers.measure == "rating":
            margin = z * np.sqrt(variance)
            return observed - margin, observed + margin
        binomial = observed * (1 - observed)
        size = self._sizes
        if "participant" in answers.table:
            differ = variance * size > binomial + _ROUNDING
            size = np.where(differ, binomial / np.where(differ, variance, 1), size)
            z = np.nan_to_num(z, nan=ndtri(INTERVAL[1]))
        else:
            z = ndtri(INTERVAL[1])
        extra = z**2 / size
        centre = (observed + extra / 2) / (1 + extra)
        margin = np.sqrt(extra * (binomial + extra / 4)) / (1 + extra)
        return np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)

    def _between_people(self, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance of each cell's mean, and how many people, or else elements, it is from."""
        answers = self.answers
        elements, cell, _ = self.cells
        people = answers.table.get("participant", answers.table.index.to_series())
        residual = answers.sums[elements] - observed[cell] * answers.totals[elements]
        by_person = pd.Series(residual).groupby([cell, people.to_numpy()[elements]]).sum()
        squares = (by_person**2).groupby(level=0)
        clusters = squares.size().to_numpy()
        correction = clusters / np.maximum(clusters - 1, 1)
        return correction * squares.sum().to_numpy() / self._sizes**2, clusters

    def _weakness(self) -> str:
        """What could make up for a miss, so that the check can hardly fail: "tau" or "items"."""
        answers = self.answers
        if isinstance(answers, RateAnswers):
            return "tau"
        if answers.variation.items is None:
            return ""
        items = answers.table[answers.variation.items].iloc[self.cells.outcomes]
        return "items" if items.groupby(self.cells.cell).nunique().median() < 2 else ""


def _word_cells(answers: WordAnswers, column: str | None) -> Cells:
    table = answers.table
    label = table[column or "kind"]
    rows = table[["condition"]].assign(
        label=label, input=table["word"], output=_OUTPUTS.get(answers.scale.name, "")
    )
    everything = np.arange(len(rows))
    return cells_by(column or BY_KIND, everything, rows, renumbered(label), np.zeros(len(rows)))


def _choice_cells(answers: ChoiceAnswers, column: str | None, learned: np.ndarray) -> Cells:
    tableaux = answers.tableaux
    if isinstance(answers, RateAnswers):
        column = column or "input"
        tableaux = tableaux.with_frequency(answers.totals)
    cells = choose_cells(tableaux, profiles_of(tableaux), np.zeros(len(answers.table)), column)
    if cells.labels["pooled_by"][0] == BY_PROBABILITY:  # that differs between the hypotheses
        return _preferred(answers, learned)
    kept = answers.totals[cells.outcomes] > 0  # not the rates that go unreported
    used, cell = np.unique(cells.cell[kept], return_inverse=True)
    return Cells(cells.outcomes[kept], cell, cells.labels.iloc[used].reset_index(drop=True))


def _preferred(answers: ChoiceAnswers, learned: np.ndarray) -> Cells:
    """In each tableau the candidate that learners come to prefer, by how clearly they do."""
    tableaux = answers.tableaux
    condition = renumbered(answers.table["condition"])
    harmony = -(tableaux.violations[tableaux.first_rows] * learned[condition]).sum(axis=1)
    by_tableau = pd.Series(harmony).groupby(tableaux.outcome_tableau)
    best = by_tableau.idxmax().to_numpy()
    best = best[answers.totals[best] > 0]
    margin = (harmony - by_tableau.transform("mean").to_numpy())[best]
    label = bands(margin, condition[best], MARGINS)
    rows = answers.table.iloc[best].reset_index(drop=True).assign(label=label, output="")
    return cells_by(BY_PREFERENCE, best, rows, renumbered(label), np.zeros(len(best)))


def _p_value(observed: np.ndarray, replications: np.ndarray) -> float:
    """The share of [draw, cell] replications that lie as far from their middle as the data do.

    The distance is Mahalanobis's, since people move many cells together. The data count as one
    more replication, so that a true model's are like the others.
    """
    together = np.vstack([observed, replications])
    centred = together - together.mean(axis=0)
    scores = centred / np.maximum(centred.std(axis=0), _ROUNDING)
    draws, cells = scores.shape
    shrinkage = _LEAST_SHRINKAGE + _DRAWS_A_CELL * cells / draws
    weighted = scores
    if shrinkage < 1:
        correlation = (1 - shrinkage) * scores.T @ scores / draws + shrinkage * np.eye(cells)
        weighted = np.linalg.solve(correlation, scores.T).T
    distances = (scores * weighted).sum(axis=1)
    return float(np.mean(distances[1:] >= distances[0] - _ROUNDING))
