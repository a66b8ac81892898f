"""A numeric column of a file: what its values and its header suggest, and the verdict on it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.files.headers import header_key, is_index_name, numbered_names

FEW = 10  # violations of one constraint by one candidate
_MOST_STEPS = 30  # a gradient constraint's largest value, in units of its smallest

_FAMILIES = (
    "max(?!ent)|dep|ident|faith|align|agree|anchor|parse|fill|onset|contig(uity)?|linearity"
    "|ocp|ftbin|nocoda"
)
_CONSTRAINT_NAME = re.compile(rf"\*|No-?[A-Z][a-z]|(?i:{_FAMILIES})(?![a-z])")
_SUMMARY_NAME = re.compile(
    r"(grand|row)?(totals?|sum)(of)?(viol\w*)?|harmony|winner|optimal|rank|rt(ms)?|predicted\w*"
)
_SCORE_NAME = re.compile(
    r"e?\^?-?\(?h\)?|p|z|score|penalty|prob\w*|pred\w*|exp\w*|obs\w*|err\w*|diff\w*|log\w*|\w*time"
)
_LABEL_NAMES = numbered_names(
    "word", "stimulus", "stim", "input", "candidate", "cand", "block", "session", "list"
)


class Verdict(NamedTuple):
    """Why a column is no constraint."""

    reason: str
    certain: bool = False  # if it is not, the user must say
    row: int = 0  # one that shows it


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray
    leads: bool = False  # it stands before the candidates

    @cached_property
    def levels(self) -> np.ndarray:
        """The distinct values, in ascending order."""
        return np.sort(pd.unique(self.values))

    @property
    def lowest(self) -> float:
        return self.levels[0]

    @property
    def highest(self) -> float:
        return self.levels[-1]

    @property
    def sizes(self) -> np.ndarray:
        """The levels other than 0, without their signs."""
        return np.abs(self.levels[self.levels != 0])

    @cached_property
    def is_whole(self) -> bool:
        return not (self.levels % 1).any()

    @cached_property
    def is_stepped(self) -> bool:
        """Whether the values are a few multiples of one unit, as violations are at any scale."""
        sizes = self.sizes
        steps = sizes / sizes.min(initial=np.inf)
        if np.allclose(steps, steps.round()) and steps.max(initial=0) <= _MOST_STEPS:
            return True
        return self.is_whole and sizes.max() <= FEW

    @property
    def is_counter(self) -> bool:
        """Whether the values look like counts of violations."""
        if not self.is_stepped:
            return False
        return 0 in self.levels or (self.is_whole and self.highest <= _MOST_STEPS)

    @cached_property
    def named_as_score(self) -> bool:
        return bool(_SCORE_NAME.fullmatch(header_key(self.name)))

    @property
    def named_as_summary(self) -> bool:
        return bool(_SUMMARY_NAME.fullmatch(header_key(self.name)))

    @cached_property
    def named_as_constraint(self) -> bool:
        return bool(_CONSTRAINT_NAME.match(self.name))

    @cached_property
    def named_as_label(self) -> bool:
        return is_index_name(self.name) or header_key(self.name) in _LABEL_NAMES

    @property
    def presented_as_label(self) -> bool:
        """By its place or by its name."""
        return self.leads or self.named_as_label

    @cached_property
    def counts_runs(self) -> bool:
        """Whether it goes 1, 1, 2, 2, 3, or likewise from 0."""
        if self.values[0] not in (0, 1) or len(self.levels) < 2:
            return False
        return bool(np.isin(np.diff(self.values), (0, 1)).all())

    @property
    def may_number_trials(self) -> bool:
        if self.named_as_constraint or not self.is_whole:
            return False
        many = len(self.levels) > 2
        if self.lowest > 0:
            return many or self.counts_runs
        return many and self.counts_runs

    def doubted(self, reason: str) -> Verdict:
        """An uncertain verdict, which points to the first value other than 0."""
        return Verdict(reason, row=int(np.argmax(self.values != 0)))
