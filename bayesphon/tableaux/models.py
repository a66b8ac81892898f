"""Tableaux as NumPyro models: one grammar for all, or one for each participant."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import Partial

from bayesphon.errors import InputError
from bayesphon.model import Model
from bayesphon.priors import JointPrior, Prior, WeightPrior, bind
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.likelihood import Candidates, log_probabilities, pack

DEFAULT_SIGMA = 10.0
HIDDEN_STARTS = 40
SPREAD_SCALE = 1.0  # participants' weights are expected to differ by about this much


def bind_to(tableaux: Tableaux, prior: Prior) -> WeightPrior:
    """Match a prior to the tableaux' constraints, by name or abbreviation."""
    return bind(prior, tableaux.constraints, sigma=DEFAULT_SIGMA, lookup=tableaux.position)


def require_frequencies(tableaux: Tableaux) -> None:
    if "rate" in tableaux.rows:
        raise InputError(
            f"{tableaux.source}: a grammar is fitted to frequencies, not rates. Give a 'frequency' column."
        )
    if not tableaux.frequency.any():
        raise InputError(
            f"{tableaux.source}: no candidate has a frequency, so there is nothing to fit. "
            "Give the counts in a column named 'frequency'."
        )


class Pooled:
    """One grammar for all the tableaux. Its models keep their shapes, so refits compile nothing."""

    def __init__(self, tableaux: Tableaux) -> None:
        self.tableaux = tableaux
        self.candidates, self.position = pack(tableaux)
        self.counts = np.bincount(self.position, tableaux.frequency, self.candidates.n_outcomes)

    def model(self, prior: JointPrior, *, counts: np.ndarray | None = None, used: np.ndarray | None = None) -> Model:
        """The posterior of the weights. `counts` replaces the frequencies; `used` masks the constraints."""
        candidates = self.candidates
        if used is not None:
            candidates = replace(candidates, violations=candidates.violations * used)
        model = Model(
            Partial(_pooled, prior, candidates, self.counts if counts is None else counts),
            dims={"weight": ["constraint"]},
            coords={"constraint": self.tableaux.constraints},
            starts=HIDDEN_STARTS if self.tableaux.has_hidden else 1,
            observations=self.tableaux.observations,
        )
        return prior.label(model)


def grouped_model(tableaux: Tableaux, prior: JointPrior, column: str, low: np.ndarray) -> Model:
    """Each label of a column has its own weights: normal around the population's, and truncated at `low`."""
    group, names = tableaux.levels(column)
    if len(names) < 2:
        raise InputError(f"{tableaux.source}: the column '{column}' has only one label, so there are no groups to fit.")
    candidates, position = pack(tableaux, group)
    counts = np.bincount(position, tableaux.frequency, candidates.n_outcomes)
    model = Model(
        Partial(_grouped, prior, candidates, counts, np.tile(low, (len(names), 1))),
        dims={"weight": ["constraint"], "spread": ["constraint"], "group_weight": ["group", "constraint"]},
        coords={"constraint": tableaux.constraints, "group": names},
        starts=HIDDEN_STARTS if tableaux.has_hidden else 1,
        observations=tableaux.observations,
    )
    return prior.label(model)


@jax.jit
def around(weights: Any, spread: Any, low: Any, z: Any) -> jax.Array:
    """Normal(weights, spread) truncated at `low`, at the quantile that the standard normal `z` has."""
    bounded = jnp.isfinite(low)
    clearance = (weights - jnp.where(bounded, low, 0.0)) / (spread + 1e-12)
    kept = jax.scipy.special.ndtr(jnp.clip(clearance, -6, 9))
    quantile = -jax.scipy.special.ndtri(jnp.clip(jax.scipy.special.ndtr(-z) * kept, 1e-300, 1 - 1e-16))
    return jnp.maximum(weights + spread * jnp.where(bounded, quantile, z), low - 1e-9)


def _pooled(prior: JointPrior, candidates: Candidates, counts: np.ndarray) -> None:
    numpyro.factor("frequencies", jnp.vdot(counts, log_probabilities(candidates, prior.sample())))


def _grouped(prior: JointPrior, candidates: Candidates, counts: np.ndarray, low: np.ndarray) -> None:
    weights = prior.sample()
    spread = numpyro.sample("spread", dist.HalfNormal(SPREAD_SCALE).expand(weights.shape).to_event(1))
    z = numpyro.sample("_z", dist.Normal().expand(low.shape).to_event(2))
    own = numpyro.deterministic("group_weight", around(weights, spread, low, z))
    numpyro.factor("frequencies", jnp.vdot(counts, log_probabilities(candidates, own)))
