"""How responses scatter around a learner's probabilities: as rates, or as counts with lapses."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import ndtr
from jax.tree_util import register_dataclass

from bayesphon.model import static
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.layout import Layout

TAU_SCALE = 0.1  # a grammar is expected to miss a published rate by about this much
TAU_RANGE = (1e-9, 1.5)  # holds all but 1e-8 of that prior, or of one twice as wide
LAPSE = (1.0, 9.0)  # a Beta prior: about one response in ten is a guess
_COARSEST = 0.2  # the longest step of the grid of log tau
_WHOLE = 0.02  # rounded rates that add up to within this of 1 leave nothing for other candidates


@register_dataclass
@dataclass(frozen=True)
class Counts:
    """Multinomial counts, with a rate of guessing for each condition.

    The arrays are by outcome of the design.
    """

    count: np.ndarray
    condition: np.ndarray
    options: np.ndarray  # how many outcomes its tableau has
    prior: tuple[float, float]  # the Beta of each lapse rate
    conditions: int = static()

    @classmethod
    def of(cls, layout: Layout, condition: np.ndarray, noise_factor: float) -> "Counts":
        """`condition` is given for each outcome of the tableaux.

        The factor multiplies the expected lapse rate.
        """
        _, first = np.unique(layout.position, return_index=True)
        a, b = LAPSE
        return cls(
            count=layout.counts,
            condition=condition[first],
            options=count_options(layout.tableaux)[first],
            prior=(a, (a + b) / noise_factor - a),
            conditions=int(condition.max()) + 1,
        )

    def sample_noise(self) -> jax.Array:
        prior = dist.Beta(*self.prior).expand([self.conditions]).to_event(1)
        return numpyro.sample("lapse", prior)

    def observe(self, log_p: jax.Array) -> None:
        lapse = self.sample_noise()[self.condition]
        log_meant = jnp.log1p(-lapse) + log_p
        log_guessed = jnp.log(lapse / self.options)
        numpyro.factor("responses", self.count @ jnp.logaddexp(log_meant, log_guessed))


@register_dataclass
@dataclass(frozen=True)
class Rates:
    """Rates that are Normal(p, sqrt(se² + tau²)), with a tau for each condition.

    Tau is integrated out on a grid. A rate with an se of 0 would otherwise make a funnel that NUTS
    cannot enter. A cell is an outcome whose rate is given.
    """

    outcome: np.ndarray  # [cell], in the design
    rate: np.ndarray
    member: np.ndarray  # [condition, cell]: how much the cell counts there
    log_tau: np.ndarray  # [node]
    precision: np.ndarray  # [cell, node]
    constant: np.ndarray  # [condition, node]: log(the prior's mass there · the normals' heights)
    scale: float  # of tau's half-normal prior

    @classmethod
    def of(cls, layout: Layout, condition: np.ndarray, noise_factor: float) -> "Rates":
        """As `Counts.of`. The factor multiplies the scale of tau."""
        responses = layout.tableaux
        cells = np.flatnonzero(responses.observed)
        rows = responses.first_rows[cells]
        rate, se = responses.rows[["rate", "se"]].to_numpy(float)[rows].T
        conditions = np.arange(condition.max() + 1)
        belongs = condition[cells] == conditions[:, None]
        member = belongs * rate_shares(responses)[cells]

        scale = TAU_SCALE * noise_factor
        most_cells = int(np.bincount(condition[cells]).max())
        log_tau, log_mass = _tau_grid(scale, most_cells)
        variance = se[:, None] ** 2 + np.exp(2 * log_tau)
        constant = log_mass - member @ np.log(2 * np.pi * variance) / 2
        return cls(layout.position[cells], rate, member, log_tau, 1 / variance, constant, scale)

    def sample_noise(self) -> jax.Array:
        prior = dist.HalfNormal(self.scale).expand([len(self.member)]).to_event(1)
        return numpyro.sample("tau", prior)

    def observe(self, log_p: jax.Array) -> None:
        squared_misses = (jnp.exp(log_p[self.outcome]) - self.rate) ** 2
        # [condition, node]: the log density of the rates and of tau together.
        joint = self.constant - (self.member * squared_misses) @ self.precision / 2
        numpyro.factor("responses", jax.nn.logsumexp(joint, axis=1).sum())

        # A draw of tau given everything else: the quantile at an independent uniform.
        standard = dist.Normal().expand([len(joint)]).to_event(1)
        uniform = ndtr(numpyro.sample("_tau", standard))
        mass = jax.nn.softmax(joint, axis=1)
        cumulative = jnp.cumsum(mass, axis=1) - mass / 2
        interpolate_each_condition = jax.vmap(jnp.interp, in_axes=(0, 0, None))
        log_tau = interpolate_each_condition(uniform, cumulative, self.log_tau)
        numpyro.deterministic("tau", jnp.exp(log_tau))


def _tau_grid(scale: float, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced values of log tau, and the log of the half-normal prior's mass at each."""
    # n cells fix log tau to within 1 / sqrt(2n). With nodes that close the trapezoid rule is exact
    # to 1e-6.
    step = min(1 / np.sqrt(2 * cells), _COARSEST)
    low, high = TAU_RANGE
    log_tau = np.arange(np.log(low), np.log(high), step)
    log_constant = np.log(2 * step / scale / np.sqrt(2 * np.pi))
    exponent = np.exp(2 * log_tau) / scale**2 / 2
    return log_tau, log_constant + log_tau - exponent  # log_tau is the Jacobian


def rate_shares(responses: Tableaux) -> np.ndarray:
    """How much each outcome's rate counts. n rates that make up a tableau hold only n - 1 facts."""
    tableau = responses.outcome_tableau
    rates = responses.rows["rate"].fillna(0).to_numpy()[responses.first_rows]
    # For each outcome, the number and the sum of the rates that are given in its tableau.
    given = np.bincount(tableau, responses.observed)[tableau]
    total = np.bincount(tableau, rates)[tableau]
    whole = (given == count_options(responses)) | (np.abs(total - 1) < _WHOLE)
    reduced = 1 - 1 / np.maximum(given, 1)
    return responses.observed * np.where(whole & (given > 1), reduced, 1.0)


def count_options(responses: Tableaux) -> np.ndarray:
    """For each outcome, how many outcomes its tableau has."""
    return np.bincount(responses.outcome_tableau)[responses.outcome_tableau]


def with_lapses(responses: Tableaux, p: np.ndarray, lapse: np.ndarray) -> np.ndarray:
    """[outcome, draw] probabilities, when that share of responses are guesses."""
    return (1 - lapse) * p + lapse / count_options(responses)[:, None]
