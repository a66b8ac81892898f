"""The groups that ArviZ's `loo`, `compare` and predictive plots need, for any likelihood."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesphon.runtime.threads import in_threads

if TYPE_CHECKING:
    from xarray import DataTree

_MOST_CELLS = 10_000_000  # observations times draws; past this, some draws are left out
_LEAST_DRAWS = 25  # from each chain
_BATCH_CELLS = 500_000
_LEAST_BATCH = 10  # draws
_STREAM = 3  # of the seed's random numbers

Values = Mapping[str, np.ndarray]  # sites, each [draw, ...]


class Pointwise(NamedTuple):
    """Observed values, and how to score and replicate them."""

    name: str
    axis: str
    observed: np.ndarray
    labels: Mapping[str, np.ndarray]  # along that axis
    unit: str  # the axis of the log-likelihood, which may take several observed values together
    # Gives log-likelihoods and replicates, each [..., draw]. It is called from several threads.
    evaluate: Callable[[Values, np.random.Generator], tuple[np.ndarray, np.ndarray | None]]


def joined(parts: Sequence[Pointwise]) -> Pointwise:
    """Several sets of observations of one kind, end to end. Sets of another kind are left out."""
    first = parts[0]
    parts = [part for part in parts if part.name == first.name]

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        scored, replicated = zip(*(part.evaluate(values, rng) for part in parts), strict=True)
        return np.concatenate(scored), np.concatenate(replicated)

    labels = {name: np.concatenate([part.labels[name] for part in parts]) for name in first.labels}
    observed = np.concatenate([part.observed for part in parts])
    return first._replace(observed=observed, labels=labels, evaluate=evaluate)


def add_pointwise(tree: "DataTree", pointwise: Pointwise, seed: int) -> "DataTree":
    """Add `observed_data`, `log_likelihood` and any `posterior_predictive` to a tree of draws."""
    import xarray

    posterior = tree["posterior"].to_dataset()
    size = len(pointwise.observed)
    chains = posterior.sizes["chain"]
    most = max(_MOST_CELLS // (size * chains), _LEAST_DRAWS)
    step = math.ceil(posterior.sizes["draw"] / most)
    posterior = posterior.isel(draw=slice(None, None, step))
    kept = posterior.sizes["draw"]
    values = {
        name: array.to_numpy().reshape(-1, *array.shape[2:])
        for name, array in posterior.data_vars.items()
    }

    counted = pointwise.observed.dtype.kind == "i"
    batch = max(_BATCH_CELLS // size, _LEAST_BATCH)

    def evaluate(start: int) -> tuple[np.ndarray, np.ndarray | None]:
        some = {name: draws[start : start + batch] for name, draws in values.items()}
        rng = np.random.default_rng([seed, _STREAM, start])
        scored, replicated = pointwise.evaluate(some, rng)
        if replicated is not None:
            dtype = _smallest_integer(replicated) if counted else np.float32
            replicated = replicated.T.astype(dtype)
        return scored.T.astype(np.float32), replicated

    def group(batches: list[np.ndarray], axis: str) -> xarray.Dataset:
        draws = np.concatenate(batches).reshape(chains, kept, -1)
        coords = {name: posterior[name].to_numpy() for name in ("chain", "draw")}
        coords[axis] = np.arange(draws.shape[2])
        return xarray.Dataset({pointwise.name: (tuple(coords), draws)}, coords)

    batches = in_threads(evaluate, range(0, chains * kept, batch))
    log_likelihoods = [scored for scored, _ in batches]
    replicates = [replicated for _, replicated in batches if replicated is not None]

    axis = pointwise.axis
    labels = {name: (axis, np.asarray(column, str)) for name, column in pointwise.labels.items()}
    observed = {pointwise.name: (axis, pointwise.observed)}
    tree["observed_data"] = xarray.Dataset(observed, {axis: np.arange(size), **labels})
    tree["log_likelihood"] = group(log_likelihoods, pointwise.unit)
    if replicates:
        tree["posterior_predictive"] = group(replicates, axis)
    return tree


def _smallest_integer(counts: np.ndarray) -> np.dtype:
    """A signed type, so that a user's subtraction does not wrap round."""
    return np.promote_types(np.int16, np.min_scalar_type(-1 - int(counts.max())))
