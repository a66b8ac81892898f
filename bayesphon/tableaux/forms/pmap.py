"""The changes that each constraint forces or forbids, and the stimuli that stand for them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.files.likeness import shape
from bayesphon.perception.bias import Change
from bayesphon.phonotactics.chart import BOUNDARY
from bayesphon.phonotactics.ipa import symbols
from bayesphon.tableaux.forms.evaluator import Candidate, Evaluator
from bayesphon.tableaux.forms.steps import (
    NOTHING,
    NULL,
    Alignment,
    Form,
    faithful,
    output_of,
    speller,
)

FORCES = "forces"
FORBIDS = "forbids"
_SILENT = f" /[]{NULL}{symbols.TIE}"  # what makes no difference to a stretch of sounds


class Matched(NamedTuple):
    """Changes of forms, as pairs of stimuli."""

    changes: dict[str, list[Change]]  # by constraint
    unheard: list[str]  # the changes that no pair of stimuli stands for


def pmap_table(evaluator: Evaluator, candidates: Iterable[Candidate]) -> pd.DataFrame:
    """Each edit of each candidate is tried alone.

    It is forced by what it relieves, and forbidden by the faithfulness that it violates.
    """
    singles: list[Candidate] = []
    baselines = []  # for each of those, where its input's faithful candidate is
    for form, edits in _edits(candidates).items():
        aligner = evaluator.aligner(form)
        kept = faithful(form)
        baseline = len(singles)
        for alignment in (kept, *(_with_edit(kept, *edit) for edit in edits)):
            marks = aligner.marks(alignment)
            singles.append(Candidate(0, True, form, output_of(alignment), alignment, marks))
            baselines.append(baseline)
    counts = evaluator.violations(singles, functions=False)
    gains = counts - counts[baselines]
    is_faithfulness = np.isin(np.arange(counts.shape[1]), list(evaluator.faithfulness))
    related = np.where(is_faithfulness, gains > 0, gains < 0)
    constraint, single = np.nonzero(related.T)

    spell = speller(evaluator.chart.segments)
    spelled = np.array([spell(one.alignment) for one in singles], object)
    names = np.array([one.name for one in evaluator.definitions], object)
    relation = np.where(is_faithfulness[constraint], FORBIDS, FORCES)
    return pd.DataFrame(
        {"constraint": names[constraint], "relation": relation, "change": spelled[single]}
    )


def _edits(candidates: Iterable[Candidate]) -> dict[Form, dict[tuple[int, int, int], None]]:
    """By input, the distinct edits in order. Each is the arguments of `_with_edit`."""
    edits: dict[Form, dict[tuple[int, int, int], None]] = {}
    for candidate in candidates:
        own = edits.setdefault(candidate.input, {})
        at = 0
        for before, after in candidate.alignment:
            if before != after:
                own[at, before, after] = None
            if before != NOTHING:
                at += 1
    return edits


def _with_edit(kept: Alignment, at: int, before: int, after: int) -> Alignment:
    """A faithful alignment with one edit, which comes after `at` segments."""
    resume = at if before == NOTHING else at + 1
    return (*kept[:at], (before, after), *kept[resume:])


def match_stimuli(table: pd.DataFrame, stimuli: Iterable[str], relation: str) -> Matched:
    """A change is heard as the longest stretch around it that is a stimulus before and after."""
    known = {_key(label): label for label in stimuli}
    rows = table[table["relation"] == relation]
    pairs = {change: _pairs(change.split(), known) for change in rows["change"].unique()}
    changes: dict[str, dict[Change, None]] = {}
    for constraint, change in zip(rows["constraint"], rows["change"], strict=True):
        for pair in pairs[change]:
            changes.setdefault(constraint, {})[pair] = None
    unheard = [change for change, found in pairs.items() if not found]
    return Matched({name: list(found) for name, found in changes.items()}, unheard)


def _pairs(steps: Sequence[str], known: dict[str, str]) -> list[Change]:
    """The longest pairs of stimuli for a written alignment that has one edit."""
    sides = [step.split(">") for step in (BOUNDARY, *steps, BOUNDARY)]
    at = next(i for i, side in enumerate(sides) if len(side) > 1)
    before = [_key(side[0]) for side in sides]
    after = [_key(side[-1]) for side in sides]
    starts = range(at + 1)
    stops = range(at + 1, len(sides) + 1)
    by_length: dict[int, list[Change]] = {}
    for start, stop in itertools.product(starts, stops):
        stimulus = "".join(before[start:stop])
        response = "".join(after[start:stop])
        if stimulus in known and response in known:
            pair = (known[stimulus], known[response])
            by_length.setdefault(stop - start, []).append(pair)
    return by_length[max(by_length)] if by_length else []


def _key(label: str) -> str:
    """The same however a stretch of sounds is spelled."""
    plain = shape(label.translate(symbols.SPELLINGS))
    return "".join(character for character in plain if character not in _SILENT)
