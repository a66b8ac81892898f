"""Ratings of words, with who gave them and any covariates."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, suggestion
from bayesphon.files import Source, Table, read_grid
from bayesphon.phonotactics.words import WORD_COLUMN

SCALES = ("continuous", "ordinal", "binary")
MOST_LEVELS = 11  # whole numbers with more distinct values than a 0 to 10 scale has are taken as continuous
_MOST_CATEGORIES = 200
_COLUMNS = WORD_COLUMN | {"rating": ["ratings", "response"], "participant": ["subject"], "item": []}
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


def read_ratings(source: Source, covariates: Sequence[str] = (), scale: str | None = None) -> Ratings:
    """Read the columns `word` and `rating`, and any of `participant`, `item` and the covariates."""
    named = {part.strip() for name in covariates for part in name.split(":")}
    extra = {name: [name.casefold()] for name in named if name.casefold() not in _COLUMNS}
    table = read_grid(source).table(["word", "rating"], _COLUMNS | extra)
    cells = [cell.casefold() for cell in table.text("rating")]
    rating = np.array([_ANSWERS[cell] for cell in cells]) if set(cells) <= set(_ANSWERS) else table.number("rating")
    answered = ~np.isnan(rating)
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
    return Ratings(
        frame, pd.DataFrame(columns, frame.index), scale, int((~answered).sum()), table, np.flatnonzero(answered)
    )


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
    name = name.casefold() if name.casefold() in _COLUMNS else name
    if name not in table or name == "rating":
        raise InputError(f"{table.header_place}: there is no covariate '{name}'. {suggestion(name, table.header)}")
    if table.is_mostly_numeric(name):
        values = table.number(name)
        table.refuse(answered & np.isnan(values), name, "the covariate is missing. Fill it in, or remove the row.")
        coded = {name: values[answered]}
    else:
        table.refuse(
            answered & (table.text(name) == ""), name, "the covariate is blank. Fill it in, or remove the row."
        )
        labels = table.text(name)[answered]
        levels = sorted(set(labels), key=lambda label: (label.casefold(), label))
        if len(levels) > _MOST_CATEGORIES:
            raise InputError(
                f"{table.header_place}: '{name}' has {len(levels)} labels; at most {_MOST_CATEGORIES} can be fitted."
            )
        coded = {f"{name}={level}": (labels == level).astype(float) for level in levels[1:]}
    if not any(np.ptp(values) for values in coded.values()):
        raise InputError(f"{table.header_place}: the covariate '{name}' is the same in every row. Leave it out.")
    return coded
