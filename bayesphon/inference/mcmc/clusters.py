"""A proposal for a posterior with plateaus, bends or several modes: a mixture of normals.

It is fitted to weighted draws by expectation-maximisation (Cappé, Douc, Guillin, Marin and Robert
2008), once their marginals have been bent into normals. Each cluster has the heavy tails of a
flow's noise. Points are [coordinate, draw]. Between two walls, a point's coordinate is the normal
score of its place there.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from bayesphon.inference.mcmc.flow import Bends, Drawn, draw_noise, log_noise_density

_MOST_CLUSTERS = 10
_DRAWS_A_CLUSTER = 12  # effective ones, and as many again for every so many coordinates squared
_SQUARES = 20
_STRAIGHT = Bends(np.zeros(0, int), np.zeros(0))
_MOST_FITTED = 1500  # draws
_ITERATIONS = 12
_WIDENING = 1.03  # of each cluster, since too narrow a proposal costs more than too wide a one
_RIDGE = 1e-9
_BLUR = 0.08  # the share of all the points' shape in each cluster's, which closes gaps between them
_CHANCE = 2.0  # a squared correlation is shrunk by this many times what noise would give it
# One more cluster is like all the points together, but wider. It bounds the importance ratios.
_GUARD_SHARE = 0.25
_GUARD_WIDENING = 1.25


@dataclass(frozen=True)
class Clusters:
    """A coordinate has two walls, or none."""

    shares: np.ndarray  # [cluster]
    centres: np.ndarray  # [cluster, coordinate]
    roots: np.ndarray  # [cluster, coordinate, coordinate], lower triangular
    lower: np.ndarray
    upper: np.ndarray
    student_share: float = 0.06
    bends: Bends = _STRAIGHT  # from the clusters' coordinates to the points'

    def sample(self, count: int, rng: np.random.Generator) -> Drawn:
        cluster = rng.choice(len(self.shares), count, p=self.shares)
        noise = draw_noise(len(self.lower), count, self.student_share, rng)
        straight = self.centres[cluster].T + np.einsum("dij,jd->id", self.roots[cluster], noise)
        points, _ = self.bends.forwards(straight)
        x = points.T.copy()
        walled = np.isfinite(self.lower)
        x[:, walled] = self.lower[walled] + self._gaps * ndtr(x[:, walled])
        return Drawn(x, self.log_density(points) - self.log_stretch(points), points)

    def points_of(self, x: np.ndarray) -> np.ndarray:
        """For those [draw, coordinate] positions that lie within the walls."""
        points = x[((x > self.lower) & (x < self.upper)).all(axis=1)]
        walled = np.isfinite(self.lower)
        points[:, walled] = ndtri((points[:, walled] - self.lower[walled]) / self._gaps)
        return points.T

    def log_stretch(self, points: np.ndarray) -> np.ndarray:
        """The log of the Jacobian, from points to positions."""
        scores = points[np.isfinite(self.lower)]
        return np.log(self._gaps / np.sqrt(2 * np.pi)).sum() - (scores**2).sum(axis=0) / 2

    @property
    def _gaps(self) -> np.ndarray:
        return (self.upper - self.lower)[np.isfinite(self.lower)]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        straight, log_stretch = self.bends.backwards(points)
        white, log_heights = _whitened(self, straight)
        each = [log_noise_density(own, self.student_share) for own in white]
        return np.logaddexp.reduce(log_heights[:, None] + each) - log_stretch

    def refined(self, points: np.ndarray, weights: np.ndarray) -> "Clusters":
        """Those that are like these weighted points. More points afford more clusters."""
        size = len(points)
        effective = 1 / (weights @ weights)
        count = int(effective / (_DRAWS_A_CLUSTER * (1 + size**2 / _SQUARES)))
        bends = Bends.through(points, weights)
        points, weights = _thinned(points, weights)
        points, _ = bends.backwards(points)
        belonging = _split(points, weights, np.clip(count, 1, _MOST_CLUSTERS))
        fitted = self._fitted(points, belonging * weights, effective)
        for _ in range(_ITERATIONS if len(belonging) > 1 else 0):
            white, log_heights = _whitened(fitted, points)
            belonging = softmax(log_heights[:, None] - (white**2).sum(axis=1) / 2, axis=0)
            fitted = self._fitted(points, belonging * weights, effective)
        guard = self._fitted(points, weights[None], effective)
        return replace(
            self,
            bends=bends,
            shares=np.append((1 - _GUARD_SHARE) * fitted.shares, _GUARD_SHARE),
            centres=np.vstack([fitted.centres, guard.centres]),
            roots=np.vstack([_WIDENING * fitted.roots, _GUARD_WIDENING * guard.roots]),
        )

    def _fitted(self, points: np.ndarray, weights: np.ndarray, effective: float) -> "Clusters":
        """From [cluster, draw] weights. A small cluster's shape is drawn towards the others'."""
        size = len(points)
        weights = weights[weights.sum(axis=1) > 0]
        shares = weights.sum(axis=1)
        centres = weights @ points.T / shares[:, None]
        centred = points - centres[..., None]
        scatters = (centred * weights[:, None]) @ centred.mT
        common = scatters.sum(axis=0)
        common += np.diag(_RIDGE * (np.diag(common) + _RIDGE))
        borrowed = (size + 2) / effective
        covariances = (scatters + borrowed * common) / (shares + borrowed)[:, None, None]
        mean = shares @ centres / shares.sum()
        whole = common + (centres - mean).T * shares @ (centres - mean)
        covariances += _BLUR * (whole - covariances)
        roots = np.linalg.cholesky(_without_noise(covariances, effective * shares + size))
        return replace(self, shares=shares / shares.sum(), centres=centres, roots=roots)


def _without_noise(covariances: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Without the correlations that so many draws could show by chance, where that can be."""
    variances = np.einsum("kii->ki", covariances)
    squared = covariances**2 / variances[:, :, None] / variances[:, None]
    chance = _CHANCE * (1 - squared) ** 2 / draws[:, None, None]
    shrunk = covariances * np.maximum(1 - chance / np.maximum(squared, _RIDGE), 0)
    volumes = [np.linalg.eigvalsh(one).clip(min=0).prod(axis=1) for one in (shrunk, covariances)]
    return np.where((volumes[0] >= volumes[1])[:, None, None], shrunk, covariances)


def _whitened(clusters: Clusters, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points in each cluster's own units, and the log of its share over its volume."""
    white = np.linalg.inv(clusters.roots) @ (points - clusters.centres[..., None])
    log_volumes = np.log(np.einsum("kii->ki", clusters.roots)).sum(axis=1)
    return white, np.log(clusters.shares) - log_volumes


def _thinned(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fewer points that stand for these, by systematic resampling."""
    quantiles = (np.arange(_MOST_FITTED) + 0.5) / _MOST_FITTED
    chosen, counts = np.unique(np.searchsorted(np.cumsum(weights), quantiles), return_counts=True)
    return points[:, chosen], counts / _MOST_FITTED


def _split(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """A first [cluster, draw] division: the least normal part is halved, again and again."""
    parts = [np.ones(len(weights), bool)]
    cuts = [_best_cut(points, weights)]
    while len(parts) < count:
        worst = int(np.argmax([misfit for misfit, _ in cuts]))
        part = parts.pop(worst)
        _, side = cuts.pop(worst)
        for half in (part & side, part & ~side):
            parts.append(half)
            cuts.append(_best_cut(points, weights * half))
    return np.array(parts)


def _best_cut(points: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """What is gained by cutting at the mean of the best coordinate, and each point's side."""
    mass = weights.sum()
    if np.count_nonzero(weights) < 4 * (len(points) + 1):
        return -np.inf, np.zeros(len(weights), bool)
    above = points > (points @ weights / mass)[:, None]
    kept = weights > 0

    def cost(own: np.ndarray) -> float:
        """Of coding some weighted points by their own normal."""
        if np.count_nonzero(own) <= len(points) + 1:
            return np.inf
        covariance = np.atleast_2d(np.cov(points[:, kept], aweights=own[kept], ddof=0))
        return own.sum() * (np.linalg.slogdet(covariance).logabsdet / 2 - np.log(own.sum()))

    costs = [cost(weights * side) + cost(weights * ~side) for side in above]
    best = int(np.argmin(costs))
    # Even a normal loses by being cut, and that loss is added back.
    return cost(weights) - costs[best] + mass * np.log(2), above[best]
