"""Ratings of words, with who gave them and any covariates; and those that would be misread."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Source, Table, read_grid
from bayesphon.files.columns import (
    aliases_apart_from,
    coded_labels,
    covariate_values,
    find_column,
    with_roles,
)
from bayesphon.files.headers import PARTICIPANT, is_marked_ignored, numbered_names
from bayesphon.phonotactics.read.word_lists import WORD_COLUMN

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

# How far a value must lie from all the other ratings to be refused, in multiples of their range.
_FAR = 3.0
_FAR_FOR_A_CODE = 0.9  # if it is also off the usual scale
_CODES = (9, 77, 88, 98, 99, 998, 999, 9999)  # for no answer, with either sign
_USUAL_SCALE = (-5, 10)
# How many of the lowest and of the highest values to suspect together, in the order of trying.
_SUSPECTS = ((1, 1), (0, 2), (2, 0), (0, 1), (1, 0))
_REVERSED = 0.01  # how often ratings that are unrelated to the penalty would be refused
_LEAST_RATERS = 3
_LEAST_NUMBERED_RATERS = 2  # where every label has a digit in it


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


def refuse_far_values(table: Table, ratings: np.ndarray) -> None:
    """Refuse one or two values at either end that lie far from all the rest."""
    given = ratings[~np.isnan(ratings)]
    levels = np.unique(given)
    for lowest, highest in _SUSPECTS:
        rest = levels[lowest : len(levels) - highest]
        suspects = np.setdiff1d(levels, rest)
        are_majority = 2 * np.isin(given, suspects).sum() > len(given)
        if len(rest) < 2 or are_majority:
            continue
        if _are_stray(suspects, rest).all():
            table.refuse(
                np.isin(ratings, suspects),
                "rating",
                f"{{}} is far from all the other ratings, which run from {rest[0]:g} to "
                f"{rest[-1]:g}. If it stands for no answer, leave such cells blank. If the ratings "
                "are magnitudes, give their logarithms.",
            )


def _are_stray(suspects: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Whether each suspect value seems not to be on the scale of the rest, which are sorted."""
    distances = np.maximum(rest[0] - suspects, suspects - rest[-1])
    gaps = distances / np.ptp(rest)
    coded = np.isin(np.abs(suspects), _CODES)
    usual_low, usual_high = _USUAL_SCALE
    unusual = (suspects < usual_low) | (suspects > usual_high)
    outnumbered = len(suspects) == 1 or len(rest) > 2

    far = (gaps > _FAR) & (coded | (unusual & outnumbered))
    far_for_a_code = (gaps > _FAR_FOR_A_CODE) & coded & unusual
    return far | far_for_a_code


def refuse_unnamed_raters(table: Table, answered: np.ndarray, used: Collection[str]) -> None:
    """With no participants named, refuse a column whose labels rate several words, once each."""
    words = pd.Series(table.text("word")[answered])
    if "participant" in table or not words.duplicated().any():
        return
    for name in table.header:
        if not name or name in used or is_marked_ignored(name):
            continue
        labels = pd.Series(table.text(name)[answered])
        if _behave_like_raters(labels, words):
            raise InputError(
                f"{table.place(0, name)}: each label of this column rates each word once, as a "
                "participant would. If they are the participants, add "
                f"--column participant={name}; if not, rename it '{name} (ignore)'."
            )


def _behave_like_raters(labels: pd.Series, words: pd.Series) -> bool:
    sizes = labels.value_counts()
    numbered = all(any(map(str.isdigit, label)) for label in sizes.index)
    least = _LEAST_NUMBERED_RATERS if numbered else _LEAST_RATERS
    once_each = not pd.concat([labels, words], axis=1).duplicated().any()
    return once_each and sizes.median() > 1 and len(sizes) >= least


def refuse_reversed(
    source: str, ratings: np.ndarray, word: np.ndarray, predictors: np.ndarray
) -> None:
    """Refuse ratings that clearly rise with the first predictor, the penalty.

    This is a one-sided t test of their partial correlation over the words' means.
    """
    trials = pd.DataFrame(np.column_stack([ratings, predictors]))
    means = trials.groupby(word).mean().to_numpy()
    rating_and_penalty = means[:, :2]
    others = np.column_stack([np.ones(len(means)), means[:, 2:]])
    coefficients, _, rank, _ = np.linalg.lstsq(others, rating_and_penalty)
    residuals = rating_and_penalty - others @ coefficients
    rating, penalty = residuals.T

    freedom = len(means) - rank - 1
    spread = np.linalg.norm(rating) * np.linalg.norm(penalty)
    if freedom < 1 or spread < 1e-9:
        return
    correlation = rating @ penalty / spread
    unexplained = max(1 - correlation**2, 1e-12)
    t = correlation * np.sqrt(freedom / unexplained)
    if stdtr(freedom, -t) < _REVERSED:
        raise InputError(
            f"{source}: the ratings rise with the penalty (the words' means correlate "
            f"{correlation:.2f} with it), but the model takes a higher rating to be a better word. "
            "If the scale is reversed, replace each rating by "
            f"{ratings.min() + ratings.max():g} minus itself. If not, check that the weights are "
            "penalties, above 0."
        )
