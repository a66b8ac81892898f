"""Ratings of words, with who gave them and any covariates."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Source, Table, read_grid
from bayesphon.files.columns import (
    aliases_apart_from,
    coded_labels,
    covariate_values,
    find_column,
    with_roles,
)
from bayesphon.files.headers import PARTICIPANT, numbered_names
from bayesphon.phonotactics.read.word_files import WORD_COLUMN
from bayesphon.ratings.checks import refuse_far_values, refuse_unnamed_raters

SCALES = ("continuous", "ordinal", "binary")
# Whole numbers with more distinct values than a 0 to 10 scale has are taken as continuous.
MOST_LEVELS = 11
# The most distinct values that each scale can have when it is asked for.
_CAPACITY = {"binary": 2, "ordinal": 2 * MOST_LEVELS, "continuous": np.inf}
_COLUMNS = WORD_COLUMN | {
    "rating": ["ratings", "response"],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
}
YES_OR_NO = {
    **dict.fromkeys(["yes", "y", "true"], 1.0),
    **dict.fromkeys(["no", "n", "false"], 0.0),
    **dict.fromkeys(["", "na"], np.nan),
}


@dataclass(frozen=True, eq=False)
class Ratings:
    """The trials that were answered.

    Attributes:
        trials: `word`, `rating`, and any of `participant` and `item`.
        covariates: A numeric column for each coefficient.
        scale: One of `SCALES`.
        missed: How many trials had no answer.
        table: The file, with those trials too.
        places: Where each trial stands in the file.
    """

    trials: pd.DataFrame
    covariates: pd.DataFrame
    scale: str
    missed: int
    table: Table
    places: np.ndarray

    def place(self, trial: int) -> str:
        return self.table.place(self.places[trial])


def read_ratings(
    source: Source,
    covariates: Sequence[str] = (),
    scale: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Ratings:
    """Read the columns `word` and `rating`, and any of `participant`, `item` and the covariates."""
    extra = _covariate_aliases(covariates)
    aliases = aliases_apart_from(_COLUMNS, extra) | extra
    used = [*_COLUMNS, *extra]
    grid = with_roles(read_grid(source), roles, _COLUMNS)
    table = grid.table(["word", "rating"], aliases)

    rating = rating_column(table)
    answered = ~np.isnan(rating)
    refuse_far_values(table, rating)
    refuse_unnamed_raters(table, answered, used)

    labelled = [name for name in ("word", "participant", "item") if name in table]
    labels = {name: label_column(table, name, answered) for name in labelled}
    columns = _design_columns(table, covariates, answered)
    trials = pd.DataFrame(labels).assign(rating=rating[answered])
    scale = choose_scale(table, rating[answered], scale)
    missed = int((~answered).sum())

    note = "" if "participant" in trials else "no participants named"
    table.announce(_contents(trials, missed), used, note)
    return Ratings(
        trials=trials,
        covariates=pd.DataFrame(columns, trials.index),
        scale=scale,
        missed=missed,
        table=table,
        places=np.flatnonzero(answered),
    )


def _factors(covariate: str) -> list[str]:
    """The columns in a covariate: one, or several for an interaction such as "a:b"."""
    return [part.strip() for part in covariate.split(":")]


def _covariate_aliases(covariates: Sequence[str]) -> dict[str, list[str]]:
    """How to find the covariates' columns in any case, apart from the standard columns."""
    named: set[str] = set()
    for covariate in covariates:
        named.update(_factors(covariate))
    return {name: [name.casefold()] for name in named if name.casefold() not in _COLUMNS}


def rating_column(table: Table) -> np.ndarray:
    """Numbers, or yes and no as 1 and 0. NaN is no answer."""
    cells = [cell.casefold() for cell in table.text("rating")]
    if set(cells) <= set(YES_OR_NO):
        return np.array([YES_OR_NO[cell] for cell in cells])
    return table.number("rating")


def label_column(table: Table, name: str, answered: np.ndarray) -> list[str]:
    """A column's text in the answered trials, with single spaces."""
    blank = answered & (table.text(name) == "")
    table.refuse(blank, name, "the cell is blank. Fill it in, or remove the row.")
    cells = table.names(name) if name in ("participant", "condition") else table.text(name)
    return [" ".join(cell.split()) for cell in cells[answered]]


def _contents(trials: pd.DataFrame, missed: int) -> str:
    lowest = trials["rating"].min()
    highest = trials["rating"].max()
    contents = [
        f"{counted(len(trials), 'rating')} from {lowest:g} to {highest:g}",
        f"{missed:,} missed",
    ]
    contents += [counted(trials[name].nunique(), name) for name in trials if name != "rating"]
    return ", ".join(contents)


def choose_scale(table: Table, ratings: np.ndarray, asked: str | None) -> str:
    """The scale that was asked for, if the ratings allow it; or else the one that they suggest."""
    source = table.grid.name
    levels = np.unique(ratings)
    if len(levels) < 2:
        raise InputError(
            f"{source}: the ratings do not vary, so there is nothing to explain. Check the column."
        )
    if asked is not None:
        check_choice("scale", asked, SCALES)
        if len(levels) > _CAPACITY[asked]:
            raise InputError(
                f"{source}: {len(levels)} different ratings are too many for the scale '{asked}'."
            )
        return asked
    if len(levels) == 2:
        return "binary"
    whole = not (levels % 1).any()
    return "ordinal" if whole and len(levels) <= MOST_LEVELS else "continuous"


def _design_columns(
    table: Table, covariates: Sequence[str], answered: np.ndarray
) -> dict[str, np.ndarray]:
    """A column for each coefficient. An interaction has every product of its factors' columns."""
    columns = {}
    for covariate in covariates:
        factors = [_coded(table, name, answered).items() for name in _factors(covariate)]
        for terms in itertools.product(*factors):
            labels, values = zip(*terms, strict=True)
            columns[":".join(labels)] = np.prod(values, axis=0)
    return columns


def _coded(table: Table, name: str, answered: np.ndarray) -> dict[str, np.ndarray]:
    """A numeric column as it is; or, as in R, indicators for all labels but the first, A to Z."""
    name = find_column(table, name, "covariate")
    place = table.header_place
    if name == "rating":
        raise InputError(f"{place}: the rating cannot be its own covariate. Name another column.")
    values = covariate_values(table, name, answered)[answered]
    if values.dtype == float:
        coded = {name: values}
    else:
        labels = coded_labels(values, place, name)
        coded = {f"{name}={label}": (values == label).astype(float) for label in labels}
    if not any(np.ptp(column) for column in coded.values()):
        raise InputError(f"{place}: the covariate '{name}' is the same in every row. Leave it out.")
    return coded
