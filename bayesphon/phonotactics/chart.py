"""Segments, features, tiers and natural classes.

A set of symbols is an integer whose bit i is segment i. The bit after the last segment is the word boundary.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, suggestion

BOUNDARY, BOUNDARY_FEATURE, DEFAULT_TIER = "#", "word_boundary", "default"
BOUNDARY_FEATURES = (BOUNDARY_FEATURE, "wb")
MINUSES = str.maketrans("\u2212\u2013\u2010\u2011", "----")  # what word processors turn a hyphen into


@dataclass(frozen=True)
class Tier:
    """A projection: the segments it keeps, and what the learner may say about them."""

    name: str
    selector: str  # feature values, or "" for every segment
    members: int  # the boundary included
    features: tuple[str, ...]
    length: int | None
    least_length: int = 1
    transparent: int = 0  # segments that have the selector's values, and are left out


@dataclass(frozen=True, eq=False)
class Chart:
    """A feature chart and its tiers.

    Attributes:
        values: The set of symbols for "+voice" and the like.
        ipa: Whether words may spell the segments in any way that IPA allows, with spaces or without.
    """

    segments: tuple[str, ...]
    features: tuple[str, ...]  # ending with word_boundary
    values: dict[str, int]
    tiers: dict[str, Tier]
    source: str
    ipa: bool = False

    def __repr__(self) -> str:
        return (
            f"Chart from {self.source}: {len(self.segments)} segments, {len(self.features) - 1} features; "
            f"tiers: {', '.join(self.tiers)}"
        )

    @property
    def boundary(self) -> int:
        return 1 << len(self.segments)

    def named(self, source: str) -> "Chart":
        return replace(self, source=source)

    def with_tiers(self, tiers: Iterable[Tier]) -> "Chart":
        """The chart with these tiers as well."""
        return replace(self, tiers=self.tiers | {tier.name: tier for tier in tiers})

    def agrees_with(self, other: "Chart") -> bool:
        """Whether the segments and features are the same, and so is every tier that this chart defines."""
        tiers = all(name in other.tiers and other.tiers[name].members == t.members for name, t in self.tiers.items())
        return tiers and (self.segments, self.values) == (other.segments, other.values)

    def symbols(self, members: int) -> list[str]:
        return [symbol for i, symbol in enumerate((*self.segments, BOUNDARY)) if members >> i & 1]

    def matrix(self, sets: Sequence[int]) -> np.ndarray:
        """Sets as the rows of a [set, symbol] array of booleans."""
        return unpack(sets, len(self.segments) + 1)

    def signs(self) -> pd.DataFrame:
        """A row for each segment and a column for each feature, with "+", "-" or "0"."""
        features = list(self.features[:-1])
        plus, minus = (self.matrix([self.values[sign + name] for name in features])[:, :-1] for sign in "+-")
        return pd.DataFrame(np.select([plus, minus], ["+", "-"], "0").T, list(self.segments), features)

    def distances(self) -> np.ndarray:
        """As [segment, segment], the number of features on which the two differ. 0 differs from + and from -."""
        signs = self.signs().to_numpy(str)
        return (signs[:, None] != signs).sum(axis=2)

    def feature(self, name: str, place: str) -> str:
        """The chart's spelling of a feature, which may be given in another letter case."""
        if name.casefold() in BOUNDARY_FEATURES:
            return BOUNDARY_FEATURE
        found = [name] if name in self.features else [f for f in self.features if f.casefold() == name.casefold()]
        if len(found) != 1:
            longer = [known for known in self.features if name and known.casefold().startswith(name.casefold())]
            hint = suggestion(longer[0] if longer else name, self.features)
            hint += f" A matrix is written as in [+{self.features[0]}]."
            raise InputError(f"{place}: '{name}' is not a feature of {self.source}. {hint}")
        return found[0]

    def parse_values(self, text: str, place: str) -> list[str]:
        """The feature values in text such as "+voice, -nasal"."""
        values = []
        for part in filter(None, map(str.strip, re.split(r",|\s+(?=[+-])", text.translate(MINUSES)))):
            if part[0] not in "+-":
                raise InputError(f"{place}: '{part}' has no value. Write +{part} or -{part}.")
            values.append(part[0] + self.feature(part[1:].strip(), place))
        if not values:
            raise InputError(f"{place}: a matrix has no features. For any segment, write [-{BOUNDARY_FEATURE}].")
        return values

    def having(self, values: Sequence[str]) -> int:
        """The symbols that have all these values."""
        members = 2 * self.boundary - 1
        for value in values:
            members &= self.values[value]
        return members

    def natural_classes(self, tier: str = DEFAULT_TIER, *, complements: bool = False) -> dict[str, list[str]]:
        """Each class's shortest description and its symbols, the boundary's class included."""
        return {text: self.symbols(members) for members, text in self.classes(tier, complements).items()}

    def classes(self, tier: str, complements: bool) -> dict[int, str]:
        """The same by set. Breadth first, so the first description found for a set is a shortest one."""
        members = self.tiers[tier].members
        values = {
            sign + name: self.values[sign + name] & members for name in self.tiers[tier].features for sign in "+-"
        }
        found: dict[int, tuple[str, ...]] = {}
        frontier: dict[int, tuple[str, ...]] = {-1: ()}
        while frontier:
            older, frontier = frontier, {}
            for known, description in older.items():
                for value, having in values.items():
                    if (narrower := known & having) and narrower not in found:
                        found[narrower] = frontier[narrower] = (*description, value)
                remedy = "Remove features that repeat what others say."
                limits.check_limit(self.source, "or more natural classes", len(found), limits.NATURAL_CLASSES, remedy)
        named = {known: f"[{','.join(description)}]" for known, description in found.items()}
        for known, text in list(named.items()) if complements else ():
            if known != self.boundary and (rest := members & ~known & ~self.boundary):
                named.setdefault(rest, "[^" + text[1:])
        return named

    @cached_property
    def twins(self) -> list[list[str]]:
        """Groups of segments that have the same value for every feature."""
        groups: dict[bytes, list[str]] = {}
        for segment, column in zip(self.segments, self.matrix(list(self.values.values())).T, strict=False):
            groups.setdefault(column.tobytes(), []).append(segment)
        return [group for group in groups.values() if len(group) > 1]


def new_chart(segments: Sequence[str], values: Mapping[str, int], source: str, *, ipa: bool) -> Chart:
    """A chart with the default tier alone. A feature that has only one of its values is privative."""
    boundary = 1 << len(segments)
    features = tuple(dict.fromkeys(value[1:] for value in values))
    complete = {sign + name: values.get(sign + name, 0) for name in features for sign in "+-"}
    complete |= {"+" + BOUNDARY_FEATURE: boundary, "-" + BOUNDARY_FEATURE: boundary - 1}
    names = (*features, BOUNDARY_FEATURE)
    default = Tier(DEFAULT_TIER, "", 2 * boundary - 1, names, None)
    return Chart(tuple(segments), names, complete, {DEFAULT_TIER: default}, source, ipa)


def check_chart(chart: object) -> None:
    if not isinstance(chart, Chart):
        raise InputError(f"A chart is needed, not a {type(chart).__name__}. Read one with read_features(path).")


def unpack(sets: Sequence[int], width: int) -> np.ndarray:
    """The lowest `width` bits of each integer, as a row of booleans."""
    size = width // 8 + 1
    packed = np.frombuffer(b"".join(number.to_bytes(size, "little") for number in sets), np.uint8)
    return np.unpackbits(packed.reshape(len(sets), size), axis=1, count=width, bitorder="little").astype(bool)
