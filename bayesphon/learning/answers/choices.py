"""Answers that are choices among an input's candidates: counts with guessing, or rates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.special import ndtr
from jax.tree_util import register_dataclass
from scipy.linalg import helmert

from bayesphon import limits
from bayesphon.kit import integration
from bayesphon.kit.responses import Guessing, Menus, Observations, Rates
from bayesphon.learning.answers.base import (
    Answers,
    People,
    Predict,
    Sites,
    Task,
    direction_names,
    grouping_of,
)
from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.indexing import distinct_rows, first_of_each, places_within
from bayesphon.tableaux.model.design import Design
from bayesphon.tableaux.model.family import Family
from bayesphon.tableaux.model.layout import Layout
from bayesphon.tableaux.model.pointwise import answered_outcomes, pointwise_choices
from bayesphon.tableaux.model.speakers import CANDIDATE_SHARE
from bayesphon.tableaux.variation import (
    Grouping,
    Variation,
    choose_variation,
    data_facts,
    with_items,
)

LAPSE = (1.0, 9.0)  # a Beta prior: about one response in ten is a guess
TAU_SCALE = 0.1  # a grammar is expected to miss a published rate by about this much
_TAU_RANGE = (1e-9, 1.5)  # holds all but 1e-8 of that prior, or of one twice as wide
_COARSEST = 0.2  # the longest step of the grid of log tau
_WHOLE = 0.02  # rounded rates that add up to within this of 1 leave nothing for other candidates


@register_dataclass
@dataclass(frozen=True)
class _Candidates:
    """The test's distinct tableaux. A unit is one of them, and its first row has no slot."""

    design: Design
    profiles: np.ndarray  # [profile, constraint]
    cell: np.ndarray  # for each row, its place in a [condition, profile] table
    slot: np.ndarray  # for each row, its place in a deviation; or past the end

    def harmonies(self, learned: jax.Array) -> jax.Array:
        return -(learned @ self.profiles.T).ravel()[self.cell]

    def log_probabilities(self, harmony: jax.Array, deviation: jax.Array | None) -> jax.Array:
        if deviation is not None:
            harmony += jnp.append(deviation, 0.0).at[self.slot].get(mode="promise_in_bounds")
        return self.design.from_harmonies(harmony)


@dataclass(frozen=True)
class _Choosing(Task):
    """Its signal is the rows' harmonies, and its predictor the outcomes' log probabilities."""

    candidates: _Candidates

    def signal(self, learned: jax.Array) -> jax.Array:
        return self.candidates.harmonies(learned)

    def predictor(self, signal: jax.Array, noise: Sites, deviation: jax.Array | None) -> jax.Array:
        return self.candidates.log_probabilities(signal, deviation)


@register_dataclass
@dataclass(frozen=True)
class _Counting(_Choosing):
    menus: Menus
    options: np.ndarray

    def sample_noise(self, signal: jax.Array | None) -> dict[str, jax.Array]:
        a, b = LAPSE
        return {"lapse": numpyro.sample("lapse", dist.Beta(a, (a + b) / self.noise_factor - a))}

    def distribution(self, predictor: Any, noise: Sites) -> Guessing:
        return Guessing(self.menus, predictor, noise["lapse"], self.options)


@register_dataclass
@dataclass(frozen=True)
class _Reporting(_Choosing):
    """The arrays are by reported rate."""

    outcome: np.ndarray
    se: np.ndarray
    shares: np.ndarray

    def sample_noise(self, signal: jax.Array | None) -> dict[str, jax.Array]:
        return {"tau": numpyro.sample("tau", dist.HalfNormal(TAU_SCALE * self.noise_factor))}

    def distribution(self, predictor: Any, noise: Sites) -> Rates:
        return Rates(predictor[..., self.outcome], self.se, noise["tau"], self.shares)

    def observe(self, signal: jax.Array) -> dict[str, jax.Array]:
        """Tau is integrated out on a grid, since a rate with an se of 0 would make a funnel."""
        # n rates fix log tau to within 1 / sqrt(2n). With nodes that close the trapezoid rule is
        # exact to 1e-6.
        step = min(1 / np.sqrt(2 * len(self.se)), _COARSEST)
        least, most = np.log(_TAU_RANGE)
        log_tau = np.arange(least, most, step)
        tau = np.exp(log_tau)
        log_mass = dist.HalfNormal(TAU_SCALE * self.noise_factor).log_prob(tau) + np.log(tau * step)
        rates = self.distribution(self.predictor(signal, {}, None), {"tau": tau})
        joint = log_mass + rates.log_prob(self.observed)
        numpyro.factor("responses", jax.nn.logsumexp(joint))

        # A draw of tau given everything else: the quantile at an independent uniform.
        uniform = ndtr(numpyro.sample("_tau", dist.Normal()))
        mass = jax.nn.softmax(joint)
        return {"tau": jnp.exp(jnp.interp(uniform, jnp.cumsum(mass) - mass / 2, log_tau))}


class ChoiceAnswers(Answers):
    """Counts, of which some are guesses. The tableaux have the training's constraints.

    With no `variation`, it is what the answers can show.
    """

    kind = "counts"

    def __init__(self, tableaux: Tableaux, family: Family, variation: Variation | None) -> None:
        self.tableaux = tableaux
        self.source = tableaux.source
        self.table = tableaux.outcomes()
        self.sums = tableaux.frequency
        self.totals = tableaux.totals
        self._family = family
        self._given = variation
        if variation is None:
            # A learner can fit only one thing, its exposure, so items vary wherever there are two.
            people = Variation(choose_variation(tableaux).groupings)
            variation = with_items(people, tableaux, explained=1, dirichlet=False)
        self.variation = variation
        self._options = tableaux.menus.options

    @property
    def counts(self) -> np.ndarray:
        return self.tableaux.observed

    def within(self, conditions: Sequence[str]) -> "ChoiceAnswers":
        chosen = self.tableaux.rows["condition"].isin(conditions).to_numpy()
        return type(self)(self.tableaux.where(chosen), self._family, self._given)

    def task(self) -> Task:
        layout = self._layout
        return _Counting(
            candidates=self._candidates,
            observed=layout.counts,
            noise_factor=1.0,
            menus=Menus.of(layout.design.outcome_tableau, layout.counts),
            options=self._options[first_of_each(layout.position)],
        )

    def contrasts(self, condition: str) -> np.ndarray:
        """The squares of a tableau's rows add up to the mean square between two candidates."""
        design = self._layout.design
        runs = design.candidates.tableaux
        sizes = np.bincount(runs.index)
        violations = design.candidates.violations.astype(float)
        means = np.add.reduceat(violations, runs.starts) / sizes[:, None]
        own = (design.rows.levels[0] == self.conditions.index(condition)) & (sizes[runs.index] > 1)
        tableau = runs.index[own]
        scale = np.sqrt(2 / (sizes[tableau] - 1) / max(len(np.unique(tableau)), 1))
        return (violations[own] - means[tableau]) * scale[:, None]

    def people(self, directions: np.ndarray) -> People | None:
        if not self.variation.groupings or not directions.shape[1]:
            return None
        candidates = self._candidates
        by_cell = -np.einsum("cdk,pk->cpd", directions, candidates.profiles)
        by_row = by_cell.reshape(-1, directions.shape[1])[candidates.cell]
        grouping = self._grouping(self._layout.design.rows.levels[1], by_row)
        return People(grouping, direction_names(directions.shape[1]))

    def items(self) -> integration.Grouping | None:
        """Adding to all of an item's candidates changes nothing, so its terms are contrasts."""
        if self.variation.items is None:
            return None
        item, _ = pd.factorize(self._layout.item_candidates["item"])
        sizes = np.bincount(item)
        loadings = np.zeros((len(item), sizes.max() - 1))
        place = places_within(item)
        for size in np.unique(sizes[sizes > 1]):
            own = sizes[item] == size
            loadings[own, : size - 1] = CANDIDATE_SHARE * helmert(size).T[place[own]]
        candidate = self._layout.design.rows.item_candidate
        return self._grouping(item[candidate], loadings, candidate)

    def expected(self, predictor: np.ndarray, noise: Sites) -> np.ndarray:
        return self._guessing(predictor, noise).shares

    def replicated(
        self, predictor: np.ndarray, noise: Sites, rng: np.random.Generator
    ) -> np.ndarray:
        counts = self._guessing(predictor, noise).replicate(rng)
        return counts * (self.totals / np.maximum(np.round(self.totals), 1))  # for fractional ones

    def pointwise(self, predict: Predict) -> Pointwise:
        answered, tableau = answered_outcomes(self.tableaux)
        menus = Menus.of(tableau, self.sums[answered])
        outcome = self._layout.position[answered]

        def distribution(values: Values, rng: np.random.Generator) -> Guessing:
            log_p, noise = predict(values, rng)
            return Guessing(menus, log_p[:, outcome], noise["lapse"])

        return pointwise_choices(self.tableaux, distribution)

    def facts(self) -> dict[str, Any]:
        facts = data_facts(self.tableaux, self.variation)
        return {"observations": self.tableaux.observations, **facts}

    def sentences(self) -> list[str]:
        guesses, answers = LAPSE
        return [Guessing.sentence, f"That share had a Beta({guesses:g}, {answers:g}) prior."]

    @cached_property
    def _layout(self) -> Layout:
        groupings = [Grouping("condition"), *self.variation.groupings]
        return Layout(self.tableaux, replace(self.variation, groupings=groupings), self._family)

    @cached_property
    def _candidates(self) -> _Candidates:
        design = self._layout.design
        violations = design.candidates.violations
        profile = distinct_rows(violations)
        profiles = violations[first_of_each(profile)].astype(float)
        runs = design.candidates.tableaux
        place = places_within(runs.index)
        slot = np.where(place > 0, (place - 1) * runs.count + runs.index, place.max() * runs.count)
        cell = design.rows.levels[0] * len(profiles) + profile
        # Without its labels, a design has the same shape for every like condition.
        return _Candidates(design.bare(), profiles, cell, slot)

    def _grouping(
        self, level: np.ndarray, loadings: np.ndarray, index: np.ndarray | None = None
    ) -> integration.Grouping:
        """From each row's level, and its [term] loadings or their index."""
        runs = self._layout.design.candidates.tableaux
        place = places_within(runs.index)
        slots = int(place.max())
        terms = loadings.shape[1]
        limits.check_limit(
            self.source,
            "trials × rival candidates³ or so, for participants and items",
            runs.count * slots * terms * max(slots, terms),
            limits.INTEGRATED_TERMS,
            "Keep fewer candidates in each tableau, or use --pooled.",
        )
        by_row = loadings if index is None else loadings[index]
        loading = np.zeros((slots + 1, terms, runs.count))
        loading[place, :, runs.index] = by_row - by_row[runs.starts][runs.index]
        return grouping_of(level[runs.starts][None], loading[None, 1:])

    def _guessing(self, log_p: np.ndarray, noise: Sites) -> Guessing:
        return Guessing(self.tableaux, log_p[:, self._layout.position], noise["lapse"])


class RateAnswers(ChoiceAnswers):
    """Rates with their standard errors, for some of the outcomes."""

    kind = "rates"

    def __init__(self, tableaux: Tableaux, family: Family, variation: Variation | None) -> None:
        super().__init__(tableaux, family, variation)
        self.sums = self.table["observed"].fillna(0).to_numpy()
        self.totals = tableaux.observed
        self._reported = np.flatnonzero(self.totals)

    def task(self) -> Task:
        reported = self._reported
        return _Reporting(
            candidates=self._candidates,
            observed=self.sums[reported],
            noise_factor=1.0,
            outcome=self._layout.position[reported],
            se=self.table["se"].to_numpy()[reported],
            shares=self._shares()[reported],
        )

    def expected(self, predictor: np.ndarray, noise: Sites) -> np.ndarray:
        return np.exp(predictor[:, self._layout.position])

    def replicated(
        self, predictor: np.ndarray, noise: Sites, rng: np.random.Generator
    ) -> np.ndarray:
        se = self.table["se"].fillna(0).to_numpy()
        rates = Rates(predictor[:, self._layout.position], se, noise["tau"])
        return np.clip(rates.replicate(rng), 0, 1) * self.totals

    def pointwise(self, predict: Predict) -> Pointwise:
        task = self.task()

        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            rates = task.distribution(*predict(values, rng))
            return rates.pointwise(task.observed), rates.replicate(rng)

        rows = self.table.iloc[self._reported]
        labels = {name: rows[name].to_numpy() for name in ("input", "output")}
        return Pointwise("rate", task.observed, Observations("candidate", labels), evaluate)

    def sentences(self) -> list[str]:
        return [Rates.sentence, f"Tau had a HalfNormal({TAU_SCALE:g}) prior."]

    def _shares(self) -> np.ndarray:
        """How much each rate counts. n rates that make up a tableau hold only n - 1 facts."""
        tableau = self.tableaux.outcome_tableau
        given = np.bincount(tableau, self.totals)[tableau]
        total = np.bincount(tableau, self.sums)[tableau]
        whole = (given == self._options) | (np.abs(total - 1) < _WHOLE)
        return np.where(whole & (given > 1), 1 - 1 / np.maximum(given, 1), 1.0)
