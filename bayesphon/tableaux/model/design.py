"""From weights, slopes and deviations to each outcome's probability.

Fitting and predicting both go through here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon.kit.effects import contribution
from bayesphon.kit.model import static
from bayesphon.tableaux.indexing import first_of_each
from bayesphon.tableaux.model.family import Family, Harmonic
from bayesphon.tableaux.model.packing import Candidates

_CELLS = 500_000  # rows times draws in one piece


class Parameters(NamedTuple):
    """One value of all that harmonies depend on; or in NumPy many, along a last axis of draws."""

    weights: Any  # [constraint]
    slopes: Any = None  # [slope]
    deviations: tuple[Any, ...] = ()  # for each grouping [level, term]: weights, then slopes
    item_effects: Any = None  # [item candidate]

    def tempered(self, temperature: float) -> "Parameters":
        """Those that divide every harmony by a temperature."""
        return jax.tree.map(lambda values: values / temperature, self)


@register_dataclass
@dataclass(frozen=True)
class Rows:
    """What is known of each candidate besides its violations."""

    covariates: np.ndarray  # [row, slope]: the centred covariate times its constraint's violations
    profile: np.ndarray | None  # its row of the design's profiles
    levels: tuple[np.ndarray, ...]  # for each grouping
    item_candidate: np.ndarray | None


@register_dataclass
@dataclass(frozen=True)
class Design:
    """Tableaux as numbers alone, which JAX can take as an argument."""

    candidates: Candidates
    rows: Rows
    # [profile, term]: the distinct rows of `terms`, if a table of them by level is small.
    profiles: np.ndarray | None
    family: Family = static()

    def terms(self) -> Any:
        """[row, term]: what the weights multiply, and then what the slopes do."""
        parts = [self.candidates.violations, self.rows.covariates]
        xp = self.rows.covariates.__array_namespace__()  # NumPy or JAX
        return xp.concat(parts, axis=1)

    def log_probabilities(self, parameters: Parameters) -> Any:
        """log P(outcome | input), with the parses of an outcome added."""
        return self.candidates.outcomes.logsumexp(self.family.of_rows(self, parameters))

    def harmonies(self, parameters: Parameters) -> Any:
        """Each row's."""
        rows = self.rows
        penalty = self.candidates.penalties(parameters.weights)
        if parameters.slopes is not None:
            penalty = penalty + rows.covariates @ parameters.slopes
        for deviations, level in zip(parameters.deviations, rows.levels, strict=False):
            penalty = penalty + self._deviation(deviations, level)
        if parameters.item_effects is not None:
            penalty = penalty - parameters.item_effects[rows.item_candidate]
        return -penalty

    def own_weights(self, parameters: Parameters) -> Any:
        """[row, constraint] weights, or one row if all share them. The slopes must be none."""
        weights = parameters.weights[None]
        for deviations, level in zip(parameters.deviations, self.rows.levels, strict=False):
            weights = weights + deviations[level]
        return weights

    def from_harmonies(self, harmony: Any) -> Any:
        """The outcomes' log probabilities, from each row's harmony."""
        assert isinstance(self.family, Harmonic)
        parses = self.family.of_harmonies(self.candidates, harmony)
        return self.candidates.outcomes.logsumexp(parses)

    def bare(self) -> "Design":
        """Only what `from_harmonies` needs."""
        rows = Rows(self.rows.covariates[:0], profile=None, levels=(), item_candidate=None)
        return replace(self, rows=rows, profiles=None)

    def _deviation(self, deviations: Any, level: np.ndarray) -> Any:
        """What one grouping's deviations add to each row's penalty."""
        if self.profiles is None:
            return contribution(deviations, level, self.terms())
        if deviations.ndim == 2:
            table = (deviations @ self.profiles.T).ravel()  # [level, profile], flattened
            return table[level * len(self.profiles) + self.rows.profile]
        # With many draws, the table is made only for the levels in this piece.
        present, index = np.unique(level, return_inverse=True)
        table = self.profiles @ deviations[present]  # [level, profile, draw]
        return table[index, self.rows.profile]

    def pieces(self, parameters: Parameters) -> Iterator[tuple["Design", np.ndarray]]:
        """A few whole tableaux at a time, with their [outcome, draw] log probabilities.

        That way many draws fit in memory.
        """
        cells_a_row = parameters.weights.shape[-1]
        if parameters.deviations:
            cells_a_row *= self.candidates.violations.shape[1]
        rows_a_piece = max(_CELLS // cells_a_row, 1)
        starts = self.candidates.tableaux.starts
        cuts = starts[first_of_each(starts // rows_a_piece)]
        for start, stop in zip(cuts, [*cuts[1:], None], strict=True):
            piece = self._part(slice(start, stop))
            yield piece, piece.log_probabilities(parameters)

    def _part(self, span: slice) -> "Design":
        rows = jax.tree.map(lambda column: column[span], self.rows)
        return replace(self, candidates=self.candidates.part(span), rows=rows)

    @property
    def outcome_tableau(self) -> np.ndarray:
        """Each outcome's tableau."""
        return self.candidates.tableaux.index[self.candidates.outcomes.starts]
