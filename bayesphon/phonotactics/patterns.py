"""The notation for a sequence of places.

A place is a feature matrix, perhaps with α variables; or a segment; or `#`.
"""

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

# A matrix, a boundary, a run of letters, or a stray bracket.
TOKEN = re.compile(r"\[[^\[\]]*\]|#|[^\s\[\]#]+|\S")
_LETTERS = {
    "α": "α",
    "β": "β",
    "γ": "γ",
    "δ": "δ",
    "ɑ": "α",
    "alpha ": "α",
    "beta ": "β",
    "gamma ": "γ",
    "delta ": "δ",
}
_VARIABLE = re.compile(rf"(?P<sign>[+-]?)\s*(?P<letter>{'|'.join(_LETTERS)})\s*(?P<feature>.+)")
# A comma; or spaces before a sign or a variable, unless they follow a sign.
_BETWEEN_VALUES = re.compile(r",|(?<![+-])\s+(?=[-+αβγδɑ])")
_OPPOSITE = {"+": "-", "-": "+"}


class Variable(NamedTuple):
    """A feature whose sign is a letter's, as in αback; or the opposite one, as in -αback."""

    letter: str
    opposite: bool
    feature: str

    def __str__(self) -> str:
        sign = "-" if self.opposite else ""
        return sign + self.letter + self.feature

    def value(self, binding: Binding) -> str:
        """The feature value that it stands for, such as +back."""
        sign = binding[self.letter]
        if self.opposite:
            sign = _OPPOSITE[sign]
        return sign + self.feature


class Place(NamedTuple):
    """One place of a pattern.

    A segment, or `#`, has a `literal` set; a matrix has values and variables.
    """

    text: str
    literal: int | None = None
    values: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()
    complement: bool = False

    def bound(self, binding: Binding) -> list[str]:
        """The matrix's feature values, with its variables given their signs."""
        return [*self.values, *(variable.value(binding) for variable in self.variables)]

    def members(self, chart: Chart, binding: Binding) -> int:
        """The set of symbols that can stand here."""
        if self.literal is not None:
            return self.literal
        having = chart.having(self.bound(binding))
        if self.complement:
            every_segment = chart.boundary - 1
            return every_segment & ~having
        return having


def parse_places(text: str, chart: Chart, where: str, *, spaced: bool = False) -> list[Place]:
    """The places in a text.

    A run of letters is cut by the longest match, unless the text is `spaced` and the run is one
    segment.
    """
    outside_matrices = re.sub(r"\[.*?\]", "", text)
    spaced = spaced or len(outside_matrices.split()) > 1
    places = []
    for token in TOKEN.findall(text):
        if token in ("[", "]"):
            raise InputError(
                f"{where}: in '{text}', a '{token}' has no partner. Write matrices as in "
                "[+nasal,-voice]."
            )
        if token.startswith("["):
            inside = token[1:-1].strip()
            places.append(_matrix(inside, chart, where))
        elif token == BOUNDARY:
            places.append(Place(token, chart.boundary))
        else:
            for segment in _segments(token, chart, spaced):
                places.append(_literal(segment, token, chart, where))
    return places


def bindings(places: Sequence[Place], where: str) -> list[Binding]:
    """Every way to give the variables signs. No sequence matches under two of them."""
    uses: Counter[str] = Counter()
    plain = set()  # letters that stand in a matrix with no ^
    for place in places:
        for variable in place.variables:
            uses[variable.letter] += 1
            if not place.complement:
                plain.add(variable.letter)
    for letter, count in uses.items():
        if count < 2 or letter not in plain:
            raise InputError(
                f"{where}: {letter} has nothing to agree with. Write it twice, and once in a "
                "matrix with no ^, as in *[αback][-αback]."
            )
    choices = itertools.product("+-", repeat=len(uses))
    return [dict(zip(uses, signs, strict=True)) for signs in choices]


def spelled(texts: Sequence[str]) -> str:
    """Places' texts end to end, with a space between two segments."""
    joined = ""
    after_segment = False
    for text in texts:
        is_segment = text != BOUNDARY and not text.startswith("[")
        if is_segment and after_segment:
            joined += " "
        joined += text
        after_segment = is_segment
    return joined


@lru_cache(maxsize=8)
def splitter(chart: Chart) -> Callable[[str], list[str]]:
    """A function that cuts text at its spaces or, with none, into the chart's longest segments."""
    if chart.ipa:
        return sounds.segmenter(chart.segments)
    longest_first = sorted(chart.segments, key=len, reverse=True)
    options = [*map(re.escape, longest_first), r"\S"]  # any other character stands alone
    segment = re.compile("|".join(options))

    def split(text: str) -> list[str]:
        tokens = text.split()
        return tokens if len(tokens) > 1 else segment.findall(text)

    return split


def _segments(token: str, chart: Chart, spaced: bool) -> list[str]:
    """A run of letters as segments."""
    split = splitter(chart)
    if spaced:
        # Written twice, the run has a space beside it, and so is read as one segment.
        whole = split(f"{token} {token}")
        if whole and whole[0] in chart.segments:
            return [whole[0]]
    return split(token) or [token]


def _literal(segment: str, token: str, chart: Chart, where: str) -> Place:
    if segment in chart.segments:
        return Place(segment, 1 << chart.segments.index(segment))
    alike = [known for known in chart.segments if skeleton(known) == skeleton(segment)]
    hint = f"Did you mean '{alike[0]}'?" if alike else f"It has {listing(chart.segments)}."
    within = "" if segment == token else f"in '{token}', "
    raise InputError(
        f"{where}: {within}'{segment}' is not a segment of {chart.source}. {hint} Write a class "
        f"by its features, as in [+{chart.features[0]}]."
    )


def _matrix(inside: str, chart: Chart, where: str) -> Place:
    """The place for what stands inside a pair of brackets."""
    complement = inside.startswith("^")
    listed = inside.removeprefix("^").translate(MINUSES)
    parts = [part.strip() for part in _BETWEEN_VALUES.split(listed) if part.strip()]
    if inside and not parts:
        parts = [""]  # [] is anything, but [^] and [,] are for `parse_values` to refuse

    values: list[str] = []
    variables = []
    written = []
    for part in parts:
        if found := _VARIABLE.fullmatch(part):
            variable = Variable(
                letter=_LETTERS[found["letter"]],
                opposite=found["sign"] == "-",
                feature=chart.feature(found["feature"], where),
            )
            variables.append(variable)
            written.append(str(variable))
        else:
            values += chart.parse_values(part, where)
            written.append(values[-1])
    caret = "^" if complement else ""
    text = f"[{caret}{','.join(written)}]"
    return Place(text, values=tuple(values), variables=tuple(variables), complement=complement)
