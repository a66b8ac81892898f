"""Weighing rival priors on a phonotactic grammar, by a lexicon or by a learning experiment."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Unpack

import numpy as np

from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Evidence, Sampling
from bayesphon.kit.priors import Prior, WeightPrior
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
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.phonotactics.analyses.tables import names_table
from bayesphon.phonotactics.analyses.weigh import WordSource, grammar_of, likelihood_of, sources
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import GRAMMAR, MODEL, Likelihood
from bayesphon.phonotactics.read.grammars import read_groups
from bayesphon.results.comparison import Comparison, sensitivity_methods
from bayesphon.results.computation import estimation_sentences, evidence_sentences
from bayesphon.results.estimate import Estimate, check_keywords
from bayesphon.results.hypotheses import (
    Description,
    Hypothesis,
    Part,
    Variant,
    check_hypotheses,
    weigh_hypotheses,
)
from bayesphon.results.prose import labels
from bayesphon.results.weights import prior_sentences
from bayesphon.tableaux.data import EXPERIMENT
from bayesphon.tableaux.read.sets import ConstraintSets, checked_groups


class PhonotacticComparison(Comparison):
    """A `Comparison` of priors on a phonotactic grammar, by the evidence of a lexicon."""

    command = "compare"

    def methods(self) -> list[str]:
        hypotheses = labels(self.ranked)
        said = [f"We compared {hypotheses} by their evidence, as priors on {GRAMMAR}.", MODEL]
        said += prior_sentences(self.tables["priors"]) + estimation_sentences(self)
        return said + evidence_sentences(self) + sensitivity_methods(self)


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
        grammar = grammar_of(grammar)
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
    likelihood, _ = likelihood_of(grammar, lexicon, counts=None)
    grammar = likelihood.grammar
    likelihood.lexicon.require_counts()
    bound = {str(name): likelihood.bind(prior) for name, prior in priors.items()}
    hypotheses = {
        name: Hypothesis(one, partial(_parts, likelihood, one)) for name, one in bound.items()
    }
    settings = {"grammar": grammar.source, **sources(likelihood.lexicon, grammar.chart), **options}
    facts = {"observations": likelihood.observations}
    return weigh_hypotheses(
        PhonotacticComparison,
        hypotheses,
        settings=settings,
        facts=facts,
        sensitivity=sensitivity,
        options=options,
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
