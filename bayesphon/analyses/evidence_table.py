"""Ranking hypotheses about the prior by their evidence, whatever the likelihood."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.analyses.describing import family_sentences, variation_sentences
from bayesphon.analyses.estimation import Estimate, estimate, evidence_facts, evidence_given, nearby_evidence
from bayesphon.errors import InputError
from bayesphon.inference import Evidence, Sampling, sample
from bayesphon.inference.evidence import rank
from bayesphon.model import Model, fingerprint
from bayesphon.priors import JointPrior, WeightPrior
from bayesphon.results import Result

# Kass and Raftery's (1995) scale, in natural-log Bayes factors.
_STRENGTHS = ((5, "very strongly"), (3, "strongly"), (1, "moderately"))


class Variant(NamedTuple):
    """A change to the assumptions, which a sound ranking should survive."""

    label: str
    sigma_factor: float = 1.0
    exposure_range: str = ""  # "narrower" or "wider"
    noise_factor: float = 1.0


AS_GIVEN = Variant("as given")
WIDTHS = (Variant("every sigma halved", 0.5), Variant("every sigma doubled", 2.0))


@dataclass(frozen=True)
class Part:
    """One part of a hypothesis that is sampled alone. The parts' evidences multiply."""

    label: str  # empty if there is only one part
    model: Model
    given: Model | None  # the model of those of its data that are given, and not to be explained
    tables: Callable[[Estimate], dict[str, pd.DataFrame]]
    tree: Callable[[Estimate], Any] = Estimate.tree


@dataclass(frozen=True)
class Hypothesis:
    """A prior on some constraints, and the parts to sample under it, or under a changed copy."""

    prior: WeightPrior
    parts: Callable[[JointPrior, Variant], Sequence[Part]]


class _Run(NamedTuple):
    part: Part
    found: Estimate
    joint: Evidence  # for the given data too
    evidence: Evidence


class Comparison(Result):
    """Hypotheses ranked by evidence.

    Its tables are `comparison`, `priors`, `weights`, `parameters`, and as they apply `predictions`,
    `spreads`, `conditions` and `sensitivity`. `posterior` has a node for each hypothesis, and under that one for each
    condition sampled apart.
    """

    kind = "comparison"

    def findings(self) -> list[str]:
        said = [verdict(self.tables["comparison"], "responses" if self.settings.get("responses") else "data")]
        said += sensitivity_sentences(self)
        if self.settings.get("learner") == "posterior":
            said.append(f"The learner counted each training item {self.settings['exposure'][0]:g} times.")
        return said + family_sentences(self) + variation_sentences(self)

    def __repr__(self) -> str:
        priors = self.priors()
        return f"{priors.to_string(index=False, max_rows=20)}\n\n{super().__repr__()}"

    def priors(self) -> pd.DataFrame:
        """The priors in force: a row for each constraint, a column for each hypothesis."""
        table = self.tables["priors"].pivot_table("prior", "constraint", "hypothesis", "first", sort=False)
        return table.fillna("left out").rename_axis(columns=None).reset_index(allow_duplicates=True)


def sensitivity_table(result: Result) -> pd.DataFrame | None:
    """The table `sensitivity`, always with the column `varied`, which format 1 lacks."""
    table = result.tables.get("sensitivity")
    if table is None or "varied" in table:
        return table
    return table.assign(varied=table["sigma_factor"].map({one.sigma_factor: one.label for one in (AS_GIVEN, *WIDTHS)}))


def sensitivity_sentences(result: Result) -> list[str]:
    table = sensitivity_table(result)
    if table is None:
        return []
    wide = table.pivot_table("log_evidence", "varied", "hypothesis", sort=False)
    best, second = wide.loc[AS_GIVEN.label].nlargest(2).index
    gaps = (wide[best] - wide[second]).drop(AS_GIVEN.label)
    figures = "; ".join(f"{gap:.2f} with {label}" for label, gap in gaps.items())
    if (wide.idxmax(axis=1) != best).any():
        conclusion = "So the winner depends on these choices."
    elif gaps.min() < _STRENGTHS[-1][0] <= wide.loc[AS_GIVEN.label, best] - wide.loc[AS_GIVEN.label, second]:
        conclusion = "So the winner stays ahead, but whether its lead is worth a mention depends on these choices."
    else:
        conclusion = "So the winner does not depend on these choices."
    return [f"For '{best}' over '{second}' the log Bayes factor is {figures}. {conclusion}"]


def verdict(table: pd.DataFrame, data: str) -> str:
    """The best hypothesis against the next, in a sentence."""
    best, second = table.iloc[0], table.iloc[1]
    gap = best["log_evidence"] - second["log_evidence"]
    error = np.hypot(best["log_evidence_se"], second["log_evidence_se"])
    strength = next((word for least, word in _STRENGTHS if gap >= least), None)
    odds = f"about {float(f'{np.exp(gap):.2g}'):,g}" if gap < 13 else f"about 10^{gap / np.log(10):.0f}"
    figures = f"the log Bayes factor is {gap:.2f} ± {max(error, 0.01):.2f}, or odds of {odds} to 1"
    if gap <= 2 * error or gap < 0.005:
        return f"'{best['hypothesis']}' and '{second['hypothesis']}' tie: the {data} do not tell them apart."
    if strength is None:
        return f"The {data} hardly tell '{best['hypothesis']}' from '{second['hypothesis']}': {figures}."
    return f"The {data} {strength} favour '{best['hypothesis']}' over '{second['hypothesis']}': {figures}."


def total(evidences: Iterable[Evidence]) -> Evidence:
    """The evidence for independent sets of observations together."""
    parts = list(evidences)
    error = float(np.sqrt(sum(part.se**2 for part in parts)))
    return Evidence(sum(part.log_evidence for part in parts), error, fingerprint([p.observations for p in parts]))


def check_hypotheses(priors: object) -> None:
    if not isinstance(priors, Mapping) or len(priors) < 2:
        raise InputError(
            "A comparison needs at least two hypotheses: --priors FILE for each, or in Python {name: prior, ...}. "
            "`compare` also takes two families, as in --family maxent --family noisy-hg."
        )


def weigh_hypotheses(
    hypotheses: Mapping[str, Hypothesis],
    *,
    settings: dict[str, Any],
    facts: dict[str, Any],
    sensitivity: bool | Collection[str],
    options: Sampling,
    variants: Sequence[Variant] = WIDTHS,
) -> Comparison:
    """Run each hypothesis; and if `sensitivity` is asked for, weigh it again under each variant."""
    import xarray

    for name, hypothesis in hypotheses.items():
        if hypothesis.prior.flat:
            raise InputError(f"'{name}' has an infinite sigma, and a flat prior has no evidence. Make it finite.")

    def overall(parts: Iterable[Evidence]) -> Evidence:
        return replace(total(parts), observations=facts["observations"])

    runs = {}
    for name, hypothesis in hypotheses.items():
        with progress.stage(name):
            runs[name] = [_run(part, options) for part in hypothesis.parts(hypothesis.prior.joint, AS_GIVEN)]
    evidences = {name: overall(run.evidence for run in own) for name, own in runs.items()}
    described = [(name, *pair) for name, one in hypotheses.items() for pair in one.prior.descriptions.items()]
    tables = {"comparison": rank(evidences)}
    tables["priors"] = pd.DataFrame(described, columns=["hypothesis", "constraint", "prior"])
    tables |= _joined_tables(runs)

    chosen = [name for name in runs if (sensitivity if isinstance(sensitivity, bool) else name in sensitivity)]
    ranked = {AS_GIVEN: rank({name: evidences[name] for name in chosen})} if len(chosen) > 1 else {}
    for variant in variants if ranked else ():
        moved = {}
        for name in chosen:
            with progress.stage(f"{name}, {variant.label}"):
                if parts := _reweighed(hypotheses[name], runs[name], variant, options):
                    moved[name] = overall(parts)
        if moved:
            table = rank({name: moved.get(name, evidences[name]) for name in chosen})
            ranked[variant] = table.assign(rescaled=table["hypothesis"].isin(moved))
    if len(ranked) > 1:
        tables["sensitivity"] = variant_table(ranked)

    nodes: dict[str, Any] = {}
    diagnostics = []
    for name, own in runs.items():
        for part, found, _, _ in own:
            path = "/".join(node_name(step) for step in (name, part.label) if step)
            nodes |= {f"{path}/{group}": node.to_dataset() for group, node in part.tree(found).children.items()}
            diagnostics.append({"hypothesis": name, "part": part.label, "node": path, **found.sampled.diagnostics()})
    tables["diagnostics"] = pd.DataFrame(diagnostics)
    return Comparison(settings, facts, tables, xarray.DataTree.from_dict(nodes))


def variant_table(ranked: Mapping[Variant, pd.DataFrame]) -> pd.DataFrame:
    """Each variant's ranking, one under another."""
    parts = [
        pd.DataFrame({"varied": variant.label, "sigma_factor": variant.sigma_factor}, table.index).join(table)
        for variant, table in ranked.items()
    ]
    table = pd.concat(parts, ignore_index=True).sort_values("sigma_factor", kind="stable", ignore_index=True)
    if "rescaled" in table:
        table["rescaled"] = table["hypothesis"].isin(table["hypothesis"][table["rescaled"].eq(True)])
    return table


def _run(part: Part, options: Sampling) -> _Run:
    with progress.stage(part.label):
        found = estimate(part.model, "auto", options)
        joint = found.sampled.evidence()
        return _Run(part, found, joint, evidence_given(joint, part.given, options))


def _reweighed(hypothesis: Hypothesis, runs: list[_Run], variant: Variant, options: Sampling) -> list[Evidence]:
    """Each part's evidence under a variant; or none, if that changes sigmas and the prior has none."""
    prior: JointPrior | None = hypothesis.prior.joint
    if variant.sigma_factor != 1:
        prior = hypothesis.prior.joint.rescaled(variant.sigma_factor)
    if prior is None:
        return []
    evidences = []
    for run, part in zip(runs, hypothesis.parts(prior, variant), strict=True):
        joint = nearby_evidence(run.found.sampled, run.joint, part.model) or sample(part.model, **options).evidence()
        evidences.append(evidence_given(joint, part.given, options))
    return evidences


def _joined_tables(runs: Mapping[str, list[_Run]]) -> dict[str, pd.DataFrame]:
    pieces: dict[str, list[pd.DataFrame]] = {}
    for name, own in runs.items():
        for run in own:
            tables = run.part.tables(run.found)
            if run.part.label:
                tables["conditions"] = pd.DataFrame([{"condition": run.part.label, **evidence_facts(run.evidence)}])
            for key, table in tables.items():
                labelled = pd.concat([pd.DataFrame({"hypothesis": name}, table.index), table], axis=1)
                pieces.setdefault(key, []).append(labelled)
    return {key: table for key, found in pieces.items() if len(table := pd.concat(found, ignore_index=True))}


def node_name(label: str) -> str:
    """A label as the name of a netCDF group: what cannot stand in one is percent-encoded."""
    return re.sub(r"[/%]|^\.", lambda found: f"%{ord(found[0]):02X}", str(label))
