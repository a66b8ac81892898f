"""The filled cells of a workbook's first visible sheet.

Only those are held, however far apart they lie.
"""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, listing
from bayesphon.files.grid import empty_file

# Beyond so many blank rows or columns, a few cells are no part of the table.
_FAR_ROWS = 1000
_FAR_COLUMNS = 100
_MOST_STRAYS = 10
_ERROR = (
    "holds an Excel error such as #NAME?. Correct it; before text that starts with =, + or -, type "
    "an apostrophe"
)
_UNCALCULATED = (
    "holds a formula that has never been calculated. Open the workbook in Excel, and save it again"
)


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
        raise empty_file(name)
    try:
        # The warnings are about styles and extensions, which are not used.
        with warnings.catch_warnings(action="ignore"):
            is_xlsx = zipfile.is_zipfile(io.BytesIO(content))
            sheets = _xlsx(name, content) if is_xlsx else _xls(content)
            sheet = next((sheet for sheet in sheets if sheet.cells), None)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the Excel libraries raise many unrelated types for a damaged file
        raise InputError(
            f"{name}: not a readable workbook ({error}). Save it again as .xlsx or CSV."
        ) from None
    if sheet is None:
        raise InputError(
            f"{name}: no visible sheet has anything in it. Check that it is the one you meant."
        )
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
        remedy = "Save the sheet as CSV."
        limits.check_limit(name, "bytes when unpacked", unpacked, limits.FILE_BYTES, remedy)
        pending = _awaits_calculation(archive)
    book = openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=True, keep_links=False
    )
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            cells, spans = _parse(sheet, pending)
            title = sheet.title if len(book.worksheets) > 1 else ""
            yield Sheet(cells, spans, title)


def _awaits_calculation(archive: zipfile.ZipFile) -> bool:
    """Programs that write formulas without calculating them store a 0, and leave it to Excel."""
    settings = "xl/workbook.xml"
    return settings in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(settings)


def _parse(sheet: Any, pending: bool) -> tuple[list[Cell], list[Span]]:
    """With openpyxl's own parser, since its public readers fill in all cells up to the farthest."""
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    formulas = []

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            if cell["data_type"] == "e":
                cell["value"] = _Fault(_ERROR)
            elif element.find(FORMULA_TAG) is not None:
                formulas.append(_from_parser(cell))
                if cell["value"] is None and cell["data_type"] != "str":  # that is a result of ""
                    cell["value"] = _Fault(_UNCALCULATED)
            return cell

    book = sheet.parent
    with sheet._get_source() as source:
        parser = Parser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        cells = []
        for _, row in parser.parse():
            cells += [_from_parser(cell) for cell in row if _filled(cell["value"])]
    if pending and formulas and all(cell.value == 0 for cell in formulas):
        cells.append(formulas[0]._replace(value=_Fault(_UNCALCULATED)))
    merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
    return cells, list(map(_span, merged))


def _from_parser(cell: dict[str, Any]) -> Cell:
    """openpyxl counts from 1."""
    return Cell(cell["row"] - 1, cell["column"] - 1, cell["value"])


def _span(merged: Any) -> Span:
    rows = range(merged.min_row - 1, merged.max_row)
    columns = range(merged.min_col - 1, merged.max_col)
    return Span(rows, columns)


def _xls(content: bytes) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return _Fault(_ERROR) if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    for sheet in book.sheets():
        if sheet.visibility:  # 0 is visible
            continue
        cells = []
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if _filled(cell.value):
                    cells.append(Cell(row, column, value(cell)))
        spans = [
            Span(range(top, bottom), range(left, right))
            for top, bottom, left, right in sheet.merged_cells
        ]
        yield Sheet(cells, spans, sheet.name if book.nsheets > 1 else "")


def _filled(value: object) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _without_strays(sheet: Sheet) -> Sheet:
    """Leave out a few cells that lie far below the rest, or far to their right."""
    rows = np.array([cell.row for cell in sheet.cells])
    columns = np.array([cell.column for cell in sheet.cells])
    far = _beyond_a_gap(rows, _FAR_ROWS) | _beyond_a_gap(columns, _FAR_COLUMNS)
    if not far.any():
        return sheet
    strays = listing(_address(sheet.cells[index]) for index in np.flatnonzero(far))
    cells = [cell for cell, stray in zip(sheet.cells, far, strict=True) if not stray]
    return sheet._replace(cells=cells, notes=(f"ignored {strays}, far from the table",))


def _beyond_a_gap(positions: np.ndarray, gap: int) -> np.ndarray:
    """Which cells lie past the first wide gap that has only a few cells past it."""
    used = np.unique(positions)
    few = min(_MOST_STRAYS, len(positions) / 2)
    for last in used[:-1][np.diff(used) > gap]:
        beyond = positions > last
        if np.count_nonzero(beyond) <= few:
            return beyond
    return np.zeros(len(positions), bool)


def _address(cell: Cell) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(cell.column + 1)}{cell.row + 1}"
