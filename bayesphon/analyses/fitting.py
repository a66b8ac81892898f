"""Fitting a grammar to tableaux."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayesphon.analyses.agreement import agreement, log_likelihood_at, predictions
from bayesphon.analyses.estimation import (
    Estimate,
    choose_method,
    estimate,
    evidence_facts,
    evidence_given_prior,
    fit_sentences,
    information_criteria,
)
from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.inference import Mode, Sampling, find_modes
from bayesphon.model import float64
from bayesphon.priors import Prior
from bayesphon.results.result import PREDICTION_DRAWS, Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.models import Pooled, around, bind_to, grouped_model, require_frequencies
from bayesphon.tableaux.prediction import draw_frequencies, outcome_log_probabilities

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(Result):
    """A grammar fitted to tableaux.

    Its tables are `weights` and `predictions`; with `by`, `group_weights`; with hidden structure, `modes`; and
    `parameters` if the model has any others.
    """

    kind = "fit"

    def findings(self) -> list[str]:
        said = fit_sentences(self.facts, self.tables["weights"]) + agreement(self.tables["predictions"])
        if by := self.settings.get("by"):
            spreads = self.draws("spread").mean(axis=0)
            widest = self.tables["weights"]["constraint"][int(spreads.argmax())]
            said.append(f"Those are the population's weights. By {by}, {widest} varies most (sd {spreads.max():.2f}).")
        if (modes := self.tables.get("modes")) is not None:
            count = modes["mode"].nunique()
            what = (
                "The weights are the best one's" if self.posterior is None else "The draws and the evidence cover all"
            )
            several = f"{count} distinct modes (see modes.csv). {what}; no single set of weights tells the whole story."
            said.append(
                f"A search from {self.facts['starts']} starting points found {'one mode.' if count == 1 else several}"
            )
        return said

    def weight_draws(self) -> np.ndarray:
        """The weights as [draw, constraint]. A MAP fit has one draw."""
        if self.posterior is None:
            return self.tables["weights"]["weight"].to_numpy()[None]
        return self.draws("weight", PREDICTION_DRAWS)

    def align(self, tableaux: Source | Tableaux) -> Tableaux:
        """Tableaux with their constraints in this grammar's order."""
        names, by = self.tables["weights"]["constraint"].tolist(), self.settings.get("by")
        tableaux = read_tableaux(tableaux, labels=[by] if by else [])
        return tableaux.aligned(names, self.settings["abbreviations"], "the grammar")

    def predict(self, tableaux: Source | Tableaux, *, temperature: float = 1.0, seed: int = 0) -> pd.DataFrame:
        """Each candidate's probability, with an interval from a posterior. Harmonies are divided by `temperature`.

        After `fit(by=...)`, rows with a known label get that participant's weights, and all others a new one's.
        """
        tableaux = self.align(tableaux)
        weights, group = self.weights_for(tableaux, np.random.default_rng(seed))
        return predictions(tableaux, weights / check_temperature(temperature), group)

    @float64
    def weights_for(
        self, tableaux: Tableaux, rng: np.random.Generator, part: str = "posterior", most: int | None = PREDICTION_DRAWS
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights as [draw, group, constraint], and each row's group."""
        by, group = self.settings.get("by"), np.zeros(len(tableaux.rows), int)
        if self.posterior is None:
            return self.weight_draws()[:, None], group
        population = self.draws("weight", most, part)[:, None]
        if not by:
            return population, group
        group, names = tableaux.levels(by) if by in tableaux.rows else (group, [""])
        low = np.array([-np.inf if bound is None else bound for bound in self.settings["lowest_weights"]])
        z = rng.standard_normal((len(population), len(names), len(low)))
        new = np.asarray(around(population, self.draws("spread", most, part)[:, None], low, z))
        known = pd.Index(self.posterior[part]["group"].values).get_indexer(names)
        return np.where(known[:, None] < 0, new, self.draws("group_weight", most, part)[:, known]), group

    def posterior_predictive(self, tableaux: Source | Tableaux, *, seed: int = 0) -> "DataTree":
        """`posterior` with the groups `observed_data`, `prior_predictive` and `posterior_predictive` added.

        Each draw replicates the tableaux' frequencies, with each tableau's total rounded to a whole number.
        """
        import xarray

        if self.posterior is None:
            raise InputError("A MAP fit has no draws to predict from. Fit with the method 'nuts'.")
        tableaux, tree, rng = self.align(tableaux), self.posterior.copy(), np.random.default_rng(seed)
        labels = {name: ("candidate", tableaux.outcomes()[name].to_numpy(str)) for name in tableaux.label_columns}
        tree["observed_data"] = xarray.Dataset({"frequency": ("candidate", tableaux.frequency)}, labels)
        for part in ("prior", "posterior"):
            p = np.exp(outcome_log_probabilities(tableaux, *self.weights_for(tableaux, rng, part, None)))
            axes = {name: tree[part][name].values for name in ("chain", "draw")}
            counts = draw_frequencies(tableaux, p, tableaux.totals, rng).T.reshape(*map(len, axes.values()), -1)
            tree[f"{part}_predictive"] = xarray.Dataset({"frequency": ((*axes, "candidate"), counts)}, axes | labels)
        return tree


def fit(
    tableaux: Source | Tableaux,
    prior: Prior = None,
    *,
    method: str | None = None,
    by: str | None = None,
    **options: Unpack[Sampling],
) -> Fit:
    """Fit a MaxEnt grammar: P(output | input) ∝ exp(-Σ weight · violations).

    Args:
        tableaux: From `read_tableaux`, or anything that it reads.
        prior: One distribution for all weights, a mapping from constraint names to distributions, or a NumPyro
            function that returns the weights or such a mapping. Weights that it leaves out get `normal(0, 10)`.
        method: "nuts" (the default) samples the posterior and gives the evidence; "map" finds its mode.
        by: A column such as "participant". Each of its labels gets its own weights, normal around the population's
            with an sd for each constraint that is inferred under HalfNormal(1).
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    tableaux = read_tableaux(tableaux, labels=[by] if by else [])
    require_frequencies(tableaux)
    bound = bind_to(tableaux, prior)
    method = choose_method(method, bound)
    settings = {"tableaux": tableaux.source, "method": method, **options, "abbreviations": list(tableaux.abbreviations)}
    site, group = "weight", None
    if by is None:
        model = Pooled(tableaux).model(bound.joint)
    else:
        if method != "nuts":
            raise InputError(
                "Weights by group must be sampled, since their joint mode misleads. Use the method 'nuts'."
            )
        by = tableaux.label_column(by)
        model, site, group = (
            grouped_model(tableaux, bound.joint, by, bound.lowest),
            "group_weight",
            tableaux.levels(by)[0],
        )
        settings |= {"by": by, "lowest_weights": [None if np.isinf(low) else low for low in bound.lowest.tolist()]}
    found = estimate(model, method, options)

    tables = {"weights": found.weights(bound), "predictions": predictions(tableaux, found.values[site], group)}
    log_likelihood = log_likelihood_at(tableaux, found.mean(site), group)
    n = float(tableaux.frequency.sum())
    facts: dict[str, Any] = {
        "log_likelihood": log_likelihood,
        "n": n,
        "observations": model.observations,
        **found.facts,
    }
    if by is not None:
        tables["group_weights"] = _group_weights(tableaux, by, found)
    elif tableaux.has_hidden:
        tables["modes"] = _modes(tableaux, found.modes or find_modes(model, seed=options.get("seed", 0)))
        facts["starts"] = model.starts
    if len(others := found.others("weight", "group_weight")):
        tables["parameters"] = others
    if found.posterior is None:
        facts |= information_criteria(log_likelihood, len(tableaux.constraints), n)
    else:
        facts |= evidence_facts(evidence_given_prior(found.posterior, bound.joint, options))
    return Fit(settings, facts, tables, found.tree())


def check_temperature(temperature: float) -> float:
    if isinstance(temperature, str) or not 0 < temperature < np.inf:
        raise InputError(f"The temperature is {temperature!r}. Give a number above 0; 1 leaves the grammar as it is.")
    return temperature


def _group_weights(tableaux: Tableaux, by: str, found: Estimate) -> pd.DataFrame:
    labels = pd.MultiIndex.from_product([tableaux.levels(by)[1], tableaux.constraints], names=[by, "constraint"])
    return labels.to_frame(index=False).join(found.site("group_weight", "weight"))


def _modes(tableaux: Tableaux, modes: list[Mode]) -> pd.DataFrame:
    rows = [
        (number, mode.log_density, log_likelihood, constraint, weight)
        for number, mode in enumerate(modes, 1)
        for log_likelihood in [log_likelihood_at(tableaux, mode.values["weight"])]
        for constraint, weight in zip(tableaux.constraints, mode.values["weight"].tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["mode", "log_posterior", "log_likelihood", "constraint", "weight"])
