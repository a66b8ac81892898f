"""Evidence by bridge sampling (Meng and Wong 1996), with its error (Frühwirth-Schnatter 2004).

No proposal matches thousands of effects closely. Where the match is too poor, the effects are carried between the
proposal and the posterior by annealing, in both directions, and the bridge joins those paths (Bennett 1976; Neal 2001).
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit, logsumexp

from bayesphon import progress
from bayesphon.compiling import compiled
from bayesphon.inference.diagnostics import effective_draws
from bayesphon.inference.metric import Metric, effects_given_dense
from bayesphon.inference.proposal import Frame, Mixture, fit_mixture
from bayesphon.inference.runs import LogRatio, Sample
from bayesphon.inference.space import Space, energy, log_densities
from bayesphon.threads import in_chunks

MAX_ERROR = 0.5  # in nats; past this the error estimate itself cannot be trusted
_PRECISE = 0.1
_WORTH_ANNEALING = 0.2
_ANNEALING_STEPS = (100, 400, 1600)
_PATHS = 300  # in each direction
_PATHS_AT_ONCE = 4  # few, so that each call is short and the cores share the work evenly
_PERSISTENCE = 0.8  # the share of its momentum that a path keeps from step to step
_BLOCK = 1000  # proposals that are held at once


@dataclass(frozen=True)
class NutsSample(Sample):
    """With what NUTS knows of its draws besides."""

    score: np.ndarray
    mode: np.ndarray  # [chain, draw]: the mode that each draw lies around
    step_size: float


def bridge(sample: NutsSample, rng: np.random.Generator) -> LogRatio:
    """The log evidence.

    One half of each chain shapes the proposal, and the other is bridged. If that is imprecise, they also swap.
    """
    middle = sample.mode.shape[1] // 2
    first = slice(middle)
    second = slice(middle, None)
    proposal = _shape(sample, first)
    best = _direct(sample, proposal, second, rng)
    if _PRECISE <= best.error < 2 * MAX_ERROR:
        other = _direct(sample, _shape(sample, second), first, rng)
        error = max(float(np.hypot(best.error, other.error)), abs(best.value - other.value)) / 2
        best = LogRatio((best.value + other.value) / 2, error)
    for steps in _ANNEALING_STEPS if sample.space.has_effects else ():
        if best.error < _WORTH_ANNEALING:
            break
        progress.advance(f"weighing the evidence, in {steps} steps")
        best = _annealed(sample, proposal, second, steps, rng)
    return best


@dataclass(frozen=True)
class _Proposal:
    """A mixture for the dense coordinates. Given those, the effects are standard normals under `metric`."""

    dense: Mixture
    metric: Metric

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        dense = self.dense.sample(count, rng)
        x = np.pad(dense, ((0, 0), (0, len(self.metric.scale))))
        if len(self.metric.scale):
            z = self.metric.whitened(x)
            z[:, dense.shape[1] :] = rng.standard_normal((count, len(self.metric.scale)))
            x[:, dense.shape[1] :] = self.metric.position(z)[:, dense.shape[1] :]
        return x

    def log_density(self, x: np.ndarray) -> np.ndarray:
        effects = self.metric.whitened(x)[:, len(self.metric.root) :]
        return self.without_exponent(x) - np.sum(effects**2, axis=1) / 2

    def without_exponent(self, x: np.ndarray) -> np.ndarray:
        """The log density, less the part that depends on the effects."""
        height = -np.log(self.metric.scale * np.sqrt(2 * np.pi)).sum()
        return self.dense.log_density(x[:, : len(self.metric.root)]) + height


def _shape(sample: NutsSample, part: slice) -> _Proposal:
    dense = sample.space.dense
    x = sample.x[:, part]
    score = sample.score[:, part]
    z = sample.metric.whitened(x)
    mean = z.mean(axis=(0, 1))
    given = effects_given_dense(z - mean, score, dense)
    metric = sample.metric.after(given._replace(centre=given.centre + mean))
    frame = Frame(sample.space.lower[:dense], sample.space.upper[:dense], metric.root)
    # Draws go in order of time, so that the last quarter can test a fit to the others.
    arrays = x[..., :dense], given.pulled_back(score)[..., :dense], sample.mode[:, part]
    return _Proposal(fit_mixture(frame, *(np.concatenate(array.swapaxes(0, 1)) for array in arrays)), metric)


def _direct(sample: NutsSample, proposal: _Proposal, part: slice, rng: np.random.Generator) -> LogRatio:
    at_draws = sample.log_density[:, part] - np.array([proposal.log_density(x) for x in sample.x[:, part]])
    at_proposals = []
    for _ in range(0, 2 * at_draws.size, _BLOCK):
        y = proposal.sample(_BLOCK, rng)
        at_proposals.append(log_densities(sample.space, y) - proposal.log_density(y))
    return _join(at_draws, np.concatenate(at_proposals))


def _annealed(sample: NutsSample, proposal: _Proposal, part: slice, steps: int, rng: np.random.Generator) -> LogRatio:
    draws = sample.x[:, part]
    chains, length, size = draws.shape
    spaced = np.linspace(0, length - 1, min(-(-_PATHS // chains), length)).astype(int)

    def log_ratios(x: np.ndarray, forward: bool) -> np.ndarray:
        keys = rng.integers(2**32, size=(len(x), 2), dtype=np.uint32)
        settings = sample.space, proposal.metric, sample.step_size, steps, forward
        work = in_chunks(lambda *chunks: _work(*settings, *chunks), x, keys, size=_PATHS_AT_ONCE)
        work = np.where(np.isnan(work), np.inf, work)
        return (-work if forward else work) - proposal.without_exponent(x)

    at_draws = log_ratios(draws[:, spaced].reshape(-1, size), forward=False)
    at_proposals = log_ratios(proposal.sample(_PATHS, rng), forward=True)
    return _join(at_draws.reshape(chains, -1), at_proposals)


class _Path(NamedTuple):
    """Whitened effects, and by how much the posterior's energy there exceeds a standard normal's."""

    z: jax.Array
    momentum: jax.Array
    excess: jax.Array
    gradient: jax.Array
    work: jax.Array


@compiled
def _work(
    space: Space, metric: Metric, step: float, steps: int, forward: bool, xs: jax.Array, keys: jax.Array
) -> jax.Array:
    """For each start, the energy gained while its effects' density is turned from the proposal's to the posterior's.

    Each step keeps volume and can be reversed, so nothing need be rejected: its error is counted as work.
    """

    def anneal(start: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, key = start
        effects = metric.whitened(x)[space.dense :]
        mean = x[space.dense :] - metric.scale * effects

        @jax.value_and_grad
        def excess_at(z: jax.Array) -> jax.Array:
            return energy(space, x.at[space.dense :].set(mean + metric.scale * z)) - z @ z / 2

        def advance(i: int, path: _Path) -> _Path:
            before, after = (jnp.where(forward, j / steps, 1 - j / steps) for j in (i, i + 1))
            noise = jax.random.normal(jax.random.fold_in(key, i + 1), effects.shape)
            stirred = _PERSISTENCE * path.momentum + np.sqrt(1 - _PERSISTENCE**2) * noise
            kicked = stirred - step / 2 * before * path.gradient
            # Under the standard normal alone, the motion is an exact rotation.
            z = jnp.cos(step) * path.z + jnp.sin(step) * kicked
            turned = jnp.cos(step) * kicked - jnp.sin(step) * path.z
            excess, gradient = excess_at(z)
            momentum = turned - step / 2 * after * gradient
            old = (path.z @ path.z + stirred @ stirred) / 2 + before * path.excess
            new = (z @ z + momentum @ momentum) / 2 + after * excess
            return _Path(z, momentum, excess, gradient, path.work + new - old)

        momentum = jax.random.normal(jax.random.fold_in(key, 0), effects.shape)
        return jax.lax.fori_loop(0, steps, advance, _Path(effects, momentum, *excess_at(effects), jnp.zeros(()))).work

    return jax.lax.map(anneal, (xs, keys))


def _join(at_draws: np.ndarray, at_proposals: np.ndarray) -> LogRatio:
    """The bridge, from logs of posterior over proposal at [chain, draw] posterior draws and at the proposal's own."""
    odds = np.log(at_draws.size / at_proposals.size)
    estimate = float(np.median(at_draws))
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(1000):
            # The optimal bridge, written as each point's probability of belonging to the other sample.
            up = -np.logaddexp(0, estimate - odds - at_proposals)
            down = -np.logaddexp(0, at_draws + odds - estimate)
            change = logsumexp(up) - logsumexp(down)
            estimate += change
            if not abs(change) > 1e-10:
                break
        from_proposals = expit(at_proposals + odds - estimate)
        from_draws = expit(estimate - odds - at_draws)
        variance = from_proposals.var() / from_proposals.mean() ** 2 / at_proposals.size
        variance += from_draws.var() / from_draws.mean() ** 2 / effective_draws(from_draws)
    settled = np.isfinite(variance) and abs(change) < 1e-6
    return LogRatio(float(estimate), float(np.sqrt(variance))) if settled else LogRatio(0.0, np.inf)
