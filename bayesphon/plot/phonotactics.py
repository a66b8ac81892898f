"""A phonotactic grammar's fit, its growth, its scores and its baselines."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesphon.phonotactics.analyses.baselines import GRAMMAR, baseline_figures
from bayesphon.plot import shapes
from bayesphon.plot.shapes import Size, table_of
from bayesphon.plot.style import GREY, GRID, PAGE_WIDTH, look, short, styled
from bayesphon.results import Result

_NATS = "nats a word (lower is better)"
_MEASURES = {"nats": _NATS, "spearman": "Spearman correlation", "auc": "AUC"}
_BINS = 30


@styled()
def violations(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw each constraint's violations in the lexicon against those that the grammar expects.

    Returns:
        The Figure.
    """
    table_of(result, "exceptions", "`weigh` or `learn`")
    counts = result.tables["weights"][["expected", "observed"]]
    top = max(1.5 * counts.to_numpy().max(initial=0), 10)
    ax = shapes.panel(ax, Size(4.6, 4.2))
    ax.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    ax.scatter(counts["expected"], counts["observed"], 14, look(0).colour, alpha=0.6)
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)  # logarithmic, but with room for 0
    ax.set_yscale("symlog", linthresh=1, linscale=0.4)
    ax.set(xlabel="expected violations", xlim=(-0.3, top))
    ax.set(ylabel="observed violations", ylim=(-0.3, top))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    return shapes.figure_of(ax)


@styled()
def growth(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw a word's mean cost as the learner added and dropped constraints.

    Returns:
        The Figure.
    """
    history = table_of(result, "history", "`learn`")
    cost = -history["log_likelihood"] / result.facts["n"]
    ax = shapes.panel(ax, Size(PAGE_WIDTH, 2.8))
    ax.plot(history["constraints"], cost, color=look(0).colour)
    ax.set(xlabel="constraints", ylabel=_NATS)
    ax.locator_params(axis="x", integer=True)
    return shapes.figure_of(ax)


@styled()
def penalties(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw a histogram of scored words' penalties.

    Returns:
        The Figure.
    """
    scores = table_of(result, "scores", "`score` or `generate`")
    ax = shapes.panel(ax, Size(PAGE_WIDTH, 2.4))
    ax.hist(scores["penalty"], bins=_BINS, color=look(0).colour)
    ax.set(xlabel="penalty", ylabel="words")
    ax.locator_params(axis="y", integer=True)
    return shapes.figure_of(ax)


@styled()
def baselines(result: Result) -> Figure:
    """Draw a grammar beside n-grams and neighbours, with 95% bootstrap intervals.

    Returns:
        The Figure, with a panel for each measure.
    """
    table_of(result, "evaluation", "`evaluate`, or `learn` with a holdout")
    by_measure = baseline_figures(result).groupby("measure", sort=False)
    grid = shapes.panels(len(by_measure), Size(PAGE_WIDTH / 2, 1.9))
    for ax, (measure, rows) in zip(grid, by_measure, strict=True):
        against = short([measure.removeprefix("auc_")])[0]
        shapes.labelled_rows(ax, rows["model"], _MEASURES.get(measure, f"AUC against {against}"))
        colours = [look(0).colour if model == GRAMMAR else GREY for model in rows["model"]]
        ax.hlines(range(len(rows)), rows["low"], rows["high"], colours)
        ax.scatter(rows["value"], range(len(rows)), 18, colours)
        ax.grid(axis="x", color=GRID)
    return shapes.figure_of(grid[0])
