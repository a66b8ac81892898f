"""From one starting point to an optimum: L-BFGS to get near, Newton steps to land and to check."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesphon.inference.mode.optimiser import (
    Bounded,
    Descent,
    LimitedMemory,
    Newton,
    Point,
    descend,
)
from bayesphon.inference.quadratic import spectrum
from bayesphon.inference.space import Space, energy_and_gradient, hessian, rough_hessian

ROUGH_GAIN = 1e-3  # nats that a rough search may leave
_ROUGH_STEPS = 60
_FEW = 12  # with no more parameters, Newton's steps from the start cost less than compiling L-BFGS
_LOST_IN_ROUNDING = 1e-10  # a relative gain that a line search may fail to see
_WHOLE_STEPS = 4
_UNSETTLED_SHARE = 0.1  # of the longest move: a failed search blames coordinates that move this far
_NEARLY_SINGULAR = 1e-4  # an eigenvalue of the scaled Hessian; differences give about five digits

_MOST_SADDLES = 20
_SADDLE = -1e-6  # a scaled Hessian with an eigenvalue this low curves downwards
_SADDLE_STEPS = (1, -1, 0.1, -0.1, 0.01, -0.01)  # tried in turn along that direction
_SADDLE_GAIN = 1e-8  # nats that such a step must gain


class Optimum(NamedTuple):
    """Where a search ended, and the parameters that had not settled, if any."""

    point: Point
    hessian: np.ndarray
    unsettled: np.ndarray
    path: Sequence[Point] = ()  # that led there

    @property
    def x(self) -> np.ndarray:
        return self.point.x

    @property
    def energy(self) -> float:
        return self.point.energy


class Stepped(NamedTuple):
    """Where Newton's steps led, the step that would follow, and the Hessian there."""

    point: Point
    step: np.ndarray
    hessian: np.ndarray


def problem_of(space: Space) -> Bounded:
    """The energy as a function of the dense coordinates."""
    dense = space.dense

    def function(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy_and_gradient(space, space.completed(x))
        return value, gradient[:dense]

    return Bounded(function, space.lower[:dense], space.upper[:dense])


def with_prior(space: Space, point: Point, *, rough: bool) -> Optimum:
    """The optimum below a point, for a model whose prior makes sure that there is one."""
    newton_alone = rough and space.dense <= _FEW
    path = [point] if newton_alone else approach(space, point).path
    optimum = land(space, path[-1].x, rough=rough)
    return optimum._replace(path=[*path, *optimum.path])


def approach(space: Space, point: Point) -> Descent:
    """Get near an optimum by L-BFGS."""
    problem = problem_of(space)
    return descend(problem, problem.at(point.x), LimitedMemory(point.x))


def land(space: Space, x: np.ndarray, *, rough: bool) -> Optimum:
    """Newton's method, started again below any saddle that it ends on."""
    problem = problem_of(space)
    point = problem.at(x)
    path: list[Point] = []
    hessian_at = partial(curvature, space, rough=rough)
    for _ in range(_MOST_SADDLES):
        if rough:
            method = Newton(hessian_at, point.x, ROUGH_GAIN, _ROUGH_STEPS)
        else:
            method = Newton(hessian_at, point.x, tolerance=0.0)
        point, step, arrived, way = descend(problem, point, method)
        path += way
        if not (arrived or _is_unseen(point, step)):
            further = _finish_by_gradient(space, point, step)
            if further is None:
                break
            point = further.point
            step = further.step
        point = problem.line_search(point, step) or point
        lower = _leave_saddle(problem, point, method.matrix)
        if lower is None:
            return Optimum(point, method.matrix, np.zeros(space.dense, bool), path)
        point = lower
    moves = np.abs(step)
    unsettled = moves >= _UNSETTLED_SHARE * moves.max()
    return Optimum(point, method.matrix, unsettled, path)


def whole_steps(space: Space, point: Point) -> Stepped:
    """A few of Newton's steps, with no line search."""
    problem = problem_of(space)
    step = np.zeros(space.dense)
    for _ in range(_WHOLE_STEPS):
        point = problem.at(point.x + step)
        matrix = curvature(space, point.x)
        if not point.finite:
            break
        step = problem.quadratic_step(point, matrix)
    return Stepped(point, step, matrix)


def curvature(space: Space, x: np.ndarray, *, rough: bool = False) -> np.ndarray:
    """The Hessian by differences of gradients, unless it is so near singular that errors matter."""
    if space.proper or space.has_effects:
        matrix = rough_hessian(space, space.completed(x))
        if rough or space.has_effects:
            return matrix
        if np.abs(spectrum(matrix).values).min() > _NEARLY_SINGULAR:
            return matrix
    return np.nan_to_num(hessian(space, x), posinf=0.0, neginf=0.0)


def _finish_by_gradient(space: Space, point: Point, step: np.ndarray) -> Stepped | None:
    """Finish a descent that stalled near its end. None if it is not near, or does not finish.

    With huge counts, rounding hides the last gains from a line search, but not from the gradient.
    """
    near = point.promised_gain(step) < ROUGH_GAIN
    if not near:
        return None
    further = whole_steps(space, point)
    finished = further.point.finite and _is_unseen(further.point, further.step)
    no_worse = further.point.energy < point.energy + ROUGH_GAIN
    return further if finished and no_worse else None


def _is_unseen(point: Point, step: np.ndarray) -> bool:
    """Whether what a step would gain is lost in the energy's rounding."""
    rounding = _LOST_IN_ROUNDING * (1 + abs(point.energy))
    return bool(point.promised_gain(step) < rounding)


def _leave_saddle(problem: Bounded, point: Point, matrix: np.ndarray) -> Point | None:
    """A lower point along negative curvature, if any. Symmetric starts often end on a saddle."""
    free = ~problem.binding(point)
    scale, values, vectors = spectrum(matrix[np.ix_(free, free)])
    if not free.any() or values[0] > _SADDLE:
        return None
    direction = np.zeros(len(free))
    direction[free] = vectors[:, 0] / scale
    for length in _SADDLE_STEPS:
        trial = problem.at(point.x + length * direction)
        if trial.finite and trial.energy < point.energy - _SADDLE_GAIN:
            return trial
    return None
