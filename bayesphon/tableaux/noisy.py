"""Noisy Harmonic Grammar (Boersma and Pater 2016): each weight gets standard normal noise, and the best candidate wins.

Only a corner of the convex hull of a tableau's violations can win, and it does so when the noise lies in its cone.
Candidates with the same violations are twins, and share their wins.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon import limits
from bayesphon.tableaux.cones import Cone, Cones, axis_of, cone_of
from bayesphon.tableaux.packing import Candidates, Runs

_NEVER = -1000.0  # the log of a probability of 0: finite, so that a count of 0 can multiply it
_LOGIT_PER_PROBIT = 1.8
_REMEDY = "Keep fewer candidates in each tableau, or use MaxEnt."


class _Shape(NamedTuple):
    """One tableau's geometry. Its sets of twins are numbered from 0."""

    twins: np.ndarray  # [row]
    corners: list[int]
    cones: list[Cone]  # for each corner, against the others in order. A lone corner has none


@register_dataclass
@dataclass(frozen=True)
class _Contests:
    cones: Cones
    own: np.ndarray  # [cone]: a set of twins
    rivals: np.ndarray  # [cone, face]


@register_dataclass
@dataclass(frozen=True)
class _Hulls(Candidates):
    order: np.ndarray  # the rows, with twins adjacent
    sets: Runs  # of twins, in that order
    twins: np.ndarray  # [row]: its set
    log_sizes: np.ndarray  # [set]
    contests: tuple[_Contests, ...]
    place: np.ndarray  # [set]: 0 if it never wins, 1 if it always does, and then the contests' cones end to end

    @property
    def possible(self) -> np.ndarray:
        return self.place[self.twins] > 0

    @property
    def sharpness(self) -> np.ndarray:
        tableau = self.tableaux.index
        sizes = np.bincount(tableau)
        centres = np.add.reduceat(self.violations, self.tableaux.starts, dtype=float) / sizes[:, None]
        squares = np.bincount(tableau, ((self.violations - centres[tableau]) ** 2).sum(axis=1))
        distance = np.sqrt(2 * squares / np.maximum(sizes - 1, 1))  # the root mean square, between two candidates
        return _LOGIT_PER_PROBIT / np.where(distance > 0, distance, _LOGIT_PER_PROBIT)

    def part(self, rows: slice) -> Candidates:
        whole = len(self.twins[rows]) == len(self.twins)
        return self if whole else _hulls(super().part(rows))


@dataclass(frozen=True)
class NoisyHG:
    """Exact where two candidates can win, and with up to ten within 0.005."""

    name: str = "noisy-hg"
    title: str = "Noisy Harmonic Grammar"

    def prepared(self, candidates: Candidates) -> Candidates:
        return _hulls(candidates)

    def log_probabilities(self, candidates: Candidates, harmony: Any) -> Any:
        assert isinstance(candidates, _Hulls)
        xp: Any = jnp if isinstance(harmony, jax.Array) else np
        together = candidates.sets.logsumexp(harmony[candidates.order])
        # Twins differ in harmony only by their items' effects. They compete as one, at their mean.
        mean = together.reshape(len(together), -1) - candidates.log_sizes[:, None]
        parts = [xp.full_like(mean[:1], _NEVER), xp.zeros_like(mean[:1])]
        for contests in candidates.contests:
            leads = mean[contests.own][..., None] - mean[contests.rivals].mT
            parts.append(contests.cones.log_probabilities(leads))
        of_sets = xp.concat(parts)[candidates.place].reshape(together.shape)
        log_p = of_sets[candidates.twins] + (harmony - together[candidates.twins])
        return log_p - candidates.tableaux.repeated(candidates.tableaux.logsumexp(log_p))


def _hulls(candidates: Candidates) -> _Hulls:
    violations = np.asarray(candidates.violations, float)
    starts = candidates.tableaux.starts
    sizes = np.bincount(candidates.tableaux.index)
    largest = int(sizes.max())
    limits.check_limit("Noisy Harmonic Grammar", "candidates in a tableau", largest, limits.NOISY_RIVALS, _REMEDY)
    shapes = []
    work = 0
    for start, size in zip(starts, sizes, strict=True):
        shapes.append(_shape(violations[start : start + size].tobytes(), size))
        work += sum(len(cone.lengths) * cone.points for cone in shapes[-1].cones)
        limits.check_limit("Noisy Harmonic Grammar", "terms or more to integrate", work, limits.NOISY_TERMS, _REMEDY)
    firsts = np.cumsum([0, *(shape.twins.max() + 1 for shape in shapes)])
    twins = np.concatenate([first + shape.twins for first, shape in zip(firsts, shapes, strict=False)])

    place = np.zeros(firsts[-1], int)
    alike: dict[tuple[int, int], list[tuple[Cone, int, list[int]]]] = {}
    for first, shape in zip(firsts.tolist(), shapes, strict=False):
        corners = [first + corner for corner in shape.corners]
        place[corners] = 1
        for own, cone in zip(corners, shape.cones, strict=False):
            size_class = cone.points, (len(cone.lengths) - 1).bit_length()
            alike.setdefault(size_class, []).append((cone, own, [other for other in corners if other != own]))
    contests = []
    for group in alike.values():
        cones, owners, rivals = zip(*group, strict=True)
        faces = max(map(len, rivals))
        place[list(owners)] = max(place.max(), 1) + 1 + np.arange(len(owners))
        padded = np.array([others + others[:1] * (faces - len(others)) for others in rivals])
        contests.append(_Contests(Cones.of(cones), np.array(owners), padded))
    order = np.argsort(twins, kind="stable")
    given = candidates.violations, candidates.tableaux, candidates.outcomes
    return _Hulls(*given, order, Runs.of(twins[order]), twins, np.log(np.bincount(twins)), tuple(contests), place)


@lru_cache(maxsize=5000)
def _shape(violations: bytes, size: int) -> _Shape:
    points, twins = np.unique(np.frombuffer(violations).reshape(size, -1), axis=0, return_inverse=True)
    corners = list(range(len(points)))
    if len(points) > 2:
        corners = [one for one in corners if axis_of(np.delete(points, one, axis=0) - points[one]) is not None]
    rivals = {one: [other for other in corners if other != one] for one in corners}
    cones = [cone_of(points[others] - points[one]) for one, others in rivals.items() if others]
    return _Shape(twins.ravel(), corners, cones)
