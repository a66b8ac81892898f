"""Which rows of a file make up each tableau."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.grid import MISSING

_DITTOS = ('"', "''", "〃", "”", "“", "„", "″", '-"-', "↑")
# What stands for a blank, or for "as above", but may also be a word.
FILLERS = (*MISSING[1:], "<NA>", "#N/A", "na", "n/a", "null", "NULL", "None", "ditto", "same", *"-–—._^…", "...", "--")


class Labels(NamedTuple):
    """The text columns with every cell filled in, and a number for each row's input with its labels."""

    rows: pd.DataFrame
    inputs: np.ndarray


def read_labels(table: Table, groups: list[str]) -> Labels:
    """A blank input or label continues the one above, and so do a ditto mark and the NA that R writes for a blank."""
    outputs = table.text("output")
    table.refuse(
        outputs == "",
        "output",
        "the candidate is blank. Write a null output as ∅, or remove a row that is no candidate.",
    )
    blanks = ["", *_DITTOS, *_fillers(table.text("input"), outputs)]
    filled = {}
    for name in (*groups, "input"):
        cells = table.text(name) if name in ("input", "item") else table.names(name)
        written = ~pd.Series(cells).isin(blanks).to_numpy() & ~table.is_merged(name)
        table.refuse(~written[:1], name, "the first row has no value here, and no row above to continue.")
        filled[name] = cells[np.maximum.accumulate(np.where(written, np.arange(len(cells)), 0))]
    rows = pd.DataFrame(filled).assign(output=outputs)
    if "hidden" in table:
        rows["hidden"] = table.text("hidden")

    inputs = rows.groupby([*groups, "input"], sort=False).ngroup().to_numpy()
    # An input that is only ever written above blank cells heads a new tableau each time: it may be a homophone.
    heads = ~np.isin(inputs, inputs[written & np.append(written[1:], True)])
    starts = written | (np.diff(inputs, prepend=-1) != 0)
    return Labels(rows, pd.factorize(np.where(heads, len(rows) + np.cumsum(starts), inputs))[0])


def number_tableaux(table: Table, labels: Labels, numberings: Iterable[np.ndarray]) -> np.ndarray:
    """Each row's tableau. A candidate that recurs for its input begins another trial.

    `numberings` are columns that may say which trial each row is in. The first that makes whole trials is believed.
    """
    inputs = labels.inputs
    candidates = labels.rows.groupby([inputs, *labels.rows.columns], sort=False).ngroup().to_numpy()
    repeated = np.unique(inputs[pd.Series(candidates).duplicated().to_numpy()])
    if not len(repeated):
        return inputs
    for numbering in numberings:
        tableau = _pairs(inputs, pd.factorize(numbering)[0])
        if np.bincount(tableau).min() > 1 and _pairs(tableau, candidates).max() + 1 == len(tableau):
            return tableau
    trial = np.zeros(len(inputs), int)
    members = pd.Series(inputs).groupby(inputs).indices
    for index in repeated:
        trial[members[index]] = _trials(table, members[index], candidates[members[index]].tolist())
    return _pairs(inputs, trial)


def number_outcomes(rows: pd.DataFrame, tableau: np.ndarray) -> np.ndarray:
    """Each row's outcome, which the parses of one output share."""
    return rows.groupby([tableau, "output"], sort=False).ngroup().to_numpy()


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * len(first) + second)[0]


def _fillers(inputs: np.ndarray, outputs: np.ndarray) -> list[str]:
    """Those that follow several inputs which would otherwise have a single candidate each. Any others are words."""
    found = []
    for filler in set(FILLERS).intersection(inputs):
        is_filler = inputs == filler
        heads = inputs[:-1][is_filler[1:] & ~is_filler[:-1]]
        candidates = pd.Series(outputs).groupby(inputs).nunique()
        if not is_filler[0] and len(set(heads)) > 1 and (candidates[heads] == 1).all():
            found.append(filler)
    return found


def _trials(table: Table, rows: np.ndarray, candidates: list[int]) -> list[int]:
    """Split one input's rows into trials."""
    if len(set(Counter(candidates).values())) == 1:
        # Each candidate occurs equally often, so its nth occurrence is in trial n however the rows were sorted.
        return pd.Series(candidates).groupby(candidates).cumcount().tolist()
    trials = []
    seen = {candidates[0]}
    trial = -1
    for candidate in candidates:
        if candidate in seen:
            trial += 1
            seen = set()
        seen.add(candidate)
        trials.append(trial)
    sizes = Counter(trials)
    if min(sizes.values()) == 1:
        row = rows[trials.index(min(sizes, key=sizes.__getitem__))]
        raise InputError(
            f"{table.place(row, 'output')}: the candidate '{table.text('output')[row]}' recurs for its input, which "
            "begins another trial, but that leaves a trial with one candidate. Remove the repeated row, give "
            "different candidates different names, or number the trials in a column named 'trial'."
        )
    return trials
