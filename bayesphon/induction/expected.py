"""How often a grammar expects each sequence of kinds of symbols on a tier, exactly.

An automaton that remembers the last symbols of a tier has the counts on its edges. That is the quickest way for the
default tier, and for tiers with few kinds and short constraints, and one pass serves them all. Elsewhere it would
multiply the states, so the grammar's own automaton carries a *label* instead: forwards for the kinds before a symbol,
and backwards for the kind after it.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon import limits
from bayesphon.phonotactics import Chart, Constraint, Words
from bayesphon.phonotactics.automaton import Automaton, AutomatonLimitError, Probe, build, build_with_probes
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.partition import Forward, add_up, forward, traffic

Grams = list[np.ndarray]  # the counts of sequences of 1, 2, ... kinds. The last kind is the boundary


class Expectations:
    """The expected counts that a search needs, each by the quicker way. The default tier's probe comes first."""

    def __init__(self, lexicon: Words, probes: Sequence[Probe]) -> None:
        self._chart = lexicon.chart
        self._by_length = lexicon.by_length
        self._remembered = [probe for probe in probes if probe.tier == DEFAULT_TIER]
        self._labelled = []
        for probe in probes[len(self._remembered) :]:
            if probe.depth <= 1 and can_remember(self._chart, [*self._remembered, probe], limits.QUICK_MOVES):
                self._remembered.append(probe)
            else:
                self._labelled.append(probe)

    def check_room(self, constraints: Sequence[Constraint]) -> None:
        """Refuse a grammar that would leave the default tier no room to go on."""
        if build_with_probes(self._chart, constraints, self._remembered)[0].successor.size > limits.LEARNING_MOVES:
            raise AutomatonLimitError

    def grams(self, constraints: Sequence[Constraint], weights: np.ndarray, tiers: Collection[str]) -> dict[str, Grams]:
        """For those of the tiers that are within the limits."""
        remembered = [probe for probe in self._remembered if probe.tier in tiers]
        labelled = [probe for probe in self._labelled if probe.tier in tiers]

        def by_memory() -> dict[str, Grams]:
            try:
                return remembered_grams(self._chart, constraints, weights, self._by_length, remembered)
            except AutomatonLimitError:
                return {}

        def by_labels() -> dict[str, Grams]:
            automaton = build(self._chart, constraints)
            scan = forward(automaton, weights, len(self._by_length))
            size = max(automaton.successor.size, automaton.start.size)
            return {
                probe.tier: labelled_grams(self._chart, automaton, scan, self._by_length, probe)
                for probe in labelled
                if size * len(probe.kinds) ** max(probe.depth - 1, 1) <= limits.AUTOMATON_EDGES
            }

        return by_memory() | (by_labels() if labelled else {})


def can_remember(chart: Chart, probes: Sequence[Probe], most: int) -> bool:
    """Whether an automaton that remembers all this has at most so many moves."""
    try:
        return build_with_probes(chart, (), probes)[0].successor.size <= most
    except AutomatonLimitError:
        return False


def remembered_grams(
    chart: Chart, constraints: Sequence[Constraint], weights: np.ndarray, by_length: np.ndarray, probes: Sequence[Probe]
) -> dict[str, Grams]:
    """Each probed tier's sequences of up to `depth + 1` kinds."""
    automaton, histories = build_with_probes(chart, constraints, probes)
    taken = traffic(automaton, forward(automaton, weights, len(by_length)), by_length)
    found = {}
    for probe in probes:
        count = len(probe.kinds)
        edges = np.dstack([taken.inner, taken.final]) if probe.tier == DEFAULT_TIER else taken.by_memory
        grams = add_up(edges.reshape(-1, edges.shape[-1]), histories[probe.tier].ravel(), (count + 1) ** probe.depth)
        if probe.kinds != tuple(1 << symbol for symbol in range(edges.shape[-1])):
            grams = grams @ chart.matrix(probe.kinds).T.astype(float)
        found[probe.tier] = _shorter_too(grams.reshape(*[count + 1] * probe.depth, count), by_length.sum())
    return found


def _shorter_too(grams: np.ndarray, words: float) -> Grams:
    """From counts of each symbol's history, in which one further kind stands for before the word began."""
    count = grams.shape[-1]
    found: Grams = []
    for length in range(grams.ndim, 0, -1):
        found.insert(0, grams[(slice(count),) * (length - 1)])
        grams = grams.sum(axis=0)
    found[0][-1] += words  # the initial boundary takes no edge
    return found


class _Routes(NamedTuple):
    """An automaton's edges as seen from a tier. Edges that bring one kind to one state share a *gate*.

    States are numbered as [tile, width, height] and edges as [tile, segment, height], so that labels can come last.
    """

    matrix: sparse.csc_array  # [states and then gates, edge]: the edges' shared factors
    state: np.ndarray  # [gate]
    kind: np.ndarray  # [gate], ascending


def labelled_grams(chart: Chart, automaton: Automaton, scan: Forward, by_length: np.ndarray, probe: Probe) -> Grams:
    """One tier's sequences of up to `depth + 1` kinds, from the grammar's own automaton and its forward scan."""
    count = len(probe.kinds)
    depth = max(probe.depth - 1, 1)
    routes = _routes(chart, automaton, scan, probe)
    before = _labelled_forward(automaton, scan, routes, count, depth)
    after = _labelled_backward(automaton, scan, routes, count, by_length)
    cuts = np.searchsorted(routes.kind, np.arange(1, count))
    around = [
        np.tensordot(arriving, leaving, ((0, 1), (0, 1)))
        for arriving, leaving in zip(np.split(before, cuts), np.split(after, cuts), strict=True)
    ]
    # Each segment of the tier, with the kinds before it and the one after. Words begin with `depth` boundaries here.
    grams = np.stack(around, axis=1).reshape([count] * (depth + 2))
    found: Grams = []
    while grams.ndim > 2:
        found.insert(0, grams.copy())
        for position in range(1, grams.ndim - 1):
            found[0][(slice(None),) * position + (-1,)] = 0.0
        first_symbols = grams[(-1,) * (grams.ndim - 2)].sum(axis=1)
        grams = grams.sum(axis=0)
    grams[-1] = first_symbols
    grams[-1, -1] = max(by_length.sum() - first_symbols.sum(), 0.0)
    singles = grams.sum(axis=0)
    singles[-1] += by_length.sum()
    return [singles, grams, *found][: probe.depth + 1]


def _routes(chart: Chart, automaton: Automaton, scan: Forward, probe: Probe) -> _Routes:
    tiles, height, width = automaton.start.shape
    states = automaton.start.size
    renumbered = np.arange(states).reshape(tiles, width, height).swapaxes(1, 2).ravel()
    target = renumbered[automaton.successor.swapaxes(1, 2)]
    membership = chart.matrix(probe.kinds)[:, :-1]
    visible = membership.any(axis=0)
    keys = membership.argmax(axis=0)[visible, None] * states + target[:, visible]
    gates, gate = np.unique(keys, return_inverse=True)
    target[:, visible] = states + gate.reshape(keys.shape)
    values = scan.factors.shared.swapaxes(1, 2).ravel()
    matrix = sparse.csc_array((values, target.ravel(), np.arange(target.size + 1)), (states + len(gates), target.size))
    return _Routes(matrix, gates % states, gates // states)


def _labelled_forward(automaton: Automaton, scan: Forward, routes: _Routes, count: int, depth: int) -> np.ndarray:
    """The weight that arrives at each [gate, time, label], where the label is the `depth` kinds before."""
    tiles, _, width = automaton.start.shape
    states, labels = automaton.start.size, count**depth
    own = np.ascontiguousarray(scan.factors.own.swapaxes(1, 2))
    alpha = np.zeros((states, labels))
    alpha[0, -1] = 1.0
    arriving = np.empty((len(routes.state), len(scan.scale) - 1, labels))
    for time, scale in enumerate(scan.scale[:-1]):
        moved = routes.matrix @ (own @ alpha.reshape(tiles, width, -1)).reshape(-1, labels)
        moved *= 1 / scale
        alpha = moved[:states]
        arriving[:, time] = moved[states:]
        forgetting = np.ones(count) @ moved[states:].reshape(len(routes.state), count, -1)
        alpha.reshape(states, -1, count)[routes.state, :, routes.kind] += forgetting
    return arriving


def _labelled_backward(
    automaton: Automaton, scan: Forward, routes: _Routes, count: int, by_length: np.ndarray
) -> np.ndarray:
    """The weight of all ways to finish from each [gate, time, label], where the label is the next kind."""
    tiles, _, segments = automaton.successor.shape
    states, gates = automaton.start.size, len(routes.state)
    ends = scan.factors.ends.swapaxes(1, 2).ravel()
    pull = scan.pull(by_length)
    backwards = routes.matrix.T
    beta = np.zeros((states + gates, count))
    leaving = np.empty((gates, len(pull) - 1, count))
    for time in reversed(range(len(pull) - 1)):
        beta[:states, -1] += pull[time + 1] * ends
        leaving[:, time] = beta[routes.state]
        beta[states + np.arange(gates), routes.kind] = leaving[:, time] @ np.ones(count)
        onward = (backwards @ beta).reshape(tiles, segments, -1)
        np.matmul(scan.factors.own / scan.scale[time], onward, out=beta[:states].reshape(tiles, -1, onward.shape[2]))
    return leaving
