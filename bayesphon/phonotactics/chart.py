"""Segments, features, tiers and natural classes.

A set of symbols is an integer whose bit i is segment i. The bit after the last segment is the word
boundary.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, suggestion
from bayesphon.results.parts import DEFAULT_TIER

BOUNDARY = "#"
BOUNDARY_FEATURE = "word_boundary"
BOUNDARY_FEATURES = (BOUNDARY_FEATURE, "wb")
# What word processors turn a hyphen into.
MINUSES = str.maketrans("\u2212\u2013\u2010\u2011", "----")

_BETWEEN_VALUES = re.compile(r",|\s+(?=[+-])")  # a comma, or spaces before a sign


@dataclass(frozen=True)
class Tier:
    """A projection: the segments it keeps, and what the learner may say about them."""

    name: str
    selector: str  # feature values, or "" for every segment
    members: int  # the boundary included
    features: tuple[str, ...]
    length: int | None  # the most matrices in a constraint, if the tier says
    least_length: int = 1
    transparent: int = 0  # segments that have the selector's values, and are left out


@dataclass(frozen=True, eq=False)
class Chart:
    """A feature chart and its tiers, as `read_features` gives them.

    A set of symbols is an integer whose bit i is segment i, with one more bit for the boundary.

    Attributes:
        segments: In the chart's order.
        features: Their names, ending with word_boundary.
        values: The set of symbols for "+voice" and the like.
        tiers: By name, with "default" first.
        source: What messages call the chart.
        ipa: Whether words may spell the segments in any way that IPA allows, with spaces or
            without.
    """

    segments: tuple[str, ...]
    features: tuple[str, ...]
    values: dict[str, int]
    tiers: dict[str, Tier]
    source: str
    ipa: bool = False

    def __repr__(self) -> str:
        return (
            f"Chart from {self.source}: {len(self.segments)} segments, "
            f"{len(self.features) - 1} features; tiers: {', '.join(self.tiers)}"
        )

    @property
    def boundary(self) -> int:
        """The set that has only the word boundary."""
        return 1 << len(self.segments)

    def named(self, source: str) -> "Chart":
        """The chart under another name in messages."""
        return replace(self, source=source)

    def with_tiers(self, tiers: Iterable[Tier]) -> "Chart":
        """The chart with these tiers as well."""
        added = {tier.name: tier for tier in tiers}
        return replace(self, tiers=self.tiers | added)

    def agrees_with(self, other: "Chart") -> bool:
        """Whether the other has the same segments and features, and each of this chart's tiers."""
        for name, tier in self.tiers.items():
            if name not in other.tiers or other.tiers[name].members != tier.members:
                return False
        return self.segments == other.segments and self.values == other.values

    def symbols(self, members: int) -> list[str]:
        """The symbols in a set, in the chart's order, with "#" for the boundary."""
        every = (*self.segments, BOUNDARY)
        return [symbol for i, symbol in enumerate(every) if members >> i & 1]

    def matrix(self, sets: Sequence[int]) -> np.ndarray:
        """Sets as the rows of a [set, symbol] array of booleans."""
        return unpack(sets, len(self.segments) + 1)

    def signs(self) -> pd.DataFrame:
        """A row for each segment and a column for each feature, with "+", "-" or "0"."""
        features = list(self.features[:-1])

        def has(sign: str) -> np.ndarray:
            sets = [self.values[sign + name] for name in features]
            return self.matrix(sets)[:, :-1]  # [feature, segment]

        signs = np.select([has("+"), has("-")], ["+", "-"], "0")
        return pd.DataFrame(signs.T, index=list(self.segments), columns=features)

    def distances(self) -> np.ndarray:
        """As [segment, segment], the number of features on which the two differ.

        0 differs from + and from -.
        """
        signs = self.signs().to_numpy(str)
        return (signs[:, None] != signs).sum(axis=2)

    def feature(self, name: str, place: str) -> str:
        """The chart's spelling of a feature, which may be given in another letter case."""
        folded = name.casefold()
        if folded in BOUNDARY_FEATURES:
            return BOUNDARY_FEATURE
        if name in self.features:
            return name
        alike = [known for known in self.features if known.casefold() == folded]
        if len(alike) == 1:
            return alike[0]
        longer = [known for known in self.features if known.casefold().startswith(folded)]
        meant = longer[0] if name and longer else name
        raise InputError(
            f"{place}: '{name}' is not a feature of {self.source}. "
            f"{suggestion(meant, self.features)} A matrix is written as in [+{self.features[0]}]."
        )

    def parse_values(self, text: str, place: str) -> list[str]:
        """The feature values in text such as "+voice, -nasal"."""
        parts = _BETWEEN_VALUES.split(text.translate(MINUSES))
        values = []
        for part in map(str.strip, parts):
            if not part:
                continue
            sign = part[0]
            if sign not in "+-":
                raise InputError(f"{place}: '{part}' has no value. Write +{part} or -{part}.")
            name = part[1:].strip()
            values.append(sign + self.feature(name, place))
        if not values:
            raise InputError(
                f"{place}: a matrix has no features. For any segment, write [-{BOUNDARY_FEATURE}]."
            )
        return values

    def having(self, values: Sequence[str]) -> int:
        """The set of symbols that have all these values."""
        members = 2 * self.boundary - 1  # every symbol
        for value in values:
            members &= self.values[value]
        return members

    def natural_classes(
        self, tier: str = DEFAULT_TIER, *, complements: bool = False
    ) -> dict[str, list[str]]:
        """Each class's shortest description and its symbols, the boundary's class included."""
        classes = self.classes(tier, complements)
        return {text: self.symbols(members) for members, text in classes.items()}

    def classes(self, tier: str, complements: bool) -> dict[int, str]:
        """Each natural class on a tier as a set, and its shortest description."""
        on_tier = self.tiers[tier]
        named = {}
        for members, description in self._descriptions(on_tier).items():
            named[members] = f"[{','.join(description)}]"
        if complements:
            segments = on_tier.members & ~self.boundary
            for members, text in list(named.items()):
                rest = segments & ~members
                if rest and members != self.boundary:
                    named.setdefault(rest, "[^" + text.removeprefix("["))
        return named

    def _descriptions(self, tier: Tier) -> dict[int, tuple[str, ...]]:
        """Breadth first, so the first description found for a set is a shortest one."""
        values = {value: self.values[value] & tier.members for value in _signed(tier.features)}
        what = "or more natural classes"
        remedy = "Remove features that repeat what others say."
        found: dict[int, tuple[str, ...]] = {}
        frontier: dict[int, tuple[str, ...]] = {-1: ()}  # -1 has every bit
        while frontier:
            older = frontier
            frontier = {}
            for known, description in older.items():
                for value, having in values.items():
                    narrower = known & having
                    if narrower and narrower not in found:
                        found[narrower] = frontier[narrower] = (*description, value)
                limits.check_limit(self.source, what, len(found), limits.NATURAL_CLASSES, remedy)
        return found

    @cached_property
    def twins(self) -> list[list[str]]:
        """Groups of segments that have the same value for every feature."""
        has_value = self.matrix(list(self.values.values()))  # [value, symbol]
        groups: dict[bytes, list[str]] = {}
        for i, segment in enumerate(self.segments):
            key = has_value[:, i].tobytes()
            groups.setdefault(key, []).append(segment)
        return [group for group in groups.values() if len(group) > 1]


def new_chart(
    segments: Sequence[str], values: Mapping[str, int], source: str, *, ipa: bool
) -> Chart:
    """A chart with the default tier alone. A feature with only one of its values is privative."""
    boundary = 1 << len(segments)
    every_segment = boundary - 1
    features = tuple(dict.fromkeys(value[1:] for value in values))
    complete = {value: values.get(value, 0) for value in _signed(features)}
    complete["+" + BOUNDARY_FEATURE] = boundary
    complete["-" + BOUNDARY_FEATURE] = every_segment
    names = (*features, BOUNDARY_FEATURE)
    default = Tier(
        DEFAULT_TIER, selector="", members=every_segment | boundary, features=names, length=None
    )
    return Chart(tuple(segments), names, complete, {DEFAULT_TIER: default}, source, ipa)


def _signed(features: Iterable[str]) -> list[str]:
    """Each feature's plus value, and then its minus."""
    values = []
    for name in features:
        values += ["+" + name, "-" + name]
    return values


def check_chart(chart: object) -> None:
    if not isinstance(chart, Chart):
        given = type(chart).__name__
        raise InputError(f"A chart is needed, not a {given}. Read one with read_features(path).")


def unpack(sets: Sequence[int], width: int) -> np.ndarray:
    """The lowest `width` bits of each integer, as a row of booleans."""
    n_bytes = width // 8 + 1
    joined = b"".join(number.to_bytes(n_bytes, "little") for number in sets)
    packed = np.frombuffer(joined, np.uint8).reshape(len(sets), n_bytes)
    return np.unpackbits(packed, axis=1, count=width, bitorder="little").astype(bool)
