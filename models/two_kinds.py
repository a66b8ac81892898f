"""Two kinds of speaker, each with a grammar of its own, as a mixture over participants."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import logsumexp

import bayesphon as bp


class Kinds(bp.Choices):
    """All of a participant's answers come from one kind's grammar. Which one is summed out."""

    sentence = "Each participant was of one of two kinds, and answered by that kind's grammar."

    def __init__(self, trials: bp.Tableaux, by_kind: Any, share: Any) -> None:
        self.by_kind = by_kind  # [kind, candidate] log probabilities
        self.log_shares = jnp.log(jnp.stack([1 - share, share]))[:, None]
        codes, self.people = trials.levels("participant")
        self.person = codes[trials.first_rows]  # each candidate's
        super().__init__(trials, logsumexp(self.log_shares + by_kind, axis=0))

    def pointwise(self, value: Any) -> Any:
        answers = jnp.zeros((2, len(self.people))).at[:, self.person].add(value * self.by_kind)
        return logsumexp(self.log_shares + answers, axis=0)

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        kind = rng.random(len(self.people)) < np.exp(self.log_shares[1])
        log_p = np.where(kind[self.person], self.by_kind[1], self.by_kind[0])
        return bp.Choices(self.tableaux, log_p).replicate(rng)

    def observations(self, value: np.ndarray) -> bp.Observations:
        return self.tableaux.as_observations(by="participant")


def two_kinds(trials: bp.Tableaux, constraint: str, prior: Any = None, **varying: Any) -> None:
    """The second kind, a `share` of the people, weigh one constraint more by `difference`.

    People and items also differ by degrees, unless `varying` tells `sample_speakers` otherwise.
    """
    weights = bp.sample_weights(trials, prior)
    difference = numpyro.sample("difference", dist.HalfNormal(5.0))
    share = numpyro.sample("share", dist.Beta(2.0, 2.0))
    second = weights.at[trials.constraints.index(constraint)].add(difference)
    speakers = bp.sample_speakers(trials, weights, **varying)
    by_kind = jnp.stack(
        [bp.log_probabilities(trials, speakers.around(own)) for own in (weights, second)]
    )
    numpyro.sample("frequency", Kinds(trials, by_kind, share), obs=trials.frequency)
