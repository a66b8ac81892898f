"""Noisy Harmonic Grammar (Boersma and Pater 2016).

Each weight gets standard normal noise, and the best candidate wins. Only a corner of the convex
hull of a tableau's violations can win, and it does so when the noise lies in its cone. Candidates
with the same violations are twins, and share their wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon import limits
from bayesphon.tableaux.model.cones import Cone, Cones, axis_of, cone_of
from bayesphon.tableaux.model.packing import NEVER, Candidates, Runs

_LOGIT_PER_PROBIT = 1.8  # about the standard deviation of the logistic distribution
TITLE = "Noisy Harmonic Grammar"
_REMEDY = "Keep fewer candidates in each tableau, or use MaxEnt."

# Places in the list of log probabilities that sets of twins look theirs up in.
_NEVER_WINS = 0
_ALWAYS_WINS = 1
_FIRST_CONE = 2  # from here on, the contests' cones end to end


class _Shape(NamedTuple):
    """One tableau's geometry. Its sets of twins are numbered from 0."""

    twins: np.ndarray  # [row]
    corners: list[int]
    cones: list[Cone]  # for each corner, against the others in order. A lone corner has none


class _Contest(NamedTuple):
    """One corner against the others of its tableau. Sets are numbered through all the tableaux."""

    cone: Cone
    own: int
    rivals: list[int]


@register_dataclass
@dataclass(frozen=True)
class _Contests:
    """Contests of about one size, stacked."""

    cones: Cones
    own: np.ndarray  # [cone]: a set of twins
    rivals: np.ndarray  # [cone, face]

    @classmethod
    def of(cls, contests: Sequence[_Contest]) -> "_Contests":
        cones, owners, rivals = zip(*contests, strict=True)
        faces = max(map(len, rivals))
        padded = []
        for others in rivals:
            padding = [others[0]] * (faces - len(others))
            padded.append(others + padding)
        return cls(Cones.of(cones), np.array(owners), np.array(padded))


@register_dataclass
@dataclass(frozen=True)
class _Hulls(Candidates):
    order: np.ndarray  # the rows, with twins adjacent
    sets: Runs  # of twins, in that order
    twins: np.ndarray  # [row]: its set
    log_sizes: np.ndarray  # [set]
    contests: tuple[_Contests, ...]
    place: np.ndarray  # [set]: _NEVER_WINS, _ALWAYS_WINS, or its cone's place

    @property
    def possible(self) -> np.ndarray:
        return self.place[self.twins] != _NEVER_WINS

    @property
    def sharpness(self) -> np.ndarray:
        tableau = self.tableaux.index
        sizes = np.bincount(tableau)
        sums = np.add.reduceat(self.violations, self.tableaux.starts, dtype=float)
        centres = sums / sizes[:, None]
        row_squares = ((self.violations - centres[tableau]) ** 2).sum(axis=1)
        squares = np.bincount(tableau, row_squares)
        # The root mean square distance between two candidates.
        distance = np.sqrt(2 * squares / np.maximum(sizes - 1, 1))
        return _LOGIT_PER_PROBIT / np.where(distance > 0, distance, _LOGIT_PER_PROBIT)

    def part(self, rows: slice) -> Candidates:
        whole = len(self.twins[rows]) == len(self.twins)
        return self if whole else hulls(super().part(rows))


def log_probabilities(candidates: Candidates, harmony: Any) -> Any:
    assert isinstance(candidates, _Hulls)
    xp: Any = jnp if isinstance(harmony, jax.Array) else np
    together = candidates.sets.logsumexp(harmony[candidates.order])
    # Twins differ in harmony only by their items' effects. They compete as one, at their mean.
    log_sizes = candidates.log_sizes[:, None]
    mean = together.reshape(len(together), -1) - log_sizes  # [set, draw]

    never = xp.full_like(mean[:1], NEVER)
    always = xp.zeros_like(mean[:1])
    by_place = [never, always]
    for contests in candidates.contests:
        own = mean[contests.own][..., None]
        leads = own - mean[contests.rivals].mT  # [cone, draw, face]
        by_place.append(contests.cones.log_probabilities(leads))
    of_sets = xp.concat(by_place)[candidates.place].reshape(together.shape)

    twins = candidates.twins
    log_p = of_sets[twins] + (harmony - together[twins])
    # The integrals are not exact, so each tableau's are made to add up to 1.
    tableaux = candidates.tableaux
    return log_p - tableaux.repeated(tableaux.logsumexp(log_p))


def hulls(candidates: Candidates) -> _Hulls:
    shapes = _shapes(candidates)
    set_counts = [shape.twins.max() + 1 for shape in shapes]
    *firsts, sets = np.cumsum([0, *set_counts]).tolist()  # each tableau's first set, and how many

    twins_by_tableau = []
    place = np.full(sets, _NEVER_WINS)
    by_size: dict[tuple[int, int], list[_Contest]] = {}
    for first, shape in zip(firsts, shapes, strict=True):
        twins_by_tableau.append(first + shape.twins)
        corners = [first + corner for corner in shape.corners]
        place[corners] = _ALWAYS_WINS  # only a lone corner stays so
        for own, cone in zip(corners, shape.cones, strict=False):
            rivals = [other for other in corners if other != own]
            # Faces are classed by powers of 2, so padding at most doubles them.
            size_class = (cone.points, (cone.faces - 1).bit_length())
            by_size.setdefault(size_class, []).append(_Contest(cone, own, rivals))

    contests = tuple(_Contests.of(alike) for alike in by_size.values())
    next_place = _FIRST_CONE
    for stack in contests:
        place[stack.own] = next_place + np.arange(len(stack.own))
        next_place += len(stack.own)

    twins = np.concatenate(twins_by_tableau)
    order = np.argsort(twins, kind="stable")
    return _Hulls(
        violations=candidates.violations,
        tableaux=candidates.tableaux,
        outcomes=candidates.outcomes,
        order=order,
        sets=Runs.of(twins[order]),
        twins=twins,
        log_sizes=np.log(np.bincount(twins)),
        contests=contests,
        place=place,
    )


def _shapes(candidates: Candidates) -> list[_Shape]:
    """Each tableau's geometry. It stops as soon as there would be too much to integrate."""
    violations = np.asarray(candidates.violations, float)
    sizes = np.bincount(candidates.tableaux.index)
    largest = int(sizes.max())
    limits.check_limit(TITLE, "candidates in a tableau", largest, limits.NOISY_RIVALS, _REMEDY)
    shapes = []
    work = 0
    for start, size in zip(candidates.tableaux.starts, sizes, strict=True):
        shape = _shape(violations[start : start + size].tobytes(), size)
        shapes.append(shape)
        work += sum(cone.faces * cone.points for cone in shape.cones)
        limits.check_limit(TITLE, "terms or more to integrate", work, limits.NOISY_TERMS, _REMEDY)
    return shapes


@lru_cache(maxsize=5000)
def _shape(violations: bytes, size: int) -> _Shape:
    """The violations come as bytes, since the cache cannot hash an array."""
    rows = np.frombuffer(violations).reshape(size, -1)
    points, twins = np.unique(rows, axis=0, return_inverse=True)
    corners = list(range(len(points)))
    if len(points) > 2:
        corners = [one for one in corners if _is_corner(points, one)]
    cones = []
    for own in corners:
        rivals = [other for other in corners if other != own]
        if rivals:
            cones.append(cone_of(points[rivals] - points[own]))
    return _Shape(twins.ravel(), corners, cones)


def _is_corner(points: np.ndarray, one: int) -> bool:
    to_others = np.delete(points, one, axis=0) - points[one]
    return axis_of(to_others) is not None
