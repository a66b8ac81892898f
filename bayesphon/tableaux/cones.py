"""The probability that normal noise falls in a shifted cone: that `margin + direction · noise > 0` for each face.

Along an axis inside the cone the integral is a normal CDF. Across it, it is a mean over fixed quasi-random points.
They are moved towards the likeliest way into the cone, so that small probabilities stay accurate. The nearest face is
taken by a soft minimum, which makes the whole smooth, and a product of matrices.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax.tree_util import register_dataclass

_POINTS = (0, 64, 256, 1024, 1024, 2048)  # by the number of dimensions across the axis; the last is for any more
_SOFTNESS = 0.015  # of the minimum, in standard deviations of the noise
_FLAT = 1e-7  # a cone that is no wider than this is empty
_FAR = 1e9  # the margin of a face that is only padding
_EXPONENT = 340.0  # twice this is about where exp overflows
_TAIL = -25.0  # below this the normal CDF is continued by its leading term
_RARE = -1.0  # margins above this need no moving of the points
_STEPS = 8  # of the search for the likeliest way in
_AT_ONCE = 2_000_000  # cones times points that JAX takes whole, which is quicker but needs memory
_CHUNK = 100_000  # cones times draws times points, which stay in the processor's cache


class Cone(NamedTuple):
    directions: np.ndarray  # [face, dimension]: unit vectors, with the axis as the first dimension
    lengths: np.ndarray  # [face]: of the vectors that they were made from

    @property
    def points(self) -> int:
        return _count(self.directions.shape[1] - 1)


def axis_of(vectors: np.ndarray) -> np.ndarray | None:
    """The unit vector that is most within 90° of all these rows, or None if there is none."""
    from scipy.optimize import nnls

    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    system = np.vstack([directions.T, np.ones(len(directions))])
    nearest = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(directions))[0] @ directions
    size = np.linalg.norm(nearest)
    return nearest / size if size > _FLAT and (directions @ nearest > 0).all() else None


def cone_of(vectors: np.ndarray) -> Cone:
    """For [face, dimension] vectors that have an axis, in as few dimensions as they span."""
    lengths = np.linalg.norm(vectors, axis=1)
    if len(vectors) == 1:
        return Cone(np.ones((1, 1)), lengths)
    axis = axis_of(vectors)
    directions = vectors / lengths[:, None]
    along = directions @ axis
    # The points are most even in their first dimensions, so those go where the faces differ most.
    left, sizes, _ = np.linalg.svd(directions / along[:, None] - axis, full_matrices=False)
    across = (left * sizes)[:, sizes > _FLAT * sizes[0]] * along[:, None]
    return Cone(np.column_stack([along, across]), lengths)


@register_dataclass
@dataclass(frozen=True)
class Cones:
    """Cones with one number of points, padded to one size. Every array has a first axis of cones."""

    real: np.ndarray  # [cone, face]: False for padding
    lengths: np.ndarray  # [cone, face]
    directions: np.ndarray  # [cone, face, dimension]
    pace: np.ndarray  # [cone]: a step that the search for the way in can safely take
    softness: np.ndarray  # [cone]
    table: np.ndarray  # [cone, face, point]: each point's factor in the soft minimum

    @classmethod
    def of(cls, cones: Sequence[Cone]) -> "Cones":
        faces = max(cone.directions.shape[0] for cone in cones)
        dimensions = max(cone.directions.shape[1] for cone in cones)
        lengths = np.zeros((len(cones), faces))
        directions = np.zeros((len(cones), faces, dimensions))
        for number, cone in enumerate(cones):
            own_faces, own_dimensions = cone.directions.shape
            lengths[number, :own_faces] = cone.lengths
            directions[number, :own_faces, :own_dimensions] = cone.directions
        real = lengths > 0
        pace = np.linalg.norm(directions, ord=2, axis=(1, 2)) ** -2
        directions[~real, 0] = 1
        slopes = directions[..., 1:] / directions[..., :1]
        softness = _SOFTNESS * np.linalg.norm(slopes, axis=2).max(axis=1)
        table = slopes / -np.maximum(softness, _FLAT)[:, None, None] @ _points(dimensions - 1).T
        np.exp(np.clip(table, -_EXPONENT, _EXPONENT, out=table), out=table)
        return cls(real, np.where(real, lengths, 1), directions, pace, softness, table)

    def take(self, index: Any) -> "Cones":
        return jax.tree.map(lambda values: values[index], self)

    def log_probabilities(self, leads: Any) -> Any:
        """As [cone, draw], from [cone, draw, face] margins in the units of the vectors. For JAX or NumPy."""
        traced = isinstance(leads, jax.Array)
        cones, _, points = self.table.shape
        if not points:
            log_cdf = jax.scipy.special.log_ndtr if traced else scipy.special.log_ndtr
            return log_cdf(leads[..., 0] / self.lengths)
        if not traced:
            return self._in_chunks(leads)
        if cones * points <= _AT_ONCE:
            return self._integral(leads)

        def one(pair: tuple[Cones, jax.Array]) -> jax.Array:
            return pair[0].take(None)._integral(pair[1][None])[0]

        return jax.lax.map(jax.checkpoint(one, prevent_cse=False), (self, leads), batch_size=_CHUNK // points)

    def _in_chunks(self, leads: np.ndarray) -> np.ndarray:
        found = np.empty(leads.shape[:2])
        draws = _CHUNK // self.table.shape[2]
        cones = max(draws // leads.shape[1], 1)
        for first in range(0, len(leads), cones):
            some = self.take(slice(first, first + cones))
            for draw in range(0, leads.shape[1], draws):
                chunk = slice(first, first + cones), slice(draw, draw + draws)
                found[chunk] = some._integral(leads[chunk])
        return found

    def _integral(self, leads: Any) -> Any:
        traced = isinstance(leads, jax.Array)
        xp: Any = jnp if traced else np
        erfc: Any = jax.lax.erfc if traced else scipy.special.erfc  # JAX's normal CDF is several times slower
        constant: Any = jax.lax.stop_gradient if traced else np.asarray

        margins = xp.where(self.real[:, None], leads / self.lengths[:, None], _FAR)
        centre = self._way_in(margins, xp)[..., 1:]
        heights = (margins + centre @ self.directions[..., 1:].mT) / self.directions[:, None, :, 0]
        least = constant(heights.min(axis=2, keepdims=True))
        softness = self.softness[:, None, None]
        z = least - softness * xp.log(xp.exp((least - heights) / softness) @ self.table)

        log_weights = -centre @ _points(centre.shape[2]).T - (xp.minimum(z, _TAIL) ** 2 - _TAIL**2) / 2
        top = constant(log_weights.max(axis=2))
        mean = (erfc(-xp.maximum(z, _TAIL) / 2**0.5) * xp.exp(log_weights - top[..., None])).mean(axis=2) / 2
        return xp.log(mean) + top - (centre**2).sum(axis=2) / 2

    def _way_in(self, margins: Any, xp: Any) -> Any:
        """Roughly the least noise that makes no margin rare, by smoothed, accelerated steps on the dual problem."""
        pushes = ahead = xp.zeros_like(margins)
        overlaps = self.directions @ self.directions.mT
        for step in range(_STEPS):
            wanted = ahead - self.pace[:, None, None] * (margins - _RARE + ahead @ overlaps)
            softened = (wanted + xp.sqrt(wanted**2 + 0.01)) / 2
            ahead = softened + step / (step + 3) * (softened - pushes)
            pushes = softened
        return pushes @ self.directions


def _count(dimensions: int) -> int:
    return _POINTS[min(dimensions, len(_POINTS) - 1)]


@cache
def _points(dimensions: int) -> np.ndarray:
    """[point, dimension] values that stand for a standard normal."""
    count = _count(dimensions)
    if dimensions < 2:
        return scipy.special.ndtri((np.arange(count) + 0.5) / max(count, 1)).reshape(count, dimensions)
    from scipy.stats import qmc  # slow to import

    return scipy.special.ndtri(qmc.Sobol(dimensions, seed=0).random(count))
