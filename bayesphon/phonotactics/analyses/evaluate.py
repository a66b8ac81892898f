"""A phonotactic grammar beside its baselines, on words that it has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.mode.search import check_seed
from bayesphon.phonotactics import likelihood
from bayesphon.phonotactics.analyses import judgements
from bayesphon.phonotactics.analyses.baselines import (
    BASELINE_CAPTIONS,
    GRAMMAR,
    baseline_methods,
    baseline_sections,
    evaluation_sentences,
)
from bayesphon.phonotactics.analyses.judgements import Statistic, read_judgements
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.phonotactics.analyses.score import baseline_lexicon, harmonies, unwrap_grammar
from bayesphon.phonotactics.analyses.weigh import WordSource
from bayesphon.phonotactics.baselines import count_neighbours, kneser_ney
from bayesphon.phonotactics.frequencies import baseline_sentences
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.words import Words, read_words
from bayesphon.results import Result
from bayesphon.results.parts import Section

_ORDERS = {"unigram": 1, "bigram": 2, "trigram": 3}
_RESAMPLES = 2000
_LEAST_RESAMPLES = 200
_RESAMPLED_WORDS = 10_000_000  # in all the resamples of a long list
_MOSTLY_DISTINCT = 2  # a lexicon whose mean count is below this is a list of words, not of shapes

Measure = Callable[[np.ndarray], Statistic]  # from a model's score for each word


class _Verdicts(NamedTuple):
    """What a model makes of each word."""

    score: np.ndarray  # higher is better
    log_probability: np.ndarray | None  # given its length


class Evaluation(Result):
    """How well a grammar and its baselines predict some words.

    Its tables are `evaluation` and `differences`.
    """

    kind = "evaluation"
    title = "A grammar and its baselines"
    command = "evaluate"
    captions: ClassVar[Mapping[str, str]] = BASELINE_CAPTIONS

    def findings(self) -> list[str]:
        """Sentences that set the grammar against the best baseline on each measure."""
        facts = self.facts
        said = evaluation_sentences(self.tables, counted(facts["words"], "word"))
        if facts["in_lexicon"] == 1:
            which = "this word" if facts["words"] == 1 else "1 of these words"
            said.append(
                f"The lexicon has {which}. Its cost is no test of a model that was fitted to it."
            )
        elif facts["in_lexicon"]:
            said.append(
                f"The lexicon has {facts['in_lexicon']:,} of these words. Their cost is no test of "
                "a model that was fitted to them."
            )
        if facts["unused_columns"]:
            said.append(
                "For a correlation or an AUC, head a column of the words' file 'rating' or 'label'."
            )
        return said + baseline_sentences(facts)

    def methods(self) -> list[str]:
        words = counted(self.facts["words"], "word")
        return [
            f"We evaluated {likelihood.GRAMMAR} on {words}.",
            likelihood.MODEL,
            *baseline_methods(self),
        ]

    def sections(self) -> list[Section]:
        return baseline_sections(self)


def evaluate(
    grammar: Grammar | PhonotacticFit,
    words: WordSource,
    lexicon: WordSource,
    *,
    legal: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Compare a grammar with Kneser-Ney n-grams and with neighbourhood density.

    Args:
        grammar: A weighted grammar, or a result of `learn` or `weigh`.
        words: Words to test on. A column `rating` adds Spearman's correlation, and a column `label`
            the AUC. A word that has several rows counts once, with its mean rating.
        lexicon: What the baselines are fitted to: the words that the grammar was learned from.
        legal: The label of legal words, if it is not a usual one such as "legal" or "grammatical".
        seed: For the bootstrap.

    Returns:
        An `Evaluation`. Its table `evaluation` has a row for each `model`, with a word's mean cost
        in `nats` and, as they apply, `spearman` and `auc`. `differences` has the grammar's figures
        minus each baseline's. All have 95% intervals, from a bootstrap over words.
    """
    weighted, _ = unwrap_grammar(grammar)
    rows = read_words(words, weighted.chart)
    training, facts = baseline_lexicon(grammar, lexicon, weighted.chart)

    word_of_row, distinct = pd.factorize(rows.spellings)
    repeated = pd.Index(word_of_row).duplicated()
    tested = rows.subset(~repeated)
    tested = replace(tested, counts=np.ones(len(tested)))
    measures = _measures(rows, word_of_row, legal)

    in_lexicon = pd.Index(distinct).isin(training.spellings)
    facts |= {
        "words": len(distinct),
        "in_lexicon": int(in_lexicon.sum()),
        "unused_columns": not measures and not rows.annotations.empty,
    }
    settings = {
        "grammar": weighted.source,
        "words": rows.source,
        "lexicon": training.source,
        "seed": seed,
    }
    tables = evaluation_tables(weighted, tested, training, measures, seed)
    return Evaluation(settings, facts, tables)


def hold_out(lexicon: Words, share: float, seed: int) -> tuple[Words, Words]:
    """The words to learn from, and the rest. Large counts are divided between the two."""
    if not 0 < share < 1:
        raise InputError(
            f"The share to hold out is {share:g}. Give one between 0 and 1, such as 0.1."
        )
    rng = np.random.default_rng(check_seed(seed))
    # Sorted, so that the order of the file's lines makes no difference.
    order = np.argsort(lexicon.spellings.astype(str), kind="stable")
    held = np.zeros(len(lexicon))
    if lexicon.counts.mean() < _MOSTLY_DISTINCT:
        n_held = round(share * len(order))
        chosen = rng.permutation(order)[:n_held]
        held[chosen] = lexicon.counts[chosen]
    else:
        held[order] = rng.binomial(lexicon.counts[order].astype(int), share)
    kept = lexicon.counts - held
    if not (held.any() and kept.any()):
        raise InputError(
            f"{lexicon.source}: has too few words to hold out {share:g} of them, and learn from "
            "the rest."
        )
    return _with_counts(lexicon, kept), _with_counts(lexicon, held)


def _with_counts(words: Words, counts: np.ndarray) -> Words:
    return replace(words, counts=counts).subset(counts > 0)


def evaluation_tables(
    grammar: Grammar, words: Words, lexicon: Words, measures: Mapping[str, Measure], seed: int
) -> dict[str, pd.DataFrame]:
    """`evaluation` and `differences`. All figures share resamples, so differences are paired."""
    statistics: dict[tuple[str, str], Statistic] = {}
    for model, verdicts in _verdicts(grammar, words, lexicon).items():
        if verdicts.log_probability is not None:
            statistics["nats", model] = partial(_mean, -verdicts.log_probability)
        for name, measure in measures.items():
            statistics[name, model] = measure(verdicts.score)
    rng = np.random.default_rng(check_seed(seed))
    figures = _bootstrap(statistics, words.counts, rng)

    evaluation = pd.DataFrame({"model": [GRAMMAR, *_ORDERS, "neighbours"]})
    differences = []
    for name in figures.columns.unique(0):
        by_model = figures[name]
        summary = _summary(by_model).reindex(evaluation["model"])
        evaluation[[name, f"{name}_low", f"{name}_high"]] = summary.to_numpy()
        differences.append(_differences(by_model, name))
    return {"evaluation": evaluation, "differences": pd.concat(differences, ignore_index=True)}


def _differences(by_model: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The grammar's figure minus each baseline's, from [resample, model] figures."""
    baselines = by_model.drop(columns=GRAMMAR)
    leads = baselines.rsub(by_model[GRAMMAR], axis=0)
    table = _summary(leads).rename_axis("model").reset_index()
    table.insert(0, "measure", measure)
    return table.rename(columns={"value": "difference"})


def _verdicts(grammar: Grammar, words: Words, lexicon: Words) -> dict[str, _Verdicts]:
    weighed = harmonies(grammar, words)
    found = {GRAMMAR: _Verdicts(-weighed.penalty, weighed.log_probability)}
    for name, order in _ORDERS.items():
        model = kneser_ney(lexicon, order)
        found[name] = _Verdicts(model.log_joint(words), model.log_probabilities(words))
    neighbours = count_neighbours(words, lexicon).astype(float)
    found["neighbours"] = _Verdicts(neighbours, log_probability=None)
    return found


def _measures(rows: Words, word_of_row: np.ndarray, legal: str | None) -> dict[str, Measure]:
    """The measures that the file's ratings and labels allow, over its distinct words."""
    given = read_judgements(rows, legal)
    measures: dict[str, Measure] = {}
    if given.ratings is not None:
        means = pd.Series(given.ratings).groupby(word_of_row).mean()
        measures["spearman"] = partial(judgements.spearman, ratings=means.to_numpy())
    if given.labels is not None:
        measures |= _aucs(rows, word_of_row, given.labels, given.good)
    return measures


def _aucs(
    rows: Words, word_of_row: np.ndarray, labels: np.ndarray, legal_label: str
) -> dict[str, Measure]:
    """Legal words against all others; and if those have several labels, against each."""
    folded = pd.Series(labels).str.casefold()
    present = sorted(set(folded) - {""})
    has_label = {label: np.bincount(word_of_row, folded == label) > 0 for label in present}
    legal = has_label.pop(legal_label.casefold())
    illegal = np.any(list(has_label.values()), axis=0)
    contradicted = (legal & illegal)[word_of_row]
    if contradicted.any():
        word = rows.spellings[contradicted.argmax()]
        raise InputError(
            f"{rows.source}: '{word}' is both '{legal_label}' and not. Keep one label."
        )
    measures: dict[str, Measure] = {"auc": partial(judgements.auc, legal=legal, illegal=illegal)}
    if len(has_label) > 1:
        for label, members in has_label.items():
            measures[f"auc_{label}"] = partial(judgements.auc, legal=legal, illegal=members)
    return measures


def _mean(values: np.ndarray, times: np.ndarray) -> float:
    return times @ values / times.sum()


@np.errstate(invalid="ignore", divide="ignore")  # a resample may lack a label, or have only ties
def _bootstrap(
    statistics: Mapping[tuple[str, str], Statistic], counts: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A column for each measure and model. Row 0 is for the words as they are; then resamples."""
    affordable = _RESAMPLED_WORDS // len(counts)
    resamples = int(np.clip(affordable, _LEAST_RESAMPLES, _RESAMPLES))
    size = max(round(counts.sum()), 1)
    shares = counts / counts.sum()

    def figures(times: np.ndarray) -> list[float]:
        return [statistic(times) for statistic in statistics.values()]

    rows = [figures(counts)]
    for _ in range(resamples):
        times = rng.multinomial(size, shares).astype(float)
        rows.append(figures(times))
    return pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(list(statistics)))


def _summary(figures: pd.DataFrame) -> pd.DataFrame:
    """Each column's value for the words as they are, and its interval over the resamples."""
    resampled = figures.iloc[1:]
    low, high = (resampled.quantile(end) for end in INTERVAL)
    return pd.DataFrame({"value": figures.iloc[0], "low": low, "high": high})
