"""How a result was computed and checked: for its methods, and for its report."""

import math
from typing import Any

import pandas as pd

from bayesphon.errors import counted
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS
from bayesphon.results.parts import Drawing, Section, Table
from bayesphon.results.result import Result
from bayesphon.results.weights import is_flat

_CITED = {
    "independence": "Metropolis–Hastings with independent proposals (Tierney 1994)",
    "hmc": "Hamiltonian Monte Carlo (Neal 2011)",
    "nuts": "the No-U-Turn sampler (Hoffman & Gelman 2014)",
}
_EXPLAINED = {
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
_FIGURES = ("log_likelihood", "log_evidence", "log_evidence_se", "aic", "aicc", "bic")
PARAMETERS = "The model's other parameters."


class Inferred(Result):
    """A result that may have been sampled."""

    def stated(self) -> dict[str, Any]:
        return {
            "max_r_hat": MAX_R_HAT,
            "min_ess": MIN_ESS,
            "evidence": {
                "independence": "importance sampling",
                "other": "bridge sampling (Meng & Wong 1996)",
            },
            "divergences": "No transition diverged.",
        }


def runs_of(result: Result) -> pd.DataFrame:
    """A row of diagnostics for each run of a sampler that the result records."""
    if "diagnostics" in result.tables:
        return result.tables["diagnostics"]
    recorded = result.facts.get("diagnostics")
    return pd.DataFrame([recorded]) if recorded else pd.DataFrame(columns=["sampler"])


def estimation_sentences(result: Result) -> list[str]:
    """The optimiser or the sampler, and its checks."""
    if result.settings.get("method") == "map":
        what = "maximum a posteriori"
        if is_flat(result.tables.get("weights")):
            what = "maximum-likelihood"
        return [
            f"Estimates are the {what} values, found by numerical optimisation and checked against "
            "the conditions for an optimum; they have no intervals."
        ]
    runs = runs_of(result)
    limits = (
        "R-hat at most {max_r_hat} and bulk and tail effective sample sizes of at least {min_ess}"
    ).format_map(result.constants)
    if runs.empty:
        return [
            "Each posterior was sampled by Markov chain Monte Carlo until every parameter had "
            f"{limits} (Vehtari et al. 2021)."
        ]
    samplers = " or ".join(_CITED[name] for name in runs["sampler"].unique())
    subject = "The posterior was" if len(runs) == 1 else f"The {len(runs)} posteriors were each"
    r_hat = math.ceil(1000 * runs["max_r_hat"].max()) / 1000
    said = [
        f"{subject} sampled by {samplers}, with {_span(runs['chains'])} chains of "
        f"{_span(runs['draws'])} kept draws each (seed {result.settings.get('seed', 0)}).",
        f"Sampling went on until every parameter had {limits} (Vehtari et al. 2021); the largest "
        f"R-hat was {r_hat:.3f}, and the smallest effective sample size "
        f"{int(runs['min_ess'].min()):,}.",
    ]
    if set(runs["sampler"]) != {"independence"}:
        said.append(_divergences(result, runs))
    return [*said, "Estimates are posterior means, with central 95% credible intervals."]


def evidence_sentences(result: Result) -> list[str]:
    """How the log evidence was had, if the result has one."""
    ranking = result.tables.get("comparison", pd.DataFrame())
    if "log_evidence" in ranking:
        error = ranking["log_evidence_se"].max()
    elif "log_evidence" in result.facts:
        error = result.facts["log_evidence_se"]
    else:
        return []
    samplers = set(runs_of(result)["sampler"])
    used = {"independence": "independence" in samplers, "other": bool(samplers - {"independence"})}
    all_on_record = "diagnostics" in result.tables or ranking.empty
    by_sampler = result.constants["evidence"].items()
    ways = [way for sampler, way in by_sampler if used[sampler] or not all_on_record]
    bound = math.ceil(100 * error) / 100
    said = [
        f"The log marginal likelihood (evidence) was estimated by {' or '.join(ways)}, with a "
        f"Monte Carlo error of at most {max(bound, 0.01):.2f}."
    ]
    if not ranking.empty:
        said.append("Bayes factors are given as natural logarithms (Kass & Raftery 1995).")
    return said


def diagnostics_section(result: Result) -> Section:
    """How the fit, or each of a comparison's, was checked."""
    if result.posterior is None:
        return Section("Diagnostics", [_OPTIMUM])
    runs = runs_of(result)
    samplers = set(runs["sampler"])
    checks = (
        "Every parameter has R-hat at most {max_r_hat} (the chains agree) and an effective sample "
        "size (ESS) of at least {min_ess}. A fit that misses these checks gives no report."
    ).format_map(result.constants)
    said = [checks, *(text for sampler, text in _EXPLAINED.items() if sampler in samplers)]
    unused = ["node"]
    if samplers == {"independence"}:
        unused.append("restarts")
    else:
        said.append(_RESTARTS)
    table = Table(runs.drop(columns=unused, errors="ignore"), "diagnostics")
    caption = "The chains of the slowest-mixing parameters. They should overlap, with no trend."
    return Section("Diagnostics", [" ".join(said), table, Drawing("traces", caption)])


def fit_figures(result: Result) -> Table:
    figures = {name: result.facts.get(name) for name in _FIGURES}
    return Table(pd.DataFrame([figures]).dropna(axis=1))


def parameters_sections(result: Result) -> list[Section]:
    table = result.tables.get("parameters")
    return [] if table is None else [Section("Other parameters", [Table(table, "parameters")])]


def _span(figures: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:,}" for end in (figures.min(), figures.max())))


def _divergences(result: Result, runs: pd.DataFrame) -> str:
    restarts = int(runs.filter(["restarts"]).to_numpy().sum())
    if not restarts:
        return result.constants["divergences"]
    return f"No kept transition diverged, after {counted(restarts, 'restart')} with a shorter step."
