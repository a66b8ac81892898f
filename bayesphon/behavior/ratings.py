"""Ratings that fall with a grammar's penalty, as a NumPyro model.

    eta = intercept - slope · penalty + covariates + participant + item

A participant has their own intercept, and their own slopes on each unhobbled part of the penalty and on the covariates.
Those must not involve the factors, or differences between raters would estimate a factor as if items had no noise.
A continuous rating is Normal(eta, noise). Ordinal and binary ones are cumulative logits of eta.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.tree_util import Partial, register_dataclass
from scipy.special import expit, logit

from bayesphon.behavior.penalties import Penalties
from bayesphon.behavior.rating_files import Ratings
from bayesphon.compiling import compiled
from bayesphon.effects import Effects, contribution, guess_from, report, varies_within
from bayesphon.errors import InputError
from bayesphon.model import Model, fingerprint, static
from bayesphon.results.pointwise import Pointwise, Values

# The sites that have a value for each participant, item or word.
MANY = ("participant_effect", "participant_slope", "item_effect", "word_penalty")
_WIDTH = 2.5  # a predictor's prior lets one sd of it move eta by this many units (Gelman, Jakulin, Pittau and Su 2008)
_LOGIT_UNIT = np.pi / np.sqrt(3)  # the sd of the logistic noise
_FAR = 1e4  # a cutpoint beyond every eta
_ORDERED_PRECISION = 0.25  # about what one ordered answer says of its eta


@register_dataclass
@dataclass(frozen=True)
class _Design:
    rating: np.ndarray  # for ordered answers, the level's number
    word: np.ndarray
    covariates: np.ndarray  # [trial, coefficient]
    members: dict[str, np.ndarray]  # for each kind of random effect, each trial's level
    effects: dict[str, Effects]  # the first term of each is the intercept
    varying: np.ndarray  # [trial, slope]: the centred predictors that participants have their own slopes on
    centre: float
    unit: float  # the scale of eta: the ratings' sd, or the logistic's
    penalty_mean: float
    penalty_sd: float
    levels: int = static()  # 0 for continuous ratings


class RatingsDesign:
    """Ratings laid out for any hypothesis about the penalties.

    `parts` are the words' unhobbled penalties, by name: that from constraints in no group, and then each group's.
    """

    def __init__(self, ratings: Ratings, word: np.ndarray, parts: Mapping[str, np.ndarray], *, slopes: bool) -> None:
        trials = ratings.trials
        self.ratings = ratings
        self.levels = np.unique(trials["rating"])
        ordered = ratings.scale != "continuous"
        y = np.searchsorted(self.levels, trials["rating"]) if ordered else trials["rating"].to_numpy()
        unit = _LOGIT_UNIT if ordered else float(y.std())
        cuts = [f"{a:g}|{b:g}" for a, b in zip(self.levels, self.levels[1:], strict=False)] if ordered else []
        self._coords = {
            "covariate": ratings.covariates.columns.tolist(),
            "cut": cuts,
            "word": list(pd.unique(trials["word"])),
        }
        members = {}
        for name, labels in (("participant", trials.get("participant")), ("item", trials.get("item", trials["word"]))):
            # With one trial each, an effect cannot be told from noise.
            if labels is not None and 1 < labels.nunique() < len(trials):
                members[name], names = pd.factorize(labels)
                self._coords[name] = list(names)

        covariates = ratings.covariates.to_numpy(float)
        predictors = np.column_stack([*(values[word] for values in parts.values()), covariates])
        predictors -= predictors.mean(axis=0)
        varies = np.zeros(predictors.shape[1], bool)
        if slopes and "participant" in members:
            varies = varies_within(members["participant"], predictors)
        self.slope_names = np.array([*parts, *ratings.covariates], object)[varies].tolist()
        self._coords["predictor"] = self.slope_names
        varying = predictors[:, varies]

        latent = logit((pd.Series(y).rank().to_numpy() - 0.5) / len(y)) if ordered else y
        effects = _effects(members, varying, unit, _residuals(latent, predictors), ordered)
        penalty = np.sum(list(parts.values()), axis=0)[word] if parts else np.ones(1)
        self._design = _Design(
            rating=y,
            word=word,
            covariates=covariates,
            members=members,
            effects=effects,
            varying=varying,
            centre=0.0 if ordered else float(y.mean()),
            unit=unit,
            penalty_mean=penalty.mean(),
            penalty_sd=penalty.std(),
            levels=len(self.levels) if ordered else 0,
        )

    def check_identified(self, penalties: dict[str, np.ndarray]) -> None:
        """Refuse a predictor that the others determine, whose posterior would be its prior.

        `penalties` maps what to say if it is so to the penalty of each word.
        """
        said = "the covariate '{}' follows from the others. Leave one out."
        columns = {said.format(name): values.to_numpy() for name, values in self.ratings.covariates.items()}
        columns |= {problem: values[self._design.word] for problem, values in penalties.items()}
        matrix = np.column_stack([np.ones(len(self._design.word)), *columns.values()])
        residuals = np.abs(np.diag(np.linalg.qr(np.pad(matrix, ((0, matrix.shape[1]), (0, 0))), mode="r")))
        for problem, residual, size in zip(columns, residuals[1:], np.linalg.norm(matrix, axis=0)[1:], strict=True):
            if residual <= 1e-9 * size:
                raise InputError(f"{self.ratings.table.grid.name}: {problem}")

    def model(self, penalties: Penalties | None, groups: list[str]) -> Model:
        dims = {"factor": ["group"], "coefficient": ["covariate"], "cutpoint": ["cut"], "word_penalty": ["word"]}
        dims |= {f"{name}_effect": [name] for name in self._design.members}
        dims |= {"participant_slope": ["participant", "predictor"], "slope_sd": ["predictor"]}
        trials = self.ratings.trials
        observations = fingerprint(sorted(zip(trials["word"], trials["rating"], strict=True)), self.ratings.scale)
        function = Partial(_ratings, self._design, penalties)
        return Model(function, dims, {**self._coords, "group": groups}, starts=1, observations=observations)

    def expected(self, values: Values, penalty: np.ndarray) -> np.ndarray:
        """Each trial's expected rating at the posterior means, without its item's effect or its rater's slopes."""
        mean = {name: draws.mean(axis=0) for name, draws in values.items() if name not in MANY[1:]}
        eta = _eta(self._design, mean | {"word_penalty": penalty})
        if not self._design.levels:
            return eta
        return self.levels[0] + expit(eta[:, None] - mean["cutpoint"]) @ np.diff(self.levels)

    def pointwise(self) -> Pointwise:
        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            eta, log_p = map(np.asarray, _for_each_draw(self._design, dict(values)))
            if not self._design.levels:
                return log_p.T, rng.normal(eta, values["noise_sd"][:, None]).T
            passed = rng.logistic(eta)[..., None] > values["cutpoint"][:, None]
            return log_p.T, self.levels[passed.sum(axis=2)].T

        trials = self.ratings.trials
        labels = {f"trial_{name}": trials[name].to_numpy() for name in trials if name != "rating"}
        return Pointwise("rating", "trial", trials["rating"].to_numpy(), labels, "trial", evaluate)


def _residuals(y: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    return centred - predictors @ np.linalg.lstsq(predictors, centred)[0]


def _effects(
    members: dict[str, np.ndarray], varying: np.ndarray, unit: float, residuals: np.ndarray, ordered: bool
) -> dict[str, Effects]:
    noise = pd.Series(residuals)
    for level in members.values():
        noise = noise - noise.groupby(level).transform("mean")
    precision = _ORDERED_PRECISION if ordered else 1 / max(noise.var(), residuals.var() / 100, 1e-6 * unit**2)
    effects = {}
    for name, level in members.items():
        slopes = varying if name == "participant" else varying[:, :0]
        terms = np.column_stack([np.ones(len(level)), slopes])
        guess = guess_from(level, terms, np.full(len(level), precision), precision * residuals)
        effects[name] = Effects.of(name, unit / np.append(1.0, slopes.std(axis=0)), guess)
    return effects


def _ratings(design: _Design, penalties: Penalties | None) -> None:
    sites: dict[str, Any] = {}
    # `middle` is eta for an average trial, and `zero` how much higher it is where all the predictors are 0.
    zero = jnp.zeros(())
    if penalties is not None:
        sites["slope"] = numpyro.sample("slope", dist.HalfNormal(_WIDTH * design.unit / design.penalty_sd))
        sites["word_penalty"] = report("word_penalty", penalties.sample())
        zero += sites["slope"] * design.penalty_mean
    if design.covariates.shape[1]:
        width = _WIDTH * design.unit / design.covariates.std(axis=0)
        sites["coefficient"] = numpyro.sample("coefficient", dist.Normal(0.0, width).to_event(1))
        zero -= design.covariates.mean(axis=0) @ sites["coefficient"]
    for name, effects in design.effects.items():
        spread, values = effects.sample()
        numpyro.deterministic(f"{name}_sd", spread[0])
        sites[f"{name}_effect"] = report(f"{name}_effect", values[:, 0])
        if len(spread) > 1:
            numpyro.deterministic("slope_sd", spread[1:])
            sites["participant_slope"] = report("participant_slope", values[:, 1:])
    middle = numpyro.sample("_middle", dist.Normal(design.centre, _WIDTH * design.unit))
    if design.levels:
        cuts = jnp.zeros(1)
        if design.levels > 2:
            gaps = numpyro.sample("_gaps", dist.HalfNormal(2 * design.unit).expand([design.levels - 2]).to_event(1))
            cuts = jnp.append(cuts, jnp.cumsum(gaps))
        sites["cutpoint"] = numpyro.deterministic("cutpoint", cuts - cuts.mean() - middle - zero)
    else:
        sites["noise_sd"] = numpyro.sample("noise_sd", dist.HalfNormal(design.unit))
        sites["intercept"] = numpyro.deterministic("intercept", middle + zero)
    numpyro.factor("ratings", _log_likelihoods(design, sites, _eta(design, sites)).sum())


def _eta(design: _Design, sites: Mapping[str, Any]) -> Any:
    """For each trial, from one value of each site. A site that is absent adds nothing."""
    eta = sites.get("intercept", 0.0) + np.zeros(len(design.word))
    if "slope" in sites:
        eta = eta - sites["slope"] * sites["word_penalty"][design.word]
    if "coefficient" in sites:
        eta = eta + design.covariates @ sites["coefficient"]
    for name, level in design.members.items():
        if f"{name}_effect" in sites:
            eta = eta + sites[f"{name}_effect"][level]
    if "participant_slope" in sites:
        eta = eta + contribution(sites["participant_slope"], design.members["participant"], design.varying)
    return eta


def _log_likelihoods(design: _Design, sites: Mapping[str, Any], eta: jax.Array) -> jax.Array:
    if not design.levels:
        return dist.Normal(eta, sites["noise_sd"]).log_prob(design.rating)
    edges = jnp.concatenate([jnp.array([-_FAR]), sites["cutpoint"], jnp.array([_FAR])])
    # P = sigmoid(above) - sigmoid(below), as a product that stays exact in the tails.
    below = edges[design.rating] - eta
    above = edges[design.rating + 1] - eta
    width = jnp.log(-jnp.expm1(-jnp.diff(edges)))[design.rating]
    return jax.nn.log_sigmoid(above) + jax.nn.log_sigmoid(-below) + width


@compiled
def _for_each_draw(design: _Design, values: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """Eta and the log-likelihoods, as [draw, trial]."""

    def one(sites: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
        eta = _eta(design, sites)
        return eta, _log_likelihoods(design, sites, eta)

    return jax.vmap(one)(values)
