"""Priors as users write them, before they meet a grammar."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import numpyro.distributions as dist
import pandas as pd

from bayesphon.errors import InputError
from bayesphon.kit.distributions import WeightNormal, as_weight_normal, unwrap

# What `describe` says of a parameter that the model samples, and of one that is an array.
INFERRED = "inferred"
VARIOUS = "various"


def normal(mu: Any = 0.0, sigma: Any = 10.0, *, allow_negative: bool = False) -> dist.Distribution:
    """The usual prior on a weight: a normal, truncated at 0.

    Args:
        mu: Its mean before truncation, which is the preferred weight.
        sigma: Its standard deviation before truncation. An infinite sigma is no prior at all.
        allow_negative: Do not truncate.

    Returns:
        A NumPyro distribution, with the attributes `mu`, `sigma` and `low`. Give it as the prior
        on all weights, or in a mapping from constraint names.

    Example:
        >>> bp.Priors({"*Coda": bp.normal(5, 2), "Max": bp.normal(0, 1, allow_negative=True)})
        *Coda: Normal(mu 5, sigma 2), at least 0
        Max: Normal(mu 0, sigma 1)
    """
    prior = WeightNormal(mu, sigma, None if allow_negative else 0.0)
    check_normal(prior, "The prior")
    return prior


def is_known(value: Any) -> bool:
    """Whether it has its numbers now, unlike a value that a model samples or computes."""
    return not isinstance(value, jax.core.Tracer)


def check_normal(prior: WeightNormal, place: str) -> None:
    """Refuse parameters that are known now and make no distribution."""
    if is_known(prior.sigma) and not np.all(np.asarray(prior.sigma) > 0):
        raise InputError(
            f"{place}: sigma is {prior.sigma}, but a standard deviation must be above 0. "
            "To hold a weight at mu, use a small sigma such as 0.001."
        )
    if is_known(prior.mu) and not np.all(np.isfinite(prior.mu)):
        raise InputError(f"{place}: mu is {prior.mu}. Give a finite number.")


def describe(prior: dist.Distribution) -> str:
    """A distribution in a few words."""
    if gaussian := as_weight_normal(prior):
        bound = "" if gaussian.low is None else f", at least {_figure(gaussian.low, 'g')}"
        if gaussian.flat:
            return f"flat{bound}"
        return f"Normal(mu {_figure(gaussian.mu)}, sigma {_figure(gaussian.sigma)}){bound}"
    base = unwrap(prior)
    values = {name: vars(base).get(name) for name in base.arg_constraints}
    shown = [f"{name} {_figure(value)}" for name, value in values.items() if value is not None]
    return f"{type(base).__name__}({', '.join(shown)})"


def _figure(value: Any, style: str = ".4g") -> str:
    if not is_known(value):
        return INFERRED
    distinct = np.unique(value)
    return format(float(distinct[0]), style) if len(distinct) == 1 else VARIOUS


@dataclass(frozen=True, eq=False, repr=False)
class NativePrior:
    """Normals around the weights of a fitted grammar, as `native_prior` gives them."""

    names: list[str]
    draws: np.ndarray  # [draw, constraint]; one draw if the grammar was not sampled
    around: WeightNormal  # each weight's prior, but for its mu
    default: dist.Distribution  # for the constraints that the grammar lacks
    source: str  # what it was fitted to
    family: str

    def __repr__(self) -> str:
        return describe(self.around).replace("mu 0", f"mu from the grammar fitted to {self.source}")


class Priors(Mapping[str, dist.Distribution]):
    """A mapping from constraint names to priors. Print it to see them.

    Attributes:
        default: The prior for the constraints that are not named, or None for the analysis's own.
        places: Where in its file each name stands, for messages.
    """

    def __init__(
        self,
        named: Mapping[str, dist.Distribution],
        default: dist.Distribution | None = None,
        places: Mapping[str, str] | None = None,
    ) -> None:
        self._named = dict(named)
        self.default = default
        self.places = dict(places or {})

    def __getitem__(self, name: str) -> dist.Distribution:
        return self._named[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        lines = [f"{name}: {describe(prior)}" for name, prior in self.items()]
        if self.default is not None:
            lines.append(f"any other: {describe(self.default)}")
        return "\n".join(lines)

    def to_frame(self) -> pd.DataFrame:
        """A table with the columns of a priors file: `constraint`, `mu` and `sigma`."""
        rows = []
        for name, prior in self.items():
            gaussian = as_weight_normal(prior)
            if gaussian is None:
                raise InputError(
                    f"The prior on '{name}' is not a normal, and a priors file holds only normals."
                )
            rows.append((name, float(gaussian.mu), float(gaussian.sigma)))
        return pd.DataFrame(rows, columns=["constraint", "mu", "sigma"])
