"""Converged draws from any NumPyro model, by the quickest sampler that passes the checks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import jax
import numpy as np
import pandas as pd

from bayesphon.errors import ConvergenceError, InputError, check_choice
from bayesphon.inference.evaluation import evaluate, log_priors, prior_draws
from bayesphon.inference.evidence.bridge import MAX_ERROR
from bayesphon.inference.evidence.ranking import Evidence
from bayesphon.inference.evidence.reweighting import evidence_ratio, marginal_density
from bayesphon.inference.mcmc.chains import Chains, worker_count
from bayesphon.inference.mcmc.hamiltonian import sample_by_nuts
from bayesphon.inference.mcmc.independence import (
    is_promising,
    may_serve,
    sample_from,
    sample_independently,
)
from bayesphon.inference.mcmc.tempering import (
    FOR_CHAINS,
    MOST_PARAMETERS,
    evidence_by_tempering,
    learn_by_tempering,
)
from bayesphon.inference.mode.basins import find_basins
from bayesphon.inference.mode.search import check_seed
from bayesphon.inference.probe import (
    build_space,
    lay_out,
    observations_of,
    with_intervals,
    with_walls,
)
from bayesphon.inference.runs import Length, LogRatio, Run, random_keys
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model, as_argument, as_model
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64

if TYPE_CHECKING:
    from xarray import DataTree

MAX_DRAWS = 16_000
SAMPLERS = ("auto", "nuts")
_DRAWS = 1000  # a chain, by default
_MANY_PARAMETERS = 40
_DRAWS_FOR_MANY = 500
_LEAST_CHAINS = 2
_LEAST_DRAWS = 100
_LENGTHENING = 3  # chains are this many times as long when run again for the evidence
_PRIOR_DRAWS = 1000
# Joined to the seed, so that these have random streams of their own.
_EVIDENCE_STREAM = 1
_PRIOR_STREAM = 2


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
        model: The `Model` that was sampled.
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
        table = self.summary.drop(columns="site")
        return table.to_string(index=False, float_format="{:.3f}".format)

    @property
    def _space(self) -> Space:
        return self._run.sample.space

    def draws(self, site: str) -> np.ndarray:
        """One site as a [draw, ...] array, with the chains end to end."""
        value = self.values[site]
        return value.reshape(-1, *value.shape[2:])

    @property
    def sampler(self) -> str:
        """Which ran: "independence" (the fast path), "hmc" or "nuts"."""
        return self._run.sampler

    def diagnostics(self) -> dict[str, Any]:
        """The sampler and its checks, as a dict.

        It has `sampler`, `chains`, `draws` (of each), `max_r_hat`, `min_ess`, `restarts`, and the
        sampler's own figures. No kept draw diverged: `restarts` counts the runs discarded for that.
        """
        chains, draws = self._run.sample.log_density.shape
        return {
            "sampler": self.sampler,
            "chains": chains,
            "draws": draws,
            "max_r_hat": float(self.summary["r_hat"].max()),
            "min_ess": float(self.summary["ess"].min()),
            "restarts": 0,
            **self._run.figures,
        }

    @float64
    def evidence(self) -> Evidence:
        """An `Evidence`: the log marginal likelihood, with its Monte Carlo error.

        If the error is above half a nat, longer chains are run for it.
        """
        if not self._space.proper:
            raise InputError(
                "A flat prior gives no evidence: its height is arbitrary. Give every sigma a "
                "finite value."
            )
        progress.advance("weighing the evidence")
        observations = self.model.observations or observations_of(self._space.fn)
        rng = np.random.default_rng([self._seed, _EVIDENCE_STREAM])
        value, error = self._run.log_evidence(rng)
        if error <= MAX_ERROR:
            return Evidence(value, error, observations)

        chains, draws = self._run.sample.log_density.shape
        # A model with effects has had longer annealing instead.
        if draws < self._max_draws and not self._space.has_effects:
            longer = sample(
                self.model,
                seed=self._seed,
                chains=chains,
                draws=min(_LENGTHENING * draws, self._max_draws),
                max_draws=self._max_draws,
                sampler="nuts",
            )
            return longer.evidence()
        raise ConvergenceError(
            f"The evidence could not be estimated to within {MAX_ERROR} nats from {draws:,} draws "
            "a chain: the posterior is too far from normal. Use tighter priors, or allow more "
            "draws (--max-draws)."
        )

    @float64
    def evidence_ratio(self, other: Model) -> LogRatio:
        """The log Bayes factor, over this model, of another with the same parameters.

        It comes from reweighting these draws, as a `value` and its `error`. The error is infinite
        if they cannot stand in for that model's own.
        """
        return evidence_ratio(self._run.sample, build_space(other, for_sampling=True))

    @float64
    def log_density_at(self, site: str, index: int, value: float) -> LogRatio:
        """The log marginal density of one element of a site, such as a weight at 0.

        The site must keep its own scale. The result is a `value` and its `error`, which is
        infinite if the point lies too far from the draws.
        """
        start = next(one.start for one in self._space.sites if one.name == site)
        return marginal_density(self._run.sample, start + index, value)

    @float64
    def prior(self) -> dict[str, np.ndarray]:
        """Draws of each reported site from the prior, as one chain. A flat prior has none."""
        if not self._space.proper:
            return {}
        rng = np.random.default_rng([self._seed, _PRIOR_STREAM])
        keys = random_keys(_PRIOR_DRAWS, rng)
        fn = self._space.fn if self.model.prior is None else as_argument(self.model.prior)
        draws = jax.device_get(prior_draws(fn, keys))
        return {name: value[None] for name, value in draws.items()}

    @float64
    def log_prior(self) -> dict[str, np.ndarray]:
        """Each parameter's log prior density, as [chain, draw]. Effects are left out."""
        xs = self._run.sample.x
        found = log_priors(self._space, xs.reshape(-1, xs.shape[-1]))
        names = {name: name if name[1:] in found else name.removeprefix("_") for name in found}
        return {names[name]: values.reshape(xs.shape[:2]) for name, values in found.items()}

    def points(self, step: int = 1) -> tuple[Space, np.ndarray]:
        """The sampler's coordinates, and every so many draws in them with the chains end to end."""
        xs = self._run.sample.x[:, ::step]
        return self._space, xs.reshape(-1, xs.shape[-1])

    def to_datatree(self) -> "DataTree":
        """The groups `posterior`, `prior`, `log_prior` and `sample_stats`, labelled for ArviZ."""
        with ThreadPoolExecutor(2) as pool:
            prior, log_prior = pool.submit(self.prior), pool.submit(self.log_prior)
            from arviz_base import from_dict  # slow to import, and MAP fits do without it
            from xarray import Dataset

        log_density = self._run.sample.log_density
        diverging = np.zeros(log_density.shape, bool)
        stats = {"lp": log_density, "diverging": diverging, **self._run.statistics}
        groups = {"posterior": self.values, "prior": prior.result(), "sample_stats": stats}
        tree = from_dict(
            {name: _for_xarray(group) for name, group in groups.items() if group},
            dims=_for_xarray({name: list(axes) for name, axes in self.model.dims.items()}),
            coords={name: list(labels) for name, labels in self.model.coords.items()},
        )
        axes = {axis: tree["posterior"][axis].to_numpy() for axis in ("chain", "draw")}
        densities = _for_xarray(log_prior.result())
        tree["log_prior"] = Dataset(
            {name: (tuple(axes), one) for name, one in densities.items()}, axes
        )
        return tree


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
        draws: The least number to keep from each chain. By default 1,000, or 500 from 40
            parameters up.
        max_draws: The most that a chain may be extended to.
        sampler: "auto" tries independence Metropolis, which must also pass a Pareto-k check; then
            on large models Hamiltonian Monte Carlo of a fixed length; and then NUTS. All are
            exact. "nuts" is always NUTS.

    Returns:
        A `Posterior`, with each site's draws in `values` and a row for each parameter in
        `summary`. It also gives `diagnostics()`, `evidence()` and `to_datatree()`.

    Raises:
        ConvergenceError: The checks still fail at `max_draws`, or divergences outlast ten
            shortenings of the step.

    Example:
        How often a coda is deleted, if it was in 6 tokens of 8:

        >>> import numpyro
        >>> import numpyro.distributions as dist
        >>> def deletion():
        ...     rate = numpyro.sample("rate", dist.Beta(1, 1))
        ...     numpyro.sample("deleted", dist.Binomial(8, rate), obs=6)
        >>> posterior = bp.sample(deletion)
        >>> round(float(posterior.draws("rate").mean()), 1)
        0.7
    """
    model = as_model(model)
    check_choice("sampler", sampler, SAMPLERS)
    shortest = max_draws if draws is None else draws  # `max_draws` caps only the default
    if chains < _LEAST_CHAINS or shortest < _LEAST_DRAWS:
        raise InputError(
            f"Convergence can be checked only with at least {_LEAST_CHAINS} chains of at least "
            f"{_LEAST_DRAWS} draws."
        )
    rng = np.random.default_rng(check_seed(seed))
    space = lay_out(model, for_sampling=True)
    length = _length(space, chains, draws, max_draws)
    run = None
    if _may_temper(model, space, sampler):
        boxed = with_intervals(space)
        for enough in FOR_CHAINS:
            learned = learn_by_tempering(boxed, rng, enough)
            if learned is None or (run := sample_from(model, boxed, *learned, length, rng)):
                break
    if run is None:
        run = _from_modes(model, space, length, sampler, rng)
    return Posterior(model, run.values, run.summary, run, seed, max_draws)


@float64
def quick_evidence(
    model: Model, near: Posterior | None = None, **options: Unpack[Sampling]
) -> Evidence | None:
    """A rugged model's evidence without its chains; or None if it needs them.

    `near` is the posterior of a model with the same parameters, to start from.
    """
    if not model.rugged:
        return None
    space = with_intervals(lay_out(model, for_sampling=True))
    if not _may_temper(model, space, options.get("sampler", "auto")):
        return None
    start = None
    if near is not None and near._space.has_coordinates_of(space):
        start = near._run.sample.x.reshape(-1, space.size)
    rng = np.random.default_rng([check_seed(options.get("seed", 0)), _EVIDENCE_STREAM])
    value, error = evidence_by_tempering(space, rng, start)
    if not np.isfinite(error):
        return None
    return Evidence(value, error, model.observations or observations_of(space.fn))


def _may_temper(model: Model, space: Space, sampler: str) -> bool:
    return model.rugged and sampler == "auto" and space.size <= MOST_PARAMETERS


def _from_modes(
    model: Model, space: Space, length: Length, sampler: str, rng: np.random.Generator
) -> Run:
    """By the independence sampler around a single mode, or else by Hamiltonian dynamics."""
    with ThreadPoolExecutor(worker_count(length.chains)) as pool:
        # Batches are compiled in the background, while the walls and modes are found.
        compiling = pool.submit(evaluate, space, space.start()[None])
        space = with_walls(space)
        nuts_chains = Chains(space, length.chains, rng, pool)
        try_fast = sampler == "auto" and may_serve(space)
        if not (try_fast and is_promising(space)):
            nuts_chains.prepare()
        basins = find_basins(model, space, rng)
        compiling.result()

        run = None
        if try_fast and len(basins) == 1:
            run = sample_independently(model, space, basins[0].optimum, length, rng)
        return run or sample_by_nuts(model, nuts_chains, basins, length, only=sampler == "nuts")


def _length(space: Space, chains: int, draws: int | None, max_draws: int) -> Length:
    if draws is None:
        usual = _DRAWS if space.size < _MANY_PARAMETERS else _DRAWS_FOR_MANY
        draws = min(usual, max_draws)
    return Length(chains, least=draws, most=max(max_draws, draws))


def _for_xarray(sites: dict[str, Any]) -> dict[str, Any]:
    """NumPyro's `scope` puts a slash in a name, which a tree would take for a path."""
    return {name.replace("/", "."): value for name, value in sites.items()}
