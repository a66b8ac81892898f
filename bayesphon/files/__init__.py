"""Files as people save them, read as text and cells; and tables written so that text stays text."""

from bayesphon.files.grid import Grid, Table
from bayesphon.files.objects import Source
from bayesphon.files.reading import read_grid, read_lines, split_lines
from bayesphon.files.writing import escape, to_csv, unescape

__all__ = [
    "Grid",
    "Source",
    "Table",
    "escape",
    "read_grid",
    "read_lines",
    "split_lines",
    "to_csv",
    "unescape",
]
