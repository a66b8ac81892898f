"""A learner that updates its weights after every trial, by stochastic gradient ascent.

In each trial a participant answers, and is then told the `target`. Each weight moves by the rate
times the violations that the learner expected, less the target's, and stays at 0 or above.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

import bayesphon as bp


def trial_by_trial(trials: bp.Tableaux, prior: Any = None) -> None:
    """From `read_trials(..., labels=["target"])`, with each participant's trials in their order.

    The site `weight` is the grammar that everyone starts from.
    """
    rows = trials.rows
    place = rows.groupby(trials.tableau).cumcount().to_numpy()
    shape = (trials.tableau.max() + 1, place.max() + 1)  # [trial, candidate], with padding
    violations = np.zeros((*shape, len(trials.constraints)))
    violations[trials.tableau, place] = trials.violations
    offered, target = np.zeros((2, *shape), bool)
    offered[trials.tableau, place] = True
    target[trials.tableau, place] = rows["output"] == rows["target"]
    if (target.sum(axis=1) != 1).any():
        raise bp.InputError(f"{trials.source}: each trial's target must be one of its candidates.")
    person, people = trials.levels("participant")

    start = bp.sample_weights(trials, prior)
    rate = numpyro.sample("rate", dist.LogNormal(np.log(0.1), 1.5))

    def step(grammars: jax.Array, trial: tuple) -> tuple[jax.Array, jax.Array]:
        who, marks, is_offered, is_target = trial
        weights = grammars[who]
        p = jax.nn.softmax(-marks @ weights, where=is_offered)
        learned = jnp.maximum(weights + rate * (p - is_target) @ marks, 0.0)
        return grammars.at[who].set(learned), weights

    everyone = jnp.tile(start, (len(people), 1))
    _, before = jax.lax.scan(step, everyone, (person[place == 0], violations, offered, target))
    log_p = bp.log_probabilities(trials, before, by="tableau")
    numpyro.sample("response", bp.Choices(trials, log_p), obs=trials.frequency)
