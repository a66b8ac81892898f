"""Numbers for the labels of rows, and the rows that have each."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def renumbered(labels: ArrayLike) -> np.ndarray:
    """A number for each label, from 0 in order of appearance."""
    numbers, _ = pd.factorize(labels)
    return numbers


def distinct_rows(matrix: np.ndarray) -> np.ndarray:
    """A number for each row, which equal rows share, in order of appearance."""
    columns = list(range(matrix.shape[1]))
    groups = pd.DataFrame(matrix).groupby(columns, sort=False)
    return groups.ngroup().to_numpy()


def first_of_each(numbers: np.ndarray) -> np.ndarray:
    """Where each number first occurs, from the lowest number to the highest."""
    _, first = np.unique(numbers, return_index=True)
    return first


def places_within(numbers: ArrayLike) -> np.ndarray:
    """For each row, how many earlier rows have its number."""
    return pd.Series(numbers).groupby(numbers).cumcount().to_numpy()


def rows_of_each(numbers: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that have each number."""
    return pd.Series(numbers).groupby(numbers).indices
