"""Candidates, and their violations of every kind of constraint."""

import itertools
import math
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words
from bayesphon.runtime import progress
from bayesphon.tableaux.forms.alignment import Aligner, AmbiguousAlignmentError, Faithfulness
from bayesphon.tableaux.forms.changes import Generator
from bayesphon.tableaux.forms.definitions import Definition, Function, parse_definition
from bayesphon.tableaux.forms.read import Entry, Forms
from bayesphon.tableaux.forms.steps import Alignment, Form, faithful, speller


class Candidate(NamedTuple):
    """An output of an input, and how the two are aligned."""

    row: int  # of the forms: its own, or if it is generated its tableau's first
    generated: bool
    input: Form
    output: Form
    alignment: Alignment
    marks: int  # its violations of faithfulness


class Evaluator:
    """Definitions, parsed over a chart. The three dicts are by the constraints' positions."""

    def __init__(self, definitions: Sequence[Definition], chart: Chart) -> None:
        self.definitions = definitions
        self.chart = chart
        parsed = dict(enumerate(parse_definition(one, chart) for one in definitions))
        self.markedness = {at: one for at, one in parsed.items() if isinstance(one, Constraint)}
        self.faithfulness = {at: one for at, one in parsed.items() if isinstance(one, list)}
        self.functions = {at: one for at, one in parsed.items() if callable(one)}
        # The alignments that count otherwise than the changes would.
        self.realigned: dict[Alignment, None] = {}
        self._shared = Faithfulness(list(self.faithfulness.values()), chart)

    def aligner(self, form: Form) -> Aligner:
        """For the outputs of one input."""
        return Aligner(form, self._shared)

    def candidates(
        self, forms: Forms, entries: Sequence[Entry], generator: Generator | None
    ) -> list[Candidate]:
        """Tableau by tableau: those that are listed, and then any others that the changes make."""
        found: list[Candidate] = []
        known: dict[tuple[Entry, ...], list[Candidate]] = {}
        order = np.argsort(forms.tableau, kind="stable").tolist()
        grouped = itertools.groupby(order, forms.tableau.__getitem__)
        tableaux = [list(rows) for _, rows in grouped]
        inputs = {first: entries[first].input for first, *_ in tableaux}
        self._check_size(forms, inputs, generator)
        for done, rows in enumerate(tableaux):
            progress.advance("counting violations", done, len(tableaux))
            listed = tuple(entries[row] for row in rows)
            if listed in known:  # the same tableau again, on other rows
                sources = itertools.chain(rows, itertools.repeat(rows[0]))
                repeated = zip(known[listed], sources, strict=False)
                found += [one._replace(row=row) for one, row in repeated]
            else:
                known[listed] = self._tableau(forms, rows, listed, generator)
                found += known[listed]
        return found

    def violations(self, candidates: Sequence[Candidate], *, functions: bool = True) -> np.ndarray:
        """As [candidate, constraint]. Without `functions`, the user's own are left at 0."""
        counts = np.zeros((len(candidates), len(self.definitions)))
        marks = [one.marks for one in candidates]
        counts[:, list(self.faithfulness)] = self._shared.unpacked(marks)
        outputs = [one.output for one in candidates]
        symbols = np.fromiter(itertools.chain.from_iterable(outputs), np.int16)
        lengths = np.fromiter(map(len, outputs), int)
        words = Words.unspelled(self.chart, symbols, lengths)
        markedness = list(self.markedness.values())
        counts[:, list(self.markedness)] = violations(markedness, words).toarray()
        if functions:
            for at, function in self.functions.items():
                name = self.definitions[at].name
                counts[:, at] = [self._called(function, name, one) for one in candidates]
        return counts

    def notes(self) -> list[str]:
        """On the candidates so far whose best alignment is not their derivation."""
        if not self.realigned:
            return []
        examples = listing(map(speller(self.chart.segments), self.realigned), limit=3)
        return [
            f"For {counted(len(self.realigned), 'candidate')} the best alignment is not the one "
            f"that the changes describe, and has other violations: {examples}. If that is not what "
            "you mean, list those outputs with their alignments, or narrow the changes."
        ]

    def _check_size(
        self, forms: Forms, inputs: dict[int, Form], generator: Generator | None
    ) -> None:
        """`inputs` has each tableau's, by its first row."""
        most = len(forms.rows)
        if generator is not None:
            first_rows = {form: row for row, form in reversed(inputs.items())}
            ways = {
                form: generator.ways(form, forms.table.place(row))
                for form, row in first_rows.items()
            }
            most = max(most, sum(ways[form] for form in inputs.values()))
        file = forms.table.grid.name
        remedy = "Use fewer forms or changes."
        limits.check_limit(file, "candidates", most, limits.CANDIDATES, remedy)
        limits.check_limit(file, "violations", most * len(self.definitions), limits.CELLS, remedy)

    def _tableau(
        self, forms: Forms, rows: list[int], listed: tuple[Entry, ...], generator: Generator | None
    ) -> list[Candidate]:
        form = listed[0].input
        aligner = self.aligner(form)
        derivations = {} if generator is None else generator.derivations(form)

        def candidate(
            row: int, generated: bool, output: Form, alignment: Alignment | None
        ) -> Candidate:
            if alignment is None and output == form:
                alignment = faithful(form)
            if alignment is not None:
                return Candidate(row, generated, form, output, alignment, aligner.marks(alignment))
            ways = derivations.get(output, ())
            try:
                best, marks = aligner.best(output, ways)
            except AmbiguousAlignmentError as tie:
                raise self._refusal(tie, aligner, forms.table.place(row), generated) from None
            if ways and best not in ways and marks not in map(aligner.marks, ways):
                self.realigned[best] = None
            return Candidate(row, generated, form, output, best, marks)

        outputs = {entry.output for entry in listed}
        found = [
            candidate(row, False, entry.output, entry.alignment)
            for row, entry in zip(rows, listed, strict=True)
        ]
        unlisted = [output for output in derivations if output not in outputs]
        return found + [candidate(rows[0], True, output, None) for output in unlisted]

    def _refusal(
        self, tie: AmbiguousAlignmentError, aligner: Aligner, place: str, generated: bool
    ) -> InputError:
        first, second = map(speller(self.chart.segments), tie.alignments)
        marks = list(map(aligner.marks, tie.alignments))
        differ = np.ptp(self._shared.unpacked(marks), axis=0) > 0
        names = [self.definitions[at].name for at in itertools.compress(self.faithfulness, differ)]
        remedy = "List that output for this input, and write" if generated else "Write"
        return InputError(
            f"{place}: the alignments '{first}' and '{second}' are equally good, but differ on "
            f"{listing(names)}. {remedy} the one that you mean in a column named 'alignment'."
        )

    def _called(self, function: Function, name: str, candidate: Candidate) -> float:
        segments = self.chart.segments
        before = tuple(segments[i] for i in candidate.input)
        after = tuple(segments[i] for i in candidate.output)
        value = function(before, after)
        if not isinstance(value, Real | np.bool_) or not 0 <= value < math.inf:
            pair = f"{' '.join(before)} → {' '.join(after)}"
            raise InputError(
                f"The function for '{name}' gave {value!r} for {pair}. It must give a number, 0 or "
                "more."
            )
        return float(value)
