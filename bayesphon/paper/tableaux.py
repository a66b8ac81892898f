"""Tableaux as phonologists draw them: weights above, then violations, harmony and the shares."""

import numpy as np
import pandas as pd

from bayesphon.paper.layout import PaperTable
from bayesphon.report.forms import made_violations
from bayesphon.results import Result
from bayesphon.tableaux.analyses.agreement import is_experiment, pooled
from bayesphon.tableaux.analyses.cells import KEPT_TABLEAUX, violation_column
from bayesphon.tableaux.analyses.description import family_of
from bayesphon.tableaux.analyses.fit import Fit
from bayesphon.tableaux.model.family import MAXENT

_ALL_SHOWN = 12  # with more constraints, those that no candidate violates are left out
_FIGURES = ["frequency", "observed", "predicted", "typical"]
_LABELS = ["condition", "input", "output", "hidden"]
_HARMONY = "Weights are above, and harmony is minus the weighted sum of violations."
_NO_VIOLATIONS = (
    "Observed and predicted shares. This result was saved without its violations, so fit it again "
    "for whole tableaux."
)


def drawn_tableaux(result: Result) -> list[PaperTable]:
    """One table for each set of weights that the result has."""
    tables = result.tables
    if result.kind == "tableaux":
        return [_unweighted(result)]
    if "pooled_tableaux" not in tables:
        has_shares = "predictions" in tables and not is_experiment(result)  # words have no tableaux
        return [_shares(tables["predictions"])] if has_shares else []
    rows = tables["pooled_tableaux"]
    if result.kind != "comparison":
        return [_tableaux("tableaux", _caption(result, rows), rows, _weights(result))]

    sets = [name for name in ("hypothesis", "condition") if name in tables["weights"]]
    candidates = dict(list(rows.groupby(sets, sort=False)))
    found = []
    for count, (key, weights) in enumerate(tables["weights"].groupby(sets, sort=False), 1):
        own = candidates.get(key)
        if own is None:  # its tableaux are past those that were kept
            continue
        whose = ", in the condition ".join(f"'{name}'" for name in key)
        caption = _caption(result, own, f" under {whose}")
        by_name = weights.set_index("constraint")["weight"]
        found.append(_tableaux(f"tableaux-{count}", caption, own.drop(columns=sets), by_name))
    return found


def _weights(result: Result) -> pd.Series:
    """Those that the predictions were made with, by constraint."""
    if result.kind == "prediction" and result.posterior is not None:
        return result.posterior["posterior/weight"].mean(["chain", "draw"]).to_series()
    if isinstance(result, Fit) and result.posterior is not None:
        result.check_unedited()
    weights = result.tables["weights"].set_index("constraint")["weight"]
    return weights / result.settings.get("temperature", 1)


def _caption(result: Result, rows: pd.DataFrame, whose: str = "") -> str:
    said = [f"Tableaux{whose}.", _HARMONY]
    if result.kind == "prediction" and result.posterior is not None:
        said.append("The weights are the speakers', after the temperature and any shifts.")
    elif result.settings.get("temperature", 1) != 1:
        said.append("The weights are divided by the temperature.")
    if family_of(result) != MAXENT:
        said.append(f"Probabilities are those of {family_of(result).title}.")
    if "low" in result.tables["weights"]:
        said.append("Weights and predictions are posterior means.")
    if "typical" in rows:
        said.append(
            "'Predicted' is the mean over the trials, with their own participants and covariates; "
            "'typical' is for the weights above."
        )
    if result.settings.get("variation", {}).get("items"):
        said.append("Items' own effects are left out.")
    if "learner" in result.settings and "frequency" in rows:
        said.append("Predictions include guessing.")
    if "hidden" in rows:
        said.append("The shares are of outputs, with their hidden parses added up.")
    inputs = result.tables["predictions"]["input"].nunique()
    if rows["tableau"].max() >= KEPT_TABLEAUX or (not whose and inputs > rows["input"].nunique()):
        said.append("Only the first tableaux are drawn.")
    return " ".join(said)


def _tableaux(name: str, caption: str, rows: pd.DataFrame, weights: pd.Series) -> PaperTable:
    violations = rows[list(map(violation_column, weights.index))].set_axis(weights.index, axis=1)
    figures = rows.filter(_FIGURES)
    if figures["observed"].isna().all():
        figures = figures.drop(columns=["frequency", "observed"], errors="ignore")
    if "hidden" in rows:
        figures = figures.mask(rows.duplicated(["tableau", "output"]), axis=0)
    figures.insert(0, "harmony", 0 - violations.to_numpy() @ weights.to_numpy())
    return _drawn(name, caption, rows, violations, figures, weights)


def _unweighted(result: Result) -> PaperTable:
    made = result.tables["tableaux"]
    violations = made_violations(result)
    own = made.iloc[:, : -violations.shape[1]]
    rows = own.assign(tableau=result.tables["candidates"]["tableau"])
    figures = own.filter(["frequency", "rate"])
    figures = figures.loc[:, figures.any()]
    return _drawn("tableaux", "Each candidate's violations.", rows, violations, figures)


def _drawn(
    name: str,
    caption: str,
    rows: pd.DataFrame,
    violations: pd.DataFrame,
    figures: pd.DataFrame,
    weights: pd.Series | None = None,
) -> PaperTable:
    is_first = rows["tableau"] != rows["tableau"].shift()
    labels = rows.filter(_LABELS).rename(columns={"output": "candidate", "hidden": "parse"})
    for column in labels.columns.intersection(["condition", "input"]):
        labels[column] = labels[column].where(is_first, "")
    if violations.shape[1] > _ALL_SHOWN and not violations.any().all():
        violations = violations.loc[:, violations.any()]
        caption += " Constraints that no candidate violates are left out."
    marks = violations.astype(float).replace(0, np.nan)

    keys = labels.shape[1]
    places = range(keys, keys + marks.shape[1])
    above = {} if weights is None else dict(zip(places, weights[marks.columns], strict=True))
    values = pd.concat([labels, marks, figures], axis=1)
    return PaperTable(name, caption, values, places, above, set(np.flatnonzero(is_first)), keys)


def _shares(predictions: pd.DataFrame) -> PaperTable:
    """For a result of format 1."""
    if predictions["observed"].isna().all():
        shares = predictions.drop(columns=["frequency", "observed"], errors="ignore")
    elif "hypothesis" in predictions:
        each = predictions.groupby("hypothesis", sort=False)
        shares = each.apply(pooled, "input", include_groups=False).reset_index(0)
    else:
        shares = pooled(predictions, "input")
    shares = shares.drop(columns=["pooled_by", "group"], errors="ignore")
    return PaperTable("tableaux", _NO_VIOLATIONS, shares.rename(columns={"label": "input"}))
