"""The filled cells of a workbook's first visible sheet. Only those are held, however far apart they lie."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, listing

_FAR = np.array([1000, 100])  # blank rows, and blank columns, beyond which a few cells are no part of the table
_MOST_STRAYS = 10
_ERROR = "holds an Excel error such as #NAME?. Correct it; before text that starts with =, + or -, type an apostrophe"
_UNCALCULATED = "holds a formula that has never been calculated. Open the workbook in Excel, and save it again"


class Cell(NamedTuple):
    row: int  # both from 0
    column: int
    value: object


class Span(NamedTuple):
    """Merged cells."""

    rows: range
    columns: range


class Sheet(NamedTuple):
    cells: list[Cell]
    spans: list[Span]
    title: str  # blank if it is the only one
    notes: tuple[str, ...] = ()


class _Fault(NamedTuple):
    """In place of a value that the file does not have."""

    problem: str


def read_sheet(name: str, content: bytes) -> Sheet:
    """The first visible sheet that has anything in it."""
    if not content:
        raise InputError(f"{name}: it is empty. Check that it is the one you meant, and that it was saved.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not used
            sheets = _xlsx(name, content) if zipfile.is_zipfile(io.BytesIO(content)) else _xls(content)
            sheet = next((sheet for sheet in sheets if sheet.cells), None)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the two Excel libraries raise many unrelated types for a damaged file
        raise InputError(f"{name}: not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None
    if sheet is None:
        raise InputError(f"{name}: no visible sheet has anything in it. Check that it is the one you meant.")
    sheet = _without_strays(sheet)
    for cell in sheet.cells:
        if isinstance(cell.value, _Fault):
            place = f"{name}, row {cell.row + 1}, column {cell.column + 1}"
            raise InputError(f"{place}: the cell {_address(cell)} {cell.value.problem}.")
    return sheet


def _xlsx(name: str, content: bytes) -> Iterator[Sheet]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_limit(name, "bytes when unpacked", unpacked, limits.FILE_BYTES, "Save the sheet as CSV.")
        # Programs that write formulas without calculating them store a 0, and ask Excel to calculate on opening.
        pending = "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield Sheet(*_parse(sheet, pending), sheet.title if len(book.worksheets) > 1 else "")


def _parse(sheet: Any, pending: bool) -> tuple[list[Cell], list[Span]]:
    """With openpyxl's own parser, since its public readers fill in every cell up to the farthest."""
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    formulas = []

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            if cell["data_type"] == "e":
                cell["value"] = _Fault(_ERROR)
            elif element.find(FORMULA_TAG) is not None:
                formulas.append(Cell(cell["row"] - 1, cell["column"] - 1, cell["value"]))
                if cell["value"] is None and cell["data_type"] != "str":  # that is a result of ""
                    cell["value"] = _Fault(_UNCALCULATED)
            return cell

    book = sheet.parent
    with sheet._get_source() as source:
        parser = Parser(source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        found = (cell for _, row in parser.parse() for cell in row)
        cells = [Cell(cell["row"] - 1, cell["column"] - 1, cell["value"]) for cell in found if _filled(cell["value"])]
    if pending and formulas and all(cell.value == 0 for cell in formulas):
        cells.append(formulas[0]._replace(value=_Fault(_UNCALCULATED)))
    merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
    return cells, [Span(range(one.min_row - 1, one.max_row), range(one.min_col - 1, one.max_col)) for one in merged]


def _xls(content: bytes) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return _Fault(_ERROR) if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    for sheet in book.sheets():
        if not sheet.visibility:
            cells = [
                Cell(row, column, value(cell))
                for row in range(sheet.nrows)
                for column, cell in enumerate(sheet.row(row))
                if _filled(cell.value)
            ]
            spans = [Span(range(top, bottom), range(left, right)) for top, bottom, left, right in sheet.merged_cells]
            yield Sheet(cells, spans, sheet.name if book.nsheets > 1 else "")


def _filled(value: object) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _without_strays(sheet: Sheet) -> Sheet:
    """Leave out a few cells that lie far below the rest, or far to their right."""
    positions = np.array([(cell.row, cell.column) for cell in sheet.cells])
    far = np.zeros(len(positions), bool)
    for along, gap in zip(positions.T, _FAR, strict=True):
        used = np.unique(along)
        for last in used[:-1][np.diff(used) > gap]:
            if np.count_nonzero(along > last) <= min(_MOST_STRAYS, len(along) / 2):
                far |= along > last
                break
    if not far.any():
        return sheet
    strays = listing(_address(sheet.cells[index]) for index in np.flatnonzero(far))
    cells = [cell for cell, stray in zip(sheet.cells, far, strict=True) if not stray]
    return sheet._replace(cells=cells, notes=(f"ignored {strays}, far from the table",))


def _address(cell: Cell) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(cell.column + 1)}{cell.row + 1}"
