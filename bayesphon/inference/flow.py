"""A proposal that learns a posterior's shape from its own weighted draws.

Heavy-tailed noise passes through layers that stretch it, and then through a map into the walls. Each round of learning
adds the layers that would turn the weighted noise back into a standard normal (Laparra, Camps-Valls and Malo 2011). A
layer is added only where the draws show more than chance would.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr

from bayesphon.inference.proposal import Proposal

# Some of the noise has heavy tails, which bounds the ratios wherever the posterior's tails are lighter.
_FREEDOM = 3.0  # of a Student's t in all directions at once
_CAUCHY_SHARE = 0.1  # along one coordinate
_CAUCHY_SCALE = 2.5
_SPACING = 0.8
_KNOTS = _SPACING * np.arange(-4.5, 5)  # normal scores
_TAIL_PIECES = 2  # at each end. They rest on few draws, so they may widen a tail and never narrow it
_LEAST_SLOPE = 1e-3
_CHANCE = 1.5  # a layer must gain this many times what noise in its parameters would


class Drawn(NamedTuple):
    x: np.ndarray  # [draw, coordinate]
    log_density: np.ndarray
    noise: np.ndarray  # [coordinate, draw]: what each was made from


class _Linear(NamedTuple):
    shift: np.ndarray
    matrix: np.ndarray

    def forwards(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of [coordinate, draw] points, and the log of the Jacobian."""
        return self.shift[:, None] + self.matrix @ u, np.linalg.slogdet(self.matrix)[1]


class _Bends(NamedTuple):
    """Some coordinates go through rising broken lines, which take the knots to these heights."""

    coordinates: np.ndarray
    heights: np.ndarray  # [coordinate, knot]

    def forwards(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bent = u.copy()
        log_stretch = np.zeros(u.shape[1])
        for coordinate, heights in zip(self.coordinates, self.heights, strict=True):
            slopes = np.diff(heights) / _SPACING
            piece = np.clip((u[coordinate] - _KNOTS[0]) / _SPACING, 0, len(slopes) - 1).astype(int)
            bent[coordinate] = (heights[:-1] - slopes * _KNOTS[:-1])[piece] + slopes[piece] * u[coordinate]
            log_stretch += np.log(slopes)[piece]
        return bent, log_stretch


@dataclass(frozen=True)
class Flow:
    last: Proposal
    student_share: float  # of the noise
    layers: tuple[_Linear | _Bends, ...] = ()

    def sample(self, count: int, rng: np.random.Generator) -> Drawn:
        noise = _noise(len(self.last.order), count, self.student_share, rng)
        log_density = _log_noise_density(noise, self.student_share)
        u = noise
        for layer in self.layers:
            u, log_stretch = layer.forwards(u)
            log_density -= log_stretch
        x, log_stretch = self.last.carry(u)
        return Drawn(x, log_density - log_stretch, noise)

    def refined(self, noise: np.ndarray, weights: np.ndarray) -> "Flow":
        """The flow whose draws are like these ones when weighted. The weights add up to 1."""
        bends, noise = _fit_bends(noise, weights)
        linear, noise = _fit_linear(noise, weights)
        layers = [bends, linear]
        if len(noise) > 1 and len(noise) ** 2 * (weights @ weights) < 0.5:  # else the axes would be found by chance
            axes = _skew_axes(noise, weights)
            turn = _Linear(np.zeros(len(axes)), axes)
            layers += [turn, _fit_bends(axes.T @ noise, weights)[0], turn._replace(matrix=axes.T)]
        return replace(self, layers=(*reversed(layers), *self.layers))


def _noise(size: int, count: int, student_share: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((size, count))
    kind = rng.uniform(size=count)
    student = np.flatnonzero(kind < student_share)
    noise[:, student] /= np.sqrt(rng.chisquare(_FREEDOM, len(student)) / _FREEDOM)
    cauchy = np.flatnonzero(kind > 1 - _CAUCHY_SHARE)
    noise[rng.integers(size, size=len(cauchy)), cauchy] = _CAUCHY_SCALE * rng.standard_cauchy(len(cauchy))
    return noise


def _log_noise_density(noise: np.ndarray, student_share: float) -> np.ndarray:
    size = len(noise)
    each_normal = -(noise**2 + np.log(2 * np.pi)) / 2
    normal = each_normal.sum(axis=0)
    each_cauchy = -np.log(np.pi * (_CAUCHY_SCALE + noise**2 / _CAUCHY_SCALE))
    swapped = each_cauchy - each_normal
    top = swapped.max(axis=0)
    cauchy = normal + top + np.log(np.exp(swapped - top).mean(axis=0))
    power = (_FREEDOM + size) / 2
    height = gammaln(power) - gammaln(_FREEDOM / 2) - size / 2 * np.log(_FREEDOM * np.pi)
    student = height - power * np.log1p(np.sum(noise**2, axis=0) / _FREEDOM)
    log_shares = np.log([1 - student_share - _CAUCHY_SHARE, student_share, _CAUCHY_SHARE])
    return np.logaddexp.reduce(log_shares[:, None] + [normal, student, cauchy])


def _fit_bends(u: np.ndarray, weights: np.ndarray) -> tuple[_Bends, np.ndarray]:
    """The lines through the coordinates' quantiles, and the points that they would take to `u`."""
    coordinates = []
    kept = []
    straightened = u.copy()
    for coordinate, values in enumerate(u):
        heights = _heights(values, weights)
        slopes = np.diff(heights) / _SPACING
        piece = np.searchsorted(heights[1:-1], values)
        scores = _KNOTS[piece] + (values - heights[piece]) / slopes[piece]
        gain = weights @ ((values**2 - scores**2) / 2 - np.log(slopes)[piece])
        if gain > _CHANCE * (len(_KNOTS) - 2 * _TAIL_PIECES) * (weights @ weights):
            coordinates.append(coordinate)
            kept.append(heights)
            straightened[coordinate] = scores
    return _Bends(np.array(coordinates, int), np.array(kept)), straightened


def _heights(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    quantiles = np.interp(ndtr(_KNOTS), np.cumsum(weights[order]) - weights[order] / 2, values[order])
    rises = np.maximum(np.diff(quantiles), _LEAST_SLOPE)
    for outwards in (rises[_TAIL_PIECES::-1], rises[-_TAIL_PIECES - 1 :]):
        np.maximum.accumulate(outwards, out=outwards)
    heights = np.append(0, np.cumsum(rises))
    return heights + (quantiles - heights)[_TAIL_PIECES]


def _fit_linear(u: np.ndarray, weights: np.ndarray) -> tuple[_Linear, np.ndarray]:
    """The map that gives a standard normal their mean and covariance, and the points that it would take to `u`."""
    noise = len(u) * (weights @ weights)  # dimensions for each effective draw
    mean = u @ weights
    mean *= max(1 - _CHANCE * noise / (mean @ mean), 0)
    centred = u - mean[:, None]
    variances, axes = np.linalg.eigh((centred * weights) @ centred.T)
    # Chance alone spreads the sds this far from 1 (Marchenko and Pastur 1967), so only the rest is believed.
    reach = np.sqrt(_CHANCE * noise)
    sds = np.sqrt(np.maximum(variances, _LEAST_SLOPE**2))
    sds /= np.clip(sds, max(1 - reach, _LEAST_SLOPE), 1 + reach)
    return _Linear(mean, (axes * sds) @ axes.T), (axes / sds) @ axes.T @ centred


def _skew_axes(u: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Orthogonal directions, as columns, along which whitened points are most and least skewed."""
    moments = np.array([(u * (weights * row)) @ u.T for row in u]).reshape(len(u), -1)
    return np.linalg.eigh(moments @ moments.T)[1]
