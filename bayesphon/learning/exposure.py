"""The exposure: how much one training token counts. Its range follows from training and priors."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import logit

from bayesphon.errors import ConvergenceError, InputError
from bayesphon.learning.optimum import LogLikelihood, Normals, Problem, learn
from bayesphon.learning.training import Training
from bayesphon.runtime.compiling import compiled
from bayesphon.runtime.threads import in_threads

Exposure = float | tuple[float, float]

# The range runs from where no learner has made this share of its whole gain in fit to the training,
# to where every one has made all but this share.
_UNMOVED = 0.001
# A sigma that is this much narrower than a prior's widest says that the weight is not to move. Yet
# enough exposure moves any weight, and makes every prior alike. So such a weight is not waited for,
# and the range ends sooner, with this share of the others' gain left.
HOLDING = 50.0
_UNFINISHED_IF_HELD = 0.01
HELD = 1e-30  # the sigma of a constraint that a hypothesis leaves out
_LARGEST = 1e30
_WIDER = 10.0  # a wider range of exposures goes this many times further at each end
_RUNGS = 64  # exposures that are solved in one call
_REACH = 1e8  # a course goes so many times past where its widest and its narrowest sigma would act
_NO_GAIN = 1e-7  # nats a token


class Course(NamedTuple):
    """One learner, from untrained to as well trained as it can be."""

    log_exposures: np.ndarray  # [condition, rung]
    weights: np.ndarray  # [condition, rung, constraint]
    progress: np.ndarray  # [condition, rung]: the share of its gain; NaN if it has none to make
    held: int  # how many constraints its prior holds, and so are still in it

    @property
    def is_learning(self) -> np.ndarray:
        """At each [condition, rung]."""
        return (self.progress > _UNMOVED) & (self.progress < 1 - _UNMOVED)


class Range(NamedTuple):
    """The exposures that follow from the training, and the shares of the gain at their ends."""

    exposure: tuple[float, float]
    progress: tuple[float, float]


def check_exposure(exposure: Exposure) -> tuple[float, float]:
    """The lowest and highest exposure."""
    if isinstance(exposure, tuple | list):
        low, high = exposure
    else:
        low = high = exposure
    if not 0 < low <= high <= _LARGEST:
        raise InputError(
            f"The exposure is {exposure}. Give a number above 0, or a range LOW:HIGH of such "
            "numbers with the lower first."
        )
    return float(low), float(high)


def changed_range(exposure: tuple[float, float], change: str) -> tuple[float, float]:
    """A range of exposures made "narrower" (its middle half, in logs) or "wider", or left alone."""
    low, high = exposure
    factor = {"narrower": (high / low) ** -0.25, "wider": _WIDER, "": 1.0}[change]
    return low / factor, high * factor


def course_of(training: Training, conditions: np.ndarray, prior: Normals) -> Course:
    """For the conditions with these numbers."""
    is_free = prior.sigma * HOLDING >= prior.sigma.max()
    held = int(np.sum(~is_free & (prior.sigma > HELD * _REACH)))
    sigmas = prior.sigma[is_free]
    prior = prior._replace(sigma=np.where(is_free, prior.sigma, HELD))
    first, last = np.log([1 / _REACH / sigmas.max() ** 2, _REACH / sigmas.min() ** 2])
    sizes = training.sizes[conditions]
    sizes = np.where(sizes > 0, sizes, 1.0)
    logs = np.linspace(first, last, _RUNGS) - np.log(sizes)[:, None]
    weights, fits = _solved(training, conditions, prior, np.exp(logs))
    # At the top, rounding may defeat the search. The learner has long finished there.
    fits = np.fmax.accumulate(fits, axis=1)
    gains = fits - fits[:, :1]
    whole = np.where(gains[:, -1] > _NO_GAIN * sizes, gains[:, -1], np.nan)
    return Course(logs, weights, gains / whole[:, None], held)


def range_of(courses: Sequence[Course]) -> Range:
    """From where no learner has moved to where all have finished, or 1 if none can move."""
    unfinished = _UNFINISHED_IF_HELD if any(course.held for course in courses) else _UNMOVED
    shares = (_UNMOVED, 1 - unfinished)
    ends = []
    for course in courses:
        for logs, progress in zip(course.log_exposures, course.progress, strict=True):
            if np.isfinite(progress).all():
                odds = logit(np.clip(progress, _UNMOVED**3, 1 - _UNMOVED**3))
                ends += np.interp(logit(shares), odds, logs).tolist()
    low, high = np.exp([min(ends, default=0), max(ends, default=0)])
    return Range((float(f"{low:.2g}"), float(f"{high:.2g}")), shares)


def weights_after(
    training: Training, conditions: np.ndarray, prior: Normals, exposures: np.ndarray
) -> np.ndarray:
    """The MAP learner's weights, as [condition, exposure, constraint]."""
    by_condition = np.tile(exposures, (len(conditions), 1))
    weights, _ = _solved(training, conditions, prior, by_condition)
    if np.isnan(weights).any():
        failed = exposures[np.isnan(weights).any(axis=(0, 2))]
        raise ConvergenceError(
            f"The learner found no best grammar at an exposure of {failed.min():.2g}. Give a "
            "lower --exposure, or sigmas that differ less."
        )
    return weights


def _solved(
    training: Training, conditions: np.ndarray, prior: Normals, exposures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and their log-likelihoods at [condition, rung] exposures."""
    count = exposures.shape[1]
    padded = np.pad(exposures, ((0, 0), (0, -count % _RUNGS)), mode="edge")

    def along(place: int) -> tuple[np.ndarray, ...]:
        counts = training.counts[conditions[place]]
        start = prior.mu
        stretches = []
        for stretch in padded[place].reshape(-1, _RUNGS):
            found = _learn_in_turn(training.log_likelihood, counts, stretch, prior, start)
            stretches.append(jax.device_get(found))
            start = stretches[-1][0][-1]
        return tuple(np.concatenate(parts)[:count] for parts in zip(*stretches, strict=True))

    weights, fits = zip(*in_threads(along, range(len(conditions))), strict=True)
    return np.array(weights), np.array(fits)


@compiled
def _learn_in_turn(
    log_likelihood: LogLikelihood,
    counts: jax.Array,
    exposures: jax.Array,
    prior: Normals,
    start: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """Each search starts where the one before it ended."""

    def step(start: jax.Array, exposure: jax.Array) -> tuple[jax.Array, tuple]:
        weights = learn(Problem.of(log_likelihood, counts, exposure, prior), start)
        return weights, (weights, log_likelihood(weights, counts))

    return jax.lax.scan(step, start, exposures)[1]
