"""Finding a rugged posterior's mass without gradients, by tempered importance sampling.

A broad proposal is bent towards the posterior, in each round as far as the draws can show. The
draws of all the rounds are kept, and weighted against all their proposals together (Cornuet, Marin,
Mira and Robert 2012). So plateaus and minor modes keep their share, which a descent would lose.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesphon.inference.evaluation import log_densities
from bayesphon.inference.mcmc.clusters import Clusters
from bayesphon.inference.mcmc.independence import efficiency_of, log_mean_ratio, log_ratios_of
from bayesphon.inference.pareto import tail_of
from bayesphon.inference.runs import LogRatio
from bayesphon.inference.space import Space
from bayesphon.runtime import progress

MOST_PARAMETERS = 32
_BROAD = 1.5  # the first proposal's sd. Between walls it is 1, which is uniform
_ROUNDS = 60
_LIGHT_ROUND = 500  # draws
_LEAST_ROUND = 200
_DRAWS_A_PARAMETER = 25
_TEACHING = 0.2  # the share of a round's draws that must count, once they are tempered
_CLIPPED = 20  # so many of the largest weights are made equal (Koblents and Míguez 2015)
_POWERS = 0.85 ** np.arange(140)  # of the way to the posterior; the largest that will do is used
# Learning ends with so many effective draws behind the proposal.
# Each figure is for the next try. Any of them costs far less than NUTS does on a rugged model.
FOR_CHAINS = (1000, 3000, 6000)
_FOR_EVIDENCE = (300, 1000, 3000)
_EVIDENCE_ROUND = 3  # times the draws of a round of learning
_EVIDENCE_ERROR = 0.05  # in nats
_LARGEST_ERROR = 0.2
_EVIDENCE_ROUNDS = 5
_RELIABLE_K = 0.7
_MENDINGS = 2
_MOST_NEGLECT = 10.0


class Learned(NamedTuple):
    """A proposal, and the share of its draws that are expected to count."""

    proposal: Clusters
    efficiency: float


class _Draws:
    """Those of every round so far, as the clusters' points."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._proposals: list[tuple[Clusters, int]] = []
        self.points = np.zeros((space.size, 0))
        self.log_density = np.zeros(0)
        self.log_first = np.zeros(0)  # under the first proposal
        self.log_proposed = np.zeros(0)  # under them all, each times its number of draws

    def add(self, proposal: Clusters, count: int, rng: np.random.Generator) -> np.ndarray:
        """Gives the new draws' log importance ratios against their own proposal."""
        drawn = proposal.sample(count, rng)
        log_density = log_densities(self._space, drawn.x)
        self._proposals.append((proposal, count))
        points = drawn.noise
        each = [one.log_density(points) + np.log(size) for one, size in self._proposals]
        earlier = np.logaddexp(self.log_proposed, proposal.log_density(self.points) + np.log(count))
        self.log_proposed = np.append(earlier, np.logaddexp.reduce(each))
        self.log_first = np.append(self.log_first, each[0])
        self.log_density = np.append(self.log_density, log_density + proposal.log_stretch(points))
        self.points = np.hstack([self.points, points])
        return log_ratios_of(log_density, drawn.log_density)

    def weights(self, power: float) -> np.ndarray:
        """For the density that is so far along the way from the first proposal to the posterior."""
        target = power * self.log_density + (1 - power) * self.log_first
        weights = softmax(log_ratios_of(target, self.log_proposed))
        positive = np.sort(weights[weights > 0])
        weights = np.minimum(weights, positive[-_CLIPPED:][0])
        return weights / weights.sum()

    def neglect(self, proposal: Clusters, weights: np.ndarray) -> np.ndarray:
        """How many times too seldom a proposal offers each point, against a typical one."""
        log_ratios = log_ratios_of(self.log_density, proposal.log_density(self.points))
        typical = np.average(log_ratios[weights > 0], weights=weights[weights > 0])
        return np.exp(log_ratios - typical).clip(1, _MOST_NEGLECT)


@np.errstate(all="ignore")  # far in the proposal's tails, models overflow
def learn_by_tempering(space: Space, rng: np.random.Generator, enough: int) -> Learned | None:
    """A proposal for the posterior, or None if the way to it was not found."""
    proposal = _broad(space)
    count = _round(space)
    draws = _Draws(space)
    power = 0.0
    for _ in range(_ROUNDS):
        progress.advance("finding the posterior")
        efficiency = efficiency_of(draws.add(proposal, 2 * count if power == 1 else count, rng))
        if not np.isfinite(draws.log_density).any():
            return None
        for power in _POWERS:
            weights = draws.weights(power)
            effective = 1 / (weights @ weights)
            if effective >= _TEACHING * count:
                break
        else:
            return None
        proposal = proposal.refined(draws.points, weights)
        # The error comes from where a proposal is too thin, such as the tips of a bent ridge.
        for _ in range(_MENDINGS if power == 1 else 0):
            weights = weights * draws.neglect(proposal, weights)
            weights /= weights.sum()
            proposal = proposal.refined(draws.points, weights)
        if power == 1 and effective >= enough:
            return Learned(proposal, max(efficiency, effective / len(weights)))
    return None


@np.errstate(all="ignore")
def evidence_by_tempering(
    space: Space, rng: np.random.Generator, near: np.ndarray | None = None
) -> LogRatio:
    """The log evidence alone, which takes fewer draws than chains do.

    `near` are [draw, coordinate] draws from a like posterior, to start from.
    """
    if near is not None:
        broad = _broad(space)
        points = broad.points_of(near)
        count = points.shape[1]
        if 2 * count > len(near):
            like = broad.refined(points, np.full(count, 1 / count))
            found = _importance_sampled(space, like, rng, rounds=2)
            if np.isfinite(found.error):
                return found
    for enough in _FOR_EVIDENCE:
        learned = learn_by_tempering(space, rng, enough)
        if learned is None:
            break
        found = _importance_sampled(space, learned.proposal, rng, _EVIDENCE_ROUNDS, _LARGEST_ERROR)
        if np.isfinite(found.error):
            return found
    return LogRatio.failed()


def _importance_sampled(
    space: Space,
    proposal: Clusters,
    rng: np.random.Generator,
    rounds: int,
    largest_error: float = _EVIDENCE_ERROR,
) -> LogRatio:
    """Draw until the error is small. It fails if the ratios' tail is heavy."""
    proposal = replace(proposal, student_share=0.15)
    log_ratios = np.zeros(0)
    found = LogRatio.failed()
    for _ in range(rounds):
        progress.advance("weighing the evidence")
        log_ratios = np.append(
            log_ratios, _Draws(space).add(proposal, _EVIDENCE_ROUND * _round(space), rng)
        )
        if not np.isfinite(log_ratios).any():
            break
        tail = tail_of(log_ratios)
        is_reliable = tail.is_light or tail.pareto_k < _RELIABLE_K
        found = log_mean_ratio(log_ratios) if is_reliable else LogRatio.failed()
        if found.error <= _EVIDENCE_ERROR:
            break
    return found if found.error <= largest_error else LogRatio.failed()


def _round(space: Space) -> int:
    least = _LIGHT_ROUND if space.light else _LEAST_ROUND
    return max(least, _DRAWS_A_PARAMETER * space.size)


def _broad(space: Space) -> Clusters:
    sds = np.where(np.isfinite(space.lower), 1.0, _BROAD)
    centre = np.zeros((1, space.size))
    return Clusters(np.ones(1), centre, np.diag(sds)[None], space.lower, space.upper)
