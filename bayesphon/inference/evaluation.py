"""A model's density and reported sites, at one point, at many, or under its prior."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro

from bayesphon.inference.space import Space, run_model
from bayesphon.inference.trace import StableNormals, reported, steps_of, tracing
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
        log_density, trace = run_model(space, x)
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
