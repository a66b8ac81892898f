"""From a table's remaining columns to constraints and their violations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.files import Table
from bayesphon.files.grid import MISSING, is_marks, looks_numeric
from bayesphon.tableaux.numbering import Labels
from bayesphon.tableaux.stray_columns import DECLARED, LABEL, Column, Inspection, Verdict, is_negated

_REPEATS = re.compile(r"trial|tableau|pair|rep|round|block|session", re.I)  # these name no people


class Violations(NamedTuple):
    table: Table  # with the columns that are no constraints ignored
    headers: list[str]
    values: np.ndarray
    constant: tuple[str, ...]  # ignored columns that would change no probability as constraints
    negated: bool


class Columns:
    """The columns that play no role, and so are constraints unless they show otherwise."""

    def __init__(self, table: Table, headers: Sequence[str], *, declared: bool) -> None:
        """With `declared`, the format allows nothing but constraints."""
        self.declared = declared
        self._table = table
        self._trusted = {name for name in headers if declared or is_declared(name)}
        self._texts = [name for name in headers if name not in self._trusted and _is_text(table, name)]
        numeric = [name for name in headers if name not in self._texts]
        self.values = table.numbers(numeric, blank=0.0, marks=True)
        first = table.header.index("output")
        self._numeric = [
            Column(name, np.ascontiguousarray(values), table.header.index(name) < first)
            for name, values in zip(numeric, self.values.T, strict=True)
        ]

    def numberings(self) -> Iterator[np.ndarray]:
        """The columns that could say which trial a row is in."""
        yield from (self._table.text(name) for name in self._texts)
        yield from (one.values for one in self._numeric if one.name not in self._trusted and one.may_number_trials)

    def violations(self, labels: Labels, tableau: np.ndarray, frequency: np.ndarray) -> Violations:
        """Ignore what is certainly no constraint, and refuse what may be none."""
        table = self._table
        inspection = Inspection(self._numeric, tableau, frequency)
        verdicts = {name: _text_verdict(table, name, tableau) for name in self._texts}
        if len(self._trusted) < len(self._numeric):
            verdicts |= {name: one for name, one in inspection.verdicts().items() if name not in self._trusted}
        _refuse_doubts(table, {name: one for name, one in verdicts.items() if not one.certain})
        constant = tuple(name for name, one in verdicts.items() if one.reason == LABEL)
        for name in constant:
            _refuse_people(table, name, labels, tableau)
        for name, verdict in verdicts.items():
            table = table.ignoring(name, verdict.reason)
        kept = np.array([column.name not in verdicts for column in self._numeric], bool)
        headers = [column.name for column in self._numeric if column.name not in verdicts]
        values = self.values if kept.all() else self.values[:, kept]
        negated = is_negated(values) and not self._trusted
        return Violations(table, headers, np.abs(values) if negated else values, constant, negated)


def is_declared(header: str) -> bool:
    return header.casefold().endswith(DECLARED.strip())


def constraint_name(header: str) -> str:
    return header[: -len(DECLARED.strip())].strip() if is_declared(header) else header


def _is_text(table: Table, name: str) -> bool:
    words = set(table.grid.words[pd.unique(table.grid.codes[:, table.header.index(name)])]) - set(MISSING)
    return bool(words) and not any(looks_numeric(word.removesuffix("!")) or is_marks(word) for word in words)


def _text_verdict(table: Table, name: str, tableau: np.ndarray) -> Verdict:
    """Words that label whole tableaux are ignored. Any others could be marks of violations."""
    cells = pd.Series(table.text(name))
    written = cells != ""
    first = ~pd.Series(tableau).duplicated()
    constant = written.all() and (cells.groupby(tableau).nunique() == 1).all()
    if constant or ((written == first).all() and cells[written].nunique() > 1):
        return Verdict(LABEL, certain=True)
    row = int(np.argmax(~cells.isin(MISSING)))
    raise InputError(
        f"{table.place(row, name)}: '{cells[row]}' is not a number. Write violations as numbers or asterisks; or, if "
        f"the column is no constraint, remove it or rename it '{name} (ignore)'."
    )


def _refuse_doubts(table: Table, doubts: dict[str, Verdict]) -> None:
    if not doubts:
        return
    name, *others = sorted(doubts, key=table.header.index)
    also = f" The same goes for {listing(others)}." if others else ""
    raise InputError(
        f"{table.place(doubts[name].row, name)}: this column {doubts[name].reason}, so it seems to be no constraint. "
        f"Remove it, or rename it '{name} (ignore)'; if it is one, rename it '{name}{DECLARED}'.{also}"
    )


def _refuse_people(table: Table, name: str, labels: Labels, tableau: np.ndarray) -> None:
    """To ignore a label under which the same inputs recur could be to pool people, or conditions, unawares."""
    if "participant" in labels.rows or _REPEATS.search(name):
        return
    first = np.unique(tableau, return_index=True)[1]
    heads = labels.rows.iloc[first]
    label = pd.Series(table.text(name)[first], heads.index)
    key = heads.groupby([column for column in heads if column not in ("output", "hidden")]).ngroup()
    if (label.groupby(key).nunique() > 1).any() and (key.groupby(label).nunique() > 1).any():
        raise InputError(
            f"{table.place(0, name)}: the same inputs recur under this column's labels, as they would for different "
            f"people. If so, rename it 'participant' (or add --column participant={name}); if not, rename it "
            f"'condition' or '{name} (ignore)', or name it in --by or --covariate."
        )
