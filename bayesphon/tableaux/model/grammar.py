"""One model of a grammar and its speakers, on which every analysis of tableaux is built."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import numpyro
from jax.tree_util import Partial

from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference.identification import Identification, identify
from bayesphon.kit.effects import SPREAD_PRIOR
from bayesphon.kit.model import Model
from bayesphon.kit.priors import Prior, WeightPrior, bind
from bayesphon.kit.priors.binding import Independent
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.blocks import Blocks
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.design import Design, Parameters
from bayesphon.tableaux.model.family import MAXENT, Family, FamilyLike, Harmonic, as_family
from bayesphon.tableaux.model.infinity import escaping_terms
from bayesphon.tableaux.model.layout import Layout
from bayesphon.tableaux.model.speakers import SLOPE_SD, Speakers, site_labels
from bayesphon.tableaux.read.proportions import with_observations
from bayesphon.tableaux.read.tables import read_tableaux
from bayesphon.tableaux.read.trials import read_trials
from bayesphon.tableaux.variation import Variation, choose_variation, covariate_column

DEFAULT_SIGMA = 10.0  # for the weights that a prior leaves out
HIDDEN_STARTS = 40  # of the search for modes, since hidden structure can make several


class Weights(Protocol):
    """An account of where the population's weights come from: a prior, or another grammar."""

    def sample(self) -> jax.Array:
        """Inside a NumPyro model: the weights."""

    def label(self, model: Model) -> Model:
        """The model, with the labels of this account's own sites added."""


class _Whole(NamedTuple):
    """The data in one piece, where `Blocks` has them in many."""

    design: Design
    responses: Counts

    def observe(self, parameters: Parameters) -> None:
        log_p = self.design.log_probabilities(parameters)
        answers = self.responses.distribution(log_p, self.responses.sample_noise())
        numpyro.factor("frequencies", answers.log_prob(self.responses.counts))


class GrammarModel:
    """Candidates, what was observed of them, the weights' priors and variation, and a family.

    Print it to see them. The arguments are those of `fit`. `variation` overrides what `by`,
    `covariates` and `pooled` would choose.

    Attributes:
        tableaux: The candidates and their frequencies.
        prior: The prior on the weights, with `descriptions` by constraint.
        family: How harmonies become probabilities.
        variation: The groupings, items and slopes.
    """

    def __init__(
        self,
        tableaux: Source | Tableaux,
        prior: Prior = None,
        *,
        responses: Source | None = None,
        columns: Mapping[str, str] | None = None,
        by: str | Sequence[str] | None = None,
        covariates: str | Sequence[str] = (),
        pooled: bool = False,
        observations: float | None = None,
        family: FamilyLike = MAXENT.name,
        variation: Variation | None = None,
    ) -> None:
        by = as_list(by)
        covariates = as_list(covariates)
        read = read_observations(tableaux, responses, columns, by, covariates)
        self.tableaux = with_observations(read, observations)
        require_frequencies(self.tableaux)
        self.family = as_family(family)
        self.prior = bind_to(self.tableaux, prior, self.family)
        pooled = pooled or self.prior.flat
        if pooled and by:
            raise InputError(
                "Weights by group must be sampled, since their joint mode misleads, and a pooled "
                "fit has none. With --by, leave out --pooled, --method map and --sigma inf."
            )
        self.variation = variation or choose_variation(self.tableaux, by, covariates, pooled=pooled)

    def __repr__(self) -> str:
        tableaux = self.tableaux
        variation = self.variation
        lines = [
            f"Family: {self.family.name}",
            f"Observations: {tableaux.frequency.sum():g}, from {tableaux.source}",
            "Weights:",
        ]
        for name, prior in self.prior.descriptions.items():
            lines.append(f"    {name}: {prior}")
        for slope in variation.slopes:
            prior = f"Normal(0, {SLOPE_SD / slope.sd:.3g})"
            lines.append(f"Slope of {slope.constraint} on {slope.covariate}: {prior}")
        spread = f"whose spread is {SPREAD_PRIOR}"
        for grouping, labels in zip(variation.groupings, self.layout.levels, strict=True):
            count = len(labels)
            kind = "a normal deviation on each weight"
            lines.append(f"By {grouping.column} ({count}): {kind}, {spread}")
        if variation.items:
            count = tableaux.rows[variation.items].nunique()
            if variation.dirichlet:
                kind = "Dirichlet rates"
            else:
                kind = "a normal deviation on each candidate's harmony"
            lines.append(f"By {variation.items} ({count}): {kind}, {spread}")
        if variation.pooled:
            lines.append("Observations are independent.")
        return "\n".join(lines)

    @cached_property
    def layout(self) -> Layout:
        """The tableaux as the numbers that the model computes with, and those numbers' labels."""
        return Layout(self.tableaux, self.variation, self.family).checked()

    @cached_property
    def identification(self) -> Identification:
        """Which of the weights, and then the slopes, the data can tell apart."""
        return identify(self.layout.contrasts())

    @cached_property
    def _speakers(self) -> Speakers:
        return Speakers.of(self.layout, self.layout.counts, flat=self.prior.flat)

    def pooled(self) -> "GrammarModel":
        """The same model, with one grammar for everyone and independent observations."""
        if self.variation.pooled:
            return self
        only_slopes = Variation(slopes=self.variation.slopes)
        other = GrammarModel(self.tableaux, family=self.family, variation=only_slopes)
        other.prior = self.prior
        return other

    def settings(self) -> dict[str, Any]:
        """What a result must keep in order to describe this model, and to predict from it."""
        return {
            "tableaux": self.tableaux.source,
            "family": self.family.name,
            "variation": self.variation.to_dict(),
        }

    def to_numpyro(
        self,
        weights: Weights | None = None,
        *,
        counts: np.ndarray | None = None,
        used: np.ndarray | None = None,
    ) -> Model:
        """The `Model` for `sample` or `find_mode`.

        Its shapes are the same whatever is given, so refits compile nothing.

        Args:
            weights: In place of the prior.
            counts: In place of the frequencies, for each outcome of the layout's design.
            used: 0 for each constraint whose population weight is held at 0, and otherwise 1.
        """
        layout = self.layout
        if counts is None:
            counts = layout.counts
            speakers = self._speakers
        else:
            speakers = Speakers.of(layout, counts, flat=self.prior.flat)
        weights = weights or self.prior.joint
        responses = Counts.of(layout.design.outcome_tableau, counts, self.variation, layout.counts)
        model = _assemble(layout, weights, speakers, responses, used)
        # In the plainest models, a linear program can tell whether the optimum is finite.
        plain = self.variation.pooled and not self.tableaux.has_hidden
        if plain and isinstance(weights, Independent) and isinstance(self.family, Harmonic):
            return replace(model, escaping=partial(self._escaping, weights, counts, used))
        return model

    def _escaping(
        self, prior: Independent, counts: np.ndarray, used: np.ndarray | None
    ) -> list[str]:
        """The weights and slopes that have no best value."""
        design = self.layout.design
        slopes = self.variation.slopes
        terms = np.hstack([design.candidates.violations, design.rows.covariates])
        free_weights = prior.flat()
        if used is not None:
            free_weights = free_weights & (used > 0)
        free = np.append(free_weights, np.full(len(slopes), self.prior.flat))
        lowest = np.append(prior.lowest(), np.full(len(slopes), -np.inf))
        escaping = escaping_terms(terms, design.outcome_tableau, counts, lowest, free)
        slope_names = [f"the slope of {one.constraint} on {one.covariate}" for one in slopes]
        names = np.array([*self.tableaux.constraints, *slope_names])
        return names[escaping].tolist()


def _assemble(
    layout: Layout, weights: Weights, speakers: Speakers, responses: Counts, used: np.ndarray | None
) -> Model:
    """A labelled NumPyro model from its parts."""
    tableaux = layout.tableaux
    used = np.ones(len(tableaux.constraints)) if used is None else used
    data: _Whole | Blocks = _Whole(layout.design, responses)
    if Blocks.suit(layout.design):
        data = Blocks.of(layout.design, responses)
    function = Partial(_grammar_and_speakers, weights, used, speakers, data)
    starts = HIDDEN_STARTS if tableaux.has_hidden else 1
    dims, coords = site_labels(layout)
    model = Model(function, dims, coords, starts=starts, observations=tableaux.observations)
    return weights.label(model)


def _grammar_and_speakers(
    weights: Weights, used: np.ndarray, speakers: Speakers, data: _Whole | Blocks
) -> jax.Array:
    population = weights.sample()
    data.observe(speakers.sample(population * used))
    return population


def read_observations(
    tableaux: Source | Tableaux,
    responses: Source | None = None,
    columns: Mapping[str, str] | None = None,
    by: Sequence[str] = (),
    covariates: Sequence[str] = (),
    *,
    optional: bool = False,
) -> Tableaux:
    """Tableaux with their own frequencies, or a trial file's.

    The named columns are in whichever file has the frequencies.
    """
    covariates = list(dict.fromkeys(map(covariate_column, covariates)))
    if responses is None:
        return read_tableaux(
            tableaux, labels=by, covariates=covariates, columns=columns, optional=optional
        )
    return read_trials(
        responses, tableaux, labels=by, covariates=covariates, columns=columns, optional=optional
    )


def read_answers(
    responses: Source | Tableaux,
    test: Source | Tableaux | None,
    columns: Mapping[str, str] | None,
    by: Sequence[str] = (),
    covariates: Sequence[str] = (),
) -> Tableaux:
    """Responses that are tableaux themselves, or a trial file if the test items are apart."""
    if test is None:
        return read_observations(responses, None, columns, by, covariates)
    if isinstance(responses, Tableaux):
        raise InputError(
            f"{responses.source}: these responses have their tableaux already. Leave out `test`."
        )
    return read_observations(test, responses, columns, by, covariates)


def bind_to(tableaux: Tableaux, prior: Prior, family: Family) -> WeightPrior:
    """Match a prior to the tableaux' constraints, by name or abbreviation."""
    return bind(
        prior,
        tableaux.constraints,
        sigma=DEFAULT_SIGMA,
        lookup=tableaux.position,
        family=family.name,
    )


def require_frequencies(tableaux: Tableaux) -> None:
    if "rate" in tableaux.rows:
        raise InputError(
            f"{tableaux.source}: a grammar is fitted to frequencies, not rates. "
            "Give a 'frequency' column."
        )
    if not tableaux.frequency.any():
        raise InputError(
            f"{tableaux.source}: no candidate has a frequency, so there is nothing to fit. "
            "Give the counts in a column named 'frequency', or a trial file with --responses."
        )
