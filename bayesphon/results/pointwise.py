"""The groups that ArviZ's `loo`, `loo_pit` and predictive plots need, for any likelihood."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from bayesphon.kit.responses import Observations
from bayesphon.runtime.threads import in_threads

if TYPE_CHECKING:
    from xarray import DataTree

_MOST_CELLS = 10_000_000  # answers times draws; past this, some draws are left out
_LEAST_DRAWS = 25  # from each chain
_BATCH_CELLS = 500_000
_LEAST_BATCH = 10  # draws
_STREAM = 3  # of the seed's random numbers

Values = Mapping[str, np.ndarray]  # sites, each [draw, ...]
Evaluate = Callable[[Values, np.random.Generator], tuple[np.ndarray, np.ndarray | None]]


class Pointwise(NamedTuple):
    """Answers, and how to score and replicate them."""

    name: str
    answers: np.ndarray
    observations: Observations
    # Gives [draw, observation] log-likelihoods, and any [draw, answer] replications. It is called
    # from several threads.
    evaluate: Evaluate


class Scored(NamedTuple):
    """The draws of one variable, along the first axis."""

    log_likelihood: np.ndarray
    summaries: np.ndarray | None  # of each observation's replication
    replicated: np.ndarray | None  # the answers, if they say more than that

    @classmethod
    def of(cls, observations: Observations, scores: np.ndarray, replicated: Any) -> "Scored":
        """From all that the distribution scores and replicates."""
        scores = scores[:, observations.kept].astype(np.float32)
        if replicated is None:
            return cls(scores, None, None)
        replicated = _compact(replicated)
        if observations.summary is None:
            return cls(scores, replicated, None)
        whole = None if observations.answers is None else replicated
        return cls(scores, _compact(observations.summary(replicated)), whole)


def whole_if_so(values: np.ndarray) -> np.ndarray:
    """As integers if they are all whole, since ArviZ treats those as counts."""
    return values if (values % 1).any() else values.astype(int)


def step_for(tree: "DataTree", answers: int) -> int:
    """Every how many draws the groups have one."""
    sizes = tree["posterior"].sizes
    most = max(_MOST_CELLS // (answers * sizes["chain"]), _LEAST_DRAWS)
    return math.ceil(sizes["draw"] / most)


def add_pointwise(tree: "DataTree", parts: Sequence[Pointwise], seed: int) -> "DataTree":
    """Add the groups to a tree of draws. The parts go end to end, but for those of another name."""
    import xarray

    parts = [part for part in parts if part.name == parts[0].name]
    size = sum(len(part.answers) for part in parts)
    step = step_for(tree, size)
    posterior = tree["posterior"].to_dataset().isel(draw=slice(None, None, step))
    values = {
        str(name): array.to_numpy().reshape(-1, *array.shape[2:])
        for name, array in posterior.data_vars.items()
    }
    batch = max(_BATCH_CELLS // size, _LEAST_BATCH)

    def evaluate(start: int) -> list[Scored]:
        some = {name: draws[start : start + batch] for name, draws in values.items()}
        rng = np.random.default_rng([seed, _STREAM, start])
        return [Scored.of(part.observations, *part.evaluate(some, rng)) for part in parts]

    batches = in_threads(
        evaluate, range(0, posterior.sizes["chain"] * posterior.sizes["draw"], batch)
    )
    each = []
    for part, own in zip(parts, zip(*batches, strict=True), strict=True):
        scored = jax.tree.map(lambda *pieces: np.concatenate(pieces), *own)
        each.append(groups_of(posterior, part.name, part.answers, part.observations, scored))
    for group in each[0]:
        pieces = [groups[group] for groups in each]
        axis = list(pieces[0][parts[0].name].dims)[-1]
        whole = xarray.concat(pieces, axis) if len(pieces) > 1 else pieces[0]
        tree[group] = whole.assign_coords({axis: np.arange(whole.sizes[axis])})
    return tree


def groups_of(
    posterior: Any,
    name: str,
    answers: np.ndarray | None,
    observations: Observations,
    scored: Scored,
) -> dict[str, Any]:
    """One variable's Datasets, by group. All but `predictions` have one axis of observations."""
    import xarray

    drawn = {axis: posterior[axis].to_numpy() for axis in ("chain", "draw")}

    def dataset(values: np.ndarray, axis: str, labels: Mapping[str, Any], draws: bool) -> Any:
        coords: dict[str, Any] = drawn.copy() if draws else {}
        if draws:
            values = values.reshape(*map(len, drawn.values()), *values.shape[1:])
        for number, size in enumerate(values.shape[len(coords) :]):
            coords[f"{axis}_{number}" if number else axis] = np.arange(size)
        named = {key: (axis, np.asarray(column, str)) for key, column in labels.items()}
        named.pop(name, None)
        return xarray.Dataset({name: (tuple(coords), values)}, coords | named)

    axis = observations.axis
    groups = {"log_likelihood": dataset(scored.log_likelihood, axis, {}, True)}
    if answers is not None:
        if observations.summary is not None:
            answers = observations.summary(answers).astype(answers.dtype)
        groups["observed_data"] = dataset(answers, axis, observations.labels, False)
    if scored.summaries is not None:
        groups["posterior_predictive"] = dataset(scored.summaries, axis, {}, True)
    if scored.replicated is not None and observations.answers is not None:
        groups["predictions"] = dataset(scored.replicated, "candidate", observations.answers, True)
    return groups


def _compact(values: np.ndarray) -> np.ndarray:
    """Whole numbers get a small signed type, so that a user's subtraction does not wrap round."""
    if values.dtype.kind == "f" and (values % 1).any():
        return values.astype(np.float32)
    largest = int(np.abs(values).max(initial=0))
    return values.astype(np.promote_types(np.int16, np.min_scalar_type(-1 - largest)))
