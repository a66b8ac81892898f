"""Ratings that would be misread: a code for no answer, a reversed scale, and unnoticed raters."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.headers import is_marked_ignored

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
