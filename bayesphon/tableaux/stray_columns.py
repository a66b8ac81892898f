"""Columns that are no constraints: row numbers, labels, totals, harmonies, probabilities and measurements.

Their values decide. A header only tips the balance, where a real constraint could have the same values.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.files.grid import ROW_NUMBERS
from bayesphon.files.headers import header_key, is_index_name, numbered_names

DECLARED = " (constraint)"  # a header that ends so is taken at its word
LABEL = "a label of whole tableaux"

_FAMILIES = "max(?!ent)|dep|ident|faith|align|agree|anchor|parse|fill|onset|contig(uity)?|linearity|ocp|ftbin|nocoda"
_CONSTRAINT_NAME = re.compile(rf"\*|No-?[A-Z][a-z]|(?i:{_FAMILIES})(?![a-z])")
_SUMMARY_NAME = re.compile(r"(grand|row)?(totals?|sum)(of)?(viol\w*)?|harmony|winner|optimal|rank|rt(ms)?|predicted\w*")
_SCORE_NAME = re.compile(
    r"e?\^?-?\(?h\)?|p|z|score|penalty|prob\w*|pred\w*|exp\w*|obs\w*|err\w*|diff\w*|log\w*|\w*time"
)
_LABEL_NAMES = numbered_names("word", "stimulus", "stim", "input", "candidate", "cand", "block", "session", "list")
_FEW = 10  # violations of one constraint by one candidate
_MOST_STEPS = 30  # a gradient constraint's largest value, in units of its smallest
_LONG = 6  # rows; that many do not count upwards by chance
_LARGE = 20.0  # times the other columns' values
_FLAT = 1e-3  # the share of a column's square that rounding may leave unexplained
_MOST_TRIED = 10


class Verdict(NamedTuple):
    """Why a column is no constraint, and the row that shows it. If that is not `certain`, the user must say."""

    reason: str
    certain: bool = False
    row: int = 0


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray
    leads: bool = False  # it stands before the candidates

    @cached_property
    def levels(self) -> np.ndarray:
        return np.sort(pd.unique(self.values))

    @property
    def first_nonzero(self) -> int:
        return int(np.argmax(self.values != 0))

    @cached_property
    def is_whole(self) -> bool:
        return not (self.levels % 1).any()

    @cached_property
    def is_stepped(self) -> bool:
        """Whether the values are a few multiples of one unit, as violations are, however they are scaled."""
        sizes = np.abs(self.levels[self.levels != 0])
        steps = sizes / sizes.min(initial=np.inf)
        multiples = np.allclose(steps, steps.round()) and steps.max(initial=0) <= _MOST_STEPS
        return multiples or (self.is_whole and sizes.max() <= _FEW)

    @property
    def is_counter(self) -> bool:
        return self.is_stepped and (0 in self.levels or (self.is_whole and self.levels[-1] <= _MOST_STEPS))

    @cached_property
    def named_as_score(self) -> bool:
        return bool(_SCORE_NAME.fullmatch(header_key(self.name)))

    @cached_property
    def named_as_constraint(self) -> bool:
        return bool(_CONSTRAINT_NAME.match(self.name))

    @cached_property
    def named_as_label(self) -> bool:
        return is_index_name(self.name) or header_key(self.name) in _LABEL_NAMES

    @cached_property
    def counts_runs(self) -> bool:
        """Whether it goes 1, 1, 2, 2, 3, or likewise from 0."""
        starts = self.values[0] in (0, 1) and len(self.levels) > 1
        return bool(starts and np.isin(np.diff(self.values), (0, 1)).all())

    @property
    def may_number_trials(self) -> bool:
        if self.named_as_constraint or not self.is_whole:
            return False
        many = len(self.levels) > 2
        return (many or self.counts_runs) if self.levels[0] > 0 else (many and self.counts_runs)


class Inspection:
    """The numeric columns of some tableaux, and what each of them seems to be."""

    def __init__(self, columns: Sequence[Column], tableau: np.ndarray, frequency: np.ndarray) -> None:
        self._columns = [column for column in columns if column.levels.any()]
        self._tableau = tableau
        self._first = np.unique(tableau, return_index=True)[1]
        self._several = len(self._first) > 1
        self._totals = np.bincount(tableau, frequency)
        self._rank = pd.Series(tableau).groupby(tableau).cumcount().to_numpy()

    def verdicts(self) -> dict[str, Verdict]:
        """For each column that is, or may be, no constraint."""
        found = {}
        for column in self._columns:
            if verdict := self._row_numbers(column) or self._label(column) or self._candidate_numbers(column):
                found[column.name] = verdict
        rest = [column for column in self._columns if column.name not in found]
        for column in rest:
            if reason := self._shares(column) or self._measure(column, rest):
                found[column.name] = Verdict(reason, row=column.first_nonzero)
        doubted = {column.name for column in rest if column.name in found}
        # A doubtful column could make a real constraint look like a sum.
        return found | {name: verdict for name, verdict in _sums(rest) if name in doubted or not doubted}

    def _is_constant(self, column: Column) -> bool:
        return bool((column.values == column.values[self._first][self._tableau]).all())

    def _row_numbers(self, column: Column) -> Verdict | None:
        size = len(column.values)
        if len(column.levels) < size or not column.is_whole or column.levels[0] < 0:
            return None
        steps = np.diff(column.values)
        consecutive = column.levels[-1] - column.levels[0] == size - 1
        ordered = consecutive or (steps > 0).all()
        unlikely = size >= _LONG and self._several
        if column.named_as_constraint:
            return Verdict("numbers the rows") if unlikely and consecutive else None
        if column.named_as_label and (column.leads or (size > 3 and self._several)):
            return Verdict(ROW_NUMBERS, certain=True)
        if (unlikely and consecutive) or (ordered and column.leads and size > 2 and column.levels[0] > 0):
            return Verdict(ROW_NUMBERS, certain=True)
        if unlikely and column.leads:
            return Verdict("has another number in each row")
        counts = (steps == 1).all() and size > 2 and (column.levels[0] > 0 or self._several)
        return Verdict("numbers the rows") if counts or (unlikely and ordered) else None

    def _label(self, column: Column) -> Verdict | None:
        """A column that is constant within every tableau changes no probability, but it may be a real constraint."""
        if column.named_as_constraint:
            return None
        heads = np.abs(column.values[self._first])
        distinct = np.unique(heads)
        numbers = len(distinct) > 1 and (distinct == np.arange(len(distinct)) + 1).all()
        each_its_own = len(distinct) == len(heads) > 2
        placed = column.leads or column.named_as_label
        if self._is_constant(column):
            unlike = not column.is_whole or distinct[-1] > _FEW or numbers or each_its_own or placed
            return Verdict(LABEL, certain=True) if unlike and (self._several or placed) else None
        if np.count_nonzero(column.values) == np.count_nonzero(heads) == len(heads) and self._several:
            if (heads == np.arange(len(heads)) + 1).all() and (placed or each_its_own):  # written once, like the input
                return Verdict(LABEL if placed else "numbers the tableaux", certain=placed)
            if column.leads and each_its_own:
                return Verdict("has another number for each tableau")
        runs = column.counts_runs and len(column.levels) > 2 and np.bincount(column.values.astype(int))[1:].min() > 1
        if runs and (column.levels[0] or self._several) and len(column.values) >= _LONG:
            return Verdict("numbers blocks of rows; if those are tableaux of their own, name it 'trial'")
        return None

    def _candidate_numbers(self, column: Column) -> Verdict | None:
        if column.named_as_constraint or not self._several:
            return None
        from_one = (column.values == self._rank + 1).all()
        if (from_one and (column.leads or column.named_as_label)) or (
            column.named_as_label and column.leads and (column.values == self._rank).all()
        ):
            return Verdict("candidates' numbers", certain=True)
        return Verdict("numbers each tableau's candidates") if from_one and len(self._rank) >= _LONG else None

    def _shares(self, column: Column) -> str:
        if column.levels[0] < 0 or self._is_constant(column):
            return ""
        sums = np.bincount(self._tableau, column.values)
        trusted = self._several or column.named_as_score
        answered = self._totals > 0
        if (
            trusted
            and not column.is_whole
            and np.allclose(sums[sums > 0], 1, atol=0.021)
            and (sums > 0)[answered].all()
        ):
            return "adds up to 1 in each tableau, as probabilities do"
        if trusted and len(column.levels) > 2 and np.allclose(sums, 100, atol=2):
            return "adds up to 100 in each tableau, as percentages do"
        if self._several and self._totals.max() >= _FEW and np.allclose(sums, self._totals, rtol=0.01):
            return "adds up to each tableau's total frequency"
        return ""

    def _measure(self, column: Column, columns: Sequence[Column]) -> str:
        if _SUMMARY_NAME.fullmatch(header_key(column.name)):
            return "is named like a summary or a measurement"
        if column.is_counter:
            return ""
        if column.named_as_constraint or self._is_constant(column):
            return ""
        if column.named_as_score:
            return "is named like a score, and does not count anything"
        counters = [np.abs(other.levels).max() for other in columns if other.is_counter and other is not column]
        if not counters:
            return ""
        satisfied = np.bincount(self._tableau, column.values == 0) > 0
        typical = np.median(np.abs(column.levels[column.levels != 0]))
        if 2 * satisfied.sum() < len(satisfied) or typical > _LARGE * max(counters):
            return "holds measurements or scores, where the other columns count violations"
        return ""


def is_negated(values: np.ndarray) -> bool:
    """Harmonic Grammar writes violations as negative numbers. Beside positive ones, those are rewards."""
    return bool(values.min(initial=0) < 0 and values.max(initial=0) == 0)


def _sums(columns: Sequence[Column]) -> Iterator[tuple[str, Verdict]]:
    """Totals and harmonies. A real constraint is often the plain sum of some others, but hardly of them all."""
    if len(columns) < 2:
        return
    matrix = np.column_stack([column.values for column in columns])
    total = matrix.sum(axis=1)
    before = np.zeros(len(matrix))
    for position, column in enumerate(columns):
        values = column.values
        # A harmony, which is the sum with its sign changed, is told from its parts only by standing last.
        signs = (1, -1) if position == len(columns) - 1 else (1,)
        of_all = len(columns) > 2 and any(_equal(sign * values, total - values) for sign in signs)
        if of_all and (not column.named_as_constraint or _spare_rows(matrix) > 1):
            yield column.name, Verdict("is the sum of all the other constraints", row=column.first_nonzero)
            return
        of_earlier = position > 1 and not column.named_as_constraint and _equal(np.abs(values), np.abs(before))
        if of_earlier and _spare_rows(matrix[:, : position + 1]) > 1:
            yield column.name, Verdict("is the sum of the constraints before it", row=column.first_nonzero)
            return
        before += values
    yield from _weighted_sums(columns, matrix)


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    """To within rounding, however small the values are."""
    return bool(np.abs(first - second).max() <= 1e-9 * np.abs(first).max())


def _weighted_sums(columns: Sequence[Column], matrix: np.ndarray) -> Iterator[tuple[str, Verdict]]:
    suspects = [
        position
        for position, column in enumerate(columns)
        if not column.named_as_constraint and (len(column.levels) > 2 or column.named_as_score)
    ]
    if not suspects:
        return
    scale = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    sizes, axes = np.linalg.eigh(matrix.T @ matrix / np.outer(scale, scale))
    unexplained = 1 / (axes**2 / np.maximum(sizes, 1e-12)).sum(axis=1)
    root = np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T  # stands in for all the rows
    suspects = [position for position in suspects if unexplained[position] < _FLAT]
    # The likeliest harmonies first, since each part of one also follows from it and the other parts.
    suspects.sort(key=lambda position: (columns[position].is_whole, -scale[position]))
    for position in suspects[:_MOST_TRIED]:
        column = columns[position]
        weights = _weights(root, position) * scale[position] / scale
        if _is_harmony(column, matrix, weights):
            reason = "is a weighted sum of other columns, as a harmony is"
            yield column.name, Verdict(reason, row=column.first_nonzero)
            return


def _weights(root: np.ndarray, position: int) -> np.ndarray:
    """The best weights of one sign for the other columns."""
    from scipy.optimize import nnls

    others = np.delete(root, position, axis=1)
    fits = {sign: nnls(others, sign * root[:, position], maxiter=30 * len(root)) for sign in (1, -1)}
    sign = min(fits, key=lambda sign: fits[sign][1])
    return np.insert(sign * fits[sign][0], position, 0.0)


def _is_harmony(column: Column, matrix: np.ndarray, weights: np.ndarray) -> bool:
    shown = next((digits for digits in range(1, 6) if np.allclose(column.levels, column.levels.round(digits))), 6)
    rounding = 1e-6 if column.is_whole else 10.0**-shown
    if np.abs(matrix @ weights - column.values).max() > rounding:
        return False
    used = np.abs(weights[np.abs(weights) > 1e-6])
    if column.named_as_score:
        return not column.is_stepped or _spare_rows(matrix) > 0
    if not column.is_stepped and len(used) > 1:
        return _spare_rows(matrix) > 0
    plain = np.allclose(used, 1, atol=1e-3)
    most = 2 * len(used) > len(weights) - 1 and len(used) > 1
    return not plain and (most or not column.is_whole) and _spare_rows(matrix) > 1


def _spare_rows(matrix: np.ndarray) -> int:
    """How many more kinds of row there are than any column could be made to fit."""
    distinct = pd.DataFrame(matrix[matrix.any(axis=1)]).drop_duplicates().to_numpy()
    return len(distinct) - int(np.linalg.matrix_rank(distinct.T @ distinct, rtol=1e-6, hermitian=True))
