"""The changes that each constraint forces or forbids, and the perceptual stimuli that stand for them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.files.likeness import shape
from bayesphon.forms.evaluating import Candidate, Evaluator
from bayesphon.forms.steps import NOTHING, NULL, Form, faithful, output_of, speller
from bayesphon.perception.bias import Change
from bayesphon.phonotactics.chart import BOUNDARY
from bayesphon.phonotactics.ipa import symbols

FORCES = "forces"
FORBIDS = "forbids"


class Matched(NamedTuple):
    changes: dict[str, list[Change]]
    unheard: list[str]  # the changes that no pair of stimuli stands for


def pmap_table(evaluator: Evaluator, candidates: Iterable[Candidate]) -> pd.DataFrame:
    """Each edit of each candidate is tried alone. It is forced by what it relieves, and forbidden by faithfulness."""
    edits: dict[Form, dict[tuple[int, int, int], None]] = {}
    for candidate in candidates:
        own = edits.setdefault(candidate.input, {})
        at = 0
        for before, after in candidate.alignment:
            if before != after:
                own[at, before, after] = None
            at += before != NOTHING
    singles: list[Candidate] = []
    baselines = []
    for form, own in edits.items():
        aligner = evaluator.aligner(form)
        kept = faithful(form)
        changed = [(*kept[:at], (before, after), *kept[at + (before != NOTHING) :]) for at, before, after in own]
        baselines += [len(singles)] * (len(changed) + 1)
        singles += [Candidate(0, True, form, output_of(one), one, aligner.marks(one)) for one in (kept, *changed)]
    counts = evaluator.violations(singles, functions=False)
    gains = counts - counts[baselines]
    is_faithfulness = np.isin(np.arange(counts.shape[1]), list(evaluator.faithfulness))
    constraint, single = np.nonzero(np.where(is_faithfulness, gains > 0, gains < 0).T)
    spelled = np.array(list(map(speller(evaluator.chart.segments), (one.alignment for one in singles))), object)
    names = np.array([one.name for one in evaluator.definitions], object)
    relation = np.where(is_faithfulness[constraint], FORBIDS, FORCES)
    return pd.DataFrame({"constraint": names[constraint], "relation": relation, "change": spelled[single]})


def match_stimuli(table: pd.DataFrame, stimuli: Iterable[str], relation: str) -> Matched:
    """A change is heard as the longest stretch around it that is a stimulus both before and after."""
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
    sides = [step.split(">") for step in (BOUNDARY, *steps, BOUNDARY)]
    at = next(i for i, side in enumerate(sides) if len(side) > 1)
    before, after = ([_key(side[which]) for side in sides] for which in (0, -1))
    found: dict[int, list[Change]] = {}
    for start, stop in itertools.product(range(at + 1), range(at + 1, len(sides) + 1)):
        stimulus, response = "".join(before[start:stop]), "".join(after[start:stop])
        if stimulus in known and response in known:
            found.setdefault(stop - start, []).append((known[stimulus], known[response]))
    return found[max(found)] if found else []


def _key(label: str) -> str:
    """The same however a stretch of sounds is spelled."""
    return "".join(c for c in shape(label.translate(symbols.SPELLINGS)) if c not in f" /[]{NULL}{symbols.TIE}")
