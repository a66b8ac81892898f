"""A quick fit with fixed spreads, whose curvature gives the sampler good coordinates. No result depends on it."""

import numpy as np
from scipy import sparse

from bayesphon.effects import Guess, guess_from
from bayesphon.tableaux.design import Design
from bayesphon.tableaux.family import MAXENT

_POPULATION_SD = 10.0  # these three are in units of each term's scale
_GROUP_SD = 1.2
_ITEM_SD = 0.6
_STEPS = 150


class Pilot:
    """The mode of a MaxEnt model like the family's, with every effect. Parses share their outcome's count equally."""

    def __init__(self, design: Design, counts: np.ndarray, scale: np.ndarray) -> None:
        from scipy.optimize import minimize  # slow to import, and pooled fits do without it

        candidates = design.candidates
        self._design = design
        self._tableau = candidates.tableaux.index
        self._sharpness = candidates.sharpness
        self._sharp = self._sharpness[self._tableau, None]
        self._terms = -design.terms() * self._sharp
        outcome = candidates.outcomes.index
        observed = (counts / np.bincount(outcome))[outcome]
        self._totals = np.bincount(self._tableau, observed)
        trials = self._totals[self._tableau]

        self._learner = np.zeros(len(trials), int) if design.rows.learner is None else design.rows.learner
        blocks = [_by_level(level, _GROUP_SD * scale * self._terms) for level in design.rows.levels]
        blocks.append(_by_level(self._learner, _POPULATION_SD * scale * self._terms))
        if design.rows.item_candidate is not None:
            blocks.append(_by_level(design.rows.item_candidate, _ITEM_SD * self._sharp))
        matrix = sparse.hstack(blocks, format="csr")
        units = (1 + trials @ matrix**2 / 4) ** -0.5  # roughly each coordinate's posterior sd

        def cost(z: np.ndarray) -> tuple[float, np.ndarray]:
            x = units * z
            log_p = MAXENT.log_probabilities(candidates, matrix @ x)
            return x @ x / 2 - observed @ log_p, units * (x - (observed - trials * np.exp(log_p)) @ matrix)

        x = units * minimize(cost, 0 * units, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
        parts = np.split(x, np.cumsum([block.shape[1] for block in blocks])[:-1])
        self._harmonies = [block @ part for block, part in zip(blocks, parts, strict=True)]
        self._values = [part.reshape(-1, len(scale)) * scale for part in parts[: len(design.rows.levels) + 1]]
        self._p = np.exp(MAXENT.log_probabilities(candidates, matrix @ x))
        self._expected = trials * self._p
        self._surplus = observed - self._expected

    def for_grouping(self, number: int, terms: list[int]) -> Guess:
        """The likelihood of one grouping's deviations on these terms."""
        level = self._design.rows.levels[number]
        predictors = self._centred(self._terms[:, terms])
        guess = guess_from(level, predictors, self._expected, self._without(number))
        if guess.information.ndim == 2:
            return guess
        drift = (_by_level(level, predictors).T @ self._drift()).reshape(*guess.score.shape, -1)
        return guess._replace(drift=drift, population=self.population(number))

    def for_items(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """The information, the score and the drift of the item candidates' effects."""
        candidate = self._design.rows.item_candidate
        assert candidate is not None
        shares = sparse.csr_array((self._p, (self._tableau, candidate)))
        totals = self._totals * self._sharpness**2
        information = sparse.diags_array(totals @ shares) - shares.T @ (shares * totals[:, None])
        drift = _by_level(candidate, self._sharp).T @ self._drift()
        score = np.bincount(candidate, self._without(-1) * self._sharp[:, 0])
        return sparse.csr_array(information), score, drift

    def population(self, groupings: int) -> np.ndarray:
        """Each learner's weights and slopes, end to end, with the mean deviations of the first few groupings."""
        total = self._values[len(self._design.rows.levels)] * _POPULATION_SD
        for deviations in self._values[:groupings]:
            total = total + deviations.mean(axis=0) * _GROUP_SD
        return total.ravel()

    def _drift(self) -> np.ndarray:
        """[row, source]: how each row's surplus falls as those rise."""
        return self._expected[:, None] * self._centred(_by_level(self._learner, self._terms).toarray())

    def _without(self, block: int) -> np.ndarray:
        """Each row's surplus of observations, to first order, if one block's effects were 0."""
        return self._surplus + self._expected * self._centred(self._harmonies[block][:, None])[:, 0]

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        means = np.add.reduceat(self._p[:, None] * columns, self._design.candidates.tableaux.starts)
        return columns - means[self._tableau]


def _by_level(level: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """[row, level and column]: each row's columns, in its own level's place."""
    row, column = np.nonzero(columns)
    width = columns.shape[1]
    shape = len(level), (level.max() + 1) * width
    return sparse.csr_array((columns[row, column], (row, level[row] * width + column)), shape)
