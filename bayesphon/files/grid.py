"""Cells that remember where they came from, so that every error can name its place."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?%?")
_POINT_DECIMAL = re.compile(r"[+-]?\d*\.\d+")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in (",", ".", " \u00a0\u202f")}
MISSING = ("", "NA", "NaN", "nan", "N/A")  # a blank, and how R, pandas and people write one
_LARGEST = 1e15  # whole numbers are exact in float64 up to here
_CORNERS = ("stimulus", "stimuli", "sound", "segment", "symbol", "label", "x")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "gloss")
TOTALS = ("total", "totals", "sum")
HEADER_ROWS = 50  # how far down a header is looked for


@dataclass(frozen=True, eq=False)
class Grid:
    """The non-blank rows of a file. Cell (i, j) is `words[codes[i, j]]`, and code 0 is a blank."""

    name: str
    codes: np.ndarray
    words: np.ndarray
    lines: np.ndarray
    first_column: int
    delimiter: str | None

    def __len__(self) -> int:
        return len(self.codes)

    def row(self, index: int) -> list[str]:
        return self.words[self.codes[index]].tolist()

    def place(self, row: int, column: int | None = None) -> str:
        """The file, and the line and column as an editor or Excel numbers them."""
        line = f"{self.name}, {'line' if self.delimiter else 'row'} {self.lines[row]}"
        return line if column is None else f"{line}, column {column + self.first_column + 1}"

    def below(self, row: int, header: Sequence[str]) -> "Table":
        """The rows after `row`, under the given column names."""
        body = replace(self, codes=self.codes[row + 1 :], lines=self.lines[row + 1 :])
        if not len(body):
            raise InputError(f"{self.place(row)}: there are no rows under the header. Add the data below it.")
        return Table(body, list(header), self.place(max(row, 0)))

    def find_table(self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> "Table | None":
        """The table under the first row that has all the required names, in any letter case or by an alias.

        Known headers are renamed to the keys of `aliases`. A known header that repeats an earlier one's meaning
        under another name, as a constraint called Freq might, keeps its own name.
        """
        known = {alias: name for name, others in aliases.items() for alias in (name, *others)}
        for row in range(min(len(self), HEADER_ROWS)):
            header = self.row(row)
            folded = [cell.casefold() for cell in header]
            if not set(required) <= {known.get(cell) for cell in folded}:
                continue
            for name, others in aliases.items():
                used = next((alias for alias in (name, *others) if alias in folded), None)
                header = [name if low == used else cell for cell, low in zip(header, folded, strict=True)]
            return self.below(row, header).without_row_names()
        return None

    def table(self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> "Table":
        """As `find_table`, but a missing header is an error."""
        table = self.find_table(required, aliases)
        if table is None:
            raise InputError(
                f"{self.place(0)}: no header row has the columns {listing(required)}; this row has "
                f"{listing(filter(None, self.row(0)))}. Name the columns so."
            )
        return table.checked()

    def labelled_rows(self) -> tuple["Table", list[str]]:
        """A matrix: the table under the first row that goes past its first cell, and the labels in its first column."""
        start = next((row for row in range(len(self)) if self.codes[row, 1:].any()), None)
        if start is None:
            raise InputError(
                f"{self.place(0)}: there is only one column. Put labels in the first, and values after it."
            )
        header = self.row(start)
        if not header[-1] and header[0] and self.codes[start + 1 :, -1].any():  # R leaves out the corner cell
            header = ["", *header[:-1]]
        table = self.below(start, header)
        if not table.is_mostly_numeric(header[1]) and header[1].casefold() in _CORNERS:  # row numbers come first
            table = table.without_row_names()
        corner = table.header[0] if table.header[0] not in ("", *table.header[1:]) else "(labels)"
        table = replace(table, header=[corner, *table.header[1:]]).checked().without_remarks()
        labels = table.text(corner, required=True)
        table.refuse(pd.Series(labels).duplicated().to_numpy(), corner, "'{}' already has a row. Keep one.")
        totals = np.array([label.casefold() in TOTALS for label in labels])
        table.refuse(totals, corner, "'{}' is a row of totals, not a sound. Remove it.")
        return table, labels.tolist()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header."""

    grid: Grid
    header: list[str]
    header_place: str

    def __len__(self) -> int:
        return len(self.grid)

    def __contains__(self, column: str) -> bool:
        return column in self.header

    def place(self, row: int, column: str | None = None) -> str:
        if column is None:
            return self.grid.place(row)
        return f"{self.grid.place(row, self.header.index(column))} ('{column}')"

    def without_row_names(self) -> "Table":
        """Drop the column of row numbers that R and pandas write, with a blank header or with none."""
        codes, header = self.grid.codes, self.header
        if header[0] and (header[-1] or not codes[:, -1].any()):
            return self
        if not all(word.isdigit() for word in self.grid.words[codes[:, 0]]) or len(set(codes[:, 0])) < len(codes):
            return self
        grid = replace(self.grid, codes=codes[:, 1:], first_column=self.grid.first_column + 1)
        return replace(self, grid=grid, header=header[:-1] if header[0] else header[1:])

    def checked(self) -> "Table":
        """Refuse a repeated header, and values under no header."""
        seen: set[str] = set()
        for column, name in enumerate(self.header):
            if name in seen:
                raise InputError(f"{self.header_place}: two columns are named '{name}'. Rename or remove one.")
            if name:
                seen.add(name)
            elif self.grid.codes[:, column].any():
                row = int(self.grid.codes[:, column].nonzero()[0][0])
                raise InputError(
                    f"{self.grid.place(row, column)}: '{self.grid.row(row)[column]}' is in a column that has no "
                    "name. Name the column, or check the row for a stray separator."
                )
        return self

    def without_remarks(self) -> "Table":
        """Ignore columns of notes, in a table whose other columns all mean something."""
        header = ["" if n.casefold() in _REMARKS and not self.is_mostly_numeric(n) else n for n in self.header]
        return replace(self, header=header)

    def names(self, column: str) -> np.ndarray:
        """A column of names for groups or people. Two that differ only as slips of typing do are refused."""
        cells, seen = self.text(column), dict[str, str]()
        for name in filter(None, pd.unique(cells)):
            first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
            if first != name:
                self.refuse(cells == name, column, f"'{{}}' is nearly '{first}'. Spell them alike, or clearly apart.")
        return cells

    def text(self, column: str, *, required: bool = False) -> np.ndarray:
        """A column's cells."""
        codes = self.grid.codes[:, self.header.index(column)]
        if required:
            self.refuse(codes == 0, column, "the cell is blank. Fill it in, or remove the row.")
        return self.grid.words[codes]

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        """Raise at the first bad row, if there is one. `{}` in the problem stands for the cell."""
        if bad.any():
            row = int(bad.argmax())
            raise InputError(f"{self.place(row, column)}: {problem.replace('{}', self.text(column)[row])}")

    def numbers(
        self, columns: Sequence[str], *, blank: float = np.nan, infinite: bool = False, counts: bool = False
    ) -> np.ndarray:
        """The columns as a [row, column] array of numbers. With `counts`, 5.500 may well mean thousands."""
        codes = self.grid.codes[:, [self.header.index(column) for column in columns]]
        used = np.zeros(len(self.grid.words), bool)
        used[codes] = True
        values, problems = np.zeros(len(used)), {}
        for code in used.nonzero()[0]:
            word = self.grid.words[code]
            try:
                values[code] = blank if word in MISSING else self._number(word, infinite, counts)
            except ValueError as error:
                problems[code] = str(error)
        if problems:
            row, column = np.argwhere(np.isin(codes, list(problems)))[0].tolist()
            raise InputError(f"{self.place(row, columns[column])}: {problems[codes[row, column]]}")
        return values[codes]

    def number(self, column: str, *, blank: float = np.nan, infinite: bool = False, counts: bool = False) -> np.ndarray:
        """One column as numbers."""
        return self.numbers([column], blank=blank, infinite=infinite, counts=counts)[:, 0]

    def is_mostly_numeric(self, column: str) -> bool:
        """Whether a column is meant as numbers, so that any text in it is a slip and not a label."""
        words = [word for word in self.text(column) if word not in MISSING]
        return 2 * sum(map(looks_numeric, words)) > len(words)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What the file's unambiguous numbers use, or else what goes with its delimiter."""
        for mark, pattern in ((",", _COMMA_DECIMAL), (".", _POINT_DECIMAL)):
            if any(pattern.fullmatch(word) and not _GROUPED[mark].fullmatch(word) for word in self.grid.words):
                return mark
        return {";": ",", ",": "."}.get(self.grid.delimiter or "")

    def _number(self, word: str, infinite: bool, counts: bool) -> float:
        text = word.replace("\u2212", "-")
        if infinite and text.casefold() in ("inf", "infinity"):
            return np.inf
        scale = 0.01 if text.endswith("%") else 1.0
        text = text.removesuffix("%").strip()
        doubtful_point = self._decimal_mark == "," or (counts and self._decimal_mark is None and self.grid.delimiter)
        if (_GROUPED[","].fullmatch(text) and self._decimal_mark is None) or (
            _GROUPED["."].fullmatch(text) and doubtful_point
        ):
            raise ValueError(
                f"'{word}' could be a decimal or thousands. Write thousands with no separator, or add a 0 to a decimal."
            )
        if _GROUPED[" \u00a0\u202f"].fullmatch(text) or (_GROUPED[","].fullmatch(text) and self._decimal_mark == "."):
            text = re.sub(r"[,\s]", "", text)
        text = text.replace(",", ".")
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"'{word}' is not a number. Write a number such as 2 or 0.5.")
        if abs(float(text)) > _LARGEST:
            raise ValueError(f"'{word}' is too large to compute with. Keep numbers below {_LARGEST:g}.")
        return float(text) * scale


def looks_numeric(word: str) -> bool:
    """Whether a cell reads as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(word.replace("\u2212", "-").replace(",", ".").removesuffix("%")))
