"""Convergence checks, through ArviZ (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesphon.model import Model

MAX_R_HAT = 1.01
MIN_ESS = 400
INTERVAL = (0.025, 0.975)


def summarise(model: Model, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Mean, sd, central 95% interval, R-hat and ESS (the lesser of bulk and tail) of [chain, draw, ...] arrays."""
    from arviz_stats.base import array_stats  # slow to import, and MAP fits do without it

    labels = [label for name, value in values.items() for label in model.labels(name, value.shape[2:])]
    sites = [name for name, value in values.items() for _ in range(value[0, 0].size)]
    draws = np.concatenate([value.reshape(*value.shape[:2], -1) for value in values.values()], axis=2)
    draws = np.moveaxis(draws, 2, 0).astype(float)
    flat = draws.reshape(len(draws), -1)
    # A constant has nothing to converge. Rounding noise around one does not count as variation.
    varies = ~(np.ptp(flat, axis=1) <= 1e-12 * np.abs(flat).max(axis=1))
    r_hat, ess = np.ones(len(draws)), np.full(len(draws), float(flat.shape[1]))
    if varies.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            r_hat[varies] = array_stats.rhat(draws[varies])
            bulk = array_stats.ess(draws[varies], method="bulk")
            ess[varies] = np.fmin(bulk, array_stats.ess(draws[varies], method="tail", prob=(0.05, 0.95)))
    low, high = np.quantile(flat, INTERVAL, axis=1)
    columns = {"mean": flat.mean(axis=1), "sd": flat.std(axis=1, ddof=1), "low": low, "high": high}
    return pd.DataFrame({"parameter": labels, "site": sites, **columns, "r_hat": r_hat, "ess": ess})


def unconverged(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that fail a check, worst first."""
    passed = (summary["r_hat"] <= MAX_R_HAT) & (summary["ess"] >= MIN_ESS)
    return summary[~passed].sort_values("ess")
