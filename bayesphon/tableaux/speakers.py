"""The parameters that lie between a population's weights and its answers: slopes, participants and items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.tree_util import register_dataclass
from scipy import sparse
from scipy.linalg import helmert

from bayesphon.distributions import WeightNormal
from bayesphon.effects import Effects, Guess, report
from bayesphon.model import static
from bayesphon.tableaux.design import Parameters
from bayesphon.tableaux.layout import Layout, numbered
from bayesphon.tableaux.pilot import Pilot

SLOPE_SD = 5.0  # the prior lets one sd of a covariate move a weight by about this much
# An item's spread is that of the log odds between two candidates, as in lme4's (1|item). Each has half the variance.
CANDIDATE_SHARE = np.sqrt(0.5)


@register_dataclass
@dataclass(frozen=True)
class _Group:
    """One grouping's deviations on every weight and on some slopes."""

    effects: Effects
    slopes: tuple[int, ...] = static()


@register_dataclass
@dataclass(frozen=True)
class _Items:
    """Items' deviations on their candidates' harmonies.

    Adding to all of an item's candidates changes nothing, so the deviations are sampled as contrasts between them. The
    contrasts are the axes of the item's information, along which the posterior is uncorrelated.
    """

    effects: Effects
    candidate: np.ndarray  # these three are a sparse [item candidate, contrast] matrix
    contrast: np.ndarray
    loading: np.ndarray
    candidates: int = static()

    def sample(self, population: jax.Array) -> jax.Array:
        spread, values = self.effects.sample(population)
        numpyro.deterministic("item_spread", spread[0])
        parts = self.loading * values[self.contrast, 0]
        return report("item_effect", jax.ops.segment_sum(parts, self.candidate, self.candidates))


@register_dataclass
@dataclass(frozen=True)
class Speakers:
    """The priors on everything in a design but the population's weights."""

    slope_prior: WeightNormal | None
    groups: tuple[_Group, ...]
    items: _Items | None

    @classmethod
    def of(cls, layout: Layout, counts: np.ndarray, *, flat: bool = False) -> "Speakers":
        """The counts only tune the coordinates. With `flat`, the slopes have no prior."""
        variation = layout.variation
        sds = np.array([slope.sd for slope in variation.slopes])
        slope_prior = WeightNormal(0.0, (np.inf if flat else SLOPE_SD) / sds, None) if len(sds) else None
        if not (variation.groupings or variation.has_item_effects):
            return cls(slope_prior, (), None)
        constraints = len(layout.tableaux.constraints)
        scale = 1 / np.append(np.ones(constraints), sds)
        pilot = Pilot(layout.design, counts, scale)
        groups = []
        for number, grouping in enumerate(variation.groupings):
            terms = [*range(constraints), *(constraints + slope for slope in grouping.slopes)]
            effects = Effects.of(numbered("group", number), scale[terms], pilot.for_grouping(number, terms))
            groups.append(_Group(effects, tuple(grouping.slopes)))
        items = _items(layout, pilot) if variation.has_item_effects else None
        return cls(slope_prior, tuple(groups), items)

    def sample(self, weights: jax.Array) -> Parameters:
        """Inside a NumPyro model: all that harmonies depend on, given the population's weights."""
        slopes = None
        if self.slope_prior is not None:
            slopes = numpyro.sample("slope", self.slope_prior.to_event(1), infer={"effects": False})
        # Each kind of effect is sampled around what is left for it to explain, given those before it.
        population = jnp.atleast_2d(weights)
        if slopes is not None:
            population = jnp.hstack([population, slopes[None]])
        deviations = []
        for number, group in enumerate(self.groups):
            deviations.append(_deviations(group, number, weights, slopes, population.ravel()))
            population = population + deviations[-1].mean(axis=0)
        item_effects = None if self.items is None else self.items.sample(population.ravel())
        return Parameters(weights, slopes, tuple(deviations), item_effects)


def _deviations(
    group: _Group, number: int, weights: jax.Array, slopes: jax.Array | None, population: jax.Array
) -> jax.Array:
    spread, values = group.effects.sample(population)
    constraints = weights.shape[-1]
    numpyro.deterministic(numbered("spread", number), spread[:constraints])
    on_weights = values[:, :constraints]
    if weights.ndim == 1:
        report(numbered("group_weight", number), weights + on_weights)
    else:
        report(numbered("weight_deviation", number), on_weights)
    if slopes is None:
        return on_weights
    on_slopes = values[:, constraints:] @ np.eye(len(slopes))[list(group.slopes)]
    if group.slopes:
        numpyro.deterministic(numbered("slope_spread", number), spread[constraints:])
        report(numbered("slope_deviation", number), values[:, constraints:])
    return jnp.hstack([on_weights, on_slopes])


def site_labels(layout: Layout) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The dims and coords of the sites that `Speakers` reports."""
    slopes = [f"{slope.covariate}: {slope.constraint}" for slope in layout.variation.slopes]
    dims = {"weight": ["constraint"], "slope": ["covariate"], "item_effect": ["item_candidate"]}
    coords: dict[str, Any] = {"constraint": layout.tableaux.constraints, "covariate": slopes}
    if layout.variation.has_item_effects:
        coords["item_candidate"] = layout.item_labels
    for number, grouping in enumerate(layout.variation.groupings):
        group = numbered("group", number)
        varying = numbered("group_covariate", number)
        coords |= {group: layout.levels[number], varying: [slopes[slope] for slope in grouping.slopes]}
        axes = {
            "spread": ["constraint"],
            "group_weight": [group, "constraint"],
            "weight_deviation": [group, "constraint"],
            "slope_spread": [varying],
            "slope_deviation": [group, varying],
        }
        dims |= {numbered(site, number): names for site, names in axes.items()}
    return dims, coords


def parameters_from(layout: Layout, values: Mapping[str, np.ndarray]) -> Parameters:
    """The draws of those sites, each [draw, ...], as a design takes them."""
    deviations = []
    for number, grouping in enumerate(layout.variation.groupings):
        on_weights = values.get(numbered("weight_deviation", number))
        if on_weights is None:
            on_weights = values[numbered("group_weight", number)] - values["weight"][:, None]
        on_slopes = np.zeros((*on_weights.shape[:2], len(layout.variation.slopes)))
        if grouping.slopes:
            on_slopes[..., list(grouping.slopes)] = values[numbered("slope_deviation", number)]
        deviations.append(np.concatenate([on_weights, on_slopes], axis=2))
    found = Parameters(values["weight"], values.get("slope"), tuple(deviations), values.get("item_effect"))
    return jax.tree.map(lambda draws: np.ascontiguousarray(np.moveaxis(draws, 0, -1), float), found)


def _items(layout: Layout, pilot: Pilot) -> _Items:
    matrix, score, drift = pilot.for_items()
    sizes = layout.item_candidates.groupby("item", sort=False).size().to_numpy()
    blocks = []
    precisions = []
    for size, stop in zip(sizes, np.cumsum(sizes), strict=True):
        own = slice(stop - size, stop)
        basis = CANDIDATE_SHARE * helmert(size).T
        values, vectors = np.linalg.eigh(basis.T @ matrix[own, own].toarray() @ basis)
        blocks.append(basis @ vectors)
        precisions.append(np.maximum(values, 0))
    candidate = np.repeat(np.arange(sizes.sum()), np.repeat(sizes - 1, sizes))
    firsts = np.cumsum(sizes - 1) - (sizes - 1)
    contrast = np.concatenate([np.tile(first + np.arange(n - 1), n) for first, n in zip(firsts, sizes, strict=True)])
    loading = np.concatenate([block.ravel() for block in blocks])
    to_contrasts = sparse.csr_array((loading, (contrast, candidate)), (len(score) - len(sizes), len(score)))
    parts = np.concatenate(precisions), to_contrasts @ score, to_contrasts @ drift
    guess = Guess(*(part[:, None] for part in parts))._replace(population=pilot.population(len(layout.levels)))
    effects = Effects.of("item", np.ones(1), guess)
    return _Items(effects, candidate, contrast, loading, int(sizes.sum()))
