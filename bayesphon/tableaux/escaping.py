"""Whether tableaux' likelihood rises for ever in some direction, decided exactly by a linear program."""

import numpy as np

from bayesphon.tableaux.packing import distinct_rows

_SLACK = 1e-7  # the solver's own tolerance, on rows of size 1
_BATCH = 500  # rows added to the program at a time


def escaping_terms(
    terms: np.ndarray, tableau: np.ndarray, counts: np.ndarray, lowest: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """A mask of the terms whose weights would grow for ever. Only which candidates occur matters, not how often.

    Along such a direction no observed candidate loses to a rival, and some rival loses.

    Args:
        terms: What the weights multiply, as [candidate, term].
        lowest: Each weight's bound, which is 0 or minus infinity.
        free: The weights that have no prior.
    """
    from scipy.optimize import linprog

    escaping = np.zeros(len(free), bool)
    gaps = _gaps(terms[:, free].astype(float), tableau, counts > 0)
    if not gaps.size:
        return escaping
    bounds = [(0 if low >= 0 else -1, 1) for low in lowest[free]]
    held = np.zeros(len(gaps), bool)
    while True:
        direction = linprog(-gaps.sum(axis=0), A_ub=-gaps[held], b_ub=np.zeros(held.sum()), bounds=bounds).x
        margins = gaps @ direction
        broken = np.flatnonzero((margins < -_SLACK) & ~held)
        if not len(broken):
            break
        held[broken[np.argsort(margins[broken])[:_BATCH]]] = True
    escaping[free] = (np.abs(direction) > _SLACK) & gaps[margins > 10 * _SLACK].any(axis=0)
    return escaping


def _gaps(terms: np.ndarray, tableau: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The differences that must not become negative, with every column and then every row scaled to size 1."""
    if not terms.size:
        return terms
    winner = np.full(tableau.max() + 1, -1)
    winner[tableau[observed]] = np.flatnonzero(observed)
    answered = winner[tableau] >= 0
    ahead = terms - terms[winner[tableau]]
    gaps = np.vstack([ahead[answered], -ahead[observed]])
    gaps = gaps[np.unique(distinct_rows(gaps), return_index=True)[1]]
    gaps = gaps[gaps.any(axis=1)]
    gaps /= np.abs(gaps).max(axis=0, initial=np.finfo(float).tiny)
    return gaps / np.abs(gaps).max(axis=1, keepdims=True, initial=0)
