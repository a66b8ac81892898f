"""Columns that the user names: those that play a role under another header, and covariates."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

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
    role_of = _roles_by_header(columns, roles, grid.name)
    row = _header_row(grid, {*role_of, *roles})
    cells = grid.row(row)
    folded = [cell.casefold() for cell in cells]
    for role, name in columns.items():
        count = folded.count(str(name).casefold())
        place = grid.place(row)
        if count > 1:
            raise InputError(f"{place}: two columns are named '{name}'. Rename or remove one.")
        if not count:
            hint = suggestion(str(name), filter(None, cells))
            raise InputError(f"{place}: there is no column '{name}' to be the {role}. {hint}")

    header = []
    for cell, key in zip(cells, folded, strict=True):
        if key in role_of:
            header.append(role_of[key])
        elif key in role_of.values():  # its role has gone to another column
            header.append(f"{cell} (not used)")
        else:
            header.append(cell)
    return _with_row(grid, row, header)


def _roles_by_header(
    columns: Mapping[str, str], roles: Collection[str], file: str
) -> dict[str, str]:
    """The user's `columns`, checked, turned round and in lower case."""
    if not isinstance(columns, Mapping):
        raise InputError(
            f"`columns` is {columns!r}. Map roles to headers, as in {{'participant': 'userCode'}}."
        )
    role_of = {str(name).casefold(): role.casefold() for role, name in columns.items()}
    if len(role_of) < len(columns):
        raise InputError(
            f"{file}: one column is given two roles. An item that is the input need not be named."
        )
    for role in role_of.values():
        check_choice("column role", role, roles)
    return role_of


def _header_row(grid: Grid, known: set[str]) -> int:
    """The row near the top that has the most known names, and then the most cells."""

    def likeness(row: int) -> tuple[int, int]:
        cells = [cell.casefold() for cell in grid.row(row)]
        return len(known.intersection(cells)), sum(map(bool, cells))

    return max(range(min(len(grid), HEADER_ROWS)), key=likeness)


def _with_row(grid: Grid, row: int, cells: list[str]) -> Grid:
    """The grid with new text in one row. Blanks stay blank."""
    new_codes = len(grid.words) + np.arange(len(cells))
    codes = grid.codes.copy()
    codes[row] = np.where(codes[row], new_codes, 0)
    words = np.append(grid.words, np.array(cells, object))
    return replace(grid, codes=codes, words=words)


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """One name, or several, or none."""
    if names is None:
        return []
    listed: list[Any] = list(names) if pd.api.types.is_list_like(names) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(
            f"Names are given as strings, as in ['school', 'age'], and not by {listing(listed)}."
        )
    return listed


def aliases_apart_from(
    roles: Mapping[str, Sequence[str]], named: Iterable[str]
) -> dict[str, list[str]]:
    """A column that an option calls by an alias, as `--by subject` does, keeps that name."""
    kept = set(map(header_key, named))
    return {
        role: [alias for alias in others if header_key(alias) not in kept]
        for role, others in roles.items()
    }


def find_column(table: Table, name: str, what: str) -> str:
    """The header that a name means, in any letter case. An exact match comes first."""
    if name and name in table:
        return name
    headers = list(filter(None, table.header))
    for header in headers:
        if header.casefold() == name.casefold():
            return header
    hint = suggestion(name, headers)
    raise InputError(f"{table.header_place}: there is no {what} '{name}'. {hint}")


def present_columns(table: Table, names: Iterable[str]) -> list[str]:
    """Those of the names that the table has, in any letter case."""
    headers = {header.casefold() for header in table.header}
    return [name for name in names if name.casefold() in headers]


def covariate_values(table: Table, column: str, needed: np.ndarray) -> np.ndarray:
    """A covariate's numbers, or else its labels. It must be given in the rows that are needed."""
    if table.is_mostly_numeric(column):
        unmerged = replace(table.grid, merged={})  # one value may span rows
        values = replace(table, grid=unmerged).number(column)
        missing = np.isnan(values)
    else:
        values = table.names(column)
        missing = np.isin(values, MISSING)
    problem = "the covariate is missing. Fill it in, or remove the row."
    table.refuse(needed & missing, column, problem)
    return values


def coded_labels(labels: Iterable[str], place: str, name: str) -> list[str]:
    """The labels that get an indicator: as in R, all but the first in alphabetical order."""
    levels = sorted(set(labels), key=lambda label: (label.casefold(), label))
    if len(levels) > _MOST_CATEGORIES:
        raise InputError(
            f"{place}: '{name}' has {len(levels)} labels; at most {_MOST_CATEGORIES} can be fitted."
        )
    return levels[1:]
