"""Using a weighted phonotactic grammar: scores for words, and random words."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import limits
from bayesphon.analyses.weighing import PhonotacticFit, WordSource, twin_sentences
from bayesphon.errors import InputError
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.mode import check_seed
from bayesphon.phonotactics import Grammar, read_words
from bayesphon.phonotactics.automaton import build
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.generation import draw_words
from bayesphon.phonotactics.partition import log_partitions
from bayesphon.results import Result

_DRAWS = 1000
_CHUNK = 2000


class Scores(Result):
    """Words with their penalties, in the table `scores`."""

    kind = "scores"

    def printed(self) -> pd.DataFrame:
        table = self.summary().filter(["word", "penalty", "low", "high", "log_probability", "violations"]).head(20)
        return table.assign(violations=[text if len(text) <= 60 else text[:59] + "…" for text in table["violations"]])

    def findings(self) -> list[str]:
        table = self.tables["scores"]
        worst = table.loc[table["penalty"].idxmax()]
        said = (
            f"Of {len(table):,} words, {(table['violations'] == '').sum():,} violate nothing. The mean penalty is "
            f"{table['penalty'].mean():.2f}, and the worst word is {worst['word']}, at {worst['penalty']:.2f}."
        )
        return [said, *twin_sentences(self.facts["twins"])]


def unwrap_grammar(grammar: Grammar | PhonotacticFit) -> tuple[Grammar, np.ndarray | None]:
    """The weighted grammar, and its posterior draws if it has any."""
    if isinstance(grammar, PhonotacticFit):
        return grammar.grammar, None if grammar.posterior is None else grammar.draws("weight")
    if not isinstance(grammar, Grammar):
        raise InputError("This needs a phonotactic grammar: a result of `weigh` or `learn`, or a grammar file.")
    grammar.known_weights()
    return grammar, None


def score(grammar: Grammar | PhonotacticFit, words: WordSource) -> Scores:
    """Each word's `penalty`, its `log_probability` among words of its length, and the constraints it violates.

    From a posterior, those are at the mean weights, and `low` and `high` bound the penalty.
    """
    grammar, draws = unwrap_grammar(grammar)
    words = read_words(words, grammar.chart)
    automaton, counts = build(grammar.chart, grammar.constraints), violations(grammar.constraints, words)
    log_z = log_partitions(automaton, grammar.weights, int(words.lengths.max()))[words.lengths]
    if not np.isfinite(log_z).all():
        raise InputError(f"{grammar.source}: the weights are too large to compute with. Keep them below about 100.")
    table = pd.DataFrame({"word": words.spellings, "penalty": counts @ grammar.weights})
    if draws is not None:
        table["low"], table["high"] = _intervals(counts, np.ascontiguousarray(draws[:: max(len(draws) // _DRAWS, 1)].T))
    table["log_probability"] = -table["penalty"] - log_z
    table["violations"] = _listed(counts, grammar.names)
    table = pd.concat([table, words.annotations.rename(columns=lambda n: f"given_{n}" if n in table else n)], axis=1)
    return Scores({"grammar": grammar.source, "words": words.source}, {"twins": grammar.chart.twins}, {"scores": table})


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
    return score(grammar, draw_words(weighted, rng.choice(lengths, count, p=shares), rng))


def _intervals(counts: sparse.csr_array, draws: np.ndarray) -> np.ndarray:
    """Central intervals of the penalties, for [constraint, draw] weights."""
    ranks = np.round(np.array(INTERVAL) * (draws.shape[1] - 1)).astype(int)
    single, weights = counts.astype(np.float32), draws.astype(np.float32)  # twice as quick, and far within MC error
    parts = [np.sort(single[i : i + _CHUNK] @ weights)[:, ranks] for i in range(0, counts.shape[0], _CHUNK)]
    return np.concatenate(parts).T.astype(float).round(5)


def _listed(counts: sparse.csr_array, names: list[str]) -> list[str]:
    counts.sort_indices()
    entries = np.array(names, object)[counts.indices]
    for i in np.flatnonzero(counts.data > 1):
        entries[i] += f" ×{counts.data[i]:g}"
    listed, bounds = entries.tolist(), counts.indptr.tolist()
    return ["; ".join(listed[start:stop]) for start, stop in itertools.pairwise(bounds)]
