"""How heavy the tail of importance ratios is (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

The figure is ArviZ's, and is tested against it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_FINITE_VARIANCE = 0.5  # ratios with a larger Pareto k have no standard error
_BOUNDED = 1 / 400  # if no ratio is this share of their sum, there is no tail whose shape to judge
_PRIOR_SHAPE = 0.5
_PRIOR_DRAWS = 10  # the estimate is drawn towards that shape as if by this many
_LEAST_NODES = 30


class Tail(NamedTuple):
    """The largest of some importance ratios."""

    pareto_k: float
    largest_share: float  # of their sum

    @property
    def is_light(self) -> bool:
        """Whether the ratios' mean and its standard error can be trusted."""
        return self.pareto_k < _FINITE_VARIANCE or self.largest_share < _BOUNDED

    def figures(self) -> dict[str, float]:
        """Of a light tail: its Pareto k, if that means anything, and the largest ratio's share."""
        if self.pareto_k < _FINITE_VARIANCE:
            return self._asdict()
        return {"largest_share": self.largest_share}


def tail_of(log_ratios: np.ndarray) -> Tail:
    return Tail(pareto_k(log_ratios), float(softmax(log_ratios).max()))


@np.errstate(all="ignore")
def pareto_k(log_ratios: np.ndarray) -> float:
    """The shape of a generalised Pareto for the largest ratios (Zhang and Stephens 2009)."""
    # Not `arviz_stats`' PSIS: importing that takes longer than a small fit, which needs this.
    total = len(log_ratios)
    count = int(min(total / 5, 3 * np.sqrt(total)))  # in the tail
    below_tail = -count - 1
    largest = np.sort(np.partition(log_ratios, below_tail)[below_tail:])
    ratios = np.exp(largest - largest[-1])
    excess = ratios[1:] - ratios[0]
    quartile = excess[int(count / 4 + 0.5) - 1]
    if not quartile > 0:
        return np.inf

    # The rate, -shape / scale, is averaged over a grid by its profile likelihood.
    nodes = _LEAST_NODES + int(np.sqrt(count))
    grid = 1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))
    rates = 1 / excess[-1] + grid / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    log_likelihoods = count * (np.log(-rates / shapes) - shapes - 1)
    rate = softmax(log_likelihoods) @ rates
    shape = np.log1p(-rate * excess).mean()
    return float((count * shape + _PRIOR_DRAWS * _PRIOR_SHAPE) / (count + _PRIOR_DRAWS))
