"""Tableaux from forms and the definitions of constraints."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted, listing
from bayesphon.files import Source
from bayesphon.forms.changes import Generator, parse_changes, read_change_lines
from bayesphon.forms.definitions import Definitions, read_definitions, with_named_tiers
from bayesphon.forms.evaluating import Candidate, Evaluator
from bayesphon.forms.inventory import chart_from_ipa
from bayesphon.forms.pmap import FORBIDS, FORCES, match_stimuli, pmap_table
from bayesphon.forms.reading import Forms, read_forms
from bayesphon.forms.steps import NULL, Form, speller
from bayesphon.perception.bias import Change
from bayesphon.phonotactics import Chart, read_features
from bayesphon.phonotactics.chart_files import add_tiers, chart_texts
from bayesphon.phonotactics.ipa.inventory import AFFRICATES, untied_sentences
from bayesphon.phonotactics.patterns import splitter
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.bounding import COLLECTIVELY, UNBOUNDED, bounded_by
from bayesphon.tableaux.numbering import number_outcomes
from bayesphon.tableaux.reading import require_rivals

SEVERAL = "several together"
_UNTIED = re.compile("|".join(AFFRICATES))


class TableauxResult(Result):
    """Tableaux that were worked out from forms. Its tables are `tableaux`, `candidates`, `constraints` and `pmap`."""

    kind = "tableaux"

    @cached_property
    def tableaux(self) -> Tableaux:
        """For `fit` and the other analyses."""
        return read_tableaux(self.tables["tableaux"])

    def changes(self, stimuli: Iterable[str], relation: str = FORCES) -> dict[str, list[Change]]:
        """The changes that each constraint "forces", for `sigma_bias`, or "forbids", for `mean_bias`.

        Each is a pair of these stimuli, such as a GCM's `items`. A change that no pair stands for is refused.
        """
        check_choice("relation", relation, (FORCES, FORBIDS))
        changes, unheard = match_stimuli(self.tables["pmap"], stimuli, relation)
        if unheard:
            raise InputError(f"No two stimuli stand for {listing(unheard)}. Add those sounds, or leave out the forms.")
        return changes

    def printed(self) -> pd.DataFrame:
        return self.tables["constraints"].loc[:, lambda table: (table != "").any()]

    def findings(self) -> list[str]:
        facts = self.facts
        candidates = self.tables["candidates"]
        generated = f", of which {facts['generated']:,} were generated" if facts["generated"] else ""
        inputs = counted(facts["inputs"], "input")
        said = [f"tableaux.csv has {inputs} and {counted(len(candidates), 'candidate')}{generated}."]
        bounded = candidates[candidates["bounded_by"] != ""]
        if len(bounded):
            said.append(f"Harmonically bounded, so never the one best: {counted(len(bounded), 'candidate')}.")
        if len(seen := bounded[bounded["observed"]]):
            names = dict.fromkeys(seen["input"] + " → " + seen["output"])
            said.append(f"Observed, although bounded: {listing(names)}. A constraint may be missing.")
        if facts["twins"]:
            said.append(f"No constraint tells apart the candidates {listing(facts['twins'], 4)}.")
        constraints = self.tables["constraints"]
        if len(idle := constraints["constraint"][constraints["violators"] == 0]):
            said.append(f"No candidate violates {listing(idle, 20)}. Check each one's definition.")
        return said + facts["notes"]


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
        forms: `input` and `output`, with any of the tableaux' labels and frequencies, and perhaps `alignment`.
        constraints: A table of `constraint`, `definition` and perhaps `tier`; or a dict of definitions. There a
            definition may be a function that counts violations, given the input's and the output's tuples of segments.
        features: A chart. By default one is built from the forms' IPA.
        tiers: A tiers file.
        changes: Lines such as "k > tʃ / _ i", from which more candidates are generated.
        columns: As for `fit`.
    """
    read = read_forms(forms, columns, generating=changes is not None)
    definitions = read_definitions(constraints)
    lines = [] if changes is None else read_change_lines(changes)
    if features is None:
        chart = chart_from_ipa(list(read.texts().values()), definitions, lines)
    else:
        chart = features if isinstance(features, Chart) else read_features(features)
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
    notes = [] if generator is None else generator.notes() + evaluator.notes()
    facts: dict[str, Any] = {"inputs": tableaux.rows["input"].nunique(), "twins": twins}
    facts["generated"] = sum(one.generated for one in candidates)
    facts["notes"] = notes + (_chart_notes(read, chart) if features is None else [])
    settings = {"forms": tableaux.source, "features": chart.source}
    return TableauxResult(settings, facts, tables, texts=chart_texts(chart))


def _tableaux(forms: Forms, evaluator: Evaluator, candidates: Sequence[Candidate]) -> Tableaux:
    source = np.array([one.row for one in candidates])
    generated = np.array([one.generated for one in candidates])
    rows = forms.rows.iloc[source].reset_index(drop=True)
    spaced = bool(forms.rows["input"].str.contains(" ").any())
    outputs = [_written(one.output, evaluator.chart, spaced) for one in candidates if one.generated]
    unobserved = {"output": outputs, "hidden": "", "frequency": 0.0, "rate": np.nan, "se": np.nan}
    for name in unobserved.keys() & set(rows) if outputs else ():
        rows.loc[generated, name] = unobserved[name]
    tableau = forms.tableau[source]
    outcome = number_outcomes(rows, tableau)
    require_rivals(forms.table, tableau, outcome.max() + 1)
    names = tuple(one.name for one in evaluator.definitions)
    return Tableaux(rows, evaluator.violations(candidates), tableau, outcome, names, names, forms.table.grid.name)


def _written(form: Form, chart: Chart, spaced: bool) -> str:
    """Without spaces if the inputs have none, and it would be read back as the same segments."""
    segments = [chart.segments[i] for i in form]
    solid = "".join(segments)
    return (solid if not spaced and splitter(chart)(solid) == segments else " ".join(segments)) or NULL


def _frame(tableaux: Tableaux, forms: Forms) -> pd.DataFrame:
    frame = tableaux.to_frame()
    if "frequency" not in forms.table:
        frame = frame.drop(columns="frequency", errors="ignore")
    whole = [name for name, column in frame.items() if column.dtype == float and not (column % 1 != 0).any()]
    frame = frame.astype(dict.fromkeys(whole, int))
    for name in reversed([name for name in forms.carried if name not in tableaux.constraints]):
        frame.insert(frame.columns.get_loc("input"), name, forms.carried[name].to_numpy()[tableaux.tableau])
    return frame


def _judged(tableaux: Tableaux, candidates: Sequence[Candidate], chart: Chart) -> tuple[pd.DataFrame, list[str]]:
    """Each candidate's alignment and what bounds it; and the rivals that have the same violations."""
    inputs, outputs = tableaux.rows[["input", "output"]].to_numpy(object).T
    rivals = np.full(len(outputs), "", object)
    twins = {}
    verdicts: dict[bytes, np.ndarray] = {}
    for rows in np.split(np.arange(len(outputs)), np.flatnonzero(np.diff(tableaux.tableau)) + 1):
        violations = tableaux.violations[rows]
        if (key := violations.tobytes()) not in verdicts:
            verdicts[key] = bounded_by(violations)
        by = verdicts[key]
        rivals[rows] = np.where(
            by == UNBOUNDED, "", np.where(by == COLLECTIVELY, SEVERAL, outputs[rows[0] + by.clip(0)])
        )
        first: dict[bytes, str] = {}
        for row in rows[by == UNBOUNDED]:
            if (other := first.setdefault(tableaux.violations[row].tobytes(), outputs[row])) != outputs[row]:
                twins[inputs[row]] = f"{inputs[row]} → {other} or {outputs[row]}"
    table = pd.DataFrame({"tableau": tableaux.tableau + 1, "input": inputs, "output": outputs})
    table["alignment"] = list(map(speller(chart.segments), (one.alignment for one in candidates)))
    table["observed"] = tableaux.rows.get("rate", tableaux.rows["frequency"]) > 0
    return table.assign(bounded_by=rivals), list(twins.values())


def _constraints(evaluator: Evaluator, tableaux: Tableaux) -> pd.DataFrame:
    rows = [(one.name, one.text, one.tier) for one in evaluator.definitions]
    table = pd.DataFrame(rows, columns=["constraint", "definition", "tier"])
    return table.assign(violators=np.count_nonzero(tableaux.violations, axis=0))


def _chart_notes(forms: Forms, chart: Chart) -> list[str]:
    said = f"The chart was built from IPA, and is in features.txt. Its segments are {' '.join(chart.segments)}."
    if chart.values["+stress"]:
        said += " A stressed vowel is a segment of its own, so in a definition or a change, a does not match ˈa."
    doubtful = (text for text in forms.texts().values() if " " not in text and _UNTIED.search(text))
    return [said, *untied_sentences(map(splitter(chart), doubtful))]
