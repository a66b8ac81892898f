"""Quick MAP refits under normal priors, for work that changes a grammar a little at a time.

The objective is convex, and a BFGS estimate of its Hessian is carried from each fit to the next.
"""

from dataclasses import dataclass

import numpy as np

from bayesphon.errors import ConvergenceError
from bayesphon.inference.optimiser import Bounded, Secant, descend
from bayesphon.phonotactics.automaton import Automaton
from bayesphon.phonotactics.partition import expectations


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
    weights: np.ndarray
    curvature: np.ndarray  # divided by the square roots of `expected + 1 / sigma²` on both sides, so it ages well
    expected: np.ndarray
    log_likelihood: float


def refit(problem: Problem, start: np.ndarray, curvature: np.ndarray | None = None, *, tolerance: float) -> Solution:
    """Stop when a Newton step promises less than `tolerance` nats."""
    objective = _Objective(problem)
    lower = np.broadcast_to(problem.low, start.shape)
    upper = np.broadcast_to(problem.high, start.shape)
    bounded = Bounded(objective, lower, upper)
    point = bounded.at(start)
    guess = np.eye(len(start)) if curvature is None else curvature
    method = Secant(guess * objective.scaling(), tolerance)
    end = descend(bounded, point, method)
    if not end.arrived:
        raise ConvergenceError("The weights did not settle. Use a smaller sigma.")
    # A descent arrives at the last point that it evaluated, so the objective's figures are that point's.
    return Solution(end.point.x, method.matrix / objective.scaling(), objective.expected, objective.log_likelihood)


class _Objective:
    """Minus the log posterior and its gradient. It keeps the expected violations and log-likelihood last computed."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        problem = self._problem
        total, self.expected = expectations(problem.automaton, weights, problem.by_length)
        self.log_likelihood = -float(problem.observed @ weights + total)
        z = (weights - problem.mu) / problem.sigma
        return z @ z / 2 - self.log_likelihood, problem.observed - self.expected + z / problem.sigma

    def scaling(self) -> np.ndarray:
        """The sizes that the Hessian's entries would have if violations were Poisson."""
        root = np.sqrt(self.expected + np.asarray(self._problem.sigma) ** -2.0 + 1e-12)
        return np.outer(root, root)
