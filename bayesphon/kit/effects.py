"""Crossed effects: how participants, items and other groups depart from the population.

They serve any likelihood. The prior is a normal deviation on each term for each level. It is
sampled in coordinates that would be standard normals under a guess at each level's likelihood,
whatever the spreads. The guess affects only how quickly the chains mix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import log_ndtr
from jax.tree_util import register_dataclass

from bayesphon.kit.distributions import HalfStudentVector
from bayesphon.kit.model import drawing_from_prior, static

_FREEDOM = 6.0
_ROOT_SCALE = 0.55
SPREAD_PRIOR = f"the square of a half Student-t({_FREEDOM:g}, {_ROOT_SCALE:g})"
_MOST_ROTATED = 5_000_000  # levels times terms cubed; past this, rotating costs more than it saves
# Terms are rotated if, for an average level, they share this much information at the prior's scale.
_ENTANGLED = 1.0
_QUADRATIC = 10.0  # with this much information, a log-likelihood is about quadratic
_LEAST_SPREAD = 1e-5  # relative to its scale; it keeps rotations and ratios defined


class Deviations(NamedTuple):
    """One draw of a grouping's effects."""

    spread: jax.Array  # [term]: the standard deviation over levels
    values: jax.Array  # [level, term]


class Guess(NamedTuple):
    """Each level's log-likelihood as a quadratic in its deviations d.

    That is, score · d - d · information · d / 2.
    """

    information: np.ndarray  # [level, term, term]; or [level, term], for its diagonal alone
    score: np.ndarray  # [level, term]
    # [level, term, source]: how the score falls as the population's parameters rise
    drift: np.ndarray | None = None
    population: Any = None  # [source]: where those were when the guess was made


class _Axis(NamedTuple):
    """One axis of every level. In `lax.scan`, each field has a further first dimension of axes."""

    direction: Any  # [term, level]
    given: Any  # [level]
    information: Any  # [level]
    score: Any  # [level]


class _SoFar(NamedTuple):
    """What the earlier axes leave to the next."""

    root: jax.Array  # [term, source, level]: a square root of the prior's remaining covariance
    values: jax.Array  # [term, level]: the deviations


class _Standardised(NamedTuple):
    raw: jax.Array  # a deviation in units of its guessed posterior
    z: jax.Array  # and of its prior sd
    log_stretch: jax.Array  # the log of the prior sd over the guessed posterior sd


Conversion = Callable[[jax.Array, jax.Array, Any, Any], _Standardised]  # from one unit to both


class _Coordinates(dist.Independent):
    """The standard normal density, which a factor makes into the prior's. Draws are the prior's."""

    pytree_aux_fields = ("_raw_of",)

    def __init__(self, shape: tuple[int, ...], raw_of: Callable[[jax.Array], jax.Array]) -> None:
        self._raw_of = raw_of
        super().__init__(dist.Normal().expand(shape), len(shape))

    def sample(self, key: jax.Array, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        return jnp.vectorize(self._raw_of, signature="(l,t)->(l,t)")(
            super().sample(key, sample_shape)
        )


@register_dataclass
@dataclass(frozen=True)
class Effects:
    """For each level of one grouping, an independent normal deviation on each of some terms."""

    scale: np.ndarray  # [term]: what the spread's prior is multiplied by
    # [level, axis, term]: uncorrelated directions, best known first; None if they are the terms
    axes: np.ndarray | None
    information: np.ndarray  # [level, axis], with deviations in units of the scale
    score: np.ndarray  # likewise
    drift: np.ndarray | None  # [level, axis, source]
    name: str = static()

    @classmethod
    def of(cls, name: str, scale: np.ndarray, guess: Guess) -> "Effects":
        """Where the data pin down sums of terms, spreads trade off, so the sums become the axes."""
        axes = None
        score = guess.score * scale
        drift = None if guess.drift is None else guess.drift * scale[:, None]
        if guess.information.ndim == 2:
            information = guess.information * scale**2
        else:
            matrices = guess.information * np.outer(scale, scale)
            information = np.einsum("ltt->lt", matrices)
            shared = np.triu(np.abs(matrices).mean(axis=0), 1)
            if shared.max() > _ENTANGLED:
                values, vectors = np.linalg.eigh(matrices)  # in ascending order
                information = np.maximum(values[:, ::-1], 0)
                axes = vectors[..., ::-1].swapaxes(1, 2)
                score = np.einsum("lat,lt->la", axes, score)
                drift = None if drift is None else axes @ drift
        if drift is not None:
            # Where the data are few, the likelihood is one-sided and the quadratic holds only near
            # where it was made.
            trust = information**2 / (information**2 + _QUADRATIC**2)
            drift = drift * trust[..., None]
            score = score + drift @ guess.population
        return cls(scale, axes, information, score, drift, name)

    def sample(self, population: jax.Array | None = None) -> Deviations:
        """Inside a NumPyro model, given the sources of any drift. The caller reports the result."""
        spread = sample_spreads(self.name, len(self.scale))
        site = partial(numpyro.sample, f"_{self.name}", infer={"effects": True})
        if drawing_from_prior():  # which is quicker to compile
            z = site(dist.Normal().expand(self.score.shape).to_event(2))
            return Deviations(spread * self.scale, z * spread * self.scale)
        score = self.score
        if self.drift is not None and population is not None:
            score = score - self.drift @ population

        def raw_of(z: jax.Array) -> jax.Array:
            return self._converted(z, spread, score, _unstandardised)[0].raw

        raw = site(_Coordinates(self.score.shape, raw_of))
        (_, z, log_stretch), values = self._converted(raw, spread, score, _standardised)
        # It is z that has the standard normal prior.
        correction = (raw**2 - z**2) / 2 - log_stretch
        numpyro.factor(f"_{self.name}_prior", jnp.sum(correction))
        return Deviations(spread * self.scale, values * self.scale)

    def _converted(
        self, given: jax.Array, spread: jax.Array, score: Any, convert: Conversion
    ) -> tuple[_Standardised, jax.Array]:
        """The deviations as [level, axis] in both units, and as [level, term].

        Any axes are taken in turn, each given those before it. That makes a Cholesky factor of
        their prior, by Gram-Schmidt.
        """
        if self.axes is None:
            both = convert(given, spread, self.information, score)
            return both, spread * both.z
        levels, terms = given.shape
        root = jnp.broadcast_to(jnp.diag(spread)[..., None], (terms, terms, levels))
        every_axis = _Axis(jnp.moveaxis(self.axes, 0, -1), given.T, self.information.T, score.T)
        start = _SoFar(root, jnp.zeros((terms, levels)))
        end, by_axis = jax.lax.scan(partial(_take_axis, convert), start, every_axis)
        return _Standardised(*(part.T for part in by_axis)), end.values.T


def _take_axis(convert: Conversion, so_far: _SoFar, axis: _Axis) -> tuple[_SoFar, _Standardised]:
    along = jnp.sum(axis.direction[:, None] * so_far.root, axis=0)  # [source, level]
    sd = jnp.sqrt(jnp.sum(along**2, axis=0))
    loading = jnp.sum(so_far.root * along / sd, axis=1)  # [term, level]
    already = jnp.sum(axis.direction * so_far.values, axis=0)
    score = axis.score - axis.information * already
    standardised = convert(axis.given, sd, axis.information, score)
    root = so_far.root - loading[:, None] * along / sd
    values = so_far.values + loading * standardised.z
    return _SoFar(root, values), standardised


def _standardised(raw: jax.Array, sd: jax.Array, information: Any, score: Any) -> _Standardised:
    """From a deviation in units of its guessed posterior."""
    precision = 1 + sd**2 * information
    mean = sd * score / precision
    z = mean + raw * jax.lax.rsqrt(precision)
    return _Standardised(raw, z, log_stretch=jnp.log(precision) / 2)


def _unstandardised(z: jax.Array, sd: jax.Array, information: Any, score: Any) -> _Standardised:
    """From one in units of its prior sd."""
    _, mean, log_stretch = _standardised(jnp.zeros_like(z), sd, information, score)
    return _Standardised((z - mean) * jnp.exp(log_stretch), z, log_stretch)


def guess_from(
    level: np.ndarray, predictors: np.ndarray, precision: np.ndarray, surplus: np.ndarray
) -> Guess:
    """Add up each level's rows, whose predictors are [row, term].

    `surplus` is a row's gradient with respect to its own linear predictor, and `precision` is its
    curvature.
    """
    levels = level.max() + 1
    terms = predictors.shape[1]
    score = np.zeros((levels, terms))
    np.add.at(score, level, surplus[:, None] * predictors)
    weighted = precision[:, None] * predictors
    if levels * terms**3 > _MOST_ROTATED:
        diagonal = np.zeros((levels, terms))
        np.add.at(diagonal, level, weighted * predictors)
        return Guess(diagonal, score)
    cuts = np.cumsum(np.bincount(level))[:-1]
    by_level = np.split(np.argsort(level, kind="stable"), cuts)
    matrices = [weighted[rows].T @ predictors[rows] for rows in by_level]
    return Guess(np.array(matrices), score)


def sample_spreads(name: str, count: int) -> jax.Array:
    """Standard deviations, in units of their scale: the squares of a half Student-t vector.

    Much of this prior is near 0, and its elements are small or large together, so variation that is
    not there costs little however many terms there are. Its tail is long.
    """
    prior = HalfStudentVector(count, _FREEDOM, _ROOT_SCALE)
    roots = numpyro.sample(f"_{name}_spread", prior, infer={"effects": False})
    return roots**2 + _LEAST_SPREAD


def sample_spreads_by_scores(name: str, count: int) -> jax.Array:
    """The same prior, in coordinates that are about standard normal under it.

    That suits a sampler with normal proposals, where a spread's logarithm has a long tail.
    """
    if drawing_from_prior():
        return sample_spreads(name, count)
    standard = dist.Normal()
    scores = numpyro.sample(f"_{name}_spread", standard.expand([count]).to_event(1))
    roots = -_ROOT_SCALE * log_ndtr(-scores)  # exponential, if the scores were standard normal
    log_exponential = -roots / _ROOT_SCALE - np.log(_ROOT_SCALE)
    log_prior = HalfStudentVector(count, _FREEDOM, _ROOT_SCALE).log_prob(roots)
    numpyro.factor(f"_{name}_spread_prior", log_prior - log_exponential.sum())
    return roots**2 + _LEAST_SPREAD


def contribution(deviations: Any, level: np.ndarray, predictors: Any) -> Any:
    """What [level, term] deviations add to each row of [row, term] predictors.

    The deviations may have a last axis of draws.
    """
    own = deviations[level]
    if own.ndim == 2:
        return (own * predictors).sum(axis=1)
    return np.einsum("rtd,rt->rd", own, predictors)


def report(name: str, values: jax.Array) -> jax.Array:
    """Report many effects, and return them. Single precision is ample, and halves a result."""
    numpyro.deterministic(name, values.astype(jnp.float32))
    return values


def varies_within(level: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """Whether each column of [row, term] predictors differs between two rows of one level."""
    _, first, index = np.unique(level, return_index=True, return_inverse=True)
    return (predictors != predictors[first][index]).any(axis=0)
