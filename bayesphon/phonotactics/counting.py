"""Violations in given words. One # pads each end, overlapping matches all count, and a tier drops other segments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.phonotactics.grammar import Constraint, without_variables
from bayesphon.phonotactics.words import Words


def ngrams(words: Words, tier: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Every n-gram on a tier as a row of symbols, and the word that each comes from."""
    chart = words.chart
    word = np.repeat(np.arange(len(words), dtype=np.int32), words.lengths + 2)
    padded = np.full(len(word), len(chart.segments), np.int16)
    padded[np.arange(len(words.symbols)) + 2 * np.repeat(np.arange(len(words)), words.lengths) + 1] = words.symbols
    visible = chart.matrix([chart.tiers[tier].members])[0][padded]
    word, padded = word[visible], padded[visible]
    starts = np.flatnonzero(word[: max(len(word) - length + 1, 0)] == word[length - 1 :])
    return np.column_stack([padded[starts + i] for i in range(length)]), word[starts]


def violations(constraints: Sequence[Constraint], words: Words) -> sparse.csr_array:
    """A sparse [word, constraint] array of counts. Each distinct n-gram is matched only once."""
    total = sparse.csr_array((len(words), len(constraints)))
    constraints, owner = without_variables(constraints)
    kinds: dict[tuple[str, int], list[int]] = {}
    for position, constraint in enumerate(constraints):
        kinds.setdefault((constraint.tier, len(constraint.sets)), []).append(position)
    for (tier, length), positions in kinds.items():
        grams, word = ngrams(words, tier, length)
        kind = np.zeros(len(grams), np.int64)
        for column in grams.T:
            kind = pd.factorize(kind * (len(words.chart.segments) + 1) + column)[0]
        distinct = np.zeros((length, kind.max(initial=-1) + 1), np.int16)
        distinct[:, kind] = grams.T
        hits = [
            np.flatnonzero(np.take_along_axis(words.chart.matrix(constraints[k].sets), distinct, axis=1).all(axis=0))
            for k in positions
        ]
        cells = np.concatenate(hits), np.repeat(owner[positions], list(map(len, hits)))
        matches = sparse.csr_array((np.ones(len(cells[0])), cells), (distinct.shape[1], total.shape[1]))
        total += sparse.csr_array((np.ones(len(word)), (word, kind)), (len(words), distinct.shape[1])) @ matches
    return total
