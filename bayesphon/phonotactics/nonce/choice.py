"""Choosing pairs from a pool so that no word is used twice.

A pool has a row for each pair: `violator` and `control`, whether they are `blemished` by other
violations, the violator's `penalty`, the `gap` between their numbers of neighbours, and the
`distance` between them in features.
"""

import numpy as np
import pandas as pd
from scipy import sparse


def choose_pairs(pool: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` rows of the pool.

    The unblemished come first; then those that keep the neighbours in balance; then the best, and
    the most alike.
    """
    pool = pool.sort_values(["blemished", "penalty", "distance"], kind="stable", ignore_index=True)
    chosen = _completed(pool, [], count)
    # Greed can use up a word that another pair needed, so where it falls short a largest matching
    # is tried.
    unblemished = pool[~pool["blemished"]]
    for wanted in (unblemished, pool):
        found = np.isin(chosen, wanted.index).sum()
        if 0 < found < count:
            matched = _largest_matching(wanted)
            if len(matched) > found:
                chosen = _completed(pool, matched[:count], count)
    return pool.iloc[chosen]


def _completed(pool: pd.DataFrame, start: list[int], count: int) -> list[int]:
    """The rows in `start`, and more that are added greedily from the sorted pool."""
    violator = _numbered(pool["violator"])
    control = _numbered(pool["control"])
    blemished = pool["blemished"].to_numpy(bool)
    gap = pool["gap"].to_numpy(float)

    chosen = list(start)
    taken = np.isin(violator, violator[start]) | np.isin(control, control[start])
    free = np.flatnonzero(~taken)
    while len(chosen) < count and len(free):
        cleanest = free[blemished[free] == blemished[free[0]]]
        imbalance = np.abs(gap[chosen].sum() + gap[cleanest])
        best = cleanest[imbalance.argmin()]
        chosen.append(int(best))
        other_violator = violator[free] != violator[best]
        other_control = control[free] != control[best]
        free = free[other_violator & other_control]
    return chosen


def _largest_matching(pool: pd.DataFrame) -> list[int]:
    """As many rows as can be had with no word twice."""
    from scipy.sparse.csgraph import maximum_bipartite_matching

    violator = _numbered(pool["violator"]).astype(np.int32)
    control = _numbered(pool["control"]).astype(np.int32)
    graph = sparse.csr_array((np.ones(len(pool)), (violator, control)))
    partner = maximum_bipartite_matching(graph, "column")  # each violator's control
    return pool.index[partner[violator] == control].tolist()


def _numbered(words: pd.Series) -> np.ndarray:
    numbers, _ = pd.factorize(words)
    return numbers
