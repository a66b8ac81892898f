"""How heavy the tail of some importance ratios is (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

The figure is ArviZ's, and is tested against it. Importing that takes longer than a small fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_FINITE_VARIANCE = 0.5  # ratios with a larger Pareto k have no standard error
_BOUNDED = 1 / 400  # where no ratio is this share of their sum there is no tail, and its shape means nothing
_PRIOR_DRAWS = 10  # the estimate is drawn towards 0.5 as if by this many
_LEAST_NODES = 30


class Tail(NamedTuple):
    pareto_k: float
    largest_share: float

    @property
    def is_light(self) -> bool:
        return self.pareto_k < _FINITE_VARIANCE or self.largest_share < _BOUNDED

    def figures(self) -> dict[str, float]:
        """Of a light tail: its Pareto k, if it has one that means anything, and the largest ratio's share."""
        return {name: value for name, value in self._asdict().items() if name != "pareto_k" or value < _FINITE_VARIANCE}


def tail_of(log_ratios: np.ndarray) -> Tail:
    return Tail(pareto_k(log_ratios), float(softmax(log_ratios).max()))


@np.errstate(all="ignore")
def pareto_k(log_ratios: np.ndarray) -> float:
    """The shape of a generalised Pareto distribution for the largest ratios, by Zhang and Stephens' (2009) method."""
    count = int(min(len(log_ratios) / 5, 3 * np.sqrt(len(log_ratios))))
    largest = np.sort(np.partition(log_ratios, -count - 1)[-count - 1 :])
    ratios = np.exp(largest - largest[-1])
    excess = ratios[1:] - ratios[0]
    quartile = excess[int(count / 4 + 0.5) - 1]
    if not quartile > 0:
        return np.inf
    nodes = _LEAST_NODES + int(np.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    log_likelihoods = count * (np.log(-rates / shapes) - shapes - 1)
    shape = np.log1p(-(softmax(log_likelihoods) @ rates) * excess).mean()
    return float((count * shape + _PRIOR_DRAWS * 0.5) / (count + _PRIOR_DRAWS))
