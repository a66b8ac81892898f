"""The optimum of a model with no prior, or the finding that it lies at infinity."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesphon.errors import InfiniteOptimumError, listing
from bayesphon.inference.mode.descent import (
    ROUGH_GAIN,
    Optimum,
    approach,
    curvature,
    land,
    problem_of,
    whole_steps,
)
from bayesphon.inference.mode.optimiser import Newton, Point, descend
from bayesphon.inference.quadratic import spectrum
from bayesphon.inference.space import Space

_FIRST_RIDGE = 1e-7  # relative to the energy at the start
_FAINT_RIDGES = (1e-9, 1e-10, 1e-11)  # relative to the energy at the first ridge's optimum
_LEAST_MOVE = 1e-3  # an optimum that moves less between the last two ridges has stopped
_NOISE = 1e-14  # a gain below this share of the starting energy is too small to show in a gradient
_SETTLED = 1e-4  # a step relative to its parameter; on the way to infinity that stays above 0.01
_CURVED = 1e-8  # a scaled Hessian with a smaller eigenvalue gives steps too short to judge by


class Ending(NamedTuple):
    """Where a search ended, and which coordinates were on their way to infinity."""

    optimum: Optimum
    escaping: np.ndarray

    @classmethod
    def finite(cls, optimum: Optimum) -> "Ending":
        return cls(optimum, np.zeros(len(optimum.x), bool))


def at_infinity(names: Iterable[str]) -> InfiniteOptimumError:
    """The error for parameters that have no finite optimum."""
    return InfiniteOptimumError(
        "The optimum is at infinity: with no prior, the fit keeps improving as "
        f"{listing(names)} grow, since some pattern has no exceptions. Give a finite sigma, such "
        "as --sigma 10 (normal(0, 10) in Python)."
    )


def without_prior(space: Space, point: Point, *, finite: bool) -> Ending:
    """The optimum, and the coordinates that have none, unless it is known to be `finite`.

    A faint ridge penalty is weakened tenfold, twice. A finite optimum then moves a tenth as far
    the second time; one at infinity moves as far again.
    """

    def under_ridge(strength: float, x: np.ndarray) -> Optimum:
        return land(replace(space, ridge=strength), x, rough=False)

    strength = _FIRST_RIDGE * (1 + abs(point.energy))
    near = approach(replace(space, ridge=strength), point).point
    held = under_ridge(strength, near.x)

    energy_scale = 1 + abs(problem_of(space).at(held.x).energy)
    optimum = held
    places = []
    for ridge in _FAINT_RIDGES:
        optimum = under_ridge(ridge * energy_scale, optimum.x)
        places.append(optimum.x)
    first_move, second_move = np.abs(np.diff(places, axis=0))

    x = optimum.x
    keeps_moving = second_move.max() > max(first_move.max() / 2, _LEAST_MOVE)
    if keeps_moving and not finite:
        tolerance = max(ROUGH_GAIN, _NOISE * abs(point.energy))
        x, moving = _without_ridge(space, held.x, tolerance)
        if moving is None:  # the ridges' verdict stands, and falls on those that moved most
            return Ending(optimum, second_move > second_move.max() / 20)
        if moving.any():
            return Ending(optimum, moving)
    return Ending.finite(under_ridge(0.0, x))


def _without_ridge(
    space: Space, x: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """Where a search with no ridge ends, and the coordinates still moving, if that can be told.

    Even a faint ridge holds back a weight that few data bear on. Without it, Newton's steps shrink
    fast near a finite optimum, and stay as long on the way to infinity.
    """
    problem = problem_of(space)
    start = problem.at(x)
    method = Newton(partial(curvature, space), x, tolerance)
    descent = descend(problem, start, method)
    point, step, matrix = whole_steps(space, descent.point)
    if not point.finite:
        return point.x, None
    free = ~problem.binding(point)
    eigenvalues = spectrum(matrix[np.ix_(free, free)]).values
    curved = eigenvalues.min(initial=1) > _CURVED
    if not curved:
        return point.x, None
    moving = np.abs(step) > _SETTLED * (np.abs(point.x) + _SETTLED)
    return point.x, moving
