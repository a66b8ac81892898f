"""Work shared between the cores. Compiled functions and NumPy's loops let other threads run."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np

from bayesphon.runtime.precision import float64

T = TypeVar("T")


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(function: Callable[[Any], T], inputs: Iterable[Any]) -> list[T]:
    """Map over the cores. The first call is made alone, since it may compile."""
    first, *others = inputs
    results = [float64(function)(first)]
    if others:
        with ThreadPoolExecutor(cores()) as pool:
            results += pool.map(float64(function), others)
    return results


def side_by_side(function: Callable[[Any], T], inputs: Sequence[Any]) -> list[T]:
    """Map NumPy's work over a few inputs at once. The first is this thread's own."""
    if len(inputs) == 1 or cores() == 1:
        return list(map(function, inputs))
    with ThreadPoolExecutor(len(inputs) - 1) as pool:
        others = pool.map(function, inputs[1:])
        return [function(inputs[0]), *others]


def in_chunks(function: Callable[..., Any], *arrays: np.ndarray, size: int) -> Any:
    """Apply a compiled function to the arrays' rows, `size` at a time.

    So one compilation serves any number of rows.
    """
    count = len(arrays[0])

    def run(start: int) -> Any:
        rows = np.arange(start, start + size) % count  # the first rows fill up the last chunk
        results = function(*(array[rows] for array in arrays))
        return jax.tree.map(np.asarray, results)

    chunks = in_threads(run, range(0, count, size))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *chunks)
