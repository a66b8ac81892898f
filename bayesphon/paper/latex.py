"""Tables as a document for XeLaTeX, set by pandas."""

import re
from collections.abc import Sequence

import pandas as pd

from bayesphon.paper.layout import LINE, PADDING, Block, Column, blocks
from bayesphon.results.parts import PaperTable

_PREAMBLE = r"""% Compile with XeLaTeX. For your own paper, copy a table and these packages.
\documentclass{article}
\usepackage[margin=1in]{geometry}
\usepackage{array,booktabs,etoolbox,float,graphicx,longtable}
\usepackage{fontspec}
% The first of these fonts that is installed. Each has the IPA, which LaTeX's own font lacks.
\IfFontExistsTF{Charis SIL}{\setmainfont{Charis SIL}}{%
\IfFontExistsTF{Doulos SIL}{\setmainfont{Doulos SIL}}{%
\IfFontExistsTF{DejaVu Sans}{\setmainfont{DejaVu Sans}[Scale=0.88]}{%
\IfFontExistsTF{DejaVuSans.ttf}{\setmainfont{DejaVuSans.ttf}[Scale=0.88]}{%
\setmainfont{Times New Roman}}}}}
\tracinglostchars=2 % report any letter that the font lacks
\setlength{\tabcolsep}{4pt}
\setlength{\LTcapwidth}{\linewidth}
\AtBeginEnvironment{table}{\let\normalsize\footnotesize}
\setlength{\belowcaptionskip}{4pt}

\begin{document}
\footnotesize
"""
_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "'": r"\textquotesingle{}",  # TeX would curl these, and an ejective is no quotation mark
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
}
_ONE_PAGE = 30  # lines, leaving room for a caption and upright headings
_FLOAT = {"position": "H", "position_float": "centering"}
_ROOMY = 1.2  # how much wider its columns are in a table that has room to spare
_SIDES = {"left": "raggedright", "right": "raggedleft", "center": "centering"}
_LIGATURE = re.compile(r"([-<>,])(?=\1)")  # as in --, which would become a dash
_SEAM = re.compile(r"(?<=[\],/])(?=\S)")  # where a long constraint may be broken


def document(tables: Sequence[PaperTable]) -> str:
    parts = [_table(block) for table in tables for block in blocks(table)]
    return "\n".join([_PREAMBLE, *(parts or ["There is no table."]), "\\end{document}\n"])


def escaped(text: str) -> str:
    """Text that prints as it is."""
    return _LIGATURE.sub(r"\1{}", text.translate(str.maketrans(_ESCAPES)))


def _table(block: Block) -> str:
    columns = block.columns
    cells = [[_cell(text, column) for text in column.cells] for column in columns]
    for row, text in enumerate(cells[0]):
        if row and row in block.starts:
            cells[0][row] = f"\\midrule {text}"
    frame = pd.DataFrame(dict(enumerate(cells)))
    frame.columns = list(map(_heading, columns))
    if block.has_weights:
        weights = [column.above for column in columns]
        frame.columns = pd.MultiIndex.from_arrays([weights, frame.columns])
    # A longtable's columns line up in one run of LaTeX only if their widths are given.
    is_long = block.lines > _ONE_PAGE
    alignments = [column.side[0] for column in columns]
    if is_long or block.wraps:
        alignments = _sized(columns)
    placing = {"environment": "longtable"} if is_long else _FLOAT
    return frame.style.hide(axis="index").to_latex(
        column_format="".join(alignments),
        caption=escaped(block.caption),
        label="tab:" + re.sub(r"[^A-Za-z0-9]", "-", block.name),
        hrules=True,
        sparse_columns=False,
        **placing,
    )


def _cell(text: str, column: Column) -> str:
    is_wrapped = len(text) > column.width
    pieces = _SEAM.split(text) if is_wrapped else [text]
    latex = r"\allowbreak{}".join(map(escaped, pieces))
    # After the \\ that ends a row, or after a rule, a *, [ or ( would be read as an option.
    return f"{{{latex}}}" if latex.lstrip().startswith(("*", "[", "(")) else latex


def _heading(column: Column) -> str:
    if column.is_upright:
        return rf"\rotatebox{{90}}{{{escaped(column.heading)}}}"
    return _cell(column.heading, column)


def _sized(columns: Sequence[Column]) -> list[str]:
    letters = sum(column.width + PADDING for column in columns)
    letter = min(_ROOMY / LINE, 0.99 / letters)  # as a share of the line, less room for rounding
    alignments = []
    for column in columns:
        width = rf"\dimexpr{letter * (column.width + PADDING):.3f}\linewidth-2\tabcolsep"
        alignments.append(rf">{{\{_SIDES[column.side]}\arraybackslash}}p{{{width}}}")
    return alignments
