"""From a path or a Python object to lines of text, or to a grid of cells."""

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.files.grid import Grid, Origin, empty_file
from bayesphon.files.objects import Source, is_path, lines_or_frame
from bayesphon.files.workbooks import Span, read_sheet
from bayesphon.files.writing import unescape
from bayesphon.runtime import inputs

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# To be deleted: a stray byte-order mark, and the zero-width space of web pages.
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B])
_R_MISSING = -(2**31)  # how NA arrives in a column of integers that reticulate hands over
_SMALLER = "Split the data, or leave out what the analysis does not use."
_SAMPLED_LINES = 500  # from which the delimiter is guessed


class Text(NamedTuple):
    """A file's lines, without their endings."""

    origin: Origin
    lines: list[str]


def read_source(source: Source) -> Text | Grid:
    """Lines from text; and cells from what has cells already, as a workbook or a DataFrame does."""
    if is_path(source):
        is_workbook = Path(str(source)).suffix.lower() in _WORKBOOKS
        return _from_workbook(source) if is_workbook else _from_text(source)
    content = lines_or_frame(source)
    if isinstance(content, list):
        return _lines(Origin("the list"), "\n".join(content))
    return _from_frame(content)


def read_lines(source: Source) -> Text:
    """The lines, with any cells joined by tabs."""
    return as_text(read_source(source))


def read_grid(source: Source) -> Grid:
    """The non-blank rows of delimited text, a workbook's first visible sheet, or a DataFrame."""
    return as_grid(read_source(source))


def as_text(content: Text | Grid) -> Text:
    """A grid's cells are joined by tabs, and its rows keep their line numbers."""
    if isinstance(content, Text):
        return content
    rows = dict(zip(content.lines.tolist(), content.words[content.codes], strict=True))
    numbers = range(1, max(rows) + 1)
    return Text(content.origin, ["\t".join(rows.get(number, ())) for number in numbers])


def as_grid(content: Text | Grid) -> Grid:
    """Text is cut into cells."""
    return split_lines(*content) if isinstance(content, Text) else content


def _from_text(path: Any) -> Text:
    text = from_bytes(
        _read_bytes(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,  # phonetic transcription looks like noise to the detector
        preemptive_behaviour=False,
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(
            f"{path}: this is not text that can be read. Save it as 'CSV UTF-8' or as .xlsx."
        )
    notes = ("the encoding is Windows-1252, not Unicode",) if text.encoding == "cp1252" else ()
    return _lines(Origin(str(path), is_file=True, notes=notes), str(text))


def _lines(origin: Origin, text: str) -> Text:
    clean = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
    if not clean.strip():
        raise empty_file(origin.name)
    return Text(origin, clean.replace("\r\n", "\n").replace("\r", "\n").split("\n"))


def split_lines(origin: Origin, lines: list[str], delimiter: str | None = None) -> Grid:
    """Cut lines into cells, at the delimiter that most of them use unless one is given."""
    if declared := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's own hint
        delimiter = declared[1]
        lines = ["", *lines[1:]]
    delimiter = delimiter or _delimiter(lines)
    width = 1 + max(line.count(delimiter) for line in lines)
    height = sum(map(bool, lines))
    limits.check_limit(origin.name, "cells", width * height, limits.CELLS, _SMALLER)
    numbers, rows = _split(lines, delimiter)
    return grid_of(origin, rows, numbers, delimiter)


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    inputs.opening(Path(path))
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            limits.check_limit(str(path), "bytes", size, limits.FILE_BYTES, _SMALLER)
            return file.read(size or limits.FILE_BYTES)  # a pipe has no size
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Give the path of a readable file."
        ) from None


def _delimiter(lines: list[str]) -> str:
    """Tabs outrank semicolons, and those commas, because the later ones also occur inside cells."""
    sample = []
    for line in filter(str.strip, lines[:_SAMPLED_LINES]):
        masked = line if "\t" in line else _QUOTED.sub("q", line)  # marks in quotes do not count
        sample.append(masked.rstrip(" \t"))
    shares = {mark: np.mean([mark in line for line in sample]) for mark in "\t;,"}
    enough = max(shares.values()) / 2
    return next((mark for mark, share in shares.items() if share > enough), "\t")


def _split(lines: list[str], delimiter: str) -> tuple[list[int], list[list[str]]]:
    """Line numbers and cells.

    A quotation mark that does not enclose a whole cell is data: SAMPA's stress.
    """
    if delimiter != "\t" and (as_csv := _split_as_csv(lines, delimiter)):
        return as_csv
    numbers = []
    rows = []
    for number, line in enumerate(lines, 1):
        if line:
            cells = line.split(delimiter)
            numbers.append(number)
            rows.append(list(map(_unquote, cells)) if '"' in line else cells)
    return numbers, rows


def _split_as_csv(lines: list[str], delimiter: str) -> tuple[list[int], list[list[str]]] | None:
    """Line numbers and cells, or None if the quotation marks are not CSV's."""
    trimmed = (line.strip(" \t") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=delimiter, strict=True, skipinitialspace=True)
    numbers = []
    rows = []
    try:
        for row in filter(None, reader):
            numbers.append(reader.line_num)
            rows.append(row)
    except csv.Error:
        return None
    # Two ditto marks would enclose the rows between them.
    spanning = (row for row in rows if "\n" in "".join(row))
    for cell in itertools.chain.from_iterable(spanning):
        if "\n" in cell and cell.startswith((delimiter, "\n")):
            return None
    return numbers, rows


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def _from_workbook(path: Any) -> Grid:
    sheet = read_sheet(str(path), _read_bytes(path))
    used = np.unique([cell.row for cell in sheet.cells])
    width = 1 + max(cell.column for cell in sheet.cells)
    limits.check_limit(str(path), "cells", len(used) * width, limits.CELLS, _SMALLER)
    rows = {row: [""] * width for row in used.tolist()}
    for cell in sheet.cells:
        rows[cell.row][cell.column] = _text(cell.value)
    merged = _fill_merged(rows, used, width, sheet.spans)
    which = [f"took the first visible sheet, '{sheet.title}'"] if sheet.title else []
    origin = Origin(str(path), is_file=True, notes=(*which, *sheet.notes), sheet=sheet.title)
    lines = (used + 1).tolist()
    grid = grid_of(origin, list(rows.values()), lines, None)
    return replace(grid, merged=merged)


def _fill_merged(
    rows: dict[int, list[str]], used: np.ndarray, width: int, spans: Sequence[Span]
) -> dict[int, list[int]]:
    """Repeat each merged cell's value down its first column, and return `Grid.merged`.

    `used` has the keys of `rows`, in ascending order.
    """
    merged: dict[int, list[int]] = {}
    for span in spans:
        top = span.rows.start
        left = span.columns.start
        if top not in rows or left >= width or not rows[top][left]:
            continue
        start, stop = np.searchsorted(used, [top, span.rows.stop])
        lines = (used[start:stop] + 1).tolist()
        for line in lines:
            rows[line - 1][left] = rows[top][left]
        for column in span.columns[: width - left]:
            covered = lines[1:] if column == left else lines  # all but the top left cell
            merged.setdefault(column, []).extend(covered)
    return merged


def _from_frame(frame: pd.DataFrame) -> Grid:
    name = "the DataFrame"
    limits.check_limit(name, "cells", frame.size, limits.CELLS, _SMALLER)
    if any(frame.index.names) or pd.api.types.is_string_dtype(frame.index):
        names = [level or "" for level in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    cells = np.empty((len(frame) + 1, frame.shape[1]), object)
    for position, (header, column) in enumerate(frame.items()):
        is_unnamed = re.fullmatch(r"Unnamed: \d+", str(header))
        cells[0, position] = "" if is_unnamed else str(header)
        cells[1:, position] = _column_text(column)
    if isinstance(frame.columns, pd.RangeIndex):  # numbered columns have no header
        cells = cells[1:]
    rows = cells.tolist()
    return grid_of(Origin(name), rows, range(1, len(rows) + 1), None)


def _column_text(column: pd.Series) -> np.ndarray:
    if _is_nested(column):  # lists cannot be factorised
        column = column.map(_text, na_action="ignore")
    if column.dtype == np.int32:
        column = column.astype("Int32").mask(column == _R_MISSING)
    codes, values = pd.factorize(column)
    texts = np.array([*map(_text, values), ""], object)  # a missing value has the code -1
    return texts[codes]


def _is_nested(column: pd.Series) -> bool:
    if column.dtype != object:
        return False
    return pd.api.types.infer_dtype(column).startswith(("mixed", "unknown"))


def _text(value: Any) -> str:
    if pd.api.types.is_list_like(value):  # a word, as its segments
        return " ".join(map(str, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def grid_of(
    origin: Origin, rows: list[list[str]], lines: Sequence[int], delimiter: str | None
) -> Grid:
    """Cells that are cleaned and numbered."""
    widths = np.fromiter(map(len, rows), int, len(rows))
    width = widths.max(initial=0)
    padded = (row + [""] * (width - len(row)) for row in rows)
    cells = itertools.chain.from_iterable(padded)
    codes, raw = pd.factorize(np.fromiter(cells, object, width * len(rows)))
    # Cells that are the same once cleaned get one code, and a blank gets 0.
    recode, words = pd.factorize(np.array(["", *map(_cleaned, raw)], object))
    codes = recode[1:].astype(np.int32)[codes].reshape(len(rows), width)
    filled = codes.any(axis=1)
    if not filled.any():
        raise empty_file(origin.name)
    first = int(codes.any(axis=0).argmax())
    grid = Grid(origin, codes[:, first:], words, np.asarray(lines), widths, first, delimiter)
    return grid.where(filled)


def _cleaned(cell: str) -> str:
    visible = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    return unescape(visible.strip())
