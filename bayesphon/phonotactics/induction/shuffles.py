"""Lexicons that keep all of a real one's local patterns, and none of its distant ones.

Two words that have the same symbols just before some point may swap what follows it. If the point
is as far from the start of both, or from the end, the swap keeps every n-gram count and every word
length. Under any grammar of n-grams the new lexicon is then exactly as probable as the old, so
whatever tells them apart is beyond such a grammar.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.phonotactics.automaton.states import Probe
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.words import Words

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
        return _places(self.lengths)


def _places(lengths: np.ndarray) -> np.ndarray:
    starts = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) - np.repeat(starts, lengths)


def as_text(lexicon: Words, rng: np.random.Generator) -> Text:
    """Each word as often as it counts. Fractions are rounded at random."""
    all_symbols = lexicon.counts @ (lexicon.lengths + 1)
    share = min(_MOST_SYMBOLS / all_symbols, 1.0)
    # Alphabetical, since the order of a file's lines must not matter.
    order = np.argsort(lexicon.spellings.astype(str), kind="stable")
    times = np.floor(lexicon.counts[order] * share + rng.random(len(order)))
    words = np.repeat(order, times.astype(int))

    boundary = len(lexicon.chart.segments)
    ends = np.cumsum(lexicon.lengths)
    each_once = Text(np.insert(lexicon.symbols, ends, boundary), lexicon.lengths + 1)
    lengths = each_once.lengths[words]
    sources = np.repeat(each_once.starts[words], lengths) + _places(lengths)
    return Text(each_once.symbols[sources], lengths)


def shuffled(
    text: Text,
    chart: Chart,
    window: int,
    tiers: Sequence[Probe],
    copies: int,
    rng: np.random.Generator,
) -> Text:
    """Some copies, each shuffled within itself.

    They keep the counts of sequences of `window + 1` symbols, and of pairs of kinds on the tiers.
    """
    context = _contexts(text, chart, window, tiers)
    copy = np.repeat(np.arange(copies), len(context))
    context = np.tile(context, copies) + copy * (context.max() + 1)
    mixed = Text(np.tile(text.symbols, copies), np.tile(text.lengths, copies))
    offsets = text.lengths.max() + 1
    for done in range(_PASSES):
        # Words swap at the same distance from their starts, or in every other pass from their ends.
        offset = mixed.places
        if done % 2:
            offset = np.repeat(mixed.lengths, mixed.lengths) - offset
        order, lengths = _swap_endings(mixed, context * offsets + offset, rng)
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
        context = _refined(context, earlier, boundary + 1)
    for tier in tiers:
        kinds = chart.matrix(tier.kinds)
        visible = np.isin(text.symbols, np.nonzero(kinds)[1])
        positions = np.where(visible, np.arange(len(places)), -1)
        latest = np.maximum.accumulate(positions)  # on the tier; -1 is the text's last boundary
        latest_kind = kinds.argmax(axis=0)[text.symbols[latest]]
        context = _refined(context, latest_kind, len(kinds))
    return context


def _refined(context: np.ndarray, detail: np.ndarray, details: int) -> np.ndarray:
    """A small number for each pair of a context and a detail, which is below `details`."""
    numbers, _ = pd.factorize(context * details + detail)
    return numbers


def _swap_endings(
    text: Text, keys: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Deal out what follows each segment among those with its key.

    Returns the symbols' new order, and the words' new lengths.
    """
    is_last = np.zeros(len(keys), bool)
    is_last[text.starts + text.lengths - 1] = True
    inner = np.flatnonzero(~is_last)
    following = np.full(len(keys), -1)
    following[_by_key(inner, keys)] = _by_key(rng.permutation(inner), keys) + 1

    # Read off the new words, all at once, one place at a time.
    word = np.arange(len(text.lengths))
    token = text.starts
    steps = []
    while len(word):
        steps.append((word, token))
        going_on = ~is_last[token]
        word = word[going_on]
        token = following[token[going_on]]
    lengths = np.bincount(np.concatenate([word for word, _ in steps]))
    starts = np.cumsum(lengths) - lengths
    order = np.empty(len(keys), int)
    for place, (word, token) in enumerate(steps):
        order[starts[word] + place] = token
    return order, lengths


def _by_key(tokens: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A stable sort, which is far quicker on values than by index."""
    count = len(tokens)
    packed = keys[tokens] * count + np.arange(count)  # the key, and then the position
    packed.sort()
    return tokens[packed % count]
