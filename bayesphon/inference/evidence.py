"""Model evidence, and hypotheses ranked by it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesphon.errors import InputError, listing


@dataclass(frozen=True)
class Evidence:
    """A log marginal likelihood, its Monte Carlo standard error, and a fingerprint of the data it is about."""

    log_evidence: float
    se: float
    observations: str

    def __repr__(self) -> str:
        return f"log evidence {self.log_evidence:.3f} ± {self.se:.3f}"


def rank(evidences: Mapping[str, Evidence]) -> pd.DataFrame:
    """Hypotheses from best to worst, with log Bayes factors against the best, and probabilities from even odds."""
    first = next(iter(evidences))
    if others := [name for name, e in evidences.items() if e.observations != evidences[first].observations]:
        raise InputError(
            f"{listing(others)} and '{first}' were fitted to different observations, so their evidence cannot be "
            "compared. Fit every hypothesis to the same data. If they are the same, and enter through different "
            "`numpyro.factor`s, give each model one name for them: Model(function, observations='my data')."
        )
    values = np.array([evidence.log_evidence for evidence in evidences.values()])
    table = {
        "hypothesis": list(evidences),
        "log_evidence": values,
        "log_evidence_se": [evidence.se for evidence in evidences.values()],
        "log_bayes_factor": values - values.max(),
        "probability": softmax(values),
    }
    return pd.DataFrame(table).sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)
