"""A chart for forms in IPA, with the segments that their definitions and changes name or lead to."""

import re
from collections.abc import Iterable, Sequence

from bayesphon import limits
from bayesphon.forms.changes import Line, parse_changes
from bayesphon.forms.definitions import Definition, written_parts
from bayesphon.forms.steps import NOTHING
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa import symbols
from bayesphon.phonotactics.ipa.features import full_chart
from bayesphon.phonotactics.ipa.inventory import AFFRICATES, chart_order
from bayesphon.phonotactics.ipa.sounds import Sound, cut, properties, segmenter

SOURCE = "the chart from IPA"
_USUAL_MARKS = ("", "ː", "ʰ", "ʼ", "ʲ", "ʷ", "\u0303", "\u0325", "\u0329")
_PLAINEST = "iueoaəɛɔ"  # of letters with the same features, these are taken first


def chart_from_ipa(forms: Sequence[str], definitions: Sequence[Definition], changes: Sequence[Line]) -> Chart:
    """What is not IPA is left out, to be refused where it is written."""
    singles = [token for form in forms if len(tokens := form.split()) > 1 for token in tokens]
    sequences = []
    for definition in definitions:
        if definition.function is None:
            own_singles, own_sequences = written_parts(definition.text)
            singles += own_singles
            sequences += own_sequences
    for line in changes:
        singles += [line.before, line.after]
        sequences += (line.context or "").split("_")
    runs = [re.sub(r"\[.*?\]|#", " ", sequence).split() for sequence in sequences]
    singles += [token for run in runs if len(run) > 1 for token in run if token in AFFRICATES]

    sounds = _sounds(text for text in singles if "[" not in text)
    split = segmenter(list(sounds))
    solid = [*(form for form in forms if len(form.split()) == 1), *(token for run in runs for token in run)]
    found = dict.fromkeys(sounds)
    for text in solid:
        if not found.keys() >= set(text):
            found |= dict.fromkeys(split(text))
    sounds = _sounds(found)
    limits.check_limit("The forms", "segments", len(sounds), limits.SEGMENTS, "Use a broader transcription.")
    if any(line.after.startswith("[") for line in changes):
        sounds |= _results(sounds, changes)
    ordered = sorted(sounds, key=lambda segment: chart_order(sounds[segment]))
    return full_chart({segment: properties(sounds[segment]) for segment in ordered}, {}, SOURCE)


def _sounds(texts: Iterable[str]) -> dict[str, Sound]:
    """The texts that are one sound of IPA each, under the first spelling of each."""
    found: dict[tuple, Sound] = {}
    for text in dict.fromkeys(texts):
        if len(sounds := cut(text, spaced=True)) == 1 and properties(sounds[0]):
            found.setdefault(sounds[0].key, sounds[0])
    return {sound.spelling: sound for sound in found.values()}


def _results(sounds: dict[str, Sound], changes: Sequence[Line]) -> dict[str, Sound]:
    """The other sounds that changes of features lead to, as devoicing does from d to t."""
    letters = [*_PLAINEST, *symbols.letters(), *(symbols.TIE.join(pair) for pair in AFFRICATES)]
    dressings = dict.fromkeys([("", ""), *((sound.stress, sound.marks) for sound in sounds.values())])
    texts = (
        stress + letter + marks + more for more in _USUAL_MARKS for stress, marks in dressings for letter in letters
    )
    own = {segment: properties(sound) for segment, sound in sounds.items()}
    others = _sounds(texts)
    by_properties = {has: segment for segment, has in own.items()}
    for segment, sound in others.items():
        by_properties.setdefault(properties(sound), segment)
    spare = {segment: has for has, segment in by_properties.items() if segment not in own}
    wide = full_chart(own, spare, SOURCE)
    rules = parse_changes([line for line in changes if line.after.startswith("[")], wide, len(own))
    reached = {result for rule in rules for results in rule.results.values() for result in results} - {NOTHING}
    needed = {wide.segments[result] for result in reached} - {twin for twins in wide.twins for twin in twins[1:]}
    return {segment: others[segment] for segment in spare if segment in needed}
