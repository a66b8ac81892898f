"""Trial files, as experiment software writes them: a row for each response."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.files import Grid, Source, Table
from bayesphon.files.columns import (
    aliases_apart_from,
    as_list,
    covariate_values,
    find_column,
    present_columns,
    with_roles,
)
from bayesphon.files.grid import MISSING
from bayesphon.files.headers import PARTICIPANT, numbered_names
from bayesphon.files.reading import as_grid, read_source
from bayesphon.tableaux.data import LABELS, MEASURES, Tableaux, label_name
from bayesphon.tableaux.indexing import renumbered, rows_of_each
from bayesphon.tableaux.read import praat
from bayesphon.tableaux.read.tables import condition_places, read_tableaux

_ROLES: dict[str, list[str]] = {
    "input": [],
    "response": [],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
    "condition": [],
}
_LIKELY_HEADERS = 5  # if no header is found, the message quotes the fullest of so many first rows


class _Copies(NamedTuple):
    """A copy of its tableau for each answered trial. These have an element for each candidate."""

    row: np.ndarray  # of the tableaux, that it copies
    trial: np.ndarray
    chosen: np.ndarray  # whether it is the response


def read_trials(
    source: Source,
    tableaux: Source | Tableaux,
    *,
    labels: Sequence[str] = (),
    covariates: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    optional: bool = False,
) -> Tableaux:
    """Read a trial file, which has a row for each response.

    Args:
        source: The columns `input` and `response`, and perhaps `participant`, `item` and
            `condition`. Or Praat's PairDistribution, which gives the tableaux their frequencies.
        tableaux: Each input's candidates and violations. Their frequencies are ignored.
        labels: Further columns to keep as labels. All others are ignored.
        covariates: Columns to keep as numbers, if they are numeric.
        columns: The headers that play those roles, as in `{"participant": "userCode"}`.
        optional: Whether the labels and covariates may be absent.

    Returns:
        `Tableaux`, with a tableau for each answered trial. In the table `rows` each has its
        trial's labels, and the response has frequency 1. `missed` counts the other trials.

    Example, after `bayesphon example wug wug`:
        >>> import pandas as pd
        >>> answers = pd.DataFrame(
        ...     {"participant": ["Ann", "Bo"], "input": "/wʌɡ/", "response": ["wʌ", None]}
        ... )
        >>> trials = bp.read_trials(answers, "wug/wugs.csv")
        >>> trials.rows
          participant  input output  frequency
        0         Ann  /wʌɡ/    wʌɡ        0.0
        1         Ann  /wʌɡ/     wʌ        1.0
        2         Ann  /wʌɡ/  wʌ.ɡə        0.0
        >>> trials.missed
        1
    """
    tableaux = read_tableaux(tableaux)
    content = read_source(source)
    if praat.is_praat(content):
        return _with_pairs(praat.read_praat(content, praat.PAIRS), tableaux)
    labels = as_list(labels)
    covariates = as_list(covariates)
    table = _table(as_grid(content), columns, [*labels, *covariates])
    if optional:
        labels = present_columns(table, labels)
        covariates = present_columns(table, covariates)

    is_trial = _which_are_trials(table, tableaux)
    answered = is_trial & _which_have_responses(table, tableaux)
    if not answered.any():
        raise InputError(
            f"{table.header_place}: no trial has a response. "
            "Check that 'response' is the right column."
        )
    trials = np.flatnonzero(answered)
    copies = _copy_tableaux(table, tableaux, trials)
    own = pd.DataFrame(_labels(table, answered, labels, covariates), range(len(trials)))
    outcome = copies.trial * len(tableaux.rows) + tableaux.outcome[copies.row]
    read = replace(
        tableaux,
        rows=_joined_rows(own, tableaux, copies),
        violations=tableaux.violations[copies.row],
        tableau=copies.trial,
        outcome=renumbered(outcome),
        source=f"{table.grid.name} (with {tableaux.source})",
        missed=int((is_trial & ~answered).sum()),
        has_counts=True,
        condition_places=tableaux.condition_places | condition_places(table),
        notes=(*tableaux.notes, *table.grid.origin.notes),
    )

    amounts = [counted(len(trials), "answered trial"), f"{read.missed:,} missed"]
    contents = ", ".join(amounts + read.label_counts())
    other_rows = int((~is_trial).sum())
    skipped = f"skipped {counted(other_rows, 'row')} with no input" if other_rows else ""
    named = [find_column(table, name, "column") for name in (*labels, *covariates)]
    table.announce(contents, [*_ROLES, *named], skipped)
    return read


def _with_pairs(grid: Grid, tableaux: Tableaux) -> Tableaux:
    """The tableaux with the weights of pairs of an input and an output as their frequencies."""
    table = grid.below(0, grid.row(0))
    weights = table.number("frequency")
    table.refuse(weights < 0, "frequency", "the weight {} is negative. Write a count of 0 or more.")
    outcomes = tableaux.outcomes()
    known = pd.MultiIndex.from_frame(outcomes[["input", "output"]])
    repeated = outcomes["input"][known.duplicated()]
    if len(repeated):
        raise InputError(
            f"{tableaux.source}: '{repeated.iloc[0]}' has a candidate twice, "
            "so pairs cannot say which is meant."
        )
    pairs = pd.MultiIndex.from_arrays([table.text("input"), table.text("output")])
    outcome = known.get_indexer(pairs)
    found = outcome >= 0
    lost = ~found & (weights > 0)
    if lost.any():
        row = int(lost.argmax())
        name, output, _ = table.grid.row(row)
        raise InputError(
            f"{table.place(row)}: {tableaux.source} has no candidate '{output}' for '{name}'. "
            "Correct it, or add it."
        )
    frequency = np.bincount(outcome[found], weights[found], minlength=len(outcomes))
    amount = counted(len(table), "pair")
    grid.origin.announce(f"{amount}, whose weights add up to {weights.sum():g} observations")
    source = f"{grid.name} (with {tableaux.source})"
    return replace(tableaux.with_frequency(frequency), source=source)


def _table(grid: Grid, columns: Mapping[str, str] | None, named: Sequence[str]) -> Table:
    """The table with its roles' headers made standard. Unused columns may be anything."""
    grid = with_roles(grid, columns, _ROLES)
    table = grid.find_table(["input", "response"], aliases_apart_from(_ROLES, named))
    if table is None:
        filled_cells = np.count_nonzero(grid.codes[:_LIKELY_HEADERS], axis=1)
        row = int(filled_cells.argmax())
        cells = listing(filter(None, grid.row(row)), 20)
        raise InputError(
            f"{grid.place(row)}: a trial file needs the columns 'input' and 'response'; "
            f"this row has {cells}. Say which they are, as in --column response=NAME."
        )
    for name in (*_ROLES, *named):
        if table.header.count(name) > 1:
            raise InputError(
                f"{table.header_place}: two columns are named '{name}'. Rename or remove one."
            )
    return table


def _which_are_trials(table: Table, tableaux: Tableaux) -> np.ndarray:
    """Rows for instructions and breaks name no input, and their responses are key presses."""
    inputs = table.text("input")
    is_known = np.isin(inputs, tableaux.rows["input"].unique())
    is_trial = is_known | ~np.isin(inputs, MISSING)
    outputs = np.unique(tableaux.rows["output"].to_numpy())
    names_candidate = np.isin(table.text("response"), outputs)
    problem = "the input is blank, but the row has a response. Name its tableau, or remove the row."
    table.refuse(~is_trial & names_candidate, "input", problem)
    return is_trial


def _which_have_responses(table: Table, tableaux: Tableaux) -> np.ndarray:
    """R writes NA for a blank, but it may also be a candidate."""
    responses = table.text("response")
    pairs = pd.MultiIndex.from_arrays([table.text("input"), responses])
    offered = pd.MultiIndex.from_frame(tableaux.rows[["input", "output"]])
    return pairs.isin(offered) | ~np.isin(responses, MISSING)


def _copy_tableaux(table: Table, tableaux: Tableaux, trials: np.ndarray) -> _Copies:
    """For these rows of the table, each of whose responses must be a candidate."""
    members = _tableau_rows(table, tableaux, trials)
    sizes = np.array([len(rows) for rows in members])
    _check_size(table.grid.name, int(sizes.sum()), len(tableaux.constraints))
    copied = np.concatenate(members)
    trial = np.repeat(np.arange(len(trials)), sizes)
    outputs = tableaux.rows["output"].to_numpy()
    responses = table.text("response")
    chosen = outputs[copied] == responses[trials][trial]
    unmatched = np.bincount(trial, chosen) == 0
    if unmatched.any():
        first = unmatched.argmax()
        row = int(trials[first])
        name = table.text("input")[row]
        candidates = listing(dict.fromkeys(outputs[members[first]]))
        place = table.place(row, "response")
        raise InputError(
            f"{place}: '{responses[row]}' is not a candidate of '{name}' in "
            f"{tableaux.source}, which has {candidates}. Correct it, add it as a candidate, "
            "or leave the cell blank for a missed trial."
        )
    return _Copies(copied, trial, chosen)


def _check_size(name: str, candidates: int, constraints: int) -> None:
    remedy = "Add up each participant's responses to an input, as frequencies in the tableaux."
    limits.check_limit(name, "candidates in all trials", candidates, limits.CANDIDATES, remedy)
    cells = candidates * constraints
    limits.check_limit(name, "violations in all trials", cells, limits.CELLS, remedy)


def _labels(
    table: Table, answered: np.ndarray, labels: Sequence[str], covariates: Sequence[str]
) -> dict[str, np.ndarray]:
    """The answered trials' labels and covariates."""
    columns = [role for role in LABELS if role in table]
    columns += [find_column(table, name, "column") for name in labels]
    found = {}
    for column in columns:
        cells = table.text(column) if column == "item" else table.names(column)
        blank = answered & (cells == "")
        table.refuse(blank, column, "the cell is blank. Fill it in, or remove the row.")
        found[label_name(column)] = cells[answered]
    for name in covariates:
        column = find_column(table, name, "covariate")
        found[label_name(column)] = covariate_values(table, column, answered)[answered]
    return found


def _joined_rows(own: pd.DataFrame, tableaux: Tableaux, copies: _Copies) -> pd.DataFrame:
    """Each trial's `own` labels beside those of its candidates, with the response's frequency 1."""
    inherited = tableaux.rows.drop(columns=[*own.columns, *MEASURES], errors="ignore")
    of_trials = own.iloc[copies.trial].reset_index(drop=True)
    of_candidates = inherited.iloc[copies.row].reset_index(drop=True)
    rows = pd.concat([of_trials, of_candidates], axis=1)
    return rows.assign(frequency=copies.chosen.astype(float))


def _tableau_rows(table: Table, tableaux: Tableaux, trials: np.ndarray) -> list[np.ndarray]:
    """The rows of each trial's tableau, which has its input and any label that both files have."""
    shared = [name for name in LABELS if name in table and name in tableaux.rows]
    columns = ["input", *shared]
    labels = tableaux.rows[columns].to_numpy()
    by_key: dict[tuple, list[np.ndarray]] = {}
    for members in rows_of_each(tableaux.tableau).values():
        key = tuple(labels[members[0]])
        by_key.setdefault(key, []).append(members)
    cells = [table.text(column)[trials] for column in columns]
    asked = list(zip(*cells, strict=True))
    for key in dict.fromkeys(asked):
        if key in by_key and _alike(tableaux, by_key[key]):
            continue
        place = table.place(trials[asked.index(key)], "input")
        wanted = dict(zip(columns, key, strict=True))
        problem = _problem(tableaux, wanted, ambiguous=key in by_key)
        raise InputError(f"{place}: {problem}")
    return [by_key[key][0] for key in asked]


def _alike(tableaux: Tableaux, members: list[np.ndarray]) -> bool:
    """Whether several tableaux have the same candidates with the same violations."""
    if len(members) == 1:
        return True
    outputs = tableaux.rows["output"].to_numpy()

    def contents(rows: np.ndarray) -> frozenset[tuple[str, bytes]]:
        return frozenset((outputs[row], tableaux.violations[row].tobytes()) for row in rows)

    return len({contents(rows) for rows in members}) == 1


def _problem(tableaux: Tableaux, labels: dict[str, str], ambiguous: bool) -> str:
    """Why a trial with these labels has no one tableau."""
    name = labels.pop("input")
    if ambiguous:
        return (
            f"{tableaux.source} has several different tableaux for '{name}', so it is unclear "
            "which this trial had. Give them different inputs, or a 'condition' column in both "
            "files."
        )
    inputs = tableaux.rows["input"].unique()
    if name in inputs:
        phrases = [f"the {column} '{label}'" for column, label in labels.items()]
        others = " and ".join(phrases)
        return (
            f"{tableaux.source} has no tableau for '{name}' with {others}. "
            "Add one, or correct the trial."
        )
    hint = suggestion(name, inputs)
    return f"{tableaux.source} has no input '{name}'. {hint} Remove fillers and practice trials."
