"""Cross-validation for any model whose observations fall into independent units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayesphon.errors import ConvergenceError
from bayesphon.runtime import progress

# Above this Pareto k, importance sampling fails (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
RELIABLE_K = 0.7
MAX_REFITS = 300
_CHUNK = 1000  # units that are smoothed at once
_LEAST_RANGE = 0.1  # weights that differ by under 10% need no smoothing, and have no tail to fit


class LeftOut(NamedTuple):
    """For each unit, how well all the others predict it."""

    log_density: np.ndarray
    pareto_k: np.ndarray
    refitted: np.ndarray


class _Smoothed(NamedTuple):
    log_density: np.ndarray
    pareto_k: np.ndarray


def leave_one_out(log_likelihoods: np.ndarray, refit: Callable[[int], np.ndarray]) -> LeftOut:
    """Each unit's log predictive density given all the others, by PSIS or else by refitting.

    Args:
        log_likelihoods: [unit, draw], under the whole posterior.
        refit: A unit's log-likelihood under draws from the posterior without it. Used where PSIS
            is unreliable.
    """
    chunks = np.array_split(log_likelihoods, 1 + len(log_likelihoods) // _CHUNK)
    parts = [_smoothed(chunk) for chunk in chunks]
    densities = np.concatenate([part.log_density for part in parts])
    shapes = np.concatenate([part.pareto_k for part in parts])
    unreliable = ~(shapes <= RELIABLE_K)  # which includes an undefined k
    refits = unreliable.sum()
    if refits > MAX_REFITS:
        raise ConvergenceError(
            f"Leave-one-out is unreliable for {refits:,} units, and at most {MAX_REFITS} are "
            "refitted. Use k-fold cross-validation (--folds 10)."
        )
    for number, unit in enumerate(np.flatnonzero(unreliable).tolist(), 1):
        with progress.stage(f"refit {number} of {refits}"):
            densities[unit] = log_mean(refit(unit))
    return LeftOut(densities, shapes, unreliable)


def log_mean(log_values: np.ndarray) -> np.ndarray:
    """The log of the mean over the last axis."""
    return logsumexp(log_values, axis=-1) - np.log(log_values.shape[-1])


def total_and_error(values: np.ndarray, repeats: np.ndarray) -> tuple[float, float]:
    """The sum over units, each of which occurs `repeats` times, and its standard error."""
    total = float(repeats @ values)
    mean = total / repeats.sum()
    variance = repeats @ (values - mean) ** 2
    return total, float(np.sqrt(variance))


def _smoothed(log_likelihood: np.ndarray) -> _Smoothed:
    """Leave-one-out by Pareto-smoothed importance sampling, from [unit, draw] values."""
    from arviz_stats.base import array_stats  # slow to import

    densities = -log_mean(-log_likelihood)  # by plain importance sampling
    shapes = np.zeros(len(log_likelihood))
    varies = np.ptp(log_likelihood, axis=1) > _LEAST_RANGE
    if varies.any():
        # Not ArviZ's `loo`: it fails on a constant unit, and takes the sums below unit by unit.
        with np.errstate(all="ignore"):
            log_weights, shapes[varies] = array_stats.psislw(log_likelihood[varies], axis=-1)
        log_weighted = logsumexp(log_weights + log_likelihood[varies], axis=1)
        densities[varies] = log_weighted - logsumexp(log_weights, axis=1)
    return _Smoothed(densities, shapes)
