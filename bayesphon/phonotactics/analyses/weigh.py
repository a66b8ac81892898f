"""Weighing a phonotactic grammar against a lexicon."""

from collections.abc import Collection
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.kit.priors import Prior, normal
from bayesphon.phonotactics.analyses.result import LearnedGrammar, PhonotacticFit
from bayesphon.phonotactics.analyses.tables import (
    exceptions_table,
    identify_weights,
    likelihood_ratio_table,
    names_table,
)
from bayesphon.phonotactics.automaton.partition import expectations
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.frequencies import read_counts_as
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import Likelihood
from bayesphon.phonotactics.read.charts import chart_texts
from bayesphon.phonotactics.words import Words, read_lexicon
from bayesphon.results.estimate import (
    check_keywords,
    choose_method,
    estimate,
    information_criteria,
    try_evidence,
    with_sampler,
)
from bayesphon.results.pointwise import add_pointwise
from bayesphon.results.weights import combination_tables

WordSource: TypeAlias = Source | Words
Kind = TypeVar("Kind", bound=PhonotacticFit)


def reading_of(grammar: object, otherwise: str = "use") -> str:
    """How the lexicon's counts were read for a fitted grammar."""
    if isinstance(grammar, PhonotacticFit):
        return grammar.facts.get("counts", "use")
    return otherwise


def weigh(
    grammar: Grammar | PhonotacticFit,
    lexicon: WordSource,
    prior: Prior = None,
    *,
    method: str | None = None,
    test: Collection[str] = (),
    counts: str | None = None,
    **options: Unpack[Sampling],
) -> PhonotacticFit:
    """Find a phonotactic grammar's weights.

    Over all strings, P(word | its length) ∝ exp(-Σ weight · violations).

    Args:
        grammar: From `read_grammar`, or a result of `learn`. Any weights that it has are ignored.
        lexicon: From `read_lexicon`, or anything that it reads.
        prior: As for `fit`, but weights that it leaves out get `normal(0, 1)`. With none at all, a
            result of `learn` keeps its own.
        method: "auto" (the default), "nuts" or "map".
        test: Constraints to give a likelihood-ratio test against the whole grammar;
            `grammar.names` for all.
        counts: As for `learn`. By default they are used, unless the grammar is a result that
            ignored them.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `PhonotacticFit`, to pass to `score` and the like. Its `grammar` is the weighted
        `Grammar`. The table `weights` has each constraint's `weight`, and its `observed` and
        `expected` violations; after sampling, `low` and `high` bound the weight. `exceptions` has
        the words that violate each, and `tests` any tests.

    Example, after `bayesphon example phonotactics phonotactics`:
        >>> chart = bp.read_features("phonotactics/features.txt")
        >>> grammar = bp.read_grammar(["*[+syllabic][+syllabic]", "*[-syllabic][-syllabic]"], chart)
        >>> fit = bp.weigh(grammar, "phonotactics/lexicon.txt", method="map")
        >>> fit.summary()[["constraint", "weight"]].round(1)
                        constraint  weight
        0  *[+syllabic][+syllabic]     3.8
        1  *[-syllabic][-syllabic]     2.1
    """
    check_keywords(weigh, options)
    likelihood, facts = likelihood_of(grammar, lexicon, counts)
    if prior is None and isinstance(grammar, LearnedGrammar):
        prior = _learned_prior(grammar)
        if prior is not None and "inviolable" in grammar.facts:
            facts["inviolable"] = grammar.facts["inviolable"]
    bound = likelihood.bind(prior)
    grammar = likelihood.grammar
    method = choose_method(method, bound)
    if method != "map":
        likelihood.lexicon.require_counts()
    tested = [grammar.require(name, "The test") for name in as_list(test)]

    found = estimate(likelihood.model(bound.joint), method, options)
    draws = found.values["weight"]
    facts |= found.facts
    tables = {}
    others = found.others("weight")
    if len(others):
        tables["parameters"] = others
    if tested:
        start = draws.mean(axis=0)
        tables["tests"] = likelihood_ratio_table(likelihood, bound.joint, start, tested)
    identification = identify_weights(likelihood)
    weights = found.weights(bound).assign(identified=identification.status)
    tables |= combination_tables(identification, grammar.names, draws)
    tree = found.tree()
    if tree is not None:
        facts |= try_evidence(found, bound.joint, with_sampler(method, options))
        add_pointwise(tree, [likelihood.pointwise()], options.get("seed", 0))
    settings = {"grammar": grammar.source, "method": method, **options}
    return assemble(PhonotacticFit, likelihood, weights, settings, facts, tables, tree)


def likelihood_of(
    source: Grammar | PhonotacticFit, lexicon: WordSource, counts: str | None
) -> tuple[Likelihood, dict[str, Any]]:
    """With the facts about the lexicon's counts. A result brings its own reading of them."""
    grammar = grammar_of(source)
    words = read_lexicon(lexicon, grammar.chart)
    words, facts = read_counts_as(words, counts or reading_of(source))
    return Likelihood(grammar, words), facts


def grammar_of(source: Grammar | PhonotacticFit) -> Grammar:
    grammar = source.grammar if isinstance(source, PhonotacticFit) else source
    if not isinstance(grammar, Grammar):
        raise InputError(
            "This needs a grammar over a chart, as from read_grammar(source, read_features(path))."
        )
    if not len(grammar):
        raise InputError(f"{grammar.source}: has no constraints, so there is nothing to weigh.")
    return grammar


def _learned_prior(result: LearnedGrammar) -> Prior:
    """The prior that `learn` ended with, if its table still has it."""
    weights = result.tables["weights"]
    if "sigma" not in weights:
        return None
    sigmas = zip(result.grammar.names, weights["sigma"], strict=True)
    return {name: normal(0.0, sigma) for name, sigma in sigmas}


def assemble(
    kind: type[Kind],
    likelihood: Likelihood,
    weights: pd.DataFrame,
    settings: dict[str, Any],
    facts: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    posterior: Any = None,
) -> Kind:
    """Add to a table of weights all that every phonotactic result has."""
    grammar = likelihood.grammar.with_weights(weights["weight"].to_numpy())
    lexicon = likelihood.lexicon
    total_log_z, expected = expectations(likelihood.automaton, grammar.weights, lexicon.by_length)
    log_likelihood = -float(likelihood.observed @ grammar.weights + total_log_z)

    estimates = weights.drop(columns=["constraint", "prior"])
    table = pd.concat([names_table(grammar), estimates], axis=1)
    table = table.assign(observed=likelihood.observed, expected=expected, prior=weights["prior"])
    present = np.flatnonzero(lexicon.by_length)
    common_tables = {
        "weights": table,
        "exceptions": exceptions_table(likelihood),
        "lengths": pd.DataFrame({"length": present, "words": lexicon.by_length[present]}),
    }

    n = float(lexicon.counts.sum())
    mean_length = lexicon.counts @ lexicon.lengths / n
    common_facts = {
        "log_likelihood": log_likelihood,
        "n": n,
        "uniform_cost": float(mean_length * np.log(len(grammar.chart.segments))),
        "observations": likelihood.observations,
        "twins": grammar.chart.twins,
    }
    if posterior is None:
        common_facts |= information_criteria(log_likelihood, len(grammar), n)

    settings = sources(lexicon, grammar.chart) | settings
    texts = {"grammar.txt": grammar.to_text(), **chart_texts(grammar.chart)}
    return kind(settings, common_facts | facts, common_tables | tables, posterior, texts)


def sources(lexicon: Words, chart: Chart) -> dict[str, Any]:
    return {"lexicon": lexicon.source, "features": chart.source}
