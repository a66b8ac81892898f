"""What every response model has."""

import copy
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import constraints
from scipy.special import log_expit

from bayesphon.errors import InputError
from bayesphon.kit.model import fingerprint

_SEED_WORDS = 4


class Observations(NamedTuple):
    """How answers make up the independent observations that ArviZ scores and predicts."""

    axis: str = "observation"
    labels: Mapping[str, Any] = {}  # along that axis
    kept: Any = slice(None)  # which of those that `pointwise` scores were observed at all
    # If an observation has several answers: from [..., answer] values, one number for each.
    summary: Callable[[np.ndarray], np.ndarray] | None = None
    answers: Mapping[str, Any] | None = None  # the answers' labels, if the summary loses any


class Responses(dist.Distribution):
    """How answers scatter: a NumPyro distribution of all a study's answers, along the last axis.

    A subclass keeps its parameters as attributes, gives `__init__` the answers' shape, and writes
    `pointwise`. With `replicate` it can also be sampled. Ours compute with the library that their
    parameters come in: JAX inside a model, and NumPy for many draws along the leading axes.

    Attributes:
        sentence: What a methods paragraph says of it. A subclass needs its own.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.real_vector
    sentence: ClassVar[str]

    def __init_subclass__(cls) -> None:
        """What was true of the base's likelihood need not be of a new one."""
        super().__init_subclass__()
        if "pointwise" in vars(cls):
            for name in {"total", "replicate"} - vars(cls).keys():
                setattr(cls, name, vars(Responses)[name])

    def __init__(self, shape: tuple[int, ...]) -> None:
        if not shape:
            raise InputError(
                f"{type(self).__name__} is of all the answers at once, and was given one number. "
                "Give an array with one for each, as from jnp.full(len(answers), x)."
            )
        super().__init__(batch_shape=shape[:-1], event_shape=shape[-1:], validate_args=False)

    def pointwise(self, value: Any) -> Any:
        """The log probability of each independent observation, along the last axis."""
        raise InputError(f"{type(self).__name__} needs a method pointwise(value).")

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """New answers for each element of the batch, from attributes that are NumPy's."""
        raise NotImplementedError

    @property
    def is_predictive(self) -> bool:
        """Whether its replications can be set beside the answers."""
        return type(self).replicate is not Responses.replicate

    def observations(self, value: np.ndarray) -> Observations:
        """By default each answer is one."""
        return Observations()

    def fingerprint(self, value: np.ndarray) -> str:
        """Evidence can be compared only between models that agree on this.

        The value is of integers if it is counted, since a probability is not a density.
        """
        return fingerprint(value, value.dtype.kind)

    def complaint(self, value: np.ndarray) -> str:
        """What is wrong with these as its answers, if anything."""
        return ""

    def steadied(self, value: Any) -> Any:
        """Answers like these whose log probability is concave, to measure its curvature by."""
        return value

    def log_prob(self, value: Any) -> Any:
        if np.shape(value)[-1:] != self.event_shape:
            raise InputError(
                f"{type(self).__name__} is of {self.event_shape[0]} answers, and `obs` has the "
                f"shape {np.shape(value)}. Give one number for each, such as tableaux.frequency."
            )
        return self.total(value)

    def total(self, value: Any) -> Any:
        """The sum of `pointwise`, which a subclass may have a quicker way to."""
        return self.pointwise(value).sum(axis=-1)

    def sample(self, key: jax.Array, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        """`replicate`, called from JAX."""
        if type(self).replicate is Responses.replicate:
            raise InputError(f"To be sampled, {type(self).__name__} needs a method replicate(rng).")
        shape = (*sample_shape, *self.shape())
        traced = self.traced()
        blank = self.having(dict.fromkeys(traced))  # the callback outlives this trace

        def replicate(attributes: dict[str, Any], seed: jax.Array) -> np.ndarray:
            in_numpy = blank.having(attributes)
            rng = np.random.default_rng(np.asarray(seed))
            draws = [in_numpy.replicate(rng) for _ in np.ndindex(sample_shape)]
            return np.reshape(draws, shape).astype(np.float32)

        seed = jax.random.bits(key, (_SEED_WORDS,), jnp.uint32)
        # Single precision, since the callback may run in a thread that has no other.
        result = jax.ShapeDtypeStruct(shape, np.float32)
        drawn = jax.pure_callback(replicate, result, traced, seed, vmap_method="sequential")
        return drawn.astype(jnp.result_type(float))

    def traced(self) -> dict[str, Any]:
        """The attributes that are JAX's."""
        return {name: value for name, value in vars(self).items() if _has_jax(value)}

    def having(self, attributes: Mapping[str, Any]) -> Self:
        """A copy with other values of some attributes, in NumPy."""
        other = copy.copy(self)
        other.__dict__.update(jax.tree.map(_in_numpy, attributes))
        return other

    def replicate_each(
        self, attributes: Mapping[str, Any], draws: int, rng: np.random.Generator
    ) -> np.ndarray:
        """New answers for each draw of the `traced` attributes, along their first axis."""
        each = (jax.tree.map(itemgetter(draw), attributes) for draw in range(draws))
        return np.array([self.having(own).replicate(rng) for own in each])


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


def _has_jax(value: Any) -> bool:
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))
