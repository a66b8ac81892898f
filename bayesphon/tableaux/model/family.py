"""Families of grammar: how candidates' harmonies become probabilities."""

from dataclasses import dataclass
from typing import Any, Protocol

from bayesphon.errors import check_choice
from bayesphon.tableaux.model.noisy import NoisyHG
from bayesphon.tableaux.model.packing import Candidates


class Family(Protocol):
    """All that a new family has to give, since everything else is shared. It must be hashable."""

    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...

    def prepared(self, candidates: Candidates) -> Candidates:
        """The candidates, with anything that the family works out from their violations alone."""

    def log_probabilities(self, candidates: Candidates, harmony: Any) -> Any:
        """log P(row | input), from a JAX vector of harmonies or a NumPy [row, draw] array."""


@dataclass(frozen=True)
class MaxEnt:
    """P(row | input) ∝ exp(harmony) (Goldwater and Johnson 2003)."""

    name: str = "maxent"
    title: str = "MaxEnt"

    def prepared(self, candidates: Candidates) -> Candidates:
        return candidates

    def log_probabilities(self, candidates: Candidates, harmony: Any) -> Any:
        tableaux = candidates.tableaux
        return harmony - tableaux.repeated(tableaux.logsumexp(harmony))


MAXENT = MaxEnt()
FAMILIES: dict[str, Family] = {MAXENT.name: MAXENT, NoisyHG.name: NoisyHG()}


def as_family(family: str | Family) -> Family:
    """A family, from itself or its name."""
    if hasattr(family, "log_probabilities") and not isinstance(family, str):
        return family
    check_choice("family", str(family), FAMILIES)
    return FAMILIES[str(family)]
