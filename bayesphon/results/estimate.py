"""Estimating a grammar's weights by MAP or by sampling, whatever its likelihood."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesphon.errors import (
    ConvergenceError,
    InputError,
    UnknownKeywordError,
    check_choice,
    suggestion,
)
from bayesphon.inference import Evidence, Mode, Posterior, Sampling, find_modes, sample
from bayesphon.kit.model import Model
from bayesphon.kit.priors import JointPrior, WeightPrior
from bayesphon.kit.priors.binding import prior_data_model
from bayesphon.results.result import PREDICTION_DRAWS, thin
from bayesphon.runtime import progress

if TYPE_CHECKING:
    from xarray import DataTree

METHODS = ("auto", "nuts", "map")
_TOLERANCE = 0.025  # in nats: about the error that a new fit of a small model would have


@dataclass(frozen=True)
class Estimate:
    """A model's parameters, as draws or as one best value.

    Attributes:
        values: Each site's values as [draw, ...], with a single draw for a mode.
        parameters: A row for each, with `parameter`, `site` and `mean`; from draws also `sd`,
            `low`, `high`, `r_hat` and `ess`.
        facts: For the result: the sampler's `diagnostics`, or what a mode leaves `undetermined`.
        posterior: None for a mode.
        modes: All that were found, with the best first. Empty for draws.
    """

    values: dict[str, np.ndarray]
    parameters: pd.DataFrame
    facts: dict[str, Any]
    posterior: Posterior | None
    modes: list[Mode]

    @property
    def sampled(self) -> Posterior:
        """The posterior, of an estimate that is known to have one."""
        assert self.posterior is not None
        return self.posterior

    def tree(self) -> "DataTree | None":
        """The draws for ArviZ, if there are any."""
        return None if self.posterior is None else self.posterior.to_datatree()

    def site(self, name: str, column: str) -> pd.DataFrame:
        """One site's rows, with the estimate under the name `column`."""
        own = self.parameters["site"] == name
        rows = self.parameters[own].drop(columns=["parameter", "site"])
        return rows.rename(columns={"mean": column}).reset_index(drop=True)

    def others(self, *sites: str) -> pd.DataFrame:
        """The rows of all but these sites, with the estimate under `value`."""
        left_out = self.parameters["site"].isin(sites)
        rows = self.parameters[~left_out].drop(columns="site")
        return rows.rename(columns={"mean": "value"}).reset_index(drop=True)

    def weights(self, prior: WeightPrior) -> pd.DataFrame:
        """A row for each constraint, with its weight and its prior in words."""
        table = self.site("weight", "weight")
        table.insert(0, "constraint", list(prior.descriptions))
        return table.assign(prior=list(prior.descriptions.values()))


def check_keywords(function: Callable[..., Any], options: Sampling) -> None:
    """Refuse what an analysis' `**options` caught, if it is no option of `sample`."""
    parameters = inspect.signature(function).parameters.values()
    named = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
    for name in options:
        if name not in Sampling.__annotations__:
            hint = suggestion(name, [*named, *Sampling.__annotations__])
            raise UnknownKeywordError(f"{function.__name__}() has no keyword '{name}'. {hint}")


def choose_method(method: str | None, prior: WeightPrior) -> str:
    """Sampling, unless told otherwise. No prior means maximum likelihood."""
    if not method:
        method = "map" if prior.flat else "auto"
    check_choice("method", method, METHODS)
    if method != "map" and prior.flat:
        raise InputError(
            "With an infinite sigma there may be no posterior to sample, and there is no evidence. "
            "Give a finite sigma, or use the method 'map' for maximum likelihood."
        )
    return method


def with_sampler(method: str | None, options: Sampling) -> Sampling:
    """The options for every run of an analysis. The method "nuts" rules out the fast path."""
    return {**options, "sampler": "nuts"} if method == "nuts" else options


def estimate(model: Model, method: str, options: Sampling) -> Estimate:
    """Find a model's mode if the method is "map", and otherwise sample it."""
    check_choice("method", method, METHODS)
    if method == "map":
        return _from_modes(model, find_modes(model, seed=options.get("seed", 0)))
    posterior = sample(model, **with_sampler(method, options))
    values = {name: thin(posterior.draws(name), PREDICTION_DRAWS) for name in posterior.values}
    facts = {"diagnostics": posterior.diagnostics()}
    return Estimate(values, posterior.summary, facts, posterior, modes=[])


def _from_modes(model: Model, modes: list[Mode]) -> Estimate:
    best = modes[0]
    rows = []
    for site, value in best.values.items():
        labels = model.labels(site, value.shape)
        for label, element in zip(labels, value.ravel(), strict=True):
            rows.append((label, site, float(element)))
    table = pd.DataFrame(rows, columns=["parameter", "site", "mean"])
    values = {site: value[None] for site, value in best.values.items()}
    facts = {"undetermined": best.undetermined}
    return Estimate(values, table, facts, posterior=None, modes=modes)


def evidence_given(evidence: Evidence, given: Model | None, options: Sampling) -> Evidence:
    """The evidence for a model's own data, from that for those together with another model's."""
    if given is None:
        return evidence
    with progress.stage("the data that are given"):
        return conditional(evidence, sample(given, **options).evidence())


def nearby_evidence(
    posterior: Posterior, evidence: Evidence, other: Model, tolerance: float = _TOLERANCE
) -> Evidence | None:
    """A slightly different model's evidence from the same draws; or None if it needs its own."""
    ratio = posterior.evidence_ratio(other)
    precise = ratio.error <= max(tolerance, evidence.se)  # false for NaN
    if not precise:
        return None
    log_evidence = evidence.log_evidence + ratio.value
    error = float(np.hypot(evidence.se, ratio.error))
    return replace(evidence, log_evidence=log_evidence, se=error)


def try_evidence(found: Estimate, prior: JointPrior | None, options: Sampling) -> dict[str, Any]:
    """The log evidence as facts; or under `no_evidence` why there is none, and the fit is kept."""
    try:
        joint = found.sampled.evidence()
        return evidence_facts(evidence_given(joint, prior_data_model(prior), options))
    except ConvergenceError as error:
        return {"no_evidence": str(error)}


def conditional(joint: Evidence, given: Evidence) -> Evidence:
    """p(a | b) from p(a, b) and p(b)."""
    log_evidence = joint.log_evidence - given.log_evidence
    error = float(np.hypot(joint.se, given.se))
    return replace(joint, log_evidence=log_evidence, se=error)


def evidence_facts(evidence: Evidence) -> dict[str, float]:
    return {"log_evidence": evidence.log_evidence, "log_evidence_se": evidence.se}


def information_criteria(log_likelihood: float, k: int, n: float) -> dict[str, float | None]:
    """AIC, AICc and BIC for k parameters and n observations. AICc needs n > k + 1."""
    deviance = -2 * log_likelihood
    aic = 2 * k + deviance
    aicc = None
    if n > k + 1:
        correction = 2 * k * (k + 1) / (n - k - 1)
        aicc = aic + correction
    bic = float(k * np.log(n) + deviance)
    return {"aic": aic, "aicc": aicc, "bic": bic}
