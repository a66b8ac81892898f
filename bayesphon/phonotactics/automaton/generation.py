"""Exact random words."""

import numpy as np

from bayesphon.phonotactics.automaton.partition import Factors, factors
from bayesphon.phonotactics.automaton.states import Automaton, build
from bayesphon.phonotactics.grammar import Grammar

_BATCH = 20_000  # words that are drawn side by side


def draw_words(grammar: Grammar, lengths: np.ndarray, rng: np.random.Generator) -> list[str]:
    """One word of each given length, with the grammar's own probabilities."""
    automaton = build(grammar.chart, grammar.constraints)
    edges = factors(automaton, grammar.known_weights())
    remaining = _remaining(automaton, edges, lengths.max())
    segments = np.array(grammar.chart.segments, object)
    cuts = np.arange(_BATCH, len(lengths), _BATCH)
    words = []
    for batch in np.split(lengths, cuts):
        drawn = _draw(automaton, edges, remaining, batch, rng)
        for row, length in zip(segments[drawn], batch, strict=True):
            words.append(" ".join(row[:length]))
    return words


def _draw(
    automaton: Automaton,
    edges: Factors,
    remaining: np.ndarray,
    lengths: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Segments as [word, place]. Those past a word's length mean nothing."""
    each_word = np.arange(len(lengths))
    state = np.full(len(lengths), automaton.start.argmax())
    chosen = []
    for place in range(lengths.max()):
        tile, line, column = np.unravel_index(state, automaton.start.shape)
        successors = automaton.successor[tile, line]  # [word, segment]
        left_after = np.maximum(lengths - place - 1, 0)
        odds = remaining[left_after[:, None], successors]
        odds *= edges.shared[tile, line] * edges.own[tile, column]
        # With Gumbel noise, a segment comes out on top in proportion to its odds.
        with np.errstate(divide="ignore"):
            segment = np.argmax(np.log(odds) + rng.gumbel(size=odds.shape), axis=1)
        chosen.append(segment)
        state = successors[each_word, segment]
    return np.array(chosen).T


@np.errstate(invalid="ignore")  # absurd weights are refused when the words are scored
def _remaining(automaton: Automaton, edges: Factors, longest: int) -> np.ndarray:
    """The total weight of all ways to finish, as [segments left, state].

    Each row is right up to a factor of its own.
    """
    rows = [edges.ends.ravel()]
    for _ in range(longest - 1):
        later = rows[-1]
        earlier = (edges.shared * later[automaton.successor]) @ edges.own.swapaxes(1, 2)
        rows.append(earlier.ravel() / earlier.max())
    return np.array(rows)
