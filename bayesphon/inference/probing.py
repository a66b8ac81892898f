"""Finding out, by running a NumPyro model, what its parameters are and which data it is about."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.distributions import biject_to

from bayesphon import limits
from bayesphon.compiling import compiled_hastily, make_room
from bayesphon.distributions import unwrap
from bayesphon.errors import InputError
from bayesphon.inference.space import Site, Space, box_of, energy_and_gradient, is_latent, steps_of, tracing
from bayesphon.model import Model, as_argument, fingerprint

# In a model with more parameters than this, a site with that many is taken for effects unless it says otherwise.
_LARGE_MODEL = 600
_LARGE_SITE = 100
_ARBITRARY = (0.2, 0.7)  # values that nearly every parameter can take


def build_space(model: Model, *, for_sampling: bool) -> Space:
    """Lay out a model's parameters. For sampling the density includes the transforms' Jacobian; for MAP it does not."""
    return with_walls(lay_out(model, for_sampling=for_sampling))


def lay_out(model: Model, *, for_sampling: bool) -> Space:
    """A space in which every fixed bound is a wall. It compiles to the same functions as the finished one."""
    fn = as_argument(model.fn)
    make_room(fn)
    sites, lower, upper, observed = jax.device_get(_probe(fn, 0.0))
    if not sites:
        raise InputError("The model has no parameters to infer. Give it a `numpyro.sample` site without `obs`.")
    limits.check_limit("The model", "parameters", len(lower), limits.PARAMETERS, "Use fewer constraints, or --pooled.")
    _, lower_again, upper_again, _ = jax.device_get(_probe(fn, 0.5))
    moves = (lower != lower_again) | (upper != upper_again)  # a bound that depends on another parameter is no wall
    lower, upper = np.where(moves, -np.inf, lower), np.where(moves, np.inf, upper)
    # Data that are only widened from bytes are shared by all the draws in a batch.
    steps = (step for step in steps_of(_probe.trace(fn, 0.0).jaxpr) if step.primitive.name != "convert_element_type")
    widest = max(int(observed), len(lower), *(getattr(made.aval, "size", 0) for step in steps for made in step.outvars))
    sites, order = _effects_last(sites, for_sampling)
    return Space(jax.device_put(fn), lower[order], upper[order], float(for_sampling), sites, widest)


def with_walls(space: Space) -> Space:
    """Keep as walls the bounds on which the density is finite."""
    lower, upper = space.lower, space.upper
    walled = np.zeros(space.size, bool)
    for site in space.sites:
        if site.effects:
            continue
        finite = []
        for bound in (lower, upper):
            x = space.start()
            x[site.span] = np.where(np.isfinite(bound), bound, x)[site.span]
            if np.isfinite(bound[site.span]).any():
                finite.append(all(np.isfinite(part).all() for part in energy_and_gradient(space, x)))
        walled[site.span] = all(finite) if space.jacobian else any(finite)
    return replace(space, lower=np.where(walled, lower, -np.inf), upper=np.where(walled, upper, np.inf))


def observations_of(fn: Callable[[], Any]) -> str:
    """A fingerprint of a model's observed values, and of its factors.

    A factor does not show its data, so it is known by its value at fixed, arbitrary parameters. Two models that
    share it then agree, whatever their priors.
    """
    observed, factors = jax.device_get(_observed(fn))
    if not np.isfinite(factors).all():
        return secrets.token_hex(8)  # like no other
    return fingerprint(*observed.values(), *sorted(f"{value:.10g}" for value in factors))


@compiled_hastily
def _observed(fn: Callable[[], Any]) -> tuple[dict[str, jax.Array], list[jax.Array]]:
    def arbitrary(site: dict[str, Any]) -> jax.Array | None:
        if not is_latent(site):
            return None
        rng = np.random.default_rng(list(site["name"].encode()))
        return jnp.asarray(rng.uniform(*_ARBITRARY, site["fn"].shape(site["kwargs"].get("sample_shape") or ())))

    with tracing():
        trace = numpyro.handlers.trace(numpyro.handlers.substitute(fn, substitute_fn=arbitrary)).get_trace()
        observed = {}
        factors = []
        for name, site in trace.items():
            if site.get("is_observed") and np.size(site["value"]):
                observed[name] = site["value"]
            elif site.get("is_observed"):
                factors.append(jnp.sum(site["fn"].log_prob(site["value"])))
    return observed, factors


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


@compiled_hastily
def _probe(fn: Callable[[], Any], fill: float) -> tuple[tuple[Site, ...], jax.Array, jax.Array, int]:
    """The latent sites, each coordinate's bounds when all are set to `fill`, and the size of the largest site."""
    sites: list[Site] = []
    bounds: list[list[jax.Array]] = [[jnp.zeros(0)], [jnp.zeros(0)]]

    def value(site: dict[str, Any]) -> jax.Array | None:
        if not is_latent(site):
            return None
        support = site["fn"].support
        if support.is_discrete:
            raise InputError(f"The site '{site['name']}' is discrete, which cannot be fitted. Sum it out.")
        transform = biject_to(support)
        shape = transform.inverse_shape(site["fn"].shape(site["kwargs"].get("sample_shape") or ()))
        start = sites[-1].span.stop if sites else 0
        sites.append(Site(site["name"], shape, start, _is_proper(site["fn"]), site["infer"].get("effects")))
        box = box_of(support)
        for found, name, otherwise in zip(bounds, ("lower_bound", "upper_bound"), (-np.inf, np.inf), strict=True):
            found.append(jnp.broadcast_to(getattr(box, name, otherwise), shape).ravel())
        return transform(jnp.full(shape, fill))

    with tracing():
        trace = numpyro.handlers.trace(numpyro.handlers.substitute(fn, substitute_fn=value)).get_trace()
    largest = max((np.size(site["value"]) for site in trace.values() if site["type"] == "sample"), default=0)
    return tuple(sites), jnp.concatenate(bounds[0]), jnp.concatenate(bounds[1]), largest


def _is_proper(distribution: dist.Distribution) -> bool:
    base = unwrap(distribution)
    if isinstance(base, dist.MaskedDistribution):
        return base._mask is True and _is_proper(base.base_dist)
    return not (isinstance(base, dist.ImproperUniform) or getattr(base, "flat", False))
