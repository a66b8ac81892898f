"""The best of all candidates, found exactly by branch and bound.

Counts for a class are sums over its symbols, so contracting the class-by-symbol matrix into each
axis of the n-gram counts gives every candidate's. Most of that is never computed: the criterion's
bound, summed over the symbols that are still to come, says whether any way of going on could beat
the best so far. What was found out about each pair of first classes is kept for the next search,
widened by how far their expected counts have moved. Bounds are screened in float32, with a margin
for rounding; whatever survives is scored in float64.
"""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.induction.criteria import Criterion, Setting
from bayesphon.phonotactics.induction.expected import Grams
from bayesphon.phonotactics.induction.spaces import TierSpace
from bayesphon.runtime.threads import cores, side_by_side

_TIE = 1e-7  # scores closer than this are equal, and precedence decides

_MARGIN = 1 + 2e-5  # expected counts are raised by this before screening; float32 errs by far less
_TINY = 1e-12  # and by this, because subnormal numbers are slow
_FAVOURITES = 48  # pairs of first classes that are tried before the rest, to raise the bar early
_CACHE = 100_000  # numbers in an array that stays in the processor's cache
_WORTH_THREADS = 1500  # pairs
# A pair whose loose bound is this near the bar is worked out, so that it can rest for longer.
_NEARLY = 0.7


@dataclass(frozen=True)
class Candidate:
    """A constraint with its exact counts, and its score after all costs."""

    constraint: Constraint
    observed: float
    expected: float
    score: float


class Precedence(NamedTuple):
    """Of candidates with equal scores the greater wins, so numbers in a list are negated."""

    generality: float
    earlier_tier: int
    earlier_classes: tuple[int, ...]


class Race:
    """The order in which candidates come makes no difference to the winner.

    Attributes:
        bar: A candidate that scores less cannot win.
        lock: Threads hold it while they enter candidates.
    """

    def __init__(self, criterion: Criterion, penalty: Callable[[Constraint], float]) -> None:
        self.criterion = criterion
        self.winner: Candidate | None = None
        self.bar = criterion.enough
        self.lock = threading.Lock()
        self._penalty = penalty
        self._rank: tuple = ()

    def enter(
        self,
        constraint: Constraint,
        observed: float,
        expected: float,
        cost: float,
        precedence: Precedence,
    ) -> None:
        """Score a candidate by its exact counts."""
        counts = np.array([[observed], [expected]], float)
        (merit,) = self.criterion.merit(*counts)
        score = merit - cost - self._penalty(constraint)
        rank = (np.round(score / _TIE), precedence)
        if score > self.criterion.enough and rank > self._rank:
            self.winner = Candidate(constraint, float(observed), float(expected), float(score))
            self.bar = score - _TIE
            self._rank = rank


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

    def best(
        self, criterion: Criterion, expected: Mapping[str, Grams], size: int
    ) -> Candidate | None:
        """The best addition to a grammar of this size, if any is enough.

        Only the tiers whose expected counts are given are searched.
        """
        race = Race(criterion, self._penalty)
        setting = Setting(len(self.spaces), size)
        longest = max(space.longest for space in self.spaces)
        numbered = list(enumerate(self.spaces))
        for length in range(1, longest + 1):
            for number, space in reversed(numbered):
                if space.tier in expected and space.shortest <= length <= space.longest:
                    grams = expected[space.tier][length - 1]
                    _Sweep(race, number, space, grams, setting).run(self._memories)
            if race.winner and criterion.shortest_first:
                break
        return race.winner

    def costs(
        self, criterion: Criterion, constraints: Sequence[Constraint], size: int
    ) -> list[float]:
        """What these candidates' merits must pay for, to join a grammar of this size."""
        setting = Setting(len(self.spaces), size)
        by_shape = {
            (space.tier, length): criterion.length_cost(space, length, setting)
            for space in self.spaces
            for length in range(1, space.longest + 1)
        }
        return [
            by_shape[one.tier, len(one.sets)] + self._class_cost(criterion, one)
            for one in constraints
        ]

    def _class_cost_of(self, criterion: Criterion, constraint: Constraint) -> float:
        space = self._spaces[constraint.tier]
        classes = list(map(space.sets.index, constraint.sets))
        return criterion.class_costs(space)[classes].sum()


class _Sweep:
    """All candidates of one length on one tier.

    A *head* is a candidate's first classes, and its *ceiling* is the most that the criterion's
    bound can be for any candidate that begins so. A *pair* of classes is one number,
    `first * classes + second`.
    """

    def __init__(
        self, race: Race, number: int, space: TierSpace, expected: np.ndarray, setting: Setting
    ) -> None:
        length = expected.ndim
        self.race = race
        self.criterion = race.criterion
        self.number = number
        self.space = space
        self.exact_observed = space.observed[length - 1]
        self.exact_expected = expected
        self.class_costs = race.criterion.class_costs(space)
        self.cheapest_class = self.class_costs.min()
        self.length_cost = race.criterion.length_cost(space, length, setting)

    def run(self, memories: dict[str, _Memory]) -> None:
        """Enter every candidate that could win, and bring the tier's memory up to date."""
        observed = self.exact_observed.astype(np.float32)
        expected = self.exact_expected.astype(np.float32)
        expected *= _MARGIN
        expected += _TINY
        membership = self.space.membership
        if expected.ndim == 1:
            empty_head = np.zeros((1, 0), int)
            self._finish(empty_head, observed[None], expected[None])
        elif expected.ndim == 2:
            heads = np.arange(len(membership))[:, None]
            self._finish(heads, membership @ observed, membership @ expected)
        elif expected.ndim == 3:
            tier = self.space.tier
            memories[tier] = self._last_three((), observed, expected, memories.get(tier))
        else:
            self._descend((), observed, expected)

    def _needed(self, cost: np.ndarray | float) -> np.ndarray:
        """The least bound with which a candidate of this cost could reach the bar."""
        return self.criterion.needed(np.asarray(self.race.bar + cost))

    def _cost_of(self, head: tuple[int, ...]) -> float:
        return self.length_cost + self.class_costs[list(head)].sum()

    def _descend(self, head: tuple[int, ...], observed: np.ndarray, expected: np.ndarray) -> None:
        """Try every way to go on from a head, whose counts have an axis for each symbol to come."""
        if expected.ndim == 3:
            self._last_three(head, observed, expected, None)
            return
        membership = self.space.membership
        spent = self._cost_of(head) + self.class_costs
        least_cost = spent + (expected.ndim - 1) * self.cheapest_class
        by_kind = self.criterion.bound(observed, expected).reshape(len(observed), -1).sum(axis=1)
        ceilings = membership @ by_kind
        for chosen in np.argsort(spent, kind="stable").tolist():
            hopeful = ceilings[chosen] >= self._needed(least_cost[chosen])
            if hopeful and self.space.is_complement[[*head, chosen]].sum() <= 1:
                members = membership[chosen]
                self._descend(
                    (*head, chosen),
                    np.tensordot(members, observed, 1),
                    np.tensordot(members, expected, 1),
                )

    def _last_three(
        self,
        head: tuple[int, ...],
        observed: np.ndarray,
        expected: np.ndarray,
        memory: _Memory | None,
    ) -> _Memory:
        """Try every pair of next classes whose ceiling is above the bar."""
        membership = self.space.membership
        ceilings = self._sum_by_pair(self.criterion.bound(observed, expected))
        promise = ceilings
        if memory and memory.criterion is self.criterion:
            drift = self._sum_by_pair(self.criterion.drift(memory.expected, expected))
            np.minimum(ceilings, self.criterion.widened(memory.ceilings, drift), out=ceilings)
            promise = memory.ceilings
        by_first = memory.observed if memory else np.tensordot(membership, observed, 1)
        beside_pair = self._cost_of(head) + self.cheapest_class

        def least_cost(pairs: np.ndarray) -> np.ndarray:
            first, second = np.divmod(pairs, len(membership))
            return beside_pair + self.class_costs[first] + self.class_costs[second]

        def hopeful(pairs: np.ndarray) -> np.ndarray:
            needed = self._needed(least_cost(pairs))
            return pairs[ceilings.ravel()[pairs] >= needed]

        def work_out(pairs: np.ndarray) -> None:
            ceilings.ravel()[pairs] = self._try_pairs(head, pairs, by_first, expected)

        needed_by_any = self._needed(beside_pair + 2 * self.cheapest_class)
        pairs = hopeful(np.flatnonzero(ceilings >= needed_by_any))
        if len(pairs) > _FAVOURITES:
            odds = self.criterion.guess(promise.ravel()[pairs]) - least_cost(pairs)
            favourites = np.argpartition(-odds, _FAVOURITES)[:_FAVOURITES]
            work_out(pairs[np.sort(favourites)])
            pairs = hopeful(np.delete(pairs, favourites))
        if len(pairs):
            threads = min(cores(), len(pairs) // _WORTH_THREADS + 1)
            side_by_side(work_out, np.array_split(pairs, threads))
        return _Memory(self.criterion, expected, by_first, ceilings)

    def _sum_by_pair(self, cells: np.ndarray) -> np.ndarray:
        """From [kind, kind, kind] to [class, class], with any kind in the last place."""
        membership = self.space.membership
        cells = cells @ np.ones(len(cells), np.float32)
        return membership @ cells @ membership.T

    def _try_pairs(
        self, head: tuple[int, ...], pairs: np.ndarray, by_first: np.ndarray, expected: np.ndarray
    ) -> np.ndarray:
        """The new ceilings of some pairs, which are in ascending order.

        `by_first` has the observed counts, as [first class, kind, kind].
        """
        membership = self.space.membership
        classes, kinds = membership.shape
        first, second = np.divmod(pairs, classes)
        distinct_firsts, which_first = np.unique(first, return_inverse=True)
        seconds = self.space.sparse_membership[second]

        def over_second(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
            """From [row, kind, kind] to [pair, kind]: each pair's row, summed over its second."""
            offsets = np.repeat(rows * kinds, np.diff(seconds.indptr))
            entries = (seconds.data, seconds.indices + offsets, seconds.indptr)
            picker = sparse.csr_array(entries, (len(pairs), len(counts) * kinds))
            return picker @ counts.reshape(-1, kinds)

        observed = over_second(by_first, first)
        expected = np.tensordot(membership[distinct_firsts], expected, 1)
        expected = over_second(expected, which_first)
        beginnings = np.tile(np.array(head, int), (len(pairs), 1))
        heads = np.column_stack([beginnings, first, second])
        return self._finish(heads, observed, expected)

    def _finish(self, heads: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Try every last class after heads with [head, kind] counts, and return their ceilings."""
        classes, kinds = self.space.membership.shape
        spent = self.length_cost + self.class_costs[heads].sum(axis=1)
        least_cost = spent + self.cheapest_class
        ceilings = self.criterion.bound(observed, expected) @ np.ones(kinds, np.float32)
        hopeful = np.flatnonzero(ceilings >= _NEARLY * self._needed(least_cost))
        block = _CACHE // classes + 1
        for start in range(0, len(hopeful), block):
            rows = hopeful[start : start + block]
            # These three are [row, last class].
            own_observed = observed[rows] @ self.space.transposed
            own_expected = expected[rows] @ self.space.transposed
            bounds = self.criterion.bound(own_observed, own_expected)
            self.space.clear_forbidden(heads[rows], bounds)
            ceilings[rows] = bounds.max(axis=1)
            alive = np.flatnonzero(ceilings[rows] >= self._needed(least_cost[rows]))
            if not len(alive):
                continue
            costs = spent[rows[alive], None] + self.class_costs
            needed = np.maximum(self._needed(costs), _TINY)
            which_alive, last = np.nonzero(bounds[alive] >= needed)
            row = alive[which_alive]
            self._offer(
                np.column_stack([heads[rows[row]], last]),
                own_observed[row, last],
                own_expected[row, last],
                costs[which_alive, last],
            )
        return ceilings

    def _offer(
        self, candidates: np.ndarray, observed: np.ndarray, expected: np.ndarray, costs: np.ndarray
    ) -> None:
        """Score candidates exactly, the best by their rough counts first, until none could win.

        `candidates` has classes, as [candidate, place].
        """
        most = self.criterion.merit(observed.astype(float), expected.astype(float)) - costs
        with self.race.lock:
            for i in np.argsort(-most, kind="stable"):
                if most[i] < self.race.bar or not most[i] > self.criterion.enough:
                    break
                self._enter(candidates[i], costs[i])

    def _enter(self, classes: np.ndarray, cost: float) -> None:
        cells = np.ix_(*self.space.membership[classes].astype(bool))
        observed = self.exact_observed[cells].sum()
        expected = self.exact_expected[cells].sum()
        precedence = Precedence(
            generality=np.prod(self.space.shares[classes]),
            earlier_tier=-self.number,
            earlier_classes=tuple(-classes),
        )
        self.race.enter(self.space.constraint(classes), observed, expected, cost, precedence)
