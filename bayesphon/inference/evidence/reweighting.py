"""Bayes factors for models near a fitted one, from its draws alone.

Each says when it cannot be trusted.
"""

import numpy as np

from bayesphon.inference.diagnostics import effective_draws
from bayesphon.inference.evaluation import log_densities
from bayesphon.inference.pareto import tail_of
from bayesphon.inference.runs import LogRatio, Sample, spaced
from bayesphon.inference.space import Space

_LEAST_SHARE = 0.05  # of the draws must count, once they are weighted
_LINES = 800
_NODES = 25  # along each line
_REACH = 6.0  # a line is followed so many of the coordinate's standard deviations past its mean
_NEAR_WALL = 3  # standard deviations
_WEAK_CORRELATION = 0.2


def evidence_ratio(sample: Sample, other: Space) -> LogRatio:
    """The log of another model's evidence over the sampled one's, if their parameters match."""
    space = sample.space
    if not other.has_coordinates_of(space):
        return LogRatio.failed()
    reaches_further = (other.lower < space.lower) | (other.upper > space.upper)
    if reaches_further.any():
        return LogRatio.failed()

    x = sample.x.reshape(-1, space.size)
    inside = ((x >= other.lower) & (x <= other.upper)).all(axis=1)
    log_ratios = log_densities(other, x) - sample.log_density.ravel()
    log_ratios = np.where(inside, log_ratios, -np.inf)
    counted = log_ratios[np.isfinite(log_ratios)]
    if len(counted) < _LEAST_SHARE * len(x) or not tail_of(counted).is_light:
        return LogRatio.failed()
    return _log_mean(log_ratios.reshape(sample.log_density.shape))


def marginal_density(sample: Sample, coordinate: int, value: float) -> LogRatio:
    """The log posterior density of one dense coordinate at a value, for the Savage-Dickey ratio.

    Through each of some draws runs a line along which the others follow that coordinate as they do
    on average. The density is normalised along each line by quadrature, and averaged over lines
    (Gelfand, Smith and Lee 1992).
    """
    from scipy.integrate import simpson  # slow to import

    space = sample.space
    chains, length = sample.log_density.shape
    drawn = sample.x[..., coordinate]
    mean = drawn.mean()
    reach = _REACH * drawn.std()
    if abs(value - mean) > reach:
        return LogRatio.failed()

    direction = _direction(sample, coordinate)
    chosen = spaced(_LINES // chains, length)
    x = sample.x[:, chosen].reshape(-1, space.size)
    origins = x - x[:, [coordinate]] * direction  # where the coordinate is 0
    low, high = _within_walls(space, origins, direction)
    low = np.maximum(low, min(mean - reach, drawn.min()))
    high = np.minimum(high, max(mean + reach, drawn.max()))

    def along(positions: np.ndarray) -> np.ndarray:
        """The log density at one position on each line."""
        return log_densities(space, space.clip(origins + positions[:, None] * direction))

    nodes = np.linspace(low, high, _NODES)  # [node, line]
    heights = np.array([along(positions) for positions in nodes])
    top = heights.max(axis=0)
    reaches_value = (low <= value) & (value <= high)
    at_value = np.where(reaches_value, along(np.full(len(x), value)), -np.inf)

    def estimate(stride: int) -> LogRatio:
        """From one node in every so many."""
        mass = simpson(np.exp(heights[::stride] - top), x=nodes[::stride], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            normalised = at_value - top - np.log(mass)
            return _log_mean(normalised.reshape(chains, -1))

    fine = estimate(stride=1)
    coarse = estimate(stride=2)
    # Simpson's rule gains far more than this from halving its step.
    quadrature_error = (fine.value - coarse.value) / 4
    return LogRatio(fine.value, float(np.hypot(fine.error, quadrature_error)))


def _direction(sample: Sample, coordinate: int) -> np.ndarray:
    """How far each coordinate moves, on average, when one moves by 1."""
    metric = sample.metric
    unit = np.zeros(sample.space.size)
    unit[coordinate] = 1
    covariances = metric.position(metric.pulled_back(unit)) - metric.centre
    return _clear_of_walls(sample, covariances / covariances[coordinate], coordinate)


def _clear_of_walls(sample: Sample, direction: np.ndarray, coordinate: int) -> np.ndarray:
    """The direction, without the coordinates that hardly follow and lie near a wall.

    They would cut lines short.
    """
    space = sample.space
    dense = space.dense
    x = sample.x[..., :dense].reshape(-1, dense)
    mean = x.mean(axis=0)
    sd = x.std(axis=0)
    correlation = np.abs(direction[:dense]) * x[:, coordinate].std() / sd
    room_below = mean - space.lower[:dense]
    room_above = space.upper[:dense] - mean
    near_wall = np.minimum(room_below, room_above) < _NEAR_WALL * sd
    held = np.zeros(space.size, bool)
    held[:dense] = near_wall & (correlation < _WEAK_CORRELATION)
    return np.where(held, 0.0, direction)


def _within_walls(
    space: Space, origins: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each line may be followed, backwards and forwards."""
    moving = np.flatnonzero(direction[: space.dense])
    starts = origins[:, moving]
    speeds = direction[moving]
    to_lower = (space.lower[moving] - starts) / speeds
    to_upper = (space.upper[moving] - starts) / speeds
    backwards = np.minimum(to_lower, to_upper).max(axis=1)
    forwards = np.maximum(to_lower, to_upper).min(axis=1)
    return backwards, forwards


def _log_mean(log_values: np.ndarray) -> LogRatio:
    """The log of the mean of [chain, draw] values. It fails if a few of them make up most of it."""
    top = log_values.max()
    if not np.isfinite(top):
        return LogRatio.failed()
    values = np.exp(log_values - top)
    mean = values.mean()
    if mean**2 < _LEAST_SHARE * np.mean(values**2):
        return LogRatio.failed()
    error = values.std() / mean / np.sqrt(effective_draws(values))
    return LogRatio(float(top + np.log(mean)), float(error))
