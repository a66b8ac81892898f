"""Controls: words that differ from a violator in one segment or two, and in the violations of just one constraint."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.phonotactics import Chart, Grammar, Words
from bayesphon.phonotactics.counting import violations


class Controls(NamedTuple):
    violator: np.ndarray  # [control]: its row among the violators
    words: np.ndarray  # [control, place]
    obstacles: np.ndarray  # [constraint]: for how many violators with no control it spoils one of the nearest misses


def as_words(rows: np.ndarray, chart: Chart) -> Words:
    """[word, place] segments as words with no spellings."""
    count, length = rows.shape
    return Words.unspelled(chart, rows.ravel(), np.full(count, length))


def find_controls(
    grammar: Grammar, target: int, violators: np.ndarray, own: sparse.csr_array, allowed: np.ndarray, changes: int
) -> Controls:
    """`own` has the violators' violations, `allowed` is the template, and `changes` how many segments to replace."""
    sources = [np.zeros(0, int)]
    repaired = [violators[:0]]
    for source, words in variants(violators, allowed, changes):
        free = violations([grammar.constraints[target]], as_words(words, grammar.chart)).toarray()[:, 0] == 0
        sources.append(source[free])
        repaired.append(words[free])
    source, words = np.concatenate(sources), np.concatenate(repaired)
    others = sparse.diags_array((np.arange(len(grammar)) != target).astype(float))
    differences = (violations(grammar.constraints, as_words(words, grammar.chart)) - own[source]) @ others != 0
    misses = differences.sum(axis=1)

    fewest = np.full(len(violators), len(grammar))
    np.minimum.at(fewest, source, misses)
    row, constraint = differences[np.flatnonzero(nearest := misses == fewest[source])].nonzero()
    spoiled = np.unique(source[nearest][row] * len(grammar) + constraint) % len(grammar)
    return Controls(source[misses == 0], words[misses == 0], np.bincount(spoiled, minlength=len(grammar)))


def variants(violators: np.ndarray, allowed: np.ndarray, changes: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each choice of places, the words that differ just there, with the row that each comes from."""
    for places in map(list, itertools.combinations(range(len(allowed)), changes)):
        fillings = np.array(list(itertools.product(*map(np.flatnonzero, allowed[places]))))
        source, filling = np.nonzero((violators[:, None, places] != fillings).all(axis=2))
        words = violators[source]
        words[:, places] = fillings[filling]
        yield source, words
