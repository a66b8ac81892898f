"""How responses scatter around a grammar's probabilities: rates with standard errors, or counts with lapses."""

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
from bayesphon.tableaux.prediction import draw_frequencies

TAU_SCALE = 0.1  # a grammar is expected to miss a published rate by about this much
TAU_RANGE = (1e-9, 1.5)  # holds all but 1e-8 of that prior
LAPSE = (1.0, 9.0)  # a Beta prior: about one response in ten is a guess


@register_dataclass
@dataclass(frozen=True)
class Counts:
    """Multinomial counts, with a rate of guessing for each condition."""

    learner: np.ndarray
    outcome: np.ndarray
    condition: np.ndarray
    count: np.ndarray
    options: np.ndarray  # how many outcomes the cell's tableau has
    conditions: int = static()

    def sample_noise(self) -> jax.Array:
        return numpyro.sample("lapse", dist.Beta(*LAPSE).expand([self.conditions]).to_event(1))

    def observe(self, log_p: jax.Array) -> None:
        """Add the likelihood, given log probabilities as [learner, outcome]."""
        lapse = self.sample_noise()[self.condition]
        cells = jnp.logaddexp(jnp.log1p(-lapse) + log_p[self.learner, self.outcome], jnp.log(lapse / self.options))
        numpyro.factor("responses", self.count @ cells)


@register_dataclass
@dataclass(frozen=True)
class Rates:
    """Rates that are Normal(p, sqrt(se² + tau²)), with a tau for each condition.

    Tau is integrated out on a grid. A rate with an se of 0 would otherwise make a funnel that NUTS cannot enter.
    """

    learner: np.ndarray
    outcome: np.ndarray
    rate: np.ndarray
    member: np.ndarray  # [condition, cell]
    log_tau: np.ndarray  # [node]
    precision: np.ndarray  # [cell, node]
    constant: np.ndarray  # [condition, node]: the log of the prior's mass there times the normals' heights

    def sample_noise(self) -> jax.Array:
        return numpyro.sample("tau", dist.HalfNormal(TAU_SCALE).expand([len(self.member)]).to_event(1))

    def observe(self, log_p: jax.Array) -> None:
        misses = (jnp.exp(log_p[self.learner, self.outcome]) - self.rate) ** 2
        joint = self.constant - (self.member * misses) @ self.precision / 2
        numpyro.factor("responses", jax.nn.logsumexp(joint, axis=1).sum())
        # A draw of tau given everything else: the quantile at an independent uniform.
        u = ndtr(numpyro.sample("_tau", dist.Normal().expand([len(joint)]).to_event(1)))
        mass = jax.nn.softmax(joint, axis=1)
        log_tau = jax.vmap(jnp.interp, (0, 0, None))(u, jnp.cumsum(mass, axis=1) - mass / 2, self.log_tau)
        numpyro.deterministic("tau", jnp.exp(log_tau))


def count_options(responses: Tableaux) -> np.ndarray:
    """For each outcome, how many outcomes its tableau has."""
    tableau = responses.tableau[responses.first_rows]
    return np.bincount(tableau)[tableau]


def observed_cells(responses: Tableaux) -> np.ndarray:
    """The outcomes that bear on the likelihood."""
    if "rate" in responses.rows:
        return np.flatnonzero(responses.rows["rate"].notna().to_numpy()[responses.first_rows])
    return np.flatnonzero(responses.frequency)


def pack_responses(
    responses: Tableaux, position: np.ndarray, learner: np.ndarray, condition: np.ndarray, most: int
) -> Counts | Rates:
    """Lay out the observed cells, given each outcome's position among the candidates, its learner and its condition.

    There are at least `most` cells, the number in the largest condition, so that conditions share one compilation.
    """
    seen = observed_cells(responses)
    cells = np.resize(seen, max(most, len(seen)))
    real, conditions = np.arange(len(cells)) < len(seen), int(condition.max()) + 1
    if "rate" not in responses.rows:
        count, options = real * responses.frequency[cells], count_options(responses)[cells]
        return Counts(learner[cells], position[cells], condition[cells], count, options, conditions)
    rate, se = responses.rows[["rate", "se"]].to_numpy(float)[responses.first_rows[cells]].T
    member = (real & (condition[cells] == np.arange(conditions)[:, None])).astype(float)
    # n cells fix log tau to within 1 / sqrt(2n). With nodes that close the trapezoid rule is exact to 1e-6.
    step = min(1 / np.sqrt(2 * most), 0.2)
    log_tau = np.arange(np.log(TAU_RANGE[0]), np.log(TAU_RANGE[1]), step)
    variance = se[:, None] ** 2 + np.exp(2 * log_tau)
    prior = np.log(2 * step / TAU_SCALE / np.sqrt(2 * np.pi)) + log_tau - np.exp(2 * log_tau) / TAU_SCALE**2 / 2
    constant = prior - member @ np.log(2 * np.pi * variance) / 2
    return Rates(learner[cells], position[cells], rate, member, log_tau, 1 / variance, constant)


def predictive(
    responses: Tableaux, p: np.ndarray, noise: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The expected share of each outcome, and a replication of the observed one. All are [outcome, draw]."""
    if "rate" in responses.rows:
        se = responses.rows["se"].to_numpy()[responses.first_rows, None]
        return p, np.clip(p + np.hypot(se, noise) * rng.standard_normal(p.shape), 0, 1)
    p = (1 - noise) * p + noise / count_options(responses)[:, None]
    totals = np.round(responses.totals)[:, None]
    return p, draw_frequencies(responses, p, responses.totals, rng) / np.where(totals > 0, totals, np.nan)
