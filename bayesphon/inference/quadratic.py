"""Small dense linear algebra for Newton steps and metrics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NOISE = 1e-13  # relative size below which an eigenvalue is rounding error
_LEAST_CURVATURE = 1e-14  # keeps the inverse of a singular matrix finite
_LEAST_SHARE = 1e-15  # of the largest eigenvalue, so that every power is finite
_LEAST_PULL = 1e-12  # a scaled slope that is smaller does not release a coordinate from its bound


class Spectrum(NamedTuple):
    """A symmetric matrix's eigenvalues and eigenvectors, once it is scaled to a unit diagonal."""

    scale: np.ndarray
    values: np.ndarray  # rising
    vectors: np.ndarray  # as columns


class _Settled(NamedTuple):
    """The way to a quadratic's minimum with some coordinates held, and its scaled slope there."""

    move: np.ndarray
    slope: np.ndarray  # used only along the held coordinates


def spectrum(matrix: np.ndarray) -> Spectrum:
    """Scales that give the matrix a unit diagonal, and its eigensystem after that scaling."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    scale = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    return Spectrum(scale, values, vectors)


def positive_definite(matrix: np.ndarray) -> np.ndarray:
    """The matrix with negative curvature turned round, and zero lifted just above rounding."""
    scale, values, vectors = spectrum(matrix)
    sizes = np.abs(values)
    floor = _NOISE * max(sizes.max(initial=0), 1.0)
    sizes = np.maximum(sizes, floor)
    return (vectors * sizes) @ vectors.T * np.outer(scale, scale)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """A root of the inverse, root · root', with any negative curvature turned round."""
    scale, values, vectors = spectrum(matrix)
    sizes = np.maximum(np.abs(values), _LEAST_CURVATURE)
    return vectors / np.sqrt(sizes) / scale[:, None]


def power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    """A symmetric positive definite matrix to a power."""
    values, vectors = np.linalg.eigh(matrix)
    values = np.maximum(values, values[-1] * _LEAST_SHARE)
    return (vectors * values**exponent) @ vectors.T


def boxed_step(
    curvature: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """Minimise g·d + d·H·d / 2 over lower <= d <= upper, which contains 0."""
    # Not SciPy's `lsq_linear`: `scipy.optimize` is slow to import, and every fit comes this way.

    def settle(step: np.ndarray, held: np.ndarray) -> _Settled:
        free = ~held
        slope_here = gradient + curvature @ step
        move = np.zeros_like(step)
        free_curvature = curvature[np.ix_(free, free)]
        move[free] = -np.linalg.solve(free_curvature, slope_here[free])
        slope_there = gradient + curvature @ (step + move)
        return _Settled(move, slope_there / np.sqrt(np.diag(curvature)))

    return _active_set(settle, lower, upper, held=np.zeros(len(gradient), bool))


def boxed_step_by_inverse(
    inverse: np.ndarray,
    gradient: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    held: np.ndarray,
) -> np.ndarray:
    """`boxed_step` from the inverse of H, in quadratic time while few bounds bind.

    The bounds of the coordinates in `held` are tried first.
    """
    # Not SciPy's `lsq_linear`: it needs a root of H, in cubic time, and cannot start from `held`.
    unbounded = -inverse @ gradient

    def settle(step: np.ndarray, held: np.ndarray) -> _Settled:
        # The slopes along the held coordinates are the Lagrange multipliers that hold them.
        offset = step - unbounded
        slope = np.zeros_like(step)
        slope[held] = np.linalg.solve(inverse[np.ix_(held, held)], offset[held])
        minimum = unbounded + slope[held] @ inverse[held]
        move = np.where(held, 0.0, minimum - step)
        return _Settled(move, slope * np.sqrt(np.diag(inverse)))

    return _active_set(settle, lower, upper, held.copy())


def _active_set(
    settle: Callable[[np.ndarray, np.ndarray], _Settled],
    lower: np.ndarray,
    upper: np.ndarray,
    held: np.ndarray,
) -> np.ndarray:
    """The primal active-set method. `held` is changed in place."""
    step = np.zeros(len(held))
    most_rounds = 5 * len(held) + 10
    for _ in range(most_rounds):
        move, slope = settle(step, held)
        edge = np.where(move < 0, lower, upper)
        # The share of the move that each coordinate can make before it meets its bound.
        room = np.full_like(step, np.inf)
        np.divide(edge - step, move, out=room, where=move != 0)
        least_room = room.min(initial=np.inf)
        if least_room < 1:
            # Stop at the first bound, and hold what met it.
            blocked = room <= least_room
            step = np.where(blocked, edge, step + least_room * move)
            held |= blocked
            continue

        # Make the whole move, and release the coordinate that is pulled inwards most.
        step = step + move
        pull = np.where(step == lower, -slope, slope)
        pull = np.where(held & (lower < upper), pull, 0.0)
        if pull.max(initial=0) <= _LEAST_PULL:
            break
        held[pull.argmax()] = False
    return np.clip(step, lower, upper)
