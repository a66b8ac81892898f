"""What a sampler hands over once its draws have passed the checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesphon.inference.metric import Metric
from bayesphon.inference.space import Space


class LogRatio(NamedTuple):
    """A log of a probability or a ratio, and its standard error."""

    value: float
    error: float  # infinite if the estimate failed

    @classmethod
    def failed(cls) -> "LogRatio":
        return cls(0.0, np.inf)


class Length(NamedTuple):
    """How many chains there are, and how many draws each must and may have."""

    chains: int
    least: int
    most: int


@dataclass(frozen=True)
class Sample:
    """Draws in a space's coordinates, with a metric in which they are roughly standard normal."""

    space: Space
    metric: Metric
    x: np.ndarray  # [chain, draw, coordinate]
    log_density: np.ndarray  # [chain, draw]


class Run(NamedTuple):
    """A sampler's draws and checks, and its way to the evidence."""

    sampler: str
    sample: Sample
    values: dict[str, np.ndarray]  # each reported site, as [chain, draw, ...]
    summary: pd.DataFrame
    figures: dict[str, Any]  # the sampler's own diagnostics
    statistics: dict[str, np.ndarray]  # for each [chain, draw], under ArviZ's names
    log_evidence: Callable[[np.random.Generator], LogRatio]


def random_keys(count: int, rng: np.random.Generator) -> np.ndarray:
    """JAX keys, along the first axis."""
    return rng.integers(2**32, size=(count, 2), dtype=np.uint32)


def spaced(count: int, length: int) -> np.ndarray:
    """So many evenly spaced places along a chain, or all if it is shorter."""
    return np.linspace(0, length - 1, min(count, length)).astype(int)
