"""Coordinates in which a posterior is roughly a standard normal, and how draws reveal them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesphon.inference.quadratic import power

_LEAST_VARIANCE = 1e-12  # added to the effects' variances and precisions, to keep them above 0
_PREDICTOR_RIDGE = 1e-6  # keeps the predictors' covariance invertible
_SCORE_SHARE = 0.8  # of a precision comes from the gradients
_DRAWS_SHARE = 0.2  # and the rest from the draws


class Metric(NamedTuple):
    """A linear map from whitened coordinates z to x, whose cost is linear in the effects' number.

        dense x   = centre + root @ dense z
        effects x = centre + coupling @ dense z + scale * effects z

    Its methods take NumPy or JAX arrays, with the coordinates along the last axis.
    """

    centre: np.ndarray
    root: np.ndarray  # [dense, dense]
    coupling: np.ndarray  # [effect, dense]
    scale: np.ndarray  # [effect]

    @classmethod
    def around(cls, centre: np.ndarray, root: np.ndarray) -> "Metric":
        """A first guess, in which the effects are independent standard normals."""
        effects = len(centre) - len(root)
        return cls(centre, root, np.zeros((effects, len(root))), np.ones(effects))

    @property
    def dense(self) -> int:
        """How many coordinates come before the effects."""
        return len(self.root)

    def position(self, z: Any) -> Any:
        """x from z."""
        dense_z, effects_z = self._split(z)
        dense_x = dense_z @ self.root.T
        effects_x = dense_z @ self.coupling.T + self.scale * effects_z
        return self.centre + _library(z).concatenate([dense_x, effects_x], axis=-1)

    def whitened(self, x: Any) -> Any:
        """z from x."""
        library = _library(x)
        dense_x, effects_x = self._split(x - self.centre)
        columns = dense_x.reshape(-1, self.dense).T
        dense_z = library.linalg.solve(self.root, columns).T.reshape(dense_x.shape)
        effects_z = (effects_x - dense_z @ self.coupling.T) / self.scale
        return library.concatenate([dense_z, effects_z], axis=-1)

    def pulled_back(self, gradient: Any) -> Any:
        """A gradient with respect to z, from one with respect to x."""
        dense_x, effects_x = self._split(gradient)
        dense_z = dense_x @ self.root + effects_x @ self.coupling
        effects_z = effects_x * self.scale
        return _library(gradient).concatenate([dense_z, effects_z], axis=-1)

    def after(self, first: "Metric") -> "Metric":
        """The map that applies `first`, and then this one."""
        return Metric(
            centre=self.position(first.centre),
            root=self.root @ first.root,
            coupling=self.coupling @ first.root + self.scale[:, None] * first.coupling,
            scale=self.scale * first.scale,
        )

    def largest_factor(self) -> float:
        """The most by which the map multiplies or divides a variance, the coupling aside."""
        dense_stretches = np.linalg.svd(self.root, compute_uv=False)
        log_stretches = np.log(np.append(dense_stretches, self.scale))
        return float(np.exp(2 * np.abs(log_stretches).max()))

    def _split(self, vector: Any) -> tuple[Any, Any]:
        return vector[..., : self.dense], vector[..., self.dense :]


def refinement(centred: np.ndarray, score: np.ndarray, dense: int) -> Metric:
    """A map to z from whiter coordinates, given draws of z and gradients as [chain, draw, z]."""
    given = effects_given_dense(centred, score, dense)
    flat = centred[..., :dense].reshape(-1, dense)
    flat_score = given.pulled_back(score)[..., :dense].reshape(-1, dense)
    root = power(balanced_covariance(flat, flat_score), 0.5)
    return given.after(Metric.around(np.zeros(centred.shape[-1]), root))


def effects_given_dense(centred: np.ndarray, score: np.ndarray, dense: int) -> Metric:
    """How the effects lie around a linear function of the dense coordinates.

    It is given as a map that leaves the dense coordinates alone.
    """
    size = centred.shape[-1]
    if size == dense:
        return Metric.around(np.zeros(size), np.eye(dense))
    predictors = centred[..., :dense]
    effects = centred[..., dense:]
    pull = score[..., dense:]
    precision = np.mean(pull**2, axis=(0, 1)) + _LEAST_VARIANCE
    # A Newton step takes each effect to about its conditional mean. The score's own mean is 0
    # whatever the dense coordinates are, so this removes most of the noise and adds no bias.
    targets = effects + pull / precision
    coupling = _shrunken_slopes(predictors, targets)
    variance = np.mean((effects - predictors @ coupling.T) ** 2, axis=(0, 1))
    variance += _LEAST_VARIANCE
    # The geometric mean of two estimates of the sd, as in `balanced_covariance`.
    scale = (variance / precision) ** 0.25
    centre = np.append(np.zeros(dense), targets.mean(axis=(0, 1)))
    return Metric(centre, np.eye(dense), coupling, scale)


def _shrunken_slopes(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least-squares slopes as [target, predictor], shrunk by as much as the chains disagree.

    Over thousands of effects, small errors in the slopes would add up to a large one in the metric.
    """
    chains, draws, dense = predictors.shape
    count = chains * draws
    flat = predictors.reshape(count, dense)
    covariance = flat.T @ flat / count + _PREDICTOR_RIDGE * np.eye(dense)
    whitening = power(covariance, -0.5)
    white = predictors @ whitening
    slopes = targets.reshape(count, -1).T @ white.reshape(count, dense) / count

    # [chain, target, predictor]: the slopes that are left in each chain's own residuals.
    by_chain = (targets - white @ slopes.T).swapaxes(1, 2) @ white / draws
    noise = np.sum(by_chain**2, axis=(0, 1)) / (chains * (chains - 1))
    signal = np.sum(slopes**2, axis=0) + 1e-300  # never 0
    kept = np.maximum(1 - noise / signal, 0)
    return (slopes * kept) @ whitening


def balanced_covariance(centred: np.ndarray, score: np.ndarray) -> np.ndarray:
    """A covariance from roughly whitened draws and their gradients.

    It is the geometric mean of the draws' covariance and the inverse of the gradients'. For a
    normal their sampling errors cancel, so it needs far fewer draws than either alone (Seyboldt,
    Carlson and Carpenter's nutpie).
    """
    count, size = centred.shape
    ridge = np.eye(size) * min(size / count, 1.0)
    covariance = centred.T @ centred / count + ridge
    # A flat density between walls has no gradient; the draws' own precision keeps the result
    # finite there.
    precision = _SCORE_SHARE * (score.T @ score / count + ridge)
    precision += _DRAWS_SHARE * power(covariance + ridge, -1.0)
    half = power(precision, 0.5)
    inverse_half = power(precision, -0.5)
    return inverse_half @ power(half @ covariance @ half, 0.5) @ inverse_half


def _library(array: Any) -> Any:
    return jnp if isinstance(array, jax.Array) else np
