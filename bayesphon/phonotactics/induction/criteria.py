"""What makes a candidate constraint worth adding.

A candidate's score is a *merit*, from its observed and expected counts (O and E), less a *cost*
that adds up over its matrices.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, log_ndtr, xlogy

from bayesphon.phonotactics.induction.spaces import TierSpace

# Hayes and Wilson's (2008) thresholds on observed / expected.
ACCURACY_SCHEDULE = (0.001, 0.01, 0.1, 0.2, 0.3)
# Learned weights have a root mean square of 2 to 3.5. The other criteria are Hayes and Wilson's,
# with their prior.
USUAL_SIGMAS = {"evidence": 3.0, "gain": 1.0, "accuracy": 1.0}
_CONFIDENCE = 0.975  # of the upper limit on O that accuracy is judged by
_TIE_BREAK = 1e-5  # the weight of accuracy, which only decides between equally general candidates
_LEAST_EXPECTED = 1e-300  # keeps ratios and logarithms defined
_LEAST_TOTAL = 1e-20  # likewise, in float32
_MANY = 10  # constraints; chosen by the likelihood of held-out words
_MOST_PLACES = 30_000  # with more, the best of the candidates that are mere chance would pass
_LEAST_COST = 1.0  # nats, however large the grammar and simple the candidate


class Setting(NamedTuple):
    """What a candidate would join."""

    tiers: int
    constraints: int


class Criterion(ABC):
    """The interface that the search uses.

    Attributes:
        enough: A candidate must score above this.
        shortest_first: Longer candidates are considered only if no shorter one is enough.
    """

    enough = 0.0
    shortest_first = False

    @abstractmethod
    def merit(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The score of candidates with these counts, before their costs."""

    @abstractmethod
    def bound(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """At least 0, and subadditive: summed over cells, it bounds every union of those cells."""

    @abstractmethod
    def drift(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """How far each cell's E has risen, in a measure that adds up over cells for `widened`."""

    @abstractmethod
    def widened(self, bound: np.ndarray, drift: np.ndarray) -> np.ndarray:
        """The most that a bound can have become after a drift."""

    def guess(self, bound: np.ndarray) -> np.ndarray:
        """A rough merit, which decides only what is tried first."""
        return bound

    def needed(self, merit: np.ndarray) -> np.ndarray:
        """The least `bound` that counts with this merit can have."""
        return merit

    @abstractmethod
    def class_costs(self, space: TierSpace) -> np.ndarray:
        """What each class adds to a candidate's cost."""

    def length_cost(self, space: TierSpace, length: int, setting: Setting) -> float:
        """The rest of the cost of a candidate with so many matrices."""
        return 0.0


class Gain(Criterion):
    """The rise in log-likelihood if violations were Poisson.

    Each matrix after the first costs the log of the number of classes.
    """

    enough = 1.0  # Akaike's price for one more parameter

    def merit(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        expected = np.maximum(expected, np.maximum(observed, _LEAST_EXPECTED))
        return expected - observed + xlogy(observed, observed / expected)

    def bound(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """(E - O)² / (E + O): never below the gain, never 12% above it, and needs no logarithm."""
        gap = np.subtract(expected, observed)
        np.maximum(gap, 0, out=gap)
        gap *= gap
        total = np.add(expected, observed)
        total += _LEAST_TOTAL
        gap /= total
        return gap

    def drift(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        rise = np.sqrt(after)
        rise -= np.sqrt(before)
        np.maximum(rise, 0, out=rise)
        rise *= rise
        return rise

    def widened(self, bound: np.ndarray, drift: np.ndarray) -> np.ndarray:
        """The bound's root rises at most √2 times as fast as E's.

        Minkowski's inequality adds up the cells.
        """
        root = np.sqrt(2 * drift)
        root += np.sqrt(bound)
        root *= root
        return root

    def class_costs(self, space: TierSpace) -> np.ndarray:
        return np.zeros(len(space.sets))

    def length_cost(self, space: TierSpace, length: int, setting: Setting) -> float:
        return (length - 1) * math.log(len(space.sets))


class Evidence(Gain):
    """The log posterior odds of the grammar with the constraint against the grammar without.

    The prior picks a tier, a length and then each class: first its number of features, then one
    class with so many. Every choice is uniform, so the costs of all candidates together pay for
    the whole search.
    """

    enough = 0.0

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def merit(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The Poisson gain averaged over a HalfNormal(sigma) weight, by Laplace's method."""
        weight = poisson_weight(observed, expected, self.sigma)
        gain = -expected * np.expm1(-weight) - observed * weight
        peak = gain - (weight / self.sigma) ** 2 / 2
        curvature = expected * np.exp(-weight) + self.sigma**-2
        log_width = np.log(2 / self.sigma) - np.log(curvature) / 2
        log_share_above_zero = log_ndtr(weight * np.sqrt(curvature))
        average = peak + (log_width + log_share_above_zero)
        maximum = super().merit(observed, expected)
        return np.minimum(average, maximum)  # the approximation could pass it; no average can

    def class_costs(self, space: TierSpace) -> np.ndarray:
        return space.prices

    def length_cost(self, space: TierSpace, length: int, setting: Setting) -> float:
        """The choice of a tier and a length, less the places that the constraint could take.

        A grammar is a set, so a new constraint could have been drawn before or after any of the
        others. And a lexicon that has shown many patterns has still more weak ones.
        """
        size = setting.constraints
        places = min(1 + size + size**2 / _MANY, _MOST_PLACES)
        choices = space.longest * setting.tiers / places
        least = _LEAST_COST - length * space.prices.min()
        return max(math.log(choices), least)


class Accuracy(Criterion):
    """Hayes and Wilson's criterion.

    Of the candidates with O/E surely below a threshold, it takes the shortest, then most general.
    """

    enough = -np.inf
    shortest_first = True

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    def merit(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Nearly 0 if accurate enough. Among equally general candidates the more accurate wins."""
        counts, which = np.unique(observed, return_inverse=True)
        upper_limit = gammaincinv(counts + 1, _CONFIDENCE)[which]
        ratio = upper_limit / np.maximum(expected, _LEAST_EXPECTED)
        return np.where(ratio <= self.threshold, -_TIE_BREAK * ratio, -np.inf)

    def bound(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        gap = self.threshold * expected
        gap -= observed
        return np.maximum(gap, 0, out=gap)

    def drift(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.maximum(after - before, 0)

    def widened(self, bound: np.ndarray, drift: np.ndarray) -> np.ndarray:
        return bound + self.threshold * drift

    def guess(self, bound: np.ndarray) -> np.ndarray:
        return np.zeros_like(bound)

    def needed(self, merit: np.ndarray) -> np.ndarray:
        """The upper limit on O always exceeds O by at least as much as it does at O = 0."""
        return np.where(merit <= 0, -np.log(1 - _CONFIDENCE), np.inf)

    def class_costs(self, space: TierSpace) -> np.ndarray:
        return -np.log(space.shares)


def stages(name: str, sigma: float) -> Sequence[Criterion]:
    """The criteria to use in turn, each until it finds nothing more."""
    named: dict[str, Sequence[Criterion]] = {
        "evidence": [Evidence(sigma)],
        "gain": [Gain()],
        "accuracy": [Accuracy(threshold) for threshold in ACCURACY_SCHEDULE],
    }
    return named[name]


def poisson_weight(observed: np.ndarray, expected: np.ndarray, sigma: float) -> np.ndarray:
    """A new constraint's weight if violations were Poisson.

    It is the w >= 0 that solves E exp(-w) = O + w / sigma².
    """
    from scipy.special import wrightomega

    # E sigma² on the log scale, before the constraint is added and after.
    log_before = np.log(np.maximum(expected, _LEAST_EXPECTED) * sigma**2)
    log_after = np.log(wrightomega(log_before + observed * sigma**2))
    return np.maximum(log_before - log_after, 0.0)
