"""Coordinates in which a posterior is roughly a standard normal, and how to learn them from draws."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesphon.inference.quadratic import power


class Metric(NamedTuple):
    """A linear map from whitened coordinates z to x. Its cost grows only linearly with the number of effects.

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

    def position(self, z: Any) -> Any:
        """x from z."""
        dense, effects = self._split(z)
        parts = [dense @ self.root.T, dense @ self.coupling.T + self.scale * effects]
        return self.centre + _library(z).concatenate(parts, axis=-1)

    def whitened(self, x: Any) -> Any:
        """z from x."""
        dense, effects = self._split(x - self.centre)
        columns = dense.reshape(-1, len(self.root)).T
        dense = _library(x).linalg.solve(self.root, columns).T.reshape(dense.shape)
        return _library(x).concatenate([dense, (effects - dense @ self.coupling.T) / self.scale], axis=-1)

    def pulled_back(self, gradient: Any) -> Any:
        """A gradient with respect to z, from one with respect to x."""
        dense, effects = self._split(gradient)
        parts = [dense @ self.root + effects @ self.coupling, effects * self.scale]
        return _library(gradient).concatenate(parts, axis=-1)

    def after(self, first: "Metric") -> "Metric":
        """The map that applies `first`, and then this one."""
        coupling = self.coupling @ first.root + self.scale[:, None] * first.coupling
        return Metric(self.position(first.centre), self.root @ first.root, coupling, self.scale * first.scale)

    def largest_factor(self) -> float:
        """The most by which the map multiplies or divides a variance, leaving the coupling aside."""
        stretches = np.append(np.linalg.svd(self.root, compute_uv=False), self.scale)
        return float(np.exp(2 * np.abs(np.log(stretches)).max()))

    def _split(self, vector: Any) -> tuple[Any, Any]:
        return vector[..., : len(self.root)], vector[..., len(self.root) :]


def refinement(centred: np.ndarray, score: np.ndarray, dense: int) -> Metric:
    """A map to z from coordinates that are whiter still, given draws of z and gradients as [chain, draw, z]."""
    given = effects_given_dense(centred, score, dense)
    flat = centred[..., :dense].reshape(-1, dense)
    flat_score = given.pulled_back(score)[..., :dense].reshape(-1, dense)
    root = power(balanced_covariance(flat, flat_score), 0.5)
    return given.after(Metric.around(np.zeros(centred.shape[-1]), root))


def effects_given_dense(centred: np.ndarray, score: np.ndarray, dense: int) -> Metric:
    """How the effects lie around a linear function of the dense coordinates, as a map that leaves those alone."""
    size = centred.shape[-1]
    if size == dense:
        return Metric.around(np.zeros(size), np.eye(dense))
    predictors = centred[..., :dense]
    effects = centred[..., dense:]
    pull = score[..., dense:]
    precision = np.mean(pull**2, axis=(0, 1)) + 1e-12
    # A Newton step takes each effect to about its conditional mean. The score's own mean is 0 whatever the dense
    # coordinates are, so this removes most of the noise and adds no bias.
    targets = effects + pull / precision
    coupling = _shrunken_slopes(predictors, targets)
    variance = np.mean((effects - predictors @ coupling.T) ** 2, axis=(0, 1)) + 1e-12
    centre = np.append(np.zeros(dense), targets.mean(axis=(0, 1)))
    return Metric(centre, np.eye(dense), coupling, (variance / precision) ** 0.25)


def _shrunken_slopes(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least-squares slopes as [target, predictor], shrunk by as much as the chains disagree about them.

    Over thousands of effects, small errors in the slopes would add up to a large one in the metric.
    """
    chains, draws, dense = predictors.shape
    flat = predictors.reshape(-1, dense)
    whitening = power(flat.T @ flat / len(flat) + 1e-6 * np.eye(dense), -0.5)
    white = predictors @ whitening
    slopes = targets.reshape(len(flat), -1).T @ white.reshape(-1, dense) / len(flat)
    by_chain = (targets - white @ slopes.T).swapaxes(1, 2) @ white / draws
    noise = np.sum(by_chain**2, axis=(0, 1)) / (chains * (chains - 1))
    kept = np.maximum(1 - noise / (np.sum(slopes**2, axis=0) + 1e-300), 0)
    return (slopes * kept) @ whitening


def balanced_covariance(centred: np.ndarray, score: np.ndarray) -> np.ndarray:
    """A covariance from roughly whitened draws and their gradients.

    It is the geometric mean of the draws' covariance and the inverse of the gradients'. For a normal their sampling
    errors cancel, so it needs far fewer draws than either alone (Seyboldt, Carlson and Carpenter's nutpie).
    """
    count, size = centred.shape
    ridge = np.eye(size) * min(size / count, 1.0)
    covariance = centred.T @ centred / count + ridge
    # A flat density between walls has no gradient; the draws' own precision keeps the result finite there.
    precision = 0.8 * (score.T @ score / count + ridge) + 0.2 * power(covariance + ridge, -1.0)
    half, inverse_half = power(precision, 0.5), power(precision, -0.5)
    return inverse_half @ power(half @ covariance @ half, 0.5) @ inverse_half


def _library(array: Any) -> Any:
    return jnp if isinstance(array, jax.Array) else np
