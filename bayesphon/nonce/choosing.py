"""Choosing pairs from a pool so that no word is used twice.

A pool has a row for each pair: `violator` and `control`, whether they are `blemished` by other violations, the
violator's `penalty`, the `gap` between their numbers of neighbours, and the `distance` between them in features.
"""

import numpy as np
import pandas as pd
from scipy import sparse


def choose_pairs(pool: pd.DataFrame, count: int) -> pd.DataFrame:
    """The unblemished first; then those that keep the neighbours in balance; then the best, and the most alike."""
    pool = pool.sort_values(["blemished", "penalty", "distance"], kind="stable", ignore_index=True)
    chosen = _completed(pool, [], count)
    # Greed can use up a word that another pair needed, so where it falls short a largest matching is tried.
    for wanted in (pool[~pool["blemished"]], pool):
        found = np.isin(chosen, wanted.index).sum()
        if 0 < found < count and len(matched := _matching(wanted)) > found:
            chosen = _completed(pool, matched[:count], count)
    return pool.iloc[chosen]


def _completed(pool: pd.DataFrame, start: list[int], count: int) -> list[int]:
    violator, control = (pd.factorize(pool[role])[0] for role in ("violator", "control"))
    blemished, gap = pool[["blemished", "gap"]].to_numpy(float).T
    chosen = list(start)
    free = np.flatnonzero(~np.isin(violator, violator[start]) & ~np.isin(control, control[start]))
    while len(chosen) < count and len(free):
        cleanest = free[blemished[free] == blemished[free[0]]]
        best = cleanest[np.abs(gap[chosen].sum() + gap[cleanest]).argmin()]
        chosen.append(int(best))
        free = free[(violator[free] != violator[best]) & (control[free] != control[best])]
    return chosen


def _matching(pool: pd.DataFrame) -> list[int]:
    from scipy.sparse.csgraph import maximum_bipartite_matching

    violator, control = (pd.factorize(pool[role])[0].astype(np.int32) for role in ("violator", "control"))
    partner = maximum_bipartite_matching(sparse.csr_array((np.ones(len(pool)), (violator, control))), "column")
    return pool.index[partner[violator] == control].tolist()
