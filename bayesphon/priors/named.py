"""Priors as users write them, before they meet a grammar."""

from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import numpyro.distributions as dist
import pandas as pd

from bayesphon.distributions import WeightNormal, as_weight_normal, unwrap
from bayesphon.errors import InputError


def normal(mu: Any = 0.0, sigma: Any = 10.0, *, allow_negative: bool = False) -> dist.Distribution:
    """The usual prior on a weight: a normal with mean `mu` and standard deviation `sigma`, truncated at 0.

    An infinite sigma is no prior at all. With `allow_negative` there is no truncation.
    """
    prior = WeightNormal(mu, sigma, None if allow_negative else 0.0)
    check_normal(prior, "The prior")
    return prior


def check_normal(prior: WeightNormal, place: str) -> None:
    """Refuse parameters that are known now and make no distribution."""
    if not isinstance(prior.sigma, jax.core.Tracer) and not np.all(np.asarray(prior.sigma) > 0):
        raise InputError(
            f"{place}: sigma is {prior.sigma}, but a standard deviation must be above 0. "
            "To hold a weight at mu, use a small sigma such as 0.001."
        )
    if not isinstance(prior.mu, jax.core.Tracer) and not np.all(np.isfinite(prior.mu)):
        raise InputError(f"{place}: mu is {prior.mu}. Give a finite number.")


def describe(prior: dist.Distribution) -> str:
    """A distribution on one weight, in a few words."""
    if gaussian := as_weight_normal(prior):
        bound = "" if gaussian.low is None else f", at least {float(gaussian.low):g}"
        if np.isinf(gaussian.sigma):
            return f"flat{bound}"
        return f"Normal(mu {float(gaussian.mu):.4g}, sigma {float(gaussian.sigma):.4g}){bound}"
    base = unwrap(prior)
    values = {name: getattr(base, name, None) for name in base.arg_constraints}
    shown = [
        f"{name} {float(value):.4g}" for name, value in values.items() if value is not None and np.shape(value) == ()
    ]
    return f"{type(base).__name__}({', '.join(shown)})"


class Priors(Mapping[str, dist.Distribution]):
    """Priors by constraint name, with a `default` for the constraints that are not named."""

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
        rest = [] if self.default is None else [f"any other: {describe(self.default)}"]
        return "\n".join([f"{name}: {describe(prior)}" for name, prior in self.items()] + rest)

    def to_frame(self) -> pd.DataFrame:
        """The columns of a priors file: `constraint`, `mu` and `sigma`."""
        rows = []
        for name, prior in self.items():
            gaussian = as_weight_normal(prior)
            if gaussian is None:
                raise InputError(f"The prior on '{name}' is not a normal, and a priors file holds only normals.")
            rows.append((name, float(gaussian.mu), float(gaussian.sigma)))
        return pd.DataFrame(rows, columns=["constraint", "mu", "sigma"])
