"""Sentences on how a result was computed and checked, and by what software."""

import math

import pandas as pd

from bayesphon.errors import counted
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS
from bayesphon.paper.priors import is_flat
from bayesphon.paper.wording import joined, label
from bayesphon.report.common import runs_of
from bayesphon.results import Result
from bayesphon.results.storage import versions_of
from bayesphon.tableaux.analyses.agreement import best_hypothesis, of_hypothesis, pooling

_SAMPLERS = {
    "independence": "Metropolis–Hastings with independent proposals (Tierney 1994)",
    "hmc": "Hamiltonian Monte Carlo (Neal 2011)",
    "nuts": "the No-U-Turn sampler (Hoffman & Gelman 2014)",
}
_LIMITS = (
    f"R-hat at most {MAX_R_HAT} and bulk and tail effective sample sizes of at least {MIN_ESS}"
)


def is_first_release(result: Result) -> bool:
    """Whether bayesphon 0.1 made it. Some of its models differ from today's."""
    return versions_of(result)["bayesphon"].startswith("0.1.")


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
    if runs.empty:
        return [
            "Each posterior was sampled by Markov chain Monte Carlo until every parameter had "
            f"{_LIMITS} (Vehtari et al. 2021)."
        ]
    samplers = " or ".join(_SAMPLERS[name] for name in runs["sampler"].unique())
    subject = "The posterior was" if len(runs) == 1 else f"The {len(runs)} posteriors were each"
    r_hat = math.ceil(1000 * runs["max_r_hat"].max()) / 1000
    said = [
        f"{subject} sampled by {samplers}, with {_span(runs['chains'])} chains of "
        f"{_span(runs['draws'])} kept draws each (seed {result.settings.get('seed', 0)}).",
        f"Sampling went on until every parameter had {_LIMITS} (Vehtari et al. 2021); the largest "
        f"R-hat was {r_hat:.3f}, and the smallest effective sample size "
        f"{int(runs['min_ess'].min()):,}.",
    ]
    if set(runs["sampler"]) != {"independence"}:
        said.append(_divergences(runs))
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
    ways = ["importance sampling", "bridge sampling (Meng & Wong 1996)"]
    if is_first_release(result):
        ways = ways[1:]
    elif result.kind == "comparison" or ranking.empty:  # only then are all samplers on record
        used = ["independence" in samplers, bool(samplers - {"independence"})]
        ways = [way for way, is_used in zip(ways, used, strict=True) if is_used]
    bound = math.ceil(100 * error) / 100
    said = [
        f"The log marginal likelihood (evidence) was estimated by {' or '.join(ways)}, with a "
        f"Monte Carlo error of at most {max(bound, 0.01):.2f}."
    ]
    if not ranking.empty:
        said.append("Bayes factors are given as natural logarithms (Kass & Raftery 1995).")
    return said


def check_sentences(result: Result) -> list[str]:
    """The posterior predictive check, and of a comparison the best hypothesis'."""
    best = best_hypothesis(result)
    checks = of_hypothesis(result, "check", best)
    if checks is None or checks.empty:
        return []
    worst = checks.loc[checks["p"].idxmin()]
    floor = 1 / worst["replications"]
    p = f"p = {worst['p']:.2g}" if worst["p"] > 0 else f"p < {floor:.2g}"
    if len(checks) > 1:
        p += " in the worst condition"
    new_items = " with new items" if result.settings["variation"]["items"] else ""
    whose = "" if best is None else f" of {label(best)}"
    by = pooling(result.tables["cells"], label)
    weak = ", though with these cells the check has little power" if worst["weak"] else ""
    return [
        f"A posterior predictive check{whose} (Gelman, Meng & Stern 1996) set the answers, pooled "
        f"by {by} into {counted(checks['cells'].sum(), 'cell')}, against "
        f"{worst['replications']:,} simulated replications{new_items}, by a standardised "
        f"Freeman–Tukey discrepancy: {p}{weak}."
    ]


def software_sentence(result: Result) -> str:
    """The versions are those that made the result, whatever is installed now."""
    versions = versions_of(result)
    libraries = [
        f"JAX {versions['jax']}",
        f"NumPyro {versions['numpyro']} (Phan, Pradhan & Jankowiak 2019)",
        f"Optax {versions['optax']}",
        f"ArviZ (arviz-stats {versions['arviz-stats']})",
    ]
    return f"The analysis used bayesphon {versions['bayesphon']}, with {joined(libraries)}."


def _span(figures: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:,}" for end in (figures.min(), figures.max())))


def _divergences(runs: pd.DataFrame) -> str:
    if diverged := int(runs["divergences"].sum()):
        return f"Of the kept draws, {diverged:,} diverged."
    restarts = int(runs["restarts"].sum()) if "restarts" in runs else 0
    if not restarts:
        return "No transition diverged."
    return f"No kept transition diverged, after {counted(restarts, 'restart')} with a shorter step."
