"""Conditional MaxEnt grammars: the data, its reader and its likelihood."""

from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.reading import read_tableaux

__all__ = ["Tableaux", "read_tableaux"]
