"""The best candidate that a search has seen so far, and how ties are settled."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.induction.criteria import Criterion

_TIE = 1e-7  # scores closer than this are equal, and precedence decides


@dataclass(frozen=True)
class Candidate:
    """A constraint with its exact counts, and its score after all costs."""

    constraint: Constraint
    observed: float
    expected: float
    score: float


class Precedence(NamedTuple):
    """Of candidates with equal scores the greater wins, so numbers in a list are negated."""

    generality: float
    earlier_tier: int
    earlier_classes: tuple[int, ...]


class Race:
    """The order in which candidates come makes no difference to the winner.

    Attributes:
        bar: A candidate that scores less cannot win.
        lock: Threads hold it while they enter candidates.
    """

    def __init__(self, criterion: Criterion, penalty: Callable[[Constraint], float]) -> None:
        self.criterion = criterion
        self.winner: Candidate | None = None
        self.bar = criterion.enough
        self.lock = threading.Lock()
        self._penalty = penalty
        self._rank: tuple = ()

    def enter(
        self,
        constraint: Constraint,
        observed: float,
        expected: float,
        cost: float,
        precedence: Precedence,
    ) -> None:
        """Score a candidate by its exact counts."""
        counts = np.array([[observed], [expected]], float)
        (merit,) = self.criterion.merit(*counts)
        score = merit - cost - self._penalty(constraint)
        rank = (np.round(score / _TIE), precedence)
        if score > self.criterion.enough and rank > self._rank:
            self.winner = Candidate(constraint, float(observed), float(expected), float(score))
            self.bar = score - _TIE
            self._rank = rank
