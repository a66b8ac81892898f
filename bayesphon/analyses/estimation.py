"""Estimating a grammar's weights by MAP or by sampling, whatever its likelihood."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.errors import ConvergenceError, InputError, UnknownKeywordError, check_choice, suggestion
from bayesphon.inference import Evidence, Mode, Posterior, Sampling, find_modes, sample
from bayesphon.model import Model
from bayesphon.priors import JointPrior, WeightPrior
from bayesphon.priors.binding import Computed
from bayesphon.results.result import PREDICTION_DRAWS, thin

if TYPE_CHECKING:
    from xarray import DataTree

METHODS = ("auto", "nuts", "map")
_TOLERANCE = 0.025  # in nats: about the error that a new fit of a small model would have


@dataclass(frozen=True)
class Estimate:
    """A model's parameters, as draws or as one best value."""

    values: dict[str, np.ndarray]  # [draw, ...], with a single draw for a mode
    parameters: pd.DataFrame  # `parameter`, `site` and `mean`; from draws also `sd`, `low`, `high`, `r_hat`, `ess`
    facts: dict[str, Any]
    posterior: Posterior | None
    modes: list[Mode]

    @property
    def sampled(self) -> Posterior:
        """The posterior, of an estimate that is known to have one."""
        assert self.posterior is not None
        return self.posterior

    def tree(self) -> "DataTree | None":
        return None if self.posterior is None else self.posterior.to_datatree()

    def site(self, name: str, column: str) -> pd.DataFrame:
        """One site's rows, with the estimate under the name `column`."""
        rows = self.parameters[self.parameters["site"] == name].drop(columns=["parameter", "site"])
        return rows.rename(columns={"mean": column}).reset_index(drop=True)

    def others(self, *sites: str) -> pd.DataFrame:
        """The rows of all but these sites, with the estimate under `value`."""
        rows = self.parameters[~self.parameters["site"].isin(sites)].drop(columns="site")
        return rows.rename(columns={"mean": "value"}).reset_index(drop=True)

    def weights(self, prior: WeightPrior) -> pd.DataFrame:
        table = self.site("weight", "weight").assign(prior=list(prior.descriptions.values()))
        table.insert(0, "constraint", list(prior.descriptions))
        return table


def check_keywords(function: Callable[..., Any], options: Sampling) -> None:
    """Refuse what an analysis' `**options` caught, if it is no option of `sample`."""
    named = [one.name for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
    for name in options:
        if name not in Sampling.__annotations__:
            hint = suggestion(name, [*named, *Sampling.__annotations__])
            raise UnknownKeywordError(f"{function.__name__}() has no keyword '{name}'. {hint}")


def choose_method(method: str | None, prior: WeightPrior) -> str:
    """Sampling, unless told otherwise. No prior means maximum likelihood."""
    method = method or ("map" if prior.flat else "auto")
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
    check_choice("method", method, METHODS)
    if method != "map":
        posterior = sample(model, **with_sampler(method, options))
        values = {name: thin(posterior.draws(name), PREDICTION_DRAWS) for name in posterior.values}
        return Estimate(values, posterior.summary, {"diagnostics": posterior.diagnostics()}, posterior, [])
    modes = find_modes(model, seed=options.get("seed", 0))
    rows = [
        (label, name, float(element))
        for name, value in modes[0].values.items()
        for label, element in zip(model.labels(name, value.shape), value.ravel(), strict=True)
    ]
    values = {name: value[None] for name, value in modes[0].values.items()}
    table = pd.DataFrame(rows, columns=["parameter", "site", "mean"])
    return Estimate(values, table, {"undetermined": modes[0].undetermined}, None, modes)


def prior_data_model(prior: JointPrior | None) -> Model | None:
    """The model of any data inside a prior function. Those are given, not explained."""
    return prior.label(Model(prior.function)) if isinstance(prior, Computed) and prior.observes() else None


def evidence_given(evidence: Evidence, given: Model | None, options: Sampling) -> Evidence:
    """The evidence for a model's own data, from that for those together with the data of another model."""
    if given is None:
        return evidence
    with progress.stage("the data that are given"):
        return conditional(evidence, sample(given, **options).evidence())


def nearby_evidence(
    posterior: Posterior, evidence: Evidence, other: Model, tolerance: float = _TOLERANCE
) -> Evidence | None:
    """The evidence under a slightly different model, from the same draws; or None if it needs draws of its own."""
    ratio = posterior.evidence_ratio(other)
    if not ratio.error <= max(tolerance, evidence.se):
        return None
    return replace(
        evidence, log_evidence=evidence.log_evidence + ratio.value, se=float(np.hypot(evidence.se, ratio.error))
    )


def try_evidence(found: Estimate, prior: JointPrior | None, options: Sampling) -> dict[str, Any]:
    """The log evidence as facts; or under `no_evidence` why it cannot be had, which is no reason to lose the fit."""
    try:
        return evidence_facts(evidence_given(found.sampled.evidence(), prior_data_model(prior), options))
    except ConvergenceError as error:
        return {"no_evidence": str(error)}


def conditional(joint: Evidence, given: Evidence) -> Evidence:
    """p(a | b) from p(a, b) and p(b)."""
    return replace(joint, log_evidence=joint.log_evidence - given.log_evidence, se=float(np.hypot(joint.se, given.se)))


def evidence_facts(evidence: Evidence) -> dict[str, float]:
    return {"log_evidence": evidence.log_evidence, "log_evidence_se": evidence.se}


def information_criteria(log_likelihood: float, k: int, n: float) -> dict[str, float | None]:
    """AIC, AICc and BIC for k parameters and n observations. AICc needs n > k + 1."""
    aic = 2 * k - 2 * log_likelihood
    aicc = aic + 2 * k * (k + 1) / (n - k - 1) if n > k + 1 else None
    return {"aic": aic, "aicc": aicc, "bic": float(k * np.log(n) - 2 * log_likelihood)}
