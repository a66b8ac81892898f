"""Converged draws from any NumPyro model, by the quickest sampler that passes the checks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import jax
import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.errors import ConvergenceError, InputError, check_choice
from bayesphon.inference.basins import find_basins
from bayesphon.inference.bridging import MAX_ERROR
from bayesphon.inference.chains import Chains, worker_count
from bayesphon.inference.evidence import Evidence
from bayesphon.inference.extending import sample_by_nuts
from bayesphon.inference.independence import is_promising, may_serve, sample_independently
from bayesphon.inference.mode import check_seed
from bayesphon.inference.probing import build_space, lay_out, observations_of, with_walls
from bayesphon.inference.reweighting import evidence_ratio, marginal_density
from bayesphon.inference.runs import Length, LogRatio, Run
from bayesphon.inference.space import evaluate, prior_draws
from bayesphon.model import Model, as_argument, as_model, float64

if TYPE_CHECKING:
    from xarray import DataTree

MAX_DRAWS = 16_000
SAMPLERS = ("auto", "nuts")
_PRIOR_DRAWS = 1000


class Sampling(TypedDict, total=False):
    """The options of `sample`, which every analysis passes on."""

    seed: int
    chains: int
    draws: int | None
    max_draws: int
    sampler: str


@dataclass(frozen=True, eq=False)
class Posterior:
    """Converged draws from a model's posterior.

    Attributes:
        values: Each reported site as a [chain, draw, ...] array.
        summary: A row for each parameter, with `mean`, `sd`, `low`, `high`, `r_hat` and `ess`.
    """

    model: Model
    values: dict[str, np.ndarray]
    summary: pd.DataFrame
    _run: Run
    _seed: int
    _max_draws: int

    def __repr__(self) -> str:
        return self.summary.drop(columns="site").to_string(index=False, float_format="{:.3f}".format)

    def draws(self, site: str) -> np.ndarray:
        """One site, with the chains end to end."""
        return self.values[site].reshape(-1, *self.values[site].shape[2:])

    @property
    def sampler(self) -> str:
        """Which ran: "independence" (the fast path), "hmc" or "nuts"."""
        return self._run.sampler

    def diagnostics(self) -> dict[str, Any]:
        """The sampler and its checks. No kept draw diverged: `restarts` counts the runs discarded for that."""
        chains, draws = self._run.sample.log_density.shape
        return {
            "sampler": self.sampler,
            "chains": chains,
            "draws": draws,
            "max_r_hat": float(self.summary["r_hat"].max()),
            "min_ess": float(self.summary["ess"].min()),
            "divergences": 0,
            "restarts": 0,
            **self._run.figures,
        }

    @float64
    def evidence(self) -> Evidence:
        """The log marginal likelihood, with its Monte Carlo error.

        If the error is above half a nat, longer chains are run for it.
        """
        if not self._run.sample.space.proper:
            raise InputError(
                "A flat prior gives no evidence: its height is arbitrary. Give every sigma a finite value."
            )
        progress.advance("weighing the evidence")
        observations = self.model.observations or observations_of(self._run.sample.space.fn)
        value, error = self._run.log_evidence(np.random.default_rng([self._seed, 1]))
        if error <= MAX_ERROR:
            return Evidence(value, error, observations)
        chains, draws = self._run.sample.log_density.shape
        if draws < self._max_draws and not self._run.sample.space.has_effects:  # those had longer annealing instead
            more = min(3 * draws, self._max_draws)
            options = Sampling(seed=self._seed, chains=chains, draws=more, max_draws=self._max_draws, sampler="nuts")
            return sample(self.model, **options).evidence()
        raise ConvergenceError(
            f"The evidence could not be estimated to within {MAX_ERROR} nats from {draws:,} draws a chain: the "
            "posterior is too far from normal. Use tighter priors, or allow more draws (--max-draws)."
        )

    @float64
    def evidence_ratio(self, other: Model) -> LogRatio:
        """The log Bayes factor of a model with the same parameters over this one, by reweighting these draws.

        Its error is infinite if they cannot stand in for that model's own.
        """
        return evidence_ratio(self._run.sample, build_space(other, for_sampling=True))

    @float64
    def log_density_at(self, site: str, index: int, value: float) -> LogRatio:
        """The marginal density of one element of a site that keeps its own scale, such as a weight at 0.

        Its error is infinite if the value lies too far from the draws.
        """
        start = next(one.start for one in self._run.sample.space.sites if one.name == site)
        return marginal_density(self._run.sample, start + index, value)

    @float64
    def prior(self) -> dict[str, np.ndarray]:
        """Draws of each reported site from the prior, as one chain. A flat prior has none."""
        if not self._run.sample.space.proper:
            return {}
        keys = np.random.default_rng([self._seed, 2]).integers(2**32, size=(_PRIOR_DRAWS, 2), dtype=np.uint32)
        fn = self._run.sample.space.fn if self.model.prior is None else as_argument(self.model.prior)
        return {name: value[None] for name, value in jax.device_get(prior_draws(fn, keys)).items()}

    def to_datatree(self) -> "DataTree":
        """The groups `posterior`, `prior` and `sample_stats`, labelled for ArviZ."""
        with ThreadPoolExecutor(1) as pool:
            prior = pool.submit(self.prior)
            from arviz_base import from_dict  # slow to import, and MAP fits do without it

        log_density = self._run.sample.log_density
        stats = {"lp": log_density, "diverging": np.zeros(log_density.shape, bool), **self._run.statistics}
        groups = {"posterior": self.values, "prior": prior.result(), "sample_stats": stats}
        return from_dict(
            {name: group for name, group in groups.items() if group},
            dims={name: list(axes) for name, axes in self.model.dims.items()},
            coords={name: list(labels) for name, labels in self.model.coords.items()},
        )


@float64
def sample(
    model: Model | Callable[[], Any],
    *,
    seed: int = 0,
    chains: int = 4,
    draws: int | None = None,
    max_draws: int = MAX_DRAWS,
    sampler: str = "auto",
) -> Posterior:
    """Sample a NumPyro model's posterior until R-hat <= 1.01, ESS >= 400 and no draw diverged.

    Args:
        model: A NumPyro function of no arguments, or a `Model`.
        seed: The same seed gives the same draws.
        chains: At least 2.
        draws: The least number to keep from each chain. By default 1,000, or 500 from 40 parameters up.
        max_draws: The most that a chain may be extended to.
        sampler: "auto" tries independence Metropolis, which must also pass a Pareto-k check; then on large models
            Hamiltonian Monte Carlo of a fixed length; and then NUTS. All are exact. "nuts" is always NUTS.

    Raises:
        ConvergenceError: The checks still fail at `max_draws`, or divergences outlast ten shortenings of the step.
    """
    model = as_model(model)
    check_choice("sampler", sampler, SAMPLERS)
    if chains < 2 or (draws is not None and draws < 100):
        raise InputError("Convergence can be checked only with at least 2 chains of at least 100 draws.")
    rng = np.random.default_rng(check_seed(seed))
    with ThreadPoolExecutor(worker_count(chains)) as pool:
        space = lay_out(model, for_sampling=True)
        compiling = pool.submit(evaluate, space, space.start()[None])
        space = with_walls(space)
        least = draws or min(1000 if space.size < 40 else 500, max_draws)
        length = Length(chains, least, max(max_draws, least))
        state = Chains(space, chains, rng, pool)
        try_fast = sampler == "auto" and may_serve(space)
        if not (try_fast and is_promising(space)):
            state.prepare()
        basins = find_basins(model, space, rng)
        compiling.result()
        run = None
        if try_fast and len(basins) == 1:
            run = sample_independently(model, space, basins[0].optimum, length, rng)
        run = run or sample_by_nuts(model, state, basins, length, only=sampler == "nuts")
    return Posterior(model, run.values, run.summary, run, seed, max_draws)
