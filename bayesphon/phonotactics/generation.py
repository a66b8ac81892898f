"""Exact random words."""

import numpy as np

from bayesphon.phonotactics.automaton import Automaton, build
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.partition import Factors, factors

_BATCH = 20_000


def draw_words(grammar: Grammar, lengths: np.ndarray, rng: np.random.Generator) -> list[str]:
    """One word of each given length, with the grammar's own probabilities."""
    automaton = build(grammar.chart, grammar.constraints)
    edges = factors(automaton, grammar.known_weights())
    remaining = _remaining(automaton, edges, lengths.max())
    segments = np.array(grammar.chart.segments, object)
    words = []
    for batch in np.split(lengths, np.arange(_BATCH, len(lengths), _BATCH)):
        state = np.full(len(batch), automaton.start.argmax())
        chosen = []
        for done in range(batch.max()):
            tile, line, column = np.unravel_index(state, automaton.start.shape)
            successors = automaton.successor[tile, line]
            odds = remaining[np.maximum(batch - done - 1, 0)[:, None], successors]
            odds *= edges.shared[tile, line] * edges.own[tile, column]
            with np.errstate(divide="ignore"):
                chosen.append(np.argmax(np.log(odds) + rng.gumbel(size=odds.shape), axis=1))
            state = successors[np.arange(len(batch)), chosen[-1]]
        words += [" ".join(row[:length]) for row, length in zip(segments[np.array(chosen).T], batch, strict=True)]
    return words


@np.errstate(invalid="ignore")  # absurd weights are refused when the words are scored
def _remaining(automaton: Automaton, edges: Factors, longest: int) -> np.ndarray:
    """As [segments left, state], the total weight of all ways to finish, up to a factor for each number left."""
    rows = [edges.ends.ravel()]
    for _ in range(longest - 1):
        earlier = (edges.shared * rows[-1][automaton.successor]) @ edges.own.swapaxes(1, 2)
        rows.append(earlier.ravel() / earlier.max())
    return np.array(rows)
