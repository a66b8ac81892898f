"""A learned grammar's tiers: their table, and what it says."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon.errors import counted
from bayesphon.induction.tiers import FoundTier
from bayesphon.phonotactics import Chart, Constraint
from bayesphon.phonotactics.chart import BOUNDARY_FEATURE, DEFAULT_TIER
from bayesphon.results import Result

_COLUMNS = ["tier", "class", "except", "segments", "pattern", "evidence", "constraints", "gain", "limit"]
_NO_ROOM, _FULL = "no room", "full"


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
    limit = dict.fromkeys(closed, _FULL) | {one.tier.name: _NO_ROOM for one in found if not one.affordable}
    rows = [
        (
            name,
            f"[{tier.selector or '-' + BOUNDARY_FEATURE}]",
            " ".join(chart.symbols(tier.transparent)),
            " ".join(chart.symbols(tier.members & ~chart.boundary)),
            patterns.get(name, ""),
            evidence.get(name, np.nan),
            sum(constraint.tier == name for constraint in constraints),
            gains.get(name, 0.0),
            limit.get(name, ""),
        )
        for name, tier in chart.with_tiers(one.tier for one in found).tiers.items()
        if name != DEFAULT_TIER
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def tier_sentences(result: Result) -> list[str]:
    table = result.tables.get("tiers")
    said = [] if table is None else [_sentence(row, result.facts["n"]) for _, row in table.iterrows()]
    if result.settings.get("learn_tiers") and (table is None or table["evidence"].isna().all()):
        said.append(f"No {'further ' if said else ''}tier was found: the words show no clear pattern at a distance.")
    return said


def _sentence(row: pd.Series, words: float) -> str:
    transparent = f", and skips the transparent {row['except']}" if row["except"] else ""
    what = f"The tier '{row['tier']}' has the {row['class']} segments {row['segments']}{transparent}."
    if not np.isnan(row["evidence"]):
        pattern = f"in {row['pattern']}" if row["pattern"] else "in how many a word has"
        what += f" It was found by their pattern {pattern} (log Bayes factor {row['evidence']:,.0f})."
    if row["limit"] == _NO_ROOM:
        return f"{what} It was left out, since with it the automaton would pass its limit."
    if row["constraints"]:
        verb = "gains" if row["constraints"] == 1 else "gain"
        gain = f"{row['gain']:,.0f} nats, or {row['gain'] / words:.3f} a word"
        what += f" Its {counted(row['constraints'], 'constraint')} {verb} {gain}."
    else:
        what += " No constraint came to use it."
    if row["limit"] == _FULL:
        what += " Learning went on without adding to it, since the automaton would have passed its limit."
    return what
