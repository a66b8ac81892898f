"""What goes into a paper: figures as files, tables for LaTeX, Word and Excel, and the methods."""

from bayesphon.paper.folder import export
from bayesphon.paper.paragraph import methods

__all__ = ["export", "methods"]
