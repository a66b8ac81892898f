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
_NEGLIGIBLE = 1e-9  # a direction in which the scores vary less than this is left out
_SHARPNESS = 12  # of the turn where a score levels off


@register_dataclass
@dataclass(frozen=True)
class Carried:
    """Each variable has its draws' own distribution and range. A normal copula joins them.

    A normal in their place would leak to values that the first data rule out, whenever the later
    data prefer those.
    """

    quantiles: np.ndarray  # [variable, node], at evenly spaced normal scores
    root: np.ndarray  # [variable, direction], of the normal scores' correlations

    @classmethod
    def of(cls, draws: np.ndarray) -> "Carried":
        """From [draw, variable] values. A single draw is a constant."""
        nodes = np.linspace(-_REACH, _REACH, _NODES)
        quantiles = np.quantile(draws, ndtr(nodes), axis=0).T
        ranks = draws.argsort(axis=0).argsort(axis=0)
        varies = np.ptp(draws, axis=0) > 0
        scores = ndtri((ranks + 0.5) / len(draws)) * varies
        _, sizes, directions = np.linalg.svd(scores / np.sqrt(len(draws)), full_matrices=False)
        root = directions.T * sizes
        return cls(quantiles, root[:, sizes > _NEGLIGIBLE])

    def sample(self) -> jax.Array:
        """Inside a NumPyro model: a value of every variable."""
        if not self.root.shape[1]:
            return jnp.asarray(self.quantiles[:, 0])
        standard = dist.Normal().expand(self.root.shape[1:]).to_event(1)
        score = self.root @ numpyro.sample("_carried", standard, infer={"effects": False})
        # It levels off smoothly at the last node.
        overshoot = (score / _REACH) ** _SHARPNESS
        score = score / (1 + overshoot) ** (1 / _SHARPNESS)
        # Interpolate between the two nearest nodes.
        place = (score / _REACH + 1) / 2 * (_NODES - 1)
        below = jnp.clip(jnp.floor(place).astype(int), 0, _NODES - 2)
        quantiles = jnp.asarray(self.quantiles)
        variables = jnp.arange(len(score))
        low = quantiles[variables, below]
        high = quantiles[variables, below + 1]
        return low + (place - below) * (high - low)
