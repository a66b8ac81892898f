"""How often a grammar expects each sequence of kinds of symbols on a tier, exactly.

An automaton that remembers the last symbols of a tier has the counts on its edges. That is the
quickest way for the default tier, and for tiers with few kinds and short constraints, and one pass
serves them all. Elsewhere it would multiply the states, so the grammar's own automaton carries a
*label* instead: forwards for the kinds before a symbol, and backwards for the kind after it.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon import limits
from bayesphon.phonotactics.automaton.partition import Forward, add_up, forward, traffic
from bayesphon.phonotactics.automaton.states import (
    Automaton,
    AutomatonLimitError,
    Probe,
    build,
    build_with_probes,
)
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.words import Words

# The counts of sequences of 1, 2, ... kinds. The last kind is the boundary.
Grams = list[np.ndarray]


class Expectations:
    """The expected counts that a search needs, each by the quicker way.

    The default tier's probe comes first.
    """

    def __init__(self, lexicon: Words, probes: Sequence[Probe]) -> None:
        self._chart = lexicon.chart
        self._by_length = lexicon.by_length
        self._remembered = [probe for probe in probes if probe.tier == DEFAULT_TIER]
        self._labelled = []
        for probe in probes[len(self._remembered) :]:
            together = [*self._remembered, probe]
            if probe.depth <= 1 and can_remember(self._chart, together, limits.QUICK_MOVES):
                self._remembered.append(probe)
            else:
                self._labelled.append(probe)

    def check_room(self, constraints: Sequence[Constraint]) -> None:
        """Refuse a grammar that would leave the default tier no room to go on."""
        automaton, _ = build_with_probes(self._chart, constraints, self._remembered)
        if automaton.successor.size > limits.LEARNING_MOVES:
            raise AutomatonLimitError

    def grams(
        self, constraints: Sequence[Constraint], weights: np.ndarray, tiers: Collection[str]
    ) -> dict[str, Grams]:
        """For those of the tiers that are within the limits."""
        remembered = [probe for probe in self._remembered if probe.tier in tiers]
        labelled = [probe for probe in self._labelled if probe.tier in tiers]
        try:
            found = remembered_grams(self._chart, constraints, weights, self._by_length, remembered)
        except AutomatonLimitError:
            found = {}
        if labelled:
            found |= self._by_labels(constraints, weights, labelled)
        return found

    def _by_labels(
        self, constraints: Sequence[Constraint], weights: np.ndarray, probes: Sequence[Probe]
    ) -> dict[str, Grams]:
        automaton = build(self._chart, constraints)
        scan = forward(automaton, weights, len(self._by_length))
        size = max(automaton.successor.size, automaton.start.size)
        return {
            probe.tier: labelled_grams(self._chart, automaton, scan, self._by_length, probe)
            for probe in probes
            if size * len(probe.kinds) ** _label_depth(probe) <= limits.AUTOMATON_EDGES
        }


def can_remember(chart: Chart, probes: Sequence[Probe], most: int) -> bool:
    """Whether an automaton that remembers all this has at most so many moves."""
    try:
        automaton, _ = build_with_probes(chart, (), probes)
    except AutomatonLimitError:
        return False
    return automaton.successor.size <= most


def remembered_grams(
    chart: Chart,
    constraints: Sequence[Constraint],
    weights: np.ndarray,
    by_length: np.ndarray,
    probes: Sequence[Probe],
) -> dict[str, Grams]:
    """Each probed tier's sequences of up to `depth + 1` kinds."""
    automaton, histories = build_with_probes(chart, constraints, probes)
    taken = traffic(automaton, forward(automaton, weights, len(by_length)), by_length)
    found = {}
    for probe in probes:
        count = len(probe.kinds)
        if probe.tier == DEFAULT_TIER:
            edges = np.dstack([taken.inner, taken.final])
        else:
            edges = taken.by_memory
        symbols = edges.shape[-1]
        history = histories[probe.tier].ravel()
        # As [history, symbol], and then as [history, kind].
        grams = add_up(edges.reshape(-1, symbols), history, (count + 1) ** probe.depth)
        each_symbol_alone = tuple(1 << symbol for symbol in range(symbols))
        if probe.kinds != each_symbol_alone:
            grams = grams @ chart.matrix(probe.kinds).T.astype(float)
        history_axes = [count + 1] * probe.depth
        found[probe.tier] = _shorter_too(grams.reshape(*history_axes, count), by_length.sum())
    return found


def _shorter_too(grams: np.ndarray, words: float) -> Grams:
    """From counts of each symbol's history, where one further kind means before the word began."""
    count = grams.shape[-1]
    found: Grams = []
    for length in range(grams.ndim, 0, -1):
        within_word = (slice(count),) * (length - 1)
        found.insert(0, grams[within_word])
        grams = grams.sum(axis=0)
    found[0][-1] += words  # the initial boundary takes no edge
    return found


class _Routes(NamedTuple):
    """An automaton's edges as seen from a tier.

    Edges that bring one kind to one state share a *gate*. States are numbered as
    [tile, width, height] and edges as [tile, segment, height], so that labels can come last.
    """

    matrix: sparse.csc_array  # [states and then gates, edge]: the edges' shared factors
    state: np.ndarray  # [gate]
    kind: np.ndarray  # [gate], ascending


def labelled_grams(
    chart: Chart, automaton: Automaton, scan: Forward, by_length: np.ndarray, probe: Probe
) -> Grams:
    """One tier's sequences of up to `depth + 1` kinds, from the grammar's own forward scan."""
    count = len(probe.kinds)
    depth = _label_depth(probe)
    routes = _routes(chart, automaton, scan, probe)
    before = _labelled_forward(automaton, scan, routes, count, depth)
    after = _labelled_backward(automaton, scan, routes, count, by_length)
    cuts = np.searchsorted(routes.kind, np.arange(1, count))
    by_kind = zip(np.split(before, cuts), np.split(after, cuts), strict=True)
    gate_and_time = ((0, 1), (0, 1))
    around = [np.tensordot(arriving, leaving, gate_and_time) for arriving, leaving in by_kind]
    grams = np.stack(around, axis=1).reshape([count] * (depth + 2))
    return _every_length(grams, by_length.sum())[: probe.depth + 1]


def _label_depth(probe: Probe) -> int:
    """How many kinds a forward label holds."""
    return max(probe.depth - 1, 1)


def _every_length(grams: np.ndarray, words: float) -> Grams:
    """From counts of each segment of a tier, with the kinds before it and the one after.

    In those counts a word begins with as many boundaries as a label holds, and not with one.
    """
    longer: Grams = []
    while grams.ndim > 2:
        real = grams.copy()
        for position in range(1, grams.ndim - 1):
            boundary_inside = (slice(None),) * position + (-1,)
            real[boundary_inside] = 0.0
        longer.insert(0, real)
        at_the_start = (-1,) * (grams.ndim - 2)
        first_symbols = grams[at_the_start].sum(axis=1)
        grams = grams.sum(axis=0)
    pairs = grams
    pairs[-1] = first_symbols
    pairs[-1, -1] = max(words - first_symbols.sum(), 0.0)  # words with nothing on the tier
    singles = pairs.sum(axis=0)
    singles[-1] += words  # the initial boundary follows nothing
    return [singles, pairs, *longer]


def _routes(chart: Chart, automaton: Automaton, scan: Forward, probe: Probe) -> _Routes:
    tiles, height, width = automaton.start.shape
    states = automaton.start.size
    renumbered = np.arange(states).reshape(tiles, width, height).swapaxes(1, 2).ravel()
    target = renumbered[automaton.successor.swapaxes(1, 2)]  # [tile, segment, height]
    membership = chart.matrix(probe.kinds)[:, :-1]  # [kind, segment]
    visible = membership.any(axis=0)
    kind = membership.argmax(axis=0)[visible, None]
    # An edge on the tier leads to its gate, and any other straight to its state.
    keys = kind * states + target[:, visible]
    gates, gate = np.unique(keys, return_inverse=True)
    target[:, visible] = states + gate.reshape(keys.shape)
    values = scan.factors.shared.swapaxes(1, 2).ravel()
    one_for_each_edge = np.arange(target.size + 1)
    shape = (states + len(gates), target.size)
    matrix = sparse.csc_array((values, target.ravel(), one_for_each_edge), shape)
    return _Routes(matrix, state=gates % states, kind=gates // states)


def _labelled_forward(
    automaton: Automaton, scan: Forward, routes: _Routes, count: int, depth: int
) -> np.ndarray:
    """The weight that arrives at each [gate, time, label]. A label is the `depth` kinds before."""
    tiles, _, width = automaton.start.shape
    states = automaton.start.size
    gates = len(routes.state)
    labels = count**depth
    own = np.ascontiguousarray(scan.factors.own.swapaxes(1, 2))
    alpha = np.zeros((states, labels))
    alpha[0, -1] = 1.0  # the start, with only boundaries before it
    arriving = np.empty((gates, len(scan.scale) - 1, labels))
    for time, scale in enumerate(scan.scale[:-1]):
        moved = own @ alpha.reshape(tiles, width, -1)  # along the edges
        moved = routes.matrix @ moved.reshape(-1, labels)  # and on to the states and gates
        moved *= 1 / scale
        alpha = moved[:states]
        arriving[:, time] = moved[states:]
        # Through a gate, a label loses its oldest kind and gains the gate's.
        without_oldest = np.ones(count) @ moved[states:].reshape(gates, count, -1)
        alpha.reshape(states, -1, count)[routes.state, :, routes.kind] += without_oldest
    return arriving


def _labelled_backward(
    automaton: Automaton, scan: Forward, routes: _Routes, count: int, by_length: np.ndarray
) -> np.ndarray:
    """The weight of all ways to finish from each [gate, time, label]. A label is the next kind."""
    tiles, _, segments = automaton.successor.shape
    states = automaton.start.size
    gates = len(routes.state)
    gate_rows = states + np.arange(gates)
    ends = scan.factors.ends.swapaxes(1, 2).ravel()
    pull = scan.pull(by_length)
    backwards = routes.matrix.T
    beta = np.zeros((states + gates, count))
    leaving = np.empty((gates, len(pull) - 1, count))
    for time in reversed(range(len(pull) - 1)):
        beta[:states, -1] += pull[time + 1] * ends
        leaving[:, time] = beta[routes.state]
        # Back through a gate, whatever came next, the label becomes the gate's kind.
        beta[gate_rows, routes.kind] = leaving[:, time] @ np.ones(count)
        onward = (backwards @ beta).reshape(tiles, segments, -1)
        by_tile = beta[:states].reshape(tiles, -1, onward.shape[2])  # a view
        np.matmul(scan.factors.own / scan.scale[time], onward, out=by_tile)
    return leaving
