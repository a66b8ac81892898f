"""The candidates on each tier, and exact observed and expected n-gram counts to judge them by."""

from collections.abc import Collection, Sequence

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics import Chart, Constraint, Words
from bayesphon.phonotactics.automaton import build_with_memory
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.counting import ngrams
from bayesphon.phonotactics.partition import edge_counts

DEFAULT_SIZE = 3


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
        self.features = np.array([text.count(",") + 1 for text in self.descriptions], int) + self.is_complement
        limited = limitation is not None and tier == DEFAULT_TIER
        self.listed = np.array([not limited or members in (limitation or ()) for members in self.sets], bool)

        symbols = self.chart.matrix(self.sets)
        visible = np.flatnonzero(self.chart.matrix([self.chart.tiers[tier].members])[0])
        membership, kind = np.unique(symbols[:, visible], axis=1, return_inverse=True)
        self.membership = membership.astype(float)  # [class, kind]
        self.shares = symbols.sum(axis=1) / len(visible)
        self._kinds = [sum(1 << int(i) for i in visible[kind.ravel() == k]) for k in range(membership.shape[1])]
        self._kind_of = self.chart.matrix(self._kinds).T.astype(float)  # [symbol, kind]
        self._check_size()
        self.observed = [self._count(lexicon, length) for length in range(1, self.longest + 1)]

    def constraint(self, classes: Sequence[int]) -> Constraint:
        sets, matrices = tuple(self.sets[i] for i in classes), tuple(self.descriptions[i] for i in classes)
        return Constraint(self.tier, sets, matrices, self.chart)

    def expected(
        self, constraints: Sequence[Constraint], weights: np.ndarray, by_length: np.ndarray
    ) -> list[np.ndarray]:
        """Under a grammar, the expected count of every sequence of 1, 2, ... kinds."""
        count, depth = len(self._kinds), self.longest - 1
        automaton, memory = build_with_memory(self.chart, constraints, self.tier, self._kinds, depth)
        taken = edge_counts(automaton, weights, by_length).reshape(len(memory), -1)
        history = memory @ (count + 1) ** np.arange(depth)
        columns = [np.bincount(history, column, (count + 1) ** depth) for column in (taken @ self._kind_of).T]
        grams = np.stack(columns, axis=-1).reshape(*[count + 1] * depth, count)
        found: list[np.ndarray] = []
        for length in range(self.longest, 0, -1):
            found.insert(0, grams[(slice(count),) * (length - 1)])
            grams = grams.sum(axis=0)
        found[0] = found[0] + by_length.sum() * self._kind_of[-1]  # the initial boundary takes no edge
        return found

    def _count(self, lexicon: Words, length: int) -> np.ndarray:
        grams, word = ngrams(lexicon, self.tier, length)
        shape = (len(self._kinds),) * length
        cells = np.ravel_multi_index(tuple(self._kind_of.argmax(axis=1)[grams].T), shape)
        return np.bincount(cells, lexicon.counts[word], int(np.prod(shape))).reshape(shape)

    def _check_size(self) -> None:
        others = int(self.is_complement.sum())
        natural, size = len(self.sets) - others, self.longest
        candidates = natural**size + size * others * natural ** (size - 1)
        if candidates > limits.SEARCH_CANDIDATES or (len(self._kinds) + 1) ** size > limits.AUTOMATON_EDGES:
            raise InputError(
                f"The tier '{self.tier}' has {len(self.sets):,} classes over {len(self._kinds)} distinct symbols, "
                "which "
                f"make {candidates:,} candidates of {size} matrices. The limits are {limits.SEARCH_CANDIDATES:,} "
                f"candidates and {limits.AUTOMATON_EDGES:,} sequences of symbols. Lower --max-size, "
                f"{'leave out --complements, ' if others else ''}remove features from the chart, or list fewer "
                "features for the tier."
            )
