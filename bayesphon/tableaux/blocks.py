"""Very many tableaux as a stack of equal blocks, each of which is worked through within the processor's cache."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import numpyro
from jax.tree_util import register_dataclass

from bayesphon.tableaux.counts import DirichletMultinomial, Multinomial
from bayesphon.tableaux.design import Design, Parameters
from bayesphon.tableaux.packing import Candidates, Runs

_MANY_ROWS = 40_000
_BLOCK_ROWS = 5000


@register_dataclass
@dataclass(frozen=True)
class Blocks:
    """Every array has a first axis of blocks. Each block ends in padding: tableaux with no counts."""

    design: Design
    responses: Multinomial

    @staticmethod
    def suit(design: Design) -> bool:
        """Blocks are for large designs whose tableaux share nothing but the weights, and have no hidden structure."""
        plain = design.candidates.outcomes.length == 1 and not design.rows.levels
        plain &= type(design.candidates) is Candidates  # what a family has added to them cannot be stacked
        sizes = np.bincount(design.candidates.tableaux.index)
        return bool(plain and sizes.sum() > _MANY_ROWS and sizes.max() <= _BLOCK_ROWS)

    @classmethod
    def of(cls, design: Design, responses: Multinomial) -> "Blocks":
        tableaux = design.candidates.tableaux
        block = tableaux.starts // _BLOCK_ROWS
        block = np.unique(block, return_inverse=True)[1]  # of each tableau
        row_block = block[tableaux.index]
        count = int(np.bincount(block).max()) + 1
        rows = count * tableaux.length or int(np.bincount(row_block).max()) + 1

        def by_row(values: np.ndarray) -> np.ndarray:
            return _stacked(values, row_block, rows)

        def for_each(values: np.ndarray) -> np.ndarray:
            return np.tile(values, (block[-1] + 1, 1))

        index = _stacked(_places(block)[tableaux.index], row_block, rows, count - 1)
        if tableaux.length:
            index = for_each(np.arange(rows) // tableaux.length)
        runs = Runs(index, count, tableaux.length), Runs(for_each(np.arange(rows)), rows, 1)
        candidates = Candidates(by_row(design.candidates.violations), *runs)
        stacked = replace(responses, counts=by_row(responses.counts))
        if isinstance(stacked, DirichletMultinomial):
            owner = row_block[stacked.cells]
            most = int(np.bincount(owner).max(initial=1))
            cells = np.full((block[-1] + 1, most), rows - 1)
            cells[owner, _places(owner)] = _places(row_block)[stacked.cells]
            stacked = replace(stacked, totals=_stacked(stacked.totals, block, count), cells=cells)
        return cls(replace(design, candidates=candidates, rows=jax.tree.map(by_row, design.rows)), stacked)

    def observe(self, parameters: Parameters) -> None:
        """Inside a NumPyro model: add the likelihood."""
        noise = self.responses.sample_noise()

        def log_likelihood(block: Blocks) -> jax.Array:
            return block.responses.log_likelihood(block.design.log_probabilities(parameters), noise)

        numpyro.factor("frequencies", jax.lax.map(jax.checkpoint(log_likelihood, prevent_cse=False), self).sum())


def _places(block: np.ndarray) -> np.ndarray:
    """Each element's place within its block, given ascending block numbers."""
    return np.arange(len(block)) - np.searchsorted(block, block)


def _stacked(values: np.ndarray, block: np.ndarray, size: int, padding: Any = 0) -> np.ndarray:
    stack = np.full((block[-1] + 1, size, *values.shape[1:]), padding, values.dtype)
    stack[block, _places(block)] = values
    return stack
