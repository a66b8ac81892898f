"""How an output corresponds to its input, and how that is written: `p a t>∅`.

A form is a tuple of segments' numbers. An alignment is a tuple of steps, each of which pairs an
input segment with an output segment. Either may be `NOTHING`.
"""

import re
from collections.abc import Callable, Sequence

from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.patterns import parse_places

Form = tuple[int, ...]
Step = tuple[int, int]
Alignment = tuple[Step, ...]

NOTHING = -1  # so as an index it is the last row or column, after the segments'
NULL = "∅"
ARROW = re.compile(r"\s*(?:[-=]*>|[→⟶])\s*")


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
