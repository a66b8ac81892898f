"""Predictions from many draws of the weights, in NumPy and in pieces that fit in memory."""

from collections.abc import Iterator

import numpy as np

from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.likelihood import Candidates, pack

_CELLS = 2_000_000  # rows times draws in one piece


def outcome_log_probabilities(tableaux: Tableaux, weights: np.ndarray, group: np.ndarray | None = None) -> np.ndarray:
    """log P(outcome | input) as [outcome, draw], for weights [draw, constraint] or [draw, group, constraint]."""
    candidates, position = pack(tableaux, group)
    return np.concatenate(list(pieces(candidates, weights)))[position]


def probability_summary(
    tableaux: Tableaux, weights: np.ndarray, quantiles: tuple[float, ...], group: np.ndarray | None = None
) -> np.ndarray:
    """Each outcome's mean probability over the draws, and its quantiles, as columns."""
    candidates, position = pack(tableaux, group)
    parts = [
        np.column_stack([p.mean(axis=1), *np.quantile(p, quantiles, axis=1)])
        for p in map(np.exp, pieces(candidates, weights))
    ]
    return np.concatenate(parts)[position]


def pieces(candidates: Candidates, weights: np.ndarray) -> Iterator[np.ndarray]:
    """log P(outcome | input) as [outcome, draw] arrays, for a few whole tableaux at a time."""
    starts = np.flatnonzero(np.diff(candidates.tableau, prepend=-1))
    cuts = starts[np.unique(starts // max(_CELLS // len(weights), 1), return_index=True)[1]]
    for start, stop in zip(cuts, [*cuts[1:], len(candidates.tableau)], strict=True):
        violations, tableau = candidates.violations[start:stop], candidates.tableau[start:stop]
        if weights.ndim == 2:
            harmony = -(violations @ weights.T)
        else:
            harmony, group = np.empty((stop - start, len(weights))), candidates.group[start:stop]
            for index in np.unique(group):
                harmony[group == index] = -(violations[group == index] @ weights[:, index].T)
        rows = harmony - _logsumexp(harmony, tableau)[tableau - tableau[0]]
        yield (
            rows
            if candidates.n_outcomes == len(candidates.outcome)
            else _logsumexp(rows, candidates.outcome[start:stop])
        )


def draw_frequencies(
    tableaux: Tableaux, probabilities: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Multinomial counts as [outcome, draw]. `totals` gives, for each outcome, its tableau's number of responses."""
    counts = np.zeros(probabilities.shape, np.int64)
    tableau = tableaux.tableau[tableaux.first_rows]
    order = np.argsort(tableau, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(tableau[order])) + 1):
        p = probabilities[members].T
        counts[members] = rng.multinomial(round(totals[members[0]]), p / p.sum(axis=1, keepdims=True)).T
    return counts


def _logsumexp(values: np.ndarray, segments: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(segments, prepend=-1))
    top = np.maximum.reduceat(values, starts)
    return top + np.log(np.add.reduceat(np.exp(values - top[segments - segments[0]]), starts))
