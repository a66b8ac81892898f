"""How an output corresponds to its input, and how that is written: `p a t>∅`.

A form is a tuple of segments' numbers. An alignment is a tuple of steps, each of which pairs an input segment with an
output segment. Either may be `NOTHING`.
"""

import re
from collections.abc import Callable, Sequence

from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.patterns import parse_places

Form = tuple[int, ...]
Step = tuple[int, int]
Alignment = tuple[Step, ...]

NOTHING = -1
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
    return tuple(zip(form, form, strict=True))


def speller(segments: Sequence[str]) -> Callable[[Alignment], str]:
    names = [*segments, NULL]
    return lambda alignment: " ".join([names[a] if a == b else f"{names[a]}>{names[b]}" for a, b in alignment])


def parse_alignment(text: str, chart: Chart, where: str) -> Alignment:
    def number(side: str) -> int:
        if is_null(side, chart):
            return NOTHING
        places = parse_places(side, chart, where, spaced=True)
        if len(places) != 1 or places[0].text not in chart.segments:
            raise InputError(
                f"{where}: '{side}' is not one segment. Write an alignment as in p a t>{NULL} {NULL}>e k>g."
            )
        return chart.segments.index(places[0].text)

    sides = (token.split(">", 1) for token in ARROW.sub(">", text).split())
    steps = ((number(pair[0]), number(pair[-1])) for pair in sides)
    return tuple(step for step in steps if step != (NOTHING, NOTHING))
