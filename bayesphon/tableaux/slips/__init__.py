"""Spreadsheet errors: rows that are no candidates, and columns that are no constraints."""
