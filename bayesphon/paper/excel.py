"""Tables as a workbook, in which numbers keep every digit and labels are never formulas."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter

from bayesphon.errors import parameter_name
from bayesphon.results.display import plain
from bayesphon.results.parts import PaperTable

_MOST_ROWS = 100_000
_NAME_LENGTH = 28  # Excel allows 31, and openpyxl adds a number to a repeated name
_NARROWEST = 9  # letters
_WIDEST = 45
_MEASURED_ROWS = 200
_TINY = 0.005  # a smaller number would show as 0.00
_RULE = Border(top=Side("thin"))
_BOLD = Font(bold=True)
_RIGHT = Alignment(horizontal="right")


def workbook(tables: Sequence[PaperTable]) -> bytes:
    """A sheet for each table. The caption is below, so that the headings are in the first rows."""
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = ""
    for table in tables:
        title = re.sub(r"\W", " ", table.name)[:_NAME_LENGTH]
        _fill(book.create_sheet(title or None), table)
    if not tables:
        book.create_sheet()
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _fill(sheet: Any, table: PaperTable) -> None:
    values = table.values.head(_MOST_ROWS)
    if "parameter" in values and not table.labels:
        values = values.assign(parameter=values["parameter"].map(parameter_name))
    headings = table.headings()
    is_numeric = [dtype.kind in "fiu" for dtype in values.dtypes]
    for place, title in enumerate(headings):
        texts = [] if is_numeric[place] else values.iloc[:_MEASURED_ROWS, place]
        longest = max(len(str(text)) for text in [title, *texts])
        column = sheet.column_dimensions[get_column_letter(place + 1)]
        column.width = min(max(longest + 2, _NARROWEST), _WIDEST)
    sheet.freeze_panes = "A3" if table.weights else "A2"

    if table.weights:
        sheet.append([_cell(sheet, table.weights.get(place)) for place in range(len(headings))])
    header = [_cell(sheet, title) for title in headings]
    for cell, to_the_right in zip(header, is_numeric, strict=True):
        cell.font = _BOLD
        if to_the_right:
            cell.alignment = _RIGHT
    sheet.append(header)
    for place, row in enumerate(values.itertuples(index=False, name=None)):
        cells = [_cell(sheet, value) for value in row]
        if place in table.starts:
            for cell in cells:
                cell.border = _RULE
        sheet.append(cells)
    sheet.append([])
    sheet.append([_cell(sheet, table.caption_for(_MOST_ROWS))])


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return WriteOnlyCell(sheet)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        cell = WriteOnlyCell(sheet, value)
        if value % 1:
            cell.number_format = "0.00" if abs(value) >= _TINY else "0.0E+00"
        return cell
    cell = WriteOnlyCell(sheet, plain(str(value)))
    cell.data_type = "s"  # openpyxl would take =Max% for a formula, and #N/A for an error
    cell.quotePrefix = True  # and so would Excel, once the cell was edited
    return cell
