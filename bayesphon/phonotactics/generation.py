"""Exact random words."""

import numpy as np
from scipy.special import logsumexp

from bayesphon.phonotactics.automaton import build
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.partition import edge_costs

_BATCH = 20_000


def draw_words(grammar: Grammar, lengths: np.ndarray, rng: np.random.Generator) -> list[str]:
    """One word of each given length, with the grammar's own probabilities."""
    automaton = build(grammar.chart, grammar.constraints)
    costs = edge_costs(automaton, grammar.known_weights()).reshape(automaton.start.size, -1)
    successor = np.repeat(automaton.successor, automaton.start.shape[1], axis=0)
    # remaining[t, state] is the log of the total weight of all ways to finish with t more segments.
    rows = [-costs[:, -1]]
    for _ in range(lengths.max() - 1):
        rows.append(logsumexp(rows[-1][successor] - costs[:, :-1], axis=1))
    remaining, segments, words = np.array(rows), np.array(grammar.chart.segments, object), []
    for batch in np.split(lengths, np.arange(_BATCH, len(lengths), _BATCH)):
        state, chosen = np.full(len(batch), automaton.start.argmax()), []
        for done in range(batch.max()):
            onward = remaining[np.maximum(batch - done - 1, 0)[:, None], successor[state]] - costs[state, :-1]
            chosen.append(np.argmax(onward + rng.gumbel(size=onward.shape), axis=1))
            state = successor[state, chosen[-1]]
        words += [" ".join(row[:length]) for row, length in zip(segments[np.array(chosen).T], batch, strict=True)]
    return words
