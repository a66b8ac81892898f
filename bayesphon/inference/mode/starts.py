"""Searching for modes from many starting points, and knowing when there have been enough."""

from collections.abc import Sequence

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, parameter_name
from bayesphon.inference.mode.descent import ROUGH_GAIN, Optimum, land, problem_of, with_prior
from bayesphon.inference.mode.infinity import Ending, at_infinity, without_prior
from bayesphon.inference.mode.optimiser import Point
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model
from bayesphon.runtime import progress

# The reaches of the random starts that are tried in turn, until one is possible.
_REACHES = np.repeat([2.0, 4.0, 8.0, 16.0], 20)
_SAME_HEIGHT = 10 * ROUGH_GAIN
_LEAST_STARTS = 60  # once there are several modes
_ENOUGH_STARTS = 1000
_UNSEEN = 0.05  # the chance that one more start finds a new mode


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
