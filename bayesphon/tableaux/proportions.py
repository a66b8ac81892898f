"""Frequencies that are proportions. They fix the best weights, but not how sure one can be of them."""

from dataclasses import replace

import numpy as np
from pandas.api.types import is_number

from bayesphon.errors import InputError
from bayesphon.tableaux.data import Tableaux

_ROUNDING = 0.03  # how far rounded shares may add up to more or less than the whole


def are_proportions(tableaux: Tableaux) -> bool:
    """Whether the frequencies are fractions of 1, or percentages that are not all whole numbers."""
    frequency = tableaux.frequency
    if tableaux.has_counts or not (frequency % 1).any():
        return False
    return bool(frequency.max() <= 1 or _mostly_total(tableaux, 100))


def require_counts(tableaux: Tableaux, purpose: str = "Intervals and evidence") -> None:
    if are_proportions(tableaux):
        row = tableaux.rows[tableaux.rows["frequency"] % 1 > 0].iloc[0]
        raise InputError(
            f"{tableaux.source}: the frequencies are proportions, such as {row['frequency']:g} for {row['input']} → "
            f"{row['output']}. {purpose} depend on how many answers those stand for. Give that number for a tableau "
            "with --observations N (observations=N in Python), or write counts. `fit --method map` needs neither."
        )


def with_observations(tableaux: Tableaux, observations: float | None) -> Tableaux:
    """Turn each tableau's proportions into shares of that many answers."""
    if observations is None:
        return tableaux
    if not (is_number(observations) and 1 <= observations < np.inf):
        raise InputError(f"The number of observations is {observations!r}. Give one number, 1 or more.")
    whole_shares = not tableaux.has_counts and (_mostly_total(tableaux, 1) or _mostly_total(tableaux, 100))
    if not (are_proportions(tableaux) or whole_shares):
        raise InputError(
            f"{tableaux.source}: these are not proportions or percentages, so there is nothing for --observations to "
            "say. Leave it out."
        )
    shares = tableaux.frequency / np.where(tableaux.totals > 0, tableaux.totals, 1)
    note = f"each tableau's proportions stand for {observations:g} answers"
    counts = (shares * observations).round(9)
    return replace(tableaux.with_frequency(counts), has_counts=True, notes=(*tableaux.notes, note))


def _mostly_total(tableaux: Tableaux, whole: float) -> bool:
    totals = np.bincount(tableaux.outcome_tableau, tableaux.frequency)
    answered = totals[totals > 0]
    return bool(2 * np.count_nonzero(np.abs(answered / whole - 1) <= _ROUNDING) > len(answered))
