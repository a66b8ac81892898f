"""Fitting a grammar to tableaux."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from bayesphon.analyses.estimation import (
    choose_method,
    estimate,
    evidence_facts,
    evidence_given_prior,
    fit_sentences,
    information_criteria,
)
from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.inference import Sampling
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.priors import Prior
from bayesphon.results.result import PREDICTION_DRAWS, Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.models import bind_to, grammar_model, require_frequencies
from bayesphon.tableaux.prediction import draw_frequencies, outcome_log_probabilities, probability_summary

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(Result):
    """A grammar fitted to tableaux. Its tables are `weights` and `predictions`."""

    kind = "fit"

    def findings(self) -> list[str]:
        return fit_sentences(self.facts, self.tables["weights"]) + agreement(self.tables["predictions"])

    def weight_draws(self, most: int | None = PREDICTION_DRAWS) -> np.ndarray:
        """The weights as [draw, constraint]. A MAP fit has one draw."""
        if self.posterior is None:
            return self.tables["weights"]["weight"].to_numpy()[None]
        return self.draws("weight", most)

    def align(self, tableaux: Source | Tableaux) -> Tableaux:
        """Tableaux with their constraints in this grammar's order."""
        names = self.tables["weights"]["constraint"].tolist()
        return read_tableaux(tableaux).aligned(names, self.settings["abbreviations"], "the fitted grammar")

    def predict(self, tableaux: Source | Tableaux, *, temperature: float = 1.0) -> pd.DataFrame:
        """Each candidate's probability, with an interval from a posterior. Harmonies are divided by `temperature`."""
        return predictions(self.align(tableaux), self.weight_draws() / check_temperature(temperature))

    def posterior_predictive(self, tableaux: Source | Tableaux, *, seed: int = 0) -> "DataTree":
        """`posterior` with the groups `observed_data`, `prior_predictive` and `posterior_predictive` added.

        Each draw replicates the tableaux' frequencies, with each tableau's total rounded to a whole number.
        """
        import xarray

        if self.posterior is None:
            raise InputError("A MAP fit has no draws to predict from. Fit with the method 'nuts'.")
        tableaux, tree, rng = self.align(tableaux), self.posterior.copy(), np.random.default_rng(seed)
        labels = {
            name: ("candidate", column.to_numpy(str))
            for name, column in tableaux.outcomes()[["input", "output"]].items()
        }
        tree["observed_data"] = xarray.Dataset({"frequency": ("candidate", tableaux.frequency)}, labels)
        for group in ("prior", "posterior"):
            weights = tree[group]["weight"]
            p = np.exp(outcome_log_probabilities(tableaux, weights.to_numpy().reshape(-1, weights.shape[2])))
            counts = draw_frequencies(tableaux, p, tableaux.totals, rng).T.reshape(*weights.shape[:2], -1)
            coords = {"chain": weights["chain"], "draw": weights["draw"], **labels}
            tree[f"{group}_predictive"] = xarray.Dataset(
                {"frequency": (("chain", "draw", "candidate"), counts)}, coords
            )
        return tree


def fit(
    tableaux: Source | Tableaux, prior: Prior = None, *, method: str | None = None, **options: Unpack[Sampling]
) -> Fit:
    """Fit a MaxEnt grammar: P(output | input) ∝ exp(-Σ weight · violations).

    Args:
        tableaux: From `read_tableaux`, or anything that it reads.
        prior: One distribution for all weights, a mapping from constraint names to distributions, or a NumPyro
            function that returns the weights or such a mapping. Weights that it leaves out get `normal(0, 10)`.
        method: "nuts" (the default) samples the posterior and gives the evidence; "map" finds its mode.
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    tableaux = read_tableaux(tableaux)
    require_frequencies(tableaux)
    bound = bind_to(tableaux, prior)
    method = choose_method(method, bound)
    found = estimate(grammar_model(tableaux, bound.joint), method, options)
    tables = {
        "weights": found.weights(bound),
        "predictions": predictions(tableaux, found.values["weight"]),
    }
    if len(others := found.others("weight")):
        tables["parameters"] = others
    log_likelihood = log_likelihood_at(tableaux, tables["weights"]["weight"].to_numpy())
    n = float(tableaux.frequency.sum())
    facts = {"log_likelihood": log_likelihood, "n": n, "observations": tableaux.observations(), **found.facts}
    if found.posterior is None:
        facts |= information_criteria(log_likelihood, len(tableaux.constraints), n)
    else:
        facts |= evidence_facts(evidence_given_prior(found.posterior, bound.joint, options))
    settings = {"tableaux": tableaux.source, "method": method, **options, "abbreviations": list(tableaux.abbreviations)}
    return Fit(settings, facts, tables, found.tree())


def log_likelihood_at(tableaux: Tableaux, weights: np.ndarray, group: np.ndarray | None = None) -> float:
    return float(tableaux.frequency @ outcome_log_probabilities(tableaux, weights[None], group)[:, 0])


def predictions(tableaux: Tableaux, weights: np.ndarray, group: np.ndarray | None = None) -> pd.DataFrame:
    """Observed against predicted shares, with intervals if there are several draws."""
    quantiles = INTERVAL if len(weights) > 1 else ()
    columns = probability_summary(tableaux, weights, quantiles, group).T
    return tableaux.outcomes().assign(**dict(zip(("predicted", "low", "high"), columns, strict=False)))


def check_temperature(temperature: float) -> float:
    if not 0 < temperature < np.inf:
        raise InputError(f"The temperature is {temperature}. Give a number above 0; 1 leaves the grammar as it is.")
    return temperature


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Predictions with the trials of each input added up, and the candidates that have no observation left out."""
    seen = table.dropna(subset="observed")
    if "frequency" not in seen or seen.empty:
        return seen
    keys = list(seen.columns[: seen.columns.get_loc("frequency")].drop("participant", errors="ignore"))
    if not seen.duplicated(keys).any():
        return seen
    groups = seen.groupby(keys, sort=False)
    sums = groups.agg(frequency=("frequency", "sum"), predicted=("predicted", "mean")).reset_index()
    return sums.assign(observed=sums["frequency"] / sums.groupby(keys[:-1])["frequency"].transform("sum"))


def agreement(table: pd.DataFrame) -> list[str]:
    """A sentence on how well predictions match observations."""
    seen = pooled(table)
    if seen.empty:
        return []
    gap = (seen["observed"] - seen["predicted"]).abs()
    worst = seen.loc[gap.idxmax()]
    return [
        f"Predictions miss the observed shares by {gap.mean():.3f} on average. The worst is {worst['input']} → "
        f"{worst['output']}: observed {worst['observed']:.2f}, predicted {worst['predicted']:.2f}."
    ]
