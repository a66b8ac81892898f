"""Participants' and items' effects, integrated out by Laplace's approximation as in lme4.

A *unit* is a set of answers from one participant to one item. Its likelihood depends on the effects
through a few numbers, its *slots*: one for a judgement, and for a tableau one for each candidate
but the first. A *deviation* is what the effects add to those, as [slot, unit]. Effects are
[level, term], in units of their prior's standard deviation.

Their mode is found by Fisher scoring. Each step eliminates the participants, and solves for the
items by conjugate gradients, so that its cost grows only with the number of answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon.kit.model import static
from bayesphon.kit.responses import Responses

_STEPS = 40
_TOLERANCE = 0.05  # nats that the last step may promise
_INNER_STEPS = 12
_INNER_TOLERANCE = 0.003  # the share of a step's gain that conjugate gradients may leave
_TANGENT_TOLERANCE = 1e-4
# The determinant includes what participants and items share if the item effects are this few. With
# more, that part hardly depends on any parameter.
_FEW_ITEM_EFFECTS = 16
_UNROLLED = 6  # loops over at most so many terms or slots are written out

Effects = tuple[Any, ...]  # for each grouping
Answers = Callable[[jax.Array], Responses]  # their distribution, given a deviation


@register_dataclass
@dataclass(frozen=True)
class Grouping:
    """Levels, such as participants, that each have a normal effect on some terms.

    A unit may have several members, as a choice between two words has.
    """

    level: np.ndarray  # [member, unit]
    loading: Any  # [member, slot, term, unit]: what an effect of 1 adds
    levels: int = static()

    @property
    def shape(self) -> tuple[int, int]:
        """That of its effects."""
        return self.levels, self.loading.shape[2]

    def scaled(self, spread: Any) -> "Grouping":
        """With these standard deviations: one for each term, or one for all."""
        return replace(self, loading=self.loading * spread[:, None])

    def deviation(self, effects: jax.Array) -> jax.Array:
        total: Any = 0.0
        for level, loading in zip(self.level, self.loading, strict=True):
            own = effects.at[level].get(mode="promise_in_bounds")
            total += _contracted(loading, own.T[None])
        return total

    def collected(self, pull: jax.Array) -> jax.Array:
        """The gradient by the effects, from that by the deviation."""
        return self._by_level(_contracted(self.loading, pull[None, :, None]))

    def precision(self, curvature: jax.Array) -> jax.Array:
        """Each level's own, as [level, term, term], from a [slot, slot, unit] curvature."""
        bent = _contracted(curvature[None, :, :, None], self.loading[:, :, None])
        products = _contracted(self.loading[:, :, :, None], bent[:, :, None])
        return jnp.eye(self.shape[1]) + self._by_level(products)

    def _by_level(self, values: jax.Array) -> jax.Array:
        """[level, ...] sums of [member, ..., unit] values."""
        rows = jnp.moveaxis(values, -1, 1).reshape(self.level.size, *values.shape[1:-1])
        return jax.ops.segment_sum(rows, self.level.ravel(), self.levels, mode="promise_in_bounds")


class Integral(NamedTuple):
    """The answers' log probability, and each level's effects given the answers."""

    log_probability: jax.Array
    modes: Effects
    covariances: Effects  # each [level, term, term]


class _Inverse(NamedTuple):
    matrices: jax.Array  # [level, term, term]
    log_determinant: jax.Array  # of all that was inverted

    def times(self, effects: jax.Array) -> jax.Array:
        return _contracted(self.matrices, effects[..., None])


class _Quadratic(NamedTuple):
    """The log joint density around some effects."""

    value: jax.Array
    gradient: Effects
    curvature: jax.Array  # of minus the log-likelihood, as [slot, slot, unit]
    inverses: tuple[_Inverse, ...]  # of each level's own precision

    def bent(self, deviation: jax.Array) -> jax.Array:
        return _contracted(self.curvature, deviation[None])


class _Search(NamedTuple):
    best: Effects
    value: Any
    step: Effects  # to try next
    gain: Any  # that it promises
    count: Any


class _Problem(NamedTuple):
    answers: Answers
    observed: Any
    groupings: tuple[Grouping, ...]

    def deviation(self, effects: Effects) -> jax.Array:
        parts = map(Grouping.deviation, self.groupings, effects)
        return sum(parts, start=jnp.zeros(()))

    def log_joint(self, effects: Effects) -> jax.Array:
        """Less the prior's constant, which the approximation cancels."""
        log_likelihood = self.answers(self.deviation(effects)).log_prob(self.observed)
        return log_likelihood - _dot(effects, effects) / 2

    def around(self, effects: Effects) -> _Quadratic:
        deviation = self.deviation(effects)

        def log_likelihood(deviation: jax.Array, observed: Any) -> jax.Array:
            return self.answers(deviation).log_prob(observed)

        value, pull = jax.value_and_grad(log_likelihood)(deviation, self.observed)
        steadied = self.answers(deviation).steadied(self.observed)
        _, bend = jax.linearize(lambda at: -jax.grad(log_likelihood)(at, steadied), deviation)
        # Units are independent, so one slot can be moved in all of them at once.
        slots = len(deviation)
        moves = jnp.broadcast_to(jnp.eye(slots)[..., None], (slots, *deviation.shape))
        curvature = jax.vmap(bend)(moves)
        pairs = zip(self.groupings, effects, strict=True)
        return _Quadratic(
            value=value - _dot(effects, effects) / 2,
            gradient=tuple(grouping.collected(pull) - own for grouping, own in pairs),
            curvature=curvature,
            inverses=tuple(_inverse(one.precision(curvature)) for one in self.groupings),
        )

    def mode(self, start: Effects) -> Effects:
        """A step that loses ground is halved. The last is too short to need looking at."""

        def advance(search: _Search) -> _Search:
            trial = _moved(search.best, search.step)
            here = self.around(trial)
            step = self._step(here)
            onward = _Search(trial, here.value, step, _dot(here.gradient, step) / 2, search.count)
            halved = tuple(part / 2 for part in search.step)
            back = search._replace(step=halved, gain=search.gain / 2)
            gained = here.value > search.value  # false for NaN
            chosen = jax.tree.map(lambda a, b: jnp.where(gained, a, b), onward, back)
            return chosen._replace(count=search.count + 1)

        def goes_on(search: _Search) -> jax.Array:
            return (search.gain > _TOLERANCE) & (search.count < _STEPS)

        still = jax.tree.map(jnp.zeros_like, start)
        end = jax.lax.while_loop(goes_on, advance, _Search(start, -jnp.inf, still, jnp.inf, 0))
        return _moved(end.best, end.step)

    def items_given_people(self, here: _Quadratic, items: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The items' precision times some effects, once the people follow; and how those follow."""
        first, second = self.groupings
        deviation = second.deviation(items)
        following = -here.inverses[0].times(first.collected(here.bent(deviation)))
        left = here.bent(deviation + first.deviation(following))
        return items + second.collected(left), following

    def _step(self, here: _Quadratic) -> Effects:
        people = here.inverses[0].times(here.gradient[0])
        if len(self.groupings) == 1:
            return (people,)
        first, second = self.groupings
        residual = here.gradient[1] - second.collected(here.bent(first.deviation(people)))
        direction = here.inverses[1].times(residual)
        size = jnp.vdot(residual, direction)
        enough = _INNER_TOLERANCE * (size + jnp.vdot(here.gradient[0], people))

        # Not JAX's own `cg`, which would leave the people's part to one more pass over the answers.
        def improve(state: tuple) -> tuple:
            step, residual, direction, size, count = state
            product, following = self.items_given_people(here, direction)
            length = size / jnp.vdot(direction, product)
            step = _moved(step, (length * following, length * direction))
            residual = residual - length * product
            fresh = here.inverses[1].times(residual)
            left = jnp.vdot(residual, fresh)
            return step, residual, fresh + left / size * direction, left, count + 1

        def goes_on(state: tuple) -> jax.Array:
            *_, size, count = state
            return (size > enough) & (count < _INNER_STEPS)

        start = ((people, jnp.zeros_like(residual)), residual, direction, size, 0)
        return jax.lax.while_loop(goes_on, improve, start)[0]

    def log_determinant(self, here: _Quadratic) -> jax.Array:
        """That of the effects' precision."""
        own = [inverse.log_determinant for inverse in here.inverses]
        last = self.groupings[-1]
        count = int(np.prod(last.shape))
        if len(own) == 1 or count > _FEW_ITEM_EFFECTS:
            return sum(own, start=jnp.zeros(()))
        basis = jnp.eye(count).reshape(count, *last.shape)
        columns, _ = jax.vmap(lambda items: self.items_given_people(here, items))(basis)
        root = jnp.linalg.cholesky(columns.reshape(count, count))
        return own[0] + 2 * jnp.log(jnp.diag(root)).sum()


def integrate(answers: Answers, observed: Any, groupings: tuple[Grouping, ...]) -> Integral:
    """Integrate over one grouping's effects, or over participants' and then items'.

    The groupings are `scaled` by their standard deviations. The result can be differentiated.
    """
    problem = _Problem(answers, observed, groupings)

    def divide_by_hessian(hessian: Callable[[Effects], Effects], vector: Effects) -> Effects:
        def solve(product: Callable[[Effects], Effects], vector: Effects) -> Effects:
            return jax.scipy.sparse.linalg.cg(product, vector, tol=_TANGENT_TOLERANCE)[0]

        return jax.lax.custom_linear_solve(hessian, vector, solve, symmetric=True)

    modes = jax.lax.custom_root(
        jax.grad(lambda effects: -problem.log_joint(effects)),
        tuple(jnp.zeros(grouping.shape) for grouping in groupings),
        lambda _, start: problem.mode(start),
        divide_by_hessian,
    )
    here = problem.around(modes)
    log_probability = here.value - problem.log_determinant(here) / 2
    return Integral(log_probability, modes, tuple(inverse.matrices for inverse in here.inverses))


def _inverse(matrices: jax.Array) -> _Inverse:
    """Of many small positive definite matrices, by sweeping. LAPACK takes them one at a time."""
    size = matrices.shape[-1]

    def sweep(swept: jax.Array, chosen: jax.Array) -> tuple[jax.Array, jax.Array]:
        row = (swept * chosen[:, None, None]).sum(axis=0)  # [term, level]
        pivot = (row * chosen[:, None]).sum(axis=0)
        lowered = row - chosen[:, None]
        # The usual rule for every element, and with it those for the pivot's row and column.
        swept = swept - lowered[:, None] * lowered / pivot
        return swept - 2 * (chosen[:, None] * chosen)[..., None], pivot

    by_level_last = jnp.moveaxis(matrices, 0, -1)
    swept, pivots = jax.lax.scan(sweep, by_level_last, jnp.eye(size), unroll=size <= _UNROLLED)
    return _Inverse(-jnp.moveaxis(swept, -1, 0), jnp.log(pivots).sum())


def _contracted(one: Any, other: Any) -> Any:
    """The product, summed over the second axis. XLA is slow to sum over a short one."""
    size = one.shape[1]
    if size > _UNROLLED:
        return (one * other).sum(axis=1)
    return sum(one[:, place] * other[:, place] for place in range(size))


def _dot(one: Effects, other: Effects) -> jax.Array:
    return sum(map(jnp.vdot, one, other), start=jnp.zeros(()))


def _moved(effects: Effects, step: Effects) -> Effects:
    return tuple(map(jnp.add, effects, step))
