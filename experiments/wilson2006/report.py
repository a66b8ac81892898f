"""The replication's report: a comparison's, with the paper's tables and figures added."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayesphon as bp
from bayesphon.report import Page, Section, Table, page_for, plot

FIGURES = {
    "Figure 2 (Experiment 1)": ["High", "Mid"],
    "Figure 3 (Experiment 2)": ["Voiceless", "Voiced"],
}
HYPOTHESES = (
    "'biased' is Wilson's: a markedness constraint's sigma is the similarity of the least similar "
    "change that it can force. 'unbiased' gives every constraint sigma 0.1. 'bias in means' keeps "
    "that sigma, but starts a dissimilar change more strongly forbidden. 'reversed' is a control, "
    "with his similarities in the opposite order. 'free strength' infers kappa in sigma = 0.1 · (s "
    "/ 0.1)^kappa. Each condition's exposure is log-uniform on 1 to 10,000."
)
SHARING = (
    "Wilson fitted an exposure to each condition, and so does this page. Then only the pattern of "
    "answers within a condition is evidence. Where conditions share an exposure, a hypothesis must "
    "also predict how well each group learned. His bias does that less well: it needs several "
    "times less exposure for Voiceless than for the others. So the more is shared, the less it "
    "leads by. `compare` shares within each experiment, whose groups were run together."
)
CORRELATIONS = (
    "Ours are at the exposure that maximises a binomial likelihood, and are over the published "
    "cell means. The paper's appear to be over single items, whose rates are not published, which "
    "is why ours are mostly higher."
)


def page(comparison: bp.Comparison, tables: dict[str, pd.DataFrame]) -> Page:
    standard = page_for(comparison)
    predictions = tables["predictions"].dropna(subset="observed")
    caption = (
        "bars are the published rates ± 1 SE; dots are predictions, with 95% predictive intervals."
    )
    sections = [
        Section("The hypotheses", [HYPOTHESES]),
        *standard.sections[:2],
        Section("What the conditions share", [SHARING, Table(tables["sharing"])]),
        Section("Tables 8 and 11", [CORRELATIONS, Table(tables["results"])]),
        Section(
            "Figures 2 and 3",
            [plot(rates, f"{name}: {caption}", predictions, c) for name, c in FIGURES.items()],
        ),
        *perception(tables),
        *standard.sections[2:-1],
    ]
    return Page("Wilson (2006), replicated", [*findings(tables), *standard.findings], sections)


def findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    evidence = tables["conditions"].pivot_table(
        "log_evidence", "condition", "hypothesis", sort=False
    )
    gaps = evidence["biased"] - evidence["unbiased"]
    each = ", ".join(f"{condition} {gap:.2f}" for condition, gap in gaps.items())
    said = [f"The log Bayes factor for Wilson's bias against no bias is {gaps.sum():.2f} ({each})."]
    _, within, across = tables["sharing"]["log_bayes_factor"]
    said.append(
        f"That is with an exposure for each condition, as in the paper. With one for each of his "
        f"two experiments it is {within:.2f}, and with one for all four conditions {across:.2f}."
    )
    for row in tables["parameters"].query("parameter == 'kappa'").itertuples():
        said.append(
            f"Under '{row.hypothesis}' the strength of the bias is {row.value:.2f} (95% interval "
            f"{row.low:.2f} to {row.high:.2f}), where 0 is none and 1 is Wilson's."
        )
    return said


def perception(tables: dict[str, pd.DataFrame]) -> list[Section]:
    if "inverse_similarities" not in tables:
        return []
    table = tables["inverse_similarities"]
    ke = table.query("stimulus == 'ke'").set_index("given")["p_less_similar"]
    text = (
        "'joint' infers the similarities from the confusions of Table 2 and from the responses "
        "together. Its evidence is for the responses, given the confusions. No response crossed "
        "vowels, so how bias divides between the [i] and [a] responses comes from the prior, and "
        "widens every interval. Wilson suspected that his [ke] similarity was too high: the "
        f"probability of that is {ke['confusions']:.2f} given the confusions, and "
        f"{ke['confusions and responses']:.2f} given the responses too. That is not special to "
        "[ke], though: the table's last column gives the same probability for every pair."
    )
    picture = plot(
        similarities,
        "Table 3 beside our medians and 95% intervals. Further right is less similar.",
        table,
    )
    free = Table(
        tables["free_positions"],
        caption="The confusions alone, with no order assumed among the peaks",
    )
    return [
        Section(
            "Table 3, with uncertainty", [text, picture, Table(table, caption="1 / (b·eta)"), free]
        )
    ]


def rates(predictions: pd.DataFrame, conditions: list[str]) -> Figure:
    figure = Figure((8.5, 3.2))
    for axes, condition in zip(figure.subplots(1, 2, sharey=True), conditions, strict=True):
        for offset, name in ((-0.22, "biased"), (0.22, "unbiased")):
            cells = predictions[
                (predictions["condition"] == condition) & (predictions["hypothesis"] == name)
            ]
            x = np.arange(len(cells))
            dots = axes.plot(x + offset, cells["predicted"], "o", label=name, clip_on=False)[0]
            axes.vlines(
                x + offset,
                cells["predictive_low"],
                cells["predictive_high"],
                color=dots.get_color(),
            )
        axes.bar(
            x, cells["observed"], yerr=cells["se"], color="#d5dae1", label="observed", zorder=0
        )
        axes.set_xticks(x, cells["input"])
        axes.set(title=condition, ylim=(0, 1))
    figure.axes[0].set_ylabel("rate of palatalization")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def similarities(table: pd.DataFrame) -> Figure:
    figure = Figure((8.5, 3.2))
    axes = figure.subplots()
    for offset, (given, rows) in zip((-0.15, 0.15), table.groupby("given"), strict=True):
        y = np.arange(len(rows))
        spans = [rows["median"] - rows["low"], rows["high"] - rows["median"]]
        axes.errorbar(rows["median"], y + offset, xerr=spans, fmt="o", label=f"given the {given}")
    axes.plot(rows["published"], y, "kx", label="Table 3")
    axes.set_yticks(y, rows["stimulus"] + " → " + rows["response"])
    axes.set(xscale="log", xlabel="1 / (b·eta)", ylim=(len(y) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside upper center", ncols=3)
    return figure
