"""Tableaux in the layouts of OTSoft, the MaxEnt Grammar Tool, OT-Help, maxent.ot and Praat."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Grid, Source, Table
from bayesphon.files.columns import (
    aliases_apart_from,
    as_list,
    covariate_values,
    find_column,
    present_columns,
    with_roles,
)
from bayesphon.files.grid import HEADER_ROWS, ROW_NUMBERS, counts_rows
from bayesphon.files.headers import PARTICIPANT, numbered_names
from bayesphon.files.reading import as_grid, read_source
from bayesphon.tableaux import praat
from bayesphon.tableaux.data import LABELS, MEASURES, TABLEAU, Tableaux, label_name
from bayesphon.tableaux.numbering import Labels, number_outcomes, number_tableaux, read_labels
from bayesphon.tableaux.proportions import are_proportions
from bayesphon.tableaux.stray_rows import refuse_split_tableaux, refuse_summaries
from bayesphon.tableaux.violations import Columns, Violations, constraint_name

_FOOTERS = ("[end of tableaux]", "[minimal weight]")  # OT-Help's
ROLES: dict[str, list[str]] = {
    "condition": [],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
    TABLEAU: numbered_names("tableau", "trial"),
    "input": ["inputs", "ur"],
    "output": ["outputs", "candidate", "candidates", "sr"],
    "hidden": [],
    "frequency": ["frequencies", "freq", "count", "counts", "probability", "prob", "proportion", "observed"],
    "rate": [],
    "se": [],
}


def read_tableaux(
    source: Source | Tableaux,
    *,
    labels: Sequence[str] = (),
    covariates: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    optional: bool = False,
) -> Tableaux:
    """Read tableaux, or responses to them, from a path or a DataFrame. docs/formats.md has the layouts.

    Args:
        source: A CSV, TSV or Excel file, Praat's OTGrammar, or a DataFrame.
        labels: Columns besides `condition`, `participant` and `item` that hold labels, not violations.
        covariates: Likewise, but kept as numbers if they are numeric.
        columns: The headers that play the standard roles, as in `{"participant": "Speaker"}`.
        optional: Whether the labels and covariates may be absent.
    """
    if isinstance(source, Tableaux):
        if columns:
            raise InputError(f"{source.source}: has been read already. Give the columns' roles to read_tableaux.")
        return source
    content = read_source(source)
    from_praat = praat.is_praat(content)
    grid = praat.read_praat(content, praat.GRAMMAR) if from_praat else _without_footers(as_grid(content))
    labels = as_list(labels)
    covariates = as_list(covariates)
    extra = list({name.casefold(): name for name in (*labels, *covariates) if name.casefold() not in ROLES}.values())
    table, abbreviations = _table(with_roles(grid, columns, ROLES), extra, from_praat)
    for name in () if optional else labels:
        find_column(table, name, "label column")
    present = present_columns(table, covariates) if optional else covariates
    covariates = [find_column(table, name, "covariate") for name in present]
    # Without a rate beside it, SE is somebody's constraint.
    reserved = {*ROLES, *extra, ""} - (set() if "rate" in table else {"se"})
    headers = [name for name in table.header if name not in reserved]
    limits.check_limit(grid.name, "constraints", len(headers), limits.CONSTRAINTS, "Use fewer constraints.")
    limits.check_limit(grid.name, "candidates", len(table), limits.CANDIDATES, "Add up the trials of each input.")

    read = read_labels(table, [name for name in (*LABELS, TABLEAU, *extra) if name in table])
    tableau, found = _tableaux_and_violations(table, read, Columns(table, headers, declared=from_praat))
    rows = read.rows
    outcome = number_outcomes(rows, tableau)
    require_rivals(table, tableau, outcome.max() + 1)
    first = np.unique(tableau, return_index=True)[1]
    for name in covariates:
        rows[name] = covariate_values(table, name, np.isin(np.arange(len(rows)), first))[first][tableau]
    if TABLEAU not in map(str.casefold, (*labels, *covariates)):
        rows = rows.drop(columns=TABLEAU, errors="ignore")
    rows = rows.rename(columns={name: label_name(name) for name in extra}).assign(**read_measures(table, outcome))
    constraints = tuple(map(constraint_name, found.headers))
    short = tuple(constraint_name(abbreviations.get(name) or name) for name in found.headers)
    tableaux = Tableaux(rows, found.values, tableau, outcome, constraints, short, grid.name, constant=found.constant)
    return _described(tableaux, found, read)


def _without_footers(grid: Grid) -> Grid:
    is_footer = np.array([word.startswith("[") and word.casefold() in _FOOTERS for word in grid.words])
    footers = np.flatnonzero(is_footer[grid.codes[:, :3]].any(axis=1))
    return grid.where(slice(footers[0])) if len(footers) and footers[0] else grid


def _table(grid: Grid, extra: list[str], from_praat: bool) -> tuple[Table, dict[str, str]]:
    """The table with its roles' headers made standard, and the constraints' abbreviations."""
    if from_praat:
        return grid.below(0, grid.row(0)).checked(), {}
    aliases: dict[str, list[str]] = aliases_apart_from(ROLES, extra) | {name: [] for name in extra}
    table = grid.find_table(["input", "output"], aliases)
    table, abbreviations = _otsoft(grid) if table is None else (table, {})
    return without_row_numbers(table.checked().without_remarks()), abbreviations


def without_row_numbers(table: Table) -> Table:
    """Ignore a column of trials or items that only counts the rows."""
    for name in (TABLEAU, "item"):
        if name in table and counts_rows(table.text(name)):
            table = table.ignoring(name, ROW_NUMBERS)
    return table


def _tableaux_and_violations(table: Table, read: Labels, columns: Columns) -> tuple[np.ndarray, Violations]:
    """Each row's tableau, and the constraints; after refusing the rows and columns that would be misread."""
    frequency = table.number("frequency", blank=0.0, counts=True) if "frequency" in table else np.zeros(len(table))
    if not columns.declared:
        refuse_summaries(table, read.rows, read.inputs, frequency, columns.values)
    tableau = number_tableaux(table, read, columns.numberings())
    require_rivals(table, tableau, len(table))
    if not columns.declared:
        refuse_split_tableaux(table, read.rows, tableau)
    found = columns.violations(read, tableau, frequency)
    if not found.headers:
        raise InputError(f"{table.header_place}: there are no constraint columns. Add one for each constraint.")
    return tableau, found


def require_rivals(table: Table, tableau: np.ndarray, candidates: int) -> None:
    if candidates == tableau.max() + 1:
        raise InputError(
            f"{table.grid.name}: every tableau has only one candidate, so nothing competes. "
            "List each input's losing candidates too, with the same input or a blank one."
        )


def _described(tableaux: Tableaux, found: Violations, read: Labels) -> Tableaux:
    """Say what was read, and keep with the tableaux whatever was not taken as written."""
    table = found.table
    changes = []
    split = pd.Series(tableaux.tableau).groupby(read.inputs).nunique()
    if (several := split[split > 1]).any():
        trials = f"{counted(len(several), 'input')} into {several.sum():,} trials"
        changes.append(f"split {trials}, since candidates recur")
    if found.negated:
        changes.append("read the negative numbers as violations, as Harmonic Grammar writes them")
    amount = "proportions" if are_proportions(tableaux) else None
    table.announce(tableaux.contents(amount), table.header, *changes)
    return replace(tableaux, notes=(*table.omissions(), *changes, *table.grid.origin.notes))


def _otsoft(grid: Grid) -> tuple[Table, dict[str, str]]:
    """The table under a row of three blank cells and the constraint names, and the abbreviations if they follow."""
    headers = [row for row in range(min(len(grid), HEADER_ROWS)) if not grid.codes[row, :3].any()]
    if not headers:
        raise InputError(
            f"{grid.place(0)}: found no header; this row has {listing(filter(None, grid.row(0)))}. Name the columns "
            "Input, Output, Frequency and the constraints, or start with three empty cells and the constraint names."
        )
    last = headers[0] + (headers[0] + 1 in headers)
    names = grid.row(headers[0])[3:]
    table = grid.below(last, ["input", "output", "frequency", *names])
    return Table(table.grid, table.header, grid.place(headers[0])), dict(zip(names, grid.row(last)[3:], strict=True))


def read_measures(table: Table, outcome: np.ndarray) -> dict[str, np.ndarray]:
    """The frequencies, or the rates and their standard errors."""
    if "rate" not in table:
        if "frequency" not in table:
            return {"frequency": np.zeros(len(table))}
        frequency = table.number("frequency", blank=0.0, counts=True)
        table.refuse(frequency < 0, "frequency", "the frequency {} is negative. Write a count of 0 or more.")
        return {"frequency": np.nan_to_num(_by_outcome(table, "frequency", frequency, frequency > 0, outcome))}
    if "se" not in table or ("frequency" in table and table.number("frequency", blank=0.0).any()):
        raise InputError(f"{table.header_place}: responses need either 'frequency', or both 'rate' and 'se'.")
    rate, se = table.numbers(MEASURES[1:]).T
    table.refuse((rate < 0) | (rate > 1), "rate", "{} is not a proportion. Write rates between 0 and 1.")
    table.refuse((se < 0) | (se > 1), "se", "{} is not the standard error of a proportion. It lies between 0 and 1.")
    table.refuse(np.isnan(rate) != np.isnan(se), "se", "a rate and its se go together. Give both, or neither.")
    given = ~np.isnan(rate)
    return {
        "frequency": np.zeros(len(table)),
        "rate": _by_outcome(table, "rate", rate, given, outcome),
        "se": _by_outcome(table, "se", se, given, outcome),
    }


def _by_outcome(table: Table, column: str, values: np.ndarray, given: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """An output's value, which may be written on one of its parses or repeated on each."""
    shared = pd.Series(np.where(given, values, np.nan)).groupby(outcome).transform("first").to_numpy()
    table.refuse(
        given & (values != shared),
        column,
        "{} differs from another parse of the same output. Parses are not observed: repeat the output's value on each.",
    )
    return shared
