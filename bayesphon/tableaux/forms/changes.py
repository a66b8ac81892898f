"""Optional changes, such as `k > tʃ / _ i`, and the candidates that they make of an input."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Source, read_lines
from bayesphon.files.headers import header_key
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.patterns import Binding, Place
from bayesphon.tableaux.forms.steps import (
    ARROW,
    NOTHING,
    NULL,
    Alignment,
    Context,
    Form,
    Step,
    output_of,
    pad,
    parse_contexts,
    parse_focus,
    split_context,
)

_EXAMPLES = f"k > tʃ / _ [+syllabic], [-sonorant] > [-voice] / _ #, {NULL} > e / # _ or t > {NULL}"
_HEADERS = ("change", "changes", "rule", "rules")


class Line(NamedTuple):
    """A change as it is written."""

    before: str
    after: str
    context: str | None
    place: str


class Rule(NamedTuple):
    """A change under one binding of its variables."""

    # For each segment that it applies to, or `NOTHING`, what that may become.
    results: dict[int, list[int]]
    context: Context
    place: str


def read_change_lines(source: Source) -> list[Line]:
    """The changes in a file, one on each line and perhaps under a header."""
    origin, lines = read_lines(source)
    found: list[Line] = []
    for number, line in enumerate(lines, 1):
        text = line.replace('"', "").strip(" \t,;")
        place = f"{origin.name}, line {number}"
        is_header = not found and header_key(text) in _HEADERS
        if not text or is_header:
            continue
        head, context = split_context(text)
        sides = ARROW.split(head)
        if len(sides) != 2 or not all(sides):
            raise InputError(
                f"{place}: '{text}' is not a change. Write one on each line, as in {_EXAMPLES}."
            )
        before, after = sides
        found.append(Line(before, after, context, place))
    if not found:
        raise InputError(
            f"{origin.name}: has no changes. Write one on each line, as in {_EXAMPLES}."
        )
    origin.announce(counted(len(found), "change"))
    return found


def parse_changes(lines: Iterable[Line], chart: Chart, used: int | None = None) -> list[Rule]:
    """A rule for each line and each binding of its variables.

    With `used`, only so many of the chart's first segments are changed, or inserted as members of a
    class.
    """
    if used is None:
        used = len(chart.segments)
    among = (1 << used) - 1
    visible = chart.tiers[DEFAULT_TIER].members
    rules = []
    for line in lines:
        before = parse_focus(line.before, chart, line.place, _EXAMPLES)
        after = parse_focus(line.after, chart, line.place, _EXAMPLES)
        changes_nothing = before is None and after is None
        if changes_nothing or (after is not None and after.complement):
            raise InputError(
                f"{line.place}: this does not say what comes out. Write, say, {_EXAMPLES}."
            )
        contexts = parse_contexts(line.context, [before, after], chart, line.place, visible)
        for binding, context in contexts:
            results = _results(before, after, binding, chart, among)
            rules.append(Rule(results, context, line.place))
    return rules


def _results(
    before: Place | None, after: Place | None, binding: Binding, chart: Chart, among: int
) -> dict[int, list[int]]:
    def numbers(place: Place | None) -> list[int]:
        if place is None:
            return [NOTHING]
        members = place.members(chart, binding) & among
        return np.flatnonzero(chart.matrix([members])[0]).tolist()

    if before is None or after is None or after.literal is not None:
        return dict.fromkeys(numbers(before), numbers(after))
    return _counterparts(numbers(before), after.bound(binding), chart)


def _counterparts(segments: list[int], values: list[str], chart: Chart) -> dict[int, list[int]]:
    """What has the values, and is otherwise like each segment. A 0 conflicts with nothing."""
    changed_features = [value[1:] for value in values]
    table = chart.signs().drop(columns=changed_features, errors="ignore")
    signs = (table == "+").to_numpy(int) - (table == "-").to_numpy(int)
    has_values = chart.matrix([chart.having(values)])[0, :-1]
    targets = np.flatnonzero(has_values)
    changing = [segment for segment in segments if segment not in targets]

    # Comparisons of these two are [changing segment, target, feature].
    old = signs[changing][:, None]
    new = signs[targets]
    conflicts = old * new < 0
    if conflicts.any(axis=2).all():  # so the values entail others, as [+high] does [-low]
        varies_among_targets = (new != new[:1]).any(axis=0)
        conflicts &= varies_among_targets
    differences = np.where(conflicts.any(axis=2), np.inf, (old != new).sum(axis=2))
    fewest = differences.min(axis=1, keepdims=True, initial=np.inf)
    nearest = np.isfinite(differences) & (differences == fewest)
    return {segment: targets[row].tolist() for segment, row in zip(changing, nearest, strict=True)}


class Generator:
    """Applies changes, all at once and with their contexts in the input."""

    def __init__(self, rules: Sequence[Rule], chart: Chart) -> None:
        self._rules = rules
        self._chart = chart
        # By a change's place, the segments for which it has no result.
        self._stranded: dict[str, dict[str, None]] = {}

    def ways(self, form: Form, place: str) -> int:
        """How many derivations an input has."""
        ways = math.prod(map(len, self._choices(form)))
        remedy = (
            "Give the changes narrower contexts, or list this input's outputs in a run without "
            "--changes."
        )
        limits.check_limit(place, "ways to change the input", ways, limits.GENERATED, remedy)
        return ways

    def derivations(self, form: Form) -> dict[Form, list[Alignment]]:
        """Each output, the faithful one first, with the ways in which it comes about."""
        found: dict[Form, list[Alignment]] = {}
        for choice in itertools.product(*self._choices(form)):
            alignment = tuple(itertools.chain(*choice))
            found.setdefault(output_of(alignment), []).append(alignment)
        return found

    def notes(self) -> list[str]:
        """On the changes that have had no result for some segment."""
        return [
            f"{place}: the change leaves {listing(segments)} alone, since no segment differs in "
            "just those values. Add a line that names the result."
            for place, segments in self._stranded.items()
        ]

    def _choices(self, form: Form) -> list[list[tuple[Step, ...]]]:
        """What may happen in each gap and to each segment, in turn."""
        padded = pad(form, self._chart)
        choices = [self._options(NOTHING, padded, 0, 0)]
        for at, segment in enumerate(form):
            choices.append(self._options(segment, padded, at, at + 1))
            choices.append(self._options(NOTHING, padded, at + 1, at + 1))
        return choices

    def _options(
        self, segment: int, padded: list[int], start: int, stop: int
    ) -> list[tuple[Step, ...]]:
        """The steps of each thing that may happen at one place. Leaving a gap empty takes none."""
        results = {segment: None}
        for rule in self._rules:
            if segment in rule.results and rule.context.holds(padded, start, stop):
                own = rule.results[segment]
                if segment != NOTHING and len(own) != 1:
                    self._no_single_result(rule, self._chart.segments[segment], own)
                results |= dict.fromkeys(own)
        return [() if result == segment == NOTHING else ((segment, result),) for result in results]

    def _no_single_result(self, rule: Rule, segment: str, results: list[int]) -> None:
        names = [self._chart.segments[result] for result in results]
        if names:
            raise InputError(
                f"{rule.place}: '{segment}' could become any of {listing(names)}. Give more "
                f"feature values, or a line for each segment, as in {segment} > {names[0]}."
            )
        self._stranded.setdefault(rule.place, {})[segment] = None
