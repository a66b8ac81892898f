"""Where a posterior's mass lies: the modes that sampling must visit, each with a normal approximation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesphon import progress
from bayesphon.errors import ConvergenceError
from bayesphon.inference.mode import Optimum, needs_more_starts, optimum_from, search
from bayesphon.inference.quadratic import inverse_root
from bayesphon.inference.space import Space, energy_and_gradient, rough_hessian
from bayesphon.model import Model

_NEGLIGIBLE = 10.0  # a mode with this many nats less mass than the heaviest is left out
_RECURRENCES = 3
_RARE_SHARE = 0.02  # of the mass may lie in modes that were reached less often than that
_MOST_STARTS = 3000
_LEVEL = 0.5  # optima between which the density dips by fewer nats lie on one ridge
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
    root: np.ndarray
    inverse_root: np.ndarray
    log_volume: float
    visits: int = 1

    @classmethod
    def around(cls, space: Space, optimum: Optimum) -> "Basin":
        lower = space.lower[: space.dense]
        upper = space.upper[: space.dense]
        x = optimum.point.x
        # Against a wall the density falls off with the slope, and between two it is no wider than their gap.
        walls = optimum.point.gradient**2 * ((x == lower) | (x == upper))
        root = inverse_root(optimum.hessian + np.diag(walls + 12 / (upper - lower) ** 2))
        # The symmetric root makes jumps between similar modes nearly plain shifts, which stay inside the walls.
        left, _, right = np.linalg.svd(root)
        root = root @ right.T @ left.T
        return cls(optimum, root, np.linalg.inv(root), float(np.linalg.slogdet(root)[1]))

    @property
    def log_mass(self) -> float:
        return self.log_volume - self.optimum.point.energy

    def distance(self, x: np.ndarray) -> float:
        """In standard deviations."""
        return float(np.linalg.norm(self.inverse_root @ (x - self.optimum.point.x)))


def find_basins(model: Model, space: Space, rng: np.random.Generator) -> list[Basin]:
    """The modes that have any mass, heaviest first. If there are several, the search goes on until they recur.

    If no mode has any, sampling starts from an arbitrary point and finds its own way.
    """
    basins: list[Basin] = []
    for optimum in search(model, space, rng, rough=space.proper):
        _add(basins, space, optimum)
    starts = model.starts
    known_to_be_plain = starts == 1 and not space.light  # and dear to look into
    modes = [basin for basin in basins if known_to_be_plain or not _is_neck(space, basin)]
    if not modes:
        first = min((basin.optimum.path[0] for basin in basins), key=lambda point: point.energy)
        return [Basin.around(space, basins[0].optimum._replace(point=first, hessian=np.eye(space.dense)))]
    while needs_more_starts([mode.visits for mode in modes]) or (len(modes) > 1 and _rare_share(modes) > _RARE_SHARE):
        if starts >= _MOST_STARTS:
            raise ConvergenceError(
                f"The posterior has too many modes to sample: after {starts:,} starting points, new ones that matter "
                f"were still turning up ({len(modes):,} so far). Fix some parameters, or give them tighter priors."
            )
        progress.advance(f"finding the modes, {len(modes)} so far", starts)
        _add(modes, space, optimum_from(space, rng))
        starts += 1
    modes.sort(key=lambda basin: -basin.log_mass)
    return [basin for basin in modes if basin.log_mass > modes[0].log_mass - _NEGLIGIBLE]


def as_modes(basins: list[Basin]) -> Modes:
    """Jumps aim for a mode by the root of its mass, since that is only an estimate."""
    columns = zip(*((b.optimum.point.x, b.root, b.inverse_root, b.log_volume) for b in basins), strict=True)
    chances = softmax([basin.log_mass / 2 for basin in basins])
    return Modes(*map(np.array, columns), log_chance=np.log(chances))  # type: ignore[misc]


def _add(basins: list[Basin], space: Space, optimum: Optimum) -> None:
    nearest = min(basins, key=lambda basin: basin.distance(optimum.point.x), default=None)
    if nearest and (nearest.distance(optimum.point.x) <= 1 or _share_a_ridge(space, nearest.optimum, optimum)):
        nearest.visits += 1
    else:
        basins.append(Basin.around(space, optimum))


def _share_a_ridge(space: Space, one: Optimum, other: Optimum) -> bool:
    if abs(one.point.energy - other.point.energy) > _LEVEL:
        return False
    between = np.linspace(one.point.x, other.point.x, 5)[1:-1]
    return all(energy_and_gradient(space, space.completed(x))[0] < one.point.energy + _LEVEL for x in between)


def _rare_share(basins: list[Basin]) -> float:
    """Modes that were seldom reached have about as much mass as those that never were (Good 1953)."""
    return float(softmax([basin.log_mass for basin in basins]) @ [basin.visits < _RECURRENCES for basin in basins])


def _is_neck(space: Space, basin: Basin) -> bool:
    """Whether some point on the way down has far more mass around it than the mode has.

    A centred hierarchy is densest in the neck of its funnel, which holds no mass and has no useful curvature.
    """
    height = float(space.dense)
    for point in reversed(basin.optimum.path):
        if point.energy - basin.optimum.point.energy < height:
            continue
        height = _RUNG * (point.energy - basin.optimum.point.energy)
        matrix = rough_hessian(space, space.completed(point.x))
        here = Basin.around(space, basin.optimum._replace(point=point, hessian=matrix))
        if here.log_mass > basin.log_mass + _NEGLIGIBLE:
            return True
    return False
