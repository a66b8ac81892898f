"""Reports on tableaux that were made from forms, and on pairs of nonce words."""

import numpy as np
import pandas as pd

from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result

_SHOWN_TABLEAUX = 60
_SHOWN_ROWS = 500  # the tableau that passes this is the last
_SHOWN_CANDIDATES = 100
_READING = (
    "In an alignment, k>g is a change, t>∅ a deletion and ∅>e an insertion. Each tableau shows "
    "only the constraints that one of its candidates violates."
)
_BOUNDING = (
    "A candidate is harmonically bounded if no weights of 0 or more make it the one best. Either "
    "one rival does as well on every constraint and better on some, or several rivals together "
    "leave it no room. MaxEnt still gives it some probability, but never more than all its rivals."
)
_PMAP = (
    "Each change is tried alone. Markedness forces those that remove a violation, and faithfulness "
    "forbids those that add one. The command gcm turns these into priors."
)


def tableaux_sections(result: Result) -> list[Section]:
    candidates = result.tables["candidates"]
    count = candidates["tableau"].max()
    last = min(candidates["tableau"].head(_SHOWN_ROWS).max(), _SHOWN_TABLEAUX)
    violations = made_violations(result)
    parts: list[Part] = [_READING]
    for _, rows in candidates[candidates["tableau"] <= last].groupby("tableau"):
        parts.append(_tableau(result, rows, violations))
    if count > last:
        parts.append(
            f"These are the first {last} of {count:,}. See tableaux.csv and candidates.csv."
        )

    bounded = candidates[candidates["bounded_by"] != ""]
    bounded = bounded[["input", "output", "bounded_by"]].drop_duplicates()
    listed = Table(bounded, "candidates") if len(bounded) else "None is here."
    return [
        Section("Constraints", [Table(result.printed(), "constraints")]),
        Section("Tableaux", parts),
        Section("Harmonic bounding", [_BOUNDING, listed]),
        Section("Changes", [_PMAP, Table(result.tables["pmap"], "pmap")]),
    ]


def made_violations(result: Result) -> pd.DataFrame:
    """The last columns of the table `tableaux`, under the constraints' own names."""
    names = result.tables["constraints"]["constraint"].tolist()
    return result.tables["tableaux"].iloc[:, -len(names) :].set_axis(names, axis=1)


def stimuli_sections(result: Result) -> list[Section]:
    pairs: list[Part] = []
    for name, rows in result.tables["stimuli"].groupby("constraint", sort=False):
        pairs.append(Table(side_by_side(rows), "stimuli", str(name)))
    balance = Table(result.tables["balance"], "balance", "Penalties and neighbours are means.")
    return [Section("Pairs", pairs), Section("Balance", [balance])]


def side_by_side(stimuli: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair."""
    violators = stimuli[stimuli["role"] == "violator"].set_index("pair")
    controls = stimuli[stimuli["role"] == "control"].set_index("pair")
    table = pd.DataFrame({"violator": violators["word"], "control": controls["word"]})
    if "neighbours" in stimuli:
        counts = [role["neighbours"].astype(str) for role in (violators, controls)]
        table["neighbours"] = counts[0] + " and " + counts[1]
    if (controls["violations"] != "").any():
        table["both_violate"] = controls["violations"]
    return table.reset_index()


def _tableau(result: Result, candidates: pd.DataFrame, violations: pd.DataFrame) -> Table:
    shown = candidates.head(_SHOWN_CANDIDATES)
    made = result.tables["tableaux"].loc[shown.index]
    marks = violations.loc[shown.index]
    marks = marks.loc[:, marks.any()].replace(0, np.nan)
    columns = [shown[["output", "alignment"]], made.filter(["frequency", "rate"]), marks]
    if (shown["bounded_by"] != "").any():
        columns.append(shown[["bounded_by"]])

    labels = made.filter(["condition", "participant", "item"]).iloc[0]
    caption = ", ".join([f"/{shown['input'].iloc[0].strip('/')}/", *labels])
    if len(candidates) > len(shown):
        caption += f": the first {len(shown)} of {len(candidates):,} candidates"
    return Table(pd.concat(columns, axis=1), "tableaux", caption, labels=marks.columns)
