"""Which weights the data can tell apart, and which sums of them they fix where they cannot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesphon.inference.quadratic import spectrum

_FLAT = 1e-9  # an eigenvalue of a matrix with a unit diagonal that is this small is rounding error
_ZERO = 1e-6  # and so is such an entry of an eigenvector


class Identification(NamedTuple):
    untested: np.ndarray  # [term]: it makes no difference between any candidates
    confounded: np.ndarray  # [term]: others can make up exactly for a change in it
    combinations: np.ndarray  # [combination, term]: the identified sums of confounded terms

    @property
    def status(self) -> np.ndarray:
        return np.select([self.untested, self.confounded], ["not tested", "in combination"], "yes")


def rank(products: np.ndarray) -> int:
    """In how many directions the terms can move the probabilities."""
    _, values, _ = spectrum(products)
    return int((values > _FLAT).sum())


def identify(products: np.ndarray) -> Identification:
    """From cross-products, which are singular along every change that makes no difference."""
    scale, values, vectors = spectrum(products)
    untested = np.diag(products) == 0
    flat_part = np.linalg.norm(vectors[:, values <= _FLAT], axis=1)
    confounded = (flat_part > _ZERO) & ~untested

    # The directions that the data can see, among the confounded terms alone.
    own_scale = scale[confounded]
    block = products[np.ix_(confounded, confounded)] / np.outer(own_scale, own_scale)
    count = rank(block) if confounded.any() else 0
    visible = vectors[confounded][:, values > _FLAT]
    directions, _, _ = np.linalg.svd(visible, full_matrices=False)
    basis = directions[:, :count].T

    combinations = np.zeros((count, len(scale)))
    for row, reduced in zip(combinations, _echelon(basis), strict=True):
        row[confounded] = reduced * own_scale
        first_term = np.flatnonzero(row)[0]
        row /= row[first_term]
    return Identification(untested, confounded, combinations.round(9))


def spelled(combination: np.ndarray, names: Sequence[str]) -> str:
    """A sum such as `A + 2 B − C`."""
    parts = []
    for position in np.flatnonzero(combination).tolist():
        size = f"{abs(combination[position]):.4g}"
        sign = "+" if combination[position] > 0 else "−"
        name = names[position]
        term = name if size == "1" else f"{size} {name}"
        parts.append(f"{sign} {term}")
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
