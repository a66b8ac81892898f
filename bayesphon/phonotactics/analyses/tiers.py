"""A learned grammar's tiers: their table, and what it says."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon.errors import counted
from bayesphon.phonotactics.chart import BOUNDARY_FEATURE, DEFAULT_TIER, Chart
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.induction.tiers import FoundTier
from bayesphon.results import Result

# The two ways in which a tier can meet the limit on the automaton's size.
_NO_ROOM = "no room"
_FULL = "full"


def tier_table(
    chart: Chart,
    found: Sequence[FoundTier],
    constraints: Sequence[Constraint],
    gains: Mapping[str, float],
    closed: Collection[str],
) -> pd.DataFrame:
    """A row for each tier that was given or found, whether or not it came to be used."""
    evidence = {one.tier.name: one.evidence for one in found}
    patterns = {one.tier.name: ", ".join(one.features) for one in found}
    limit = dict.fromkeys(closed, _FULL)
    limit |= {one.tier.name: _NO_ROOM for one in found if not one.affordable}
    tiers = chart.with_tiers(one.tier for one in found).tiers
    rows = []
    for name, tier in tiers.items():
        if name == DEFAULT_TIER:
            continue
        selector = tier.selector or f"-{BOUNDARY_FEATURE}"
        row = {
            "tier": name,
            "class": f"[{selector}]",
            "except": " ".join(chart.symbols(tier.transparent)),
            "segments": " ".join(chart.symbols(tier.members & ~chart.boundary)),
            "pattern": patterns.get(name, ""),
            "evidence": evidence.get(name, np.nan),
            "constraints": sum(constraint.tier == name for constraint in constraints),
            "gain": gains.get(name, 0.0),
            "limit": limit.get(name, ""),
        }
        rows.append(row)
    return pd.DataFrame(rows)


def tier_sentences(result: Result) -> list[str]:
    """What became of each tier; and whether a search for tiers came to nothing."""
    table = result.tables.get("tiers")
    said = []
    if table is not None:
        said = [_sentence(row, result.facts["n"]) for _, row in table.iterrows()]
    none_found = table is None or table["evidence"].isna().all()
    if result.settings.get("learn_tiers") and none_found:
        which = "further tier" if said else "tier"
        said.append(f"No {which} was found: the words show no clear pattern at a distance.")
    return said


def _sentence(row: pd.Series, words: float) -> str:
    skips = f", and skips the transparent {row['except']}" if row["except"] else ""
    said = f"The tier '{row['tier']}' has the {row['class']} segments {row['segments']}{skips}."
    if not np.isnan(row["evidence"]):
        pattern = row["pattern"] or "how many a word has"
        said += (
            f" It was found by their pattern in {pattern} (log Bayes factor "
            f"{row['evidence']:,.0f})."
        )
    if row["limit"] == _NO_ROOM:
        return f"{said} It was left out, since with it the automaton would pass its limit."
    if row["constraints"]:
        constraints = counted(row["constraints"], "constraint")
        verb = "gains" if row["constraints"] == 1 else "gain"
        gain = row["gain"]
        nats = counted(round(gain), "nat")
        said += f" Its {constraints} {verb} {nats}, or {gain / words:.3f} a word."
    else:
        said += " No constraint came to use it."
    if row["limit"] == _FULL:
        said += (
            " Learning went on without adding to it, since the automaton would have passed its "
            "limit."
        )
    return said
