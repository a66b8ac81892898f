"""Convergence checks (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

The figures are ArviZ's, and are tested against it. It takes one parameter at a time, which for thousands of effects
costs as much as sampling them, so here they are computed for many at once. Arrays are [parameter, chain, draw].
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import ndtri

from bayesphon.model import Model
from bayesphon.threads import in_threads

MAX_R_HAT = 1.01
MIN_ESS = 400
INTERVAL = (0.025, 0.975)
_TAILS = (0.05, 0.95)
_BATCH = 100
_SMALL_SITE = 30


def summarise(model: Model, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Mean, sd, central 95% interval, R-hat and ESS (the lesser of bulk and tail) of [chain, draw, ...] arrays."""
    labels = [label for name, value in values.items() for label in model.labels(name, value.shape[2:])]
    sites = [name for name, value in values.items() for _ in range(value[0, 0].size)]
    draws = np.concatenate([value.reshape(*value.shape[:2], -1) for value in values.values()], axis=2)
    batches = [draws[..., start : start + _BATCH] for start in range(0, len(labels), _BATCH)]
    figures = pd.concat(in_threads(_figures, batches), ignore_index=True)
    return pd.DataFrame({"parameter": labels, "site": sites}).join(figures)


def check(
    model: Model, values: Mapping[str, np.ndarray], watched: Mapping[str, np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary, and the rows that fail. `watched` series are held to R-hat alone, and are not in the summary.

    Small sites mix slowest, so if those fail the others are not looked at.
    """
    small = {name: value for name, value in values.items() if value[0, 0].size < _SMALL_SITE}
    if 0 < len(small) < len(values) and sum(value[0, 0].size for value in values.values()) > _BATCH:
        summary = summarise(model, small)
        if not (failed := unconverged(summary)).empty:
            return summary, failed
    both = summarise(model, {**values, **{f"the {name}": series for name, series in watched.items()}})
    summary = both[: len(both) - len(watched)]
    extra = both[len(summary) :]
    return summary, pd.concat([unconverged(summary), extra[~(extra["r_hat"] <= MAX_R_HAT)]])


def unconverged(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that fail a check, worst first."""
    passed = (summary["r_hat"] <= MAX_R_HAT) & (summary["ess"] >= MIN_ESS)
    return summary[~passed].sort_values("ess")


def _figures(batch: np.ndarray) -> pd.DataFrame:
    draws = np.ascontiguousarray(np.moveaxis(batch, 2, 0), float)
    flat = draws.reshape(len(draws), -1)
    low, high, *tails = np.quantile(flat, [*INTERVAL, *_TAILS], axis=1)
    halves = _split(draws)
    scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = np.fmax(_r_hat(scores), _r_hat(folded))
    sizes = [_effective_size(series) for series in (scores, *(halves <= tail[:, None, None] for tail in tails))]
    # A constant has nothing to converge. Rounding noise around one does not count as variation.
    constant = np.ptp(flat, axis=1) <= 1e-12 * np.abs(flat).max(axis=1)
    table = pd.DataFrame({"mean": flat.mean(axis=1), "sd": flat.std(axis=1, ddof=1), "low": low, "high": high})
    return table.assign(r_hat=np.where(constant, 1.0, r_hat), ess=np.where(constant, flat.shape[1], np.min(sizes, 0)))


def effective_draws(values: np.ndarray) -> float:
    """How many independent draws would estimate the mean of [chain, draw] values as well, up to their number."""
    return float(np.fmin(_effective_size(_split(values[None]))[0], values.size))


def _split(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[2] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Ranks, with ties averaged, as the quantiles of a normal."""
    flat = draws.reshape(len(draws), -1)
    count = flat.shape[1]
    order = np.argsort(flat, axis=1)
    rises = np.diff(np.take_along_axis(flat, order, axis=1), axis=1, prepend=-np.inf, append=np.inf) != 0
    places = np.arange(count)
    first = np.maximum.accumulate(np.where(rises[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(rises[:, 1:], places, count)[:, ::-1], axis=1)[:, ::-1]
    ranks = 1 + np.arange(2 * count - 1) / 2
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, ndtri((ranks - 3 / 8) / (count + 1 / 4))[first + last], axis=1)
    return scores.reshape(draws.shape)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    length = draws.shape[2]
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    between = draws.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt((length - 1) / length + between / within)


def _effective_size(draws: np.ndarray) -> np.ndarray:
    """From the autocorrelations, cut off by Geyer's (1992) initial monotone sequence."""
    _, chains, length = draws.shape
    means = draws.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    transform = fft.rfft(draws - means, padded)
    covariance = fft.irfft((transform.real**2 + transform.imag**2).mean(axis=1), padded)[:, :length] / length
    total = covariance[:, :1] + means.var(axis=1, ddof=1)
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / np.where(total > 0, total, np.nan)
    correlation[:, 0] = 1
    even = correlation[:, 0 : length - 2 : 2]
    pairs = even + correlation[:, 1 : length - 1 : 2]
    pairs[:, -1] = 0
    used = np.logical_and.accumulate(pairs > 0, axis=1)
    following = np.take_along_axis(even, used.sum(axis=1, keepdims=True), axis=1)[:, 0]
    time = 2 * np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=used) - 1 + np.maximum(following, 0)
    count = chains * length
    return np.where(total[:, 0] == 0, count, count / np.maximum(time, 1 / np.log10(count)))
