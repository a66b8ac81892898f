"""Neighbourhood density: how many words of a lexicon are one edit away.

An edit is a substitution, an insertion or a deletion. Words are compared by 64-bit sums of a random
number for each segment in each place, so the time is linear.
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
