"""Running a NumPyro model, and reading its sites and the program that it becomes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.distributions import constraints

from bayesphon.kit.distributions import as_weight_normal, unwrap
from bayesphon.kit.misuse import explained
from bayesphon.runtime.precision import own_precision

Message = dict[str, Any]  # what NumPyro records of one site
Trace = dict[str, Message]  # by the sites' names


@contextmanager
def tracing() -> Iterator[None]:
    """The setting in which every model is run: without validation, and by one thread at a time.

    NumPyro keeps its handlers on one global stack.
    """
    # With validation on, NumPyro gives an open bound such as HalfNormal's 0 a density of zero.
    with own_precision(), numpyro.validation_enabled(False), explained("The model"):
        yield


def trace_with(fn: Callable[[], Any], value_of: Callable[[Message], jax.Array]) -> Trace:
    """Run a model, within `tracing`, with each latent site set to what `value_of` gives it."""

    def substitute(message: Message) -> jax.Array | None:
        return value_of(message) if is_latent(message) else None

    substituted = numpyro.handlers.substitute(fn, substitute_fn=substitute)
    return numpyro.handlers.trace(substituted).get_trace()


class StableNormals(numpyro.primitives.Messenger):
    """Swap NumPyro's truncated normal for one that is exact with its mean far below the bound."""

    def process_message(self, message: Message) -> None:
        if message["type"] != "sample":
            return
        original = message["fn"]
        if not isinstance(unwrap(original), dist.LeftTruncatedDistribution):
            return
        if stable := as_weight_normal(original):
            message["fn"] = stable.expand(original.shape()).to_event(original.event_dim)


def is_latent(message: Message) -> bool:
    return message["type"] == "sample" and not message["is_observed"]


def reported(trace: Trace) -> dict[str, jax.Array]:
    """The values of the latent and deterministic sites, but for those whose names start with _."""
    values = {}
    for name, message in trace.items():
        has_value = message["type"] == "deterministic" or is_latent(message)
        if has_value and not name.startswith("_"):
            values[name] = jnp.asarray(message["value"])
    return values


def box_of(support: Any) -> Any:
    """The support of one element, if that is a half-line or an interval. Otherwise None."""
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    bounded = hasattr(support, "lower_bound") or hasattr(support, "upper_bound")
    return support if bounded and support.event_dim == 0 else None


def bounds_of(box: Any) -> tuple[Any, Any]:
    """The lower and upper bounds of what `box_of` gave, infinite where it has none."""
    lower = getattr(box, "lower_bound", -np.inf)
    upper = getattr(box, "upper_bound", np.inf)
    return lower, upper


def is_possible(distribution: dist.Distribution, value: Any) -> Any:
    """Which observed values lie in the support, or on its edge.

    Many a `log_prob` is finite outside it.
    """
    if isinstance(distribution, dist.Unit):  # a factor
        return True
    if isinstance(distribution, dist.ExpandedDistribution):
        return is_possible(distribution.base_dist, value)
    if isinstance(distribution, dist.MaskedDistribution):
        masked = jnp.logical_not(distribution._mask)
        return masked | is_possible(distribution.base_dist, value)
    if isinstance(distribution, dist.Independent):
        base = distribution.base_dist
        each = is_possible(base, value) & jnp.ones(base.batch_shape, bool)
        event_axes = tuple(range(-distribution.reinterpreted_batch_ndims, 0))
        return each.all(axis=event_axes)
    support = distribution.support
    if constraints.is_dependent(support):
        return True
    if support.is_discrete or box_of(support) is not support:
        return support(value)
    lower, upper = bounds_of(support)
    return (value >= lower) & (value <= upper)


def steps_of(program: Any) -> Iterator[Any]:
    """The equations of a jaxpr, and of those inside it."""
    for step in program.eqns:
        yield step
        for part in jax.tree.leaves(step.params):
            if hasattr(part, "eqns"):
                yield from steps_of(part)
