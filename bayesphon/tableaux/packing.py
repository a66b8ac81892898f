"""Tableaux as flat arrays without padding, with one copy of those that are alike."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.tree_util import register_dataclass

from bayesphon.model import static
from bayesphon.tableaux.data import Tableaux

_BLOCK_CELLS = 50_000
_CACHE_CELLS = 2_000_000  # a larger matrix is read from main memory at every step, so it is kept in single bytes
_UNROLLED = 4  # runs that all have one length, up to this, are added up column by column, which is quicker


@register_dataclass
@dataclass(frozen=True)
class Runs:
    """Rows that fall into consecutive runs, as candidates do into tableaux."""

    index: np.ndarray  # [row]: the number of its run
    count: int = static()
    length: int = static()  # of every run, or 0 if they differ

    @classmethod
    def of(cls, labels: np.ndarray) -> "Runs":
        index = pd.factorize(labels)[0]
        lengths = np.bincount(index)
        return cls(index, len(lengths), int(lengths[0]) if (lengths == lengths[0]).all() else 0)

    @property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.index, prepend=-1))

    def logsumexp(self, values: Any) -> Any:
        """Within each run, for a JAX vector or a NumPy array with rows first."""
        if self.length == 1:
            return values
        return self._traced_logsumexp(values) if isinstance(values, jax.Array) else self._numpy_logsumexp(values)

    def _numpy_logsumexp(self, values: np.ndarray) -> np.ndarray:
        if self.length and values.ndim > 1:
            runs = values.reshape(self.count, self.length, -1)
            top = runs.max(axis=1)
            return top + np.log(np.exp(runs - top[:, None]).sum(axis=1))
        top = np.maximum.reduceat(values, self.starts)
        return top + np.log(np.add.reduceat(np.exp(values - top[self.index]), self.starts))

    def _traced_logsumexp(self, values: jax.Array) -> jax.Array:
        if 0 < self.length <= _UNROLLED:
            columns = list(values.reshape(-1, self.length).T)
            top = jax.lax.stop_gradient(functools.reduce(jnp.maximum, columns))
            return top + jnp.log(sum(jnp.exp(column - top) for column in columns))
        if self.length:
            runs = values.reshape(-1, self.length)
            top = jax.lax.stop_gradient(runs).max(axis=1)
            return top + jnp.log(jnp.exp(runs - top[:, None]).sum(axis=1))
        top = jax.ops.segment_max(jax.lax.stop_gradient(values), self.index, self.count, indices_are_sorted=True)
        total = jax.ops.segment_sum(jnp.exp(values - top[self.index]), self.index, self.count, indices_are_sorted=True)
        return top + jnp.log(total)

    def repeated(self, values: Any) -> Any:
        """Each run's value, for each of its rows."""
        return values.repeat(self.length, axis=0) if self.length else values[self.index]


@register_dataclass
@dataclass(frozen=True)
class Candidates:
    """Tableaux end to end. Within each, the parses of one outcome are adjacent."""

    violations: np.ndarray  # [row, constraint]
    tableaux: Runs
    outcomes: Runs

    def penalties(self, weights: Any) -> Any:
        """Each row's weighted violations, for [constraint] weights or, in NumPy, [constraint, draw] ones."""
        if (
            self.violations.dtype != np.int8
            or self.violations.size <= _CACHE_CELLS
            or not isinstance(weights, jax.Array)
        ):
            return self.violations @ weights
        # Bytes are widened a cache-sized block at a time, in both passes.
        penalty = jax.checkpoint(lambda row: row.astype(weights.dtype) @ weights, prevent_cse=False)
        return jax.lax.map(penalty, self.violations, batch_size=_BLOCK_CELLS // len(weights))

    @property
    def possible(self) -> np.ndarray:
        """Which rows the family can give a probability above 0."""
        return np.ones(len(self.violations), bool)

    @property
    def sharpness(self) -> np.ndarray:
        """For each tableau, what harmonies must be multiplied by for MaxEnt to be roughly like the family."""
        return np.ones(self.tableaux.count)

    def part(self, rows: slice) -> "Candidates":
        """Some whole tableaux."""
        return Candidates(self.violations[rows], Runs.of(self.tableaux.index[rows]), Runs.of(self.outcomes.index[rows]))


class Packing(NamedTuple):
    candidates: Candidates
    rows: np.ndarray  # for each of their rows, the row of the tableaux that it copies
    position: np.ndarray  # for each outcome of the tableaux, its number among theirs


def pack(tableaux: Tableaux, labels: np.ndarray) -> Packing:
    """Keep one copy of tableaux that have the same violations, and the same [row, label] numbers."""
    order = np.lexsort((tableaux.outcome, tableaux.tableau))
    tableau = tableaux.tableau[order]
    starts = np.flatnonzero(np.diff(tableau, prepend=-1))
    # Only differences within a tableau matter, and small numbers round less.
    violations = tableaux.violations[order]
    violations -= np.minimum.reduceat(violations, starts)[tableau]
    outcome = pd.factorize(tableaux.outcome[order])[0]
    within = outcome - outcome[starts][tableau]
    marks = np.column_stack([within, labels[order]])

    seen: dict[tuple[bytes, bytes], int] = {}
    spans = map(slice, starts, [*starts[1:], len(order)])
    twin = np.array([seen.setdefault((violations[s].tobytes(), marks[s].tobytes()), i) for i, s in enumerate(spans)])
    keep = twin[tableau] == tableau
    position = np.empty(len(tableaux.first_rows), int)
    twins_outcome = outcome[starts][twin][tableau] + within
    position[tableaux.outcome[order]] = np.searchsorted(np.unique(outcome[keep]), twins_outcome)

    violations = violations[keep]
    if violations.size > _CACHE_CELLS and violations.max() < 128 and (violations == violations.astype(np.int8)).all():
        violations = violations.astype(np.int8)
    return Packing(Candidates(violations, Runs.of(tableau[keep]), Runs.of(outcome[keep])), order[keep], position)


def distinct_rows(matrix: np.ndarray) -> np.ndarray:
    """A number for each row, which equal rows share, in order of appearance."""
    return pd.DataFrame(matrix).groupby(list(range(matrix.shape[1])), sort=False).ngroup().to_numpy()
