"""The evidence for a tier.

A tier is judged by its *distant pairs*: neighbours on the tier that are too far apart for a constraint on the default
tier to see both. They are counted in the lexicon and in shuffled copies of it, by their values for a few features.
The evidence that those counts differ must pay for the tier's description.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from bayesphon.induction.shuffling import Text
from bayesphon.phonotactics import Chart

_MOST_KINDS = 8  # of segments on one tier
_SYMBOL_BITS = 9  # enough for the largest chart and the boundary
_DISTURBED = 0.25  # the prior chance that a tier affects a given pair of kinds
_AMPLE = 5  # pairs that a cell must expect, to say anything about dispersion
_MEDIAN_CHI_SQUARE = 0.455


class Proposal(NamedTuple):
    """A natural class, less any transparent segments, and the features that matter on it."""

    selector: str
    price: float  # of naming the class, in nats
    members: int
    transparent: int = 0
    features: tuple[str, ...] = ()
    evidence: float = -np.inf  # after all its costs

    def kinds(self, chart: Chart) -> tuple[int, ...]:
        """The sets of members that the features tell apart, and last the boundary."""
        kinds = [self.members]
        for feature in self.features:
            plus, minus = chart.values["+" + feature], chart.values["-" + feature]
            kinds = [part for kind in kinds for value in (plus, minus, ~(plus | minus)) if (part := kind & value)]
        return (*sorted(kinds), chart.boundary)

    def cost(self, chart: Chart) -> float:
        """Each feature and each transparent segment is one choice among all, after a choice not to stop."""
        for_features = len(self.features) * np.log(2 * len(chart.features))
        for_segments = self.transparent.bit_count() * np.log(2 * (self.members | self.transparent).bit_count())
        return self.price + for_features + for_segments


class DistantPairs:
    """Counts of a text's distant pairs on any tier, in a time that depends only on the tier's own symbols."""

    def __init__(self, text: Text, chart: Chart, window: int) -> None:
        self._window = window
        symbols = np.concatenate([[len(chart.segments)], text.symbols]).astype(np.int16)
        marks = np.arange(len(symbols), dtype=np.int32) << _SYMBOL_BITS | symbols
        self._marks = np.split(marks[np.argsort(symbols, kind="stable")], np.cumsum(np.bincount(symbols))[:-1])

    def on(self, visible: np.ndarray) -> np.ndarray:
        """As [symbol, next symbol], for the symbols with these numbers."""
        count = len(self._marks)
        marks = np.sort(np.concatenate([self._marks[symbol] for symbol in visible]))
        symbols = marks & (1 << _SYMBOL_BITS) - 1
        distant = np.diff(marks >> _SYMBOL_BITS) > self._window
        cells = (symbols[:-1] * count + symbols[1:] + 1) * distant  # near pairs go to cell 0
        return np.bincount(cells, minlength=count**2 + 1)[1:].reshape(count, count)[np.ix_(visible, visible)]


class Judge:
    """Weighs proposals against one set of shuffled copies.

    Attributes:
        dispersion: How many times as much as chance the counts vary, as they do when words share stems.
    """

    def __init__(self, chart: Chart, real: DistantPairs, shuffled: DistantPairs, copies: int) -> None:
        self.dispersion = 1.0
        self._chart = chart
        self._sources = (real, shuffled)
        self._copies = copies
        self._tables: dict[int, np.ndarray] = {}

    def best(self, proposals: Sequence[Proposal]) -> Proposal:
        """Of proposals with the same members, the first that has the most evidence."""
        distinct: dict[tuple[int, ...], Proposal] = {}
        for proposal in proposals:
            if len(kinds := proposal.kinds(self._chart)) <= _MOST_KINDS + 1:
                distinct.setdefault(kinds, proposal)
        members = proposals[0].members
        side = max(map(len, distinct))
        padded = [kind for kinds in distinct for kind in (*kinds, *[0] * (side - len(kinds)))]
        sorting = self._chart.matrix(padded)[:, self._visible(members)].reshape(len(distinct), side, -1).astype(float)
        real, copied = sorting @ self._table(members)[:, None] @ sorting.swapaxes(1, 2) / self.dispersion
        evidence = self._cell_evidence(real, copied).sum(axis=(1, 2))
        evidence -= [proposal.cost(self._chart) for proposal in distinct.values()]
        return list(distinct.values())[evidence.argmax()]._replace(evidence=float(evidence.max()))

    def typical_dispersion(self, tiers: Iterable[int]) -> float:
        """From the median pair of segments on these tiers."""
        real, copied = np.concatenate([self._table(members).reshape(2, -1) for members in tiers], axis=1)
        total = real + copied
        ample = total >= _AMPLE * (self._copies + 1)
        squares = (real[ample] * self._copies - copied[ample]) ** 2 / (total[ample] * self._copies)
        return float(np.median(squares)) / _MEDIAN_CHI_SQUARE if ample.any() else 1.0

    def _visible(self, members: int) -> np.ndarray:
        return np.flatnonzero(self._chart.matrix([members | self._chart.boundary])[0])

    def _table(self, members: int) -> np.ndarray:
        if members not in self._tables:
            self._tables[members] = np.array([pairs.on(self._visible(members)) for pairs in self._sources], float)
        return self._tables[members]

    def _cell_evidence(self, real: np.ndarray, copied: np.ndarray) -> np.ndarray:
        """The log Bayes factor for a cell that may be disturbed, so that the lexicon's share is Beta(1, copies)."""
        due = 1 / (self._copies + 1)
        disturbed = betaln(real + 1, copied + self._copies) - betaln(1, self._copies)
        undisturbed = real * np.log(due) + copied * np.log1p(-due)
        return np.logaddexp(np.log1p(-_DISTURBED), np.log(_DISTURBED) + disturbed - undisturbed)
