"""Model evidence, and hypotheses ranked by it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesphon.errors import InputError, listing


@dataclass(frozen=True)
class Evidence:
    """How well a model predicted its data.

    Attributes:
        log_evidence: The log marginal likelihood.
        se: Its Monte Carlo standard error.
        observations: A fingerprint of the data that it is about.
    """

    log_evidence: float
    se: float
    observations: str

    def __repr__(self) -> str:
        return f"log evidence {self.log_evidence:.3f} ± {self.se:.3f}"


def rank(evidences: Mapping[str, Evidence]) -> pd.DataFrame:
    """Compare hypotheses about the same data by their evidence.

    Args:
        evidences: Each hypothesis's `Posterior.evidence()`, by its name.

    Returns:
        A DataFrame with a row for each `hypothesis`, from best to worst: its `log_evidence` and
        `log_evidence_se`, its `log_bayes_factor` against the best, and its `probability` from even
        odds.

    Raises:
        InputError: There are none, or they were fitted to different observations.
    """
    if not evidences:
        raise InputError("There are no hypotheses to rank. Give the evidence of at least one.")
    first = next(iter(evidences))
    observations = evidences[first].observations
    others = [name for name, evidence in evidences.items() if evidence.observations != observations]
    if others:
        raise InputError(
            f"{listing(others)} and '{first}' were fitted to different observations, so their "
            "evidence cannot be compared. Fit every hypothesis to the same data. If they are the "
            "same, and enter through different `numpyro.factor`s, give each model one name for "
            "them: Model(function, observations='my data')."
        )
    values = np.array([evidence.log_evidence for evidence in evidences.values()])
    columns = {
        "hypothesis": list(evidences),
        "log_evidence": values,
        "log_evidence_se": [evidence.se for evidence in evidences.values()],
        "log_bayes_factor": values - values.max(),
        "probability": softmax(values),
    }
    table = pd.DataFrame(columns)
    return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)
