"""A posterior carried into a later model, when its draws are all that is left of it."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass
from scipy.special import ndtr, ndtri

_REACH = 3.5  # in standard deviations: about as far as thousands of draws go
_NODES = 21


@register_dataclass
@dataclass(frozen=True)
class Carried:
    """Each variable has its draws' own distribution, and never leaves their range. A normal copula joins them.

    A normal in their place would leak to values that the first data rule out, whenever the later data prefer those.
    """

    quantiles: np.ndarray  # [variable, node], at evenly spaced normal scores
    root: np.ndarray  # [variable, direction], of the normal scores' correlations

    @classmethod
    def of(cls, draws: np.ndarray) -> "Carried":
        """From [draw, variable] values. A single draw is a constant."""
        quantiles = np.quantile(draws, ndtr(np.linspace(-_REACH, _REACH, _NODES)), axis=0).T
        ranks = draws.argsort(axis=0).argsort(axis=0)
        scores = ndtri((ranks + 0.5) / len(draws)) * (np.ptp(draws, axis=0) > 0)
        _, sizes, directions = np.linalg.svd(scores / np.sqrt(len(draws)), full_matrices=False)
        return cls(quantiles, (directions.T * sizes)[:, sizes > 1e-9])

    def sample(self) -> jax.Array:
        """Inside a NumPyro model: a value of every variable."""
        if not self.root.shape[1]:
            return jnp.asarray(self.quantiles[:, 0])
        standard = dist.Normal().expand(self.root.shape[1:]).to_event(1)
        score = self.root @ numpyro.sample("_carried", standard, infer={"effects": False})
        score = score / (1 + (score / _REACH) ** 12) ** (1 / 12)  # levels off smoothly at the last node
        place = (score / _REACH + 1) / 2 * (_NODES - 1)
        below = jnp.clip(jnp.floor(place).astype(int), 0, _NODES - 2)
        low, high = (jnp.asarray(self.quantiles)[jnp.arange(len(score)), node] for node in (below, below + 1))
        return low + (place - below) * (high - low)
