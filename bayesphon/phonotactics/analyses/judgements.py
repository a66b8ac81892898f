"""People's ratings of words, or labels that say which are legal, and how well scores agree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesphon.errors import InputError, listing, suggestion
from bayesphon.files.grid import MISSING, looks_numeric
from bayesphon.files.headers import header_key
from bayesphon.phonotactics.words import Words

_USUAL_GOOD_LABELS = (
    "legal",
    "licit",
    "grammatical",
    "attested",
    "good",
    "harmonic",
    "acceptable",
    "ok",
    "yes",
    "true",
    "1",
)
_MOST_LABELS = 20
_LEAST_RATED = 3
_TIE_DECIMALS = 9  # sums in another order must still tie

Statistic = Callable[[np.ndarray], float]  # of how often each word is drawn


class Judgements(NamedTuple):
    """For each word, as far as the file gives them."""

    ratings: np.ndarray | None  # NaN where there is none
    labels: np.ndarray | None  # blank where there is none
    good: str  # the label of legal words


def read_judgements(words: Words, good: str | None) -> Judgements:
    """From the columns `rating` and `label`; or with no header, from decimals and usual labels."""
    columns = list(words.annotations)
    cells = {name: words.annotations[name].to_numpy(object) for name in columns}
    headed = {header_key(name).removesuffix("s"): name for name in columns}
    unheaded = [name for name in columns if name.startswith("annotation")]

    like_ratings = (name for name in unheaded if _has_decimals(cells[name]))
    rating_column = headed.get("rating") or next(like_ratings, None)
    others = [name for name in unheaded if name != rating_column]
    like_labels = (name for name in others if _has_label(cells[name], good))
    label_column = headed.get("label") or next(like_labels, None)
    if label_column is None and good is not None:
        raise InputError(
            f"{words.source}: no word has the label '{good}'. Put labels in a column headed "
            "'label'."
        )

    ratings = None
    if words.rows is not None and rating_column is not None:
        ratings = words.rows.number(rating_column)
        _check_ratings(ratings, words)
    if label_column is None:
        return Judgements(ratings, labels=None, good="")
    labels = cells[label_column]
    return Judgements(ratings, labels, _good_label(labels, good, words.source))


def _has_decimals(cells: np.ndarray) -> bool:
    """Whole numbers could as well be counts."""
    filled = set(cells) - set(MISSING)
    numeric = all(looks_numeric(cell) for cell in filled)
    whole = all(cell.isdigit() for cell in filled)
    return numeric and not whole


def _means_good(label: str, asked: str | None) -> bool:
    """Whether a label is the one that was asked for; or if none was, a usual one."""
    if asked is None:
        return label.casefold() in _USUAL_GOOD_LABELS
    return label.casefold() == asked.casefold()


def _has_label(cells: np.ndarray, asked: str | None) -> bool:
    """Whether a column has several labels, and among them one for legal words."""
    present = set(cells)
    several = len(present - {""}) > 1
    if asked is None:  # a 1 could as well be a count
        present = {cell for cell in present if not cell.isdigit()}
    return several and any(_means_good(cell, asked) for cell in present)


def _check_ratings(ratings: np.ndarray, words: Words) -> None:
    rated = np.isfinite(ratings)
    rated_words = set(words.spellings[rated])
    if len(rated_words) < _LEAST_RATED or np.ptp(ratings[rated]) == 0:
        raise InputError(
            f"{words.source}: a correlation needs at least {_LEAST_RATED} words, whose ratings "
            "differ."
        )


def _good_label(labels: np.ndarray, asked: str | None, source: str) -> str:
    """The label of legal words, as the file spells it."""
    present = sorted(set(labels) - {""})
    distinct = {label.casefold(): label for label in present}
    if not 2 <= len(distinct) <= _MOST_LABELS:
        raise InputError(
            f"{source}: the labels are {listing(present)}. Give 2 to {_MOST_LABELS}, one for legal "
            "words."
        )
    matching = [label for label in distinct.values() if _means_good(label, asked)]
    if len(matching) == 1:
        return matching[0]
    if asked is not None:
        raise InputError(f"{source}: no word has the label '{asked}'. {suggestion(asked, present)}")
    raise InputError(
        f"{source}: which of the labels {listing(present)} marks the legal words? Say so with "
        "--legal."
    )


def spearman(scores: np.ndarray, ratings: np.ndarray) -> Statistic:
    """The rank correlation, over the words that have a rating."""
    rated = np.flatnonzero(np.isfinite(ratings))
    rank_scores = _ranker(scores[rated])
    rank_ratings = _ranker(ratings[rated])

    def statistic(times: np.ndarray) -> float:
        times = times[rated]
        mean_rank = times.sum() / 2
        by_score = rank_scores(times) - mean_rank
        by_rating = rank_ratings(times) - mean_rank
        products = (times * by_score) @ by_rating
        squares = (times @ by_score**2) * (times @ by_rating**2)
        return products / np.sqrt(squares)

    return statistic


def auc(scores: np.ndarray, legal: np.ndarray, illegal: np.ndarray) -> Statistic:
    """The chance that a legal word scores above an illegal one. A tie counts half."""
    rank = _ranker(scores)

    def statistic(times: np.ndarray) -> float:
        illegal_below = rank(times * illegal)
        wins = (times * legal) @ illegal_below
        pairs = (times @ legal) * (times @ illegal)
        return wins / pairs

    return statistic


def _ranker(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the values' weights to the weight below each. Ties count half."""
    _, level = np.unique(values.round(_TIE_DECIMALS), return_inverse=True)

    def rank(times: np.ndarray) -> np.ndarray:
        totals = np.bincount(level, times)
        return (np.cumsum(totals) - totals / 2)[level]

    return rank
