"""Sections that several reports share."""

import pandas as pd

from bayesphon import plot
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS
from bayesphon.plot.agreement import DENSE
from bayesphon.plot.grammars import UNIDENTIFIED
from bayesphon.plot.shapes import MOST_ROWS
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result
from bayesphon.tableaux.analyses.agreement import best_hypothesis, cells_of, pooling

INTERVALS = "Markers are means; thick and thin lines are central 50% and 95% intervals."
OFF_THE_EDGE = "A wide prior runs off the edge."
READING = (
    "The evidence is the probability that a hypothesis gave the data before seeing them. A log "
    "Bayes factor is a difference in log evidence, here against the best: a gap of 1 is modest, 3 "
    "strong and 5 very strong. The probabilities assume that exactly one of these hypotheses is "
    "true, and that all were equally likely."
)
_CHECKS = (
    f"Every parameter has R-hat at most {MAX_R_HAT} (the chains agree) and an effective sample "
    f"size (ESS) of at least {MIN_ESS}. A fit that misses these checks gives no report."
)
_SAMPLERS = {
    "independence": (
        "The sampler 'independence' is Metropolis with independent proposals, which is exact. Its "
        "importance ratios have a light tail: a Pareto k under 0.5, or else none that is 1/400 of "
        "their sum."
    ),
    "hmc": "The sampler 'hmc' is Hamiltonian Monte Carlo with trajectories of a fixed length.",
    "nuts": "The sampler 'nuts' is the No-U-Turn sampler.",
}
_RESTARTS = (
    "No kept draw diverged. A restart is a run that was discarded for a divergence, and made with "
    "shorter steps."
)
_OPTIMUM = (
    "The optimum was checked: no weight can move, within its bounds, so as to improve the fit."
)
_SPREADS = (
    "A spread is a standard deviation: of one weight from person to person, or of the log odds "
    "between two candidates from item to item (in Noisy HG, of their difference in harmony). "
    "Constraints that do the same work share their spreads, so read those together."
)
_PREDICTIVE = (
    "The check simulates the experiment again from each of many draws, with the same participants "
    "and new items, and asks how often the simulated cells lie as far from their predictions as "
    "the real ones do. Under 5% means that the model does not fit."
)
_FIGURES = ("log_likelihood", "log_evidence", "log_evidence_se", "aic", "aicc", "bic")


def weights_picture(result: Result) -> Picture:
    """One grammar's weights."""
    weights = result.tables["weights"]
    if result.posterior is not None:
        caption = f"Each weight before and after seeing the data. {INTERVALS} {OFF_THE_EDGE}"
    elif "low" in weights:
        caption = "Each weight's mean and 95% interval."
    else:
        caption = "The best weights."
    if "identified" in weights and (weights["identified"] != "yes").any():
        caption += (
            f" {UNIDENTIFIED} The data do not identify this weight, so it rests on the prior."
        )
    return Picture(plot.weights(result), caption + heaviest_note(len(weights)), "weights")


def heaviest_note(constraints: int) -> str:
    if constraints <= MOST_ROWS:
        return ""
    return f" Only the {MOST_ROWS} heaviest of {constraints} are drawn."


def fit_figures(result: Result) -> Table:
    figures = {name: result.facts.get(name) for name in _FIGURES}
    return Table(pd.DataFrame([figures]).dropna(axis=1))


def agreement_sections(result: Result) -> list[Section]:
    """Observed against predicted, with the cells and every candidate."""
    tables = result.tables
    if "predictions" not in tables:
        return []
    cells = cells_of(result, best_hypothesis(result))
    if cells.empty:
        shown = tables["predictions"].drop(columns=["frequency", "observed"], errors="ignore")
        return [Section("Predictions", [Table(shown, "predictions", "Every candidate", False)])]
    figure = plot.observed_against_predicted(result)
    parts: list[Part] = [Picture(figure, _cell_caption(result, cells), "observed-predicted")]
    if "check" in tables:
        parts.append(_PREDICTIVE)
    if "cells" in tables:
        shown = tables["cells"].drop(columns=["pooled_by", "group"])
        parts.append(Table(shown, "cells", "The cells"))
    parts.append(Table(tables["predictions"], "predictions", "Every candidate", True))
    return [Section("Observed and predicted", parts)]


def _cell_caption(result: Result, cells: pd.DataFrame) -> str:
    said = [f"Answers are pooled by {pooling(cells)}. A perfect grammar puts all on the line."]
    if "predictive_low" in cells and len(cells) <= DENSE:
        said.append("A bar is the 95% range that the model expects, so a cell fits if it crosses.")
    if "inputs" in cells and "profile" in pooling(cells) and (cells["inputs"] > 1).any():
        said.append("(+n) counts further inputs with the same violations.")
    if (cells.groupby(list(cells.filter(["condition", "group"]))).size() == 2).any():
        said.append("Of two candidates, only the first is drawn.")
    if "without_item" in result.tables["predictions"]:
        said.append("Items' own effects are left out.")
    return " ".join(said)


def parameters_sections(result: Result) -> list[Section]:
    table = result.tables.get("parameters")
    return [] if table is None else [Section("Other parameters", [Table(table, "parameters")])]


def variation_sections(result: Result) -> list[Section]:
    """The covariates' slopes, and how much people and items differ."""
    found = []
    if (slopes := result.tables.get("slopes")) is not None:
        note = "A slope is the change in a weight for each unit of the covariate."
        found.append(Section("Covariates", [note, Table(slopes, "slopes")]))
    if (spreads := result.tables.get("spreads")) is not None:
        parts: list[Part] = [_SPREADS]
        if 1 < len(spreads) <= MOST_ROWS and "hypothesis" not in spreads:
            caption = "How much people and items differ: means and 95% intervals."
            parts.append(Picture(plot.spreads(result), caption, "spreads"))
        parts.append(Table(spreads, "spreads"))
        found.append(Section("How much people and items differ", parts))
    return found


def diagnostics_section(result: Result) -> Section:
    """How the fit, or each of a comparison's, was checked."""
    if result.posterior is None:
        return Section("Diagnostics", [_OPTIMUM])
    runs = runs_of(result)
    samplers = set(runs["sampler"])
    said = [_CHECKS, *(text for sampler, text in _SAMPLERS.items() if sampler in samplers)]
    unused = ["node", "divergences"]
    if samplers == {"independence"}:
        unused.append("restarts")
    else:
        said.append(_RESTARTS)
    table = Table(runs.drop(columns=unused, errors="ignore"), "diagnostics")
    caption = "The chains of the slowest-mixing parameters. They should overlap, with no trend."
    chains = Picture(plot.traces(result), caption, "traces")
    return Section("Diagnostics", [" ".join(said), table, chains])


def runs_of(result: Result) -> pd.DataFrame:
    """A row of diagnostics for each run of a sampler that the result records."""
    runs = result.tables.get("diagnostics")
    if runs is None:
        recorded = result.facts.get("diagnostics")
        runs = pd.DataFrame([recorded] if recorded else [])
    return runs if "sampler" in runs else runs.assign(sampler="nuts")  # format 1 had no other


def settings_section(result: Result) -> Section:
    rows = []
    for name, value in result.settings.items():
        if name == "exposure":
            value = " to ".join(dict.fromkeys(f"{end:g}" for end in value))
        if value is not None and not isinstance(value, list | dict):
            rows.append((name.replace("_", " "), str(value)))
    table = Table(pd.DataFrame(rows, columns=["setting", "value"]))
    note = (
        "Weights are penalties. The command 'bayesphon export' writes these figures and tables for "
        "a paper, and a methods paragraph with the library versions."
    )
    return Section("Settings", [table, note])
