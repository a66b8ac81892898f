"""Predicted against observed shares of candidates."""

import pandas as pd


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Predictions with each input's trials and participants added up, and unobserved candidates left out."""
    seen = table.dropna(subset="observed")
    if "without_item" in seen:  # it is the grammar that is being judged
        intervals = ["low", "high"]
        seen = seen.assign(predicted=seen["without_item"].fillna(seen["predicted"])).drop(columns=intervals)
    keys = [name for name in ("condition", "input", "output") if name in seen]
    if "frequency" not in seen or not seen.duplicated(keys).any():
        return seen
    labels = list(seen.columns[: seen.columns.get_loc("output")])
    trials = [seen[name] for name in labels]
    responses = seen.groupby(trials)["frequency"].transform("sum")
    responses /= seen.groupby([*trials, "output"])["output"].transform("size")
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
    whose = "Without the items' own effects, predictions" if "without_item" in table else "Predictions"
    return [
        f"{whose} miss the observed shares by {gap.mean():.3f} on average. The worst is {worst['input']} → "
        f"{worst['output']}: observed {worst['observed']:.2f}, predicted {worst['predicted']:.2f}."
    ]
