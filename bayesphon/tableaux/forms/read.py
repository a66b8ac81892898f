"""The file of forms: its rows as tableaux, and its forms as segments."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table, read_grid
from bayesphon.files.columns import with_roles
from bayesphon.files.grid import MISSING
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa.sounds import BREAKS
from bayesphon.phonotactics.patterns import splitter
from bayesphon.phonotactics.read.word_lists import refuse_unknown
from bayesphon.tableaux.data import LABELS, TABLEAU
from bayesphon.tableaux.forms.steps import (
    NULL,
    Alignment,
    Form,
    input_of,
    is_null,
    output_of,
    parse_alignment,
)
from bayesphon.tableaux.read.tables import ROLES, read_measures, without_row_numbers
from bayesphon.tableaux.slips.numbering import Labels, number_outcomes, number_tableaux, read_labels

_COLUMNS: dict[str, list[str]] = ROLES | {"alignment": []}
_BREAKS = BREAKS + "+="
_NOT_IPA = "Write IPA, with spaces between all segments or none; or give a chart with --features."
_NO_OUTPUT = "{} is given for no output. Write the output that was observed, or remove the number."


class Entry(NamedTuple):
    """A row's forms, with its alignment if one is written."""

    input: Form
    output: Form
    alignment: Alignment | None


@dataclass(frozen=True)
class Forms:
    """The file of forms, read.

    Attributes:
        rows: The labels and the frequencies.
        tableau: The number of each row's tableau.
        carried: By tableau, the other columns that describe whole tableaux.
    """

    table: Table
    rows: pd.DataFrame
    tableau: np.ndarray
    carried: pd.DataFrame

    def texts(self, chart: Chart | None = None) -> dict[str, str]:
        """Each distinct form as it is typed, and without slashes, brackets and breaks."""
        letters = "" if chart is None else "".join(chart.segments)
        outer = "".join(mark for mark in "/[] " if mark not in letters)
        inner = "".join(mark for mark in _BREAKS if mark not in letters)
        without_breaks = str.maketrans("", "", inner)
        texts = {}
        for text in pd.unique(self.rows[["input", "output"]].to_numpy().ravel()):
            form = text.strip(outer)
            texts[text] = "" if is_null(form, chart) else form.translate(without_breaks).strip()
        return texts

    def entries(self, chart: Chart, *, built: bool) -> list[Entry]:
        """One for each row. `built` says that the chart was made for these forms."""
        forms = self._forms(chart, built)
        pairs = self.rows[["input", "output"]].to_numpy().tolist()
        entries = [Entry(forms[before], forms[after], None) for before, after in pairs]
        if "alignment" in self.table:
            for row, text in enumerate(self.table.text("alignment")):
                if text not in MISSING:
                    entries[row] = self._aligned(entries[row], text, chart, row)
        return entries

    def _forms(self, chart: Chart, built: bool) -> dict[str, Form]:
        """Each distinct form as it is typed, and as its segments' numbers."""
        texts = self.texts(chart)
        typed = list(texts)
        words = list(map(splitter(chart), texts.values()))

        def place(index: int) -> str:
            text = typed[index]
            has_it = (self.rows["input"] == text) | (self.rows["output"] == text)
            return self.table.place(int(np.argmax(has_it)))

        remedy = _NOT_IPA if built else "Correct the form, or add the segment to the chart."
        refuse_unknown(words, chart.segments, place, "IPA" if built else chart.source, remedy)
        lengths = list(map(len, words))
        longest = int(np.argmax(lengths))
        limits.check_limit(
            place(longest), "segments", lengths[longest], limits.WORD_LENGTH, "Use shorter forms."
        )
        number = {segment: i for i, segment in enumerate(chart.segments)}
        forms = (tuple(map(number.__getitem__, word)) for word in words)
        return dict(zip(typed, forms, strict=True))

    def _aligned(self, entry: Entry, text: str, chart: Chart, row: int) -> Entry:
        where = self.table.place(row, "alignment")
        alignment = parse_alignment(text, chart, where)
        for side, form, found in (
            ("input", entry.input, input_of(alignment)),
            ("output", entry.output, output_of(alignment)),
        ):
            if form != found:
                written = " ".join(chart.segments[i] for i in found)
                raise InputError(
                    f"{where}: '{text}' has the {side} '{written}', but the row's is "
                    f"'{self.rows[side][row]}'. Write every segment of both, as in "
                    f"p a t>{NULL} {NULL}>e k>g."
                )
        return entry._replace(alignment=alignment)


def read_forms(source: Source, columns: Mapping[str, str] | None, *, generating: bool) -> Forms:
    """If candidates are to be generated, outputs may be left out."""
    grid = with_roles(read_grid(source), columns, _COLUMNS)
    table = grid.table(["input"], _COLUMNS).without_remarks()
    remedy = "Add up the trials of each input."
    limits.check_limit(grid.name, "candidates", len(table), limits.CANDIDATES, remedy)
    if "output" not in table and not generating:
        raise InputError(
            f"{table.header_place}: there is no column 'output'. List the candidates, or give "
            "--changes."
        )
    if "output" in table:
        table = without_row_numbers(table)
    in_the_file = list(table.header)
    groups = [name for name in (*LABELS, TABLEAU) if name in table]
    if generating:
        table, labels = _with_faithful_outputs(table, groups)
    else:
        labels = read_labels(table, groups)
    labels = _with_parses(table, labels)
    tableau = number_tableaux(table, labels, ())
    outcome = number_outcomes(labels.rows, tableau)
    measures = read_measures(table, outcome)
    rows = labels.rows.drop(columns=TABLEAU, errors="ignore").assign(**measures)
    carried = _carried(table, tableau)
    inputs = counted(rows["input"].nunique(), "input")
    contents = f"{inputs}, {counted(len(rows), 'row')}"
    header = [name if name in in_the_file else "" for name in table.header]
    table = replace(table, header=header)
    table.announce(contents, [*_COLUMNS, *carried])
    return Forms(table, rows, tableau, carried)


def _with_faithful_outputs(table: Table, groups: list[str]) -> tuple[Table, Labels]:
    """A row with no output stands for the faithful one, unless its input has another row."""
    if "output" not in table:
        table = replace(table, grid=table.grid.widened(), header=[*table.header, "output"])
    blank = table.text("output") == ""
    for name in ("frequency", "rate"):
        if name in table:
            given = table.number(name, blank=0.0, counts=True) != 0
            table.refuse(blank & given, name, _NO_OUTPUT)
    input_column = table.header.index("input")
    output_column = table.header.index("output")
    codes = table.grid.codes.copy()
    codes[blank, output_column] = codes[blank, input_column]
    table = replace(table, grid=replace(table.grid, codes=codes))

    rows, inputs = read_labels(table, groups)
    has_an_output = np.isin(inputs, inputs[~blank])
    is_repeat = pd.Series(inputs).duplicated().to_numpy()
    needless = blank & (has_an_output | is_repeat)
    keep = ~needless
    labels = Labels(rows[keep].reset_index(drop=True), pd.factorize(inputs[keep])[0])
    return replace(table, grid=table.grid.where(keep)), labels


def _with_parses(table: Table, labels: Labels) -> Labels:
    """An output that is listed with several alignments has them as its hidden parses."""
    if "alignment" not in table or "hidden" in table:
        return labels
    alignments = pd.Series(table.text("alignment"))
    by_output = alignments.groupby([labels.inputs, labels.rows["output"]])
    several = by_output.transform("nunique") > 1
    if not several.any():
        return labels
    rows = labels.rows.assign(hidden=alignments.where(several, ""))
    return labels._replace(rows=rows)


def _carried(table: Table, tableau: np.ndarray) -> pd.DataFrame:
    """By tableau, the other columns that have one value in each, as a covariate does."""
    columns = {}
    for name in table.header:
        if name and name not in _COLUMNS:
            cells = pd.Series(table.text(name))
            by_tableau = cells.mask(cells == "").groupby(tableau)
            written = by_tableau.count()
            once_or_throughout = (written == 1) | (written == by_tableau.size())
            is_constant = once_or_throughout.all() and (by_tableau.nunique() == 1).all()
            if is_constant and not name.startswith(("*", "∗")):  # a star marks a constraint
                columns[name] = by_tableau.first()
    return pd.DataFrame(columns, range(tableau.max() + 1))
