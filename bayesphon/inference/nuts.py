"""A block of NUTS iterations on NumPyro's tree builder, in whitened coordinates and with reflecting walls.

The metric is an argument, so adapting it compiles nothing. Reflection follows Neal (2011, section 5.5.1).
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc_util import IntegratorState, build_tree

from bayesphon.compiling import compiled, compiled_thoroughly
from bayesphon.inference.basins import Modes
from bayesphon.inference.metric import Metric
from bayesphon.inference.space import Space, energy

BLOCK = 25  # iterations between returns to Python, for progress and for Ctrl-C
MAX_DEPTH = 10
_DIVERGENCE = 1000.0  # in nats
_JITTER = 0.3
_JUMPS = 8  # tried in each iteration, if there are several modes
_MAX_BOUNCES = 200  # a step that hits more walls than this is far too long, and counts as a divergence


class Tuning(NamedTuple):
    """The state of dual averaging (Hoffman and Gelman 2014, section 3.2)."""

    log_step: Any
    log_step_average: Any
    shortfall: Any
    count: Any
    anchor: Any


class State(NamedTuple):
    """Where a chain stands, with the energy there and its gradient with respect to z."""

    z: Any
    energy: Any
    gradient: Any


class Draws(NamedTuple):
    """What each iteration leaves."""

    x: Any
    log_density: Any
    score: Any  # gradient of the log density with respect to z
    diverging: Any
    n_steps: Any
    tree_depth: Any
    energy: Any  # the Hamiltonian


def start_tuning(step: float) -> Tuning:
    return Tuning(*np.array([np.log(step), np.log(step), 0.0, 0.0, np.log(2 * step)]))


def run_block(space: Space, *arguments: Any) -> tuple[State, Tuning, Draws]:
    """`_block`, compiled with as much care as the model's size repays."""
    return (_light_block if space.light else _heavy_block)(space, *arguments)


def _block(
    space: Space,
    metric: Metric,
    modes: Modes | None,
    here: State,
    tuning: Tuning,
    span: float,
    target: float,
    key: jax.Array,
    iterations: int,
) -> tuple[State, Tuning, Draws]:
    """Advance one chain. A `target` acceptance rate above 0 tunes the step size; 0 holds it at its average.

    With a `span` above 0 it is plain Hamiltonian Monte Carlo: each tree is a single stride of about that length.
    """

    def position(z: jax.Array) -> jax.Array:
        return jnp.clip(metric.position(z), space.lower, space.upper)

    def potential(z: jax.Array) -> tuple[jax.Array, jax.Array]:
        value, gradient = jax.value_and_grad(energy, argnums=1)(space, position(z))
        return value, metric.pulled_back(gradient)

    def leapfrog(step: jax.Array, state: tuple) -> tuple:
        z, r, _, gradient = state
        z, r, stuck = _drift(space, metric, z, r - step / 2 * gradient, step)
        value, gradient = potential(z)
        return z, r - step / 2 * gradient, jnp.where(stuck, jnp.inf, value), gradient

    def stride(leaps: jax.Array, step: jax.Array, _: jax.Array, state: tuple) -> tuple:
        def leap(_: int, state: tuple) -> tuple:
            diverged = ~(IntegratorState(*state).potential_energy < ceiling)
            z, r, value, gradient = leapfrog(step, state)
            return z, r, jnp.where(diverged, jnp.inf, value), gradient  # a divergence is not forgotten

        start = IntegratorState(*state)
        ceiling = start.potential_energy + start.r @ start.r / 2 + _DIVERGENCE
        return jax.lax.fori_loop(0, leaps, leap, tuple(state))

    def iterate(i: int, carry: tuple) -> tuple:
        here, tuning, draws = carry
        jump_key, span_key, momentum_key, tree_key = jax.random.split(jax.random.fold_in(key, i), 4)
        if modes is not None:
            z = metric.whitened(_jump(space, modes, position(here.z), here.energy, jump_key))
            here = State(z, *potential(z))
        step = jnp.exp(jnp.where(target > 0, tuning.log_step, tuning.log_step_average))
        length = span * jax.random.uniform(span_key, minval=1 - _JITTER, maxval=1 + _JITTER)
        leaps = jnp.clip(jnp.round(length / step), 1, 2**MAX_DEPTH).astype(int)
        tree = build_tree(
            partial(stride, leaps),
            lambda _, r: r @ r / 2,
            IntegratorState(here.z, jax.random.normal(momentum_key, here.z.shape), here.energy, here.gradient),
            jnp.ones_like(here.z),
            step,
            tree_key,
            max_delta_energy=_DIVERGENCE,
            max_tree_depth=(jnp.where(span > 0, 1, MAX_DEPTH), MAX_DEPTH),
        )
        here = State(tree.z_proposal, tree.z_proposal_pe, tree.z_proposal_grad)
        acceptance = tree.sum_accept_probs / tree.num_proposals
        tuning = jax.tree.map(lambda a, b: jnp.where(target > 0, a, b), _tune(tuning, target - acceptance), tuning)
        statistics = tree.diverging, leaps * tree.num_proposals, tree.depth, tree.z_proposal_energy
        new = Draws(position(here.z), -here.energy, -here.gradient, *statistics)
        return here, tuning, jax.tree.map(lambda column, value: column.at[i].set(value), draws, new)

    vectors, numbers = jnp.zeros((BLOCK, len(here.z))), jnp.zeros(BLOCK)
    counts = jnp.zeros(BLOCK, int)
    empty = Draws(vectors, numbers, vectors, jnp.zeros(BLOCK, bool), counts, counts, numbers)
    return jax.lax.fori_loop(0, iterations, iterate, (here, tuning, empty))


_light_block = compiled(_block)
_heavy_block = compiled_thoroughly(_block)


class _Flight(NamedTuple):
    """The dense coordinates, part of the way through a step."""

    z: jax.Array
    momentum: jax.Array
    time_left: jax.Array
    bounces: Any


def _drift(space: Space, metric: Metric, z: jax.Array, r: jax.Array, step: jax.Array) -> tuple:
    """Move in a straight line for one step, bouncing off every wall on the way. Effects have no walls."""
    dense = space.dense
    direction = jnp.sign(step)

    def bounce(flight: _Flight) -> _Flight:
        x = metric.centre[:dense] + metric.root @ flight.z
        velocity = direction * (metric.root @ flight.momentum)
        gap = jnp.where(velocity < 0, x - space.lower[:dense], space.upper[:dense] - x)
        times = jnp.where(velocity != 0, jnp.maximum(gap, 0) / jnp.abs(velocity), jnp.inf)
        wall = jnp.argmin(times)
        time = jnp.minimum(times[wall], flight.time_left)
        normal = metric.root[wall]
        mirrored = flight.momentum - 2 * (normal @ flight.momentum) / (normal @ normal) * normal
        momentum = jnp.where(time < flight.time_left, mirrored, flight.momentum)
        return _Flight(
            flight.z + direction * time * flight.momentum, momentum, flight.time_left - time, flight.bounces + 1
        )

    def flying(flight: _Flight) -> jax.Array:
        return (flight.time_left > 0) & (flight.bounces < _MAX_BOUNCES)

    end = jax.lax.while_loop(flying, bounce, _Flight(z[:dense], r[:dense], jnp.abs(step), 0))
    z = jnp.concatenate([end.z, z[dense:] + step * r[dense:]])
    r = jnp.concatenate([end.momentum, r[dense:]])
    return z, r, end.time_left > 0


def _jump(space: Space, modes: Modes, x: jax.Array, current: jax.Array, key: jax.Array) -> jax.Array:
    """Metropolis moves of the dense coordinates to the matching place around another mode. Returns the new x."""

    def offsets(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The nearest mode, and the whitened offset from it."""
        each = jnp.einsum("mij,mj->mi", modes.inverse_root, x[: space.dense] - modes.centre)
        nearest = jnp.argmin(jnp.sum(each**2, axis=1))
        return nearest, each[nearest]

    def attempt(carry: tuple, key: jax.Array) -> tuple:
        x, current = carry
        aim_key, accept_key = jax.random.split(key)
        a, offset = offsets(x)
        b = jax.random.categorical(aim_key, modes.log_chance)
        y = x.at[: space.dense].set(modes.centre[b] + modes.root[b] @ offset)
        reversible = jnp.all((y >= space.lower) & (y <= space.upper)) & (offsets(y)[0] == b)
        proposed = jnp.where(reversible, energy(space, y), jnp.inf)
        advantage = modes.log_volume - modes.log_chance
        accept = jnp.log(jax.random.uniform(accept_key)) < current - proposed + advantage[b] - advantage[a]
        return (jnp.where(accept, y, x), jnp.where(accept, proposed, current)), None

    (moved, _), _ = jax.lax.scan(attempt, (x, current), jax.random.split(key, _JUMPS))
    return moved


def _tune(tuning: Tuning, shortfall: jax.Array) -> Tuning:
    count = tuning.count + 1
    mean = tuning.shortfall + (shortfall - tuning.shortfall) / (count + 10)
    # Steps beyond a few standard deviations gain nothing, and on a flat density they would grow without end.
    log_step = jnp.minimum(tuning.anchor - jnp.sqrt(count) / 0.1 * mean, np.log(2.0))
    average = tuning.log_step_average + count**-0.75 * (log_step - tuning.log_step_average)
    return Tuning(log_step, average, mean, count, tuning.anchor)
