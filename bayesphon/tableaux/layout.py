"""Tableaux laid out for a model: labels turned into numbers, and back."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.design import Design, Parameters, Rows
from bayesphon.tableaux.family import MAXENT, Family
from bayesphon.tableaux.packing import distinct_rows, pack
from bayesphon.tableaux.variation import Variation

Adjustment = Callable[[Design, np.ndarray], np.ndarray]  # changes a piece's [outcome, draw] log probabilities

POOLED = Variation()
_SPARSEST = 4  # cells of that table for each row that uses it


def numbered(name: str, grouping: int) -> str:
    """The name of a site, axis or table for one grouping: `spread`, `spread_2` and so on."""
    return f"{name}_{grouping + 1}" if grouping else name


class Layout:
    """A `Design` for some tableaux, with the labels that its numbers stand for.

    Attributes:
        position: For each outcome of the tableaux, its number in the design.
        levels: Each grouping's labels. Tableaux that lack its column have one blank label.
        item_candidates: The `item` and `output` that each item effect belongs to, with each item's adjacent.
    """

    def __init__(
        self,
        tableaux: Tableaux,
        variation: Variation = POOLED,
        family: Family = MAXENT,
        learner: np.ndarray | None = None,
    ) -> None:
        self.tableaux = tableaux
        self.variation = variation
        size = len(tableaux.rows)
        coded = [
            tableaux.levels(grouping.column) if grouping.column in tableaux.rows else (np.zeros(size, int), [""])
            for grouping in variation.groupings
        ]
        self.levels = [names for _, names in coded]
        levels = [codes for codes, _ in coded]
        item_candidate, self.item_candidates = _item_candidates(tableaux, variation.items)
        covariates = (
            np.array([slope.values(tableaux) for slope in variation.slopes]).reshape(len(variation.slopes), size).T
        )

        labels = [covariates, *levels, *(one for one in (item_candidate, learner) if one is not None)]
        candidates, kept, self.position = pack(tableaux, np.column_stack(labels))
        self._moved = [tableaux.constraints.index(slope.constraint) for slope in variation.slopes]
        self._covariates = covariates
        moving = covariates[kept] * candidates.violations[:, self._moved]
        profile, profiles = _profiles(candidates.violations, moving, max(map(len, self.levels), default=0))
        rows = Rows(
            moving,
            profile,
            tuple(level[kept] for level in levels),
            None if item_candidate is None else item_candidate[kept],
            None if learner is None else learner[kept],
        )
        self.design = Design(family.prepared(candidates), rows, profiles, family)

    @cached_property
    def counts(self) -> np.ndarray:
        """The frequency of each outcome of the design."""
        return np.bincount(self.position, self.tableaux.frequency, self.design.candidates.outcomes.count)

    @property
    def item_labels(self) -> list[str]:
        return [f"{item} → {output}" for item, output in self.item_candidates.itertuples(index=False)]

    def impossible_responses(self) -> list[str]:
        """Those that were observed, although the family gives them probability 0."""
        candidates = self.design.candidates
        possible = np.bincount(candidates.outcomes.index, candidates.possible)[self.position] > 0
        rows = self.tableaux.rows.iloc[self.tableaux.first_rows[~possible]]
        seen = rows[rows["rate" if "rate" in rows else "frequency"] > 0]
        return list(dict.fromkeys(f"{row.input} → {row.output}" for row in seen.itertuples()))

    def checked(self) -> "Layout":
        """Itself, if its likelihood can be above 0."""
        if responses := self.impossible_responses():
            raise InputError(
                f"{self.tableaux.source}: {self.design.family.title} gives probability 0 to {listing(responses)}: "
                "under any weights a rival does at least as well. So these data rule the family out as they stand. "
                "Add a constraint that favours each such response, or leave it out if it is a slip, or use MaxEnt."
            )
        return self

    def terms(self) -> np.ndarray:
        """For each row of the tableaux, what the weights multiply and then what the slopes do."""
        violations = self.tableaux.violations
        return np.hstack([violations, self._covariates * violations[:, self._moved]]) if self._moved else violations

    def log_probabilities(self, parameters: Parameters, adjust: Adjustment | None = None) -> np.ndarray:
        """log P(outcome | input) for the tableaux' own outcomes, as [outcome, draw]."""
        pieces = self.design.pieces(parameters)
        parts = [log_p if adjust is None else adjust(piece, log_p) for piece, log_p in pieces]
        return np.concatenate(parts)[self.position]


def _profiles(violations: np.ndarray, moving: np.ndarray, levels: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each row's profile and the profiles, where looking up a level's deviation on one beats computing it."""
    if not levels:
        return None, None
    terms = np.hstack([violations, moving])
    profile = distinct_rows(terms)
    first = np.unique(profile, return_index=True)[1]
    return (profile, terms[first]) if levels * len(first) <= _SPARSEST * len(terms) else (None, None)


def _item_candidates(tableaux: Tableaux, column: str | None) -> tuple[np.ndarray | None, pd.DataFrame]:
    if column is None:
        return None, pd.DataFrame(columns=["item", "output"])
    rows = tableaux.rows
    pairs = pd.DataFrame({"item": rows[column if column in rows else "input"], "output": rows["output"]})
    item = pd.factorize(pairs["item"])[0]
    output = pd.factorize(pairs["output"])[0]
    _, first, index = np.unique(item * len(rows) + output, return_index=True, return_inverse=True)
    return index, pairs.iloc[first].reset_index(drop=True)
