"""Weights, and how they differ between people and from a lexicon's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.errors import InputError, check_choice
from bayesphon.plot import shapes
from bayesphon.plot.shapes import MOST_DRAWS, PRIOR, table_of
from bayesphon.plot.style import LOOKS, look, styled
from bayesphon.results import Result
from bayesphon.results.parts import MOST_ROWS
from bayesphon.results.result import draws_in
from bayesphon.results.weights import UNIDENTIFIED, full_names
from bayesphon.tableaux.analyses.fit import groupings


@styled()
def weights(result: Result, hypothesis: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw each weight's prior and posterior, or bars for a mode. Only the 40 heaviest are drawn.

    A dagger marks a weight that the data do not identify.

    Args:
        result: From `fit`, `weigh`, `learn`, `compare_constraints`, `compare` or `infer`.
        hypothesis: Which of a comparison's to draw. By default the best.
        ax: Axes to draw on, in place of a new figure.

    Returns:
        The Figure.

    Example, after `bayesphon example wug wug`:
        >>> figure = bp.plot.weights(bp.fit("wug/lexicon.csv", method="map"))
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['*Coda', '*Complex', 'Max', 'Dep']
        >>> figure.savefig("weights.pdf")
    """
    table = table_of(result, "weights", "`fit`, `weigh`, `learn` or `compare`")
    if result.kind == "comparison":
        return _hypothesis(result, chosen_hypothesis(result, hypothesis), ax)
    names = _names(table)
    kept = _heaviest(table["weight"].to_numpy())
    labels = [names[position] for position in kept]
    if result.posterior is not None and result.kind != "prediction":  # whose draws are speakers'
        groups = [group for group in (PRIOR, "posterior") if group in result.posterior.children]
        draws = {group: result.draws("weight", MOST_DRAWS, group)[:, kept] for group in groups}
        return shapes.forest(ax, draws, labels, "weight")
    if "low" in table:
        return shapes.intervals(ax, labels, table.iloc[kept], "weight", "weight")
    return shapes.bars(ax, labels, table["weight"].iloc[kept], "weight")


@styled()
def spreads(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw how much participants and items differ: standard deviations, with 95% intervals.

    Returns:
        The Figure.
    """
    table = table_of(result, "spreads", "a fit with participants or items")
    naming = table.filter(["hypothesis", "condition", "by", "constraint", "covariate", "predictor"])
    labels = [", ".join(filter(None, row)) for row in naming.itertuples(index=False)]
    return shapes.intervals(ax, labels, table, "spread", "standard deviation")


@styled()
def group_weights(result: Result, by: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw a dot for each participant's mean weight, and a bar for the population's.

    Args:
        by: The grouping, if the fit has several. By default the first.

    Returns:
        The Figure.
    """
    table = table_of(result, "group_weights", "`fit` with participants, or with `by`")
    if by is not None:
        tables = groupings(result)
        check_choice("grouping", by, tables)
        table = result.tables[tables[by]]
    population = result.tables["weights"]
    shown = population.iloc[_heaviest(population["weight"].to_numpy())]
    row = pd.Index(shown["constraint"]).get_indexer(table["constraint"])
    ax = shapes.labelled_rows(ax, shown["constraint"], "weight", row=0.3)
    own = table["weight"][row >= 0]
    heights = row[row >= 0] + np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
    ax.plot(own, heights, "o", color=look(0).colour, alpha=0.3, markersize=3)
    ax.plot(shown["weight"], range(len(shown)), "k|", markersize=17, markeredgewidth=2)
    return shapes.figure_of(ax)


@styled()
def shifts(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw a wug test's shifts, with 95% intervals. Right of 0 is over-learned.

    Returns:
        The Figure.
    """
    table = table_of(result, "shifts", "`wug_test`")
    return shapes.intervals(ax, table["constraint"], table, "shift", "shift in weight")


def chosen_hypothesis(result: Result, hypothesis: str | None) -> str:
    """The one that is named, or else the best."""
    ranked = result.tables["comparison"]["hypothesis"].tolist()
    if hypothesis is None:
        return ranked[0]
    check_choice("hypothesis", hypothesis, ranked)
    return hypothesis


def _hypothesis(result: Result, name: str, ax: Axes | None) -> Figure:
    """The prior, and the weights after each condition's training or after the data."""
    if result.posterior is None:
        raise InputError("This comparison has no draws of its weights.")
    if not (result.tables["weights"]["hypothesis"] == name).any():
        raise InputError(f"'{name}' has no weights. Name a hypothesis that has.")
    runs = result.tables["diagnostics"].query("hypothesis == @name")
    trees = [result.posterior[node] for node in runs["node"]]
    after = {}
    for part, tree in zip(runs["part"], trees, strict=True):
        posterior = tree["posterior"]
        if "learned_weight" in posterior:
            learned = draws_in(posterior, "learned_weight", MOST_DRAWS)
            for place, condition in enumerate(posterior["condition"].values):
                after[f"after {condition}"] = learned[:, place]
        else:
            label = f"after {part}" if part else "posterior"
            after[label] = draws_in(posterior, "weight", MOST_DRAWS)
    after = dict(list(after.items())[: len(LOOKS)])
    kept = _heaviest(np.max([draws.mean(axis=0) for draws in after.values()], axis=0))
    series = {PRIOR: draws_in(trees[0]["prior"], "weight", MOST_DRAWS), **after}
    shown = {label: draws[:, kept] for label, draws in series.items()}
    constraints = trees[0]["prior/weight"][trees[0]["prior/weight"].dims[-1]].values[kept].tolist()
    return shapes.forest(ax, shown, constraints, "weight")


def _names(table: pd.DataFrame) -> list[str]:
    names = full_names(table)
    if "identified" in table:
        names = names.where(table["identified"] == "yes", f"{UNIDENTIFIED} " + names)
    return names.tolist()


def _heaviest(values: np.ndarray) -> np.ndarray:
    if len(values) <= MOST_ROWS:
        return np.arange(len(values))
    return np.argsort(-values)[:MOST_ROWS]
