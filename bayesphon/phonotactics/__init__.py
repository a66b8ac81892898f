"""Grammars over all strings (Hayes and Wilson 2008), with exact partition functions."""

from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.chart_files import read_features
from bayesphon.phonotactics.grammar import Constraint, Grammar
from bayesphon.phonotactics.grammar_files import read_grammar, read_groups
from bayesphon.phonotactics.words import Words, read_lexicon, read_words

__all__ = [
    "Chart",
    "Constraint",
    "Grammar",
    "Words",
    "read_features",
    "read_grammar",
    "read_groups",
    "read_lexicon",
    "read_words",
]
