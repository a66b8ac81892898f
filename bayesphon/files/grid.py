"""Cells that remember where they came from, so that every error can name its place."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon import inputs
from bayesphon.errors import InputError, listing
from bayesphon.files.headers import header_key, is_marked_ignored, is_remark

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?%?")
_POINT_DECIMAL = re.compile(r"[+-]?\d*\.\d+")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in (",", ".", " \u00a0\u202f")}
MISSING = ("", "NA", "NaN", "nan", "N/A")  # a blank, and how R, pandas and people write one
_LARGEST = 1e15  # whole numbers are exact in float64 up to here
_MARKS = re.compile(r"[!\s]*[*∗＊✱][*∗＊✱!\s]*")  # violations as a tableau draws them, where ! is the fatal one
_SATISFIED = ("✓", "✔", "√")
TOTALS = ("total", "totals", "sum", "grand total", "subtotal")
ROW_NUMBERS = "row numbers"  # as a reason for ignoring a column
_NAMED = 20  # columns, in the line that says what was read
HEADER_ROWS = 50  # how far down a header is looked for


@dataclass(frozen=True, eq=False)
class Origin:
    """Where cells or lines came from."""

    name: str
    is_file: bool = False
    notes: tuple[str, ...] = ()  # on how the file was read, such as its encoding
    sheet: str = ""  # if a workbook has several

    def announce(self, *clauses: str) -> None:
        if self.is_file:
            inputs.announce(self.name, *clauses, *self.notes)


@dataclass(frozen=True, eq=False)
class Grid:
    """The non-blank rows of a file. Cell (i, j) is `words[codes[i, j]]`, and code 0 is a blank.

    Attributes:
        widths: How many cells each row was written with, trailing blanks included.
        merged: For a workbook's columns, the lines on which the cell is merged into one above or to the left.
    """

    origin: Origin
    codes: np.ndarray
    words: np.ndarray
    lines: np.ndarray
    widths: np.ndarray
    first_column: int
    delimiter: str | None
    merged: Mapping[int, Sequence[int]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.origin.name

    def __len__(self) -> int:
        return len(self.codes)

    def row(self, index: int) -> list[str]:
        return self.words[self.codes[index]].tolist()

    def place(self, row: int, column: int | None = None) -> str:
        """The file, and the line and column as an editor or Excel numbers them."""
        sheet = f" (its first sheet, '{self.origin.sheet}')" if self.origin.sheet else ""
        line = f"{self.name}{sheet}, {'line' if self.delimiter else 'row'} {self.lines[row]}"
        return line if column is None else f"{line}, column {column + self.first_column + 1}"

    def where(self, rows: slice | np.ndarray) -> "Grid":
        return replace(self, codes=self.codes[rows], lines=self.lines[rows], widths=self.widths[rows])

    def widened(self) -> "Grid":
        """With one more column, which is blank."""
        return replace(self, codes=np.pad(self.codes, ((0, 0), (0, 1))))

    def below(self, row: int, header: Sequence[str]) -> "Table":
        """The rows after `row`, under the given column names."""
        body = self.where(slice(row + 1, None))
        if not len(body):
            raise InputError(f"{self.place(row)}: there are no rows under the header. Add the data below it.")
        return Table(body, list(header), self.place(max(row, 0)))

    def find_table(self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> "Table | None":
        """The table under the first row that has all the required names, in any letter case or by an alias.

        Known headers are renamed to the keys of `aliases`. A known header that repeats an earlier one's meaning
        under another name, as a constraint called Freq might, keeps its own name.
        """
        keys = {name: list(dict.fromkeys(map(header_key, (name, *others)))) for name, others in aliases.items()}

        def is_header(row: int) -> bool:
            present = set(map(header_key, self.row(row)))
            return all(present.intersection(keys[name]) for name in required)

        row = next(filter(is_header, range(min(len(self), HEADER_ROWS))), None)
        if row is None:
            return None
        if self.merged and row + 1 < len(self) and is_header(row + 1):  # a header of two rows
            row += 1
        header = self.row(row)
        present = list(map(header_key, header))
        for name, options in keys.items():
            used = next((key for key in options if key and key in present), None)
            header = [name if key == used else cell for cell, key in zip(header, present, strict=True)]
        written = {new: old for new, old in zip(header, self.row(row), strict=True) if new != old}
        return replace(self.below(row, header), written=written).without_row_names()

    def table(self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> "Table":
        """As `find_table`, but a missing header is an error."""
        table = self.find_table(required, aliases)
        if table is None:
            raise InputError(
                f"{self.place(0)}: no header row has the columns {listing(required)}; this row has "
                f"{listing(filter(None, self.row(0)))}. Name the columns so."
            )
        return table.checked()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header."""

    grid: Grid
    header: list[str]
    header_place: str
    ignored: tuple[str, ...] = ()  # headers that have been blanked, each with the reason
    has_header: bool = True
    written: Mapping[str, str] = field(default_factory=dict)  # what the file calls the columns that were renamed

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
        if not counts_rows(self.grid.words[codes[:, 0]]):
            return self
        return self.without_first_column(header[:-1] if header[0] else header[1:])

    def without_first_column(self, header: list[str]) -> "Table":
        grid = replace(self.grid, codes=self.grid.codes[:, 1:], first_column=self.grid.first_column + 1)
        return replace(self, grid=grid, header=header, ignored=(*self.ignored, ROW_NUMBERS))

    def ignoring(self, column: str, reason: str = "") -> "Table":
        header = ["" if name == column else name for name in self.header]
        said = f"'{self.written.get(column, column)}'" + (f" ({reason})" if reason else "")
        return replace(self, header=header, ignored=(*self.ignored, said))

    def omissions(self) -> list[str]:
        """A clause on what has been ignored, if anything has."""
        return [f"ignored {', '.join(self.ignored)}"] if self.ignored else []

    def announce(self, contents: str, used: Collection[str], *clauses: str) -> None:
        """Say what the file held, and which of its columns count."""
        named = [name for name in dict.fromkeys(self.header) if name]
        unused = [name for name in named if name not in used]
        ignored = ", ".join(filter(None, [*self.ignored, listing(unused, _NAMED)]))
        shown = [self._shown(name) for name in named if name in used]
        columns = ", ".join(shown[:_NAMED]) + (f" and {len(shown) - _NAMED} more" if len(shown) > _NAMED else "")
        self.grid.origin.announce(contents, f"used {columns}", ignored and f"ignored {ignored}", *clauses)

    def _shown(self, column: str) -> str:
        written = self.written.get(column, column)
        return f"'{written}'" if header_key(written) == header_key(column) else f"'{written}' as {column}"

    def renamed(self, names: Mapping[str, str]) -> "Table":
        written = {new: self.written.get(old, old) for old, new in names.items()}
        header = [names.get(name, name) for name in self.header]
        return replace(self, header=header, written={**self.written, **written})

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
        """Ignore columns of notes and those marked (ignore), in a table whose other columns all mean something."""
        table = self
        for name in self.header:
            if is_marked_ignored(name) or (is_remark(name) and not self.is_mostly_numeric(name)):
                table = table.ignoring(name)
        return table

    def is_merged(self, column: str) -> np.ndarray:
        """The rows in which a workbook's cell is merged into another."""
        return np.isin(self.grid.lines, self.grid.merged.get(self.header.index(column) + self.grid.first_column, ()))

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
        self,
        columns: Sequence[str],
        *,
        blank: float = np.nan,
        infinite: bool = False,
        counts: bool = False,
        marks: bool = False,
    ) -> np.ndarray:
        """The columns as a [row, column] array of numbers.

        With `counts`, 5.500 may well mean thousands. With `marks`, asterisks are counted.
        """
        for name in columns if self.grid.merged else ():
            self.refuse(self.is_merged(name), name, "the cell is merged with another. Give each its own number.")
        codes = self.grid.codes[:, [self.header.index(column) for column in columns]]
        used = np.zeros(len(self.grid.words), bool)
        used[codes] = True
        values, problems = np.zeros(len(used)), {}
        for code in used.nonzero()[0]:
            word = self.grid.words[code]
            if marks and is_marks(word):
                values[code] = len(re.sub(r"[!\s]", "", word)) * (word not in _SATISFIED)
                continue
            word = word.removesuffix("!") if marks and looks_numeric(word[:-1]) else word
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
    def _shown_mark(self) -> str | None:
        """The decimal mark of the file's unambiguous numbers."""
        for mark, pattern in ((",", _COMMA_DECIMAL), (".", _POINT_DECIMAL)):
            if any(pattern.fullmatch(word) and not _GROUPED[mark].fullmatch(word) for word in self.grid.words):
                return mark
        return None

    @property
    def _decimal_mark(self) -> str | None:
        return self._shown_mark or {";": ",", ",": "."}.get(self.grid.delimiter or "")

    def _number(self, word: str, infinite: bool, counts: bool) -> float:
        text = word.replace("\u2212", "-")
        if infinite and text.casefold() in ("inf", "infinity"):
            return np.inf
        scale = 0.01 if text.endswith("%") else 1.0
        text = text.removesuffix("%").strip()
        doubtful_point = self._decimal_mark == "," or (counts and self._decimal_mark is None and self.grid.delimiter)
        doubtful_comma = self._decimal_mark is None or (counts and self._decimal_mark == "," and not self._shown_mark)
        if (_GROUPED[","].fullmatch(text) and doubtful_comma) or (_GROUPED["."].fullmatch(text) and doubtful_point):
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


def counts_rows(cells: np.ndarray) -> bool:
    """Whether the cells are whole numbers that all differ."""
    return all(word.isascii() and word.isdigit() for word in cells) and len(set(cells)) == len(cells)


def counts_upwards(cells: np.ndarray) -> bool:
    """Whether the cells are whole numbers that rise by one."""
    return counts_rows(cells) and bool((np.diff(cells.astype(float)) == 1).all())


def is_marks(word: str) -> bool:
    """Whether a cell is violation marks, or a tick for none."""
    return word in _SATISFIED or bool(_MARKS.fullmatch(word))


def looks_numeric(word: str) -> bool:
    """Whether a cell reads as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(word.replace("\u2212", "-").replace(",", ".").removesuffix("%")))
