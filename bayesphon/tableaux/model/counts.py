"""Observed counts, and the distribution that they have around a grammar's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import numpyro
from jax.tree_util import register_dataclass

from bayesphon.kit.effects import sample_spreads
from bayesphon.kit.responses import Choices, Menus, VaryingChoices
from bayesphon.tableaux.variation import Variation


@register_dataclass
@dataclass(frozen=True)
class Counts:
    """Independent answers; or, with `repeated`, answers from each tableau's own rates."""

    counts: np.ndarray  # [outcome]
    menus: Menus
    repeated: np.ndarray | None  # the outcomes whose counts can be other than 0 and 1

    @classmethod
    def of(
        cls,
        tableau: np.ndarray,
        counts: np.ndarray,
        variation: Variation,
        whole: np.ndarray | None = None,
    ) -> "Counts":
        """Counts that are part of the `whole` data get its shapes, so refits compile nothing."""
        repeated = None
        if variation.dirichlet:
            single = np.isin(counts, (0, 1)) & np.isin(counts if whole is None else whole, (0, 1))
            repeated = np.flatnonzero(~single)
        return cls(counts, Menus.of(tableau, counts), repeated)

    def sample_noise(self) -> dict[str, jax.Array]:
        """Inside a NumPyro model: the distribution's own sites."""
        if self.repeated is None:
            return {}
        return {"item_spread": numpyro.deterministic("item_spread", sample_spreads("item", 1)[0])}

    def distribution(self, log_p: Any, sites: Mapping[str, Any]) -> Choices:
        """From [..., outcome] log probabilities, and the sites with the same leading axes."""
        if self.repeated is None:
            return Choices(self.menus, log_p)
        return VaryingChoices(self.menus, log_p, sites["item_spread"], self.repeated)
