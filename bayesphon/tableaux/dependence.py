"""Whether observations are independent, as p-values and information criteria assume."""

import numpy as np
from scipy.special import chdtrc

from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.identification import contrasts, rank
from bayesphon.tableaux.variation import choose_variation

_DOUBT = 0.1  # a verdict is withheld more readily than it would be given
_LEAST_INFORMATION = 1e-6


def sources_of_dependence(tableaux: Tableaux, p: np.ndarray) -> list[str]:
    """The columns whose labels differ by more than chance from the outcomes' pooled probabilities, by score tests."""
    variation = choose_variation(tableaux)
    expected = p * tableaux.totals
    surplus = tableaux.frequency - expected
    tableau = tableaux.outcome_tableau
    sources = []
    for grouping in variation.groupings:
        level = tableaux.levels(grouping.column)[0][tableaux.first_rows]
        tails = []
        for violations in tableaux.violations[tableaux.first_rows].T:
            centred = violations - np.bincount(tableau, p * violations)[tableau]
            statistic, cells = _pearson(level, surplus * centred, expected * centred**2)
            tails.append(chdtrc(cells - 1, statistic) if cells > 1 else 1.0)
        if min(tails) < _DOUBT / len(tails):
            sources.append(grouping.column)
    if variation.items:
        rows = tableaux.rows.iloc[tableaux.first_rows]
        cell = rows.groupby([variation.items, "output"]).ngroup().to_numpy()
        statistic, cells = _pearson(cell, surplus, expected)
        freedom = cells - rows[variation.items][tableaux.totals > 0].nunique() - rank(contrasts(tableaux))
        if chdtrc(max(freedom, 1), statistic) < _DOUBT:
            sources.append(variation.items)
    return sources


def _pearson(cell: np.ndarray, surplus: np.ndarray, variance: np.ndarray) -> tuple[float, int]:
    """The sum of the cells' squared, standardised surpluses, and how many cells count."""
    information = np.bincount(cell, variance)
    counted = information > _LEAST_INFORMATION
    return float(np.sum(np.bincount(cell, surplus)[counted] ** 2 / information[counted])), int(counted.sum())
