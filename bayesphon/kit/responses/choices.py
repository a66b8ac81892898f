"""Counts of each tableau's outcomes, and published rates.

A tableau is one observation, of answers in their order.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from scipy import sparse

from bayesphon.errors import InputError
from bayesphon.kit.responses.base import (
    Observations,
    Responses,
    for_each_answer,
    library_of,
    log_normal_density,
)

# It keeps the concentration where its log gamma is exact, however small the spread.
_LEAST_VARIANCE = 1e-7

_LEAST_SHAPE = 1e-300  # of a gamma distribution, whose shape cannot be 0


class Menus(NamedTuple):
    """Which outcomes compete, and how often each tableau was answered."""

    tableau: Any  # [outcome], numbered from 0
    totals: Any  # [tableau]

    @classmethod
    def of(cls, tableau: np.ndarray, counts: np.ndarray) -> "Menus":
        return cls(tableau, np.bincount(tableau, counts))

    @property
    def answers(self) -> Any:
        """For each outcome, its tableau's total."""
        return self.totals[self.tableau]

    @property
    def menus(self) -> "Menus":
        return self

    @property
    def options(self) -> np.ndarray:
        """For each outcome, how many its tableau has."""
        return np.bincount(self.tableau)[self.tableau]

    def add_up(self, values: Any) -> Any:
        """[..., tableau] sums of [..., outcome] values."""
        if isinstance(values, jax.Array):
            return jax.ops.segment_sum(values.T, self.tableau, len(self.totals)).T
        size = len(self.tableau)
        cells = (np.asarray(self.tableau), np.arange(size))
        members = sparse.csr_array((np.ones(size), cells), (len(self.totals), size))
        sums = members @ values.reshape(-1, size).T
        return sums.T.reshape(*values.shape[:-1], -1)


class Offered(Protocol):
    """`Tableaux`, or bare `Menus`."""

    @property
    def menus(self) -> Menus: ...


class Choices(Responses):
    """Independent answers to tableaux, whose value is each candidate's frequency.

    A tableau is one observation. The probability is of its answers in the order that they came in.

    Args:
        tableaux: They say which candidates compete, and how often each tableau was answered.
        log_p: Each candidate's log probability, as from `log_probabilities`.
    """

    sentence = "Responses were multinomial."
    pytree_data_fields: tuple[str, ...] = ("log_p", "menus")
    pytree_aux_fields: tuple[str, ...] = ("tableaux",)

    def __init__(self, tableaux: Offered, log_p: Any) -> None:
        self.menus = _menus_for(type(self).__name__, tableaux, log_p)
        self.tableaux: Any = None if isinstance(tableaux, Menus) else tableaux
        self.log_p = log_p
        super().__init__(log_p.shape)

    @property
    def shares(self) -> Any:
        """Each outcome's expected share of its tableau's answers."""
        return library_of(self.log_p).exp(self.log_p)

    @property
    def mean(self) -> Any:
        return self.menus.answers * self.shares

    def observations(self, value: np.ndarray) -> Observations:
        return self.tableaux.with_frequency(value).as_observations()

    def fingerprint(self, value: np.ndarray) -> str:
        return self.tableaux.with_frequency(value).observations

    def complaint(self, value: np.ndarray) -> str:
        if (value < 0).any() or not np.allclose(self.menus.add_up(value), self.menus.totals):
            return (
                "does not have the tableaux' numbers of answers. Give tableaux.frequency; or, for "
                "other counts, use tableaux.with_frequency(counts) throughout"
            )
        return ""

    def total(self, value: Any) -> Any:
        return _dot(self.log_p, value)

    def pointwise(self, value: Any) -> Any:
        return self.menus.add_up(value * self.log_each(value))

    def log_each(self, value: Any) -> Any:
        """What one answer of each outcome adds to its tableau's log probability."""
        return self.log_p

    def log_next(self, value: np.ndarray, without: int) -> Any:
        """The log probability of one more answer of each outcome, after these less so many."""
        return self.log_p

    def own_log_p(self, rng: np.random.Generator) -> np.ndarray:
        """The log probabilities that new tableaux would have."""
        return self.log_p

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        p = np.exp(self.own_log_p(rng))
        by_outcome = p.reshape(-1, p.shape[-1]).T
        counts = draw_counts(self.menus.tableau, by_outcome, self.menus.answers, rng)
        return counts.T.reshape(p.shape)

    def replicate_each(
        self, attributes: Mapping[str, Any], draws: int, rng: np.random.Generator
    ) -> np.ndarray:
        if type(self).replicate is Choices.replicate and "log_p" in attributes:
            return self.having(attributes).replicate(rng)  # all at once
        return super().replicate_each(attributes, draws, rng)

    def steadied(self, value: Any) -> Any:
        return self.mean


class Guessing(Choices):
    """`Choices` of which some are guesses, in which all of a tableau's candidates are as likely.

    Args:
        lapse: The share of the answers that are guesses.
        options: For each candidate, how many a guess is among. By default its tableau's.
    """

    sentence = "Responses were multinomial, and a share of them were guesses."
    pytree_data_fields = ("_shares",)

    def __init__(self, tableaux: Offered, log_p: Any, lapse: Any, options: Any = None) -> None:
        menus = _menus_for(type(self).__name__, tableaux, log_p)
        options = menus.options if options is None else options
        xp = library_of(log_p, lapse)
        lapse = for_each_answer(lapse)
        self._shares = (1 - lapse) * xp.exp(log_p) + lapse / options
        super().__init__(tableaux, xp.log(self._shares))

    @property
    def shares(self) -> Any:
        return self._shares


class VaryingChoices(Choices):
    """`Choices` in which each tableau's rates are Dirichlet around the grammar's probabilities.

    `spread` is about the sd of the log odds between two even candidates. `repeated`, if given,
    lists all the outcomes whose counts can be other than 0 and 1, and only saves time.
    """

    sentence = (
        "The counts for each were Dirichlet-multinomial, with a concentration of 4 over a squared "
        "standard deviation."
    )
    pytree_data_fields = ("concentration", "repeated")

    def __init__(self, tableaux: Offered, log_p: Any, spread: Any, repeated: Any = None) -> None:
        self.concentration = 4 / (for_each_answer(spread) ** 2 + _LEAST_VARIANCE)
        self.repeated = repeated
        super().__init__(tableaux, log_p)

    def total(self, value: Any) -> Any:
        log_total = library_of(self.concentration).log(self.concentration)
        log_starts = log_total + self.log_p
        repeated = slice(None) if self.repeated is None else self.repeated
        # An outcome's first answer needs no gamma function.
        first_answers = _dot(log_starts, 1.0 * (value > 0))
        later_answers = log_rising_from_second(log_starts[..., repeated], value[..., repeated])
        normalisers = log_rising(log_total, self.menus.totals)
        return first_answers + later_answers.sum(axis=-1) - normalisers.sum(axis=-1)

    def log_each(self, value: Any) -> Any:
        xp = library_of(self.log_p, self.concentration)
        log_total = xp.log(self.concentration)
        totals = self.menus.totals
        normalisers = log_rising(log_total, totals) / xp.where(totals > 0, totals, 1)
        own = log_rising(log_total + self.log_p, value) / xp.where(value > 0, value, 1)
        return own - normalisers[..., self.menus.tableau]

    def log_next(self, value: np.ndarray, without: int) -> np.ndarray:
        """The probability is (concentration · p + others alike) / (concentration + all others)."""
        with np.errstate(divide="ignore"):
            log_alike = np.log(np.maximum(value - without, 0))
        all_others = np.maximum(self.menus.answers - without, 0)
        log_numerator = np.logaddexp(np.log(self.concentration) + self.log_p, log_alike)
        return log_numerator - np.log(self.concentration + all_others)

    def own_log_p(self, rng: np.random.Generator) -> np.ndarray:
        logs = log_gamma_draws((self.concentration * self.shares).T, rng)  # [outcome, ...]
        tableau = self.menus.tableau
        order = np.argsort(tableau, kind="stable")
        starts = np.searchsorted(tableau[order], np.arange(len(self.menus.totals)))
        logs -= np.maximum.reduceat(logs[order], starts)[tableau]
        return logs.T - np.log(self.menus.add_up(np.exp(logs.T)))[..., tableau]


def draw_counts(
    tableau: np.ndarray, p: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Multinomial counts as [outcome, draw], given each outcome's tableau and that one's total."""
    counts = np.zeros(p.shape, np.int64)
    order = np.argsort(tableau, kind="stable")
    sizes = np.bincount(tableau)[tableau[order]]
    for size in np.unique(sizes):  # tableaux of one size are drawn together
        members = order[sizes == size].reshape(-1, size)  # [tableau, outcome]
        shares = p[members].swapaxes(1, 2)  # [tableau, draw, outcome]
        shares /= shares.sum(axis=2, keepdims=True)
        firsts = members[:, :1]
        responses = np.round(totals[firsts]).astype(np.int64)
        counts[members] = rng.multinomial(responses, shares).swapaxes(1, 2)
    return counts


def _menus_for(whose: str, tableaux: Offered, log_p: Any) -> Menus:
    if not hasattr(tableaux, "menus"):
        raise InputError(
            f"{whose} takes the tableaux first and then the log probabilities, not a "
            f"{type(tableaux).__name__}. Read them with read_tableaux or read_trials."
        )
    menus = tableaux.menus
    if np.shape(log_p)[-1:] != menus.tableau.shape:
        raise InputError(
            f"{whose} needs a log probability for each of the {len(menus.tableau)} candidates, and "
            f"got the shape {np.shape(log_p)}. Give log_probabilities(tableaux, weights), for the "
            "same tableaux."
        )
    return menus


def _dot(log_p: Any, counts: Any) -> Any:
    return log_p @ counts if counts.ndim == 1 else (log_p * counts).sum(axis=-1)


class Rates(Responses):
    """Normal(p, sqrt(se² + tau²)), where tau is how far a grammar may miss.

    Args:
        log_p: The log probability of each candidate that has a rate.
        se: Each rate's standard error.
        shares: How much each rate counts: n rates that make up a tableau hold only n - 1 facts.
    """

    sentence = (
        "Each reported rate was normal around its prediction, with its own standard error and a "
        "further noise, tau."
    )
    pytree_data_fields = ("log_p", "se", "tau", "shares")

    def __init__(self, log_p: Any, se: Any, tau: Any, shares: Any = 1.0) -> None:
        self.log_p = log_p
        self.se = se
        self.tau = tau
        self.shares = shares
        super().__init__(np.broadcast_shapes(log_p.shape, (*np.shape(tau), 1)))

    @property
    def mean(self) -> Any:
        return library_of(self.log_p).exp(self.log_p)

    @property
    def variance(self) -> Any:
        return self.se**2 + for_each_answer(self.tau) ** 2

    def pointwise(self, value: Any) -> Any:
        return self.shares * log_normal_density(value, self.mean, self.variance**0.5)

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self.mean, self.variance**0.5)

    def steadied(self, value: Any) -> Any:
        return self.mean


def log_rising(log_start: Any, count: Any) -> Any:
    """log Γ(start + count) / Γ(start), finite however small the start is. For JAX or NumPy."""
    return log_rising_from_second(log_start, count) + (count > 0) * log_start


def log_rising_from_second(log_start: Any, count: Any) -> Any:
    """The same without its first factor, which is the start. It is 0 for counts of 0 and 1."""
    library = library_of(log_start)
    second = library.exp(log_start) + 1
    factors = library.where(count > 0, count - 1.0, 0.0)
    return _log_gamma_ratio(second, factors, library)


def _log_gamma_ratio(x: Any, gap: Any, library: Any) -> Any:
    """log Γ(x + gap) / Γ(x) to about 1e-7, by Stirling's series.

    JAX's own, with its gradient, is far slower. No two large terms cancel, so the curvature can be
    had by differences however large x is.
    """

    def series(y: Any) -> Any:
        inverse = 1 / y
        return inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))

    def rising(y: Any) -> Any:
        """Γ(y + 4) / Γ(y)."""
        return y * (y + 1) * (y + 2) * (y + 3)

    low = x + 4  # where the series is accurate
    leading = (low + gap - 0.5) * library.log1p(gap / low)
    leading += gap * (library.log(low) - 1)
    log_ratio = leading + series(low + gap) - series(low)
    log_ratio -= library.log(rising(x + gap) / rising(x))  # back from `low` to x
    return log_ratio


def log_gamma_draws(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The logs of standard gamma variates."""
    shape = np.maximum(shape, _LEAST_SHAPE)
    # A gamma variate with a tiny shape underflows, so its log is drawn from one with the shape + 1.
    logs = np.log(rng.standard_gamma(shape + 1))
    return logs - rng.standard_exponential(shape.shape) / shape
