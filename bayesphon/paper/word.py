"""Tables as a Word document."""

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from bayesphon.paper.layout import LINE, PADDING, Block, Column, blocks
from bayesphon.results.parts import PaperTable

_FONT = "Times New Roman"  # it has the IPA, wherever Word runs
_CELL_STYLE = "Table Text"
_TEXT_WIDTH = 6.5  # inches
_MARGIN = "40"  # twentieths of a point, on each side of a cell
_LETTER = 0.075  # inches, for a table that has room to spare


def document(tables: Sequence[PaperTable]) -> bytes:
    word = _blank()
    every_block = [block for table in tables for block in blocks(table)]
    for count, block in enumerate(every_block, 1):
        word.add_paragraph(f"Table {count}. {block.caption}", "Caption")
        _add_table(word, block)
    file = io.BytesIO()
    word.save(file)
    return file.getvalue()


def _blank() -> Any:
    word: Any = docx.Document()
    word.core_properties.author = ""
    word.core_properties.comments = ""
    word.sections[0].left_margin = word.sections[0].right_margin = Inches(1)
    word.styles["Normal"].font.name = _FONT

    caption = word.styles["Caption"]
    caption.font.size = Pt(10)
    caption.font.bold = False
    caption.font.color.rgb = RGBColor(0, 0, 0)
    caption.paragraph_format.space_before = Pt(20)
    caption.paragraph_format.space_after = Pt(5)
    caption.paragraph_format.keep_with_next = True

    # One style for each alignment, so that a user can restyle every table at once.
    for side in ("LEFT", "RIGHT", "CENTER"):
        style = word.styles.add_style(f"{_CELL_STYLE} {side.title()}", caption.type)
        style.base_style = word.styles["Normal"]
        style.font.size = Pt(8)
        style.paragraph_format.alignment = getattr(WD_ALIGN_PARAGRAPH, side)
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1)
        style.paragraph_format.line_spacing = 1
    return word


def _add_table(word: Any, block: Block) -> None:
    columns = block.columns
    header = [[column.heading for column in columns]]
    if block.has_weights:
        header.insert(0, [column.above for column in columns])
    body = list(zip(*(column.cells for column in columns), strict=True))
    letters = [column.width + PADDING for column in columns]
    letter = min(_LETTER, _TEXT_WIDTH / min(sum(letters), LINE))
    styles = [word.styles[f"{_CELL_STYLE} {column.side.title()}"].style_id for column in columns]

    table = word.add_table(0, len(columns))
    table.autofit = False
    _narrow_margins(table)
    for column, count in zip(table.columns, letters, strict=True):
        column.width = Inches(letter * count)
    rules = {0, len(header), *(len(header) + start for start in block.starts)}
    last = len(header) + len(body) - 1
    for place, texts in enumerate([*header, *body]):
        row = table.add_row()
        for cell, text, style in zip(row.cells, texts, styles, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by id, since finding a style by name is slow
            paragraph.add_run(text)
            _rule(cell, top=place in rules, bottom=place == last)
        if place < len(header):
            _head(row, columns if place == len(header) - 1 else ())


def _narrow_margins(table: Any) -> None:
    properties = table._tbl.tblPr
    margins = _append(properties, "tblCellMar")
    for side in ("left", "right"):
        _append(margins, side, w=_MARGIN, type="dxa")
    properties.append(properties.find(qn("w:tblLook")))  # Word wants this last


def _rule(cell: Any, **sides: bool) -> None:
    if not any(sides.values()):
        return
    borders = _append(cell._tc.get_or_add_tcPr(), "tcBorders")
    for side in filter(sides.get, sides):
        _append(borders, side, val="single", sz="4", color="000000")


def _head(row: Any, columns: Sequence[Column]) -> None:
    """A row that is repeated on every page. `columns` are given for that of the headings."""
    _append(row._tr.get_or_add_trPr(), "tblHeader")
    upright = [len(column.heading) for column in columns if column.is_upright]
    if upright:
        row.height = Inches(_LETTER * (max(upright) + PADDING))
    for cell in row.cells:
        cell.paragraphs[0].paragraph_format.keep_with_next = True
    for cell, column in zip(row.cells, columns, strict=False):
        if column.is_upright:
            _append(cell._tc.get_or_add_tcPr(), "textDirection", val="btLr")
        cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT[
            "CENTER" if column.is_upright else "BOTTOM"
        ]


def _append(parent: Any, tag: str, **attributes: str) -> Any:
    """For what python-docx has no property."""
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): text for name, text in attributes.items()})
    parent.append(element)
    return element
