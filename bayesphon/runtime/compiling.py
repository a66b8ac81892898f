"""The package's compiled functions.

They are compiled as cheaply as their work allows, and released without touching anyone else's.
"""

import gc
import threading
from collections.abc import Callable, Hashable
from typing import Any

import jax

_MOST_MODELS = 12
# Up to JAX 0.10 the older code generator can be chosen, which takes half as long. Later versions
# refuse the option.
_QUICK: dict[str, Any] = {}
if jax.__version_info__ < (0, 11):
    _QUICK["xla_cpu_use_fusion_emitters"] = False

_FUNCTIONS: list[Any] = []
_MODELS: set[Hashable] = set()
_ROOM = threading.Lock()


def compiled(function: Callable[..., Any]) -> Any:
    """`jax.jit`, for a function that is called from Python and not from compiled code."""
    return _registered(function, _QUICK)


def compiled_hastily(function: Callable[..., Any]) -> Any:
    """Ready in a third of the time, and runs at a third of the speed."""
    return _registered(function, _QUICK | {"xla_backend_optimization_level": 0})


def compiled_thoroughly(function: Callable[..., Any]) -> Any:
    """For long loops."""
    return _registered(function, {})


def _registered(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    jitted = jax.jit(function, compiler_options=options)
    _FUNCTIONS.append(jitted)
    return jitted


def make_room(model: Callable[[], Any]) -> None:
    """Release the package's compilations every so many distinct models.

    JAX keeps every compilation, and each model's takes up to a thousand memory maps. Linux allows a
    process 65,530, so a long loop over data sets would crash.
    """
    leaves, structure = jax.tree.flatten(model)
    shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
    key = structure, shapes
    with _ROOM:
        if key not in _MODELS and len(_MODELS) >= _MOST_MODELS:
            _MODELS.clear()
            for function in _FUNCTIONS:
                function.clear_cache()
            gc.collect()
        _MODELS.add(key)
