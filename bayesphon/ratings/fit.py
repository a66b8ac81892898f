"""Explaining ratings by a grammar's penalties, and asking how much some constraints count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import ConvergenceError, InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.inference.evidence.ranking import rank
from bayesphon.kit.carried import Carried
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.phonotactics.analyses.score import unwrap_grammar
from bayesphon.phonotactics.analyses.weigh import WordSource, reading_of
from bayesphon.phonotactics.frequencies import read_counts_as
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import DEFAULT_SIGMA, Likelihood
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import encode, read_lexicon
from bayesphon.ratings.design import MANY, RatingsDesign
from bayesphon.ratings.findings import FREE, LEARNER, constraints_table, words_table
from bayesphon.ratings.penalties import Hobbled, Penalties, biased_learner
from bayesphon.ratings.read import Ratings, read_ratings, refuse_reversed
from bayesphon.ratings.result import RatingsFit
from bayesphon.results.estimate import (
    Estimate,
    check_keywords,
    estimate,
    evidence_facts,
    try_evidence,
)
from bayesphon.results.pointwise import add_pointwise
from bayesphon.runtime import progress


@dataclass(frozen=True)
class _Penalised:
    """The rated words under a grammar whose constraints may be in groups."""

    grammar: Grammar
    groups: list[str]
    membership: np.ndarray  # [1 + group, constraint]: first the constraints in no group
    counts: np.ndarray  # [word, constraint]
    draws: np.ndarray  # the weights as [draw, constraint], with one draw if they are fixed

    @cached_property
    def weights(self) -> np.ndarray:
        return self.draws.mean(axis=0)

    @cached_property
    def parts(self) -> np.ndarray:
        """The parts of the words' penalties, as [1 + group, word]."""
        return (self.membership * self.weights) @ self.counts.T

    def hobbled(self, max_factor: float) -> Hobbled:
        """The penalties with a free factor on each group."""
        violated = self.counts.any(axis=0)
        return Hobbled(
            weights=Carried.of(self.draws[:, violated]),
            counts=self.counts[:, violated].astype(float),
            membership=self.membership[:, violated],
            factor=max_factor,
            free=bool(self.groups),
        )


def fit_ratings(
    ratings: Source,
    grammar: Grammar | PhonotacticFit | None = None,
    *,
    hobble: Mapping[str, Sequence[str]] | None = None,
    covariates: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    slopes: bool = True,
    scale: str | None = None,
    max_factor: float = 1.0,
    lexicon: WordSource | None = None,
    sigma: float = DEFAULT_SIGMA,
    **options: Unpack[Sampling],
) -> RatingsFit:
    """Fit ratings that fall with the words' penalties, with effects of participants and items.

    Args:
        ratings: A path or DataFrame with `word` and `rating`, and perhaps `participant`, `item` and
            covariates.
        grammar: A weighted grammar; or a fit, whose posterior uncertainty is carried along. With
            None, only the covariates predict.
        hobble: Groups of constraints, by name. Each group's weights are multiplied by a factor that
            is inferred.
        covariates: Columns of `ratings`. "a:b" is an interaction.
        columns: The headers that play the standard roles, as in `{"participant": "userCode"}`.
        slopes: Give each participant their own slopes, as well as their own intercept.
        scale: "continuous", "ordinal" or "binary". By default two values are binary, and whole
            numbers with up to 11 values ordinal.
        max_factor: Each factor's prior is uniform from 0 to this.
        lexicon: Also test a bias inside the learner. All hypotheses then use weights learned from
            this lexicon.
        sigma: That learner's usual prior is `normal(0, sigma)`.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `RatingsFit`. Its table `parameters` has the regression's estimates, `words` each word's
        mean `rating` beside the `expected` one, and `constraints` how far each lowers a rating.
        With `hobble`, `factors` has each group's `factor`, and `comparison` sets the evidence for
        free factors against that for factors of 1 and of 0.
    """
    check_keywords(fit_ratings, options)
    data = read_ratings(ratings, as_list(covariates), scale, columns)
    word_of_trial, spellings = pd.factorize(data.trials["word"])
    settings: dict[str, Any] = {
        "ratings": data.table.grid.name,
        "scale": data.scale,
        "covariates": ", ".join(data.covariates) or None,
        "slopes": slopes,
        **options,
    }
    if not (0 < max_factor < np.inf and 0 < sigma < np.inf):
        raise InputError(
            "The largest factor and the learner's sigma must both be finite and above 0."
        )
    hobble = hobble or {}
    if (hobble and grammar is None) or (lexicon is not None and not hobble):
        raise InputError(
            "Hobbling needs a grammar, and a bias in the learner needs a group to hobble."
        )
    if grammar is None:
        design = RatingsDesign(data, word_of_trial, {}, slopes=slopes)
        return _fit_covariates(design, len(spellings), settings, options)

    # A grammar needs no weights of its own if they are to be learned from a lexicon.
    constraints = grammar if isinstance(grammar, Grammar) else unwrap_grammar(grammar)[0]
    groups = list(hobble)
    membership = _membership(constraints, hobble)
    counts = _violations(constraints, data, word_of_trial, spellings)
    _refuse_idle_groups(settings["ratings"], groups, membership, counts)

    learners: dict[str, Penalties] = {}
    if lexicon is None:
        weighted, draws = unwrap_grammar(grammar)
        if draws is None:
            draws = weighted.weights[None]
    else:
        training = read_lexicon(lexicon, constraints.chart)
        training, _ = read_counts_as(training, reading_of(grammar))
        in_a_group = membership[0] == 0
        likelihood = Likelihood(constraints, training)
        learners[LEARNER], unbiased = biased_learner(likelihood, counts, in_a_group, sigma)
        draws = unbiased[None]
        settings |= {"lexicon": training.source, "sigma": sigma}
    settings |= {"grammar": constraints.source, "max_factor": max_factor}

    penalised = _Penalised(constraints, groups, membership, counts, draws)
    design = _checked_design(data, word_of_trial, penalised, slopes)
    return _fit_penalties(design, penalised, max_factor, learners, settings, options)


def _fit_covariates(
    design: RatingsDesign, n_words: int, settings: dict[str, Any], options: Sampling
) -> RatingsFit:
    design.check_identified({})
    found = estimate(design.model(None, []), "auto", options)
    words = words_table(design, found, penalty=np.zeros(n_words))
    evidence = try_evidence(found, None, options)
    return _result(design, found, settings, evidence, {}, words)


def _fit_penalties(
    design: RatingsDesign,
    penalised: _Penalised,
    max_factor: float,
    learners: dict[str, Penalties],
    settings: dict[str, Any],
    options: Sampling,
) -> RatingsFit:
    groups = penalised.groups
    free = penalised.hobbled(max_factor)
    with progress.stage(FREE if groups else ""):
        found = estimate(design.model(free, groups), "auto", options)

    tables = {}
    factors = np.ones(1)  # [1 + group]: the constraints in no group count in full
    if groups:
        tables["factors"] = pd.DataFrame({"group": groups}).join(found.site("factor", "factor"))
        factors = np.append(factors, tables["factors"]["factor"])
        rivals = {
            "factor 1": replace(free, factor=1.0, free=False),
            "factor 0": replace(free, factor=0.0, free=False),
            **learners,
        }
        try:
            evidence, compared = _compare(design, found, rivals, options)
            tables |= compared
        except ConvergenceError as error:
            evidence = {"no_evidence": str(error)}
    else:
        evidence = try_evidence(found, None, options)

    words = _words(design, found, penalised, factors)
    tables["constraints"] = _constraints(penalised, factors, words)
    return _result(design, found, settings, evidence, tables, words)


def _membership(grammar: Grammar, hobble: Mapping[str, Sequence[str]]) -> np.ndarray:
    """[1 + group, constraint]: first the constraints in no group, then each group's."""
    membership = np.zeros((1 + len(hobble), len(grammar)))
    for row, (name, constraints) in enumerate(hobble.items(), start=1):
        if not len(constraints):
            raise InputError(
                f"The group '{name}' names no constraint of {grammar.source}. List some."
            )
        listed = [constraints] if isinstance(constraints, str) else constraints
        positions = [grammar.require(text, f"The group '{name}'") for text in listed]
        membership[row, positions] = 1
    n_groups = membership.sum(axis=0)
    for constraint, count in zip(grammar.constraints, n_groups, strict=True):
        if count > 1:
            raise InputError(f"{constraint} is in two hobbled groups. Put it in one.")
    membership[0] = 1 - n_groups
    return membership


def _violations(
    grammar: Grammar, data: Ratings, word_of_trial: np.ndarray, spellings: pd.Index
) -> np.ndarray:
    """[word, constraint]. A word that cannot be read is reported at its first trial."""
    _, first_trial = np.unique(word_of_trial, return_index=True)

    def place(word: int) -> str:
        return data.place(int(first_trial[word]))

    words = encode(spellings, grammar.chart, data.table.grid.name, place)
    return violations(grammar.constraints, words).toarray()


def _refuse_idle_groups(
    source: str, groups: list[str], membership: np.ndarray, counts: np.ndarray
) -> None:
    for name, members in zip(groups, membership[1:], strict=True):
        if not (counts @ members).any():
            raise InputError(
                f"{source}: no rated word violates a constraint of the group '{name}', so the "
                "ratings say nothing about its factor. Check the group and the transcriptions."
            )


def _checked_design(
    data: Ratings, word_of_trial: np.ndarray, penalised: _Penalised, slopes: bool
) -> RatingsDesign:
    """The design, if the ratings can tell its predictors apart and their scale is not reversed."""
    names = ["penalty", *(f"group {name}" for name in penalised.groups)]
    parts = dict(zip(names, penalised.parts, strict=True))
    design = RatingsDesign(data, word_of_trial, parts, slopes=slopes)
    complaints = _complaints(penalised.groups)
    design.check_identified(dict(zip(complaints, penalised.parts, strict=True)))

    penalty = penalised.parts.sum(axis=0)
    predictors = np.column_stack([penalty[word_of_trial], data.covariates])
    ratings = data.trials["rating"].to_numpy()
    refuse_reversed(data.table.grid.name, ratings, word_of_trial, predictors)
    return design


def _complaints(groups: list[str]) -> list[str]:
    """For each part of the penalty, what to say if it adds nothing to those before it."""
    if not groups:
        return [
            "the words' penalties are all equal, or follow from the covariates, so no slope can be "
            "fitted."
        ]
    outside = (
        "the penalties from constraints outside the hobbled groups are all equal, or follow from "
        "the covariates. A factor is measured against those, so rate some words that violate other "
        "constraints."
    )
    inside = [
        f"the penalties from the group '{name}' are all equal, or follow from the covariates and "
        "the other penalties, so the ratings say nothing about its factor. Rate words with and "
        "without its violations, or drop a covariate."
        for name in groups
    ]
    return [outside, *inside]


def _compare(
    design: RatingsDesign, free: Estimate, rivals: Mapping[str, Penalties], options: Sampling
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The free factor's evidence as facts, and the tables that set it against its rivals."""
    evidences = {FREE: free.sampled.evidence()}
    tables = {}
    for name, penalties in rivals.items():
        with progress.stage(name):
            found = estimate(design.model(penalties, []), "auto", options)
            evidences[name] = found.sampled.evidence()
        if name == LEARNER:
            tables["learner"] = found.others(*MANY, "slope_sd")
    return evidence_facts(evidences[FREE]), {"comparison": rank(evidences), **tables}


def _words(
    design: RatingsDesign, found: Estimate, penalised: _Penalised, factors: np.ndarray
) -> pd.DataFrame:
    hobbled = factors @ penalised.parts
    words = words_table(design, found, hobbled)
    words["penalty"] = penalised.parts.sum(axis=0)
    words["hobbled_penalty"] = hobbled
    words["group"] = ""
    if penalised.groups:  # a word belongs to the group that penalises it most, if any does
        by_group = pd.DataFrame(penalised.parts[1:].T, columns=penalised.groups)
        words["group"] = by_group.idxmax(axis=1).where(by_group.any(axis=1), "")
    return words


def _constraints(penalised: _Penalised, factors: np.ndarray, words: pd.DataFrame) -> pd.DataFrame:
    group_names = np.array(["", *penalised.groups])
    columns = {
        "constraint": penalised.grammar.names,
        "group": group_names[penalised.membership.argmax(axis=0)],
        "weight": penalised.weights,
    }
    by_constraint = factors @ penalised.membership
    return constraints_table(pd.DataFrame(columns), by_constraint, penalised.counts, words)


def _result(
    design: RatingsDesign,
    found: Estimate,
    settings: dict[str, Any],
    evidence: dict[str, Any],
    extra: dict[str, pd.DataFrame],
    words: pd.DataFrame,
) -> RatingsFit:
    leading = ["factors", "comparison"]  # the first table is the result's summary
    tables: dict[str, pd.DataFrame] = {name: extra[name] for name in leading if name in extra}
    tables["parameters"] = found.others(*MANY, "slope_sd")
    tables["words"] = words.drop(columns="unpenalised")
    tables |= extra
    if design.slope_names:
        labels = pd.DataFrame({"by": "participant", "predictor": design.slope_names})
        tables["spreads"] = labels.join(found.site("slope_sd", "spread"))
    shared_sites = set(found.values) - set(MANY)
    effects = found.others(*shared_sites, "word_penalty")
    if len(effects):
        tables["effects"] = effects

    data = design.ratings
    facts = {"n": len(data.trials), "missed": data.missed, **evidence, **found.facts}
    facts["observations"] = found.sampled.model.observations
    if "hobbled_penalty" in words:
        facts["correlation"] = float(words["rating"].corr(words["hobbled_penalty"]))
    tree = add_pointwise(found.sampled.to_datatree(), [design.pointwise()], settings.get("seed", 0))
    return RatingsFit(settings, facts, tables, tree)
