"""Whether observations are independent, as p-values and information criteria assume."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayesphon.inference.identification import rank
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.variation import choose_variation

_DOUBT = 0.1  # a verdict is withheld more readily than it would be given
_LEAST_INFORMATION = 1e-6  # a cell with no more than this does not count


class _Pearson(NamedTuple):
    statistic: float  # the sum of the cells' squared, standardised surpluses
    cells: int  # how many of them count


def sources_of_dependence(tableaux: Tableaux, p: np.ndarray) -> list[str]:
    """The columns whose labels differ by more than chance from the pooled fit, by score tests.

    `p` is each outcome's probability in that fit.
    """
    variation = choose_variation(tableaux)
    columns = [grouping.column for grouping in variation.groupings]
    sources = [column for column in columns if _groups_differ(tableaux, column, p)]
    if variation.items and _items_differ(tableaux, variation.items, p):
        sources.append(variation.items)
    return sources


def _groups_differ(tableaux: Tableaux, column: str, p: np.ndarray) -> bool:
    """Whether they differ on some constraint, with Bonferroni's correction."""
    expected = p * tableaux.totals
    surplus = tableaux.frequency - expected
    tableau = tableaux.outcome_tableau
    level = tableaux.levels(column).codes[tableaux.first_rows]
    tails = []
    for violations in tableaux.violations[tableaux.first_rows].T:
        means = np.bincount(tableau, p * violations)
        centred = violations - means[tableau]
        statistic, cells = _pearson(level, surplus * centred, expected * centred**2)
        tails.append(chdtrc(cells - 1, statistic) if cells > 1 else 1.0)
    return min(tails) < _DOUBT / len(tails)


def _items_differ(tableaux: Tableaux, column: str, p: np.ndarray) -> bool:
    expected = p * tableaux.totals
    surplus = tableaux.frequency - expected
    rows = tableaux.rows.iloc[tableaux.first_rows]
    cell = rows.groupby([column, "output"]).ngroup().to_numpy()
    statistic, cells = _pearson(cell, surplus, expected)
    answered_items = rows[column][tableaux.totals > 0].nunique()
    freedom = cells - answered_items - rank(tableaux.contrasts())
    return chdtrc(max(freedom, 1), statistic) < _DOUBT


def _pearson(cell: np.ndarray, surplus: np.ndarray, variance: np.ndarray) -> _Pearson:
    information = np.bincount(cell, variance)
    counted = information > _LEAST_INFORMATION
    score = np.bincount(cell, surplus)[counted]
    statistic = np.sum(score**2 / information[counted])
    return _Pearson(float(statistic), int(counted.sum()))
