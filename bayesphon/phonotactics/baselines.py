"""What a grammar is set beside: smoothed n-grams over segments, and neighbourhood density.

A neighbour is one substitution, insertion or deletion away. Words are compared by 64-bit sums of a
random number for each segment in each place, so the time is linear.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon import limits
from bayesphon.phonotactics.words import Words

_USUAL_DISCOUNT = 0.75  # where the counts are too few or too even to estimate one


class NgramModel(NamedTuple):
    """P(c | a, b) is `trigrams[(a, b), c] + backoff[a, b] * bigrams[b, c]`.

    The last symbol is the boundary. Two stand before a word, and one after it.
    """

    trigrams: sparse.csr_array
    backoff: np.ndarray
    bigrams: np.ndarray

    def log_joint(self, words: Words) -> np.ndarray:
        """The log probability of each word among all strings."""
        first, second, third, word = _trigrams(words)
        n_symbols = len(self.bigrams)
        own = self.trigrams[first * n_symbols + second, third]
        backed_off = self.backoff[first, second] * self.bigrams[second, third]
        return np.bincount(word, np.log(own + backed_off))

    def log_probabilities(self, words: Words) -> np.ndarray:
        """Among the strings of its length, as a grammar's are."""
        joint = self.log_joint(words)
        by_length = self._log_length_probabilities(words.lengths.max())
        return joint - by_length[words.lengths]

    def _log_length_probabilities(self, longest: int) -> np.ndarray:
        """Of a string's having 0, 1, ..., `longest` segments."""
        n_symbols = len(self.bigrams)
        entries = self.trigrams.tocoo()
        second = entries.row % n_symbols
        next_pair = second * n_symbols + entries.col

        # Of strings that have not ended yet: the log of their share, and what they end with.
        survival = 0.0
        last_two = np.zeros((n_symbols, n_symbols))
        last_two[-1, -1] = 1.0
        found = []
        for _ in range(longest + 1):
            flow = entries.data * last_two.ravel()[entries.row]
            own = np.bincount(next_pair, flow, n_symbols**2).reshape(last_two.shape)
            backing_off = (last_two * self.backoff).sum(axis=0)
            last_two = own + backing_off[:, None] * self.bigrams

            ended = last_two[:, -1].sum()
            found.append(survival + np.log(ended))
            last_two[:, -1] = 0.0
            going_on = last_two.sum()
            survival += np.log(going_on)
            last_two /= going_on
        return np.array(found)


def kneser_ney(lexicon: Words, order: int) -> NgramModel:
    """The interpolated model of order 1, 2 or 3. Each order's discount is n₁ / (n₁ + 2 n₂)."""
    singles, pairs, triples = _counts(lexicon, order)
    n_symbols = len(lexicon.chart.segments) + 1

    own, rest = _discounted(singles)
    unigrams = own.toarray() + rest / n_symbols
    bigrams = np.tile(unigrams, (n_symbols, 1))
    if order >= 2:
        own, rest = _discounted(pairs)
        bigrams = own.toarray() + rest[:, None] * bigrams
    if order != 3:
        triples = sparse.csr_array(triples.shape)  # with no counts, every context backs off
    own, rest = _discounted(triples)
    return NgramModel(own, rest.reshape(n_symbols, n_symbols), bigrams)


class _Counts(NamedTuple):
    """Each as [context, symbol]."""

    singles: sparse.csr_array
    pairs: sparse.csr_array
    triples: sparse.csr_array


def _counts(lexicon: Words, order: int) -> _Counts:
    """Below the highest order, what counts is the number of different symbols before."""
    n_symbols = len(lexicon.chart.segments) + 1

    def tally(
        amounts: np.ndarray, context: np.ndarray, symbol: np.ndarray, n_contexts: int
    ) -> sparse.csr_array:
        return sparse.csr_array((amounts, (context, symbol)), (n_contexts, n_symbols))

    first, second, third, word = _trigrams(lexicon)
    tokens = lexicon.counts[word]
    triples = tally(tokens, first * n_symbols + second, third, n_symbols**2)
    if order == 3:
        cells = triples.tocoo()
        # Nothing can differ before a word's start, so there the tokens count.
        at_start = cells.row == n_symbols**2 - 1
        amounts = np.where(at_start, cells.data, 1.0)
        pairs = tally(amounts, cells.row % n_symbols, cells.col, n_symbols)
    else:
        pairs = tally(tokens, second, third, n_symbols)
    if order >= 2:
        different_before = (pairs > 0).sum(axis=0).astype(float)
        singles = sparse.csr_array(different_before[None])
    else:
        singles = tally(tokens, np.zeros_like(third), third, 1)
    return _Counts(singles, pairs, triples)


def _discounted(counts: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Each context's discounted shares, and what they leave for the order below."""
    once = (counts.data == 1).sum()
    twice = (counts.data == 2).sum()
    discount = once / (once + 2 * twice) if once and twice else _USUAL_DISCOUNT
    context_totals = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))  # for each entry
    shares = counts.copy()
    shares.data = np.maximum(counts.data - discount, 0) / context_totals
    return shares, 1 - shares.sum(axis=1)


class _Trigrams(NamedTuple):
    """One for each segment of each word, and for its final boundary."""

    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    word: np.ndarray


def _trigrams(words: Words) -> _Trigrams:
    boundary = len(words.chart.segments)
    ends = np.cumsum(words.lengths)
    third = np.insert(words.symbols, ends, boundary).astype(int)
    second = np.roll(third, 1)  # one word's final boundary is the next one's initial boundary
    first = np.where(second == boundary, boundary, np.roll(third, 2))
    word = np.repeat(np.arange(len(words)), words.lengths + 1)
    return _Trigrams(first, second, third, word)


class _Keys(NamedTuple):
    whole: np.ndarray  # [word]
    blanked: np.ndarray  # [segment of a word]: the word with any segment in that place
    shortened: np.ndarray  # [segment of a word]: the word without it
    distinct: np.ndarray  # [segment of a word]: false if leaving out the one before gives the same
    word: np.ndarray  # [segment of a word]


def count_neighbours(words: Words, lexicon: Words) -> np.ndarray:
    """For each word. It is not its own neighbour, and the lexicon's counts play no part."""
    ours = _keys(words)
    theirs = _keys(lexicon)

    def by_word(counts: np.ndarray) -> np.ndarray:
        return np.bincount(ours.word, counts)

    # A word that is in the lexicon matches itself with each of its places blanked.
    self_matches = _occurrences(ours.whole, theirs.whole) * words.lengths
    substituted = by_word(_occurrences(ours.blanked, theirs.blanked)) - self_matches
    deleted = by_word(_occurrences(ours.shortened, theirs.whole) * ours.distinct)
    inserted = _occurrences(ours.whole, theirs.shortened[theirs.distinct])
    return (substituted + deleted + inserted).astype(int)


def _keys(words: Words) -> _Keys:
    """The sums wrap around at 64 bits."""
    blank = len(words.chart.segments)
    rng = np.random.default_rng(0)
    shape = (limits.WORD_LENGTH, blank + 1)
    numbers = rng.integers(2**64, size=shape, dtype=np.uint64)  # [place, symbol]

    ends = np.cumsum(words.lengths)
    starts = ends - words.lengths
    word = np.repeat(np.arange(len(words)), words.lengths)
    place = np.arange(len(word)) - starts[word]

    own = numbers[place, words.symbols]
    whole = np.add.reduceat(own, starts)
    without = whole[word] - own
    # A running total of what changes if a segment moves one place forward. When one is left out,
    # all those after it in its word do so.
    shifts = np.cumsum(numbers[place - 1, words.symbols] - own)
    shifts_at_end = shifts[ends - 1]
    differs_from_last = words.symbols != np.roll(words.symbols, 1)
    return _Keys(
        whole=whole,
        blanked=without + numbers[place, blank],
        shortened=without + shifts_at_end[word] - shifts,
        distinct=(place == 0) | differs_from_last,
        word=word,
    )


def _occurrences(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    among = np.sort(among)
    return np.searchsorted(among, keys, "right") - np.searchsorted(among, keys, "left")
