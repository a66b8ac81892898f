"""The units that cross-validation holds out, and their log-likelihoods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import helmert, solve_triangular

from bayesphon.errors import InputError
from bayesphon.results.pointwise import Values
from bayesphon.results.result import thin
from bayesphon.tableaux.counts import concentration
from bayesphon.tableaux.layout import Layout, numbered
from bayesphon.tableaux.pointwise import dirichlet_terms
from bayesphon.tableaux.speakers import CANDIDATE_SHARE, parameters_from

UNITS = ("token", "tableau", "item", "participant")
_MOST_CELLS = 50_000_000  # units times draws; more units get fewer draws
_LEAST_DRAWS = 400
_DRAWS_AN_EFFECT = 10  # with fewer than this for each of a unit's own effects, their distribution cannot be estimated


class Units:
    """The distinct units, as counts over a design's outcomes. Identical tokens are one unit with `repeats`."""

    def __init__(self, layout: Layout, unit: str) -> None:
        tableaux = layout.tableaux
        self._layout = layout
        self._tokens = unit == "token"
        seen = tableaux.outcomes()
        position = pd.Series(layout.position)[seen["frequency"] > 0]
        seen = seen[seen["frequency"] > 0]
        if self._tokens:
            if len(fractions := seen["frequency"][seen["frequency"] % 1 > 0]):
                raise InputError(
                    f"{tableaux.source}: the frequency {fractions.iloc[0]:g} is not a whole number, so there are no "
                    "tokens to hold out. Give counts, or use the unit 'tableau'."
                )
            modelled = [*(grouping.column for grouping in layout.variation.groupings), layout.variation.items]
            keys = [name for name in dict.fromkeys([*modelled, "condition", "input", "output"]) if name in seen]
        elif unit == "tableau" or (unit == "item" and "item" not in seen):
            keys = ["input"]  # in every condition, or else it would stay in the training
        else:
            keys = [tableaux.label_column(unit)]
        index = seen.groupby([*keys, *([position] if self._tokens else [])], sort=False).ngroup().to_numpy()
        self.labels = dict(seen[keys].iloc[np.unique(index, return_index=True)[1]].reset_index(drop=True))
        self.repeats = np.bincount(index, seen["frequency"]) if self._tokens else np.ones(index.max() + 1)
        cells = seen["frequency"].to_numpy() / self.repeats[index], (index, position)
        self._counts = sparse.csr_array(cells, (len(self.repeats), len(layout.counts)))

    def deal(self, folds: int, rng: np.random.Generator) -> np.ndarray:
        """How many of each unit's repeats each fold holds, as [fold, unit]. Folds are as equal as can be."""
        left = self.repeats.astype(np.int64)
        if left.sum() >= 10**9:
            raise InputError("There are a billion tokens or more, too many to deal into folds. Use the unit 'tableau'.")
        held = []
        for remaining in range(folds, 0, -1):
            held.append(rng.multivariate_hypergeometric(left, int(left.sum()) // remaining))
            left = left - held[-1]
        return np.array(held, float)

    def counts_without(self, held: np.ndarray) -> np.ndarray:
        """The design's counts, less that many repeats of each unit."""
        return np.maximum(self._layout.counts - held @ self._counts, 0).round(9)

    def held_out(self, values: Values, held: np.ndarray) -> np.ndarray:
        """The held units' log-likelihoods as [unit, draw], under draws from a fit without them.

        Effects that only those units had were drawn from their prior in that fit, as a new person's or item's are.
        """
        units = np.flatnonzero(held)
        return self._log_likelihoods(_fewer(values, len(units)), units, self.counts_without(held), own=0)

    def left_in(self, values: Values) -> np.ndarray:
        """[unit, draw] log-likelihoods under the whole posterior, such that their harmonic mean leaves the unit out.

        A unit's own effects have been fitted to it, which would make that mean hopelessly noisy. So each is divided by
        a normal approximation to their posterior, and multiplied by their prior (Gelfand and Dey 1994).
        """
        values = _fewer(values, len(self.repeats))
        total = self._log_likelihoods(values, np.arange(len(self.repeats)), self._layout.counts, own=1)
        if self._tokens:
            return total
        effects: dict[int, list[np.ndarray]] = {}
        for unit, standardised in self._own_effects(values):
            effects.setdefault(unit, []).append(standardised)
        shared = [
            draws.reshape(len(draws), -1) for name, draws in values.items() if name == "weight" or "spread" in name
        ]
        predictors = np.linalg.qr(np.column_stack([np.ones(total.shape[1]), *shared]))[0]
        for unit, parts in effects.items():
            total[unit] += _log_prior_over_posterior(np.hstack(parts), predictors)
        return total

    def _log_likelihoods(self, values: Values, units: np.ndarray, fitted: np.ndarray, own: int) -> np.ndarray:
        """`fitted` are the counts that the draws were fitted to, and `own` is 1 if they include the units."""
        layout = self._layout
        counts = self._counts[units].tocsc()
        total = np.zeros((len(units), len(values["weight"])))
        done = 0
        for piece, log_p in layout.design.pieces(parameters_from(layout, values)):
            span = slice(done, done + len(log_p))
            done = span.stop
            if layout.variation.dirichlet:
                whole = fitted[span] if self._tokens else layout.counts[span]
                log_p = self._per_token(log_p, whole, piece.outcome_tableau, values["item_spread"], own)
            part = counts[:, span].tocsr()
            touched = np.flatnonzero(np.diff(part.indptr))
            total[touched] += part[touched] @ log_p
        return total

    def _per_token(
        self, log_p: np.ndarray, counts: np.ndarray, tableau: np.ndarray, spread: np.ndarray, own: int
    ) -> np.ndarray:
        """With Dirichlet rates: a token's log probability given its tableau's others, or its share of the tableau's."""
        totals = np.bincount(tableau, counts)[tableau]
        if not self._tokens:
            return dirichlet_terms(log_p, counts, totals, spread) / np.where(counts > 0, counts, 1)[:, None]
        total = concentration(spread)
        with np.errstate(divide="ignore"):
            alike = np.log(np.maximum(counts - own, 0))[:, None]
        return np.logaddexp(np.log(total) + log_p, alike) - np.log(total + np.maximum(totals - own, 0)[:, None])

    def _own_effects(self, values: Values) -> Iterator[tuple[int, np.ndarray]]:
        """For each level that only one unit has, that unit and the level's [draw, effect] values over their spread."""
        layout = self._layout
        rows = layout.design.rows
        deviations = parameters_from(layout, values).deviations
        for number, grouping in enumerate(layout.variation.groupings):
            spread = values[numbered("spread", number)]
            terms = [*range(spread.shape[1]), *(spread.shape[1] + slope for slope in grouping.slopes)]
            if grouping.slopes:
                spread = np.hstack([spread, values[numbered("slope_spread", number)]])
            for level, unit in self._owners(rows.levels[number]).items():
                yield unit, deviations[number][level, terms].T / spread
        if layout.variation.has_item_effects:
            item = pd.factorize(layout.item_candidates["item"])[0]
            members = pd.Series(item).groupby(item).indices
            spread = CANDIDATE_SHARE * values["item_spread"][:, None]
            for level, unit in self._owners(item[rows.item_candidate]).items():
                yield unit, values["item_effect"][:, members[level]] @ helmert(len(members[level])).T / spread

    def _owners(self, level: np.ndarray) -> dict[int, int]:
        """The unit of each level that is observed in just one, from each row's level."""
        unit, outcome = self._counts.nonzero()
        units = pd.Series(unit).groupby(level[self._layout.design.candidates.outcomes.starts][outcome])
        return units.first()[units.nunique() == 1].to_dict()


def _fewer(values: Values, units: int) -> Values:
    return {name: thin(draws, max(_MOST_CELLS // units, _LEAST_DRAWS)) for name, draws in values.items()}


def _log_prior_over_posterior(z: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """For [draw, effect] values with a standard normal prior, given orthonormal predictors of their mean."""
    draws, size = z.shape
    if not size or draws < _DRAWS_AN_EFFECT * (size + predictors.shape[1]):
        return np.zeros(draws)
    ratios = np.empty(draws)
    # Each half is scored by a fit to the other, since a fit to the same draws would flatter them.
    for scored, fitted in (
        (slice(0, draws // 2), slice(draws // 2, None)),
        (slice(draws // 2, None), slice(0, draws // 2)),
    ):
        slopes = np.linalg.lstsq(predictors[fitted], z[fitted])[0]
        residuals = z - predictors @ slopes
        # It is made a little too narrow, since tails that are too heavy are what makes the mean noisy.
        root = np.linalg.cholesky(np.atleast_2d(np.cov(residuals[fitted].T)) * (1 - 0.2 / np.sqrt(size)))
        white = solve_triangular(root, residuals[scored].T, lower=True)
        ratios[scored] = (np.sum(white**2, axis=0) - np.sum(z[scored] ** 2, axis=1)) / 2 + np.log(np.diag(root)).sum()
    return ratios
