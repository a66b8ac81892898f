"""The posterior mode, in the parameters' own scale: L-BFGS to get near, then Newton steps to land and to check."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import optax

from bayesphon import progress
from bayesphon.errors import ConvergenceError, InfiniteOptimumError, InputError, listing
from bayesphon.inference.quadratic import boxed_step, positive_definite, spectrum
from bayesphon.inference.space import Space, build_space, energy_and_gradient, evaluate_one, hessian, rough_hessian
from bayesphon.model import Model, as_model, float64

_LBFGS = optax.scale_by_lbfgs(memory_size=30)
_lbfgs_direction = jax.jit(_LBFGS.update)
_LBFGS_STEPS = 500
_NEWTON_STEPS = 200
_ROUNDING = 1e-14  # relative error of a computed energy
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


@dataclass(frozen=True)
class Point:
    """Where a search stands."""

    x: np.ndarray
    energy: float
    gradient: np.ndarray


@dataclass(frozen=True)
class Optimum:
    """Where a search ended, and the parameters that had not settled, if any."""

    point: Point
    hessian: np.ndarray
    unsettled: np.ndarray


def find_mode(model: Model | Callable[[], Any], *, seed: int = 0) -> Mode:
    """The highest mode of a NumPyro model's posterior, with exact values on any bound.

    Raises:
        InfiniteOptimumError: With no prior, the fit improves for ever as some parameters grow.
        ConvergenceError: No point passed the optimality (KKT) check.
    """
    return find_modes(model, seed=seed)[0]


@float64
def find_modes(model: Model | Callable[[], Any], *, seed: int = 0) -> list[Mode]:
    """The distinct modes that are reached from `model.starts` starting points, highest first."""
    model = as_model(model)
    space = build_space(model, for_sampling=False)
    optima = search(model, space, np.random.default_rng(check_seed(seed)))
    labels = np.array(space.labels(model))
    settled = [optimum for optimum in optima if not optimum.unsettled.any()]
    if not settled or settled[0].point.energy > optima[0].point.energy + 1e-6:
        raise ConvergenceError(
            f"The search for the mode did not settle for {listing(labels[optima[0].unsettled])}. "
            "Give these a tighter prior, or sample the posterior instead."
        )
    modes: list[Mode] = []
    for optimum in settled:
        values = jax.device_get(evaluate_one(space, optimum.point.x)[1])
        mode = Mode(values, -optimum.point.energy, labels[_undetermined(space, optimum)].tolist())
        if not any(_same(mode, other) for other in modes):
            modes.append(mode)
    return modes


def check_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return seed


def search(model: Model, space: Space, rng: np.random.Generator, *, rough: bool = False) -> list[Optimum]:
    """Descend from each starting point, best first. A rough search stops with a thousandth of a nat to gain."""
    found = []
    for attempt in range(model.starts):
        progress.advance("finding the mode", attempt, model.starts if model.starts > 1 else None)
        point = _at(space, space.start(rng if attempt else None))
        for _ in range(20):
            point = point if _finite(point) else _at(space, space.start(rng))
        if not _finite(point):
            raise InputError(
                "The model's density is zero, infinite or undefined wherever it was tried. Check that every scale "
                "is positive, and that the data lie within what the likelihood allows."
            )
        if space.proper:
            optimum, away = _newton(space, _lbfgs(space, point), rough), np.zeros(space.size, bool)
        else:
            optimum, away = _without_prior(space, point)
        found.append((optimum, away))
    found.sort(key=lambda pair: pair[0].point.energy)
    if (away := found[0][1]).any():
        raise InfiniteOptimumError(
            "The optimum is at infinity: with no prior, the fit keeps improving as "
            f"{listing(np.array(space.labels(model))[away])} grow, since some pattern has no exceptions. "
            "Give a finite sigma."
        )
    return [optimum for optimum, away in found if not away.any()]


def _without_prior(space: Space, point: Point) -> tuple[Optimum, np.ndarray]:
    """The optimum, and the coordinates that have none.

    A faint ridge penalty is weakened tenfold, twice. A finite optimum then moves a tenth as far the second time; one
    at infinity moves as far again.
    """

    def under(strength: float, point: Point) -> Optimum:
        held = replace(space, ridge=strength)
        return _newton(held, _at(held, point.x), rough=False)

    held = replace(space, ridge=1e-7 * (1 + abs(point.energy)))
    path = [under(held.ridge, _lbfgs(held, _at(held, point.x)))]
    size = 1 + abs(_at(space, path[0].point.x).energy)
    for strength in (1e-9, 1e-10, 1e-11):
        path.append(under(strength * size, path[-1].point))
    first, second = np.abs(np.diff([optimum.point.x for optimum in path[1:]], axis=0))
    if second.max() > max(first.max() / 2, 1e-3):
        return path[-1], second > second.max() / 20
    return under(0.0, path[-1].point), np.zeros(space.size, bool)


def _at(space: Space, x: np.ndarray) -> Point:
    return Point(x, *energy_and_gradient(space, x))


def _finite(point: Point) -> bool:
    return bool(np.isfinite(point.energy) and np.isfinite(point.gradient).all())


def _binding(space: Space, point: Point) -> np.ndarray:
    """Coordinates that the gradient presses against a wall."""
    return ((point.x <= space.lower) & (point.gradient > 0)) | ((point.x >= space.upper) & (point.gradient < 0))


def _line_search(space: Space, point: Point, step: np.ndarray) -> Point | None:
    """Halve the step, bent at the walls, until it pays (Armijo's rule)."""
    for halvings in range(60):
        trial = _at(space, space.clip(point.x + step / 2**halvings))
        promised = min(point.gradient @ (trial.x - point.x), 0.0)
        if _finite(trial) and trial.energy <= point.energy + 1e-4 * promised + _ROUNDING * (1 + abs(point.energy)):
            return trial if (trial.x != point.x).any() else None
    return None


def _lbfgs(space: Space, point: Point) -> Point:
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(_LBFGS.init, point.x))
    for _ in range(_LBFGS_STEPS):
        free = ~_binding(space, point)
        direction, state = _lbfgs_direction(point.gradient * free, state, point.x)
        step = -np.asarray(direction) * free
        downhill = np.isfinite(step).all() and step @ point.gradient < 0
        better = _line_search(space, point, step) if downhill else None
        if better is None:
            break
        point, gain = better, point.energy - better.energy
        if gain < 1e-5:
            break
    return point


def _newton(space: Space, point: Point, rough: bool) -> Optimum:
    tolerance = 1e-3 if rough else 0.0
    matrix, step, last_gain = None, np.ones(space.size), np.inf
    for _ in range(_NEWTON_STEPS):
        if matrix is not None:
            step = _newton_step(space, point, matrix)
        # A Hessian is dear, so it is kept for as long as it shrinks what is left a hundredfold at each step.
        if matrix is None or -(step @ point.gradient) > last_gain / 100:
            matrix = _curvature(space, point.x, rough)
            step = _newton_step(space, point, matrix)
        last_gain = -(step @ point.gradient)
        size = 1 + abs(point.energy)
        arrived = last_gain < max(tolerance, 1e-16 * size) or (np.abs(step) < 1e-7 * (1 + np.abs(point.x))).all()
        better = _line_search(space, point, step)
        if arrived or (better is None and last_gain < 1e-10 * size):
            point = better or point
            if (better := _leave_saddle(space, point, matrix)) is None:
                return Optimum(point, matrix, np.zeros(space.size, bool))
            last_gain = -np.inf
        if better is None:
            break
        point = better
    assert matrix is not None
    return Optimum(point, matrix, np.abs(step) >= 0.1 * np.abs(step).max())


def _curvature(space: Space, x: np.ndarray, rough: bool) -> np.ndarray:
    """Differences of gradients, unless the Hessian is so near singular that their error could matter."""
    if space.proper:
        matrix = np.nan_to_num(rough_hessian(space, x), posinf=0.0, neginf=0.0)
        if rough or np.abs(spectrum(matrix)[1]).min() > 1e-4:
            return matrix
    return np.nan_to_num(hessian(space, x), posinf=0.0, neginf=0.0)


def _newton_step(space: Space, point: Point, matrix: np.ndarray) -> np.ndarray:
    free = ~_binding(space, point)
    curvature = positive_definite(matrix[np.ix_(free, free)])
    step = np.zeros(space.size)
    step[free] = boxed_step(
        curvature, point.gradient[free], (space.lower - point.x)[free], (space.upper - point.x)[free]
    )
    return step


def _leave_saddle(space: Space, point: Point, matrix: np.ndarray) -> Point | None:
    """A lower point along negative curvature, if there is one. Symmetric starts often end on a saddle."""
    free = ~_binding(space, point)
    scale, values, vectors = spectrum(matrix[np.ix_(free, free)])
    if not free.any() or values[0] > -1e-6:
        return None
    step = np.zeros(space.size)
    step[free] = vectors[:, 0] / scale
    trials = (_at(space, space.clip(point.x + length * step)) for length in (1, -1, 0.1, -0.1, 0.01, -0.01))
    return next((trial for trial in trials if _finite(trial) and trial.energy < point.energy - 1e-8), None)


def _undetermined(space: Space, optimum: Optimum) -> np.ndarray:
    """Coordinates that take part in a direction along which nothing changes."""
    free = ~(_binding(space, optimum.point) & (np.abs(optimum.point.gradient) > 1e-6))
    _, values, vectors = spectrum(optimum.hessian[np.ix_(free, free)])
    flat = np.zeros(space.size, bool)
    if not space.proper:
        flat[free] = np.linalg.norm(vectors[:, np.abs(values) < 1e-10], axis=1) > 1e-4
    return flat


def _same(a: Mode, b: Mode) -> bool:
    if a.undetermined and abs(a.log_density - b.log_density) < 1e-6:
        return True
    return all(np.allclose(a.values[name], b.values[name], rtol=_SAME_MODE, atol=_SAME_MODE) for name in a.values)
