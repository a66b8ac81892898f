"""Kinds of test word, to pool answers by: those that no hypothesis tells apart are one kind."""

import numpy as np
import pandas as pd

from bayesphon.learning.answers.judgement_files import CHOICE
from bayesphon.learning.people import Moves
from bayesphon.tableaux.indexing import renumbered

_MOST_KINDS = 8  # in a condition; as many as a figure can tell apart
_ALIKE = 1e-5  # of the words' range of scores
_THIRDS = ("worst third", "middle third", "best third")
MARGINS = ("closest third", "middle third", "clearest third")


def with_kinds(
    trials: pd.DataFrame, sides: list[np.ndarray], condition: np.ndarray, moves: Moves, scale: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """The trials with a column `kind`, and the violations that their answers follow.

    `sides` are the violations of the `word`, and of any `other`. Where two kinds were offered in
    both orders, the one that learners come to prefer is made the `word`.
    """
    columns = ["word", "other"][: len(sides)]
    learned = moves.within()[condition]
    scores = [-(own * learned).sum(axis=1) for own in sides]
    names = _names(trials, columns, sides, moves)
    if scale != CHOICE:
        kind = names[0]
        if _are_too_many(kind, trials):
            kind = _heard(trials["word_heard"]) + bands(scores[0], condition, _THIRDS)
        return trials.drop(columns="word_heard").assign(kind=kind), sides[0]

    first, second = names
    lead = (scores[0] - scores[1]).round(9)
    offered = pd.MultiIndex.from_arrays([condition, first, second])
    both_ways = pd.MultiIndex.from_arrays([condition, second, first]).isin(offered)
    is_worse = (lead < 0) | ((lead == 0) & (first > second).to_numpy())
    turned = both_ways & is_worse
    kind = (first + " over " + second).mask(turned, second + " over " + first)
    if _are_too_many(kind, trials):
        turned = is_worse
        kind = bands(np.abs(lead), condition, MARGINS)
    trials = trials.drop(columns=["word_heard", "other_heard"]).assign(
        word=trials["word"].mask(turned, trials["other"]),
        other=trials["other"].mask(turned, trials["word"]),
        answer=trials["answer"].mask(turned, 1 - trials["answer"]),
        kind=kind,
    )
    return trials, (sides[0] - sides[1]) * np.where(turned, -1, 1)[:, None]


def _names(
    trials: pd.DataFrame, columns: list[str], sides: list[np.ndarray], moves: Moves
) -> list[pd.Series]:
    """Such as "heard: g g (+3)", for the word in each of the columns."""
    examples = moves.everything()
    # Words that differ for any learner differ, almost surely, for a random mixture of them.
    mixture = np.random.default_rng(0).standard_normal(len(examples)) @ examples
    scores = np.concatenate(sides) @ mixture
    ordered = np.sort(scores)
    starts = ordered[1:][np.diff(ordered) > _ALIKE * np.ptp(scores) + _ALIKE**2]
    alike = np.searchsorted(starts, scores, side="right")

    word = pd.concat([trials[column] for column in columns], ignore_index=True)
    heard = pd.concat([trials[f"{column}_heard"] for column in columns], ignore_index=True)
    kinds = word.groupby(renumbered(2 * alike + heard.to_numpy()))
    more = kinds.transform("nunique") - 1
    names = _heard(heard) + kinds.transform("min") + more.map(" (+{})".format).mask(more == 0, "")
    return [pd.Series(part, trials.index) for part in names.to_numpy().reshape(len(columns), -1)]


def _heard(heard: pd.Series) -> pd.Series:
    """Where no test word was heard, that goes without saying."""
    return heard.map({True: "heard: ", False: "new: " if heard.any() else ""})


def _are_too_many(kind: pd.Series, trials: pd.DataFrame) -> bool:
    return kind.groupby(trials["condition"]).nunique().max() > _MOST_KINDS


def bands(scores: np.ndarray, condition: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    rank = pd.Series(scores.round(9)).groupby(condition).rank(pct=True).to_numpy()
    return np.array(names, object)[np.ceil(rank * len(names)).astype(int) - 1]
