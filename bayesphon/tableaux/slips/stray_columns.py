"""Columns that are no constraints: row numbers, labels, totals, probabilities and measurements.

Their values decide. A header only tips the balance, where a real constraint could have the same
values. A real constraint is often the plain sum of some others, but hardly of them all.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesphon.files.grid import ROW_NUMBERS
from bayesphon.tableaux.indexing import first_of_each, places_within
from bayesphon.tableaux.slips.column import FEW, Column, Verdict

DECLARED = " (constraint)"  # a header that ends so is taken at its word
LABEL = "a label of whole tableaux"

_LONG = 6  # rows; that many do not count upwards by chance
_LARGE = 20.0  # times the other columns' values
# How far a tableau's rounded values may miss their total.
_PROBABILITY_SLACK = 0.021
_PERCENTAGE_SLACK = 2
_FREQUENCY_SLACK = 0.01  # as a share of it

_FLAT = 1e-3  # the share of a column's square that rounding may leave unexplained
_LEAST_EIGENVALUE = 1e-12  # so that one of 0 can be divided by
_MOST_TRIED = 10  # suspects whose weights are fitted
_MOST_DECIMALS = 6  # values with more are taken to be rounded to so many
_ZERO = 1e-6  # a weight, or an error in a whole number, that counts as none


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


def sum_verdicts(columns: Sequence[Column]) -> dict[str, Verdict]:
    """The verdict on the first column that seems to add up others, if any does."""
    if len(columns) < 2:
        return {}
    matrix = np.column_stack([column.values for column in columns])
    return _plain_sum(columns, matrix) or _weighted_sum(columns, matrix)


def _plain_sum(columns: Sequence[Column], matrix: np.ndarray) -> dict[str, Verdict]:
    total = matrix.sum(axis=1)
    before = np.zeros(len(matrix))
    last = len(columns) - 1
    for position, column in enumerate(columns):
        values = column.values
        named = column.named_as_constraint
        # A harmony is the sum with its sign changed. Only standing last tells it from its parts.
        signs = (1, -1) if position == last else (1,)
        others = total - values
        matches = (_equal(sign * values, others) for sign in signs)
        of_all = len(columns) > 2 and any(matches)
        if of_all and (not named or _spare_rows(matrix) > 1):
            return {column.name: column.doubted("is the sum of all the other constraints")}
        of_earlier = position > 1 and not named and _equal(np.abs(values), np.abs(before))
        if of_earlier and _spare_rows(matrix[:, : position + 1]) > 1:
            return {column.name: column.doubted("is the sum of the constraints before it")}
        before += values
    return {}


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    """To within rounding, however small the values are."""
    error = np.abs(first - second).max()
    return bool(error <= 1e-9 * np.abs(first).max())


def _weighted_sum(columns: Sequence[Column], matrix: np.ndarray) -> dict[str, Verdict]:
    suspects = [position for position, column in enumerate(columns) if _may_be_harmony(column)]
    if not suspects:
        return {}
    scale = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))  # each column's length
    cosines = matrix.T @ matrix / np.outer(scale, scale)
    sizes, axes = np.linalg.eigh(cosines)
    # What the others leave unexplained of each column is 1 over the diagonal of the inverse.
    inverse_diagonal = (axes**2 / np.maximum(sizes, _LEAST_EIGENVALUE)).sum(axis=1)
    unexplained = 1 / inverse_diagonal
    root = np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T  # stands in for all the rows
    suspects = [position for position in suspects if unexplained[position] < _FLAT]
    # The likeliest harmonies go first, since each part of one follows from it and the other parts.
    suspects.sort(key=lambda position: (columns[position].is_whole, -scale[position]))
    for position in suspects[:_MOST_TRIED]:
        column = columns[position]
        weights = _weights(root, position) * scale[position] / scale
        if _is_harmony(column, matrix, weights):
            reason = "is a weighted sum of other columns, as a harmony is"
            return {column.name: column.doubted(reason)}
    return {}


def _may_be_harmony(column: Column) -> bool:
    if column.named_as_constraint:
        return False
    return len(column.levels) > 2 or column.named_as_score


def _weights(root: np.ndarray, position: int) -> np.ndarray:
    """The best weights of one sign for the other columns, and 0 for this one."""
    from scipy.optimize import nnls

    own = np.ascontiguousarray(root[:, position])
    others = np.delete(root, position, axis=1)
    steps = 30 * len(root)
    added, error_if_added = nnls(others, own, maxiter=steps)
    subtracted, error_if_subtracted = nnls(others, -own, maxiter=steps)
    best = -subtracted if error_if_subtracted < error_if_added else added
    return np.insert(best, position, 0.0)


def _is_harmony(column: Column, matrix: np.ndarray, weights: np.ndarray) -> bool:
    rounding = _ZERO if column.is_whole else 10.0 ** -_decimals(column.levels)
    if np.abs(matrix @ weights - column.values).max() > rounding:
        return False
    used = np.abs(weights[np.abs(weights) > _ZERO])
    several = len(used) > 1
    if column.named_as_score:
        return not column.is_stepped or _spare_rows(matrix) > 0
    if several and not column.is_stepped:
        return _spare_rows(matrix) > 0
    is_plain_sum = np.allclose(used, 1, atol=1e-3)
    if is_plain_sum:
        return False
    others = len(weights) - 1
    uses_most = several and 2 * len(used) > others
    return (uses_most or not column.is_whole) and _spare_rows(matrix) > 1


def _decimals(values: np.ndarray) -> int:
    """How many decimal places they were rounded to."""
    for digits in range(1, _MOST_DECIMALS):
        if np.allclose(values, values.round(digits)):
            return digits
    return _MOST_DECIMALS


def _spare_rows(matrix: np.ndarray) -> int:
    """How many more kinds of row there are than any column could be made to fit."""
    nonzero = matrix.any(axis=1)
    distinct = pd.DataFrame(matrix[nonzero]).drop_duplicates().to_numpy()
    rank = np.linalg.matrix_rank(distinct.T @ distinct, rtol=1e-6, hermitian=True)
    return len(distinct) - int(rank)
