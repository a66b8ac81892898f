"""Quick MAP refits under normal priors, for work that changes a grammar a little at a time.

The objective is convex, and a BFGS estimate of its inverse Hessian is carried from each fit to the
next.
"""

from dataclasses import dataclass

import numpy as np

from bayesphon.errors import ConvergenceError
from bayesphon.inference.mode.optimiser import Bounded, Secant, descend
from bayesphon.phonotactics.automaton.partition import expectations
from bayesphon.phonotactics.automaton.states import Automaton

_LEAST_CURVATURE = 1e-12  # so that a weight's size can always be divided by


@dataclass(frozen=True)
class Problem:
    """Maximise the log-likelihood minus Σ (w - mu)² / 2 sigma², for low <= w <= high."""

    automaton: Automaton
    observed: np.ndarray
    by_length: np.ndarray
    mu: np.ndarray | float
    sigma: np.ndarray | float
    low: np.ndarray | float = 0.0
    high: np.ndarray | float = np.inf


@dataclass(frozen=True)
class Solution:
    """The MAP weights, and what the next fit can start from."""

    weights: np.ndarray
    # The inverse Hessian, times the square roots of `expected + 1 / sigma²` on both sides, so that
    # it ages well.
    inverse: np.ndarray
    expected: np.ndarray
    log_likelihood: float

    def inverse_with_another(self) -> np.ndarray:
        """The guess for a problem with one more constraint."""
        inverse = np.pad(self.inverse, (0, 1))
        inverse[-1, -1] = 1.0
        return inverse

    def inverse_with_only(self, keep: np.ndarray) -> np.ndarray:
        """The guess for a problem with some of the constraints."""
        kept = self.inverse[np.ix_(keep, keep)]
        dropped = self.inverse[np.ix_(~keep, ~keep)]
        across = self.inverse[np.ix_(~keep, keep)]
        # The inverse of a block of the Hessian is a Schur complement of the Hessian's inverse.
        return kept - across.T @ np.linalg.solve(dropped, across)


def refit(
    problem: Problem, start: np.ndarray, inverse: np.ndarray | None = None, *, tolerance: float
) -> Solution:
    """Stop when a Newton step promises less than `tolerance` nats."""
    objective = _Objective(problem)
    lower = np.broadcast_to(problem.low, start.shape)
    upper = np.broadcast_to(problem.high, start.shape)
    bounded = Bounded(objective, lower, upper)
    point = bounded.at(start)
    guess = np.eye(len(start)) if inverse is None else inverse
    method = Secant(_scaled(guess, 1 / objective.sizes()), tolerance)
    end = descend(bounded, point, method)
    if not end.arrived:
        raise ConvergenceError("The weights did not settle. Use a smaller sigma.")
    # A descent arrives at the last point that it evaluated, so the objective has its figures.
    return Solution(
        weights=end.point.x,
        inverse=_scaled(method.inverse, objective.sizes()),
        expected=objective.expected,
        log_likelihood=objective.log_likelihood,
    )


def _scaled(matrix: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Both the rows and the columns, times the factors."""
    scaled = matrix * factors
    scaled *= factors[:, None]
    return scaled


class _Objective:
    """Minus the log posterior and its gradient.

    It keeps the expected violations and log-likelihood last computed.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        problem = self._problem
        total, self.expected = expectations(problem.automaton, weights, problem.by_length)
        self.log_likelihood = -float(problem.observed @ weights + total)
        z = (weights - problem.mu) / problem.sigma
        value = z @ z / 2 - self.log_likelihood
        gradient = problem.observed - self.expected + z / problem.sigma
        return value, gradient

    def sizes(self) -> np.ndarray:
        """The roots of the Hessian's diagonal, if violations were Poisson."""
        precision = np.asarray(self._problem.sigma) ** -2.0
        return np.sqrt(self.expected + precision + _LEAST_CURVATURE)
