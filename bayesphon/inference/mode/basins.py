"""Where a posterior's mass lies: the modes that sampling must visit, each with a normal fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesphon.errors import ConvergenceError
from bayesphon.inference.mode.descent import Optimum
from bayesphon.inference.mode.search import needs_more_starts, optimum_from, search
from bayesphon.inference.quadratic import inverse_root
from bayesphon.inference.space import Space, energy_and_gradient, rough_hessian
from bayesphon.kit.model import Model
from bayesphon.runtime import progress

_NEGLIGIBLE = 10.0  # a mode with this many nats less mass than the heaviest is left out
_RECURRENCES = 3
_RARE_SHARE = 0.02  # of the mass may lie in modes that were reached less often than that
_MOST_STARTS = 3000
_LEVEL = 0.5  # optima between which the density dips by fewer nats lie on one ridge
_RIDGE_POINTS = 3  # at which the density between them is looked at
_RUNG = 3.0  # points on the way down are tried at energies that are this factor apart


class Modes(NamedTuple):
    """A normal approximation to the dense coordinates around each mode, along a leading axis."""

    centre: np.ndarray
    root: np.ndarray
    inverse_root: np.ndarray
    log_volume: np.ndarray
    log_chance: np.ndarray  # that a jump aims for it


@dataclass
class Basin:
    """A mode, the normal around it, and how many searches ended there."""

    optimum: Optimum
    root: np.ndarray  # of the normal's covariance
    inverse_root: np.ndarray
    log_volume: float  # the log of the root's determinant
    visits: int = 1

    @classmethod
    def around(cls, space: Space, optimum: Optimum) -> "Basin":
        lower = space.lower[: space.dense]
        upper = space.upper[: space.dense]
        # Against a wall the density falls off with the slope, and between two it is no wider than
        # a uniform one, whose variance is a twelfth of their gap's square.
        on_wall = (optimum.x == lower) | (optimum.x == upper)
        by_slope = optimum.point.gradient**2 * on_wall
        by_gap = 12 / (upper - lower) ** 2
        root = inverse_root(optimum.hessian + np.diag(by_slope + by_gap))
        # The symmetric root makes jumps between similar modes nearly plain shifts, which stay
        # inside the walls.
        left, _, right = np.linalg.svd(root)
        root = root @ right.T @ left.T
        log_volume = float(np.linalg.slogdet(root).logabsdet)
        return cls(optimum, root, np.linalg.inv(root), log_volume)

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.log_volume - self.optimum.energy

    def distance(self, x: np.ndarray) -> float:
        """From the mode, in standard deviations."""
        return float(np.linalg.norm(self.inverse_root @ (x - self.optimum.x)))


def find_basins(model: Model, space: Space, rng: np.random.Generator) -> list[Basin]:
    """The modes that have any mass, heaviest first.

    If there are several, the search goes on until they recur. If no mode has any mass, sampling
    starts from an arbitrary point and finds its own way.
    """
    basins: list[Basin] = []
    for optimum in search(model, space, rng, rough=space.proper):
        _add(basins, space, optimum)
    starts = model.starts
    known_to_be_plain = starts == 1 and not space.light  # and dear to look into
    modes = [basin for basin in basins if known_to_be_plain or not _is_neck(space, basin)]
    if not modes:
        return [_around_best_start(space, basins)]

    while _may_miss_modes(modes):
        if starts >= _MOST_STARTS:
            raise ConvergenceError(
                f"The posterior has too many modes to sample: after {starts:,} starting points, "
                f"new ones that matter were still turning up ({len(modes):,} so far). Fix some "
                "parameters, or give them tighter priors."
            )
        progress.advance(f"finding the modes, {len(modes)} so far", starts)
        _add(modes, space, optimum_from(space, rng))
        starts += 1
    modes.sort(key=lambda basin: -basin.log_mass)
    least_log_mass = modes[0].log_mass - _NEGLIGIBLE
    return [basin for basin in modes if basin.log_mass > least_log_mass]


def as_modes(basins: list[Basin]) -> Modes:
    """The basins as arrays, for compiled code."""
    # Jumps aim for a mode by the root of its mass, since that is only an estimate.
    chances = softmax([basin.log_mass / 2 for basin in basins])
    return Modes(
        centre=np.array([basin.optimum.x for basin in basins]),
        root=np.array([basin.root for basin in basins]),
        inverse_root=np.array([basin.inverse_root for basin in basins]),
        log_volume=np.array([basin.log_volume for basin in basins]),
        log_chance=np.log(chances),
    )


def _around_best_start(space: Space, basins: list[Basin]) -> Basin:
    """A basin of unit curvature, around the best of the points that these were found from."""
    starts = [basin.optimum.path[0] for basin in basins]
    best = min(starts, key=lambda point: point.energy)
    stand_in = basins[0].optimum._replace(point=best, hessian=np.eye(space.dense))
    return Basin.around(space, stand_in)


def _add(basins: list[Basin], space: Space, optimum: Optimum) -> None:
    """Count a visit to the basin that an optimum lies in, which may be a new one."""
    if basins:
        nearest = min(basins, key=lambda basin: basin.distance(optimum.x))
        if nearest.distance(optimum.x) <= 1 or _share_a_ridge(space, nearest.optimum, optimum):
            nearest.visits += 1
            return
    basins.append(Basin.around(space, optimum))


def _share_a_ridge(space: Space, one: Optimum, other: Optimum) -> bool:
    if abs(one.energy - other.energy) > _LEVEL:
        return False
    between = np.linspace(one.x, other.x, _RIDGE_POINTS + 2)[1:-1]
    for x in between:
        energy, _ = energy_and_gradient(space, space.completed(x))
        if not energy < one.energy + _LEVEL:
            return False
    return True


def _may_miss_modes(basins: list[Basin]) -> bool:
    """Whether more starts are likely to find a new mode, or much new mass."""
    if needs_more_starts([basin.visits for basin in basins]):
        return True
    return len(basins) > 1 and _rare_share(basins) > _RARE_SHARE


def _rare_share(basins: list[Basin]) -> float:
    """Seldom reached modes have about as much mass as those that were never reached (Good 1953)."""
    shares = softmax([basin.log_mass for basin in basins])
    rare = [basin.visits < _RECURRENCES for basin in basins]
    return float(shares @ rare)


def _is_neck(space: Space, basin: Basin) -> bool:
    """Whether some point on the way down has far more mass around it than the mode has.

    A centred hierarchy is densest in the neck of its funnel, which holds no mass and has no useful
    curvature.
    """
    next_height = float(space.dense)
    for point in reversed(basin.optimum.path):
        height = point.energy - basin.optimum.energy
        if height < next_height:
            continue
        next_height = _RUNG * height
        matrix = rough_hessian(space, space.completed(point.x))
        here = Basin.around(space, basin.optimum._replace(point=point, hessian=matrix))
        if here.log_mass > basin.log_mass + _NEGLIGIBLE:
            return True
    return False
