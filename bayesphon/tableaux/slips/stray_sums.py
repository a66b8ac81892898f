"""Columns that add up other columns: totals and harmonies.

A real constraint is often the plain sum of some others, but hardly of them all.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesphon.tableaux.slips.column import Column, Verdict

_FLAT = 1e-3  # the share of a column's square that rounding may leave unexplained
_LEAST_EIGENVALUE = 1e-12  # so that one of 0 can be divided by
_MOST_TRIED = 10  # suspects whose weights are fitted
_MOST_DECIMALS = 6  # values with more are taken to be rounded to so many
_ZERO = 1e-6  # a weight, or an error in a whole number, that counts as none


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
