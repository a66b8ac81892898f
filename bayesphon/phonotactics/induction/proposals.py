"""The evidence for a tier.

A tier is judged by its *distant pairs*: neighbours on the tier that are too far apart for a
constraint on the default tier to see both. They are counted in the lexicon and in shuffled copies
of it, by their values for a few features. The evidence that those counts differ must pay for the
tier's description.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.induction.shuffles import Text

_MOST_KINDS = 8  # of segments on one tier
_SYMBOL_BITS = 9  # enough for the largest chart and the boundary
_SYMBOL_MASK = (1 << _SYMBOL_BITS) - 1
_DISTURBED = 0.25  # the prior chance that a tier affects a given pair of kinds
_AMPLE = 5  # pairs that a cell must expect, to say anything about dispersion
_MEDIAN_CHI_SQUARE = 0.455  # with one degree of freedom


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
            plus = chart.values["+" + feature]
            minus = chart.values["-" + feature]
            neither = ~(plus | minus)
            parts = []
            for kind in kinds:
                parts += [kind & plus, kind & minus, kind & neither]
            kinds = [part for part in parts if part]
        return (*sorted(kinds), chart.boundary)

    def cost(self, chart: Chart) -> float:
        """Each feature or transparent segment is one choice among all, after one not to stop."""
        for_features = len(self.features) * np.log(2 * len(chart.features))
        in_class = (self.members | self.transparent).bit_count()
        for_segments = self.transparent.bit_count() * np.log(2 * in_class)
        return self.price + for_features + for_segments


class DistantPairs:
    """Counts of a text's distant pairs on any tier, in a time that depends only on the tier."""

    def __init__(self, text: Text, chart: Chart, window: int) -> None:
        self._window = window
        boundary = len(chart.segments)
        symbols = np.concatenate([[boundary], text.symbols]).astype(np.int16)
        # A mark is a position with its symbol in the low bits, so marks sort in the text's order.
        marks = np.arange(len(symbols), dtype=np.int32) << _SYMBOL_BITS | symbols
        marks = marks[np.argsort(symbols, kind="stable")]
        cuts = np.cumsum(np.bincount(symbols))[:-1]
        self._marks = np.split(marks, cuts)  # for each symbol

    def on(self, visible: np.ndarray) -> np.ndarray:
        """As [symbol, next symbol], for the symbols with these numbers."""
        count = len(self._marks)
        marks = np.sort(np.concatenate([self._marks[symbol] for symbol in visible]))
        symbols = marks & _SYMBOL_MASK
        distant = np.diff(marks >> _SYMBOL_BITS) > self._window
        cells = symbols[:-1] * count + symbols[1:] + 1
        cells *= distant  # near pairs go to cell 0, which is quicker than selecting the others
        pairs = np.bincount(cells, minlength=count**2 + 1)[1:].reshape(count, count)
        return pairs[np.ix_(visible, visible)]


class Judge:
    """Weighs proposals against one set of shuffled copies.

    Attributes:
        dispersion: How many times as much as chance the counts vary, as when words share stems.
    """

    def __init__(
        self, chart: Chart, real: DistantPairs, shuffled: DistantPairs, copies: int
    ) -> None:
        self.dispersion = 1.0
        self._chart = chart
        self._sources = (real, shuffled)
        self._copies = copies
        self._tables: dict[int, np.ndarray] = {}

    def best(self, proposals: Sequence[Proposal]) -> Proposal:
        """Of proposals with the same members, the first that has the most evidence."""
        distinct: dict[tuple[int, ...], Proposal] = {}
        for proposal in proposals:
            kinds = proposal.kinds(self._chart)
            if len(kinds) <= _MOST_KINDS + 1:  # with the boundary
                distinct.setdefault(kinds, proposal)
        members = proposals[0].members
        contenders = list(distinct.values())
        sorting = self._sorting(list(distinct), members)
        # Each is [proposal, kind, next kind].
        counts = sorting @ self._table(members)[:, None] @ sorting.swapaxes(1, 2)
        real, copied = counts / self.dispersion
        evidence = self._cell_evidence(real, copied).sum(axis=(1, 2))
        evidence -= [proposal.cost(self._chart) for proposal in contenders]
        return contenders[evidence.argmax()]._replace(evidence=float(evidence.max()))

    def typical_dispersion(self, tiers: Iterable[int]) -> float:
        """From the median pair of segments on these tiers."""
        tables = [self._table(members).reshape(2, -1) for members in tiers]
        real, copied = np.concatenate(tables, axis=1)
        total = real + copied
        ample = total >= _AMPLE * (self._copies + 1)
        if not ample.any():
            return 1.0
        surplus = real[ample] * self._copies - copied[ample]
        chi_squares = surplus**2 / (total[ample] * self._copies)
        return float(np.median(chi_squares)) / _MEDIAN_CHI_SQUARE

    def _sorting(self, partitions: Sequence[tuple[int, ...]], members: int) -> np.ndarray:
        """Membership as [partition, kind, visible symbol], padded with empty kinds."""
        most_kinds = max(map(len, partitions))
        padded: list[int] = []
        for kinds in partitions:
            padded += kinds
            padded += [0] * (most_kinds - len(kinds))
        membership = self._chart.matrix(padded)[:, self._visible(members)]
        return membership.reshape(len(partitions), most_kinds, -1).astype(float)

    def _visible(self, members: int) -> np.ndarray:
        return np.flatnonzero(self._chart.matrix([members | self._chart.boundary])[0])

    def _table(self, members: int) -> np.ndarray:
        """A tier's distant pairs, as [real or shuffled, symbol, next symbol]."""
        if members not in self._tables:
            visible = self._visible(members)
            self._tables[members] = np.array([pairs.on(visible) for pairs in self._sources], float)
        return self._tables[members]

    def _cell_evidence(self, real: np.ndarray, copied: np.ndarray) -> np.ndarray:
        """Each cell's log Bayes factor. If it is disturbed, the real share is Beta(1, copies)."""
        due = 1 / (self._copies + 1)
        disturbed = betaln(real + 1, copied + self._copies) - betaln(1, self._copies)
        undisturbed = real * np.log(due) + copied * np.log1p(-due)
        return np.logaddexp(np.log1p(-_DISTURBED), np.log(_DISTURBED) + disturbed - undisturbed)
