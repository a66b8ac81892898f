"""Tableaux laid out for a model: labels turned into numbers, and back."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.tableaux.data import Levels, Tableaux
from bayesphon.tableaux.indexing import distinct_rows, first_of_each, renumbered
from bayesphon.tableaux.model.design import Design, Parameters, Rows
from bayesphon.tableaux.model.family import MAXENT, Family, Harmonic
from bayesphon.tableaux.model.packing import pack
from bayesphon.tableaux.variation import Variation, slope_values

# It changes a piece's [outcome, draw] log probabilities.
Adjustment = Callable[[Design, np.ndarray], np.ndarray]

POOLED = Variation()
_SPARSEST = 4  # cells in a table of levels by profiles, for each row that uses it


def numbered(name: str, grouping: int) -> str:
    """The name of a site, axis or table for one grouping: `spread`, `spread_2` and so on."""
    return f"{name}_{grouping + 1}" if grouping else name


class Layout:
    """A `Design` for some tableaux, with the labels that its numbers stand for.

    Attributes:
        position: For each outcome of the tableaux, its number in the design.
        levels: Each grouping's labels. Tableaux that lack its column have one blank label.
        item_candidates: The `item` and `output` of each item effect. One item's are adjacent.
    """

    def __init__(
        self,
        tableaux: Tableaux,
        variation: Variation = POOLED,
        family: Family = MAXENT,
    ) -> None:
        if variation.slopes and not isinstance(family, Harmonic):
            raise InputError(
                f"Covariates change harmonies, which the family '{family.name}' does not have. "
                "Leave them out, or give `log_probabilities` each label's own weights with `by`."
            )
        self.tableaux = tableaux
        self.variation = variation
        coded = [_levels(tableaux, grouping.column) for grouping in variation.groupings]
        self.levels = [one.names for one in coded]
        levels = [one.codes for one in coded]
        item_candidate, self.item_candidates = _item_candidates(tableaux, variation.items)
        self._covariates = slope_values(variation.slopes, tableaux)
        # The position of each slope's constraint.
        self._moved = [tableaux.constraints.index(slope.constraint) for slope in variation.slopes]

        labels = [self._covariates, *levels]
        if item_candidate is not None:
            labels.append(item_candidate)
        candidates, kept, self.position = pack(tableaux, np.column_stack(labels))
        slope_terms = self._covariates[kept] * candidates.violations[:, self._moved]
        most_levels = max(map(len, self.levels), default=0)
        profile, profiles = _profiles(candidates.violations, slope_terms, most_levels)
        rows = Rows(
            covariates=slope_terms,
            profile=profile,
            levels=tuple(level[kept] for level in levels),
            item_candidate=None if item_candidate is None else item_candidate[kept],
        )
        self.design = Design(family.prepared(candidates), rows, profiles, family)

    @cached_property
    def counts(self) -> np.ndarray:
        """The frequency of each outcome of the design."""
        outcomes = self.design.candidates.outcomes.count
        return np.bincount(self.position, self.tableaux.frequency, minlength=outcomes)

    @property
    def item_labels(self) -> list[str]:
        pairs = self.item_candidates.itertuples(index=False)
        return [f"{item} → {output}" for item, output in pairs]

    def impossible_responses(self) -> list[str]:
        """Those that were observed, although the family gives them probability 0."""
        candidates = self.design.candidates
        possible_parses = np.bincount(candidates.outcomes.index, candidates.possible)
        possible = possible_parses[self.position] > 0
        rows = self.tableaux.rows.iloc[self.tableaux.first_rows[~possible]]
        measure = "rate" if "rate" in rows else "frequency"
        seen = rows[rows[measure] > 0]
        responses = (f"{row.input} → {row.output}" for row in seen.itertuples())
        return list(dict.fromkeys(responses))

    def checked(self) -> "Layout":
        """Itself, if its likelihood can be above 0."""
        if responses := self.impossible_responses():
            title = self.design.family.described()["title"]
            raise InputError(
                f"{self.tableaux.source}: {title} gives probability 0 to "
                f"{listing(responses)}: under any weights a rival does at least as well. "
                "So these data rule the family out as they stand. Add a constraint that favours "
                "each such response, or leave it out if it is a slip, or use MaxEnt."
            )
        return self

    def contrasts(self) -> np.ndarray:
        """Cross-products of the weights and slopes, singular where a change does nothing."""
        if not isinstance(self.design.family, Harmonic):
            candidates: Any = self.design.candidates
            totals = np.bincount(self.design.outcome_tableau, self.counts)
            gradients = candidates.gradients()[totals[candidates.tableaux.index] > 0]
            return np.einsum("rpi,rpj->ij", gradients, gradients)
        terms = self.tableaux.violations
        if self._moved:
            terms = np.hstack([terms, self._covariates * terms[:, self._moved]])
        return self.tableaux.contrasts(terms)

    def log_probabilities(
        self, parameters: Parameters, adjust: Adjustment | None = None
    ) -> np.ndarray:
        """log P(outcome | input) for the tableaux' own outcomes, as [outcome, draw]."""
        pieces = self.design.pieces(parameters)
        parts = [log_p if adjust is None else adjust(piece, log_p) for piece, log_p in pieces]
        return np.concatenate(parts)[self.position]


def _levels(tableaux: Tableaux, column: str) -> Levels:
    if column in tableaux.rows:
        return tableaux.levels(column)
    return Levels(np.zeros(len(tableaux.rows), int), [""])


def _profiles(
    violations: np.ndarray, slope_terms: np.ndarray, levels: int
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each row's profile and the profiles, if looking up a level's deviation beats computing it."""
    if not levels:
        return None, None
    terms = np.hstack([violations, slope_terms])
    profile = distinct_rows(terms)
    first = first_of_each(profile)
    table_cells = levels * len(first)
    if table_cells > _SPARSEST * len(terms):
        return None, None
    return profile, terms[first]


def _item_candidates(
    tableaux: Tableaux, column: str | None
) -> tuple[np.ndarray | None, pd.DataFrame]:
    """A number for each row's pair of an item and an output, and a table of those pairs."""
    if column is None:
        return None, pd.DataFrame(columns=["item", "output"])
    rows = tableaux.rows
    items = rows[column if column in rows else "input"]
    pairs = pd.DataFrame({"item": items, "output": rows["output"]})
    item = renumbered(pairs["item"])
    output = renumbered(pairs["output"])
    pair = item * len(rows) + output  # these sort by item first
    _, first, index = np.unique(pair, return_index=True, return_inverse=True)
    return index, pairs.iloc[first].reset_index(drop=True)
