"""The candidates on each tier, and the observed n-gram counts to judge them by."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from scipy import sparse

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics.automaton.states import Probe
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.violations import ngrams
from bayesphon.phonotactics.words import Words

DEFAULT_SIZE = 3
_LIMITED_LENGTH = 3  # from this length on, a candidate needs one of the limitation's classes


class TierSpace:
    """Every sequence of up to `longest` classes on a tier.

    Symbols that no class separates count as one *kind*.

    Attributes:
        sets: Each class's symbols, as bits.
        prices: The nats that it takes to name each class.
        listed: Whether each class satisfies the limitation.
        membership: As [class, kind]. `transposed` and `sparse_membership` are copies for speed.
        shares: How much of the tier each class covers.
        observed: The lexicon's counts of sequences of 1, 2, ... kinds.
    """

    def __init__(
        self,
        lexicon: Words,
        tier: str,
        max_size: int | None,
        complements: bool,
        limitation: Collection[int] | None,
    ) -> None:
        chart = lexicon.chart
        definition = chart.tiers[tier]
        self.chart: Chart = chart
        self.tier = tier
        asked = filter(None, (definition.length, max_size))
        self.longest = min(asked, default=DEFAULT_SIZE)
        self.shortest = definition.least_length

        classes = chart.classes(tier, complements)
        self.sets = list(classes)
        self.descriptions = list(classes.values())
        self.is_complement = np.array([text.startswith("[^") for text in self.descriptions], bool)
        self.prices = class_prices(self.descriptions)
        if limitation is not None and tier == DEFAULT_TIER:
            self.listed = np.array([members in limitation for members in self.sets], bool)
        else:
            self.listed = np.ones(len(self.sets), bool)
        self._restricted = self.is_complement.any() or not self.listed.all()

        kinds = tier_kinds(chart, tier, self.sets)
        self.probe = Probe(tier, kinds, self.longest - 1)
        by_kind = chart.matrix(kinds)  # [kind, symbol]
        by_class = chart.matrix(self.sets)  # [class, symbol]
        self._kind_of = by_kind.argmax(axis=0)
        one_of_each_kind = by_kind.argmax(axis=1)
        self.membership = by_class[:, one_of_each_kind].astype(np.float32)
        self.transposed = np.ascontiguousarray(self.membership.T)
        self.sparse_membership = sparse.csr_array(self.membership)
        self.shares = by_class.sum(axis=1) / definition.members.bit_count()

        self._check_size()
        self.observed = [self._count(lexicon, length) for length in range(1, self.longest + 1)]

    def constraint(self, classes: Iterable[int]) -> Constraint:
        """The candidate that has the classes with these numbers."""
        numbers = list(classes)
        sets = tuple(self.sets[i] for i in numbers)
        matrices = tuple(self.descriptions[i] for i in numbers)
        return Constraint(self.tier, sets, matrices, self.chart)

    def clear_forbidden(self, heads: np.ndarray, values: np.ndarray) -> None:
        """Zero the [head, last class] values of sequences that are no candidates.

        Those have two complements, or the limitation rules them out.
        """
        if not self._restricted:
            return
        complements_in_head = self.is_complement[heads].sum(axis=1, keepdims=True)
        allowed = complements_in_head + self.is_complement <= 1
        if heads.shape[1] + 1 >= _LIMITED_LENGTH:
            allowed &= self.listed[heads].any(axis=1, keepdims=True) | self.listed
        values *= allowed

    def _count(self, lexicon: Words, length: int) -> np.ndarray:
        grams, word = ngrams(lexicon, self.tier, length)
        shape = (len(self.probe.kinds),) * length
        cells = np.ravel_multi_index(tuple(self._kind_of[grams].T), shape)
        counts = np.bincount(cells, lexicon.counts[word], int(np.prod(shape)))
        return counts.reshape(shape)

    def _check_size(self) -> None:
        size = self.longest
        kinds = len(self.probe.kinds)
        complements = int(self.is_complement.sum())
        natural = len(self.sets) - complements
        with_a_complement = size * complements * natural ** (size - 1)
        candidates = natural**size + with_a_complement
        sequences = (kinds + 1) ** size
        if candidates > limits.SEARCH_CANDIDATES or sequences > limits.AUTOMATON_EDGES:
            also = "leave out --complements, " if complements else ""
            raise InputError(
                f"The tier '{self.tier}' has {len(self.sets):,} classes over {kinds} distinct "
                f"symbols, which make {candidates:,} candidates of {size} matrices. The limits are "
                f"{limits.SEARCH_CANDIDATES:,} candidates and {limits.AUTOMATON_EDGES:,} sequences "
                f"of symbols. Lower --max-size, {also}remove features from the chart, or list "
                "fewer features for the tier."
            )


def class_prices(descriptions: Iterable[str]) -> np.ndarray:
    """The nats it takes to name each class: its number of features, and then one of that size."""
    features = [text.count(",") + text.startswith("[^") for text in descriptions]
    sizes, which, counts = np.unique(features, return_inverse=True, return_counts=True)
    return np.log(len(sizes) * counts[which])


def tier_kinds(chart: Chart, tier: str, classes: Sequence[int]) -> tuple[int, ...]:
    """The sets of a tier's segments that no class separates, and last the boundary."""
    kinds: dict[bytes, int] = {}
    members = chart.tiers[tier].members
    by_segment = chart.matrix(classes).T[:-1]
    for segment, in_classes in enumerate(by_segment):
        bit = 1 << segment
        if members & bit:
            key = in_classes.tobytes()
            kinds[key] = kinds.get(key, 0) | bit
    return (*kinds.values(), chart.boundary)
