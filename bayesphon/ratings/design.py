"""Ratings laid out for their model, and what follows from its draws."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd
from jax.tree_util import Partial
from scipy.special import logit

from bayesphon.errors import InputError
from bayesphon.kit.effects import Effects, guess_from, varies_within
from bayesphon.kit.model import Model, fingerprint
from bayesphon.kit.responses import Observations, OrderedRatings
from bayesphon.ratings.model import (
    Trials,
    distribution,
    for_each_draw,
    linear_predictor,
    ratings_model,
)
from bayesphon.ratings.penalties import Penalties
from bayesphon.ratings.read import Ratings
from bayesphon.results.pointwise import Pointwise, Values, whole_if_so

_NOT_IN_EXPECTED = ("participant_slope", "item_effect", "word_penalty")
# The sites that have a value for each participant, item or word.
MANY = ("participant_effect", *_NOT_IN_EXPECTED)
_LOGIT_UNIT: float = np.pi / np.sqrt(3)  # the sd of the logistic noise
_ORDERED_PRECISION = 0.25  # about what one ordered answer says of its eta
_COLLINEAR = 1e-9  # a predictor follows from the others if they leave only this share of its length


class RatingsDesign:
    """Ratings laid out for any hypothesis about the penalties.

    `word` is each trial's word, by number. `parts` are the words' unhobbled penalties, by name:
    that from constraints in no group, and then each group's.
    """

    def __init__(
        self, ratings: Ratings, word: np.ndarray, parts: Mapping[str, np.ndarray], *, slopes: bool
    ) -> None:
        trials = ratings.trials
        self.ratings = ratings
        self.levels = np.unique(trials["rating"])
        ordered = ratings.scale != "continuous"
        if ordered:
            rating = np.searchsorted(self.levels, trials["rating"])
            latent = _logistic_scores(rating)
            centre = 0.0
            unit = _LOGIT_UNIT
            cuts = [f"{below:g}|{above:g}" for below, above in pairwise(self.levels)]
        else:
            rating = latent = trials["rating"].to_numpy()
            centre = float(rating.mean())
            unit = float(rating.std())
            cuts = []

        self._coords = {
            "covariate": ratings.covariates.columns.tolist(),
            "cut": cuts,
            "word": list(pd.unique(trials["word"])),
        }
        members = {}
        for name, labels in _groupings(trials).items():
            members[name], names = pd.factorize(labels)
            self._coords[name] = list(names)

        covariates = ratings.covariates.to_numpy(float)
        trial_parts = [penalties[word] for penalties in parts.values()]
        predictors = np.column_stack([*trial_parts, covariates])
        predictors -= predictors.mean(axis=0)
        has_slope = np.zeros(predictors.shape[1], bool)
        if slopes and "participant" in members:
            has_slope = varies_within(members["participant"], predictors)
        varying = predictors[:, has_slope]
        predictor_names = np.array([*parts, *ratings.covariates], object)
        self.slope_names = predictor_names[has_slope].tolist()
        self._coords["predictor"] = self.slope_names

        residuals = _residuals(latent, predictors)
        precision = _ORDERED_PRECISION if ordered else _noise_precision(members, residuals, unit)
        penalty = np.ones(1)  # without a grammar its mean and sd are not used
        if parts:
            penalty = np.sum(list(parts.values()), axis=0)[word]
        self._trials = Trials(
            rating=rating,
            word=word,
            covariates=covariates,
            members=members,
            effects=_effects(members, varying, unit, residuals, precision),
            varying=varying,
            centre=centre,
            unit=unit,
            penalty_mean=penalty.mean(),
            penalty_sd=penalty.std(),
            levels=len(self.levels) if ordered else 0,
        )

    def check_identified(self, penalties: dict[str, np.ndarray]) -> None:
        """Refuse a predictor that the others determine, whose posterior would be its prior.

        `penalties` maps what to say if it is so to the penalty of each word.
        """
        word = self._trials.word
        columns = {}
        for name, values in self.ratings.covariates.items():
            problem = f"the covariate '{name}' follows from the others. Leave one out."
            columns[problem] = values.to_numpy()
        for problem, values in penalties.items():
            columns[problem] = values[word]
        matrix = np.column_stack([np.ones(len(word)), *columns.values()])

        # R's diagonal is what is left of each column after those before it. Rows of zeros make R
        # square even with fewer trials than columns.
        padded = np.pad(matrix, ((0, matrix.shape[1]), (0, 0)))
        left = np.abs(np.diag(np.linalg.qr(padded, mode="r")))
        determined = left <= _COLLINEAR * np.linalg.norm(matrix, axis=0)
        for problem, is_determined in zip(columns, determined[1:], strict=True):
            if is_determined:
                raise InputError(f"{self.ratings.table.grid.name}: {problem}")

    def model(self, penalties: Penalties | None, groups: list[str]) -> Model:
        """The labelled model under one hypothesis. With no penalties, only covariates predict."""
        dims = {
            "factor": ["group"],
            "coefficient": ["covariate"],
            "cutpoint": ["cut"],
            "word_penalty": ["word"],
            **{f"{name}_effect": [name] for name in self._trials.members},
            "participant_slope": ["participant", "predictor"],
            "slope_sd": ["predictor"],
        }
        coords = {**self._coords, "group": groups}
        trials = self.ratings.trials
        answers = sorted(zip(trials["word"], trials["rating"], strict=True))
        observations = fingerprint(answers, self.ratings.scale)
        function = Partial(ratings_model, self._trials, penalties)
        return Model(function, dims, coords, starts=1, observations=observations)

    def expected(self, values: Values, penalty: np.ndarray) -> np.ndarray:
        """Each trial's expected rating at the posterior means, given each word's penalty.

        It leaves out the item's effect and the rater's slopes.
        """
        means = {
            name: draws.mean(axis=0)
            for name, draws in values.items()
            if name not in _NOT_IN_EXPECTED
        }
        eta = linear_predictor(self._trials, means | {"word_penalty": penalty})
        if not self._trials.ordered:
            return eta
        return OrderedRatings(eta, means["cutpoint"]).mean_on(self.levels)

    def pointwise(self) -> Pointwise:
        """How to get each trial's log-likelihood, and a replication of it, from draws."""

        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            eta, log_p = map(np.asarray, for_each_draw(self._trials, dict(values)))
            replicated = distribution(self._trials, values, eta).replicate(rng)
            if self._trials.ordered:
                replicated = self.levels[replicated]
            return log_p, replicated

        trials = self.ratings.trials
        labels = {f"trial_{name}": trials[name].to_numpy() for name in trials if name != "rating"}
        ratings = trials["rating"].to_numpy()
        ratings = whole_if_so(ratings) if self._trials.ordered else ratings
        return Pointwise("rating", ratings, Observations("trial", labels), evaluate)


def _groupings(trials: pd.DataFrame) -> dict[str, pd.Series]:
    """The trials' labels for each kind of random effect. Without items, each word is one."""
    candidates = {
        "participant": trials.get("participant"),
        "item": trials.get("item", trials["word"]),
    }
    # With one trial each, an effect cannot be told from noise.
    return {
        name: labels
        for name, labels in candidates.items()
        if labels is not None and 1 < labels.nunique() < len(trials)
    }


def _logistic_scores(rating: np.ndarray) -> np.ndarray:
    """Ordered answers put roughly on the scale of eta, by their ranks."""
    ranks = pd.Series(rating).rank().to_numpy()
    return logit((ranks - 0.5) / len(rating))


def _residuals(latent: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """What a regression on the centred predictors leaves."""
    centred = latent - latent.mean()
    coefficients, *_ = np.linalg.lstsq(predictors, centred)
    return centred - predictors @ coefficients


def _noise_precision(members: dict[str, np.ndarray], residuals: np.ndarray, unit: float) -> float:
    """About what one continuous rating says of its eta."""
    noise = pd.Series(residuals)
    for level in members.values():
        noise = noise - noise.groupby(level).transform("mean")
    # The floors are for when the effects, or the predictors, explain nearly everything.
    return 1 / max(noise.var(), residuals.var() / 100, 1e-6 * unit**2)


def _effects(
    members: dict[str, np.ndarray],
    varying: np.ndarray,
    unit: float,
    residuals: np.ndarray,
    precision: float,
) -> dict[str, Effects]:
    """The random effects, with a guess at what the data say of them, which affects only speed."""
    trials = len(residuals)
    no_slopes = np.empty((trials, 0))
    effects = {}
    for name, level in members.items():
        slopes = varying if name == "participant" else no_slopes
        terms = np.column_stack([np.ones(trials), slopes])
        guess = guess_from(level, terms, np.full(trials, precision), precision * residuals)
        scales = unit / np.append(1.0, slopes.std(axis=0))
        effects[name] = Effects.of(name, scales, guess)
    return effects
