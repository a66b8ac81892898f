"""Normals cut to an interval, exact far into their tails. `a` and `b` are standardised bounds."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp


class _Tails(NamedTuple):
    """An interval, mirrored if need be into the left tail, where the normal CDF is exact."""

    sign: np.ndarray  # -1 if it was mirrored
    near: np.ndarray  # the log CDF at its right end
    far: np.ndarray  # and at its left

    def log_mass(self) -> np.ndarray:
        return self.near + np.log(-np.expm1(self.far - self.near))


def log_mass(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of a standard normal between a and b."""
    return _tails(a, b).log_mass()


def same_quantile(z: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What z becomes when the standard normal is cut to (a, b), and the log of the mass left."""
    tails = _tails(a, b)
    # The new CDF is the mean of those at the ends, weighted by the mass on either side of z.
    log_cdf = tails.near + log_ndtr(tails.sign * z)
    if np.isfinite(tails.far).any():
        log_cdf = np.logaddexp(log_cdf, tails.far + log_ndtr(-tails.sign * z))
    moved = np.clip(tails.sign * ndtri_exp(log_cdf), a, b)
    return moved, tails.log_mass()


def log_cut_density(
    x: np.ndarray, location: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The log density at x of a normal that is cut to (lower, upper)."""
    mass = log_mass((lower - location) / scale, (upper - location) / scale)
    exponent = -0.5 * ((x - location) / scale) ** 2
    return exponent - np.log(scale) - 0.5 * np.log(2 * np.pi) - mass


def _tails(a: np.ndarray, b: np.ndarray) -> _Tails:
    flip = a > -b
    return _Tails(
        sign=np.where(flip, -1.0, 1.0),
        near=log_ndtr(np.where(flip, -a, b)),
        far=log_ndtr(np.where(flip, -b, a)),
    )
