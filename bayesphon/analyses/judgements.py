"""People's ratings of words, or labels that say which are legal, and how well scores agree with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesphon.errors import InputError, listing, suggestion
from bayesphon.files.grid import MISSING, looks_numeric
from bayesphon.files.headers import header_key
from bayesphon.phonotactics import Words

_GOOD = ("legal", "licit", "grammatical", "attested", "good", "harmonic", "acceptable", "ok", "yes", "true", "1")
_MOST_LABELS = 20
_LEAST_RATED = 3

Statistic = Callable[[np.ndarray], float]  # of how often each word is drawn


class Judgements(NamedTuple):
    """For each word, as far as the file gives them."""

    ratings: np.ndarray | None  # NaN where there is none
    labels: np.ndarray | None  # blank where there is none
    good: str  # the label of legal words


def read_judgements(words: Words, good: str | None) -> Judgements:
    """From the columns `rating` and `label`; or with no header, from decimals and from familiar labels."""
    table = words.rows
    bare = [name for name in words.annotations if name.startswith("annotation")]
    named = {header_key(name).removesuffix("s"): name for name in words.annotations}
    cells = {name: words.annotations[name].to_numpy(object) for name in words.annotations}
    rated = named.get("rating") or next((name for name in bare if _has_decimals(cells[name])), None)
    wanted = _GOOD if good is None else (good.casefold(),)
    familiar = (name for name in bare if name != rated and _has_label(cells[name], wanted, good is None))
    labelled = named.get("label") or next(familiar, None)
    if labelled is None and good is not None:
        raise InputError(f"{words.source}: no word has the label '{good}'. Put labels in a column headed 'label'.")
    ratings = None if table is None or rated is None else _checked(table.number(rated), words)
    if labelled is None:
        return Judgements(ratings, None, "")
    return Judgements(ratings, cells[labelled], _good_label(cells[labelled], wanted, good, words.source))


def _has_decimals(cells: np.ndarray) -> bool:
    """Whole numbers could as well be counts."""
    filled = set(cells) - set(MISSING)
    return all(map(looks_numeric, filled)) and not all(cell.isdigit() for cell in filled)


def _has_label(cells: np.ndarray, wanted: tuple[str, ...], guessing: bool) -> bool:
    present = {cell.casefold() for cell in set(cells) if not (guessing and cell.isdigit())}
    return bool(present.intersection(wanted)) and len(set(cells) - {""}) > 1


def _checked(ratings: np.ndarray, words: Words) -> np.ndarray:
    rated = np.isfinite(ratings)
    if len(set(words.spellings[rated])) < _LEAST_RATED or np.ptp(ratings[rated]) == 0:
        raise InputError(f"{words.source}: a correlation needs at least {_LEAST_RATED} words, whose ratings differ.")
    return ratings


def _good_label(labels: np.ndarray, wanted: tuple[str, ...], asked: str | None, source: str) -> str:
    present = sorted(set(labels) - {""})
    if not 2 <= len({label.casefold() for label in present}) <= _MOST_LABELS:
        raise InputError(f"{source}: the labels are {listing(present)}. Give 2 to {_MOST_LABELS}, one for legal words.")
    matching = {label.casefold(): label for label in present if label.casefold() in wanted}
    if len(matching) == 1:
        return matching.popitem()[1]
    if asked is not None:
        raise InputError(f"{source}: no word has the label '{asked}'. {suggestion(asked, present)}")
    raise InputError(f"{source}: which of the labels {listing(present)} marks the legal words? Say so with --legal.")


def spearman(scores: np.ndarray, ratings: np.ndarray) -> Statistic:
    """Over the words that have a rating."""
    rated = np.flatnonzero(np.isfinite(ratings))
    rankers = _ranker(scores[rated]), _ranker(ratings[rated])

    def statistic(times: np.ndarray) -> float:
        times = times[rated]
        first, second = (rank(times) - times.sum() / 2 for rank in rankers)
        return (times * first) @ second / np.sqrt((times @ first**2) * (times @ second**2))

    return statistic


def auc(scores: np.ndarray, legal: np.ndarray, illegal: np.ndarray) -> Statistic:
    """The chance that a legal word scores above an illegal one. A tie counts half."""
    rank = _ranker(scores)

    def statistic(times: np.ndarray) -> float:
        return (times * legal) @ rank(times * illegal) / ((times @ legal) * (times @ illegal))

    return statistic


def _ranker(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """For weighted values, a function that gives the weight below each, and half of that which ties with it."""
    level = np.unique(values.round(9), return_inverse=True)[1]  # sums in another order must still tie

    def rank(times: np.ndarray) -> np.ndarray:
        totals = np.bincount(level, times)
        return (np.cumsum(totals) - totals / 2)[level]

    return rank
