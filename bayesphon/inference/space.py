"""A NumPyro model as a density over one flat vector.

Where the density is finite on a parameter's bound, the parameter keeps its own scale and the bound
is a *wall*. The mode can then lie exactly on it, and ridges between collinear weights stay
straight. Every other parameter is transformed to the whole real line.

The vector starts with the *dense* coordinates, whose correlations are all tracked. After them come
the *effects*: parameters that are many, and nearly independent once the dense ones are known, as
participants' deviations are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass, register_static
from numpyro.distributions import biject_to

from bayesphon.inference.trace import (
    Message,
    StableNormals,
    Trace,
    box_of,
    is_possible,
    trace_with,
    tracing,
)
from bayesphon.kit.model import Model, static
from bayesphon.runtime.compiling import compiled, compiled_hastily
from bayesphon.runtime.threads import in_threads

_LIGHT = 2000  # a model with no larger array costs more to compile than to run
_CACHED_CELLS = 300_000  # draws times the largest array, for batches that stay in the CPU's cache
_LARGEST_BATCH = 256
_MANY_PARAMETERS = 200
_DIFFERENCE = 1e-6  # the step of a finite difference, relative to its coordinate
_HESSIAN_COLUMNS = 16  # at most this many are computed at once, which bounds the memory


@register_static
@dataclass(frozen=True)
class Site:
    """A latent site and its stretch of the vector."""

    name: str
    shape: tuple[int, ...]
    start: int
    proper: bool  # whether its prior integrates to 1
    # From `numpyro.sample(..., infer={"effects": ...})`. None leaves it to the site's size.
    effects: bool | None

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)


@register_dataclass
@dataclass(frozen=True)
class Space:
    """The model and its coordinates. Walls are data, so changing them compiles nothing."""

    fn: Callable[[], Any]
    lower: np.ndarray  # each coordinate's walls, infinite where it has none
    upper: np.ndarray
    jacobian: float  # 1 if the density includes the transforms' Jacobian, and otherwise 0
    sites: tuple[Site, ...] = static()
    widest: int = static()  # the size of the largest array that the model works on
    iterates: bool = static()  # whether it has a loop that runs until it converges
    ridge: float = 0.0  # the strength of an extra penalty on the squared coordinates

    @property
    def size(self) -> int:
        return len(self.lower)

    @property
    def dense(self) -> int:
        """How many coordinates come before the effects. There is always at least one."""
        return max(sum(site.size for site in self.sites if not site.effects), 1)

    @property
    def has_effects(self) -> bool:
        return self.dense < self.size

    @property
    def has_many_effects(self) -> bool:
        return self.has_effects and self.size > _MANY_PARAMETERS

    def has_coordinates_of(self, other: "Space") -> bool:
        """Whether it has the same parameters, of which the same keep their own scale."""
        if self.sites != other.sites:
            return False
        ours, theirs = (np.isfinite(one.lower) | np.isfinite(one.upper) for one in (self, other))
        return bool((ours == theirs).all())

    def completed(self, dense: np.ndarray) -> np.ndarray:
        """A whole vector from its dense part. The effects alternate at ±1, a typical size."""
        return np.append(dense, np.resize([1.0, -1.0], self.size - self.dense))

    @property
    def proper(self) -> bool:
        return all(site.proper for site in self.sites)

    @property
    def light(self) -> bool:
        """Whether the model costs more to compile than to run."""
        return self.widest <= _LIGHT

    @property
    def batch(self) -> int:
        """How many draws are evaluated at once."""
        return int(np.clip(_CACHED_CELLS // self.widest, 1, _LARGEST_BATCH))

    def start(self, rng: np.random.Generator | None = None, reach: float = 2.0) -> np.ndarray:
        """A point inside the walls: a fixed one, or a random one."""
        u = np.zeros(self.size) if rng is None else rng.uniform(-reach, reach, self.size)
        has_lower = np.isfinite(self.lower)
        has_upper = np.isfinite(self.upper)
        lower = np.where(has_lower, self.lower, 0)
        upper = np.where(has_upper, self.upper, 0)
        between = lower + (upper - lower) / (1 + np.exp(-u))
        above = lower + np.exp(u)
        below = upper - np.exp(u)
        cases = [has_lower & has_upper, has_lower, has_upper]
        return np.select(cases, [between, above, below], default=u)

    def clip(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, self.lower, self.upper)

    def labels(self, model: Model) -> list[str]:
        """A name for each coordinate."""
        labels = []
        for site in self.sites:
            labels += model.labels(site.name, site.shape)
        return labels


class ModelRun(NamedTuple):
    """The log density at a point, with every constant, and the model's trace there."""

    log_density: jax.Array
    trace: Trace
    by_site: dict[str, jax.Array]  # what each adds to the density, without any Jacobian


def run_model(space: Space, x: jax.Array) -> ModelRun:
    """Run the model with its latent sites taken from `x`."""
    layout = {site.name: site for site in space.sites}
    terms = []
    by_site = {}

    def value_of(message: Message) -> jax.Array:
        site = layout[message["name"]]
        value, log_jacobian = _constrained(space, site, message["fn"].support, x)
        terms.append(space.jacobian * log_jacobian)
        return value

    with tracing():
        with StableNormals():
            trace = trace_with(space.fn, value_of)
        for message in trace.values():
            if message["type"] != "sample":
                continue
            distribution = message["fn"]
            scale = 1.0 if message["scale"] is None else message["scale"]
            by_site[message["name"]] = jnp.sum(scale * distribution.log_prob(message["value"]))
            terms.append(by_site[message["name"]])
            if message["is_observed"]:
                possible = jnp.all(is_possible(distribution, message["value"]))
                terms.append(jnp.where(possible, 0.0, -jnp.inf))
    return ModelRun(jnp.asarray(sum(terms)), trace, by_site)


def _constrained(
    space: Space, site: Site, support: Any, x: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """A site's value at `x`, and the log of the Jacobian of the transform that gives it."""
    raw = x[site.span].reshape(site.shape)
    box = box_of(support)
    if box is None or site.effects:
        transform = biject_to(support)
        log_jacobian = transform.log_abs_det_jacobian(raw, transform(raw))
        return transform(raw), jnp.sum(log_jacobian)

    has_wall = jnp.isfinite(space.lower) | jnp.isfinite(space.upper)
    walled = has_wall[site.span].reshape(site.shape)
    transform = biject_to(box)
    # Walled elements keep their own scale. The transform gets 0 for them, so it cannot overflow.
    free = jnp.where(walled, 0.0, raw)
    log_jacobian = transform.log_abs_det_jacobian(free, transform(free))
    log_jacobian = jnp.where(walled, 0.0, log_jacobian)
    return jnp.where(walled, raw, transform(free)), jnp.sum(log_jacobian)


def energy(space: Space, x: jax.Array) -> jax.Array:
    """Minus the log density."""
    penalty = space.ridge * (x @ x) / 2
    return penalty - run_model(space, x).log_density


_energy_and_gradient = compiled(jax.value_and_grad(energy, argnums=1))
_light_energy_and_gradient = compiled_hastily(jax.value_and_grad(energy, argnums=1))


def energy_and_gradient(space: Space, x: np.ndarray) -> tuple[float, np.ndarray]:
    """The energy and its gradient, for callers outside JAX."""
    function = _light_energy_and_gradient if space.light else _energy_and_gradient
    value, gradient = function(space, x)
    return float(value), np.asarray(gradient)


def hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The exact Hessian of the energy."""
    matrix = np.asarray(_hessian(space, x))
    return (matrix + matrix.T) / 2


@compiled
def _hessian(space: Space, x: jax.Array) -> jax.Array:
    gradient = jax.grad(energy, argnums=1)
    _, times_hessian = jax.linearize(lambda y: gradient(space, y), x)
    # The batches are equal, so a remainder needs no second program.
    size = len(x)
    batches = ceil(size / _HESSIAN_COLUMNS)
    width = ceil(size / batches)
    basis = jnp.eye(batches * width, size).reshape(batches, width, size)
    columns = jax.lax.map(jax.vmap(times_hessian), basis)
    return columns.reshape(-1, size)[:size]


def rough_hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The dense coordinates' Hessian by differences of gradients.

    It has about five digits, or 0 where undefined.
    """
    dense = space.dense

    def gradient_at(point: np.ndarray) -> np.ndarray:
        _, gradient = energy_and_gradient(space, point)
        return gradient[:dense]

    steps = _DIFFERENCE * (1 + np.abs(x))
    steps = np.where(x + steps > space.upper, -steps, steps)[:dense]
    neighbours = x + steps[:, None] * np.eye(dense, space.size)
    map_over: Any = map if space.light else in_threads
    here, *moved = map_over(gradient_at, [x, *neighbours])
    matrix = (np.array(moved) - here) / steps[:, None]
    return np.nan_to_num((matrix + matrix.T) / 2, posinf=0.0, neginf=0.0)
