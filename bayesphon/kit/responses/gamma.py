"""Gamma functions and variates that stay exact where their arguments are tiny."""

from typing import Any

import numpy as np

from bayesphon.kit.responses.base import library_of

_LEAST_SHAPE = 1e-300  # of a gamma distribution, whose shape cannot be 0


def log_rising(log_start: Any, count: Any) -> Any:
    """log Γ(start + count) / Γ(start), finite however small the start is. For JAX or NumPy."""
    return log_rising_from_second(log_start, count) + (count > 0) * log_start


def log_rising_from_second(log_start: Any, count: Any) -> Any:
    """The same without its first factor, which is the start. It is 0 for counts of 0 and 1."""
    library = library_of(log_start)
    second = library.exp(log_start) + 1
    factors = library.where(count > 0, count - 1.0, 0.0)
    return _log_gamma_ratio(second, factors, library)


def _log_gamma_ratio(x: Any, gap: Any, library: Any) -> Any:
    """log Γ(x + gap) / Γ(x) to about 1e-7, by Stirling's series.

    JAX's own, with its gradient, is far slower. No two large terms cancel, so the curvature can be
    had by differences however large x is.
    """

    def series(y: Any) -> Any:
        inverse = 1 / y
        return inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))

    def rising(y: Any) -> Any:
        """Γ(y + 4) / Γ(y)."""
        return y * (y + 1) * (y + 2) * (y + 3)

    low = x + 4  # where the series is accurate
    leading = (low + gap - 0.5) * library.log1p(gap / low)
    leading += gap * (library.log(low) - 1)
    log_ratio = leading + series(low + gap) - series(low)
    log_ratio -= library.log(rising(x + gap) / rising(x))  # back from `low` to x
    return log_ratio


def log_gamma_draws(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The logs of standard gamma variates."""
    shape = np.maximum(shape, _LEAST_SHAPE)
    # A gamma variate with a tiny shape underflows, so its log is drawn from one with the shape + 1.
    logs = np.log(rng.standard_gamma(shape + 1))
    return logs - rng.standard_exponential(shape.shape) / shape
