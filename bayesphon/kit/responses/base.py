"""What every response model has."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import constraints
from scipy.special import log_expit

_SEED_WORDS = 4


class Responses(dist.Distribution):
    """All of a study's answers, as one event along the last axis.

    It computes with the library that its parameters come in: JAX inside a model, and NumPy for
    many draws, which lie along the leading axes.

    Attributes:
        sentence: What a methods paragraph says of it.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.real_vector
    sentence: ClassVar[str]

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(batch_shape=shape[:-1], event_shape=shape[-1:], validate_args=False)

    def pointwise(self, value: Any) -> Any:
        """The log probability of each independent observation, along the last axis."""
        raise NotImplementedError

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """New answers for each element of the batch, in NumPy."""
        raise NotImplementedError

    def steadied(self, value: Any) -> Any:
        """Answers like these whose log probability is concave, to measure its curvature by."""
        return value

    def log_prob(self, value: Any) -> Any:
        return self.pointwise(value).sum(axis=-1)

    def sample(self, key: jax.Array, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        """`replicate`, called from JAX."""
        shape = (*sample_shape, *self.shape())

        def replicate(responses: Responses, seed: jax.Array) -> np.ndarray:
            in_numpy = jax.tree.map(_in_numpy, responses)
            rng = np.random.default_rng(np.asarray(seed))
            draws = [in_numpy.replicate(rng) for _ in np.ndindex(sample_shape)]
            return np.reshape(draws, shape).astype(np.float32)

        seed = jax.random.bits(key, (_SEED_WORDS,), jnp.uint32)
        # Single precision, since the callback may run in a thread that has no other.
        result = jax.ShapeDtypeStruct(shape, np.float32)
        drawn = jax.pure_callback(replicate, result, self, seed, vmap_method="sequential")
        return drawn.astype(jnp.result_type(float))


def library_of(*arrays: Any) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, and otherwise NumPy."""
    return jnp if any(isinstance(array, jax.Array) for array in arrays) else np


def log_sigmoid(x: Any) -> Any:
    return _traced_log_sigmoid(x) if isinstance(x, jax.Array) else log_expit(x)


@jax.custom_jvp
def _traced_log_sigmoid(x: jax.Array) -> jax.Array:
    """JAX's own takes three times as long, with two derivatives."""
    return jnp.minimum(x, 0.0) - jnp.log(1 + jnp.exp(-jnp.abs(x)))


_traced_log_sigmoid.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(-x))


def log_normal_density(value: Any, mean: Any, sd: Any) -> Any:
    xp = library_of(mean, sd)
    z = (value - mean) / sd
    return -(z**2) / 2 - xp.log(sd * np.sqrt(2 * np.pi))


def for_each_answer(parameter: Any) -> Any:
    """One number for each element of a batch, with an axis to meet the answers'."""
    return library_of(parameter).asarray(parameter)[..., None]


def _in_numpy(array: Any) -> np.ndarray:
    array = np.asarray(array)
    return array.astype(float) if array.dtype.kind == "f" else array
