"""The fast path: Metropolis chains whose proposals are independent (Tierney 1994).

Many proposals are therefore evaluated at once. The proposal is learned first, and then fixed, so
the chains are exact. Its importance ratios also give the evidence. An *efficiency* is the share of
proposals that count, once they are weighted.
"""

from dataclasses import replace
from functools import partial
from math import ceil, sqrt
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from scipy.special import logsumexp, softmax

from bayesphon.inference.diagnostics import check
from bayesphon.inference.evaluation import evaluate, log_densities
from bayesphon.inference.mcmc.clusters import Clusters
from bayesphon.inference.mcmc.flow import Flow
from bayesphon.inference.mcmc.laplace import laplace_proposal
from bayesphon.inference.metric import Metric
from bayesphon.inference.mode.descent import Optimum
from bayesphon.inference.pareto import tail_of
from bayesphon.inference.quadratic import power
from bayesphon.inference.runs import Length, LogRatio, Run, Sample
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model
from bayesphon.runtime import progress

T = TypeVar("T")

NAME = "independence"
_FEW_PARAMETERS = 64  # the shape of more cannot be learned, so the mode's curvature must nearly do
_MOST_PARAMETERS = 400
_LEAST_EFFICIENCY = 0.08  # below this NUTS is quicker

# Learning the proposal.
_ROUNDS = 10
_ROUNDS_FOR_MANY = 2
_FIRST_ROUND = 768  # proposals
_LARGEST_ROUND = 6144
_TEACHING_SHARE = 0.15  # ratios are tempered until this share of a round counts
_TEMPERING = 0.8  # the power that they are raised to each time
_GOOD = 0.55  # an efficiency at which learning may end
_HOPELESS = 0.02  # with many parameters
_PROGRESS = 1.15  # a round that raises the efficiency by a smaller factor is idle
_MOST_IDLE = 2  # learning ends after so many in a row

# Running the chains.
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
    log_ratio: np.ndarray  # of that density to the proposal's
    sites: dict[str, np.ndarray]


class _Offers(NamedTuple):
    """Every proposal, whether it was accepted or not."""

    noise: np.ndarray  # [proposal, coordinate]
    log_ratio: np.ndarray


class _Walk(NamedTuple):
    kept: _Points  # as [chain, draw, ...]
    offers: _Offers
    accepted: int


def may_serve(space: Space) -> bool:
    """Whether a model is small enough for the fast path to be worth trying."""
    return space.size <= (_FEW_PARAMETERS if space.has_effects else _MOST_PARAMETERS)


def is_promising(space: Space) -> bool:
    """Whether it is so small that the posterior's shape can be learned."""
    return space.size <= _FEW_PARAMETERS


@np.errstate(all="ignore")  # far in the proposal's tails, models overflow
def sample_independently(
    model: Model, space: Space, optimum: Optimum, length: Length, rng: np.random.Generator
) -> Run | None:
    """Draws that pass the convergence checks and a Pareto-k check, or None."""
    flow = Flow(laplace_proposal(space, optimum), _student_shares(space)[0])
    return sample_from(model, space, *_learn(space, flow, rng), length, rng)


@np.errstate(all="ignore")
def sample_from(
    model: Model,
    space: Space,
    flow: Flow | Clusters,
    efficiency: float,
    length: Length,
    rng: np.random.Generator,
) -> Run | None:
    """The same, from a proposal that has been learned."""
    thinning = _LIGHT_THINNING if space.light else _THINNING
    for share in _student_shares(space):
        if efficiency < _LEAST_EFFICIENCY:
            break
        flow = replace(flow, student_share=share)
        stride = max(round(thinning / efficiency), 1)
        outcome = _extend(model, space, flow, length, stride, rng)
        if isinstance(outcome, Run):
            return outcome
        efficiency = efficiency_of(outcome.log_ratio)
        flow = flow.refined(outcome.noise.T, _tempered(outcome.log_ratio))
    return None


def _student_shares(space: Space) -> tuple[float, ...]:
    return _LIGHT_STUDENT_SHARES if space.light else _STUDENT_SHARES


def _extend(
    model: Model,
    space: Space,
    flow: Flow | Clusters,
    length: Length,
    stride: int,
    rng: np.random.Generator,
) -> Run | _Offers:
    """Lengthen the chains until they pass. If they do not, return the offers, to learn from."""
    walks: list[_Walk] = []
    drawn = 0
    for _ in range(_EXTENSIONS + 1):
        wanted = length.least // 2 if walks else length.least
        more = min(wanted, length.most - drawn)
        walks.append(_walk(space, flow, length.chains, more, stride, rng))
        drawn += more
        offers = _joined([walk.offers for walk in walks])
        efficiency = efficiency_of(offers.log_ratio)
        tail = tail_of(offers.log_ratio)
        if not (tail.is_light and efficiency >= _LEAST_EFFICIENCY):
            break

        progress.advance("checking convergence")
        kept = _joined([walk.kept for walk in walks], axis=1)
        values = kept.sites or {"coordinates": kept.x}
        summary, failed = check(model, values, {"log density": kept.log_density})
        if failed.empty:
            accepted = sum(walk.accepted for walk in walks)
            figures = {"acceptance": accepted / len(offers.log_ratio), **tail.figures()}
            metric = _metric(kept.x.reshape(-1, space.size))
            sample = Sample(space, metric, kept.x, kept.log_density)
            evidence = partial(_known, log_mean_ratio(offers.log_ratio))
            return Run(NAME, sample, values, summary, figures, statistics={}, log_evidence=evidence)
        if drawn >= length.most:
            break
    return offers


def log_mean_ratio(log_ratios: np.ndarray) -> LogRatio:
    """The log evidence, by importance sampling."""
    count = len(log_ratios)
    value = logsumexp(log_ratios) - np.log(count)
    relative_variance = 1 / efficiency_of(log_ratios) - 1  # of the ratios
    return LogRatio(float(value), sqrt(relative_variance / count))


def _known(evidence: LogRatio, _: np.random.Generator) -> LogRatio:
    """A `Run.log_evidence` that has nothing left to draw."""
    return evidence


def _learn(space: Space, flow: Flow, rng: np.random.Generator) -> _Learned:
    """Refine a flow until it is good, or stops improving. Returns the best."""
    rounds = _ROUNDS if is_promising(space) else _ROUNDS_FOR_MANY
    hopeless = 0 if is_promising(space) else _HOPELESS
    best = _Learned(flow, 0.0)
    count = _FIRST_ROUND
    idle = 0
    for done in range(rounds):
        progress.advance("shaping the proposal")
        drawn = flow.sample(count, rng)
        log_ratios = log_ratios_of(log_densities(space, drawn.x), drawn.log_density)
        efficiency = efficiency_of(log_ratios)
        if efficiency <= hopeless:
            break

        usable = best.efficiency > _LEAST_EFFICIENCY
        stalled = efficiency < _PROGRESS * best.efficiency
        idle = idle + 1 if usable and stalled else 0
        latest = _Learned(flow, efficiency)
        if efficiency > best.efficiency:
            best = latest
        good = efficiency > _GOOD
        if good and tail_of(log_ratios).is_light:
            return latest
        if idle == _MOST_IDLE:
            return latest if good else best

        flow = flow.refined(drawn.noise, _tempered(log_ratios))
        if done > 0:
            count = min(2 * count, _LARGEST_ROUND)
    return best


def log_ratios_of(log_density: np.ndarray, log_proposed: np.ndarray) -> np.ndarray:
    """Log importance ratios. A point at which either density is not finite has no weight."""
    defined = np.isfinite(log_density) & np.isfinite(log_proposed)
    return np.where(defined, log_density - log_proposed, -np.inf)


def efficiency_of(log_ratios: np.ndarray) -> float:
    weights = softmax(log_ratios)
    effective = 1 / (weights @ weights)
    return float(np.nan_to_num(effective / len(weights)))


def _tempered(log_ratios: np.ndarray) -> np.ndarray:
    """Weights for a density on the way from proposal to posterior, as far as the draws can show."""
    wanted = _TEACHING_SHARE * np.isfinite(log_ratios).mean()
    while efficiency_of(log_ratios) < wanted:
        log_ratios = _TEMPERING * log_ratios
    return softmax(log_ratios)


def _walk(
    space: Space,
    flow: Flow | Clusters,
    chains: int,
    draws: int,
    stride: int,
    rng: np.random.Generator,
) -> _Walk:
    """Run the chains one after another, keeping one state in every `stride`."""
    burn_in = stride * _BURN_IN
    chain_length = burn_in + stride * draws
    total = chain_length * chains
    # Each step's number within its own chain. A block may run from one chain into the next.
    blocks = np.array_split(np.arange(total) % chain_length, ceil(total / _BLOCK))
    kept: list[_Points] = []
    offers = []
    accepted = 0
    here = None
    for done, steps in enumerate(blocks):
        progress.advance("sampling", done * len(steps), total)
        drawn = flow.sample(len(steps), rng)
        log_density, sites = evaluate(space, drawn.x)
        log_ratio = log_ratios_of(log_density, drawn.log_density)
        fresh = _Points(drawn.x, log_density, log_ratio, sites)
        offers.append(_Offers(drawn.noise.T, log_ratio))

        if here is None:
            here = _rows(fresh, [0])
        points = _joined([here, fresh])
        states = _metropolis(points.log_ratio, begins=steps == 0, rng=rng)
        accepted += int(np.count_nonzero(np.diff(states, prepend=0)))
        is_kept = (steps >= burn_in) & (steps % stride == 0)
        kept.append(_rows(points, states[is_kept]))
        here = _rows(points, states[-1:])

    def by_chain(column: np.ndarray) -> np.ndarray:
        return column.reshape(chains, draws, *column.shape[1:])

    return _Walk(jax.tree.map(by_chain, _joined(kept)), _joined(offers), accepted)


def _metropolis(log_ratios: np.ndarray, begins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which point a chain stands on after each step.

    It starts on point 0, and is offered the others in turn. Where a new chain `begins`, the offer
    is always taken.
    """
    # Minus the log of a uniform is exponential, so this is Metropolis's rule.
    bids = log_ratios[1:] + rng.exponential(size=len(begins))
    bids = np.where(begins, np.inf, bids)
    ratios = log_ratios.tolist()
    state = 0
    states = []
    for point, bid in enumerate(bids.tolist(), 1):
        if bid > ratios[state]:
            state = point
        states.append(state)
    return np.array(states)


def _rows(points: _Points, rows: np.ndarray | list[int]) -> _Points:
    return jax.tree.map(lambda column: column[rows], points)


def _joined(parts: list[T], axis: int = 0) -> T:
    return jax.tree.map(lambda *columns: np.concatenate(columns, axis), *parts)


def _metric(x: np.ndarray) -> Metric:
    """The metric with the mean and covariance of [draw, coordinate] points."""
    correlation = np.atleast_2d(np.corrcoef(x.T))
    root = x.std(axis=0)[:, None] * power(correlation, 0.5)
    return Metric.around(x.mean(axis=0), root)
