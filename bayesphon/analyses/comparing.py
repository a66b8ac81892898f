"""Weighing rival priors and families against tableaux, or against a learning experiment."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from bayesphon.analyses import describing
from bayesphon.analyses.checking import checked_tables
from bayesphon.analyses.estimation import Estimate, check_keywords, prior_data_model
from bayesphon.analyses.evidence_table import (
    WIDTHS,
    Comparison,
    Hypothesis,
    Part,
    Variant,
    check_hypotheses,
    weigh_hypotheses,
)
from bayesphon.behavior.experiment import (
    ANY_EXPOSURE,
    Conditions,
    Experiment,
    Exposure,
    changed_range,
    check_exposure,
)
from bayesphon.behavior.learner import learned_weights
from bayesphon.errors import ConvergenceError, InputError, check_choice
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.priors import JointPrior, Prior, WeightPrior
from bayesphon.priors.binding import Independent
from bayesphon.results.pointwise import add_pointwise
from bayesphon.tableaux import GrammarModel, Tableaux, read_tableaux
from bayesphon.tableaux.design import Parameters
from bayesphon.tableaux.family import MAXENT, Family, as_family
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.model import bind_to, read_answers, require_frequencies
from bayesphon.tableaux.proportions import require_counts, with_observations
from bayesphon.tableaux.variation import choose_variation

LEARNERS = ("map", "posterior")
# Doubling every sigma equals quadrupling the exposure, so with the exposure inferred it is these
# that can matter.
_ASSUMPTIONS = (
    Variant("a narrower range of exposures", exposure_range="narrower"),
    Variant("a wider range of exposures", exposure_range="wider"),
    Variant("half the response noise", noise_factor=0.5),
    Variant("twice the response noise", noise_factor=2.0),
)


class _Rival(NamedTuple):
    """What sets one hypothesis apart."""

    prior_name: str
    family: Family


def compare(
    tableaux: Source | Tableaux,
    priors: Mapping[str, Prior] | None = None,
    *,
    family: str | Sequence[str] = MAXENT.name,
    responses: Source | Tableaux | None = None,
    test: Source | Tableaux | None = None,
    columns: Mapping[str, str] | None = None,
    pooled: bool = False,
    observations: float | None = None,
    exposure: Exposure | None = None,
    learner: str = "map",
    constraints: Mapping[str, Sequence[str]] | None = None,
    sensitivity: bool | Collection[str] = True,
    **options: Unpack[Sampling],
) -> Comparison:
    """Rank priors or families by their evidence.

    Args:
        tableaux: The data; or, with `responses`, what the learners were trained on.
        priors: Each hypothesis' name and prior, in any form that `fit` takes. Several families
            need none.
        family: As for `fit`; or several, each of which is tried with each prior.
        responses: What people answered after training, as tableaux or, with `test`, as a trial
            file. The evidence is then p(responses | training, prior).
        test: The trials' tableaux.
        columns: As for `fit`. They are columns of the responses, if there are any.
        pooled: Do not allow for differences between participants and between items.
        observations: As for `fit`, of the responses if there are any. Training may be proportions
            as it stands.
        exposure: What the training frequencies are multiplied by, or `(low, high)` for a
            log-uniform prior on each condition's. By default (1, 10000); for the posterior
            learner, which cannot infer it, 1.
        learner: "map" keeps only its best grammar, as Wilson's (2006) does. "posterior" keeps its
            uncertainty.
        constraints: For each hypothesis that uses only some of the constraints, which.
            Participants' deviations on the others stay, and so does Noisy Harmonic Grammar's noise.
        sensitivity: Also compare with every sigma halved and doubled or, if the exposure is
            inferred, with its range and the response noise changed; or the names of the hypotheses
            to do that for.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Comparison`. Its table `comparison` has the hypotheses from best to worst, each with its
        `log_evidence`, its `log_bayes_factor` against the best, and its `probability` from even
        odds. `weights` and `predictions` have each one's fit, and `sensitivity` the ranking under
        the changed assumptions.

    Example, after `bayesphon example wug wug`:
        >>> priors = {"wide": bp.normal(0, 3), "narrow": bp.normal(0, 0.1)}
        >>> result = bp.compare("wug/lexicon.csv", priors, pooled=True, sensitivity=False)
        >>> result.summary()["hypothesis"].tolist()
        ['wide', 'narrow']
    """
    check_keywords(compare, options)
    tableaux = read_tableaux(tableaux, columns=columns if responses is None else None)
    require_frequencies(tableaux)
    family_names = as_list(family) or [MAXENT.name]
    families = [as_family(name) for name in dict.fromkeys(family_names)]
    if priors is None:
        priors = {"": None}
    rivals = _rivals(priors, families)
    check_choice("learner", learner, LEARNERS)
    constraints = constraints or {}
    for name in constraints:
        check_choice("hypothesis", name, priors)
    if not isinstance(sensitivity, bool):
        for name in sensitivity:
            check_choice("hypothesis", str(name), rivals)

    seed = options.get("seed", 0)
    settings = {"tableaux": tableaux.source, **options, **_family_settings(families)}
    facts: dict[str, Any] = {}
    variants: Sequence[Variant] = WIDTHS
    if responses is None:
        _refuse_experiment_options(test, exposure)
        data = tableaux = with_observations(tableaux, observations)
        require_counts(data)
        variation = choose_variation(tableaux, pooled=pooled)  # the same under every hypothesis
    else:
        data = _read_responses(tableaux, responses, test, columns, observations)
        low, high = _exposure_range(exposure, learner)
        experiments = {one: Experiment(tableaux, data, pooled, one) for one in families}
        facts = describing.impossible_facts(data, *families)
        whole = experiments[families[0]]
        tableaux = whole.training.tableaux
        data = whole.responses
        variation = whole.variation
        settings |= {"responses": data.source, "exposure": [low, high], "learner": learner}
        if low < high:
            variants = _ASSUMPTIONS

    hypotheses = {}
    for name, rival in rivals.items():
        used = tableaux.select(constraints.get(rival.prior_name, tableaux.constraints))
        bound = bind_to(used, priors[rival.prior_name])
        weights_vary = variation.groupings or rival.family != MAXENT
        if weights_vary and len(used.constraints) < len(tableaux.constraints):
            # A weight may vary although the population does without it, so it stays, around 0.
            bound = _embedded(bound, used, tableaux)
            used = tableaux
        if responses is None:
            model = GrammarModel(used, family=rival.family, variation=variation)
            model.layout.checked()  # before any rival is sampled
            parts = partial(_own_frequencies, model, seed)
        else:
            experiment = experiments[rival.family]
            if used.constraints != tableaux.constraints:
                experiment = Experiment(used, data.select(used.constraints), pooled, rival.family)
            parts = partial(_learners, experiment, learner, (low, high), seed)
        hypotheses[name] = Hypothesis(bound, parts)

    settings["variation"] = variation.to_dict()
    facts["observations"] = data.observations
    facts |= describing.data_facts(data, variation)
    return weigh_hypotheses(
        hypotheses,
        settings=settings,
        facts=facts,
        sensitivity=sensitivity,
        options=options,
        variants=variants,
    )


def _rivals(priors: Mapping[str, Prior], families: Sequence[Family]) -> dict[str, _Rival]:
    """The hypotheses, each named by whichever of its prior and its family differ from others'."""
    has_priors = isinstance(priors, Mapping) and len(priors) > 0
    if len(families) == 1 or not has_priors:
        check_hypotheses(priors)
        return {str(name): _Rival(name, families[0]) for name in priors}
    rivals = {}
    for family in families:
        for prior_name in priors:
            name = f"{family.name}, {prior_name}" if len(priors) > 1 else family.name
            rivals[name] = _Rival(prior_name, family)
    return rivals


def _family_settings(families: Sequence[Family]) -> dict[str, Any]:
    if len(families) == 1:
        return {"family": families[0].name}
    return {"families": [family.name for family in families]}


def _refuse_experiment_options(test: Source | Tableaux | None, exposure: Exposure | None) -> None:
    if test is not None or (exposure is not None and check_exposure(exposure) != (1, 1)):
        raise InputError(
            "An exposure, or --test, belongs to a learning experiment. Give the responses too."
        )


def _read_responses(
    training: Tableaux,
    responses: Source | Tableaux,
    test: Source | Tableaux | None,
    columns: Mapping[str, str] | None,
    observations: float | None,
) -> Tableaux:
    """The responses as counts, over the training's constraints."""
    owner = f"the training ({training.source})"
    answers = read_answers(responses, test, columns)
    answers = answers.aligned(training.constraints, training.abbreviations, owner)
    answers = with_observations(answers, observations)
    require_counts(answers)
    return answers


def _exposure_range(exposure: Exposure | None, learner: str) -> tuple[float, float]:
    if exposure is None:
        exposure = ANY_EXPOSURE if learner == "map" else 1.0
    return check_exposure(exposure)


def _embedded(prior: WeightPrior, some: Tableaux, whole: Tableaux) -> WeightPrior:
    """A prior on some of the constraints as one on all, in which the others' weights are 0."""
    positions = [whole.constraints.index(constraint) for constraint in some.constraints]
    joint = prior.joint.embedded(positions, len(whole.constraints))
    return replace(prior, joint=joint)


def learning_curve(
    training: Source | Tableaux,
    prior: Prior,
    test: Source | Tableaux,
    exposures: Iterable[float],
    *,
    family: str = MAXENT.name,
) -> pd.DataFrame:
    """What the MAP learner predicts for the test tableaux after each exposure to the training.

    Args:
        training: What the learner is trained on.
        prior: The learner's bias: normals with finite sigmas.
        test: The tableaux to predict. If they have a `condition` column, each condition's learner
            sees only that condition's training.
        exposures: The numbers that the training frequencies are multiplied by, in turn.
        family: As for `fit`.

    Returns:
        A DataFrame with a row for each of the test's outputs at each `exposure`. `predicted` is
        that output's probability.
    """
    training = read_tableaux(training)
    test = read_tableaux(test)
    test = test.aligned(training.constraints, training.abbreviations, "the training")
    amounts = np.array([check_exposure(amount)[0] for amount in exposures])
    conditions = [(training, test)]
    if "condition" in test.rows:
        conditions = split_by_condition(training, test)
    curves = [_curve(seen, prior, asked, amounts, as_family(family)) for seen, asked in conditions]
    return pd.concat(curves, ignore_index=True)


def split_by_condition(training: Tableaux, test: Tableaux) -> list[tuple[Tableaux, Tableaux]]:
    """The training and the test of each condition that the test has."""
    _, names = test.levels("condition")
    return [(training.subset(condition=name), test.subset(condition=name)) for name in names]


def _curve(
    training: Tableaux, prior: Prior, test: Tableaux, exposures: np.ndarray, family: Family
) -> pd.DataFrame:
    weights = weights_after(training, prior, exposures, family)
    layout = Layout(test, family=family)
    predicted = np.exp(layout.log_probabilities(Parameters(weights.T)))  # [outcome, exposure]
    n_outcomes = len(predicted)
    repeated = np.tile(np.arange(n_outcomes), len(exposures))
    rows = test.outcomes().iloc[repeated]
    return rows.assign(exposure=np.repeat(exposures, n_outcomes), predicted=predicted.T.ravel())


def weights_after(
    training: Tableaux, prior: Prior, exposures: np.ndarray, family: Family = MAXENT
) -> np.ndarray:
    """The MAP learner's weights as [exposure, constraint]."""
    joint = bind_to(training, prior).joint
    if not isinstance(joint, Independent) or training.has_hidden:
        raise InputError(
            "This needs fixed priors, not a function, and training without hidden structure."
        )
    layout = Layout(training, family=family).checked()
    weights = learned_weights(layout, joint, exposures)
    if np.isnan(weights).any():
        raise ConvergenceError(
            "The learner found no best grammar. Use a smaller exposure or smaller sigmas."
        )
    return weights


def _own_frequencies(model: GrammarModel, seed: int, prior: JointPrior, _: Variant) -> list[Part]:
    """The one part of a hypothesis that is to explain the tableaux' own frequencies."""

    def tables(found: Estimate) -> dict[str, pd.DataFrame]:
        names = pd.DataFrame({"constraint": model.tableaux.constraints})
        weights = names.join(found.site("weight", "weight"))
        weights["identified"] = model.identification.status
        others = describing.other_parameters(model.layout, found)
        checked = describing.checked_model_tables(model, found, seed)
        return {"weights": weights, **checked, "parameters": others}

    tree = partial(describing.model_tree, model, seed=seed)
    return [Part("", model.to_numpyro(prior), prior_data_model(prior), tables, tree)]


def _learners(
    experiment: Experiment,
    learner: str,
    exposure: tuple[float, float],
    seed: int,
    prior: JointPrior,
    variant: Variant,
) -> list[Part]:
    """The parts of a hypothesis that is to explain the responses in a learning experiment."""
    exposure = changed_range(exposure, variant.exposure_range)
    # Conditions that share no parameter are sampled alone, and each has its own evidence.
    apart = learner == "posterior" or (
        isinstance(prior, Independent) and not experiment.shares_items
    )
    groups = experiment.each_condition if apart else [experiment.all_conditions]
    parts = []
    for conditions in groups:
        if learner == "map":
            model = conditions.map_learner(prior, exposure, variant.noise_factor)
            given = prior_data_model(prior)
        else:
            model, given = conditions.posterior_learner(prior, exposure)
        label = conditions.names[0] if apart else ""
        tables = partial(_learner_tables, conditions, seed)
        tree = partial(_learner_tree, conditions, seed)
        parts.append(Part(label, model, given, tables, tree))
    return parts


def _learner_tables(conditions: Conditions, seed: int, found: Estimate) -> dict[str, pd.DataFrame]:
    layout = conditions.layout
    site = "learned_weight" if "learned_weight" in found.values else "weight"
    labels = pd.MultiIndex.from_product(
        [conditions.names, layout.tableaux.constraints], names=["condition", "constraint"]
    )
    tables = {
        "weights": labels.to_frame(index=False).join(found.site(site, "weight")),
        "predictions": conditions.predictions(found.values, np.random.default_rng(seed)),
        "parameters": describing.other_parameters(layout, found, site),
    }
    tables |= checked_tables(
        layout,
        found.values,
        tables["predictions"],
        seed=seed,
        probabilities=conditions.expected,
        free_weights=False,
    )
    shared = describing.spread_tables(layout, found)
    if "check" in tables:
        shared["check"] = tables["check"]
    together = ", ".join(conditions.names)
    for name, table in shared.items():
        tables[name] = pd.DataFrame({"condition": together}, table.index).join(table)
    return tables


def _learner_tree(conditions: Conditions, seed: int, found: Estimate) -> Any:
    return add_pointwise(found.sampled.to_datatree(), conditions.pointwise(), seed)
