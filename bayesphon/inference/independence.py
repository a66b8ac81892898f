"""The fast path: Metropolis chains whose proposals are independent, so that many are evaluated at once (Tierney 1994).

The proposal is learned first, and then fixed, so the chains are exact. Its importance ratios also give the evidence.
"""

from dataclasses import replace
from functools import partial
from math import sqrt
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from scipy.special import logsumexp, softmax

from bayesphon import progress
from bayesphon.inference.diagnostics import check
from bayesphon.inference.flow import Flow
from bayesphon.inference.laplace import laplace_proposal
from bayesphon.inference.metric import Metric
from bayesphon.inference.mode import Optimum
from bayesphon.inference.pareto import tail_of
from bayesphon.inference.quadratic import power
from bayesphon.inference.runs import Length, LogRatio, Run, Sample
from bayesphon.inference.space import Space, evaluate, log_densities
from bayesphon.model import Model

T = TypeVar("T")

NAME = "independence"
_FEW_PARAMETERS = 64  # the shape of more cannot be learned, so the mode's curvature must nearly do
_MOST_PARAMETERS = 400
_ROUNDS = 10
_ROUNDS_FOR_MANY = 2
_FIRST_ROUND = 768  # proposals
_LARGEST_ROUND = 6144
_TEACHING_SHARE = 0.15  # ratios are tempered until this share of a round counts
_GOOD = 0.55  # an efficiency is the share of proposals that count, once they are weighted
_LEAST_EFFICIENCY = 0.08  # below this NUTS is quicker
_HOPELESS = 0.02  # with many parameters
_PROGRESS = 1.15  # learning ends after two rounds that raise the efficiency by less
_THINNING = 0.8  # effective proposals for each draw that is kept
_LIGHT_THINNING = 2.0  # the same, where they cost next to nothing
_STUDENT_SHARES = (0.06, 0.25, 0.5)  # each attempt has heavier tails than the last
_LIGHT_STUDENT_SHARES = (0.25, 0.5, 0.75)
_EXTENSIONS = 4
_BLOCK = 4096  # proposals that are held at once
_BURN_IN = 16  # effective proposals before each chain's first draw


class _Learned(NamedTuple):
    flow: Flow
    efficiency: float


class _Points(NamedTuple):
    """Proposals, along the first axis."""

    x: np.ndarray
    log_density: np.ndarray
    log_ratio: np.ndarray
    sites: dict[str, np.ndarray]


class _Offers(NamedTuple):
    """Every proposal, whether it was accepted or not."""

    noise: np.ndarray
    log_ratio: np.ndarray


class _Walk(NamedTuple):
    kept: _Points  # as [chain, draw, ...]
    offers: _Offers
    accepted: int


def may_serve(space: Space) -> bool:
    """Whether a model is small enough for the fast path to be worth trying."""
    return space.size <= (_FEW_PARAMETERS if space.has_effects else _MOST_PARAMETERS)


def is_promising(space: Space) -> bool:
    return space.size <= _FEW_PARAMETERS


@np.errstate(all="ignore")  # far in the proposal's tails, models overflow
def sample_independently(
    model: Model, space: Space, optimum: Optimum, length: Length, rng: np.random.Generator
) -> Run | None:
    """Draws that pass the convergence checks and a Pareto-k check, or None."""
    shares = _LIGHT_STUDENT_SHARES if space.light else _STUDENT_SHARES
    flow, efficiency = _learn(space, Flow(laplace_proposal(space, optimum), shares[0]), rng)
    for share in shares:
        flow = replace(flow, student_share=share)
        if efficiency < _LEAST_EFFICIENCY:
            break
        stride = max(round((_LIGHT_THINNING if space.light else _THINNING) / efficiency), 1)
        outcome = _extend(model, space, flow, length, stride, rng)
        if isinstance(outcome, Run):
            return outcome
        efficiency = _efficiency(outcome.log_ratio)
        flow = flow.refined(outcome.noise.T, _tempered(outcome.log_ratio))
    return None


def _extend(
    model: Model, space: Space, flow: Flow, length: Length, stride: int, rng: np.random.Generator
) -> Run | _Offers:
    """Lengthen the chains until they pass. If they do not, return what was proposed, to learn from."""
    walks: list[_Walk] = []
    drawn = 0
    for _ in range(_EXTENSIONS + 1):
        more = min(length.least // 2 if walks else length.least, length.most - drawn)
        walks.append(_walk(space, flow, length.chains, more, stride, rng))
        drawn += more
        offers = _joined([walk.offers for walk in walks])
        efficiency = _efficiency(offers.log_ratio)
        tail = tail_of(offers.log_ratio)
        if not (tail.is_light and efficiency >= _LEAST_EFFICIENCY):
            break
        progress.advance("checking convergence")
        x, log_density, _, sites = _joined([walk.kept for walk in walks], axis=1)
        values = sites or {"coordinates": x}
        summary, failed = check(model, values, {"log density": log_density})
        if failed.empty:
            count = len(offers.log_ratio)
            evidence = LogRatio(float(logsumexp(offers.log_ratio) - np.log(count)), sqrt((1 / efficiency - 1) / count))
            figures = {"acceptance": sum(walk.accepted for walk in walks) / count, **tail.figures()}
            sample = Sample(space, _metric(x.reshape(-1, space.size)), x, log_density)
            return Run(NAME, sample, values, summary, figures, {}, partial(_known, evidence))
        if drawn >= length.most:
            break
    return offers


def _known(evidence: LogRatio, _: np.random.Generator) -> LogRatio:
    return evidence


def _learn(space: Space, flow: Flow, rng: np.random.Generator) -> _Learned:
    """Refine a flow until it is good, or stops improving. Returns the best."""
    best = _Learned(flow, 0.0)
    count = _FIRST_ROUND
    idle = 0
    for done in range(_ROUNDS if is_promising(space) else _ROUNDS_FOR_MANY):
        progress.advance("shaping the proposal")
        drawn = flow.sample(count, rng)
        log_ratios = _ratios(log_densities(space, drawn.x), drawn.log_density)
        efficiency = _efficiency(log_ratios)
        if efficiency <= (0 if is_promising(space) else _HOPELESS):
            break
        idle = idle + 1 if best.efficiency > _LEAST_EFFICIENCY and efficiency < _PROGRESS * best.efficiency else 0
        if efficiency > best.efficiency:
            best = _Learned(flow, efficiency)
        if (efficiency > _GOOD and tail_of(log_ratios).is_light) or idle == 2:
            return _Learned(flow, efficiency) if efficiency > _GOOD else best
        flow = flow.refined(drawn.noise, _tempered(log_ratios))
        if done:
            count = min(2 * count, _LARGEST_ROUND)
    return best


def _ratios(log_density: np.ndarray, log_proposed: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(log_density) & np.isfinite(log_proposed), log_density - log_proposed, -np.inf)


def _efficiency(log_ratios: np.ndarray) -> float:
    weights = softmax(log_ratios)
    return float(np.nan_to_num(1 / (weights @ weights) / len(weights)))


def _tempered(log_ratios: np.ndarray) -> np.ndarray:
    """Weights for a density between the proposal and the posterior, as near the latter as the draws can show."""
    wanted = _TEACHING_SHARE * np.isfinite(log_ratios).mean()
    while _efficiency(log_ratios) < wanted:
        log_ratios = 0.8 * log_ratios
    return softmax(log_ratios)


def _walk(space: Space, flow: Flow, chains: int, draws: int, stride: int, rng: np.random.Generator) -> _Walk:
    """Run the chains one after another, keeping every so many states."""
    steps = stride * (_BURN_IN + draws)  # of each chain
    total = steps * chains
    kept: list[_Points] = []
    offers = []
    accepted = 0
    here = None
    for step in np.array_split(np.arange(total) % steps, -(-total // _BLOCK)):
        progress.advance("sampling", len(kept) * len(step), total)
        drawn = flow.sample(len(step), rng)
        log_density, sites = evaluate(space, drawn.x)
        fresh = _Points(drawn.x, log_density, _ratios(log_density, drawn.log_density), sites)
        offers.append(_Offers(drawn.noise.T, fresh.log_ratio))
        points = _joined([here or _rows(fresh, [0]), fresh])
        states = _metropolis(points.log_ratio, step == 0, rng)
        accepted += int(np.count_nonzero(np.diff(states, prepend=0)))
        kept.append(_rows(points, states[(step >= stride * _BURN_IN) & (step % stride == 0)]))
        here = _rows(points, states[-1:])
    by_chain = jax.tree.map(lambda column: column.reshape(chains, draws, *column.shape[1:]), _joined(kept))
    return _Walk(by_chain, _joined(offers), accepted)


def _metropolis(log_ratios: np.ndarray, begins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which point a chain stands on after each step. It starts on point 0, and is offered the others in turn."""
    ratios = log_ratios.tolist()
    offers = np.where(begins, np.inf, log_ratios[1:] + rng.exponential(size=len(begins)))
    state = 0
    states = []
    for point, offer in enumerate(offers.tolist(), 1):
        if offer > ratios[state]:
            state = point
        states.append(state)
    return np.array(states)


def _rows(points: _Points, rows: np.ndarray | list[int]) -> _Points:
    return jax.tree.map(lambda column: column[rows], points)


def _joined(parts: list[T], axis: int = 0) -> T:
    return jax.tree.map(lambda *columns: np.concatenate(columns, axis), *parts)


def _metric(x: np.ndarray) -> Metric:
    sd = x.std(axis=0)
    return Metric.around(x.mean(axis=0), sd[:, None] * power(np.atleast_2d(np.corrcoef(x.T)), 0.5))
