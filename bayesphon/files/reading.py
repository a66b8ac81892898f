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

from bayesphon import inputs, limits
from bayesphon.errors import InputError
from bayesphon.files.grid import Grid, Origin
from bayesphon.files.objects import Source, is_path, lines_or_frame
from bayesphon.files.workbooks import read_sheet
from bayesphon.files.writing import unescape

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B])  # a stray byte-order mark, and the zero-width space of web pages
_SMALLER = "Split the data, or leave out what the analysis does not use."


class Text(NamedTuple):
    origin: Origin
    lines: list[str]


def read_source(source: Source) -> Text | Grid:
    """Lines from text; and cells from what has cells already, as a workbook or a DataFrame does."""
    if is_path(source):
        return _from_workbook(source) if Path(str(source)).suffix.lower() in _WORKBOOKS else _from_text(source)
    content = lines_or_frame(source)
    return _lines(Origin("the list"), "\n".join(content)) if isinstance(content, list) else _from_frame(content)


def read_lines(source: Source) -> Text:
    """The lines, with any cells joined by tabs."""
    return as_text(read_source(source))


def read_grid(source: Source) -> Grid:
    """The non-blank rows of a CSV, TSV or semicolon file, a workbook's first visible sheet, or a DataFrame."""
    return as_grid(read_source(source))


def as_text(content: Text | Grid) -> Text:
    if isinstance(content, Text):
        return content
    rows = dict(zip(content.lines.tolist(), content.words[content.codes], strict=True))
    return Text(content.origin, ["\t".join(rows.get(line, ())) for line in range(1, max(rows) + 1)])


def as_grid(content: Text | Grid) -> Grid:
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
        raise InputError(f"{path}: this is not text that can be read. Save it as 'CSV UTF-8' or as .xlsx.")
    notes = ("the encoding is Windows-1252, not Unicode",) if text.encoding == "cp1252" else ()
    return _lines(Origin(str(path), True, notes), str(text))


def _lines(origin: Origin, text: str) -> Text:
    clean = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
    if not clean.strip():
        raise InputError(f"{origin.name}: it is empty. Check that it is the one you meant, and that it was saved.")
    return Text(origin, clean.replace("\r\n", "\n").replace("\r", "\n").split("\n"))


def split_lines(origin: Origin, lines: list[str], delimiter: str | None = None) -> Grid:
    """Cut lines into cells, at the delimiter that most of them use unless one is given."""
    if declared := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's own hint
        delimiter, lines = declared[1], ["", *lines[1:]]
    delimiter = delimiter or _delimiter(lines)
    width = 1 + max(line.count(delimiter) for line in lines)
    limits.check_limit(origin.name, "cells", width * sum(map(bool, lines)), limits.CELLS, _SMALLER)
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
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give the path of a readable file.") from None


def _delimiter(lines: list[str]) -> str:
    """Tabs outrank semicolons, and those commas, because the later ones also occur inside cells."""
    sample = [_QUOTED.sub("q", line) if "\t" not in line else line for line in lines[:500] if line.strip()]
    shares = {mark: np.mean([mark in line.rstrip(" \t") for line in sample]) for mark in "\t;,"}
    enough = max(shares.values()) / 2
    return next((mark for mark, share in shares.items() if share > enough), "\t")


def _split(lines: list[str], delimiter: str) -> tuple[list[int], list[list[str]]]:
    """Line numbers and cells. A quotation mark that does not enclose a whole cell is data: SAMPA's stress."""
    if delimiter != "\t":
        reader = csv.reader((line.strip(" \t") + "\n" for line in lines), delimiter=delimiter, strict=True,
                            skipinitialspace=True)  # fmt: skip
        try:
            found = [(reader.line_num, row) for row in reader if row]
            # Two ditto marks would enclose the rows between them.
            spanning = (row for _, row in found if "\n" in "".join(row))
            if not any("\n" in cell and cell.startswith((delimiter, "\n")) for row in spanning for cell in row):
                return [number for number, _ in found], [row for _, row in found]
        except csv.Error:
            pass
    numbers = [number for number, line in enumerate(lines, 1) if line]
    rows = [
        [_unquote(cell) for cell in line.split(delimiter)] if '"' in line else line.split(delimiter)
        for line in lines
        if line
    ]
    return numbers, rows


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def _from_workbook(path: Any) -> Grid:
    """A merged cell's value is repeated down its first column."""
    sheet = read_sheet(str(path), _read_bytes(path))
    used = np.unique([cell.row for cell in sheet.cells])
    width = 1 + max(cell.column for cell in sheet.cells)
    limits.check_limit(str(path), "cells", len(used) * width, limits.CELLS, _SMALLER)
    rows = {row: [""] * width for row in used.tolist()}
    for cell in sheet.cells:
        rows[cell.row][cell.column] = _text(cell.value)
    merged: dict[int, list[int]] = {}
    for span in sheet.spans:
        top = span.rows.start
        left = span.columns.start
        if top not in rows or left >= width or not rows[top][left]:
            continue
        lines = (used[slice(*np.searchsorted(used, [top, span.rows.stop]))] + 1).tolist()
        for line in lines:
            rows[line - 1][left] = rows[top][left]
        for column in span.columns[: width - left]:
            merged.setdefault(column, []).extend(lines[column == left :])
    which = [f"took the first visible sheet, '{sheet.title}'"] if sheet.title else []
    origin = Origin(str(path), True, (*which, *sheet.notes), sheet.title)
    grid = grid_of(origin, list(rows.values()), (used + 1).tolist(), None)
    return replace(grid, merged=merged)


def _from_frame(frame: pd.DataFrame) -> Grid:
    name = "the DataFrame"
    limits.check_limit(name, "cells", frame.size, limits.CELLS, _SMALLER)
    if any(frame.index.names) or pd.api.types.is_string_dtype(frame.index):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    cells = np.empty((len(frame) + 1, frame.shape[1]), object)
    for position, (header, column) in enumerate(frame.items()):
        codes, values = pd.factorize(column.map(_text, na_action="ignore") if _is_nested(column) else column)
        cells[0, position] = "" if re.fullmatch(r"Unnamed: \d+", str(header)) else str(header)
        cells[1:, position] = np.array([*map(_text, values), ""], object)[codes]
    rows = cells[isinstance(frame.columns, pd.RangeIndex) :].tolist()  # numbered columns have no header
    return grid_of(Origin(name), rows, range(1, len(rows) + 1), None)


def _is_nested(column: pd.Series) -> bool:
    return column.dtype == object and pd.api.types.infer_dtype(column).startswith(("mixed", "unknown"))


def _text(value: Any) -> str:
    if pd.api.types.is_list_like(value):  # a word, as its segments
        return " ".join(map(str, value))
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def grid_of(origin: Origin, rows: list[list[str]], lines: Sequence[int], delimiter: str | None) -> Grid:
    """Cells that are cleaned and numbered."""
    widths = np.fromiter(map(len, rows), int, len(rows))
    width = widths.max(initial=0)
    padded = itertools.chain.from_iterable(row + [""] * (width - len(row)) for row in rows)
    codes, raw = pd.factorize(np.fromiter(padded, object, width * len(rows)))
    cleaned = [unescape(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()) for cell in raw]
    recode, words = pd.factorize(np.array(["", *cleaned], object))
    codes = recode[1:].astype(np.int32)[codes].reshape(len(rows), width)
    filled = codes.any(axis=1)
    if not filled.any():
        raise InputError(f"{origin.name}: it is empty. Check that it is the one you meant, and that it was saved.")
    first = int(codes.any(axis=0).argmax())
    return Grid(origin, codes[:, first:], words, np.asarray(lines), widths, first, delimiter).where(filled)
