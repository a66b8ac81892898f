"""What lies between a population's weights and its answers: slopes, participants and items."""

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

from bayesphon.kit.distributions import WeightNormal
from bayesphon.kit.effects import Effects, Guess, report
from bayesphon.kit.model import static
from bayesphon.tableaux.model.design import Parameters
from bayesphon.tableaux.model.family import Harmonic
from bayesphon.tableaux.model.layout import Layout, numbered
from bayesphon.tableaux.model.pilot import Pilot

SLOPE_SD = 5.0  # the prior lets one sd of a covariate move a weight by about this much
# An item's spread is that of the log odds between two candidates, as in lme4's (1|item).
# Each candidate has half the variance.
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

    Adding to all of an item's candidates changes nothing, so the deviations are sampled as
    contrasts between them. The contrasts are the axes of the item's information, along which the
    posterior is uncorrelated.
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
        effects = jax.ops.segment_sum(parts, self.candidate, self.candidates)
        return report("item_effect", effects)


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
        slope_prior = None
        if variation.slopes:
            sigma = np.inf if flat else SLOPE_SD
            slope_prior = WeightNormal(0.0, sigma / sds, None)
        if not (variation.groupings or variation.has_item_effects):
            return cls(slope_prior, (), None)
        constraints = len(layout.tableaux.constraints)
        scale = 1 / np.append(np.ones(constraints), sds)
        pilot = Pilot(layout.design, counts, scale)
        groups = []
        for number, grouping in enumerate(variation.groupings):
            terms = grouping.terms(constraints)
            guess = _trusted(layout, pilot.for_grouping(number, terms))
            effects = Effects.of(numbered("group", number), scale[terms], guess)
            groups.append(_Group(effects, tuple(grouping.slopes)))
        items = _items(layout, pilot) if variation.has_item_effects else None
        return cls(slope_prior, tuple(groups), items)

    def sample(self, weights: jax.Array) -> Parameters:
        """Inside a NumPyro model: what harmonies depend on, given the population's weights."""
        slopes = None
        if self.slope_prior is not None:
            slopes = numpyro.sample("slope", self.slope_prior.to_event(1), infer={"effects": False})
        # Each kind of effect is sampled around what those before it have left to explain.
        population = weights if slopes is None else jnp.append(weights, slopes)
        deviations = []
        for number, group in enumerate(self.groups):
            own = _deviations(group, number, weights, slopes, population)
            deviations.append(own)
            population = population + own.mean(axis=0)
        item_effects = None if self.items is None else self.items.sample(population)
        return Parameters(weights, slopes, tuple(deviations), item_effects)


def _deviations(
    group: _Group, number: int, weights: jax.Array, slopes: jax.Array | None, population: jax.Array
) -> jax.Array:
    """Sample one grouping's [level, term] deviations, and report its sites."""
    spread, values = group.effects.sample(population)
    constraints = len(weights)
    numpyro.deterministic(numbered("spread", number), spread[:constraints])
    on_weights = values[:, :constraints]
    report(numbered("group_weight", number), weights + on_weights)
    if slopes is None:
        return on_weights
    # [varying slope, slope]: it leaves 0 for the slopes that do not vary in this grouping.
    placing = np.eye(len(slopes))[list(group.slopes)]
    on_slopes = values[:, constraints:] @ placing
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
        coords[group] = layout.levels[number]
        coords[varying] = [slopes[slope] for slope in grouping.slopes]
        axes = {
            "spread": ["constraint"],
            "group_weight": [group, "constraint"],
            "slope_spread": [varying],
            "slope_deviation": [group, varying],
        }
        dims |= {numbered(site, number): names for site, names in axes.items()}
    return dims, coords


def parameters_from(layout: Layout, values: Mapping[str, np.ndarray]) -> Parameters:
    """The draws of those sites, each [draw, ...], as a design takes them."""
    deviations = []
    for number, grouping in enumerate(layout.variation.groupings):
        on_weights = values[numbered("group_weight", number)] - values["weight"][:, None]
        draws, levels, _ = on_weights.shape
        on_slopes = np.zeros((draws, levels, len(layout.variation.slopes)))
        if grouping.slopes:
            on_slopes[..., list(grouping.slopes)] = values[numbered("slope_deviation", number)]
        deviations.append(np.concatenate([on_weights, on_slopes], axis=2))
    found = Parameters(
        weights=values["weight"],
        slopes=values.get("slope"),
        deviations=tuple(deviations),
        item_effects=values.get("item_effect"),
    )
    return jax.tree.map(_draws_last, found)


def _draws_last(draws: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(draws, 0, -1), float)


def _trusted(layout: Layout, guess: Guess) -> Guess:
    """The pilot is MaxEnt. Where harmonies do not decide, only its amount of information holds."""
    if isinstance(layout.design.family, Harmonic):
        return guess
    return Guess(guess.information, np.zeros_like(guess.score))


def _items(layout: Layout, pilot: Pilot) -> _Items:
    by_candidate = pilot.for_items()
    sizes = layout.item_candidates.groupby("item", sort=False).size().to_numpy()
    loadings = []  # each item's [candidate, contrast] matrix, flattened
    precisions = []
    for size, stop in zip(sizes, np.cumsum(sizes), strict=True):
        own = slice(stop - size, stop)
        information = by_candidate.information[own, own].toarray()
        basis = CANDIDATE_SHARE * helmert(size).T
        values, vectors = np.linalg.eigh(basis.T @ information @ basis)
        loadings.append((basis @ vectors).ravel())
        precisions.append(np.maximum(values, 0))
    loading = np.concatenate(loadings)
    candidate, contrast = _places_of_loadings(sizes)

    candidates = int(sizes.sum())
    contrasts = candidates - len(sizes)
    to_contrasts = sparse.csr_array((loading, (contrast, candidate)), (contrasts, candidates))
    # Each contrast is a level with a single term.
    guess = Guess(
        information=np.concatenate(precisions)[:, None],
        score=(to_contrasts @ by_candidate.score)[:, None],
        drift=(to_contrasts @ by_candidate.drift)[:, None],
        population=pilot.population(len(layout.levels)),
    )
    effects = Effects.of("item", np.ones(1), _trusted(layout, guess))
    return _Items(effects, candidate, contrast, loading, candidates)


def _places_of_loadings(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidate and the contrast of each loading, for items with so many candidates."""
    counts = sizes - 1  # of each item's contrasts
    loadings_each = np.repeat(counts, sizes)  # [item candidate]
    candidate = np.repeat(np.arange(sizes.sum()), loadings_each)
    firsts = np.cumsum(counts) - counts
    contrasts = []
    for first, size in zip(firsts, sizes, strict=True):
        own = first + np.arange(size - 1)
        contrasts.append(np.tile(own, size))
    return candidate, np.concatenate(contrasts)
