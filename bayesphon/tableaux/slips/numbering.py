"""Which rows of a file make up each tableau."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.grid import MISSING
from bayesphon.tableaux.indexing import places_within, renumbered, rows_of_each

_DITTOS = ('"', "''", "〃", "”", "“", "„", "″", '-"-', "↑")
# What stands for a blank, or for "as above", but may also be a word.
FILLERS = (
    *(word for word in MISSING if word),
    *("<NA>", "#N/A", "na", "n/a", "null", "NULL", "None", "ditto", "same"),
    *("-", "–", "—", ".", "_", "^", "…", "...", "--"),
)


class Labels(NamedTuple):
    rows: pd.DataFrame  # the text columns, with every cell filled in
    inputs: np.ndarray  # a number for each row's input with its labels


def read_labels(table: Table, groups: list[str]) -> Labels:
    """A blank input or label continues the one above.

    So do a ditto mark and the NA that R writes for a blank.
    """
    outputs = table.text("output")
    table.refuse(
        outputs == "",
        "output",
        "the candidate is blank. Write a null output as ∅, or remove a row that is no candidate.",
    )
    blanks = ["", *_DITTOS, *_fillers(table.text("input"), outputs)]
    filled = {}
    written = {}
    for name in (*groups, "input"):
        cells = table.text(name) if name in ("input", "item") else table.names(name)
        is_blank = pd.Series(cells).isin(blanks).to_numpy()
        written[name] = ~is_blank & ~table.is_merged(name)
        problem = "the first row has no value here, and no row above to continue."
        table.refuse(~written[name][:1], name, problem)
        filled[name] = _filled_down(cells, written[name])
    rows = pd.DataFrame(filled).assign(output=outputs)
    if "hidden" in table:
        rows["hidden"] = table.text("hidden")
    inputs = rows.groupby([*groups, "input"], sort=False).ngroup().to_numpy()
    return Labels(rows, _homophones_apart(inputs, written["input"]))


def _filled_down(cells: np.ndarray, written: np.ndarray) -> np.ndarray:
    written_rows = np.where(written, np.arange(len(cells)), 0)
    latest = np.maximum.accumulate(written_rows)
    return cells[latest]


def _homophones_apart(inputs: np.ndarray, written: np.ndarray) -> np.ndarray:
    """An input that is only ever written above blank cells heads a new tableau each time."""
    next_is_written = np.append(written[1:], True)
    only_above_blanks = ~np.isin(inputs, inputs[written & next_is_written])
    changes = np.diff(inputs, prepend=-1) != 0
    new_numbers = len(inputs) + np.cumsum(written | changes)
    return renumbered(np.where(only_above_blanks, new_numbers, inputs))


def number_tableaux(table: Table, labels: Labels, numberings: Iterable[np.ndarray]) -> np.ndarray:
    """Each row's tableau. A candidate that recurs for its input begins another trial.

    `numberings` are columns that may say which trial each row is in. The first that makes whole
    trials is believed.
    """
    inputs = labels.inputs
    keys = [inputs, *labels.rows.columns]
    candidates = labels.rows.groupby(keys, sort=False).ngroup().to_numpy()
    recurs = pd.Series(candidates).duplicated().to_numpy()
    if not recurs.any():
        return inputs
    for numbering in numberings:
        tableau = _pairs(inputs, renumbered(numbering))
        if _are_whole_trials(tableau, candidates):
            return tableau
    trial = np.zeros(len(inputs), int)
    members = rows_of_each(inputs)
    for repeated in np.unique(inputs[recurs]):
        rows = members[repeated]
        trial[rows] = _trials(table, rows, candidates[rows].tolist())
    return _pairs(inputs, trial)


def number_outcomes(rows: pd.DataFrame, tableau: np.ndarray) -> np.ndarray:
    """Each row's outcome, which the parses of one output share."""
    return rows.groupby([tableau, "output"], sort=False).ngroup().to_numpy()


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each row's pair of numbers, in order of appearance."""
    return renumbered(first * len(first) + second)


def _are_whole_trials(tableau: np.ndarray, candidates: np.ndarray) -> bool:
    """Whether each has several candidates, and none of them twice."""
    if np.bincount(tableau).min() < 2:
        return False
    distinct = _pairs(tableau, candidates).max() + 1
    return distinct == len(tableau)


def _fillers(inputs: np.ndarray, outputs: np.ndarray) -> list[str]:
    """Those that follow several inputs which would otherwise have a single candidate each.

    Any others are words.
    """
    found = []
    for filler in set(FILLERS).intersection(inputs):
        is_filler = inputs == filler
        if is_filler[0]:
            continue
        before_filler = is_filler[1:] & ~is_filler[:-1]
        heads = inputs[:-1][before_filler]
        candidates = pd.Series(outputs).groupby(inputs).nunique()
        if len(set(heads)) > 1 and (candidates[heads] == 1).all():
            found.append(filler)
    return found


def _trials(table: Table, rows: np.ndarray, candidates: list[int]) -> list[int]:
    """Split one input's rows into trials."""
    occurrences = Counter(candidates)
    if len(set(occurrences.values())) == 1:
        # All occur equally often, so the nth occurrence is in trial n however the rows are sorted.
        return places_within(np.array(candidates)).tolist()
    trials = []
    trial = 0
    seen: set[int] = set()
    for candidate in candidates:
        if candidate in seen:
            trial += 1
            seen = set()
        seen.add(candidate)
        trials.append(trial)
    lone = [trial for trial, size in Counter(trials).items() if size == 1]
    if lone:
        row = rows[trials.index(lone[0])]
        output = table.text("output")[row]
        raise InputError(
            f"{table.place(row, 'output')}: the candidate '{output}' recurs for its input, which "
            "begins another trial, but that leaves a trial with one candidate. Remove the repeated "
            "row, give different candidates different names, or number the trials in a column "
            "named 'trial'."
        )
    return trials
