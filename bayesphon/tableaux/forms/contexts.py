"""A place in the input and its context, `FOCUS / A _ B`, as in faithfulness and in changes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.patterns import Binding, Place, bindings, parse_places
from bayesphon.tableaux.forms.steps import NULL, Form, is_null

OUTSIDE_MATRICES = r"(?![^\[\]]*\])"  # in a regular expression: the next bracket does not close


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
