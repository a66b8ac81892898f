"""A prior matched to a grammar's constraints, ready to be used inside a NumPyro model."""

import inspect
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon.distributions import WeightNormal, as_weight_normal
from bayesphon.errors import InputError, listing, suggestion
from bayesphon.model import Model, as_argument, as_model, static
from bayesphon.priors.named import Priors, check_normal, describe, normal

Prior: TypeAlias = dist.Distribution | Mapping[str, dist.Distribution] | Callable[..., Any] | Model | None
Lookup = Callable[[str], int | None]

_DENSE = {"effects": False}  # weights trade off against each other, however many there are
_HELD = 1e-4  # a sigma that leaves a weight no room
_PROBES = 200  # prior draws that show whether a function's weights can be negative


@register_dataclass
@dataclass(frozen=True)
class Independent:
    """Independent priors. Normals of one kind share a vector site, which keeps compilation short."""

    parts: tuple[dist.Distribution, ...]
    positions: tuple[tuple[int, ...], ...] = static()

    def sample(self) -> jax.Array:
        """Draw the weights, as the site `weight`."""
        if len(self.parts) == 1:
            return numpyro.sample("weight", self.parts[0].to_event(1), infer=_DENSE)
        values = [numpyro.sample(f"_weight_{i}", part.to_event(1), infer=_DENSE) for i, part in enumerate(self.parts)]
        return numpyro.deterministic("weight", self._join(values))

    def normal_parameters(self, *, allow_flat: bool = False) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Each weight's mu, sigma and lower bound."""
        if not all(isinstance(part, WeightNormal) and (allow_flat or not part.flat) for part in self.parts):
            raise InputError(
                "The MAP learner needs a normal prior with a finite sigma on every weight, or its grammar may not "
                "be unique. Use such priors, or the posterior learner."
            )
        columns = [
            (part.mu, part.sigma, np.full(part.batch_shape, -np.inf) if part.low is None else part.low)
            for part in self.parts
        ]
        mu, sigma, low = (self._join(values) for values in zip(*columns, strict=True))
        return mu, sigma, low

    def rescaled(self, factor: float | np.ndarray) -> "Independent | None":
        """The same priors with every sigma multiplied by one factor or by its own, or None if some have no sigma."""
        if not all(isinstance(part, WeightNormal) for part in self.parts):
            return None
        factors = np.broadcast_to(factor, sum(map(len, self.positions)))
        pairs = zip(self.parts, self.positions, strict=True)
        return replace(self, parts=tuple(WeightNormal(p.mu, p.sigma * factors[list(at)], p.low) for p, at in pairs))

    def embedded(self, positions: Sequence[int], count: int) -> "Independent":
        """The prior of a larger grammar that has these weights at those positions, and all others held at 0."""
        moved = tuple(tuple(positions[i] for i in part) for part in self.positions)
        rest = tuple(i for i in range(count) if i not in positions)
        held = WeightNormal(np.zeros(len(rest)), np.full(len(rest), _HELD), None)
        return Independent((*self.parts, held), (*moved, rest))

    def site_of(self, position: int) -> tuple[str, int]:
        """The site that a weight is sampled in, and its place there."""
        part = next(i for i, positions in enumerate(self.positions) if position in positions)
        return "weight" if len(self.parts) == 1 else f"_weight_{part}", self.positions[part].index(position)

    def lowest(self) -> np.ndarray:
        """Each weight's lower bound."""
        bounds = [np.broadcast_to(getattr(p.support, "lower_bound", -np.inf), p.batch_shape) for p in self.parts]
        return np.concatenate(bounds)[np.argsort(np.concatenate(self.positions))]

    def flat(self) -> np.ndarray:
        """Which weights have no prior."""
        each = [np.full(part.batch_shape, getattr(part, "flat", False)) for part in self.parts]
        return np.concatenate(each)[np.argsort(np.concatenate(self.positions))]

    def label(self, model: Model) -> Model:
        return model

    def _join(self, values: Sequence[jax.Array]) -> jax.Array:
        library: Any = jnp if any(isinstance(part, jax.Array) for part in values) else np  # JAX would compile
        return library.concatenate(values)[np.argsort(np.concatenate(self.positions))]


@register_dataclass
@dataclass(frozen=True)
class Computed:
    """A user's NumPyro function, which returns the weights or their distributions."""

    function: Callable[[], Any]
    source: Model = static()

    def label(self, model: Model) -> Model:
        """Add the labels of the function's own sites to a model that uses it."""
        dims, coords = {**self.source.dims, **model.dims}, {**self.source.coords, **model.coords}
        return replace(model, dims=dims, coords=coords, starts=max(model.starts, self.source.starts))

    def sample(self) -> jax.Array:
        value = self.function()
        return value.sample() if isinstance(value, Independent) else numpyro.deterministic("weight", value)

    def normal_parameters(self) -> tuple[jax.Array, jax.Array, jax.Array]:
        value = self.function()
        if not isinstance(value, Independent):
            raise InputError(
                "For the MAP learner a prior function must return distributions, such as "
                "{name: bayesphon.normal(mu, sigma)}, not the weights: the learner finds those."
            )
        return value.normal_parameters()

    def rescaled(self, factor: float | np.ndarray) -> None:
        return None

    def embedded(self, positions: Sequence[int], count: int) -> "Computed":
        def function() -> Independent | jax.Array:
            value = self.function()
            if isinstance(value, Independent):
                return value.embedded(positions, count)
            return jnp.zeros(count).at[np.array(positions)].set(value)

        return replace(self, function=as_argument(function))

    def lowest(self) -> np.ndarray:
        """For each weight 0, or minus infinity if the function lets it be negative."""
        value = numpyro.handlers.seed(self.function, 0)()
        if isinstance(value, Independent):
            least = value.lowest()
        else:
            keys = jax.random.split(jax.random.key(0), _PROBES)
            least = jax.vmap(lambda key: numpyro.handlers.seed(self.function, key)())(keys).min(axis=0)
        return np.where(least < 0, -np.inf, 0.0)

    def observes(self) -> bool:
        """Whether the function has data of its own, as a prior that is derived from confusions does."""
        with numpyro.handlers.trace() as sites:
            jax.eval_shape(lambda: numpyro.handlers.seed(self.function, 0)())
        return any(site.get("is_observed") for site in sites.values())


JointPrior = Independent | Computed


@dataclass(frozen=True)
class WeightPrior:
    """A prior over a whole grammar, and a description of it for each constraint."""

    joint: JointPrior
    descriptions: dict[str, str]

    @property
    def flat(self) -> bool:
        """Whether some weight has no prior."""
        return isinstance(self.joint, Independent) and bool(self.joint.flat().any())


def bind(prior: Prior, constraints: Sequence[str], *, sigma: float, lookup: Lookup | None = None) -> WeightPrior:
    """Match a prior to constraints by name.

    Args:
        prior: One distribution for all, a mapping by name, a NumPyro function or `Model`, or None.
        constraints: The grammar's constraints.
        sigma: Constraints that the prior leaves out get mu 0 and this sigma.
        lookup: The position of the constraint that a name denotes, if there are other names for them.
    """
    find = lookup or {name: position for position, name in enumerate(constraints)}.get
    default = normal(0.0, sigma)
    if prior is None or isinstance(prior, dist.Distribution | Mapping):
        each = _each(default if prior is None else prior, constraints, default, find)
        return WeightPrior(_independent(each), dict(zip(constraints, map(describe, each), strict=True)))
    if not callable(prior) and not isinstance(prior, Model):
        raise InputError(
            f"A prior must be a distribution, a mapping from constraint names to distributions, or a function, not "
            f"{prior!r}. For a file, use read_priors(path)."
        )
    model = as_model(prior)
    function: Callable[..., Any] = model.fn
    wants_names = any(
        p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        for p in inspect.signature(function).parameters.values()
    )

    def computed() -> Independent | jax.Array:
        with numpyro.handlers.trace() as sites:
            value = function(list(constraints)) if wants_names else function()
        if "weight" in sites:
            raise InputError("The prior function has a site named 'weight', which is reserved. Rename the site.")
        values = list(value.values()) if isinstance(value, Mapping) else [value]
        if any(isinstance(one, dist.Distribution) for one in values):
            return _independent(_each(value, constraints, default, find))
        return _weights(value, constraints, find)

    name = getattr(function, "__name__", "a function")
    return WeightPrior(Computed(as_argument(computed), model), dict.fromkeys(constraints, f"from {name}"))


def by_position(named: Mapping[str, Any], constraints: Sequence[str], find: Lookup) -> dict[int, Any]:
    """Re-key a mapping from constraint names to positions, refusing unknown and repeated names."""
    found: dict[int, Any] = {}
    for name, value in named.items():
        place = getattr(named, "places", {}).get(name, "The prior")
        position = find(unicodedata.normalize("NFC", str(name)))
        if position is None:
            raise InputError(f"{place}: there is no constraint '{name}'. {suggestion(str(name), constraints)}")
        if position in found:
            raise InputError(f"{place}: '{constraints[position]}' is given twice, once as '{name}'. Keep one.")
        found[position] = value
    return found


def _each(prior: Any, constraints: Sequence[str], default: dist.Distribution, find: Lookup) -> list[dist.Distribution]:
    if isinstance(prior, dist.Distribution):
        each = [prior] * len(constraints)
    else:
        if isinstance(prior, Priors) and prior.default is not None:
            default = prior.default
        found = by_position(prior, constraints, find)
        each = [found.get(position, default) for position in range(len(constraints))]
    for name, one in zip(constraints, each, strict=True):
        if not isinstance(one, dist.Distribution) or one.shape() != () or one.support.is_discrete:
            raise InputError(
                f"The prior on '{name}' must be a continuous distribution of one number, such as "
                "bayesphon.normal(0, 10). To give constraints different priors, map their names to distributions."
            )
        if gaussian := as_weight_normal(one):
            check_normal(gaussian, f"The prior on '{name}'")
    return each


def _independent(each: Sequence[dist.Distribution]) -> Independent:
    normals = [as_weight_normal(one) for one in each]
    groups: dict[object, list[int]] = {}
    for position, gaussian in enumerate(normals):
        kind = id(each[position]) if gaussian is None else (gaussian.low is None, gaussian.flat)
        groups.setdefault(kind, []).append(position)
    parts = []
    for positions in groups.values():
        members = [one for position in positions if (one := normals[position])]
        if members:
            low = None if members[0].low is None else _stack([one.low for one in members])
            parts.append(WeightNormal(_stack([one.mu for one in members]), _stack([one.sigma for one in members]), low))
        else:
            parts.append(each[positions[0]].expand([len(positions)]))
    return Independent(tuple(parts), tuple(map(tuple, groups.values())))


def _stack(values: Sequence[Any]) -> Any:
    """Known numbers stay in NumPy, where they keep 64 bits whatever JAX's setting."""
    return (jnp if any(isinstance(value, jax.core.Tracer) for value in values) else np).array(values, dtype=float)


def _weights(value: Any, constraints: Sequence[str], find: Lookup) -> jax.Array:
    if isinstance(value, Mapping):
        found = by_position(value, constraints, find)
        if missing := [name for position, name in enumerate(constraints) if position not in found]:
            raise InputError(f"The prior function gives no weight for {listing(missing)}. Return one for each.")
        value = [found[position] for position in range(len(constraints))]
    if value is None or jnp.shape(jnp.asarray(value)) != (len(constraints),):
        raise InputError(f"The prior function must return one weight for each of the {len(constraints)} constraints.")
    return jnp.asarray(value, dtype=float)
