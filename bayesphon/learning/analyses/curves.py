"""Learning curves: what a learner would answer after less training, or more."""

from collections.abc import Iterable
from dataclasses import replace

import jax
import numpy as np
import pandas as pd

from bayesphon.files import Source
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.kit.priors import Prior
from bayesphon.learning.analyses.cells import Pooling
from bayesphon.learning.answers.base import Sites
from bayesphon.learning.answers.read import matched_tableaux
from bayesphon.learning.experiment import Learner, Seated
from bayesphon.learning.exposure import check_exposure, weights_after
from bayesphon.learning.learners import MARGIN, MU, SIGMA, MapLearners
from bayesphon.learning.optimum import Normals
from bayesphon.learning.sitting import own_sites
from bayesphon.learning.training import TableauTraining
from bayesphon.results.pointwise import Values
from bayesphon.results.result import thin
from bayesphon.runtime.compiling import compiled
from bayesphon.runtime.threads import in_chunks
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.design import Parameters
from bayesphon.tableaux.model.family import MAXENT, FamilyLike, as_family
from bayesphon.tableaux.model.layout import Layout
from bayesphon.tableaux.read.tables import read_tableaux

_MULTIPLES = np.geomspace(1 / MARGIN, MARGIN, 13)  # of the experiment's own training
_DRAWS = 80
_PRIOR_DRAWS = 200


def curve_table(
    learners: MapLearners,
    seated: Seated,
    number: int,
    pooling: Pooling,
    values: Values,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Each cell's `learner`, if there had been so many times as much `training`."""
    values = {name: thin(draws, _DRAWS) for name, draws in values.items()}
    sitting = seated.sitting
    sites = own_sites(sitting, number, values)
    draws, conditions, _ = values["learned_weight"].shape
    logs = np.log(values["exposure"]) if learners.inferred else learners.log_range[0]
    logs = np.broadcast_to(logs, (draws, conditions))
    normals = [values[name] for name in (MU, SIGMA) if name in values]
    effects = sitting.new_effects(draws, rng)

    def learn(logs: np.ndarray, *normals: np.ndarray) -> jax.Array:
        return _weights_at(learners, logs, dict(zip((MU, SIGMA), normals, strict=False)))

    parts = []
    labels = pooling.cells.labels.drop(columns="inputs", errors="ignore")
    for multiple in _MULTIPLES:
        learned = in_chunks(learn, logs + np.log(multiple), *normals, size=_DRAWS // 4)
        predictor = sitting.predictors(learned, sites, effects)
        means = pooling.means(seated.answers.expected(predictor, sites))
        low, high = np.quantile(means, INTERVAL, axis=0)
        parts.append(
            labels.assign(training=multiple, learner=means.mean(axis=0), low=low, high=high)
        )
    return pd.concat(parts, ignore_index=True)


@compiled
def _weights_at(learners: MapLearners, logs: jax.Array, sites: Sites) -> jax.Array:
    return jax.lax.map(lambda draw: learners.at(*draw), (logs, sites))


def learning_curve(
    training: Source | Tableaux,
    prior: Prior,
    test: Source | Tableaux,
    exposures: Iterable[float],
    *,
    family: FamilyLike = MAXENT.name,
    seed: int = 0,
) -> pd.DataFrame:
    """What the MAP learner predicts for the test tableaux after each exposure to the training.

    Args:
        training: What the learner is trained on.
        prior: The learner's bias, in any form that `compare` takes for it. A prior with parameters
            is averaged over their distribution, given any data of its own.
        test: The tableaux to predict. If they have a `condition` column, each condition's learner
            sees only that condition's training.
        exposures: The numbers that the training frequencies are multiplied by, in turn.
        family: As for `fit`.
        seed: For a prior with parameters.

    Returns:
        A DataFrame with a row for each of the test's outputs at each `exposure`. `predicted` is
        that output's probability. Under a prior with parameters, `low` and `high` bound it.
    """
    heard = read_tableaux(training)
    test = read_tableaux(test)
    has_conditions = "condition" in test.rows
    if not has_conditions:
        heard = replace(heard, rows=heard.rows.drop(columns="condition", errors="ignore"))
    taught = TableauTraining(heard, as_family(family))
    test = matched_tableaux(taught, test)
    amounts = np.array([check_exposure(amount)[0] for amount in exposures])
    conditions = test.levels("condition").names
    learner = Learner(taught, conditions, taught.bind(prior).joint, {"seed": seed})
    normals = [Normals(*draw) for draw in zip(*learner.draws, strict=True)][:_PRIOR_DRAWS]
    numbers = taught.numbers(conditions)
    # [condition, draw, exposure, constraint]
    weights = np.stack([weights_after(taught, numbers, one, amounts) for one in normals], axis=1)

    curves = []
    for name, own in zip(conditions, weights, strict=True):
        asked = test.subset(condition=name)
        layout = Layout(asked, family=taught.family)
        log_p = [layout.log_probabilities(Parameters(draw.T)).T.ravel() for draw in own]
        p = np.exp(log_p)
        outcomes = asked.outcomes()
        rows = outcomes.iloc[np.tile(outcomes.index, len(amounts))]
        curve = rows.assign(exposure=np.repeat(amounts, len(outcomes)), predicted=p.mean(axis=0))
        if len(p) > 1:
            curve["low"], curve["high"] = np.quantile(p, INTERVAL, axis=0)
        curves.append(curve)
    table = pd.concat(curves, ignore_index=True)
    return table if has_conditions else table.drop(columns="condition")
