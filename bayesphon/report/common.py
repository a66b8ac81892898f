"""Sections that several reports share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS
from bayesphon.report import plots
from bayesphon.report.figures import Picture, plot
from bayesphon.report.page import Part, Section, Table
from bayesphon.results import Result
from bayesphon.results.result import thin

if TYPE_CHECKING:
    from xarray import DataTree

FOREST_ROWS = 40  # a longer forest is unreadable and slow, so only the heaviest constraints are drawn
INTERVALS = "Dots are means; thick and thin lines are central 50% and 95% intervals."
READING = (
    "The evidence is the probability that a hypothesis gave the data before seeing them. A log Bayes factor is a "
    "difference in log evidence, here against the best: a gap of 1 is modest, 3 strong and 5 very strong. "
    "The probabilities assume that exactly one of these hypotheses is true, and that all were equally likely."
)
_CHECKS = (
    f"Every parameter has R-hat at most {MAX_R_HAT} (the chains agree) and an effective sample size of at least "
    f"{MIN_ESS}. A fit that misses these checks gives no report."
)
_SAMPLERS = {
    "independence": (
        "The sampler 'independence' is Metropolis with independent proposals, which is exact. Its importance ratios "
        "have a light tail: a Pareto k under 0.5, or else none that is 1/400 of their sum."
    ),
    "hmc": "The sampler 'hmc' is Hamiltonian Monte Carlo with trajectories of a fixed length.",
    "nuts": "The sampler 'nuts' is the No-U-Turn sampler.",
}
_RESTARTS = (
    "No kept draw diverged. A restart is a run that was discarded for a divergence, and made with shorter steps."
)
_SPREADS = (
    "A spread is a standard deviation: of one weight from person to person, or of the log odds between two candidates "
    "from item to item (in Noisy HG, of their difference in harmony). Constraints that do the same work share their "
    "spreads, so read those together."
)
_FIGURES = {
    "log_likelihood": "log-likelihood",
    "log_evidence": "log evidence",
    "log_evidence_se": "its Monte Carlo error",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
}


def flat(tree: "DataTree", group: str, name: str) -> np.ndarray:
    """A variable with its chains end to end, thinned for plotting."""
    values = tree[group][name].to_numpy()
    return thin(values.reshape(-1, *values.shape[2:]), 2000)


def weight_forest(draws: Mapping[str, np.ndarray], constraints: list[str], lead: str) -> Picture:
    """Prior against posterior, for [draw, constraint] arrays."""
    keep, note = _heaviest(np.max([d.mean(axis=0) for name, d in draws.items() if name != "prior"], axis=0))
    shown = {name: values[:, keep] for name, values in draws.items()}
    return plot(plots.forest, f"{lead}{note} {INTERVALS}", shown, [constraints[i] for i in keep], "weight")


def weights_picture(result: Result, names: list[str]) -> Picture:
    """A fit's weights: prior against posterior, or bars for a mode."""
    weights = result.tables["weights"]
    marked = ""
    if "identified" in weights and (open_to_prior := weights["identified"] != "yes").any():
        names = [f"† {name}" if mark else name for name, mark in zip(names, open_to_prior, strict=True)]
        marked = " † The data do not identify this weight, so its value depends on the prior."
    if (tree := result.posterior) is not None:
        draws = {group: flat(tree, group, "weight") for group in ("prior", "posterior")}
        return weight_forest(draws, names, "Each weight before and after seeing the data." + marked)
    keep, note = _heaviest(weights["weight"].to_numpy())
    return plot(
        plots.bars, f"The best weights.{marked}{note}", [names[i] for i in keep], weights["weight"][keep], "weight"
    )


def fit_figures(result: Result) -> Table:
    figures = {label: result.facts[key] for key, label in _FIGURES.items() if result.facts.get(key) is not None}
    return Table(pd.DataFrame([figures]))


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
        parts: list[Part] = [_SPREADS, Table(spreads, "spreads")]
        if len(spreads) <= FOREST_ROWS and "hypothesis" not in spreads:
            names = spreads.filter(["by", "constraint", "covariate"]).itertuples(index=False)
            labels = [", ".join(filter(None, row)) for row in names]
            columns = (spreads[name] for name in ("spread", "low", "high"))
            parts.insert(1, plot(plots.intervals, "Means and 95% intervals.", labels, *columns, "standard deviation"))
        found.append(Section("How much people and items differ", parts))
    return found


def diagnostics_section(result: Result) -> Section:
    """How a single fit was checked."""
    if result.posterior is None:
        return Section(
            "Diagnostics",
            ["The optimum was checked: no weight can move, within its bounds, so as to improve the fit."],
        )
    runs = pd.DataFrame([result.facts["diagnostics"]])
    return Section("Diagnostics", [*checks(runs), trace_picture(result.posterior)])


def checks(runs: pd.DataFrame, name: str = "") -> list[Part]:
    """What some runs of the samplers were held to, and their figures."""
    samplers = set(runs.get("sampler", ["nuts"]))  # format 1 had no other
    said = [_CHECKS, *(text for sampler, text in _SAMPLERS.items() if sampler in samplers)]
    unused = ["node", "divergences"]
    if samplers == {"independence"}:
        unused.append("restarts")
    else:
        said.append(_RESTARTS)
    return [" ".join(said), Table(runs.drop(columns=unused, errors="ignore"), name)]


def trace_picture(tree: "DataTree") -> Picture:
    """The three parameters whose successive draws are most alike."""
    series = {}
    for name, variable in tree["posterior"].data_vars.items():
        values = variable.to_numpy()
        axes = [variable[dim].to_numpy() for dim in variable.dims[2:]]
        for index in np.ndindex(values.shape[2:]):
            labels = [str(axis[i]) for axis, i in zip(axes, index, strict=True)]
            series[f"{name}[{', '.join(labels)}]" if labels else name] = values[(..., *index)]

    def stickiness(name: str) -> float:
        spread = series[name].var()
        return -np.mean(np.diff(series[name]) ** 2) / spread if spread > 1e-20 else -np.inf

    slowest = sorted(series, key=stickiness, reverse=True)[:3]
    caption = "The chains of the slowest-mixing parameters. They should overlap, with no trend."
    return plot(plots.traces, caption, {name: series[name] for name in slowest})


def settings_section(result: Result) -> Section:
    rows = [
        (
            name.replace("_", " "),
            " to ".join(dict.fromkeys(f"{v:g}" for v in value)) if name == "exposure" else str(value),
        )
        for name, value in result.settings.items()
        if value is not None and (name == "exposure" or not isinstance(value, list | dict))
    ]
    table = Table(pd.DataFrame(rows, columns=["setting", "value"]))
    return Section("Settings", [table, "Weights are penalties. summary.json has the library versions."])


def _heaviest(weights: np.ndarray) -> tuple[np.ndarray, str]:
    if len(weights) <= FOREST_ROWS:
        return np.arange(len(weights)), ""
    return np.argsort(-weights)[:FOREST_ROWS], f" The {FOREST_ROWS} heaviest of {len(weights)}; the table has all."
