"""Trial files, as experiment software writes them: a row for each response."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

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
from bayesphon.tableaux import praat
from bayesphon.tableaux.data import LABELS, Tableaux, label_name
from bayesphon.tableaux.reading import read_tableaux

_ROLES: dict[str, list[str]] = {
    "input": [],
    "response": [],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
    "condition": [],
}


def read_trials(
    source: Source,
    tableaux: Source | Tableaux,
    *,
    labels: Sequence[str] = (),
    covariates: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    optional: bool = False,
) -> Tableaux:
    """Read a trial file. Returns a tableau for each answered trial, in which the response has frequency 1.

    Args:
        source: The columns `input` and `response`, and perhaps `participant`, `item` and `condition`. Or Praat's
            PairDistribution, which gives the tableaux their frequencies.
        tableaux: Each input's candidates and violations. Their frequencies are ignored.
        labels: Further columns to keep as labels. All others are ignored.
        covariates: Columns to keep as numbers, if they are numeric.
        columns: The headers that play those roles, as in `{"participant": "userCode"}`.
        optional: Whether the labels and covariates may be absent.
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
    outputs = tableaux.rows["output"].to_numpy()
    responses = table.text("response")
    # Rows for instructions and breaks name no input, and their responses are key presses.
    is_trial = ~np.isin(table.text("input"), MISSING) | np.isin(table.text("input"), tableaux.rows["input"].unique())
    stray = ~is_trial & np.isin(responses, np.unique(outputs))
    table.refuse(stray, "input", "the input is blank, but the row has a response. Name its tableau, or remove the row.")
    # R writes NA for a blank, but it may also be a candidate.
    pairs = pd.MultiIndex.from_arrays([table.text("input"), responses])
    offered = pairs.isin(pd.MultiIndex.from_frame(tableaux.rows[["input", "output"]]))
    answered = is_trial & (offered | ~np.isin(responses, MISSING))
    if not answered.any():
        raise InputError(f"{table.header_place}: no trial has a response. Check that 'response' is the right column.")

    trials = np.flatnonzero(answered)
    members = _tableau_rows(table, tableaux, trials)
    sizes = np.array([len(rows) for rows in members])
    remedy = "Add up each participant's responses to an input, as frequencies in the tableaux."
    limits.check_limit(table.grid.name, "candidates in all trials", int(sizes.sum()), limits.CANDIDATES, remedy)
    cells = int(sizes.sum()) * len(tableaux.constraints)
    limits.check_limit(table.grid.name, "violations in all trials", cells, limits.CELLS, remedy)
    copied = np.concatenate(members)
    trial = np.repeat(np.arange(len(trials)), sizes)
    chosen = outputs[copied] == responses[trials][trial]
    for lost in np.flatnonzero(np.bincount(trial, chosen) == 0)[:1]:
        row = int(trials[lost])
        raise InputError(
            f"{table.place(row, 'response')}: '{responses[row]}' is not a candidate of '{table.text('input')[row]}' in "
            f"{tableaux.source}, which has {listing(dict.fromkeys(outputs[members[lost]]))}. Correct it, add it as a "
            "candidate, or leave the cell blank for a missed trial."
        )

    own = _labels(table, answered, labels, covariates)
    inherited = tableaux.rows.drop(columns=[*own, "frequency", "rate", "se"], errors="ignore").iloc[copied]
    frames = [pd.DataFrame(own, range(len(trials))).iloc[trial], inherited]
    rows = pd.concat([frame.reset_index(drop=True) for frame in frames], axis=1)
    read = replace(
        tableaux,
        rows=rows.assign(frequency=chosen.astype(float)),
        violations=tableaux.violations[copied],
        tableau=trial,
        outcome=pd.factorize(trial * len(outputs) + tableaux.outcome[copied])[0],
        source=f"{table.grid.name} (with {tableaux.source})",
        missed=int((is_trial & ~answered).sum()),
        has_counts=True,
        notes=(*tableaux.notes, *table.grid.origin.notes),
    )
    contents = [counted(len(trials), "answered trial"), f"{read.missed:,} missed", *read.label_counts()]
    skipped = "" if is_trial.all() else f"skipped {counted(int((~is_trial).sum()), 'row')} with no input"
    named = [find_column(table, name, "column") for name in (*labels, *covariates)]
    table.announce(", ".join(contents), [*_ROLES, *named], skipped)
    return read


def _with_pairs(grid: Grid, tableaux: Tableaux) -> Tableaux:
    """The tableaux with the weights of pairs of an input and an output as their frequencies."""
    table = grid.below(0, grid.row(0))
    weights = table.number("frequency")
    table.refuse(weights < 0, "frequency", "the weight {} is negative. Write a count of 0 or more.")
    outcomes = tableaux.outcomes()
    known = pd.MultiIndex.from_frame(outcomes[["input", "output"]])
    for name in outcomes["input"][known.duplicated()]:
        raise InputError(f"{tableaux.source}: '{name}' has a candidate twice, so pairs cannot say which is meant.")
    outcome = known.get_indexer(pd.MultiIndex.from_arrays([table.text("input"), table.text("output")]))
    for row in np.flatnonzero((outcome < 0) & (weights > 0))[:1].tolist():
        name, output, _ = table.grid.row(row)
        raise InputError(
            f"{table.place(row)}: {tableaux.source} has no candidate '{output}' for '{name}'. Correct it, or add it."
        )
    frequency = np.bincount(outcome[outcome >= 0], weights[outcome >= 0], len(outcomes))
    grid.origin.announce(f"{counted(len(table), 'pair')}, whose weights add up to {weights.sum():g} observations")
    return replace(tableaux.with_frequency(frequency), source=f"{grid.name} (with {tableaux.source})")


def _table(grid: Grid, columns: Mapping[str, str] | None, named: Sequence[str]) -> Table:
    """The table with its roles' headers made standard. Columns that are not used may be anything."""
    grid = with_roles(grid, columns, _ROLES)
    table = grid.find_table(["input", "response"], aliases_apart_from(_ROLES, named))
    if table is None:
        row = max(range(min(len(grid), 5)), key=lambda row: np.count_nonzero(grid.codes[row]))
        raise InputError(
            f"{grid.place(row)}: a trial file needs the columns 'input' and 'response'; this row has "
            f"{listing(filter(None, grid.row(row)), 20)}. Say which they are, as in --column response=NAME."
        )
    for name in (*_ROLES, *named):
        if table.header.count(name) > 1:
            raise InputError(f"{table.header_place}: two columns are named '{name}'. Rename or remove one.")
    return table


def _labels(table: Table, answered: np.ndarray, labels: Sequence[str], covariates: Sequence[str]) -> dict:
    """The answered trials' labels and covariates."""
    found = {}
    for column in (*(role for role in LABELS if role in table), *(find_column(table, n, "column") for n in labels)):
        cells = table.text(column) if column == "item" else table.names(column)
        table.refuse(answered & (cells == ""), column, "the cell is blank. Fill it in, or remove the row.")
        found[label_name(column)] = cells[answered]
    for column in (find_column(table, name, "covariate") for name in covariates):
        found[label_name(column)] = covariate_values(table, column, answered)[answered]
    return found


def _tableau_rows(table: Table, tableaux: Tableaux, trials: np.ndarray) -> list[np.ndarray]:
    """The rows of each trial's tableau: the one with its input, and with any label that both files have."""
    keys = ["input", *(name for name in LABELS if name in table and name in tableaux.rows)]
    rows = tableaux.rows
    by_key: dict[tuple, list[np.ndarray]] = {}
    labels = rows[keys].to_numpy()
    for members in pd.Series(tableaux.tableau).groupby(tableaux.tableau).indices.values():
        by_key.setdefault(tuple(labels[members[0]]), []).append(members)
    asked = list(zip(*(table.text(key)[trials] for key in keys), strict=True))
    for key in dict.fromkeys(asked):
        if key not in by_key or not _alike(tableaux, by_key[key]):
            place = table.place(trials[asked.index(key)], "input")
            raise InputError(f"{place}: {_problem(tableaux, dict(zip(keys, key, strict=True)), key in by_key)}")
    return [by_key[key][0] for key in asked]


def _alike(tableaux: Tableaux, members: list[np.ndarray]) -> bool:
    """Whether several tableaux have the same candidates with the same violations."""
    if len(members) == 1:
        return True
    outputs = tableaux.rows["output"].to_numpy()
    return len({frozenset((outputs[row], tableaux.violations[row].tobytes()) for row in rows) for rows in members}) == 1


def _problem(tableaux: Tableaux, labels: dict[str, str], ambiguous: bool) -> str:
    name = labels.pop("input")
    if ambiguous:
        return (
            f"{tableaux.source} has several different tableaux for '{name}', so it is unclear which this trial had. "
            "Give them different inputs, or a 'condition' column in both files."
        )
    inputs = tableaux.rows["input"].unique()
    if name in inputs:
        others = " and ".join(f"the {column} '{label}'" for column, label in labels.items())
        return f"{tableaux.source} has no tableau for '{name}' with {others}. Add one, or correct the trial."
    return f"{tableaux.source} has no input '{name}'. {suggestion(name, inputs)} Remove fillers and practice trials."
