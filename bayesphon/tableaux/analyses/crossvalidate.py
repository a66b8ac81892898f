"""Cross-validating priors on tableaux, by token, tableau, item or participant."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted, listing
from bayesphon.files import Source
from bayesphon.inference import Sampling
from bayesphon.inference.loo import RELIABLE_K, leave_one_out, log_mean, total_and_error
from bayesphon.inference.mode.search import check_seed
from bayesphon.kit.priors import JointPrior, Prior, normal
from bayesphon.results.comparison import PRIORS, priors_for_paper
from bayesphon.results.computation import estimation_sentences
from bayesphon.results.estimate import check_keywords, choose_method, estimate
from bayesphon.results.hypotheses import prior_table
from bayesphon.results.parts import Drawing, PaperTable, Part, Section, Table
from bayesphon.results.pointwise import Values
from bayesphon.results.prose import labels
from bayesphon.results.weights import prior_sentences
from bayesphon.runtime import progress
from bayesphon.tableaux.analyses.units import UNITS, Units
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, FamilyLike
from bayesphon.tableaux.model.grammar import GrammarModel, bind_to
from bayesphon.tableaux.read.proportions import require_counts
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.result import TableauxAnalysis
from bayesphon.tableaux.variation import data_facts

_SAME_ELPD = 0.005
_CLEAR_GAP = 4  # in elpd. A clear gap is also more than twice its error.

_FitWithout = Callable[[np.ndarray], Values]  # given how many of each unit's repeats to hold out


class _HeldOut(NamedTuple):
    """How well one prior predicts the data that are held out."""

    densities: np.ndarray  # log predictive densities: each unit's, or each unit's in each fold
    times: np.ndarray  # how many of the unit's repeats each of those stands for
    by_unit: dict[str, np.ndarray]  # columns for the table `units`


class Validation(TableauxAnalysis):
    """Priors ranked by how well they predict held-out data.

    Its tables are `validation` and `units`.
    """

    kind = "validation"
    title = "Cross-validation"
    command = "crossvalidate"
    captions: ClassVar[Mapping[str, str]] = {
        "priors": PRIORS,
        "validation": (
            "Cross-validated log predictive density (elpd), and differences from the best."
        ),
        "units": "",
    }

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"reliable_k": RELIABLE_K}

    def findings(self) -> list[str]:
        """Sentences on which prior predicts best, and on whether its lead is clear."""
        table = self.tables["validation"]
        best = table.iloc[0]
        folds = self.settings["folds"]
        how = f"{folds}-fold" if folds else "leave-one-out"
        units = f"{self.facts['units']:,} {self.settings['unit']} units"
        said = [
            f"By {how} cross-validation over {units}, '{best['hypothesis']}' gives held-out data a "
            f"log probability (elpd) of {best['elpd']:.2f} ± {best['se']:.2f}. Higher is better."
        ]
        tied = table["hypothesis"][table["difference"] > -_SAME_ELPD]
        if len(tied) > 1:
            said.append(f"{listing(tied)} tie.")
        elif len(table) > 1:
            said.append(_runner_up_sentence(table.iloc[1]))
        return said + sentences.family_sentences(self) + sentences.variation_sentences(self)

    def methods(self) -> list[str]:
        settings = self.settings
        table = self.tables["validation"]
        units = counted(self.facts["units"], f"{settings['unit']} unit")
        how = f"{settings['folds']}-fold" if settings["folds"] else "leave-one-out"
        said = [
            f"We fitted {sentences.family_phrase(self)}.",
            f"Its expected log predictive density under {labels(table['hypothesis'])} was "
            f"estimated by {how} cross-validation over {units} (seed {settings.get('seed', 0)}).",
        ]
        if "refits" in table:
            most = self.constants["reliable_k"]
            said.append(
                "Held-out densities came from Pareto-smoothed importance sampling (Vehtari, Gelman "
                f"& Gabry 2017), with a new fit wherever the Pareto k passed {most}."
            )
        said += prior_sentences(self.tables.get("priors"))
        return said + self.variation_methods() + estimation_sentences(self)

    def sections(self) -> list[Section]:
        table = self.tables["validation"]
        parts: list[Part] = []
        if "refits" in table:
            most = self.constants["reliable_k"]
            parts.append(
                f"Where the Pareto k of a unit passed {most}, the model was fitted again "
                "without it."
            )
        if len(table) > 1:
            caption = "Each prior against the best, ± 2 standard errors of the difference."
            parts.append(Drawing("held_out", caption))
        parts += [Table(table, "validation"), Table(self.tables["units"], "units", "Every unit")]
        return [Section("Held-out fit", parts)]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        return [priors_for_paper(table)] if name == "priors" else super().for_paper(name, table)


def _runner_up_sentence(row: pd.Series) -> str:
    gap = -row["difference"]
    error = row["difference_se"]
    verdict = "a clear gap" if gap > max(2 * error, _CLEAR_GAP) else "too close to call"
    return f"The next best, '{row['hypothesis']}', is {gap:.2f} ± {error:.2f} behind: {verdict}."


def normal_grid(
    mu: Sequence[float], sigma: Sequence[float], *, allow_negative: bool = False
) -> dict[str, Prior]:
    """A named `normal` prior for every pair of a mu and a sigma.

    Returns:
        A dict of priors by name, for `cross_validate` or `compare`.

    Example:
        >>> list(bp.normal_grid([0], [1, 10]))
        ['mu 0, sigma 1', 'mu 0, sigma 10']
    """
    priors: dict[str, Prior] = {}
    for one_mu in mu:
        for one_sigma in sigma:
            name = f"mu {one_mu:g}, sigma {one_sigma:g}"
            priors[name] = normal(one_mu, one_sigma, allow_negative=allow_negative)
    return priors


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
    family: FamilyLike = MAXENT.name,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Validation:
    """Estimate how well a grammar predicts data that it has not seen.

    Args:
        tableaux: The data.
        priors: Each hypothesis' name and prior. By default, just the default prior.
        unit: What is held out: a "token" (one response), a "tableau" (every response to one input),
            an "item" or a "participant". One that is held out whole is predicted as a new one.
        folds: Deal the units into this many folds. By default each is left out alone, by PSIS, with
            a refit wherever that is unreliable.
        responses, columns, by, covariates, pooled, observations, family: As for `fit`.
        method: How each fold is fitted: "auto", "nuts", or "map", which pools and is the default if
            nothing varies.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Validation`. Its table `validation` has the priors from best to worst, each with `elpd`,
        the log predictive density of the held-out data, and its `difference` from the best's. Both
        have standard errors. The table `units` has each unit's own `elpd`.

    Example, after `bayesphon example wug wug`:
        >>> priors = bp.normal_grid(mu=[0], sigma=[0.1, 3])
        >>> tableaux = bp.read_tableaux("wug/lexicon.csv")
        >>> result = bp.cross_validate(tableaux, priors, unit="token", folds=3, method="map")
        >>> result.summary()["hypothesis"].tolist()
        ['mu 0, sigma 3', 'mu 0, sigma 0.1']
    """
    check_keywords(cross_validate, options)
    check_choice("unit", unit, UNITS)
    priors = priors or {"default prior": None}
    model = GrammarModel(
        tableaux,
        responses=responses,
        columns=columns,
        by=by,
        covariates=covariates,
        pooled=pooled or method == "map",
        observations=observations,
        family=family,
    )
    tableaux = model.tableaux
    require_counts(tableaux, "Held-out scores and their errors")
    bound = {name: bind_to(tableaux, prior, model.family) for name, prior in priors.items()}
    any_flat = any(prior.flat for prior in bound.values())
    if any_flat:
        model = model.pooled()
    if not method:
        method = "map" if folds and model.variation.pooled else "auto"

    units = Units(model.layout, unit)
    n_units = units.repeats.sum()
    if n_units < 2:
        raise InputError(
            f"{tableaux.source}: has only {counted(int(n_units), f'{unit} unit')}, and "
            "cross-validation needs at least 2. Give more data, or use another unit."
        )
    if folds is not None and not 2 <= folds <= n_units:
        raise InputError(
            f"{tableaux.source}: there are {n_units:g} {unit} units. Use 2 to that many folds."
        )
    if folds is None and (method == "map" or any_flat):
        raise InputError(
            "Leave-one-out needs a posterior, so finite sigmas and not the method 'map'. Or give "
            "--folds."
        )
    held = None
    if folds is not None:
        rng = np.random.default_rng(check_seed(options.get("seed", 0)))
        held = units.deal(folds, rng)

    scores = {}
    for name, prior in bound.items():
        own_method = choose_method(method, prior)
        fit_without = partial(_fit_without, model, units, prior.joint, own_method, options)
        with progress.stage(name):
            if held is None:
                scores[name] = _leave_one_out(units, fit_without)
            else:
                scores[name] = _k_fold(units, fit_without, held)

    tables = {"validation": _ranking(scores), "units": _units_table(units, scores)}
    tables["priors"] = prior_table(bound)
    settings = {**model.settings(), "unit": unit, "folds": folds, "method": method, **options}
    facts = {"units": int(n_units), **data_facts(tableaux, model.variation)}
    return Validation(settings, facts, tables)


def _fit_without(
    model: GrammarModel,
    units: Units,
    prior: JointPrior,
    method: str,
    options: Sampling,
    held: np.ndarray,
) -> Values:
    reduced = model.to_numpyro(prior, counts=units.counts_without(held))
    return estimate(reduced, method, options).values


def _leave_one_out(units: Units, fit_without: _FitWithout) -> _HeldOut:
    n_distinct = len(units.repeats)

    def refit(unit: int) -> np.ndarray:
        held = np.zeros(n_distinct)
        held[unit] = 1
        return units.held_out(fit_without(held), held)[0]

    log_likelihoods = units.left_in(fit_without(np.zeros(n_distinct)))  # [unit, draw]
    densities, shapes, refitted = leave_one_out(log_likelihoods, refit)
    by_unit = {"elpd": densities, "pareto_k": shapes, "refitted": refitted}
    return _HeldOut(densities, units.repeats, by_unit)


def _k_fold(units: Units, fit_without: _FitWithout, held: np.ndarray) -> _HeldOut:
    """`held` says how many of each unit's repeats each fold holds, as [fold, unit]."""
    densities = np.zeros(held.shape)
    for fold, taken in enumerate(held):
        with progress.stage(f"fold {fold + 1} of {len(held)}"):
            densities[fold, taken > 0] = log_mean(units.held_out(fit_without(taken), taken))
    means = (densities * held).sum(axis=0) / units.repeats
    return _HeldOut(densities.ravel(), held.ravel(), {"elpd": means})


def _ranking(scores: Mapping[str, _HeldOut]) -> pd.DataFrame:
    rows = []
    for name, score in scores.items():
        elpd, error = total_and_error(score.densities, score.times)
        row = {"hypothesis": name, "elpd": elpd, "se": error}
        if "refitted" in score.by_unit:
            row["refits"] = int(score.by_unit["refitted"].sum())
        rows.append(row)
    table = pd.DataFrame(rows)

    best = list(scores.values())[table["elpd"].argmax()]
    # Differences are taken unit by unit, so their errors are those of paired data.
    gaps = [total_and_error(one.densities - best.densities, one.times) for one in scores.values()]
    table[["difference", "difference_se"]] = gaps
    return table.sort_values("elpd", ascending=False, ignore_index=True)


def _units_table(units: Units, scores: Mapping[str, _HeldOut]) -> pd.DataFrame:
    parts = []
    for name, score in scores.items():
        columns = {"hypothesis": name, **units.labels, "repeats": units.repeats, **score.by_unit}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
