"""Fitting a grammar to tableaux."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayesphon.analyses import describing
from bayesphon.analyses.agreement import agreement
from bayesphon.analyses.estimation import (
    check_keywords,
    choose_method,
    estimate,
    information_criteria,
    try_evidence,
    with_sampler,
)
from bayesphon.analyses.weight_findings import EDIT, fit_sentences
from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.inference import Mode, Sampling, find_modes
from bayesphon.priors import Prior
from bayesphon.results.result import PREDICTION_DRAWS, Result
from bayesphon.tableaux import GrammarModel, Tableaux
from bayesphon.tableaux.counts import draw_counts
from bayesphon.tableaux.family import MAXENT, Family
from bayesphon.tableaux.keeping import keep_model, kept_model
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.model import read_observations
from bayesphon.tableaux.prediction import Fitted, draws_to_predict, log_likelihood_at, predictions
from bayesphon.tableaux.proportions import are_proportions, require_counts
from bayesphon.tableaux.variation import Grouping, Variation

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(Result):
    """A grammar fitted to tableaux.

    Its tables are `weights` and `predictions`, and as they apply `slopes`, `spreads`, `group_weights`, `item_effects`,
    `combinations`, `modes` and `parameters`.
    """

    kind = "fit"

    def printed(self) -> pd.DataFrame:
        return super().printed().drop(columns="family", errors="ignore")

    def findings(self) -> list[str]:
        said = describing.family_sentences(self) + fit_sentences(self)
        said += describing.slope_sentences(self) + describing.variation_sentences(self)
        if self.facts.get("proportions"):
            said.append(
                "The frequencies are proportions, so each tableau weighs as one answer against the prior, and there is "
                "no AIC or BIC. --observations says how many answers they stand for."
            )
        said += agreement(self.tables["predictions"])
        if (modes := self.tables.get("modes")) is not None:
            count = modes["mode"].nunique()
            what = (
                "The weights are the best one's" if self.posterior is None else "The draws and the evidence cover all"
            )
            several = f"{count} distinct modes (see modes.csv). {what}; no single set of weights tells the whole story."
            found = "one mode." if count == 1 else several
            said.append(f"A search from at least {self.facts['starts']} starting points found {found}")
        return said

    @property
    def variation(self) -> Variation:
        if "variation" in self.settings:
            return Variation.from_dict(self.settings["variation"])
        return Variation([Grouping(self.settings["by"])] if self.settings.get("by") else [])  # as format 1 has it

    @property
    def family(self) -> Family:
        return describing.family_of(self)

    def check_unedited(self) -> None:
        """Predictions come from the draws, so they would ignore edits to the table of weights."""
        written = self.tables["weights"]["weight"]
        means = self.draws("weight").mean(axis=0)
        if len(means) != len(written) or not np.allclose(written, means, rtol=1e-3, atol=EDIT):
            raise InputError(
                "The result's weights.csv has been edited or sorted, and no longer agrees with its draws. "
                "To use those weights, give weights.csv itself; otherwise restore it, or fit again."
            )

    def weight_draws(self) -> np.ndarray:
        """The population's weights as [draw, constraint]. A MAP fit has one draw."""
        if self.posterior is None:
            return self.tables["weights"]["weight"].to_numpy()[None]
        self.check_unedited()
        return self.draws("weight", PREDICTION_DRAWS)

    def fitted(self, group: str = "posterior", most: int | None = PREDICTION_DRAWS) -> Fitted:
        """All that predictions are made from."""
        if self.posterior is None:
            values = {"weight": self.weight_draws()}
            if "slopes" in self.tables:
                values["slope"] = self.tables["slopes"]["slope"].to_numpy()[None]
            return Fitted(values, {}, self.variation, self.family)
        self.check_unedited()
        node = self.posterior[group]
        values = {str(name): self.draws(str(name), most, group) for name in node.data_vars}
        labels = {str(name): axis.to_numpy().tolist() for name, axis in node.coords.items()}
        lowest = self.settings.get("lowest_weights")
        floor = None if lowest is None else np.array([-np.inf if bound is None else bound for bound in lowest])
        return Fitted(values, labels, self.variation, self.family, floor)

    def model(self) -> GrammarModel | None:
        """The model that was sampled, with its data; or None if its prior was not one that a result can keep."""
        if self.posterior is None:
            return None
        return kept_model(self.posterior, self.tables["weights"]["constraint"].tolist(), self.variation, self.family)

    def align(
        self, tableaux: Source | Tableaux, responses: Source | None = None, columns: Mapping[str, str] | None = None
    ) -> Tableaux:
        """Tableaux, or trials of them, with their constraints in this grammar's order and any of its other columns."""
        labels = [grouping.column.removeprefix("given_") for grouping in self.variation.groupings]
        covariates = [slope.column.removeprefix("given_") for slope in self.variation.slopes]
        tableaux = read_observations(tableaux, responses, columns, labels, covariates, optional=True)
        names = self.tables["weights"]["constraint"].tolist()
        return tableaux.aligned(names, self.settings["abbreviations"], "the grammar")

    def predict(self, tableaux: Source | Tableaux, *, temperature: float = 1.0, seed: int = 0) -> pd.DataFrame:
        """Each candidate's probability, with an interval from a posterior. Harmonies are divided by `temperature`.

        Participants and items that the fit has seen get their own effects. Any others are new ones, whose intervals
        include how much such people and items differ. A covariate that is not given is at its mean.
        """
        tableaux = self.align(tableaux)
        fitted = self.fitted(most=draws_to_predict(tableaux))
        layout = fitted.layout(tableaux)
        rng = np.random.default_rng(seed)
        parameters = fitted.parameters(layout, rng).tempered(check_temperature(temperature))
        return predictions(layout, parameters, fitted.own_rates(rng))

    def posterior_predictive(self, tableaux: Source | Tableaux, *, seed: int = 0) -> "DataTree":
        """`posterior`, with `observed_data`, `prior_predictive` and `posterior_predictive` for these tableaux.

        Each draw replicates the tableaux' frequencies, with each tableau's total rounded to a whole number.
        """
        import xarray

        if self.posterior is None:
            raise InputError("A MAP fit has no draws to predict from. Fit without the method 'map'.")
        tableaux = self.align(tableaux)
        tree = self.posterior.copy()
        rng = np.random.default_rng(seed)
        labels = {name: ("candidate", tableaux.outcomes()[name].to_numpy(str)) for name in tableaux.label_columns}
        tree["observed_data"] = xarray.Dataset({"frequency": ("candidate", tableaux.frequency)}, labels)
        for group in ("prior", "posterior"):
            fitted = self.fitted(group, None)
            layout = fitted.layout(tableaux)
            p = np.exp(layout.log_probabilities(fitted.parameters(layout, rng), fitted.own_rates(rng)))
            axes = {name: tree[group][name].values for name in ("chain", "draw")}
            counts = draw_counts(tableaux.outcome_tableau, p, tableaux.totals, rng)
            frequency = (*axes, "candidate"), counts.T.reshape(*map(len, axes.values()), -1)
            tree[f"{group}_predictive"] = xarray.Dataset({"frequency": frequency}, axes | labels)
        return tree


def fit(
    tableaux: Source | Tableaux,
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
) -> Fit:
    """Fit a grammar to tableaux. Returns the population's mean weights.

    Participants each have their own weights, and items their own rates, wherever the data can show it.

    Args:
        tableaux: From `read_tableaux` or `read_trials`, or anything that `read_tableaux` reads.
        prior: One distribution for all weights, a mapping from constraint names to distributions, or a NumPyro
            function that returns the weights or such a mapping. Weights that it leaves out get `normal(0, 10)`.
        responses: A trial file, which takes the place of the tableaux' frequencies.
        columns: The headers that play the standard roles, as in `{"participant": "userCode"}`.
        by: Further columns whose labels each get their own weights.
        covariates: Columns that every weight changes with linearly; or, as "COLUMN=CONSTRAINT", one weight.
        pooled: One grammar for everyone, and independent observations.
        observations: If the frequencies are proportions, how many answers each tableau's stand for.
        family: In "maxent", P(output | input) ∝ exp(-Σ weight · violations). In "noisy-hg" each weight gets standard
            normal noise, and the candidate with the least penalty wins.
        method: "auto" (the default) samples the posterior and gives the evidence; "nuts" does so by NUTS alone; "map"
            finds the pooled mode.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(fit, options)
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
    method = choose_method(method, model.prior)
    tableaux = model.tableaux
    if method != "map":
        require_counts(tableaux)
    layout = model.layout
    seed = options.get("seed", 0)
    joint = model.to_numpyro()
    found = estimate(joint, method, options)

    tables = {"weights": describing.weights_table(model, found), **describing.model_tables(model, found)}
    tables |= describing.identified_sums(model, found) | describing.effect_tables(layout, found)
    facts: dict[str, Any] = {"log_likelihood": log_likelihood_at(layout, found.values)}
    facts |= describing.data_facts(tableaux, model.variation) | {"observations": joint.observations} | found.facts
    if tableaux.has_hidden and not model.variation.groupings:
        alone = model.pooled()
        tables["modes"] = _modes(alone.layout, found.modes or find_modes(alone.to_numpyro(), seed=seed))
        facts["starts"] = joint.starts
    if len(others := describing.other_parameters(layout, found)):
        tables["parameters"] = others

    tree = describing.model_tree(model, found, seed)
    if tree is not None:
        facts |= try_evidence(found, model.prior.joint, with_sampler(method, options))
        keep_model(tree, model)
    elif are_proportions(tableaux):
        facts["proportions"] = True
    else:
        free = len(tableaux.constraints) + len(model.variation.slopes)
        facts |= information_criteria(facts["log_likelihood"], free, facts["n"])
    settings = {**model.settings(), "method": method, **options, "abbreviations": list(tableaux.abbreviations)}
    if model.variation.groupings:
        settings["by"] = model.variation.groupings[0].column
    return Fit(settings, facts, tables, tree)


def check_temperature(temperature: float) -> float:
    if isinstance(temperature, str) or not 0 < temperature < np.inf:
        raise InputError(f"The temperature is {temperature!r}. Give a number above 0; 1 leaves the grammar as it is.")
    return temperature


def _modes(layout: Layout, modes: list[Mode]) -> pd.DataFrame:
    rows = []
    for number, mode in enumerate(modes, 1):
        log_likelihood = log_likelihood_at(layout, {name: value[None] for name, value in mode.values.items()})
        for constraint, weight in zip(layout.tableaux.constraints, mode.values["weight"].tolist(), strict=True):
            rows.append((number, mode.log_density, log_likelihood, constraint, weight))
    return pd.DataFrame(rows, columns=["mode", "log_posterior", "log_likelihood", "constraint", "weight"])
