"""Judgements of words: yes or no, a choice of two, and ratings. Each trial is an observation."""

from typing import Any

import numpy as np

from bayesphon.kit.responses.base import (
    Responses,
    for_each_answer,
    library_of,
    log_normal_density,
    log_sigmoid,
)

_FAR = 1e4  # a cutpoint beyond every goodness


class YesNo(Responses):
    """1 for yes and 0 for no, from each trial's log odds of a yes."""

    sentence = "Each judgement was yes or no, with a logistic link."
    pytree_data_fields = ("log_odds",)

    def __init__(self, log_odds: Any) -> None:
        self.log_odds = log_odds
        super().__init__(log_odds.shape)

    @property
    def mean(self) -> Any:
        return library_of(self.log_odds).exp(log_sigmoid(self.log_odds))

    def pointwise(self, value: Any) -> Any:
        return log_sigmoid((2 * value - 1) * self.log_odds)

    def complaint(self, value: np.ndarray) -> str:
        return "" if np.isin(value, (0, 1)).all() else "must be 1 or 0 for each answer"

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        return (rng.logistic(self.log_odds) > 0).astype(int)


class ChoiceOfTwo(YesNo):
    """1 if the first word was chosen, from how much better it is than the other, in log odds."""

    sentence = "Each answer was a choice between two words, with a logistic link."


class OrderedRatings(Responses):
    """Levels numbered from 0: how many of the rising cutpoints a logistic variable passes."""

    sentence = "Each rating was ordinal, with a cumulative logistic link."
    pytree_data_fields = ("goodness", "cutpoints")

    def __init__(self, goodness: Any, cutpoints: Any) -> None:
        self.goodness = goodness  # [..., trial]
        self.cutpoints = cutpoints  # [..., cut]
        super().__init__(goodness.shape)

    @property
    def mean(self) -> Any:
        return self.mean_on(np.arange(self.cutpoints.shape[-1] + 1))

    def mean_on(self, levels: np.ndarray) -> Any:
        """The expected rating, if the levels stand for these numbers."""
        xp = library_of(self.goodness)
        mean = levels[0]
        for cut, step in enumerate(np.diff(levels)):
            lead = self.goodness - self.cutpoints[..., cut, None]
            mean = mean + step * xp.exp(log_sigmoid(lead))
        return mean

    def pointwise(self, value: Any) -> Any:
        xp = library_of(self.goodness, self.cutpoints)
        far = xp.full((*self.cutpoints.shape[:-1], 1), _FAR)
        edges = xp.concatenate([-far, self.cutpoints, far], axis=-1)
        level = value.astype(int)
        below = edges[..., level] - self.goodness
        above = edges[..., level + 1] - self.goodness
        # P = sigmoid(above) - sigmoid(below), as a product that stays exact in the tails:
        # sigmoid(above) · sigmoid(-below) · (1 - exp(below - above)).
        log_width = xp.log(-xp.expm1(-xp.diff(edges)))[..., level]
        return log_sigmoid(above) + log_sigmoid(-below) + log_width

    def complaint(self, value: np.ndarray) -> str:
        cuts = self.cutpoints.shape[-1]
        if np.isin(value, np.arange(cuts + 1)).all():
            return ""
        return (
            f"runs from {value.min():g} to {value.max():g}, but with {cuts} cutpoints the levels "
            f"are the whole numbers from 0 to {cuts}. For a scale that starts at 1, subtract 1"
        )

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        passed = rng.logistic(self.goodness)[..., None] > self.cutpoints[..., None, :]
        return passed.sum(axis=-1)


class ContinuousRatings(Responses):
    """Normal around each trial's goodness, with one standard deviation."""

    sentence = "Each rating was normal around its prediction."
    pytree_data_fields = ("goodness", "sd")

    def __init__(self, goodness: Any, sd: Any) -> None:
        self.goodness = goodness
        self.sd = sd
        super().__init__(goodness.shape)

    @property
    def mean(self) -> Any:
        return self.goodness

    def pointwise(self, value: Any) -> Any:
        return log_normal_density(value, self.goodness, for_each_answer(self.sd))

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.goodness, for_each_answer(self.sd))
