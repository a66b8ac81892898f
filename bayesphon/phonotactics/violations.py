"""Violations in given words.

One # pads each end, overlapping matches all count, and a tier drops other segments.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.grammar import Constraint, without_variables
from bayesphon.phonotactics.words import Words


def ngrams(words: Words, tier: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Every n-gram on a tier as a row of symbols, and the word that each comes from."""
    chart = words.chart
    boundary = len(chart.segments)
    word = np.repeat(np.arange(len(words), dtype=np.int32), words.lengths + 2)
    padded = np.full(len(word), boundary, np.int16)
    padded[_padded_places(words)] = words.symbols

    (on_tier,) = chart.matrix([chart.tiers[tier].members])
    visible = on_tier[padded]
    word = word[visible]
    padded = padded[visible]

    # An n-gram's first and last symbols must be in the same word.
    n_windows = max(len(word) - length + 1, 0)
    starts = np.flatnonzero(word[:n_windows] == word[length - 1 :])
    grams = np.column_stack([padded[starts + i] for i in range(length)])
    return grams, word[starts]


def violations(constraints: Sequence[Constraint], words: Words) -> sparse.csr_array:
    """A sparse [word, constraint] array of counts. Each distinct n-gram is matched only once."""
    chart = words.chart
    plain, owner = without_variables(constraints)
    by_tier_and_length: dict[tuple[str, int], list[int]] = {}
    for position, constraint in enumerate(plain):
        key = (constraint.tier, len(constraint.sets))
        by_tier_and_length.setdefault(key, []).append(position)

    total = sparse.csr_array((len(words), len(constraints)))
    for (tier, length), positions in by_tier_and_length.items():
        grams, word = ngrams(words, tier, length)
        kind, distinct = _distinct(grams, len(chart.segments) + 1)
        n_kinds = distinct.shape[1]

        hits = [_matching(plain[position], distinct, chart) for position in positions]
        hit_kind = np.concatenate(hits)
        hit_constraint = np.repeat(owner[positions], list(map(len, hits)))
        matches = _tally(hit_kind, hit_constraint, (n_kinds, len(constraints)))
        total += _tally(word, kind, (len(words), n_kinds)) @ matches
    return total


def _padded_places(words: Words) -> np.ndarray:
    """Where each segment stands, once every word has a boundary at each end."""
    boundaries_before = 2 * np.arange(len(words)) + 1
    return np.arange(len(words.symbols)) + np.repeat(boundaries_before, words.lengths)


def _distinct(grams: np.ndarray, n_symbols: int) -> tuple[np.ndarray, np.ndarray]:
    """A number for each n-gram's kind, and the kinds' symbols as [place, kind]."""
    n_grams, length = grams.shape
    kind = np.zeros(n_grams, np.int64)
    for column in grams.T:
        kind, _ = pd.factorize(kind * n_symbols + column)
    n_kinds = kind.max(initial=-1) + 1
    distinct = np.zeros((length, n_kinds), np.int16)
    distinct[:, kind] = grams.T
    return kind, distinct


def _matching(constraint: Constraint, distinct: np.ndarray, chart: Chart) -> np.ndarray:
    """The kinds of n-gram that the constraint bans."""
    classes = chart.matrix(constraint.sets)  # [place, symbol]
    fits = np.take_along_axis(classes, distinct, axis=1)  # [place, kind]
    return np.flatnonzero(fits.all(axis=0))


def _tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How many times each cell is named."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
