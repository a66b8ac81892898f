"""Rows that are no candidates: totals, means and weights."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table

_SUMMARY = re.compile(
    r"((grand|sub|column)[ -]?)?totals?|sums?|[σ∑]|all|n|means?|averages?|avg|weights?|w"
)
_ONLY_SUMMARY = re.compile(r".*totals?|weights?|average")  # the others are also likely candidates
# Below these, a candidate may well have the sum of the others by chance.
_LEAST_TERMS = 3
_LEAST_TOTAL = 10
_LEAST_VIOLATIONS = 5
_LEAST_ROWS = 4


class _Suspect(NamedTuple):
    row: int
    problem: str


def refuse_summaries(
    table: Table, rows: pd.DataFrame, inputs: np.ndarray, frequency: np.ndarray, values: np.ndarray
) -> None:
    """Refuse a row of totals, means or weights. `values` are the other numeric columns."""
    for row, problem in _Search(table, rows, inputs, frequency, values).suspects():
        output = rows["output"][row]
        if not output.startswith("["):
            raise InputError(
                f"{table.place(row, 'output')}: the row '{output}' {problem}, so it seems to be "
                f"no candidate. Remove it; or, if it is one, write it as [{output}]."
            )


class _Search:
    """A table's rows, and which of them seem to sum up others."""

    def __init__(
        self,
        table: Table,
        rows: pd.DataFrame,
        inputs: np.ndarray,
        frequency: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self._table = table
        self._rows = rows
        self._inputs = inputs
        self._frequency = frequency
        self._values = values
        self._several_inputs = inputs.max() > 0
        self._edges = {0, len(rows) - 1}
        self._column_totals = values.sum(axis=0)
        self._terms = np.count_nonzero(frequency) - 1  # that a sum of the frequencies would have
        # A row with the sum of the other frequencies has half of the whole.
        has_half = np.isclose(2 * frequency, frequency.sum(), rtol=1e-3)
        self._sums_frequencies = (frequency > 0) & has_half

    def suspects(self) -> Iterator[_Suspect]:
        with_half = np.flatnonzero(self._sums_frequencies).tolist()
        for row in sorted(self._edges.union(with_half)):
            if problem := self._problem(row):
                yield _Suspect(row, problem)
        yield from self._subtotals()

    def _problem(self, row: int) -> str:
        """Why a row seems to sum up the whole table, if it does."""
        own = self._values[row]
        frequency = self._frequency[row]
        others = self._column_totals - own
        summed = self._summed_columns(row, others)
        sums_columns = 2 * summed.sum() > np.count_nonzero(others)
        sums_frequencies = self._sums_frequencies[row]
        output = self._rows["output"][row].casefold().rstrip(":")
        named = bool(_SUMMARY.fullmatch(output)) and not self._is_in_input(output, row)

        if sums_frequencies and self._terms > 1:
            least_terms = _LEAST_TERMS - 1 if self._several_inputs else _LEAST_TERMS
            if named or (sums_columns and self._terms >= least_terms):
                return "has the sums of all the other rows"
        if row not in self._edges:
            return ""
        beyond_chance = self._terms >= _LEAST_TERMS and frequency >= _LEAST_TOTAL
        if sums_frequencies and beyond_chance and self._several_inputs and row > 0:
            return "has the sum of all the other frequencies"
        if sums_columns and not frequency and len(self._rows) >= _LEAST_ROWS:
            large = self._several_inputs and np.abs(own[summed]).sum() >= _LEAST_VIOLATIONS
            only_sums = (summed == (own != 0)).all()
            if named or (large and only_sums):
                return "has the sums of all the other rows"
        if named and _ONLY_SUMMARY.fullmatch(output):
            return "is named like a summary"
        if self._is_unlike_the_rest(row, named):
            return "has numbers unlike any other row's, as weights or means do"
        return ""

    def _summed_columns(self, row: int, others: np.ndarray) -> np.ndarray:
        """Where a row has the sum of the `others`, or else their sum weighted by frequency."""
        own = self._values[row]
        summed = np.isclose(own, others, atol=0)
        if self._sums_frequencies[row]:
            weighted = self._frequency @ self._values - self._frequency[row] * own
            summed |= np.isclose(own, weighted, atol=0)
        return summed & (own != 0)

    def _is_in_input(self, output: str, row: int) -> bool:
        """A candidate that is part of its input is a form, whatever else it spells."""
        return output in self._rows["input"][row].casefold()

    def _is_unlike_the_rest(self, row: int, named: bool) -> bool:
        if len(self._values) < _LEAST_ROWS:
            return False
        own = self._values[row]
        fractional = own % 1 != 0
        unobserved = not self._frequency[row]
        only_blank = self._has_only_blank_frequency(row)
        if fractional.any():
            rest = np.delete(self._values, row, axis=0)
            if (rest[:, fractional] % 1).any():
                return False
            if named or fractional.sum() > 1:
                return True
            return unobserved and bool(own.all() or only_blank)
        if unobserved and (named or only_blank):
            rest = np.delete(self._values, row, axis=0)
            mostly_filled = 2 * np.count_nonzero(own) > len(own)
            largest = np.abs(own) > np.abs(rest).max(axis=0)
            return bool(mostly_filled and largest.any())
        return False

    def _has_only_blank_frequency(self, row: int) -> bool:
        """Whether it is the one row whose frequency is blank."""
        if "frequency" not in self._table:
            return False
        blanks = np.flatnonzero(self._table.text("frequency") == "")
        return blanks.tolist() == [row]

    def _subtotals(self) -> Iterator[_Suspect]:
        """A row with half of its tableau's frequency: in every tableau, or named as a total."""
        inputs = self._inputs
        frequency = self._frequency
        observed = frequency > 0
        terms = np.bincount(inputs, observed)[inputs] - 1
        totals = np.bincount(inputs, frequency)[inputs]
        halves = np.flatnonzero(observed & np.isclose(2 * frequency, totals))
        outputs = self._rows["output"].to_numpy(object)
        for output, found in pd.Series(halves).groupby(outputs[halves]):
            rows = found.to_numpy()
            first = int(rows[0])
            name = output.casefold()
            if not (terms[rows] > 1).any() or self._is_in_input(name, first):
                continue
            suspect = _Suspect(first, "has the sum of the other frequencies in its tableau")
            in_every_tableau = self._several_inputs and len(rows) == inputs.max() + 1
            if _ONLY_SUMMARY.fullmatch(name):
                yield suspect
            elif in_every_tableau:
                by_input = pd.DataFrame(self._values).groupby(inputs).sum().to_numpy()
                sums_columns = np.allclose(2 * self._values[rows], by_input[inputs[rows]])
                if sums_columns or _SUMMARY.fullmatch(name):
                    yield suspect
