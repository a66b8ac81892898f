"""Ratings of words, with who gave them and any covariates."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesphon.behavior.rating_checks import refuse_far_values, refuse_unnamed_raters
from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Source, Table, read_grid
from bayesphon.files.columns import aliases_apart_from, coded_labels, covariate_values, find_column, with_roles
from bayesphon.files.headers import PARTICIPANT, numbered_names
from bayesphon.phonotactics.word_files import WORD_COLUMN

SCALES = ("continuous", "ordinal", "binary")
MOST_LEVELS = 11  # whole numbers with more distinct values than a 0 to 10 scale has are taken as continuous
_COLUMNS = WORD_COLUMN | {"rating": ["ratings", "response"], "participant": PARTICIPANT, "item": numbered_names("item")}
_ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0, "": np.nan, "na": np.nan}


@dataclass(frozen=True, eq=False)
class Ratings:
    """The trials that were answered.

    Attributes:
        trials: `word`, `rating`, and any of `participant` and `item`.
        covariates: A numeric column for each coefficient.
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
    source: Source, covariates: Sequence[str] = (), scale: str | None = None, roles: Mapping[str, str] | None = None
) -> Ratings:
    """Read the columns `word` and `rating`, and any of `participant`, `item` and the covariates."""
    named = {part.strip() for name in covariates for part in name.split(":")}
    extra = {name: [name.casefold()] for name in named if name.casefold() not in _COLUMNS}
    table = with_roles(read_grid(source), roles, _COLUMNS).table(
        ["word", "rating"], aliases_apart_from(_COLUMNS, extra) | extra
    )
    cells = [cell.casefold() for cell in table.text("rating")]
    rating = np.array([_ANSWERS[cell] for cell in cells]) if set(cells) <= set(_ANSWERS) else table.number("rating")
    answered = ~np.isnan(rating)
    refuse_far_values(table, rating)
    refuse_unnamed_raters(table, answered, [*_COLUMNS, *extra])
    trials = {}
    for name in ("word", "participant", "item"):
        if name in table:
            table.refuse(answered & (table.text(name) == ""), name, "the cell is blank. Fill it in, or remove the row.")
            trials[name] = [
                " ".join(cell.split())
                for cell in (table.names if name == "participant" else table.text)(name)[answered]
            ]
    columns: dict[str, np.ndarray] = {}
    for name in covariates:
        factors = [_coded(table, part.strip(), answered).items() for part in name.split(":")]
        for terms in itertools.product(*factors):
            columns[":".join(label for label, _ in terms)] = np.prod([values for _, values in terms], axis=0)
    frame = pd.DataFrame(trials).assign(rating=rating[answered])
    scale = _scale(table, rating[answered], scale)
    missed = int((~answered).sum())
    contents = [f"{counted(len(frame), 'rating')} from {frame['rating'].min():g} to {frame['rating'].max():g}"]
    contents += [f"{missed:,} missed", *(counted(frame[name].nunique(), name) for name in trials)]
    table.announce(", ".join(contents), [*_COLUMNS, *extra], "" if "participant" in trials else "no participants named")
    return Ratings(frame, pd.DataFrame(columns, frame.index), scale, missed, table, np.flatnonzero(answered))


def _scale(table: Table, ratings: np.ndarray, asked: str | None) -> str:
    levels = np.unique(ratings)
    if len(levels) < 2:
        raise InputError(
            f"{table.grid.name}: the ratings do not vary, so there is nothing to explain. Check the column."
        )
    if asked is None:
        return (
            "binary"
            if len(levels) == 2
            else "ordinal"
            if len(levels) <= MOST_LEVELS and not (levels % 1).any()
            else "continuous"
        )
    check_choice("scale", asked, SCALES)
    if len(levels) > {"binary": 2, "ordinal": 2 * MOST_LEVELS, "continuous": np.inf}[asked]:
        raise InputError(f"{table.grid.name}: {len(levels)} different ratings are too many for the scale '{asked}'.")
    return asked


def _coded(table: Table, name: str, answered: np.ndarray) -> dict[str, np.ndarray]:
    """A numeric column as it is; or, as in R, an indicator for each label but the first in alphabetical order."""
    name = find_column(table, name, "covariate")
    if name == "rating":
        raise InputError(f"{table.header_place}: the rating cannot be its own covariate. Name another column.")
    values = covariate_values(table, name, answered)[answered]
    if values.dtype == float:
        coded = {name: values}
    else:
        labels = coded_labels(values, table.header_place, name)
        coded = {f"{name}={label}": (values == label).astype(float) for label in labels}
    if not any(np.ptp(values) for values in coded.values()):
        raise InputError(f"{table.header_place}: the covariate '{name}' is the same in every row. Leave it out.")
    return coded
