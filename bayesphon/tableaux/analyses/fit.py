"""Fitting a grammar to tableaux."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling, find_modes
from bayesphon.kit.priors import Prior
from bayesphon.kit.responses.choices import draw_counts
from bayesphon.results import Result
from bayesphon.results.computation import diagnostics_section, fit_figures, parameters_sections
from bayesphon.results.estimate import (
    Estimate,
    check_keywords,
    choose_method,
    estimate,
    information_criteria,
    try_evidence,
    with_sampler,
)
from bayesphon.results.parts import Drawing, PaperTable, Section, Table
from bayesphon.results.prose import labels
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.results.weights import (
    COMBINATIONS,
    EDIT,
    fit_sentences,
    prior_sentences,
    weights_drawing,
)
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, Family, FamilyLike, as_family
from bayesphon.tableaux.model.grammar import GrammarModel, read_observations
from bayesphon.tableaux.model.kept import keep_model, kept_model
from bayesphon.tableaux.model.prediction import (
    Fitted,
    draws_to_predict,
    log_likelihood_at,
    predictions,
)
from bayesphon.tableaux.read.proportions import are_proportions, require_counts
from bayesphon.tableaux.summary import description, sentences
from bayesphon.tableaux.summary.agreement import agreement, agreement_sections
from bayesphon.tableaux.summary.result import MODEL_CAPTIONS, TableauxAnalysis, variation_sections
from bayesphon.tableaux.variation import Variation, covariate_column, data_facts

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(TableauxAnalysis):
    """A grammar fitted to tableaux.

    Its tables are `weights`, `predictions`, `cells` and `pooled_tableaux`, and as they apply
    `check`, `slopes`, `spreads`, `group_weights`, `item_effects`, `combinations`, `modes` and
    `parameters`.
    """

    kind = "fit"
    title = "A grammar's weights"
    command = "fit"
    captions: ClassVar[Mapping[str, str]] = {
        **MODEL_CAPTIONS,
        "combinations": COMBINATIONS,
        "modes": "The weights at each mode.",
        "group_weights": "",
        "item_effects": "",
    }

    def printed(self) -> pd.DataFrame:
        return super().printed().drop(columns="family", errors="ignore")

    def findings(self) -> list[str]:
        said = sentences.family_sentences(self) + fit_sentences(self)
        said += sentences.slope_sentences(self) + sentences.variation_sentences(self)
        if self.facts.get("proportions"):
            said.append(
                "The frequencies are proportions, so each tableau weighs as one answer against the "
                "prior, and there is no AIC or BIC. --observations says how many answers they "
                "stand for."
            )
        return said + agreement(self) + _mode_sentences(self)

    def methods(self) -> list[str]:
        weights = self.tables["weights"]
        said = [
            f"We fitted {sentences.family_phrase(self)}.",
            sentences.data_sentence(self, len(weights)),
        ]
        said += prior_sentences(weights) + self.variation_methods()
        if "identified" in weights and (weights["identified"] != "yes").any():
            names = labels(weights["constraint"][weights["identified"] != "yes"])
            said.append(
                f"The data do not identify the weight of {names}, which rests on the prior."
            )
        if "modes" in self.tables:
            modes = counted(self.tables["modes"]["mode"].nunique(), "mode")
            starts = self.facts["starts"]
            said.append(
                f"Hidden structure was summed over; a search from at least {starts} starting "
                f"points found {modes}."
            )
        return said + self.inference_methods()

    def sections(self) -> list[Section]:
        tables = self.tables
        weights = Table(tables["weights"], "weights")
        found = [Section("Weights", [weights_drawing(self), weights, fit_figures(self)])]
        if "combinations" in tables:
            note = "The data fix these sums, though not the weights in them. Report the sums."
            sums = Table(tables["combinations"], "combinations")
            found.append(Section("What the data identify", [note, sums]))
        found += agreement_sections(self) + variation_sections(self)
        for by, name in groupings(self).items():
            caption = f"A dot for each {by}'s mean weight, and a bar for the population's."
            picture = Drawing("group_weights", caption, name.replace("_", "-"), [by])
            table = Table(tables[name], name, "Every weight", labels=[by])
            found.append(Section(f"Weights by {by}", [picture, table]))
        if "modes" in tables:
            each_mode = ["mode", "log_posterior", "log_likelihood"]
            wide = tables["modes"].pivot_table("weight", each_mode, "constraint", sort=False)
            table = Table(wide.reset_index(allow_duplicates=True), "modes", labels=wide.columns)
            found.append(Section("Modes", [table]))
        return [*found, *parameters_sections(self), diagnostics_section(self)]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        return [] if name in groupings(self).values() else super().for_paper(name, table)

    def applied_weights(self) -> pd.Series:
        if self.posterior is not None:
            self.check_unedited()
        return super().applied_weights()

    @property
    def constraints(self) -> list[str]:
        """The constraints' names, in the order of the weights."""
        return self.tables["weights"]["constraint"].tolist()

    @property
    def variation(self) -> Variation:
        """What the model has besides the population's weights."""
        return Variation.from_dict(self.settings["variation"])

    @property
    def family(self) -> Family:
        """How weights become probabilities."""
        return as_family(sentences.family_name(self))

    def check_unedited(self) -> None:
        """Predictions come from the draws, so they would ignore edits to the table of weights."""
        written = self.tables["weights"]["weight"]
        means = self.draws("weight").mean(axis=0)
        if len(means) != len(written) or not np.allclose(written, means, rtol=1e-3, atol=EDIT):
            raise InputError(
                "The result's weights.csv has been edited or sorted, and no longer agrees with its "
                "draws. To use those weights, give weights.csv itself; otherwise restore it, or "
                "fit again."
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
        values = {name: self.draws(name, most, group) for name in map(str, node.data_vars)}
        labels = {str(name): axis.to_numpy().tolist() for name, axis in node.coords.items()}
        return Fitted(values, labels, self.variation, self.family)

    def model(self) -> GrammarModel | None:
        """The model that was sampled, with its data; or None if its prior could not be kept."""
        if self.posterior is None:
            return None
        return kept_model(self.posterior, self.constraints, self.variation, self.family)

    def align(
        self,
        tableaux: Source | Tableaux,
        responses: Source | None = None,
        columns: Mapping[str, str] | None = None,
        cells: str | None = None,
    ) -> Tableaux:
        """Tableaux or trials, with this grammar's order of constraints and any of its columns."""
        variation = self.variation
        groupings = [one.column.removeprefix("given_") for one in variation.groupings]
        covariates = [one.column.removeprefix("given_") for one in variation.slopes]
        labels = labels_to_read(groupings, covariates, cells)
        read = read_observations(tableaux, responses, columns, labels, covariates, optional=True)
        return read.aligned(self.constraints, self.settings["abbreviations"], "the grammar")

    def predict(
        self, tableaux: Source | Tableaux, *, temperature: float = 1.0, seed: int = 0
    ) -> pd.DataFrame:
        """Apply the grammar to tableaux, with every harmony divided by `temperature`.

        Participants and items that the fit has seen get their own effects. Any others are new
        ones, whose intervals include how much such people and items differ. A covariate that is
        not given is at its mean.

        Returns:
            Each candidate's `predicted` probability; from a posterior, with `low` and `high`.
        """
        tableaux = self.align(tableaux)
        fitted = self.fitted(most=draws_to_predict(tableaux))
        layout = fitted.layout(tableaux)
        rng = np.random.default_rng(seed)
        parameters = fitted.parameters(layout, rng).tempered(check_temperature(temperature))
        return predictions(layout, parameters, fitted.own_rates(rng))

    def posterior_predictive(self, tableaux: Source | Tableaux, *, seed: int = 0) -> "DataTree":
        """Replicate the tableaux' frequencies from each draw, with their totals rounded.

        Returns:
            `posterior`, with `observed_data`, `prior_predictive` and `posterior_predictive`.
        """
        import xarray

        if self.posterior is None:
            raise InputError(
                "A MAP fit has no draws to predict from. Fit without the method 'map'."
            )
        tableaux = self.align(tableaux)
        tree = self.posterior.copy()
        rng = np.random.default_rng(seed)
        outcomes = tableaux.outcomes()[tableaux.label_columns]
        labels = {name: ("candidate", column.to_numpy(str)) for name, column in outcomes.items()}
        observed = {"frequency": ("candidate", tableaux.frequency)}
        tree["observed_data"] = xarray.Dataset(observed, labels)
        for group in ("prior", "posterior"):
            fitted = self.fitted(group, None)
            layout = fitted.layout(tableaux)
            parameters = fitted.parameters(layout, rng)
            p = np.exp(layout.log_probabilities(parameters, fitted.own_rates(rng)))
            counts = draw_counts(tableaux.outcome_tableau, p, tableaux.totals, rng)
            axes = {name: tree[group][name].values for name in ("chain", "draw")}
            by_chain = counts.T.reshape(len(axes["chain"]), len(axes["draw"]), -1)
            replicated = {"frequency": ((*axes, "candidate"), by_chain)}
            tree[f"{group}_predictive"] = xarray.Dataset(replicated, axes | labels)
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
    cells: str | None = None,
    family: FamilyLike = MAXENT.name,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Fit:
    """Fit a grammar to tableaux.

    Participants each have their own weights, and items their own rates, wherever the data can
    show it.

    Args:
        tableaux: From `read_tableaux` or `read_trials`, or anything that `read_tableaux` reads.
        prior: One distribution for all weights, a mapping from constraint names to distributions,
            or a NumPyro function that returns the weights or such a mapping. Weights that it
            leaves out get `normal(0, 10)`.
        responses: A trial file, which takes the place of the tableaux' frequencies.
        columns: The headers that play the standard roles, as in `{"participant": "userCode"}`.
        by: Further columns whose labels each get their own weights.
        covariates: Columns that every weight changes with linearly; or, as "COLUMN=CONSTRAINT",
            one weight.
        pooled: One grammar for everyone, and independent observations.
        observations: If the frequencies are proportions, how many answers each tableau's stand for.
        cells: A column to pool the answers by, in the plot and the check of the fit. By default
            they are pooled by violation profile. It does not change the model.
        family: In "maxent", P(output | input) ∝ exp(-Σ weight · violations). In "noisy-hg" each
            weight gets standard normal noise, and the candidate with the least penalty wins.
        method: "auto" (the default) samples the posterior and gives the evidence; "nuts" does so
            by NUTS alone; "map" finds the pooled mode.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Fit`, whose `summary()` has the population's mean weights with their 95% intervals.

    Example, after `bayesphon example wug wug`:
        >>> fit = bp.fit("wug/lexicon.csv", {"*Coda": bp.normal(3, 1)}, method="map")
        >>> fit.summary()["constraint"].tolist()
        ['*Coda', '*Complex', 'Max', 'Dep']
        >>> round(fit.facts["log_likelihood"])
        -261
    """
    check_keywords(fit, options)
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
    method = choose_method(method, model.prior)
    tableaux = model.tableaux
    check_cells(tableaux, cells)
    if method != "map":
        require_counts(tableaux)
    layout = model.layout
    seed = options.get("seed", 0)
    joint = model.to_numpyro()
    found = estimate(joint, method, options)

    tables = {"weights": description.weights_table(model, found)}
    tables |= description.checked_model_tables(model, found, seed, cells)
    tables |= description.identified_sums(model, found)
    tables |= description.effect_tables(layout, found)
    facts: dict[str, Any] = {"log_likelihood": log_likelihood_at(layout, found.values)}
    facts |= data_facts(tableaux, model.variation)
    facts |= {"observations": joint.observations, **found.facts}
    if tableaux.has_hidden and not model.variation.groupings:
        tables["modes"] = _mode_table(model.pooled(), found, seed)
        facts["starts"] = joint.starts
    if len(others := description.other_parameters(layout, found)):
        tables["parameters"] = others

    tree = description.model_tree(model, found, seed)
    if tree is not None:
        facts |= try_evidence(found, model.prior.joint, with_sampler(method, options))
        keep_model(tree, model)
    elif are_proportions(tableaux):
        facts["proportions"] = True
    else:
        free = len(tableaux.constraints) + len(model.variation.slopes)
        facts |= information_criteria(facts["log_likelihood"], free, facts["n"])
    settings = {**model.settings(), "method": method, **options}
    settings["abbreviations"] = list(tableaux.abbreviations)
    return Fit(settings, facts, tables, tree)


def labels_to_read(by: Sequence[str], covariates: Sequence[str], cells: str | None) -> list[str]:
    """The groupings' columns, and that of the cells unless it is read already."""
    read = {name.casefold() for name in [*by, *map(covariate_column, covariates), "input"]}
    return list(by) if cells is None or cells.casefold() in read else [*by, cells]


def check_cells(tableaux: Tableaux, cells: str | None) -> None:
    """Refuse an unknown column now, and not after the fit."""
    if cells is not None:
        tableaux.label_column(cells)


def check_temperature(temperature: float | str) -> float:
    if isinstance(temperature, str) or not 0 < temperature < np.inf:
        raise InputError(
            f"The temperature is {temperature!r}. Give a number above 0; 1 leaves the grammar as "
            "it is."
        )
    return temperature


def _mode_table(model: GrammarModel, found: Estimate, seed: int) -> pd.DataFrame:
    modes = found.modes or find_modes(model.to_numpyro(), seed=seed)
    tables = []
    for number, mode in enumerate(modes, 1):
        one_draw = {name: value[None] for name, value in mode.values.items()}
        columns = {
            "mode": number,
            "log_posterior": mode.log_density,
            "log_likelihood": log_likelihood_at(model.layout, one_draw),
            "constraint": model.tableaux.constraints,
            "weight": mode.values["weight"].tolist(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _mode_sentences(fit: Fit) -> list[str]:
    if "modes" not in fit.tables:
        return []
    count = fit.tables["modes"]["mode"].nunique()
    search = f"A search from at least {fit.facts['starts']} starting points found"
    if count == 1:
        return [f"{search} one mode."]
    covered = "The draws and the evidence cover all"
    if fit.posterior is None:
        covered = "The weights are the best one's"
    return [
        f"{search} {count} distinct modes (see modes.csv). {covered}; no single set of weights "
        "tells the whole story."
    ]


def groupings(result: Result) -> dict[str, str]:
    """Each grouping's column, with the name of its table of weights."""
    tables = result.tables
    return {tables[name].columns[0]: name for name in tables if name.startswith("group_weights")}
