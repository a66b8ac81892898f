"""Weighing a phonotactic grammar against a lexicon."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Evidence, Sampling
from bayesphon.kit.priors import Prior, WeightPrior, normal
from bayesphon.kit.priors.binding import prior_data_model
from bayesphon.learning.analyses.rivals import (
    Asked,
    Rival,
    compare_learners,
    named_priors,
    refuse_unasked,
    with_free_bias,
)
from bayesphon.learning.exposure import Exposure
from bayesphon.learning.training import WordTraining
from bayesphon.phonotactics.analyses.findings import phonotactic_sentences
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
from bayesphon.phonotactics.read.charts import chart_from_texts, chart_texts
from bayesphon.phonotactics.read.grammars import read_grammar, read_groups
from bayesphon.phonotactics.words import Words, read_lexicon
from bayesphon.results import Result
from bayesphon.results.comparison import (
    Comparison,
    Description,
    Hypothesis,
    Part,
    Variant,
    check_hypotheses,
    weigh_hypotheses,
)
from bayesphon.results.estimate import (
    Estimate,
    check_keywords,
    choose_method,
    estimate,
    information_criteria,
    try_evidence,
    with_sampler,
)
from bayesphon.results.pointwise import add_pointwise
from bayesphon.results.weights import EDIT, combination_tables
from bayesphon.tableaux.data import EXPERIMENT
from bayesphon.tableaux.read.sets import ConstraintSets, checked_groups

WordSource: TypeAlias = Source | Words


class PhonotacticFit(Result):
    """A weighted phonotactic grammar, with its features and tiers.

    Its tables are `weights`, `exceptions` and `lengths`; also `tests` if any were asked for,
    `combinations` if some weights are not identified, and if it was learned `history`, and perhaps
    `tiers`, `segments`, `evaluation`, `differences` and `heldout`.
    """

    kind = "phonotactics"

    @cached_property
    def grammar(self) -> Grammar:
        """The constraints with their weights: the mode, or the posterior mean.

        Edits to the result's files are refused.
        """
        chart = chart_from_texts(self.texts)
        weights = self.tables["weights"]
        if weights.empty:
            return Grammar(chart, (), np.zeros(0), "the result")
        grammar = read_grammar(weights[["constraint", "tier", "weight"]], chart).named("the result")
        _check_unedited(grammar, self.texts["grammar.txt"])
        return grammar

    def printed(self) -> pd.DataFrame:
        """The weights, without diagnostics, nor a tier or a prior that they all share."""
        table = super().printed()
        hidden = ["r_hat", "ess", "expected_before", "sigma"]
        hidden += [name for name in ("tier", "prior") if table[name].nunique() == 1]
        if "inviolable" in self.facts:  # the findings describe a heavy-tailed prior
            hidden.append("prior")
        return table.drop(columns=hidden, errors="ignore")

    def findings(self) -> list[str]:
        """Sentences on how well the grammar fits, and on its tiers, weights, prior and tests."""
        return phonotactic_sentences(self)


def _check_unedited(grammar: Grammar, text: str) -> None:
    """The draws and figures belong to the grammar as it was fitted, and cannot go with another."""
    try:
        written = read_grammar(text.split("\n"), grammar.chart)
        same = written.constraints == grammar.constraints
        same = same and np.allclose(written.weights, grammar.weights, atol=EDIT)
    except InputError:
        same = False
    if not same:
        raise InputError(
            "The result's grammar.txt and weights.csv no longer agree, so one has been edited. To "
            "use the edits, give that file in place of the folder, as in DIR/grammar.txt "
            "--features DIR/features.txt (and --tiers DIR/tiers.txt, if there is one). Otherwise "
            "restore it."
        )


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
    likelihood, facts = _likelihood(grammar, lexicon, counts)
    if prior is None and isinstance(grammar, PhonotacticFit):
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
        add_pointwise(tree, likelihood.pointwise(), options.get("seed", 0))
    settings = {"grammar": grammar.source, "method": method, **options}
    return assemble(likelihood, weights, settings, facts, tables, tree)


def _likelihood(
    source: Grammar | PhonotacticFit, lexicon: WordSource, counts: str | None
) -> tuple[Likelihood, dict[str, Any]]:
    """With the facts about the lexicon's counts. A result brings its own reading of them."""
    grammar = _grammar_of(source)
    words = read_lexicon(lexicon, grammar.chart)
    words, facts = read_counts_as(words, counts or reading_of(source))
    return Likelihood(grammar, words), facts


def _grammar_of(source: Grammar | PhonotacticFit) -> Grammar:
    grammar = source.grammar if isinstance(source, PhonotacticFit) else source
    if not isinstance(grammar, Grammar):
        raise InputError(
            "This needs a grammar over a chart, as from read_grammar(source, read_features(path))."
        )
    if not len(grammar):
        raise InputError(f"{grammar.source}: has no constraints, so there is nothing to weigh.")
    return grammar


def _learned_prior(result: PhonotacticFit) -> Prior:
    """The prior that `learn` ended with; or None, if the result is not one of `learn`."""
    weights = result.tables["weights"]
    if "sigma" not in weights:
        return None
    sigmas = zip(result.grammar.names, weights["sigma"], strict=True)
    return {name: normal(0.0, sigma) for name, sigma in sigmas}


def assemble(
    likelihood: Likelihood,
    weights: pd.DataFrame,
    settings: dict[str, Any],
    facts: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    posterior: Any = None,
) -> PhonotacticFit:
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

    settings = _sources(lexicon, grammar.chart) | settings
    texts = {"grammar.txt": grammar.to_text(), **chart_texts(grammar.chart)}
    return PhonotacticFit(settings, common_facts | facts, common_tables | tables, posterior, texts)


def compare_phonotactics(
    grammar: Grammar | PhonotacticFit,
    lexicon: WordSource,
    priors: Mapping[str, Prior] | None = None,
    *,
    responses: Source | None = None,
    groups: ConstraintSets | None = None,
    columns: Mapping[str, str] | None = None,
    pooled: bool = False,
    exposure: Exposure | None = None,
    learner: str = "map",
    apart: str | Sequence[str] = (),
    cells: str | None = None,
    sensitivity: bool | Collection[str] = True,
    **options: Unpack[Sampling],
) -> Comparison:
    """Rank priors on a phonotactic grammar's weights, by a lexicon or by a learning experiment.

    Args:
        grammar: As for `weigh`.
        lexicon: As for `weigh`; or, with `responses`, the training words, which may have a
            `condition` and an `experiment`.
        priors: Each hypothesis' name and prior, in any form that `weigh` takes.
        responses: Judgements of words after that training. The evidence is then
            p(responses | training, prior), and otherwise p(lexicon | prior).
        groups, columns, pooled, exposure, learner, apart, cells: As for `compare`, with responses.
        sensitivity, options: As for `compare`.

    Returns:
        A `Comparison`. Its table `comparison` has the hypotheses from best to worst, with their
        `log_evidence`, and `weights` has the weights under each.
    """
    check_keywords(compare_phonotactics, options)
    priors = named_priors(priors, groups)
    if groups is None:
        check_hypotheses(priors)
    if responses is not None:
        grammar = _grammar_of(grammar)
        apart = as_list(apart)
        training = WordTraining(grammar, lexicon, [EXPERIMENT, *apart])
        rivals = {str(name): Rival(training, training.bind(one)) for name, one in priors.items()}
        rivals, settings = with_free_bias(
            rivals, None if groups is None else _groups(groups, grammar)
        )
        settings |= {"grammar": grammar.source, "lexicon": training.source}
        settings |= {"features": grammar.chart.source, **options}
        asked = Asked(responses, None, columns, pooled, None, exposure, learner, apart, cells)
        return compare_learners(rivals, asked, settings, sensitivity, options)

    refuse_unasked(exposure, groups=groups, apart=apart, cells=cells, column=columns)
    likelihood, _ = _likelihood(grammar, lexicon, counts=None)
    grammar = likelihood.grammar
    likelihood.lexicon.require_counts()
    bound = {str(name): likelihood.bind(prior) for name, prior in priors.items()}
    hypotheses = {
        name: Hypothesis(one, partial(_parts, likelihood, one)) for name, one in bound.items()
    }
    settings = {"grammar": grammar.source, **_sources(likelihood.lexicon, grammar.chart), **options}
    facts = {"observations": likelihood.observations}
    return weigh_hypotheses(
        hypotheses, settings=settings, facts=facts, sensitivity=sensitivity, options=options
    )


def _groups(source: ConstraintSets, grammar: Grammar) -> dict[str, np.ndarray]:
    named = source if isinstance(source, Mapping) else read_groups(source, grammar)
    masks = {}
    for group, members in named.items():
        positions = [grammar.require(name, f"The group '{group}'") for name in as_list(members)]
        masks[group] = np.isin(np.arange(len(grammar)), positions)
    return checked_groups(masks, grammar.names, source)


def _parts(likelihood: Likelihood, bound: WeightPrior, variant: Variant) -> list[Part]:
    prior = variant.changed(bound.joint)
    if prior is None:
        return []

    def describe(found: Estimate, _: Evidence) -> Description:
        weights = names_table(likelihood.grammar).join(found.site("weight", "weight"))
        return Description({"weights": weights, "parameters": found.others("weight")}, found.tree())

    return [Part("", likelihood.model(prior), prior_data_model(prior), describe)]


def _sources(lexicon: Words, chart: Chart) -> dict[str, Any]:
    return {"lexicon": lexicon.source, "features": chart.source}
