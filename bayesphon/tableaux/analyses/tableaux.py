"""Tableaux from forms and the definitions of constraints."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted, listing
from bayesphon.files import Source
from bayesphon.perception.bias import Change
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa.inventory import AFFRICATES, PANPHON, untied_sentences
from bayesphon.phonotactics.patterns import splitter
from bayesphon.phonotactics.read.charts import add_tiers, chart_texts, read_features
from bayesphon.results import Result
from bayesphon.results.parts import PaperTable, Part, Section, Table
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.forms.bounds import COLLECTIVELY, UNBOUNDED, bounded_by
from bayesphon.tableaux.forms.changes import Generator, parse_changes, read_change_lines
from bayesphon.tableaux.forms.definitions import Definitions, read_definitions, with_named_tiers
from bayesphon.tableaux.forms.evaluator import Candidate, Evaluator
from bayesphon.tableaux.forms.inventory import chart_from_ipa
from bayesphon.tableaux.forms.pmap import FORBIDS, FORCES, match_stimuli, pmap_table
from bayesphon.tableaux.forms.read import Forms, read_forms
from bayesphon.tableaux.forms.steps import NULL, Form, speller
from bayesphon.tableaux.read.tables import read_tableaux, require_rivals
from bayesphon.tableaux.slips.numbering import number_outcomes
from bayesphon.tableaux.summary.result import drawn

SEVERAL = "several together"
_UNTIED = re.compile("|".join(AFFRICATES))
_UNOBSERVED = {"hidden": "", "frequency": 0.0, "rate": np.nan, "se": np.nan}
_SHOWN_TABLEAUX = 60
_SHOWN_ROWS = 500  # the tableau that passes this is the last
_SHOWN_CANDIDATES = 100
_READING = (
    "In an alignment, k>g is a change, t>∅ a deletion and ∅>e an insertion. Each tableau shows "
    "only the constraints that one of its candidates violates."
)
_BOUNDING = (
    "A candidate is harmonically bounded if no weights of 0 or more make it the one best. Either "
    "one rival does as well on every constraint and better on some, or several rivals together "
    "leave it no room. MaxEnt still gives it some probability, but never more than all its rivals."
)
_PMAP = (
    "Each change is tried alone. Markedness forces those that remove a violation, and faithfulness "
    "forbids those that add one. The command gcm turns these into priors."
)


class TableauxResult(Result):
    """Tableaux that were worked out from forms.

    Its tables are `tableaux`, `candidates`, `constraints` and `pmap`.
    """

    kind = "tableaux"
    title = "Tableaux from forms"
    command = "tableaux"
    captions: ClassVar[Mapping[str, str]] = {
        "constraints": "The constraints.",
        "tableaux": "",
        "candidates": "",
        "pmap": "",
    }
    text_files = ("features.txt", "tiers.txt")

    def stated(self) -> dict[str, Any]:
        return {"features": PANPHON}

    @cached_property
    def tableaux(self) -> Tableaux:
        """The `Tableaux`, for `fit` and the other analyses."""
        return read_tableaux(self.tables["tableaux"])

    def changes(self, stimuli: Iterable[str], relation: str = FORCES) -> dict[str, list[Change]]:
        """The changes that each constraint "forces" (`sigma_bias`) or "forbids" (`mean_bias`).

        Each is a pair of these stimuli, such as a GCM's `items`. A change that no pair stands for
        is refused.
        """
        check_choice("relation", relation, (FORCES, FORBIDS))
        changes, unheard = match_stimuli(self.tables["pmap"], stimuli, relation)
        if unheard:
            raise InputError(
                f"No two stimuli stand for {listing(unheard)}. Add those sounds, or leave out the "
                "forms."
            )
        return changes

    def printed(self) -> pd.DataFrame:
        """The table `constraints`, without its blank columns."""
        table = self.tables["constraints"]
        filled = (table != "").any()
        return table.loc[:, filled]

    def findings(self) -> list[str]:
        """Sentences on the tableaux' size, and on what suggests a missing or faulty constraint."""
        facts = self.facts
        candidates = self.tables["candidates"]
        constraints = self.tables["constraints"]
        size = f"{counted(facts['inputs'], 'input')} and {counted(len(candidates), 'candidate')}"
        if facts["generated"]:
            verb = "was" if facts["generated"] == 1 else "were"
            size += f", of which {facts['generated']:,} {verb} generated"
        said = [f"tableaux.csv has {size}."]

        bounded = candidates[candidates["bounded_by"] != ""]
        if len(bounded):
            number = counted(len(bounded), "candidate")
            said.append(f"Harmonically bounded, so never the one best: {number}.")
        seen = bounded[bounded["observed"]]
        if len(seen):
            names = listing(dict.fromkeys(seen["input"] + " → " + seen["output"]))
            said.append(f"Observed, although bounded: {names}. A constraint may be missing.")
        if facts["twins"]:
            said.append(f"No constraint tells apart the candidates {listing(facts['twins'], 4)}.")
        idle = constraints["constraint"][constraints["violators"] == 0]
        if len(idle):
            said.append(f"No candidate violates {listing(idle, 20)}. Check each one's definition.")
        return said + facts["notes"]

    def methods(self) -> list[str]:
        tables = self.tables
        said = [
            f"Violations of {counted(len(tables['constraints']), 'constraint')} were computed from "
            f"their definitions for {counted(len(tables['candidates']), 'candidate')} of "
            f"{counted(self.facts['inputs'], 'input')}, after aligning each with its input."
        ]
        if generated := self.facts.get("generated"):
            said.append(f"Listed changes generated {generated:,} of the candidates.")
        if "from IPA" in self.settings["features"]:
            said.append(self.constants["features"])
        return said

    def sections(self) -> list[Section]:
        candidates = self.tables["candidates"]
        count = candidates["tableau"].max()
        last = min(candidates["tableau"].head(_SHOWN_ROWS).max(), _SHOWN_TABLEAUX)
        violations = self._violations()
        parts: list[Part] = [_READING]
        for _, rows in candidates[candidates["tableau"] <= last].groupby("tableau"):
            parts.append(self._shown(rows, violations))
        if count > last:
            parts.append(
                f"These are the first {last} of {count:,}. See tableaux.csv and candidates.csv."
            )

        bounded = candidates[candidates["bounded_by"] != ""]
        bounded = bounded[["input", "output", "bounded_by"]].drop_duplicates()
        listed = Table(bounded, "candidates") if len(bounded) else "None is here."
        return [
            Section("Constraints", [Table(self.printed(), "constraints")]),
            Section("Tableaux", parts),
            Section("Harmonic bounding", [_BOUNDING, listed]),
            Section("Changes", [_PMAP, Table(self.tables["pmap"], "pmap")]),
        ]

    def paper_tables(self) -> list[PaperTable]:
        made = self.tables["tableaux"]
        violations = self._violations()
        own = made.iloc[:, : -violations.shape[1]]
        rows = own.assign(tableau=self.tables["candidates"]["tableau"])
        figures = own.filter(["frequency", "rate"])
        figures = figures.loc[:, figures.any()]
        tableaux = drawn("tableaux", "Each candidate's violations.", rows, violations, figures)
        return [*super().paper_tables(), tableaux]

    def _violations(self) -> pd.DataFrame:
        """The last columns of the table `tableaux`, under the constraints' own names."""
        names = self.tables["constraints"]["constraint"].tolist()
        return self.tables["tableaux"].iloc[:, -len(names) :].set_axis(names, axis=1)

    def _shown(self, candidates: pd.DataFrame, violations: pd.DataFrame) -> Table:
        shown = candidates.head(_SHOWN_CANDIDATES)
        made = self.tables["tableaux"].loc[shown.index]
        marks = violations.loc[shown.index]
        marks = marks.loc[:, marks.any()].replace(0, np.nan)
        columns = [shown[["output", "alignment"]], made.filter(["frequency", "rate"]), marks]
        if (shown["bounded_by"] != "").any():
            columns.append(shown[["bounded_by"]])

        labels = made.filter(["condition", "participant", "item"]).iloc[0]
        caption = ", ".join([f"/{shown['input'].iloc[0].strip('/')}/", *labels])
        if len(candidates) > len(shown):
            caption += f": the first {len(shown)} of {len(candidates):,} candidates"
        return Table(pd.concat(columns, axis=1), "tableaux", caption, labels=marks.columns)


def make_tableaux(
    forms: Source,
    constraints: Definitions,
    *,
    features: Source | Chart | None = None,
    tiers: Source | None = None,
    changes: Source | None = None,
    columns: Mapping[str, str] | None = None,
) -> TableauxResult:
    """Work out candidates' violations from their forms. docs/forms.md has the notation.

    Args:
        forms: `input` and `output`, with any of the tableaux' labels and frequencies, and perhaps
            `alignment`.
        constraints: A table of `constraint`, `definition` and perhaps `tier`; or a dict of
            definitions. There a definition may be a function that counts violations, given the
            input's and the output's tuples of segments.
        features: A chart. By default one is built from the forms' IPA.
        tiers: A tiers file.
        changes: Lines such as "k > tʃ / _ i", from which more candidates are generated.
        columns: As for `fit`.

    Returns:
        A `TableauxResult`, whose `tableaux` can be given to `fit`. Its table `tableaux` has the
        violations, `candidates` each one's `alignment` and what it is `bounded_by`, `constraints`
        how many candidates violate each, and `pmap` the changes that each forces or forbids.

    Example:
        >>> forms = {"input": ["bad", "bad"], "output": ["bat", "bad"], "frequency": [31, 7]}
        >>> constraints = {"*D#": "*[-sonorant,+voice]#", "Ident": "Ident(voice)"}
        >>> bp.make_tableaux(forms, constraints).summary()
          input output  frequency  *D#  Ident
        0   bad    bat         31    0      1
        1   bad    bad          7    1      0
    """
    read = read_forms(forms, columns, generating=changes is not None)
    definitions = read_definitions(constraints)
    lines = [] if changes is None else read_change_lines(changes)
    if features is None:
        chart = chart_from_ipa(list(read.texts().values()), definitions, lines)
    elif isinstance(features, Chart):
        chart = features
    else:
        chart = read_features(features)
    chart = add_tiers(chart, tiers)
    entries = read.entries(chart, built=features is None)
    evaluator = Evaluator(definitions, with_named_tiers(chart, definitions))
    generator = Generator(parse_changes(lines, chart), chart) if lines else None
    candidates = evaluator.candidates(read, entries, generator)
    tableaux = _tableaux(read, evaluator, candidates)

    judged, twins = _judged(tableaux, candidates, chart)
    tables = {
        "tableaux": _frame(tableaux, read),
        "candidates": judged,
        "constraints": _constraints(evaluator, tableaux),
        "pmap": pmap_table(evaluator, candidates),
    }
    notes = []
    if generator is not None:
        notes += generator.notes() + evaluator.notes()
    if features is None:
        notes += _chart_notes(read, chart)
    facts = {
        "inputs": tableaux.rows["input"].nunique(),
        "twins": twins,
        "generated": sum(one.generated for one in candidates),
        "notes": notes,
    }
    settings = {"forms": tableaux.source, "features": chart.source}
    return TableauxResult(settings, facts, tables, texts=chart_texts(chart))


def _tableaux(forms: Forms, evaluator: Evaluator, candidates: Sequence[Candidate]) -> Tableaux:
    # A generated candidate takes its labels from a row of the forms, but not its observations.
    source_row = np.array([one.row for one in candidates])
    rows = forms.rows.iloc[source_row].reset_index(drop=True)
    generated = np.array([one.generated for one in candidates])
    if generated.any():
        spaced = bool(forms.rows["input"].str.contains(" ").any())
        outputs = [one.output for one in candidates if one.generated]
        rows.loc[generated, "output"] = [_written(one, evaluator.chart, spaced) for one in outputs]
        for name, blank in _UNOBSERVED.items():
            if name in rows:
                rows.loc[generated, name] = blank

    tableau = forms.tableau[source_row]
    outcome = number_outcomes(rows, tableau)
    require_rivals(forms.table, tableau, outcome.max() + 1)
    violations = evaluator.violations(candidates)
    names = tuple(one.name for one in evaluator.definitions)
    return Tableaux(rows, violations, tableau, outcome, names, names, forms.table.grid.name)


def _written(form: Form, chart: Chart, spaced: bool) -> str:
    """Without spaces if the inputs have none, and it would be read back as the same segments."""
    segments = [chart.segments[i] for i in form]
    if not segments:
        return NULL
    solid = "".join(segments)
    if not spaced and splitter(chart)(solid) == segments:
        return solid
    return " ".join(segments)


def _frame(tableaux: Tableaux, forms: Forms) -> pd.DataFrame:
    """The tableaux as they are written, with the forms' other columns in front of `input`."""
    frame = tableaux.to_frame()
    if "frequency" not in forms.table:
        frame = frame.drop(columns="frequency", errors="ignore")
    whole = {name: int for name, column in frame.items() if _is_whole(column)}
    frame = frame.astype(whole)
    carried = [name for name in forms.carried if name not in tableaux.constraints]
    for name in reversed(carried):
        by_tableau = forms.carried[name].to_numpy()
        frame.insert(frame.columns.get_loc("input"), name, by_tableau[tableaux.tableau])
    return frame


def _is_whole(column: pd.Series) -> bool:
    return column.dtype == float and (column % 1 == 0).all()


def _judged(
    tableaux: Tableaux, candidates: Sequence[Candidate], chart: Chart
) -> tuple[pd.DataFrame, list[str]]:
    """Each candidate's alignment and what bounds it; and rivals that have the same violations."""
    inputs, outputs = tableaux.rows[["input", "output"]].to_numpy(object).T
    starts = np.flatnonzero(np.diff(tableaux.tableau)) + 1
    rivals = np.full(len(outputs), "", object)
    twins = {}  # one pair for each input that has any
    known_bounds: dict[bytes, np.ndarray] = {}  # tableaux that are alike are worked out once
    for rows in np.split(np.arange(len(outputs)), starts):
        violations = tableaux.violations[rows]
        key = violations.tobytes()
        if key not in known_bounds:
            known_bounds[key] = bounded_by(violations)
        bound = known_bounds[key]
        rivals[rows] = _bounding_outputs(bound, outputs[rows])

        first_with: dict[bytes, str] = {}  # the first output with each row of violations
        for row in rows[bound == UNBOUNDED]:
            first = first_with.setdefault(tableaux.violations[row].tobytes(), outputs[row])
            if first != outputs[row]:
                twins[inputs[row]] = f"{inputs[row]} → {first} or {outputs[row]}"

    spell = speller(chart.segments)
    table = pd.DataFrame({"tableau": tableaux.tableau + 1, "input": inputs, "output": outputs})
    table["alignment"] = [spell(one.alignment) for one in candidates]
    table["observed"] = tableaux.rows.get("rate", tableaux.rows["frequency"]) > 0
    table["bounded_by"] = rivals
    return table, list(twins.values())


def _bounding_outputs(bound: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """What `bounded_by` says of one tableau, in words."""
    names = outputs[bound.clip(0)]  # its two codes are negative
    names[bound == COLLECTIVELY] = SEVERAL
    names[bound == UNBOUNDED] = ""
    return names


def _constraints(evaluator: Evaluator, tableaux: Tableaux) -> pd.DataFrame:
    rows = [(one.name, one.text, one.tier) for one in evaluator.definitions]
    table = pd.DataFrame(rows, columns=["constraint", "definition", "tier"])
    return table.assign(violators=np.count_nonzero(tableaux.violations, axis=0))


def _chart_notes(forms: Forms, chart: Chart) -> list[str]:
    segments = " ".join(chart.segments)
    said = f"The chart was built from IPA, and is in features.txt. Its segments are {segments}."
    if chart.values["+stress"]:
        said += (
            " A stressed vowel is a segment of its own, so in a definition or a change, a does not "
            "match ˈa."
        )
    unspaced = (text for text in forms.texts().values() if " " not in text)
    split = splitter(chart)
    doubtful = (split(text) for text in unspaced if _UNTIED.search(text))
    return [said, *untied_sentences(doubtful)]
