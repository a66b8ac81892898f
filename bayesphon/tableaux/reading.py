"""Tableaux in the layouts of OTSoft, the MaxEnt Grammar Tool and maxent.ot."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, listing
from bayesphon.files import Grid, Source, Table, read_grid
from bayesphon.files.columns import PARTICIPANT, covariate_values, find_column, present_columns, with_roles
from bayesphon.files.grid import HEADER_ROWS
from bayesphon.tableaux.data import LABELS, MEASURES, Tableaux, label_name

_COLUMNS: dict[str, list[str]] = {
    "condition": [],
    "participant": PARTICIPANT,
    "item": [],
    "input": ["inputs", "ur"],
    "output": ["outputs", "candidate", "candidates", "sr"],
    "hidden": [],
    "frequency": ["frequencies", "freq", "count", "counts", "probability", "prob", "observed"],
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
        source: A CSV, TSV or Excel file, or a DataFrame.
        labels: Columns besides `condition`, `participant` and `item` that hold labels, not violations.
        covariates: Likewise, but kept as numbers if they are numeric.
        columns: The headers that play the standard roles, as in `{"participant": "Speaker"}`.
        optional: Whether the labels and covariates may be absent.
    """
    if isinstance(source, Tableaux):
        if columns:
            raise InputError(f"{source.source}: has been read already. Give the columns' roles to read_tableaux.")
        return source
    grid = with_roles(read_grid(source), columns, _COLUMNS)
    # A label column may be called by an alias, as "subject" is, and then keeps that name.
    extra = list({name.casefold(): name for name in (*labels, *covariates) if name.casefold() not in _COLUMNS}.values())
    aliases = {
        key: [alias for alias in others if alias not in map(str.casefold, extra)] for key, others in _COLUMNS.items()
    }
    table = grid.find_table(["input", "output"], aliases | {name: [name.casefold()] for name in extra})
    table, abbreviations = _otsoft(grid) if table is None else (table, {})
    table = table.checked().without_remarks()
    for name in () if optional else labels:
        find_column(table, name, "label column")
    present = present_columns(table, covariates) if optional else covariates
    covariates = [find_column(table, name, "covariate") for name in present]
    # Without a rate beside it, SE is somebody's constraint.
    reserved = {*_COLUMNS, *extra, ""} - (set() if "rate" in table else {"se"})
    constraints = [name for name in table.header if name not in reserved]
    if not constraints:
        raise InputError(f"{table.header_place}: there are no constraint columns. Add one for each constraint.")
    limits.check_limit(grid.name, "constraints", len(constraints), limits.CONSTRAINTS, "Use fewer constraints.")
    limits.check_limit(grid.name, "candidates", len(table), limits.CANDIDATES, "Add up the trials of each input.")

    groups = [name for name in (*LABELS, *extra) if name in table]
    rows = _labels(table, groups)
    tableau = _number_tableaux(table, rows, groups)
    outcome = rows.groupby([tableau, "output"], sort=False).ngroup().to_numpy()
    violations = table.numbers(constraints, blank=0.0)
    first = np.unique(tableau, return_index=True)[1]
    for name in covariates:
        rows[name] = covariate_values(table, name, np.isin(np.arange(len(rows)), first))[first][tableau]
    rows = rows.rename(columns={name: label_name(name) for name in extra}).assign(**_measures(table, outcome))
    if len(np.unique(outcome)) == tableau.max() + 1:
        raise InputError(
            f"{grid.name}: every tableau has only one candidate, so nothing competes. "
            "List each input's losing candidates too, with the same input or a blank one."
        )
    short = tuple(abbreviations.get(name) or name for name in constraints)
    return Tableaux(rows, violations, tableau, outcome, tuple(constraints), short, grid.name)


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


def _labels(table: Table, groups: list[str]) -> pd.DataFrame:
    """The text columns. A blank input or label continues the one above."""
    rows = {}
    for name in (*groups, "input"):
        cells = table.text(name) if name in ("input", "item") else table.names(name)
        table.refuse(cells[:1] == "", name, "the first row has no value here, and no row above to continue.")
        rows[name] = cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]
    rows["output"] = table.text("output")
    table.refuse(rows["output"] == "", "output", "the candidate is blank. Write a null output as ∅.")
    if "hidden" in table:
        rows["hidden"] = table.text("hidden")
    return pd.DataFrame(rows)


def _number_tableaux(table: Table, rows: pd.DataFrame, groups: list[str]) -> np.ndarray:
    """Number the tableaux. A candidate that recurs for its input begins another trial."""
    inputs = rows.groupby([*groups, "input"], sort=False).ngroup().to_numpy()
    written = table.text("input") != ""
    # An input that is only ever written above blank cells heads a new tableau each time: it may be a homophone.
    heads = ~np.isin(inputs, inputs[written & np.append(written[1:], True)])
    inputs = np.where(heads, len(rows) + np.cumsum(written | (np.diff(inputs, prepend=-1) != 0)), inputs)
    candidates = rows.groupby([inputs, *rows.columns], sort=False).ngroup().to_numpy()
    trial = np.zeros(len(rows), int)
    repeated = np.unique(inputs[pd.Series(candidates).duplicated().to_numpy()])
    members = pd.Series(inputs).groupby(inputs).indices
    for index in repeated:
        trial[members[index]] = _trials(table, members[index], candidates[members[index]].tolist())
    return pd.factorize(inputs * len(rows) + trial)[0]


def _trials(table: Table, rows: np.ndarray, candidates: list[int]) -> list[int]:
    """Split one input's rows into trials."""
    trials, seen = [], {candidates[0]}
    trial = -1
    for candidate in candidates:
        if candidate in seen:
            trial, seen = trial + 1, set()
        seen.add(candidate)
        trials.append(trial)
    counts = Counter(candidates)
    if len(set(counts.values())) == 1:
        # Each candidate occurs equally often, so its nth occurrence is in trial n however the rows were sorted.
        return pd.Series(candidates).groupby(candidates).cumcount().tolist()
    if min(Counter(trials).values()) == 1:
        row = rows[trials.index(1)]
        raise InputError(
            f"{table.place(row, 'output')}: the candidate '{table.text('output')[row]}' recurs for its input, which "
            "begins another trial, but that leaves a trial with one candidate. Remove the repeated row, give "
            "different candidates different names, or list every candidate in each trial."
        )
    return trials


def _measures(table: Table, outcome: np.ndarray) -> dict[str, np.ndarray]:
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
