"""Rival accounts of the penalties behind ratings: hobbling after learning, or a bias during it."""

from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon.kit.carried import Carried
from bayesphon.phonotactics.likelihood import Likelihood
from bayesphon.phonotactics.refit import Problem, refit
from bayesphon.runtime import progress

# A biased learner's sigma is log-uniform between this share of the usual sigma and all of it.
TIGHTEST = 0.01
_NODES = 48  # sigmas at which the weights are learned. Between them the penalties are interpolated
_TINY = 1e-300  # in place of a total weight of 0, which cannot be divided by


class Penalties(Protocol):
    def sample(self) -> jax.Array:
        """Inside a NumPyro model: each word's penalty."""


@register_dataclass
@dataclass(frozen=True)
class Hobbled:
    """Each group's weights are multiplied by its factor (Hayes and White 2013, section 7.1)."""

    weights: Carried  # of the constraints that some word violates
    counts: np.ndarray  # [word, constraint]
    membership: np.ndarray  # [1 + group, constraint]: those in no group, then each group's
    factor: float  # every group's factor; or, if free, the top of its uniform prior
    free: bool

    def sample(self) -> jax.Array:
        groups = len(self.membership) - 1
        factors = jnp.full(groups, self.factor)
        if groups:
            # A factor that is fixed is sampled too, and not used, so that all hypotheses share one
            # compilation.
            top = jnp.where(self.free, factors, 1.0)
            drawn = numpyro.sample("factor", dist.Uniform(0.0, top).to_event(1))
            factors = jnp.where(self.free, drawn, factors)
        weights = self.weights.sample()
        constraint_factors = jnp.append(1.0, factors) @ self.membership
        return self.counts @ (weights * constraint_factors)


@register_dataclass
@dataclass(frozen=True)
class BiasedLearner:
    """The groups' weights are learned under a tighter prior, and all others adjust.

    This is Hayes and White's section 7.4.
    """

    log_sigma: np.ndarray  # [node], rising
    penalties: np.ndarray  # [node, word]
    shares: np.ndarray  # [node]: the groups' total weight, over what it is without the bias

    def sample(self) -> jax.Array:
        prior = dist.Uniform(self.log_sigma[0], self.log_sigma[-1])
        log_sigma = numpyro.sample("_log_sigma", prior)
        numpyro.deterministic("group_sigma", jnp.exp(log_sigma))
        numpyro.deterministic("weight_share", jnp.interp(log_sigma, self.log_sigma, self.shares))
        interpolate_each_word = jax.vmap(jnp.interp, in_axes=(None, None, 1))
        return interpolate_each_word(log_sigma, self.log_sigma, self.penalties)


def biased_learner(
    likelihood: Likelihood, counts: np.ndarray, biased: np.ndarray, sigma: float
) -> tuple[BiasedLearner, np.ndarray]:
    """Learn the weights at a range of sigmas for the `biased` constraints.

    Returns:
        The learner, and the weights without any bias.
    """
    log_sigma = np.log(sigma) + np.linspace(np.log(TIGHTEST), 0, _NODES)
    by_length = likelihood.lexicon.by_length
    path = np.empty((_NODES, len(biased)))  # [node, constraint]

    # From no bias to the tightest. Each search starts from the last one's solution.
    weights = np.zeros(len(biased))
    inverse = None
    for done, node in enumerate(reversed(range(_NODES))):
        progress.advance("learning under a bias", done, _NODES)
        sigmas = np.where(biased, np.exp(log_sigma[node]), sigma)
        problem = Problem(likelihood.automaton, likelihood.observed, by_length, 0.0, sigmas)
        solution = refit(problem, weights, inverse, tolerance=1e-7)
        weights = solution.weights
        inverse = solution.inverse
        path[node] = weights

    totals = path @ biased
    shares = totals / max(totals[-1], _TINY)
    return BiasedLearner(log_sigma, path @ counts.T, shares), path[-1]
