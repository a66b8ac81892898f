"""Weighing a phonotactic grammar against a lexicon."""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesphon import progress
from bayesphon.analyses.estimation import (
    Estimate,
    check_keywords,
    choose_method,
    estimate,
    information_criteria,
    prior_data_model,
    try_evidence,
    with_sampler,
)
from bayesphon.analyses.evaluation_findings import evaluation_sentences
from bayesphon.analyses.evidence_table import Comparison, Hypothesis, Part, Variant, check_hypotheses, weigh_hypotheses
from bayesphon.analyses.tier_findings import tier_sentences
from bayesphon.analyses.weight_findings import EDIT, combination_tables, fit_sentences
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.model import float64
from bayesphon.phonotactics import Chart, Grammar, Words, read_grammar, read_lexicon
from bayesphon.phonotactics.chart_files import chart_from_texts, chart_texts
from bayesphon.phonotactics.frequencies import count_sentences, read_counts_as
from bayesphon.phonotactics.models import Likelihood
from bayesphon.phonotactics.partition import expectations
from bayesphon.phonotactics.refitting import Problem, refit
from bayesphon.priors import JointPrior, Prior, normal
from bayesphon.results import Result
from bayesphon.results.pointwise import add_pointwise
from bayesphon.tableaux.identification import Identification, identify

WordSource: TypeAlias = Source | Words
_NEARLY_FLAT = 100.0  # a sigma that costs a constraint without exceptions about 0.001 nats
_SAME_STATISTIC = 0.01
_EXAMPLES = 8  # exceptions listed for each constraint


class PhonotacticFit(Result):
    """A weighted phonotactic grammar, with its features and tiers.

    Its tables are `weights`, `exceptions` and `lengths`; also `tests` if any were asked for, `combinations` if some
    weights are not identified, and if it was learned `history`, and perhaps `tiers`, `segments`, `evaluation`,
    `differences` and `heldout`.
    """

    kind = "phonotactics"

    @cached_property
    def grammar(self) -> Grammar:
        """The constraints with their weights: the mode, or the posterior mean. Edits to its files are refused."""
        chart = chart_from_texts(self.texts)
        if self.tables["weights"].empty:
            return Grammar(chart, (), np.zeros(0), "the result")
        grammar = read_grammar(self.tables["weights"][["constraint", "tier", "weight"]], chart).named("the result")
        _check_unedited(grammar, self.texts["grammar.txt"])
        return grammar

    def printed(self) -> pd.DataFrame:
        table = super().printed().drop(columns=["r_hat", "ess", "expected_before", "sigma"], errors="ignore")
        table = table.drop(columns=[name for name in ("tier", "prior") if table[name].nunique() == 1])
        return table.drop(columns="prior", errors="ignore") if "inviolable" in self.facts else table

    def findings(self) -> list[str]:
        weights, facts = self.tables["weights"], self.facts
        said = [
            f"With {len(weights)} constraints, a word of the lexicon costs {-facts['log_likelihood'] / facts['n']:.2f} "
            f"nats on average, given its length. With none it would cost {facts['uniform_cost']:.2f}."
        ]
        if "evaluation" in self.tables:
            said += evaluation_sentences(self.tables, f"{self.tables['heldout']['count'].sum():,.10g} held-out words")
        said += tier_sentences(self)
        if len(weights):
            said += fit_sentences(self)
        if len(weights) and "inviolable" in facts:
            said.append(_heavy_tails_sentence(facts["inviolable"]))
        elif len(weights) and weights["prior"].nunique() == 1:
            said.append(f"Every weight's prior is {weights['prior'][0]}.")
        if "stopped" in facts:
            said.append(f"Learning stopped because {facts['stopped']}.")
        if (tests := self.tables.get("tests")) is not None:
            worst = tests.loc[tests["statistic"].idxmin()]
            tied = tests["constraint"][tests["statistic"] < worst["statistic"] + _SAME_STATISTIC]
            weakest = f"is {worst['constraint']}" if len(tied) == 1 else f"are {listing(tied)}, which tie"
            said.append(
                f"Of {counted(len(tests), 'likelihood-ratio test')} the weakest {weakest}, p = {worst['p']:.2g}."
            )
        if "chart_notes" in facts:
            said += ["The chart was built from the words' IPA, and is in features.txt.", *facts["chart_notes"]]
        return said + count_sentences(facts) + twin_sentences(facts["twins"])


def _heavy_tails_sentence(inviolable: list[str]) -> str:
    said = "The weights' prior has heavy tails, and weights.csv gives the sigma that this comes to for each."
    if not inviolable:
        return said
    return (
        f"{said} It takes {counted(len(inviolable), 'general constraint')} with no exceptions to be all but "
        f"inviolable: {listing(inviolable, 3)}. The lexicon gives such weights only a lower bound, and the "
        "rest is the prior's."
    )


def _check_unedited(grammar: Grammar, text: str) -> None:
    """The draws and figures belong to the grammar as it was fitted, so they cannot go with another."""
    try:
        written = read_grammar(text.split("\n"), grammar.chart)
        same = written.constraints == grammar.constraints and np.allclose(written.weights, grammar.weights, atol=EDIT)
    except InputError:
        same = False
    if not same:
        raise InputError(
            "The result's grammar.txt and weights.csv no longer agree, so one has been edited. To use the edits, give "
            "that file in place of the folder, as in DIR/grammar.txt --features DIR/features.txt (and --tiers "
            "DIR/tiers.txt, if there is one). Otherwise restore it."
        )


def reading_of(grammar: object, otherwise: str = "use") -> str:
    """How the lexicon's counts were read for a fitted grammar."""
    return grammar.facts.get("counts", "use") if isinstance(grammar, PhonotacticFit) else otherwise


def _likelihood(
    source: Grammar | PhonotacticFit, lexicon: WordSource, counts: str | None
) -> tuple[Likelihood, dict[str, Any]]:
    """With the facts about the lexicon's counts. A result brings its own reading of them."""
    grammar = source.grammar if isinstance(source, PhonotacticFit) else source
    if not isinstance(grammar, Grammar):
        raise InputError("This needs a grammar over a chart, as from read_grammar(source, read_features(path)).")
    if not len(grammar):
        raise InputError(f"{grammar.source}: has no constraints, so there is nothing to weigh.")
    words, facts = read_counts_as(read_lexicon(lexicon, grammar.chart), counts or reading_of(source))
    return Likelihood(grammar, words), facts


def _learned_prior(learned: PhonotacticFit) -> Prior:
    sigmas = learned.tables["weights"]["sigma"]
    return {name: normal(0.0, sigma) for name, sigma in zip(learned.grammar.names, sigmas, strict=True)}


def twin_sentences(twins: list[list[str]]) -> list[str]:
    groups = "; ".join(" = ".join(group) for group in twins)
    return [f"The chart cannot tell these segments apart, so no constraint can: {groups}."] if twins else []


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
    """Find a phonotactic grammar's weights: P(word | its length) ∝ exp(-Σ weight · violations), over all strings.

    Args:
        grammar: From `read_grammar`, or a result of `learn`. Any weights that it has are ignored.
        lexicon: From `read_lexicon`, or anything that it reads.
        prior: As for `fit`, but weights that it leaves out get `normal(0, 1)`. With none at all, a result of
            `learn` keeps its own.
        method: "auto" (the default), "nuts" or "map".
        test: Constraints to give a likelihood-ratio test against the whole grammar; `grammar.names` for all.
        counts: As for `learn`. By default they are used, unless the grammar is a result that ignored them.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(weigh, options)
    likelihood, facts = _likelihood(grammar, lexicon, counts)
    if prior is None and isinstance(grammar, PhonotacticFit) and "sigma" in grammar.tables["weights"]:
        prior = _learned_prior(grammar)
        facts |= {name: value for name, value in grammar.facts.items() if name == "inviolable"}
    bound = likelihood.bind(prior)
    grammar = likelihood.grammar
    method = choose_method(method, bound)
    if method != "map":
        likelihood.lexicon.require_counts()
    tested = [grammar.require(name, "The test") for name in as_list(test)]
    found = estimate(likelihood.model(bound.joint), method, options)
    settings = {"grammar": grammar.source, "method": method, **options}
    tables = {}
    facts |= found.facts
    if len(others := found.others("weight")):
        tables["parameters"] = others
    if tested:
        tables["tests"] = _tests(likelihood, bound.joint, found.values["weight"].mean(axis=0), tested)
    identification = _identification(likelihood)
    weights = found.weights(bound).assign(identified=identification.status)
    tables |= combination_tables(identification, grammar.names, found.values["weight"])
    tree = found.tree()
    if tree is not None:
        facts |= try_evidence(found, bound.joint, with_sampler(method, options))
        add_pointwise(tree, likelihood.pointwise(), options.get("seed", 0))
    return assemble(likelihood, weights, settings, facts, tables, tree)


def _identification(likelihood: Likelihood) -> Identification:
    """Violations that follow from others in every string do so in the lexicon, so only those are tried on all."""
    count = len(likelihood.grammar)
    suspects = np.flatnonzero(identify(likelihood.lexicon_products()).status[:count] != "yes")
    products = np.eye(count)
    if len(suspects):
        products[np.ix_(suspects, suspects)] = likelihood.uniform_covariance(suspects)
    return identify(products)


def assemble(
    likelihood: Likelihood,
    weights: pd.DataFrame,
    settings: dict[str, Any],
    facts: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    posterior: Any = None,
) -> PhonotacticFit:
    """Add to a table of weights all that every phonotactic result has."""
    grammar, lexicon = likelihood.grammar.with_weights(weights["weight"].to_numpy()), likelihood.lexicon
    total, expected = expectations(likelihood.automaton, grammar.weights, lexicon.by_length)
    log_likelihood = -float(likelihood.observed @ grammar.weights + total)
    weights = pd.concat([_names(grammar), weights.drop(columns=["constraint", "prior"])], axis=1).assign(
        observed=likelihood.observed, expected=expected, prior=weights["prior"]
    )
    n, present = float(lexicon.counts.sum()), np.flatnonzero(lexicon.by_length)
    facts = {
        "log_likelihood": log_likelihood,
        "n": n,
        "uniform_cost": float(lexicon.counts @ lexicon.lengths / n * np.log(len(grammar.chart.segments))),
        "observations": likelihood.observations,
        "twins": grammar.chart.twins,
        **(information_criteria(log_likelihood, len(grammar), n) if posterior is None else {}),
        **facts,
    }
    lengths = pd.DataFrame({"length": present, "words": lexicon.by_length[present]})
    tables = {"weights": weights, "exceptions": _exceptions(likelihood), "lengths": lengths, **tables}
    texts = {"grammar.txt": grammar.to_text(), **chart_texts(grammar.chart)}
    return PhonotacticFit(_sources(lexicon, grammar.chart) | settings, facts, tables, posterior, texts)


def compare_phonotactics(
    grammar: Grammar | PhonotacticFit,
    lexicon: WordSource,
    priors: Mapping[str, Prior],
    *,
    sensitivity: bool | Collection[str] = True,
    **options: Unpack[Sampling],
) -> Comparison:
    """Rank priors on a phonotactic grammar's weights by the evidence of the lexicon. The options are `compare`'s."""
    check_keywords(compare_phonotactics, options)
    check_hypotheses(priors)
    likelihood = _likelihood(grammar, lexicon, None)[0]
    grammar = likelihood.grammar
    likelihood.lexicon.require_counts()
    parts = partial(_parts, likelihood)
    hypotheses = {str(name): Hypothesis(likelihood.bind(prior), parts) for name, prior in priors.items()}
    settings = {"grammar": grammar.source, **_sources(likelihood.lexicon, grammar.chart), **options}
    facts = {"observations": likelihood.observations}
    return weigh_hypotheses(hypotheses, settings=settings, facts=facts, sensitivity=sensitivity, options=options)


def _parts(likelihood: Likelihood, prior: JointPrior, _: Variant) -> list[Part]:
    def tables(found: Estimate) -> dict[str, pd.DataFrame]:
        weights = _names(likelihood.grammar).join(found.site("weight", "weight"))
        return {"weights": weights, "parameters": found.others("weight")}

    return [Part("", likelihood.model(prior), prior_data_model(prior), tables)]


def _sources(lexicon: Words, chart: Chart) -> dict[str, Any]:
    return {"lexicon": lexicon.source, "features": chart.source}


def _names(grammar: Grammar) -> pd.DataFrame:
    return pd.DataFrame([(c.text, c.tier) for c in grammar.constraints], columns=["constraint", "tier"])


def _exceptions(likelihood: Likelihood) -> pd.DataFrame:
    """For each constraint, how many words violate it, and the commonest of them."""
    columns, lexicon, rows = likelihood.violations.tocsc(), likelihood.lexicon, []
    for start, stop in zip(columns.indptr, columns.indptr[1:], strict=False):
        words = np.sort(columns.indices[start:stop])
        commonest = words[np.argsort(-lexicon.counts[words], kind="stable")[:_EXAMPLES]]
        rows.append((len(words), "; ".join(lexicon.spellings[commonest])))
    return _names(likelihood.grammar).join(pd.DataFrame(rows, columns=["words", "examples"]))


@float64
def _tests(likelihood: Likelihood, prior: JointPrior, start: np.ndarray, positions: list[int]) -> pd.DataFrame:
    """Twice the maximum log-likelihood that is lost when a constraint is removed.

    Only the prior's bounds are used. Its pull would make a constraint look needed just for sharing others' weight.
    """
    low = np.where(prior.lowest() < 0, -np.inf, 0.0)
    by_length = likelihood.lexicon.by_length
    problem = partial(Problem, likelihood.automaton, likelihood.observed, by_length, 0.0, _NEARLY_FLAT)
    whole = refit(problem(low), start, tolerance=1e-6)
    statistics = []
    for done, position in enumerate(positions):
        progress.advance("likelihood-ratio tests", done, len(positions))
        removed = np.arange(len(start)) == position
        bounds = np.where(removed, 0.0, low), np.where(removed, 0.0, np.inf)
        without = refit(problem(*bounds), whole.weights, whole.inverse, tolerance=1e-5)
        statistics.append(max(2 * (whole.log_likelihood - without.log_likelihood), 0.0))
    return (
        _names(likelihood.grammar)
        .iloc[positions]
        .reset_index(drop=True)
        .assign(statistic=statistics, p=chdtrc(1, statistics))
    )
