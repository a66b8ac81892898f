"""From weights, slopes and deviations to each outcome's probability. Fitting and predicting both go through here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon.effects import contribution
from bayesphon.model import static
from bayesphon.tableaux.family import Family
from bayesphon.tableaux.packing import Candidates

_CELLS = 500_000  # rows times draws in one piece


class Parameters(NamedTuple):
    """One value of everything that harmonies depend on; or in NumPy many, along a last axis of draws."""

    weights: Any  # [constraint], or [learner, constraint] if the design has learners
    slopes: Any = None  # [slope]
    deviations: tuple[Any, ...] = ()  # for each grouping [level, term], where the terms are the weights and slopes
    item_effects: Any = None  # [item candidate]

    def tempered(self, temperature: float) -> "Parameters":
        """Those that divide every harmony by a temperature."""
        return jax.tree.map(lambda values: values / temperature, self)


@register_dataclass
@dataclass(frozen=True)
class Rows:
    """What is known of each candidate besides its violations."""

    covariates: np.ndarray  # [row, slope]: the centred covariate times the violations of the slope's constraint
    profile: np.ndarray | None  # its row of the design's profiles
    levels: tuple[np.ndarray, ...]  # for each grouping
    item_candidate: np.ndarray | None
    learner: np.ndarray | None  # whose weights apply, if there are several populations


@register_dataclass
@dataclass(frozen=True)
class Design:
    candidates: Candidates
    rows: Rows
    profiles: np.ndarray | None  # [profile, term]: the distinct rows of `terms`, if a table by level of them is small
    family: Family = static()

    def terms(self) -> Any:
        """[row, term]: what the weights multiply, and then what the slopes do."""
        parts = [self.candidates.violations, self.rows.covariates]
        return self.rows.covariates.__array_namespace__().concat(parts, axis=1)

    def log_probabilities(self, parameters: Parameters) -> Any:
        """log P(outcome | input), with the parses of an outcome added."""
        rows = self.rows
        if parameters.weights.ndim == (1 if isinstance(parameters.weights, jax.Array) else 2):
            penalty = self.candidates.penalties(parameters.weights)
        else:
            assert rows.learner is not None
            penalty = contribution(parameters.weights, rows.learner, self.candidates.violations)
        if parameters.slopes is not None:
            penalty = penalty + rows.covariates @ parameters.slopes
        for deviations, level in zip(parameters.deviations, rows.levels, strict=False):
            penalty = penalty + self._deviation(deviations, level)
        if parameters.item_effects is not None:
            penalty = penalty - parameters.item_effects[rows.item_candidate]
        parses = self.family.log_probabilities(self.candidates, -penalty)
        return self.candidates.outcomes.logsumexp(parses)

    def _deviation(self, deviations: Any, level: np.ndarray) -> Any:
        if self.profiles is None:
            return contribution(deviations, level, self.terms())
        if deviations.ndim == 2:
            return (deviations @ self.profiles.T).ravel()[level * len(self.profiles) + self.rows.profile]
        present, index = np.unique(level, return_inverse=True)
        return (self.profiles @ deviations[present])[index, self.rows.profile]

    def pieces(self, parameters: Parameters) -> Iterator[tuple["Design", np.ndarray]]:
        """A few whole tableaux at a time, so that many draws fit in memory, with their [outcome, draw] log P."""
        cells = parameters.weights.shape[-1]
        if parameters.deviations or self.rows.learner is not None:
            cells *= self.candidates.violations.shape[1]
        starts = self.candidates.tableaux.starts
        cuts = starts[np.unique(starts // max(_CELLS // cells, 1), return_index=True)[1]]
        for span in map(slice, cuts, [*cuts[1:], None]):
            rows = jax.tree.map(lambda column, span=span: column[span], self.rows)
            piece = replace(self, candidates=self.candidates.part(span), rows=rows)
            yield piece, piece.log_probabilities(parameters)

    @property
    def outcome_tableau(self) -> np.ndarray:
        """Each outcome's tableau."""
        return self.candidates.tableaux.index[self.candidates.outcomes.starts]
