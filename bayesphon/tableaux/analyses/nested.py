"""The evidence for grammars that leave constraints out, at several widths of those ones' priors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.inference import Evidence, Sampling, rank, sample
from bayesphon.inference.runs import LogRatio
from bayesphon.kit.distributions import WeightNormal
from bayesphon.kit.priors import JointPrior
from bayesphon.kit.priors.binding import Independent, prior_data_model
from bayesphon.results.estimate import Estimate, estimate, evidence_given, nearby_evidence
from bayesphon.results.hypotheses import AS_GIVEN, Variant, variant_table
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.model.grammar import GrammarModel

NEEDED = "needed"
LEFT_OUT = "better left out"
DEPENDS = "depends on the prior's width"
NOT_TESTED = "not tested"
FOR = 3.0  # a constraint is needed if its log Bayes factor is above this
_AGAINST = -1.0  # and better left out if it is below this
_BEYOND_DOUBT = 10.0  # no reasonable width brings so large a factor down to `FOR`
NARROW_SIGMA = 1.0  # a narrower prior has this sigma, or half the given one if that is less
_RATIO_ERROR = 0.15  # a density ratio with more error than this gives way to a second fit


class LeftOut(NamedTuple):
    """What came of leaving out each constraint in turn."""

    whole: Estimate
    evidences: list[Evidence]  # for the whole grammar, and then for it without each constraint
    needed: pd.DataFrame


def leave_each_out(model: GrammarModel, options: Sampling) -> LeftOut:
    """Each constraint's log Bayes factor, under its prior and under a narrower and a wider one."""
    constraints = model.tableaux.constraints
    with progress.stage("all constraints"):
        found = estimate(model.to_numpyro(), "auto", options)
        joint = found.sampled.evidence()
    untested = model.identification.untested[: len(constraints)]
    rows = []
    for position, name in enumerate(constraints):
        own = np.arange(len(constraints)) == position
        with progress.stage(f"without {name}"):
            if untested[position]:
                columns = ["log_bayes_factor", "se", *_widths(model.prior.joint, own)]
                figures = dict.fromkeys(columns, 0.0)
            else:
                figures = _factors(model, found, joint, own, options)
        rows.append({"constraint": name, **figures})
    needed = pd.DataFrame(rows)
    factors = needed.drop(columns=["constraint", "se"])
    needed["verdict"] = np.where(untested, NOT_TESTED, verdicts(factors))

    whole = evidence_given(joint, prior_data_model(model.prior.joint), options)
    evidences = [whole]
    for row in needed.itertuples():
        without = whole.log_evidence - row.log_bayes_factor
        evidences.append(replace(whole, log_evidence=without, se=max(whole.se, row.se)))
    return LeftOut(found, evidences, needed)


def verdicts(factors: pd.DataFrame) -> np.ndarray:
    """For each row of log Bayes factors at several widths, what holds at all of them."""
    least = factors.min(axis=1)
    most = factors.max(axis=1)
    cases = {
        NEEDED: least > FOR,
        LEFT_OUT: most < _AGAINST,
        DEPENDS: (most > FOR) | (least < _AGAINST),
    }
    return np.select(list(cases.values()), list(cases), default="unclear")


def weigh_grammars(
    model: GrammarModel, masks: Mapping[str, np.ndarray], options: Sampling
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The grammars' ranking; and the same with other widths for the constraints that some lack."""
    prior = model.prior.joint
    disputed = np.ptp(list(masks.values()), axis=0) > 0
    variants = {
        label: Variant(f"a {label} prior on the disputed constraints")
        for label in _widths(prior, disputed)
    }
    evidences: dict[Variant, dict[str, Evidence]] = {
        variant: {} for variant in (AS_GIVEN, *variants.values())
    }
    for name, used in masks.items():
        with progress.stage(name):
            posterior = sample(model.to_numpyro(used=used), **options)
            joint = posterior.evidence()
            evidences[AS_GIVEN][name] = evidence_given(joint, prior_data_model(prior), options)
            for label, rescaled in _widths(prior, disputed & (used > 0)).items():
                changed = model.to_numpyro(rescaled, used=used)
                moved = nearby_evidence(posterior, joint, changed, _RATIO_ERROR)
                if moved is None:
                    moved = sample(changed, **options).evidence()
                evidences[variants[label]][name] = moved
    ranked = {variant: rank(found) for variant, found in evidences.items()}
    if not variants:
        return ranked[AS_GIVEN], None
    return ranked[AS_GIVEN], variant_table(ranked).drop(columns="sigma_factor")


def _factors(
    model: GrammarModel, found: Estimate, joint: Evidence, own: np.ndarray, options: Sampling
) -> dict[str, float]:
    """The log Bayes factor for the constraint that `own` marks, at each width of its prior."""
    factor = _factor(model, found, joint, own, options)
    figures = {"log_bayes_factor": factor.value, "se": factor.error}
    for label, prior in _widths(model.prior.joint, own).items():
        changed = model.to_numpyro(prior)
        moved = nearby_evidence(found.sampled, joint, changed, _RATIO_ERROR)
        if moved is None and factor.value < _BEYOND_DOUBT:
            moved = sample(changed, **options).evidence()
        if moved is None:
            figures[label] = np.nan
        else:
            # The grammar without the constraint has the same evidence at any width.
            figures[label] = factor.value + moved.log_evidence - joint.log_evidence
    return figures


def _factor(
    model: GrammarModel, found: Estimate, joint: Evidence, own: np.ndarray, options: Sampling
) -> LogRatio:
    """By the Savage-Dickey ratio where a second fit would be slow and the draws allow it."""
    prior = model.prior.joint
    has_effects = not model.variation.pooled
    if isinstance(prior, Independent) and has_effects and not model.tableaux.has_hidden:
        position = int(own.argmax())
        before = _log_prior_at_zero(prior, position)
        if np.isfinite(before):
            site, index = prior.site_of(position)
            after = found.sampled.log_density_at(site, index, 0.0)
            if after.error < _RATIO_ERROR:
                return LogRatio(before - after.value, after.error)
    without = sample(model.to_numpyro(used=1.0 - own), **options).evidence()
    error = float(np.hypot(joint.se, without.se))
    return LogRatio(joint.log_evidence - without.log_evidence, error)


@float64
def _log_prior_at_zero(prior: Independent, position: int) -> float:
    """Minus infinity unless the priors are normals, and this one includes 0."""
    if not _is_normal(prior):
        return -np.inf
    mu, sigma, low = (float(values[position]) for values in prior.normal_parameters())
    if low > 0:
        return -np.inf
    distribution = WeightNormal(mu, sigma, None if np.isinf(low) else low)
    return float(distribution.log_prob(np.zeros(())))


@float64
def _widths(prior: JointPrior, changed: np.ndarray) -> dict[str, Independent]:
    """The prior with some sigmas narrower, and wider. Only one made of normals has such forms."""
    if not _is_normal(prior):
        return {}
    _, sigma, _ = prior.normal_parameters()
    narrowing = np.minimum(NARROW_SIGMA / np.asarray(sigma), 0.5)
    factors: dict[str, np.ndarray | float] = {"narrower": narrowing, "wider": 2.0}
    priors = {}
    for label, factor in factors.items():
        rescaled = prior.rescaled(np.where(changed, factor, 1.0))
        if rescaled is not None:
            priors[label] = rescaled
    return priors


def _is_normal(prior: JointPrior) -> bool:
    """Only a prior that is made of normals can be rescaled."""
    return prior.rescaled(1.0) is not None
