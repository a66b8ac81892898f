"""Quick MAP refits under normal priors, for work that changes a grammar a little at a time.

The objective is convex, and a BFGS estimate of its Hessian is carried from each fit to the next.
"""

from dataclasses import dataclass

import numpy as np

from bayesphon.errors import ConvergenceError
from bayesphon.inference.quadratic import boxed_step
from bayesphon.phonotactics.automaton import Automaton
from bayesphon.phonotactics.partition import expectations

_STEPS = 3000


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
    precision = np.asarray(problem.sigma) ** -2.0
    weights = np.clip(start, problem.low, problem.high)
    value, gradient, expected, log_likelihood = _evaluate(problem, weights)
    root = np.sqrt(expected + precision + 1e-12)
    matrix = (np.eye(len(start)) if curvature is None else curvature) * np.outer(root, root)
    for _ in range(_STEPS):
        room = problem.low - weights, problem.high - weights
        free = ~(((room[0] == 0) & (gradient > 0)) | ((room[1] == 0) & (gradient < 0)))
        step = np.zeros_like(weights)
        step[free] = boxed_step(matrix[np.ix_(free, free)], gradient[free], room[0][free], room[1][free])
        if -(gradient @ step) < tolerance + 1e-15 * abs(value):
            root = np.sqrt(expected + precision + 1e-12)
            return Solution(weights, matrix / np.outer(root, root), expected, log_likelihood)
        step /= max(1.0, np.abs(step).max() / 5)
        for _ in range(40):
            moved = np.clip(weights + step, problem.low, problem.high)
            trial = _evaluate(problem, moved)
            if trial[0] <= value + 1e-4 * (gradient @ step) + 1e-14 * abs(value):
                break
            step /= 2
        else:
            break
        change, pushed = trial[1] - gradient, matrix @ step
        if change @ step > 0:
            matrix += np.outer(change, change / (change @ step)) - np.outer(pushed, pushed / (pushed @ step))
        weights, (value, gradient, expected, log_likelihood) = moved, trial
    raise ConvergenceError("The weights did not settle. Use a smaller sigma.")


def _evaluate(problem: Problem, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
    """The objective to minimise, its gradient, the expected violations and the log-likelihood."""
    total, expected = expectations(problem.automaton, weights, problem.by_length)
    z = (weights - problem.mu) / problem.sigma
    log_likelihood = -float(problem.observed @ weights + total)
    return z @ z / 2 - log_likelihood, problem.observed - expected + z / problem.sigma, expected, log_likelihood
