"""Model evidence by bridge sampling (Meng and Wong 1996), with its error (Frühwirth-Schnatter 2004)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from bayesphon.errors import InputError, listing
from bayesphon.inference.nuts import Draws, Metric
from bayesphon.inference.proposal import Mixture, fit_mixture
from bayesphon.inference.space import Space, evaluate

_PRECISE = 0.1
MAX_ERROR = 0.5  # in nats; past this the error estimate itself cannot be trusted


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
            "compared. Fit every hypothesis to the same data."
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


def bridge(
    space: Space, metric: Metric, draws: Draws, mode: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The log evidence and its error, which is infinite if the estimate failed.

    One half of each chain shapes the proposal, and the other is bridged. If that is imprecise, they also swap.
    """
    first, second = slice(draws.x.shape[1] // 2), slice(draws.x.shape[1] // 2, None)
    estimates = []
    for shaping, bridged in ((first, second), (second, first)):
        parts = (np.concatenate(array[:, shaping].swapaxes(0, 1)) for array in (draws.x, draws.score, mode))
        proposal = fit_mixture(space, metric, *parts)
        estimates.append(_bridge(space, proposal, draws.x[:, bridged], draws.log_density[:, bridged], rng))
        if estimates[0][1] < _PRECISE:
            return estimates[0]
    (a, a_error), (b, b_error) = estimates
    return (a + b) / 2, max(float(np.hypot(a_error, b_error)), abs(a - b)) / 2


def _bridge(
    space: Space, proposal: Mixture, x: np.ndarray, log_density: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    from arviz_stats.base import array_stats  # slow to import, and MAP fits do without it

    chains, x = len(x), x.reshape(-1, space.size)
    at_draws = log_density.ravel() - proposal.log_density(x)
    y = proposal.sample(2 * len(x), rng)
    at_proposals = np.nan_to_num(evaluate(space, y)[0] - proposal.log_density(y), nan=-np.inf, neginf=-np.inf)

    odds = np.log(len(x) / len(y))
    estimate = float(np.median(at_draws))
    for _ in range(1000):
        # The optimal bridge, written as each point's probability of belonging to the other sample.
        up = -np.logaddexp(0, estimate - odds - at_proposals)
        down = -np.logaddexp(0, at_draws + odds - estimate)
        change = logsumexp(up) - logsumexp(down)
        estimate += change
        if not abs(change) > 1e-10:
            break
    from_proposals, from_draws = expit(at_proposals + odds - estimate), expit(estimate - odds - at_draws)
    with np.errstate(divide="ignore", invalid="ignore"):
        effective = np.fmin(array_stats.ess(from_draws.reshape(chains, -1), method="mean"), len(x))
        error = np.sqrt(
            from_proposals.var() / from_proposals.mean() ** 2 / len(y)
            + from_draws.var() / from_draws.mean() ** 2 / effective
        )
    return (float(estimate), float(error)) if np.isfinite(error) and abs(change) < 1e-6 else (0.0, np.inf)
