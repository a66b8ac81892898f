"""Rows that would be misread: totals and weights among the candidates, and tableaux that a slip has split in two."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import Table
from bayesphon.files.likeness import code_points, shape, skeleton
from bayesphon.tableaux.numbering import FILLERS

_SUMMARY = re.compile(r"((grand|sub|column)[ -]?)?totals?|sums?|[σ∑]|all|n|means?|averages?|avg|weights?|w")
_ONLY_SUMMARY = re.compile(r".*totals?|weights?|average")  # the others are also likely candidates
# Below these, a candidate may well have the sum of the others by chance.
_LEAST_TERMS = 3
_LEAST_TOTAL = 10
_LEAST_VIOLATIONS = 5


def refuse_summaries(
    table: Table, rows: pd.DataFrame, inputs: np.ndarray, frequency: np.ndarray, values: np.ndarray
) -> None:
    """Refuse a row of totals, means or weights. `values` are the other numeric columns."""
    for row, problem in _summaries(table, rows, inputs, frequency, values):
        output = rows["output"][row]
        if not output.startswith("["):
            raise InputError(
                f"{table.place(row, 'output')}: the row '{output}' {problem}, so it seems to be no candidate. "
                f"Remove it; or, if it is one, write it as [{output}]."
            )


def refuse_split_tableaux(table: Table, rows: pd.DataFrame, tableau: np.ndarray) -> None:
    """Refuse inputs that look alike, and a tableau of one candidate that seems to belong to its neighbour."""
    inputs = rows["input"].to_numpy(object)
    spellings = pd.unique(inputs)
    by_shape: dict[str, str] = {}
    for spelling in spellings:
        earlier = by_shape.setdefault(shape(spelling), spelling)
        if earlier != spelling:
            raise InputError(
                f"{table.place(int(np.argmax(inputs == spelling)), 'input')}: '{spelling}' ({code_points(spelling)}) "
                f"looks like '{earlier}' ({code_points(earlier)}), but would be another tableau. Spell them alike."
            )
    for row, twin in _lone_twins(rows, tableau):
        if inputs[row] == inputs[twin]:
            column = next(name for name in rows if rows[name][row] != rows[name][twin])
        else:
            column = "input"
        if column in ("output", "hidden"):
            continue
        raise InputError(
            f"{table.place(row, column)}: '{rows[column][row]}' has only one candidate, and seems to be one tableau "
            f"with '{rows[column][twin]}' in line {table.grid.lines[twin]}. Spell them alike, or leave the later one "
            "blank. If they do differ, remove the lone row, which says nothing about the weights."
        )


def _summaries(
    table: Table, rows: pd.DataFrame, inputs: np.ndarray, frequency: np.ndarray, values: np.ndarray
) -> Iterator[tuple[int, str]]:
    size = len(rows)
    several = inputs.max() > 0
    terms = np.count_nonzero(frequency) - 1
    is_sum = (frequency > 0) & np.isclose(2 * frequency, frequency.sum(), rtol=1e-3)
    totals = values.sum(axis=0)
    edges = {0, size - 1}
    for row in sorted({*edges, *np.flatnonzero(is_sum).tolist()}):
        own = values[row]
        others = totals - own
        weighted = frequency @ values - frequency[row] * own
        agree = (own != 0) & (np.isclose(own, others, atol=0) | (np.isclose(own, weighted, atol=0) & is_sum[row]))
        sums_columns = 2 * agree.sum() > np.count_nonzero(others)
        output = rows["output"][row].casefold().rstrip(":")
        named = _SUMMARY.fullmatch(output) and output not in rows["input"][row].casefold()
        if is_sum[row] and terms > 1 and (named or (sums_columns and terms >= _LEAST_TERMS - several)):
            yield row, "has the sums of all the other rows"
        if row not in edges:
            continue
        if is_sum[row] and several and row and terms >= _LEAST_TERMS and frequency[row] >= _LEAST_TOTAL:
            yield row, "has the sum of all the other frequencies"
        large = several and np.abs(own[agree]).sum() >= _LEAST_VIOLATIONS
        if sums_columns and not frequency[row] and size > 3 and (named or (large and (agree == (own != 0)).all())):
            yield row, "has the sums of all the other rows"
        if named and _ONLY_SUMMARY.fullmatch(output):
            yield row, "is named like a summary"
        if _is_unlike_the_rest(table, row, frequency, values, bool(named)):
            yield row, "has numbers unlike any other row's, as weights or means do"
    yield from _subtotals(rows, inputs, frequency, values)


def _is_unlike_the_rest(table: Table, row: int, frequency: np.ndarray, values: np.ndarray, named: bool) -> bool:
    own = values[row]
    fractional = own % 1 != 0
    unobserved = not frequency[row]
    lacks_frequency = "frequency" in table and np.flatnonzero(table.text("frequency") == "").tolist() == [row]
    if not (fractional.any() or (unobserved and (named or lacks_frequency))) or len(values) < 4:
        return False
    rest = np.delete(values, row, axis=0)
    if fractional.any():
        alone = not (rest[:, fractional] % 1).any()
        return alone and (named or fractional.sum() > 1 or (unobserved and (own.all() or lacks_frequency)))
    return bool(2 * np.count_nonzero(own) > len(own) and (np.abs(own) > np.abs(rest).max(axis=0)).any())


def _subtotals(
    rows: pd.DataFrame, inputs: np.ndarray, frequency: np.ndarray, values: np.ndarray
) -> Iterator[tuple[int, str]]:
    """A row that has half of its tableau's frequency: in every tableau, or under the name of a total."""
    terms = np.bincount(inputs, frequency > 0)[inputs] - 1
    halves = np.flatnonzero((frequency > 0) & np.isclose(2 * frequency, np.bincount(inputs, frequency)[inputs]))
    outputs = rows["output"].to_numpy(object)
    for output, found in pd.Series(halves).groupby(outputs[halves]):
        at = found.to_numpy()
        if not (terms[at] > 1).any() or output.casefold() in rows["input"][at[0]].casefold():
            continue
        problem = "has the sum of the other frequencies in its tableau"
        if _ONLY_SUMMARY.fullmatch(output.casefold()):
            yield int(at[0]), problem
        elif len(at) == inputs.max() + 1 > 1:
            sums = pd.DataFrame(values).groupby(inputs).sum().to_numpy()[inputs[at]]
            if _SUMMARY.fullmatch(output.casefold()) or np.allclose(2 * values[at], sums):
                yield int(at[0]), problem


def _lone_twins(rows: pd.DataFrame, tableau: np.ndarray) -> Iterator[tuple[int, int]]:
    """Rows that are alone in their tableau, each with a row that it seems to belong with."""
    alone = np.bincount(tableau)[tableau] == 1
    if not alone.any():
        return
    inputs = rows["input"].to_numpy(object)
    faithful = set(tableau[inputs == rows["output"].to_numpy(object)])
    spellings: dict[str, dict[str, int]] = {}
    for row in np.unique(pd.factorize(inputs)[0], return_index=True)[1].tolist():
        spellings.setdefault(_bare(inputs[row]), {})[inputs[row]] = row
    follows: dict[str, str] = {}
    for row in np.flatnonzero(alone).tolist():
        own = inputs[row]
        for twin in spellings[_bare(own)].values():
            if inputs[twin] != own and not {tableau[row], tableau[twin]} <= faithful:
                yield row, twin
        for twin in (row - 1, row + 1):
            if not 0 <= twin < len(rows):
                continue
            other = inputs[twin]
            if own == other or _is_typo(own, other):
                if not {tableau[row], tableau[twin]} <= faithful:
                    yield row, twin
            elif (other if twin > row else own) in FILLERS:
                yield row, twin
            elif twin > row and not alone[twin] and follows.setdefault(other, own) != own:
                yield row, twin  # it follows several lone rows, as an unknown word for "the same again" would


def _bare(text: str) -> str:
    return re.sub(r"[\s/\[\]|.,;]", "", skeleton(text))


def _is_typo(first: str, second: str) -> bool:
    """Whether they differ by one letter, or by two that are swapped. Numbers differ on purpose."""
    if min(len(first), len(second)) < 2 or re.sub(r"\d", "", first) == re.sub(r"\d", "", second):
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return max(len(first), len(second)) <= 1 or (len(first) == 2 and first == second[::-1])
