"""Ranking hypotheses about the prior by their evidence, whatever the likelihood."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.inference import Evidence, Sampling, sample
from bayesphon.inference.evidence.ranking import rank
from bayesphon.inference.posterior import quick_evidence
from bayesphon.kit.model import Model, fingerprint
from bayesphon.kit.priors import JointPrior, WeightPrior
from bayesphon.learning.analyses import findings as experiment_findings
from bayesphon.results import Result
from bayesphon.results.estimate import (
    Estimate,
    estimate,
    evidence_given,
    nearby_evidence,
    with_error,
)
from bayesphon.runtime import progress
from bayesphon.tableaux.analyses.agreement import agreement, is_experiment
from bayesphon.tableaux.analyses.description import family_sentences, variation_sentences

if TYPE_CHECKING:
    from xarray import DataTree

# Kass and Raftery's (1995) scale, in natural-log Bayes factors.
_WORTH_A_MENTION = 1
_STRENGTHS = {"very strongly": 5, "strongly": 3, "moderately": _WORTH_A_MENTION}
_SHOWN_AS_ZERO = 0.005  # log Bayes factors are shown to two decimals
_LONG_ODDS = 13  # from this log Bayes factor on, the odds are given as a power of 10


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


AS_GIVEN = Variant("as given")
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


class Comparison(Result):
    """Hypotheses ranked by evidence.

    Its tables are `comparison`, `priors`, `weights`, `parameters`, `diagnostics`, and as they apply
    `predictions`, `cells`, `check`, `spreads` and `sensitivity`. A learning experiment's also has
    `conditions`, and as they apply `bias`, `apart` and `curves`. `posterior` has a node for each
    hypothesis, and under that one for each set of conditions that was sampled apart.
    """

    kind = "comparison"

    def findings(self) -> list[str]:
        """Sentences on which hypothesis wins, by how much, and under what assumptions."""
        explained = "responses" if self.settings.get("responses") else "data"
        said = [verdict(self.tables["comparison"], explained)]
        if is_experiment(self):
            return [
                *experiment_findings.warning(self),
                *said,
                *experiment_findings.bias_sentences(self),
                *experiment_findings.fit_sentences(self),
                *experiment_findings.sharing_sentences(self),
                *sensitivity_sentences(self),
                *experiment_findings.exposure_sentences(self),
                *experiment_findings.native_sentences(self),
                *family_sentences(self),
                *variation_sentences(self),
            ]
        said += sensitivity_sentences(self)
        if self.settings.get("learner") == "posterior":
            exposure = self.settings["exposure"][0]
            times = "once" if exposure == 1 else f"{exposure:g} times"
            said.append(f"The learner counted each training item {times}.")
        said += family_sentences(self) + variation_sentences(self)
        return said + agreement(self)

    def __repr__(self) -> str:
        priors = self.priors().to_string(index=False, max_rows=20)
        return f"{priors}\n\n{super().__repr__()}"

    def priors(self) -> pd.DataFrame:
        """The priors in force: a row for each constraint, a column for each hypothesis."""
        return priors_side_by_side(self.tables["priors"])


def priors_side_by_side(priors: pd.DataFrame) -> pd.DataFrame:
    """A `prior_table` with a row for each constraint, and a column for each hypothesis."""
    table = priors.pivot_table(
        values="prior", index="constraint", columns="hypothesis", aggfunc="first", sort=False
    )
    table = table.fillna("left out").rename_axis(columns=None)
    return table.reset_index(allow_duplicates=True)


def sensitivity_table(result: Result) -> pd.DataFrame | None:
    """The table `sensitivity`, always with the column `varied`, which format 1 lacks."""
    table = result.tables.get("sensitivity")
    if table is None or "varied" in table:
        return table
    labels = {variant.sigma_factor: variant.label for variant in (AS_GIVEN, *WIDTHS)}
    return table.assign(varied=table["sigma_factor"].map(labels))


def sensitivity_grid(result: Result) -> pd.DataFrame:
    """Its log Bayes factors: a row for each assumption, and a column for each hypothesis."""
    table = sensitivity_table(result)
    assert table is not None
    return table.pivot_table("log_bayes_factor", "varied", "hypothesis", sort=False)


def sensitivity_sentences(result: Result) -> list[str]:
    """Whether the winner's lead over the next best survives each variant."""
    table = sensitivity_table(result)
    if table is None:
        return []
    evidence = table.pivot_table("log_evidence", index="varied", columns="hypothesis", sort=False)
    best, second = evidence.loc[AS_GIVEN.label].nlargest(2).index
    leads = evidence[best] - evidence[second]
    other_leads = leads.drop(AS_GIVEN.label)
    figures = "; ".join(f"{lead:.2f} with {label}" for label, lead in other_leads.items())
    winners = evidence.idxmax(axis=1)
    if (winners != best).any():
        conclusion = "So the winner depends on these choices."
    elif other_leads.min() < _WORTH_A_MENTION <= leads[AS_GIVEN.label]:
        conclusion = (
            "So the winner stays ahead, but whether its lead is worth a mention depends on these "
            "choices."
        )
    else:
        conclusion = "So the winner does not depend on these choices."
    return [f"For '{best}' over '{second}' the log Bayes factor is {figures}. {conclusion}"]


def verdict(table: pd.DataFrame, data: str) -> str:
    """The best hypothesis of a ranking against the next, in a sentence."""
    top = table.iloc[0]
    runner_up = table.iloc[1]
    best = top["hypothesis"]
    second = runner_up["hypothesis"]
    gap = top["log_evidence"] - runner_up["log_evidence"]
    error = np.hypot(top["log_evidence_se"], runner_up["log_evidence_se"])
    if gap <= 2 * error or gap < _SHOWN_AS_ZERO:
        return f"'{best}' and '{second}' tie: the {data} do not tell them apart."
    figures = (
        f"the log Bayes factor is {with_error(gap, error)}, or odds of about {_odds(gap)} to 1"
    )
    for strength, least in _STRENGTHS.items():
        if gap >= least:
            return f"The {data} {strength} favour '{best}' over '{second}': {figures}."
    return f"The {data} hardly tell '{best}' from '{second}': {figures}."


def _odds(log_odds: float) -> str:
    if log_odds < _LONG_ODDS:
        to_two_figures = float(f"{np.exp(log_odds):.2g}")
        return f"{to_two_figures:,g}"
    return f"10^{log_odds / np.log(10):.0f}"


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
    hypotheses: Mapping[str, Hypothesis],
    *,
    settings: dict[str, Any],
    facts: dict[str, Any],
    sensitivity: bool | Collection[str],
    options: Sampling,
    variants: Sequence[Variant] = WIDTHS,
) -> Comparison:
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
    tables |= _joined_tables(runs)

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
    return Comparison(settings, facts, tables, _joined_tree(runs))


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


def prior_table(priors: Mapping[str, WeightPrior]) -> pd.DataFrame:
    """Each hypothesis' prior on each constraint, in words."""
    rows = []
    for name, prior in priors.items():
        rows += [(name, *described) for described in prior.descriptions.items()]
    return pd.DataFrame(rows, columns=["hypothesis", "constraint", "prior"])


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


def _joined_tables(runs: Mapping[str, list[_Run]]) -> dict[str, pd.DataFrame]:
    """All the parts' tables of each name, one under another. Empty ones are left out."""
    pieces: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for name, own_runs in runs.items():
        for run in own_runs:
            for key, table in run.description.tables.items():
                label = pd.DataFrame({"hypothesis": name}, table.index)
                pieces[key].append(pd.concat([label, table], axis=1))
    joined = {key: pd.concat(tables, ignore_index=True) for key, tables in pieces.items()}
    return {key: table for key, table in joined.items() if len(table)}


def _diagnostics_table(runs: Mapping[str, list[_Run]]) -> pd.DataFrame:
    rows = []
    for name, own_runs in runs.items():
        for run in own_runs:
            path = _node_path(name, run.part)
            labels = {"hypothesis": name, "part": run.part.label, "node": path}
            rows.append(labels | run.found.sampled.diagnostics())
    return pd.DataFrame(rows)


def _joined_tree(runs: Mapping[str, list[_Run]]) -> "DataTree":
    """All the parts' draws, each under a node of its own."""
    import xarray

    nodes = {}
    for name, own_runs in runs.items():
        for run in own_runs:
            path = _node_path(name, run.part)
            for group, node in run.description.tree.children.items():
                nodes[f"{path}/{group}"] = node.to_dataset()
    return xarray.DataTree.from_dict(nodes)


def _node_path(hypothesis: str, part: Part) -> str:
    return "/".join(node_name(step) for step in (hypothesis, part.label) if step)


def node_name(label: str) -> str:
    """A label as the name of a netCDF group: what cannot stand in one is percent-encoded."""
    return re.sub(r"[/%]|^\.", lambda found: f"%{ord(found[0]):02X}", str(label))
