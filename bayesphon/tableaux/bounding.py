"""Harmonic bounding: the candidates that no weights of 0 or more can make the one winner."""

import numpy as np

UNBOUNDED = -1
COLLECTIVELY = -2
_EXACT = 1e-9
_FEW_RIVALS = 300  # past so many that no single rival bounds, collective bounding is not looked for
_BOOSTS = 12


def bounded_by(violations: np.ndarray) -> np.ndarray:
    """For each [candidate, constraint] row of one tableau: a row that bounds it, or one of the two codes."""
    found = np.full(len(violations), UNBOUNDED)
    free: list[int] = []
    totals = violations.sum(axis=1)
    left = np.argsort(totals, kind="stable")
    while len(left):
        best = left[0]
        no_better = (violations[left] >= violations[best]).all(axis=1)
        found[left[no_better & (totals[left] > totals[best])]] = best
        free.append(best)
        left = left[~no_better]
    if 2 < len(free) <= _FEW_RIVALS:
        points = violations[free]
        points = points[:, np.ptp(points, axis=0) > 0]
        for doubtful in np.flatnonzero(~_winning(points)):
            if _is_bounded(np.delete(points, doubtful, axis=0) - points[doubtful]):
                found[(violations == violations[free[doubtful]]).all(axis=1)] = COLLECTIVELY
    return found


def _winning(points: np.ndarray) -> np.ndarray:
    """Those for which winning weights are quickly found, by raising what favours each over its best rival."""
    weights = 0.2 ** np.minimum(points - points.min(axis=0), 3)
    winning = np.zeros(len(points), bool)
    for _ in range(_BOOSTS):
        penalties = weights @ points.T
        own = np.diag(penalties).copy()
        np.fill_diagonal(penalties, np.inf)
        winning |= own < penalties.min(axis=1) - _EXACT
        if winning.all():
            break
        weights *= 1.5 ** np.sign(points[penalties.argmin(axis=1)] - points)
    return winning


def _is_bounded(gaps: np.ndarray) -> bool:
    """Whether some mixture of the rivals' [rival, constraint] extra violations is nowhere above 0."""
    from scipy.optimize import nnls

    rivals, constraints = gaps.shape
    system = np.vstack([np.hstack([gaps.T, np.eye(constraints)]), np.arange(rivals + constraints) < rivals])
    return bool(nnls(system, np.eye(constraints + 1)[-1], maxiter=100 * system.shape[1])[1] < _EXACT)
