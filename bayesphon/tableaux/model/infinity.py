"""Whether tableaux' likelihood rises for ever in some direction, decided by a linear program."""

import numpy as np

from bayesphon.tableaux.indexing import distinct_rows, first_of_each

_SLACK = 1e-7  # the solver's own tolerance, on rows of size 1
_CLEAR = 10 * _SLACK  # a margin that is not just that tolerance
_BATCH = 500  # rows added to the program at a time


def escaping_terms(
    terms: np.ndarray, tableau: np.ndarray, counts: np.ndarray, lowest: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """A mask of the terms whose weights would grow for ever.

    Along such a direction no observed candidate loses to a rival, and some rival loses. So only
    which candidates occur matters, not how often, and the answer is exact.

    Args:
        terms: What the weights multiply, as [candidate, term].
        tableau: Each candidate's tableau.
        counts: Each candidate's frequency.
        lowest: Each weight's bound, which is 0 or minus infinity.
        free: The weights that have no prior.
    """
    from scipy.optimize import linprog

    escaping = np.zeros(len(free), bool)
    gaps = _gaps(terms[:, free].astype(float), tableau, counts > 0)
    if not gaps.size:
        return escaping
    bounds = [(0 if low >= 0 else -1, 1) for low in lowest[free]]
    cost = -gaps.sum(axis=0)  # the margins' total is to be as large as it can
    # The program starts with no gaps to hold at 0 or more, and takes in those that it breaks most.
    held = np.zeros(len(gaps), bool)
    while True:
        solution = linprog(cost, A_ub=-gaps[held], b_ub=np.zeros(held.sum()), bounds=bounds)
        direction = solution.x
        margins = gaps @ direction
        broken = np.flatnonzero((margins < -_SLACK) & ~held)
        if not len(broken):
            break
        worst_first = broken[np.argsort(margins[broken])]
        held[worst_first[:_BATCH]] = True
    moves = np.abs(direction) > _SLACK
    matters = gaps[margins > _CLEAR].any(axis=0)
    escaping[free] = moves & matters
    return escaping


def _gaps(terms: np.ndarray, tableau: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The differences that must not become negative, with columns and then rows scaled to 1."""
    if not terms.size:
        return terms
    winner = np.full(tableau.max() + 1, -1)  # one observed candidate of each tableau, if it has any
    winner[tableau[observed]] = np.flatnonzero(observed)
    answered = winner[tableau] >= 0
    ahead = terms - terms[winner[tableau]]
    # No candidate may beat the winner, and the other observed ones may not lose to it either.
    gaps = np.vstack([ahead[answered], -ahead[observed]])
    gaps = gaps[first_of_each(distinct_rows(gaps))]
    gaps = gaps[gaps.any(axis=1)]
    gaps /= np.abs(gaps).max(axis=0, initial=np.finfo(float).tiny)
    return gaps / np.abs(gaps).max(axis=1, keepdims=True, initial=0)
