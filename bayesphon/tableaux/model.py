"""One model of a grammar and its speakers, on which every analysis of tableaux is built."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jax.tree_util import Partial

from bayesphon.effects import SPREAD_PRIOR
from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.model import Model
from bayesphon.priors import Prior, WeightPrior, bind
from bayesphon.priors.binding import Independent
from bayesphon.tableaux.blocks import Blocks
from bayesphon.tableaux.counts import DirichletMultinomial, Multinomial
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.design import Design, Parameters
from bayesphon.tableaux.escaping import escaping_terms
from bayesphon.tableaux.family import MAXENT, Family, as_family
from bayesphon.tableaux.identification import Identification, contrasts, identify
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.proportions import with_observations
from bayesphon.tableaux.reading import read_tableaux
from bayesphon.tableaux.speakers import SLOPE_SD, Speakers, site_labels
from bayesphon.tableaux.trials import read_trials
from bayesphon.tableaux.variation import Variation, choose_variation, covariate_column

DEFAULT_SIGMA = 10.0
HIDDEN_STARTS = 40


class Weights(Protocol):
    """An account of where the population's weights come from: a prior, a learner, or another grammar."""

    def sample(self) -> jax.Array:
        """Inside a NumPyro model: the weights."""

    def label(self, model: Model) -> Model:
        """The model, with the labels of this account's own sites added."""


class Responses(Protocol):
    def observe(self, log_p: jax.Array) -> None:
        """Inside a NumPyro model: add the likelihood, given each outcome's log probability."""


class _Whole(NamedTuple):
    design: Design
    responses: Responses

    def observe(self, parameters: Parameters) -> None:
        self.responses.observe(self.design.log_probabilities(parameters))


class GrammarModel:
    """Candidates, what was observed of them, the weights' priors and variation, and a family. Print it to see them.

    The arguments are those of `fit`. `variation` overrides what `by`, `covariates` and `pooled` would choose.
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
        family: str | Family = MAXENT.name,
        variation: Variation | None = None,
    ) -> None:
        by = as_list(by)
        covariates = as_list(covariates)
        self.tableaux = with_observations(read_observations(tableaux, responses, columns, by, covariates), observations)
        require_frequencies(self.tableaux)
        self.prior = bind_to(self.tableaux, prior)
        self.family = as_family(family)
        pooled = pooled or self.prior.flat
        if pooled and by:
            raise InputError(
                "Weights by group must be sampled, since their joint mode misleads, and a pooled fit has none. "
                "With --by, leave out --pooled, --method map and --sigma inf."
            )
        self.variation = variation or choose_variation(self.tableaux, by, covariates, pooled=pooled)

    def __repr__(self) -> str:
        tableaux = self.tableaux
        spread = f"whose spread is {SPREAD_PRIOR}"
        lines = [f"Family: {self.family.name}", f"Observations: {tableaux.frequency.sum():g}, from {tableaux.source}"]
        lines += ["Weights:", *(f"    {name}: {prior}" for name, prior in self.prior.descriptions.items())]
        for slope in self.variation.slopes:
            lines.append(f"Slope of {slope.constraint} on {slope.covariate}: Normal(0, {SLOPE_SD / slope.sd:.3g})")
        for grouping, labels in zip(self.variation.groupings, self.layout.levels, strict=True):
            lines.append(f"By {grouping.column} ({len(labels)}): a normal deviation on each weight, {spread}")
        if column := self.variation.items:
            kind = "Dirichlet rates" if self.variation.dirichlet else "a normal deviation on each candidate's harmony"
            lines.append(f"By {column} ({tableaux.rows[column].nunique()}): {kind}, {spread}")
        return "\n".join([*lines, "Observations are independent."] if self.variation.pooled else lines)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.tableaux, self.variation, self.family).checked()

    @cached_property
    def identification(self) -> Identification:
        """Of the weights, and then the slopes."""
        return identify(contrasts(self.tableaux, self.layout.terms()))

    @cached_property
    def _speakers(self) -> Speakers:
        return Speakers.of(self.layout, self.layout.counts, flat=self.prior.flat)

    def pooled(self) -> "GrammarModel":
        """The same model, with one grammar for everyone and independent observations."""
        if self.variation.pooled:
            return self
        other = GrammarModel(self.tableaux, family=self.family, variation=Variation(slopes=self.variation.slopes))
        other.prior = self.prior
        return other

    def settings(self) -> dict[str, Any]:
        """What a result must keep in order to describe this model, and to predict from it."""
        return {"tableaux": self.tableaux.source, "family": self.family.name, "variation": self.variation.to_dict()}

    def to_numpyro(
        self, weights: Weights | None = None, *, counts: np.ndarray | None = None, used: np.ndarray | None = None
    ) -> Model:
        """The model for `sample` or `find_mode`. Its shapes are the same whatever is given, so refits compile nothing.

        Args:
            weights: In place of the prior.
            counts: In place of the frequencies, for each outcome of the layout's design.
            used: 0 for each constraint whose population weight is held at 0, and otherwise 1.
        """
        layout = self.layout
        speakers = self._speakers if counts is None else Speakers.of(layout, counts, flat=self.prior.flat)
        counts = layout.counts if counts is None else counts
        responses: Responses = Multinomial(counts)
        if self.variation.dirichlet:
            totals = np.bincount(layout.design.outcome_tableau, counts)
            single = np.isin(layout.counts, (0, 1)) & np.isin(counts, (0, 1))
            responses = DirichletMultinomial(counts, totals, np.flatnonzero(~single))
        weights = weights or self.prior.joint
        model = assemble(layout, weights, speakers, responses, used)
        if isinstance(weights, Independent) and self.variation.pooled and not self.tableaux.has_hidden:
            return replace(model, escaping=partial(self._escaping, weights, counts, used))
        return model

    def _escaping(self, prior: Independent, counts: np.ndarray, used: np.ndarray | None) -> list[str]:
        """The weights and slopes that have no best value."""
        design = self.layout.design
        slopes = self.variation.slopes
        terms = np.hstack([design.candidates.violations, design.rows.covariates])
        free = np.append(prior.flat() & (True if used is None else used > 0), np.full(len(slopes), self.prior.flat))
        lowest = np.append(prior.lowest(), np.full(len(slopes), -np.inf))
        names = [*self.tableaux.constraints, *(f"the slope of {one.constraint} on {one.covariate}" for one in slopes)]
        return np.array(names)[escaping_terms(terms, design.outcome_tableau, counts, lowest, free)].tolist()


def assemble(
    layout: Layout, weights: Weights, speakers: Speakers, responses: Responses, used: np.ndarray | None = None
) -> Model:
    """A labelled NumPyro model from its parts."""
    tableaux = layout.tableaux
    used = np.ones(len(tableaux.constraints)) if used is None else used
    data: _Whole | Blocks = _Whole(layout.design, responses)
    if isinstance(responses, Multinomial) and Blocks.suit(layout.design):
        data = Blocks.of(layout.design, responses)
    function = Partial(_grammar_and_speakers, weights, used, speakers, data)
    starts = HIDDEN_STARTS if tableaux.has_hidden else 1
    return weights.label(Model(function, *site_labels(layout), starts=starts, observations=tableaux.observations))


def _grammar_and_speakers(weights: Weights, used: np.ndarray, speakers: Speakers, data: _Whole | Blocks) -> jax.Array:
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
    """Tableaux with their own frequencies, or a trial file's. The named columns are in whichever has those."""
    covariates = list(dict.fromkeys(map(covariate_column, covariates)))
    if responses is None:
        return read_tableaux(tableaux, labels=by, covariates=covariates, columns=columns, optional=optional)
    return read_trials(responses, tableaux, labels=by, covariates=covariates, columns=columns, optional=optional)


def read_answers(
    responses: Source | Tableaux,
    test: Source | Tableaux | None,
    columns: Mapping[str, str] | None,
    by: Sequence[str] = (),
    covariates: Sequence[str] = (),
) -> Tableaux:
    """Responses that are tableaux themselves; or, if the test items are given apart, a trial file."""
    if test is None:
        return read_observations(responses, None, columns, by, covariates)
    if isinstance(responses, Tableaux):
        raise InputError(f"{responses.source}: these responses have their tableaux already. Leave out `test`.")
    return read_observations(test, responses, columns, by, covariates)


def bind_to(tableaux: Tableaux, prior: Prior) -> WeightPrior:
    """Match a prior to the tableaux' constraints, by name or abbreviation."""
    return bind(prior, tableaux.constraints, sigma=DEFAULT_SIGMA, lookup=tableaux.position)


def require_frequencies(tableaux: Tableaux) -> None:
    if "rate" in tableaux.rows:
        raise InputError(
            f"{tableaux.source}: a grammar is fitted to frequencies, not rates. Give a 'frequency' column."
        )
    if not tableaux.frequency.any():
        raise InputError(
            f"{tableaux.source}: no candidate has a frequency, so there is nothing to fit. "
            "Give the counts in a column named 'frequency', or a trial file with --responses."
        )
