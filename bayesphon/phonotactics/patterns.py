"""The notation for a sequence of places: feature matrices, perhaps with α variables, segments, and `#`."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from bayesphon.errors import InputError, listing
from bayesphon.files.likeness import skeleton
from bayesphon.phonotactics.chart import BOUNDARY, MINUSES, Chart
from bayesphon.phonotactics.ipa import sounds

Binding = Mapping[str, str]  # each variable's sign

TOKEN = re.compile(r"\[[^\[\]]*\]|#|[^\s\[\]#]+|\S")
_LETTERS = {"α": "α", "β": "β", "γ": "γ", "δ": "δ", "ɑ": "α", "alpha ": "α", "beta ": "β", "gamma ": "γ", "delta ": "δ"}
_VARIABLE = re.compile(rf"(?P<sign>[+-]?)\s*(?P<letter>{'|'.join(_LETTERS)})\s*(?P<feature>.+)")
_OPPOSITE = {"+": "-", "-": "+"}


class Variable(NamedTuple):
    letter: str
    opposite: bool
    feature: str

    def __str__(self) -> str:
        return "-" * self.opposite + self.letter + self.feature

    def value(self, binding: Binding) -> str:
        sign = binding[self.letter]
        return (_OPPOSITE[sign] if self.opposite else sign) + self.feature


class Place(NamedTuple):
    """One place of a pattern. A segment, or `#`, has a `literal` set; a matrix has values and variables."""

    text: str
    literal: int | None = None
    values: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()
    complement: bool = False

    def bound(self, binding: Binding) -> list[str]:
        return [*self.values, *(variable.value(binding) for variable in self.variables)]

    def members(self, chart: Chart, binding: Binding) -> int:
        if self.literal is not None:
            return self.literal
        having = chart.having(self.bound(binding))
        return ~having & (chart.boundary - 1) if self.complement else having


def parse_places(text: str, chart: Chart, where: str, *, spaced: bool = False) -> list[Place]:
    """A run of letters is cut by the longest match, unless the text is `spaced` and the run is one segment."""
    spaced = spaced or len(re.sub(r"\[.*?\]", "", text).split()) > 1
    places = []
    for token in TOKEN.findall(text):
        if token in ("[", "]"):
            raise InputError(f"{where}: in '{text}', a '{token}' has no partner. Write matrices as in [+nasal,-voice].")
        if token.startswith("["):
            places.append(_matrix(token[1:-1].strip(), chart, where))
        elif token == BOUNDARY:
            places.append(Place(token, chart.boundary))
        else:
            places += [_literal(segment, token, chart, where) for segment in _segments(token, chart, spaced)]
    return places


def bindings(places: Sequence[Place], where: str) -> list[Binding]:
    """Every way to give the variables signs. No sequence matches under two of them."""
    uses = Counter(variable.letter for place in places for variable in place.variables)
    plain = {variable.letter for place in places if not place.complement for variable in place.variables}
    for letter, count in uses.items():
        if count < 2 or letter not in plain:
            raise InputError(
                f"{where}: {letter} has nothing to agree with. Write it twice, and once in a matrix with no ^, as in "
                "*[αback][-αback]."
            )
    return [dict(zip(uses, signs, strict=True)) for signs in itertools.product("+-", repeat=len(uses))]


def spelled(texts: Sequence[str]) -> str:
    """Places' texts end to end, with a space between two segments."""
    is_segment = [text != BOUNDARY and not text.startswith("[") for text in texts]
    return "".join(" " * (i > 0 and is_segment[i - 1] and is_segment[i]) + text for i, text in enumerate(texts))


@lru_cache(maxsize=8)
def splitter(chart: Chart) -> Callable[[str], list[str]]:
    """A function that cuts text at its spaces or, if it has none, into the chart's longest segments."""
    if chart.ipa:
        return sounds.segmenter(chart.segments)
    longest = re.compile("|".join([*map(re.escape, sorted(chart.segments, key=len, reverse=True)), r"\S"]))
    return lambda text: tokens if len(tokens := text.split()) > 1 else longest.findall(text)


def _segments(token: str, chart: Chart, spaced: bool) -> list[str]:
    split = splitter(chart)
    whole = split(f"{token} {token}")[:1]
    return whole if spaced and whole and whole[0] in chart.segments else split(token) or [token]


def _literal(segment: str, token: str, chart: Chart, where: str) -> Place:
    if segment in chart.segments:
        return Place(segment, 1 << chart.segments.index(segment))
    alike = [known for known in chart.segments if skeleton(known) == skeleton(segment)]
    hint = f"Did you mean '{alike[0]}'?" if alike else f"It has {listing(chart.segments)}."
    within = "" if segment == token else f"in '{token}', "
    raise InputError(
        f"{where}: {within}'{segment}' is not a segment of {chart.source}. {hint} Write a class by its features, "
        f"as in [+{chart.features[0]}]."
    )


def _matrix(inside: str, chart: Chart, where: str) -> Place:
    complement = inside.startswith("^")
    values: list[str] = []
    variables = []
    written = []
    parts = re.split(r",|(?<![+-])\s+(?=[-+αβγδɑ])", inside.removeprefix("^").translate(MINUSES))
    for part in list(filter(None, map(str.strip, parts))) or [""] * bool(inside):
        if found := _VARIABLE.fullmatch(part):
            feature = chart.feature(found["feature"], where)
            variables.append(Variable(_LETTERS[found["letter"]], found["sign"] == "-", feature))
            written.append(str(variables[-1]))
        else:
            values += chart.parse_values(part, where)
            written.append(values[-1])
    return Place(f"[{'^' * complement}{','.join(written)}]", None, tuple(values), tuple(variables), complement)
