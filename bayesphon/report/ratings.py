"""The report on a rating study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.analyses.rating import RatingsFit
from bayesphon.report import plots
from bayesphon.report.common import FOREST_ROWS, READING, diagnostics_section
from bayesphon.report.figures import COLOURS, GREY, plot, short
from bayesphon.report.page import Part, Section, Table

_OTHERS = "not hobbled"
_EFFECTS = (
    "How far one violation lowers a rating. Dots are what the words that violate the constraint show, ± 2 rough "
    "standard errors; crosses are what the model predicts from its weight."
)


def sections(fit: RatingsFit) -> list[Section]:
    tables, found = fit.tables, []
    if "factors" in tables and fit.posterior is not None:
        draws = dict(zip(tables["factors"]["group"], fit.draws("factor").T, strict=True))
        caption = "The factor's posterior, with its mean and central 95% interval. The prior is flat."
        picture = plot(plots.densities, caption, draws, "factor", (0, fit.settings["max_factor"]))
        found.append(Section("The factor", [picture, Table(tables["factors"])]))
        learner = [Table(tables["learner"], caption="Under a bias in the learner")] if "learner" in tables else []
        found.append(Section("Evidence", [READING, Table(tables["comparison"]), *learner]))
    words = Table(tables["words"], "words", "Every word")
    if "constraints" in tables:
        picture = plot(_against_penalties, "One point for each word, with the least-squares line.", tables["words"])
        found.append(Section("Ratings against penalties", [picture, words]))
        shown = tables["constraints"].sort_values(["words", "weight"], ascending=False).head(FOREST_ROWS)
        note = f" The {len(shown)} most often violated." if len(shown) < len(tables["constraints"]) else ""
        parts: list[Part] = [
            plot(_effects, _EFFECTS + note, shown),
            Table(tables["constraints"], "constraints", "Every violated constraint"),
        ]
        found.append(Section("The effect of each constraint", parts))
    else:
        means = tables["words"].rename(columns={"rating": "observed", "expected": "predicted"})
        picture = plot(plots.observed_against_predicted, "One point for each word.", {"": means}, "rating")
        found.append(Section("Observed and predicted", [picture, words]))
    parameters: list[Part] = [Table(tables["parameters"], "parameters")]
    if "spreads" in tables:
        parameters.append(Table(tables["spreads"], "spreads", "How much participants' slopes differ"))
    return [*found, Section("Parameters", parameters), diagnostics_section(fit)]


def _colours(groups: pd.Series) -> dict[str, str]:
    return {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(sorted({"", *groups}))}


def _against_penalties(words: pd.DataFrame) -> Figure:
    hobbled = (words["group"] != "").any()
    panels = {"penalty": "penalty"} | ({"hobbled_penalty": "penalty after hobbling"} if hobbled else {})
    figure, grid = plots.panels(len(panels), (4.3, 3.4), sharey=True)
    colours = _colours(words["group"])
    for axes, (column, label) in zip(grid, panels.items(), strict=True):
        dots = [
            axes.scatter(column, "rating", 16, c, alpha=0.7, data=words[words["group"] == g])
            for g, c in colours.items()
        ]
        ends = np.array([words[column].min(), words[column].max()])
        axes.plot(ends, np.polyval(np.polyfit(words[column], words["rating"], 1), ends), color=GREY)
        axes.set(xlabel=label, title=f"r = {words[column].corr(words['rating']):.2f}")
    grid[0].set_ylabel("mean rating")
    if hobbled:
        labels = [f"violates '{name}'" if name else "other words" for name in short(colours)]
        figure.legend(dots, labels, loc="outside upper center", ncols=4)
    return figure


def _effects(table: pd.DataFrame) -> Figure:
    table = table.sort_values("observed_effect").reset_index(drop=True)
    figure = Figure((8.5, 1.1 + 0.22 * len(table)))
    axes, colours, handles = figure.subplots(), _colours(table["group"]), []
    axes.axvline(0, color=GREY, linewidth=0.8)
    for group, colour in colours.items():
        rows = table[table["group"] == group]
        bars = axes.errorbar(rows["observed_effect"], rows.index, xerr=2 * rows["se"], fmt="o", color=colour)
        handles.append(bars.lines[0])
    axes.plot(table["predicted_effect"], table.index, "kx")
    axes.set_yticks(table.index, short(table["constraint"]))
    axes.set(xlabel="fall in rating", ylim=(-0.7, len(table) - 0.3))
    if len(colours) > 1:
        figure.legend(handles, [name or _OTHERS for name in short(colours)], loc="outside upper center", ncols=4)
    return figure
