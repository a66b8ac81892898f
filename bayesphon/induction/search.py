"""The best of all candidates, found exactly by branch and bound.

Counts for a class are sums over its symbols, so contracting the class-by-symbol matrix into each axis of the n-gram
counts gives every candidate's. Most of that is never computed: the criterion's bound, summed over the symbols that
are still to come, says whether any way of going on could beat the best so far. What was found out about each pair of
first classes is kept for the next search, widened by how far their expected counts have moved. Bounds are screened in
float32, with a margin for rounding; whatever survives is scored in float64.
"""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.induction.criteria import Criterion, Setting
from bayesphon.induction.expected import Grams
from bayesphon.induction.spaces import TierSpace
from bayesphon.phonotactics import Constraint
from bayesphon.threads import cores, side_by_side

_MARGIN = 1 + 2e-5  # expected counts are raised by this before screening; float32 sums err by far less
_TINY = 1e-12  # and by this, because subnormal numbers are slow
_TIE = 1e-7  # scores closer than this are equal, and the more general candidate wins
_FAVOURITES = 48  # pairs of first classes that are tried before the rest, to raise the bar early
_CACHE = 100_000  # numbers in an array that stays in the processor's cache
_WORTH_THREADS = 1500  # pairs
_NEARLY = 0.7  # a pair whose loose bound is this near the bar is worked out, so that it can rest for longer


@dataclass(frozen=True)
class Candidate:
    constraint: Constraint
    observed: float
    expected: float
    score: float


class _Memory(NamedTuple):
    """What a search of a tier's trigrams leaves for the next."""

    criterion: Criterion
    expected: np.ndarray  # [kind, kind, kind]
    observed: np.ndarray  # [class, kind, kind]
    ceilings: np.ndarray  # [class, class]: no trigram that begins so has a greater bound


class Search:
    """Repeated searches. `penalty` is an extra cost, from 0 to infinity."""

    def __init__(self, spaces: Sequence[TierSpace], penalty: Callable[[Constraint], float]) -> None:
        self.spaces = spaces
        self._penalty = penalty
        self._memories: dict[str, _Memory] = {}
        self._spaces = {space.tier: space for space in spaces}
        self._class_cost = functools.cache(self._class_cost_of)

    def best(self, criterion: Criterion, expected: Mapping[str, Grams], size: int) -> Candidate | None:
        """The best addition to a grammar of this size that is enough, on the tiers whose expected counts are given."""
        race = _Race(criterion, self._penalty)
        setting = Setting(len(self.spaces), size)
        for length in range(1, max(space.longest for space in self.spaces) + 1):
            for number, space in reversed(list(enumerate(self.spaces))):
                if space.tier in expected and space.shortest <= length <= space.longest:
                    _Sweep(race, number, space, expected[space.tier][length - 1], setting).run(self._memories)
            if race.winner and criterion.shortest_first:
                break
        return race.winner

    def costs(self, criterion: Criterion, constraints: Sequence[Constraint], size: int) -> list[float]:
        """What these candidates' merits must pay for, to join a grammar of this size."""
        setting = Setting(len(self.spaces), size)
        by_shape = {
            (space.tier, length): criterion.length_cost(space, length, setting)
            for space in self.spaces
            for length in range(1, space.longest + 1)
        }
        return [by_shape[one.tier, len(one.sets)] + self._class_cost(criterion, one) for one in constraints]

    def _class_cost_of(self, criterion: Criterion, constraint: Constraint) -> float:
        space = self._spaces[constraint.tier]
        return criterion.class_costs(space)[list(map(space.sets.index, constraint.sets))].sum()


class _Race:
    """The best candidate so far. The order in which candidates come makes no difference to the winner."""

    def __init__(self, criterion: Criterion, penalty: Callable[[Constraint], float]) -> None:
        self.criterion = criterion
        self.winner: Candidate | None = None
        self.bar = criterion.enough
        self.lock = threading.Lock()
        self._penalty = penalty
        self._rank: tuple = ()

    def enter(self, constraint: Constraint, counts: np.ndarray, cost: float, precedence: tuple) -> None:
        """Score a candidate by its exact observed and expected counts."""
        score = self.criterion.merit(counts[:1], counts[1:])[0] - cost - self._penalty(constraint)
        rank = (np.round(score / _TIE), *precedence)
        if score > self.criterion.enough and rank > self._rank:
            self.winner = Candidate(constraint, float(counts[0]), float(counts[1]), float(score))
            self.bar = score - _TIE
            self._rank = rank


class _Sweep:
    """All candidates of one length on one tier. A *head* is a candidate's first classes."""

    def __init__(self, race: _Race, number: int, space: TierSpace, expected: np.ndarray, setting: Setting) -> None:
        self.race = race
        self.criterion = race.criterion
        self.number = number
        self.space = space
        self.exact = (space.observed[expected.ndim - 1], expected)
        self.by_class = race.criterion.class_costs(space)
        self.base = race.criterion.length_cost(space, expected.ndim, setting)

    def run(self, memories: dict[str, _Memory]) -> None:
        observed = self.exact[0].astype(np.float32)
        expected = self.exact[1].astype(np.float32)
        expected *= _MARGIN
        expected += _TINY
        membership = self.space.membership
        if expected.ndim == 1:
            self._finish(np.zeros((1, 0), int), observed[None], expected[None])
        elif expected.ndim == 2:
            self._finish(np.arange(len(membership))[:, None], membership @ observed, membership @ expected)
        elif expected.ndim == 3:
            memories[self.space.tier] = self._last_three((), observed, expected, memories.get(self.space.tier))
        else:
            self._descend((), observed, expected)

    def _needed(self, cost: np.ndarray | float) -> np.ndarray:
        return self.criterion.needed(np.asarray(self.race.bar + cost))

    def _descend(self, head: tuple[int, ...], observed: np.ndarray, expected: np.ndarray) -> None:
        """Try every way to go on from a head, whose counts have an axis for each symbol to come."""
        if expected.ndim == 3:
            self._last_three(head, observed, expected, None)
            return
        membership = self.space.membership
        spent = self.base + self.by_class[list(head)].sum() + self.by_class
        least = spent + (expected.ndim - 1) * self.by_class.min()
        bounds = membership @ self.criterion.bound(observed, expected).reshape(len(observed), -1).sum(axis=1)
        for chosen in np.argsort(spent, kind="stable").tolist():
            if bounds[chosen] >= self._needed(least[chosen]) and self.space.is_complement[[*head, chosen]].sum() <= 1:
                narrower = (np.tensordot(membership[chosen], counts, 1) for counts in (observed, expected))
                self._descend((*head, chosen), *narrower)

    def _last_three(
        self, head: tuple[int, ...], observed: np.ndarray, expected: np.ndarray, memory: _Memory | None
    ) -> _Memory:
        """Try every pair of next classes whose ceiling is above the bar."""
        membership = self.space.membership
        ones = np.ones(len(observed), np.float32)
        ceilings = membership @ (self.criterion.bound(observed, expected) @ ones) @ membership.T
        promise = ceilings
        if memory and memory.criterion is self.criterion:
            drift = membership @ (self.criterion.drift(memory.expected, expected) @ ones) @ membership.T
            np.minimum(ceilings, self.criterion.widened(memory.ceilings, drift), out=ceilings)
            promise = memory.ceilings
        by_first = memory.observed if memory else np.tensordot(membership, observed, 1)
        least = self.base + self.by_class[list(head)].sum() + self.by_class.min()

        def cost(pairs: np.ndarray) -> np.ndarray:
            first, second = np.divmod(pairs, len(membership))
            return least + self.by_class[first] + self.by_class[second]

        def hopeful(pairs: np.ndarray) -> np.ndarray:
            return pairs[ceilings.ravel()[pairs] >= self._needed(cost(pairs))]

        def work_out(pairs: np.ndarray) -> None:
            ceilings.ravel()[pairs] = self._try_pairs(head, pairs, by_first, expected)

        pairs = hopeful(np.flatnonzero(ceilings >= self._needed(least + 2 * self.by_class.min())))
        if len(pairs) > _FAVOURITES:
            odds = self.criterion.guess(promise.ravel()[pairs]) - cost(pairs)
            order = np.argpartition(-odds, _FAVOURITES)[:_FAVOURITES]
            work_out(pairs[np.sort(order)])
            pairs = hopeful(np.delete(pairs, order))
        if len(pairs):
            side_by_side(work_out, np.array_split(pairs, min(cores(), len(pairs) // _WORTH_THREADS + 1)))
        return _Memory(self.criterion, expected, by_first, ceilings)

    def _try_pairs(
        self, head: tuple[int, ...], pairs: np.ndarray, by_first: np.ndarray, expected: np.ndarray
    ) -> np.ndarray:
        """The new ceilings of some pairs, which are in ascending order. `by_first` has the observed counts."""
        classes, kinds = self.space.membership.shape
        first, second = np.divmod(pairs, classes)
        firsts, place = np.unique(first, return_inverse=True)
        seconds = self.space.sparse_membership[second]

        def contracted(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
            columns = seconds.indices + np.repeat(rows * kinds, np.diff(seconds.indptr))
            picker = sparse.csr_array((seconds.data, columns, seconds.indptr), (len(pairs), len(counts) * kinds))
            return picker @ counts.reshape(-1, kinds)

        observed = contracted(by_first, first)
        expected = contracted(np.tensordot(self.space.membership[firsts], expected, 1), place)
        heads = np.column_stack([np.tile(np.array(head, int), (len(pairs), 1)), first, second])
        return self._finish(heads, observed, expected)

    def _finish(self, heads: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Try every last class after heads whose counts are [head, kind], and return each head's ceiling."""
        membership = self.space.membership
        spent = self.base + self.by_class[heads].sum(axis=1)
        least = spent + self.by_class.min()
        ceilings = self.criterion.bound(observed, expected) @ np.ones(membership.shape[1], np.float32)
        hopeful = np.flatnonzero(ceilings >= _NEARLY * self._needed(least))
        size = _CACHE // len(membership) + 1
        for start in range(0, len(hopeful), size):
            rows = hopeful[start : start + size]
            counts = observed[rows] @ self.space.transposed, expected[rows] @ self.space.transposed
            bounds = self.criterion.bound(*counts)
            self.space.clear_forbidden(heads[rows], bounds)
            ceilings[rows] = bounds.max(axis=1)
            alive = np.flatnonzero(ceilings[rows] >= self._needed(least[rows]))
            if len(alive):
                costs = spent[rows[alive], None] + self.by_class
                row, last = np.nonzero(bounds[alive] >= np.maximum(self._needed(costs), _TINY))
                chosen = alive[row], last
                classes = np.column_stack([heads[rows[alive[row]]], last])
                self._offer(classes, counts[0][chosen], counts[1][chosen], costs[row, last])
        return ceilings

    def _offer(self, classes: np.ndarray, observed: np.ndarray, expected: np.ndarray, costs: np.ndarray) -> None:
        """Score candidates exactly, the most promising by their rough counts first, until none could win."""
        most = self.criterion.merit(observed.astype(float), expected.astype(float)) - costs
        with self.race.lock:
            for i in np.argsort(-most, kind="stable"):
                if most[i] < self.race.bar or not most[i] > self.criterion.enough:
                    break
                cells = np.ix_(*self.space.membership[classes[i]].astype(bool))
                counts = np.array([table[cells].sum() for table in self.exact])
                precedence = (np.prod(self.space.shares[classes[i]]), -self.number, tuple(-classes[i]))
                self.race.enter(self.space.constraint(classes[i]), counts, costs[i], precedence)
