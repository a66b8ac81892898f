"""Cells that remember where they came from, so that every error can name its place."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.files.headers import header_key, is_marked_ignored, is_remark
from bayesphon.files.numerals import MINUS, NUMBER, Notation
from bayesphon.runtime import inputs

MISSING = ("", "NA", "NaN", "nan", "N/A")  # a blank, and how R, pandas and people write one
# Violations as a tableau draws them, where ! is the fatal one.
_MARKS = re.compile(r"[!\s]*[*∗＊✱][*∗＊✱!\s]*")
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
        """Say in a line what was read, if it was a file."""
        if self.is_file:
            inputs.announce(self.name, *clauses, *self.notes)


@dataclass(frozen=True, eq=False)
class Grid:
    """The non-blank rows of a file. Cell (i, j) is `words[codes[i, j]]`, and code 0 is a blank.

    Attributes:
        lines: Each row's line in the file, from 1.
        widths: How many cells each row was written with, trailing blanks included.
        first_column: How many of the file's columns lie to the left of the grid.
        delimiter: None for a workbook or a DataFrame.
        merged: For a workbook's columns, the lines on which the cell is merged into one above or to
            the left.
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
        unit = "line" if self.delimiter else "row"
        line = f"{self.name}{sheet}, {unit} {self.lines[row]}"
        if column is None:
            return line
        return f"{line}, column {column + self.first_column + 1}"

    def where(self, rows: slice | np.ndarray) -> "Grid":
        """With only these rows."""
        return replace(
            self, codes=self.codes[rows], lines=self.lines[rows], widths=self.widths[rows]
        )

    def widened(self) -> "Grid":
        """With one more column, which is blank."""
        return replace(self, codes=np.pad(self.codes, ((0, 0), (0, 1))))

    def below(self, row: int, header: Sequence[str]) -> "Table":
        """The rows after `row`, under the given column names."""
        body = self.where(slice(row + 1, None))
        if not len(body):
            raise InputError(
                f"{self.place(row)}: there are no rows under the header. Add the data below it."
            )
        return Table(body, list(header), self.place(max(row, 0)))

    def find_table(
        self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]
    ) -> "Table | None":
        """The table under the first row that has all the required names, in any case or by alias.

        Known headers are renamed to the keys of `aliases`. A known header that repeats an earlier
        one's meaning under another name, as a constraint called Freq might, keeps its own name.
        """
        keys = {}
        for name, others in aliases.items():
            keys[name] = [header_key(option) for option in (name, *others)]

        def is_header(row: int) -> bool:
            present = set(map(header_key, self.row(row)))
            return all(present.intersection(keys[name]) for name in required)

        top_rows = range(min(len(self), HEADER_ROWS))
        row = next(filter(is_header, top_rows), None)
        if row is None:
            return None
        if self.merged and row + 1 < len(self) and is_header(row + 1):  # a header of two rows
            row += 1
        cells = self.row(row)
        header = _with_known_names(cells, keys)
        written = {new: old for new, old in zip(header, cells, strict=True) if new != old}
        table = replace(self.below(row, header), written=written)
        return table.without_row_names()

    def table(self, required: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> "Table":
        """As `find_table`, but a missing header is an error."""
        table = self.find_table(required, aliases)
        if table is None:
            raise InputError(
                f"{self.place(0)}: no header row has the columns {listing(required)}; "
                f"this row has {listing(filter(None, self.row(0)))}. Name the columns so."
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
    # What the file calls the columns that were renamed.
    written: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.grid)

    def __contains__(self, column: str) -> bool:
        return column in self.header

    def place(self, row: int, column: str | None = None) -> str:
        """As `Grid.place`, with the column's name."""
        if column is None:
            return self.grid.place(row)
        return f"{self.grid.place(row, self.header.index(column))} ('{column}')"

    def without_row_names(self) -> "Table":
        """Drop the row numbers that R and pandas write, under a blank header or under none."""
        codes = self.grid.codes
        header = self.header
        is_one_short = not header[-1] and codes[:, -1].any()
        if header[0] and not is_one_short:
            return self
        if not counts_rows(self.grid.words[codes[:, 0]]):
            return self
        return self.without_first_column(header[:-1] if header[0] else header[1:])

    def without_first_column(self, header: list[str]) -> "Table":
        """Without a first column of row numbers, and under this header."""
        codes = self.grid.codes[:, 1:]
        grid = replace(self.grid, codes=codes, first_column=self.grid.first_column + 1)
        return replace(self, grid=grid, header=header, ignored=(*self.ignored, ROW_NUMBERS))

    def ignoring(self, column: str, reason: str = "") -> "Table":
        """With a column's header blanked, and a record of that."""
        header = ["" if name == column else name for name in self.header]
        said = f"'{self.written.get(column, column)}'"
        if reason:
            said += f" ({reason})"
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
        columns = ", ".join(shown[:_NAMED])
        if len(shown) > _NAMED:
            columns += f" and {len(shown) - _NAMED} more"
        omissions = [f"ignored {ignored}"] if ignored else []
        self.grid.origin.announce(contents, f"used {columns}", *omissions, *clauses)

    def _shown(self, column: str) -> str:
        written = self.written.get(column, column)
        if header_key(written) == header_key(column):
            return f"'{written}'"
        return f"'{written}' as {column}"

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """With new names for old. What the file calls each column is remembered."""
        written = {new: self.written.get(old, old) for old, new in names.items()}
        header = [names.get(name, name) for name in self.header]
        return replace(self, header=header, written={**self.written, **written})

    def checked(self) -> "Table":
        """Refuse a repeated header, and values under no header."""
        seen: set[str] = set()
        for column, name in enumerate(self.header):
            if name in seen:
                raise InputError(
                    f"{self.header_place}: two columns are named '{name}'. Rename or remove one."
                )
            if name:
                seen.add(name)
            elif self.grid.codes[:, column].any():
                row = int(np.flatnonzero(self.grid.codes[:, column])[0])
                cell = self.grid.row(row)[column]
                raise InputError(
                    f"{self.grid.place(row, column)}: '{cell}' is in a column that has no name. "
                    "Name the column, or check the row for a stray separator."
                )
        return self

    def without_remarks(self) -> "Table":
        """Ignore columns of notes and those marked (ignore), where all others mean something."""
        table = self
        for name in self.header:
            if is_marked_ignored(name) or (is_remark(name) and not self.is_mostly_numeric(name)):
                table = table.ignoring(name)
        return table

    def is_merged(self, column: str) -> np.ndarray:
        """The rows in which a workbook's cell is merged into another."""
        in_the_file = self.header.index(column) + self.grid.first_column
        return np.isin(self.grid.lines, self.grid.merged.get(in_the_file, ()))

    def names(self, column: str) -> np.ndarray:
        """A column of names for groups or people. Two that differ by a mere slip are refused."""
        cells = self.text(column)
        seen: dict[str, str] = {}
        for name in filter(None, pd.unique(cells)):
            plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            first = seen.setdefault(plain, name)
            if first != name:
                problem = f"'{{}}' is nearly '{first}'. Spell them alike, or clearly apart."
                self.refuse(cells == name, column, problem)
        return cells

    def text(self, column: str, *, required: bool = False) -> np.ndarray:
        """A column's cells."""
        codes = self.grid.codes[:, self.header.index(column)]
        if required:
            self.refuse(codes == 0, column, "the cell is blank. Fill it in, or remove the row.")
        return self.grid.words[codes]

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        """Raise at the first bad row, if any. `{}` in the problem stands for the cell."""
        if bad.any():
            row = int(bad.argmax())
            message = problem.replace("{}", self.text(column)[row])
            raise InputError(f"{self.place(row, column)}: {message}")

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
        if self.grid.merged:
            for name in columns:
                problem = "the cell is merged with another. Give each its own number."
                self.refuse(self.is_merged(name), name, problem)

        def value_of(word: str) -> float:
            if marks and is_marks(word):
                return _count_marks(word)
            if marks and looks_numeric(word[:-1]):
                word = word.removesuffix("!")
            if word in MISSING:
                return blank
            return self._notation.parse(word, infinite=infinite, counts=counts)

        # Each distinct word is read once.
        positions = [self.header.index(column) for column in columns]
        codes = self.grid.codes[:, positions]
        used = np.zeros(len(self.grid.words), bool)
        used[codes] = True
        values = np.zeros(len(used))
        problems = {}
        for code in np.flatnonzero(used):
            try:
                values[code] = value_of(self.grid.words[code])
            except ValueError as error:
                problems[code] = str(error)
        if problems:
            bad_cells = np.argwhere(np.isin(codes, list(problems)))
            row, column = bad_cells[0].tolist()
            place = self.place(row, columns[column])
            raise InputError(f"{place}: {problems[codes[row, column]]}")
        return values[codes]

    def number(
        self, column: str, *, blank: float = np.nan, infinite: bool = False, counts: bool = False
    ) -> np.ndarray:
        """One column as numbers."""
        return self.numbers([column], blank=blank, infinite=infinite, counts=counts)[:, 0]

    def is_mostly_numeric(self, column: str) -> bool:
        """Whether a column is meant as numbers, so that text in it is a slip and not a label."""
        words = [word for word in self.text(column) if word not in MISSING]
        return 2 * sum(map(looks_numeric, words)) > len(words)

    @cached_property
    def _notation(self) -> Notation:
        return Notation.of(self.grid.words, self.grid.delimiter)


def _with_known_names(cells: list[str], keys: Mapping[str, Sequence[str]]) -> list[str]:
    """A header in which each known name replaces the first of its keys that is present."""
    present = list(map(header_key, cells))
    header = list(cells)
    for name, options in keys.items():
        used = next((key for key in options if key and key in present), None)
        for column, key in enumerate(present):
            if key == used:
                header[column] = name
    return header


def empty_file(name: str) -> InputError:
    """The error for a source that has nothing in it."""
    return InputError(
        f"{name}: it is empty. Check that it is the one you meant, and that it was saved."
    )


def counts_rows(cells: np.ndarray) -> bool:
    """Whether the cells are whole numbers that all differ."""
    are_whole = all(word.isascii() and word.isdigit() for word in cells)
    return are_whole and len(set(cells)) == len(cells)


def counts_upwards(cells: np.ndarray) -> bool:
    """Whether the cells are whole numbers that rise by one."""
    return counts_rows(cells) and bool((np.diff(cells.astype(float)) == 1).all())


def is_marks(word: str) -> bool:
    """Whether a cell is violation marks, or a tick for none."""
    return word in _SATISFIED or bool(_MARKS.fullmatch(word))


def _count_marks(word: str) -> int:
    return 0 if word in _SATISFIED else len(re.sub(r"[!\s]", "", word))


def looks_numeric(word: str) -> bool:
    """Whether a cell reads as a number, with either decimal mark."""
    plain = word.replace(MINUS, "-").replace(",", ".").removesuffix("%")
    return bool(NUMBER.fullmatch(plain))
