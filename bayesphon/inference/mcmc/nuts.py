"""A block of NUTS iterations on NumPyro's tree builder, whitened and with reflecting walls.

The metric is an argument, so adapting it compiles nothing. Reflection follows Neal (2011, section
5.5.1).
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc_util import IntegratorState, build_tree

from bayesphon.inference.metric import Metric
from bayesphon.inference.mode.basins import Modes
from bayesphon.inference.space import Space, energy
from bayesphon.runtime.compiling import compiled, compiled_thoroughly

BLOCK = 25  # iterations between returns to Python, for progress and for Ctrl-C
MAX_DEPTH = 10
_DIVERGENCE = 1000.0  # in nats
_JITTER = 0.3  # the share by which a fixed trajectory's length varies, either way
_JUMPS = 8  # tried in each iteration, if there are several modes
_MAX_BOUNCES = 200  # a step that hits more walls is far too long, and counts as a divergence

# Dual averaging, with Hoffman and Gelman's symbols.
_DELAY = 10  # t0, which steadies the first iterations
_SHRINKAGE = 0.1  # gamma
_FORGETTING = 0.75  # kappa
# Steps beyond a few standard deviations gain nothing, and on a flat density would grow for ever.
_LONGEST_STEP = 2.0


class Tuning(NamedTuple):
    """The state of dual averaging (Hoffman and Gelman 2014, section 3.2)."""

    log_step: Any
    log_step_average: Any
    shortfall: Any  # of the acceptance rate from its target, on average
    count: Any
    anchor: Any  # the log step that the others are drawn towards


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


class Block(NamedTuple):
    """One chain after some iterations, and the draws that they left."""

    state: State
    tuning: Tuning
    draws: Draws


def start_tuning(step: float) -> Tuning:
    """The state before any tuning, from a first guess at the step."""
    log_step = np.log(step)
    zero = np.float64(0)  # a Python number has another type in JAX, which would compile again
    return Tuning(log_step, log_step, shortfall=zero, count=zero, anchor=np.log(2 * step))


def run_block(space: Space, *arguments: Any) -> Block:
    """`_block`, compiled with as much care as the model's size repays."""
    function = _light_block if space.light else _heavy_block
    return function(space, *arguments)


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
) -> Block:
    """Advance one chain.

    A `target` acceptance rate above 0 tunes the step size; 0 holds it at its average. With a
    `span` above 0 it is plain Hamiltonian Monte Carlo: each tree is a single stride of about that
    length.
    """
    dynamics = _Dynamics(space, metric)
    is_tuning = target > 0
    depth = jnp.where(span > 0, 1, MAX_DEPTH)

    def iterate(i: int, block: Block) -> Block:
        here, tuning, draws = block
        keys = jax.random.split(jax.random.fold_in(key, i), 4)
        jump_key, span_key, momentum_key, tree_key = keys
        if modes is not None:
            x = _jump(space, modes, dynamics.position(here.z), here.energy, jump_key)
            here = dynamics.state_at(metric.whitened(x))

        step = jnp.exp(jnp.where(is_tuning, tuning.log_step, tuning.log_step_average))
        length = span * jax.random.uniform(span_key, minval=1 - _JITTER, maxval=1 + _JITTER)
        leaps = jnp.clip(jnp.round(length / step), 1, 2**MAX_DEPTH).astype(int)  # 1 for NUTS
        momentum = jax.random.normal(momentum_key, here.z.shape)
        unit_masses = jnp.ones_like(here.z)
        tree = build_tree(
            partial(dynamics.stride, leaps),
            _kinetic_energy,
            IntegratorState(here.z, momentum, here.energy, here.gradient),
            unit_masses,
            step,
            tree_key,
            max_delta_energy=_DIVERGENCE,
            max_tree_depth=(depth, MAX_DEPTH),
        )
        here = State(tree.z_proposal, tree.z_proposal_pe, tree.z_proposal_grad)

        acceptance = tree.sum_accept_probs / tree.num_proposals
        tuned = _tune(tuning, target - acceptance)
        tuning = jax.tree.map(partial(jnp.where, is_tuning), tuned, tuning)
        draw = Draws(
            x=dynamics.position(here.z),
            log_density=-here.energy,
            score=-here.gradient,
            diverging=tree.diverging,
            n_steps=leaps * tree.num_proposals,
            tree_depth=tree.depth,
            energy=tree.z_proposal_energy,
        )
        draws = jax.tree.map(lambda column, value: column.at[i].set(value), draws, draw)
        return Block(here, tuning, draws)

    return jax.lax.fori_loop(0, iterations, iterate, Block(here, tuning, _blank_draws(space.size)))


_light_block = compiled(_block)
_heavy_block = compiled_thoroughly(_block)


def _blank_draws(size: int) -> Draws:
    vectors = jnp.zeros((BLOCK, size))
    numbers = jnp.zeros(BLOCK)
    counts = jnp.zeros(BLOCK, int)
    return Draws(
        x=vectors,
        log_density=numbers,
        score=vectors,
        diverging=jnp.zeros(BLOCK, bool),
        n_steps=counts,
        tree_depth=counts,
        energy=numbers,
    )


def _kinetic_energy(_masses: jax.Array, momentum: jax.Array) -> jax.Array:
    return momentum @ momentum / 2


class _Phase(NamedTuple):
    """A state with its momentum, in the order of NumPyro's `IntegratorState`."""

    z: jax.Array
    momentum: jax.Array
    energy: jax.Array  # the potential
    gradient: jax.Array


class _Dynamics(NamedTuple):
    """Hamiltonian motion in the whitened coordinates."""

    space: Space
    metric: Metric

    def position(self, z: jax.Array) -> jax.Array:
        """x from z, kept within the walls despite rounding."""
        return jnp.clip(self.metric.position(z), self.space.lower, self.space.upper)

    def state_at(self, z: jax.Array) -> State:
        value, gradient = jax.value_and_grad(energy, argnums=1)(self.space, self.position(z))
        return State(z, value, self.metric.pulled_back(gradient))

    def leapfrog(self, step: jax.Array, phase: _Phase) -> _Phase:
        momentum = phase.momentum - step / 2 * phase.gradient
        z, momentum, stuck = _drift(self.space, self.metric, phase.z, momentum, step)
        there = self.state_at(z)
        momentum = momentum - step / 2 * there.gradient
        return _Phase(z, momentum, jnp.where(stuck, jnp.inf, there.energy), there.gradient)

    def stride(self, leaps: jax.Array, step: jax.Array, masses: jax.Array, state: tuple) -> _Phase:
        """So many leapfrog steps, which NumPyro's tree builder takes for one."""
        start = _Phase(*state)
        ceiling = start.energy + _kinetic_energy(masses, start.momentum) + _DIVERGENCE

        def leap(_: int, phase: _Phase) -> _Phase:
            diverged = ~(phase.energy < ceiling)
            phase = self.leapfrog(step, phase)
            # A divergence is not forgotten.
            return phase._replace(energy=jnp.where(diverged, jnp.inf, phase.energy))

        return jax.lax.fori_loop(0, leaps, leap, start)


class _Flight(NamedTuple):
    """The dense coordinates, part of the way through a step."""

    z: jax.Array
    momentum: jax.Array
    time_left: jax.Array
    bounces: Any


def _drift(
    space: Space, metric: Metric, z: jax.Array, momentum: jax.Array, step: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Move in a straight line for one step, bouncing off every wall on the way.

    Returns the new z and momentum, and whether it ran out of bounces. Effects have no walls.
    """
    dense = space.dense
    direction = jnp.sign(step)

    def bounce(flight: _Flight) -> _Flight:
        """Fly to the next wall, or to the end of the step if that is sooner."""
        x = metric.centre[:dense] + metric.root @ flight.z
        velocity = direction * (metric.root @ flight.momentum)
        room_below = x - space.lower[:dense]
        room_above = space.upper[:dense] - x
        gap = jnp.maximum(jnp.where(velocity < 0, room_below, room_above), 0)
        times = jnp.where(velocity != 0, gap / jnp.abs(velocity), jnp.inf)
        wall = jnp.argmin(times)
        time = jnp.minimum(times[wall], flight.time_left)

        normal = metric.root[wall]  # to the wall, in whitened coordinates
        reversal = 2 * (normal @ flight.momentum) / (normal @ normal)
        mirrored = flight.momentum - reversal * normal
        return _Flight(
            z=flight.z + direction * time * flight.momentum,
            momentum=jnp.where(time < flight.time_left, mirrored, flight.momentum),
            time_left=flight.time_left - time,
            bounces=flight.bounces + 1,
        )

    def flying(flight: _Flight) -> jax.Array:
        return (flight.time_left > 0) & (flight.bounces < _MAX_BOUNCES)

    start = _Flight(z[:dense], momentum[:dense], time_left=jnp.abs(step), bounces=0)
    end = jax.lax.while_loop(flying, bounce, start)
    effects = z[dense:] + step * momentum[dense:]
    z = jnp.concatenate([end.z, effects])
    momentum = jnp.concatenate([end.momentum, momentum[dense:]])
    return z, momentum, end.time_left > 0


class _Place(NamedTuple):
    x: jax.Array
    energy: jax.Array


def _jump(
    space: Space, modes: Modes, x: jax.Array, current: jax.Array, key: jax.Array
) -> jax.Array:
    """Metropolis moves of the dense coordinates to the matching place around another mode.

    `current` is the energy at `x`. Returns the new x.
    """

    def locate(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The nearest mode, and the whitened offset from it."""
        offsets = jnp.einsum("mij,mj->mi", modes.inverse_root, x[: space.dense] - modes.centre)
        nearest = jnp.argmin(jnp.sum(offsets**2, axis=1))
        return nearest, offsets[nearest]

    def attempt(here: _Place, key: jax.Array) -> tuple[_Place, None]:
        aim_key, accept_key = jax.random.split(key)
        origin, offset = locate(here.x)
        aim = jax.random.categorical(aim_key, modes.log_chance)
        matching = modes.centre[aim] + modes.root[aim] @ offset
        x = here.x.at[: space.dense].set(matching)

        # The move can be reversed only from a point that lies around the mode that it aimed for.
        inside = jnp.all((x >= space.lower) & (x <= space.upper))
        reached, _ = locate(x)
        reversible = inside & (reached == aim)
        there = _Place(x, jnp.where(reversible, energy(space, x), jnp.inf))
        # The map's Jacobian, and the chances of aiming there and back.
        advantage = modes.log_volume - modes.log_chance
        log_ratio = here.energy - there.energy + advantage[aim] - advantage[origin]
        accept = jnp.log(jax.random.uniform(accept_key)) < log_ratio
        return jax.tree.map(partial(jnp.where, accept), there, here), None

    keys = jax.random.split(key, _JUMPS)
    end, _ = jax.lax.scan(attempt, _Place(x, current), keys)
    return end.x


def _tune(tuning: Tuning, shortfall: jax.Array) -> Tuning:
    """One update of dual averaging, after an acceptance rate fell this far short of its target."""
    # Not NumPyro's `dual_averaging`: it cannot cap the step before that enters the average.
    count = tuning.count + 1
    mean_shortfall = tuning.shortfall + (shortfall - tuning.shortfall) / (count + _DELAY)
    log_step = tuning.anchor - jnp.sqrt(count) / _SHRINKAGE * mean_shortfall
    log_step = jnp.minimum(log_step, np.log(_LONGEST_STEP))
    weight = count**-_FORGETTING
    average = tuning.log_step_average + weight * (log_step - tuning.log_step_average)
    return Tuning(log_step, average, mean_shortfall, count, tuning.anchor)
