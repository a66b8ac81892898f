"""Carrying the effects between a proposal and the posterior, by annealing (Neal 2001)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesphon.inference.metric import Metric
from bayesphon.inference.space import Space, energy
from bayesphon.runtime.compiling import compiled

_PERSISTENCE = 0.8  # the share of its momentum that a path keeps from step to step


class _Path(NamedTuple):
    """Whitened effects, and by how much the posterior's energy there exceeds a normal's."""

    z: jax.Array
    momentum: jax.Array
    excess: jax.Array
    gradient: jax.Array  # of the excess
    work: jax.Array  # so far


@compiled
def annealing_work(
    space: Space,
    metric: Metric,
    step: float,
    steps: int,
    forward: bool,
    xs: jax.Array,
    keys: jax.Array,
) -> jax.Array:
    """For each start in `xs`, the energy gained while its effects' density is changed.

    Going `forward`, that is from the proposal's, a standard normal under `metric`, to the
    posterior's. Each step keeps volume and can be reversed, so nothing need be rejected: its error
    is counted as work.
    """
    dense = space.dense

    def posterior_share(i: int) -> jax.Array:
        """How much of the excess energy counts after so many steps."""
        return jnp.where(forward, i / steps, 1 - i / steps)

    def anneal(start: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, key = start
        effects = metric.whitened(x)[dense:]
        mean = x[dense:] - metric.scale * effects

        @jax.value_and_grad
        def excess_at(z: jax.Array) -> jax.Array:
            moved = x.at[dense:].set(mean + metric.scale * z)
            return energy(space, moved) - z @ z / 2

        def noise(i: int) -> jax.Array:
            return jax.random.normal(jax.random.fold_in(key, i), effects.shape)

        def advance(i: int, path: _Path) -> _Path:
            before = posterior_share(i)
            after = posterior_share(i + 1)
            fresh = np.sqrt(1 - _PERSISTENCE**2) * noise(i + 1)
            stirred = _PERSISTENCE * path.momentum + fresh
            kicked = stirred - step / 2 * before * path.gradient
            # Under the standard normal alone, the motion is an exact rotation.
            cos = jnp.cos(step)
            sin = jnp.sin(step)
            z = cos * path.z + sin * kicked
            turned = cos * kicked - sin * path.z
            excess, gradient = excess_at(z)
            momentum = turned - step / 2 * after * gradient
            old = _normal_energy(path.z, stirred) + before * path.excess
            new = _normal_energy(z, momentum) + after * excess
            return _Path(z, momentum, excess, gradient, path.work + new - old)

        first = _Path(effects, noise(0), *excess_at(effects), work=jnp.zeros(()))
        return jax.lax.fori_loop(0, steps, advance, first).work

    return jax.lax.map(anneal, (xs, keys))


def _normal_energy(z: jax.Array, momentum: jax.Array) -> jax.Array:
    """The Hamiltonian under a standard normal."""
    return (z @ z + momentum @ momentum) / 2
