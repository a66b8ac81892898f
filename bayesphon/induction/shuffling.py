"""Lexicons that keep all of a real one's local patterns, and none of its distant ones.

Two words that have the same symbols just before some point may swap what follows it. If the point is as far from the
start of both, or from the end, the swap keeps every n-gram count and every word length. Under any grammar of n-grams
the new lexicon is then exactly as probable as the old, so whatever tells them apart is beyond such a grammar.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.phonotactics import Chart, Words
from bayesphon.phonotactics.automaton import Probe

_MOST_SYMBOLS = 1_000_000  # a larger lexicon is sampled
_PASSES = 3


class Text(NamedTuple):
    """Words end to end, each followed by a boundary, which also stands before the next."""

    symbols: np.ndarray
    lengths: np.ndarray  # [word], its boundary included

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def places(self) -> np.ndarray:
        """How far each symbol is from the start of its word."""
        return np.arange(len(self.symbols)) - np.repeat(self.starts, self.lengths)


def as_text(lexicon: Words, rng: np.random.Generator) -> Text:
    """Each word as often as it counts. Fractions are rounded at random."""
    share = min(_MOST_SYMBOLS / (lexicon.counts @ (lexicon.lengths + 1)), 1.0)
    order = np.argsort(lexicon.spellings.astype(str), kind="stable")  # the order of a file's lines must not matter
    times = np.floor(lexicon.counts[order] * share + rng.random(len(order))).astype(int)
    words = np.repeat(order, times)
    ends = np.cumsum(lexicon.lengths)
    whole = Text(np.insert(lexicon.symbols, ends, len(lexicon.chart.segments)), lexicon.lengths + 1)
    layout = Text(np.zeros(whole.lengths[words].sum()), whole.lengths[words])
    return Text(whole.symbols[np.repeat(whole.starts[words], layout.lengths) + layout.places], layout.lengths)


def shuffled(
    text: Text, chart: Chart, window: int, tiers: Sequence[Probe], copies: int, rng: np.random.Generator
) -> Text:
    """Some copies, each shuffled within itself. They keep the counts of sequences of `window + 1` symbols, and of
    pairs of kinds on the tiers."""
    context = _contexts(text, chart, window, tiers)
    copy = np.repeat(np.arange(copies), len(context))
    context = np.tile(context, copies) + copy * (context.max() + 1)
    mixed = Text(np.tile(text.symbols, copies), np.tile(text.lengths, copies))
    for done in range(_PASSES):
        places = mixed.places
        offset = places if done % 2 == 0 else np.repeat(mixed.lengths, mixed.lengths) - places
        order, lengths = _swap_endings(mixed, context * (text.lengths.max() + 1) + offset, rng)
        mixed = Text(mixed.symbols[order], lengths)
        context = context[order]
    return mixed


def _contexts(text: Text, chart: Chart, window: int, tiers: Sequence[Probe]) -> np.ndarray:
    """A number for all that is remembered after each symbol."""
    boundary = len(chart.segments)
    places = text.places
    context = np.zeros(len(places), np.int64)
    for back in range(window):
        earlier = np.where(places >= back, np.roll(text.symbols, back), boundary)
        context = pd.factorize(context * (boundary + 1) + earlier)[0]
    for tier in tiers:
        kinds = chart.matrix(tier.kinds)
        visible = np.isin(text.symbols, np.nonzero(kinds)[1])
        latest = np.maximum.accumulate(np.where(visible, np.arange(len(places)), -1))
        context = pd.factorize(context * len(kinds) + kinds.argmax(axis=0)[text.symbols[latest]])[0]
    return context


def _swap_endings(text: Text, keys: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Deal out what follows each segment among those with its key. Returns the symbols' new order, and the lengths."""
    is_last = np.zeros(len(keys), bool)
    is_last[text.starts + text.lengths - 1] = True
    inner = np.flatnonzero(~is_last)
    following = np.full(len(keys), -1)
    following[_by_key(inner, keys)] = _by_key(rng.permutation(inner), keys) + 1

    word = np.arange(len(text.lengths))
    token = text.starts
    steps = []
    while len(word):
        steps.append((word, token))
        going_on = ~is_last[token]
        word, token = word[going_on], following[token[going_on]]
    lengths = np.bincount(np.concatenate([word for word, _ in steps]))
    starts = np.cumsum(lengths) - lengths
    order = np.empty(len(keys), int)
    for place, (word, token) in enumerate(steps):
        order[starts[word] + place] = token
    return order, lengths


def _by_key(tokens: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A stable sort, which is far quicker on values than by index."""
    return tokens[np.sort(keys[tokens] * len(tokens) + np.arange(len(tokens))) % len(tokens)]
