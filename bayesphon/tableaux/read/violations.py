"""From a table's remaining columns to constraints and their violations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.files import Table
from bayesphon.files.grid import MISSING, is_marks, looks_numeric
from bayesphon.tableaux.indexing import first_of_each
from bayesphon.tableaux.slips.column import Column, Verdict
from bayesphon.tableaux.slips.numbering import Labels
from bayesphon.tableaux.slips.stray_columns import DECLARED, LABEL, Inspection, is_negated

# Headers of labels that name no people.
_REPEATS = re.compile(r"trial|tableau|pair|rep|round|block|session", re.I)


class Violations(NamedTuple):
    table: Table  # with the columns that are no constraints ignored
    headers: list[str]
    values: np.ndarray
    constant: tuple[str, ...]  # ignored columns that would change no probability as constraints
    negated: bool  # whether the file had them as negative numbers


class Columns:
    """The columns that play no role, and so are constraints unless they show otherwise."""

    def __init__(self, table: Table, headers: Sequence[str], *, declared: bool) -> None:
        """With `declared`, the format allows nothing but constraints."""
        self.declared = declared
        self._table = table
        self._trusted = {name for name in headers if declared or is_declared(name)}
        untrusted = [name for name in headers if name not in self._trusted]
        self._texts = [name for name in untrusted if _is_text(table, name)]
        numeric = [name for name in headers if name not in self._texts]
        self.values = table.numbers(numeric, blank=0.0, marks=True)
        output_position = table.header.index("output")
        self._numeric: list[Column] = []
        for name, values in zip(numeric, self.values.T, strict=True):
            leads = table.header.index(name) < output_position
            self._numeric.append(Column(name, np.ascontiguousarray(values), leads))

    def numberings(self) -> Iterator[np.ndarray]:
        """The columns that could say which trial a row is in."""
        for name in self._texts:
            yield self._table.text(name)
        for column in self._numeric:
            if column.name not in self._trusted and column.may_number_trials:
                yield column.values

    def violations(self, labels: Labels, tableau: np.ndarray, frequency: np.ndarray) -> Violations:
        """Ignore what is certainly no constraint, and refuse what may be none."""
        table = self._table
        verdicts = self._verdicts(tableau, frequency)
        doubts = {name: verdict for name, verdict in verdicts.items() if not verdict.certain}
        _refuse_doubts(table, doubts)
        constant = tuple(name for name, verdict in verdicts.items() if verdict.reason == LABEL)
        for name in constant:
            _refuse_people(table, name, labels, tableau)
        for name, verdict in verdicts.items():
            table = table.ignoring(name, verdict.reason)

        kept = np.array([column.name not in verdicts for column in self._numeric], bool)
        headers = [column.name for column in self._numeric if column.name not in verdicts]
        values = self.values if kept.all() else self.values[:, kept]
        negated = is_negated(values) and not self._trusted
        if negated:
            values = np.abs(values)
        return Violations(table, headers, values, constant, negated)

    def _verdicts(self, tableau: np.ndarray, frequency: np.ndarray) -> dict[str, Verdict]:
        """For each column that is, or may be, no constraint, unless it is declared to be one."""
        verdicts = {name: _text_verdict(self._table, name, tableau) for name in self._texts}
        if len(self._trusted) < len(self._numeric):
            inspection = Inspection(self._numeric, tableau, frequency)
            for name, verdict in inspection.verdicts().items():
                if name not in self._trusted:
                    verdicts[name] = verdict
        return verdicts


def is_declared(header: str) -> bool:
    return header.casefold().endswith(DECLARED.strip())


def constraint_name(header: str) -> str:
    """The header without any "(constraint)" at its end."""
    if not is_declared(header):
        return header
    suffix_length = len(DECLARED.strip())
    return header[:-suffix_length].strip()


def _is_text(table: Table, name: str) -> bool:
    """Whether a column has words, and nothing that could be a count of violations."""
    codes = table.grid.codes[:, table.header.index(name)]
    words = set(table.grid.words[pd.unique(codes)]) - set(MISSING)
    if not words:
        return False
    return not any(looks_numeric(word.removesuffix("!")) or is_marks(word) for word in words)


def _text_verdict(table: Table, name: str, tableau: np.ndarray) -> Verdict:
    """Words that label whole tableaux are ignored. Any others could be marks of violations."""
    cells = pd.Series(table.text(name))
    written = cells != ""
    is_first_row = ~pd.Series(tableau).duplicated()
    constant = written.all() and (cells.groupby(tableau).nunique() == 1).all()
    written_once = (written == is_first_row).all() and cells[written].nunique() > 1
    if constant or written_once:
        return Verdict(LABEL, certain=True)
    row = int(np.argmax(~cells.isin(MISSING)))
    raise InputError(
        f"{table.place(row, name)}: '{cells[row]}' is not a number. "
        "Write violations as numbers or asterisks; or, if the column is no constraint, "
        f"remove it or rename it '{name} (ignore)'."
    )


def _refuse_doubts(table: Table, doubts: dict[str, Verdict]) -> None:
    if not doubts:
        return
    name, *others = sorted(doubts, key=table.header.index)
    doubt = doubts[name]
    place = table.place(doubt.row, name)
    also = f" The same goes for {listing(others)}." if others else ""
    raise InputError(
        f"{place}: this column {doubt.reason}, so it seems to be no constraint. "
        f"Remove it, or rename it '{name} (ignore)'; if it is one, "
        f"rename it '{name}{DECLARED}'.{also}"
    )


def _refuse_people(table: Table, name: str, labels: Labels, tableau: np.ndarray) -> None:
    """To ignore a label under which inputs recur could pool people, or conditions, unawares."""
    if "participant" in labels.rows or _REPEATS.search(name):
        return
    first = first_of_each(tableau)
    heads = labels.rows.iloc[first]
    label = pd.Series(table.text(name)[first], heads.index)
    keys = [column for column in heads if column not in ("output", "hidden")]
    inputs = heads.groupby(keys).ngroup()
    labels_of_input = label.groupby(inputs).nunique()
    inputs_of_label = inputs.groupby(label).nunique()
    if (labels_of_input > 1).any() and (inputs_of_label > 1).any():
        raise InputError(
            f"{table.place(0, name)}: the same inputs recur under this column's labels, as they "
            "would for different people. If so, rename it 'participant' "
            f"(or add --column participant={name}); if not, rename it 'condition' or "
            f"'{name} (ignore)', or name it in --by or --covariate."
        )
