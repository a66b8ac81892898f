"""Choosing constraints: grammars with different constraint sets, on the same data."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesphon import progress
from bayesphon.analyses.agreement import log_likelihood_at
from bayesphon.analyses.estimation import choose_method, evidence_given_prior, information_criteria
from bayesphon.analyses.evidence_table import verdict
from bayesphon.distributions import WeightNormal
from bayesphon.errors import InputError, listing, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.inference import Sampling, find_mode, sample
from bayesphon.inference.evidence import rank
from bayesphon.priors import Prior
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.models import Pooled, bind_to, require_frequencies

ALL = "all constraints"
# Under so wide a prior the likelihood at the mode is within 1e-4 of its supremum, even if that lies at infinity.
_NEARLY_FLAT = 1e4


class Selection(Result):
    """Constraint sets compared. Its tables are `comparison` and, if each constraint was left out in turn, `needed`."""

    kind = "selection"

    def printed(self) -> pd.DataFrame:
        return self.summary().drop(columns=["log_evidence_se", "aicc"], errors="ignore")

    def findings(self) -> list[str]:
        table, needed = self.tables["comparison"], self.tables.get("needed")
        said = []
        if needed is not None and "log_bayes_factor" in needed:
            names, factors = needed["constraint"], needed["log_bayes_factor"]
            said.append(f"Needed, with a log Bayes factor above 3: {listing(names[factors > 3]) or 'none'}.")
            said.append(
                f"Better left out, with one below -1: {listing(names[factors < -1]) or 'none'}. Each was tested "
                "with all "
                "the others present, so of two that do the same work, only one may be dropped."
            )
        elif "log_evidence" in table:
            said.append(verdict(table, "data"))
        best = {name: table["hypothesis"][table[name].idxmin()] for name in ("aic", "bic")}
        return [*said, f"AIC prefers '{best['aic']}', and BIC '{best['bic']}'."]


def compare_constraints(
    tableaux: Source | Tableaux,
    grammars: Mapping[str, Sequence[str]] | Source | None = None,
    prior: Prior = None,
    *,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Selection:
    """Compare constraint sets by evidence, AIC, AICc, BIC and likelihood ratio.

    The criteria and the ratio use maximum likelihood. Each ratio is against the smallest grammar that contains the set.

    Args:
        tableaux: The data, with every constraint.
        grammars: Each grammar's name and constraints, or a table with `grammar` and `constraint`. By default, all
            constraints and all but one, which gives each constraint a Bayes factor for being needed.
        prior: As for `fit`. A constraint has the same prior in every grammar.
        method: "map" skips the evidence.
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    tableaux = read_tableaux(tableaux)
    require_frequencies(tableaux)
    bound, pooled, masks = bind_to(tableaux, prior), Pooled(tableaux), _masks(tableaux, grammars)
    sampled = choose_method(method, bound) == "nuts"
    wide = [WeightNormal(0.0, _NEARLY_FLAT, None if np.isinf(low) else low) for low in bound.lowest]
    no_prior = bind_to(tableaux, dict(zip(tableaux.constraints, wide, strict=True))).joint
    rows: dict[str, dict[str, Any]] = {}
    evidences, n = {}, float(tableaux.frequency.sum())
    for name, used in masks.items():
        with progress.stage(name):
            best = find_mode(pooled.model(no_prior, used=used), seed=options.get("seed", 0)).values["weight"] * used
            if sampled:
                posterior = sample(pooled.model(bound.joint, used=used), **options)
                evidences[name] = evidence_given_prior(posterior, bound.joint, options)
        fit, k = log_likelihood_at(tableaux, best), int(used.sum())
        rows[name] = {"hypothesis": name, "k": k, "log_likelihood": fit, **information_criteria(fit, k, n)}
    for name, used in masks.items():
        larger = [other for other, mask in masks.items() if (mask >= used).all() and mask.sum() > used.sum()]
        rows[name] |= {"against": "", "statistic": np.nan, "p": np.nan}
        if larger:
            other = rows[min(larger, key=lambda other: rows[other]["k"])]
            statistic = max(2 * (other["log_likelihood"] - rows[name]["log_likelihood"]), 0.0)
            rows[name] |= {
                "against": other["hypothesis"],
                "statistic": statistic,
                "p": chdtrc(other["k"] - rows[name]["k"], statistic),
            }
    table = pd.DataFrame(rows.values()).astype({"aicc": float})
    tables = {"comparison": rank(evidences).merge(table) if sampled else table.sort_values("aic", ignore_index=True)}
    if grammars is None:
        needed = pd.DataFrame({"constraint": tableaux.constraints})
        if sampled:
            whole, *others = evidences.values()
            needed["log_bayes_factor"] = [whole.log_evidence - other.log_evidence for other in others]
            needed["se"] = [np.hypot(whole.se, other.se) for other in others]
        tables = {"needed": needed.join(table[["statistic", "p"]][1:].reset_index(drop=True)), **tables}
    tables["priors"] = pd.DataFrame(bound.descriptions.items(), columns=["constraint", "prior"])
    return Selection({"tableaux": tableaux.source, "method": "nuts" if sampled else "map", **options}, {"n": n}, tables)


def _masks(tableaux: Tableaux, grammars: Mapping[str, Sequence[str]] | Source | None) -> dict[str, np.ndarray]:
    names = np.array(tableaux.constraints, object)
    if grammars is None:
        return {ALL: np.ones(len(names))} | {f"without {name}": (names != name).astype(float) for name in names}
    if not isinstance(grammars, Mapping):
        table = read_grid(grammars).table(["grammar", "constraint"], {"grammar": ["hypothesis"], "constraint": []})
        listed: dict[str, list[str]] = {}
        for row, (grammar, name) in enumerate(
            zip(*(table.text(c, required=True) for c in ("grammar", "constraint")), strict=True)
        ):
            if tableaux.position(name) is None:
                raise InputError(f"{table.place(row)}: there is no constraint '{name}'. {suggestion(name, names)}")
            listed.setdefault(grammar, []).append(name)
        grammars = listed
    if len(grammars) < 2:
        raise InputError("A comparison needs at least two grammars, each with its list of constraints.")
    return {name: np.isin(names, tableaux.select(used).constraints).astype(float) for name, used in grammars.items()}
