"""Sampling that goes on until it has converged, or fails."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import jax
import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.errors import ConvergenceError, InputError, listing
from bayesphon.inference.bridging import MAX_ERROR, LogRatio, Sample, bridge
from bayesphon.inference.chains import Chains, join, worker_count
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS, summarise, unconverged
from bayesphon.inference.evidence import Evidence
from bayesphon.inference.mode import check_seed, search
from bayesphon.inference.nuts import BLOCK, Draws
from bayesphon.inference.reweighting import evidence_ratio, marginal_density
from bayesphon.inference.space import Space, build_space, evaluate, observed_values, prior_draws
from bayesphon.model import Model, as_argument, as_model, fingerprint, float64

if TYPE_CHECKING:
    from xarray import DataTree

MAX_DRAWS = 16_000
MAX_RESTARTS = 10  # each shortens the step by `_SHRINK`; past this, trajectories would outgrow NUTS's tree
_SHRINK = 0.6
_TARGET = 0.85
_TARGET_WITH_EFFECTS = 0.78  # many effects keep the steps short by their number alone, and not by any sharp curve
_PRIOR_DRAWS = 1000
_SMALL_SITE = 30
_MANY_PARAMETERS = 200


class Sampling(TypedDict, total=False):
    """The options of `sample`, which every analysis passes on."""

    seed: int
    chains: int
    draws: int | None
    max_draws: int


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
    _sample: Sample
    _seed: int
    _max_draws: int

    def __repr__(self) -> str:
        return self.summary.drop(columns="site").to_string(index=False, float_format="{:.3f}".format)

    def draws(self, site: str) -> np.ndarray:
        """One site, with the chains end to end."""
        return self.values[site].reshape(-1, *self.values[site].shape[2:])

    def diagnostics(self) -> dict[str, float]:
        chains, draws = self._sample.draws.log_density.shape
        return {
            "chains": chains,
            "draws": draws,
            "divergences": int(self._sample.draws.diverging.sum()),
            "max_r_hat": float(self.summary["r_hat"].max()),
            "min_ess": float(self.summary["ess"].min()),
        }

    @float64
    def evidence(self) -> Evidence:
        """The log marginal likelihood, by bridge sampling, with its Monte Carlo error.

        If the error is above half a nat, longer chains are run for it.
        """
        if not self._sample.space.proper:
            raise InputError(
                "A flat prior gives no evidence: its height is arbitrary. Give every sigma a finite value."
            )
        progress.advance("weighing the evidence")
        observations = self.model.observations or fingerprint(
            *(np.asarray(value) for value in observed_values(self._sample.space, self._sample.draws.x[0, 0]).values())
        )
        value, error = bridge(self._sample, np.random.default_rng([self._seed, 1]))
        chains, draws = self._sample.mode.shape
        if error <= MAX_ERROR:
            return Evidence(value, error, observations)
        if draws < self._max_draws and not self._sample.space.has_effects:  # those had longer annealing instead
            more = min(3 * draws, self._max_draws)
            return sample(self.model, seed=self._seed, chains=chains, draws=more, max_draws=self._max_draws).evidence()
        raise ConvergenceError(
            f"The evidence could not be estimated to within {MAX_ERROR} nats from {draws:,} draws a chain: the "
            "posterior is too far from normal. Use tighter priors, or allow more draws (--max-draws)."
        )

    @float64
    def evidence_ratio(self, other: Model) -> LogRatio:
        """The log Bayes factor of a model with the same parameters over this one, by reweighting these draws.

        Its error is infinite if they cannot stand in for that model's own.
        """
        return evidence_ratio(self._sample, build_space(other, for_sampling=True))

    @float64
    def log_density_at(self, site: str, index: int, value: float) -> LogRatio:
        """The marginal density of one element of a site that keeps its own scale, such as a weight at 0.

        Its error is infinite if the value lies too far from the draws.
        """
        start = next(one.start for one in self._sample.space.sites if one.name == site)
        return marginal_density(self._sample, start + index, value)

    @float64
    def prior(self) -> dict[str, np.ndarray]:
        """Draws of each reported site from the prior, as one chain. A flat prior has none."""
        if not self._sample.space.proper:
            return {}
        keys = np.random.default_rng([self._seed, 2]).integers(2**32, size=(_PRIOR_DRAWS, 2), dtype=np.uint32)
        fn = self._sample.space.fn if self.model.prior is None else as_argument(self.model.prior)
        return {name: value[None] for name, value in jax.device_get(prior_draws(fn, keys)).items()}

    def to_datatree(self) -> "DataTree":
        """The groups `posterior`, `prior` and `sample_stats`, labelled for ArviZ."""
        from arviz_base import from_dict  # slow to import, and MAP fits do without it

        draws = self._sample.draws
        stats = {"lp": draws.log_density, "diverging": draws.diverging, "n_steps": draws.n_steps}
        groups = {"posterior": self.values, "prior": self.prior(), "sample_stats": stats}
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
) -> Posterior:
    """Sample a NumPyro model's posterior with NUTS, until R-hat <= 1.01, ESS >= 400 and no draw diverged.

    Args:
        model: A NumPyro function of no arguments, or a `Model`.
        seed: The same seed gives the same draws.
        chains: At least 2.
        draws: The least number to keep from each chain. By default 1,000, or 500 from 40 parameters up.
        max_draws: The most that a chain may be extended to.

    Raises:
        ConvergenceError: The checks still fail at `max_draws`, or divergences outlast ten shortenings of the step.
    """
    model = as_model(model)
    if chains < 2 or (draws is not None and draws < 100):
        raise InputError("Convergence can be checked only with at least 2 chains of at least 100 draws.")
    rng = np.random.default_rng(check_seed(seed))
    space = build_space(model, for_sampling=True)
    least = draws or min(1000 if space.size < 40 else 500, max_draws)
    with ThreadPoolExecutor(worker_count(chains)) as pool:
        state = Chains(space, chains, rng, pool)
        compiled = pool.submit(evaluate, space, space.start()[None])
        state.start(search(model, space, rng, rough=space.proper))
        compiled.result()
        state.warm_up(_TARGET_WITH_EFFECTS if space.size > _MANY_PARAMETERS and space.has_effects else _TARGET)
        for _ in range(MAX_RESTARTS + 1):
            kept, values, summary = _extend(model, space, state, least, max(max_draws, least))
            if summary is not None:
                converged = Sample(space, state.metric, kept, state.nearest_mode(kept.x), state.step_size)
                return Posterior(model, values, summary, converged, seed, max_draws)
            state.set_step_size(state.step_size * _SHRINK)
    raise ConvergenceError(
        f"Sampling still diverges after the step was shortened {MAX_RESTARTS} times, most at extreme values of "
        f"{listing(_suspects(model, space, kept))}. Give these tighter priors, or write a hierarchical prior as "
        "mean + scale * z with z standard normal."
    )


def _extend(
    model: Model, space: Space, state: Chains, least: int, most: int
) -> tuple[Draws, dict[str, np.ndarray], pd.DataFrame | None]:
    """Draw until the checks pass. After a divergence there is no summary, and the draws are not to be kept."""
    parts: list[Draws] = []
    total = 0
    goal = least
    stride = 1
    # With many effects, long chains are thinned as they grow, which bounds the memory and the time to check them.
    most_kept = 2 * least if space.has_effects and space.size > _MANY_PARAMETERS else np.inf
    while True:
        while goal > most_kept * stride:
            parts = [_every(join(parts), 0, 2)]
            stride *= 2
        while total < goal:
            fresh = state.run(min(5 * BLOCK, goal - total), "sampling", done=total, total=goal)
            if fresh.diverging.any():
                return join([*parts, fresh]), {}, None
            parts.append(_every(fresh, -total % stride, stride))
            total += fresh.x.shape[1]
        progress.advance("checking convergence")
        parts = [join(parts)]
        x = parts[0].x
        flat = evaluate(space, x.reshape(-1, space.size)) or {"coordinates": x.reshape(-1, space.size)}
        values = {name: value.reshape(*x.shape[:2], *value.shape[1:]) for name, value in flat.items()}
        summary = _checked(model, values)
        failed = unconverged(summary)
        if failed.empty:
            return parts[0], values, summary
        if total >= most:
            raise ConvergenceError(
                f"Sampling had not converged after {total:,} draws a chain. {listing(failed['parameter'])} reached "
                f"R-hat {failed['r_hat'].max():.3f} and ESS {failed['ess'].min():.0f}, where at most {MAX_R_HAT} and "
                f"at least {MIN_ESS} are needed. Give these tighter priors, remove constraints that duplicate "
                "others, or allow more draws (--max-draws, or max_draws= in Python)."
            )
        goal = min(int(total * np.clip(1.1 * MIN_ESS / np.fmax(failed["ess"].min(), 1), 1.25, 2)), most)


def _every(draws: Draws, first: int, stride: int) -> Draws:
    return Draws(*(np.ascontiguousarray(column[:, first::stride]) for column in draws))


def _checked(model: Model, values: dict[str, np.ndarray]) -> pd.DataFrame:
    """The summary of every site; or only of the small ones if those already fail, since they mix slowest."""
    small = {name: value for name, value in values.items() if value[0, 0].size < _SMALL_SITE}
    if 0 < len(small) < len(values):
        summary = summarise(model, small)
        if not unconverged(summary).empty:
            return summary
    return summarise(model, values)


def _suspects(model: Model, space: Space, draws: Draws) -> list[str]:
    """The parameters that are furthest from their usual values where trajectories diverged."""
    x = draws.x.reshape(-1, space.size)
    shift = np.abs(x[draws.diverging.ravel()].mean(axis=0) - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)
    return np.array(space.labels(model))[np.argsort(-shift)[:3]].tolist()
