"""A normalised density that resembles a posterior and respects its walls."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from bayesphon.inference.metric import balanced_covariance
from bayesphon.inference.quadratic import power

_CLEAR = 9.0  # a wall that is this many standard deviations further out moves a point by less than rounding does


class Frame(NamedTuple):
    """The dense coordinates' walls, and the root of the metric that their gradients are taken in."""

    lower: np.ndarray
    upper: np.ndarray
    root: np.ndarray


@dataclass(frozen=True)
class Proposal:
    """Each coordinate in turn is a truncated normal whose location is linear in the earlier ones."""

    order: np.ndarray
    intercept: np.ndarray
    slopes: np.ndarray  # strictly lower triangular
    scale: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def log_density(self, x: np.ndarray) -> np.ndarray:
        x = x[:, self.order]
        return _log_density(x, self.intercept + x @ self.slopes.T, self.scale, self.lower, self.upper).sum(axis=1)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.carry(rng.standard_normal((len(self.order), count)))[0]

    def carry(self, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[draw, coordinate] points from [coordinate, draw] standard normals, and the log of the map's Jacobian."""
        x = np.zeros(normals.shape)
        log_stretch = np.full(normals.shape[1], np.log(self.scale).sum())
        for i, (z, scale) in enumerate(zip(normals, self.scale, strict=True)):
            location = self.intercept[i] + self.slopes[i, :i] @ x[:i]
            a = (self.lower[i] - location) / scale
            b = (self.upper[i] - location) / scale
            cut = np.flatnonzero((np.minimum(z, 0) - a < _CLEAR) | (b - np.maximum(z, 0) < _CLEAR))
            moved = z.copy()
            moved[cut], mass = _same_quantile(z[cut], a[cut], b[cut])
            log_stretch[cut] += mass + (moved[cut] ** 2 - z[cut] ** 2) / 2
            x[i] = np.clip(location + scale * moved, self.lower[i], self.upper[i])
        return x[np.argsort(self.order)].T, log_stretch

    @classmethod
    def of(
        cls, centre: np.ndarray, root: np.ndarray, lower: np.ndarray, upper: np.ndarray, order: np.ndarray
    ) -> "Proposal":
        """The conditionals of a normal whose covariance is root · root', each cut at its walls."""
        triangle = np.linalg.qr(root[order].T).R.T
        slopes = np.tril(np.eye(len(root)) - np.linalg.inv(triangle / np.diag(triangle)), -1)
        intercept = centre[order] - slopes @ centre[order]
        return cls(order, intercept, slopes, np.abs(np.diag(triangle)), lower[order], upper[order])


@dataclass(frozen=True)
class Mixture:
    parts: list[Proposal]
    shares: np.ndarray

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return logsumexp([part.log_density(x) for part in self.parts], axis=0, b=self.shares[:, None])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        sizes = rng.multinomial(count, self.shares)
        return np.concatenate([part.sample(size, rng) for part, size in zip(self.parts, sizes, strict=True)])


def fit_mixture(frame: Frame, x: np.ndarray, score: np.ndarray, mode: np.ndarray) -> Mixture:
    """A proposal for the draws around each well-visited mode, and one for all the draws together."""
    sizes = np.bincount(mode)
    chosen = [number for number, size in enumerate(sizes) if 40 + 4 * len(frame.root) <= size < len(mode)]
    parts = [_fit(frame, x[mode == number], score[mode == number]) for number in chosen]
    shares = 0.9 * sizes[chosen] / len(mode)
    return Mixture([*parts, _fit(frame, x, score)], np.append(shares, 1 - shares.sum()))


def _fit(frame: Frame, x: np.ndarray, score: np.ndarray) -> Proposal:
    """Whichever of three estimates best predicts the last quarter of the draws from the others."""
    cut = len(x) * 3 // 4
    fits = [proposal.log_density(x[cut:]).mean() for proposal in _candidates(frame, x[:cut], score[:cut])]
    return _candidates(frame, x, score)[int(np.nanargmax(fits))]


def _candidates(frame: Frame, x: np.ndarray, score: np.ndarray) -> list[Proposal]:
    mean = x.mean(axis=0)
    z = np.linalg.solve(frame.root, (x - mean).T).T
    covariance = z.T @ z / len(z)
    covariance += 1e-9 * np.trace(covariance) / len(frame.root) * np.eye(len(frame.root))
    # Coordinates nearest a wall come first, where their truncation does not depend on the others.
    clearance = np.minimum(mean - frame.lower, frame.upper - mean) / x.std(axis=0)
    order = np.argsort(clearance, kind="stable")

    def conditionals(centre: np.ndarray, covariance: np.ndarray) -> Proposal:
        return Proposal.of(centre, frame.root @ power(covariance, 0.5), frame.lower, frame.upper, order)

    # For a normal, cut by walls or not, the gradient is linear in x, and regression recovers it without noise.
    precision = -np.linalg.solve(covariance, z.T @ score / len(z))
    values, vectors = np.linalg.eigh((precision + precision.T) / 2)
    regressed = (vectors / np.maximum(values, 1e-2)) @ vectors.T
    return [
        _refit_at_walls(conditionals(mean, covariance), x),
        _refit_at_walls(conditionals(mean, balanced_covariance(z, score)), x),
        conditionals(mean + frame.root @ regressed @ score.mean(axis=0), regressed),
    ]


def _refit_at_walls(proposal: Proposal, x: np.ndarray) -> Proposal:
    """Truncation narrows and shifts a normal. Undo that, by maximum likelihood, wherever a wall is near."""
    from scipy.optimize import minimize  # slow to import, and MAP fits do without it

    x = x[:, proposal.order]
    locations = proposal.intercept + x @ proposal.slopes.T
    intercept, slopes, scale = proposal.intercept.copy(), proposal.slopes.copy(), proposal.scale.copy()
    clearance = np.minimum(locations - proposal.lower, proposal.upper - locations) / scale
    for i in np.flatnonzero((clearance < 2.5).mean(axis=0) > 0.1).tolist():
        centre = locations[:, i].mean()

        def cost(p: np.ndarray, i: int = i, centre: float = centre) -> float:
            location = centre + p[0] * scale[i] + p[1] * (locations[:, i] - centre)
            return -_log_density(x[:, i], location, p[2] * scale[i], proposal.lower[i], proposal.upper[i]).mean()

        bounds = [(-30, 30), (0, 30), (0.3, 5)]
        shift, stretch, widen = minimize(cost, [0, 1, 1], method="L-BFGS-B", bounds=bounds, tol=1e-4).x
        intercept[i] = centre + shift * scale[i] + stretch * (intercept[i] - centre)
        slopes[i] *= stretch
        scale[i] *= widen
    return replace(proposal, intercept=intercept, slopes=slopes, scale=scale)


def _tails(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mirror (a, b) into the left tail, where the normal CDF is exact. Returns the sign and the two log CDFs."""
    flip = a > -b
    return np.where(flip, -1.0, 1.0), log_ndtr(np.where(flip, -a, b)), log_ndtr(np.where(flip, -b, a))


def log_mass(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of a standard normal between a and b."""
    _, near, far = _tails(a, b)
    return _log_difference(near, far)


def _log_difference(log_larger: np.ndarray, log_smaller: np.ndarray) -> np.ndarray:
    return log_larger + np.log(-np.expm1(log_smaller - log_larger))


def _same_quantile(z: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What z becomes when the standard normal is cut to (a, b); and the log of the mass that is left."""
    sign, near, far = _tails(a, b)
    below = near + log_ndtr(sign * z)
    if np.isfinite(far).any():
        below = np.logaddexp(below, far + log_ndtr(-sign * z))
    return np.clip(sign * ndtri_exp(below), a, b), _log_difference(near, far)


def _log_density(
    x: np.ndarray, location: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    mass = log_mass((lower - location) / scale, (upper - location) / scale)
    return -0.5 * ((x - location) / scale) ** 2 - np.log(scale) - 0.5 * np.log(2 * np.pi) - mass
