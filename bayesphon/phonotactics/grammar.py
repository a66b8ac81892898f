"""Constraints that ban sequences of natural classes, and grammars of them."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, suggestion
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.patterns import bindings, parse_places, spelled

TIER = r"\(\s*tier\s*=\s*(?P<tier>[^)]*?)\s*\)"
_CONSTRAINT = re.compile(rf"(?P<star>[*∗]?)(?P<places>(?:\[[^\[\]]*\]|[^()])*+)(?:{TIER})?", re.I)
_EXAMPLES = "*[+nasal][-voice], *k i, *[-sonorant]# or *[αback][-αback]"


@dataclass(frozen=True)
class Constraint:
    """A ban on a sequence of classes on a tier. Two are equal if they ban the same segments, however spelled.

    Attributes:
        matrices: The feature values of each class, such as "[+voice,-nasal]"; or its one segment.
        segments: The symbols of each class, with "#" for the word boundary.
        cases: With α variables, the sequences that they stand for. `sets` then has all that can match in each place.
    """

    tier: str
    sets: tuple[int, ...]
    matrices: tuple[str, ...] = field(compare=False)
    chart: Chart = field(compare=False, repr=False)
    cases: tuple[tuple[int, ...], ...] = ()

    @property
    def text(self) -> str:
        return "*" + spelled(self.matrices)

    @property
    def segments(self) -> list[list[str]]:
        return [self.chart.symbols(members) for members in self.sets]

    @property
    def n_features(self) -> int:
        return sum(matrix.count(",") + 1 for matrix in self.matrices)

    def __str__(self) -> str:
        return self.text if self.tier == DEFAULT_TIER else f"{self.text} (tier={self.tier})"


def without_variables(constraints: Sequence[Constraint]) -> tuple[list[Constraint], np.ndarray]:
    """A plain constraint for each case, and the position of the one that each came from."""
    plain = [
        (replace(one, sets=case, cases=()) if one.cases else one, position)
        for position, one in enumerate(constraints)
        for case in one.cases or [one.sets]
    ]
    return [one for one, _ in plain], np.array([position for _, position in plain], int)


def parse_constraint(
    text: str, chart: Chart, place: str, tier: str = DEFAULT_TIER, *, allow_empty: bool = False
) -> Constraint:
    """Read `*[+a][^-b,+c]`, `*k i #` or `*[αa][-αa]`, perhaps followed by `(tier=Name)`.

    [^F] is every segment outside [F], and never #. [] is anything, # too.
    """
    match = _CONSTRAINT.fullmatch(text.strip())
    if not match or not match["places"].strip() or not (match["star"] or "[" in text):
        raise InputError(f"{place}: '{text}' is not a constraint. Write a star and what it bans, as in {_EXAMPLES}.")
    tier = find_tier(match["tier"] or tier, chart, place)
    visible = chart.tiers[tier].members
    places = parse_places(match["places"].strip(), chart, place)
    limits.check_limit(place, "matrices", len(places), limits.CONSTRAINT_LENGTH, "Use a tier for distant segments.")
    cases = [tuple(one.members(chart, binding) & visible for one in places) for binding in bindings(places, place)]
    matching = sorted(filter(all, cases))
    if not matching and not allow_empty:
        where = "" if tier == DEFAULT_TIER else f" on the tier '{tier}'"
        empty = places[cases[0].index(0)].text
        raise InputError(f"{place}: no segment{where} is {empty}, so the class is empty. Check its values.")
    sets = tuple(reduce(operator.or_, column) for column in zip(*matching or cases[:1], strict=True))
    return Constraint(tier, sets, tuple(one.text for one in places), chart, tuple(matching) if matching[1:] else ())


def find_tier(name: str, chart: Chart, place: str) -> str:
    """The chart's spelling of a tier, which may be given in another letter case."""
    tier = name if name in chart.tiers else {known.casefold(): known for known in chart.tiers}.get(name.casefold())
    if not tier:
        hint = suggestion(name, chart.tiers) if len(chart.tiers) > 1 else "Give the tiers file (--tiers)."
        raise InputError(f"{place}: the tier '{name}' is not defined. {hint}")
    return tier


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
