"""What inference needs to know about a NumPyro model."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import jax
import numpy as np
from jax.tree_util import Partial

from bayesphon.runtime.precision import anew

T = TypeVar("T")
_FINGERPRINT_DIGITS = 16

_forwards = ContextVar("forwards", default=False)
_REMEMBERED = 16


@dataclass(frozen=True, eq=False)
class Model:
    """A NumPyro model with its labels.

    Attributes:
        fn: The model, to which only `infer` gives arguments. Sites whose names start with `_` are
            raw
            coordinates: they are neither reported nor checked for convergence, so whatever matters
            must also be a `deterministic` site. Models written as
            `jax.tree_util.Partial(function, *arrays)` share one compilation between data sets.
        dims: Names for the axes of each site.
        coords: Labels along each named axis.
        starts: How many starting points to search from at least. If they lead to several modes,
            sampling searches on.
        observations: Identifies the data that the evidence is about. By default, the values of the
            observed sites, and of any factors at fixed parameters.
        prior: What to run for prior draws, if not the model itself.
        escaping: Names the parameters without a prior whose optimum is at infinity, if the model
            can tell exactly.
        rugged: Whether the posterior may have plateaus or several modes, in few parameters of
            about unit scale. Sampling then looks for its mass from a broad start, without
            gradients, before it tries anything else.
    """

    fn: Callable[..., Any]
    dims: Mapping[str, Sequence[str]] = field(default_factory=dict)
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    starts: int = 8
    observations: str | None = None
    prior: Callable[[], Any] | None = None
    escaping: Callable[[], Sequence[str]] | None = None
    rugged: bool = False

    def labels(self, site: str, shape: tuple[int, ...]) -> list[str]:
        """A name for each element of a site, such as `weight[*Coda]`, in row-major order.

        An axis is numbered if it has no labels, or the wrong number of them.
        """
        if not shape:
            return [site]
        coords = [self.coords.get(dim) for dim in self.dims.get(site, ())]
        axes = [
            labels if labels is not None and len(labels) == size else range(size)
            for labels, size in zip(coords or [None] * len(shape), shape, strict=False)
        ]
        names = []
        for index in np.ndindex(shape):
            parts = [str(axis[i]) for axis, i in zip(axes, index, strict=False)]
            names.append(f"{site}[{', '.join(parts)}]")
        return names


def as_model(model: Model | Callable[[], Any]) -> Model:
    """Accept a bare NumPyro function wherever a model is wanted."""
    return model if isinstance(model, Model) else Model(model)


def as_argument(fn: Callable[..., T]) -> Callable[..., T]:
    """Make a function passable to `jax.jit`.

    A plain function may read variables that have changed since it was last compiled, so it gets a
    new identity. So do a `Partial`'s arrays, for the reason that `own_precision` gives.
    """
    if isinstance(fn, Partial):
        return jax.tree.map(anew, fn)
    return Partial(lambda *args: fn(*args))


def fingerprint(*parts: object) -> str:
    """A short digest of arrays and texts."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(np.asarray(part, float).tobytes())
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


@contextmanager
def running_forwards() -> Iterator[None]:
    """Tell the enclosed model that it is run for prior draws."""
    token = _forwards.set(True)
    try:
        yield
    finally:
        _forwards.reset(token)


def drawing_from_prior() -> bool:
    """Whether the model is being run for prior draws, and not for its density."""
    return _forwards.get()


def static() -> Any:
    """A dataclass field that JAX treats as structure, not as data."""
    return field(metadata={"static": True})


def remembered(function: Callable[..., T]) -> Callable[..., T]:
    """Work out once what a part needs of its data, since a model is run many times.

    Texts, numbers and tuples are known by their value, and all else by its identity.
    """

    @functools.lru_cache(_REMEMBERED)
    def by_key(*keys: Any) -> T:
        with jax.core.eval_context():  # it may be called while a model is traced
            return function(*(key.value if isinstance(key, _Identity) else key for key in keys))

    @functools.wraps(function)
    def remembering(*args: Any) -> T:
        by_value = str | int | tuple | None
        return by_key(
            *(arg if isinstance(arg, by_value) else _Identity(id(arg), arg) for arg in args)
        )

    return remembering


@dataclass(frozen=True)
class _Identity:
    number: int
    value: Any = field(compare=False)  # held, so that nothing else can get its number
