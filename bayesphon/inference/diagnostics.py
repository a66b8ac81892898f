"""Convergence checks (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

The figures are ArviZ's, and are tested against it. It takes one parameter at a time, which for
thousands of effects costs as much as sampling them, so here they are computed for many at once.
Arrays are [parameter, chain, draw].
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import ndtri

from bayesphon.kit.model import Model
from bayesphon.runtime.threads import in_threads

MAX_R_HAT = 1.01
MIN_ESS = 400
INTERVAL = (0.025, 0.975)
_TAILS = (0.05, 0.95)  # the quantiles whose ESS is the tail ESS
_BATCH = 100  # parameters that are worked on at once
_SMALL_SITE = 30  # parameters
_ROUNDING = 1e-12  # a relative range that does not count as variation


class Checked(NamedTuple):
    """A summary, and the rows that fail a check."""

    summary: pd.DataFrame
    failed: pd.DataFrame


def summarise(model: Model, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Mean, sd, central 95% interval, R-hat and ESS of [chain, draw, ...] arrays.

    The ESS is the lesser of bulk and tail.
    """
    labels = []
    sites = []
    columns = []
    for name, value in values.items():
        chains, length, *shape = value.shape
        labels += model.labels(name, tuple(shape))
        sites += [name] * _site_size(value)
        columns.append(value.reshape(chains, length, -1))
    draws = np.concatenate(columns, axis=2)
    del columns  # some may be copies
    starts = range(0, len(labels), _BATCH)
    batches = [draws[..., start : start + _BATCH] for start in starts]
    figures = pd.concat(in_threads(_figures, batches), ignore_index=True)
    return pd.DataFrame({"parameter": labels, "site": sites}).join(figures)


def check(
    model: Model, values: Mapping[str, np.ndarray], watched: Mapping[str, np.ndarray]
) -> Checked:
    """The summary, and the rows that fail.

    `watched` series are held to R-hat alone, and are not in the summary. Small sites mix slowest,
    so if those fail the others are not looked at.
    """
    small = {name: value for name, value in values.items() if _site_size(value) < _SMALL_SITE}
    parameters = sum(_site_size(value) for value in values.values())
    if 0 < len(small) < len(values) and parameters > _BATCH:
        summary = summarise(model, small)
        failed = unconverged(summary)
        if not failed.empty:
            return Checked(summary, failed)

    series = {f"the {name}": value for name, value in watched.items()}
    both = summarise(model, {**values, **series})
    summary = both[: len(both) - len(watched)]
    extra = both[len(summary) :]
    agreed = extra["r_hat"] <= MAX_R_HAT
    return Checked(summary, pd.concat([unconverged(summary), extra[~agreed]]))


def unconverged(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that fail a check, worst first."""
    passed = (summary["r_hat"] <= MAX_R_HAT) & (summary["ess"] >= MIN_ESS)
    return summary[~passed].sort_values("ess")


def effective_draws(values: np.ndarray) -> float:
    """How many independent draws would estimate the mean of [chain, draw] values as well.

    It is at most their number.
    """
    (size,) = _effective_size(_split(values[None]))
    return float(np.fmin(size, values.size))


def _site_size(value: np.ndarray) -> int:
    """How many parameters a [chain, draw, ...] array has."""
    return value[0, 0].size


def _figures(batch: np.ndarray) -> pd.DataFrame:
    """The summary's figures, from [chain, draw, parameter] values."""
    draws = np.ascontiguousarray(np.moveaxis(batch, 2, 0), float)
    flat = draws.reshape(len(draws), -1)
    low, high, *tails = np.quantile(flat, [*INTERVAL, *_TAILS], axis=1)

    halves = _split(draws)
    scores = _normal_scores(halves)
    # Distances from the median show chains that differ in spread.
    median = np.median(halves, axis=(1, 2), keepdims=True)
    folded = _normal_scores(np.abs(halves - median))
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = np.fmax(_r_hat(scores), _r_hat(folded))

    bulk_ess = _effective_size(scores)
    tail_ess = [_effective_size(halves <= tail[:, None, None]) for tail in tails]
    ess = np.min([bulk_ess, *tail_ess], axis=0)

    # A constant has nothing to converge.
    constant = np.ptp(flat, axis=1) <= _ROUNDING * np.abs(flat).max(axis=1)
    figures = {
        "mean": flat.mean(axis=1),
        "sd": flat.std(axis=1, ddof=1),
        "low": low,
        "high": high,
        "r_hat": np.where(constant, 1.0, r_hat),
        "ess": np.where(constant, flat.shape[1], ess),
    }
    return pd.DataFrame(figures)


def _split(draws: np.ndarray) -> np.ndarray:
    """Each chain's halves, as two chains."""
    half = draws.shape[2] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Ranks, with ties averaged, as the quantiles of a normal."""
    flat = draws.reshape(len(draws), -1)
    count = flat.shape[1]
    order = np.argsort(flat, axis=1)

    # For each place in that order, the first and last places of its run of ties.
    rises = _rises(np.take_along_axis(flat, order, axis=1))
    places = np.arange(count)
    first = np.where(rises[:, :-1], places, 0)
    first = np.maximum.accumulate(first, axis=1)
    last = np.where(rises[:, 1:], places, count)
    last = np.fliplr(np.minimum.accumulate(np.fliplr(last), axis=1))

    # An average rank is whole or a half, so a table of those serves, indexed by first + last.
    ranks = 1 + np.arange(2 * count - 1) / 2
    table = ndtri((ranks - 3 / 8) / (count + 1 / 4))
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, table[first + last], axis=1)
    return scores.reshape(draws.shape)


def _rises(rows: np.ndarray) -> np.ndarray:
    """Whether sorted rows rise before each place, and after the last."""
    return np.diff(rows, axis=1, prepend=-np.inf, append=np.inf) != 0


def _r_hat(draws: np.ndarray) -> np.ndarray:
    length = draws.shape[2]
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    between = draws.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt((length - 1) / length + between / within)


def _effective_size(draws: np.ndarray) -> np.ndarray:
    """From the autocorrelations, cut off by Geyer's (1992) initial monotone sequence."""
    _, chains, length = draws.shape
    means = draws.mean(axis=2, keepdims=True)
    covariance = _autocovariance(draws - means)  # [parameter, lag]
    variance = covariance[:, :1]
    total = variance + means.var(axis=1, ddof=1)
    within = variance * length / (length - 1)
    correlation = 1 - (within - covariance) / np.where(total > 0, total, np.nan)
    correlation[:, 0] = 1

    # Lags are summed in pairs, up to the first pair that is not positive.
    even = correlation[:, 0 : length - 2 : 2]
    odd = correlation[:, 1 : length - 1 : 2]
    pairs = even + odd
    pairs[:, -1] = 0  # so that there is such a pair
    used = np.logical_and.accumulate(pairs > 0, axis=1)
    falling = np.minimum.accumulate(pairs, axis=1)
    first_unused = used.sum(axis=1, keepdims=True)
    following = np.take_along_axis(even, first_unused, axis=1)[:, 0]
    time = 2 * np.sum(falling, axis=1, where=used) - 1 + np.maximum(following, 0)

    count = chains * length
    time = np.maximum(time, 1 / np.log10(count))  # ArviZ's cap, for draws that alternate
    return np.where(total[:, 0] == 0, count, count / time)


def _autocovariance(centred: np.ndarray) -> np.ndarray:
    """As [parameter, lag], averaged over the chains."""
    length = centred.shape[2]
    padded = fft.next_fast_len(2 * length, real=True)
    transform = fft.rfft(centred, padded)
    del centred  # as large as the draws
    power = (transform.real**2 + transform.imag**2).mean(axis=1)
    return fft.irfft(power, padded)[:, :length] / length
