"""Named sets of a grammar's constraints: rival grammars, or groups."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.tableaux.data import Tableaux

ConstraintSets: TypeAlias = Mapping[str, Sequence[str]] | Source
_ALIASES = {"grammar": ["hypothesis"], "group": []}


def read_constraint_sets(
    source: ConstraintSets, tableaux: Tableaux, column: str
) -> dict[str, np.ndarray]:
    """A mask over the constraints for each set.

    A table has a row for each member, with the set's name in `column`.
    """
    sets = source if isinstance(source, Mapping) else _read_members(source, tableaux, column)
    masks = {}
    for name, members in sets.items():
        chosen = tableaux.select([members] if isinstance(members, str) else members)
        masks[name] = np.isin(tableaux.constraints, chosen.constraints)
    return masks


def read_constraint_groups(source: ConstraintSets, tableaux: Tableaux) -> dict[str, np.ndarray]:
    """The same for groups, of which a constraint may be in only one."""
    return checked_groups(
        read_constraint_sets(source, tableaux, "group"), tableaux.constraints, source
    )


def checked_groups(
    groups: dict[str, np.ndarray], constraints: Sequence[str], source: object
) -> dict[str, np.ndarray]:
    where = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    if not groups:
        raise InputError(
            f"{where}The groups name no constraint. List each group's, with its name in the column "
            "'group'."
        )
    shared = np.flatnonzero(sum(groups.values()) > 1).tolist()
    if shared:
        both = listing(name for name, members in groups.items() if members[shared[0]])
        raise InputError(
            f"{where}The constraint '{constraints[shared[0]]}' is in two groups: {both}. Put it in "
            "one."
        )
    return groups


def _read_members(source: Source, tableaux: Tableaux, column: str) -> dict[str, list[str]]:
    aliases = {column: _ALIASES[column], "constraint": []}
    table = read_grid(source).table([column, "constraint"], aliases)
    owners = table.text(column, required=True) if column == "grammar" else table.names(column)
    names = table.text("constraint", required=True)
    members: dict[str, list[str]] = {}
    for row, (owner, name) in enumerate(zip(owners, names, strict=True)):
        if tableaux.position(name) is None:
            hint = suggestion(name, tableaux.constraints)
            raise InputError(f"{table.place(row)}: there is no constraint '{name}'. {hint}")
        if owner:
            members.setdefault(owner, []).append(name)
    table.announce(counted(len(members), column), (column, "constraint"))
    return members
