"""Hamiltonian sampling that goes on until it has converged, or fails."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.errors import ConvergenceError, listing
from bayesphon.inference.basins import Basin
from bayesphon.inference.bridging import NutsSample, bridge
from bayesphon.inference.chains import Chains, join
from bayesphon.inference.diagnostics import MAX_R_HAT, MIN_ESS, check
from bayesphon.inference.nuts import BLOCK, MAX_DEPTH, Draws
from bayesphon.inference.runs import Length, Run
from bayesphon.inference.space import Space, site_values
from bayesphon.model import Model

MAX_RESTARTS = 10  # each shortens the step by `_SHRINK`; past this, trajectories would outgrow NUTS's tree
_SHRINK = 0.6
_POOR_ESS_SHARE = 0.08  # with fewer effective draws than this, fixed trajectories give way to NUTS
_WATCHED_SHARE = 0.02  # the chains must agree on how long they stay in each mode that has this share of the draws


class _Attempt(NamedTuple):
    draws: Draws
    values: dict[str, np.ndarray]
    summary: pd.DataFrame | None  # None after a divergence, when the draws are not to be kept


def sample_by_nuts(model: Model, state: Chains, basins: list[Basin], length: Length, *, only: bool) -> Run:
    """After a divergence the draws are discarded, and the step is shortened.

    Unless it must be `only` NUTS, trajectories of a fixed length are tried on a large model that is about normal.
    """
    space = state.space
    state.start(basins)
    state.warm_up(may_fix_span=not (only or space.light))
    for restarts in range(MAX_RESTARTS + 1):
        kept, values, summary = _extend(model, state, length)
        if summary is not None:
            return _finished(state, kept, values, summary, restarts)
        state.set_step_size(state.step_size * _SHRINK)
    raise ConvergenceError(
        f"Sampling still diverges after the step was shortened {MAX_RESTARTS} times, most at extreme values of "
        f"{listing(_suspects(model, space, kept))}. Give these tighter priors, or write a hierarchical prior as "
        "mean + scale * z with z standard normal."
    )


def _finished(state: Chains, kept: Draws, values: dict[str, np.ndarray], summary: pd.DataFrame, restarts: int) -> Run:
    mode = state.nearest_mode(kept.x)
    sample = NutsSample(state.space, state.metric, kept.x, kept.log_density, kept.score, mode, state.step_size)
    figures = {
        "restarts": restarts,
        "mean_steps": float(kept.n_steps.mean()),
        "step_size": state.step_size,
    }
    statistics = {"energy": kept.energy, "n_steps": kept.n_steps}
    if not state.span:
        statistics["tree_depth"] = kept.tree_depth
        figures["mean_tree_depth"] = float(kept.tree_depth.mean())
        figures["at_max_tree_depth"] = int(np.sum(kept.tree_depth >= MAX_DEPTH))
    return Run("hmc" if state.span else "nuts", sample, values, summary, figures, statistics, partial(bridge, sample))


def _extend(model: Model, state: Chains, length: Length) -> _Attempt:
    """Draw until the checks pass, or a trajectory diverges."""
    space = state.space
    parts: list[Draws] = []
    total = 0
    goal = length.least
    stride = 1
    # With many effects, long chains are thinned as they grow, which bounds the memory and the time to check them.
    most_kept = 2 * length.least if space.has_many_effects else np.inf
    while True:
        while goal > most_kept * stride:
            parts = [_every(join(parts), 0, 2)]
            stride *= 2
        while total < goal:
            fresh = state.run(min(2 * BLOCK, goal - total), "sampling", done=total, total=goal)
            if fresh.diverging.any():
                return _Attempt(join([*parts, fresh]), {}, None)
            parts.append(_every(fresh, -total % stride, stride))
            total += fresh.x.shape[1]
        progress.advance("checking convergence")
        parts = [join(parts)]
        x = parts[0].x
        flat = site_values(space, x.reshape(-1, space.size)) or {"coordinates": x.reshape(-1, space.size)}
        values = {name: value.reshape(*x.shape[:2], *value.shape[1:]) for name, value in flat.items()}
        summary, failed = check(model, values, _watched(state, parts[0]))
        if failed.empty:
            return _Attempt(parts[0], values, summary)
        if state.span and (failed["ess"].min() < _POOR_ESS_SHARE * x.shape[0] * x.shape[1] or total >= length.most):
            state.warm_up(may_fix_span=False)
            return _extend(model, state, length)
        if total >= length.most:
            raise ConvergenceError(
                f"Sampling had not converged after {total:,} draws a chain. {listing(failed['parameter'])} reached "
                f"R-hat {failed['r_hat'].max():.3f} and ESS {failed['ess'].min():.0f}, where at most {MAX_R_HAT} and "
                f"at least {MIN_ESS} are needed. Give these tighter priors, remove constraints that duplicate "
                "others, or allow more draws (--max-draws, or max_draws= in Python)."
            )
        goal = min(int(total * np.clip(1.1 * MIN_ESS / np.fmax(failed["ess"].min(), 1), 1.25, 2)), length.most)


def _watched(state: Chains, draws: Draws) -> dict[str, np.ndarray]:
    """Parameters can look alike in two modes, so the chains must agree on the log density and on the mode too."""
    mode = state.nearest_mode(draws.x)
    visited = np.flatnonzero(np.bincount(mode.ravel()) > _WATCHED_SHARE * mode.size)
    return {"log density": draws.log_density} | {f"time in mode {n + 1}": 1.0 * (mode == n) for n in visited}


def _every(draws: Draws, first: int, stride: int) -> Draws:
    return Draws(*(np.ascontiguousarray(column[:, first::stride]) for column in draws))


def _suspects(model: Model, space: Space, draws: Draws) -> list[str]:
    """The parameters that are furthest from their usual values where trajectories diverged."""
    x = draws.x.reshape(-1, space.size)
    shift = np.abs(x[draws.diverging.ravel()].mean(axis=0) - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)
    return np.array(space.labels(model))[np.argsort(-shift)[:3]].tolist()
