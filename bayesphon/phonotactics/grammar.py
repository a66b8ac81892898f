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
from bayesphon.phonotactics.patterns import Place, bindings, parse_places, spelled

TIER = r"\(\s*tier\s*=\s*(?P<tier>[^)]*?)\s*\)"
_PLACES = r"(?:\[[^\[\]]*\]|[^()])*+"  # matrices, and whatever else is not a parenthesis
_CONSTRAINT = re.compile(rf"(?P<star>[*∗]?)(?P<places>{_PLACES})(?:{TIER})?", re.I)
_EXAMPLES = "*[+nasal][-voice], *k i, *[-sonorant]# or *[αback][-αback]"


@dataclass(frozen=True)
class Constraint:
    """A ban on a sequence of classes on a tier.

    Two are equal if they ban the same segments, however spelled.

    Attributes:
        tier: The tier's name.
        sets: Each class, as a set of the chart's symbols.
        matrices: The feature values of each class, such as "[+voice,-nasal]"; or its one segment.
        cases: With α variables, the sequences that they stand for. `sets` then has all that can
            match in each place.
    """

    tier: str
    sets: tuple[int, ...]
    matrices: tuple[str, ...] = field(compare=False)
    chart: Chart = field(compare=False, repr=False)
    cases: tuple[tuple[int, ...], ...] = ()

    @property
    def text(self) -> str:
        """The constraint without its tier, such as "*[+nasal][-voice]"."""
        return "*" + spelled(self.matrices)

    @property
    def segments(self) -> list[list[str]]:
        """The symbols of each class, with "#" for the word boundary."""
        return [self.chart.symbols(members) for members in self.sets]

    @property
    def n_features(self) -> int:
        """How many feature values it names. A segment, `#` or `[]` counts as one."""
        return sum(matrix.count(",") + 1 for matrix in self.matrices)

    def __str__(self) -> str:
        return self.text if self.tier == DEFAULT_TIER else f"{self.text} (tier={self.tier})"


def without_variables(constraints: Sequence[Constraint]) -> tuple[list[Constraint], np.ndarray]:
    """A plain constraint for each case, and the position of the one that each came from."""
    plain = []
    owner = []
    for position, constraint in enumerate(constraints):
        if constraint.cases:
            plain += [replace(constraint, sets=case, cases=()) for case in constraint.cases]
            owner += [position] * len(constraint.cases)
        else:
            plain.append(constraint)
            owner.append(position)
    return plain, np.array(owner, int)


def parse_constraint(
    text: str, chart: Chart, place: str, tier: str = DEFAULT_TIER, *, allow_empty: bool = False
) -> Constraint:
    """Read `*[+a][^-b,+c]`, `*k i #` or `*[αa][-αa]`, perhaps followed by `(tier=Name)`.

    [^F] is every segment outside [F], and never #. [] is anything, # too.
    """
    match = _CONSTRAINT.fullmatch(text.strip())
    written = match["places"].strip() if match else ""
    if not match or not written or not (match["star"] or "[" in text):
        raise InputError(
            f"{place}: '{text}' is not a constraint. Write a star and what it bans, as in "
            f"{_EXAMPLES}."
        )
    tier = find_tier(match["tier"] or tier, chart, place)
    places = parse_places(written, chart, place)
    remedy = "Use a tier for distant segments."
    limits.check_limit(place, "matrices", len(places), limits.CONSTRAINT_LENGTH, remedy)

    cases = _cases(places, chart, tier, place)
    matching = sorted(case for case in cases if all(case))  # those with no empty class
    if matching:
        sets = tuple(reduce(operator.or_, column) for column in zip(*matching, strict=True))
    elif allow_empty:
        sets = cases[0]
    else:
        where = "" if tier == DEFAULT_TIER else f" on the tier '{tier}'"
        empty = places[cases[0].index(0)].text
        raise InputError(
            f"{place}: no segment{where} is {empty}, so the class is empty. Check its values."
        )
    matrices = tuple(one.text for one in places)
    several = tuple(matching) if len(matching) > 1 else ()
    return Constraint(tier, sets, matrices, chart, several)


def _cases(places: Sequence[Place], chart: Chart, tier: str, where: str) -> list[tuple[int, ...]]:
    """For each way to give the variables signs, the set of symbols on the tier in each place."""
    visible = chart.tiers[tier].members
    cases = []
    for binding in bindings(places, where):
        sets = [one.members(chart, binding) & visible for one in places]
        cases.append(tuple(sets))
    return cases


def find_tier(name: str, chart: Chart, place: str) -> str:
    """The chart's spelling of a tier, which may be given in another letter case."""
    if name in chart.tiers:
        return name
    spellings = {known.casefold(): known for known in chart.tiers}
    tier = spellings.get(name.casefold())
    if tier:
        return tier
    has_tiers = len(chart.tiers) > 1
    hint = suggestion(name, chart.tiers) if has_tiers else "Give the tiers file (--tiers)."
    raise InputError(f"{place}: the tier '{name}' is not defined. {hint}")


@dataclass(frozen=True, eq=False)
class Grammar:
    """Weighted constraints over a chart, as `read_grammar` gives them.

    Attributes:
        chart: The segments, features and tiers that the constraints refer to.
        constraints: In the file's order.
        weights: One for each constraint, with NaN where the file gave none.
        source: What messages call the grammar.
    """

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
        """Each constraint as results name it: with its tier, unless that is the default."""
        return [str(constraint) for constraint in self.constraints]

    def position(self, name: str) -> int | None:
        """Where the constraint that `name` denotes stands, or None.

        Without a tier, the default is tried first. Failing that, just one other tier must have it.
        """
        on_default, *on_others = [self._position_on(tier, name) for tier in self.chart.tiers]
        if on_default is not None:
            return on_default
        found = set(on_others) - {None}
        return found.pop() if len(found) == 1 else None

    def require(self, name: str, place: str) -> int:
        """The constraint's `position`. If it has none, an `InputError` names `place`."""
        position = self.position(name)
        if position is None:
            hint = suggestion(name, self.names)
            raise InputError(f"{place}: '{name}' is no constraint of {self.source}. {hint}")
        return position

    def with_weights(self, weights: float | Sequence[float] | np.ndarray) -> "Grammar":
        """The grammar with other weights: one for each constraint, or one for all."""
        given = np.asarray(weights, float)
        return replace(self, weights=np.broadcast_to(given, len(self)))

    def named(self, source: str) -> "Grammar":
        """The grammar under another name in messages."""
        return replace(self, source=source)

    def known_weights(self) -> np.ndarray:
        """The weights. If a constraint has none, an `InputError` names it."""
        missing = np.isnan(self.weights)
        if missing.any():
            constraint = self.constraints[missing.argmax()]
            raise InputError(
                f"{self.source}: '{constraint}' has no weight. Write one after each constraint, "
                "or find them with `weigh`."
            )
        return self.weights

    def to_text(self) -> str:
        """The grammar in the UCLA learner's form, which `read_grammar` reads."""
        lines = []
        for constraint, weight in zip(self.constraints, self.weights, strict=True):
            weight_cell = "" if np.isnan(weight) else f"\t{weight:.6f}"
            lines.append(f"{constraint.text}\t(tier={constraint.tier}){weight_cell}\n")
        return "".join(lines)

    def _position_on(self, tier: str, name: str) -> int | None:
        try:
            constraint = parse_constraint(name, self.chart, "", tier)
        except InputError:
            return None
        return self._positions.get(constraint)

    @cached_property
    def _positions(self) -> dict[Constraint, int]:
        return {constraint: position for position, constraint in enumerate(self.constraints)}
