"""Named sets of a grammar's constraints: rival grammars, or groups."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bayesphon.errors import InputError, counted, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.tableaux.data import Tableaux

ConstraintSets: TypeAlias = Mapping[str, Sequence[str]] | Source
_ALIASES = {"grammar": ["hypothesis"], "group": []}


def read_constraint_sets(source: ConstraintSets, tableaux: Tableaux, column: str) -> dict[str, np.ndarray]:
    """A mask over the constraints for each set. A table has a row for each member, with the set's name in `column`."""
    if not isinstance(source, Mapping):
        table = read_grid(source).table([column, "constraint"], {column: _ALIASES[column], "constraint": []})
        owners = table.text(column, required=True) if column == "grammar" else table.names(column)
        listed: dict[str, list[str]] = {}
        for row, (owner, name) in enumerate(zip(owners, table.text("constraint", required=True), strict=True)):
            if tableaux.position(name) is None:
                hint = suggestion(name, tableaux.constraints)
                raise InputError(f"{table.place(row)}: there is no constraint '{name}'. {hint}")
            if owner:
                listed.setdefault(owner, []).append(name)
        table.announce(counted(len(listed), column), (column, "constraint"))
        source = listed
    chosen = {name: tableaux.select([used] if isinstance(used, str) else used) for name, used in source.items()}
    return {name: np.isin(tableaux.constraints, one.constraints) for name, one in chosen.items()}
