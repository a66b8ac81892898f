"""Constraints that ban sequences of natural classes, and grammars of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, suggestion
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart

MATRICES = r"\*?\s*(?P<matrices>(?:\[[^\[\]]*\]\s*)+)"
TIER = r"\(\s*tier\s*=\s*(?P<tier>[^)]*?)\s*\)"
_CONSTRAINT = re.compile(rf"{MATRICES}(?:{TIER})?", re.I)


@dataclass(frozen=True)
class Constraint:
    """A ban on a sequence of classes on a tier. Two are equal if they ban the same segments, however spelled.

    Attributes:
        matrices: The feature values of each class, such as "[+voice,-nasal]".
        segments: The symbols of each class, with "#" for the word boundary.
    """

    tier: str
    sets: tuple[int, ...]
    matrices: tuple[str, ...] = field(compare=False)
    chart: Chart = field(compare=False, repr=False)

    @property
    def text(self) -> str:
        return "*" + "".join(self.matrices)

    @property
    def segments(self) -> list[list[str]]:
        return [self.chart.symbols(members) for members in self.sets]

    @property
    def n_features(self) -> int:
        return sum(matrix.count(",") + 1 for matrix in self.matrices)

    def __str__(self) -> str:
        return self.text if self.tier == DEFAULT_TIER else f"{self.text} (tier={self.tier})"


def parse_constraint(text: str, chart: Chart, place: str, tier: str = DEFAULT_TIER) -> Constraint:
    """Read `*[+a][^-b,+c]`, perhaps followed by `(tier=Name)`.

    [^F] is every segment outside [F], and never #. [] is anything, # too.
    """
    match = _CONSTRAINT.fullmatch(text.strip())
    if not match:
        raise InputError(f"{place}: '{text}' is not a constraint. Write feature matrices, as in *[+nasal][-voice].")
    named = match["tier"] or tier
    tier = named if named in chart.tiers else {name.casefold(): name for name in chart.tiers}.get(named.casefold(), "")
    if not tier:
        hint = suggestion(named, chart.tiers) if len(chart.tiers) > 1 else "Give the tiers file (--tiers)."
        raise InputError(f"{place}: the tier '{named}' is not defined. {hint}")
    sets, matrices = [], []
    for inside in map(str.strip, re.findall(r"\[([^\]]*)\]", match["matrices"])):
        values = chart.parse_values(inside.removeprefix("^"), place) if inside else []
        caret = "^" if inside.startswith("^") else ""
        matched = ~chart.having(values) & ~chart.boundary if caret else chart.having(values)
        members = matched & chart.tiers[tier].members
        if not members:
            where = "" if tier == DEFAULT_TIER else f" on the tier '{tier}'"
            raise InputError(f"{place}: no segment{where} is [{inside}], so the class is empty. Check its values.")
        sets.append(members)
        matrices.append(f"[{caret}{','.join(values)}]")
    limits.check_limit(place, "matrices", len(sets), limits.CONSTRAINT_LENGTH, "Use a tier for distant segments.")
    return Constraint(tier, tuple(sets), tuple(matrices), chart)


@dataclass(frozen=True, eq=False)
class Grammar:
    """Constraints over a chart. `weights` has NaN where the file gave none."""

    chart: Chart
    constraints: tuple[Constraint, ...]
    weights: np.ndarray
    source: str

    def __len__(self) -> int:
        return len(self.constraints)

    def __repr__(self) -> str:
        return f"Grammar from {self.source}:\n{self.to_text()}".rstrip()

    @property
    def names(self) -> list[str]:
        return [str(constraint) for constraint in self.constraints]

    def position(self, name: str) -> int | None:
        """Where the constraint that `name` denotes stands. Without a tier, the default is tried first."""
        found = []
        for tier in self.chart.tiers:
            try:
                found.append(self._positions.get(parse_constraint(name, self.chart, "", tier)))
            except InputError:
                found.append(None)
        others = set(found[1:]) - {None}
        return found[0] if found[0] is not None or len(others) != 1 else others.pop()

    def require(self, name: str, place: str) -> int:
        position = self.position(name)
        if position is None:
            raise InputError(f"{place}: '{name}' is no constraint of {self.source}. {suggestion(name, self.names)}")
        return position

    def with_weights(self, weights: float | Sequence[float] | np.ndarray) -> "Grammar":
        return replace(self, weights=np.broadcast_to(np.asarray(weights, float), len(self)))

    def named(self, source: str) -> "Grammar":
        return replace(self, source=source)

    def known_weights(self) -> np.ndarray:
        for position in np.flatnonzero(np.isnan(self.weights))[:1]:
            raise InputError(
                f"{self.source}: '{self.constraints[position]}' has no weight. Write one after each constraint, "
                "or find them with `weigh`."
            )
        return self.weights

    def to_text(self) -> str:
        """The UCLA learner's form."""
        return "".join(
            f"{constraint.text}\t(tier={constraint.tier})" + ("" if np.isnan(weight) else f"\t{weight:.6f}") + "\n"
            for constraint, weight in zip(self.constraints, self.weights, strict=True)
        )

    @cached_property
    def _positions(self) -> dict[Constraint, int]:
        return {constraint: position for position, constraint in enumerate(self.constraints)}
