"""Cross-validating priors on tableaux, by token, tableau, item or participant."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.analyses import describing
from bayesphon.analyses.estimation import check_keywords, choose_method, estimate
from bayesphon.errors import InputError, check_choice, listing
from bayesphon.files import Source
from bayesphon.inference import Sampling
from bayesphon.inference.mode import check_seed
from bayesphon.inference.validation import leave_one_out, log_mean, total_and_error
from bayesphon.priors import JointPrior, Prior, normal
from bayesphon.results import Result
from bayesphon.results.pointwise import Values
from bayesphon.tableaux import GrammarModel, Tableaux
from bayesphon.tableaux.family import MAXENT
from bayesphon.tableaux.model import bind_to
from bayesphon.tableaux.proportions import require_counts
from bayesphon.tableaux.units import UNITS, Units

_SAME_ELPD = 0.005


class Validation(Result):
    """Priors ranked by how well they predict held-out data. Its tables are `validation` and `units`."""

    kind = "validation"

    def findings(self) -> list[str]:
        table, folds = self.tables["validation"], self.settings["folds"]
        best, how = table.iloc[0], f"{folds}-fold" if folds else "leave-one-out"
        said = [
            f"By {how} cross-validation over {self.facts['units']:,} {self.settings['unit']} units, "
            f"'{best['hypothesis']}' "
            f"gives held-out data a log probability (elpd) of {best['elpd']:.2f} ± {best['se']:.2f}. Higher is better."
        ]
        if len(tied := table["hypothesis"][table["difference"] > -_SAME_ELPD]) > 1:
            said.append(f"{listing(tied)} tie.")
        elif len(table) > 1:
            second = table.iloc[1]
            clear = (
                "a clear gap" if -second["difference"] > max(2 * second["difference_se"], 4) else "too close to call"
            )
            said.append(
                f"The next best, '{second['hypothesis']}', is {-second['difference']:.2f} ± "
                f"{second['difference_se']:.2f} behind: {clear}."
            )
        return said + describing.family_sentences(self) + describing.variation_sentences(self)


def normal_grid(mu: Sequence[float], sigma: Sequence[float], *, allow_negative: bool = False) -> dict[str, Prior]:
    """A named `normal` prior for every pair of a mu and a sigma, for `cross_validate` or `compare`."""
    return {f"mu {m:g}, sigma {s:g}": normal(m, s, allow_negative=allow_negative) for m in mu for s in sigma}


def cross_validate(
    tableaux: Source | Tableaux,
    priors: Mapping[str, Prior] | None = None,
    *,
    unit: str,
    folds: int | None = None,
    responses: Source | None = None,
    columns: Mapping[str, str] | None = None,
    by: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    pooled: bool = False,
    observations: float | None = None,
    family: str = MAXENT.name,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Validation:
    """Estimate how well a grammar predicts data that it has not seen. Returns each prior's log predictive density.

    Args:
        tableaux: The data.
        priors: Each hypothesis' name and prior. By default, just the default prior.
        unit: What is held out: a "token" (one response), a "tableau" (every response to one input), an "item" or a
            "participant". One that is held out whole is predicted as a new one.
        folds: Deal the units into this many folds. By default each is left out alone, by PSIS, with a refit wherever
            that is unreliable.
        responses, columns, by, covariates, pooled, observations, family: As for `fit`.
        method: How each fold is fitted: "auto", "nuts", or "map", which pools and is the default if nothing varies.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(cross_validate, options)
    check_choice("unit", unit, UNITS)
    priors = priors or {"default prior": None}
    pooled = pooled or method == "map"
    model = GrammarModel(
        tableaux,
        responses=responses,
        columns=columns,
        by=by,
        covariates=covariates,
        pooled=pooled,
        observations=observations,
        family=family,
    )
    tableaux = model.tableaux
    require_counts(tableaux, "Held-out scores and their errors")
    bound = {name: bind_to(tableaux, prior) for name, prior in priors.items()}
    if any(prior.flat for prior in bound.values()):
        model = model.pooled()
    method = method or ("map" if folds and model.variation.pooled else "auto")
    units = Units(model.layout, unit)
    if not 2 <= (2 if folds is None else folds) <= units.repeats.sum():
        raise InputError(
            f"{tableaux.source}: there are {units.repeats.sum():g} {unit} units. Use 2 to that many folds."
        )
    if folds is None and (method == "map" or any(prior.flat for prior in bound.values())):
        raise InputError("Leave-one-out needs a posterior, so finite sigmas and not the method 'map'. Or give --folds.")
    held = None if folds is None else units.deal(folds, np.random.default_rng(check_seed(options.get("seed", 0))))
    rows, details, values = [], [], []
    for name, prior in bound.items():
        fit_without = partial(_fit_without, model, units, prior.joint, choose_method(method, prior), options)
        with progress.stage(name):
            if held is None:
                density, shapes, refitted = _leave_one_out(units, fit_without)
                weights, detail = units.repeats, {"elpd": density, "pareto_k": shapes, "refitted": refitted}
            else:
                by_fold = _k_fold(units, fit_without, held)
                density, weights = by_fold.ravel(), held.ravel()
                detail = {"elpd": (by_fold * held).sum(axis=0) / units.repeats}
        values.append(density)
        details.append(pd.DataFrame({"hypothesis": name, **units.labels, "repeats": units.repeats, **detail}))
        refits = {"refits": int(refitted.sum())} if held is None else {}
        rows.append(
            {"hypothesis": name, **dict(zip(("elpd", "se"), total_and_error(density, weights), strict=True)), **refits}
        )
    table = pd.DataFrame(rows)
    gaps = [total_and_error(density - values[table["elpd"].argmax()], weights) for density in values]
    table[["difference", "difference_se"]] = gaps
    tables = {
        "validation": table.sort_values("elpd", ascending=False, ignore_index=True),
        "units": pd.concat(details, ignore_index=True),
    }
    settings = {**model.settings(), "unit": unit, "folds": folds, "method": method, **options}
    facts = {"units": int(units.repeats.sum()), **describing.data_facts(tableaux, model.variation)}
    return Validation(settings, facts, tables)


def _fit_without(
    model: GrammarModel, units: Units, prior: JointPrior, method: str, options: Sampling, held: np.ndarray
) -> Values:
    return estimate(model.to_numpyro(prior, counts=units.counts_without(held)), method, options).values


def _leave_one_out(units: Units, fit_without: Callable[[np.ndarray], Values]) -> tuple[np.ndarray, ...]:
    def refit(unit: int) -> np.ndarray:
        held = (np.arange(len(units.repeats)) == unit).astype(float)
        return units.held_out(fit_without(held), held)[0]

    return leave_one_out(units.left_in(fit_without(np.zeros(len(units.repeats)))), refit)


def _k_fold(units: Units, fit_without: Callable[[np.ndarray], Values], held: np.ndarray) -> np.ndarray:
    """Each unit's log predictive density in each fold that holds it."""
    densities = np.zeros(held.shape)
    for fold, taken in enumerate(held):
        with progress.stage(f"fold {fold + 1} of {len(held)}"):
            densities[fold, taken > 0] = log_mean(units.held_out(fit_without(taken), taken))
    return densities
