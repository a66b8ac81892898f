"""Conditional grammars: tableaux and trials, their readers, and a grammar with its speakers."""
