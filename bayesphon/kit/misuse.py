"""JAX's complaints about a user's model, as errors that say what to change."""

import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax

from bayesphon.errors import BayesphonError, InputError

_LIBRARIES = (
    sysconfig.get_path("purelib"),
    sysconfig.get_path("stdlib"),
    str(Path(__file__).parents[1]),
)
_REMEDIES = {
    jax.errors.TracerArrayConversionError: (
        "gives a sampled value to NumPy, SciPy or pandas, which cannot take one. Use `jax.numpy` "
        "there, as in jnp.exp(x) for np.exp(x), or jnp.asarray(table)[i] for table[i]."
    ),
    jax.errors.TracerBoolConversionError: (
        "branches on a sampled value. Write jnp.where(condition, a, b) in place of `if`, and "
        "jnp.maximum in place of `max`."
    ),
    jax.errors.TracerIntegerConversionError: (
        "uses a sampled value as a Python integer. To index by it, make the list a `jax.numpy` "
        "array."
    ),
    jax.errors.ConcretizationTypeError: (
        "needs a sampled value as a plain number, as `float` and `math` do. Use `jax.numpy` there."
    ),
}
_SHAPES = re.compile(r"shape|dimension", re.I)


@contextmanager
def explained(whose: str) -> Iterator[None]:
    """Around a run of code that may be a user's, such as "The model"."""
    try:
        yield
    except BayesphonError:
        raise
    except (TypeError, ValueError, AssertionError) as error:
        remedy = _remedy(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith((*_LIBRARIES, "<frozen"))]
        if remedy is None or not own:
            raise
        place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
        line = f": {own[-1].line}" if own[-1].line else ""
        raise InputError(f"{whose} ({place}{line}) {remedy}") from error


def _remedy(error: BaseException) -> str | None:
    for kind, remedy in _REMEDIES.items():
        if isinstance(error, kind) or isinstance(error.__cause__, kind):
            return remedy
    first_line = str(error).partition("\n")[0].rstrip(".")
    if "unique names" in first_line:
        return f"uses a site's name twice ({first_line}). Give each its own, as with name=."
    if _SHAPES.search(first_line):
        return (
            f"combines arrays whose shapes do not fit ({first_line}). Weights have one entry for "
            "each constraint, and log probabilities one for each candidate."
        )
    return None
