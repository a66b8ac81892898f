"""Several NUTS chains that start at the mode and share one metric."""

from concurrent.futures import Executor, Future

import jax
import numpy as np

from bayesphon import progress
from bayesphon.inference.basins import Basin, Modes, as_modes
from bayesphon.inference.metric import Metric, refinement
from bayesphon.inference.nuts import BLOCK, Draws, State, run_block, start_tuning
from bayesphon.inference.space import Space, energy_and_gradient
from bayesphon.model import float64
from bayesphon.threads import cores

_WINDOWS = (50, 100, 200, 400)  # warm-up iterations between updates of the metric
_SETTLED = 2.5  # warm-up ends early once no direction's variance changes by more than this factor
_CROWDED = 1.1  # a standard normal in n dimensions takes steps of about 1.4 / n^(1/4)
_DENSE_STEP = 0.5
_MOST_HASTE = 2.0
_TARGET = 0.85
_BOLD_TARGET = 0.78
_QUARTER_TURN = np.pi / 2


def worker_count(chains: int) -> int:
    return min(chains, max(cores(), jax.local_device_count()))


class Chains:
    """The state of all chains. Each runs in a thread, and they are dealt out over the devices that JAX sees."""

    def __init__(self, space: Space, count: int, rng: np.random.Generator, pool: Executor) -> None:
        self.space, self._rng, self._pool = space, rng, pool
        devices = jax.local_devices()[:count]
        copies = [jax.device_put(space, device) for device in devices]
        self._spaces = [copies[chain % len(devices)] for chain in range(count)]
        self._tuning = [start_tuning(0.5)] * count
        self._modes: Modes | None = None
        self.span = 0.0  # of every trajectory; or 0 for NUTS to choose
        self.metric = Metric.around(np.zeros(space.size), np.eye(space.dense))
        self._compiled: Future | None = None

    def prepare(self) -> None:
        """Compile in the background, while the caller looks for the mode."""
        self._compiled = self._pool.submit(self._compile)

    def start(self, basins: list[Basin]) -> None:
        """Scatter the chains around the modes."""
        progress.advance("compiling")
        if self._compiled is not None:
            self._compiled.result()
        modes = as_modes(basins)
        self._modes = modes if len(modes.centre) > 1 else None
        self.metric = Metric.around(self.space.completed(modes.centre[0]), modes.root[0])
        self._x = [_near(self.space, modes, i % len(modes.centre), self._rng) for i in range(len(self._spaces))]
        self._compile()

    @property
    def step_size(self) -> float:
        return float(np.exp(np.mean([tuning.log_step_average for tuning in self._tuning])))

    def warm_up(self, *, may_fix_span: bool) -> None:
        """Adapt the metric and the step size.

        On a standard normal NUTS goes half way round an orbit, which changes a draw's sign and hardly its size. A
        quarter of the way changes both, and the checks are on both. So that length may be fixed: at once if the
        mode's curvature covers every coordinate, and otherwise as soon as NUTS's own trajectories are short.
        """
        self.span = _QUARTER_TURN if may_fix_span and not self.space.has_effects else 0.0
        for window in _WINDOWS:
            draws = self.run(window, "warming up", self._target)
            if may_fix_span and draws.n_steps[:, -BLOCK:].mean() * self.step_size < 2 * np.pi:
                self.span = _QUARTER_TURN
            if self.adapt(draws) < _SETTLED:
                break
        self._hasten_dense()
        self.tune(self._target)

    @property
    def _target(self) -> float:
        """The acceptance rate. Many effects keep the steps short by their number alone, and not by any sharp curve."""
        return _BOLD_TARGET if self.span or self.space.has_many_effects else _TARGET

    def _hasten_dense(self) -> None:
        """Where it is only the number of effects that keeps steps short, the dense coordinates can take longer ones."""
        if self.space.has_effects and self.step_size * self.space.size**0.25 > _CROWDED:
            factor = np.clip(_DENSE_STEP / self.step_size, 1.0, _MOST_HASTE)
            self.metric = self.metric._replace(root=self.metric.root * factor, coupling=self.metric.coupling * factor)

    def tune(self, target: float) -> None:
        """Find the step size that gives this acceptance rate."""
        self.set_step_size(self.step_size)
        self.run(2 * BLOCK, "warming up", target)
        self.set_step_size(self.step_size)

    def set_step_size(self, step: float) -> None:
        self._tuning = [start_tuning(step)] * len(self._x)

    def adapt(self, draws: Draws) -> float:
        """Update the metric from draws made under it. Returns the largest factor by which a variance changed."""
        settled = slice(draws.x.shape[1] // 5, None)
        x = draws.x[:, settled]
        z = self.metric.whitened(x)
        change = refinement(z - self._local_means(z, self.nearest_mode(x)), draws.score[:, settled], self.space.dense)
        self.metric = self.metric.after(change)._replace(centre=x.mean(axis=(0, 1)))
        self.set_step_size(self.step_size)
        return change.largest_factor()

    def run(self, iterations: int, description: str, target: float = 0.0, done: int = 0, total: int = 0) -> Draws:
        """Advance every chain by whole blocks. The arrays are [chain, iteration, ...]."""
        count, rounds = len(self._x), []
        states = [self._state(chain) for chain in range(count)]
        for start in range(0, iterations, BLOCK):
            progress.advance(description, done + start, total or iterations)
            keys = self._rng.integers(2**32, size=(count, 2), dtype=np.uint32)
            results = list(self._pool.map(self._block, range(count), states, [target] * count, keys, [BLOCK] * count))
            states, self._tuning, blocks = (list(column) for column in zip(*results, strict=True))
            rounds.append(Draws(*map(np.stack, zip(*blocks, strict=True))))
        self._x = list(rounds[-1].x[:, -1])
        return join(rounds)

    def nearest_mode(self, x: np.ndarray) -> np.ndarray:
        """The number of the mode that each point, along the last axis, lies around."""
        if self._modes is None:
            return np.zeros(x.shape[:-1], int)
        x = x[..., : self.space.dense]
        pairs = zip(self._modes.centre, self._modes.inverse_root, strict=True)
        return np.argmin([np.sum(((x - centre) @ inverse.T) ** 2, axis=-1) for centre, inverse in pairs], axis=0)

    def _compile(self) -> None:
        """Run no iterations on each device, so that threads do not all compile the same thing at once."""
        nowhere = State(np.zeros(self.space.size), np.zeros(()), np.zeros(self.space.size))
        for chain in range(min(len(self._spaces), jax.local_device_count())):
            self._block(chain, nowhere, 0.0, np.zeros(2, np.uint32), 0)

    def _state(self, chain: int) -> State:
        x = self._x[chain]
        energy, gradient = energy_and_gradient(self.space, x)
        return State(self.metric.whitened(x), np.asarray(energy), self.metric.pulled_back(gradient))

    @float64
    def _block(self, chain: int, here: State, target: float, key: np.ndarray, iterations: int) -> tuple:
        state = self._spaces[chain], self.metric, self._modes, here, self._tuning[chain], self.span
        return jax.device_get(run_block(*state, target, key, iterations))

    @staticmethod
    def _local_means(z: np.ndarray, mode: np.ndarray) -> np.ndarray:
        """For each draw, the mean of the draws around the same mode."""
        found, index = np.unique(mode, return_inverse=True)
        return np.array([z[mode == number].mean(axis=0) for number in found])[index.reshape(mode.shape)]


def join(parts: list[Draws]) -> Draws:
    return Draws(*(np.concatenate(columns, axis=1) for columns in zip(*parts, strict=True)))


def _near(space: Space, modes: Modes, index: int, rng: np.random.Generator) -> np.ndarray:
    """A draw from around a mode, pulled in until its density is typical."""
    centre = space.completed(modes.centre[index])
    offset = rng.standard_normal(space.size)
    offset[: space.dense] = modes.root[index] @ offset[: space.dense]
    offset[space.dense :] -= centre[space.dense :]
    ceiling = energy_and_gradient(space, centre)[0] + 2 * space.size + 5
    for halvings in range(50):
        x = centre + offset / 2**halvings
        x = space.clip(2 * space.clip(x) - x)
        if energy_and_gradient(space, x)[0] < ceiling:
            return x
    return centre
