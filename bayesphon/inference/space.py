"""A NumPyro model as a density over one flat vector.

Where the density is finite on a parameter's bound, the parameter keeps its own scale and the bound is a *wall*.
The mode can then lie exactly on it, and ridges between collinear weights stay straight. Every other parameter is
transformed to the whole real line.

The vector starts with the *dense* coordinates, whose correlations are all tracked. After them come the *effects*:
parameters that are many, and nearly independent once the dense ones are known, as participants' deviations are.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass, register_static
from numpyro.distributions import biject_to, constraints

from bayesphon.compiling import compiled, compiled_hastily
from bayesphon.distributions import as_weight_normal, unwrap
from bayesphon.model import Model, running_forwards, static
from bayesphon.threads import in_chunks, in_threads

_LIGHT = 2000  # a model with no larger array costs more to compile than to run
_CACHED_CELLS = 300_000  # draws times the largest array, for batches that stay in the processor's cache
_LARGEST_BATCH = 256
_MANY_PARAMETERS = 200
_SITES_BATCH = 32
_FACTORISATIONS = frozenset(
    ["cholesky", "triangular_solve", "custom_linear_solve", "tridiagonal_solve", "lu", "qr", "svd", "eig", "eigh"]
)
_TRACING = threading.RLock()  # NumPyro keeps its handlers on one global stack


@register_static
@dataclass(frozen=True)
class Site:
    """A latent site and its stretch of the vector."""

    name: str
    shape: tuple[int, ...]
    start: int
    proper: bool
    effects: bool | None  # from `numpyro.sample(..., infer={"effects": ...})`; None leaves it to the site's size

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)


@register_dataclass
@dataclass(frozen=True)
class Space:
    """The model and its coordinates. Walls are data, not structure, so changing them compiles nothing."""

    fn: Callable[[], Any]
    lower: np.ndarray
    upper: np.ndarray
    jacobian: float
    sites: tuple[Site, ...] = static()
    widest: int = static()  # the size of the largest array that the model works on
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

    def completed(self, dense: np.ndarray) -> np.ndarray:
        """A whole vector from its dense coordinates. The effects alternate between 1 and -1, a typical size."""
        return np.append(dense, np.resize([1.0, -1.0], self.size - self.dense))

    @property
    def proper(self) -> bool:
        return all(site.proper for site in self.sites)

    @property
    def light(self) -> bool:
        return self.widest <= _LIGHT

    @property
    def batch(self) -> int:
        """How many draws are evaluated at once."""
        return int(np.clip(_CACHED_CELLS // self.widest, 1, _LARGEST_BATCH))

    def start(self, rng: np.random.Generator | None = None, reach: float = 2.0) -> np.ndarray:
        """A point inside the walls: a fixed one, or a random one."""
        u = np.zeros(self.size) if rng is None else rng.uniform(-reach, reach, self.size)
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        a, b = np.where(low, self.lower, 0), np.where(high, self.upper, 0)
        return np.select([low & high, low, high], [a + (b - a) / (1 + np.exp(-u)), a + np.exp(u), b - np.exp(u)], u)

    def clip(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, self.lower, self.upper)

    def labels(self, model: Model) -> list[str]:
        return [label for site in self.sites for label in model.labels(site.name, site.shape)]


def energy(space: Space, x: jax.Array) -> jax.Array:
    """Minus the log density."""
    return space.ridge * (x @ x) / 2 - _run(space, x)[0]


_energy_and_gradient = compiled(jax.value_and_grad(energy, argnums=1))
_light_energy_and_gradient = compiled_hastily(jax.value_and_grad(energy, argnums=1))


def energy_and_gradient(space: Space, x: np.ndarray) -> tuple[float, np.ndarray]:
    value, gradient = (_light_energy_and_gradient if space.light else _energy_and_gradient)(space, x)
    return float(value), np.asarray(gradient)


def hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The exact Hessian of the energy."""
    matrix = np.asarray(_hessian(space, x))
    return (matrix + matrix.T) / 2


def rough_hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The dense coordinates' Hessian by differences of gradients. It has about five digits, or 0 where undefined."""
    steps = 1e-6 * (1 + np.abs(x))
    steps = np.where(x + steps > space.upper, -steps, steps)[: space.dense]
    points = [x, *(x + steps[:, None] * np.eye(space.dense, space.size))]
    each: Any = map if space.light else in_threads
    here, *moved = each(lambda y: energy_and_gradient(space, y)[1][: space.dense], points)
    matrix = (np.array(moved) - here) / steps[:, None]
    return np.nan_to_num((matrix + matrix.T) / 2, posinf=0.0, neginf=0.0)


class Evaluation(NamedTuple):
    """The model at many points, which lie along the first axis."""

    log_density: Any  # minus infinity where it is undefined
    sites: dict[str, Any]  # those that are reported


def evaluate(space: Space, xs: np.ndarray) -> Evaluation:
    return in_chunks(lambda chunk: _evaluate(space, chunk), xs, size=space.batch)


def site_values(space: Space, xs: np.ndarray) -> dict[str, np.ndarray]:
    """The reported sites alone."""
    if space.light:
        return evaluate(space, xs).sites
    return in_chunks(lambda chunk: _site_values(space, chunk), xs, size=_SITES_BATCH)


def log_densities(space: Space, xs: np.ndarray) -> np.ndarray:
    return in_chunks(lambda chunk: _evaluate(space, chunk).log_density, xs, size=space.batch)


@compiled_hastily
def evaluate_one(space: Space, x: jax.Array) -> dict[str, jax.Array]:
    return _reported(_run(space, x)[1])


@compiled_hastily
def prior_draws(fn: Callable[[], Any], keys: jax.Array) -> dict[str, jax.Array]:
    """Every reported site, drawn from the prior once for each key."""

    def draw(key: jax.Array) -> dict[str, jax.Array]:
        with tracing(), _StableNormals(), running_forwards():
            return _reported(numpyro.handlers.trace(numpyro.handlers.seed(fn, key)).get_trace())

    return jax.lax.map(draw, keys)


@compiled
def _site_values(space: Space, xs: jax.Array) -> dict[str, jax.Array]:
    return jax.lax.map(lambda x: _reported(_run(space, x)[1]), xs)


@compiled
def _evaluate(space: Space, xs: jax.Array) -> Evaluation:
    """The densities and the sites together, since compiling twice takes longer than computing too much."""

    @jax.jit
    def one(x: jax.Array) -> Evaluation:
        density, trace = _run(space, x)
        return Evaluation(jnp.where(jnp.isnan(density), -jnp.inf, density), _reported(trace))

    # Batches of factorisations wait on XLA's own threads, and two such calls at once can wait on each other for ever.
    if any(step.primitive.name in _FACTORISATIONS for step in steps_of(one.trace(xs[0]).jaxpr)):
        return jax.lax.map(one, xs)
    return jax.vmap(one)(xs)


def steps_of(program: Any) -> Iterator[Any]:
    """The equations of a jaxpr, and of those inside it."""
    for step in program.eqns:
        yield step
        for part in jax.tree.leaves(step.params):
            if hasattr(part, "eqns"):
                yield from steps_of(part)


@compiled
def _hessian(space: Space, x: jax.Array) -> jax.Array:
    _, product = jax.linearize(lambda y: jax.grad(energy, argnums=1)(space, y), x)
    # Equal batches of at most 16 columns bound the memory, and need no second program for a remainder.
    batches = -(-len(x) // 16)
    width = -(-len(x) // batches)
    basis = jnp.eye(batches * width, len(x)).reshape(batches, width, len(x))
    return jax.lax.map(jax.vmap(product), basis).reshape(-1, len(x))[: len(x)]


def _run(space: Space, x: jax.Array) -> tuple[jax.Array, dict[str, Any]]:
    """The log density at `x`, with every constant, and the model's trace."""
    layout = {site.name: site for site in space.sites}
    terms = []

    def value(message: dict[str, Any]) -> jax.Array | None:
        if not is_latent(message):
            return None
        site, box = layout[message["name"]], box_of(message["fn"].support)
        raw = x[site.span].reshape(site.shape)
        if box is None or site.effects:
            transform = biject_to(message["fn"].support)
            terms.append(space.jacobian * jnp.sum(transform.log_abs_det_jacobian(raw, transform(raw))))
            return transform(raw)
        walled = (jnp.isfinite(space.lower) | jnp.isfinite(space.upper))[site.span].reshape(site.shape)
        transform, free = biject_to(box), jnp.where(walled, 0.0, raw)
        jacobian = transform.log_abs_det_jacobian(free, transform(free))
        terms.append(space.jacobian * jnp.sum(jnp.where(walled, 0.0, jacobian)))
        return jnp.where(walled, raw, transform(free))

    with tracing():
        with _StableNormals():
            trace = numpyro.handlers.trace(numpyro.handlers.substitute(space.fn, substitute_fn=value)).get_trace()
        for site in trace.values():
            if site["type"] == "sample":
                scale = 1.0 if site["scale"] is None else site["scale"]
                terms.append(jnp.sum(scale * site["fn"].log_prob(site["value"])))
                if site["is_observed"]:
                    terms.append(jnp.where(jnp.all(_is_possible(site["fn"], site["value"])), 0.0, -jnp.inf))
    return jnp.asarray(sum(terms)), trace


def _is_possible(distribution: dist.Distribution, value: Any) -> Any:
    """Which observed values lie in the support, or on its edge. Many a `log_prob` is finite outside it."""
    if isinstance(distribution, dist.Unit):  # a factor
        return True
    if isinstance(distribution, dist.ExpandedDistribution):
        return _is_possible(distribution.base_dist, value)
    if isinstance(distribution, dist.MaskedDistribution):
        return jnp.logical_not(distribution._mask) | _is_possible(distribution.base_dist, value)
    if isinstance(distribution, dist.Independent):
        each = _is_possible(distribution.base_dist, value) & jnp.ones(distribution.base_dist.batch_shape, bool)
        return each.all(axis=tuple(range(-distribution.reinterpreted_batch_ndims, 0)))
    support = distribution.support
    if constraints.is_dependent(support):
        return True
    if support.is_discrete or box_of(support) is not support:
        return support(value)
    return (value >= getattr(support, "lower_bound", -np.inf)) & (value <= getattr(support, "upper_bound", np.inf))


class _StableNormals(numpyro.primitives.Messenger):
    """Swap NumPyro's truncated normal for one that is exact when its mean lies far below the bound."""

    def process_message(self, message: dict[str, Any]) -> None:
        if message["type"] != "sample" or not isinstance(unwrap(message["fn"]), dist.LeftTruncatedDistribution):
            return
        if stable := as_weight_normal(message["fn"]):
            message["fn"] = stable.expand(message["fn"].shape()).to_event(message["fn"].event_dim)


@contextmanager
def tracing() -> Iterator[None]:
    # With validation on, NumPyro gives an open bound such as HalfNormal's 0 a density of zero.
    with _TRACING, numpyro.validation_enabled(False):
        yield


def is_latent(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _reported(trace: dict[str, Any]) -> dict[str, jax.Array]:
    return {
        name: jnp.asarray(site["value"])
        for name, site in trace.items()
        if not name.startswith("_") and (site["type"] == "deterministic" or is_latent(site))
    }


def box_of(support: Any) -> Any:
    """The support of one element, if that is a half-line or an interval."""
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    bounded = hasattr(support, "lower_bound") or hasattr(support, "upper_bound")
    return support if bounded and support.event_dim == 0 else None
