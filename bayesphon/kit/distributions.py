"""What NumPyro lacks: a truncated normal that is exact far into its tail; a prior on spreads."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.special import log_ndtr, ndtri
from numpyro.distributions import constraints
from numpyro.distributions.truncated import LeftTruncatedDistribution

# Past this many standard deviations the normal tail underflows, and is exponential to within 0.1%.
_FAR_TAIL = 30.0
_LEAST_UNIFORM = 1e-12  # a uniform draw of 0 would become an infinite one
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


class WeightNormal(dist.Distribution):
    """Normal(mu, sigma), truncated below at `low` unless that is None. An infinite sigma is flat.

    NumPyro's `TruncatedNormal` has an infinite density when mu lies many sigmas below the bound.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    pytree_data_fields = ("mu", "sigma", "low")
    pytree_aux_fields = ("flat",)

    def __init__(self, mu: Any, sigma: Any, low: Any = 0.0) -> None:
        self.mu = mu
        self.sigma = sigma
        self.low = low
        is_traced = isinstance(sigma, jax.core.Tracer)
        self.flat = not is_traced and bool(np.isinf(sigma).any())
        shape = np.broadcast_shapes(np.shape(mu), np.shape(sigma), np.shape(low))
        super().__init__(batch_shape=shape)

    @property
    def support(self) -> Any:
        return constraints.real if self.low is None else constraints.greater_than_eq(self.low)

    def log_prob(self, value: Any) -> jax.Array:
        proper = jnp.isfinite(self.sigma)
        sigma = jnp.where(proper, self.sigma, 1.0)
        z = (value - self.mu) / sigma
        density = -0.5 * z**2 - jnp.log(sigma) - _LOG_ROOT_TWO_PI
        if self.low is not None:
            density -= log_ndtr((self.mu - self.low) / sigma, series_order=8)
        return jnp.where(proper, density, 0.0)

    def sample(self, key: jax.Array, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        """By inverting the distribution function."""
        uniform = jax.random.uniform(key, sample_shape + self.batch_shape, minval=_LEAST_UNIFORM)
        if self.low is None:
            return self.mu + self.sigma * ndtri(uniform)
        start = (self.low - self.mu) / self.sigma
        mass = jnp.exp(log_ndtr(-start))  # above the bound
        exact = -ndtri(uniform * mass)
        exponential = start - jnp.log(uniform) / start
        z = jnp.where(start < _FAR_TAIL, exact, exponential)
        return jnp.maximum(self.mu + self.sigma * z, self.low)


class HalfStudentVector(dist.Distribution):
    """The absolute values of a spherical Student-t: half-normals that share an uncertain scale."""

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.independent(constraints.nonnegative, 1)
    pytree_aux_fields = ("freedom", "scale")

    def __init__(self, size: int, freedom: float, scale: float) -> None:
        self.freedom = freedom
        self.scale = scale
        super().__init__(event_shape=(size,))

    def log_prob(self, value: Any) -> jax.Array:
        size = self.event_shape[0]
        width = self.freedom * self.scale**2
        power = (self.freedom + size) / 2
        log_gammas = math.lgamma(power) - math.lgamma(self.freedom / 2)
        log_height = log_gammas + size * math.log(2 / math.sqrt(math.pi * width))
        squared_length = jnp.sum(value**2, axis=-1)
        return log_height - power * jnp.log1p(squared_length / width)

    def sample(self, key: jax.Array, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        """The degrees of freedom must be a whole number."""
        size = self.event_shape[0]
        z = jax.random.normal(key, (*sample_shape, size + int(self.freedom)))
        half_normals = self.scale * jnp.abs(z[..., :size])
        mean_square = jnp.mean(z[..., size:] ** 2, axis=-1, keepdims=True)
        return half_normals / jnp.sqrt(mean_square)


def unwrap(distribution: dist.Distribution) -> dist.Distribution:
    """The distribution inside any `expand` and `to_event`."""
    while isinstance(distribution, dist.ExpandedDistribution | dist.Independent):
        distribution = distribution.base_dist
    return distribution


def as_weight_normal(distribution: dist.Distribution) -> WeightNormal | None:
    """The same distribution as a `WeightNormal`, if it belongs to that family."""
    base = unwrap(distribution)
    if isinstance(base, WeightNormal):
        return base
    if type(base) is dist.Normal:
        return WeightNormal(base.loc, base.scale, None)
    if type(base) is dist.HalfNormal:
        return WeightNormal(0.0, base.scale)
    if isinstance(base, LeftTruncatedDistribution) and type(base.base_dist) is dist.Normal:
        return WeightNormal(base.base_dist.loc, base.base_dist.scale, base.low)
    return None
