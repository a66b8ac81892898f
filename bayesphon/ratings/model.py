"""Ratings that fall with a grammar's penalty, as a NumPyro model.

    eta = intercept - slope · penalty + covariates + participant + item

A participant has their own intercept, and their own slopes on each unhobbled part of the penalty
and on the covariates. Those must not involve the factors, or differences between raters would
estimate a factor as if items had no noise. A continuous rating is Normal(eta, noise). Ordinal and
binary ones are cumulative logits of eta.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon.kit.effects import Effects, contribution, report
from bayesphon.kit.model import static
from bayesphon.kit.responses import ContinuousRatings, OrderedRatings
from bayesphon.ratings.penalties import Penalties
from bayesphon.runtime.compiling import compiled

# A predictor's prior lets one sd of it move eta by this many units (Gelman, Jakulin, Pittau and
# Su 2008).
WIDTH = 2.5


@register_dataclass
@dataclass(frozen=True)
class Trials:
    """The trials as arrays, and the scales of the priors."""

    rating: np.ndarray  # for ordered answers, the level's number
    word: np.ndarray
    covariates: np.ndarray  # [trial, coefficient]
    members: dict[str, np.ndarray]  # for each kind of random effect, each trial's level
    effects: dict[str, Effects]  # the first term of each is the intercept
    varying: np.ndarray  # [trial, slope]: the centred predictors that participants have slopes on
    centre: float  # where eta is expected to lie
    unit: float  # the scale of eta: the ratings' sd, or the logistic's
    penalty_mean: float
    penalty_sd: float
    levels: int = static()  # 0 for continuous ratings

    @property
    def ordered(self) -> bool:
        return self.levels > 0


def ratings_model(trials: Trials, penalties: Penalties | None) -> None:
    """Sample the parameters, and observe the ratings."""
    width = WIDTH * trials.unit
    sites: dict[str, Any] = {}
    # `middle` is eta for an average trial, and `offset` how much higher it is where all the
    # predictors are 0.
    offset = jnp.zeros(())
    if penalties is not None:
        sites["slope"] = numpyro.sample("slope", dist.HalfNormal(width / trials.penalty_sd))
        sites["word_penalty"] = report("word_penalty", penalties.sample())
        offset += sites["slope"] * trials.penalty_mean
    if trials.covariates.shape[1]:
        prior = dist.Normal(0.0, width / trials.covariates.std(axis=0)).to_event(1)
        sites["coefficient"] = numpyro.sample("coefficient", prior)
        offset -= trials.covariates.mean(axis=0) @ sites["coefficient"]
    sites |= _sample_effects(trials)
    middle = numpyro.sample("_middle", dist.Normal(trials.centre, width))

    if trials.ordered:
        cutpoints = _sample_centred_cuts(trials) - middle - offset
        sites["cutpoint"] = numpyro.deterministic("cutpoint", cutpoints)
    else:
        sites["noise_sd"] = numpyro.sample("noise_sd", dist.HalfNormal(trials.unit))
        sites["intercept"] = numpyro.deterministic("intercept", middle + offset)
    eta = linear_predictor(trials, sites)
    numpyro.factor("ratings", distribution(trials, sites, eta).log_prob(trials.rating))


def _sample_effects(trials: Trials) -> dict[str, Any]:
    """The participants' and items' effects, by site."""
    sites = {}
    for name, effects in trials.effects.items():
        spreads, values = effects.sample()  # [term] and [level, term]
        numpyro.deterministic(f"{name}_sd", spreads[0])
        sites[f"{name}_effect"] = report(f"{name}_effect", values[:, 0])
        if len(spreads) > 1:
            numpyro.deterministic("slope_sd", spreads[1:])
            sites["participant_slope"] = report("participant_slope", values[:, 1:])
    return sites


def _sample_centred_cuts(trials: Trials) -> jax.Array:
    """Rising cutpoints whose mean is 0."""
    cuts = jnp.zeros(1)
    if trials.levels > 2:
        prior = dist.HalfNormal(2 * trials.unit).expand([trials.levels - 2]).to_event(1)
        gaps = numpyro.sample("_gaps", prior)
        cuts = jnp.append(cuts, jnp.cumsum(gaps))
    return cuts - cuts.mean()


def linear_predictor(trials: Trials, sites: Mapping[str, Any]) -> Any:
    """Eta for each trial, from one value of each site. A site that is absent adds nothing."""
    eta = sites.get("intercept", 0.0) + np.zeros(len(trials.word))
    if "slope" in sites:
        eta = eta - sites["slope"] * sites["word_penalty"][trials.word]
    if "coefficient" in sites:
        eta = eta + trials.covariates @ sites["coefficient"]
    for name, level in trials.members.items():
        if f"{name}_effect" in sites:
            eta = eta + sites[f"{name}_effect"][level]
    if "participant_slope" in sites:
        participant = trials.members["participant"]
        eta = eta + contribution(sites["participant_slope"], participant, trials.varying)
    return eta


def distribution(
    trials: Trials, sites: Mapping[str, Any], eta: Any
) -> OrderedRatings | ContinuousRatings:
    """Of the ratings. The sites and eta may have a first axis of draws."""
    if trials.ordered:
        return OrderedRatings(eta, sites["cutpoint"])
    return ContinuousRatings(eta, sites["noise_sd"])


@compiled
def for_each_draw(trials: Trials, values: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """Eta and the log-likelihoods, as [draw, trial]."""

    def one(sites: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
        eta = linear_predictor(trials, sites)
        return eta, distribution(trials, sites, eta).pointwise(trials.rating)

    return jax.vmap(one)(values)
