"""The heavy-tailed prior of a finished grammar, as a sigma for each weight.

Most weights are small, and a few are all but infinite. Under one sigma the small ones, which were
picked for looking large, come out too heavy, and the large ones too light.
"""

import numpy as np

ROUNDS = 4  # of fitting the weights and then their sigmas; more change nothing that matters
_DEGREES = 3  # of freedom
_SCALE_ROUNDS = 30
_GENERAL = 100.0  # expected violations; with fewer, a lack of exceptions is often an accident
_INVIOLABLE_SIGMA = 30.0


def is_inviolable(observed: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whether each constraint has no exceptions, although many would be expected without it."""
    return (observed == 0) & (expected * np.exp(weights) > _GENERAL)


def heavy_tailed(weights: np.ndarray, inviolable: np.ndarray, guess: float) -> np.ndarray:
    """The sigmas at which normal priors pull as Student's t would, at its best-fitting scale.

    `guess` counts as one more weight of that size, which steadies the scale of a small grammar.
    """
    squares = weights[~inviolable] ** 2
    scale = guess
    for _ in range(_SCALE_ROUNDS):
        shrunk = squares * scale**2 / _variances(squares, scale)
        total = shrunk.sum() + guess**2
        scale = np.sqrt(total / (len(squares) + 1))
    sigmas = np.sqrt(_variances(weights**2, scale))
    return np.where(inviolable, _INVIOLABLE_SIGMA, sigmas)


def _variances(squares: np.ndarray, scale: float) -> np.ndarray:
    return (_DEGREES * scale**2 + squares) / (_DEGREES + 1)
