"""Answers that judge words. They follow a word's score, which is log(P / chance) to the learner.

    goodness = slope · score - threshold + participant's deviation + item's deviation

That is the log odds of a yes, or what a rating depends on. In a choice of two it is the difference
between the words, and has no threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.tree_util import register_dataclass

from bayesphon.kit import integration
from bayesphon.kit.model import fingerprint, static
from bayesphon.kit.responses import (
    ChoiceOfTwo,
    ContinuousRatings,
    Observations,
    OrderedRatings,
    Responses,
    YesNo,
)
from bayesphon.learning.answers.base import (
    Answers,
    People,
    Predict,
    Sites,
    Task,
    direction_names,
    grouping_of,
)
from bayesphon.learning.answers.judgement_files import CHOICE
from bayesphon.learning.optimum import LogLikelihood
from bayesphon.learning.training import Baseline, Training
from bayesphon.results.pointwise import Pointwise, Values, whole_if_so
from bayesphon.tableaux.indexing import distinct_rows, first_of_each, renumbered
from bayesphon.tableaux.model.speakers import CANDIDATE_SHARE
from bayesphon.tableaux.variation import Grouping, Variation, are_repeated

SLOPE_SCALE = 2.0  # of a half-normal: a word that is e times as probable gains about this much
MIDDLE_SD = 2.0  # of the goodness of an average test word
GAP_SCALE = 2.0  # of a half-normal, between an ordinal scale's cutpoints
_INFORMATION = 0.1  # about what a trial says of its goodness. It affects only speed
_DISTRIBUTIONS: dict[str, type[Responses]] = {
    "binary": YesNo,
    CHOICE: ChoiceOfTwo,
    "ordinal": OrderedRatings,
    "continuous": ContinuousRatings,
}


class Scale(NamedTuple):
    """How the answers are given. It is that of the whole study, in each of its conditions."""

    name: str
    levels: tuple[float, ...]  # of an ordinal one
    centre: float  # continuous ratings are this, plus the goodness times the unit
    unit: float
    span: float

    @classmethod
    def of(cls, name: str, answers: np.ndarray) -> "Scale":
        levels = tuple(np.unique(answers)) if name == "ordinal" else ()
        span = np.ptp(answers) or 1.0
        if name == "continuous":
            return cls(name, levels, answers.mean(), answers.std(), span)
        return cls(name, levels, centre=0.0, unit=1.0, span=span)


@register_dataclass
@dataclass(frozen=True)
class _Judging(Task):
    """Its signal is the trials' scores, and its predictor their goodness."""

    profiles: np.ndarray  # [profile, constraint]
    condition: np.ndarray  # [trial]
    profile: np.ndarray  # [trial]
    log_likelihood: LogLikelihood
    baseline: Baseline
    centre: float
    unit: float
    scale: str = static()
    cuts: int = static()

    def signal(self, learned: jax.Array) -> jax.Array:
        scores = -learned @ self.profiles.T
        if self.scale != CHOICE:
            log_p = jax.vmap(self.log_likelihood)(learned, self.baseline.counts)
            scores += (log_p - self.baseline.chance)[:, None]
        return scores[self.condition, self.profile]

    def sample_noise(self, signal: jax.Array | None) -> dict[str, jax.Array]:
        """The data fix the slope times the scores' spread, so that is what is sampled."""
        scores = jnp.zeros(1) if signal is None else signal
        average = 0.0 if self.scale == CHOICE else scores.mean()
        width = SLOPE_SCALE / self.noise_factor
        unseen = 1 / (SLOPE_SCALE**2 * _INFORMATION * len(scores))  # a variance that no slope shows
        stretch = jnp.sqrt(unseen + jnp.mean((scores - average) ** 2))
        noise = {"slope": numpyro.sample("slope", dist.HalfNormal(width * stretch)) / stretch}
        if self.scale != CHOICE:
            middle = numpyro.sample("middle", dist.Normal(0.0, MIDDLE_SD))
            noise["threshold"] = noise["slope"] * average - middle
        if self.scale == "ordinal":
            gaps = numpyro.sample(
                "gaps", dist.HalfNormal(GAP_SCALE).expand([self.cuts - 1]).to_event(1)
            )
            cuts = jnp.append(0.0, jnp.cumsum(gaps))
            noise["cutpoint"] = cuts - cuts.mean()
        if self.scale == "continuous":
            noise["noise_sd"] = self.unit * numpyro.sample("noise", dist.HalfNormal(1.0))
        return noise

    def predictor(self, signal: jax.Array, noise: Sites, deviation: jax.Array | None) -> jax.Array:
        goodness = noise["slope"] * signal - noise.get("threshold", 0.0)
        return goodness if deviation is None else goodness + deviation[0]

    def distribution(self, predictor: Any, noise: Sites) -> Responses:
        if self.scale == "ordinal":
            return OrderedRatings(predictor, noise["cutpoint"])
        if self.scale == "continuous":
            return ContinuousRatings(self.centre + self.unit * predictor, noise["noise_sd"])
        return _DISTRIBUTIONS[self.scale](predictor)


class WordAnswers(Answers):
    """A row of `trials` has its labels, its `answer`, and whether its word was `heard`.

    `violations` are the words', as the training `described` them; in a choice, less the other's.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        violations: np.ndarray,
        training: Training,
        scale: Scale,
        facts: dict[str, Any],
        variation: Variation | None,
    ) -> None:
        self.trials = trials.reset_index(drop=True)
        self.violations = violations
        self.scale = scale
        self.source = facts["source"]
        self.table = self.trials.rename(columns={"answer": "observed"})
        self.sums = self.trials["answer"].to_numpy()
        self.totals = np.ones(len(trials))
        self.kind = scale.name
        self.measure = "share" if scale.name in ("binary", CHOICE) else "rating"
        self.span = scale.span
        self._training = training
        self._facts = facts
        self._given = variation
        self._condition = renumbered(self.trials["condition"])
        self.variation = variation or self._shown_variation()

    def within(self, conditions: Sequence[str]) -> "WordAnswers":
        chosen = self.trials["condition"].isin(conditions).to_numpy()
        own = (self.trials[chosen], self.violations[chosen])
        return WordAnswers(*own, self._training, self.scale, self._facts, self._given)

    def task(self) -> Task:
        return self._task

    def contrasts(self, condition: str) -> np.ndarray:
        own = self._centred[self._condition == self.conditions.index(condition)]
        profile = distinct_rows(own)
        return own[first_of_each(profile)] * np.sqrt(np.bincount(profile) / len(own))[:, None]

    def people(self, directions: np.ndarray) -> People | None:
        terms = direction_names(directions.shape[1])
        loading = np.zeros((len(terms), len(self.trials)))
        for number, own in enumerate(directions):
            trials = self._condition == number
            loading[:, trials] = -own @ self._centred[trials].T
        if self.scale.name != CHOICE:
            terms.insert(0, "threshold")
            loading = np.vstack([self.totals, loading])
        if not self.variation.groupings or not terms:
            return None
        return People(grouping_of(self._people[None], loading[None, None]), terms)

    def items(self) -> integration.Grouping | None:
        if self.variation.items is None:
            return None
        level, loading = self._items
        return grouping_of(level, loading[:, None, None])

    def expected(self, predictor: np.ndarray, noise: Sites) -> np.ndarray:
        answers = self._task.distribution(predictor, noise)
        if isinstance(answers, OrderedRatings):
            return answers.mean_on(np.array(self.scale.levels))
        return answers.mean

    def replicated(
        self, predictor: np.ndarray, noise: Sites, rng: np.random.Generator
    ) -> np.ndarray:
        return self._on_the_scale(self._task.distribution(predictor, noise).replicate(rng))

    def pointwise(self, predict: Predict) -> Pointwise:
        def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            answers = self._task.distribution(*predict(values, rng))
            replicated = self._on_the_scale(answers.replicate(rng))
            return answers.pointwise(self._task.observed), replicated

        named = self.trials.filter(["condition", "participant", "item", "word", "other"])
        labels = {f"trial_{name}": column.to_numpy() for name, column in named.items()}
        trials = Observations("trial", labels)
        answers = self.sums if self.scale.name == "continuous" else whole_if_so(self.sums)
        name = "rating" if self.measure == "rating" else "response"
        return Pointwise(name, answers, trials, evaluate)

    def facts(self) -> dict[str, Any]:
        columns = [one.column for one in self.variation.groupings] + [self.variation.items]
        levels = {column: int(self.trials[column].nunique()) for column in columns if column}
        if "word" in levels:
            levels["word"] = int(self.trials.filter(["word", "other"]).stack().nunique())
        seen = self.trials.filter(["word", "other", "answer"]).itertuples(index=False, name=None)
        return {
            "observations": fingerprint(sorted(seen)),
            "n": float(len(self.trials)),
            "missed": self._facts["missed"],
            "levels": levels,
            "notes": self._facts["notes"],
        }

    def sentences(self) -> list[str]:
        name = self.scale.name
        score = "the word's log probability under the learner's grammar, relative to chance"
        slope = f"a HalfNormal({SLOPE_SCALE:g}) slope"
        if name == CHOICE:
            link = (
                f"Its log odds were {slope} times the difference in the words' log probabilities."
            )
            return [ChoiceOfTwo.sentence, link]
        said = [
            _DISTRIBUTIONS[name].sentence,
            f"Its linear predictor was {slope} times {score}, less a threshold; at the test words' "
            f"mean that predictor had a Normal(0, {MIDDLE_SD:g}) prior.",
        ]
        if name == "ordinal":
            said.append(f"The gaps between the cutpoints were HalfNormal({GAP_SCALE:g}).")
        if name == "continuous":
            said.append(
                "It was in units of the ratings' standard deviation around their mean, and so was "
                "the HalfNormal(1) residual standard deviation."
            )
        return said

    @cached_property
    def _task(self) -> _Judging:
        profile = distinct_rows(self.violations)
        training = self._training
        numbers = training.numbers(self.conditions)
        observed = self.sums
        if self.scale.levels:
            observed = np.searchsorted(self.scale.levels, observed)
        return _Judging(
            observed=observed,
            profiles=self.violations[first_of_each(profile)].astype(float),
            condition=self._condition,
            profile=profile,
            log_likelihood=training.log_likelihood,
            baseline=Baseline(*(part[numbers] for part in training.baseline())),
            noise_factor=1.0,
            centre=self.scale.centre,
            unit=self.scale.unit,
            scale=self.scale.name,
            cuts=max(len(self.scale.levels) - 1, 0),
        )

    @cached_property
    def _centred(self) -> np.ndarray:
        """The violations, less whatever a threshold can make up for."""
        if self.scale.name == CHOICE:
            return self.violations
        means = pd.DataFrame(self.violations).groupby(self._condition).transform("mean")
        return self.violations - means.to_numpy()

    @cached_property
    def _people(self) -> np.ndarray:
        return renumbered(self.trials["participant"])

    @cached_property
    def _items(self) -> tuple[np.ndarray, np.ndarray]:
        """The levels and their loadings, each as [member, trial]."""
        trials = self.trials
        if self.scale.name != CHOICE:
            return renumbered(trials.get("item", trials["word"]))[None], self.totals[None]
        item = trials.get("item", pd.Series("", trials.index))
        candidates = pd.concat([item + "\t" + trials[side] for side in ("word", "other")])
        level = renumbered(candidates).reshape(2, -1)
        pair = renumbered(level.min(axis=0) * level.size + level.max(axis=0))
        if 2 * (pair.max() + 1) == level.max() + 1:  # every word has one partner
            return pair[None], np.where(level[0] < level[1], 1.0, -1.0)[None]
        return level, CANDIDATE_SHARE * np.array([self.totals, -self.totals])

    def _shown_variation(self) -> Variation:
        """What the answers can show."""
        people = "participant" in self.trials and are_repeated(np.bincount(self._people))
        items = "item" if "item" in self.trials else "word"
        return Variation(
            groupings=[Grouping("participant")] if people else [],
            items=items if are_repeated(np.bincount(self._items[0].ravel())) else None,
        )

    def _on_the_scale(self, answers: np.ndarray) -> np.ndarray:
        return np.array(self.scale.levels)[answers] if self.scale.levels else answers
