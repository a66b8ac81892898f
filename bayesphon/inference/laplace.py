"""A proposal from the curvature at a mode, for a posterior that walls may cut."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bayesphon.inference.mode import Optimum
from bayesphon.inference.proposal import Proposal, log_mass
from bayesphon.inference.quadratic import inverse_root, positive_definite
from bayesphon.inference.space import Space

_DEEPEST = 20.0  # a wall cuts a normal at most this many standard deviations past its centre, where it is exponential
_SWEEPS = 30
_DAMPING = 0.5
_SETTLED = 0.01


class _Walls(NamedTuple):
    """A normal factor that stands for each coordinate's walls: exp(shift · x - precision · x² / 2)."""

    precision: np.ndarray
    shift: np.ndarray


def laplace_proposal(space: Space, optimum: Optimum) -> Proposal:
    """The quadratic at the mode, within the walls. Effects are taken for standard normals."""
    effects = space.size - space.dense
    mode = np.pad(optimum.point.x, (0, effects))
    lower = space.lower - mode
    upper = space.upper - mode
    slope = np.pad(optimum.point.gradient, (0, effects)) * ((lower == 0) | (upper == 0))
    floor = (slope / _DEEPEST) ** 2 + (upper - lower) ** -2.0
    curvature = positive_definite(block_diag(optimum.hessian, np.eye(effects)) + np.diag(floor))

    walls = _propagate(curvature, slope, lower, upper)
    root = inverse_root(curvature + np.diag(walls.precision))
    centre = root @ (root.T @ (walls.shift - slope))
    # The coordinates that their walls bear on most come first, where their truncation depends on no other.
    order = np.argsort(-walls.precision * np.sum(root**2, axis=1), kind="stable")
    normal = Proposal.of(centre, root, space.lower, space.upper, order)

    # Each conditional gives up its own wall's factor, and is cut by the wall itself.
    kept = np.maximum(1 - walls.precision[order] * normal.scale**2, 1e-12)
    slopes = normal.slopes / kept[:, None]
    intercept = (normal.intercept - walls.shift[order] * normal.scale**2) / kept + mode[order] - slopes @ mode[order]
    return replace(normal, intercept=intercept, slopes=slopes, scale=normal.scale / np.sqrt(kept))


def _propagate(curvature: np.ndarray, slope: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> _Walls:
    """Expectation propagation for a normal in a box (Cunningham, Hennig and Lacoste-Julien 2011)."""
    walls = _Walls(slope**2, np.zeros(len(slope)))
    for _ in range(_SWEEPS):
        root = inverse_root(curvature + np.diag(walls.precision))
        variance = np.sum(root**2, axis=1)
        mean = root @ (root.T @ (walls.shift - slope))
        # Each marginal without its own factor, and then cut by its walls.
        precision = np.maximum(1 / variance - walls.precision, 1e-12 / variance)
        shift = mean / variance - walls.shift
        cut_mean, cut_variance = _cut_moments(shift / precision, precision**-0.5, lower, upper)
        wanted = _Walls(np.maximum(1 / cut_variance - precision, 0), cut_mean / cut_variance - shift)
        walls = _Walls(*(old + _DAMPING * (new - old) for old, new in zip(walls, wanted, strict=True)))
        if np.max((cut_mean - mean) ** 2 / variance + np.log(cut_variance / variance) ** 2) < _SETTLED**2:
            break
    return walls


def _cut_moments(
    mean: np.ndarray, sd: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of truncated normals."""
    mean = np.clip(mean, lower - 5 * _DEEPEST * sd, upper + 5 * _DEEPEST * sd)
    edges = (np.array([lower, upper]) - mean) / sd
    heights = np.exp(-(edges**2) / 2 - log_mass(*edges)) / np.sqrt(2 * np.pi)
    moments = np.where(np.isfinite(edges), edges, 0) * heights
    shift = heights[0] - heights[1]
    return mean + sd * shift, sd**2 * np.maximum(1 + moments[0] - moments[1] - shift**2, 1e-9)
