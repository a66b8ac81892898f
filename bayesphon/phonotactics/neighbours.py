"""Neighbourhood density: how many words of a lexicon are one substitution, insertion or deletion away.

Words are compared by 64-bit sums of a random number for each segment in each place, so the time is linear.
"""

from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.phonotactics.words import Words


class _Keys(NamedTuple):
    whole: np.ndarray  # [word]
    blanked: np.ndarray  # [segment of a word]: the word with any segment in that place
    shortened: np.ndarray  # [segment of a word]: the word without it
    distinct: np.ndarray  # [segment of a word]: false if leaving out the one before gives the same
    word: np.ndarray  # [segment of a word]


def count_neighbours(words: Words, lexicon: Words) -> np.ndarray:
    """For each word. It is not its own neighbour, and the lexicon's counts play no part."""
    ours, theirs = _keys(words), _keys(lexicon)
    itself = _occurrences(ours.whole, theirs.whole)
    substituted = np.bincount(ours.word, _occurrences(ours.blanked, theirs.blanked)) - itself * words.lengths
    deleted = np.bincount(ours.word, _occurrences(ours.shortened, theirs.whole) * ours.distinct)
    inserted = _occurrences(ours.whole, theirs.shortened[theirs.distinct])
    return (substituted + deleted + inserted).astype(int)


def _keys(words: Words) -> _Keys:
    blank = len(words.chart.segments)
    numbers = np.random.default_rng(0).integers(2**64, size=(limits.WORD_LENGTH, blank + 1), dtype=np.uint64)
    word = np.repeat(np.arange(len(words)), words.lengths)
    ends = np.cumsum(words.lengths)
    place = np.arange(len(word)) - (ends - words.lengths)[word]
    own = numbers[place, words.symbols]
    whole = np.add.reduceat(own, ends - words.lengths)
    shifts = np.cumsum(numbers[place - 1, words.symbols] - own)  # what changes if a segment moves one place forward
    without = whole[word] - own
    return _Keys(
        whole=whole,
        blanked=without + numbers[place, blank],
        shortened=without + shifts[ends - 1][word] - shifts,
        distinct=(place == 0) | (words.symbols != np.roll(words.symbols, 1)),
        word=word,
    )


def _occurrences(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    among = np.sort(among)
    return np.searchsorted(among, keys, "right") - np.searchsorted(among, keys, "left")
