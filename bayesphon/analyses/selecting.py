"""Choosing constraints: grammars with different constraint sets, on the same data."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesphon import progress
from bayesphon.analyses import describing
from bayesphon.analyses.estimation import check_keywords, choose_method, information_criteria, with_sampler
from bayesphon.analyses.evidence_table import sensitivity_sentences, verdict
from bayesphon.analyses.nesting import DEPENDS, LEFT_OUT, NEEDED, NOT_TESTED, leave_each_out, verdicts, weigh_grammars
from bayesphon.distributions import WeightNormal
from bayesphon.errors import InputError, listing
from bayesphon.files import Source
from bayesphon.inference import Sampling, find_mode, rank
from bayesphon.model import float64
from bayesphon.priors import Prior
from bayesphon.results import Result
from bayesphon.tableaux import GrammarModel, Tableaux
from bayesphon.tableaux.dependence import sources_of_dependence
from bayesphon.tableaux.family import MAXENT
from bayesphon.tableaux.model import bind_to
from bayesphon.tableaux.proportions import require_counts
from bayesphon.tableaux.sets import ConstraintSets, read_constraint_sets
from bayesphon.tableaux.speakers import parameters_from

ALL = "all constraints"
# Under so wide a prior the likelihood at the mode is within 1e-4 of its supremum, even if that lies at infinity.
_NEARLY_FLAT = 1e4
_SAME_CRITERION = 0.01


class Selection(Result):
    """Constraint sets compared.

    Its tables are `comparison` and `priors`. If each constraint was left out in turn, it has `needed`, and the whole
    grammar's `weights` and `spreads`; otherwise `sensitivity`.
    """

    kind = "selection"

    def printed(self) -> pd.DataFrame:
        table = self.summary().drop(columns=["log_evidence_se", "aicc"], errors="ignore")
        return table.drop(columns=["statistic", "p"]) if table["p"].isna().all() else table

    def findings(self) -> list[str]:
        table = self.tables["comparison"]
        needed = self.tables.get("needed")
        said = []
        if needed is not None and "log_bayes_factor" in needed:
            said = _needed_sentences(needed)
        elif "log_evidence" in table:
            said = [verdict(table, "data"), *sensitivity_sentences(self)]
        said += describing.family_sentences(self)
        return [*said, *describing.slope_sentences(self), *describing.variation_sentences(self), self._criteria()]

    def _criteria(self) -> str:
        if sources := self.facts.get("dependence"):
            remedy = "" if self.facts["levels"] else " The default analysis allows for that, and this one does not."
            return (
                f"The answers differ by {' and by '.join(sources)} more than chance would have it, so AIC, BIC and "
                f"p-values, which assume independent observations, give no verdict here.{remedy}"
            )
        table = self.tables["comparison"]
        best = [table["hypothesis"][table[name] < table[name].min() + _SAME_CRITERION] for name in ("aic", "bic")]
        aic, bic = (listing(names) + (" equally" if len(names) > 1 else "") for names in best)
        return f"AIC prefers {aic}, and BIC {bic}."


def _needed_sentences(needed: pd.DataFrame) -> list[str]:
    found = needed["verdict"] if "verdict" in needed else verdicts(needed[["log_bayes_factor"]])

    def names(label: str) -> str:
        return listing(needed["constraint"][found == label], 20)

    widths = " at each width of the prior that was tried" if "narrower" in needed else ""
    said = [
        f"Needed, with a log Bayes factor above 3{widths}: {names(NEEDED) or 'none'}.",
        f"Better left out, with one below -1{widths}: {names(LEFT_OUT) or 'none'}. Each was tested with all the others "
        "present, so of two that do the same work, only one may be dropped.",
    ]
    if names(DEPENDS):
        said.append(f"For {names(DEPENDS)} there is no verdict: it depends on the width of the prior.")
    if names(NOT_TESTED):
        said.append(f"No competing candidates differ on {names(NOT_TESTED)}, so the data say nothing either way.")
    return said


def compare_constraints(
    tableaux: Source | Tableaux,
    grammars: ConstraintSets | None = None,
    prior: Prior = None,
    *,
    responses: Source | None = None,
    columns: Mapping[str, str] | None = None,
    by: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    pooled: bool = False,
    observations: float | None = None,
    family: str = MAXENT.name,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Selection:
    """Compare constraint sets by evidence, AIC, AICc, BIC and likelihood ratio. Returns what is needed, or the ranking.

    Leaving a constraint out sets its population weight to 0. Deviations, slopes and noise on it stay. The
    criteria and the ratio are pooled, by maximum likelihood, and each ratio is against the smallest larger grammar.

    Args:
        tableaux: The data, with every constraint.
        grammars: Each grammar's name and constraints, or a table with `grammar` and `constraint`. By default, all
            constraints and all but one, which gives each constraint a Bayes factor for being needed.
        prior: As for `fit`. A constraint has the same prior in every grammar.
        responses, columns, by, covariates, pooled, observations, family: As for `fit`.
        method: As for `fit`; "map" skips the evidence.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(compare_constraints, options)
    pooled = pooled or method == "map"
    model = GrammarModel(
        tableaux,
        prior,
        responses=responses,
        columns=columns,
        by=by,
        covariates=covariates,
        pooled=pooled,
        observations=observations,
        family=family,
    )
    tableaux = model.tableaux
    require_counts(tableaux, "Criteria, tests and evidence")
    method = choose_method(method, model.prior)
    masks = _masks(tableaux, grammars)
    criteria, dependence = _criteria(model.pooled(), masks, options.get("seed", 0))
    if dependence and not model.variation.pooled:
        criteria["p"] = np.nan

    tables = {}
    if grammars is None:
        tables["needed"] = pd.DataFrame({"constraint": tableaux.constraints})
    if method == "map":
        tables["comparison"] = criteria.sort_values("aic", ignore_index=True)
    elif grammars is None:
        found, evidences, tables["needed"] = leave_each_out(model, with_sampler(method, options))
        tables["comparison"] = rank(dict(zip(masks, evidences, strict=True))).merge(criteria)
        tables["weights"] = describing.weights_table(model, found)
        tables |= {name: one for name, one in describing.model_tables(model, found).items() if name != "predictions"}
    else:
        ranking, sensitivity = weigh_grammars(model, masks, with_sampler(method, options))
        tables["comparison"] = ranking.merge(criteria)
        tables |= {} if sensitivity is None else {"sensitivity": sensitivity}
    if grammars is None:
        tables["needed"] = tables["needed"].join(criteria[["statistic", "p"]][1:].reset_index(drop=True))
    tables["priors"] = pd.DataFrame(model.prior.descriptions.items(), columns=["constraint", "prior"])
    facts = describing.data_facts(tableaux, model.variation) | {"dependence": dependence}
    return Selection({**model.settings(), "method": method, **options}, facts, tables)


def _masks(tableaux: Tableaux, grammars: ConstraintSets | None) -> dict[str, np.ndarray]:
    names = np.array(tableaux.constraints, object)
    if grammars is None:
        return {ALL: np.ones(len(names))} | {f"without {name}": (names != name).astype(float) for name in names}
    masks = read_constraint_sets(grammars, tableaux, "grammar")
    if len(masks) < 2:
        raise InputError("A comparison needs at least two grammars, each with its list of constraints.")
    return {name: mask.astype(float) for name, mask in masks.items()}


@float64
def _criteria(model: GrammarModel, masks: dict[str, np.ndarray], seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Each grammar's criteria and likelihood ratio; and what, under the best of them, the answers still differ by."""
    tableaux = model.tableaux
    sizes = np.abs(tableaux.violations).max(axis=0)
    sigmas = _NEARLY_FLAT / np.where((sizes > 0) & (sizes < 1), sizes, 1)  # small violations need large weights
    lowest = model.prior.joint.lowest()
    wide = [WeightNormal(0.0, sigma, None if low < 0 else 0.0) for sigma, low in zip(sigmas, lowest, strict=True)]
    no_prior = bind_to(tableaux, dict(zip(tableaux.constraints, wide, strict=True))).joint
    rows: dict[str, dict[str, Any]] = {}
    log_p = {}
    for name, used in masks.items():
        with progress.stage(name):
            values = find_mode(model.to_numpyro(no_prior, used=used), seed=seed).values
        values["weight"] = values["weight"] * used
        best = parameters_from(model.layout, {site: value[None] for site, value in values.items()})
        log_p[name] = model.layout.log_probabilities(best)[:, 0]
        fit = float(tableaux.frequency @ log_p[name])
        k = int(used.sum()) + len(model.variation.slopes)
        rows[name] = {"hypothesis": name, "k": k, "log_likelihood": fit}
        rows[name] |= information_criteria(fit, k, tableaux.frequency.sum())
    for name, used in masks.items():
        row = rows[name]
        row |= {"against": "", "statistic": np.nan, "p": np.nan}
        if larger := [rows[other] for other, mask in masks.items() if (mask >= used).all() and (mask > used).any()]:
            other = min(larger, key=lambda one: one["k"])
            statistic = max(2 * (other["log_likelihood"] - row["log_likelihood"]), 0.0)
            row |= {
                "against": other["hypothesis"],
                "statistic": statistic,
                "p": chdtrc(other["k"] - row["k"], statistic),
            }
    closest = max(rows, key=lambda name: rows[name]["log_likelihood"])
    dependence = sources_of_dependence(tableaux, np.exp(log_p[closest]))
    return pd.DataFrame(rows.values()).astype({"aicc": float}), dependence
