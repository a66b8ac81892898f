"""The few ways in which participants' grammars differ.

A handful of answers cannot inform a deviation on every weight. What can pass for a bias is
variation along the contrasts that the hypotheses make among the test items, so each of those gets a
random slope (Barr, Levy, Scheepers and Tily 2013). The directions follow from the training, the
priors and the test items, and are the same under every hypothesis.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayesphon.learning.exposure import Course

_MOST = 5
_LEAST = 3  # if the test items tell as many apart
_COVERED = 0.97  # the share of the learners' other contrasts that the directions span
_NEGLIGIBLE = 1e-3  # a contrast that is this much smaller than what it is left of
_TIED = 1e-6


class Moves(NamedTuple):
    """Weights that the hypotheses' learners can have, each as [condition, example, constraint]."""

    learned: np.ndarray  # less where they started; 0 where a learner is yet to move
    starts: np.ndarray  # less the mean start

    @classmethod
    def of(cls, courses: Iterable[Course], conditions: int, constraints: int) -> "Moves":
        nothing = np.zeros((conditions, 1, constraints))
        learned = [nothing]
        starts = []
        for course in courses:
            start = course.weights[:, :1]
            learned.append(np.nan_to_num(course.weights - start) * course.is_learning[..., None])
            starts.append(np.nan_to_num(start))
        together = np.concatenate(starts or [nothing], axis=1)
        return cls(np.concatenate(learned, axis=1), together - together.mean(axis=1, keepdims=True))

    def within(self) -> np.ndarray:
        """What each condition's learners learn, on average, as [condition, constraint]."""
        return _units(self.learned).mean(axis=1)

    def everything(self) -> np.ndarray:
        """As [example, constraint], each of length 1."""
        together = np.concatenate(self, axis=1)
        together = together.reshape(-1, together.shape[2])
        return _units(together[np.abs(together).max(axis=1) > _TIED])


def directions(violations: np.ndarray, moves: Moves, condition: int) -> np.ndarray:
    """One condition's, as [direction, constraint]. The first is how much is learned.

    `violations` are the test items' [contrast, constraint], scaled so that the length of
    `violations @ weights` is the root mean square of its log odds. That is 1 for each direction.
    """
    _, sizes, axes = np.linalg.svd(violations, full_matrices=False)
    seen = sizes > _TIED * sizes.max(initial=0)
    sizes = sizes[seen]
    axes = axes[seen]
    to_items = axes.T * sizes  # [constraint, axis]: from weights to what the test items show

    learned = _units(moves.learned[condition] @ to_items).sum(axis=0, keepdims=True)
    found = _units(learned[np.linalg.norm(learned, axis=1) > _NEGLIGIBLE])
    shown = moves.everything() @ to_items
    shown = _units(shown[np.linalg.norm(shown, axis=1) > _TIED])
    left = _without(shown, found)
    others, shares = _components(_units(left[np.linalg.norm(left, axis=1) > _NEGLIGIBLE]))
    needed = np.searchsorted(np.cumsum(shares), _COVERED) + 1
    found = np.vstack([found, others[:needed]])[:_MOST]

    # Any room that is left goes to the largest differences among the items, unless those tie.
    others, shares = _components(_without(np.diag(sizes), found))
    room = max(_LEAST - len(found), 0)
    bar = shares[room] + _TIED if len(found) and len(shares) > room else 0.0
    found = np.vstack([found, others[:room][shares[:room] > bar]])
    return found / sizes @ axes


def _units(vectors: np.ndarray) -> np.ndarray:
    """Of length 1, or else 0."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > _TIED**2, lengths, np.inf)


def _without(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return vectors - vectors @ basis.T @ basis


def _components(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The principal axes of [example, axis] vectors, and each one's share of their squares."""
    _, sizes, axes = np.linalg.svd(vectors, full_matrices=False)
    kept = sizes > _TIED
    return axes[kept], sizes[kept] ** 2 / np.sum(sizes**2)
