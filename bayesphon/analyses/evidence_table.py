"""Ranking hypotheses about the prior by their evidence, whatever the likelihood."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.errors import InputError
from bayesphon.inference import Evidence, Posterior
from bayesphon.inference.evidence import rank
from bayesphon.model import fingerprint
from bayesphon.priors import JointPrior, WeightPrior
from bayesphon.results import Result

SIGMA_FACTORS = (0.5, 2.0)
# Kass and Raftery's (1995) scale, in natural-log Bayes factors.
_STRENGTHS = ((5, "very strongly"), (3, "strongly"), (1, "moderately"))


@dataclass(frozen=True)
class Run:
    """One sampled part of a hypothesis. The parts' evidences multiply."""

    label: str  # empty if there is only one part
    evidence: Evidence
    posterior: Posterior
    tables: Callable[[], dict[str, pd.DataFrame]]


@dataclass(frozen=True)
class Hypothesis:
    """A prior on some constraints, and how to sample under it or under a rescaled copy."""

    prior: WeightPrior
    run: Callable[[JointPrior], Sequence[Run]]


class Comparison(Result):
    """Hypotheses ranked by evidence.

    Its tables are `comparison`, `priors`, `weights`, `parameters`, and as they apply `predictions`, `conditions` and
    `sensitivity`. `posterior` has a node for each hypothesis, and under that one for each condition sampled apart.
    """

    kind = "comparison"

    def findings(self) -> list[str]:
        said = [verdict(self.tables["comparison"], "responses" if self.settings.get("responses") else "data")]
        if (moved := self.tables.get("sensitivity")) is not None:
            best, second = moved.query("sigma_factor == 1")["hypothesis"][:2]
            wide = moved.pivot(index="sigma_factor", columns="hypothesis", values="log_evidence")
            halved, doubled = (wide[best] - wide[second])[list(SIGMA_FACTORS)]
            steady = (wide.idxmax(axis=1) == best).all()
            said.append(
                f"For '{best}' over '{second}' the log Bayes factor is {halved:.2f} with every sigma halved and "
                f"{doubled:.2f} with every sigma doubled, so the winner "
                f"{'does not depend' if steady else 'depends'} on the priors' width."
            )
        return said

    def __repr__(self) -> str:
        priors = self.priors()
        return f"{priors.to_string(index=False, max_rows=20)}\n\n{super().__repr__()}"

    def priors(self) -> pd.DataFrame:
        """The priors in force: a row for each constraint, a column for each hypothesis."""
        table = self.tables["priors"].pivot_table("prior", "constraint", "hypothesis", "first", sort=False)
        return table.fillna("left out").rename_axis(columns=None).reset_index(allow_duplicates=True)


def verdict(table: pd.DataFrame, data: str) -> str:
    """The best hypothesis against the next, in a sentence."""
    best, second = table.iloc[0], table.iloc[1]
    gap = best["log_evidence"] - second["log_evidence"]
    error = np.hypot(best["log_evidence_se"], second["log_evidence_se"])
    strength = next((word for least, word in _STRENGTHS if gap >= least), None)
    odds = f"about {float(f'{np.exp(gap):.2g}'):,g}" if gap < 13 else f"about 10^{gap / np.log(10):.0f}"
    figures = f"the log Bayes factor is {gap:.2f} ± {max(error, 0.01):.2f}, or odds of {odds} to 1"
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
            "A comparison needs at least two hypotheses: --priors FILE for each, or in Python {name: prior, ...}."
        )


def weigh_hypotheses(
    hypotheses: Mapping[str, Hypothesis],
    *,
    observations: str,
    settings: dict[str, Any],
    sensitivity: bool | Collection[str],
) -> Comparison:
    """Run each hypothesis, and again with its sigmas halved and doubled if `sensitivity` is asked for."""
    import xarray

    priors = {name: hypothesis.prior for name, hypothesis in hypotheses.items()}
    for name, prior in priors.items():
        if prior.flat:
            raise InputError(f"'{name}' has an infinite sigma, and a flat prior has no evidence. Make it finite.")

    def attempt(name: str, prior: JointPrior, note: str = "") -> Sequence[Run]:
        with progress.stage(name + note):
            return hypotheses[name].run(prior)

    def overall(parts: Sequence[Run]) -> Evidence:
        return replace(total(part.evidence for part in parts), observations=observations)

    runs = {name: attempt(name, prior.joint) for name, prior in priors.items()}
    evidences = {name: overall(parts) for name, parts in runs.items()}
    tables = {"comparison": rank(evidences)}
    described = [(name, *pair) for name, prior in priors.items() for pair in prior.descriptions.items()]
    tables["priors"] = pd.DataFrame(described, columns=["hypothesis", "constraint", "prior"])
    pieces: dict[str, list[pd.DataFrame]] = {}
    for name, parts in runs.items():
        for part in parts:
            for key, table in part.tables().items():
                pieces.setdefault(key, []).append(
                    pd.concat([pd.DataFrame({"hypothesis": name}, table.index), table], axis=1)
                )
    tables |= {key: table for key, found in pieces.items() if len(table := pd.concat(found, ignore_index=True))}

    chosen = [name for name in priors if (sensitivity if isinstance(sensitivity, bool) else name in sensitivity)]
    scalable = [name for name in chosen if priors[name].joint.rescaled(1.0) is not None]
    if scalable and len(chosen) > 1:
        evidences = {name: evidences[name] for name in chosen}
        ranked = {1.0: rank(evidences)}
        for factor in SIGMA_FACTORS:
            scaled = {name: priors[name].joint.rescaled(factor) for name in scalable}
            moved = {name: overall(attempt(name, p, f", sigma × {factor:g}")) for name, p in scaled.items() if p}
            ranked[factor] = rank(evidences | moved)
        table = pd.concat(ranked, names=["sigma_factor"]).sort_index().reset_index(level=0).reset_index(drop=True)
        tables["sensitivity"] = table.assign(rescaled=table["hypothesis"].isin(scalable))

    nodes: dict[str, Any] = {}
    diagnostics = []
    for name, parts in runs.items():
        for part in parts:
            path = "/".join(node_name(step) for step in (name, part.label) if step)
            nodes |= {
                f"{path}/{group}": node.to_dataset() for group, node in part.posterior.to_datatree().children.items()
            }
            diagnostics.append({"hypothesis": name, "part": part.label, "node": path, **part.posterior.diagnostics()})
    tables["diagnostics"] = pd.DataFrame(diagnostics)
    return Comparison(settings, {"observations": observations}, tables, xarray.DataTree.from_dict(nodes))


def node_name(label: str) -> str:
    """A label as the name of a netCDF group: what cannot stand in one is percent-encoded."""
    return re.sub(r"[/%]|^\.", lambda found: f"%{ord(found[0]):02X}", str(label))
