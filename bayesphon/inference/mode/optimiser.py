"""Minimising a smooth function within bounds: one descent, and three ways to know the curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from bayesphon.inference.quadratic import boxed_step, boxed_step_by_inverse, positive_definite
from bayesphon.runtime.compiling import compiled_hastily

_ROUNDING = 1e-14  # relative error of a computed energy
_SUFFICIENT = 1e-4  # Armijo's rule: a step must gain this share of what the gradient promises
_HALVINGS = 60
_MEMORY = 30  # steps that L-BFGS remembers


class Point(NamedTuple):
    """Where a search stands."""

    x: np.ndarray
    energy: float
    gradient: np.ndarray

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.energy) and np.isfinite(self.gradient).all())

    def promised_gain(self, step: np.ndarray) -> float:
        """By how much a step would lower the energy, if the gradient stayed as it is here."""
        return -(step @ self.gradient)


@dataclass(frozen=True)
class Bounded:
    """A function that gives an energy and its gradient, and the bounds on its argument."""

    function: Callable[[np.ndarray], tuple[float, np.ndarray]]
    lower: np.ndarray
    upper: np.ndarray

    def at(self, x: np.ndarray) -> Point:
        """The nearest point within the bounds."""
        x = np.clip(x, self.lower, self.upper)
        return Point(x, *self.function(x))

    def binding(self, point: Point) -> np.ndarray:
        """The coordinates that the gradient presses against a bound."""
        at_lower = (point.x <= self.lower) & (point.gradient > 0)
        at_upper = (point.x >= self.upper) & (point.gradient < 0)
        return at_lower | at_upper

    def quadratic_step(self, point: Point, matrix: np.ndarray) -> np.ndarray:
        """The step to the minimum, within the bounds, of the quadratic that has this curvature."""
        free = ~self.binding(point)
        curvature = positive_definite(matrix[np.ix_(free, free)])
        room_below = (self.lower - point.x)[free]
        room_above = (self.upper - point.x)[free]
        step = np.zeros(len(free))
        step[free] = boxed_step(curvature, point.gradient[free], room_below, room_above)
        return step

    def line_search(self, point: Point, step: np.ndarray) -> Point | None:
        """Halve the step, bent at the bounds, until it pays. None if it never does."""
        allowance = _ROUNDING * (1 + abs(point.energy))
        for halvings in range(_HALVINGS):
            trial = self.at(point.x + step / 2**halvings)
            promised = min(point.gradient @ (trial.x - point.x), 0.0)
            ceiling = point.energy + _SUFFICIENT * promised + allowance
            if trial.finite and trial.energy <= ceiling:
                moved = (trial.x != point.x).any()
                return trial if moved else None
        return None


class Method(Protocol):
    """A way of choosing steps. It may learn from the points that it is shown."""

    most_steps: int

    def propose(self, problem: Bounded, point: Point) -> tuple[np.ndarray, bool]:
        """The next step, and whether so little is left to gain that the search has arrived."""


class Descent(NamedTuple):
    """Where a descent ended, and the step that it would have taken next."""

    point: Point
    step: np.ndarray
    arrived: bool
    path: list[Point]


def descend(problem: Bounded, point: Point, method: Method) -> Descent:
    """Take the method's steps until it has arrived, or no step pays."""
    path = [point]
    for _ in range(method.most_steps):
        step, arrived = method.propose(problem, point)
        better = None if arrived else problem.line_search(point, step)
        if better is None:
            break
        point = better
        path.append(point)
    return Descent(point, step, arrived, path)


@cache
def _lbfgs() -> Any:
    import optax  # slow to import, and small models do without it

    return optax.scale_by_lbfgs(memory_size=_MEMORY)


@compiled_hastily
def _lbfgs_direction(gradient: jax.Array, state: Any, x: jax.Array) -> tuple[jax.Array, Any]:
    return _lbfgs().update(gradient, state, x)


class LimitedMemory:
    """L-BFGS on the free coordinates, to get near an optimum cheaply."""

    most_steps = 500
    _LEAST_GAIN = 1e-5

    def __init__(self, x: np.ndarray) -> None:
        # The first state is all zeros, so it can be made without compiling anything.
        shapes = jax.eval_shape(_lbfgs().init, x)
        self._state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self._last_energy = np.inf

    def propose(self, problem: Bounded, point: Point) -> tuple[np.ndarray, bool]:
        free = ~problem.binding(point)
        direction, self._state = _lbfgs_direction(point.gradient * free, self._state, point.x)
        step = -np.asarray(direction) * free
        downhill = np.isfinite(step).all() and step @ point.gradient < 0
        gain = self._last_energy - point.energy
        self._last_energy = point.energy
        return step, not downhill or gain < self._LEAST_GAIN


class Newton:
    """Newton's steps, which land exactly on bounds. `matrix` is the latest Hessian."""

    # A Hessian is dear, so it is kept while each step shrinks what is left by this factor.
    _PROGRESS = 100
    _LEAST_MOVE = 1e-7  # relative to the coordinate
    _LEAST_GAIN = 1e-16  # relative to the energy

    def __init__(
        self,
        hessian: Callable[[np.ndarray], np.ndarray],
        x: np.ndarray,
        tolerance: float,
        most_steps: int = 200,
    ) -> None:
        self.most_steps = most_steps
        self._hessian = hessian
        self._tolerance = tolerance
        self._last_gain = np.inf
        self.matrix = hessian(x)

    def propose(self, problem: Bounded, point: Point) -> tuple[np.ndarray, bool]:
        step = problem.quadratic_step(point, self.matrix)
        if point.promised_gain(step) > self._last_gain / self._PROGRESS:
            self.matrix = self._hessian(point.x)
            step = problem.quadratic_step(point, self.matrix)
        self._last_gain = point.promised_gain(step)
        rounding = self._LEAST_GAIN * (1 + abs(point.energy))
        enough = max(self._tolerance, rounding)
        still = np.abs(step) < self._LEAST_MOVE * (1 + np.abs(point.x))
        return step, bool(self._last_gain < enough or still.all())


class Secant:
    """BFGS for convex problems. `inverse` is a guess at the inverse Hessian, improved in place."""

    most_steps = 3000
    _LONGEST = 5.0  # no coordinate moves further in one step, since the guess may be poor
    _LEAST_GAIN = 1e-15  # relative to the energy

    def __init__(self, inverse: np.ndarray, tolerance: float) -> None:
        self.inverse = inverse
        self._tolerance = tolerance
        self._last: Point | None = None

    def propose(self, problem: Bounded, point: Point) -> tuple[np.ndarray, bool]:
        if self._last is not None:
            move = point.x - self._last.x
            self._update(move, point.gradient - self._last.gradient)
        self._last = point
        room_below = problem.lower - point.x
        room_above = problem.upper - point.x
        held = problem.binding(point)
        step = boxed_step_by_inverse(self.inverse, point.gradient, room_below, room_above, held)
        enough = self._tolerance + self._LEAST_GAIN * abs(point.energy)
        arrived = point.promised_gain(step) < enough
        overshoot = np.abs(step).max(initial=0) / self._LONGEST
        return step / max(1.0, overshoot), arrived

    def _update(self, move: np.ndarray, change: np.ndarray) -> None:
        """Learn from the `change` in the gradient over a `move`."""
        curving = change @ move
        if curving > 0:
            # The BFGS update, written as move · partner' + partner · move' to take one product.
            expected = self.inverse @ change
            stretch = 1 + expected @ change / curving
            partner = (move * stretch / 2 - expected) / curving
            self.inverse += np.column_stack([move, partner]) @ np.stack([partner, move])
