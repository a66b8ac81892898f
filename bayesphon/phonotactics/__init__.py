"""Grammars over all strings (Hayes and Wilson 2008), with exact partition functions."""
