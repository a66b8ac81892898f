"""Reports on tableaux that were made from forms, and on pairs of nonce words."""

import pandas as pd

from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result

_SHOWN_TABLEAUX = 60
_SHOWN_ROWS = 500  # the tableau that passes this is the last
_SHOWN_CANDIDATES = 100
_READING = (
    "In an alignment, k>g is a change, t>∅ a deletion and ∅>e an insertion. Each tableau shows only the constraints "
    "that one of its candidates violates."
)
_BOUNDING = (
    "A candidate is harmonically bounded if no weights of 0 or more make it the one best. Either one rival does as "
    "well on every constraint and better on some, or several rivals together leave it no room. MaxEnt still gives it "
    "some probability, but never more than all its rivals."
)
_PMAP = (
    "Each change is tried alone. Markedness forces those that remove a violation, and faithfulness forbids those "
    "that add one. The command gcm turns these into priors."
)


def tableaux_sections(result: Result) -> list[Section]:
    tables = result.tables
    candidates = tables["candidates"]
    names = tables["constraints"]["constraint"].tolist()
    whole = tables["tableaux"]
    violations = whole.iloc[:, -len(names) :].set_axis(names, axis=1)
    labels = whole.filter(["condition", "participant", "item"])
    parts: list[Part] = [_READING]
    last = min(candidates["tableau"].head(_SHOWN_ROWS).max(), _SHOWN_TABLEAUX)
    for _, rows in candidates[candidates["tableau"] <= last].groupby("tableau"):
        shown = rows.index[:_SHOWN_CANDIDATES]
        marks = violations.loc[shown].loc[:, lambda table: table.any()].replace(0, float("nan"))
        observed = whole.filter(["frequency", "rate"]).loc[shown]
        bounded = rows.loc[shown, ["bounded_by"]].loc[:, lambda table: (table != "").any()]
        table = pd.concat([rows.loc[shown, ["output", "alignment"]], observed, marks, bounded], axis=1)
        caption = ", ".join([f"/{rows['input'].iloc[0].strip('/')}/", *labels.loc[shown[0]]])
        caption += f": the first {len(shown)} of {len(rows):,} candidates" * (len(rows) > len(shown))
        parts.append(Table(table, "tableaux", caption))
    if (count := candidates["tableau"].max()) > last:
        parts.append(f"These are the first {last} of {count:,}. See tableaux.csv and candidates.csv.")
    bounded = candidates.loc[candidates["bounded_by"] != "", ["input", "output", "bounded_by"]].drop_duplicates()
    return [
        Section("Constraints", [Table(result.printed(), "constraints")]),
        Section("Tableaux", parts),
        Section("Harmonic bounding", [_BOUNDING, Table(bounded, "candidates") if len(bounded) else "None is here."]),
        Section("Changes", [_PMAP, Table(tables["pmap"], "pmap")]),
    ]


def stimuli_sections(result: Result) -> list[Section]:
    found = [Section("Balance", [Table(result.tables["balance"], "balance", "Penalties and neighbours are means.")])]
    parts: list[Part] = []
    for name, rows in result.tables["stimuli"].groupby("constraint", sort=False):
        violators, controls = (rows[rows["role"] == role].set_index("pair") for role in ("violator", "control"))
        table = pd.DataFrame({"violator": violators["word"], "control": controls["word"]})
        if "neighbours" in rows:
            table["neighbours"] = violators["neighbours"].astype(str) + " and " + controls["neighbours"].astype(str)
        if (controls["violations"] != "").any():
            table["both_violate"] = controls["violations"]
        parts.append(Table(table.reset_index(), "stimuli", str(name)))
    return [Section("Pairs", parts), *found]
