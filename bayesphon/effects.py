"""Crossed effects: how participants, items and other groups depart from the population, in any likelihood.

The prior is a normal deviation on each term for each level. It is sampled in coordinates that would be standard normals
under a guess at each level's likelihood, whatever the spreads. The guess affects only how quickly the chains mix.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon.distributions import HalfStudentVector
from bayesphon.model import drawing_from_prior, static

_FREEDOM = 6.0
_ROOT_SCALE = 0.55
SPREAD_PRIOR = f"the square of a half Student-t({_FREEDOM:g}, {_ROOT_SCALE:g})"
_MOST_ROTATED = 5_000_000  # levels times terms cubed; past this, rotating costs more than it saves
_ENTANGLED = 1.0  # terms are rotated if, for an average level, they share this much information at the prior's scale
_QUADRATIC = 10.0  # with this much information, a log-likelihood is about quadratic
_LEAST_SPREAD = 1e-5  # relative to its scale; it keeps rotations and ratios defined


class Deviations(NamedTuple):
    spread: jax.Array  # [term]: the standard deviation over levels
    values: jax.Array  # [level, term]


class Guess(NamedTuple):
    """Each level's log-likelihood as a quadratic in its deviations d: score · d - d · information · d / 2."""

    information: np.ndarray  # [level, term, term]; or [level, term], for its diagonal alone
    score: np.ndarray  # [level, term]
    drift: np.ndarray | None = None  # [level, term, source]: how the score falls as the population's parameters rise
    population: Any = None  # [source]: where those were when the guess was made


@register_dataclass
@dataclass(frozen=True)
class Effects:
    """For each level of one grouping, an independent normal deviation on each of some terms."""

    scale: np.ndarray  # [term]: what the spread's prior is multiplied by
    axes: np.ndarray | None  # [level, axis, term]: uncorrelated directions, best known first; or else the terms
    information: np.ndarray  # [level, axis], with deviations in units of the scale
    score: np.ndarray  # likewise
    drift: np.ndarray | None  # [level, axis, source]
    name: str = static()

    @classmethod
    def of(cls, name: str, scale: np.ndarray, guess: Guess) -> "Effects":
        """Where the data pin down sums of terms, their spreads trade off, so those sums become the axes."""
        axes = None
        score = guess.score * scale
        drift = None if guess.drift is None else guess.drift * scale[:, None]
        if guess.information.ndim == 2:
            information = guess.information * scale**2
        else:
            matrices = guess.information * np.outer(scale, scale)
            information = np.einsum("ltt->lt", matrices)
            if np.triu(np.abs(matrices).mean(axis=0), 1).max() > _ENTANGLED:
                values, vectors = np.linalg.eigh(matrices)
                information = np.maximum(values[:, ::-1], 0)
                axes = vectors[..., ::-1].swapaxes(1, 2)
                score = np.einsum("lat,lt->la", axes, score)
                drift = None if drift is None else axes @ drift
        if drift is not None:
            # Where the data are few, the likelihood is one-sided and the quadratic holds only near where it was made.
            drift = drift * (information**2 / (information**2 + _QUADRATIC**2))[..., None]
            score = score + drift @ guess.population
        return cls(scale, axes, information, score, drift, name)

    def sample(self, population: jax.Array | None = None) -> Deviations:
        """Inside a NumPyro model, given the sources of any drift. The caller reports the results."""
        spread = sample_spreads(self.name, len(self.scale))
        standard = dist.Normal().expand(self.score.shape).to_event(2)
        raw = numpyro.sample(f"_{self.name}", standard, infer={"effects": True})
        if drawing_from_prior():  # where the factor below would count for nothing
            return Deviations(spread * self.scale, raw * spread * self.scale)
        score = self.score if self.drift is None or population is None else self.score - self.drift @ population
        if self.axes is None:
            z, log_stretch = _standardised(raw, spread, self.information, score)
            values = spread * z
        else:
            z, log_stretch, values = self._along_axes(self.axes, score, raw, spread)
        # It is z that has the standard normal prior.
        numpyro.factor(f"_{self.name}_prior", jnp.sum((raw**2 - z**2) / 2 - log_stretch))
        return Deviations(spread * self.scale, values * self.scale)

    def _along_axes(self, axes: np.ndarray, scores: Any, raw: jax.Array, spread: jax.Array) -> tuple[jax.Array, ...]:
        """Take the axes in turn, each given those before it: a Cholesky factor of their prior, by Gram-Schmidt."""

        def turn(carry: tuple, step: tuple) -> tuple[tuple, tuple[jax.Array, jax.Array]]:
            root, values = carry  # [term, source, level]: the variation left; [term, level]: the deviations so far
            axis, own_raw, information, score = step
            along = jnp.sum(axis[:, None] * root, axis=0)
            sd = jnp.sqrt(jnp.sum(along**2, axis=0))
            loading = jnp.sum(root * along / sd, axis=1)
            z, log_stretch = _standardised(own_raw, sd, information, score - information * jnp.sum(axis * values, 0))
            return (root - loading[:, None] * along / sd, values + loading * z), (z, log_stretch)

        levels, terms = raw.shape
        root = jnp.broadcast_to(jnp.diag(spread)[..., None], (terms, terms, levels))
        steps = jnp.moveaxis(axes, 0, -1), raw.T, self.information.T, scores.T
        (_, values), (z, log_stretch) = jax.lax.scan(turn, (root, jnp.zeros((terms, levels))), steps)
        return z.T, log_stretch.T, values.T


def _standardised(raw: jax.Array, sd: jax.Array, information: Any, score: Any) -> tuple[jax.Array, jax.Array]:
    """A deviation in units of its prior sd, from one in units of its guessed posterior; and the log of their ratio."""
    precision = 1 + sd**2 * information
    return sd * score / precision + raw * jax.lax.rsqrt(precision), jnp.log(precision) / 2


def guess_from(level: np.ndarray, predictors: np.ndarray, precision: np.ndarray, surplus: np.ndarray) -> Guess:
    """Add up each row's precision, and its gradient with respect to its own [row, term] linear predictor."""
    levels = level.max() + 1
    terms = predictors.shape[1]
    score = np.zeros((levels, terms))
    np.add.at(score, level, surplus[:, None] * predictors)
    weighted = precision[:, None] * predictors
    if levels * terms**3 > _MOST_ROTATED:
        diagonal = np.zeros((levels, terms))
        np.add.at(diagonal, level, weighted * predictors)
        return Guess(diagonal, score)
    members = np.split(np.argsort(level, kind="stable"), np.cumsum(np.bincount(level))[:-1])
    return Guess(np.array([weighted[rows].T @ predictors[rows] for rows in members]), score)


def sample_spreads(name: str, count: int) -> jax.Array:
    """Standard deviations, in units of their scale, that are the squares of a half Student-t vector.

    Much of this prior is near 0, and its elements are small or large together, so variation that is not there costs
    little however many terms there are. Its tail is long.
    """
    roots = numpyro.sample(f"_{name}_spread", HalfStudentVector(count, _FREEDOM, _ROOT_SCALE), infer={"effects": False})
    return roots**2 + _LEAST_SPREAD


def contribution(deviations: Any, level: np.ndarray, predictors: Any) -> Any:
    """What [level, term] deviations add to each row of [row, term] predictors. They may have a last axis of draws."""
    own = deviations[level]
    return (own * predictors).sum(axis=1) if own.ndim == 2 else np.einsum("rtd,rt->rd", own, predictors)


def report(name: str, values: jax.Array) -> jax.Array:
    """Report many effects, and return them. Single precision is ample for that, and halves a result's size."""
    numpyro.deterministic(name, values.astype(jnp.float32))
    return values


def varies_within(level: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """For each column of [row, term] predictors, whether it differs between two rows of one level."""
    _, first, index = np.unique(level, return_index=True, return_inverse=True)
    return (predictors != predictors[first][index]).any(axis=0)
