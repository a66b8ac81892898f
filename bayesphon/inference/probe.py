"""Finding out, by running a NumPyro model, what its parameters are and which data it is about."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import biject_to

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.inference.space import Site, Space, energy_and_gradient
from bayesphon.inference.trace import Message, bounds_of, box_of, steps_of, trace_with, tracing
from bayesphon.kit.distributions import unwrap
from bayesphon.kit.model import Model, as_argument, fingerprint
from bayesphon.kit.responses import Responses
from bayesphon.runtime.compiling import compiled_hastily, make_room

# In a model with more parameters than this, a site with that many is taken for effects unless it
# says otherwise.
_LARGE_MODEL = 600
_LARGE_SITE = 100
_ARBITRARY = (0.2, 0.7)  # values that nearly every parameter can take


class _Probed(NamedTuple):
    """What one run of a model shows."""

    sites: tuple[Site, ...]  # the latent ones
    lower: Any  # each coordinate's bounds
    upper: Any
    largest_site: int  # the size of the largest, whether latent or observed


def build_space(model: Model, *, for_sampling: bool) -> Space:
    """Lay out a model's parameters.

    For sampling the density includes the transforms' Jacobian; for MAP it does not.
    """
    return with_walls(lay_out(model, for_sampling=for_sampling))


def lay_out(model: Model, *, for_sampling: bool) -> Space:
    """A space in which every fixed bound is a wall. It shares the finished one's compilations."""
    fn = as_argument(model.fn)
    make_room(fn)
    probed = jax.device_get(_probe(fn, 0.0))
    if not probed.sites:
        raise InputError(
            "The model has no parameters to infer. Give it a `numpyro.sample` site without `obs`."
        )
    size = len(probed.lower)
    limits.check_limit(
        "The model", "parameters", size, limits.PARAMETERS, "Use fewer constraints, or --pooled."
    )

    # A bound that depends on another parameter is no wall.
    elsewhere = jax.device_get(_probe(fn, 0.5))
    moves = (probed.lower != elsewhere.lower) | (probed.upper != elsewhere.upper)
    lower = np.where(moves, -np.inf, probed.lower)
    upper = np.where(moves, np.inf, probed.upper)

    steps = list(steps_of(_probe.trace(fn, 0.0).jaxpr))
    widest = max(int(probed.largest_site), size, _largest_array(steps))
    iterates = any(step.primitive.name == "while" for step in steps)
    sites, order = _effects_last(probed.sites, for_sampling)
    return Space(
        jax.device_put(fn), lower[order], upper[order], float(for_sampling), sites, widest, iterates
    )


def with_walls(space: Space) -> Space:
    """Keep as walls the bounds on which the density is finite."""
    walled = np.zeros(space.size, bool)
    for site in space.sites:
        if site.effects:
            continue
        finite = [
            _is_finite_on(space, site, bound)
            for bound in (space.lower, space.upper)
            if np.isfinite(bound[site.span]).any()
        ]
        # Sampling reaches both of a site's bounds, but a mode need lie only on one.
        walled[site.span] = all(finite) if space.jacobian else any(finite)
    return _walled(space, walled)


def with_intervals(space: Space) -> Space:
    """Keep as walls the bounds that come in pairs. That takes no gradient."""
    walled = np.isfinite(space.lower) & np.isfinite(space.upper)
    return _walled(space, walled)


def _walled(space: Space, walled: np.ndarray) -> Space:
    lower = np.where(walled, space.lower, -np.inf)
    upper = np.where(walled, space.upper, np.inf)
    return replace(space, lower=lower, upper=upper)


def observations_of(fn: Callable[[], Any]) -> str:
    """A fingerprint of a model's observed values, and of its factors.

    A factor does not show its data, so it is known by its value at fixed, arbitrary parameters.
    Two models that share it then agree, whatever their priors.
    """
    observed, factors = jax.device_get(_observed(fn))
    if not np.isfinite(factors).all():
        return secrets.token_hex(8)  # like no other
    rounded = sorted(f"{value:.10g}" for value in factors)
    return fingerprint(*observed.values(), *rounded)


def _is_finite_on(space: Space, site: Site, bound: np.ndarray) -> bool:
    """Whether the energy and its gradient are finite, with a site moved onto its finite bounds."""
    x = space.start()
    on_bound = np.where(np.isfinite(bound), bound, x)
    x[site.span] = on_bound[site.span]
    energy, gradient = energy_and_gradient(space, x)
    return bool(np.isfinite(energy) and np.isfinite(gradient).all())


def _largest_array(steps: list[Any]) -> int:
    """The size of the largest array that running the model makes."""
    largest = 0
    for step in steps:
        # Data that are only widened from bytes are shared by all the draws in a batch.
        if step.primitive.name == "convert_element_type":
            continue
        for made in step.outvars:
            largest = max(largest, getattr(made.aval, "size", 0))
    return largest


@compiled_hastily
def _observed(fn: Callable[[], Any]) -> tuple[dict[str, jax.Array], list[jax.Array]]:
    """The observed sites' values, and the factors' at arbitrary parameters."""

    def arbitrary(message: Message) -> jax.Array:
        # Seeded by the name, so that a site has the same value in every model.
        rng = np.random.default_rng(list(message["name"].encode()))
        return jnp.asarray(rng.uniform(*_ARBITRARY, _shape_of(message)))

    observed = {}
    factors = []
    with tracing():
        for name, message in trace_with(fn, arbitrary).items():
            if not message.get("is_observed"):
                continue
            value = message["value"]
            if np.size(value):
                observed[name] = value
            else:  # a factor is an observed site with an empty value
                factors.append(jnp.sum(message["fn"].log_prob(value)))
    return observed, factors


def _effects_last(
    sites: tuple[Site, ...], for_sampling: bool
) -> tuple[tuple[Site, ...], np.ndarray]:
    """Decide which sites are effects, and put them last. Also gives the coordinates' new order."""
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
def _probe(fn: Callable[[], Any], fill: float) -> _Probed:
    """Run a model with every coordinate set to `fill`, before its transform."""
    sites: list[Site] = []
    lowers = [jnp.zeros(0)]  # so that there is something to join, even with no latent site
    uppers = [jnp.zeros(0)]

    def value_of(message: Message) -> jax.Array:
        name = message["name"]
        support = message["fn"].support
        if support.is_discrete:
            raise InputError(f"The site '{name}' is discrete, which cannot be fitted. Sum it out.")
        transform = biject_to(support)
        shape = transform.inverse_shape(_shape_of(message))
        start = sites[-1].span.stop if sites else 0
        proper = _is_proper(message["fn"])
        sites.append(Site(name, shape, start, proper, message["infer"].get("effects")))
        lower, upper = bounds_of(box_of(support))
        lowers.append(jnp.broadcast_to(lower, shape).ravel())
        uppers.append(jnp.broadcast_to(upper, shape).ravel())
        return transform(jnp.full(shape, fill))

    with tracing():
        trace = trace_with(fn, value_of)
        for message in trace.values():
            if isinstance(message.get("fn"), Responses):  # so that the program has its work too
                message["fn"].log_prob(message["value"])
    samples = [message for message in trace.values() if message["type"] == "sample"]
    largest = max((np.size(message["value"]) for message in samples), default=0)
    return _Probed(tuple(sites), jnp.concatenate(lowers), jnp.concatenate(uppers), largest)


def _shape_of(message: Message) -> tuple[int, ...]:
    """The shape of a latent site's value."""
    sample_shape = message["kwargs"].get("sample_shape") or ()
    return message["fn"].shape(sample_shape)


def _is_proper(distribution: dist.Distribution) -> bool:
    base = unwrap(distribution)
    if isinstance(base, dist.MaskedDistribution):
        return base._mask is True and _is_proper(base.base_dist)
    return not (isinstance(base, dist.ImproperUniform) or getattr(base, "flat", False))
