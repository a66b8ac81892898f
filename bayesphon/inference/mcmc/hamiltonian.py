"""Hamiltonian sampling that goes on until it has converged, or fails."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import ConvergenceError, listing, parameter_name
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS, check
from bayesphon.inference.evaluation import site_values
from bayesphon.inference.evidence.bridge import NutsSample, bridge
from bayesphon.inference.mcmc.chains import Chains, join
from bayesphon.inference.mcmc.nuts import BLOCK, MAX_DEPTH, Draws
from bayesphon.inference.mode.basins import Basin
from bayesphon.inference.runs import Length, Run
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model
from bayesphon.runtime import progress

# Each restart shortens the step by `_SHRINK`. With more, trajectories would outgrow NUTS's tree.
MAX_RESTARTS = 10
_SHRINK = 0.6
_POOR_ESS_SHARE = 0.08  # with fewer effective draws than this, fixed trajectories give way to NUTS
_WATCHED_SHARE = 0.02  # chains must agree on their time in each mode with this share of the draws
_ESS_MARGIN = 1.1  # an extension aims for this many times the ESS that is needed
_LEAST_GROWTH = 1.25  # of the chains' length, in one extension
_MOST_GROWTH = 2
_SUSPECTS = 3  # parameters that are named if divergences do not stop


class _Attempt(NamedTuple):
    draws: Draws
    values: dict[str, np.ndarray]
    summary: pd.DataFrame | None  # None after a divergence, when the draws are not to be kept


def sample_by_nuts(
    model: Model, chains: Chains, basins: list[Basin], length: Length, *, only: bool
) -> Run:
    """Converged draws. After a divergence the draws are discarded, and the step is shortened.

    Unless it must be `only` NUTS, trajectories of a fixed length are tried on a large model that
    is about normal.
    """
    space = chains.space
    chains.start(basins)
    chains.warm_up(may_fix_span=not (only or space.light))
    for restarts in range(MAX_RESTARTS + 1):
        kept, values, summary = _extend(model, chains, length)
        if summary is not None:
            return _finished(chains, kept, values, summary, restarts)
        chains.set_step_size(chains.step_size * _SHRINK)
    suspects = map(parameter_name, _suspects(model, space, kept))
    raise ConvergenceError(
        f"Sampling still diverges after the step was shortened {MAX_RESTARTS} times, most at "
        f"extreme values of {listing(suspects)}. Give these tighter priors, "
        "or write a hierarchical prior as mean + scale * z with z standard normal."
    )


def _finished(
    chains: Chains, kept: Draws, values: dict[str, np.ndarray], summary: pd.DataFrame, restarts: int
) -> Run:
    sample = NutsSample(
        space=chains.space,
        metric=chains.metric,
        x=kept.x,
        log_density=kept.log_density,
        score=kept.score,
        mode=chains.nearest_mode(kept.x),
        step_size=chains.step_size,
    )
    figures = {
        "restarts": restarts,
        "mean_steps": float(kept.n_steps.mean()),
        "step_size": chains.step_size,
    }
    statistics = {"energy": kept.energy, "n_steps": kept.n_steps}
    sampler = "hmc" if chains.span else "nuts"
    if sampler == "nuts":
        statistics["tree_depth"] = kept.tree_depth
        figures["mean_tree_depth"] = float(kept.tree_depth.mean())
        figures["at_max_tree_depth"] = int(np.sum(kept.tree_depth >= MAX_DEPTH))
    return Run(sampler, sample, values, summary, figures, statistics, partial(bridge, sample))


def _extend(model: Model, chains: Chains, length: Length) -> _Attempt:
    """Draw until the checks pass, or a trajectory diverges."""
    space = chains.space
    parts: list[Draws] = []
    total = 0  # each chain's draws so far, kept or not
    goal = length.least
    stride = 1  # one draw in so many is kept
    # With many effects, long chains are thinned as they grow, which bounds the memory and the time
    # to check them.
    most_kept = 2 * length.least if space.has_many_effects else np.inf
    while True:
        while goal > most_kept * stride:
            parts = [_thinned(join(parts), first=0, stride=2)]
            stride *= 2
        while total < goal:
            iterations = min(2 * BLOCK, goal - total)
            fresh = chains.run(iterations, "sampling", done=total, total=goal)
            if fresh.diverging.any():
                return _Attempt(join([*parts, fresh]), values={}, summary=None)
            parts.append(_thinned(fresh, first=-total % stride, stride=stride))
            total += fresh.x.shape[1]

        progress.advance("checking convergence")
        kept = join(parts)
        parts = [kept]
        values = _values(space, kept.x)
        summary, failed = check(model, values, _watched(chains, kept))
        if failed.empty:
            return _Attempt(kept, values, summary)

        least_ess = failed["ess"].min()
        chain_count, kept_count = kept.log_density.shape
        mixes_poorly = least_ess < _POOR_ESS_SHARE * chain_count * kept_count
        exhausted = total >= length.most
        if chains.span and (mixes_poorly or exhausted):
            chains.warm_up(may_fix_span=False)
            return _extend(model, chains, length)
        if exhausted:
            raise _not_converged(failed, total)
        growth = _ESS_MARGIN * MIN_ESS / np.fmax(least_ess, 1)
        growth = np.clip(growth, _LEAST_GROWTH, _MOST_GROWTH)
        goal = min(int(total * growth), length.most)
        del kept  # so that thinning frees it


def _not_converged(failed: pd.DataFrame, total: int) -> ConvergenceError:
    names = map(parameter_name, failed["parameter"])
    return ConvergenceError(
        f"Sampling had not converged after {total:,} draws a chain. "
        f"{listing(names)} reached R-hat {failed['r_hat'].max():.3f} and ESS "
        f"{failed['ess'].min():.0f}, where at most {MAX_R_HAT} and at least {MIN_ESS} are needed. "
        "Give these tighter priors, remove constraints that duplicate others, or allow more draws "
        "(--max-draws, or max_draws= in Python)."
    )


def _values(space: Space, x: np.ndarray) -> dict[str, np.ndarray]:
    """The reported sites as [chain, draw, ...], or the coordinates if there are none."""
    chains, draws, size = x.shape
    points = x.reshape(-1, size)
    flat = site_values(space, points) or {"coordinates": points}
    return {name: value.reshape(chains, draws, *value.shape[1:]) for name, value in flat.items()}


def _watched(chains: Chains, draws: Draws) -> dict[str, np.ndarray]:
    """The log density and the mode, on which chains must agree too: two modes can look alike."""
    mode = chains.nearest_mode(draws.x)
    visits = np.bincount(mode.ravel())
    watched = {"log density": draws.log_density}
    for number in np.flatnonzero(visits > _WATCHED_SHARE * mode.size):
        watched[f"time in mode {number + 1}"] = (mode == number).astype(float)
    return watched


def _thinned(draws: Draws, first: int, stride: int) -> Draws:
    return Draws(*(np.ascontiguousarray(column[:, first::stride]) for column in draws))


def _suspects(model: Model, space: Space, draws: Draws) -> list[str]:
    """The parameters that are furthest from their usual values where trajectories diverged."""
    x = draws.x.reshape(-1, space.size)
    diverged = x[draws.diverging.ravel()]
    shift = np.abs(diverged.mean(axis=0) - x.mean(axis=0))
    shift /= x.std(axis=0) + 1e-300  # a coordinate may never have moved
    furthest = np.argsort(-shift)[:_SUSPECTS]
    return np.array(space.labels(model))[furthest].tolist()
