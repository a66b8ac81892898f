"""Tableaux that a slip has split in two."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.likeness import code_points, shape, skeleton
from bayesphon.tableaux.indexing import first_of_each, renumbered
from bayesphon.tableaux.slips.numbering import FILLERS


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
