"""A NumPyro model as a density over one flat vector.

Where the density is finite on a parameter's bound, the parameter keeps its own scale and the bound is a *wall*.
The mode can then lie exactly on it, and ridges between collinear weights stay straight. Every other parameter is
transformed to the whole real line.

The vector starts with the *dense* coordinates, whose correlations are all tracked. After them come the *effects*:
parameters that are many, and nearly independent once the dense ones are known, as participants' deviations are.
"""

import gc
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass, register_static
from numpyro.distributions import biject_to, constraints

from bayesphon import limits
from bayesphon.distributions import as_weight_normal, unwrap
from bayesphon.errors import InputError
from bayesphon.model import Model, as_argument, float64, running_forwards, static

_CHUNK = 100  # draws are evaluated in chunks of one size, so that one compilation serves any number
_MOST_COMPILED = 12
# In a model with more parameters than this, a site with that many is taken for effects unless it says otherwise.
_LARGE_MODEL = 600
_LARGE_SITE = 100
_COMPILED: set[Any] = set()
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

    def completed(self, dense: np.ndarray) -> np.ndarray:
        """A whole vector from its dense coordinates. The effects alternate between 1 and -1, a typical size."""
        return np.append(dense, np.resize([1.0, -1.0], self.size - self.dense))

    @property
    def proper(self) -> bool:
        return all(site.proper for site in self.sites)

    def start(self, rng: np.random.Generator | None = None) -> np.ndarray:
        """A point inside the walls: a fixed one, or a random one."""
        u = np.zeros(self.size) if rng is None else rng.uniform(-2, 2, self.size)
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        a, b = np.where(low, self.lower, 0), np.where(high, self.upper, 0)
        return np.select([low & high, low, high], [a + (b - a) / (1 + np.exp(-u)), a + np.exp(u), b - np.exp(u)], u)

    def clip(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, self.lower, self.upper)

    def labels(self, model: Model) -> list[str]:
        return [label for site in self.sites for label in model.labels(site.name, site.shape)]


def build_space(model: Model, *, for_sampling: bool) -> Space:
    """Lay out a model's parameters. For sampling the density includes the transforms' Jacobian; for MAP it does not."""
    fn = as_argument(model.fn)
    _make_room(fn)
    sites, lower, upper = jax.device_get(_probe(fn, 0.0))
    if not sites:
        raise InputError("The model has no parameters to infer. Give it a `numpyro.sample` site without `obs`.")
    limits.check_limit("The model", "parameters", len(lower), limits.PARAMETERS, "Use fewer constraints, or --pooled.")
    _, lower_again, upper_again = jax.device_get(_probe(fn, 0.5))
    moves = (lower != lower_again) | (upper != upper_again)  # a bound that depends on another parameter is no wall
    lower, upper = np.where(moves, -np.inf, lower), np.where(moves, np.inf, upper)
    sites, order = _effects_last(sites, for_sampling)
    lower, upper = lower[order], upper[order]
    space = Space(jax.device_put(fn), lower, upper, float(for_sampling), sites)
    walled = np.zeros(space.size, bool)
    for site in sites:
        if site.effects:
            continue
        finite = []
        for bound in (lower, upper):
            x = space.start()
            x[site.span] = np.where(np.isfinite(bound), bound, x)[site.span]
            if np.isfinite(bound[site.span]).any():
                finite.append(all(np.isfinite(part).all() for part in energy_and_gradient(space, x)))
        walled[site.span] = all(finite) if for_sampling else any(finite)
    return replace(space, lower=np.where(walled, lower, -np.inf), upper=np.where(walled, upper, np.inf))


def _effects_last(sites: tuple[Site, ...], for_sampling: bool) -> tuple[tuple[Site, ...], np.ndarray]:
    """Decide which sites are effects, and move them to the end. Also returns the coordinates' new order."""
    large_model = sum(site.size for site in sites) > _LARGE_MODEL
    decided = []
    for site in sites:
        by_size = large_model and site.size >= _LARGE_SITE
        effects = by_size if site.effects is None else site.effects
        decided.append(replace(site, effects=effects and for_sampling))
    moved: list[Site] = []
    order: list[int] = []
    for site in sorted(decided, key=lambda site: bool(site.effects)):
        moved.append(replace(site, start=len(order)))
        order += range(site.span.start, site.span.stop)
    return tuple(moved), np.array(order, int)


def _make_room(fn: Callable[[], Any]) -> None:
    """Empty JAX's caches every so many distinct models.

    JAX keeps every compilation, and each model's takes over a thousand memory maps. Linux allows a process 65,530, so a
    loop over data sets would crash after about forty.
    """
    leaves, structure = jax.tree.flatten(fn)
    key = structure, tuple(map(np.shape, leaves))
    if key not in _COMPILED and len(_COMPILED) >= _MOST_COMPILED:
        _COMPILED.clear()
        jax.clear_caches()
        gc.collect()
    _COMPILED.add(key)


def energy(space: Space, x: jax.Array) -> jax.Array:
    """Minus the log density."""
    return space.ridge * (x @ x) / 2 - _run(space, x)[0]


_energy_and_gradient = jax.jit(jax.value_and_grad(energy, argnums=1))


def energy_and_gradient(space: Space, x: np.ndarray) -> tuple[float, np.ndarray]:
    value, gradient = _energy_and_gradient(space, x)
    return float(value), np.asarray(gradient)


def hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The exact Hessian of the energy."""
    matrix = np.asarray(_hessian(space, x))
    return (matrix + matrix.T) / 2


def rough_hessian(space: Space, x: np.ndarray) -> np.ndarray:
    """The dense coordinates' Hessian by differences of gradients. It has about five digits, and compiles nothing."""
    steps = 1e-6 * (1 + np.abs(x))
    steps = np.where(x + steps > space.upper, -steps, steps)[: space.dense]
    points = [x, *(x + steps[:, None] * np.eye(space.dense, space.size))]
    here, *moved = in_threads(lambda y: energy_and_gradient(space, y)[1][: space.dense], points)
    matrix = (np.array(moved) - here) / steps[:, None]
    return (matrix + matrix.T) / 2


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[Any], Any], inputs: list[Any]) -> list[Any]:
    """Map over the cores. The first call is made alone, since it may compile."""
    with ThreadPoolExecutor(cores()) as pool:
        return [float64(function)(inputs[0]), *pool.map(float64(function), inputs[1:])]


def evaluate(space: Space, xs: np.ndarray) -> dict[str, np.ndarray]:
    """Every reported site, at each row of `xs`."""
    return in_chunks(lambda chunk: _evaluate(space, chunk)[1], xs)


def log_densities(space: Space, xs: np.ndarray) -> np.ndarray:
    """The log density at each row of `xs`. Where it is undefined, it is minus infinity."""
    values = in_chunks(lambda chunk: _evaluate(space, chunk)[0], xs)
    return np.where(np.isnan(values), -np.inf, values)


def in_chunks(function: Callable[..., Any], *arrays: np.ndarray, size: int = _CHUNK) -> Any:
    """Apply a compiled function to the arrays' rows, `size` at a time and on all cores, and join the results."""
    count = len(arrays[0])

    def run(start: int) -> Any:
        rows = np.arange(start, start + size) % count
        return jax.device_get(function(*(array[rows] for array in arrays)))

    chunks = in_threads(run, list(range(0, count, size)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *chunks)


@jax.jit
def evaluate_one(space: Space, x: jax.Array) -> dict[str, jax.Array]:
    return _reported(_run(space, x)[1])


@jax.jit
def observed_values(space: Space, x: jax.Array) -> dict[str, jax.Array]:
    return {name: site["value"] for name, site in _run(space, x)[1].items() if site.get("is_observed")}


@jax.jit
def prior_draws(fn: Callable[[], Any], keys: jax.Array) -> dict[str, jax.Array]:
    """Every reported site, drawn from the prior once for each key."""

    def draw(key: jax.Array) -> dict[str, jax.Array]:
        with _tracing(), _StableNormals(), running_forwards():
            return _reported(numpyro.handlers.trace(numpyro.handlers.seed(fn, key)).get_trace())

    return jax.lax.map(draw, keys)


@jax.jit
def _evaluate(space: Space, xs: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The log densities and the reported sites together, since compiling takes longer than computing too much."""

    def one(x: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
        density, trace = _run(space, x)
        return density, _reported(trace)

    return jax.lax.map(one, xs)


@jax.jit
def _hessian(space: Space, x: jax.Array) -> jax.Array:
    _, product = jax.linearize(lambda y: jax.grad(energy, argnums=1)(space, y), x)
    # Equal batches of at most 16 columns bound the memory, and need no second program for a remainder.
    batches = -(-len(x) // 16)
    width = -(-len(x) // batches)
    basis = jnp.eye(batches * width, len(x)).reshape(batches, width, len(x))
    return jax.lax.map(jax.vmap(product), basis).reshape(-1, len(x))[: len(x)]


@jax.jit
def _probe(fn: Callable[[], Any], fill: float) -> tuple[tuple[Site, ...], jax.Array, jax.Array]:
    """The latent sites, and the bounds of each coordinate when all are set to `fill`."""
    sites: list[Site] = []
    bounds: list[list[jax.Array]] = [[jnp.zeros(0)], [jnp.zeros(0)]]

    def value(site: dict[str, Any]) -> jax.Array | None:
        if not _is_latent(site):
            return None
        support = site["fn"].support
        if support.is_discrete:
            raise InputError(f"The site '{site['name']}' is discrete, which MAP and NUTS cannot fit. Sum it out.")
        transform = biject_to(support)
        shape = transform.inverse_shape(site["fn"].shape(site["kwargs"].get("sample_shape") or ()))
        start = sites[-1].span.stop if sites else 0
        sites.append(Site(site["name"], shape, start, _is_proper(site["fn"]), site["infer"].get("effects")))
        box = _box(support)
        for found, name, otherwise in zip(bounds, ("lower_bound", "upper_bound"), (-np.inf, np.inf), strict=True):
            found.append(jnp.broadcast_to(getattr(box, name, otherwise), shape).ravel())
        return transform(jnp.full(shape, fill))

    with _tracing():
        numpyro.handlers.trace(numpyro.handlers.substitute(fn, substitute_fn=value)).get_trace()
    return tuple(sites), jnp.concatenate(bounds[0]), jnp.concatenate(bounds[1])


def _run(space: Space, x: jax.Array) -> tuple[jax.Array, dict[str, Any]]:
    """The log density at `x`, with every constant, and the model's trace."""
    layout = {site.name: site for site in space.sites}
    terms = []

    def value(message: dict[str, Any]) -> jax.Array | None:
        if not _is_latent(message):
            return None
        site, box = layout[message["name"]], _box(message["fn"].support)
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

    with _tracing():
        with _StableNormals():
            trace = numpyro.handlers.trace(numpyro.handlers.substitute(space.fn, substitute_fn=value)).get_trace()
        for site in trace.values():
            if site["type"] == "sample":
                scale = 1.0 if site["scale"] is None else site["scale"]
                terms.append(jnp.sum(scale * site["fn"].log_prob(site["value"])))
    return jnp.asarray(sum(terms)), trace


class _StableNormals(numpyro.primitives.Messenger):
    """Swap NumPyro's truncated normal for one that is exact when its mean lies far below the bound."""

    def process_message(self, message: dict[str, Any]) -> None:
        if message["type"] != "sample" or not isinstance(unwrap(message["fn"]), dist.LeftTruncatedDistribution):
            return
        if stable := as_weight_normal(message["fn"]):
            message["fn"] = stable.expand(message["fn"].shape()).to_event(message["fn"].event_dim)


@contextmanager
def _tracing() -> Iterator[None]:
    # With validation on, NumPyro gives an open bound such as HalfNormal's 0 a density of zero.
    with _TRACING, numpyro.validation_enabled(False):
        yield


def _is_latent(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _reported(trace: dict[str, Any]) -> dict[str, jax.Array]:
    return {
        name: jnp.asarray(site["value"])
        for name, site in trace.items()
        if not name.startswith("_") and (site["type"] == "deterministic" or _is_latent(site))
    }


def _is_proper(distribution: dist.Distribution) -> bool:
    base = unwrap(distribution)
    if isinstance(base, dist.MaskedDistribution):
        return base._mask is True and _is_proper(base.base_dist)
    return not (isinstance(base, dist.ImproperUniform) or getattr(base, "flat", False))


def _box(support: Any) -> Any:
    """The support of one element, if that is a half-line or an interval."""
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    bounded = hasattr(support, "lower_bound") or hasattr(support, "upper_bound")
    return support if bounded and support.event_dim == 0 else None
