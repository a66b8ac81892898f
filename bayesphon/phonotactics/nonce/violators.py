"""Distinct words that violate a constraint, drawn from the grammar's automaton.

The automaton is run with one more bit of state, which says whether the constraint has been violated
yet. Words are drawn without replacement by stochastic beam search (Kool, van Hoof and Welling
2019).
"""

from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.automaton.partition import edge_costs
from bayesphon.phonotactics.automaton.states import Automaton


class _Edges(NamedTuple):
    """An edge's weight is the product of its two factors. The last symbol is the final boundary."""

    line: np.ndarray  # [tile, height, symbol]
    column: np.ndarray  # [tile, width, symbol]

    def only(self, line: np.ndarray | bool = True, column: np.ndarray | bool = True) -> "_Edges":
        """With a weight of 0 wherever a mask is false."""
        return _Edges(self.line * line, self.column * column)

    def leaving(self, tile: np.ndarray, line: np.ndarray, column: np.ndarray) -> np.ndarray:
        """The weights out of some states, as [state, segment]."""
        return self.line[tile, line, :-1] * self.column[tile, column, :-1]

    def ending(self) -> np.ndarray:
        """The weight of the final boundary, in every state."""
        by_line = self.line[:, :, None, -1]
        by_column = self.column[:, None, :, -1]
        return (by_line * by_column).ravel()


class Violators:
    """A distribution over the words that fit a template and violate the target constraint.

    Words weigh exp(-Σ cost · violations), with the target's first violation free, times a factor
    for each segment.

    Args:
        slots: [place, segment] factors, with 0 where the template rules a segment out.
    """

    def __init__(
        self, automaton: Automaton, target: int, costs: np.ndarray, slots: np.ndarray
    ) -> None:
        self._automaton = automaton
        self._slots = slots
        self._start = automaton.start.argmax()

        is_target = np.arange(len(costs)) == target
        line_hits, column_hits = _edge_costs(automaton, is_target.astype(float))
        line_hit = line_hits > 0
        column_hit = column_hits > 0
        others = _weighted(automaton, np.where(is_target, 0.0, costs))

        # The edges before the target's first violation, those that make it, and those after it.
        self._before = others.only(line=~line_hit, column=~column_hit)
        if line_hit.any():  # a constraint lies in just one of the two factors
            self._first = others.only(line=line_hit)
        else:
            self._first = others.only(column=column_hit)
        self._after = _weighted(automaton, costs)

        # For each place, as [violated yet, state], the weight of all ways to finish.
        self._remaining = [np.stack([self._first.ending(), self._after.ending()])]
        for slot in slots[::-1]:
            waiting, done = self._remaining[0]
            by_waiting = self._back(self._before, slot, waiting)
            by_violating = self._back(self._first, slot, done)
            already_done = self._back(self._after, slot, done)
            self._remaining.insert(0, np.stack([by_waiting + by_violating, already_done]))

    @property
    def total(self) -> float:
        """The words' weights added up. With no costs and factors of 1, that is their number."""
        waiting, _ = self._remaining[0]
        return float(waiting[self._start])

    @np.errstate(divide="ignore", invalid="ignore")
    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """As [word, place], in the order drawn: `count` words, or all that there are."""
        # The beam holds beginnings of words. It starts with the empty one, if any word is possible.
        size = 1 if self.total > 0 else 0
        words = np.zeros((size, 0), np.int16)
        state = np.full(size, self._start)
        violated = np.zeros(size, bool)
        log_weight = np.zeros(size)
        key = np.zeros(size)  # the largest noisy log weight of any word that begins so

        for slot, remaining in zip(self._slots, self._remaining[1:], strict=True):
            # Each beginning with each segment after it, as [beginning, segment].
            tile, line, column = np.unravel_index(state, self._automaton.start.shape)
            successor = self._automaton.successor[tile, line]
            before = self._before.leaving(tile, line, column) * slot
            first = self._first.leaving(tile, line, column) * slot
            after = self._after.leaving(tile, line, column) * slot
            now_violated = violated[:, None] | (first > 0)
            step = np.where(violated[:, None], after, before + first)
            log_weights = log_weight[:, None] + np.log(step)

            onward = remaining[now_violated.astype(int), successor]
            log_totals = log_weights + np.log(onward)
            noisy = log_totals + rng.gumbel(size=log_totals.shape)
            keys = _with_maximum(noisy, key[:, None])

            possible = int(np.isfinite(keys).sum())
            best = np.argsort(-keys, axis=None)[: min(count, possible)]
            parent, segment = np.unravel_index(best, keys.shape)
            words = np.column_stack([words[parent], segment.astype(np.int16)])
            state = successor[parent, segment]
            violated = now_violated[parent, segment]
            log_weight = log_weights[parent, segment]
            key = keys[parent, segment]
        return words

    def _back(self, edges: _Edges, slot: np.ndarray, remaining: np.ndarray) -> np.ndarray:
        """Each state's weight of finishing, one place earlier, by way of these edges."""
        onward = remaining[self._automaton.successor] * edges.line[..., :-1] * slot
        return (onward @ edges.column[..., :-1].mT).ravel()


def _edge_costs(automaton: Automaton, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As [tile, height, symbol] and [tile, width, symbol]."""
    by_line, by_profile = edge_costs(automaton, costs)
    return by_line, by_profile[automaton.by_profile.rows]


def _weighted(automaton: Automaton, costs: np.ndarray) -> _Edges:
    by_line, by_column = _edge_costs(automaton, costs)
    return _Edges(np.exp(-by_line), np.exp(-by_column))


def _with_maximum(gumbels: np.ndarray, maximum: np.ndarray) -> np.ndarray:
    """Each row's Gumbel variates, given that their largest is this.

    That is -log(exp(-maximum) - exp(-top) + exp(-gumbel)), in a form that does not overflow.
    """
    top = gumbels.max(axis=1, keepdims=True)
    log_difference = np.log(-np.expm1(gumbels - top)) - gumbels
    return -np.logaddexp(-maximum, log_difference)
