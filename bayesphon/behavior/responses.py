"""How responses scatter around a learner's probabilities: rates with standard errors, or counts with lapses."""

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
_WHOLE = 0.02  # rounded rates that add up to within this of 1 leave nothing for other candidates


@register_dataclass
@dataclass(frozen=True)
class Counts:
    """Multinomial counts, with a rate of guessing for each condition. The arrays are by outcome of the design."""

    count: np.ndarray
    condition: np.ndarray
    options: np.ndarray  # how many outcomes its tableau has
    prior: tuple[float, float]
    conditions: int = static()

    @classmethod
    def of(cls, layout: Layout, condition: np.ndarray, noise_factor: float) -> "Counts":
        """`condition` is given for each outcome of the tableaux. The factor multiplies the expected lapse rate."""
        first = np.unique(layout.position, return_index=True)[1]
        prior = LAPSE[0], sum(LAPSE) / noise_factor - LAPSE[0]
        options = count_options(layout.tableaux)
        return cls(layout.counts, condition[first], options[first], prior, int(condition.max()) + 1)

    def sample_noise(self) -> jax.Array:
        return numpyro.sample("lapse", dist.Beta(*self.prior).expand([self.conditions]).to_event(1))

    def observe(self, log_p: jax.Array) -> None:
        lapse = self.sample_noise()[self.condition]
        numpyro.factor(
            "responses", self.count @ jnp.logaddexp(jnp.log1p(-lapse) + log_p, jnp.log(lapse / self.options))
        )


@register_dataclass
@dataclass(frozen=True)
class Rates:
    """Rates that are Normal(p, sqrt(se² + tau²)), with a tau for each condition.

    Tau is integrated out on a grid. A rate with an se of 0 would otherwise make a funnel that NUTS cannot enter.
    """

    outcome: np.ndarray  # [cell], in the design
    rate: np.ndarray
    member: np.ndarray  # [condition, cell]: how much the cell counts there
    log_tau: np.ndarray  # [node]
    precision: np.ndarray  # [cell, node]
    constant: np.ndarray  # [condition, node]: the log of the prior's mass there times the normals' heights
    scale: float

    @classmethod
    def of(cls, layout: Layout, condition: np.ndarray, noise_factor: float) -> "Rates":
        """As `Counts.of`. The factor multiplies the scale of tau."""
        responses = layout.tableaux
        cells = np.flatnonzero(responses.observed)
        rate, se = responses.rows[["rate", "se"]].to_numpy(float)[responses.first_rows[cells]].T
        member = (condition[cells] == np.arange(condition.max() + 1)[:, None]) * rate_shares(responses)[cells]
        # n cells fix log tau to within 1 / sqrt(2n). With nodes that close the trapezoid rule is exact to 1e-6.
        step = min(1 / np.sqrt(2 * np.bincount(condition[cells]).max()), 0.2)
        log_tau = np.arange(np.log(TAU_RANGE[0]), np.log(TAU_RANGE[1]), step)
        scale = TAU_SCALE * noise_factor
        variance = se[:, None] ** 2 + np.exp(2 * log_tau)
        prior = np.log(2 * step / scale / np.sqrt(2 * np.pi)) + log_tau - np.exp(2 * log_tau) / scale**2 / 2
        constant = prior - member @ np.log(2 * np.pi * variance) / 2
        return cls(layout.position[cells], rate, member, log_tau, 1 / variance, constant, scale)

    def sample_noise(self) -> jax.Array:
        return numpyro.sample("tau", dist.HalfNormal(self.scale).expand([len(self.member)]).to_event(1))

    def observe(self, log_p: jax.Array) -> None:
        misses = (jnp.exp(log_p[self.outcome]) - self.rate) ** 2
        joint = self.constant - (self.member * misses) @ self.precision / 2
        numpyro.factor("responses", jax.nn.logsumexp(joint, axis=1).sum())
        # A draw of tau given everything else: the quantile at an independent uniform.
        u = ndtr(numpyro.sample("_tau", dist.Normal().expand([len(joint)]).to_event(1)))
        mass = jax.nn.softmax(joint, axis=1)
        log_tau = jax.vmap(jnp.interp, (0, 0, None))(u, jnp.cumsum(mass, axis=1) - mass / 2, self.log_tau)
        numpyro.deterministic("tau", jnp.exp(log_tau))


def rate_shares(responses: Tableaux) -> np.ndarray:
    """How much each outcome's rate counts. Where n rates make up a whole tableau, they hold only n - 1 facts."""
    tableau = responses.outcome_tableau
    given = np.bincount(tableau, responses.observed)[tableau]
    rates = responses.rows["rate"].fillna(0).to_numpy()[responses.first_rows]
    whole = (given == count_options(responses)) | (np.abs(np.bincount(tableau, rates)[tableau] - 1) < _WHOLE)
    return responses.observed * np.where(whole & (given > 1), 1 - 1 / np.maximum(given, 1), 1.0)


def count_options(responses: Tableaux) -> np.ndarray:
    """For each outcome, how many outcomes its tableau has."""
    return np.bincount(responses.outcome_tableau)[responses.outcome_tableau]


def with_lapses(responses: Tableaux, p: np.ndarray, lapse: np.ndarray) -> np.ndarray:
    """[outcome, draw] probabilities, when that share of responses are guesses."""
    return (1 - lapse) * p + lapse / count_options(responses)[:, None]
