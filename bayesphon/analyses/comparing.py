"""Weighing rival priors against tableaux, or against the responses in a learning experiment."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.analyses.agreement import predictions
from bayesphon.analyses.estimation import Estimate, conditional, estimate, evidence_facts, evidence_given_prior
from bayesphon.analyses.evidence_table import Comparison, Hypothesis, Run, check_hypotheses, weigh_hypotheses
from bayesphon.behavior.experiment import Experiment, Exposure, check_exposure, learned_weights
from bayesphon.behavior.responses import predictive
from bayesphon.errors import ConvergenceError, InputError, check_choice
from bayesphon.files import Source
from bayesphon.inference import Evidence, Sampling, sample
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.priors import JointPrior, Prior
from bayesphon.priors.binding import Independent
from bayesphon.results.result import thin
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.models import Pooled, bind_to, require_frequencies
from bayesphon.tableaux.prediction import outcome_log_probabilities

LEARNERS = ("map", "posterior")
_PREDICTIVE_CELLS = 20_000_000  # outcomes times draws held at once for the predictive intervals


def compare(
    tableaux: Source | Tableaux,
    priors: Mapping[str, Prior],
    *,
    responses: Source | Tableaux | None = None,
    exposure: Exposure = 1.0,
    learner: str = "map",
    constraints: Mapping[str, Sequence[str]] | None = None,
    sensitivity: bool | Collection[str] = True,
    **options: Unpack[Sampling],
) -> Comparison:
    """Rank hypotheses about the prior by their evidence.

    Args:
        tableaux: The data; or, with `responses`, what the learners were trained on.
        priors: Each hypothesis' name and prior, in any form that `fit` takes.
        responses: What people answered after training. The evidence is then p(responses | training, prior).
        exposure: What the training frequencies are multiplied by, or `(low, high)` for a log-uniform prior on
            each condition's.
        learner: "map" keeps only its best grammar, as Wilson's (2006) does. "posterior" keeps its uncertainty.
        constraints: For each hypothesis that uses only some of the constraints, which.
        sensitivity: Also compare with every sigma halved and doubled, which takes three times as long; or the names
            of the hypotheses to do that for.
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    tableaux = read_tableaux(tableaux)
    require_frequencies(tableaux)
    check_hypotheses(priors)
    check_choice("learner", learner, LEARNERS)
    for name in [*(constraints or {}), *(() if isinstance(sensitivity, bool) else sensitivity)]:
        check_choice("hypothesis", name, priors)
    settings = {"tableaux": tableaux.source, **options}
    if responses is None:
        if check_exposure(exposure) != (1, 1):
            raise InputError("An exposure belongs to a learning experiment. Give the responses too, or leave it out.")
        observations = tableaux.observations
    else:
        owner = f"the training ({tableaux.source})"
        responses = read_tableaux(responses).aligned(tableaux.constraints, tableaux.abbreviations, owner)
        observations = responses.observations
        settings |= {"responses": responses.source, "exposure": list(check_exposure(exposure)), "learner": learner}
    hypotheses = {}
    for name, prior in priors.items():
        used = tableaux.select((constraints or {}).get(name, tableaux.constraints))
        if responses is None:
            run = partial(_own_frequencies, used, options)
        else:
            experiment = Experiment(used, responses.select(used.constraints), exposure)
            run = partial(_map_learners if learner == "map" else _posterior_learners, experiment, options)
        hypotheses[str(name)] = Hypothesis(bind_to(used, prior), run)
    return weigh_hypotheses(hypotheses, observations=observations, settings=settings, sensitivity=sensitivity)


def learning_curve(
    training: Source | Tableaux, prior: Prior, test: Source | Tableaux, exposures: Iterable[float]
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
        p, outcomes = learned_probabilities(seen, prior, tested, amounts), tested.outcomes()
        rows = outcomes.iloc[np.tile(np.arange(len(p)), len(amounts))]
        curves.append(rows.assign(exposure=np.repeat(amounts, len(p)), predicted=p.T.ravel()))
    return pd.concat(curves, ignore_index=True)


def learned_probabilities(training: Tableaux, prior: Prior, test: Tableaux, exposures: np.ndarray) -> np.ndarray:
    """The MAP learner's probabilities as [test outcome, exposure]."""
    joint = bind_to(training, prior).joint
    if not isinstance(joint, Independent) or training.has_hidden:
        raise InputError("This needs fixed priors, not a function, and training without hidden structure.")
    weights = learned_weights(training, joint, exposures)
    if np.isnan(weights).any():
        raise ConvergenceError("The learner found no best grammar. Use a smaller exposure or smaller sigmas.")
    return np.exp(outcome_log_probabilities(test, weights))


def _own_frequencies(tableaux: Tableaux, options: Sampling, prior: JointPrior) -> list[Run]:
    found = estimate(Pooled(tableaux).model(prior), "nuts", options)
    assert found.posterior is not None

    def tables() -> dict[str, pd.DataFrame]:
        return {
            "weights": pd.DataFrame({"constraint": tableaux.constraints}).join(found.site("weight", "weight")),
            "predictions": predictions(tableaux, found.values["weight"]),
            "parameters": found.others("weight"),
        }

    return [Run("", evidence_given_prior(found.posterior, prior, options), found.posterior, tables)]


def _map_learners(experiment: Experiment, options: Sampling, prior: JointPrior) -> list[Run]:
    # Under a fixed prior the conditions share no parameter, so each is sampled alone and has its own evidence.
    apart = isinstance(prior, Independent)
    runs = []
    for conditions in [[name] for name in experiment.conditions] if apart else [experiment.conditions]:
        with progress.stage(conditions[0] if apart else ""):
            found = estimate(experiment.map_learner(prior, conditions), "nuts", options)
            assert found.posterior is not None
            evidence = evidence_given_prior(found.posterior, prior, options)
        tables = partial(_learner_tables, experiment, conditions, found, evidence, options)
        runs.append(Run(conditions[0] if apart else "", evidence, found.posterior, tables))
    return runs


def _posterior_learners(experiment: Experiment, options: Sampling, prior: JointPrior) -> list[Run]:
    runs = []
    for condition in experiment.conditions:
        with progress.stage(condition):
            both, training = experiment.posterior_learner(prior, condition)
            found = estimate(both, "nuts", options)
            assert found.posterior is not None
            evidence = conditional(found.posterior.evidence(), sample(training, **options).evidence())
        tables = partial(_learner_tables, experiment, [condition], found, evidence, options)
        runs.append(Run(condition, evidence, found.posterior, tables))
    return runs


def _learner_tables(
    experiment: Experiment, conditions: Sequence[str], found: Estimate, evidence: Evidence, options: Sampling
) -> dict[str, pd.DataFrame]:
    responses, constraints = experiment.responses_in(conditions), experiment.training.constraints
    site = "learned_weight" if "learned_weight" in found.values else "weight"
    by_participant = "participant_weight" in found.values
    most = max(_PREDICTIVE_CELLS // len(responses.rows), 200)
    weights = thin(found.values["participant_weight" if by_participant else site], most)
    learner = experiment.learners(conditions, by_participant=by_participant)[0]
    p = np.exp(outcome_log_probabilities(responses, weights.reshape(len(weights), -1, len(constraints)), learner))
    table = responses.outcomes()
    noise = thin(found.values["tau" if "rate" in responses.rows else "lapse"], most)
    noise = noise.T[pd.Index(conditions).get_indexer(table["condition"])]
    expected, replicated = predictive(responses, p, noise, np.random.default_rng(options.get("seed", 0)))
    table["predicted"] = expected.mean(axis=1)
    table["low"], table["high"] = np.quantile(expected, INTERVAL, axis=1)
    table["predictive_low"], table["predictive_high"] = np.quantile(replicated, INTERVAL, axis=1)
    labels = pd.MultiIndex.from_product([conditions, constraints], names=["condition", "constraint"])
    tables = {
        "weights": labels.to_frame(index=False).join(found.site(site, "weight")),
        "predictions": table,
        "parameters": found.others(site, "participant_weight"),
    }
    if len(conditions) == 1:
        tables["conditions"] = pd.DataFrame([{"condition": conditions[0], **evidence_facts(evidence)}])
    return tables
