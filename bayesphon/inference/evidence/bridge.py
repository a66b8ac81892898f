"""Evidence by bridge sampling (Meng and Wong 1996), with its error (Frühwirth-Schnatter 2004).

No proposal matches thousands of effects closely. Where the match is too poor, the effects are
carried between the proposal and the posterior by annealing, in both directions, and the bridge
joins those paths (Bennett 1976; Neal 2001).
"""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit, logsumexp

from bayesphon.inference.diagnostics import effective_draws
from bayesphon.inference.evaluation import log_densities
from bayesphon.inference.evidence.proposal import Frame, Mixture, fit_mixture
from bayesphon.inference.metric import Metric, effects_given_dense
from bayesphon.inference.runs import LogRatio, Sample, random_keys, spaced
from bayesphon.inference.space import Space, energy
from bayesphon.runtime import progress
from bayesphon.runtime.compiling import compiled
from bayesphon.runtime.threads import in_chunks

MAX_ERROR = 0.5  # in nats; past this the error estimate itself cannot be trusted
_PRECISE = 0.1
_WORTH_ANNEALING = 0.2
_ANNEALING_STEPS = (100, 400, 1600)
_PATHS = 300  # in each direction
_PATHS_AT_ONCE = 4  # few, so that each call is short and the cores share the work evenly
_PROPOSALS_PER_DRAW = 2
_BLOCK = 1000  # proposals that are held at once
_MOST_ITERATIONS = 1000
_CONVERGED = 1e-10  # the iteration stops once the estimate changes by no more nats
_SETTLED = 1e-6  # and has failed if its last change is as large as this

_PERSISTENCE = 0.8  # the share of its momentum that a path keeps from step to step


@dataclass(frozen=True)
class NutsSample(Sample):
    """With what NUTS knows of its draws besides."""

    score: np.ndarray  # [chain, draw, coordinate]: the log density's gradient, whitened
    mode: np.ndarray  # [chain, draw]: the mode that each draw lies around
    step_size: float


def bridge(sample: NutsSample, rng: np.random.Generator) -> LogRatio:
    """The log evidence.

    One half of each chain shapes the proposal, and the other is bridged. If that is imprecise,
    they also swap.
    """
    middle = sample.mode.shape[1] // 2
    first = slice(middle)
    second = slice(middle, None)
    proposal = _shape(sample, first)
    best = _direct(sample, proposal, second, rng)
    if _PRECISE <= best.error < 2 * MAX_ERROR:
        swapped = _direct(sample, _shape(sample, second), first, rng)
        best = _average(best, swapped)
    if not sample.space.has_effects:
        return best
    for steps in _ANNEALING_STEPS:
        if best.error < _WORTH_ANNEALING:
            break
        progress.advance(f"weighing the evidence, in {steps} steps")
        best = _annealed(sample, proposal, second, steps, rng)
    return best


def _average(one: LogRatio, other: LogRatio) -> LogRatio:
    """The mean of two estimates. Its error is at least half of their disagreement."""
    joint_error = float(np.hypot(one.error, other.error))
    disagreement = abs(one.value - other.value)
    return LogRatio((one.value + other.value) / 2, max(joint_error, disagreement) / 2)


@dataclass(frozen=True)
class _Proposal:
    """A mixture for the dense coordinates. Given those, effects are standard under `metric`."""

    mixture: Mixture
    metric: Metric

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        dense = self.metric.dense
        effects = len(self.metric.scale)
        x = np.pad(self.mixture.sample(count, rng), ((0, 0), (0, effects)))
        if effects:
            z = self.metric.whitened(x)
            z[:, dense:] = rng.standard_normal((count, effects))
            x[:, dense:] = self.metric.position(z)[:, dense:]
        return x

    def log_density(self, x: np.ndarray) -> np.ndarray:
        effects = self.metric.whitened(x)[:, self.metric.dense :]
        return self.without_exponent(x) - np.sum(effects**2, axis=1) / 2

    def without_exponent(self, x: np.ndarray) -> np.ndarray:
        """The log density, less the part that depends on the effects."""
        height = -np.log(self.metric.scale * np.sqrt(2 * np.pi)).sum()
        return self.mixture.log_density(x[:, : self.metric.dense]) + height


def _shape(sample: NutsSample, part: slice) -> _Proposal:
    """Fit a proposal to a part of each chain."""
    space = sample.space
    dense = space.dense
    x = sample.x[:, part]
    score = sample.score[:, part]
    z = sample.metric.whitened(x)
    mean = z.mean(axis=(0, 1))
    given = effects_given_dense(z - mean, score, dense)
    metric = sample.metric.after(given._replace(centre=given.centre + mean))
    frame = Frame(space.lower[:dense], space.upper[:dense], metric.root)
    # Draws go in order of time, so that the last quarter can test a fit to the others.
    dense_x = _by_time(x[..., :dense])
    dense_score = _by_time(given.pulled_back(score)[..., :dense])
    mode = _by_time(sample.mode[:, part])
    return _Proposal(fit_mixture(frame, dense_x, dense_score, mode), metric)


def _by_time(array: np.ndarray) -> np.ndarray:
    """[chain, draw, ...] as one series: each chain's first draw, then each one's second, ..."""
    return np.concatenate(array.swapaxes(0, 1))


def _direct(
    sample: NutsSample, proposal: _Proposal, part: slice, rng: np.random.Generator
) -> LogRatio:
    """The bridge between a part of each chain and draws from the proposal."""
    proposed = np.array([proposal.log_density(chain) for chain in sample.x[:, part]])
    at_draws = sample.log_density[:, part] - proposed
    at_proposals = []
    for _ in range(0, _PROPOSALS_PER_DRAW * at_draws.size, _BLOCK):
        x = proposal.sample(_BLOCK, rng)
        at_proposals.append(log_densities(sample.space, x) - proposal.log_density(x))
    return _join(at_draws, np.concatenate(at_proposals))


def _annealed(
    sample: NutsSample, proposal: _Proposal, part: slice, steps: int, rng: np.random.Generator
) -> LogRatio:
    """The bridge between paths from a part of each chain and paths from the proposal."""
    draws = sample.x[:, part]
    chains, length, size = draws.shape
    work_of = partial(annealing_work, sample.space, proposal.metric, sample.step_size, steps)

    def log_ratios(x: np.ndarray, forward: bool) -> np.ndarray:
        keys = random_keys(len(x), rng)
        work = in_chunks(partial(work_of, forward), x, keys, size=_PATHS_AT_ONCE)
        work = np.where(np.isnan(work), np.inf, work)
        return (-work if forward else work) - proposal.without_exponent(x)

    chosen = spaced(ceil(_PATHS / chains), length)
    at_draws = log_ratios(draws[:, chosen].reshape(-1, size), forward=False)
    at_proposals = log_ratios(proposal.sample(_PATHS, rng), forward=True)
    return _join(at_draws.reshape(chains, -1), at_proposals)


def _join(at_draws: np.ndarray, at_proposals: np.ndarray) -> LogRatio:
    """The bridge, from logs of posterior over proposal.

    `at_draws` has those at the posterior's [chain, draw], and `at_proposals` at the proposal's.
    """
    odds = np.log(at_draws.size / at_proposals.size)
    estimate = float(np.median(at_draws))
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(_MOST_ITERATIONS):
            # The optimal bridge, written as each point's chance of belonging to the other sample.
            up = -np.logaddexp(0, estimate - odds - at_proposals)
            down = -np.logaddexp(0, at_draws + odds - estimate)
            change = logsumexp(up) - logsumexp(down)
            estimate += change
            if not abs(change) > _CONVERGED:  # or is undefined
                break
        from_proposals = expit(at_proposals + odds - estimate)
        from_draws = expit(estimate - odds - at_draws)
        variance = _relative_variance(from_proposals) / at_proposals.size
        variance += _relative_variance(from_draws) / effective_draws(from_draws)
    if np.isfinite(variance) and abs(change) < _SETTLED:
        return LogRatio(float(estimate), float(np.sqrt(variance)))
    return LogRatio.failed()


def _relative_variance(values: np.ndarray) -> float:
    return values.var() / values.mean() ** 2


class _Path(NamedTuple):
    """Whitened effects, and by how much the posterior's energy there exceeds a normal's."""

    z: jax.Array
    momentum: jax.Array
    excess: jax.Array
    gradient: jax.Array  # of the excess
    work: jax.Array  # so far


@compiled
def annealing_work(
    space: Space,
    metric: Metric,
    step: float,
    steps: int,
    forward: bool,
    xs: jax.Array,
    keys: jax.Array,
) -> jax.Array:
    """For each start in `xs`, the energy gained while its effects' density is changed.

    Going `forward`, that is from the proposal's, a standard normal under `metric`, to the
    posterior's. Each step keeps volume and can be reversed, so nothing need be rejected: its error
    is counted as work.
    """
    dense = space.dense

    def posterior_share(i: int) -> jax.Array:
        """How much of the excess energy counts after so many steps."""
        return jnp.where(forward, i / steps, 1 - i / steps)

    def anneal(start: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, key = start
        effects = metric.whitened(x)[dense:]
        mean = x[dense:] - metric.scale * effects

        @jax.value_and_grad
        def excess_at(z: jax.Array) -> jax.Array:
            moved = x.at[dense:].set(mean + metric.scale * z)
            return energy(space, moved) - z @ z / 2

        def noise(i: int) -> jax.Array:
            return jax.random.normal(jax.random.fold_in(key, i), effects.shape)

        def advance(i: int, path: _Path) -> _Path:
            before = posterior_share(i)
            after = posterior_share(i + 1)
            fresh = np.sqrt(1 - _PERSISTENCE**2) * noise(i + 1)
            stirred = _PERSISTENCE * path.momentum + fresh
            kicked = stirred - step / 2 * before * path.gradient
            # Under the standard normal alone, the motion is an exact rotation.
            cos = jnp.cos(step)
            sin = jnp.sin(step)
            z = cos * path.z + sin * kicked
            turned = cos * kicked - sin * path.z
            excess, gradient = excess_at(z)
            momentum = turned - step / 2 * after * gradient
            old = _normal_energy(path.z, stirred) + before * path.excess
            new = _normal_energy(z, momentum) + after * excess
            return _Path(z, momentum, excess, gradient, path.work + new - old)

        first = _Path(effects, noise(0), *excess_at(effects), work=jnp.zeros(()))
        return jax.lax.fori_loop(0, steps, advance, first).work

    return jax.lax.map(anneal, (xs, keys))


def _normal_energy(z: jax.Array, momentum: jax.Array) -> jax.Array:
    """The Hamiltonian under a standard normal."""
    return (z @ z + momentum @ momentum) / 2
