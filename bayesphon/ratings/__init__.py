"""Ratings of words, explained by a phonotactic grammar's penalties."""
