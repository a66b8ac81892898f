"""Harmonic bounding: the candidates that no weights of 0 or more can make the one winner."""

import numpy as np

UNBOUNDED = -1
COLLECTIVELY = -2
_EXACT = 1e-9  # a smaller difference is rounding error
_FEW_RIVALS = 300  # past so many that no single rival bounds, collective bounding is not looked for

# The quick search for winning weights. It only spares some candidates the exact test.
_DISCOUNT = 0.2  # of a first weight, for each violation more than the least in the tableau
_MOST_DISCOUNTS = 3
_BOOST = 1.5  # what a weight is multiplied or divided by in one round
_BOOSTS = 12


def bounded_by(violations: np.ndarray) -> np.ndarray:
    """For each [candidate, constraint] row of one tableau: a row that bounds it, or a code."""
    found = np.full(len(violations), UNBOUNDED)
    free: list[int] = []  # those that no single rival bounds, with one for each set of equals
    totals = violations.sum(axis=1)
    left = np.argsort(totals, kind="stable")
    while len(left):
        best = left[0]
        no_better = (violations[left] >= violations[best]).all(axis=1)
        worse = no_better & (totals[left] > totals[best])
        found[left[worse]] = best
        free.append(best)
        left = left[~no_better]
    if 2 < len(free) <= _FEW_RIVALS:
        points = violations[free]
        differs = np.ptp(points, axis=0) > 0
        points = points[:, differs]
        for doubtful in np.flatnonzero(~_winning(points)):
            gaps = np.delete(points, doubtful, axis=0) - points[doubtful]
            if _is_bounded(gaps):
                own = violations[free[doubtful]]
                equals = (violations == own).all(axis=1)
                found[equals] = COLLECTIVELY
    return found


def _winning(points: np.ndarray) -> np.ndarray:
    """Those that soon win, when the weights that favour each over its best rival are raised."""
    excess = points - points.min(axis=0)
    weights = _DISCOUNT ** np.minimum(excess, _MOST_DISCOUNTS)  # each candidate has its own
    winning = np.zeros(len(points), bool)
    for _ in range(_BOOSTS):
        penalties = weights @ points.T  # [whose weights, candidate]
        own = np.diag(penalties).copy()
        np.fill_diagonal(penalties, np.inf)
        winning |= own < penalties.min(axis=1) - _EXACT
        if winning.all():
            break
        best_rival = penalties.argmin(axis=1)
        weights *= _BOOST ** np.sign(points[best_rival] - points)
    return winning


def _is_bounded(gaps: np.ndarray) -> bool:
    """Whether a mixture of the rivals' [rival, constraint] extra violations is nowhere above 0."""
    from scipy.optimize import nnls

    # The unknowns are each rival's share and each constraint's slack, all at least 0.
    # For each constraint the mixture and the slack add up to 0, and the shares add up to 1.
    rivals, constraints = gaps.shape
    unknowns = rivals + constraints
    mixture_and_slack = np.hstack([gaps.T, np.eye(constraints)])
    is_share = np.arange(unknowns) < rivals
    system = np.vstack([mixture_and_slack, is_share])
    target = np.append(np.zeros(constraints), 1.0)
    _, residual = nnls(system, target, maxiter=100 * unknowns)
    return bool(residual < _EXACT)
