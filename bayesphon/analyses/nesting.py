"""The evidence for grammars that leave some constraints out, at several widths of those constraints' priors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.analyses.estimation import Estimate, estimate, evidence_given, nearby_evidence, prior_data_model
from bayesphon.analyses.evidence_table import AS_GIVEN, Variant, variant_table
from bayesphon.distributions import WeightNormal
from bayesphon.inference import Evidence, Sampling, rank, sample
from bayesphon.inference.runs import LogRatio
from bayesphon.model import float64
from bayesphon.priors import JointPrior
from bayesphon.priors.binding import Independent
from bayesphon.tableaux import GrammarModel

NEEDED = "needed"
LEFT_OUT = "better left out"
DEPENDS = "depends on the prior's width"
NOT_TESTED = "not tested"
_FOR = 3.0  # log Bayes factors
_AGAINST = -1.0
_BEYOND_DOUBT = 10.0  # no reasonable width brings so large a factor down to `_FOR`
_NARROW_SIGMA = 1.0  # a narrower prior has this sigma, or half the given one if that is less
_RATIO_ERROR = 0.15  # a density ratio with more error than this gives way to a second fit


class LeftOut(NamedTuple):
    whole: Estimate
    evidences: list[Evidence]  # for the whole grammar, and then for it without each constraint
    needed: pd.DataFrame


def leave_each_out(model: GrammarModel, options: Sampling) -> LeftOut:
    """Each constraint's log Bayes factor, under its prior as given and under a narrower and a wider one."""
    constraints = model.tableaux.constraints
    with progress.stage("all constraints"):
        found = estimate(model.to_numpyro(), "auto", options)
        joint = found.sampled.evidence()
    untested = model.identification.untested[: len(constraints)]
    rows = []
    for position, name in enumerate(constraints):
        own = np.arange(len(constraints)) == position
        with progress.stage(f"without {name}"):
            factor = LogRatio(0.0, 0.0) if untested[position] else _factor(model, found, joint, own, options)
            row = {"constraint": name, "log_bayes_factor": factor.value, "se": factor.error}
            for label, prior in _widths(model.prior.joint, own).items():
                changed = model.to_numpyro(prior)
                moved = joint if untested[position] else nearby_evidence(found.sampled, joint, changed, _RATIO_ERROR)
                if moved is None and factor.value < _BEYOND_DOUBT:
                    moved = sample(changed, **options).evidence()
                row[label] = np.nan if moved is None else factor.value + moved.log_evidence - joint.log_evidence
        rows.append(row)
    needed = pd.DataFrame(rows)
    factors = needed.drop(columns=["constraint", "se"])
    needed["verdict"] = np.where(untested, NOT_TESTED, verdicts(factors))
    whole = evidence_given(joint, prior_data_model(model.prior.joint), options)
    others = [
        replace(whole, log_evidence=whole.log_evidence - row.log_bayes_factor, se=max(whole.se, row.se))
        for row in needed.itertuples()
    ]
    return LeftOut(found, [whole, *others], needed)


def verdicts(factors: pd.DataFrame) -> np.ndarray:
    """For each row of log Bayes factors at several widths, what holds at all of them."""
    least = factors.min(axis=1)
    most = factors.max(axis=1)
    cases = [least > _FOR, most < _AGAINST, (most > _FOR) | (least < _AGAINST)]
    return np.select(cases, [NEEDED, LEFT_OUT, DEPENDS], "unclear")


def weigh_grammars(
    model: GrammarModel, masks: Mapping[str, np.ndarray], options: Sampling
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The grammars' ranking; and the same with other widths for the constraints that they do not all have."""
    disputed = np.ptp(list(masks.values()), axis=0) > 0
    priors = _widths(model.prior.joint, disputed)
    variants = {label: Variant(f"a {label} prior on the disputed constraints") for label in priors}
    evidences: dict[Variant, dict[str, Evidence]] = {variant: {} for variant in (AS_GIVEN, *variants.values())}
    for name, used in masks.items():
        with progress.stage(name):
            posterior = sample(model.to_numpyro(used=used), **options)
            joint = posterior.evidence()
            evidences[AS_GIVEN][name] = evidence_given(joint, prior_data_model(model.prior.joint), options)
            own_priors = _widths(model.prior.joint, disputed & (used > 0))
            for label, prior in own_priors.items():
                changed = model.to_numpyro(prior, used=used)
                moved = nearby_evidence(posterior, joint, changed, _RATIO_ERROR)
                evidences[variants[label]][name] = moved or sample(changed, **options).evidence()
    ranked = {variant: rank(found) for variant, found in evidences.items()}
    return ranked[AS_GIVEN], variant_table(ranked).drop(columns="sigma_factor") if variants else None


def _factor(model: GrammarModel, found: Estimate, joint: Evidence, own: np.ndarray, options: Sampling) -> LogRatio:
    """For one constraint: by the Savage-Dickey ratio where a second fit would be slow and the draws allow it."""
    prior = model.prior.joint
    if isinstance(prior, Independent) and not model.variation.pooled and not model.tableaux.has_hidden:
        before = _log_prior_at_zero(prior, int(own.argmax()))
        if np.isfinite(before):
            after = found.sampled.log_density_at(*prior.site_of(int(own.argmax())), 0.0)
            if after.error < _RATIO_ERROR:
                return LogRatio(before - after.value, after.error)
    without = sample(model.to_numpyro(used=1.0 - own), **options).evidence()
    return LogRatio(joint.log_evidence - without.log_evidence, float(np.hypot(joint.se, without.se)))


@float64
def _log_prior_at_zero(prior: Independent, position: int) -> float:
    """Minus infinity unless the priors are normals, and this one includes 0."""
    if prior.rescaled(1.0) is None:
        return -np.inf
    mu, sigma, low = (float(values[position]) for values in prior.normal_parameters())
    return -np.inf if low > 0 else float(WeightNormal(mu, sigma, None if np.isinf(low) else low).log_prob(np.zeros(())))


@float64
def _widths(prior: JointPrior, changed: np.ndarray) -> dict[str, Independent]:
    """The prior with some sigmas narrower, and wider. One that is not made of normals has no such forms."""
    if prior.rescaled(1.0) is None:
        return {}
    sigma = np.asarray(prior.normal_parameters()[1])
    factors: dict[str, np.ndarray | float] = {"narrower": np.minimum(_NARROW_SIGMA / sigma, 0.5), "wider": 2.0}
    rescaled = {label: prior.rescaled(np.where(changed, factor, 1.0)) for label, factor in factors.items()}
    return {label: one for label, one in rescaled.items() if one is not None}
