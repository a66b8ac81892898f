"""Sampling hypotheses about the prior, and weighing their evidence, whatever the likelihood."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.inference import Evidence, Sampling, sample
from bayesphon.inference.evidence.ranking import rank
from bayesphon.inference.posterior import quick_evidence
from bayesphon.kit.model import Model, fingerprint
from bayesphon.kit.priors import JointPrior, WeightPrior
from bayesphon.results.comparison import UNVARIED, Comparison, joined_tree, node_name, stacked
from bayesphon.results.estimate import Estimate, estimate, evidence_given, nearby_evidence
from bayesphon.runtime import progress

if TYPE_CHECKING:
    pass

Kind = TypeVar("Kind", bound=Comparison)


class Variant(NamedTuple):
    """A change to the assumptions, which a sound ranking should survive."""

    label: str
    sigma_factor: float = 1.0
    exposure_range: str = ""  # "narrower" or "wider"
    noise_factor: float = 1.0
    ratio_factor: float = 1.0  # on the width of a free bias's prior

    def changed(self, prior: JointPrior) -> JointPrior | None:
        """The prior with its sigmas scaled; or None, if it has none to scale."""
        return prior if self.sigma_factor == 1 else prior.rescaled(self.sigma_factor)


AS_GIVEN = Variant(UNVARIED)
WIDTHS = (Variant("every sigma halved", 0.5), Variant("every sigma doubled", 2.0))


class Description(NamedTuple):
    """What a result keeps of one sampled part."""

    tables: dict[str, pd.DataFrame]
    tree: Any


@dataclass(frozen=True)
class Part:
    """One part of a hypothesis that is sampled alone. The parts' evidences multiply."""

    label: str  # empty if there is only one part
    model: Model
    given: Model | None  # the model of those of its data that are given, and not to be explained
    describe: Callable[[Estimate, Evidence], Description]


@dataclass(frozen=True)
class Hypothesis:
    """A prior on some constraints, and the parts to sample under it or under a variant.

    There are none if the variant cannot be applied to it.
    """

    prior: WeightPrior
    parts: Callable[[Variant], Sequence[Part]]


class _Run(NamedTuple):
    """A part that has been sampled."""

    part: Part
    found: Estimate
    joint: Evidence  # for the given data too
    evidence: Evidence
    description: Description


def total(evidences: Iterable[Evidence]) -> Evidence:
    """The evidence for independent sets of observations together."""
    parts = list(evidences)
    log_evidence = sum(part.log_evidence for part in parts)
    variance = sum(part.se**2 for part in parts)
    observations = fingerprint([part.observations for part in parts])
    return Evidence(log_evidence, float(np.sqrt(variance)), observations)


def check_hypotheses(priors: object) -> None:
    if not isinstance(priors, Mapping) or len(priors) < 2:
        raise InputError(
            "A comparison needs at least two hypotheses: --priors FILE for each, or in Python "
            "{name: prior, ...}. `compare` also takes two families, as in --family maxent --family "
            "noisy-hg; and for a learning experiment, one prior with --groups."
        )


def require_proper(priors: Mapping[str, WeightPrior]) -> None:
    for name, prior in priors.items():
        if prior.flat:
            raise InputError(
                f"'{name}' has an infinite sigma, and a flat prior has no evidence. Make it finite."
            )


def weigh_hypotheses(
    kind: type[Kind],
    hypotheses: Mapping[str, Hypothesis],
    *,
    settings: dict[str, Any],
    facts: dict[str, Any],
    sensitivity: bool | Collection[str],
    options: Sampling,
    variants: Sequence[Variant] = WIDTHS,
) -> Kind:
    """Run each hypothesis; and if `sensitivity` is asked for, weigh it again under each variant."""
    require_proper({name: hypothesis.prior for name, hypothesis in hypotheses.items()})

    def overall(parts: Iterable[Evidence]) -> Evidence:
        return replace(total(parts), observations=facts["observations"])

    runs = {}
    evidences = {}
    for name, hypothesis in hypotheses.items():
        with progress.stage(name):
            runs[name] = [_run(part, options) for part in hypothesis.parts(AS_GIVEN)]
        evidences[name] = overall(run.evidence for run in runs[name])
    tables = {
        "comparison": rank(evidences),
        "priors": prior_table({name: one.prior for name, one in hypotheses.items()}),
    }
    every = [(name, run) for name, own in runs.items() for run in own]
    tables |= stacked((name, run.description.tables) for name, run in every)

    def reweigh(name: str, variant: Variant) -> Evidence | None:
        by_part = _reweighed(hypotheses[name], runs[name], variant, options)
        return overall(by_part) if by_part else None

    if isinstance(sensitivity, bool):
        chosen = evidences if sensitivity else {}
    else:
        chosen = {name: evidence for name, evidence in evidences.items() if name in sensitivity}
    if len(chosen) > 1:
        ranked = _rank_under_variants(chosen, variants, reweigh)
        if len(ranked) > 1:
            tables["sensitivity"] = variant_table(ranked)

    tables["diagnostics"] = _diagnostics_table(runs)
    trees = {_node_path(name, run.part): run.description.tree for name, run in every}
    return kind(settings, facts, tables, joined_tree(trees))


def _run(part: Part, options: Sampling) -> _Run:
    with progress.stage(part.label):
        found = estimate(part.model, "auto", options)
        joint = found.sampled.evidence()
        evidence = evidence_given(joint, part.given, options)
        return _Run(part, found, joint, evidence, part.describe(found, evidence))


def _rank_under_variants(
    evidences: dict[str, Evidence],
    variants: Sequence[Variant],
    reweigh: Callable[[str, Variant], Evidence | None],
) -> dict[Variant, pd.DataFrame]:
    """The ranking as given, and under each variant that changes some hypothesis."""
    ranked = {AS_GIVEN: rank(evidences)}
    for variant in variants:
        moved = {}
        for name in evidences:
            with progress.stage(f"{name}, {variant.label}"):
                evidence = reweigh(name, variant)
            if evidence is not None:
                moved[name] = evidence
        if moved:
            table = rank(evidences | moved)
            ranked[variant] = table.assign(rescaled=table["hypothesis"].isin(moved))
    return ranked


def _reweighed(
    hypothesis: Hypothesis, runs: list[_Run], variant: Variant, options: Sampling
) -> list[Evidence]:
    """Each part's evidence under a variant; or none, if that does not apply to the hypothesis."""
    evidences = []
    for run, part in zip(runs, hypothesis.parts(variant), strict=False):
        posterior = run.found.sampled
        joint = quick_evidence(part.model, posterior, **options)
        joint = joint or nearby_evidence(posterior, run.joint, part.model)
        if joint is None:
            joint = sample(part.model, **options).evidence()
        evidences.append(evidence_given(joint, part.given, options))
    return evidences


def variant_table(ranked: Mapping[Variant, pd.DataFrame]) -> pd.DataFrame:
    """Each variant's ranking, one under another."""
    parts = []
    for variant, ranking in ranked.items():
        labels = {"varied": variant.label, "sigma_factor": variant.sigma_factor}
        parts.append(pd.DataFrame(labels, ranking.index).join(ranking))
    table = pd.concat(parts, ignore_index=True)
    table = table.sort_values("sigma_factor", kind="stable", ignore_index=True)
    if "rescaled" in table:
        # The rows as given have no value there. A hypothesis gets the same one in all its rows.
        rescaled = table["hypothesis"][table["rescaled"].eq(True)]
        table["rescaled"] = table["hypothesis"].isin(rescaled)
    return table


def _diagnostics_table(runs: Mapping[str, list[_Run]]) -> pd.DataFrame:
    rows = []
    for name, own_runs in runs.items():
        for run in own_runs:
            path = _node_path(name, run.part)
            labels = {"hypothesis": name, "part": run.part.label, "node": path}
            rows.append(labels | run.found.sampled.diagnostics())
    return pd.DataFrame(rows)


def _node_path(hypothesis: str, part: Part) -> str:
    return "/".join(node_name(step) for step in (hypothesis, part.label) if step)


def prior_table(priors: Mapping[str, WeightPrior]) -> pd.DataFrame:
    """Each hypothesis' prior on each constraint, in words."""
    rows = []
    for name, prior in priors.items():
        rows += [(name, *described) for described in prior.descriptions.items()]
    return pd.DataFrame(rows, columns=["hypothesis", "constraint", "prior"])
