"""A chart for forms in IPA, with the segments that definitions and changes name or lead to."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayesphon import limits
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa import symbols
from bayesphon.phonotactics.ipa.features import full_chart
from bayesphon.phonotactics.ipa.inventory import AFFRICATES, chart_order
from bayesphon.phonotactics.ipa.sounds import Sound, cut, properties, segmenter
from bayesphon.tableaux.forms.changes import Line, parse_changes
from bayesphon.tableaux.forms.definitions import Definition, written_parts
from bayesphon.tableaux.forms.steps import NOTHING

SOURCE = "the chart from IPA"
_USUAL_MARKS = ("", "ː", "ʰ", "ʼ", "ʲ", "ʷ", "\u0303", "\u0325", "\u0329")
_PLAINEST = "iueoaəɛɔ"  # of letters with the same features, these are taken first


class _Written(NamedTuple):
    """The texts in which segments are written."""

    singles: list[str]  # each of which should be one segment
    solid: list[str]  # which have yet to be cut into segments


def chart_from_ipa(
    forms: Sequence[str], definitions: Sequence[Definition], changes: Sequence[Line]
) -> Chart:
    """What is not IPA is left out, to be refused where it is written."""
    written = _written(forms, definitions, changes)
    sounds = _sounds(text for text in written.singles if "[" not in text)
    split = segmenter(list(sounds))
    found = dict.fromkeys(sounds)
    for text in written.solid:
        if not found.keys() >= set(text):  # unless each character is a known segment
            found |= dict.fromkeys(split(text))
    sounds = _sounds(found)
    remedy = "Use a broader transcription."
    limits.check_limit("The forms", "segments", len(sounds), limits.SEGMENTS, remedy)
    of_features = [line for line in changes if line.after.startswith("[")]
    if of_features:
        sounds |= _results(sounds, of_features)
    ordered = sorted(sounds, key=lambda segment: chart_order(sounds[segment]))
    return full_chart({segment: properties(sounds[segment]) for segment in ordered}, {}, SOURCE)


def _written(
    forms: Sequence[str], definitions: Sequence[Definition], changes: Sequence[Line]
) -> _Written:
    singles = []
    solid = []
    for form in forms:
        tokens = form.split()
        if len(tokens) > 1:
            singles += tokens
        elif tokens:
            solid.append(form)
    sequences = []
    for definition in definitions:
        if definition.function is None:
            own_singles, own_sequences = written_parts(definition.text)
            singles += own_singles
            sequences += own_sequences
    for line in changes:
        singles += [line.before, line.after]
        sequences += (line.context or "").split("_")
    for sequence in sequences:
        tokens = re.sub(r"\[.*?\]|#", " ", sequence).split()  # without matrices and boundaries
        if len(tokens) > 1:
            singles += [token for token in tokens if token in AFFRICATES]
        solid += tokens
    return _Written(singles, solid)


def _sounds(texts: Iterable[str]) -> dict[str, Sound]:
    """The texts that are one sound of IPA each, under the first spelling of each."""
    found: dict[tuple, Sound] = {}
    for text in dict.fromkeys(texts):
        sounds = cut(text, spaced=True)
        if len(sounds) == 1 and properties(sounds[0]):
            found.setdefault(sounds[0].key, sounds[0])
    return {sound.spelling: sound for sound in found.values()}


def _results(sounds: dict[str, Sound], changes: Sequence[Line]) -> dict[str, Sound]:
    """The other sounds that changes of features lead to, as devoicing does from d to t."""
    own = {segment: properties(sound) for segment, sound in sounds.items()}
    others = _possible_results(sounds)
    by_properties = {has: segment for segment, has in own.items()}
    for segment, sound in others.items():
        by_properties.setdefault(properties(sound), segment)
    spare = {segment: has for has, segment in by_properties.items() if segment not in own}

    # Apply the changes to the forms' own sounds, in a chart that has the spare ones too.
    wide = full_chart(own, spare, SOURCE)
    reached: set[int] = set()
    for rule in parse_changes(changes, wide, used=len(own)):
        reached.update(*rule.results.values())
    needed = {wide.segments[result] for result in reached - {NOTHING}}
    for _, *later_twins in wide.twins:
        needed -= set(later_twins)
    return {segment: others[segment] for segment in spare if segment in needed}


def _possible_results(sounds: dict[str, Sound]) -> dict[str, Sound]:
    """Every letter, bare or with the stress and marks of any sound, and perhaps one more mark."""
    affricates = [symbols.TIE.join(pair) for pair in AFFRICATES]
    letters = [*_PLAINEST, *symbols.letters(), *affricates]
    worn = [(sound.stress, sound.marks) for sound in sounds.values()]
    dressings = dict.fromkeys([("", ""), *worn])
    combinations = itertools.product(_USUAL_MARKS, dressings, letters)
    return _sounds(stress + letter + marks + more for more, (stress, marks), letter in combinations)
