"""The best of all candidates, found exactly by branch and bound.

Counts for a class are sums over its symbols, so contracting the class-by-symbol matrix into each axis of the n-gram
counts gives every candidate's. Most of that is never computed: the criterion's bound, summed over the last symbol,
says whether any last class could beat the best so far. Bounds are screened in float32, with a margin for rounding;
whatever survives is scored in float64.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesphon.induction.criteria import Criterion
from bayesphon.induction.spaces import TierSpace
from bayesphon.phonotactics import Constraint

_MARGIN = 1 + 2e-5  # expected counts are raised by this before screening; float32 sums err by far less
_TINY = 1e-12  # and by this, because subnormal numbers are slow
_TIE = 1e-7  # scores closer than this are equal, and the more general candidate wins
_RUNNERS_UP = 300
_LIMITED_LENGTH = 3

Key = tuple[int, tuple[int, ...]]  # a tier's number, and classes on it


@dataclass(frozen=True)
class Candidate:
    constraint: Constraint
    observed: float
    expected: float
    score: float


class Search:
    """Repeated searches over the same spaces. `penalty` is an extra cost, from 0 to infinity."""

    def __init__(self, spaces: Sequence[TierSpace], penalty: Callable[[Constraint], float]) -> None:
        self.spaces, self._penalty = spaces, penalty
        # Good candidates of earlier searches. Trying them first raises the bar early; it cannot change the winner.
        self._leaders: dict[Key, None] = {}

    def best(self, criterion: Criterion, expected: Sequence[list[np.ndarray]]) -> Candidate | None:
        """The highest-scoring candidate that is enough, given each tier's expected counts."""
        race = _Race(criterion, self._penalty)
        lengths = range(1, max(space.longest for space in self.spaces) + 1)
        for group in [[length] for length in lengths] if criterion.shortest_first else [list(lengths)]:
            sweeps = {
                (tier, length): _Sweep(race, tier, space, length, expected[tier], len(self.spaces))
                for length in group
                for tier, space in enumerate(self.spaces)
                if space.shortest <= length <= space.longest
            }
            for (tier, length), sweep in sweeps.items():
                sweep.offer_known([classes for at, classes in self._leaders if (at, len(classes)) == (tier, length)])
            for sweep in sweeps.values():
                sweep.run()
            if race.winner:
                break
        kept = sorted(race.seen, key=race.seen.__getitem__, reverse=True)[:_RUNNERS_UP]
        self._leaders = dict.fromkeys(kept + [key for key in self._leaders if key not in race.seen][:_RUNNERS_UP])
        return race.winner

    def cost(self, criterion: Criterion, constraint: Constraint) -> float:
        """What a candidate's merit must pay for."""
        space = next(space for space in self.spaces if space.tier == constraint.tier)
        by_class, by_length = criterion.costs(space.shares, space.features, space.longest, len(self.spaces))
        return by_length[len(constraint.sets) - 1] + sum(by_class[space.sets.index(s)] for s in constraint.sets)


class _Race:
    """The best candidate so far."""

    def __init__(self, criterion: Criterion, penalty: Callable[[Constraint], float]) -> None:
        self.criterion, self._penalty = criterion, penalty
        self.winner: Candidate | None = None
        self.bar = criterion.enough
        self.seen: dict[Key, float] = {}
        self._rank: tuple = ()

    def offer(
        self,
        tier: int,
        space: TierSpace,
        classes: np.ndarray,
        observed: np.ndarray,
        expected: np.ndarray,
        cost: np.ndarray,
    ) -> None:
        """Score candidates, given as rows of class numbers."""
        scores = self.criterion.merit(observed, expected) - cost
        for place, i in enumerate(np.argsort(-scores, kind="stable")):
            hopeless = scores[i] < self.bar or not scores[i] > self.criterion.enough
            if hopeless and place >= _RUNNERS_UP:
                break
            key = (tier, tuple(classes[i].tolist()))
            self.seen[key] = scores[i]
            if hopeless:
                continue
            constraint = space.constraint(key[1])
            self.seen[key] = score = scores[i] - self._penalty(constraint)
            rank = (np.round(score / _TIE), np.prod(space.shares[classes[i]]), -tier, tuple(-classes[i]))
            if score > self.criterion.enough and rank > self._rank:
                self.winner = Candidate(constraint, float(observed[i]), float(expected[i]), float(score))
                self.bar, self._rank = score - _TIE, rank


class _Sweep:
    """All candidates of one length on one tier."""

    def __init__(
        self, race: _Race, tier: int, space: TierSpace, length: int, expected: list[np.ndarray], tiers: int
    ) -> None:
        self.race, self.tier, self.space, self.length = race, tier, space, length
        self.counts = np.stack([space.observed[length - 1], expected[length - 1]])
        self.by_class, by_length = race.criterion.costs(space.shares, space.features, space.longest, tiers)
        self.base = by_length[length - 1]
        self.rough = space.membership.astype(np.float32)
        self._ones = np.ones(self.rough.shape[1], np.float32)

    def offer_known(self, known: list[tuple[int, ...]]) -> None:
        if known:
            self._offer(np.array(known))

    def run(self) -> None:
        if self.length == 1:
            self._offer(np.arange(len(self.by_class))[:, None])
            return
        rough = np.stack([self.counts[0], self.counts[1] * _MARGIN + _TINY], dtype=np.float32)
        self._descend((), rough, self.race.criterion.bound(*rough))

    def _needed(self, cost: np.ndarray | float) -> np.ndarray:
        return self.race.criterion.needed(np.asarray(self.race.bar + cost))

    def _descend(self, head: tuple[int, ...], counts: np.ndarray, bounds: np.ndarray) -> None:
        """Try every way to go on from some first classes, whose counts are [observed or expected, kind, kind, ...]."""
        criterion, left = self.race.criterion, self.length - len(head) - 1
        spent = self.base + self.by_class[list(head)].sum() + self.by_class
        needed = self._needed(spent + left * self.by_class.min())
        hopeful = self.rough @ bounds.reshape(len(bounds), -1).sum(axis=1) >= needed
        if self.space.is_complement[list(head)].any():
            hopeful &= ~self.space.is_complement
        rows = np.flatnonzero(hopeful)
        sums = self.rough[rows] @ counts.reshape(2, len(bounds), -1)
        if left > 1:
            for place in np.argsort(spent[rows], kind="stable"):
                narrower = sums[:, place].reshape(2, *counts.shape[2:])
                self._descend((*head, int(rows[place])), narrower, criterion.bound(*narrower))
            return
        alive = criterion.bound(*sums) @ self._ones >= needed[rows]
        rows, sums = rows[alive], sums[:, alive]
        bounds = criterion.bound(*(sums.reshape(-1, sums.shape[2]) @ self.rough.T).reshape(2, len(rows), len(spent)))
        alive = np.flatnonzero(bounds.max(axis=1) >= needed[rows])
        if len(alive):
            row, last = np.nonzero(bounds[alive] >= self._needed(spent[rows[alive], None] + self.by_class))
            self._offer(np.column_stack([np.tile(np.array(head, int), (len(row), 1)), rows[alive][row], last]))

    def _offer(self, classes: np.ndarray) -> None:
        allowed = self.space.is_complement[classes].sum(axis=1) <= 1
        if self.length >= _LIMITED_LENGTH:
            allowed &= self.space.listed[classes].any(axis=1)
        if len(classes := classes[allowed]):
            cost = self.base + self.by_class[classes].sum(axis=1)
            observed, expected = self._exact(classes)
            self.race.offer(self.tier, self.space, classes, observed, expected, cost)

    def _exact(self, classes: np.ndarray) -> np.ndarray:
        """Observed and expected counts, contracting each distinct beginning only once."""
        counts, parent = self.counts.reshape(2, 1, -1), np.zeros(len(classes), int)
        for column in classes.T:
            nodes, parent = np.unique(parent * len(self.by_class) + column, return_inverse=True)
            above, chosen = np.divmod(nodes, len(self.by_class))
            cuts = np.flatnonzero(np.diff(above, prepend=-1))
            counts = np.concatenate(
                [
                    self.space.membership[members] @ counts[:, node].reshape(2, len(self._ones), -1)
                    for node, members in zip(above[cuts], np.split(chosen, cuts[1:]), strict=True)
                ],
                axis=1,
            )
        return counts[:, parent, 0]
