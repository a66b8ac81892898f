"""How counts scatter around a grammar's probabilities: independently, or by a tableau's rates."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.tree_util import register_dataclass

from bayesphon.effects import sample_spreads
from bayesphon.tableaux.packing import Runs

# It keeps the concentration where its log gamma is exact, however small the spread.
_LEAST_VARIANCE = 1e-7
_LEAST_SHAPE = 1e-300  # of a gamma distribution, whose shape cannot be 0


@register_dataclass
@dataclass(frozen=True)
class Multinomial:
    counts: np.ndarray

    def observe(self, log_p: jax.Array) -> None:
        numpyro.factor("frequencies", self.log_likelihood(log_p, self.sample_noise()))

    def sample_noise(self) -> Any:
        """Inside a NumPyro model: the likelihood's own parameters."""
        return None

    def log_likelihood(self, log_p: jax.Array, noise: Any) -> jax.Array:
        return jnp.vdot(self.counts, log_p)


@register_dataclass
@dataclass(frozen=True)
class DirichletMultinomial(Multinomial):
    """Each tableau's rates are Dirichlet, with the grammar's probabilities as their mean."""

    totals: np.ndarray  # [tableau]
    cells: np.ndarray  # the outcomes whose counts can be other than 0 and 1

    def sample_noise(self) -> jax.Array:
        return numpyro.deterministic("item_spread", sample_spreads("item", 1)[0])

    def log_likelihood(self, log_p: jax.Array, noise: jax.Array) -> jax.Array:
        log_total = jnp.log(concentration(noise))
        # An outcome's first answer needs no gamma function, and only the cells have later ones.
        seen = 1.0 * (self.counts > 0)
        first_answers = jnp.vdot(seen, log_total + log_p)
        log_starts = log_total + log_p[self.cells]
        later_answers = log_rising_from_second(log_starts, self.counts[self.cells]).sum()
        return first_answers + later_answers - log_rising(log_total, self.totals).sum()


def concentration(spread: Any) -> Any:
    """The Dirichlet's total, such that the log odds of two even candidates have about this sd."""
    return 4 / (spread**2 + _LEAST_VARIANCE)


def log_rising(log_start: Any, count: Any) -> Any:
    """log Γ(start + count) / Γ(start), finite however small the start is. For JAX or NumPy."""
    return log_rising_from_second(log_start, count) + (count > 0) * log_start


def log_rising_from_second(log_start: Any, count: Any) -> Any:
    """The same without its first factor, which is the start. It is 0 for counts of 0 and 1."""
    library = jnp if isinstance(log_start, jax.Array) else np
    second = library.exp(log_start) + 1
    factors = library.where(count > 0, count - 1.0, 0.0)
    return _log_gamma_ratio(second, factors, library)


def _log_gamma_ratio(x: Any, gap: Any, library: Any) -> Any:
    """log Γ(x + gap) / Γ(x) to about 1e-7, by Stirling's series.

    JAX's own, with its gradient, is far slower. No two large terms cancel, so the curvature can be
    had by differences however large x is.
    """

    def series(y: Any) -> Any:
        inverse = 1 / y
        return inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))

    def rising(y: Any) -> Any:
        """Γ(y + 4) / Γ(y)."""
        return y * (y + 1) * (y + 2) * (y + 3)

    low = x + 4  # where the series is accurate
    leading = (low + gap - 0.5) * library.log1p(gap / low)
    leading += gap * (library.log(low) - 1)
    log_ratio = leading + series(low + gap) - series(low)
    log_ratio -= library.log(rising(x + gap) / rising(x))  # back from `low` to x
    return log_ratio


def log_dirichlet_rates(
    log_p: np.ndarray, tableau: np.ndarray, spread: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """New items' log rates, from [outcome, draw] log probabilities."""
    shape = np.maximum(concentration(spread) * np.exp(log_p), _LEAST_SHAPE)
    # A gamma variate with a tiny shape underflows, so its log is drawn from one with the shape + 1.
    logs = np.log(rng.standard_gamma(shape + 1))
    logs -= rng.standard_exponential(shape.shape) / shape
    order = np.argsort(tableau, kind="stable")
    log_totals = Runs.of(tableau[order]).logsumexp(logs[order])
    return logs - log_totals[tableau]


def draw_counts(
    tableau: np.ndarray, p: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Multinomial counts as [outcome, draw], given each outcome's tableau and that one's total."""
    counts = np.zeros(p.shape, np.int64)
    order = np.argsort(tableau, kind="stable")
    sizes = np.bincount(tableau)[tableau[order]]
    for size in np.unique(sizes):  # tableaux of one size are drawn together
        members = order[sizes == size].reshape(-1, size)  # [tableau, outcome]
        shares = p[members].swapaxes(1, 2)  # [tableau, draw, outcome]
        shares /= shares.sum(axis=2, keepdims=True)
        firsts = members[:, :1]
        responses = np.round(totals[firsts]).astype(np.int64)
        counts[members] = rng.multinomial(responses, shares).swapaxes(1, 2)
    return counts
