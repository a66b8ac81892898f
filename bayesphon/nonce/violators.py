"""Distinct words that violate a constraint, drawn from the grammar's automaton.

The automaton is run with one more bit of state, which says whether the constraint has been violated yet. Words are
drawn without replacement by stochastic beam search (Kool, van Hoof and Welling 2019).
"""

from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.automaton import Automaton
from bayesphon.phonotactics.partition import edge_costs


class _Edges(NamedTuple):
    """An edge's weight is the product of its two factors. The last symbol is the final boundary."""

    line: np.ndarray  # [tile, height, symbol]
    column: np.ndarray  # [tile, width, symbol]

    def times(self, line: np.ndarray | bool, column: np.ndarray | bool) -> "_Edges":
        return _Edges(self.line * line, self.column * column)


class Violators:
    """Words weigh exp(-Σ cost · violations), with the target's first violation free, times a factor for each segment.

    Args:
        slots: [place, segment] factors, with 0 where the template rules a segment out.
    """

    def __init__(self, automaton: Automaton, target: int, costs: np.ndarray, slots: np.ndarray) -> None:
        self._automaton = automaton
        self._slots = slots

        def edges(weights: np.ndarray) -> _Edges:
            by_line, by_profile = edge_costs(automaton, weights)
            return _Edges(by_line, by_profile[automaton.by_profile.rows])

        is_target = np.arange(len(costs)) == target
        line_hit, column_hit = (hits > 0 for hits in edges(is_target.astype(float)))
        others = _Edges(*(np.exp(-cost) for cost in edges(np.where(is_target, 0.0, costs))))
        self._after = _Edges(*(np.exp(-cost) for cost in edges(costs)))
        self._before = others.times(~line_hit, ~column_hit)
        # A constraint lies in just one of the two factors.
        self._first = others.times(line_hit, True) if line_hit.any() else others.times(True, column_hit)

        # For each place, as [violated yet, state], the weight of all ways to finish.
        self._remaining = [np.stack([_ending(self._first), _ending(self._after)])]
        for slot in slots[::-1]:
            waiting, done = self._remaining[0]
            earlier = self._back(self._before, slot, waiting) + self._back(self._first, slot, done)
            self._remaining.insert(0, np.stack([earlier, self._back(self._after, slot, done)]))

    @property
    def total(self) -> float:
        """The words' weights added up. With no costs and factors of 1, that is their number."""
        return float(self._remaining[0][0, self._automaton.start.argmax()])

    @np.errstate(divide="ignore", invalid="ignore")
    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """As [word, place], in the order drawn: `count` words, or all that there are."""
        words = np.zeros((int(self.total > 0), 0), np.int16)
        state = np.full(len(words), self._automaton.start.argmax())
        violated = np.zeros(len(words), bool)
        log_weight = np.zeros(len(words))
        key = np.zeros(len(words))  # the largest noisy log weight of any word that begins so
        for slot, remaining in zip(self._slots, self._remaining[1:], strict=True):
            tile, line, column = np.unravel_index(state, self._automaton.start.shape)
            after, before, first = (
                edges.line[tile, line, :-1] * edges.column[tile, column, :-1] * slot
                for edges in (self._after, self._before, self._first)
            )
            successor = self._automaton.successor[tile, line]
            now_violated = violated[:, None] | (first > 0)
            log_weights = log_weight[:, None] + np.log(np.where(violated[:, None], after, before + first))
            noisy = log_weights + np.log(remaining[now_violated.astype(int), successor])
            keys = _with_maximum(noisy + rng.gumbel(size=noisy.shape), key[:, None])
            best = np.argsort(-keys, axis=None)[: min(count, np.isfinite(keys).sum())]
            kept = parent, segment = np.unravel_index(best, keys.shape)
            words = np.column_stack([words[parent], segment.astype(np.int16)])
            state, violated, log_weight, key = successor[kept], now_violated[kept], log_weights[kept], keys[kept]
        return words

    def _back(self, edges: _Edges, slot: np.ndarray, remaining: np.ndarray) -> np.ndarray:
        onward = remaining[self._automaton.successor] * edges.line[..., :-1] * slot
        return (onward @ edges.column[..., :-1].mT).ravel()


def _ending(edges: _Edges) -> np.ndarray:
    return (edges.line[:, :, None, -1] * edges.column[:, None, :, -1]).ravel()


def _with_maximum(gumbels: np.ndarray, maximum: np.ndarray) -> np.ndarray:
    """Each row's Gumbel variates, given that their largest is this."""
    top = gumbels.max(axis=1, keepdims=True)
    return -np.logaddexp(-maximum, np.log(-np.expm1(gumbels - top)) - gumbels)
