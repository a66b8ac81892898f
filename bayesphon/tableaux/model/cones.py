"""The probability that normal noise falls in a shifted cone.

It does so when `margin + direction · noise > 0` for each face. Along an axis inside the cone the
integral is a normal CDF. Across it, it is a mean over fixed quasi-random points. They are moved
towards the likeliest way into the cone, so that small probabilities stay accurate. The nearest
face is taken by a soft minimum, which makes the whole smooth, and a product of matrices.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax.tree_util import register_dataclass

# By the number of dimensions across the axis. The last is for any more.
_POINTS = (0, 64, 256, 1024, 1024, 2048)
_SOFTNESS = 0.015  # of the minimum, in standard deviations of the noise
_FLAT = 1e-7  # a cone that is no wider than this is empty
_FAR = 1e9  # the margin of a face that is only padding
_EXPONENT = 340.0  # twice this is about where exp overflows
_TAIL = -25.0  # below this the normal CDF is continued by its leading term
_SINGLE_TAIL = -10.0
_RARE = -1.0  # margins above this need no moving of the points
_STEPS = 8  # of the search for the likeliest way in
_SMOOTHING = 0.01  # rounds off the corner of max(push, 0) in that search
_AT_ONCE = 2_000_000  # cones times points that JAX takes whole, which is quicker but needs memory
_CHUNK = 100_000  # cones times draws times points, which stay in the processor's cache


class Cone(NamedTuple):
    directions: np.ndarray  # [face, dimension]: unit vectors, with the axis as the first dimension
    lengths: np.ndarray  # [face]: of the vectors that they were made from

    @property
    def faces(self) -> int:
        return len(self.lengths)

    @property
    def dimensions(self) -> int:
        return self.directions.shape[1]

    @property
    def points(self) -> int:
        return _count(self.dimensions - 1)


def axis_of(vectors: np.ndarray) -> np.ndarray | None:
    """The unit vector that is most within 90° of all these rows, or None if there is none."""
    from scipy.optimize import nnls

    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    # It points to the mixture of the directions that is nearest to the origin.
    faces, dimensions = directions.shape
    system = np.vstack([directions.T, np.ones(faces)])
    target = np.append(np.zeros(dimensions), 1.0)
    shares, _ = nnls(system, target, maxiter=100 * faces)
    nearest = shares @ directions
    size = np.linalg.norm(nearest)
    if size > _FLAT and (directions @ nearest > 0).all():
        return nearest / size
    return None


def cone_of(vectors: np.ndarray) -> Cone:
    """For [face, dimension] vectors that have an axis, in as few dimensions as they span."""
    lengths = np.linalg.norm(vectors, axis=1)
    if len(vectors) == 1:
        return Cone(np.ones((1, 1)), lengths)
    axis = axis_of(vectors)
    directions = vectors / lengths[:, None]
    along = directions @ axis
    slopes = directions / along[:, None] - axis
    # The points are most even in their first dimensions, so those go where the faces differ most.
    left, sizes, _ = np.linalg.svd(slopes, full_matrices=False)
    spanned = sizes > _FLAT * sizes[0]
    rotated = (left * sizes)[:, spanned]
    across = rotated * along[:, None]
    return Cone(np.column_stack([along, across]), lengths)


@register_dataclass
@dataclass(frozen=True)
class Cones:
    """Cones with one number of points, padded to one size."""

    real: np.ndarray  # [cone, face]: False for padding
    lengths: np.ndarray  # [cone, face]
    directions: np.ndarray  # [cone, face, dimension]
    pace: np.ndarray  # [cone]: a step that the search for the way in can safely take
    softness: np.ndarray  # [cone]
    table: np.ndarray  # [cone, face, point]: each point's factor in the soft minimum

    @classmethod
    def of(cls, cones: Sequence[Cone]) -> "Cones":
        faces = max(cone.faces for cone in cones)
        dimensions = max(cone.dimensions for cone in cones)
        lengths = np.zeros((len(cones), faces))
        directions = np.zeros((len(cones), faces, dimensions))
        for number, cone in enumerate(cones):
            lengths[number, : cone.faces] = cone.lengths
            directions[number, : cone.faces, : cone.dimensions] = cone.directions
        real = lengths > 0
        pace = np.linalg.norm(directions, ord=2, axis=(1, 2)) ** -2
        # Padding gets length 1 and points along the axis, so that nothing is divided by 0.
        lengths[~real] = 1
        directions[~real, 0] = 1

        slopes = directions[..., 1:] / directions[..., :1]
        steepest = np.linalg.norm(slopes, axis=2).max(axis=1)
        softness = _SOFTNESS * steepest
        divisor = -np.maximum(softness, _FLAT)[:, None, None]
        table = (slopes / divisor) @ _points(dimensions - 1).T
        np.clip(table, -_EXPONENT, _EXPONENT, out=table)
        np.exp(table, out=table)
        return cls(real, lengths, directions, pace, softness, table)

    def take(self, index: Any) -> "Cones":
        return jax.tree.map(lambda values: values[index], self)

    def log_probabilities(self, leads: Any) -> Any:
        """As [cone, draw], from [cone, draw, face] margins in the units of the vectors.

        For JAX or NumPy.
        """
        traced = isinstance(leads, jax.Array)
        cones, _, points = self.table.shape
        if not points:  # nothing lies across the axis
            log_cdf = jax.scipy.special.log_ndtr if traced else scipy.special.log_ndtr
            return log_cdf(leads[..., 0] / self.lengths)
        if not traced:
            return self._in_chunks(leads)
        # NumPyro's own samplers run in single precision, where the table needs its logs.
        own = self if leads.dtype == np.float64 else replace(self, table=np.log(self.table))
        if cones * points <= _AT_ONCE:
            return own._integral(leads)

        def of_one(pair: tuple[Cones, jax.Array]) -> jax.Array:
            cone, own_leads = pair
            stack_of_one = cone.take(np.newaxis)
            return stack_of_one._integral(own_leads[np.newaxis])[0]

        recomputed = jax.checkpoint(of_one, prevent_cse=False)
        return jax.lax.map(recomputed, (own, leads), batch_size=_CHUNK // points)

    def _in_chunks(self, leads: np.ndarray) -> np.ndarray:
        cones, draws, _ = leads.shape
        _, _, points = self.table.shape
        draws_at_once = _CHUNK // points
        cones_at_once = max(draws_at_once // draws, 1)
        found = np.empty((cones, draws))
        for first_cone in range(0, cones, cones_at_once):
            some_cones = slice(first_cone, first_cone + cones_at_once)
            part = self.take(some_cones)
            for first_draw in range(0, draws, draws_at_once):
                some_draws = slice(first_draw, first_draw + draws_at_once)
                found[some_cones, some_draws] = part._integral(leads[some_cones, some_draws])
        return found

    def _integral(self, leads: Any) -> Any:
        traced = isinstance(leads, jax.Array)
        xp: Any = jnp if traced else np
        # JAX's normal CDF is several times slower than its erfc.
        erfc: Any = jax.lax.erfc if traced else scipy.special.erfc
        constant: Any = jax.lax.stop_gradient if traced else np.asarray

        # [cone, draw, face]: how far the noise may fall back along the axis, at the points' centre.
        margins = leads / self.lengths[:, None]
        margins = xp.where(self.real[:, None], margins, _FAR)
        centre = self._way_in(margins, xp)[..., 1:]  # [cone, draw, dimension across the axis]
        across = self.directions[..., 1:]
        heights = margins + centre @ across.mT
        heights /= self.directions[:, None, :, 0]

        # [cone, draw, point]: the same at each point, for the nearest face.
        least = constant(heights.min(axis=2, keepdims=True))
        softness = self.softness[:, None, None]
        log_nearness = (least - heights) / softness
        if leads.dtype == np.float64:
            tail = _TAIL
            z = least - softness * xp.log(xp.exp(log_nearness) @ self.table)
        else:
            tail = _SINGLE_TAIL
            z = least - softness * jax.nn.logsumexp(
                log_nearness[..., None] + self.table[:, None], axis=2
            )

        # Weights make up for moving the points, and for cutting z off at the tail.
        points = _points(centre.shape[2])
        log_weights = -centre @ points.T
        log_weights -= (xp.minimum(z, tail) ** 2 - tail**2) / 2
        top = constant(log_weights.max(axis=2))
        terms = erfc(-xp.maximum(z, tail) / 2**0.5)  # twice the normal CDF
        terms *= xp.exp(log_weights - top[..., None])
        mean = terms.mean(axis=2) / 2
        log_mean = xp.log(mean) + top
        return log_mean - (centre**2).sum(axis=2) / 2

    def _way_in(self, margins: Any, xp: Any) -> Any:
        """Roughly the least noise that makes no margin rare, as [cone, draw, dimension].

        It is found by smoothed, accelerated steps on the dual problem: a push along each face.
        """
        pushes = xp.zeros_like(margins)
        ahead = pushes  # where their momentum would take them
        overlaps = self.directions @ self.directions.mT
        for step in range(_STEPS):
            pace = self.pace[:, None, None]
            wanted = ahead - pace * (margins - _RARE + ahead @ overlaps)
            softened = (wanted + xp.sqrt(wanted**2 + _SMOOTHING)) / 2
            momentum = step / (step + 3)
            ahead = softened + momentum * (softened - pushes)
            pushes = softened
        return pushes @ self.directions


def _count(dimensions: int) -> int:
    return _POINTS[min(dimensions, len(_POINTS) - 1)]


@cache
def _points(dimensions: int) -> np.ndarray:
    """[point, dimension] values that stand for a standard normal."""
    count = _count(dimensions)
    if dimensions < 2:
        midpoints = (np.arange(count) + 0.5) / max(count, 1)
        return scipy.special.ndtri(midpoints).reshape(count, dimensions)
    from scipy.stats import qmc  # slow to import

    uniform = qmc.Sobol(dimensions, seed=0).random(count)
    return scipy.special.ndtri(uniform)
