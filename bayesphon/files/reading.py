"""From a path or a DataFrame to lines of text, or to a grid of cells."""

import csv
import io
import itertools
import os
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.files.grid import Grid
from bayesphon.files.writing import unescape

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Sequence[str]  # a list is the lines of a file

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B])  # a stray byte-order mark, and the zero-width space of web pages
_SMALLER = "Split the data, or leave out what the analysis does not use."


def read_lines(source: Source) -> tuple[str, list[str]]:
    """A name for messages, and the lines. The cells of a workbook or a DataFrame are joined by tabs."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        return _lines("the list", "\n".join(source))
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in _WORKBOOKS:
        grid = read_grid(source)
        rows = dict(zip(grid.lines.tolist(), grid.words[grid.codes], strict=True))
        return grid.name, ["\t".join(rows.get(line, ())) for line in range(1, max(rows) + 1)]
    text = from_bytes(
        _read_bytes(source),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,  # phonetic transcription looks like noise to the detector
        preemptive_behaviour=False,
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{source}: this is not text that can be read. Save it as 'CSV UTF-8' or as .xlsx.")
    return _lines(str(source), str(text))


def _lines(name: str, text: str) -> tuple[str, list[str]]:
    clean = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
    if not clean.strip():
        raise InputError(f"{name}: it is empty. Check that it is the one you meant, and that it was saved.")
    return name, clean.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_grid(source: Source) -> Grid:
    """The non-blank rows of a CSV, TSV or semicolon file, a workbook's first sheet, or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in _WORKBOOKS:
        return _from_workbook(source)
    return split_lines(*read_lines(source))


def split_lines(name: str, lines: list[str], delimiter: str | None = None) -> Grid:
    """Cut lines into cells, at the delimiter that most of them use unless one is given."""
    if declared := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's own hint
        delimiter, lines = declared[1], ["", *lines[1:]]
    delimiter = delimiter or _delimiter(lines)
    width = 1 + max(line.count(delimiter) for line in lines)
    limits.check_limit(name, "cells", width * sum(map(bool, lines)), limits.CELLS, _SMALLER)
    numbers, rows = _split(lines, delimiter)
    return _grid(name, rows, numbers, delimiter)


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            limits.check_limit(str(path), "bytes", os.fstat(file.fileno()).st_size, limits.FILE_BYTES, _SMALLER)
            return file.read(limits.FILE_BYTES)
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


def _from_workbook(path: str | os.PathLike[str]) -> Grid:
    data = io.BytesIO(_read_bytes(path))
    if zipfile.is_zipfile(data):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        limits.check_limit(str(path), "bytes when unpacked", unpacked, limits.FILE_BYTES, "Save the sheet as CSV.")
    try:
        sheet = pd.read_excel(data, header=None, dtype=object, keep_default_na=False)
    except Exception as error:  # the two Excel libraries raise many unrelated types for a damaged file
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None
    rows = [["#ERROR!" if pd.isna(cell) else _text(cell) for cell in row] for row in sheet.to_numpy()]
    grid = _grid(str(path), rows, range(1, len(rows) + 1), None)
    for row, column in np.argwhere((grid.words == "#ERROR!")[grid.codes])[:1].tolist():
        raise InputError(
            f"{grid.place(row, column)}: the cell holds an Excel error such as #NAME?. "
            "Type an apostrophe before text that starts with =, + or -."
        )
    return grid


def _from_frame(frame: pd.DataFrame) -> Grid:
    name = "the DataFrame"
    limits.check_limit(name, "cells", frame.size, limits.CELLS, _SMALLER)
    if any(frame.index.names) or pd.api.types.is_string_dtype(frame.index):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    cells = np.empty((len(frame) + 1, frame.shape[1]), object)
    for position, (header, column) in enumerate(frame.items()):
        codes, values = pd.factorize(column)
        cells[0, position] = "" if re.fullmatch(r"Unnamed: \d+", str(header)) else str(header)
        cells[1:, position] = np.array([*map(_text, values), ""], object)[codes]
    return _grid(name, cells.tolist(), range(1, len(cells) + 1), None)


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _grid(name: str, rows: list[list[str]], lines: Sequence[int], delimiter: str | None) -> Grid:
    width = max(map(len, rows), default=0)
    padded = itertools.chain.from_iterable(row + [""] * (width - len(row)) for row in rows)
    codes, raw = pd.factorize(np.fromiter(padded, object, width * len(rows)))
    cleaned = [unescape(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()) for cell in raw]
    recode, words = pd.factorize(np.array(["", *cleaned], object))
    codes = recode[1:].astype(np.int32)[codes].reshape(len(rows), width)
    filled = codes.any(axis=1)
    if not filled.any():
        raise InputError(f"{name}: there is nothing in it. Check that it is the one you meant, and that it was saved.")
    first = int(codes.any(axis=0).argmax())
    return Grid(name, codes[filled, first:], words, np.asarray(lines)[filled], first, delimiter)
