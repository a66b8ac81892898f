"""Columns that the user names: those that play a role under another header, and covariates."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, listing, suggestion
from bayesphon.files.grid import HEADER_ROWS, MISSING, Grid, Table
from bayesphon.files.headers import header_key

_MOST_CATEGORIES = 200


def with_roles(grid: Grid, columns: Mapping[str, str] | None, roles: Collection[str]) -> Grid:
    """The grid with each header that `columns` names replaced by its role."""
    if not columns:
        return grid
    if not isinstance(columns, Mapping):
        raise InputError(f"`columns` is {columns!r}. Map roles to headers, as in {{'participant': 'userCode'}}.")
    wanted = {str(name).casefold(): role.casefold() for role, name in columns.items()}
    if len(wanted) < len(columns):
        raise InputError(f"{grid.name}: one column is given two roles. An item that is the input need not be named.")
    for role in wanted.values():
        check_choice("column role", role, roles)
    top = [[cell.casefold() for cell in grid.row(row)] for row in range(min(len(grid), HEADER_ROWS))]
    known = {*wanted, *roles}
    row = max(range(len(top)), key=lambda row: (len(known.intersection(top[row])), sum(map(bool, top[row]))))
    for role, name in columns.items():
        count = top[row].count(str(name).casefold())
        if count > 1:
            raise InputError(f"{grid.place(row)}: two columns are named '{name}'. Rename or remove one.")
        if not count:
            hint = suggestion(str(name), filter(None, grid.row(row)))
            raise InputError(f"{grid.place(row)}: there is no column '{name}' to be the {role}. {hint}")
    header = [
        wanted.get(folded, f"{cell} (not used)" if folded in wanted.values() else cell)
        for cell, folded in zip(grid.row(row), top[row], strict=True)
    ]
    codes = grid.codes.copy()
    codes[row] = np.where(codes[row], len(grid.words) + np.arange(len(header)), 0)
    return replace(grid, codes=codes, words=np.append(grid.words, np.array(header, object)))


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """One name, or several, or none."""
    listed = list(names) if pd.api.types.is_list_like(names) else [] if names is None else [names]  # type: ignore[arg-type]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"Names are given as strings, as in ['school', 'age'], and not by {listing(listed)}.")
    return listed  # type: ignore[return-value]


def aliases_apart_from(roles: Mapping[str, Sequence[str]], named: Iterable[str]) -> dict[str, list[str]]:
    """A column that an option calls by an alias, as `--by subject` does, keeps that name."""
    kept = set(map(header_key, named))
    return {role: [alias for alias in others if header_key(alias) not in kept] for role, others in roles.items()}


def find_column(table: Table, name: str, what: str) -> str:
    """The header that a name means, in any letter case."""
    for header in (name, *table.header):
        if header and header in table and header.casefold() == name.casefold():
            return header
    raise InputError(
        f"{table.header_place}: there is no {what} '{name}'. {suggestion(name, filter(None, table.header))}"
    )


def present_columns(table: Table, names: Iterable[str]) -> list[str]:
    """Those of the names that the table has, in any letter case."""
    headers = {header.casefold() for header in table.header}
    return [name for name in names if name.casefold() in headers]


def covariate_values(table: Table, column: str, needed: np.ndarray) -> np.ndarray:
    """A covariate's numbers, or its labels if it is not numeric. It must be given in the rows that are needed."""
    if table.is_mostly_numeric(column):
        values = replace(table, grid=replace(table.grid, merged={})).number(column)  # one value may span rows
        missing = np.isnan(values)
    else:
        values = table.names(column)
        missing = np.isin(values, MISSING)
    table.refuse(needed & missing, column, "the covariate is missing. Fill it in, or remove the row.")
    return values


def coded_labels(labels: Iterable[str], place: str, name: str) -> list[str]:
    """The labels that get an indicator: as in R, all but the first in alphabetical order."""
    levels = sorted(set(labels), key=lambda label: (label.casefold(), label))
    if len(levels) > _MOST_CATEGORIES:
        raise InputError(f"{place}: '{name}' has {len(levels)} labels; at most {_MOST_CATEGORIES} can be fitted.")
    return levels[1:]
