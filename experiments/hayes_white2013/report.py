"""The replication's report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.report import Page, Section, Table, page_for, plot
from experiments.hayes_white2013.analysis import EXCEPTIONS, IN_EFFECT, Replication

METHOD = (
    "The lexicon is the common, morphologically simple words of the CMU Pronouncing Dictionary. "
    "The grammar starts from the paper's 20 tested constraints and 26 further natural ones, and "
    "grows by the accuracy criterion. The ratings are the paper's item means, and the 80 words are "
    "model-transcribed from their spellings."
)
DESIGN = (
    "The factor can depend on the design. The unnatural violators' controls were rated lower too, "
    "and without a term for that, the factor may take the credit. With the term, only the gap "
    "between violator and control counts."
)
OVERLAP = (
    "The words were designed to violate one constraint each of the paper's grammar. Ours is "
    "another grammar, in which further constraints penalise the natural violators and the "
    "unnatural controls. That already explains much of the asymmetry, so less is left for the "
    "factor, and its interval is wide. Scored on the 20 tested constraints alone, with our "
    "weights, the words isolate it again."
)
TABLE3 = (
    f"Mean weights after adding the common affixed words, the {EXCEPTIONS} commonest rare words "
    "that violate an unnatural constraint, or both."
)
CRITERIA = (
    "Each criterion learned a grammar from nothing, with the tiers that were found. A gap is a "
    "violator's penalty less its control's, and the ratio is the unnatural gap over the natural "
    "one; for people's ratings it is 0.15. A constraint is learned in effect if both its gaps are "
    f"at least {IN_EFFECT:g}."
)


def page(found: Replication) -> Page:
    tables = found.tables

    def rows(prefix: str) -> Table:
        chosen = tables["results"][tables["results"]["quantity"].str.contains(prefix)].dropna(
            axis=1, how="all"
        )
        return Table(chosen.assign(quantity=chosen["quantity"].str.replace("_", " ")))

    means = plot(
        figure1,
        "Mean log ratings ± 1 SE over items. Crosses are the paper's means over trials.",
        tables,
    )
    curve = plot(hobbling, "Left, the paper's criterion. Right, the factor's posterior.", found)
    scatter = next(
        part
        for part in page_for(found.hobbling).sections
        if part.heading == "Ratings against penalties"
    )
    sections = [
        Section("Method", [METHOD]),
        Section(
            "Hobbling (7.1, 7.4)",
            [
                curve,
                DESIGN,
                rows("^(?!.*tested_only)(?:hobbling|log_bayes)"),
                Table(tables["comparison"]),
                scatter.parts[0],
            ],
        ),
        Section("Why our interval is wide", [OVERLAP, rows("mean_penalty|tested_only")]),
        Section("Figure 1 and Table 1", [means, rows("table1")]),
        Section(
            "Table 2 and the tests of 6.4",
            ["'Observed' counts the lexicon's violations.", Table(tables["table2"])],
        ),
        Section("Table 3", [TABLE3, rows("table3")]),
        Section(
            "Reclassification (6.2)",
            ["The paper found the interaction significant in both.", rows("reclassified")],
        ),
        *(
            [Section("Search heuristics (7.3)", [CRITERIA, Table(tables["criteria"])])]
            if "criteria" in tables
            else []
        ),
        Section(
            "The words and the grammar",
            [
                Table(tables["words"], "words", "The words"),
                Table(tables["weights"], "weights", "The grammar"),
            ],
        ),
    ]
    with_term = found.with_naturalness.tables["factors"].iloc[0]
    second = (
        f"With a term for naturalness the factor is {with_term['factor']:.2f} "
        f"({with_term['low']:.2f} to {with_term['high']:.2f}). The paper's grid search gave 0.33, "
        "with no interval."
    )
    said = found.hobbling.findings()
    return Page("Hayes and White (2013), replicated", [said[0], second, *said[1:4]], sections)


def figure1(tables: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure((5, 3))
    axes = figure.subplots()
    published = tables["results"].set_index("quantity")["published"]
    for offset, (status, words) in zip((-0.2, 0.2), tables["words"].groupby("status"), strict=True):
        cells = words.groupby("naturalness")["rating"].agg(["mean", "sem"])
        axes.bar(
            np.arange(2) + offset, cells["mean"], 0.38, yerr=cells["sem"], label=status, alpha=0.8
        )
        axes.plot(
            np.arange(2) + offset + 0.1,
            [published[f"figure1_{name}_{status}"] for name in cells.index],
            "kx",
        )
    axes.set_xticks(range(2), cells.index)
    axes.set_ylabel("mean log rating")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def hobbling(found: Replication) -> Figure:
    figure = Figure((8.5, 2.9))
    left, right = figure.subplots(1, 2)
    left.plot(found.tables["hobbling_curve"]["factor"], found.tables["hobbling_curve"]["r"])
    left.set(xlabel="factor", ylabel="correlation with the ratings")
    for label, fit in (
        ("plain", found.hobbling),
        ("with a naturalness term", found.with_naturalness),
    ):
        right.hist(
            fit.draws("factor")[:, 0],
            list(np.linspace(0, 1, 41)),
            density=True,
            alpha=0.6,
            label=label,
        )
    right.set(xlabel="factor", ylabel="posterior density")
    for axes in (left, right):
        axes.axvline(0.33, color="black", linestyle=":", label="the paper's 0.33")
    figure.legend(*right.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
