"""Controls for violators.

A control differs from its violator in one segment or two, and in the violations of just one
constraint.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words


class Controls(NamedTuple):
    """The controls of some violators, and what stood in the way for those that have none."""

    violator: np.ndarray  # [control]: its row among the violators
    words: np.ndarray  # [control, place]
    # [constraint]: for how many violators with no control it spoils one of the nearest misses.
    obstacles: np.ndarray


class Variants(NamedTuple):
    """Words with some segments replaced."""

    source: np.ndarray  # [word]: the row that it comes from
    words: np.ndarray  # [word, place]


def as_words(rows: np.ndarray, chart: Chart) -> Words:
    """[word, place] segments as words with no spellings."""
    count, length = rows.shape
    return Words.unspelled(chart, rows.ravel(), np.full(count, length))


def find_controls(
    grammar: Grammar,
    target: int,
    violators: np.ndarray,
    own: sparse.csr_array,
    allowed: np.ndarray,
    changes: int,
) -> Controls:
    """Every control of every violator.

    Args:
        target: The position of the constraint that is violated.
        violators: [violator, place].
        own: The violators' violations, as [violator, constraint].
        allowed: The template, as a [place, segment] mask.
        changes: How many segments to replace.
    """
    source, words = _repairs(grammar, target, violators, allowed, changes)
    is_other = np.arange(len(grammar)) != target
    without_target = sparse.diags_array(is_other.astype(float))
    change = violations(grammar.constraints, as_words(words, grammar.chart)) - own[source]
    differs = change @ without_target != 0  # [repair, constraint]
    misses = differs.sum(axis=1)
    is_control = misses == 0
    obstacles = _obstacles(differs, misses, source, len(violators))
    return Controls(source[is_control], words[is_control], obstacles)


def variants(violators: np.ndarray, allowed: np.ndarray, changes: int) -> Iterator[Variants]:
    """For each choice of places, the words that differ just there."""
    for choice in itertools.combinations(range(len(allowed)), changes):
        places = list(choice)
        segments = [np.flatnonzero(allowed[place]) for place in places]
        fillings = np.array(list(itertools.product(*segments)))  # [filling, changed place]
        is_new = (violators[:, None, places] != fillings).all(axis=2)  # [violator, filling]
        source, filling = np.nonzero(is_new)
        words = violators[source]
        words[:, places] = fillings[filling]
        yield Variants(source, words)


def _repairs(
    grammar: Grammar, target: int, violators: np.ndarray, allowed: np.ndarray, changes: int
) -> Variants:
    """The variants that do not violate the target."""
    constraint = grammar.constraints[target]
    # The empty arrays are for a word with fewer places than changes, which has no variants.
    sources = [np.zeros(0, int)]
    repaired = [violators[:0]]
    for source, words in variants(violators, allowed, changes):
        counts = violations([constraint], as_words(words, grammar.chart))
        obeys = counts.toarray()[:, 0] == 0
        sources.append(source[obeys])
        repaired.append(words[obeys])
    return Variants(np.concatenate(sources), np.concatenate(repaired))


def _obstacles(
    differs: sparse.csr_array, misses: np.ndarray, source: np.ndarray, n_violators: int
) -> np.ndarray:
    """As for `Controls`. A repair's `misses` are the other constraints on which it `differs`."""
    n_constraints = differs.shape[1]
    fewest = np.full(n_violators, n_constraints)
    np.minimum.at(fewest, source, misses)
    nearest = np.flatnonzero(misses == fewest[source])
    row, constraint = differs[nearest].nonzero()
    # A constraint counts once for a violator, however many of its repairs it spoils.
    violator = source[nearest][row]
    pairs = np.unique(violator * n_constraints + constraint)
    return np.bincount(pairs % n_constraints, minlength=n_constraints)
