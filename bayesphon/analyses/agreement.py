"""Predicted against observed shares of candidates."""

import numpy as np
import pandas as pd

from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.prediction import outcome_log_probabilities, probability_summary


def log_likelihood_at(tableaux: Tableaux, weights: np.ndarray, group: np.ndarray | None = None) -> float:
    return float(tableaux.frequency @ outcome_log_probabilities(tableaux, weights[None], group)[:, 0])


def predictions(tableaux: Tableaux, weights: np.ndarray, group: np.ndarray | None = None) -> pd.DataFrame:
    """Observed against predicted shares, with intervals if there are several draws."""
    columns = probability_summary(tableaux, weights, INTERVAL if len(weights) > 1 else (), group).T
    return tableaux.outcomes().assign(**dict(zip(("predicted", "low", "high"), columns, strict=False)))


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Predictions with each input's trials and participants added up, and unobserved candidates left out."""
    seen = table.dropna(subset="observed")
    keys = [name for name in ("condition", "input", "output") if name in seen]
    if "frequency" not in seen or not seen.duplicated(keys).any():
        return seen
    labels = list(seen.columns[: seen.columns.get_loc("output")])
    trials = [seen[name] for name in labels]
    responses = seen.groupby(trials)["frequency"].transform("sum") / seen.groupby([*trials, "output"])[
        "output"
    ].transform("size")
    sums = (
        seen.assign(predicted=seen["predicted"] * responses).groupby(keys, sort=False)[["frequency", "predicted"]].sum()
    )
    shares = sums / sums.groupby(level=keys[:-1]).transform("sum")
    return shares.rename(columns={"frequency": "observed"}).reset_index()


def agreement(table: pd.DataFrame) -> list[str]:
    """A sentence on how well predictions match observations."""
    seen = pooled(table)
    if seen.empty:
        return []
    gap = (seen["observed"] - seen["predicted"]).abs()
    worst = seen.loc[gap.idxmax()]
    return [
        f"Predictions miss the observed shares by {gap.mean():.3f} on average. The worst is {worst['input']} → "
        f"{worst['output']}: observed {worst['observed']:.2f}, predicted {worst['predicted']:.2f}."
    ]
