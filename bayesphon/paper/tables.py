"""Which of a result's tables a paper would show, and under what captions."""

import pandas as pd

from bayesphon.paper.layout import PaperTable
from bayesphon.paper.tableaux import drawn_tableaux
from bayesphon.phonotactics.analyses.chart import ChartResult
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.report.choices import EVIDENCE
from bayesphon.report.forms import side_by_side
from bayesphon.report.phonotactics import printed_chart
from bayesphon.results import Result
from bayesphon.results.comparison import priors_side_by_side, sensitivity_grid
from bayesphon.tableaux.analyses.agreement import cell_names, pooling

# A table that this module does not know is a user's own, and is shown under its name.
_CAPTIONS = {
    "combinations": "The sums that the data identify.",
    "slopes": "The change in each weight for one unit of a covariate.",
    "spreads": "Standard deviations between participants, and between items.",
    "comparison": "Hypotheses ranked by evidence. Log Bayes factors are against the best.",
    "conditions": "The conditions. A log evidence is that of the condition on its own.",
    "bias": "How many times wider each group's sigma is than the first prior has it: medians.",
    "apart": "Hypotheses ranked by evidence, if no conditions share their exposure or noise.",
    "sensitivity": "Log Bayes factors against the best hypothesis, under other assumptions.",
    "priors": "The priors on the weights.",
    "parameters": "The model's other parameters.",
    "learner": "The parameters under a bias in the learner.",
    "shifts": "How much more weight speakers give each constraint than the grammar does.",
    "group_shifts": "The shift of each group of constraints.",
    "needed": "The evidence for each constraint: the whole grammar against the grammar without it.",
    "validation": "Cross-validated log predictive density (elpd), and differences from the best.",
    "plan": "How often simulated experiments pick the true hypothesis.",
    "similarities": "Each stimulus's similarity to each response, and the response's share.",
    "tests": "Likelihood-ratio tests of single constraints.",
    "tiers": "The tiers that were found.",
    "evaluation": "The grammar and its baselines, with bootstrap intervals.",
    "differences": "The grammar less each baseline, on the same resamples.",
    "scores": "Each word's penalty, and its log probability given its length.",
    "factors": "Hobbling factors.",
    "constraints": "The constraints.",
    "segments": "The segments, with the number of words that have each.",
    "stimuli": "Nonce words that violate a constraint, and their controls.",
    "balance": "How the violators and the controls match. Penalties and neighbours are means.",
    "modes": "The weights at each mode.",
    "words": "The words.",
}
_LEFT_OUT = (
    *("predictions", "pooled_tableaux", "tableaux", "candidates"),  # these are drawn as tableaux
    *("check", "diagnostics"),  # the methods paragraph has these
    *("item_effects", "effects", "units", "history", "exceptions", "lengths", "heldout"),
    *("violations", "pmap", "curves"),
)
_WORKINGS = ["sd", "r_hat", "ess", "family", "expected_before", "predicted_low", "predicted_high"]
_WIDTHS = "'Narrower' and 'wider' are log Bayes factors under other widths of its prior."
_CRITERIA = "Information criteria and likelihood ratios, at the pooled maximum likelihood."
_DEPENDENT = "They assume independent answers, which these are not."
_UNIDENTIFIED = "A weight that is not identified takes its value from the prior."


def paper_tables(result: Result) -> list[PaperTable]:
    """In the result's own order, and then the tableaux."""
    if result.kind == "result":  # a program may have put anything under any name
        return [_as_it_is(name, table) for name, table in result.tables.items() if len(table)]
    found = []
    for name, table in result.tables.items():
        if name not in _LEFT_OUT and not name.startswith("group_weights") and len(table):
            found += _arranged(result, name, table)
    if isinstance(result, ChartResult):
        chart = printed_chart(result).reset_index()
        found.insert(0, PaperTable("features", "The feature chart.", chart, range(chart.shape[1])))
    return found + drawn_tableaux(result)


def _arranged(result: Result, name: str, table: pd.DataFrame) -> list[PaperTable]:
    if name == "weights":
        return [_weights(result, table)]
    if name == "cells":
        return _cells(table)
    if name == "comparison" and result.kind == "selection":
        return _grammars(result, table)
    caption = _CAPTIONS.get(name)
    if caption is None:
        return [_as_it_is(name, table)]
    if name == "sensitivity":
        return [_wide(name, caption, sensitivity_grid(result).reset_index(allow_duplicates=True))]
    if name == "priors" and "hypothesis" in table:
        return [_wide(name, caption, priors_side_by_side(table))]
    if name == "priors" and "weights" in result.tables:  # which has them
        return []
    if name == "needed":
        table = result.printed()
        if "narrower" in table:
            caption += f" {_WIDTHS}"
    if name == "stimuli":
        pairs = table.groupby("constraint", sort=False).apply(side_by_side, include_groups=False)
        table = pairs.reset_index(0).fillna("")
    return [PaperTable(name, caption, _tidy(table), keys=_keys(table))]


def _as_it_is(name: str, table: pd.DataFrame) -> PaperTable:
    caption = f"{name.replace('_', ' ').capitalize()}."
    return PaperTable(name, caption, table, range(table.shape[1]))


def _weights(result: Result, table: pd.DataFrame) -> PaperTable:
    table = _tidy(table)
    said = ["Constraint weights: posterior means." if "low" in table else "Constraint weights."]
    if result.kind == "prediction":
        said.append("They are those of the grammar that was applied.")
    if "prior" in table and table["prior"].nunique() == 1:
        said.append(f"The prior on each is {table['prior'].iloc[0]}.")
        table = table.drop(columns=["prior", "sigma"], errors="ignore")
    elif "sigma" in table:
        said.append("Sigma is the standard deviation of each one's half-normal prior.")
        table = table.drop(columns="prior")
    if "identified" in table:
        said.append(_UNIDENTIFIED)
    if "expected" in table:
        said.append("Observed and expected are violations in the lexicon.")
    return PaperTable("weights", " ".join(said), table, keys=_keys(table))


def _grammars(result: Result, table: pd.DataFrame) -> list[PaperTable]:
    criteria = _tidy(table.drop(columns=EVIDENCE, errors="ignore"))
    caption = f"{_CRITERIA} {_DEPENDENT}" if result.facts.get("dependence") else _CRITERIA
    found = [PaperTable("criteria", caption, criteria)]
    if "log_evidence" in table:
        ranking = table[["hypothesis", *EVIDENCE]]
        found.insert(0, PaperTable("comparison", _CAPTIONS["comparison"], ranking))
    return found


def _cells(table: pd.DataFrame) -> list[PaperTable]:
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
    return [PaperTable("cells", caption, shown, keys=_keys(shown))]


def _wide(name: str, caption: str, table: pd.DataFrame) -> PaperTable:
    return PaperTable(name, caption, table, range(1, table.shape[1]))


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Without the sampler's workings, and columns that say nothing."""
    table = table.drop(columns=_WORKINGS, errors="ignore")
    silent = [name for name, column in table.items() if (column.isna() | (column == "")).all()]
    for name, usual in {"identified": "yes", "tier": DEFAULT_TIER}.items():
        if name in table and (table[name] == usual).all():
            silent.append(name)
    return table.drop(columns=silent)


def _keys(table: pd.DataFrame) -> int:
    """The leading columns that say which row is which: at most two."""
    is_text = [dtype.kind not in "fiu" for dtype in table.dtypes[:2]]
    return 2 if is_text == [True, True] else 1
