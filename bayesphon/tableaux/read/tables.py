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
from bayesphon.tableaux.data import EXPERIMENT, LABELS, TABLEAU, Tableaux, label_name
from bayesphon.tableaux.indexing import first_of_each
from bayesphon.tableaux.read import praat
from bayesphon.tableaux.read.proportions import are_proportions
from bayesphon.tableaux.read.violations import Columns, Violations, constraint_name
from bayesphon.tableaux.slips.numbering import (
    Labels,
    number_outcomes,
    number_tableaux,
    read_labels,
    refuse_split_tableaux,
)
from bayesphon.tableaux.slips.stray_rows import refuse_summaries

_FOOTERS = ("[end of tableaux]", "[minimal weight]")  # OT-Help's
_OTSOFT_ROLES = ("input", "output", "frequency")  # its first columns, which have no headers
# Each standard column, with the other headers that it may have.
ROLES: dict[str, list[str]] = {
    "condition": [],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
    TABLEAU: numbered_names("tableau", "trial"),
    "input": ["inputs", "ur"],
    "output": ["outputs", "candidate", "candidates", "sr"],
    "hidden": [],
    "frequency": [
        "frequencies",
        "freq",
        "count",
        "counts",
        "probability",
        "prob",
        "proportion",
        "observed",
    ],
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
    """Read tableaux, or responses to them. docs/formats.md has the layouts.

    Args:
        source: A CSV, TSV or Excel file, Praat's OTGrammar, or a DataFrame.
        labels: Columns of labels, not violations, besides `condition`, `participant`, `item` and
            `experiment`.
        covariates: Likewise, but kept as numbers if they are numeric.
        columns: The headers that play the standard roles, as in `{"participant": "Speaker"}`.
        optional: Whether the labels and covariates may be absent.

    Returns:
        `Tableaux`, with each candidate's labels and frequency in the table `rows`, the names of
        the `constraints`, and a [row, constraint] array of `violations`. Its `notes` say what in
        the file was ignored, or not taken as written.

    Example, after `bayesphon example wug wug`:
        >>> tableaux = bp.read_tableaux("wug/lexicon.csv")
        >>> tableaux.constraints
        ('*Coda', '*Complex', 'Max', 'Dep')
        >>> tableaux.subset(input="/pat/").rows
           input output  frequency
        0  /pat/    pat       62.0
        1  /pat/     pa       29.0
        2  /pat/  pa.tə        9.0
    """
    if isinstance(source, Tableaux):
        if columns:
            raise InputError(
                f"{source.source}: has been read already. Give the columns' roles to read_tableaux."
            )
        return source
    content = read_source(source)
    from_praat = praat.is_praat(content)
    if from_praat:
        grid = praat.read_praat(content, praat.GRAMMAR)
    else:
        grid = _without_footers(as_grid(content))

    labels = as_list(labels)
    covariates = as_list(covariates)
    extra = _apart_from_roles([EXPERIMENT, *labels, *covariates])
    table, abbreviations = _table(with_roles(grid, columns, ROLES), extra, from_praat)
    if optional:
        covariates = present_columns(table, covariates)
    else:
        for name in labels:
            find_column(table, name, "label column")
    covariates = [find_column(table, name, "covariate") for name in covariates]
    headers = _unreserved_headers(table, extra)
    _check_size(grid.name, constraints=len(headers), candidates=len(table))

    groups = [name for name in (*LABELS, TABLEAU, *extra) if name in table]
    read = read_labels(table, groups)
    tableau, found = _tableaux_and_violations(
        table, read, Columns(table, headers, declared=from_praat)
    )
    rows = read.rows
    outcome = number_outcomes(rows, tableau)
    require_rivals(table, tableau, outcome.max() + 1)

    for name in covariates:
        rows[name] = _covariate(table, name, tableau)
    asked_for = {name.casefold() for name in (*labels, *covariates)}
    if TABLEAU not in asked_for:
        rows = rows.drop(columns=TABLEAU, errors="ignore")
    rows = rows.rename(columns={name: label_name(name) for name in extra})
    short_headers = [abbreviations.get(name) or name for name in found.headers]
    tableaux = Tableaux(
        rows=rows.assign(**read_measures(table, outcome)),
        violations=found.values,
        tableau=tableau,
        outcome=outcome,
        constraints=tuple(map(constraint_name, found.headers)),
        abbreviations=tuple(map(constraint_name, short_headers)),
        source=grid.name,
        constant=found.constant,
        condition_places=condition_places(table),
    )
    return _described(tableaux, found, read)


def condition_places(table: Table) -> dict[str, str]:
    if "condition" not in table:
        return {}
    firsts = pd.Series(table.text("condition")).drop_duplicates()
    return {name: table.place(row, "condition") for row, name in firsts.items()}


def _without_footers(grid: Grid) -> Grid:
    is_footer = np.array(
        [word.startswith("[") and word.casefold() in _FOOTERS for word in grid.words]
    )
    first_cells = grid.codes[:, : len(_OTSOFT_ROLES)]
    footers = np.flatnonzero(is_footer[first_cells].any(axis=1))
    if len(footers) and footers[0] > 0:
        return grid.where(slice(footers[0]))
    return grid


def _apart_from_roles(names: Sequence[str]) -> list[str]:
    """The names that are not standard columns, each once whatever its letter case."""
    spellings = {name.casefold(): name for name in names}
    return [name for folded, name in spellings.items() if folded not in ROLES]


def _table(grid: Grid, extra: list[str], from_praat: bool) -> tuple[Table, dict[str, str]]:
    """The table with its roles' headers made standard, and the constraints' abbreviations."""
    if from_praat:
        return grid.below(0, grid.row(0)).checked(), {}
    aliases = aliases_apart_from(ROLES, extra)
    aliases = aliases | {name: [] for name in extra}
    table = grid.find_table(["input", "output"], aliases)
    abbreviations: dict[str, str] = {}
    if table is None:
        table, abbreviations = _otsoft(grid)
    return without_row_numbers(table.checked().without_remarks()), abbreviations


def _unreserved_headers(table: Table, extra: list[str]) -> list[str]:
    """Those that may be constraints."""
    reserved = {*ROLES, *extra, ""}
    if "rate" not in table:
        reserved.remove("se")  # without a rate beside it, SE is somebody's constraint
    return [name for name in table.header if name not in reserved]


def _check_size(name: str, *, constraints: int, candidates: int) -> None:
    remedy = "Use fewer constraints."
    limits.check_limit(name, "constraints", constraints, limits.CONSTRAINTS, remedy)
    remedy = "Add up the trials of each input."
    limits.check_limit(name, "candidates", candidates, limits.CANDIDATES, remedy)


def _covariate(table: Table, name: str, tableau: np.ndarray) -> np.ndarray:
    """For each row, the value in its tableau's first row."""
    first = first_of_each(tableau)
    is_first = np.isin(np.arange(len(tableau)), first)
    return covariate_values(table, name, is_first)[first][tableau]


def without_row_numbers(table: Table) -> Table:
    """Ignore a column of trials or items that only counts the rows."""
    for name in (TABLEAU, "item"):
        if name in table and counts_rows(table.text(name)):
            table = table.ignoring(name, ROW_NUMBERS)
    return table


def _tableaux_and_violations(
    table: Table, read: Labels, columns: Columns
) -> tuple[np.ndarray, Violations]:
    """Each row's tableau, and the constraints. It refuses what would be misread."""
    if "frequency" in table:
        frequency = table.number("frequency", blank=0.0, counts=True)
    else:
        frequency = np.zeros(len(table))
    if not columns.declared:
        refuse_summaries(table, read.rows, read.inputs, frequency, columns.values)
    tableau = number_tableaux(table, read, columns.numberings())
    require_rivals(table, tableau, len(table))
    if not columns.declared:
        refuse_split_tableaux(table, read.rows, tableau)
    found = columns.violations(read, tableau, frequency)
    if not found.headers:
        raise InputError(
            f"{table.header_place}: there are no constraint columns. Add one for each constraint."
        )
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
    tableaux_of_input = pd.Series(tableaux.tableau).groupby(read.inputs).nunique()
    several = tableaux_of_input[tableaux_of_input > 1]
    if len(several):
        trials = f"{counted(len(several), 'input')} into {several.sum():,} trials"
        changes.append(f"split {trials}, since candidates recur")
    if found.negated:
        changes.append("read the negative numbers as violations, as Harmonic Grammar writes them")
    amount = "proportions" if are_proportions(tableaux) else None
    table.announce(tableaux.contents(amount), table.header, *changes)
    notes = (*table.omissions(), *changes, *table.grid.origin.notes)
    return replace(tableaux, notes=notes)


def _otsoft(grid: Grid) -> tuple[Table, dict[str, str]]:
    """The table under three blank cells and the constraint names, and any abbreviations below."""
    blanks = len(_OTSOFT_ROLES)
    top_rows = range(min(len(grid), HEADER_ROWS))
    headers = [row for row in top_rows if not grid.codes[row, :blanks].any()]
    if not headers:
        cells = listing(filter(None, grid.row(0)))
        raise InputError(
            f"{grid.place(0)}: found no header; this row has {cells}. Name the columns Input, "
            "Output, Frequency and the constraints, or start with three empty cells and the "
            "constraint names."
        )
    name_row = headers[0]
    # With no second header, the names are their own abbreviations.
    short_row = name_row + 1 if name_row + 1 in headers else name_row
    names = grid.row(name_row)[blanks:]
    short_names = grid.row(short_row)[blanks:]
    body = grid.below(short_row, [*_OTSOFT_ROLES, *names])
    table = Table(body.grid, body.header, grid.place(name_row))
    return table, dict(zip(names, short_names, strict=True))


def read_measures(table: Table, outcome: np.ndarray) -> dict[str, np.ndarray]:
    """The frequencies, or the rates and their standard errors."""
    if "rate" in table:
        return _read_rates(table, outcome)
    if "frequency" not in table:
        return {"frequency": np.zeros(len(table))}
    frequency = table.number("frequency", blank=0.0, counts=True)
    problem = "the frequency {} is negative. Write a count of 0 or more."
    table.refuse(frequency < 0, "frequency", problem)
    shared = _by_outcome(table, "frequency", frequency, frequency > 0, outcome)
    return {"frequency": np.nan_to_num(shared)}


def _read_rates(table: Table, outcome: np.ndarray) -> dict[str, np.ndarray]:
    if "se" not in table or _has_frequencies(table):
        raise InputError(
            f"{table.header_place}: responses need either 'frequency', or both 'rate' and 'se'."
        )
    rate, se = table.numbers(("rate", "se")).T
    problem = "{} is not a proportion. Write rates between 0 and 1."
    table.refuse((rate < 0) | (rate > 1), "rate", problem)
    problem = "{} is not the standard error of a proportion. It lies between 0 and 1."
    table.refuse((se < 0) | (se > 1), "se", problem)
    problem = "a rate and its se go together. Give both, or neither."
    table.refuse(np.isnan(rate) != np.isnan(se), "se", problem)
    given = ~np.isnan(rate)
    return {
        "frequency": np.zeros(len(table)),
        "rate": _by_outcome(table, "rate", rate, given, outcome),
        "se": _by_outcome(table, "se", se, given, outcome),
    }


def _has_frequencies(table: Table) -> bool:
    return "frequency" in table and bool(table.number("frequency", blank=0.0).any())


def _by_outcome(
    table: Table, column: str, values: np.ndarray, given: np.ndarray, outcome: np.ndarray
) -> np.ndarray:
    """An output's value, which may be written on one of its parses or repeated on each."""
    written = pd.Series(np.where(given, values, np.nan))
    shared = written.groupby(outcome).transform("first").to_numpy()
    table.refuse(
        given & (values != shared),
        column,
        "{} differs from another parse of the same output. "
        "Parses are not observed: repeat the output's value on each.",
    )
    return shared
