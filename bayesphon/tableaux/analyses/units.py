"""The units that cross-validation holds out, and their log-likelihoods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import helmert, solve_triangular

from bayesphon.errors import InputError
from bayesphon.results.pointwise import Values
from bayesphon.results.result import thin
from bayesphon.tableaux.indexing import first_of_each, renumbered, rows_of_each
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.layout import Layout, numbered
from bayesphon.tableaux.model.speakers import CANDIDATE_SHARE, parameters_from

UNITS = ("token", "tableau", "item", "participant")
_MOST_CELLS = 50_000_000  # units times draws; more units get fewer draws
_LEAST_DRAWS = 400
# With fewer than this for each of a unit's own effects, their distribution cannot be estimated.
_DRAWS_AN_EFFECT = 10
_NARROWING = 0.2  # the share of its variance that the normal fitted to a single effect loses
_TOO_MANY_TOKENS = 10**9  # for NumPy's multivariate hypergeometric


class Units:
    """The distinct units, as counts over a design's outcomes.

    Attributes:
        labels: The columns that name the units.
        repeats: How many times each occurs. Identical tokens are one unit.
    """

    def __init__(self, layout: Layout, unit: str) -> None:
        self._layout = layout
        self._tokens = unit == "token"
        outcomes = layout.tableaux.outcomes()
        is_seen = outcomes["frequency"] > 0
        seen = outcomes[is_seen]
        position = pd.Series(layout.position)[is_seen]
        if self._tokens:
            _require_whole(seen["frequency"], layout.tableaux.source)

        keys = _naming_columns(layout, unit, seen)
        alike_in = [*keys, position] if self._tokens else keys
        index = seen.groupby(alike_in, sort=False).ngroup().to_numpy()  # each outcome's unit
        firsts = seen[keys].iloc[first_of_each(index)]
        self.labels = dict(firsts.reset_index(drop=True))
        if self._tokens:
            self.repeats = np.bincount(index, seen["frequency"])
        else:
            self.repeats = np.ones(index.max() + 1)
        in_one_repeat = seen["frequency"].to_numpy() / self.repeats[index]
        shape = (len(self.repeats), len(layout.counts))
        self._counts = sparse.csr_array((in_one_repeat, (index, position)), shape)

    def deal(self, folds: int, rng: np.random.Generator) -> np.ndarray:
        """How many of each unit's repeats each fold holds, as [fold, unit].

        Folds are as equal as can be.
        """
        left = self.repeats.astype(np.int64)
        if left.sum() >= _TOO_MANY_TOKENS:
            raise InputError(
                "There are a billion tokens or more, too many to deal into folds. "
                "Use the unit 'tableau'."
            )
        held = []
        for remaining in range(folds, 0, -1):
            size = int(left.sum()) // remaining
            fold = rng.multivariate_hypergeometric(left, size)
            held.append(fold)
            left = left - fold
        return np.array(held, float)

    def counts_without(self, held: np.ndarray) -> np.ndarray:
        """The design's counts, less that many repeats of each unit."""
        left = self._layout.counts - held @ self._counts
        return np.maximum(left, 0).round(9)

    def held_out(self, values: Values, held: np.ndarray) -> np.ndarray:
        """The held units' log-likelihoods as [unit, draw], under draws from a fit without them.

        Effects that only those units had were drawn from their prior in that fit, as a new
        person's or item's are.
        """
        units = np.flatnonzero(held)
        values = _fewer(values, len(units))
        return self._log_likelihoods(values, units, self.counts_without(held), own=0)

    def left_in(self, values: Values) -> np.ndarray:
        """[unit, draw] log-likelihoods under the whole posterior.

        Their harmonic mean leaves the unit out. A unit's own effects have been fitted to it, which
        would make that mean hopelessly noisy. So each is divided by a normal approximation to
        their posterior, and multiplied by their prior (Gelfand and Dey 1994).
        """
        units = np.arange(len(self.repeats))
        values = _fewer(values, len(units))
        total = self._log_likelihoods(values, units, self._layout.counts, own=1)
        if self._tokens:
            return total
        effects: dict[int, list[np.ndarray]] = {}
        for unit, standardised in self._own_effects(values):
            effects.setdefault(unit, []).append(standardised)
        predictors = _shared_predictors(values)
        for unit, parts in effects.items():
            total[unit] += _log_prior_over_posterior(np.hstack(parts), predictors)
        return total

    def _log_likelihoods(
        self, values: Values, units: np.ndarray, fitted: np.ndarray, own: int
    ) -> np.ndarray:
        """The draws were fitted to the counts `fitted`. `own` is 1 if those include the units."""
        layout = self._layout
        counts = self._counts[units].tocsc()
        draws = len(values["weight"])
        total = np.zeros((len(units), draws))
        done = 0
        for piece, log_p in layout.design.pieces(parameters_from(layout, values)):
            span = slice(done, done + len(log_p))
            done = span.stop
            # A token is judged given the others in its tableau, and a larger unit by its share.
            whole = fitted[span] if self._tokens else layout.counts[span]
            observed = Counts.of(piece.outcome_tableau, whole, layout.variation)
            answers = observed.distribution(log_p.T, values)
            log_each = answers.log_next(whole, own) if self._tokens else answers.log_each(whole)
            part = counts[:, span].tocsr()
            touched = np.flatnonzero(np.diff(part.indptr))  # the units with counts in this piece
            total[touched] += part[touched] @ log_each.T
        return total

    def _own_effects(self, values: Values) -> Iterator[tuple[int, np.ndarray]]:
        """For each level that only one unit has: that unit, and its effects over their spread.

        They are [draw, effect].
        """
        layout = self._layout
        rows = layout.design.rows
        deviations = parameters_from(layout, values).deviations
        for number, grouping in enumerate(layout.variation.groupings):
            spread = values[numbered("spread", number)]
            terms = grouping.terms(constraints=spread.shape[1])
            if grouping.slopes:
                spread = np.hstack([spread, values[numbered("slope_spread", number)]])
            for level, unit in self._owners(rows.levels[number]).items():
                yield unit, deviations[number][level, terms].T / spread
        if layout.variation.has_item_effects:
            item = renumbered(layout.item_candidates["item"])
            members = rows_of_each(item)
            spread = CANDIDATE_SHARE * values["item_spread"][:, None]
            for level, unit in self._owners(item[rows.item_candidate]).items():
                candidates = members[level]
                # An item's effects add up to 0, so only their contrasts are free.
                contrasts = values["item_effect"][:, candidates] @ helmert(len(candidates)).T
                yield unit, contrasts / spread

    def _owners(self, level: np.ndarray) -> dict[int, int]:
        """The unit of each level that is observed in just one, from each row's level."""
        unit, outcome = self._counts.nonzero()
        outcome_level = level[self._layout.design.candidates.outcomes.starts]
        units = pd.Series(unit).groupby(outcome_level[outcome])
        return units.first()[units.nunique() == 1].to_dict()


def _require_whole(frequency: pd.Series, source: str) -> None:
    fractions = frequency[frequency % 1 > 0]
    if len(fractions):
        raise InputError(
            f"{source}: the frequency {fractions.iloc[0]:g} is not a whole number, so there are no "
            "tokens to hold out. Give counts, or use the unit 'tableau'."
        )


def _naming_columns(layout: Layout, unit: str, outcomes: pd.DataFrame) -> list[str]:
    """The columns whose labels tell one unit from another."""
    if unit == "token":
        groups = [grouping.column for grouping in layout.variation.groupings]
        names = [*groups, layout.variation.items, "condition", "input", "output"]
        return [name for name in dict.fromkeys(names) if name is not None and name in outcomes]
    if unit == "tableau" or (unit == "item" and "item" not in outcomes):
        return ["input"]  # in every condition, or else it would stay in the training
    return [layout.tableaux.label_column(unit)]


def _fewer(values: Values, units: int) -> Values:
    most = max(_MOST_CELLS // units, _LEAST_DRAWS)
    return {name: thin(draws, most) for name, draws in values.items()}


def _shared_predictors(values: Values) -> np.ndarray:
    """Orthonormal [draw, predictor] columns that span a constant, the weights and the spreads."""
    count = len(values["weight"])
    columns: list[np.ndarray] = [np.ones(count)]
    for name, draws in values.items():
        if name == "weight" or "spread" in name:
            columns.append(draws.reshape(count, -1))
    orthonormal, _ = np.linalg.qr(np.column_stack(columns))
    return orthonormal


def _log_prior_over_posterior(z: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """For [draw, effect] values with a standard normal prior, given predictors of their mean."""
    draws, size = z.shape
    unknowns = size + predictors.shape[1]
    if not size or draws < _DRAWS_AN_EFFECT * unknowns:
        return np.zeros(draws)
    # The normal is made a little too narrow, since tails that are too heavy make the mean noisy.
    narrowing = 1 - _NARROWING / np.sqrt(size)
    first_half = slice(0, draws // 2)
    second_half = slice(draws // 2, None)
    ratios = np.empty(draws)
    # Each half is scored by a fit to the other, since a fit to the same draws would flatter them.
    for scored, fitted in ((first_half, second_half), (second_half, first_half)):
        slopes, *_ = np.linalg.lstsq(predictors[fitted], z[fitted])
        residuals = z - predictors @ slopes
        covariance = np.atleast_2d(np.cov(residuals[fitted].T))
        root = np.linalg.cholesky(covariance * narrowing)
        white = solve_triangular(root, residuals[scored].T, lower=True)
        posterior_squares = np.sum(white**2, axis=0)
        prior_squares = np.sum(z[scored] ** 2, axis=1)
        log_volume = np.log(np.diag(root)).sum()
        ratios[scored] = (posterior_squares - prior_squares) / 2 + log_volume
    return ratios
