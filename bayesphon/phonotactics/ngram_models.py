"""Smoothed n-grams over segments, as a baseline for grammars."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.phonotactics.words import Words

_USUAL_DISCOUNT = 0.75  # where the counts are too few or too even to estimate one


class NgramModel(NamedTuple):
    """P(c | a, b) is `trigrams[(a, b), c] + backoff[a, b] * bigrams[b, c]`. Two boundaries stand before a word."""

    trigrams: sparse.csr_array
    backoff: np.ndarray
    bigrams: np.ndarray

    def log_joint(self, words: Words) -> np.ndarray:
        """The log probability of each word among all strings."""
        first, second, third, word = _trigrams(words)
        own = self.trigrams[first * len(self.bigrams) + second, third]
        return np.bincount(word, np.log(own + self.backoff[first, second] * self.bigrams[second, third]))

    def log_probabilities(self, words: Words) -> np.ndarray:
        """Among the strings of its length, as a grammar's are."""
        return self.log_joint(words) - self._log_length_probabilities(words.lengths.max())[words.lengths]

    def _log_length_probabilities(self, longest: int) -> np.ndarray:
        count = len(self.bigrams)
        entries = self.trigrams.tocoo()
        targets = entries.row % count * count + entries.col
        last_two = np.zeros((count, count))
        last_two[-1, -1] = 1.0
        found = []
        survival = 0.0
        for _ in range(longest + 1):
            own = np.bincount(targets, entries.data * last_two.ravel()[entries.row], count**2).reshape(count, count)
            last_two = own + (last_two * self.backoff).sum(axis=0)[:, None] * self.bigrams
            found.append(survival + np.log(last_two[:, -1].sum()))
            last_two[:, -1] = 0.0
            survival += np.log(last_two.sum())
            last_two /= last_two.sum()
        return np.array(found)


def kneser_ney(lexicon: Words, order: int) -> NgramModel:
    """The interpolated model of order 1, 2 or 3, with the discount n₁ / (n₁ + 2 n₂) at each order."""
    count = len(lexicon.chart.segments) + 1
    first, second, third, word = _trigrams(lexicon)
    tokens = lexicon.counts[word]
    triples = sparse.csr_array((tokens, (first * count + second, third)), (count**2, count))
    pairs = sparse.csr_array((tokens, (second, third)), (count, count))
    singles = sparse.csr_array((tokens, (np.zeros_like(third), third)), (1, count))
    if order == 3:  # below the highest order, what counts is the number of different symbols before
        cells = triples.tocoo()
        before = np.where(cells.row == count**2 - 1, cells.data, 1.0)  # nothing can differ before a word's start
        pairs = sparse.csr_array((before, (cells.row % count, cells.col)), (count, count))
    if order >= 2:
        singles = sparse.csr_array((pairs > 0).sum(axis=0).astype(float)[None])

    own, rest = _discounted(singles)
    bigrams = np.tile(own.toarray() + rest / count, (count, 1))
    if order >= 2:
        own, rest = _discounted(pairs)
        bigrams = own.toarray() + rest[:, None] * bigrams
    own, rest = _discounted(triples if order == 3 else sparse.csr_array(triples.shape))
    return NgramModel(own, rest.reshape(count, count), bigrams)


def _discounted(counts: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Each context's discounted shares, and what they leave for the order below."""
    once, twice = (counts.data == 1).sum(), (counts.data == 2).sum()
    discount = once / (once + 2 * twice) if once and twice else _USUAL_DISCOUNT
    shares = counts.copy()
    shares.data = np.maximum(counts.data - discount, 0) / np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    return shares, 1 - shares.sum(axis=1)


class _Trigrams(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    word: np.ndarray


def _trigrams(words: Words) -> _Trigrams:
    boundary = len(words.chart.segments)
    third = np.insert(words.symbols, np.cumsum(words.lengths), boundary).astype(int)
    second = np.roll(third, 1)
    first = np.where(second == boundary, boundary, np.roll(third, 2))
    return _Trigrams(first, second, third, np.repeat(np.arange(len(words)), words.lengths + 1))
