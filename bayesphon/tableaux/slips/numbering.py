"""Which rows of a file make up each tableau, and tableaux that a slip has split in two."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.grid import MISSING
from bayesphon.files.likeness import code_points, shape, skeleton
from bayesphon.tableaux.indexing import first_of_each, places_within, renumbered, rows_of_each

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


def refuse_split_tableaux(table: Table, rows: pd.DataFrame, tableau: np.ndarray) -> None:
    """Refuse inputs that look alike, and a lone candidate that seems to belong to a neighbour."""
    inputs = rows["input"].to_numpy(object)
    _refuse_lookalikes(table, inputs)
    for row, twin in _lone_twins(rows, tableau):
        same_input = inputs[row] == inputs[twin]
        column = _first_difference(rows, row, twin) if same_input else "input"
        if column in ("output", "hidden"):
            continue
        cells = rows[column]
        raise InputError(
            f"{table.place(row, column)}: '{cells[row]}' has only one candidate, and seems to be "
            f"one tableau with '{cells[twin]}' in line {table.grid.lines[twin]}. "
            "Spell them alike, or leave the later one blank. "
            "If they do differ, remove the lone row, which says nothing about the weights."
        )


def _first_difference(rows: pd.DataFrame, row: int, twin: int) -> str:
    """The first column in which two rows differ. A repeated row is refused elsewhere."""
    return next((name for name, cells in rows.items() if cells[row] != cells[twin]), "output")


def _refuse_lookalikes(table: Table, inputs: np.ndarray) -> None:
    by_shape: dict[str, str] = {}
    for spelling in pd.unique(inputs):
        earlier = by_shape.setdefault(shape(spelling), spelling)
        if earlier != spelling:
            row = int(np.argmax(inputs == spelling))
            place = table.place(row, "input")
            raise InputError(
                f"{place}: '{spelling}' ({code_points(spelling)}) "
                f"looks like '{earlier}' ({code_points(earlier)}), but would be another tableau. "
                "Spell them alike."
            )


def _lone_twins(rows: pd.DataFrame, tableau: np.ndarray) -> Iterator[tuple[int, int]]:
    """Rows that are alone in their tableau, each with a row that it seems to belong with."""
    alone = np.bincount(tableau)[tableau] == 1
    if not alone.any():
        return
    inputs = rows["input"].to_numpy(object)
    outputs = rows["output"].to_numpy(object)
    with_faithful = set(tableau[inputs == outputs])

    def both_faithful(row: int, twin: int) -> bool:
        """Two tableaux that each have their own faithful candidate are meant to be two."""
        return tableau[row] in with_faithful and tableau[twin] in with_faithful

    first_rows: dict[str, list[int]] = {}  # of each spelling of a bare input
    for row in first_of_each(renumbered(inputs)).tolist():
        first_rows.setdefault(_bare(inputs[row]), []).append(row)
    lone_before: dict[str, str] = {}  # for an input, the first lone one that it follows
    for row in np.flatnonzero(alone).tolist():
        own = inputs[row]
        for twin in first_rows[_bare(own)]:
            if inputs[twin] != own and not both_faithful(row, twin):
                yield row, twin
        for twin in (row - 1, row + 1):
            if not 0 <= twin < len(rows):
                continue
            other = inputs[twin]
            later = inputs[max(row, twin)]
            if own == other or _is_typo(own, other):
                if not both_faithful(row, twin):
                    yield row, twin
            elif later in FILLERS:
                yield row, twin
            elif twin > row and not alone[twin]:
                # An unknown word for "the same again" would follow several lone rows.
                first_lone = lone_before.setdefault(other, own)
                if first_lone != own:
                    yield row, twin


def _bare(text: str) -> str:
    return re.sub(r"[\s/\[\]|.,;]", "", skeleton(text))


def _is_typo(first: str, second: str) -> bool:
    """Whether they differ by one letter, or by two that are swapped. Numbers differ on purpose."""
    if min(len(first), len(second)) < 2:
        return False
    if re.sub(r"\d", "", first) == re.sub(r"\d", "", second):
        return False
    while first and second and first[0] == second[0]:
        first = first[1:]
        second = second[1:]
    while first and second and first[-1] == second[-1]:
        first = first[:-1]
        second = second[:-1]
    one_letter = len(first) <= 1 and len(second) <= 1
    swapped = len(first) == 2 and first == second[::-1]
    return one_letter or swapped
