"""A place in the input and its context, `FOCUS / A _ B`, which faithfulness constraints and changes both have."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.forms.steps import NULL, Form, is_null
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.patterns import Binding, Place, bindings, parse_places

OUTSIDE_MATRICES = r"(?![^\[\]]*\])"


class Context(NamedTuple):
    before: tuple[int, ...]  # the nearest first
    after: tuple[int, ...]
    visible: int  # the tier's symbols

    def holds(self, padded: Sequence[int], start: int, stop: int) -> bool:
        """Around a slice, perhaps empty, of a form that `pad` has made."""
        return self._matches(self.before, padded[start::-1]) and self._matches(self.after, padded[stop + 1 :])

    def _matches(self, sets: tuple[int, ...], symbols: Sequence[int]) -> bool:
        seen = filter(self.visible.__and__, symbols)
        return all(members & next(seen, 0) for members in sets)


def pad(form: Form, chart: Chart) -> list[int]:
    """The form between boundaries, with each symbol as a set."""
    return [chart.boundary, *(1 << segment for segment in form), chart.boundary]


def split_context(text: str) -> tuple[str, str | None]:
    head, *context = re.split(f"/{OUTSIDE_MATRICES}", text, maxsplit=1)
    return head.strip(), context[0].strip() if context else None


def parse_focus(text: str, chart: Chart, where: str, example: str) -> Place | None:
    """One segment or class, or None for ∅."""
    if is_null(text.strip(), chart):
        return None
    places = parse_places(text, chart, where, spaced=True)
    if len(places) != 1 or places[0].literal == chart.boundary:
        raise InputError(f"{where}: '{text.strip()}' is not one segment, one matrix or {NULL}. Write, say, {example}.")
    return places[0]


def parse_contexts(
    text: str | None, foci: Sequence[Place | None], chart: Chart, where: str, visible: int
) -> list[tuple[Binding, Context]]:
    """The context under each binding of its variables, and those of the foci."""
    sides = ["", ""] if text is None else re.split(f"_+{OUTSIDE_MATRICES}", text)
    if len(sides) != 2:
        raise InputError(f"{where}: the context '{text}' needs one _, for the place. Write, say, / [+syllabic] _ #.")
    before, after = (parse_places(side, chart, where) for side in sides)
    limits.check_limit(where, "matrices", len(before + after), limits.CONSTRAINT_LENGTH, "Use a shorter context.")
    places = [*filter(None, foci), *before, *after]
    every = bindings(places, where)
    # A chart from IPA has only the forms' own segments, so there an empty class is no slip.
    for place in () if chart.ipa else places:
        if not any(place.members(chart, binding) & visible for binding in every):
            raise InputError(f"{where}: no segment is {place.text}, so the class is empty. Check its values and tier.")

    def sets(side: list[Place], binding: Binding) -> tuple[int, ...]:
        return tuple(place.members(chart, binding) for place in side)

    return [(binding, Context(sets(before[::-1], binding), sets(after, binding), visible)) for binding in every]
