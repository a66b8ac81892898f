"""Small dense linear algebra for Newton steps and metrics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NOISE = 1e-13  # relative size below which an eigenvalue is rounding error


class _Settled(NamedTuple):
    """The way to a quadratic's minimum with some coordinates held, and its scaled slope there along those."""

    move: np.ndarray
    slope: np.ndarray


def spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scales that give the matrix a unit diagonal, and the eigenvalues and eigenvectors after that scaling."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    return scale, values, vectors


def positive_definite(matrix: np.ndarray) -> np.ndarray:
    """The matrix with negative curvature turned round, and no curvature lifted just above rounding error."""
    scale, values, vectors = spectrum(matrix)
    values = np.maximum(np.abs(values), _NOISE * max(np.abs(values).max(initial=0), 1.0))
    return (vectors * values) @ vectors.T * np.outer(scale, scale)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """A root of the inverse, root · root', with any negative curvature turned round."""
    scale, values, vectors = spectrum(matrix)
    return vectors / np.sqrt(np.maximum(np.abs(values), 1e-14)) / scale[:, None]


def power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """A symmetric positive definite matrix to a power."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, values[-1] * 1e-15) ** exponent) @ vectors.T


def boxed_step(curvature: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Minimise g·d + d·H·d / 2 over lower <= d <= upper, which contains 0."""

    def settle(step: np.ndarray, held: np.ndarray) -> _Settled:
        move = np.zeros_like(step)
        move[~held] = -np.linalg.solve(curvature[np.ix_(~held, ~held)], (gradient + curvature @ step)[~held])
        return _Settled(move, (gradient + curvature @ (step + move)) / np.sqrt(np.diag(curvature)))

    return _active_set(settle, lower, upper, np.zeros(len(gradient), bool))


def boxed_step_by_inverse(
    inverse: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """The same from the inverse of H, in quadratic time while few bounds bind. Those in `held` are tried first."""
    unbounded = -inverse @ gradient

    def settle(step: np.ndarray, held: np.ndarray) -> _Settled:
        slope = np.zeros_like(step)
        slope[held] = np.linalg.solve(inverse[np.ix_(held, held)], (step - unbounded)[held])
        move = np.where(held, 0.0, unbounded + slope[held] @ inverse[held] - step)
        return _Settled(move, slope * np.sqrt(np.diag(inverse)))

    return _active_set(settle, lower, upper, held.copy())


def _active_set(
    settle: Callable[[np.ndarray, np.ndarray], _Settled], lower: np.ndarray, upper: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """The primal active-set method."""
    step = np.zeros(len(held))
    for _ in range(5 * len(held) + 10):
        move, slope = settle(step, held)
        edge = np.where(move < 0, lower, upper)
        room = np.divide(edge - step, move, out=np.full_like(step, np.inf), where=move != 0)
        if room.min(initial=np.inf) < 1:
            blocked = room <= room.min()
            step = np.where(blocked, edge, step + room.min() * move)
            held |= blocked
            continue
        step = step + move
        inward = np.where(held & (lower < upper), np.where(step == lower, -slope, slope), 0.0)
        if inward.max(initial=0) <= 1e-12:
            break
        held[inward.argmax()] = False
    return np.clip(step, lower, upper)
