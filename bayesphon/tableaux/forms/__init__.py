"""Tableaux from forms and the definitions of constraints."""
