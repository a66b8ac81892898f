"""Cross-validation for any model whose observations fall into independent units."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from bayesphon import progress
from bayesphon.errors import ConvergenceError

RELIABLE_K = 0.7  # above this Pareto k, importance sampling fails (Vehtari, Simpson, Gelman, Yao and Gabry 2024)
MAX_REFITS = 300
_CHUNK = 1000  # units that are smoothed at once


def leave_one_out(
    log_likelihoods: np.ndarray, refit: Callable[[int], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each unit's log predictive density given all the others, its Pareto k, and whether it was refitted.

    Args:
        log_likelihoods: [unit, draw], under the whole posterior.
        refit: A unit's log-likelihood under draws from the posterior without it. Used where PSIS is unreliable.
    """
    chunks = np.array_split(log_likelihoods, 1 + len(log_likelihoods) // _CHUNK)
    densities, shapes = map(np.concatenate, zip(*map(_smoothed, chunks), strict=True))
    unreliable = ~(shapes <= RELIABLE_K)
    if unreliable.sum() > MAX_REFITS:
        raise ConvergenceError(
            f"Leave-one-out is unreliable for {unreliable.sum():,} units, and at most {MAX_REFITS} are refitted. "
            "Use k-fold cross-validation (--folds 10)."
        )
    for done, unit in enumerate(np.flatnonzero(unreliable).tolist()):
        with progress.stage(f"refit {done + 1} of {unreliable.sum()}"):
            densities[unit] = log_mean(refit(unit))
    return densities, shapes, unreliable


def log_mean(log_values: np.ndarray) -> np.ndarray:
    """The log of the mean over the last axis."""
    return logsumexp(log_values, axis=-1) - np.log(log_values.shape[-1])


def total_and_error(values: np.ndarray, repeats: np.ndarray) -> tuple[float, float]:
    """The sum over units, each of which occurs `repeats` times, and its standard error."""
    total = float(repeats @ values)
    return total, float(np.sqrt(repeats @ (values - total / repeats.sum()) ** 2))


def _smoothed(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from arviz_stats.base import array_stats  # slow to import

    densities, shapes = -log_mean(-log_likelihood), np.zeros(len(log_likelihood))
    # Weights that differ by under 10% need no smoothing, and have no tail to fit.
    varies = np.ptp(log_likelihood, axis=1) > 0.1
    if varies.any():
        with np.errstate(all="ignore"):
            log_weights, shapes[varies] = array_stats.psislw(log_likelihood[varies], axis=-1)
        densities[varies] = logsumexp(log_weights + log_likelihood[varies], axis=1) - logsumexp(log_weights, axis=1)
    return densities, shapes
