"""Answers pooled into cells. One trial's share is 0 or 1, and says nothing about a fit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.tableaux.data import Tableaux, label_name
from bayesphon.tableaux.indexing import first_of_each, places_within, renumbered

BY_PROFILE = "violation profile"
BY_PROBABILITY = "predicted probability"
BY_KIND = "kind of word"
BY_PREFERENCE = "how clearly learners prefer a candidate"
_FEW_ANSWERS = 10  # with fewer, an observed share is mostly noise
_FEW_PROFILES = 30  # this many can be read one by one, however few their answers
_BANDS = 10
KEPT_TABLEAUX = 200  # far more than a paper draws
_KEPT_ROWS = 5000  # the tableau that passes this is the last


class Cells(NamedTuple):
    """A pooling of the answered outcomes. A group is a set of cells that compete."""

    outcomes: np.ndarray  # their numbers in the tableaux
    cell: np.ndarray  # for each of those
    labels: pd.DataFrame  # for each cell: `pooled_by`, `group`, `label`, `inputs` and `output`

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each cell's total, of a value for every outcome of the tableaux."""
        return np.bincount(self.cell, values[self.outcomes])


class Profiles(NamedTuple):
    """For each outcome, numbers that are equal wherever the violations are."""

    tableau: np.ndarray
    candidate: np.ndarray  # candidates that tie within a tableau still differ


def choose_cells(
    tableaux: Tableaux, profiles: Profiles, typical: np.ndarray, column: str | None = None
) -> Cells:
    """By a column, if one is given, and otherwise by violation profile.

    If most answers have rare profiles, they are pooled by their `typical` probability instead.
    """
    outcomes = np.flatnonzero(tableaux.totals > 0)
    rows = tableaux.rows.iloc[tableaux.first_rows[outcomes]].reset_index(drop=True)
    profile = profiles.tableau[outcomes]
    candidate = profiles.candidate[outcomes]

    if column is not None:
        codes, names = tableaux.levels(column)
        level = codes[tableaux.first_rows[outcomes]]
        if _share_outputs(rows["output"], tableaux.outcome_tableau[outcomes], level):
            candidate = rows["output"].to_numpy()
        labelled = rows.assign(label=np.array(names, object)[level])
        return cells_by(column, outcomes, labelled, level, candidate)
    if _are_sparse(profile, tableaux.frequency[outcomes]):
        return _bands(outcomes, typical[outcomes])
    return cells_by(BY_PROFILE, outcomes, rows.assign(label=rows["input"]), profile, candidate)


def cell_table(tableaux: Tableaux, cells: Cells, predicted: np.ndarray) -> pd.DataFrame:
    """Each cell's number of `answers`, and its `observed` and `predicted` share of them."""
    answers = cells.sums(tableaux.totals)
    observed = cells.sums(tableaux.frequency) / answers
    expected = cells.sums(predicted * tableaux.totals) / answers
    return cells.labels.assign(answers=answers, observed=observed, predicted=expected)


def pooled_tableaux(
    tableaux: Tableaux, profiles: Profiles, shares: dict[str, np.ndarray]
) -> pd.DataFrame:
    """One copy of each of the first tableaux, with its violations and all its trials' answers.

    `shares` are further columns, each with a probability for every outcome.
    """
    rows = tableaux.rows.iloc[tableaux.first_rows].reset_index(drop=True)
    keys = rows.filter(["condition", "input"]).assign(profile=profiles.tableau)
    tableau = _numbered(keys)
    cell = _numbered(keys.assign(candidate=profiles.candidate, output=rows["output"]))

    answers = np.bincount(cell, tableaux.totals)
    weight = np.where(answers[cell] > 0, tableaux.totals, 1.0)  # unanswered copies count alike

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, weight * values) / np.bincount(cell, weight)

    if "rate" in rows:
        observed = {"observed": mean(rows["rate"].to_numpy())}
    else:
        frequency = np.bincount(cell, tableaux.frequency)
        share = frequency / np.where(answers > 0, answers, np.nan)
        observed = {"frequency": frequency, "observed": share}
    figures = pd.DataFrame(observed | {name: mean(values) for name, values in shares.items()})

    first_outcomes = first_of_each(cell)
    kept = np.flatnonzero(np.isin(tableaux.outcome, first_outcomes))  # with every hidden parse
    kept = kept[np.argsort(tableau[tableaux.outcome[kept]], kind="stable")]
    number = tableau[tableaux.outcome[kept]]
    last = min(number[:_KEPT_ROWS].max(), KEPT_TABLEAUX - 1)
    kept = kept[number <= last]

    outcome = tableaux.outcome[kept]
    parts = [
        pd.DataFrame({"tableau": tableau[outcome] + 1}),
        tableaux.rows.iloc[kept].filter(["condition", "input", "output", "hidden"]),
        figures.iloc[cell[outcome]],
        pd.DataFrame(
            tableaux.violations[kept], columns=list(map(violation_column, tableaux.constraints))
        ),
    ]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def violation_column(constraint: str) -> str:
    """What a constraint's column is called in `pooled_tableaux`, apart from that table's own."""
    own = ("tableau", "condition", "input", "typical")
    return f"given_{constraint}" if constraint in own else label_name(constraint)


def profiles_of(tableaux: Tableaux) -> Profiles:
    outcome = _collections(_hashed_rows(tableaux.violations), tableaux.outcome)
    tableau = _collections(outcome, tableaux.outcome_tableau)[tableaux.outcome_tableau]
    size = len(outcome)
    tie = places_within(tableaux.outcome_tableau * size + outcome)
    return Profiles(tableau, renumbered(outcome * size + tie))


def _hashed_rows(matrix: np.ndarray) -> np.ndarray:
    """A number that equal rows share. Hashing is several times quicker than grouping them."""
    # Small whole numbers differ only in their first bytes, which a product would overflow.
    values = np.add(matrix, 0.0, dtype=np.float64)  # a copy, in which -0 is 0
    bits = values.view(np.uint64).byteswap(inplace=True)
    return renumbered(bits @ _random_keys(matrix.shape[1]))


def _random_keys(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def _collections(members: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """For each owner, a number that those with the same members share, in whatever order."""
    keys = _random_keys(members.max() + 1)
    hashes = np.zeros(owner.max() + 1, np.uint64)
    np.add.at(hashes, owner, keys[members])
    return renumbered(hashes)


def _numbered(keys: pd.DataFrame) -> np.ndarray:
    return keys.groupby(list(keys), sort=False).ngroup().to_numpy()


def _share_outputs(outputs: pd.Series, tableau: np.ndarray, level: np.ndarray) -> bool:
    """Whether outputs are kinds of answer, which recur in most of a level's tableaux."""
    tableaux = pd.Series(tableau).groupby(level).transform("nunique")
    offering = outputs.groupby([level, outputs]).transform("size")
    return bool((offering / tableaux).median() > 0.5)


def _are_sparse(profile: np.ndarray, frequency: np.ndarray) -> bool:
    answers = np.bincount(profile, frequency)
    rare = answers[answers < _FEW_ANSWERS].sum()
    return bool(np.count_nonzero(answers) > _FEW_PROFILES and rare > answers.sum() / 2)


def cells_by(
    pooled_by: str,
    outcomes: np.ndarray,
    rows: pd.DataFrame,
    level: np.ndarray,
    candidate: np.ndarray,
) -> Cells:
    """A group for each level in each condition. A cell is named after its first candidate."""
    keys = rows.filter(["condition"]).assign(level=level)
    group = _numbered(keys)
    cell = _numbered(keys.assign(candidate=candidate))
    inputs = rows["input"].groupby(group).transform("nunique")
    described = rows.assign(pooled_by=pooled_by, group=group + 1, inputs=inputs)
    labels = described.filter(["pooled_by", "group", "condition", "label", "inputs", "output"])
    first = first_of_each(cell)
    return Cells(outcomes, cell, labels.iloc[first].reset_index(drop=True))


def _bands(outcomes: np.ndarray, probability: np.ndarray) -> Cells:
    band = np.minimum(probability * _BANDS, _BANDS - 1).astype(int)
    used, cell = np.unique(band, return_inverse=True)
    names = [f"{low / _BANDS:.1f} to {(low + 1) / _BANDS:.1f}" for low in used]
    labels = {"pooled_by": BY_PROBABILITY, "group": used + 1, "label": names, "output": ""}
    return Cells(outcomes, cell, pd.DataFrame(labels))
