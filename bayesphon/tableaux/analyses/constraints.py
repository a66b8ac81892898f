"""Choosing constraints: grammars with different constraint sets, on the same data."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling, find_mode, rank
from bayesphon.kit.distributions import WeightNormal
from bayesphon.kit.priors import JointPrior, Prior
from bayesphon.results.estimate import (
    check_keywords,
    choose_method,
    information_criteria,
    with_sampler,
)
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.analyses.dependence import sources_of_dependence
from bayesphon.tableaux.analyses.fit import check_cells, labels_to_read
from bayesphon.tableaux.analyses.nested import leave_each_out, weigh_grammars
from bayesphon.tableaux.analyses.selection import Selection
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, FamilyLike
from bayesphon.tableaux.model.grammar import GrammarModel, bind_to, read_observations
from bayesphon.tableaux.model.speakers import parameters_from
from bayesphon.tableaux.read.proportions import require_counts
from bayesphon.tableaux.read.sets import ConstraintSets, read_constraint_sets
from bayesphon.tableaux.summary import description
from bayesphon.tableaux.variation import data_facts

ALL = "all constraints"
# Under so wide a prior the likelihood at the mode is within 1e-4 of its supremum, even if that
# lies at infinity.
_NEARLY_FLAT = 1e4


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
    cells: str | None = None,
    family: FamilyLike = MAXENT.name,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Selection:
    """Compare constraint sets by evidence, AIC, AICc, BIC and likelihood ratio.

    Leaving a constraint out sets its population weight to 0. Deviations, slopes and noise on it
    stay. The criteria and the ratio are pooled, by maximum likelihood, and each ratio is against
    the smallest larger grammar.

    Args:
        tableaux: The data, with every constraint.
        grammars: Each grammar's name and constraints, or a table with `grammar` and `constraint`.
            By default, all constraints and all but one, which gives each constraint a Bayes factor
            for being needed.
        prior: As for `fit`. A constraint has the same prior in every grammar.
        responses, columns, by, covariates, pooled, observations, cells, family: As for `fit`.
        method: As for `fit`; "map" skips the evidence.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Selection`. Its table `comparison` has the grammars from best to worst, with their
        `log_evidence`, `aic`, `aicc` and `bic`, and the likelihood ratio's `statistic` and `p`.
        With no `grammars` its main table is `needed`, which has each constraint's
        `log_bayes_factor` and a `verdict`.

    Example, after `bayesphon example wug wug`:
        >>> simple = ["*Coda", "Max", "Dep"]
        >>> grammars = {"simple": simple, "with *Complex": [*simple, "*Complex"]}
        >>> result = bp.compare_constraints("wug/lexicon.csv", grammars, method="map")
        >>> result.summary()[["hypothesis", "k", "aic"]].round()
              hypothesis  k    aic
        0  with *Complex  4  529.0
        1         simple  3  629.0
    """
    check_keywords(compare_constraints, options)
    covariates = as_list(covariates)
    labels = labels_to_read(as_list(by), covariates, cells)
    model = GrammarModel(
        read_observations(tableaux, responses, columns, labels, covariates),
        prior,
        by=by,
        covariates=covariates,
        pooled=pooled or method == "map",
        observations=observations,
        family=family,
    )
    tableaux = model.tableaux
    check_cells(tableaux, cells)
    require_counts(tableaux, "Criteria, tests and evidence")
    method = choose_method(method, model.prior)
    masks = _masks(tableaux, grammars)
    criteria, dependence = _criteria(model.pooled(), masks, options.get("seed", 0))
    if dependence and not model.variation.pooled:
        criteria["p"] = np.nan

    sampling = None if method == "map" else with_sampler(method, options)
    facts = data_facts(tableaux, model.variation) | {"dependence": dependence}
    if grammars is None:
        tables, sampled = _each_left_out(model, criteria, sampling, cells)
        facts |= sampled
    else:
        tables = _grammars_ranked(model, masks, criteria, sampling)
    descriptions = model.prior.descriptions.items()
    tables["priors"] = pd.DataFrame(descriptions, columns=["constraint", "prior"])
    return Selection({**model.settings(), "method": method, **options}, facts, tables)


def _masks(tableaux: Tableaux, grammars: ConstraintSets | None) -> dict[str, np.ndarray]:
    """For each grammar, 1 for the constraints that it has and 0 for the others."""
    names = np.array(tableaux.constraints, object)
    if grammars is None:
        all_but_one = {f"without {name}": (names != name).astype(float) for name in names}
        return {ALL: np.ones(len(names))} | all_but_one
    masks = read_constraint_sets(grammars, tableaux, "grammar")
    if len(masks) < 2:
        raise InputError(
            "A comparison needs at least two grammars, each with its list of constraints."
        )
    return {name: mask.astype(float) for name, mask in masks.items()}


def _each_left_out(
    model: GrammarModel, criteria: pd.DataFrame, sampling: Sampling | None, cells: str | None
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables for all constraints against all but one, and the facts of the whole's sampling."""
    # The first row is the whole grammar's.
    ratios = criteria[["statistic", "p"]][1:].reset_index(drop=True)
    if sampling is None:
        needed = pd.DataFrame({"constraint": model.tableaux.constraints})
        return {"needed": needed.join(ratios), "comparison": _by_aic(criteria)}, {}
    whole, evidences, needed = leave_each_out(model, sampling)
    ranking = rank(dict(zip(criteria["hypothesis"], evidences, strict=True)))
    tables = {
        "needed": needed.join(ratios),
        "comparison": ranking.merge(criteria),
        "weights": description.weights_table(model, whole),
        **description.checked_model_tables(model, whole, sampling.get("seed", 0), cells),
    }
    return tables, whole.facts


def _grammars_ranked(
    model: GrammarModel,
    masks: dict[str, np.ndarray],
    criteria: pd.DataFrame,
    sampling: Sampling | None,
) -> dict[str, pd.DataFrame]:
    """The tables for grammars that the user named. With no `sampling`, no evidence."""
    if sampling is None:
        return {"comparison": _by_aic(criteria)}
    ranking, sensitivity = weigh_grammars(model, masks, sampling)
    tables = {"comparison": ranking.merge(criteria)}
    if sensitivity is not None:
        tables["sensitivity"] = sensitivity
    return tables


def _by_aic(criteria: pd.DataFrame) -> pd.DataFrame:
    return criteria.sort_values("aic", ignore_index=True)


@float64
def _criteria(
    model: GrammarModel, masks: dict[str, np.ndarray], seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """Each grammar's criteria and ratio; and what, under the best, the answers still differ by."""
    tableaux = model.tableaux
    prior = _nearly_flat_prior(model)
    rows: dict[str, dict[str, Any]] = {}
    log_p = {}
    for name, used in masks.items():
        with progress.stage(name):
            log_p[name] = _best_log_probabilities(model, prior, used, seed)
        log_likelihood = float(tableaux.frequency @ log_p[name])
        k = int(used.sum()) + len(model.variation.slopes)
        rows[name] = {"hypothesis": name, "k": k, "log_likelihood": log_likelihood}
        rows[name] |= information_criteria(log_likelihood, k, tableaux.frequency.sum())
    for name, used in masks.items():
        larger = [rows[other] for other, mask in masks.items() if _is_larger(mask, used)]
        rows[name] |= _likelihood_ratio(rows[name], larger)
    closest = max(rows, key=lambda name: rows[name]["log_likelihood"])
    dependence = sources_of_dependence(tableaux, np.exp(log_p[closest]))
    return pd.DataFrame(rows.values()).astype({"aicc": float}), dependence


def _nearly_flat_prior(model: GrammarModel) -> JointPrior:
    """A stand-in for no prior, which lets the same weights be negative as the model's does."""
    tableaux = model.tableaux
    sizes = np.abs(tableaux.violations).max(axis=0)
    small = (sizes > 0) & (sizes < 1)
    sigmas = _NEARLY_FLAT / np.where(small, sizes, 1)  # small violations need large weights
    lowest = model.prior.joint.lowest()
    priors = {}
    for name, sigma, low in zip(tableaux.constraints, sigmas, lowest, strict=True):
        priors[name] = WeightNormal(0.0, sigma, None if low < 0 else 0.0)
    return bind_to(tableaux, priors, model.family).joint


def _best_log_probabilities(
    model: GrammarModel, prior: JointPrior, used: np.ndarray, seed: int
) -> np.ndarray:
    """Each outcome's, at the mode of the grammar that has just the `used` constraints."""
    values = find_mode(model.to_numpyro(prior, used=used), seed=seed).values
    values["weight"] = values["weight"] * used
    one_draw = {site: value[None] for site, value in values.items()}
    best = parameters_from(model.layout, one_draw)
    return model.layout.log_probabilities(best)[:, 0]


def _is_larger(mask: np.ndarray, other: np.ndarray) -> bool:
    """Whether a grammar has all of another's constraints, and more."""
    return bool((mask >= other).all() and (mask > other).any())


def _likelihood_ratio(row: dict[str, Any], larger: list[dict[str, Any]]) -> dict[str, Any]:
    """A grammar's test against the smallest of the larger ones, if there is any."""
    if not larger:
        return {"against": "", "statistic": np.nan, "p": np.nan}
    other = min(larger, key=lambda one: one["k"])
    lost = other["log_likelihood"] - row["log_likelihood"]
    statistic = max(2 * lost, 0.0)
    p = chdtrc(other["k"] - row["k"], statistic)  # the upper tail of chi-squared
    return {"against": other["hypothesis"], "statistic": statistic, "p": p}
