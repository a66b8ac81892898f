"""Weighing rival priors and families against tableaux, or against the responses in a learning experiment."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesphon.analyses import describing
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
from bayesphon.behavior.experiment import ANY_EXPOSURE, Conditions, Experiment, Exposure, changed_range, check_exposure
from bayesphon.behavior.learner import learned_weights
from bayesphon.errors import ConvergenceError, InputError, check_choice
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.priors import JointPrior, Prior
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
# Doubling every sigma equals quadrupling the exposure, so with the exposure inferred it is these that can matter.
_ASSUMPTIONS = (
    Variant("a narrower range of exposures", exposure_range="narrower"),
    Variant("a wider range of exposures", exposure_range="wider"),
    Variant("half the response noise", noise_factor=0.5),
    Variant("twice the response noise", noise_factor=2.0),
)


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
    """Rank priors or families by their evidence. Returns them from best to worst, in the table `comparison`.

    Args:
        tableaux: The data; or, with `responses`, what the learners were trained on.
        priors: Each hypothesis' name and prior, in any form that `fit` takes. Several families need none.
        family: As for `fit`; or several, each of which is tried with each prior.
        responses: What people answered after training, as tableaux or, with `test`, as a trial file. The evidence is
            then p(responses | training, prior).
        test: The trials' tableaux.
        columns: As for `fit`. They are columns of the responses, if there are any.
        pooled: Do not allow for differences between participants and between items.
        observations: As for `fit`, of the responses if there are any. Training may be proportions as it stands.
        exposure: What the training frequencies are multiplied by, or `(low, high)` for a log-uniform prior on
            each condition's. By default (1, 10000); for the posterior learner, which cannot infer it, 1.
        learner: "map" keeps only its best grammar, as Wilson's (2006) does. "posterior" keeps its uncertainty.
        constraints: For each hypothesis that uses only some of the constraints, which. Participants'
            deviations on the others stay, and so does Noisy Harmonic Grammar's noise.
        sensitivity: Also compare with every sigma halved and doubled or, if the exposure is inferred, with its range
            and the response noise changed; or the names of the hypotheses to do that for.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(compare, options)
    tableaux = read_tableaux(tableaux, columns=columns if responses is None else None)
    require_frequencies(tableaux)
    families = [as_family(name) for name in dict.fromkeys(as_list(family) or [MAXENT.name])]
    priors = {"": None} if priors is None else priors
    rivals = _rivals(priors, families)
    check_choice("learner", learner, LEARNERS)
    for name in constraints or {}:
        check_choice("hypothesis", name, priors)
    for name in () if isinstance(sensitivity, bool) else sensitivity:
        check_choice("hypothesis", str(name), rivals)
    seed = options.get("seed", 0)
    settings: dict[str, Any] = {"tableaux": tableaux.source, **options}
    settings |= {"family": families[0].name} if len(families) == 1 else {"families": [one.name for one in families]}
    facts: dict[str, Any] = {}
    variants: Sequence[Variant] = WIDTHS
    if responses is None:
        if test is not None or (exposure is not None and check_exposure(exposure) != (1, 1)):
            raise InputError("An exposure, or --test, belongs to a learning experiment. Give the responses too.")
        data = tableaux = with_observations(tableaux, observations)
        require_counts(data)
        variation = choose_variation(tableaux, pooled=pooled)  # the same under every hypothesis
    else:
        owner = f"the training ({tableaux.source})"
        data = read_answers(responses, test, columns).aligned(tableaux.constraints, tableaux.abbreviations, owner)
        data = with_observations(data, observations)
        require_counts(data)
        default = ANY_EXPOSURE if learner == "map" else 1.0
        low, high = check_exposure(default if exposure is None else exposure)
        experiments = {one: Experiment(tableaux, data, pooled, one) for one in families}
        whole = experiments[families[0]]
        facts = describing.impossible_facts(data, *families)
        tableaux = whole.training.tableaux
        data = whole.responses
        variation = whole.variation
        settings |= {"responses": data.source, "exposure": [low, high], "learner": learner}
        variants = _ASSUMPTIONS if low < high else WIDTHS
    hypotheses = {}
    for name, (prior_name, own_family) in rivals.items():
        used = tableaux.select((constraints or {}).get(prior_name, tableaux.constraints))
        bound = bind_to(used, priors[prior_name])
        if (variation.groupings or own_family != MAXENT) and len(used.constraints) < len(tableaux.constraints):
            # A weight may vary although the population does without it, so it stays, around a mean of 0.
            positions = [tableaux.constraints.index(constraint) for constraint in used.constraints]
            bound = replace(bound, joint=bound.joint.embedded(positions, len(tableaux.constraints)))
            used = tableaux
        if responses is None:
            model = GrammarModel(used, family=own_family, variation=variation)
            model.layout.checked()  # before any rival is sampled
            parts = partial(_own_frequencies, model, seed)
        else:
            experiment = experiments[own_family]
            if used.constraints != tableaux.constraints:
                experiment = Experiment(used, data.select(used.constraints), pooled, own_family)
            parts = partial(_learners, experiment, learner, (low, high), seed)
        hypotheses[name] = Hypothesis(bound, parts)
    settings["variation"] = variation.to_dict()
    facts |= {"observations": data.observations, **describing.data_facts(data, variation)}
    return weigh_hypotheses(
        hypotheses, settings=settings, facts=facts, sensitivity=sensitivity, options=options, variants=variants
    )


def _rivals(priors: Mapping[str, Prior], families: Sequence[Family]) -> dict[str, tuple[str, Family]]:
    """Each hypothesis' name, with its prior's name and its family. It is named by whichever of those differ."""
    if len(families) == 1 or not (isinstance(priors, Mapping) and priors):
        check_hypotheses(priors)
        return {str(name): (name, families[0]) for name in priors}
    several = len(priors) > 1
    return {f"{one.name}, {name}" if several else one.name: (name, one) for one in families for name in priors}


def learning_curve(
    training: Source | Tableaux,
    prior: Prior,
    test: Source | Tableaux,
    exposures: Iterable[float],
    *,
    family: str = MAXENT.name,
) -> pd.DataFrame:
    """What the MAP learner predicts for the test tableaux after each exposure to the training frequencies.

    If the test tableaux have a `condition` column, each condition's learner sees only that condition's training.
    """
    training = read_tableaux(training)
    test = read_tableaux(test).aligned(training.constraints, training.abbreviations, "the training")
    amounts = np.array([check_exposure(amount)[0] for amount in exposures])
    pairs = [(training, test)]
    if "condition" in test.rows:
        pairs = [(training.subset(condition=c), test.subset(condition=c)) for c in test.levels("condition")[1]]
    curves = []
    for seen, tested in pairs:
        weights = weights_after(seen, prior, amounts, as_family(family))
        p = np.exp(Layout(tested, family=as_family(family)).log_probabilities(Parameters(weights.T)))
        rows = tested.outcomes().iloc[np.tile(np.arange(len(p)), len(amounts))]
        curves.append(rows.assign(exposure=np.repeat(amounts, len(p)), predicted=p.T.ravel()))
    return pd.concat(curves, ignore_index=True)


def weights_after(training: Tableaux, prior: Prior, exposures: np.ndarray, family: Family = MAXENT) -> np.ndarray:
    """The MAP learner's weights as [exposure, constraint]."""
    joint = bind_to(training, prior).joint
    if not isinstance(joint, Independent) or training.has_hidden:
        raise InputError("This needs fixed priors, not a function, and training without hidden structure.")
    weights = learned_weights(Layout(training, family=family).checked(), joint, exposures)
    if np.isnan(weights).any():
        raise ConvergenceError("The learner found no best grammar. Use a smaller exposure or smaller sigmas.")
    return weights


def _own_frequencies(model: GrammarModel, seed: int, prior: JointPrior, _: Variant) -> list[Part]:
    def tables(found: Estimate) -> dict[str, pd.DataFrame]:
        weights = pd.DataFrame({"constraint": model.tableaux.constraints}).join(found.site("weight", "weight"))
        others = describing.other_parameters(model.layout, found)
        weights["identified"] = model.identification.status
        return {"weights": weights, **describing.model_tables(model, found), "parameters": others}

    tree = partial(describing.model_tree, model, seed=seed)
    return [Part("", model.to_numpyro(prior), prior_data_model(prior), tables, tree)]


def _learners(
    experiment: Experiment, learner: str, exposure: tuple[float, float], seed: int, prior: JointPrior, variant: Variant
) -> list[Part]:
    exposure = changed_range(exposure, variant.exposure_range)
    # Conditions that share no parameter are sampled alone, and each has its own evidence.
    apart = learner == "posterior" or (isinstance(prior, Independent) and not experiment.shares_items)
    parts = []
    for conditions in experiment.each_condition if apart else [experiment.all_conditions]:
        if learner == "map":
            model = conditions.map_learner(prior, exposure, variant.noise_factor)
            given = prior_data_model(prior)
        else:
            model, given = conditions.posterior_learner(prior, exposure)
        label = conditions.names[0] if apart else ""
        parts.append(Part(label, model, given, partial(_tables, conditions, seed), partial(_tree, conditions, seed)))
    return parts


def _tables(conditions: Conditions, seed: int, found: Estimate) -> dict[str, pd.DataFrame]:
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
    for name, table in describing.spread_tables(layout, found).items():
        tables[name] = pd.DataFrame({"condition": ", ".join(conditions.names)}, table.index).join(table)
    return tables


def _tree(conditions: Conditions, seed: int, found: Estimate) -> Any:
    return add_pointwise(found.sampled.to_datatree(), conditions.pointwise(), seed)
