"""Which weights the data can tell apart, and which sums of them they fix where they cannot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesphon.inference.quadratic import spectrum
from bayesphon.tableaux.data import Tableaux

_FLAT = 1e-9  # an eigenvalue of a matrix with a unit diagonal that is this small is rounding error
_ZERO = 1e-6  # and so is such an entry of an eigenvector


class Identification(NamedTuple):
    untested: np.ndarray  # [term]: it makes no difference between any candidates
    confounded: np.ndarray  # [term]: others can make up exactly for a change in it
    combinations: np.ndarray  # [combination, term]: the sums of confounded terms that are identified

    @property
    def status(self) -> np.ndarray:
        return np.select([self.untested, self.confounded], ["not tested", "in combination"], "yes")


def contrasts(tableaux: Tableaux, terms: np.ndarray | None = None) -> np.ndarray:
    """The cross-products of [row, term] values' differences within the tableaux that were answered."""
    terms = tableaux.violations if terms is None else terms
    first = np.unique(tableaux.tableau, return_index=True)[1][tableaux.tableau]
    differences = terms - terms[first]
    differences *= (tableaux.totals[tableaux.outcome] > 0)[:, None]
    return differences.T @ differences


def rank(products: np.ndarray) -> int:
    """In how many directions the terms can move the probabilities."""
    return int((spectrum(products)[1] > _FLAT).sum())


def identify(products: np.ndarray) -> Identification:
    """From a matrix of cross-products, which is singular along every change that makes no difference."""
    scale, values, vectors = spectrum(products)
    untested = np.diag(products) == 0
    confounded = (np.linalg.norm(vectors[:, values <= _FLAT], axis=1) > _ZERO) & ~untested
    block = products[np.ix_(confounded, confounded)] / np.outer(scale[confounded], scale[confounded])
    visible = vectors[confounded][:, values > _FLAT]
    count = rank(block) if confounded.any() else 0
    basis = np.linalg.svd(visible, full_matrices=False)[0][:, :count].T
    combinations = np.zeros((count, len(scale)))
    for row, reduced in zip(combinations, _echelon(basis), strict=True):
        row[confounded] = reduced * scale[confounded]
        row /= row[np.flatnonzero(row)[0]]
    return Identification(untested, confounded, combinations.round(9))


def spelled(combination: np.ndarray, names: Sequence[str]) -> str:
    """A sum such as `A + 2 B − C`."""
    parts = []
    for position in np.flatnonzero(combination).tolist():
        size = f"{abs(combination[position]):.4g}"
        sign = "+" if combination[position] > 0 else "−"
        parts.append(f"{sign} {names[position]}" if size == "1" else f"{sign} {size} {names[position]}")
    return " ".join(parts).removeprefix("+ ")


def _echelon(basis: np.ndarray) -> np.ndarray:
    """The reduced row echelon form, whose rows span the same space and have few entries."""
    rows = basis.copy()
    done = 0
    for column in range(rows.shape[1]):
        sizes = np.abs(rows[done:, column])
        if sizes.max(initial=0) > _ZERO:
            best = done + int(sizes.argmax())
            rows[[done, best]] = rows[[best, done]]
            pivot = rows[done] / rows[done, column]
            rows -= np.outer(rows[:, column], pivot)
            rows[done] = pivot
            done += 1
    return np.where(np.abs(rows) > _ZERO, rows, 0.0)
