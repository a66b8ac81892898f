"""The file of forms: its rows as tableaux, and its forms as segments."""

import re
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
from bayesphon.forms.steps import NULL, Alignment, Form, input_of, is_null, output_of, parse_alignment
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa.sounds import BREAKS
from bayesphon.phonotactics.patterns import splitter
from bayesphon.phonotactics.unknown_segments import refuse_unknown
from bayesphon.tableaux.data import LABELS, TABLEAU
from bayesphon.tableaux.numbering import Labels, number_outcomes, number_tableaux, read_labels
from bayesphon.tableaux.reading import ROLES, read_measures, without_row_numbers

_COLUMNS: dict[str, list[str]] = ROLES | {"alignment": []}
_BREAKS = BREAKS + "+="
_NOT_IPA = "Write IPA, with spaces between all segments or none; or give a chart with --features."


class Entry(NamedTuple):
    """A row's forms, with its alignment if one is written."""

    input: Form
    output: Form
    alignment: Alignment | None


@dataclass(frozen=True)
class Forms:
    """`rows` has the labels and the frequencies, and `carried` the other columns that describe whole tableaux."""

    table: Table
    rows: pd.DataFrame
    tableau: np.ndarray
    carried: pd.DataFrame

    def texts(self, chart: Chart | None = None) -> dict[str, str]:
        """Each distinct form as it is typed, and without slashes, brackets and breaks."""
        letters = "" if chart is None else "".join(chart.segments)
        outer = "".join(mark for mark in "/[] " if mark not in letters)
        inner = str.maketrans("", "", "".join(mark for mark in _BREAKS if mark not in letters))
        bare = {text: text.strip(outer) for text in pd.unique(self.rows[["input", "output"]].to_numpy().ravel())}
        return {text: "" if is_null(form, chart) else form.translate(inner).strip() for text, form in bare.items()}

    def entries(self, chart: Chart, *, built: bool) -> list[Entry]:
        """`built` says that the chart was made for these forms."""
        texts = self.texts(chart)
        words = list(map(splitter(chart), texts.values()))

        def place(index: int) -> str:
            text = list(texts)[index]
            return self.table.place(int(np.argmax((self.rows["input"] == text) | (self.rows["output"] == text))))

        remedy = _NOT_IPA if built else "Correct the form, or add the segment to the chart."
        refuse_unknown(words, chart.segments, place, "IPA" if built else chart.source, remedy)
        longest = int(np.argmax(list(map(len, words))))
        limits.check_limit(place(longest), "segments", len(words[longest]), limits.WORD_LENGTH, "Use shorter forms.")
        number = {segment: i for i, segment in enumerate(chart.segments)}
        forms = {text: tuple(map(number.__getitem__, word)) for text, word in zip(texts, words, strict=True)}
        entries = [Entry(forms[a], forms[b], None) for a, b in self.rows[["input", "output"]].to_numpy().tolist()]
        for row, text in enumerate(self.table.text("alignment") if "alignment" in self.table else ()):
            if text not in MISSING:
                entries[row] = self._aligned(entries[row], text, chart, row)
        return entries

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
                    f"{where}: '{text}' has the {side} '{written}', but the row's is '{self.rows[side][row]}'. "
                    f"Write every segment of both, as in p a t>{NULL} {NULL}>e k>g."
                )
        return entry._replace(alignment=alignment)


def read_forms(source: Source, columns: Mapping[str, str] | None, *, generating: bool) -> Forms:
    """If candidates are to be generated, outputs may be left out."""
    grid = with_roles(read_grid(source), columns, _COLUMNS)
    table = grid.table(["input"], _COLUMNS).without_remarks()
    limits.check_limit(grid.name, "candidates", len(table), limits.CANDIDATES, "Add up the trials of each input.")
    if "output" not in table and not generating:
        raise InputError(f"{table.header_place}: there is no column 'output'. List the candidates, or give --changes.")
    if "output" in table:
        table = without_row_numbers(table)
    used = list(table.header)
    groups = [name for name in (*LABELS, TABLEAU) if name in table]
    table, labels = _with_faithful_outputs(table, groups) if generating else (table, read_labels(table, groups))
    labels = _with_parses(table, labels)
    tableau = number_tableaux(table, labels, ())
    outcome = number_outcomes(labels.rows, tableau)
    rows = labels.rows.drop(columns=TABLEAU, errors="ignore").assign(**read_measures(table, outcome))
    carried = _carried(table, tableau)
    contents = f"{counted(rows['input'].nunique(), 'input')}, {counted(len(rows), 'row')}"
    table = replace(table, header=[name if name in used else "" for name in table.header])
    table.announce(contents, [*_COLUMNS, *carried])
    return Forms(table, rows, tableau, carried)


def _with_faithful_outputs(table: Table, groups: list[str]) -> tuple[Table, Labels]:
    """A row with no output stands for the faithful one, unless its input has another row."""
    if "output" not in table:
        table = replace(table, grid=table.grid.widened(), header=[*table.header, "output"])
    blank = table.text("output") == ""
    for name in ("frequency", "rate"):
        if name in table:
            problem = "{} is given for no output. Write the output that was observed, or remove the number."
            table.refuse(blank & (table.number(name, blank=0.0, counts=True) != 0), name, problem)
    codes = table.grid.codes.copy()
    codes[blank, table.header.index("output")] = codes[blank, table.header.index("input")]
    table = replace(table, grid=replace(table.grid, codes=codes))
    rows, inputs = read_labels(table, groups)
    keep = ~blank | ~(np.isin(inputs, inputs[~blank]) | pd.Series(inputs).duplicated().to_numpy())
    labels = Labels(rows[keep].reset_index(drop=True), pd.factorize(inputs[keep])[0])
    return replace(table, grid=table.grid.where(keep)), labels


def _with_parses(table: Table, labels: Labels) -> Labels:
    """An output that is listed with several alignments has them as its hidden parses."""
    if "alignment" not in table or "hidden" in table:
        return labels
    alignments = pd.Series(table.text("alignment"))
    several = alignments.groupby([labels.inputs, labels.rows["output"]]).transform("nunique") > 1
    return labels._replace(rows=labels.rows.assign(hidden=alignments.where(several, ""))) if several.any() else labels


def _carried(table: Table, tableau: np.ndarray) -> pd.DataFrame:
    """By tableau, the other columns that have one value in each, as a covariate does."""
    columns = {}
    for name in table.header:
        if name and name not in _COLUMNS:
            cells = pd.Series(table.text(name))
            by_tableau = cells.mask(cells == "").groupby(tableau)
            written = by_tableau.count()
            whole = (written == 1) | (written == by_tableau.size())
            if whole.all() and (by_tableau.nunique() == 1).all() and not re.match(r"[*∗]", name):
                columns[name] = by_tableau.first()
    return pd.DataFrame(columns, range(tableau.max() + 1))
