"""Very many tableaux as a stack of equal blocks, each of which fits the processor's cache."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import numpyro
from jax.tree_util import register_dataclass

from bayesphon.kit.responses import Menus
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.design import Design, Parameters
from bayesphon.tableaux.model.packing import Candidates, Runs

_MANY_ROWS = 40_000  # up to this, a design is worked through whole
_BLOCK_ROWS = 5000  # a block has the tableaux that start within so many rows


@register_dataclass
@dataclass(frozen=True)
class Blocks:
    """Every array has a first axis of blocks. Each ends in padding: tableaux with no counts."""

    design: Design
    responses: Counts

    @staticmethod
    def suit(design: Design) -> bool:
        """Whether a design is large, and its tableaux share nothing but the weights."""
        candidates = design.candidates
        has_hidden = candidates.outcomes.length != 1
        if has_hidden or design.rows.levels:
            return False
        if type(candidates) is not Candidates:  # what a family has added to them cannot be stacked
            return False
        sizes = np.bincount(candidates.tableaux.index)
        return bool(sizes.sum() > _MANY_ROWS and sizes.max() <= _BLOCK_ROWS)

    @classmethod
    def of(cls, design: Design, responses: Counts) -> "Blocks":
        tableaux = design.candidates.tableaux
        _, tableau_block = np.unique(tableaux.starts // _BLOCK_ROWS, return_inverse=True)
        row_block = tableau_block[tableaux.index]
        blocks = tableau_block[-1] + 1
        # Even the fullest block has room for one tableau of padding.
        tableaux_each = _fullest(tableau_block) + 1
        length = tableaux.length  # 0 if the tableaux differ in size
        rows_each = tableaux_each * length if length else _fullest(row_block) + 1

        def by_row(values: np.ndarray) -> np.ndarray:
            return _stacked(values, row_block, rows_each)

        def in_every_block(values: np.ndarray) -> np.ndarray:
            return np.tile(values, (blocks, 1))

        if length:
            index = in_every_block(np.arange(rows_each) // length)
        else:
            place = _places(tableau_block)[tableaux.index]
            index = _stacked(place, row_block, rows_each, padding=tableaux_each - 1)
        candidates = Candidates(
            violations=by_row(design.candidates.violations),
            tableaux=Runs(index, tableaux_each, length),
            outcomes=Runs(in_every_block(np.arange(rows_each)), rows_each, 1),
        )
        totals = _stacked(responses.menus.totals, tableau_block, tableaux_each)
        repeated = responses.repeated
        if repeated is not None:
            repeated = _stacked_cells(repeated, row_block, padding=rows_each - 1)
        stacked = Counts(by_row(responses.counts), Menus(index, totals), repeated)
        rows = jax.tree.map(by_row, design.rows)
        return cls(replace(design, candidates=candidates, rows=rows), stacked)

    def observe(self, parameters: Parameters) -> None:
        """Inside a NumPyro model: add the likelihood."""
        noise = self.responses.sample_noise()

        def log_likelihood(block: Blocks) -> jax.Array:
            log_p = block.design.log_probabilities(parameters)
            return block.responses.distribution(log_p, noise).log_prob(block.responses.counts)

        # The gradient computes each block again, so that no block's working has to be stored.
        recomputed = jax.checkpoint(log_likelihood, prevent_cse=False)
        by_block = jax.lax.map(recomputed, self)
        numpyro.factor("frequencies", by_block.sum())


def _fullest(block: np.ndarray) -> int:
    """The most elements in one block, and at least 1."""
    return int(np.bincount(block).max(initial=1))


def _places(block: np.ndarray) -> np.ndarray:
    """Each element's place within its block, given ascending block numbers."""
    return np.arange(len(block)) - np.searchsorted(block, block)


def _stacked(values: np.ndarray, block: np.ndarray, size: int, padding: Any = 0) -> np.ndarray:
    """[element, ...] values as [block, place, ...], with `size` places in each block."""
    blocks = block[-1] + 1
    shape = (blocks, size, *values.shape[1:])
    stack = np.full(shape, padding, values.dtype)
    stack[block, _places(block)] = values
    return stack


def _stacked_cells(cells: np.ndarray, row_block: np.ndarray, padding: int) -> np.ndarray:
    """Some rows' numbers as [block, cell] places within their blocks. A block may have none."""
    blocks = row_block[-1] + 1
    cell_block = row_block[cells]
    stack = np.full((blocks, _fullest(cell_block)), padding)
    stack[cell_block, _places(cell_block)] = _places(row_block)[cells]
    return stack
