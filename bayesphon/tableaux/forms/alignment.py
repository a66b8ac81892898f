"""Aligning outputs with an input: by the fewest edits, then by the fewest differences in features.

This runs for every candidate, so it works on plain integers, lists and tuples. A set of *cases* is
an integer with a bit for each. *Marks* are all the constraints' violations, side by side in one
integer, so that one addition adds them all.
"""

from collections.abc import Sequence

import numpy as np

from bayesphon import limits
from bayesphon.phonotactics.chart import Chart
from bayesphon.tableaux.forms.definitions import Case
from bayesphon.tableaux.forms.steps import NOTHING, Alignment, Context, Form, Step, pad

_MARK = np.dtype("<u2")  # one constraint's part of the marks
_MARK_BITS = 8 * _MARK.itemsize

_Cell = tuple[int, int]  # how many segments of the input are aligned, and how many of the output


class AmbiguousAlignmentError(Exception):
    """Two equally good alignments give different violations."""

    def __init__(self, first: Alignment, second: Alignment) -> None:
        self.alignments = first, second


class Faithfulness:
    """What all inputs share: the cost of each step, and the constraints that it may violate.

    Attributes:
        edit: The cost of an insertion or deletion. A substitution adds its differences in features.
        costs: As [input segment][output segment], with `NOTHING` last.
        violated: Likewise, the set of cases that a step violates where they are in force.
    """

    def __init__(self, constraints: Sequence[Sequence[Case]], chart: Chart) -> None:
        self.chart = chart
        self.count = len(constraints)
        every: list[Case] = []
        self._units: list[int] = []  # for each case, the marks of one violation
        for position, cases in enumerate(constraints):
            every += cases
            self._units += [1 << (_MARK_BITS * position)] * len(cases)
        self._anywhere = 0  # the cases with no context
        self._placed: list[tuple[int, Context]] = []  # the others, each as its bit
        for number, case in enumerate(every):
            if case.context.before or case.context.after:
                self._placed.append((1 << number, case.context))
            else:
                self._anywhere |= 1 << number
        self._marks: dict[int, int] = {}

        # One edit costs more than any differences in features add up to.
        self.edit = limits.WORD_LENGTH * len(chart.features)
        costs = np.pad(chart.distances(), (0, 1)) + self.edit
        np.fill_diagonal(costs, 0)
        self.costs: list[list[int]] = costs.tolist()
        violated = np.zeros(costs.shape, object)
        for number, case in enumerate(every):
            violated[case.steps] |= 1 << number
        self.violated: list[list[int]] = violated.tolist()

    def in_force(self, padded: Sequence[int], start: int, stop: int) -> int:
        """The set of cases whose context holds around a slice of an input."""
        holding = (bit for bit, context in self._placed if context.holds(padded, start, stop))
        return self._anywhere + sum(holding)

    def marks(self, cases: int) -> int:
        """The marks for violating each of a set of cases once."""
        if cases not in self._marks:
            units = (unit for number, unit in enumerate(self._units) if cases >> number & 1)
            self._marks[cases] = sum(units)
        return self._marks[cases]

    def unpacked(self, marks: Sequence[int]) -> np.ndarray:
        """As [candidate, constraint]."""
        size = self.count * _MARK.itemsize
        data = b"".join(number.to_bytes(size, "little") for number in marks)
        return np.frombuffer(data, _MARK).reshape(len(marks), self.count)


class Aligner:
    """For one input. Outputs that begin alike share the rows of their tables of costs."""

    def __init__(self, form: Form, faithfulness: Faithfulness) -> None:
        self._form = form
        self._faithfulness = faithfulness
        gaps = range(len(form) + 1)
        # By the beginning of an output. Against none of it, the input is deleted.
        self._rows = {Form(): [faithfulness.edit * deleted for deleted in gaps]}
        # The cases that are in force at each place.
        padded = pad(form, faithfulness.chart)
        self._at_segment = [faithfulness.in_force(padded, at, at + 1) for at in range(len(form))]
        self._at_gap = [faithfulness.in_force(padded, at, at) for at in gaps]

    def marks(self, alignment: Alignment) -> int:
        """Its violations, for `Faithfulness.unpacked`."""
        total = 0
        at = 0
        for before, after in alignment:
            total += self._marks(before, after, at)
            if before != NOTHING:
                at += 1
        return total

    def best(self, output: Form, derivations: Sequence[Alignment] = ()) -> tuple[Alignment, int]:
        """The alignment and its marks. The cheapest derivations settle a tie, if they agree."""
        rows = self._table(output)
        least_cost = rows[-1][-1]
        least = [one for one in derivations if self._cost(one) == least_cost]
        if not least:
            return self._trace(output, rows, len(self._form), len(output), strict=True)
        marks = self.marks(least[0])
        for other in least[1:]:
            if self.marks(other) != marks:
                raise AmbiguousAlignmentError(least[0], other)
        return least[0], marks

    def _cost(self, alignment: Alignment) -> int:
        costs = self._faithfulness.costs
        return sum([costs[before][after] for before, after in alignment])

    def _marks(self, before: int, after: int, at: int) -> int:
        """For one step, which comes after `at` segments of the input."""
        cases = self._faithfulness.violated[before][after]
        if not cases:
            return 0
        in_force = self._at_gap if before == NOTHING else self._at_segment
        return self._faithfulness.marks(cases & in_force[at])

    def _table(self, output: Form) -> list[list[int]]:
        """The least cost of aligning each beginning of the output with each of the input."""
        edit = self._faithfulness.edit
        rows = [self._rows[()]]
        for done, segment in enumerate(output, 1):
            beginning = output[:done]
            row = self._rows.get(beginning)
            if row is None:
                above = rows[-1]
                costs = self._faithfulness.costs[segment]
                cost = above[0] + edit
                row = [cost]
                self._rows[beginning] = row
                # The two conditionals are min(), without the cost of a call.
                for own, diagonal, upper in zip(self._form, above, above[1:], strict=False):
                    gap = (cost if cost < upper else upper) + edit
                    paired = diagonal + costs[own]
                    cost = paired if paired < gap else gap
                    row.append(cost)
            rows.append(row)
        return rows

    def _trace(
        self, output: Form, rows: list[list[int]], i: int, j: int, *, strict: bool
    ) -> tuple[Alignment, int]:
        """Follow every best path back from i segments of the input and j of the output.

        With `strict`, two paths that meet must have the same marks.
        """
        form = self._form
        costs = self._faithfulness.costs
        edit = self._faithfulness.edit
        # For each cell that has been reached, the steps from there to the end, and their marks.
        endings: dict[_Cell, tuple[Alignment, int]] = {}
        steps: Alignment = ()
        marks = 0
        while i or j:
            cost = rows[j][i]
            own = form[i - 1] if i else NOTHING
            other = output[j - 1] if j else NOTHING
            moves: list[tuple[_Cell, Step]] = []
            if i and j and rows[j - 1][i - 1] + costs[own][other] == cost:
                moves.append(((i - 1, j - 1), (own, other)))
            if i and rows[j][i - 1] + edit == cost:
                moves.append(((i - 1, j), (own, NOTHING)))
            if j and rows[j - 1][i] + edit == cost:
                moves.append(((i, j - 1), (NOTHING, other)))
            for cell, step in moves:
                at, _ = cell
                before, after = step
                ending = (step, *steps)
                total = marks + self._marks(before, after, at)
                first_ending, first_total = endings.setdefault(cell, (ending, total))
                if strict and first_total != total:
                    start, _ = self._trace(output, rows, *cell, strict=False)
                    raise AmbiguousAlignmentError(start + first_ending, start + ending)
            i, j = max(endings)  # no path that is still open can reach this cell
            steps, marks = endings.pop((i, j))
        return steps, marks
