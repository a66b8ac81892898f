"""Stochastic OT as a family, for tableaux of two candidates. Its weights are ranking values."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, logsumexp

import bayesphon as bp

NOISE = 2.0  # the usual standard deviation of the evaluation noise
NODES, MASSES = np.polynomial.hermite_e.hermegauss(20)
NEVER = -1e4  # a log probability. Minus infinity would have no gradient


class StochasticOT(bp.Family):
    """Of the constraints that tell two candidates apart, the highest after noise decides."""

    name = "stochastic-ot"
    title = "Stochastic OT"
    description = (
        "a Stochastic OT grammar, in which each ranking value gets normal noise with a standard "
        f"deviation of {NOISE:g}, and the constraints are then strictly ranked"
    )

    def log_probabilities(self, violations: jax.Array, weights: jax.Array) -> jax.Array:
        if len(violations) != 2:
            raise bp.InputError(
                "StochasticOT takes tableaux of two candidates. Leave out the rest."
            )
        prefers = violations < violations[::-1]  # [candidate, constraint]
        deciding = prefers.any(axis=0)
        # A constraint is the highest if, wherever its noise takes it, the others land below.
        leads = (weights[:, None] - weights)[..., None] / NOISE + NODES  # [own, other, node]
        others = deciding & ~np.eye(len(weights), dtype=bool)
        below = jnp.where(others[..., None], log_ndtr(leads), 0.0).sum(axis=1)
        highest = logsumexp(below + np.log(MASSES), axis=1)
        wins = logsumexp(jnp.where(prefers, highest, NEVER), axis=1)
        return jax.nn.log_softmax(wins)  # candidates that no constraint tells apart tie
