"""The posterior mode, in the parameters' own scale: L-BFGS to get near, then Newton steps to land and to check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from bayesphon import limits, progress
from bayesphon.errors import ConvergenceError, InfiniteOptimumError, InputError, listing
from bayesphon.inference.optimiser import Bounded, Descent, LimitedMemory, Newton, Point, descend
from bayesphon.inference.probing import build_space
from bayesphon.inference.quadratic import spectrum
from bayesphon.inference.space import Space, energy_and_gradient, evaluate_one, hessian, rough_hessian
from bayesphon.model import Model, as_model, float64

_ROUGH = 1e-3  # nats that a rough search may leave
_ROUGH_STEPS = 60
_SAME_HEIGHT = 10 * _ROUGH
_LOST_IN_ROUNDING = 1e-10  # a relative gain that a line search may fail to see
_NOISE = 1e-14  # a gain below this share of the starting energy is too small to show in a gradient
_WHOLE_STEPS = 4
_SETTLED = 1e-4  # a step relative to its parameter; on the way to infinity that stays above 0.01
_CURVED = 1e-8  # a scaled Hessian with a smaller eigenvalue gives steps that are too short to judge by
_MOST_SADDLES = 20
_FEW = 12  # with no more parameters, Newton's steps from the start cost less than compiling L-BFGS
_REACHES = np.repeat([2.0, 4.0, 8.0, 16.0], 20)  # of the random starts that are tried in turn, until one is possible
_LEAST_STARTS = 60  # once there are several modes
_ENOUGH_STARTS = 1000
_UNSEEN = 0.05  # the chance that one more start finds a new mode
_SAME_MODE = 1e-3  # optima closer than this in every reported value are one


@dataclass(frozen=True)
class Mode:
    """A checked optimum.

    Attributes:
        values: Each reported site's value.
        log_density: The log of prior times likelihood.
        undetermined: Parameters that could take other values and fit just as well.
    """

    values: dict[str, np.ndarray]
    log_density: float
    undetermined: list[str]


class Optimum(NamedTuple):
    """Where a search ended, and the parameters that had not settled, if any."""

    point: Point
    hessian: np.ndarray
    unsettled: np.ndarray
    path: Sequence[Point] = ()  # that led there


def find_mode(model: Model | Callable[[], Any], *, seed: int = 0) -> Mode:
    """The highest mode of a NumPyro model's posterior, with exact values on any bound.

    Raises:
        InfiniteOptimumError: With no prior, the fit improves for ever as some parameters grow.
        ConvergenceError: No point passed the optimality (KKT) check.
    """
    return find_modes(model, seed=seed)[0]


@float64
def find_modes(model: Model | Callable[[], Any], *, seed: int = 0) -> list[Mode]:
    """The distinct modes, highest first, from `model.starts` starting points, or from more if those disagree."""
    model = as_model(model)
    space = build_space(model, for_sampling=False)
    rng = np.random.default_rng(check_seed(seed))
    optima = search(model, space, rng)
    if space.proper:
        optima = _search_on(space, optima, rng)
    labels = np.array(space.labels(model))
    settled = [optimum for optimum in optima if not optimum.unsettled.any()]
    if not settled or settled[0].point.energy > optima[0].point.energy + 1e-6:
        raise ConvergenceError(
            f"The search for the mode did not settle for {listing(labels[optima[0].unsettled])}. "
            "Give these a tighter prior, or sample the posterior instead."
        )
    modes: list[Mode] = []
    for optimum in settled:
        values = jax.device_get(evaluate_one(space, optimum.point.x))
        mode = Mode(values, -optimum.point.energy, labels[_undetermined(space, optimum)].tolist())
        if not any(_same(mode, other) for other in modes):
            modes.append(mode)
    return modes


def check_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return seed


def search(model: Model, space: Space, rng: np.random.Generator, *, rough: bool = False) -> list[Optimum]:
    """Descend from each starting point, best first. A rough search stops with a thousandth of a nat to gain.

    Only the dense coordinates are searched. Effects stay where they started, since their joint mode with their
    spread is nowhere near the posterior's mass.
    """
    limits.check_limit(
        "The model", "parameters other than effects", space.dense, limits.DENSE_PARAMETERS, "Use fewer constraints."
    )
    if not space.proper and model.escaping and (names := model.escaping()):
        raise _at_infinity(names)
    found = []
    for attempt in range(model.starts):
        progress.advance("finding the mode", attempt, model.starts if model.starts > 1 else None)
        point = _first_point(space, rng, fixed=not attempt)
        if space.proper:
            found.append((_with_prior(space, point, rough), np.zeros(space.dense, bool)))
        else:
            found.append(_without_prior(space, point, finite=model.escaping is not None))
    found.sort(key=lambda pair: pair[0].point.energy)
    if (away := found[0][1]).any():
        raise _at_infinity(np.array(space.labels(model))[: space.dense][away])
    return [optimum for optimum, away in found if not away.any()]


def needs_more_starts(visits: Sequence[int]) -> bool:
    """Whether, from how often each mode was reached, another start is still likely to find a new one (Good 1953)."""
    starts = sum(visits)
    unseen = sum(count == 1 for count in visits) / starts
    return len(visits) > 1 and starts < _ENOUGH_STARTS and (starts < _LEAST_STARTS or unseen > _UNSEEN)


def _search_on(space: Space, optima: list[Optimum], rng: np.random.Generator) -> list[Optimum]:
    """If the optima differ in height, add those that further starts lead to, until few heights are new."""
    heights: list[float] = []
    visits: list[int] = []

    def is_new(optimum: Optimum) -> bool:
        near = np.flatnonzero(np.abs(np.array(heights) - optimum.point.energy) < _SAME_HEIGHT)
        if len(near):
            visits[near[0]] += 1
            return False
        heights.append(optimum.point.energy)
        visits.append(1)
        return True

    for optimum in optima:
        is_new(optimum)
    found = list(optima)
    while needs_more_starts(visits):
        progress.advance(f"finding the modes, {len(visits)} so far", sum(visits))
        if is_new(rough := optimum_from(space, rng)):
            found.append(_land(space, rough.point.x, rough=False))
    return sorted(found, key=lambda optimum: optimum.point.energy)


def optimum_from(space: Space, rng: np.random.Generator) -> Optimum:
    """Where a rough search from one more random point ends."""
    return _with_prior(space, _first_point(space, rng, fixed=False), rough=True)


def _first_point(space: Space, rng: np.random.Generator, *, fixed: bool) -> Point:
    problem = _problem(space)
    for attempt, reach in enumerate(_REACHES):
        point = problem.at(space.start(None if fixed and not attempt else rng, reach)[: space.dense])
        if point.finite:
            return point
    raise InputError(
        "The model's density is zero, infinite or undefined wherever it was tried. Check that every scale "
        "is positive, and that the data lie within what the likelihood allows."
    )


def _with_prior(space: Space, point: Point, rough: bool) -> Optimum:
    path = [point] if rough and space.dense <= _FEW else _approach(space, point).path
    optimum = _land(space, path[-1].x, rough)
    return optimum._replace(path=[*path, *optimum.path])


def _at_infinity(names: Iterable[str]) -> InfiniteOptimumError:
    return InfiniteOptimumError(
        f"The optimum is at infinity: with no prior, the fit keeps improving as {listing(names)} grow, since some "
        "pattern has no exceptions. Give a finite sigma, such as --sigma 10 (normal(0, 10) in Python)."
    )


def _without_prior(space: Space, point: Point, *, finite: bool) -> tuple[Optimum, np.ndarray]:
    """The optimum, and the coordinates that have none, unless it is known to be `finite`.

    A faint ridge penalty is weakened tenfold, twice. A finite optimum then moves a tenth as far the second time; one
    at infinity moves as far again.
    """

    def under(strength: float, x: np.ndarray) -> Optimum:
        return _land(replace(space, ridge=strength), x, rough=False)

    held = replace(space, ridge=1e-7 * (1 + abs(point.energy)))
    path = [under(held.ridge, _approach(held, point).point.x)]
    size = 1 + abs(_problem(space).at(path[0].point.x).energy)
    for strength in (1e-9, 1e-10, 1e-11):
        path.append(under(strength * size, path[-1].point.x))
    first, second = np.abs(np.diff([optimum.point.x for optimum in path[1:]], axis=0))
    x = path[-1].point.x
    if not finite and second.max() > max(first.max() / 2, 1e-3):
        x, moving = _unheld(space, path[0].point.x, max(_ROUGH, _NOISE * abs(point.energy)))
        if moving is None or moving.any():
            return path[-1], second > second.max() / 20 if moving is None else moving
    return under(0.0, x), np.zeros(space.dense, bool)


def _unheld(space: Space, x: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray | None]:
    """Where a search with no ridge ends, and the coordinates that are still moving there, if that can be told.

    Even a faint ridge holds back a weight that few data bear on. Without it, Newton's steps shrink fast near a finite
    optimum, and stay as long on the way to infinity.
    """
    problem = _problem(space)
    point = descend(problem, problem.at(x), Newton(partial(_curvature, space, False), x, tolerance)).point
    point, step, matrix = _whole_steps(space, point)
    free = ~problem.binding(point)
    curved = point.finite and spectrum(matrix[np.ix_(free, free)])[1].min(initial=1) > _CURVED
    return point.x, np.abs(step) > _SETTLED * (np.abs(point.x) + _SETTLED) if curved else None


def _whole_steps(space: Space, point: Point) -> tuple[Point, np.ndarray, np.ndarray]:
    """A few of Newton's steps with no line search. Returns the point, the step that would follow, and the Hessian."""
    problem = _problem(space)
    step = np.zeros(space.dense)
    for _ in range(_WHOLE_STEPS):
        point = problem.at(point.x + step)
        matrix = _curvature(space, False, point.x)
        if not point.finite:
            break
        step = problem.quadratic_step(point, matrix)
    return point, step, matrix


def _problem(space: Space) -> Bounded:
    """The energy as a function of the dense coordinates."""

    def function(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy_and_gradient(space, space.completed(x))
        return value, gradient[: space.dense]

    return Bounded(function, space.lower[: space.dense], space.upper[: space.dense])


def _approach(space: Space, point: Point) -> Descent:
    problem = _problem(space)
    return descend(problem, problem.at(point.x), LimitedMemory(point.x))


def _land(space: Space, x: np.ndarray, rough: bool) -> Optimum:
    """Newton's method, started again below any saddle that it ends on."""
    problem = _problem(space)
    point = problem.at(x)
    path: list[Point] = []
    curvature = partial(_curvature, space, rough)
    for _ in range(_MOST_SADDLES):
        method = Newton(curvature, point.x, _ROUGH, _ROUGH_STEPS) if rough else Newton(curvature, point.x, 0.0)
        point, step, arrived, way = descend(problem, point, method)
        path += way
        if not (arrived or _is_unseen(point, step)):
            # With huge counts, rounding hides the last gains from a line search, but not from the gradient.
            near = -(step @ point.gradient) < _ROUGH
            further, last, _ = _whole_steps(space, point) if near else (point, step, None)
            if not (further.finite and _is_unseen(further, last) and further.energy < point.energy + _ROUGH):
                break
            point = further
            step = last
        point = problem.line_search(point, step) or point
        lower = _leave_saddle(problem, point, method.matrix)
        if lower is None:
            return Optimum(point, method.matrix, np.zeros(space.dense, bool), path)
        point = lower
    return Optimum(point, method.matrix, np.abs(step) >= 0.1 * np.abs(step).max(), path)


def _is_unseen(point: Point, step: np.ndarray) -> bool:
    return bool(-(step @ point.gradient) < _LOST_IN_ROUNDING * (1 + abs(point.energy)))


def _curvature(space: Space, rough: bool, x: np.ndarray) -> np.ndarray:
    """Differences of gradients, unless the Hessian is so near singular that their error could matter."""
    if space.proper or space.has_effects:
        matrix = rough_hessian(space, space.completed(x))
        if rough or space.has_effects or np.abs(spectrum(matrix)[1]).min() > 1e-4:
            return matrix
    return np.nan_to_num(hessian(space, x), posinf=0.0, neginf=0.0)


def _leave_saddle(problem: Bounded, point: Point, matrix: np.ndarray) -> Point | None:
    """A lower point along negative curvature, if there is one. Symmetric starts often end on a saddle."""
    free = ~problem.binding(point)
    scale, values, vectors = spectrum(matrix[np.ix_(free, free)])
    if not free.any() or values[0] > -1e-6:
        return None
    step = np.zeros(len(free))
    step[free] = vectors[:, 0] / scale
    trials = (problem.at(point.x + length * step) for length in (1, -1, 0.1, -0.1, 0.01, -0.01))
    return next((trial for trial in trials if trial.finite and trial.energy < point.energy - 1e-8), None)


def _undetermined(space: Space, optimum: Optimum) -> np.ndarray:
    """Coordinates that take part in a direction along which nothing changes."""
    free = ~(_problem(space).binding(optimum.point) & (np.abs(optimum.point.gradient) > 1e-6))
    _, values, vectors = spectrum(optimum.hessian[np.ix_(free, free)])
    flat = np.zeros(space.size, bool)
    if not space.proper:
        flat[free] = np.linalg.norm(vectors[:, np.abs(values) < 1e-10], axis=1) > 1e-4
    return flat


def _same(a: Mode, b: Mode) -> bool:
    if a.undetermined and abs(a.log_density - b.log_density) < 1e-6:
        return True
    return all(np.allclose(a.values[name], b.values[name], rtol=_SAME_MODE, atol=_SAME_MODE) for name in a.values)
