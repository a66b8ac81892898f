"""Ratings that fall with a grammar's penalty, as a NumPyro model.

    eta = intercept - slope · penalty + covariates + participant + item

A continuous rating is Normal(eta, noise). Ordinal and binary ones are cumulative logits of eta.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.tree_util import Partial, register_dataclass

from bayesphon.behavior.penalties import Penalties
from bayesphon.behavior.rating_files import Ratings
from bayesphon.errors import InputError
from bayesphon.model import Model, fingerprint, static

_WIDTH = 2.5  # a predictor's prior lets one sd of it move eta by this many units (Gelman, Jakulin, Pittau and Su 2008)
_LOGIT_UNIT = np.pi / np.sqrt(3)  # the sd of the logistic noise
_FAR = 1e4  # a cutpoint beyond every eta


@register_dataclass
@dataclass(frozen=True)
class _Design:
    rating: np.ndarray  # for ordered answers, the level's number
    word: np.ndarray
    covariates: np.ndarray  # [trial, coefficient]
    members: dict[str, np.ndarray]  # for each kind of random effect, each trial's level
    information: dict[str, np.ndarray]  # roughly, the precision that the data give each level's effect
    centre: float
    unit: float  # the scale of eta: the ratings' sd, or the logistic's
    penalty_mean: float
    penalty_sd: float
    levels: int = static()  # 0 for continuous ratings


class RatingsDesign:
    """Ratings laid out for any hypothesis about the penalties. `plain` are the unhobbled penalties of the words."""

    def __init__(self, ratings: Ratings, word: np.ndarray, plain: np.ndarray | None) -> None:
        trials = ratings.trials
        self.ratings, self.levels = ratings, np.unique(trials["rating"])
        ordered = ratings.scale != "continuous"
        y = np.searchsorted(self.levels, trials["rating"]) if ordered else trials["rating"].to_numpy()
        unit = _LOGIT_UNIT if ordered else float(y.std())
        members, information, self._coords = {}, {}, {"covariate": ratings.covariates.columns.tolist()}
        for name, labels in (
            ("participant", trials.get("participant", trials["word"][:0])),
            ("item", trials.get("item", trials["word"])),
        ):
            codes, names = pd.factorize(labels)
            if 1 < len(names) < len(trials):  # with one trial each, an effect cannot be told from noise
                members[name], information[name] = codes, np.bincount(codes) / unit**2
                self._coords[name] = list(names)
        self._coords["cut"] = (
            [f"{a:g}|{b:g}" for a, b in zip(self.levels, self.levels[1:], strict=False)] if ordered else []
        )
        penalty = np.ones(1) if plain is None else plain[word]
        covariates = ratings.covariates.to_numpy(float)
        centre, levels = (0.0, len(self.levels)) if ordered else (float(y.mean()), 0)
        self._design = _Design(
            y, word, covariates, members, information, centre, unit, penalty.mean(), penalty.std(), levels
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
        dims = {"factor": ["group"], "coefficient": ["covariate"], "cutpoint": ["cut"]}
        dims |= {f"{name}_effect": [name] for name in self._design.members}
        trials = self.ratings.trials
        observations = fingerprint(sorted(zip(trials["word"], trials["rating"], strict=True)), self.ratings.scale)
        return Model(
            Partial(_ratings, self._design, penalties), dims, {**self._coords, "group": groups}, 1, observations
        )

    def expected(self, values: dict[str, np.ndarray], penalty: np.ndarray) -> np.ndarray:
        """Each trial's expected rating at the posterior means, without its item's own effect."""
        mean = {name: draws.mean(axis=0) for name, draws in values.items()}
        design = self._design
        eta = mean.get("intercept", 0.0) - mean.get("slope", 0.0) * penalty[design.word]
        if "coefficient" in mean:
            eta = eta + design.covariates @ mean["coefficient"]
        if "participant_effect" in mean:
            eta = eta + mean["participant_effect"][design.members["participant"]]
        if not design.levels:
            return eta
        return self.levels[0] + (0.5 + np.tanh((eta[:, None] - mean["cutpoint"]) / 2) / 2) @ np.diff(self.levels)


def _ratings(design: _Design, penalties: Penalties | None) -> None:
    # Predictors are centred, so that `middle` is eta for an average trial. `zero` is eta where all of them are 0.
    eta = zero = jnp.zeros(())
    if penalties is not None:
        slope = numpyro.sample("slope", dist.HalfNormal(_WIDTH * design.unit / design.penalty_sd))
        eta, zero = -slope * penalties.sample()[design.word], slope * design.penalty_mean
    if design.covariates.shape[1]:
        spread = _WIDTH * design.unit / design.covariates.std(axis=0)
        coefficient = numpyro.sample("coefficient", dist.Normal(0.0, spread).to_event(1))
        eta, zero = eta + design.covariates @ coefficient, zero - design.covariates.mean(axis=0) @ coefficient
    for name, members in design.members.items():
        eta = eta + _effects(name, design.unit, design.information[name])[members]
    middle = numpyro.sample("_middle", dist.Normal(design.centre, _WIDTH * design.unit))
    if not design.levels:
        noise = numpyro.sample("noise_sd", dist.HalfNormal(design.unit))
        intercept = numpyro.deterministic("intercept", middle + zero)
        numpyro.factor("ratings", dist.Normal(intercept + eta, noise).log_prob(design.rating).sum())
        return
    cuts = jnp.zeros(1)
    if design.levels > 2:
        gaps = numpyro.sample("_gaps", dist.HalfNormal(2 * design.unit).expand([design.levels - 2]).to_event(1))
        cuts = jnp.append(cuts, jnp.cumsum(gaps))
    cuts = numpyro.deterministic("cutpoint", cuts - cuts.mean() - middle - zero)
    edges = jnp.concatenate([jnp.array([-_FAR]), cuts, jnp.array([_FAR])])
    # P = sigmoid(above) - sigmoid(below), as a product that stays exact in the tails.
    below, above = edges[design.rating] - eta, edges[design.rating + 1] - eta
    log_p = (
        jax.nn.log_sigmoid(above) + jax.nn.log_sigmoid(-below) + jnp.log(-jnp.expm1(-jnp.diff(edges)))[design.rating]
    )
    numpyro.factor("ratings", log_p.sum())


def _effects(name: str, unit: float, information: np.ndarray) -> jax.Array:
    """Normal(0, sd) effects, each scaled by what its posterior sd would be, which avoids a funnel at any sd."""
    sd = numpyro.sample(f"{name}_sd", dist.HalfNormal(unit))
    stretch = jnp.sqrt(1 + sd**2 * information)
    raw = numpyro.sample(f"_{name}", dist.Normal(0.0, stretch).to_event(1))
    return numpyro.deterministic(f"{name}_effect", raw * sd / stretch)
