"""What people did after training, whether they chose among candidates or judged words.

Each kind of answers has a `Task`, which is all numbers and runs inside the model. An *element* is
one row of the table of predictions: an outcome of a tableau, or a trial.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import numpyro
import pandas as pd

from bayesphon.kit.integration import Grouping
from bayesphon.kit.responses import Responses
from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.tableaux.variation import Variation

Sites = Mapping[str, Any]
Predict = Callable[[Values, np.random.Generator], tuple[np.ndarray, Sites]]


@dataclass(frozen=True)
class Task(ABC):
    """From learned weights to the distribution of the answers, in three steps.

    The `signal` is what the learners make of the test items. The `predictor` adds any response
    parameters and effects to it, and the `distribution` follows from that.
    """

    observed: np.ndarray
    noise_factor: float  # multiplies the noise that the priors expect

    @abstractmethod
    def signal(self, learned: jax.Array) -> jax.Array:
        """From [condition, constraint] weights."""

    @abstractmethod
    def sample_noise(self, signal: jax.Array | None) -> dict[str, jax.Array]:
        """Inside a NumPyro model: the response model's parameters. Prior draws have no signal."""

    @abstractmethod
    def predictor(self, signal: jax.Array, noise: Sites, deviation: jax.Array | None) -> jax.Array:
        """With the effects' [slot, unit] deviation, if there are any."""

    @abstractmethod
    def distribution(self, predictor: Any, noise: Sites) -> Responses:
        """Of `observed`."""

    def observe(self, signal: jax.Array) -> dict[str, jax.Array]:
        """Inside a NumPyro model: add the likelihood, where nothing varies. Gives the noise."""
        noise = self.sample_noise(signal)
        answers = self.distribution(self.predictor(signal, noise, None), noise)
        numpyro.factor("responses", answers.log_prob(self.observed))
        return noise


class People(NamedTuple):
    """Participants' effects, and a name for each term."""

    grouping: Grouping
    terms: list[str]


class Answers(ABC):
    """The answers of some conditions.

    Attributes:
        table: The labels of each element, with its `condition` and what was `observed`.
        sums: For each element, the total of its answers: a count, a rate or a rating.
        totals: How many answers that is out of.
        variation: Whether participants and items have effects.
        kind: "counts", "rates", or the scale of judgements.
        measure: What an element's mean is: "share" or "rating".
        span: How far apart two such means can be.
    """

    source: str
    table: pd.DataFrame
    sums: np.ndarray
    totals: np.ndarray
    variation: Variation
    kind: str
    measure = "share"
    span = 1.0

    @property
    def conditions(self) -> list[str]:
        return self.table["condition"].unique().tolist()

    @property
    def counts(self) -> np.ndarray:
        """For each element, the answers that are its alone."""
        return self.totals

    @abstractmethod
    def within(self, conditions: Sequence[str]) -> "Answers":
        """Only those of these conditions."""

    @abstractmethod
    def task(self) -> Task: ...

    @abstractmethod
    def contrasts(self, condition: str) -> np.ndarray:
        """One condition's test items, as `people.directions` takes them."""

    @abstractmethod
    def people(self, directions: np.ndarray) -> People | None:
        """From [condition, direction, constraint] changes of the weights."""

    @abstractmethod
    def items(self) -> Grouping | None: ...

    @abstractmethod
    def expected(self, predictor: np.ndarray, noise: Sites) -> np.ndarray:
        """Each [draw, element] mean answer, from draws of the task's predictor and noise."""

    @abstractmethod
    def replicated(
        self, predictor: np.ndarray, noise: Sites, rng: np.random.Generator
    ) -> np.ndarray:
        """Likewise, new `sums`."""

    @abstractmethod
    def pointwise(self, predict: Predict) -> Pointwise:
        """From a way to the predictor and the noise."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """How much was observed, and a fingerprint of it."""

    @abstractmethod
    def sentences(self) -> list[str]:
        """For the methods: the response model and its priors."""


def direction_names(count: int) -> list[str]:
    return ["amount learned", *(f"generalisation {number}" for number in range(1, count))][:count]


def people_apart(rows: pd.DataFrame) -> pd.DataFrame:
    """A learner has one training, so a label that recurs in another condition is another person."""
    if "participant" not in rows or rows.groupby("participant")["condition"].nunique().max() == 1:
        return rows
    return rows.assign(participant=rows["condition"] + " " + rows["participant"])


def grouping_of(level: np.ndarray, loading: np.ndarray) -> Grouping:
    """Levels that no unit has cost next to nothing, and let like conditions share a compilation."""
    count = int(level.max()) + 1
    step = 1 << max(count.bit_length() - 3, 0)
    return Grouping(level.astype(np.int32), loading, levels=-(-count // step) * step)
