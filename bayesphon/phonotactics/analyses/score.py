"""Using a weighted phonotactic grammar: scores for words, and random words."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.mode.search import check_seed
from bayesphon.phonotactics.analyses.findings import twin_sentences
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.phonotactics.analyses.weigh import WordSource, reading_of
from bayesphon.phonotactics.automaton.generation import draw_words
from bayesphon.phonotactics.automaton.partition import log_partitions
from bayesphon.phonotactics.automaton.states import build
from bayesphon.phonotactics.baselines import count_neighbours, kneser_ney
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.frequencies import baseline_sentences, read_counts_as
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import GRAMMAR, MODEL
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words, read_lexicon, read_words
from bayesphon.results import Result
from bayesphon.results.parts import Drawing, Section, Table

_DRAWS = 1000  # the draws behind an interval are thinned to no fewer than this
_CHUNK = 2000  # words whose penalties under all those draws are held at once
_PRINTED_WORDS = 20
_PRINTED_WIDTH = 60  # characters of a word's violations
_SCORES = (
    "A penalty is the weighted sum of a word's violations. The log probability is among words of "
    "its length."
)


class Scores(Result):
    """Words with their penalties, in the table `scores`; and from `score`, their `violations`."""

    kind = "scores"
    title = "Scored words"
    command = "score"
    captions: ClassVar[Mapping[str, str]] = {
        "scores": "Each word's penalty, and its log probability given its length.",
        "violations": "",
    }

    def printed(self) -> pd.DataFrame:
        """The first words, with long lists of violations cut short."""
        table = self.summary().loc[:, :"violations"].head(_PRINTED_WORDS)
        return table.assign(violations=[_shortened(text) for text in table["violations"]])

    def findings(self) -> list[str]:
        """Sentences on how many words violate nothing, and on which is the worst."""
        said = [_penalty_sentence(self.tables["scores"])]
        if self.facts.get("no_matrix"):
            said.append(
                f"There is no violations.csv, since it would have over {limits.CELLS:,} cells. "
                "Score fewer at a time."
            )
        return said + baseline_sentences(self.facts) + twin_sentences(self.facts["twins"])

    def methods(self) -> list[str]:
        table = self.tables["scores"]
        said = [f"We scored {counted(len(table), 'word')} with {GRAMMAR}.", MODEL]
        said.append("A word's penalty is the weighted sum of its violations.")
        if "low" in table:
            said.append("Penalties are at the posterior mean weights, with central 95% intervals.")
        if "neighbours" in table:
            said.append(
                "Neighbours are the lexicon's words at an edit distance of 1, and the bigram model "
                "had interpolated Kneser–Ney smoothing."
            )
        return said

    def sections(self) -> list[Section]:
        picture = Drawing("penalties", "How the penalties are spread.")
        table = Table(self.tables["scores"], "scores", folded=False)
        return [Section("Scores", [_SCORES, picture, table])]


class GeneratedWords(Scores):
    """Random words from a grammar, with their penalties, in the table `scores`."""

    command = "generate"
    captions: ClassVar[Mapping[str, str]] = {"scores": Scores.captions["scores"]}


def _penalty_sentence(table: pd.DataFrame) -> str:
    worst = table.loc[table["penalty"].idxmax()]
    if len(table) == 1:
        return f"The word {worst['word']} has a penalty of {worst['penalty']:.2f}."
    clean = (table["violations"] == "").sum()
    verb = "violates" if clean == 1 else "violate"
    mean = table["penalty"].mean()
    return (
        f"Of {len(table):,} words, {clean:,} {verb} nothing. The mean penalty is "
        f"{mean:.2f}, and the worst word is {worst['word']}, at {worst['penalty']:.2f}."
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _PRINTED_WIDTH else text[: _PRINTED_WIDTH - 1] + "…"


def unwrap_grammar(grammar: Grammar | PhonotacticFit) -> tuple[Grammar, np.ndarray | None]:
    """The weighted grammar, and its posterior draws if it has any."""
    if isinstance(grammar, PhonotacticFit):
        draws = None if grammar.posterior is None else grammar.draws("weight")
        return grammar.grammar, draws
    if not isinstance(grammar, Grammar):
        raise InputError(
            "This needs a phonotactic grammar: a result of `weigh` or `learn`, or a grammar file."
        )
    grammar.known_weights()  # refuses a grammar that has none
    return grammar, None


class Harmonies(NamedTuple):
    """What a grammar makes of some words."""

    violations: sparse.csr_array  # [word, constraint]
    penalty: np.ndarray
    log_probability: np.ndarray  # among words of its length


def harmonies(grammar: Grammar, words: Words) -> Harmonies:
    automaton = build(grammar.chart, grammar.constraints)
    by_length = log_partitions(automaton, grammar.weights, int(words.lengths.max()))
    log_z = by_length[words.lengths]
    if not np.isfinite(log_z).all():
        raise InputError(
            f"{grammar.source}: the weights are too large to compute with. Keep them below about "
            "100."
        )
    counts = violations(grammar.constraints, words)
    penalty = counts @ grammar.weights
    return Harmonies(counts, penalty, -penalty - log_z)


def baseline_lexicon(
    grammar: Grammar | PhonotacticFit, lexicon: WordSource, chart: Chart
) -> tuple[Words, dict[str, Any]]:
    """A lexicon, with its counts read as they were for the grammar; and the facts about those."""
    return read_counts_as(read_lexicon(lexicon, chart), reading_of(grammar, "auto"))


def score(
    grammar: Grammar | PhonotacticFit, words: WordSource, *, lexicon: WordSource | None = None
) -> Scores:
    """Say how bad a grammar finds each word, and why.

    Args:
        grammar: A weighted grammar, or a result of `weigh` or `learn`.
        words: A file or a list of words. Any other columns are kept.
        lexicon: Real words, for two baselines: a word's `neighbours` among them, and `bigram`, its
            log probability among words of its length under their Kneser-Ney bigrams.

    Returns:
        `Scores`. Its table `scores` has each word's `penalty`, its `log_probability` among words of
        its length, and its `violations`. From a posterior, those are at the mean weights, and `low`
        and `high` bound the penalty. The table `violations` has a column for each constraint.

    Example, after `bayesphon example phonotactics phonotactics`:
        >>> chart = bp.read_features("phonotactics/features.txt", "phonotactics/tiers.txt")
        >>> grammar = bp.read_grammar("phonotactics/grammar.txt", chart)
        >>> scores = bp.score(grammar, ["l a m b o", "l a m p o"])
        >>> scores.summary()[["word", "penalty", "violations"]]
                word  penalty         violations
        0  l a m b o      0.0
        1  l a m p o      2.0  *[+nasal][-voice]
    """
    return _scores(grammar, words, lexicon, matrix=True)


def _scores(
    fit: Grammar | PhonotacticFit, source: WordSource, lexicon: WordSource | None, *, matrix: bool
) -> Scores:
    grammar, draws = unwrap_grammar(fit)
    words = read_words(source, grammar.chart)
    counts, penalty, log_probability = harmonies(grammar, words)
    settings = {"grammar": grammar.source, "words": words.source}
    facts: dict[str, Any] = {"twins": grammar.chart.twins}

    table = pd.DataFrame({"word": words.spellings, "penalty": penalty})
    if draws is not None:
        table["low"], table["high"] = _intervals(counts, draws)
    table["log_probability"] = log_probability
    if lexicon is not None:
        known, reading = baseline_lexicon(fit, lexicon, grammar.chart)
        table["neighbours"] = count_neighbours(words, known)
        table["bigram"] = kneser_ney(known, 2).log_probabilities(words)
        settings["lexicon"] = known.source
        facts |= reading
    table["violations"] = listed(counts, grammar.names)
    clashes = {name: f"given_{name}" for name in table.columns}
    annotations = words.annotations.rename(columns=clashes)
    tables = {"scores": pd.concat([table, annotations], axis=1)}

    if matrix and len(words) * len(grammar) > limits.CELLS:
        facts["no_matrix"] = True
    elif matrix:
        tables["violations"] = pd.DataFrame(counts.astype(np.int8).toarray(), columns=grammar.names)
        tables["violations"].insert(0, "word", words.spellings)
    return Scores(settings, facts, tables)


def generate(
    grammar: Grammar | PhonotacticFit,
    count: int,
    *,
    length: int | Sequence[int] | None = None,
    seed: int = 0,
) -> GeneratedWords:
    """Draw random words, exactly as probable as the grammar makes them, and score them.

    Args:
        grammar: A weighted grammar, or a result of `weigh` or `learn`.
        count: How many words.
        length: One length, or several to choose among. A fitted grammar has its lexicon's lengths
            by default.
        seed: The same seed gives the same words.

    Returns:
        `GeneratedWords`, whose table `scores` has the words as `score` would give them.
    """
    rng = np.random.default_rng(check_seed(seed))
    weighted, _ = unwrap_grammar(grammar)
    if length is not None:
        lengths = np.atleast_1d(length)
        shares = None
    elif isinstance(grammar, PhonotacticFit):
        lengths = grammar.tables["lengths"]["length"].to_numpy()
        totals = grammar.tables["lengths"]["words"].to_numpy()
        shares = totals / totals.sum()
    else:
        raise InputError(
            "A grammar file does not say how long words are. Give a length (--length)."
        )
    if count < 1 or lengths.min() < 1:
        raise InputError("The number of words and their length must both be at least 1.")
    limits.check_limit("The request", "words", count, limits.WORDS, "Ask for fewer.")
    limits.check_limit(
        "The request", "segments", lengths.max(), limits.WORD_LENGTH, "Ask for shorter words."
    )
    chosen_lengths = rng.choice(lengths, count, p=shares)
    words = draw_words(weighted, chosen_lengths, rng)
    scored = _scores(grammar, words, lexicon=None, matrix=False)
    return GeneratedWords(scored.settings, scored.facts, scored.tables)


def _intervals(counts: sparse.csr_array, draws: np.ndarray) -> np.ndarray:
    """Central intervals of the penalties as [end, word], from [draw, constraint] weights."""
    step = max(len(draws) // _DRAWS, 1)
    draws = draws[::step]
    ranks = np.round(np.array(INTERVAL) * (len(draws) - 1)).astype(int)
    # Single precision is twice as quick, and far within Monte Carlo error.
    counts = counts.astype(np.float32)
    weights = np.ascontiguousarray(draws.T, np.float32)
    parts = []
    for start in range(0, counts.shape[0], _CHUNK):
        penalties = counts[start : start + _CHUNK] @ weights  # [word, draw]
        penalties.sort(axis=1)
        parts.append(penalties[:, ranks])
    return np.concatenate(parts).T.astype(float).round(5)


def listed(counts: sparse.csr_array, names: list[str]) -> list[str]:
    """Each word's violations, as text."""
    counts.sort_indices()
    entries = np.array(names, object)[counts.indices]
    for repeated in np.flatnonzero(counts.data > 1):
        entries[repeated] += f" ×{counts.data[repeated]:g}"
    texts = entries.tolist()
    bounds = counts.indptr.tolist()
    return ["; ".join(texts[start:stop]) for start, stop in itertools.pairwise(bounds)]
