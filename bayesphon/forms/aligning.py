"""Aligning outputs with an input: by the fewest edits, and then by the fewest differences in features."""

from collections.abc import Sequence

import numpy as np

from bayesphon import limits
from bayesphon.forms.contexts import pad
from bayesphon.forms.definitions import Case
from bayesphon.forms.steps import NOTHING, Alignment, Form, Step
from bayesphon.phonotactics.chart import Chart

_MARK = np.dtype("<u2")  # several constraints' violations are kept side by side in one integer, each as one of these


class AmbiguousAlignmentError(Exception):
    """Two equally good alignments give different violations."""

    def __init__(self, first: Alignment, second: Alignment) -> None:
        self.alignments = first, second


class Faithfulness:
    """What all inputs share: the cost of each step, and the constraints that it may violate."""

    def __init__(self, constraints: Sequence[Sequence[Case]], chart: Chart) -> None:
        self.chart = chart
        self.count = len(constraints)
        every = [case for cases in constraints for case in cases]
        self._anywhere = sum(1 << n for n, case in enumerate(every) if not any(case.context[:2]))
        self._placed = [(1 << n, case.context) for n, case in enumerate(every) if any(case.context[:2])]
        self._units = [1 << 8 * _MARK.itemsize * owner for owner, cases in enumerate(constraints) for _ in cases]
        self._marks: dict[int, int] = {}

        self.edit = limits.WORD_LENGTH * len(chart.features)  # more than any differences in features add up to
        costs = np.pad(chart.distances(), (0, 1)) + self.edit
        np.fill_diagonal(costs, 0)
        self.costs: list[list[int]] = costs.tolist()
        violated = np.zeros(costs.shape, object)
        for number, case in enumerate(every):
            violated[case.steps] |= 1 << number
        self.violated: list[list[int]] = violated.tolist()  # for each step, a set of cases

    def in_force(self, padded: Sequence[int], start: int, stop: int) -> int:
        """The set of cases whose context holds around a slice of an input."""
        return self._anywhere + sum(bit for bit, context in self._placed if context.holds(padded, start, stop))

    def marks(self, cases: int) -> int:
        if cases not in self._marks:
            self._marks[cases] = sum(unit for number, unit in enumerate(self._units) if cases >> number & 1)
        return self._marks[cases]

    def unpacked(self, marks: Sequence[int]) -> np.ndarray:
        """As [candidate, constraint]."""
        data = b"".join(number.to_bytes(self.count * _MARK.itemsize, "little") for number in marks)
        return np.frombuffer(data, _MARK).reshape(len(marks), self.count)


class Aligner:
    """For one input. Outputs that begin alike share the rows of their tables of costs."""

    def __init__(self, form: Form, faithfulness: Faithfulness) -> None:
        self._form = form
        self._faithfulness = faithfulness
        self._rows = {Form(): [faithfulness.edit * done for done in range(len(form) + 1)]}
        padded = pad(form, faithfulness.chart)
        self._at_segment = [faithfulness.in_force(padded, at, at + 1) for at in range(len(form))]
        self._at_gap = [faithfulness.in_force(padded, at, at) for at in range(len(form) + 1)]

    def marks(self, alignment: Alignment) -> int:
        """Its violations, for `Faithfulness.unpacked`."""
        total = 0
        at = 0
        for step in alignment:
            total += self._marks(step, at)
            at += step[0] != NOTHING
        return total

    def best(self, output: Form, derivations: Sequence[Alignment] = ()) -> tuple[Alignment, int]:
        """The alignment and its marks. Derivations that are among the best settle a tie, if they agree."""
        rows = self._table(output)
        costs = self._faithfulness.costs
        least = [one for one in derivations if sum([costs[a][b] for a, b in one]) == rows[-1][-1]]
        if not least:
            return self._trace(output, rows, len(self._form), len(output), strict=True)
        marks = self.marks(least[0])
        for other in least[1:]:
            if self.marks(other) != marks:
                raise AmbiguousAlignmentError(least[0], other)
        return least[0], marks

    def _marks(self, step: Step, at: int) -> int:
        before, after = step
        cases = self._faithfulness.violated[before][after]
        return cases and self._faithfulness.marks(cases & (self._at_gap if before == NOTHING else self._at_segment)[at])

    def _table(self, output: Form) -> list[list[int]]:
        """The least cost of aligning each beginning of the output with each beginning of the input."""
        edit = self._faithfulness.edit
        rows = [self._rows[()]]
        for done, segment in enumerate(output, 1):
            row = self._rows.get(output[:done])
            if row is None:
                above = rows[-1]
                costs = self._faithfulness.costs[segment]
                cost = above[0] + edit
                row = self._rows[output[:done]] = [cost]
                for own, diagonal, upper in zip(self._form, above, above[1:], strict=False):
                    gap = (cost if cost < upper else upper) + edit
                    paired = diagonal + costs[own]
                    cost = paired if paired < gap else gap
                    row.append(cost)
            rows.append(row)
        return rows

    def _trace(self, output: Form, rows: list[list[int]], i: int, j: int, *, strict: bool) -> tuple[Alignment, int]:
        """Follow every best path back from i segments of the input and j of the output. Two that meet must agree."""
        costs = self._faithfulness.costs
        edit = self._faithfulness.edit
        ends: dict[tuple[int, int], tuple[Alignment, int]] = {}
        steps: Alignment = ()
        marks = 0
        while i or j:
            cost = rows[j][i]
            moves = []
            if i and j and rows[j - 1][i - 1] + costs[self._form[i - 1]][output[j - 1]] == cost:
                moves.append(((i - 1, j - 1), (self._form[i - 1], output[j - 1])))
            if i and rows[j][i - 1] + edit == cost:
                moves.append(((i - 1, j), (self._form[i - 1], NOTHING)))
            if j and rows[j - 1][i] + edit == cost:
                moves.append(((i, j - 1), (NOTHING, output[j - 1])))
            for cell, step in moves:
                total = marks + self._marks(step, cell[0])
                other_steps, other_total = ends.setdefault(cell, ((step, *steps), total))
                if strict and other_total != total:
                    start = self._trace(output, rows, *cell, strict=False)[0]
                    raise AmbiguousAlignmentError((*start, *other_steps), (*start, step, *steps))
            i, j = max(ends)
            steps, marks = ends.pop((i, j))
        return steps, marks
