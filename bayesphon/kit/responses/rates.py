"""Published rates, each with its standard error."""

from typing import Any

import numpy as np

from bayesphon.kit.responses.base import Responses, for_each_answer, library_of, log_normal_density


class Rates(Responses):
    """Normal(p, sqrt(se² + tau²)), where tau is how far a grammar may miss.

    `shares` says how much each rate counts: n rates that make up a tableau hold only n - 1 facts.
    """

    sentence = (
        "Each reported rate was normal around its prediction, with its own standard error and a "
        "further noise, tau."
    )
    pytree_data_fields = ("log_p", "se", "tau", "shares")

    def __init__(self, log_p: Any, se: Any, tau: Any, shares: Any = 1.0) -> None:
        self.log_p = log_p
        self.se = se
        self.tau = tau
        self.shares = shares
        super().__init__(np.broadcast_shapes(log_p.shape, (*np.shape(tau), 1)))

    @property
    def mean(self) -> Any:
        return library_of(self.log_p).exp(self.log_p)

    @property
    def variance(self) -> Any:
        return self.se**2 + for_each_answer(self.tau) ** 2

    def pointwise(self, value: Any) -> Any:
        return self.shares * log_normal_density(value, self.mean, self.variance**0.5)

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.mean, self.variance**0.5)

    def steadied(self, value: Any) -> Any:
        return self.mean
