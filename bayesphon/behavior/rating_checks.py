"""Ratings that would be misread: a code for no answer, a scale that is upside down, and raters who go unnoticed."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.headers import is_marked_ignored

_FAR = 3.0  # times the range of all the other ratings
_CODES = (9, 77, 88, 98, 99, 998, 999, 9999)  # for no answer, with either sign; these need lie only that range away
_USUAL_SCALE = (-5, 10)
_REVERSED = 0.01  # how often ratings that are unrelated to the penalty would be refused
_LEAST_RATERS = 3


def refuse_far_values(table: Table, ratings: np.ndarray) -> None:
    """Refuse one or two values at either end that lie far from all the rest."""
    given = ratings[~np.isnan(ratings)]
    levels = np.unique(given)
    for below, above in ((1, 1), (0, 2), (2, 0), (0, 1), (1, 0)):
        rest = levels[below : len(levels) - above]
        far = np.setdiff1d(levels, rest)
        if len(rest) < 2 or 2 * np.isin(given, far).sum() > len(given):
            continue
        gaps = np.maximum(rest[0] - far, far - rest[-1]) / np.ptp(rest)
        coded = np.isin(np.abs(far), _CODES)
        unusual = (far < _USUAL_SCALE[0]) | (far > _USUAL_SCALE[1])
        lone = (gaps > _FAR) & (coded | (len(far) == 1 and unusual) | (len(rest) > 2 and unusual))
        if (lone | (coded & unusual & (gaps > 0.9))).all():
            table.refuse(
                np.isin(ratings, far),
                "rating",
                f"{{}} is far from all the other ratings, which run from {rest[0]:g} to {rest[-1]:g}. If it stands for "
                "no answer, leave such cells blank. If the ratings are magnitudes, give their logarithms.",
            )


def refuse_unnamed_raters(table: Table, answered: np.ndarray, used: Collection[str]) -> None:
    """With no participants named, refuse a column whose labels each rate several words, once each."""
    words = pd.Series(table.text("word")[answered])
    if "participant" in table or not words.duplicated().any():
        return
    for name in table.header:
        if not name or name in used or is_marked_ignored(name):
            continue
        labels = pd.Series(table.text(name)[answered])
        sizes = labels.value_counts()
        coded = all(any(map(str.isdigit, label)) for label in sizes.index)
        once_each = not pd.concat([labels, words], axis=1).duplicated().any()
        if once_each and sizes.median() > 1 and len(sizes) >= (2 if coded else _LEAST_RATERS):
            raise InputError(
                f"{table.place(0, name)}: each label of this column rates each word once, as a participant would. "
                f"If they are the participants, add --column participant={name}; if not, rename it '{name} (ignore)'."
            )


def refuse_reversed(source: str, ratings: np.ndarray, word: np.ndarray, predictors: np.ndarray) -> None:
    """Refuse ratings that clearly rise with the first predictor, the penalty, by a regression on the words' means."""
    means = pd.DataFrame(np.column_stack([ratings, predictors])).groupby(word).mean().to_numpy()
    others = np.column_stack([np.ones(len(means)), means[:, 2:]])
    fit, _, rank, _ = np.linalg.lstsq(others, means[:, :2])
    rating, penalty = (means[:, :2] - others @ fit).T
    freedom = len(means) - rank - 1
    spread = np.linalg.norm(rating) * np.linalg.norm(penalty)
    if freedom < 1 or spread < 1e-9:
        return
    correlation = rating @ penalty / spread
    statistic = correlation * np.sqrt(freedom / max(1 - correlation**2, 1e-12))
    if stdtr(freedom, -statistic) < _REVERSED:
        raise InputError(
            f"{source}: the ratings rise with the penalty (the words' means correlate {correlation:.2f} with it), but "
            "the model takes a higher rating to be a better word. If the scale is reversed, replace each rating by "
            f"{ratings.min() + ratings.max():g} minus itself. If not, check that the weights are penalties, above 0."
        )
