"""Columns that are no constraints: row numbers, labels, totals, probabilities and measurements.

Their values decide. A header only tips the balance, where a real constraint could have the same
values.
"""

from collections.abc import Sequence

import numpy as np

from bayesphon.files.grid import ROW_NUMBERS
from bayesphon.tableaux.indexing import first_of_each, places_within
from bayesphon.tableaux.slips.column import FEW, Column, Verdict
from bayesphon.tableaux.slips.stray_sums import sum_verdicts

DECLARED = " (constraint)"  # a header that ends so is taken at its word
LABEL = "a label of whole tableaux"

_LONG = 6  # rows; that many do not count upwards by chance
_LARGE = 20.0  # times the other columns' values
# How far a tableau's rounded values may miss their total.
_PROBABILITY_SLACK = 0.021
_PERCENTAGE_SLACK = 2
_FREQUENCY_SLACK = 0.01  # as a share of it


class Inspection:
    """The numeric columns of some tableaux, and what each of them seems to be."""

    def __init__(
        self, columns: Sequence[Column], tableau: np.ndarray, frequency: np.ndarray
    ) -> None:
        self._columns = [column for column in columns if column.levels.any()]
        self._tableau = tableau
        self._first_rows = first_of_each(tableau)
        self._several_tableaux = len(self._first_rows) > 1
        self._totals = np.bincount(tableau, frequency)
        self._place = places_within(tableau)

    def verdicts(self) -> dict[str, Verdict]:
        """For each column that is, or may be, no constraint."""
        labels = {}
        for column in self._columns:
            verdict = self._row_numbers(column) or self._label(column)
            verdict = verdict or self._candidate_numbers(column)
            if verdict:
                labels[column.name] = verdict
        rest = [column for column in self._columns if column.name not in labels]
        doubted = {}
        for column in rest:
            if reason := self._shares(column) or self._measure(column, rest):
                doubted[column.name] = column.doubted(reason)
        sums = sum_verdicts(rest)
        if doubted:  # a doubtful column could make a real constraint look like a sum
            sums = {name: verdict for name, verdict in sums.items() if name in doubted}
        return labels | doubted | sums

    def _is_constant(self, column: Column) -> bool:
        """Within every tableau."""
        heads = column.values[self._first_rows]
        return bool((column.values == heads[self._tableau]).all())

    def _row_numbers(self, column: Column) -> Verdict | None:
        size = len(column.values)
        has_repeats = len(column.levels) < size
        if has_repeats or not column.is_whole or column.lowest < 0:
            return None
        steps = np.diff(column.values)
        consecutive = column.highest - column.lowest == size - 1  # in any order
        ordered = consecutive or (steps > 0).all()
        positive = column.lowest > 0
        beyond_chance = size >= _LONG and self._several_tableaux
        certain = Verdict(ROW_NUMBERS, certain=True)
        likely = Verdict("numbers the rows")

        if column.named_as_constraint:
            return likely if beyond_chance and consecutive else None
        if column.named_as_label and (column.leads or (size > 3 and self._several_tableaux)):
            return certain
        if beyond_chance and consecutive:
            return certain
        if ordered and column.leads and size > 2 and positive:
            return certain
        if beyond_chance and column.leads:
            return Verdict("has another number in each row")
        if (steps == 1).all() and size > 2 and (positive or self._several_tableaux):
            return likely
        return likely if beyond_chance and ordered else None

    def _label(self, column: Column) -> Verdict | None:
        if column.named_as_constraint:
            return None
        heads = np.abs(column.values[self._first_rows])
        if self._is_constant(column):
            return self._constant_label(column, heads)
        return self._label_written_once(column, heads) or self._block_numbers(column)

    def _constant_label(self, column: Column, heads: np.ndarray) -> Verdict | None:
        """Such a column changes no probability, but it may be a real constraint."""
        if column.presented_as_label:
            return Verdict(LABEL, certain=True)
        distinct = np.unique(heads)
        unlike_violations = not column.is_whole or distinct[-1] > FEW
        is_numbering = len(distinct) > 1 and _counts_from_one(distinct)
        if self._several_tableaux and (unlike_violations or is_numbering or _all_differ(heads)):
            return Verdict(LABEL, certain=True)
        return None

    def _label_written_once(self, column: Column, heads: np.ndarray) -> Verdict | None:
        """Like the input, a label may stand in each tableau's first row alone."""
        only_in_heads = heads.all() and np.count_nonzero(column.values) == len(heads)
        if not (only_in_heads and self._several_tableaux):
            return None
        if _counts_from_one(heads):
            if column.presented_as_label:
                return Verdict(LABEL, certain=True)
            if _all_differ(heads):
                return Verdict("numbers the tableaux")
        if column.leads and _all_differ(heads):
            return Verdict("has another number for each tableau")
        return None

    def _block_numbers(self, column: Column) -> Verdict | None:
        beyond_chance = len(column.levels) > 2 and len(column.values) >= _LONG
        if not (beyond_chance and column.counts_runs):
            return None
        block_sizes = np.bincount(column.values.astype(int))[1:]
        if block_sizes.min() > 1 and (column.lowest > 0 or self._several_tableaux):
            return Verdict(
                "numbers blocks of rows; if those are tableaux of their own, name it 'trial'"
            )
        return None

    def _candidate_numbers(self, column: Column) -> Verdict | None:
        if column.named_as_constraint or not self._several_tableaux:
            return None
        certain = Verdict("candidates' numbers", certain=True)
        from_one = (column.values == self._place + 1).all()
        if from_one and column.presented_as_label:
            return certain
        if column.named_as_label and column.leads and (column.values == self._place).all():
            return certain
        if from_one and len(self._place) >= _LONG:
            return Verdict("numbers each tableau's candidates")
        return None

    def _shares(self, column: Column) -> str:
        """Why it seems to divide something among each tableau's candidates, if it does."""
        if column.lowest < 0 or self._is_constant(column):
            return ""
        sums = np.bincount(self._tableau, column.values)
        if self._several_tableaux or column.named_as_score:
            filled = sums > 0
            answered = self._totals > 0
            make_one = np.allclose(sums[filled], 1, atol=_PROBABILITY_SLACK)
            if make_one and not column.is_whole and filled[answered].all():
                return "adds up to 1 in each tableau, as probabilities do"
            if len(column.levels) > 2 and np.allclose(sums, 100, atol=_PERCENTAGE_SLACK):
                return "adds up to 100 in each tableau, as percentages do"
        beyond_chance = self._several_tableaux and self._totals.max() >= FEW
        if beyond_chance and np.allclose(sums, self._totals, rtol=_FREQUENCY_SLACK):
            return "adds up to each tableau's total frequency"
        return ""

    def _measure(self, column: Column, columns: Sequence[Column]) -> str:
        """Why it seems to measure something, and not to count violations, if it does."""
        if column.named_as_summary:
            return "is named like a summary or a measurement"
        if column.is_counter or column.named_as_constraint or self._is_constant(column):
            return ""
        if column.named_as_score:
            return "is named like a score, and does not count anything"
        counters = [other for other in columns if other.is_counter]
        if not counters:
            return ""
        # Most tableaux have a candidate that satisfies a real constraint.
        satisfied = np.bincount(self._tableau, column.values == 0) > 0
        seldom_satisfied = 2 * satisfied.sum() < len(satisfied)
        largest_count = max(counter.sizes.max() for counter in counters)
        if seldom_satisfied or np.median(column.sizes) > _LARGE * largest_count:
            return "holds measurements or scores, where the other columns count violations"
        return ""


def is_negated(values: np.ndarray) -> bool:
    """Harmonic Grammar writes violations as negative numbers.

    Beside positive ones, those are rewards.
    """
    return bool(values.min(initial=0) < 0 and values.max(initial=0) == 0)


def _counts_from_one(values: np.ndarray) -> bool:
    return bool((values == np.arange(len(values)) + 1).all())


def _all_differ(values: np.ndarray) -> bool:
    """Two values do not count, since they often differ by chance."""
    return len(values) > 2 and len(np.unique(values)) == len(values)
