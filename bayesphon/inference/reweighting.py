"""Bayes factors for models near a fitted one, from its draws alone. Each says when it cannot be trusted."""

import numpy as np

from bayesphon.inference.diagnostics import effective_draws
from bayesphon.inference.pareto import tail_of
from bayesphon.inference.runs import LogRatio, Sample
from bayesphon.inference.space import Space, log_densities

_FAILED = LogRatio(0.0, np.inf)
_LEAST_SHARE = 0.05  # of the draws must count, once they are weighted
_LINES = 800
_NODES = 25
_REACH = 6.0  # a line is followed for this many of the coordinate's standard deviations past its mean


def evidence_ratio(sample: Sample, other: Space) -> LogRatio:
    """The log of another model's evidence over the sampled one's. They must have the same parameters."""
    space = sample.space
    if other.sites != space.sites or (other.lower < space.lower).any() or (other.upper > space.upper).any():
        return _FAILED
    x = sample.x.reshape(-1, space.size)
    inside = ((x >= other.lower) & (x <= other.upper)).all(axis=1)
    log_ratios = np.where(inside, log_densities(other, x) - sample.log_density.ravel(), -np.inf)
    counted = log_ratios[np.isfinite(log_ratios)]
    if len(counted) < _LEAST_SHARE * len(x):
        return _FAILED
    if not tail_of(counted).is_light:
        return _FAILED
    return _log_mean(log_ratios.reshape(sample.log_density.shape))


def marginal_density(sample: Sample, coordinate: int, value: float) -> LogRatio:
    """The log posterior density of one dense coordinate at a value, for the Savage-Dickey ratio.

    Through each of some draws runs a line along which the others follow that coordinate as they do on average. The
    density is normalised along each line by quadrature, and averaged over lines (Gelfand, Smith and Lee 1992).
    """
    from scipy.integrate import simpson  # slow to import

    space = sample.space
    chains, length = sample.log_density.shape
    spaced = np.linspace(0, length - 1, min(_LINES // chains, length)).astype(int)
    everywhere = sample.x[..., coordinate]
    reach = _REACH * everywhere.std()
    if abs(value - everywhere.mean()) > reach:
        return _FAILED
    unit = np.eye(1, space.size, coordinate)[0]
    direction = sample.metric.position(sample.metric.pulled_back(unit)) - sample.metric.centre
    direction = _clear_of_walls(sample, direction / direction[coordinate], coordinate)
    x = sample.x[:, spaced].reshape(-1, space.size)
    origins = x - x[:, [coordinate]] * direction  # where the coordinate is 0
    low, high = _within_walls(space, origins, direction)
    low = np.maximum(low, min(everywhere.mean() - reach, everywhere.min()))
    high = np.minimum(high, max(everywhere.mean() + reach, everywhere.max()))

    def along(positions: np.ndarray) -> np.ndarray:
        return log_densities(space, space.clip(origins + positions[:, None] * direction))

    nodes = np.linspace(low, high, _NODES)
    heights = np.array([along(positions) for positions in nodes])
    top = heights.max(axis=0)
    at_value = np.where((low <= value) & (value <= high), along(np.full(len(x), value)), -np.inf)
    estimates = []
    for used in (slice(None), slice(None, None, 2)):
        mass = simpson(np.exp(heights[used] - top), x=nodes[used], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimates.append(_log_mean((at_value - top - np.log(mass)).reshape(chains, -1)))
    fine, coarse = estimates
    # Simpson's rule gains far more than this from halving its step.
    return LogRatio(fine.value, float(np.hypot(fine.error, (fine.value - coarse.value) / 4)))


def _clear_of_walls(sample: Sample, direction: np.ndarray, coordinate: int) -> np.ndarray:
    """The direction, without the coordinates that hardly follow and lie near a wall, which would cut lines short."""
    space = sample.space
    x = sample.x[..., : space.dense].reshape(-1, space.dense)
    correlation = np.abs(direction[: space.dense]) * x[:, coordinate].std() / x.std(axis=0)
    clearance = np.minimum(x.mean(axis=0) - space.lower[: space.dense], space.upper[: space.dense] - x.mean(axis=0))
    held = (clearance < 3 * x.std(axis=0)) & (correlation < 0.2)
    return np.where(np.pad(held, (0, space.size - space.dense)), 0.0, direction)


def _within_walls(space: Space, origins: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each line may be followed, backwards and forwards."""
    moving = np.flatnonzero(direction[: space.dense])
    to_lower = (space.lower[moving] - origins[:, moving]) / direction[moving]
    to_upper = (space.upper[moving] - origins[:, moving]) / direction[moving]
    return np.minimum(to_lower, to_upper).max(axis=1), np.maximum(to_lower, to_upper).min(axis=1)


def _log_mean(log_values: np.ndarray) -> LogRatio:
    """The log of the mean of [chain, draw] values. It fails if a few of them make up most of it."""
    top = log_values.max()
    if not np.isfinite(top):
        return _FAILED
    values = np.exp(log_values - top)
    if values.mean() ** 2 < _LEAST_SHARE * np.mean(values**2):
        return _FAILED
    error = values.std() / values.mean() / np.sqrt(effective_draws(values))
    return LogRatio(float(top + np.log(values.mean())), float(error))
