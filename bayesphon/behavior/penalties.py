"""Rival accounts of the penalties behind ratings: hobbling after learning, or a bias during it."""

from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon import progress
from bayesphon.carrying import Carried
from bayesphon.phonotactics.models import Likelihood
from bayesphon.phonotactics.refitting import Problem, refit

TIGHTEST = 0.01  # a biased learner's sigma is log-uniform between this share of the usual sigma and all of it
_NODES = 48


class Penalties(Protocol):
    def sample(self) -> jax.Array:
        """Inside a NumPyro model: each word's penalty."""


@register_dataclass
@dataclass(frozen=True)
class Hobbled:
    """Each group's weights are multiplied by its factor (Hayes and White 2013, section 7.1)."""

    weights: Carried  # of the constraints that some word violates
    counts: np.ndarray  # [word, constraint]
    membership: np.ndarray  # [1 + group, constraint]: first the constraints in no group, then each group's
    factor: float  # every group's factor; or, if free, the top of its uniform prior
    free: bool

    def sample(self) -> jax.Array:
        factors = jnp.full(len(self.membership) - 1, self.factor)
        if len(factors):
            # A factor that is fixed is sampled too, and not used, so that all hypotheses share one compilation.
            drawn = numpyro.sample("factor", dist.Uniform(0.0, jnp.where(self.free, factors, 1.0)).to_event(1))
            factors = jnp.where(self.free, drawn, factors)
        return self.counts @ (self.weights.sample() * (jnp.append(1.0, factors) @ self.membership))


@register_dataclass
@dataclass(frozen=True)
class BiasedLearner:
    """The groups' weights are learned under a tighter prior, and all others adjust (their section 7.4)."""

    log_sigma: np.ndarray  # [node], rising
    penalties: np.ndarray  # [node, word]
    shares: np.ndarray  # [node]: the groups' total weight, as a share of what it is without the bias

    def sample(self) -> jax.Array:
        log_sigma = numpyro.sample("_log_sigma", dist.Uniform(self.log_sigma[0], self.log_sigma[-1]))
        numpyro.deterministic("group_sigma", jnp.exp(log_sigma))
        numpyro.deterministic("weight_share", jnp.interp(log_sigma, self.log_sigma, self.shares))
        return jax.vmap(jnp.interp, (None, None, 1))(log_sigma, self.log_sigma, self.penalties)


def biased_learner(
    likelihood: Likelihood, counts: np.ndarray, biased: np.ndarray, sigma: float
) -> tuple[BiasedLearner, np.ndarray]:
    """Learn the weights at a range of sigmas for the `biased` constraints. Also returns the unbiased weights."""
    log_sigma = np.log(sigma) + np.linspace(np.log(TIGHTEST), 0, _NODES)
    weights, inverse, path = np.zeros(len(biased)), None, list[np.ndarray]()
    for node in log_sigma[::-1]:
        progress.advance("learning under a bias", len(path), _NODES)
        sigmas = np.where(biased, np.exp(node), sigma)
        problem = Problem(likelihood.automaton, likelihood.observed, likelihood.lexicon.by_length, 0.0, sigmas)
        solution = refit(problem, weights, inverse, tolerance=1e-7)
        weights, inverse = solution.weights, solution.inverse
        path.insert(0, weights)
    totals = np.array(path) @ biased
    return BiasedLearner(log_sigma, np.array(path) @ counts.T, totals / max(totals[-1], 1e-300)), path[-1]
