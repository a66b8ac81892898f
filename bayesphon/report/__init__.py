"""Self-contained HTML reports, drawn from what a result declares or from parts of your own."""

from bayesphon.report.page import Page, Picture, page_for, plot
from bayesphon.results.parts import Drawing, PaperTable, Section, Table

__all__ = ["Drawing", "Page", "PaperTable", "Picture", "Section", "Table", "page_for", "plot"]
