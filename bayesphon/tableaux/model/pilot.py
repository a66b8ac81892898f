"""A quick fit with fixed spreads, whose curvature gives the sampler good coordinates.

No result depends on it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesphon.kit.effects import Guess, guess_from
from bayesphon.tableaux.model.design import Design
from bayesphon.tableaux.model.family import MAXENT
from bayesphon.tableaux.model.packing import Candidates

_POPULATION_SD = 10.0  # these three are in units of each term's scale
_GROUP_SD = 1.2
_ITEM_SD = 0.6
_STEPS = 150
_ITEM_BLOCK = -1  # the blocks of coordinates are each grouping's, the population's, and the items'


class ItemGuess(NamedTuple):
    """Like a `Guess`, but for all the item candidates' effects at once."""

    information: sparse.csr_array  # [item candidate, item candidate]
    score: np.ndarray  # [item candidate]
    drift: np.ndarray  # [item candidate, source]


class Pilot:
    """The mode of a MaxEnt model like the family's, with every effect.

    Parses share their outcome's count equally.
    """

    def __init__(self, design: Design, counts: np.ndarray, scale: np.ndarray) -> None:
        candidates = design.candidates
        self._design = design
        self._tableau = candidates.tableaux.index
        self._sharpness = candidates.sharpness  # [tableau]
        self._row_sharpness = self._sharpness[self._tableau, None]  # [row, 1]
        self._terms = -design.terms() * self._row_sharpness
        outcome = candidates.outcomes.index
        parses = np.bincount(outcome)
        observed = (counts / parses)[outcome]
        self._totals = np.bincount(self._tableau, observed)
        trials = self._totals[self._tableau]

        blocks = self._blocks(scale)
        matrix = sparse.hstack(blocks, format="csr")
        mode = _mode(candidates, matrix, observed, trials)
        widths = [block.shape[1] for block in blocks]
        parts = np.split(mode, np.cumsum(widths)[:-1])
        self._harmonies = [block @ part for block, part in zip(blocks, parts, strict=True)]

        def by_term(part: np.ndarray) -> np.ndarray:
            return part.reshape(-1, len(scale)) * scale

        # Both are [level, term], and have yet to be multiplied by their prior sd.
        groupings = len(design.rows.levels)
        self._deviations = [by_term(part) for part in parts[:groupings]]
        self._population = by_term(parts[groupings])
        self._p = np.exp(MAXENT.of_harmonies(candidates, matrix @ mode))
        self._expected = trials * self._p
        self._surplus = observed - self._expected

    def for_grouping(self, number: int, terms: list[int]) -> Guess:
        """The likelihood of one grouping's deviations on these terms."""
        level = self._design.rows.levels[number]
        predictors = self._centred(self._terms[:, terms])
        guess = guess_from(level, predictors, self._expected, self._without(number))
        only_diagonal = guess.information.ndim == 2
        if only_diagonal:
            return guess
        drift = _by_level(level, predictors).T @ self._drift()
        drift = drift.reshape(*guess.score.shape, -1)
        return guess._replace(drift=drift, population=self.population(number))

    def for_items(self) -> ItemGuess:
        """The likelihood of the item candidates' effects."""
        candidate = self._design.rows.item_candidate
        assert candidate is not None
        shares = sparse.csr_array((self._p, (self._tableau, candidate)))  # [tableau, candidate]
        totals = self._totals * self._sharpness**2
        # A multinomial's information is n (diag(p) - p p').
        diagonal = sparse.diags_array(totals @ shares)
        information = diagonal - shares.T @ (shares * totals[:, None])
        drift = _by_level(candidate, self._row_sharpness).T @ self._drift()
        surplus = self._without(_ITEM_BLOCK)
        score = np.bincount(candidate, surplus * self._row_sharpness[:, 0])
        return ItemGuess(sparse.csr_array(information), score, drift)

    def population(self, groupings: int) -> np.ndarray:
        """The weights and slopes.

        They include the mean deviations of the first few groupings.
        """
        total = self._population * _POPULATION_SD
        for deviations in self._deviations[:groupings]:
            total = total + deviations.mean(axis=0) * _GROUP_SD
        return total.ravel()

    def _blocks(self, scale: np.ndarray) -> list[sparse.csr_array]:
        """[row, coordinate]: what coordinates with standard normal priors add to harmonies."""
        rows = self._design.rows
        blocks = [_by_level(level, _GROUP_SD * scale * self._terms) for level in rows.levels]
        blocks.append(sparse.csr_array(_POPULATION_SD * scale * self._terms))
        if rows.item_candidate is not None:
            blocks.append(_by_level(rows.item_candidate, _ITEM_SD * self._row_sharpness))
        return blocks

    def _drift(self) -> np.ndarray:
        """[row, source]: how each row's surplus falls as the population's parameters rise."""
        return self._expected[:, None] * self._centred(self._terms)

    def _without(self, block: int) -> np.ndarray:
        """Each row's surplus of observations, to first order, if one block's effects were 0."""
        harmony = self._harmonies[block][:, None]
        centred = self._centred(harmony)[:, 0]
        return self._surplus + self._expected * centred

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        """[row, column] values, less their expectation in the row's tableau."""
        starts = self._design.candidates.tableaux.starts
        means = np.add.reduceat(self._p[:, None] * columns, starts)
        return columns - means[self._tableau]


def _mode(
    candidates: Candidates, matrix: sparse.csr_array, observed: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """The best x, if the harmonies are `matrix @ x` and x has a standard normal prior."""
    from scipy.optimize import minimize  # slow to import, and pooled fits do without it

    # Roughly each coordinate's posterior sd, since p (1 - p) is at most 1/4.
    units = (1 + trials @ matrix**2 / 4) ** -0.5

    def cost_and_gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
        x = units * z
        log_p = MAXENT.of_harmonies(candidates, matrix @ x)
        cost = x @ x / 2 - observed @ log_p
        surplus = observed - trials * np.exp(log_p)
        gradient = x - surplus @ matrix
        return cost, units * gradient

    start = np.zeros_like(units)
    options = {"maxiter": _STEPS}
    found = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return units * found.x


def _by_level(level: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """[row, level and column]: each row's columns, in its own level's place."""
    row, column = np.nonzero(columns)
    width = columns.shape[1]
    levels = level.max() + 1
    place = level[row] * width + column
    shape = (len(level), levels * width)
    return sparse.csr_array((columns[row, column], (row, place)), shape)
