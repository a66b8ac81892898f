"""A normalised density that resembles a posterior and respects its walls."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from bayesphon.inference.metric import balanced_covariance
from bayesphon.inference.quadratic import power

_CLEAR = 9.0  # a wall so many standard deviations further out moves a point by less than rounding
_MODES_SHARE = 0.9  # of a mode's draws, the share that its own part of a mixture stands for
_RIDGE = 1e-9  # of the mean variance, added so that a covariance can be inverted
_LEAST_PRECISION = 1e-2  # that regression may find, in whitened coordinates
_NEAR_WALL = 2.5  # in standard deviations
_NEAR_SHARE = 0.1  # a conditional is refitted if more of the draws put it that near a wall
# A refit shifts the location by some standard deviations, and multiplies the slopes and the scale.
_NO_CHANGE = (0, 1, 1)
_CHANGE_BOUNDS = ((-30, 30), (0, 30), (0.3, 5))


class Frame(NamedTuple):
    """The dense coordinates' walls, and the root of the metric for their gradients."""

    lower: np.ndarray
    upper: np.ndarray
    root: np.ndarray


@dataclass(frozen=True)
class Proposal:
    """Each coordinate in turn is a truncated normal, located linearly by the earlier ones."""

    order: np.ndarray  # of the coordinates, which all the other fields follow
    intercept: np.ndarray
    slopes: np.ndarray  # strictly lower triangular
    scale: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """At [draw, coordinate] points."""
        x = x[:, self.order]
        locations = self.intercept + x @ self.slopes.T
        return log_cut_density(x, locations, self.scale, self.lower, self.upper).sum(axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        x, _ = self.carry(rng.standard_normal((len(self.order), count)))
        return x

    def carry(self, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[draw, coordinate] points from [coordinate, draw] standard normals.

        Also returns the log of the map's Jacobian at each.
        """
        x = np.zeros(normals.shape)
        log_stretch = np.full(normals.shape[1], np.log(self.scale).sum())
        for i, (z, scale) in enumerate(zip(normals, self.scale, strict=True)):
            lower = self.lower[i]
            upper = self.upper[i]
            location = self.intercept[i] + self.slopes[i, :i] @ x[:i]
            a = (lower - location) / scale
            b = (upper - location) / scale
            near_lower = np.minimum(z, 0) - a < _CLEAR
            near_upper = b - np.maximum(z, 0) < _CLEAR
            cut = np.flatnonzero(near_lower | near_upper)

            before = z[cut]
            after, log_mass = same_quantile(before, a[cut], b[cut])
            log_stretch[cut] += log_mass + (after**2 - before**2) / 2
            moved = z.copy()
            moved[cut] = after
            x[i] = np.clip(location + scale * moved, lower, upper)
        return x[np.argsort(self.order)].T, log_stretch

    @classmethod
    def of(
        cls,
        centre: np.ndarray,
        root: np.ndarray,
        lower: np.ndarray,
        upper: np.ndarray,
        order: np.ndarray,
    ) -> "Proposal":
        """The conditionals of a normal whose covariance is root · root', each cut at its walls."""
        # Cholesky's factor, up to signs, without forming the covariance.
        triangle = np.linalg.qr(root[order].T).R.T
        diagonal = np.diag(triangle)
        to_residuals = np.linalg.inv(triangle / diagonal)
        slopes = np.tril(np.eye(len(root)) - to_residuals, -1)
        intercept = centre[order] - slopes @ centre[order]
        return cls(order, intercept, slopes, np.abs(diagonal), lower[order], upper[order])


@dataclass(frozen=True)
class Mixture:
    """Proposals, each with its share of the draws."""

    parts: list[Proposal]
    shares: np.ndarray

    def log_density(self, x: np.ndarray) -> np.ndarray:
        each = [part.log_density(x) for part in self.parts]
        return logsumexp(each, axis=0, b=self.shares[:, None])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        sizes = rng.multinomial(count, self.shares)
        draws = [part.sample(size, rng) for part, size in zip(self.parts, sizes, strict=True)]
        return np.concatenate(draws)


def fit_mixture(frame: Frame, x: np.ndarray, score: np.ndarray, mode: np.ndarray) -> Mixture:
    """A proposal for the draws around each well-visited mode, and one for all of them together."""
    sizes = np.bincount(mode)
    enough = 40 + 4 * len(frame.root)  # draws to fit a proposal to
    chosen = [number for number, size in enumerate(sizes) if enough <= size < len(mode)]
    parts = []
    for number in chosen:
        around = mode == number
        parts.append(_fit(frame, x[around], score[around]))
    parts.append(_fit(frame, x, score))
    shares = _MODES_SHARE * sizes[chosen] / len(mode)
    return Mixture(parts, np.append(shares, 1 - shares.sum()))


def _fit(frame: Frame, x: np.ndarray, score: np.ndarray) -> Proposal:
    """Whichever of three estimates best predicts the last quarter of the draws from the others."""
    cut = len(x) * 3 // 4
    trials = _candidates(frame, x[:cut], score[:cut])
    fits = [trial.log_density(x[cut:]).mean() for trial in trials]
    best = int(np.nanargmax(fits))
    return _candidates(frame, x, score)[best]


def _candidates(frame: Frame, x: np.ndarray, score: np.ndarray) -> list[Proposal]:
    """Proposals from the draws' covariance, from draws and gradients, and from a regression."""
    size = len(frame.root)
    mean = x.mean(axis=0)
    z = np.linalg.solve(frame.root, (x - mean).T).T
    covariance = z.T @ z / len(z)
    covariance += _RIDGE * np.trace(covariance) / size * np.eye(size)
    # Coordinates nearest a wall come first, where their truncation does not depend on the others.
    clearance = np.minimum(mean - frame.lower, frame.upper - mean) / x.std(axis=0)
    order = np.argsort(clearance, kind="stable")

    def conditionals(centre: np.ndarray, covariance: np.ndarray) -> Proposal:
        root = frame.root @ power(covariance, 0.5)
        return Proposal.of(centre, root, frame.lower, frame.upper, order)

    # For a normal, cut by walls or not, the gradient is linear in x, and regression recovers it
    # without noise.
    precision = -np.linalg.solve(covariance, z.T @ score / len(z))
    values, vectors = np.linalg.eigh((precision + precision.T) / 2)
    regressed = (vectors / np.maximum(values, _LEAST_PRECISION)) @ vectors.T
    regressed_centre = mean + frame.root @ regressed @ score.mean(axis=0)
    return [
        _refit_at_walls(conditionals(mean, covariance), x),
        _refit_at_walls(conditionals(mean, balanced_covariance(z, score)), x),
        conditionals(regressed_centre, regressed),
    ]


def _refit_at_walls(proposal: Proposal, x: np.ndarray) -> Proposal:
    """Truncation narrows and shifts a normal. Undo that, wherever a wall is near."""
    x = x[:, proposal.order]
    lower = proposal.lower
    upper = proposal.upper
    locations = proposal.intercept + x @ proposal.slopes.T
    intercept = proposal.intercept.copy()
    slopes = proposal.slopes.copy()
    scale = proposal.scale.copy()
    clearance = np.minimum(locations - lower, upper - locations) / scale
    near_share = (clearance < _NEAR_WALL).mean(axis=0)
    for i in np.flatnonzero(near_share > _NEAR_SHARE).tolist():
        location = locations[:, i]
        change = _likeliest_change(x[:, i], location, scale[i], lower[i], upper[i])
        shift, stretch, widen = change
        centre = location.mean()
        shifted = centre + shift * scale[i]
        intercept[i] = shifted + stretch * (intercept[i] - centre)
        slopes[i] *= stretch
        scale[i] *= widen
    return replace(proposal, intercept=intercept, slopes=slopes, scale=scale)


def _likeliest_change(
    x: np.ndarray, location: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The shift, stretch and widening of one conditional under which its draws are likeliest."""
    from scipy.optimize import minimize  # slow to import, and MAP fits do without it

    centre = location.mean()

    def cost(change: np.ndarray) -> float:
        shift, stretch, widen = change
        moved = centre + shift * scale + stretch * (location - centre)
        return -log_cut_density(x, moved, widen * scale, lower, upper).mean()

    return minimize(cost, _NO_CHANGE, method="L-BFGS-B", bounds=_CHANGE_BOUNDS, tol=1e-4).x


class _Tails(NamedTuple):
    """An interval, mirrored if need be into the left tail, where the normal CDF is exact."""

    sign: np.ndarray  # -1 if it was mirrored
    near: np.ndarray  # the log CDF at its right end
    far: np.ndarray  # and at its left

    def log_mass(self) -> np.ndarray:
        return self.near + np.log(-np.expm1(self.far - self.near))


def log_mass(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of a standard normal between a and b."""
    return _tails(a, b).log_mass()


def same_quantile(z: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What z becomes when the standard normal is cut to (a, b), and the log of the mass left."""
    tails = _tails(a, b)
    # The new CDF is the mean of those at the ends, weighted by the mass on either side of z.
    log_cdf = tails.near + log_ndtr(tails.sign * z)
    if np.isfinite(tails.far).any():
        log_cdf = np.logaddexp(log_cdf, tails.far + log_ndtr(-tails.sign * z))
    moved = np.clip(tails.sign * ndtri_exp(log_cdf), a, b)
    return moved, tails.log_mass()


def log_cut_density(
    x: np.ndarray, location: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The log density at x of a normal that is cut to (lower, upper)."""
    mass = log_mass((lower - location) / scale, (upper - location) / scale)
    exponent = -0.5 * ((x - location) / scale) ** 2
    return exponent - np.log(scale) - 0.5 * np.log(2 * np.pi) - mass


def _tails(a: np.ndarray, b: np.ndarray) -> _Tails:
    flip = a > -b
    return _Tails(
        sign=np.where(flip, -1.0, 1.0),
        near=log_ndtr(np.where(flip, -a, b)),
        far=log_ndtr(np.where(flip, -b, a)),
    )
