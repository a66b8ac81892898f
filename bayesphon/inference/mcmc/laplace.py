"""A proposal from the curvature at a mode, for a posterior that walls may cut."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bayesphon.inference.evidence.proposal import Proposal, log_mass
from bayesphon.inference.mode.descent import Optimum
from bayesphon.inference.quadratic import inverse_root, positive_definite
from bayesphon.inference.space import Space

# A wall cuts a normal at most this many standard deviations past its centre, where it is
# exponential.
_DEEPEST = 20.0
_SWEEPS = 30  # of expectation propagation
_DAMPING = 0.5
_SETTLED = 0.01  # the sweeps end once no marginal is further than this from its cut moments
_LEAST_KEPT = 1e-12  # the share of a precision that is left once a wall's factor is taken out
_LEAST_VARIANCE = 1e-9  # the share of a variance that is left once walls cut it


class _Walls(NamedTuple):
    """A normal factor for each coordinate's walls: exp(shift · x - precision · x² / 2)."""

    precision: np.ndarray
    shift: np.ndarray


class _Normal(NamedTuple):
    mean: np.ndarray
    root: np.ndarray  # of the covariance
    variance: np.ndarray  # of each coordinate


def laplace_proposal(space: Space, optimum: Optimum) -> Proposal:
    """The quadratic at the mode, within the walls. Effects are taken for standard normals."""
    effects = space.size - space.dense
    # Until the last step, coordinates are measured from the mode.
    mode = np.pad(optimum.x, (0, effects))
    lower = space.lower - mode
    upper = space.upper - mode
    on_wall = (lower == 0) | (upper == 0)
    slope = np.pad(optimum.point.gradient, (0, effects)) * on_wall
    floor = (slope / _DEEPEST) ** 2 + (upper - lower) ** -2.0
    hessian = block_diag(optimum.hessian, np.eye(effects))
    curvature = positive_definite(hessian + np.diag(floor))

    walls = _propagate(curvature, slope, lower, upper)
    normal = _with_factors(curvature, slope, walls)
    # The coordinates that their walls bear on most come first, where their truncation depends on
    # no other.
    order = np.argsort(-walls.precision * normal.variance, kind="stable")
    conditionals = Proposal.of(normal.mean, normal.root, space.lower, space.upper, order)

    # Each conditional gives up its own wall's factor, and is cut by the wall itself.
    variance = conditionals.scale**2
    kept = np.maximum(1 - walls.precision[order] * variance, _LEAST_KEPT)
    slopes = conditionals.slopes / kept[:, None]
    scale = conditionals.scale / np.sqrt(kept)
    intercept = (conditionals.intercept - walls.shift[order] * variance) / kept
    intercept = intercept + mode[order] - slopes @ mode[order]
    return replace(conditionals, intercept=intercept, slopes=slopes, scale=scale)


def _with_factors(curvature: np.ndarray, slope: np.ndarray, walls: _Walls) -> _Normal:
    """The normal that the quadratic and the walls' factors make together."""
    root = inverse_root(curvature + np.diag(walls.precision))
    mean = root @ (root.T @ (walls.shift - slope))
    return _Normal(mean, root, np.sum(root**2, axis=1))


def _propagate(
    curvature: np.ndarray, slope: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> _Walls:
    """Expectation propagation for a normal in a box.

    It follows Cunningham, Hennig and Lacoste-Julien (2011).
    """
    walls = _Walls(slope**2, np.zeros(len(slope)))
    for _ in range(_SWEEPS):
        mean, _, variance = _with_factors(curvature, slope, walls)
        # Each marginal without its own factor, and then cut by its walls.
        precision = np.maximum(1 / variance - walls.precision, _LEAST_KEPT / variance)
        shift = mean / variance - walls.shift
        cut_mean, cut_variance = _cut_moments(shift / precision, precision**-0.5, lower, upper)

        # The factors that would give those moments.
        wanted_precision = np.maximum(1 / cut_variance - precision, 0)
        wanted_shift = cut_mean / cut_variance - shift
        walls = _Walls(
            precision=walls.precision + _DAMPING * (wanted_precision - walls.precision),
            shift=walls.shift + _DAMPING * (wanted_shift - walls.shift),
        )

        mean_misfit = (cut_mean - mean) ** 2 / variance
        variance_misfit = np.log(cut_variance / variance) ** 2
        if np.max(mean_misfit + variance_misfit) < _SETTLED**2:
            break
    return walls


def _cut_moments(
    mean: np.ndarray, sd: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of truncated normals."""
    furthest = 5 * _DEEPEST * sd  # that a mean may lie outside its walls
    mean = np.clip(mean, lower - furthest, upper + furthest)
    edges = (np.array([lower, upper]) - mean) / sd
    exponents = -(edges**2) / 2 - log_mass(*edges)
    heights = np.exp(exponents) / np.sqrt(2 * np.pi)  # the cut density at each edge
    lower_height, upper_height = heights
    lower_moment, upper_moment = np.where(np.isfinite(edges), edges, 0) * heights
    shift = lower_height - upper_height
    narrowing = 1 + lower_moment - upper_moment - shift**2
    return mean + sd * shift, sd**2 * np.maximum(narrowing, _LEAST_VARIANCE)
