"""Tableaux as flat arrays without padding, with one copy of those that are alike."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon.kit.model import static
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.indexing import renumbered

# A larger matrix is read from main memory at every step, so it is kept in single bytes.
_CACHE_CELLS = 2_000_000
_BLOCK_CELLS = 50_000  # how many of those bytes are widened at a time
_BYTE_LIMIT = 128
# Runs that all have one length, up to this, are added up column by column, which is quicker.
_UNROLLED = 4
NEVER = -1000.0  # the log of a probability of 0: finite, so that a count of 0 can multiply it


@register_dataclass
@dataclass(frozen=True)
class Runs:
    """Rows that fall into consecutive runs, as candidates do into tableaux."""

    index: np.ndarray  # [row]: the number of its run
    count: int = static()
    length: int = static()  # of every run, or 0 if they differ

    @classmethod
    def of(cls, labels: np.ndarray) -> "Runs":
        index = renumbered(labels)
        lengths = np.bincount(index)
        all_equal = (lengths == lengths[0]).all()
        length = int(lengths[0]) if all_equal else 0
        return cls(index, len(lengths), length)

    @property
    def starts(self) -> np.ndarray:
        """Each run's first row."""
        return np.flatnonzero(np.diff(self.index, prepend=-1))

    def logsumexp(self, values: Any) -> Any:
        """Within each run, for a JAX vector or a NumPy array with rows first."""
        if self.length == 1:
            return values
        if isinstance(values, jax.Array):
            return self._traced_logsumexp(values)
        return self._numpy_logsumexp(values)

    def _numpy_logsumexp(self, values: np.ndarray) -> np.ndarray:
        if self.length and values.ndim > 1:
            runs = values.reshape(self.count, self.length, -1)
            top = runs.max(axis=1)
            total = np.exp(runs - top[:, None]).sum(axis=1)
        else:
            starts = self.starts
            top = np.maximum.reduceat(values, starts)
            total = np.add.reduceat(np.exp(values - top[self.index]), starts)
        return top + np.log(total)

    def _traced_logsumexp(self, values: jax.Array) -> jax.Array:
        constant = jax.lax.stop_gradient  # the maximum only guards against overflow
        total: Any
        if 0 < self.length <= _UNROLLED:
            columns = list(values.reshape(-1, self.length).T)
            top = constant(functools.reduce(jnp.maximum, columns))
            total = sum(jnp.exp(column - top) for column in columns)
        elif self.length:
            runs = values.reshape(-1, self.length)
            top = constant(runs).max(axis=1)
            total = jnp.exp(runs - top[:, None]).sum(axis=1)
        else:
            index = self.index
            top = jax.ops.segment_max(constant(values), index, self.count, indices_are_sorted=True)
            scaled = jnp.exp(values - top[index])
            total = jax.ops.segment_sum(scaled, index, self.count, indices_are_sorted=True)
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
        """Each row's weighted violations. Weights in NumPy may have a last axis of draws."""
        violations = self.violations
        large_and_narrow = violations.dtype == np.int8 and violations.size > _CACHE_CELLS
        if not (large_and_narrow and isinstance(weights, jax.Array)):
            return violations @ weights

        def penalty(row: jax.Array) -> jax.Array:
            return row.astype(weights.dtype) @ weights

        # Bytes are widened a cache-sized block at a time, in both passes.
        recomputed = jax.checkpoint(penalty, prevent_cse=False)
        return jax.lax.map(recomputed, violations, batch_size=_BLOCK_CELLS // len(weights))

    @property
    def possible(self) -> np.ndarray:
        """Which rows the family can give a probability above 0."""
        return np.ones(len(self.violations), bool)

    @property
    def sharpness(self) -> np.ndarray:
        """For each tableau, a factor on harmonies that makes MaxEnt roughly like the family."""
        return np.ones(self.tableaux.count)

    def part(self, rows: slice) -> "Candidates":
        """Some whole tableaux."""
        tableaux = Runs.of(self.tableaux.index[rows])
        outcomes = Runs.of(self.outcomes.index[rows])
        return Candidates(self.violations[rows], tableaux, outcomes)


class Packing(NamedTuple):
    candidates: Candidates
    rows: np.ndarray  # for each of their rows, the row of the tableaux that it copies
    position: np.ndarray  # for each outcome of the tableaux, its number among theirs


def pack(tableaux: Tableaux, labels: np.ndarray) -> Packing:
    """Keep one copy of tableaux with the same violations, and the same [row, label] numbers."""
    order = np.lexsort((tableaux.outcome, tableaux.tableau))
    tableau = tableaux.tableau[order]
    starts = np.flatnonzero(np.diff(tableau, prepend=-1))
    # Only differences within a tableau matter, and small numbers round less.
    violations = tableaux.violations[order]
    violations -= np.minimum.reduceat(violations, starts)[tableau]
    outcome = renumbered(tableaux.outcome[order])
    first_outcome = outcome[starts]  # [tableau]
    within = outcome - first_outcome[tableau]
    marks = np.column_stack([within, labels[order]])

    original = _first_alike(violations, marks, starts)
    keep = original[tableau] == tableau
    original_outcome = first_outcome[original][tableau] + within
    kept_outcomes = np.unique(outcome[keep])
    position = np.empty(len(tableaux.first_rows), int)
    position[tableaux.outcome[order]] = np.searchsorted(kept_outcomes, original_outcome)

    violations = violations[keep]
    if violations.size > _CACHE_CELLS and _fits_bytes(violations):
        violations = violations.astype(np.int8)
    tableau_runs = Runs.of(tableau[keep])
    outcome_runs = Runs.of(outcome[keep])
    candidates = Candidates(violations, tableau_runs, outcome_runs)
    return Packing(candidates, order[keep], position)


def _first_alike(violations: np.ndarray, marks: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each tableau, the first that has the same rows of both arrays."""
    stops = [*starts[1:], len(violations)]
    seen: dict[tuple[bytes, bytes], int] = {}
    firsts = []
    for number, rows in enumerate(map(slice, starts, stops)):
        contents = (violations[rows].tobytes(), marks[rows].tobytes())
        firsts.append(seen.setdefault(contents, number))
    return np.array(firsts)


def _fits_bytes(violations: np.ndarray) -> bool:
    if violations.max() >= _BYTE_LIMIT:
        return False
    return bool((violations == violations.astype(np.int8)).all())
