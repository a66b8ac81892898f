"""Hypotheses ranked by their evidence: the table, and what it says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from bayesphon.results import Result
from bayesphon.results.computation import (
    PARAMETERS,
    Inferred,
    diagnostics_section,
    parameters_sections,
)
from bayesphon.results.parts import INTERVALS, Drawing, PaperTable, Part, Section, Table
from bayesphon.results.prose import joined, with_error
from bayesphon.results.weights import OFF_THE_EDGE, heaviest_note, weights_for_paper

if TYPE_CHECKING:
    from xarray import DataTree

# Kass and Raftery's (1995) scale, in natural-log Bayes factors.
_WORTH_A_MENTION = 1
_STRENGTHS = {"very strongly": 5, "strongly": 3, "moderately": _WORTH_A_MENTION}
_SHOWN_AS_ZERO = 0.005  # log Bayes factors are shown to two decimals
_LONG_ODDS = 13  # from this log Bayes factor on, the odds are given as a power of 10
UNVARIED = "as given"  # in the table `sensitivity`
READING = (
    "The evidence is the probability that a hypothesis gave the data before seeing them. A log "
    "Bayes factor is a difference in log evidence, here against the best: a gap of 1 is modest, 3 "
    "strong and 5 very strong. The probabilities assume that exactly one of these hypotheses is "
    "true, and that all were equally likely."
)
RANKING = "Hypotheses ranked by evidence. Log Bayes factors are against the best."
PRIORS = "The priors on the weights."
SENSITIVITY = "Log Bayes factors against the best hypothesis, under other assumptions."


class Comparison(Inferred):
    """Hypotheses ranked by evidence.

    Its tables are `comparison`, `priors`, `weights`, `diagnostics`, and as they apply `parameters`
    and `sensitivity`. `posterior` has a node for each hypothesis.
    """

    kind = "comparison"
    title = "Hypotheses compared"
    captions: ClassVar[Mapping[str, str]] = {
        "comparison": RANKING,
        "priors": PRIORS,
        "weights": "Constraint weights.",
        "parameters": PARAMETERS,
        "sensitivity": SENSITIVITY,
        "diagnostics": "",
    }

    @property
    def ranked(self) -> list[str]:
        """The hypotheses' names, from best to worst."""
        return self.tables["comparison"]["hypothesis"].tolist()

    def findings(self) -> list[str]:
        """Sentences on which hypothesis wins, by how much, and under what assumptions."""
        return [verdict(self.tables["comparison"], "data"), *sensitivity_sentences(self)]

    def sections(self) -> list[Section]:
        return [
            Section("Evidence", self.evidence_parts()),
            *sensitivity_sections(self),
            *self.fit_sections(),
            *parameters_sections(self),
            diagnostics_section(self),
        ]

    def evidence_parts(self) -> list[Part]:
        caption = "Each hypothesis against the best. Below -3, the data are strongly against it."
        return [READING, Table(self.tables["comparison"]), Drawing("bayes_factors", caption)]

    def fit_sections(self) -> list[Section]:
        """What each hypothesis makes of the data."""
        return [self.weights_section()]

    def weights_section(self) -> Section:
        weights = self.tables["weights"]
        note = f"{INTERVALS} {OFF_THE_EDGE}" + heaviest_note(weights["constraint"].nunique())
        parts: list[Part] = []
        for place, name in enumerate(self.ranked, 1):
            if (weights["hypothesis"] == name).any():
                caption = f"'{name}': each weight before and after learning. {note}"
                parts.append(Drawing("weights", caption, f"weights-{place}", [name]))
        priors = self.priors()
        parts.append(Table(priors, "priors", "The priors", labels=priors.columns))
        return Section("Weights", [*parts, Table(weights, "weights", "The weights")])

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        if name == "weights":
            return [weights_for_paper(table)]
        if name == "priors":
            return [priors_for_paper(table)]
        if name == "sensitivity":
            return [sensitivity_for_paper(self)]
        return super().for_paper(name, table)

    def __repr__(self) -> str:
        priors = self.priors().to_string(index=False, max_rows=20)
        return f"{priors}\n\n{super().__repr__()}"

    def priors(self) -> pd.DataFrame:
        """The priors in force: a row for each constraint, a column for each hypothesis."""
        return priors_side_by_side(self.tables["priors"])


def priors_side_by_side(priors: pd.DataFrame) -> pd.DataFrame:
    """A `prior_table` with a row for each constraint, and a column for each hypothesis."""
    table = priors.pivot_table(
        values="prior", index="constraint", columns="hypothesis", aggfunc="first", sort=False
    )
    table = table.fillna("left out").rename_axis(columns=None)
    return table.reset_index(allow_duplicates=True)


def priors_for_paper(priors: pd.DataFrame) -> PaperTable:
    return PaperTable.wide("priors", PRIORS, priors_side_by_side(priors))


def sensitivity_grid(result: Result) -> pd.DataFrame:
    """Log Bayes factors, with a row for each assumption and a column for each hypothesis."""
    table = result.tables["sensitivity"]
    return table.pivot_table("log_bayes_factor", "varied", "hypothesis", sort=False)


def sensitivity_for_paper(result: Result) -> PaperTable:
    grid = sensitivity_grid(result).reset_index(allow_duplicates=True)
    return PaperTable.wide("sensitivity", SENSITIVITY, grid)


def sensitivity_sections(result: Result) -> list[Section]:
    table = result.tables.get("sensitivity")
    if table is None:
        return []
    caption = (
        "Each hypothesis against the best, under each assumption. A sound winner is at 0 in every "
        "row."
    )
    wide = sensitivity_grid(result)
    shown = wide.reset_index(allow_duplicates=True)
    parts: list[Part] = [
        Drawing("sensitivity", caption),
        Table(shown, caption="Log Bayes factors", labels=wide.columns),
    ]
    if "rescaled" in table and not table["rescaled"].all():
        fixed = ", ".join(table["hypothesis"][~table["rescaled"]].unique())
        parts.append(f"Not rescaled, since its prior is not a set of fixed normals: {fixed}.")
    return [Section("Does the ranking depend on the assumptions?", parts)]


def sensitivity_methods(result: Result) -> list[str]:
    table = result.tables.get("sensitivity")
    if table is None:
        return []
    varied = [name for name in table["varied"].unique() if name != UNVARIED]
    return [f"The comparison was repeated with {joined(varied)}."]


def sensitivity_sentences(result: Result) -> list[str]:
    """Whether the winner's lead over the next best survives each variant."""
    table = result.tables.get("sensitivity")
    if table is None:
        return []
    evidence = table.pivot_table("log_evidence", index="varied", columns="hypothesis", sort=False)
    best, second = evidence.loc[UNVARIED].nlargest(2).index
    leads = evidence[best] - evidence[second]
    other_leads = leads.drop(UNVARIED)
    figures = "; ".join(f"{lead:.2f} with {varied}" for varied, lead in other_leads.items())
    winners = evidence.idxmax(axis=1)
    if (winners != best).any():
        conclusion = "So the winner depends on these choices."
    elif other_leads.min() < _WORTH_A_MENTION <= leads[UNVARIED]:
        conclusion = (
            "So the winner stays ahead, but whether its lead is worth a mention depends on these "
            "choices."
        )
    else:
        conclusion = "So the winner does not depend on these choices."
    return [f"For '{best}' over '{second}' the log Bayes factor is {figures}. {conclusion}"]


def verdict(table: pd.DataFrame, data: str) -> str:
    """The best hypothesis of a ranking against the next, in a sentence."""
    top = table.iloc[0]
    runner_up = table.iloc[1]
    best = top["hypothesis"]
    second = runner_up["hypothesis"]
    gap = top["log_evidence"] - runner_up["log_evidence"]
    error = np.hypot(top["log_evidence_se"], runner_up["log_evidence_se"])
    if gap <= 2 * error or gap < _SHOWN_AS_ZERO:
        return f"'{best}' and '{second}' tie: the {data} do not tell them apart."
    figures = (
        f"the log Bayes factor is {with_error(gap, error)}, or odds of about {_odds(gap)} to 1"
    )
    for strength, least in _STRENGTHS.items():
        if gap >= least:
            return f"The {data} {strength} favour '{best}' over '{second}': {figures}."
    return f"The {data} hardly tell '{best}' from '{second}': {figures}."


def _odds(log_odds: float) -> str:
    if log_odds < _LONG_ODDS:
        to_two_figures = float(f"{np.exp(log_odds):.2g}")
        return f"{to_two_figures:,g}"
    return f"10^{log_odds / np.log(10):.0f}"


def node_name(name: str) -> str:
    """A label as the name of a netCDF group: what cannot stand in one is percent-encoded."""
    return re.sub(r"[/%]|^\.", lambda found: f"%{ord(found[0]):02X}", str(name))


def stacked(each: Iterable[tuple[str, Mapping[str, pd.DataFrame]]]) -> dict[str, pd.DataFrame]:
    """Hypotheses' tables of each name, one under another. Empty ones are left out."""
    pieces: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for hypothesis, tables in each:
        for name, table in tables.items():
            whose = pd.DataFrame({"hypothesis": hypothesis}, table.index)
            pieces[name].append(pd.concat([whose, table], axis=1))
    whole = {name: pd.concat(tables, ignore_index=True) for name, tables in pieces.items()}
    return {name: table for name, table in whole.items() if len(table)}


def joined_tree(trees: Mapping[str, "DataTree"]) -> "DataTree":
    """Several trees of draws, each under its path."""
    import xarray

    nodes = {}
    for path, tree in trees.items():
        for group, node in tree.children.items():
            nodes[f"{path}/{group}"] = node.to_dataset()
    return xarray.DataTree.from_dict(nodes)
