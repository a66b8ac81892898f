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
from jax.tree_util import Partial, register_dataclass

from bayesphon.errors import InputError, listing, suggestion
from bayesphon.kit.carried import Carried
from bayesphon.kit.distributions import WeightNormal, as_weight_normal
from bayesphon.kit.model import Model, as_argument, as_model, static
from bayesphon.kit.priors.named import NativePrior, Priors, check_normal, describe, is_known, normal

Prior: TypeAlias = (
    dist.Distribution
    | Mapping[str, dist.Distribution]
    | Callable[..., Any]
    | Model
    | NativePrior
    | None
)
Lookup = Callable[[str], int | None]

_DENSE = {"effects": False}  # weights trade off against each other, however many there are
_HELD = 1e-4  # a sigma that leaves a weight no room
_PROBES = 200  # prior draws that show whether a function's weights can be negative


@register_dataclass
@dataclass(frozen=True)
class Independent:
    """Independent priors. Normals of one kind share a vector site, to keep compilation short."""

    parts: tuple[dist.Distribution, ...]  # each is a vector
    positions: tuple[tuple[int, ...], ...] = static()  # of each part's weights in the grammar

    def sample(self) -> jax.Array:
        """Draw the weights, as the site `weight`."""
        values = [
            numpyro.sample(self._site(number), part.to_event(1), infer=_DENSE)
            for number, part in enumerate(self.parts)
        ]
        if len(values) == 1:
            return values[0]
        return numpyro.deterministic("weight", self._join(values))

    def normal_parameters(
        self, *, allow_flat: bool = False
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Each weight's mu, sigma and lower bound."""
        for part in self.parts:
            if not isinstance(part, WeightNormal) or (not allow_flat and part.flat):
                raise InputError(
                    "The MAP learner needs a normal prior with a finite sigma on every weight, or "
                    "its grammar may not be unique. Use such priors, or the posterior learner."
                )
        mu = self._join([part.mu for part in self.parts])
        sigma = self._join([part.sigma for part in self.parts])
        lows = [
            np.full(part.batch_shape, -np.inf) if part.low is None else part.low
            for part in self.parts
        ]
        return mu, sigma, self._join(lows)

    def rescaled(self, factor: float | np.ndarray) -> "Independent | None":
        """Every sigma multiplied by one factor or by its own, or None if some have no sigma."""
        if not all(isinstance(part, WeightNormal) for part in self.parts):
            return None
        count = sum(map(len, self.positions))
        factors = np.broadcast_to(factor, count)
        parts = []
        for part, positions in zip(self.parts, self.positions, strict=True):
            sigma = part.sigma * factors[list(positions)]
            parts.append(WeightNormal(part.mu, sigma, part.low))
        return replace(self, parts=tuple(parts))

    def shifted(self, shifts: jax.Array) -> "Independent":
        """With the normals' means moved."""
        parts = []
        for part, positions in zip(self.parts, self.positions, strict=True):
            if isinstance(part, WeightNormal):
                part = WeightNormal(part.mu + shifts[np.array(positions)], part.sigma, part.low)
            parts.append(part)
        return replace(self, parts=tuple(parts))

    def embedded(self, positions: Sequence[int], count: int, sigma: float = _HELD) -> "Independent":
        """A larger grammar's prior, with these weights at those positions and others held at 0."""
        moved = [tuple(positions[i] for i in part) for part in self.positions]
        rest = tuple(i for i in range(count) if i not in positions)
        held = WeightNormal(mu=np.zeros(len(rest)), sigma=np.full(len(rest), sigma), low=None)
        return Independent((*self.parts, held), (*moved, rest))

    def site_of(self, position: int) -> tuple[str, int]:
        """The site that a weight is sampled in, and its place there."""
        number = next(i for i, positions in enumerate(self.positions) if position in positions)
        return self._site(number), self.positions[number].index(position)

    def lowest(self) -> np.ndarray:
        """Each weight's lower bound."""
        bounds = []
        for part in self.parts:
            bound = getattr(part.support, "lower_bound", -np.inf)
            bounds.append(np.broadcast_to(bound, part.batch_shape))
        return np.concatenate(bounds)[self._order()]

    def flat(self) -> np.ndarray:
        """Which weights have no prior."""
        each = [np.full(part.batch_shape, getattr(part, "flat", False)) for part in self.parts]
        return np.concatenate(each)[self._order()]

    def label(self, model: Model) -> Model:
        return model

    def _site(self, part: int) -> str:
        return "weight" if len(self.parts) == 1 else f"_weight_{part}"

    def _order(self) -> np.ndarray:
        """The index that takes the parts' values, end to end, to the grammar's order."""
        return np.argsort(np.concatenate(self.positions))

    def _join(self, values: Sequence[Any]) -> jax.Array:
        in_jax = any(isinstance(part, jax.Array) for part in values)
        library: Any = jnp if in_jax else np  # JAX would compile
        return library.concatenate(values, axis=-1)[..., self._order()]


@register_dataclass
@dataclass(frozen=True)
class Computed:
    """A user's NumPyro function, which returns the weights or their distributions."""

    function: Callable[[], Any]
    source: Model = static()

    def label(self, model: Model) -> Model:
        """Add the labels of the function's own sites to a model that uses it."""
        return replace(
            model,
            dims={**self.source.dims, **model.dims},
            coords={**self.source.coords, **model.coords},
            starts=max(model.starts, self.source.starts),
        )

    def sample(self) -> jax.Array:
        value = self.function()
        if isinstance(value, Independent):
            return value.sample()
        return numpyro.deterministic("weight", value)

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

    def embedded(self, positions: Sequence[int], count: int, sigma: float = _HELD) -> "Computed":
        def function() -> Independent | jax.Array:
            value = self.function()
            if isinstance(value, Independent):
                return value.embedded(positions, count, sigma)
            return jnp.zeros(count).at[np.array(positions)].set(value)

        return replace(self, function=as_argument(function))

    def lowest(self) -> np.ndarray:
        """For each weight 0, or minus infinity if the function lets it be negative."""
        value = self._run(0)
        if isinstance(value, Independent):
            least = value.lowest()
        else:
            keys = jax.random.split(jax.random.key(0), _PROBES)
            least = jax.vmap(self._run)(keys).min(axis=0)
        return np.where(least < 0, -np.inf, 0.0)

    def observes(self) -> bool:
        """Whether the function has data of its own, as a prior derived from confusions does."""
        with numpyro.handlers.trace() as sites:
            jax.eval_shape(lambda: self._run(0))
        return any(site.get("is_observed") for site in sites.values())

    def _run(self, seed: Any) -> Any:
        """The function's value outside any model."""
        return numpyro.handlers.seed(self.function, seed)()


JointPrior = Independent | Computed


def prior_data_model(prior: JointPrior | None) -> Model | None:
    """The model of any data inside a prior function. Those are given, not explained."""
    if isinstance(prior, Computed) and prior.observes():
        return prior.label(Model(prior.function))
    return None


@dataclass(frozen=True)
class WeightPrior:
    """A prior over a whole grammar, and a description of it for each constraint."""

    joint: JointPrior
    descriptions: dict[str, str]
    origin: dict[str, Any] | None = None  # what a result records of a native grammar

    @property
    def flat(self) -> bool:
        """Whether some weight has no prior."""
        return isinstance(self.joint, Independent) and bool(self.joint.flat().any())


def bind(
    prior: Prior,
    constraints: Sequence[str],
    *,
    sigma: float,
    lookup: Lookup | None = None,
    family: str = "maxent",
) -> WeightPrior:
    """Match a prior to constraints by name.

    Args:
        prior: One distribution for all, a mapping by name, a NumPyro function or `Model`, or None.
        constraints: The grammar's constraints.
        sigma: Constraints that the prior leaves out get mu 0 and this sigma.
        lookup: The position of the constraint that a name denotes, if they have other names too.
        family: The grammar's. A native grammar must be of the same.
    """
    find = lookup or {name: position for position, name in enumerate(constraints)}.get
    default = normal(0.0, sigma)
    if prior is None or isinstance(prior, dist.Distribution | Mapping):
        each = _each(default if prior is None else prior, constraints, default, find)
        descriptions = dict(zip(constraints, map(describe, each), strict=True))
        return WeightPrior(_independent(each), descriptions)
    if isinstance(prior, NativePrior):
        return _bind_native(prior, constraints, find, family)
    if not callable(prior) and not isinstance(prior, Model):
        raise InputError(
            "A prior must be a distribution, a mapping from constraint names to distributions, "
            f"or a function, not {_shown(prior)}. For a file, use read_priors(path); for a fitted "
            "grammar, native_prior(result)."
        )
    return _bind_function(as_model(prior), constraints, default, find)


def _shown(prior: object) -> str:
    return repr(prior) if np.isscalar(prior) else f"a {type(prior).__name__}"


def _bind_native(
    prior: NativePrior, constraints: Sequence[str], find: Lookup, family: str
) -> WeightPrior:
    if prior.family != family:
        raise InputError(
            f"The grammar fitted to {prior.source} is of the family '{prior.family}', and its "
            f"weights would mean something else in '{family}'. Give --family {prior.family}, or "
            "fit it again."
        )
    found = {name: find(unicodedata.normalize("NFC", name)) for name in prior.names}
    unused = [name for name, position in found.items() if position is None]
    new = [name for position, name in enumerate(constraints) if position not in found.values()]
    if unused and new:  # one may be a misspelling of another
        raise InputError(
            f"The grammar fitted to {prior.source} has {listing(unused)}, which the tableaux "
            f"lack, and they have {listing(new)}, which it lacks. Spell the same constraints "
            "alike; or, if they do differ, add the grammar's to the tableaux, with blank cells."
        )
    used = [position is not None for position in found.values()]
    positions = [position for position in found.values() if position is not None]
    draws = prior.draws[:, used]
    means = draws.mean(axis=0)
    each = [prior.default] * len(constraints)
    for position, mean in zip(positions, means, strict=True):
        each[position] = WeightNormal(mean, prior.around.sigma, prior.around.low)
    descriptions = dict(zip(constraints, map(describe, each), strict=True))
    origin = {"data": prior.source, "sampled": len(draws) > 1, "unused": unused, "new": new}
    if len(draws) == 1:
        return WeightPrior(_independent(each), descriptions, origin)
    for position, sd in zip(positions, draws.std(axis=0), strict=True):
        name = constraints[position]
        descriptions[name] = descriptions[name].replace(", sigma", f"±{sd:.2g}, sigma", 1)
    placing = np.eye(len(constraints))[positions]
    function = Partial(_uncertain, _independent(each), Carried.of(draws - means), placing)
    return WeightPrior(Computed(function, _UNLABELLED), descriptions, origin)


def _uncertain(prior: Independent, errors: Carried, placing: np.ndarray) -> Independent:
    return prior.shifted(errors.sample() @ placing)


_UNLABELLED = Model(lambda: None, starts=1)


def _bind_function(
    model: Model, constraints: Sequence[str], default: dist.Distribution, find: Lookup
) -> WeightPrior:
    function: Callable[..., Any] = model.fn
    wants_names = _needs_an_argument(function)

    def computed() -> Independent | jax.Array:
        with numpyro.handlers.trace() as sites:
            value = function(list(constraints)) if wants_names else function()
        if "weight" in sites:
            raise InputError(
                "The prior function has a site named 'weight', which is reserved. Rename the site."
            )
        values = list(value.values()) if isinstance(value, Mapping) else [value]
        if any(isinstance(one, dist.Distribution) for one in values):
            return _independent(_each(value, constraints, default, find))
        return in_order(value, constraints, find)

    name = getattr(function, "__name__", "a function")
    descriptions = dict.fromkeys(constraints, f"from {name}")
    return WeightPrior(Computed(as_argument(computed), model), descriptions)


def _needs_an_argument(function: Callable[..., Any]) -> bool:
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    return any(one.default is one.empty and one.kind in positional for one in parameters)


def by_position(
    named: Mapping[str, Any], constraints: Sequence[str], find: Lookup, whose: str = "The prior"
) -> dict[int, Any]:
    """Re-key a mapping from constraint names to positions, refusing unknown and repeated names."""
    found: dict[int, Any] = {}
    places = getattr(named, "places", {})
    for name, value in named.items():
        place = places.get(name, whose)
        position = find(unicodedata.normalize("NFC", str(name)))
        if position is None:
            hint = suggestion(str(name), constraints)
            raise InputError(f"{place}: there is no constraint '{name}'. {hint}")
        if position in found:
            raise InputError(
                f"{place}: '{constraints[position]}' is given twice, once as '{name}'. Keep one."
            )
        found[position] = value
    return found


def _each(
    prior: Any, constraints: Sequence[str], default: dist.Distribution, find: Lookup
) -> list[dist.Distribution]:
    """Each constraint's distribution, from one for all or a mapping by name."""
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
                "bayesphon.normal(0, 10). To give constraints different priors, map their names "
                "to distributions."
            )
        if gaussian := as_weight_normal(one):
            check_normal(gaussian, f"The prior on '{name}'")
    return each


def _independent(each: Sequence[dist.Distribution]) -> Independent:
    """Normals that are alike in being bounded, and in being flat, make one part.

    Any other distribution makes a part with the weights that were given that very object.
    """
    groups: dict[object, list[int]] = {}
    normals: dict[object, list[WeightNormal]] = {}
    kind: object
    for position, prior in enumerate(each):
        gaussian = as_weight_normal(prior)
        kind = id(prior) if gaussian is None else (gaussian.low is None, gaussian.flat)
        groups.setdefault(kind, []).append(position)
        if gaussian is not None:
            normals.setdefault(kind, []).append(gaussian)
    parts = []
    for kind, positions in groups.items():
        if kind in normals:
            parts.append(_stacked_normals(normals[kind]))
        else:
            shared = each[positions[0]]
            parts.append(shared.expand([len(positions)]))
    return Independent(tuple(parts), tuple(map(tuple, groups.values())))


def _stacked_normals(normals: Sequence[WeightNormal]) -> WeightNormal:
    """One vector of them. Either all have a lower bound, or none has."""
    low = None if normals[0].low is None else _stack([one.low for one in normals])
    mu = _stack([one.mu for one in normals])
    sigma = _stack([one.sigma for one in normals])
    return WeightNormal(mu, sigma, low)


def _stack(values: Sequence[Any]) -> Any:
    """Known numbers stay in NumPy, where they keep 64 bits whatever JAX's setting."""
    library = np if all(map(is_known, values)) else jnp
    return library.array(values, dtype=float)


def in_order(
    value: Any, constraints: Sequence[str], find: Lookup, whose: str = "The prior function"
) -> jax.Array:
    """A vector, from weights that are given in order or by name."""
    count = len(constraints)
    if isinstance(value, Mapping):
        found = by_position(value, constraints, find, whose)
        if missing := [name for position, name in enumerate(constraints) if position not in found]:
            raise InputError(f"{whose} gives no weight for {listing(missing)}. Give one for each.")
        value = [found[position] for position in range(count)]
    if value is None or jnp.asarray(value).shape != (count,):
        raise InputError(f"{whose} must give one weight for each of the {count} constraints.")
    return jnp.asarray(value, dtype=float)
