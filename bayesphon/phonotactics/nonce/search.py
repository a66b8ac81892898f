"""The search for pairs: from the cleanest violators outwards, until there are enough.

They are chosen from a pool so that no word is used twice. A pool has a row for each pair:
`violator` and `control`, whether they are `blemished` by other violations, the violator's
`penalty`, the `gap` between their numbers of neighbours, and the `distance` between them in
features.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.phonotactics.automaton.states import build
from bayesphon.phonotactics.baselines import count_neighbours
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.nonce.controls import as_words, find_controls, variants
from bayesphon.phonotactics.nonce.violators import Violators
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words

# Nats for each violation, so that any word with none is all but sure to be drawn first.
_CLEAN_COST = 30.0
_MOST_VARIANTS = 1_000_000  # words that are tried as controls in one round
_SPARE = 10  # violators for each pair that is wanted
_SEEDS = 10  # violators that a step of local search starts from
_RELATIVES = 300  # and how many of their variants it tries
_BALANCED = 0.1  # a mean difference in neighbours that is not worth another round


class _Round(NamedTuple):
    """One draw of violators, and a search for their controls."""

    # What the weights are multiplied by; or None, for words that violate nothing else.
    strictness: float | None
    violators: int  # to draw, at least
    changes: int = 1  # segments in which a control differs


_CLEAN = (_Round(None, 300), _Round(None, 3000))
_BLEMISHED = (_Round(3, 300), _Round(1, 300), _Round(0.2, 300), _Round(0, 3000))
_LAST_RESORT = (_Round(None, 300, changes=2), _Round(1, 300, changes=2))


class Found(NamedTuple):
    """One constraint's pairs and, in case they are too few, the figures that say why."""

    pairs: pd.DataFrame  # as `choosing` describes them
    violators: float  # how many words fit the template and violate the constraint
    tried: int  # how many of those were drawn
    real: int  # and how many of these are in the lexicon
    lonely: int  # or have no control that is a nonce word
    obstacles: np.ndarray  # as for `Controls`


def _no_pairs() -> pd.DataFrame:
    return pd.DataFrame(columns=["violator", "control", "gap"])


@dataclass
class _Search:
    """The state of the search for one constraint's pairs."""

    target: int
    count: int
    obstacles: np.ndarray
    pool: pd.DataFrame = field(default_factory=_no_pairs)  # every pair so far
    pairs: pd.DataFrame = field(default_factory=_no_pairs)  # those chosen from it
    tried: set[str] = field(default_factory=set)  # violators

    @property
    def is_full(self) -> bool:
        return len(self.pairs) == self.count

    @property
    def is_balanced(self) -> bool:
        return abs(self.pairs["gap"].mean()) <= _BALANCED


class PairFinder:
    """Finds pairs for one constraint after another, and never gives the same word twice.

    `templates` are [place, segment] masks, in order of preference.
    """

    def __init__(
        self, grammar: Grammar, templates: Sequence[np.ndarray], lexicon: Words | None, seed: int
    ) -> None:
        self._grammar = grammar
        self._templates = templates
        self._lexicon = lexicon
        self._rng = np.random.default_rng(seed)
        self._automaton = build(grammar.chart, grammar.constraints)
        self._real = set() if lexicon is None else set(lexicon.spellings)
        self._used: set[str] = set()
        self._distances = grammar.chart.distances()
        self._shares = _segment_shares(lexicon, len(grammar.chart.segments))

    def find(self, target: int, count: int) -> Found:
        """Up to `count` pairs for the constraint at position `target`."""
        search = _Search(target, count, np.zeros(len(self._grammar), int))
        self._run(search, _CLEAN)
        if not search.is_full:
            self._run(search, _BLEMISHED)
        if search.pool.empty:
            self._run(search, _LAST_RESORT)
        self._used.update(search.pairs["violator"], search.pairs["control"])
        total = np.nan if search.is_full else self._count(target)
        real = len(search.tried & self._real)
        lonely = len(search.tried) - real - search.pool["violator"].nunique()
        return Found(search.pairs, total, len(search.tried), real, lonely, search.obstacles)

    def _run(self, search: _Search, rounds: Sequence[_Round]) -> None:
        """Try each round with each template, until the pairs are enough and in balance."""
        exhausted = set()
        for plan, (number, allowed) in itertools.product(rounds, enumerate(self._templates)):
            if number not in exhausted:
                drew_all = self._try(search, plan, allowed)
                if drew_all and plan.changes == 1:
                    exhausted.add(number)
            if search.is_full and search.is_balanced:
                return

    def _try(self, search: _Search, plan: _Round, allowed: np.ndarray) -> bool:
        """Add one round's pairs. Returns whether it drew all the violators of its kind."""
        wanted = _affordable(plan, allowed, search.count)
        words = self._draw(search.target, plan.strictness, allowed, wanted)
        paired = self._add(search, words, allowed, plan.changes)
        if plan.changes == 1 and plan.strictness is not None:
            is_lax = plan.strictness < 1
            if is_lax or not search.is_full:
                self._improve(search, paired, allowed)
        return len(words) < wanted

    def _draw(
        self, target: int, strictness: float | None, allowed: np.ndarray, wanted: int
    ) -> np.ndarray:
        """Up to `wanted` violators, as [word, place]."""
        if strictness is None:
            costs = np.full(len(self._grammar), _CLEAN_COST)
        else:
            costs = np.minimum(strictness * np.abs(self._grammar.weights), _CLEAN_COST)
        slots = allowed * self._shares  # so that the words have the lexicon's usual segments
        slots /= slots.sum(axis=1, keepdims=True)
        words = Violators(self._automaton, target, costs, slots).draw(wanted, self._rng)
        if strictness is None:
            is_clean = self._violations(words).sum(axis=1) == 1
            return words[is_clean]
        return words

    def _improve(self, search: _Search, paired: np.ndarray, allowed: np.ndarray) -> None:
        """Step from violators that have a control to better ones, once for each place.

        Where controls are rare, so are natural words that have one.
        """
        weights = self._grammar.weights
        for _ in range(len(allowed)):
            if not len(paired):
                return
            penalties = self._violations(paired) @ weights
            seeds = paired[_lowest(penalties, _SEEDS)]
            by_place = [found.words for found in variants(seeds, allowed, changes=1)]
            relatives = np.unique(np.concatenate(by_place), axis=0)

            counts = self._violations(relatives)
            of_target = counts[:, [search.target]].toarray().ravel()
            is_tried = _among(self._spelled(relatives), search.tried)
            fresh = (of_target > 0) & ~is_tried
            best = _lowest((counts @ weights)[fresh], _RELATIVES)
            paired = self._add(search, relatives[fresh][best], allowed, changes=1)

    def _add(
        self, search: _Search, words: np.ndarray, allowed: np.ndarray, changes: int
    ) -> np.ndarray:
        """Add these violators' pairs to the pool, and return those that have one."""
        spellings = self._spelled(words)
        usable = self._are_free(spellings)
        if changes == 1:  # with more, a violator that has been tried is worth trying again
            usable &= ~_among(spellings, search.tried)
        words = words[usable]
        search.tried.update(spellings)
        if not len(words):
            return words
        counts = self._violations(words)
        controls = find_controls(self._grammar, search.target, words, counts, allowed, changes)
        if changes == 1:
            search.obstacles += controls.obstacles

        found = self._described(words, controls.violator, controls.words)
        owner = controls.violator[found.index]  # each pair's row among the words
        counts = counts[owner]
        found = found.assign(
            blemished=counts.sum(axis=1) > 1,
            penalty=(counts @ self._grammar.weights).round(),
        )
        pool = pd.concat([search.pool, found]) if len(search.pool) else found
        search.pool = pool.drop_duplicates(["violator", "control"])
        search.pairs = choose_pairs(search.pool, search.count)
        return words[np.unique(owner)]

    def _violations(self, words: np.ndarray) -> sparse.csr_array:
        return violations(self._grammar.constraints, as_words(words, self._grammar.chart))

    def _count(self, target: int) -> float:
        """How many words fit a template and violate the target."""
        no_costs = np.zeros(len(self._grammar))
        return sum(
            Violators(self._automaton, target, no_costs, allowed.astype(float)).total
            for allowed in self._templates
        )

    def _described(
        self, violators: np.ndarray, owner: np.ndarray, controls: np.ndarray
    ) -> pd.DataFrame:
        """The pairs whose controls are nonce words. `owner` has each control's violator."""
        spellings = {
            "violator": self._spelled(violators)[owner],
            "control": self._spelled(controls),
        }
        table = pd.DataFrame(spellings)
        table["gap"] = self._neighbours(violators)[owner] - self._neighbours(controls)
        table["distance"] = self._distances[violators[owner], controls].sum(axis=1)
        in_order_drawn = table.iloc[np.argsort(owner, kind="stable")]
        is_nonce = self._are_free(in_order_drawn["control"].to_numpy())
        return in_order_drawn[is_nonce]

    def _neighbours(self, words: np.ndarray) -> np.ndarray:
        if self._lexicon is None or not len(words):
            return np.zeros(len(words), int)
        return count_neighbours(as_words(words, self._grammar.chart), self._lexicon)

    def _are_free(self, spellings: np.ndarray) -> np.ndarray:
        """Which words are neither in the lexicon nor in an earlier constraint's pairs."""
        return ~_among(spellings, self._real) & ~_among(spellings, self._used)

    def _spelled(self, words: np.ndarray) -> np.ndarray:
        segments = np.array(self._grammar.chart.segments, object)
        rows = segments[words].tolist()
        return np.array(list(map(" ".join, rows)), object)


def _segment_shares(lexicon: Words | None, n_segments: int) -> np.ndarray:
    """Each segment's share of the lexicon, with one use added so that none is ruled out."""
    symbols = np.zeros(0, int) if lexicon is None else lexicon.symbols
    uses = np.bincount(symbols, minlength=n_segments) + 1
    return uses / uses.sum()


def _affordable(plan: _Round, allowed: np.ndarray, count: int) -> int:
    """How many violators to draw, given how many controls each has to be tried with."""
    choices_of_places = math.comb(len(allowed), plan.changes)
    segments_in_a_place = allowed.sum(axis=1).mean()
    variants_of_one = choices_of_places * segments_in_a_place**plan.changes
    within_budget = int(_MOST_VARIANTS / max(variants_of_one, 1))
    fewest = 2 * count if plan.changes == 1 else 1
    wanted = max(plan.violators, _SPARE * count)
    return min(wanted, max(within_budget, fewest))


def _lowest(penalties: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` lowest, with ties in their order."""
    return np.argsort(penalties, kind="stable")[:count]


def _among(spellings: np.ndarray, words: set[str]) -> np.ndarray:
    return np.fromiter(map(words.__contains__, spellings), bool, len(spellings))


def choose_pairs(pool: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` rows of the pool.

    The unblemished come first; then those that keep the neighbours in balance; then the best, and
    the most alike.
    """
    pool = pool.sort_values(["blemished", "penalty", "distance"], kind="stable", ignore_index=True)
    chosen = _completed(pool, [], count)
    # Greed can use up a word that another pair needed, so where it falls short a largest matching
    # is tried.
    unblemished = pool[~pool["blemished"]]
    for wanted in (unblemished, pool):
        found = np.isin(chosen, wanted.index).sum()
        if 0 < found < count:
            matched = _largest_matching(wanted)
            if len(matched) > found:
                chosen = _completed(pool, matched[:count], count)
    return pool.iloc[chosen]


def _completed(pool: pd.DataFrame, start: list[int], count: int) -> list[int]:
    """The rows in `start`, and more that are added greedily from the sorted pool."""
    violator = _numbered(pool["violator"])
    control = _numbered(pool["control"])
    blemished = pool["blemished"].to_numpy(bool)
    gap = pool["gap"].to_numpy(float)

    chosen = list(start)
    taken = np.isin(violator, violator[start]) | np.isin(control, control[start])
    free = np.flatnonzero(~taken)
    while len(chosen) < count and len(free):
        cleanest = free[blemished[free] == blemished[free[0]]]
        imbalance = np.abs(gap[chosen].sum() + gap[cleanest])
        best = cleanest[imbalance.argmin()]
        chosen.append(int(best))
        other_violator = violator[free] != violator[best]
        other_control = control[free] != control[best]
        free = free[other_violator & other_control]
    return chosen


def _largest_matching(pool: pd.DataFrame) -> list[int]:
    """As many rows as can be had with no word twice."""
    from scipy.sparse.csgraph import maximum_bipartite_matching

    violator = _numbered(pool["violator"]).astype(np.int32)
    control = _numbered(pool["control"]).astype(np.int32)
    graph = sparse.csr_array((np.ones(len(pool)), (violator, control)))
    partner = maximum_bipartite_matching(graph, "column")  # each violator's control
    return pool.index[partner[violator] == control].tolist()


def _numbered(words: pd.Series) -> np.ndarray:
    numbers, _ = pd.factorize(words)
    return numbers
