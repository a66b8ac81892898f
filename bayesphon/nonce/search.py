"""The search for pairs: from the cleanest violators outwards, until there are enough."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.nonce.choosing import choose_pairs
from bayesphon.nonce.controls import as_words, find_controls, variants
from bayesphon.nonce.violators import Violators
from bayesphon.phonotactics import Grammar, Words
from bayesphon.phonotactics.automaton import build
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.neighbours import count_neighbours

_CLEAN_COST = 30.0  # nats for each violation, so that any word with none is all but sure to be drawn first
_MOST_VARIANTS = 1_000_000  # words that are tried as controls in one round
_SPARE = 10  # violators for each pair that is wanted
_SEEDS = 10  # violators that a step of local search starts from
_RELATIVES = 300  # and how many of their variants it tries
_BALANCED = 0.1  # a mean difference in neighbours that is not worth another round


class _Round(NamedTuple):
    strictness: float | None  # what the weights are multiplied by; or None, for words that violate nothing else
    violators: int  # to draw, at least
    changes: int = 1


_CLEAN = (_Round(None, 300), _Round(None, 3000))
_BLEMISHED = (_Round(3, 300), _Round(1, 300), _Round(0.2, 300), _Round(0, 3000))
_LAST_RESORT = (_Round(None, 300, 2), _Round(1, 300, 2))


class Found(NamedTuple):
    pairs: pd.DataFrame  # as `choosing` describes them
    violators: float  # how many words fit the template and violate the constraint
    tried: int  # how many of those were drawn
    real: int  # and how many of these are in the lexicon
    lonely: int  # or have no control that is a nonce word
    obstacles: np.ndarray  # as for `Controls`


@dataclass
class _Search:
    """The state of the search for one constraint's pairs."""

    target: int
    count: int
    obstacles: np.ndarray
    pool: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=["violator", "control", "gap"]))
    pairs: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=["violator", "control", "gap"]))
    tried: set[str] = field(default_factory=set)

    @property
    def is_full(self) -> bool:
        return len(self.pairs) == self.count


class PairFinder:
    """`templates` are [place, segment] masks, in order of preference. It never gives the same word twice."""

    def __init__(self, grammar: Grammar, templates: Sequence[np.ndarray], lexicon: Words | None, seed: int) -> None:
        self._grammar = grammar
        self._templates = templates
        self._lexicon = lexicon
        self._rng = np.random.default_rng(seed)
        self._automaton = build(grammar.chart, grammar.constraints)
        self._real = set() if lexicon is None else set(lexicon.spellings)
        self._used: set[str] = set()
        self._distances = grammar.chart.distances()
        uses = np.bincount(np.zeros(0, int) if lexicon is None else lexicon.symbols, minlength=len(self._distances)) + 1
        self._shares = uses / uses.sum()  # so that the words have the lexicon's usual segments

    def find(self, target: int, count: int) -> Found:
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
        exhausted = set()
        for plan, (number, allowed) in itertools.product(rounds, enumerate(self._templates)):
            if number not in exhausted and self._try(search, plan, allowed) and plan.changes == 1:
                exhausted.add(number)
            if search.is_full and abs(search.pairs["gap"].mean()) <= _BALANCED:
                return

    def _try(self, search: _Search, plan: _Round, allowed: np.ndarray) -> bool:
        """Add one round's pairs. Returns whether it drew all the violators of its kind."""
        wanted = _affordable(plan, allowed, search.count)
        slots = allowed * self._shares
        costs = np.full(len(self._grammar), _CLEAN_COST)
        if plan.strictness is not None:
            costs = np.minimum(plan.strictness * np.abs(self._grammar.weights), _CLEAN_COST)
        words = Violators(self._automaton, search.target, costs, slots / slots.sum(1)[:, None]).draw(wanted, self._rng)
        if plan.strictness is None:
            words = words[self._violations(words).sum(axis=1) == 1]
        paired = self._add(search, words, allowed, plan.changes)
        if plan.changes == 1 and plan.strictness is not None and (plan.strictness < 1 or not search.is_full):
            self._improve(search, paired, allowed)
        return len(words) < wanted

    def _improve(self, search: _Search, paired: np.ndarray, allowed: np.ndarray) -> None:
        """Where controls are rare, so are natural words that have one. So step from those that do to better ones."""
        for _ in allowed:
            if not len(paired):
                return
            seeds = paired[np.argsort(self._violations(paired) @ self._grammar.weights, kind="stable")[:_SEEDS]]
            relatives = np.unique(np.concatenate([words for _, words in variants(seeds, allowed, 1)]), axis=0)
            counts = self._violations(relatives)
            fresh = (counts[:, [search.target]].toarray()[:, 0] > 0) & ~_among(self._spelled(relatives), search.tried)
            best = np.argsort((counts @ self._grammar.weights)[fresh], kind="stable")[:_RELATIVES]
            paired = self._add(search, relatives[fresh][best], allowed, 1)

    def _add(self, search: _Search, words: np.ndarray, allowed: np.ndarray, changes: int) -> np.ndarray:
        """Add these violators' pairs to the pool, and return those that have one."""
        spellings = self._spelled(words)
        words = words[self._are_free(spellings) & ((changes > 1) | ~_among(spellings, search.tried))]
        search.tried.update(spellings)
        if not len(words):
            return words
        counts = self._violations(words)
        controls = find_controls(self._grammar, search.target, words, counts, allowed, changes)
        search.obstacles += controls.obstacles * (changes == 1)
        found = self._described(words, controls.violator, controls.words)
        own = controls.violator[found.index]
        counts = counts[own]
        found = found.assign(blemished=counts.sum(axis=1) > 1, penalty=(counts @ self._grammar.weights).round())
        search.pool = pd.concat([search.pool, found]) if len(search.pool) else found
        search.pool = search.pool.drop_duplicates(["violator", "control"])
        search.pairs = choose_pairs(search.pool, search.count)
        return words[np.unique(own)]

    def _violations(self, words: np.ndarray) -> sparse.csr_array:
        return violations(self._grammar.constraints, as_words(words, self._grammar.chart))

    def _count(self, target: int) -> float:
        free = np.zeros(len(self._grammar))
        return sum(Violators(self._automaton, target, free, allowed * 1.0).total for allowed in self._templates)

    def _described(self, violators: np.ndarray, owner: np.ndarray, controls: np.ndarray) -> pd.DataFrame:
        """The pairs whose controls are nonce words."""
        table = pd.DataFrame({"violator": self._spelled(violators)[owner], "control": self._spelled(controls)})
        table["gap"] = self._neighbours(violators)[owner] - self._neighbours(controls)
        table["distance"] = self._distances[violators[owner], controls].sum(axis=1)
        in_order_drawn = table.iloc[np.argsort(owner, kind="stable")]
        return in_order_drawn[self._are_free(in_order_drawn["control"].to_numpy())]

    def _neighbours(self, words: np.ndarray) -> np.ndarray:
        if self._lexicon is None or not len(words):
            return np.zeros(len(words), int)
        return count_neighbours(as_words(words, self._grammar.chart), self._lexicon)

    def _are_free(self, spellings: np.ndarray) -> np.ndarray:
        return ~_among(spellings, self._real) & ~_among(spellings, self._used)

    def _spelled(self, words: np.ndarray) -> np.ndarray:
        segments = np.array(self._grammar.chart.segments, object)
        return np.array(list(map(" ".join, segments[words].tolist())), object)


def _affordable(plan: _Round, allowed: np.ndarray, count: int) -> int:
    """How many violators to draw, given how many controls each has to be tried with."""
    each = math.comb(len(allowed), plan.changes) * allowed.sum(axis=1).mean() ** plan.changes
    most = max(int(_MOST_VARIANTS / max(each, 1)), 2 * count if plan.changes == 1 else 1)
    return min(max(plan.violators, _SPARE * count), most)


def _among(spellings: np.ndarray, words: set[str]) -> np.ndarray:
    return np.fromiter(map(words.__contains__, spellings), bool, len(spellings))
