"""A phonotactic grammar beside its baselines, on words that it has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.analyses import judgements
from bayesphon.analyses.evaluation_findings import GRAMMAR, evaluation_sentences
from bayesphon.analyses.judgements import Statistic, read_judgements
from bayesphon.analyses.scoring import baseline_lexicon, harmonies, unwrap_grammar
from bayesphon.analyses.weighing import PhonotacticFit, WordSource
from bayesphon.errors import InputError, counted
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.mode import check_seed
from bayesphon.phonotactics import Grammar, Words, read_words
from bayesphon.phonotactics.frequencies import baseline_sentences
from bayesphon.phonotactics.neighbours import count_neighbours
from bayesphon.phonotactics.ngram_models import kneser_ney
from bayesphon.results import Result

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
    """How well a grammar and its baselines predict some words, in the tables `evaluation` and `differences`."""

    kind = "evaluation"

    def findings(self) -> list[str]:
        said = evaluation_sentences(self.tables, counted(self.facts["words"], "word"))
        if self.facts["in_lexicon"]:
            said.append(
                f"The lexicon has {self.facts['in_lexicon']:,} of these words. Their cost is no test of a model that "
                "was fitted to them."
            )
        if self.facts["unused_columns"]:
            said.append("For a correlation or an AUC, head a column of the words' file 'rating' or 'label'.")
        return said + baseline_sentences(self.facts)


def evaluate(
    grammar: Grammar | PhonotacticFit,
    words: WordSource,
    lexicon: WordSource,
    *,
    legal: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Compare a grammar with Kneser-Ney n-grams and neighbourhood density, with bootstrap intervals over words.

    Args:
        grammar: A weighted grammar, or a result of `learn` or `weigh`.
        words: Words to test on. A column `rating` adds Spearman's correlation, and a column `label` the AUC. A word
            that has several rows counts once, with its mean rating.
        lexicon: What the baselines are fitted to: the words that the grammar was learned from.
        legal: The label of legal words, if it is not a usual one such as "legal" or "grammatical".
        seed: For the bootstrap.
    """
    weighted = unwrap_grammar(grammar)[0]
    rows = read_words(words, weighted.chart)
    training, facts = baseline_lexicon(grammar, lexicon, weighted.chart)
    word, distinct = pd.factorize(rows.spellings)
    tested = rows.subset(~pd.Index(word).duplicated())
    tested = replace(tested, counts=np.ones(len(tested)))
    measures = _measures(rows, word, legal)
    facts |= {
        "words": len(distinct),
        "in_lexicon": int(pd.Index(distinct).isin(training.spellings).sum()),
        "unused_columns": not measures and not rows.annotations.empty,
    }
    settings = {"grammar": weighted.source, "words": rows.source, "lexicon": training.source, "seed": seed}
    return Evaluation(settings, facts, evaluation_tables(weighted, tested, training, measures, seed))


def hold_out(lexicon: Words, share: float, seed: int) -> tuple[Words, Words]:
    """The words to learn from, and the rest. Where counts are large, each is divided between the two."""
    if not 0 < share < 1:
        raise InputError(f"The share to hold out is {share:g}. Give one between 0 and 1, such as 0.1.")
    rng = np.random.default_rng(check_seed(seed))
    order = np.argsort(lexicon.spellings.astype(str), kind="stable")
    held = np.zeros(len(lexicon))
    if lexicon.counts.mean() < _MOSTLY_DISTINCT:
        chosen = rng.permutation(order)[: round(share * len(order))]
        held[chosen] = lexicon.counts[chosen]
    else:
        held[order] = rng.binomial(lexicon.counts[order].astype(int), share)
    kept = lexicon.counts - held
    if not (held.any() and kept.any()):
        raise InputError(f"{lexicon.source}: has too few words to hold out {share:g} of them, and learn from the rest.")
    return replace(lexicon, counts=kept).subset(kept > 0), replace(lexicon, counts=held).subset(held > 0)


def evaluation_tables(
    grammar: Grammar, words: Words, lexicon: Words, measures: Mapping[str, Measure], seed: int
) -> dict[str, pd.DataFrame]:
    """`evaluation` and `differences`. Every figure is worked out on the same resamples, so differences are paired."""
    statistics: dict[tuple[str, str], Statistic] = {}
    for model, verdicts in _verdicts(grammar, words, lexicon).items():
        if verdicts.log_probability is not None:
            statistics["nats", model] = partial(_mean, -verdicts.log_probability)
        statistics |= {(name, model): measure(verdicts.score) for name, measure in measures.items()}
    figures = _bootstrap(statistics, words.counts, np.random.default_rng(check_seed(seed)))

    evaluation = pd.DataFrame({"model": [GRAMMAR, *_ORDERS, "neighbours"]})
    differences = []
    for name in figures.columns.unique(0):
        summary = _summary(figures[name]).reindex(evaluation["model"])
        evaluation[[name, f"{name}_low", f"{name}_high"]] = summary.to_numpy()
        leads = figures[name].drop(columns=GRAMMAR).rsub(figures[name][GRAMMAR], axis=0)
        differences.append(_summary(leads).rename_axis("model").reset_index().assign(measure=name))
    columns = ["measure", "model", "difference", "low", "high"]
    table = pd.concat(differences, ignore_index=True).rename(columns={"value": "difference"})[columns]
    return {"evaluation": evaluation, "differences": table}


def _verdicts(grammar: Grammar, words: Words, lexicon: Words) -> dict[str, _Verdicts]:
    weighed = harmonies(grammar, words)
    found = {GRAMMAR: _Verdicts(-weighed.penalty, weighed.log_probability)}
    for name, order in _ORDERS.items():
        model = kneser_ney(lexicon, order)
        found[name] = _Verdicts(model.log_joint(words), model.log_probabilities(words))
    return found | {"neighbours": _Verdicts(count_neighbours(words, lexicon).astype(float), None)}


def _measures(rows: Words, word: np.ndarray, legal: str | None) -> dict[str, Measure]:
    """`word` numbers each row's word."""
    given = read_judgements(rows, legal)
    found: dict[str, Measure] = {}
    if given.ratings is not None:
        means = pd.Series(given.ratings).groupby(word).mean().to_numpy()
        found["spearman"] = partial(judgements.spearman, ratings=means)
    if given.labels is not None:
        labels = pd.Series(given.labels).str.casefold()
        has = {label: np.bincount(word, labels == label) > 0 for label in sorted(set(labels) - {""})}
        good = has.pop(given.good.casefold())
        bad = np.any(list(has.values()), axis=0)
        for both in np.flatnonzero((good & bad)[word])[:1]:
            raise InputError(f"{rows.source}: '{rows.spellings[both]}' is both '{given.good}' and not. Keep one label.")
        found["auc"] = partial(judgements.auc, legal=good, illegal=bad)
        if len(has) > 1:
            found |= {f"auc_{label}": partial(judgements.auc, legal=good, illegal=has[label]) for label in has}
    return found


def _mean(values: np.ndarray, times: np.ndarray) -> float:
    return times @ values / times.sum()


@np.errstate(invalid="ignore", divide="ignore")  # a resample may lack a label, or have only ties
def _bootstrap(
    statistics: Mapping[tuple[str, str], Statistic], counts: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A column for each measure and model. Row 0 is for the words as they are, and the others for resamples."""
    resamples = int(np.clip(_RESAMPLED_WORDS // len(counts), _LEAST_RESAMPLES, _RESAMPLES))
    rows = []
    times = counts
    for _ in range(resamples + 1):
        rows.append([statistic(times) for statistic in statistics.values()])
        times = rng.multinomial(max(round(counts.sum()), 1), counts / counts.sum()).astype(float)
    return pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(list(statistics)))


def _summary(figures: pd.DataFrame) -> pd.DataFrame:
    low, high = (figures.iloc[1:].quantile(end) for end in INTERVAL)
    return pd.DataFrame({"value": figures.iloc[0], "low": low, "high": high})
