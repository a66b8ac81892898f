"""A model's density and reported sites, at one point, at many, or under its prior."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.tree_util import Partial

from bayesphon.inference.space import Space, run_model
from bayesphon.inference.trace import StableNormals, is_latent, reported, steps_of, tracing
from bayesphon.kit.model import running_forwards
from bayesphon.runtime.compiling import compiled, compiled_hastily, compiled_thoroughly
from bayesphon.runtime.threads import in_chunks

_SITES_BATCH = 32
_FACTORISATIONS = frozenset(  # the names of JAX's primitives
    [
        "cholesky",
        "triangular_solve",
        "custom_linear_solve",
        "tridiagonal_solve",
        "lu",
        "qr",
        "svd",
        "eig",
        "eigh",
    ]
)
_PRIOR_CELLS = 2_000_000  # coordinates times draws in one call


class Evaluation(NamedTuple):
    """The model at many points, which lie along the first axis."""

    log_density: Any  # minus infinity where it is undefined
    sites: dict[str, Any]  # those that are reported


def evaluate(space: Space, xs: np.ndarray) -> Evaluation:
    """The log densities and the reported sites at [point, coordinate] points."""
    return in_chunks(lambda chunk: _evaluate(space, chunk), xs, size=space.batch)


def site_values(space: Space, xs: np.ndarray) -> dict[str, np.ndarray]:
    """The reported sites alone."""
    if space.light:
        return evaluate(space, xs).sites
    return in_chunks(lambda chunk: _site_values(space, chunk), xs, size=_SITES_BATCH)


def log_densities(space: Space, xs: np.ndarray) -> np.ndarray:
    """The log densities alone."""
    return in_chunks(lambda chunk: _evaluate(space, chunk).log_density, xs, size=space.batch)


def read_traces(space: Space, read: Callable[..., Any], xs: np.ndarray, keys: np.ndarray) -> Any:
    """`read(trace, key)` at each point, along a first axis."""
    return in_chunks(lambda *chunk: _read(space, Partial(read), *chunk), xs, keys, size=space.batch)


def log_priors(space: Space, xs: np.ndarray) -> dict[str, np.ndarray]:
    """Each latent site's log prior, with any factor that is named as its `_prior`.

    Effects are left out, as power-scaling asks: their prior is part of the model's structure.
    """
    size = min(len(xs), max(_PRIOR_CELLS // space.size, 1))
    return in_chunks(lambda chunk: _log_priors(space, chunk), xs, size=size)


@compiled
def _read(space: Space, read: Callable[..., Any], xs: jax.Array, keys: jax.Array) -> Any:
    def at_point(point: tuple[jax.Array, jax.Array]) -> Any:
        with tracing():
            return read(run_model(space, point[0]).trace, point[1])

    return jax.lax.map(at_point, (xs, keys))


@compiled_hastily
def _log_priors(space: Space, xs: jax.Array) -> dict[str, jax.Array]:
    def at_point(x: jax.Array) -> dict[str, jax.Array]:
        _, trace, terms = run_model(space, x)
        return {
            name: terms[name] + terms.get(f"{name}_prior", 0.0)
            for name, message in trace.items()
            if is_latent(message) and not message["infer"].get("effects")
        }

    return jax.lax.map(at_point, xs)


@compiled_hastily
def evaluate_one(space: Space, x: jax.Array) -> dict[str, jax.Array]:
    """The reported sites at one point."""
    return reported(run_model(space, x).trace)


@compiled_hastily
def prior_draws(fn: Callable[[], Any], keys: jax.Array) -> dict[str, jax.Array]:
    """Every reported site, drawn from the prior once for each key."""

    def draw(key: jax.Array) -> dict[str, jax.Array]:
        with tracing(), StableNormals(), running_forwards():
            seeded = numpyro.handlers.seed(fn, key)
            return reported(numpyro.handlers.trace(seeded).get_trace())

    return jax.lax.map(draw, keys)


@compiled
def _site_values(space: Space, xs: jax.Array) -> dict[str, jax.Array]:
    return jax.lax.map(lambda x: reported(run_model(space, x).trace), xs)


def _evaluate(space: Space, xs: np.ndarray) -> Evaluation:
    function = _evaluate_loops if space.iterates else _evaluate_quickly
    return function(space, xs)


def _evaluation(space: Space, xs: jax.Array) -> Evaluation:
    """Densities and sites together, since compiling twice takes longer than computing too much."""

    @jax.jit
    def at_point(x: jax.Array) -> Evaluation:
        log_density, trace, _ = run_model(space, x)
        log_density = jnp.where(jnp.isnan(log_density), -jnp.inf, log_density)
        return Evaluation(log_density, reported(trace))

    # Batches of factorisations wait on XLA's own threads, and two such calls at once can wait on
    # each other for ever. And in a batch, every loop would run as long as the slowest.
    program = at_point.trace(xs[0]).jaxpr
    factorises = any(step.primitive.name in _FACTORISATIONS for step in steps_of(program))
    if factorises or space.iterates:
        return jax.lax.map(at_point, xs)
    return jax.vmap(at_point)(xs)


_evaluate_quickly = compiled(_evaluation)
_evaluate_loops = compiled_thoroughly(_evaluation)
