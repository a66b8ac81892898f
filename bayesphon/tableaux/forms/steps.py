"""How an output corresponds to its input (`p a t>∅`), and a place's context (`/ A _ B`).

A form is a tuple of segments' numbers. An alignment is a tuple of steps, each of which pairs an
input segment with an output segment. Either may be `NOTHING`.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.patterns import Binding, Place, bindings, parse_places

Form = tuple[int, ...]
Step = tuple[int, int]
Alignment = tuple[Step, ...]

NOTHING = -1  # so as an index it is the last row or column, after the segments'
NULL = "∅"
ARROW = re.compile(r"\s*(?:[-=]*>|[→⟶])\s*")

OUTSIDE_MATRICES = r"(?![^\[\]]*\])"  # in a regular expression: the next bracket does not close


def is_null(text: str, chart: Chart | None) -> bool:
    """∅, or a look-alike that is no segment. Lower-case ø is a vowel."""
    return text in (NULL, "Ø", "⌀", "0") and (chart is None or text not in chart.segments)


def input_of(alignment: Alignment) -> Form:
    return tuple([before for before, _ in alignment if before != NOTHING])


def output_of(alignment: Alignment) -> Form:
    return tuple([after for _, after in alignment if after != NOTHING])


def faithful(form: Form) -> Alignment:
    """The alignment that changes nothing."""
    return tuple(zip(form, form, strict=True))


def speller(segments: Sequence[str]) -> Callable[[Alignment], str]:
    """A function that writes out alignments."""
    names = [*segments, NULL]

    def spelled(alignment: Alignment) -> str:
        steps = [
            names[before] if before == after else f"{names[before]}>{names[after]}"
            for before, after in alignment
        ]
        return " ".join(steps)

    return spelled


def parse_alignment(text: str, chart: Chart, where: str) -> Alignment:
    """From text such as `p a t>∅`. `where` is its place, for errors."""

    def number(side: str) -> int:
        if is_null(side, chart):
            return NOTHING
        places = parse_places(side, chart, where, spaced=True)
        if len(places) != 1 or places[0].text not in chart.segments:
            raise InputError(
                f"{where}: '{side}' is not one segment. Write an alignment as in "
                f"p a t>{NULL} {NULL}>e k>g."
            )
        return chart.segments.index(places[0].text)

    steps = []
    for token in ARROW.sub(">", text).split():
        sides = token.split(">", 1)  # an unchanged segment is both sides
        step = (number(sides[0]), number(sides[-1]))
        if step != (NOTHING, NOTHING):
            steps.append(step)
    return tuple(steps)


class Context(NamedTuple):
    """What must stand around a place. Each integer is a set of symbols, as bits."""

    before: tuple[int, ...]  # the nearest first
    after: tuple[int, ...]
    visible: int  # the tier's symbols

    def holds(self, padded: Sequence[int], start: int, stop: int) -> bool:
        """Around a slice, perhaps empty, of a form that `pad` has made."""
        leftwards = padded[start::-1]
        rightwards = padded[stop + 1 :]
        return self._matches(self.before, leftwards) and self._matches(self.after, rightwards)

    def _matches(self, sets: tuple[int, ...], symbols: Sequence[int]) -> bool:
        seen = filter(self.visible.__and__, symbols)  # those on the tier
        return all(members & next(seen, 0) for members in sets)


def pad(form: Form, chart: Chart) -> list[int]:
    """The form between boundaries, with each symbol as a set."""
    return [chart.boundary, *(1 << segment for segment in form), chart.boundary]


def split_context(text: str) -> tuple[str, str | None]:
    """What stands before the slash, and what stands after it if there is one."""
    head, *context = re.split(f"/{OUTSIDE_MATRICES}", text, maxsplit=1)
    return head.strip(), context[0].strip() if context else None


def parse_focus(text: str, chart: Chart, where: str, example: str) -> Place | None:
    """One segment or class, or None for ∅."""
    if is_null(text.strip(), chart):
        return None
    places = parse_places(text, chart, where, spaced=True)
    if len(places) != 1 or places[0].literal == chart.boundary:
        raise InputError(
            f"{where}: '{text.strip()}' is not one segment, one matrix or {NULL}. Write, say, "
            f"{example}."
        )
    return places[0]


def parse_contexts(
    text: str | None, foci: Sequence[Place | None], chart: Chart, where: str, visible: int
) -> list[tuple[Binding, Context]]:
    """The context under each binding of its variables, and those of the foci."""
    sides = ["", ""] if text is None else re.split(f"_+{OUTSIDE_MATRICES}", text)
    if len(sides) != 2:
        raise InputError(
            f"{where}: the context '{text}' needs one _, for the place. Write, say, "
            "/ [+syllabic] _ #."
        )
    before, after = (parse_places(side, chart, where) for side in sides)
    length = len(before) + len(after)
    remedy = "Use a shorter context."
    limits.check_limit(where, "matrices", length, limits.CONSTRAINT_LENGTH, remedy)
    places = [*filter(None, foci), *before, *after]
    every = bindings(places, where)
    # A chart from IPA has only the forms' own segments, so there an empty class is no slip.
    if not chart.ipa:
        for place in places:
            if not any(place.members(chart, binding) & visible for binding in every):
                raise InputError(
                    f"{where}: no segment is {place.text}, so the class is empty. Check its "
                    "values and tier."
                )

    def context(binding: Binding) -> Context:
        leftwards = tuple(place.members(chart, binding) for place in reversed(before))
        rightwards = tuple(place.members(chart, binding) for place in after)
        return Context(leftwards, rightwards, visible)

    return [(binding, context(binding)) for binding in every]
