"""The posterior mode, in the parameters' own scale, by a search from many starting points.

`descent` goes from each to a checked optimum, and `infinity` tells whether a model with no prior
has one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from bayesphon import limits
from bayesphon.errors import ConvergenceError, InputError, listing, parameter_name
from bayesphon.inference.evaluation import evaluate_one
from bayesphon.inference.mode.descent import ROUGH_GAIN, Optimum, land, problem_of, with_prior
from bayesphon.inference.mode.infinity import Ending, at_infinity, without_prior
from bayesphon.inference.mode.optimiser import Point
from bayesphon.inference.probe import build_space
from bayesphon.inference.quadratic import spectrum
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model, as_model
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64

_SAME_MODE = 1e-3  # optima closer than this in every reported value are one
_TIE = 1e-6  # nats within which two optima fit equally well
_PRESSING = 1e-6  # a smaller slope does not hold a coordinate against its bound
_FLAT = 1e-10  # a smaller eigenvalue of the scaled Hessian counts as 0
_TAKES_PART = 1e-4  # a coordinate's least share in the flat directions

# The reaches of the random starts that are tried in turn, until one is possible.
_REACHES = np.repeat([2.0, 4.0, 8.0, 16.0], 20)
_SAME_HEIGHT = 10 * ROUGH_GAIN
_LEAST_STARTS = 60  # once there are several modes
_ENOUGH_STARTS = 1000
_UNSEEN = 0.05  # the chance that one more start finds a new mode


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
    _at: tuple[Space, np.ndarray] = field(repr=False, compare=False)

    def points(self) -> tuple[Space, np.ndarray]:
        """The optimiser's coordinates, and the mode as one draw in them."""
        return self._at


def find_mode(model: Model | Callable[[], Any], *, seed: int = 0) -> Mode:
    """The highest mode of a NumPyro model's posterior, with exact values on any bound.

    Args:
        model: A NumPyro function of no arguments, or a `Model`.
        seed: The same seed gives the same starting points.

    Returns:
        A `Mode`, with each site's `values`, the `log_density` there, and the names of any
        parameters that are `undetermined`.

    Raises:
        InfiniteOptimumError: With no prior, the fit improves for ever as some parameters grow.
        ConvergenceError: No point passed the optimality (KKT) check.

    Example:
        How often a coda is deleted, if it was in 7 tokens of 10:

        >>> import numpyro
        >>> import numpyro.distributions as dist
        >>> def deletion():
        ...     rate = numpyro.sample("rate", dist.Beta(2, 2))
        ...     numpyro.sample("deleted", dist.Binomial(10, rate), obs=7)
        >>> mode = bp.find_mode(deletion)
        >>> round(float(mode.values["rate"]), 3)
        0.667
    """
    return find_modes(model, seed=seed)[0]


@float64
def find_modes(model: Model | Callable[[], Any], *, seed: int = 0) -> list[Mode]:
    """The distinct modes, from `model.starts` starting points, or from more if those disagree.

    The arguments and errors are those of `find_mode`.

    Returns:
        A list of at least one `Mode`, highest first. Each has its sites' `values`, its
        `log_density`, and the names of any parameters that are `undetermined`.
    """
    model = as_model(model)
    space = build_space(model, for_sampling=False)
    rng = np.random.default_rng(check_seed(seed))
    optima = search(model, space, rng)
    if space.proper:
        optima = search_further(space, optima, rng)

    labels = np.array(space.labels(model))
    best = optima[0]
    settled = [optimum for optimum in optima if not optimum.unsettled.any()]
    if not settled or settled[0].energy > best.energy + _TIE:
        moving = map(parameter_name, labels[best.unsettled])
        raise ConvergenceError(
            f"The search for the mode did not settle for {listing(moving)}. "
            "Give these a tighter prior, or sample the posterior instead."
        )

    modes: list[Mode] = []
    for optimum in settled:
        values = jax.device_get(evaluate_one(space, optimum.x))
        undetermined = labels[_undetermined(space, optimum)].tolist()
        mode = Mode(values, -optimum.energy, undetermined, (space, optimum.x[None]))
        if not any(_same(mode, other) for other in modes):
            modes.append(mode)
    return modes


def check_seed(seed: int) -> int:
    """The seed, if NumPy can use it."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return seed


def _undetermined(space: Space, optimum: Optimum) -> np.ndarray:
    """Coordinates that take part in a direction along which nothing changes."""
    at_bound = problem_of(space).binding(optimum.point)
    pressed = np.abs(optimum.point.gradient) > _PRESSING
    free = ~(at_bound & pressed)
    _, values, vectors = spectrum(optimum.hessian[np.ix_(free, free)])
    undetermined = np.zeros(space.size, bool)
    if not space.proper:
        flat_directions = vectors[:, np.abs(values) < _FLAT]
        undetermined[free] = np.linalg.norm(flat_directions, axis=1) > _TAKES_PART
    return undetermined


def _same(one: Mode, other: Mode) -> bool:
    """Whether two optima are the same point, or lie on the same flat ridge."""
    if one.undetermined and abs(one.log_density - other.log_density) < _TIE:
        return True
    return all(
        np.allclose(value, other.values[name], rtol=_SAME_MODE, atol=_SAME_MODE)
        for name, value in one.values.items()
    )


def search(
    model: Model, space: Space, rng: np.random.Generator, *, rough: bool = False
) -> list[Optimum]:
    """Descend from each starting point, best first. A rough search leaves `ROUGH_GAIN` to gain.

    Only the dense coordinates are searched. Effects stay where they started, since their joint
    mode with their spread is nowhere near the posterior's mass.
    """
    limits.check_limit(
        "The model",
        "parameters other than effects",
        space.dense,
        limits.DENSE_PARAMETERS,
        "Use fewer constraints.",
    )
    if not space.proper and model.escaping:
        names = model.escaping()
        if names:
            raise at_infinity(names)

    endings = []
    total = model.starts if model.starts > 1 else None
    for attempt in range(model.starts):
        progress.advance("finding the mode", attempt, total)
        point = _first_point(space, rng, fixed=attempt == 0)
        if space.proper:
            ending = Ending.finite(with_prior(space, point, rough=rough))
        else:
            ending = without_prior(space, point, finite=model.escaping is not None)
        endings.append(ending)

    endings.sort(key=lambda ending: ending.optimum.energy)
    best = endings[0]
    if best.escaping.any():
        labels = np.array(space.labels(model))[: space.dense]
        raise at_infinity(map(parameter_name, labels[best.escaping]))
    return [ending.optimum for ending in endings if not ending.escaping.any()]


def search_further(space: Space, optima: list[Optimum], rng: np.random.Generator) -> list[Optimum]:
    """If the optima differ in height, add those of further starts, until few heights are new."""
    tally = _Tally()
    for optimum in optima:
        tally.add(optimum.energy)
    found = list(optima)
    while needs_more_starts(tally.visits):
        progress.advance(f"finding the modes, {len(tally.visits)} so far", sum(tally.visits))
        rough = optimum_from(space, rng)
        is_new = tally.add(rough.energy)
        if is_new:
            found.append(land(space, rough.x, rough=False))
    return sorted(found, key=lambda optimum: optimum.energy)


def optimum_from(space: Space, rng: np.random.Generator) -> Optimum:
    """Where a rough search from one more random point ends."""
    return with_prior(space, _first_point(space, rng, fixed=False), rough=True)


def needs_more_starts(visits: Sequence[int]) -> bool:
    """Whether another start is likely to find a new mode, given how often each was reached.

    That chance is about the share of starts that found a mode which no other did (Good 1953).
    """
    starts = sum(visits)
    unseen = sum(count == 1 for count in visits) / starts
    if len(visits) <= 1 or starts >= _ENOUGH_STARTS:
        return False
    return starts < _LEAST_STARTS or unseen > _UNSEEN


class _Tally:
    """The distinct energies at which searches ended, and how many ended at each."""

    def __init__(self) -> None:
        self.energies: list[float] = []
        self.visits: list[int] = []

    def add(self, energy: float) -> bool:
        """Count one more search. Returns whether its energy is new."""
        for index, known in enumerate(self.energies):
            if abs(known - energy) < _SAME_HEIGHT:
                self.visits[index] += 1
                return False
        self.energies.append(energy)
        self.visits.append(1)
        return True


def _first_point(space: Space, rng: np.random.Generator, *, fixed: bool) -> Point:
    """A random point with a finite density. With `fixed`, the fixed start is tried first."""
    problem = problem_of(space)
    for attempt, reach in enumerate(_REACHES):
        x = space.start() if fixed and attempt == 0 else space.start(rng, reach)
        point = problem.at(x[: space.dense])
        if point.finite:
            return point
    raise InputError(
        "The model's density is zero, infinite or undefined wherever it was tried. Check that "
        "every scale is positive, and that the data lie within what the likelihood allows."
    )
