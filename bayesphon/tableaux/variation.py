"""Which sources of variation a model of tableaux has: by default, all that the data can show."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files.columns import coded_labels
from bayesphon.inference.identification import rank
from bayesphon.kit.effects import varies_within
from bayesphon.tableaux.data import Tableaux

# The share of observations that must belong to people, or items, that have several.
_LEAST_REPEATED = 0.25
# Past either of these, counts by item are Dirichlet-multinomial, which needs no effect for each.
_MOST_ITEM_EFFECTS = 1000
_MOST_ITEM_COUNT = 500


@dataclass(frozen=True)
class Slope:
    """A weight's linear change with a covariate."""

    covariate: str  # as it is reported
    column: str
    label: str | None  # for a text column, the label that counts as 1
    constraint: str
    mean: float
    sd: float

    def values(self, tableaux: Tableaux) -> np.ndarray:
        """The centred covariate in each row. Tableaux that lack its column are at its mean."""
        if self.column not in tableaux.rows:
            return np.zeros(len(tableaux.rows))
        column = tableaux.rows[self.column]
        if self.label is None and not pd.api.types.is_numeric_dtype(column):
            raise InputError(
                f"{tableaux.source}: the covariate '{self.covariate}' must be numbers, "
                "as in the fit."
            )
        if self.label is not None:
            column = column == self.label
        return column.to_numpy(float) - self.mean


@dataclass(frozen=True)
class Grouping:
    """A column whose labels each have their own weights, and their own values of some slopes."""

    column: str
    slopes: Sequence[int] = ()

    def terms(self, constraints: int) -> list[int]:
        """The design's terms that it has deviations on: every weight, and then its slopes."""
        slope_terms = [constraints + slope for slope in self.slopes]
        return [*range(constraints), *slope_terms]


@dataclass(frozen=True)
class Variation:
    """What a model has besides the population's weights, as plain data that a result can keep."""

    groupings: Sequence[Grouping] = ()
    items: str | None = None  # the column that names them
    dirichlet: bool = False  # whether items vary by a Dirichlet-multinomial, with no effects
    slopes: Sequence[Slope] = ()

    @property
    def pooled(self) -> bool:
        return not self.groupings and self.items is None

    @property
    def has_item_effects(self) -> bool:
        return self.items is not None and not self.dirichlet

    def to_dict(self) -> dict[str, Any]:
        groupings = [{"column": one.column, "slopes": list(one.slopes)} for one in self.groupings]
        slopes = [asdict(slope) for slope in self.slopes]
        return asdict(self) | {"groupings": groupings, "slopes": slopes}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Variation":
        groupings = [Grouping(**one) for one in saved["groupings"]]
        slopes = [Slope(**one) for one in saved["slopes"]]
        return cls(groupings, saved["items"], saved["dirichlet"], slopes)


def covariate_column(covariate: str) -> str:
    """The column in `COLUMN` or `COLUMN=CONSTRAINT`."""
    column, _, _ = covariate.partition("=")
    return column.strip()


def slope_values(slopes: Sequence[Slope], tableaux: Tableaux) -> np.ndarray:
    """The centred covariates as [row, slope], even if there are no slopes."""
    values = np.array([slope.values(tableaux) for slope in slopes])
    return values.reshape(len(slopes), len(tableaux.rows)).T


def choose_variation(
    tableaux: Tableaux,
    by: Sequence[str] = (),
    covariates: Sequence[str] = (),
    *,
    pooled: bool = False,
) -> Variation:
    """The covariates' slopes; and unless `pooled`, the groupings `by`, participants and items."""
    slopes = _slopes(tableaux, covariates)
    if pooled:
        return Variation(slopes=slopes)
    columns = [tableaux.label_column(name) for name in by]
    for column in columns:
        if tableaux.rows[column].nunique() < 2:
            raise InputError(
                f"{tableaux.source}: the column '{column}' has only one label, "
                "so there are no groups to fit."
            )
    if "participant" in tableaux.rows and _has_repeats(tableaux, "participant"):
        columns.append("participant")
    values = slope_values(slopes, tableaux)
    groupings = []
    for column in dict.fromkeys(columns):
        within = varies_within(tableaux.levels(column).codes, values)
        groupings.append(Grouping(column, np.flatnonzero(within).tolist()))
    variation = Variation(groupings, slopes=slopes)
    explained = rank(tableaux.contrasts())
    return with_items(variation, tableaux, explained, dirichlet=not groupings)


def with_items(
    variation: Variation, tableaux: Tableaux, explained: int, *, dirichlet: bool
) -> Variation:
    """Add items if they have several observations, and more rates than the grammar can explain.

    `explained` is the number of directions in which it can move the probabilities.
    """
    column = "item" if "item" in tableaux.rows else "input"
    if "rate" in tableaux.rows or not _has_repeats(tableaux, column):
        return variation
    answered = tableaux.rows.iloc[tableaux.first_rows][tableaux.totals > 0]
    outputs = answered.groupby(column)["output"].nunique()
    rates = int((outputs - 1).sum())
    if rates <= explained:
        return variation
    added_up = tableaux.rows[column].nunique() == tableaux.tableau.max() + 1
    large = rates > _MOST_ITEM_EFFECTS or tableaux.totals.max() > _MOST_ITEM_COUNT
    suits_dirichlet = added_up and (large or tableaux.has_hidden)
    return replace(variation, items=column, dirichlet=bool(dirichlet and suits_dirichlet))


def data_facts(tableaux: Tableaux, variation: Variation) -> dict[str, Any]:
    """How much was observed, and how many labels each source of variation has."""
    columns = [grouping.column for grouping in variation.groupings]
    if variation.items:
        columns.append(variation.items)
    return {
        "n": float(tableaux.frequency.sum()),
        "missed": tableaux.missed,
        "levels": {column: int(tableaux.rows[column].nunique()) for column in columns},
        "notes": list(tableaux.notes),
    }


def _has_repeats(tableaux: Tableaux, column: str) -> bool:
    """Whether a column has several labels, and enough of them have several observations."""
    level = tableaux.levels(column).codes[tableaux.first_rows]
    return are_repeated(np.bincount(level, tableaux.observed))


def are_repeated(totals: np.ndarray) -> bool:
    """The same, from each label's number of observations."""
    several_labels = np.count_nonzero(totals) > 1
    repeated = totals[totals.round(6) >= 2].sum()
    return bool(several_labels and repeated >= _LEAST_REPEATED * totals.sum())


def _slopes(tableaux: Tableaux, covariates: Sequence[str]) -> list[Slope]:
    """For each `COLUMN` a slope on every constraint, and for `COLUMN=CONSTRAINT` on that one."""
    slopes: dict[tuple[str, str], Slope] = {}
    for covariate in covariates:
        _, _, named = covariate.partition("=")
        named = named.strip()
        constraints = tableaux.select([named]).constraints if named else tableaux.constraints
        for coded in _coded(tableaux, covariate_column(covariate)):
            for constraint in constraints:
                slopes[coded.covariate, constraint] = replace(coded, constraint=constraint)
    return list(slopes.values())


def _coded(tableaux: Tableaux, name: str) -> list[Slope]:
    """A numeric covariate, or an indicator for each label of a text one, with no constraint yet."""
    column = tableaux.label_column(name)
    values = tableaux.rows[column].iloc[tableaux.first_rows]
    observed = values[tableaux.frequency > 0]
    if observed.nunique() < 2:
        raise InputError(
            f"{tableaux.source}: the covariate '{name}' is the same in every row. Leave it out."
        )
    plain = Slope(covariate=name, column=column, label=None, constraint="", mean=0.0, sd=1.0)
    if pd.api.types.is_numeric_dtype(values):
        return [_measured(plain, tableaux)]
    labels = coded_labels(observed, tableaux.source, name)
    indicators = [replace(plain, covariate=f"{name}={label}", label=label) for label in labels]
    return [_measured(indicator, tableaux) for indicator in indicators]


def _measured(slope: Slope, tableaux: Tableaux) -> Slope:
    """Give a slope that is not yet centred its covariate's mean and sd over the observations."""
    x = slope.values(tableaux)[tableaux.first_rows]
    mean = np.average(x, weights=tableaux.frequency)
    variance = np.average((x - mean) ** 2, weights=tableaux.frequency)
    return replace(slope, mean=float(mean), sd=float(np.sqrt(variance)))
