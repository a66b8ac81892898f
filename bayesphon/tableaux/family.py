"""Families of grammar: how candidates' harmonies become probabilities."""

from dataclasses import dataclass
from typing import Any, Protocol

from bayesphon.tableaux.packing import Candidates


class Family(Protocol):
    """Everything else is shared between families, so this is all that a new one has to give. It must be hashable."""

    @property
    def name(self) -> str: ...

    def log_probabilities(self, candidates: Candidates, harmony: Any) -> Any:
        """log P(row | input), from a JAX vector of harmonies or a NumPy [row, draw] array."""


@dataclass(frozen=True)
class MaxEnt:
    """P(row | input) ∝ exp(harmony) (Goldwater and Johnson 2003)."""

    name: str = "maxent"

    def log_probabilities(self, candidates: Candidates, harmony: Any) -> Any:
        tableaux = candidates.tableaux
        return harmony - tableaux.repeated(tableaux.logsumexp(harmony))


MAXENT = MaxEnt()
FAMILIES: dict[str, Family] = {MAXENT.name: MAXENT}
