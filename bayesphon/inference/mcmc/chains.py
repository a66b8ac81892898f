"""Several NUTS chains that start at the mode and share one metric."""

from concurrent.futures import Executor, Future
from functools import partial

import jax
import numpy as np

from bayesphon.inference.mcmc.nuts import BLOCK, Block, Draws, State, run_block, start_tuning
from bayesphon.inference.metric import Metric, refinement
from bayesphon.inference.mode.basins import Basin, Modes, as_modes
from bayesphon.inference.runs import random_keys
from bayesphon.inference.space import Space, energy_and_gradient
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64
from bayesphon.runtime.threads import cores

_FIRST_STEP = 0.5
_WINDOWS = (50, 100, 200, 400)  # warm-up iterations between updates of the metric
_SETTLED = 2.5  # warm-up ends early once no direction's variance changes by more than this factor
_CROWDED = 1.1  # a standard normal in n dimensions takes steps of about 1.4 / n^(1/4)
_DENSE_STEP = 0.5  # the step that hastened dense coordinates aim for
_MOST_HASTE = 2.0
_TARGET = 0.85  # acceptance rates
_BOLD_TARGET = 0.78
_WHOLE_TURN = 2 * np.pi  # the length of an orbit on a standard normal
_QUARTER_TURN = np.pi / 2
_HALVINGS = 50  # of a chain's first offset from its mode


def worker_count(chains: int) -> int:
    """How many threads the chains can use."""
    return min(chains, max(cores(), jax.local_device_count()))


class Chains:
    """The state of all chains. Each runs in a thread, and they are dealt out over JAX's devices."""

    def __init__(self, space: Space, count: int, rng: np.random.Generator, pool: Executor) -> None:
        self.space = space
        self.span = 0.0  # of every trajectory; or 0 for NUTS to choose
        self.metric = Metric.around(np.zeros(space.size), np.eye(space.dense))
        self._count = count
        self._rng = rng
        self._pool = pool
        devices = jax.local_devices()[:count]
        copies = [jax.device_put(space, device) for device in devices]
        self._spaces = [copies[chain % len(devices)] for chain in range(count)]
        self._tuning = [start_tuning(_FIRST_STEP)] * count
        self._modes: Modes | None = None  # None unless there are several
        self._x: list[np.ndarray] = []  # where each chain stands, once started
        self._compiled: Future | None = None

    def prepare(self) -> None:
        """Compile in the background, while the caller looks for the mode."""
        self._compiled = self._pool.submit(self._compile)

    def start(self, basins: list[Basin]) -> None:
        """Scatter the chains around the modes."""
        progress.advance("compiling")
        if self._compiled is not None:
            self._compiled.result()
        self._modes = as_modes(basins) if len(basins) > 1 else None
        heaviest = basins[0]
        centre = self.space.completed(heaviest.optimum.x)
        self.metric = Metric.around(centre, heaviest.root)
        homes = [basins[chain % len(basins)] for chain in range(self._count)]
        self._x = [_near(self.space, basin, self._rng) for basin in homes]
        self._compile()

    @property
    def step_size(self) -> float:
        """The geometric mean of the chains' tuned steps."""
        log_steps = [tuning.log_step_average for tuning in self._tuning]
        return float(np.exp(np.mean(log_steps)))

    def warm_up(self, *, may_fix_span: bool) -> None:
        """Adapt the metric and the step size.

        On a standard normal NUTS goes half way round an orbit, which changes a draw's sign and
        hardly its size. A quarter of the way changes both, and the checks are on both. So that
        length may be fixed: at once if the mode's curvature covers every coordinate, and otherwise
        as soon as NUTS's own trajectories are short.
        """
        self.span = _QUARTER_TURN if may_fix_span and not self.space.has_effects else 0.0
        for window in _WINDOWS:
            draws = self.run(window, "warming up", self._target)
            latest_length = draws.n_steps[:, -BLOCK:].mean() * self.step_size
            if may_fix_span and latest_length < _WHOLE_TURN:
                self.span = _QUARTER_TURN
            largest_change = self.adapt(draws)
            if largest_change < _SETTLED:
                break
        self._hasten_dense()
        self.tune(self._target)

    @property
    def _target(self) -> float:
        """The acceptance rate to aim for.

        Many effects keep the steps short by their number alone, and not by any sharp curve.
        """
        return _BOLD_TARGET if self.span or self.space.has_many_effects else _TARGET

    def _hasten_dense(self) -> None:
        """Lengthen the dense coordinates' steps, if only the effects' number keeps steps short."""
        crowded = self.step_size * self.space.size**0.25 > _CROWDED
        if self.space.has_effects and crowded:
            factor = np.clip(_DENSE_STEP / self.step_size, 1.0, _MOST_HASTE)
            root = self.metric.root * factor
            coupling = self.metric.coupling * factor
            self.metric = self.metric._replace(root=root, coupling=coupling)

    def tune(self, target: float) -> None:
        """Find the step size that gives this acceptance rate."""
        self.set_step_size(self.step_size)
        self.run(2 * BLOCK, "warming up", target)
        self.set_step_size(self.step_size)

    def set_step_size(self, step: float) -> None:
        """Give every chain this step, and start its tuning afresh."""
        self._tuning = [start_tuning(step)] * self._count

    def adapt(self, draws: Draws) -> float:
        """Update the metric from draws made under it.

        Returns the largest factor by which a variance changed.
        """
        settled = slice(draws.x.shape[1] // 5, None)  # all but the first fifth
        x = draws.x[:, settled]
        z = self.metric.whitened(x)
        centred = z - _local_means(z, self.nearest_mode(x))
        change = refinement(centred, draws.score[:, settled], self.space.dense)
        self.metric = self.metric.after(change)._replace(centre=x.mean(axis=(0, 1)))
        self.set_step_size(self.step_size)
        return change.largest_factor()

    def run(
        self, iterations: int, description: str, target: float = 0.0, done: int = 0, total: int = 0
    ) -> Draws:
        """Advance every chain by whole blocks. The arrays are [chain, iteration, ...].

        A `target` acceptance rate above 0 tunes the steps. The other arguments are for progress.
        """
        chains = range(self._count)
        states = [self._state(chain) for chain in chains]
        advance = partial(self._block, target=target, iterations=BLOCK)
        rounds = []
        for start in range(0, iterations, BLOCK):
            progress.advance(description, done + start, total or iterations)
            keys = random_keys(self._count, self._rng)
            blocks = list(self._pool.map(advance, chains, states, keys))
            states = [block.state for block in blocks]
            self._tuning = [block.tuning for block in blocks]
            rounds.append(_stack([block.draws for block in blocks]))
        self._x = list(rounds[-1].x[:, -1])
        return join(rounds)

    def nearest_mode(self, x: np.ndarray) -> np.ndarray:
        """The number of the mode that each point, along the last axis, lies around."""
        if self._modes is None:
            return np.zeros(x.shape[:-1], int)
        x = x[..., : self.space.dense]
        squared_distances = [
            np.sum(((x - centre) @ inverse.T) ** 2, axis=-1)
            for centre, inverse in zip(self._modes.centre, self._modes.inverse_root, strict=True)
        ]
        return np.argmin(squared_distances, axis=0)

    def _compile(self) -> None:
        """Run no iterations on each device, so that threads do not all compile the same at once."""
        zeros = np.zeros(self.space.size)
        nowhere = State(z=zeros, energy=np.zeros(()), gradient=zeros)
        key = np.zeros(2, np.uint32)
        for chain in range(min(self._count, jax.local_device_count())):
            self._block(chain, nowhere, key, target=0.0, iterations=0)

    def _state(self, chain: int) -> State:
        """Where a chain stands, under the present metric."""
        x = self._x[chain]
        energy, gradient = energy_and_gradient(self.space, x)
        return State(self.metric.whitened(x), np.asarray(energy), self.metric.pulled_back(gradient))

    @float64
    def _block(
        self, chain: int, here: State, key: np.ndarray, *, target: float, iterations: int
    ) -> Block:
        space = self._spaces[chain]
        tuning = self._tuning[chain]
        block = run_block(
            space, self.metric, self._modes, here, tuning, self.span, target, key, iterations
        )
        return jax.device_get(block)


def join(parts: list[Draws]) -> Draws:
    """Stretches of the same chains, end to end."""
    return jax.tree.map(lambda *columns: np.concatenate(columns, axis=1), *parts)


def _stack(chains: list[Draws]) -> Draws:
    """Each chain's draws, along a new first axis."""
    return jax.tree.map(lambda *columns: np.stack(columns), *chains)


def _local_means(z: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """For each draw, the mean of the draws around the same mode."""
    found, index = np.unique(mode, return_inverse=True)
    means = np.array([z[mode == number].mean(axis=0) for number in found])
    return means[index.reshape(mode.shape)]


def _near(space: Space, basin: Basin, rng: np.random.Generator) -> np.ndarray:
    """A draw from around a mode, pulled in until its density is typical."""
    dense = space.dense
    centre = space.completed(basin.optimum.x)
    offset = rng.standard_normal(space.size)
    offset[:dense] = basin.root @ offset[:dense]
    offset[dense:] -= centre[dense:]  # effects are drawn around 0
    least_energy, _ = energy_and_gradient(space, centre)
    # A normal's draws lie half a nat above its mode for each coordinate, so this is generous.
    ceiling = least_energy + 2 * space.size + 5
    for halvings in range(_HALVINGS):
        x = centre + offset / 2**halvings
        x = space.clip(2 * space.clip(x) - x)  # mirrored in any wall that it is past
        energy, _ = energy_and_gradient(space, x)
        if energy < ceiling:
            return x
    return centre
