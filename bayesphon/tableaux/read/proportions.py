"""Frequencies that are proportions. They fix the best weights, but not how certain those are."""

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
    if not are_proportions(tableaux):
        return
    fractional = tableaux.rows["frequency"] % 1 > 0
    row = tableaux.rows[fractional].iloc[0]
    example = f"{row['frequency']:g} for {row['input']} → {row['output']}"
    raise InputError(
        f"{tableaux.source}: the frequencies are proportions, such as {example}. "
        f"{purpose} depend on how many answers those stand for. Give that number for a tableau "
        "with --observations N (observations=N in Python), or write counts. "
        "`fit --method map` needs neither."
    )


def with_observations(tableaux: Tableaux, observations: float | None) -> Tableaux:
    """Turn each tableau's proportions into shares of that many answers."""
    if observations is None:
        return tableaux
    if not (is_number(observations) and 1 <= observations < np.inf):
        raise InputError(
            f"The number of observations is {observations!r}. Give one number, 1 or more."
        )
    # Whole numbers may be shares too, if they add up as shares do.
    add_up_as_shares = _mostly_total(tableaux, 1) or _mostly_total(tableaux, 100)
    if tableaux.has_counts or not (add_up_as_shares or are_proportions(tableaux)):
        raise InputError(
            f"{tableaux.source}: these are not proportions or percentages, so there is nothing for "
            "--observations to say. Leave it out."
        )
    shares = tableaux.frequency / np.where(tableaux.totals > 0, tableaux.totals, 1)
    note = f"each tableau's proportions stand for {observations:g} answers"
    counts = (shares * observations).round(9)
    notes = (*tableaux.notes, note)
    return replace(tableaux.with_frequency(counts), has_counts=True, notes=notes)


def _mostly_total(tableaux: Tableaux, whole: float) -> bool:
    """Whether most answered tableaux' frequencies add up to about the whole."""
    totals = np.bincount(tableaux.outcome_tableau, tableaux.frequency)
    answered = totals[totals > 0]
    near = np.abs(answered / whole - 1) <= _ROUNDING
    return bool(2 * np.count_nonzero(near) > len(answered))
