"""Double precision for our own work, beside whatever precision the rest of the process uses."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np
from jax._src import dtypes

P = ParamSpec("P")
T = TypeVar("T")

_CONVERT = "canonicalize_value"
_TRACING = threading.RLock()


def float64(fn: Callable[P, T]) -> Callable[P, T]:
    """Run a function with 64-bit JAX, and leave the caller's setting alone."""

    @functools.wraps(fn)
    def scoped(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(True):
            return fn(*args, **kwargs)

    return scoped


@contextmanager
def own_precision() -> Iterator[None]:
    """Keep the enclosed tracing from sharing its conversions of NumPy arrays with anyone else's.

    JAX remembers what it converted an array to, by the array's identity and whatever the precision
    in force. So data that NumPyro's own samplers had seen in 32 bits would crash us in 64, and the
    other way round. One thread at a time is let in.
    """
    with _TRACING:
        convert = getattr(dtypes, _CONVERT, anew)
        setattr(dtypes, _CONVERT, lambda value: convert(anew(value)))
        try:
            yield
        finally:
            setattr(dtypes, _CONVERT, convert)


def anew(value: Any) -> Any:
    """The same, but a NumPy array gets an identity of its own."""
    return value.view() if type(value) is np.ndarray else value
