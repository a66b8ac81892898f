"""A proposal that learns a posterior's shape from its own weighted draws.

Heavy-tailed noise passes through layers that stretch it, and then through a map into the walls.
Each round of learning adds the layers that would turn the weighted noise back into a standard
normal (Laparra, Camps-Valls and Malo 2011). A layer is added only where the draws show more than
chance would.

Noise, and what the layers make of it (`u`), is [coordinate, draw]. Weights add up to 1, so the sum
of their squares is 1 over the effective number of draws.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr

from bayesphon.inference.evidence.proposal import Proposal

# Some of the noise has heavy tails, which bounds the ratios wherever the posterior's are lighter.
_FREEDOM = 3.0  # of a Student's t in all directions at once
_CAUCHY_SHARE = 0.1  # along one coordinate
_CAUCHY_SCALE = 2.5
_SPACING = 0.8
_KNOTS = _SPACING * np.arange(-4.5, 5)  # normal scores
_TAIL_PIECES = 2  # at each end. They rest on few draws, so they may widen a tail but not narrow it
_LEAST_SLOPE = 1e-3
_CHANCE = 1.5  # a layer must gain this many times what noise in its parameters would
_MOST_AXIS_NOISE = 0.5  # squared dimensions for each effective draw; more finds axes by chance


class Drawn(NamedTuple):
    """Draws from a flow, with its own density at each."""

    x: np.ndarray  # [draw, coordinate]
    log_density: np.ndarray
    noise: np.ndarray  # [coordinate, draw]: what each was made from


class _Linear(NamedTuple):
    shift: np.ndarray
    matrix: np.ndarray

    def forwards(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of points, and the log of the Jacobian."""
        images = self.shift[:, None] + self.matrix @ u
        return images, np.linalg.slogdet(self.matrix).logabsdet


class Bends(NamedTuple):
    """Some coordinates go through rising broken lines, which take the knots to these heights."""

    coordinates: np.ndarray
    heights: np.ndarray  # [coordinate, knot]

    def forwards(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of points, and the log of the Jacobian at each."""
        bent = u.copy()
        log_stretch = np.zeros(u.shape[1])
        for coordinate, heights in zip(self.coordinates, self.heights, strict=True):
            values = u[coordinate]
            slopes = np.diff(heights) / _SPACING
            intercepts = heights[:-1] - slopes * _KNOTS[:-1]
            place = (values - _KNOTS[0]) / _SPACING
            piece = np.clip(place, 0, len(slopes) - 1).astype(int)
            bent[coordinate] = intercepts[piece] + slopes[piece] * values
            log_stretch += np.log(slopes)[piece]
        return bent, log_stretch

    def backwards(self, bent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points that have these images, and the same Jacobians."""
        u = bent.copy()
        log_stretch = np.zeros(u.shape[1])
        for coordinate, heights in zip(self.coordinates, self.heights, strict=True):
            u[coordinate], log_slopes = _scores(bent[coordinate], heights)
            log_stretch += log_slopes
        return u, log_stretch

    @classmethod
    def through(cls, points: np.ndarray, weights: np.ndarray) -> "Bends":
        """Those that give standard normals the marginals of some weighted points."""
        heights = [_heights(values, weights) for values in points]
        return cls(np.arange(len(points)), np.array(heights))


@dataclass(frozen=True)
class Flow:
    """Noise goes through the `layers` in turn, and then through the `last` map, into the walls."""

    last: Proposal
    student_share: float  # of the noise
    layers: tuple[_Linear | Bends, ...] = ()

    def sample(self, count: int, rng: np.random.Generator) -> Drawn:
        noise = draw_noise(len(self.last.order), count, self.student_share, rng)
        log_density = log_noise_density(noise, self.student_share)
        u = noise
        for layer in self.layers:
            u, log_stretch = layer.forwards(u)
            log_density -= log_stretch
        x, log_stretch = self.last.carry(u)
        return Drawn(x, log_density - log_stretch, noise)

    def refined(self, noise: np.ndarray, weights: np.ndarray) -> "Flow":
        """The flow whose draws are like these ones when weighted."""
        bends, noise = _fit_bends(noise, weights)
        linear, noise = _fit_linear(noise, weights)
        layers = [bends, linear]
        size = len(noise)
        if size > 1 and size**2 * (weights @ weights) < _MOST_AXIS_NOISE:
            axes = _skew_axes(noise, weights)
            skew_bends, _ = _fit_bends(axes.T @ noise, weights)
            no_shift = np.zeros(size)
            layers += [_Linear(no_shift, axes), skew_bends, _Linear(no_shift, axes.T)]
        # The layers were found from the draws' end inwards, and noise meets the last one first.
        return replace(self, layers=(*reversed(layers), *self.layers))


def draw_noise(size: int, count: int, student_share: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normals. Some draws are made Student's, and some Cauchy along one coordinate."""
    noise = rng.standard_normal((size, count))
    kind = rng.uniform(size=count)
    student = np.flatnonzero(kind < student_share)
    noise[:, student] /= np.sqrt(rng.chisquare(_FREEDOM, len(student)) / _FREEDOM)
    cauchy = np.flatnonzero(kind > 1 - _CAUCHY_SHARE)
    values = _CAUCHY_SCALE * rng.standard_cauchy(len(cauchy))
    coordinates = rng.integers(size, size=len(cauchy))
    noise[coordinates, cauchy] = values
    return noise


def log_noise_density(noise: np.ndarray, student_share: float) -> np.ndarray:
    """Of each draw, under the mixture of `draw_noise`."""
    size = len(noise)
    each_normal = -(noise**2 + np.log(2 * np.pi)) / 2
    normal = each_normal.sum(axis=0)

    # The mean, over the coordinates, of the density with that one swapped for a Cauchy.
    each_cauchy = -np.log(np.pi * (_CAUCHY_SCALE + noise**2 / _CAUCHY_SCALE))
    swapped = each_cauchy - each_normal
    top = swapped.max(axis=0)
    cauchy = normal + top + np.log(np.exp(swapped - top).mean(axis=0))

    power = (_FREEDOM + size) / 2
    height = gammaln(power) - gammaln(_FREEDOM / 2)
    height -= size / 2 * np.log(_FREEDOM * np.pi)
    squared_length = np.sum(noise**2, axis=0)
    student = height - power * np.log1p(squared_length / _FREEDOM)

    normal_share = 1 - student_share - _CAUCHY_SHARE
    log_shares = np.log([normal_share, student_share, _CAUCHY_SHARE])
    return np.logaddexp.reduce(log_shares[:, None] + [normal, student, cauchy])


def _fit_bends(u: np.ndarray, weights: np.ndarray) -> tuple[Bends, np.ndarray]:
    """The lines through the coordinates' quantiles, and the points that they would take to `u`."""
    free_knots = len(_KNOTS) - 2 * _TAIL_PIECES
    least_gain = _CHANCE * free_knots * (weights @ weights)
    coordinates = []
    kept = []
    straightened = u.copy()
    for coordinate, values in enumerate(u):
        heights = _heights(values, weights)
        scores, log_slopes = _scores(values, heights)
        # What each value's log density gains from the bend.
        gains = (values**2 - scores**2) / 2 - log_slopes
        if weights @ gains > least_gain:
            coordinates.append(coordinate)
            kept.append(heights)
            straightened[coordinate] = scores
    return Bends(np.array(coordinates, int), np.array(kept)), straightened


def _scores(values: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What one broken line takes to these values, and the log of its slope at each."""
    slopes = np.diff(heights) / _SPACING
    piece = np.searchsorted(heights[1:-1], values)
    return _KNOTS[piece] + (values - heights[piece]) / slopes[piece], np.log(slopes)[piece]


def _heights(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted quantiles that match the knots, with the tails no narrower than further in."""
    order = np.argsort(values)
    share_below = np.cumsum(weights[order]) - weights[order] / 2
    quantiles = np.interp(ndtr(_KNOTS), share_below, values[order])
    rises = np.maximum(np.diff(quantiles), _LEAST_SLOPE)
    # These are views, which run outwards from the last piece before each tail.
    left_tail = rises[_TAIL_PIECES::-1]
    right_tail = rises[-_TAIL_PIECES - 1 :]
    np.maximum.accumulate(left_tail, out=left_tail)
    np.maximum.accumulate(right_tail, out=right_tail)
    heights = np.append(0, np.cumsum(rises))
    shift = quantiles[_TAIL_PIECES] - heights[_TAIL_PIECES]
    return heights + shift


def _fit_linear(u: np.ndarray, weights: np.ndarray) -> tuple[_Linear, np.ndarray]:
    """The map that gives a standard normal their moments, and the points that it takes to `u`."""
    noise = len(u) * (weights @ weights)  # dimensions for each effective draw
    mean = u @ weights
    believed = 1 - _CHANCE * noise / (mean @ mean)  # chance alone gives a squared length of `noise`
    mean *= max(believed, 0)
    centred = u - mean[:, None]
    variances, axes = np.linalg.eigh((centred * weights) @ centred.T)
    # Chance alone spreads the sds this far from 1 (Marchenko and Pastur 1967), so only the rest is
    # believed.
    reach = np.sqrt(_CHANCE * noise)
    sds = np.sqrt(np.maximum(variances, _LEAST_SLOPE**2))
    sds /= np.clip(sds, max(1 - reach, _LEAST_SLOPE), 1 + reach)
    stretch = (axes * sds) @ axes.T
    inverse = (axes / sds) @ axes.T
    return _Linear(mean, stretch), inverse @ centred


def _skew_axes(u: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Orthogonal directions, as columns, along which whitened points are most and least skewed."""
    third_moments = np.array([(u * (weights * row)) @ u.T for row in u])
    unfolded = third_moments.reshape(len(u), -1)
    return np.linalg.eigh(unfolded @ unfolded.T).eigenvectors
