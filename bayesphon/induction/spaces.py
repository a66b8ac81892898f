"""The candidates on each tier, and the observed n-gram counts to judge them by."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from scipy import sparse

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics import Chart, Constraint, Words
from bayesphon.phonotactics.automaton import Probe
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.counting import ngrams

DEFAULT_SIZE = 3
_LIMITED_LENGTH = 3


class TierSpace:
    """Every sequence of up to `longest` classes on a tier. Symbols that no class separates count as one *kind*."""

    def __init__(
        self, lexicon: Words, tier: str, max_size: int | None, complements: bool, limitation: Collection[int] | None
    ) -> None:
        self.chart: Chart = lexicon.chart
        self.tier = tier
        asked = self.chart.tiers[tier].length
        self.longest = min(filter(None, (asked, max_size)), default=DEFAULT_SIZE)
        self.shortest = self.chart.tiers[tier].least_length
        classes = self.chart.classes(tier, complements)
        self.sets, self.descriptions = list(classes), list(classes.values())
        self.is_complement = np.array([text.startswith("[^") for text in self.descriptions], bool)
        self.prices = class_prices(self.descriptions)
        limited = limitation is not None and tier == DEFAULT_TIER
        self.listed = np.array([not limited or members in (limitation or ()) for members in self.sets], bool)

        self._restricted = self.is_complement.any() or not self.listed.all()

        kinds = tier_kinds(self.chart, tier, self.sets)
        self.probe = Probe(tier, kinds, self.longest - 1)
        self._kind_of = self.chart.matrix(kinds).argmax(axis=0)
        symbols = self.chart.matrix(self.sets)
        self.membership = symbols[:, self.chart.matrix(kinds).argmax(axis=1)].astype(np.float32)  # [class, kind]
        self.transposed = np.ascontiguousarray(self.membership.T)
        self.sparse_membership = sparse.csr_array(self.membership)
        self.shares = symbols.sum(axis=1) / self.chart.tiers[tier].members.bit_count()
        self._check_size()
        self.observed = [self._count(lexicon, length) for length in range(1, self.longest + 1)]

    def constraint(self, classes: Iterable[int]) -> Constraint:
        sets, matrices = zip(*((self.sets[i], self.descriptions[i]) for i in classes), strict=True)
        return Constraint(self.tier, sets, matrices, self.chart)

    def clear_forbidden(self, heads: np.ndarray, values: np.ndarray) -> None:
        """Zero the [head, last class] values of sequences with two complements, or that the limitation rules out."""
        if self._restricted:
            allowed = self.is_complement[heads].sum(axis=1, keepdims=True) + self.is_complement <= 1
            if heads.shape[1] + 1 >= _LIMITED_LENGTH:
                allowed &= self.listed[heads].any(axis=1, keepdims=True) | self.listed
            values *= allowed

    def _count(self, lexicon: Words, length: int) -> np.ndarray:
        grams, word = ngrams(lexicon, self.tier, length)
        shape = (len(self.probe.kinds),) * length
        cells = np.ravel_multi_index(tuple(self._kind_of[grams].T), shape)
        return np.bincount(cells, lexicon.counts[word], int(np.prod(shape))).reshape(shape)

    def _check_size(self) -> None:
        others = int(self.is_complement.sum())
        natural, size = len(self.sets) - others, self.longest
        candidates = natural**size + size * others * natural ** (size - 1)
        if candidates > limits.SEARCH_CANDIDATES or (len(self.probe.kinds) + 1) ** size > limits.AUTOMATON_EDGES:
            raise InputError(
                f"The tier '{self.tier}' has {len(self.sets):,} classes over {len(self.probe.kinds)} distinct symbols, "
                "which "
                f"make {candidates:,} candidates of {size} matrices. The limits are {limits.SEARCH_CANDIDATES:,} "
                f"candidates and {limits.AUTOMATON_EDGES:,} sequences of symbols. Lower --max-size, "
                f"{'leave out --complements, ' if others else ''}remove features from the chart, or list fewer "
                "features for the tier."
            )


def class_prices(descriptions: Iterable[str]) -> np.ndarray:
    """The nats that it takes to name each class: first its number of features, then one of those with so many."""
    features = [text.count(",") + text.startswith("[^") for text in descriptions]
    sizes, which, counts = np.unique(features, return_inverse=True, return_counts=True)
    return np.log(len(sizes) * counts[which])


def tier_kinds(chart: Chart, tier: str, classes: Sequence[int]) -> tuple[int, ...]:
    """The sets of a tier's segments that no class separates, and last the boundary."""
    kinds: dict[bytes, int] = {}
    for segment, column in enumerate(chart.matrix(classes).T[:-1]):
        if chart.tiers[tier].members >> segment & 1:
            kinds[column.tobytes()] = kinds.get(column.tobytes(), 0) | 1 << segment
    return (*kinds.values(), chart.boundary)
