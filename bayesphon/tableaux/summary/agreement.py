"""Predicted against observed shares of candidates: as a result has them, and what they show."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted, suggestion
from bayesphon.results import Result
from bayesphon.results.comparison import Comparison
from bayesphon.results.parts import Drawing, PaperTable, Part, Section, Table, key_count
from bayesphon.results.prose import label
from bayesphon.tableaux.summary.cells import BY_KIND, BY_PREFERENCE, BY_PROBABILITY, BY_PROFILE

PREDICTIVE_RANGE = ["predictive_low", "predictive_high"]
_FIGURES = ["frequency", "observed", "se", "predicted", "low", "high", "without_item"]
_MISFIT = 0.05  # the check is conservative, so a true model fails less often than this
_WEAKNESSES = {
    "weights": "It could hardly fail, though: there are as many weights as shares to fit.",
    "items": (
        "It could hardly fail, though: most cells have one item, so misfit passes for a difference "
        "between items. Judge by their standard deviation."
    ),
}
DENSE = 300  # with more points than this, intervals would hide them
_PREDICTIVE = (
    "The check simulates the experiment again from each of many draws, with the same participants "
    "and new items, and asks how often the simulated cells lie as far from their predictions as "
    "the real ones do. Under 5% means that the model does not fit."
)


def best_hypothesis(result: Result) -> str | None:
    """Whose rows are judged, if the tables have rows for each of several hypotheses."""
    return result.ranked[0] if isinstance(result, Comparison) else None


def of_hypothesis(result: Result, name: str, hypothesis: str | None) -> pd.DataFrame | None:
    """A result's table, if it has it; and of a comparison's, the rows for one hypothesis."""
    table = result.tables.get(name)
    if table is None or hypothesis is None:
        return table
    return table[table["hypothesis"] == hypothesis].drop(columns="hypothesis")


def cells_of(result: Result, hypothesis: str | None = None, by: str | None = None) -> pd.DataFrame:
    """The result's own cells; or, given a column or lacking those, its predictions pooled."""
    cells = of_hypothesis(result, "cells", hypothesis)
    if cells is not None and by is None:
        return cells
    predictions = of_hypothesis(result, "predictions", hypothesis)
    assert predictions is not None
    return pooled(predictions, by or "input")


def pooled(predictions: pd.DataFrame, by: str) -> pd.DataFrame:
    """Cells of the observed candidates that share a condition, a label in `by` and an output."""
    seen = predictions.dropna(subset="observed")
    labels = [name for name in seen if name not in (*_FIGURES, *PREDICTIVE_RANGE, "output")]
    if by not in labels:
        raise InputError(
            f"The predictions have no column '{by}'. {suggestion(by, labels)} "
            "To pool by another column of the data, fit with --cells COLUMN (cells= in Python)."
        )
    if "without_item" in seen:  # it is the grammar that is being judged
        predicted = seen["without_item"].fillna(seen["predicted"])
        seen = seen.assign(predicted=predicted).drop(columns=PREDICTIVE_RANGE, errors="ignore")
    groups = [name for name in dict.fromkeys(["condition", by]) if name in seen]
    keys = [*groups, "output"]

    if seen.duplicated(keys).any():
        answers = _answers(seen, labels)
        weighted = seen[["observed", "predicted"]].mul(answers, axis=0)
        if "frequency" in seen:
            weighted["observed"] = seen["frequency"]
        cell = [seen[key] for key in keys]
        sums = weighted.assign(answers=answers).groupby(cell, sort=False).sum()
        seen = sums[["observed", "predicted"]].div(sums["answers"], axis=0).reset_index()
    group = seen.groupby(groups, sort=False).ngroup() + 1
    cells = seen.assign(pooled_by=by, group=group, label=seen[by].astype(str))
    kept = ["pooled_by", "group", "condition", "label", "output", "observed", "predicted"]
    return cells.filter([*kept, *PREDICTIVE_RANGE]).reset_index(drop=True)


def _answers(seen: pd.DataFrame, labels: list[str]) -> pd.Series:
    """How many answers each row's tableau has. Tableaux with the same labels share theirs."""
    if "frequency" not in seen:
        return pd.Series(1.0, seen.index)
    total = seen.groupby(labels)["frequency"].transform("sum")
    copies = seen.groupby([*labels, "output"])["output"].transform("size")
    return total / copies


def cell_names(cells: pd.DataFrame) -> pd.Series:
    """Such as "pak → pa", with "(+3)" if three more inputs have the same violations."""
    label = cells["label"]
    names = label.where(cells["output"] == "", label + " → " + cells["output"])
    if "inputs" not in cells:
        return names
    several = (cells["pooled_by"] == BY_PROFILE) & (cells["inputs"] > 1)
    return names.mask(several, names + (cells["inputs"] - 1).map(" (+{:.0f})".format))


def pooling(cells: pd.DataFrame, quoted: Callable[[str], str] = "'{}'".format) -> str:
    """What the answers are pooled by, in words. A user's column is quoted."""
    by = cells["pooled_by"].iloc[0]
    return by if by in (BY_PROFILE, BY_PROBABILITY, BY_KIND, BY_PREFERENCE, "input") else quoted(by)


def agreement(result: Result) -> list[str]:
    """Sentences on how well predictions match observations, and on whether the model fits."""
    if "predictions" not in result.tables:
        return []
    hypothesis = best_hypothesis(result)
    cells = cells_of(result, hypothesis)
    if cells.empty:
        return []
    gap = (cells["observed"] - cells["predicted"]).abs()
    worst = gap.round(9).idxmax()  # of two candidates, the first: it is the one that is drawn
    whose = "predictions" if hypothesis is None else f"the predictions of '{hypothesis}'"
    if "without_item" in result.tables["predictions"]:
        whose += " (without the items' own effects)"
    name = cell_names(cells)[worst]
    if "condition" in cells and cells["condition"].nunique() > 1:
        name += f" in the condition '{cells['condition'][worst]}'"
    misses = (
        f"With answers pooled by {pooling(cells)}, {whose} miss the observed shares by "
        f"{gap.mean():.3f} on average. The worst is {name}: observed "
        f"{cells['observed'][worst]:.2f}, predicted {cells['predicted'][worst]:.2f}."
    )
    return [misses, *_check_sentences(result, hypothesis)]


def _check_sentences(result: Result, hypothesis: str | None) -> list[str]:
    """The posterior predictive check. Of parts that were sampled alone, the worst is judged."""
    checks = of_hypothesis(result, "check", hypothesis)
    if checks is None or checks.empty:
        return []
    worst = checks.loc[checks["p"].idxmin()]
    strays = round(worst["p"] * worst["replications"])
    where = f" of the condition '{worst['condition']}', the worst," if len(checks) > 1 else ""
    figures = (
        f"in a posterior predictive check, {strays:,} of {worst['replications']:,} simulated "
        f"replications{where} miss the predictions as widely as the data do, and the data are "
        f"outside the 95% range in {checks['outside'].sum():,} of "
        f"{counted(checks['cells'].sum(), 'cell')}."
    )
    if worst["p"] < _MISFIT / len(checks):
        return [f"The model does not fit: {figures} A constraint may be missing."]
    weakness = _WEAKNESSES.get(worst["weak"], "")
    lead = "No misfit shows" if weakness else "The model fits these cells"
    return [f"{lead}: {figures} {weakness}".rstrip()]


def without_mirrors(cells: pd.DataFrame) -> pd.DataFrame:
    """Of one hypothesis' two cells that make up a whole, the first."""
    groups = cells.groupby(list(cells.filter(["condition", "group"])))
    is_pair = groups["group"].transform("size") == 2
    is_whole = np.isclose(groups["observed"].transform("sum"), 1)
    return cells[~(is_pair & is_whole & (groups.cumcount() == 1))]


def agreement_sections(result: Result) -> list[Section]:
    """Observed against predicted, with the cells and every candidate."""
    tables = result.tables
    if "predictions" not in tables:
        return []
    cells = cells_of(result, best_hypothesis(result))
    if cells.empty:
        shown = tables["predictions"].drop(columns=["frequency", "observed"], errors="ignore")
        return [Section("Predictions", [Table(shown, "predictions", "Every candidate", False)])]
    caption = _cell_caption(result, cells)
    parts: list[Part] = [Drawing("observed_against_predicted", caption, "observed-predicted")]
    if "check" in tables:
        parts.append(_PREDICTIVE)
    if "cells" in tables:
        shown = tables["cells"].drop(columns=["pooled_by", "group"])
        parts.append(Table(shown, "cells", "The cells"))
    parts.append(Table(tables["predictions"], "predictions", "Every candidate", True))
    return [Section("Observed and predicted", parts)]


def _cell_caption(result: Result, cells: pd.DataFrame) -> str:
    said = [f"Answers are pooled by {pooling(cells)}. A perfect grammar puts all on the line."]
    if "predictive_low" in cells and len(cells) <= DENSE:
        said.append("A bar is the 95% range that the model expects, so a cell fits if it crosses.")
    if "inputs" in cells and "profile" in pooling(cells) and (cells["inputs"] > 1).any():
        said.append("(+n) counts further inputs with the same violations.")
    if (cells.groupby(list(cells.filter(["condition", "group"]))).size() == 2).any():
        said.append("Of two candidates, only the first is drawn.")
    if "without_item" in result.tables["predictions"]:
        said.append("Items' own effects are left out.")
    return " ".join(said)


def check_methods(result: Result) -> list[str]:
    """The posterior predictive check, and of a comparison the best hypothesis'."""
    best = best_hypothesis(result)
    checks = of_hypothesis(result, "check", best)
    if checks is None or checks.empty:
        return []
    worst = checks.loc[checks["p"].idxmin()]
    floor = 1 / worst["replications"]
    p = f"p = {worst['p']:.2g}" if worst["p"] > 0 else f"p < {floor:.2g}"
    if len(checks) > 1:
        p += " in the worst condition"
    new_items = " with new items" if result.settings["variation"]["items"] else ""
    whose = "" if best is None else f" of {label(best)}"
    by = pooling(result.tables["cells"], label)
    weak = ", though with these cells the check has little power" if worst["weak"] else ""
    return [
        f"A posterior predictive check{whose} (Gelman, Meng & Stern 1996) set the answers, pooled "
        f"by {by} into {counted(checks['cells'].sum(), 'cell')}, against "
        f"{worst['replications']:,} simulated replications{new_items}, by a standardised "
        f"Freeman–Tukey discrepancy: {p}{weak}."
    ]


def cells_for_paper(table: pd.DataFrame) -> list[PaperTable]:
    """Unless each cell is one input's, which the tableaux show."""
    if "profile" in pooling(table) and (table["inputs"] == 1).all() and "learner" not in table:
        return []
    caption = f"Observed and predicted shares, with answers pooled by {pooling(table)}."
    if "profile" in pooling(table):
        caption += " (+n) counts further inputs with the same violations."
    if "learner" in table:
        caption = caption.replace("shares", "means")
        caption += " 'Learner' is the hypothesis' own prediction, for new people and new items."
        table = table.drop(columns="predicted").rename(
            columns={"observed_low": "low", "observed_high": "high"}
        )
    if "predictive_low" in table:
        caption += " The range is that of simulated replications."
    shown = table.assign(label=cell_names(table)).rename(columns={"label": "cell"})
    shown = shown.drop(columns=["pooled_by", "group", "inputs", "output"], errors="ignore")
    return [PaperTable("cells", caption, shown, keys=key_count(shown))]
