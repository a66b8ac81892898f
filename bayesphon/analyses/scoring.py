"""Using a weighted phonotactic grammar: scores for words, and random words."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import limits
from bayesphon.analyses.weighing import PhonotacticFit, WordSource, reading_of, twin_sentences
from bayesphon.errors import InputError
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.mode import check_seed
from bayesphon.phonotactics import Chart, Grammar, Words, read_lexicon, read_words
from bayesphon.phonotactics.automaton import build
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.frequencies import baseline_sentences, read_counts_as
from bayesphon.phonotactics.generation import draw_words
from bayesphon.phonotactics.neighbours import count_neighbours
from bayesphon.phonotactics.ngram_models import kneser_ney
from bayesphon.phonotactics.partition import log_partitions
from bayesphon.results import Result

_DRAWS = 1000
_CHUNK = 2000


class Scores(Result):
    """Words with their penalties, in the table `scores`; and from `score`, their `violations`."""

    kind = "scores"

    def printed(self) -> pd.DataFrame:
        table = self.summary().loc[:, :"violations"].head(20)
        return table.assign(violations=[text if len(text) <= 60 else text[:59] + "…" for text in table["violations"]])

    def findings(self) -> list[str]:
        table = self.tables["scores"]
        worst = table.loc[table["penalty"].idxmax()]
        said = (
            f"Of {len(table):,} words, {(table['violations'] == '').sum():,} violate nothing. The mean penalty is "
            f"{table['penalty'].mean():.2f}, and the worst word is {worst['word']}, at {worst['penalty']:.2f}."
        )
        too_large = (
            f"There is no violations.csv, since it would have over {limits.CELLS:,} cells. Score fewer at a time."
        )
        notes = [too_large] if self.facts.get("no_matrix") else []
        return [said, *notes, *baseline_sentences(self.facts), *twin_sentences(self.facts["twins"])]


def unwrap_grammar(grammar: Grammar | PhonotacticFit) -> tuple[Grammar, np.ndarray | None]:
    """The weighted grammar, and its posterior draws if it has any."""
    if isinstance(grammar, PhonotacticFit):
        return grammar.grammar, None if grammar.posterior is None else grammar.draws("weight")
    if not isinstance(grammar, Grammar):
        raise InputError("This needs a phonotactic grammar: a result of `weigh` or `learn`, or a grammar file.")
    grammar.known_weights()
    return grammar, None


class Harmonies(NamedTuple):
    """What a grammar makes of some words."""

    violations: sparse.csr_array  # [word, constraint]
    penalty: np.ndarray
    log_probability: np.ndarray  # among words of its length


def harmonies(grammar: Grammar, words: Words) -> Harmonies:
    automaton = build(grammar.chart, grammar.constraints)
    log_z = log_partitions(automaton, grammar.weights, int(words.lengths.max()))[words.lengths]
    if not np.isfinite(log_z).all():
        raise InputError(f"{grammar.source}: the weights are too large to compute with. Keep them below about 100.")
    counts = violations(grammar.constraints, words)
    penalty = counts @ grammar.weights
    return Harmonies(counts, penalty, -penalty - log_z)


def baseline_lexicon(
    grammar: Grammar | PhonotacticFit, lexicon: WordSource, chart: Chart
) -> tuple[Words, dict[str, Any]]:
    """A lexicon, with its counts read as they were for the grammar."""
    return read_counts_as(read_lexicon(lexicon, chart), reading_of(grammar, "auto"))


def score(grammar: Grammar | PhonotacticFit, words: WordSource, *, lexicon: WordSource | None = None) -> Scores:
    """Each word's `penalty`, its `log_probability` among words of its length, and the constraints it violates.

    From a posterior, those are at the mean weights, and `low` and `high` bound the penalty. The table `violations` has
    a column for each constraint. A `lexicon` adds each word's `neighbours` in it, and `bigram`, its log probability
    among words of its length under that lexicon's Kneser-Ney bigrams.
    """
    return _scores(grammar, words, lexicon, matrix=True)


def _scores(fit: Grammar | PhonotacticFit, source: WordSource, lexicon: WordSource | None, *, matrix: bool) -> Scores:
    grammar, draws = unwrap_grammar(fit)
    words = read_words(source, grammar.chart)
    counts, penalty, log_probability = harmonies(grammar, words)
    settings = {"grammar": grammar.source, "words": words.source}
    facts: dict[str, Any] = {"twins": grammar.chart.twins}
    table = pd.DataFrame({"word": words.spellings, "penalty": penalty})
    if draws is not None:
        table["low"], table["high"] = _intervals(counts, np.ascontiguousarray(draws[:: max(len(draws) // _DRAWS, 1)].T))
    table["log_probability"] = log_probability
    if lexicon is not None:
        known, reading = baseline_lexicon(fit, lexicon, grammar.chart)
        table["neighbours"] = count_neighbours(words, known)
        table["bigram"] = kneser_ney(known, 2).log_probabilities(words)
        settings["lexicon"] = known.source
        facts |= reading
    table["violations"] = listed(counts, grammar.names)
    table = pd.concat([table, words.annotations.rename(columns=lambda n: f"given_{n}" if n in table else n)], axis=1)
    tables = {"scores": table}
    if matrix and len(words) * len(grammar) > limits.CELLS:
        facts["no_matrix"] = True
    elif matrix:
        tables["violations"] = pd.DataFrame(counts.astype(np.int8).toarray(), columns=grammar.names)
        tables["violations"].insert(0, "word", words.spellings)
    return Scores(settings, facts, tables)


def generate(
    grammar: Grammar | PhonotacticFit, count: int, *, length: int | Sequence[int] | None = None, seed: int = 0
) -> Scores:
    """Draw random words, exactly as probable as the grammar makes them, and score them.

    `length` is one length, or several to choose among. A fitted grammar has its lexicon's lengths by default.
    """
    rng, weighted = np.random.default_rng(check_seed(seed)), unwrap_grammar(grammar)[0]
    if length is not None:
        lengths, shares = np.atleast_1d(length), None
    elif isinstance(grammar, PhonotacticFit):
        lengths, totals = (grammar.tables["lengths"][column].to_numpy() for column in ("length", "words"))
        shares = totals / totals.sum()
    else:
        raise InputError("A grammar file does not say how long words are. Give a length (--length).")
    if count < 1 or lengths.min() < 1:
        raise InputError("The number of words and their length must both be at least 1.")
    limits.check_limit("The request", "words", count, limits.WORDS, "Ask for fewer.")
    limits.check_limit("The request", "segments", lengths.max(), limits.WORD_LENGTH, "Ask for shorter words.")
    return _scores(grammar, draw_words(weighted, rng.choice(lengths, count, p=shares), rng), None, matrix=False)


def _intervals(counts: sparse.csr_array, draws: np.ndarray) -> np.ndarray:
    """Central intervals of the penalties, for [constraint, draw] weights."""
    ranks = np.round(np.array(INTERVAL) * (draws.shape[1] - 1)).astype(int)
    single, weights = counts.astype(np.float32), draws.astype(np.float32)  # twice as quick, and far within MC error
    parts = [np.sort(single[i : i + _CHUNK] @ weights)[:, ranks] for i in range(0, counts.shape[0], _CHUNK)]
    return np.concatenate(parts).T.astype(float).round(5)


def listed(counts: sparse.csr_array, names: list[str]) -> list[str]:
    """Each word's violations, as text."""
    counts.sort_indices()
    entries = np.array(names, object)[counts.indices]
    for i in np.flatnonzero(counts.data > 1):
        entries[i] += f" ×{counts.data[i]:g}"
    texts, bounds = entries.tolist(), counts.indptr.tolist()
    return ["; ".join(texts[start:stop]) for start, stop in itertools.pairwise(bounds)]
