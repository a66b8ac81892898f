"""The conditional MaxEnt likelihood (Goldwater and Johnson 2003; Wilson 2006), on flat arrays without padding."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.tree_util import register_dataclass

from bayesphon.model import static
from bayesphon.tableaux.data import Tableaux


@register_dataclass
@dataclass(frozen=True)
class Candidates:
    """Distinct tableaux, end to end. Within each, the parses of one outcome are adjacent."""

    violations: np.ndarray  # [row, constraint]
    tableau: np.ndarray  # [row]
    outcome: np.ndarray  # [row]
    group: np.ndarray  # [row], whose weights apply
    n_tableaux: int = static()
    n_outcomes: int = static()


_PACKED: WeakKeyDictionary[Tableaux, tuple[Candidates, np.ndarray]] = WeakKeyDictionary()
_BLOCK_CELLS = 50_000
_CACHE_CELLS = 2_000_000  # a larger matrix is read from main memory at every step, so it is kept in single bytes


def pack(tableaux: Tableaux, group: np.ndarray | None = None) -> tuple[Candidates, np.ndarray]:
    """Keep one copy of tableaux that have the same violations and group.

    Returns the candidates, and for each outcome of `tableaux` its position among theirs.
    """
    if group is not None and group.any():
        return _pack(tableaux, group)
    if tableaux not in _PACKED:
        _PACKED[tableaux] = _pack(tableaux, np.zeros(len(tableaux.rows), int))
    return _PACKED[tableaux]


def _pack(tableaux: Tableaux, group: np.ndarray) -> tuple[Candidates, np.ndarray]:
    order = np.lexsort((tableaux.outcome, tableaux.tableau))
    tableau, violations = tableaux.tableau[order], tableaux.violations[order]
    starts = np.flatnonzero(np.diff(tableau, prepend=-1))
    # Only differences within a tableau matter, and small numbers round less.
    violations -= np.minimum.reduceat(violations, starts)[tableau]
    outcome = np.cumsum(np.diff(tableaux.outcome[order], prepend=-1) != 0) - 1
    within = outcome - outcome[starts][tableau]
    seen: dict[tuple[int, bytes, bytes], int] = {}
    twin = np.array(
        [
            seen.setdefault((group[order[a]], violations[a:b].tobytes(), within[a:b].tobytes()), index)
            for index, (a, b) in enumerate(zip(starts, [*starts[1:], len(order)], strict=True))
        ]
    )
    keep = twin[tableau] == tableau
    kept_outcomes, new_outcome = np.unique(outcome[keep], return_inverse=True)
    position = np.empty(len(tableaux.first_rows), int)
    position[tableaux.outcome[order]] = np.searchsorted(kept_outcomes, outcome[starts][twin][tableau] + within)
    new_tableau = pd.factorize(tableau[keep])[0]
    violations = violations[keep]
    if violations.size > _CACHE_CELLS and violations.max() < 128 and (violations == violations.astype(np.int8)).all():
        violations = violations.astype(np.int8)
    packed = Candidates(violations, new_tableau, new_outcome, group[order][keep], len(seen), len(kept_outcomes))
    return packed, position


def segment_logsumexp(values: jax.Array, segments: np.ndarray, count: int) -> jax.Array:
    """Log-sum-exp within each run of equal, sorted segment numbers."""
    top = jax.ops.segment_max(jax.lax.stop_gradient(values), segments, count, indices_are_sorted=True)
    return top + jnp.log(jax.ops.segment_sum(jnp.exp(values - top[segments]), segments, count, indices_are_sorted=True))


def parse_log_probabilities(candidates: Candidates, weights: jax.Array) -> jax.Array:
    """log P(row | input), for weights of shape [constraint] or [group, constraint]."""
    if weights.ndim == 2:
        harmony = -jnp.sum(candidates.violations * weights[candidates.group], axis=1)
    elif candidates.violations.dtype == np.int8:  # widened a cache-sized block at a time, in both passes
        penalty = jax.checkpoint(lambda row: row.astype(weights.dtype) @ weights, prevent_cse=False)
        harmony = -jax.lax.map(penalty, candidates.violations, batch_size=_BLOCK_CELLS // len(weights))
    else:
        harmony = -(candidates.violations @ weights)
    return harmony - segment_logsumexp(harmony, candidates.tableau, candidates.n_tableaux)[candidates.tableau]


def log_probabilities(candidates: Candidates, weights: jax.Array) -> jax.Array:
    """log P(outcome | input), with the parses of an outcome added."""
    rows = parse_log_probabilities(candidates, weights)
    if candidates.n_outcomes == len(rows):
        return rows
    return segment_logsumexp(rows, candidates.outcome, candidates.n_outcomes)


def subset(candidates: Candidates, outcomes: np.ndarray) -> tuple[Candidates, np.ndarray]:
    """The tableaux that contain any of these outcomes, and where all their outcomes stood."""
    keep = np.isin(candidates.tableau, candidates.tableau[np.isin(candidates.outcome, outcomes)])
    (tableaux, tableau), (stood, outcome) = (
        np.unique(ids[keep], return_inverse=True) for ids in (candidates.tableau, candidates.outcome)
    )
    return Candidates(
        candidates.violations[keep], tableau, outcome, candidates.group[keep], len(tableaux), len(stood)
    ), stood
