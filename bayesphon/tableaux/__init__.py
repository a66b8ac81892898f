"""Conditional grammars: tableaux and trials, their readers, and a grammar with its speakers."""

from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model import GrammarModel
from bayesphon.tableaux.reading import read_tableaux
from bayesphon.tableaux.trials import read_trials

__all__ = ["GrammarModel", "Tableaux", "read_tableaux", "read_trials"]
