"""From a list of words in IPA to its segments, a chart for them, and an account of what was done."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa import checks
from bayesphon.phonotactics.ipa.checks import Entries
from bayesphon.phonotactics.ipa.features import MOST_CLASSES, chart_for
from bayesphon.phonotactics.ipa.sounds import BREAKS, Sound, cut, properties

_RARE_SHARE = 1 / 500  # of the words; and a segment in only one or two is rare in all but a tiny list
_FEW_WORDS = 2
_TINY_LIST = 50
_EXAMPLES = 3
_LISTED = 10
_MOSTLY_IPA = 0.95
AFFRICATES = ("tʃ", "dʒ", "ts", "dz", "tɕ", "dʑ", "ʈʂ", "tʂ", "pf", "tɬ")


class Inventory(NamedTuple):
    """`words` has each entry with spaces between the chart's segments."""

    chart: Chart
    words: list[str]
    segments: pd.DataFrame
    notes: list[str]


def take_inventory(entries: Entries, *, lenient: bool = False, most_classes: int = MOST_CLASSES) -> Inventory:
    """If `lenient`, a few symbols that are not IPA get rows in the chart, to be filled in."""
    limits.check_limit(entries.source, "words", len(entries.words), limits.WORDS, "List each word once, with a count.")
    spaced = checks.is_spaced(entries)
    words = [cut(word, spaced=spaced) for word in entries.words]
    for index in (index for index, word in enumerate(words) if not word):
        raise InputError(f"{entries.place(index)}: the word has no segments. Correct it, or remove it.")
    tokens = Counter(itertools.chain.from_iterable(words))
    variants: dict[tuple, list[Sound]] = {}
    for sound, _ in sorted(tokens.items(), key=lambda item: (-item[1], item[0])):
        variants.setdefault(sound.key, []).append(sound)
    spelling = {sound: variants[sound.key][0].spelling for sound in tokens}
    found_in: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        for segment in {spelling[sound] for sound in word}:
            found_in.setdefault(segment, []).append(index)

    usual = sorted((sounds[0] for sounds in variants.values()), key=chart_order)
    sounds = {sound.spelling: properties(sound) for sound in usual}
    unknown = {segment: found_in[segment] for segment, has in sounds.items() if not has}
    _check_known(entries, unknown, lenient)
    checks.refuse_spelling(entries)
    checks.refuse_mixed_stress(entries, words)
    if len(sounds) < 2:
        raise InputError(f"{entries.source}: has only the segment {listing(sounds)}. A chart needs two or more.")
    limits.check_limit(entries.source, "segments", len(sounds), limits.SEGMENTS, "Use a broader transcription.")

    chart = chart_for(sounds, f"the chart for {entries.source}", most_classes)
    table = _segment_table(entries, {segment: found_in[segment] for segment in sounds}, set(unknown))
    notes = [*_remarks(table), *_merges(variants), *_conventions(entries, words, spaced)]
    return Inventory(chart, [" ".join(spelling[sound] for sound in word) for word in words], table, notes)


def _check_known(entries: Entries, unknown: dict[str, list[int]], lenient: bool) -> None:
    if not unknown:
        return
    few = len(set().union(*unknown.values())) <= (1 - _MOSTLY_IPA) * len(entries.words)
    if not (few and lenient):
        keeping = "To keep these symbols, give them features in the chart that `bayesphon chart` writes."
        raise checks.not_ipa(entries, unknown, keeping if few else "")


def chart_order(sound: Sound) -> tuple:
    """Stops, fricatives, nasals, approximants and vowels, each from front to back."""
    has = properties(sound)
    manner = [name in has for name in ("tone", "syllabic", "sonorant", "continuant")]
    place = [name not in has for name in ("consonantal", "labial", "anterior", "coronal", "dorsal", "high")]
    return (not has, *manner, *place, "low" in has, "back" in has, "strident" in has, "voice" in has, sound.key)


def _segment_table(entries: Entries, found_in: dict[str, list[int]], unknown: set[str]) -> pd.DataFrame:
    counts = np.array(list(map(len, found_in.values())))
    total = len(entries.words)
    rare = counts <= max(_RARE_SHARE * total, _FEW_WORDS * (total > _TINY_LIST))
    return pd.DataFrame(
        {
            "segment": list(found_in),
            "words": counts,
            "remark": np.select([[segment in unknown for segment in found_in], rare], ["not IPA", "rare"], ""),
            "examples": ["; ".join(entries.words[i] for i in words[:_EXAMPLES]) for words in found_in.values()],
        }
    )


def _remarks(table: pd.DataFrame) -> list[str]:
    openings = {
        "not IPA": "These symbols are not IPA, so give them their features in features.txt",
        "rare": "These segments are rare, and are kept; check that they are no slips",
    }
    said = []
    for remark, opening in openings.items():
        rows = table[table["remark"] == remark].sort_values("words", kind="stable")
        shown = [f"{row.segment} ({counted(row.words, 'word')}: {row.examples})" for row in rows[:_LISTED].itertuples()]
        rest = f", and {len(rows) - _LISTED} more in segments.csv" if len(rows) > _LISTED else ""
        if shown:
            said.append(f"{opening}: {', '.join(shown)}{rest}.")
    return said


def _merges(variants: dict[tuple, list[Sound]]) -> list[str]:
    spellings = (list(dict.fromkeys(sound.spelling for sound in sounds)) for sounds in variants.values())
    merged = [f"{listing(others)} as '{usual}'" for usual, *others in spellings if others]
    return [f"Some segments are spelled in several ways, and were read as one: {'; '.join(merged)}."] if merged else []


def _conventions(entries: Entries, words: list[list[Sound]], spaced: bool) -> list[str]:
    said = []
    if broken := [i for i, word in enumerate(entries.words) if re.search(f"[{re.escape(BREAKS)}]", word)]:
        said.append(
            f"Breaks between syllables or morphemes are not segments. They were left out of "
            f"{counted(len(broken), 'word')}, such as {entries.shown(broken[0])}."
        )
    if any(sound.stress for word in words for sound in word):
        said.append("A stress mark belongs to the vowel after it. Vowels with none are unstressed, in short words too.")
    return said if spaced else said + untied_sentences([sound.letters for sound in word] for word in words)


def untied_sentences(words: Iterable[Sequence[str]]) -> list[str]:
    """For words that were typed without spaces, a warning about what may have been meant as affricates."""
    pairs = {first + second for word in words for first, second in itertools.pairwise(word)}
    if not (untied := [pair for pair in AFFRICATES if pair in pairs]):
        return []
    return [
        f"Letters with no tie bar, such as {listing(untied)}, were read as two segments. For an affricate write "
        "t͡ʃ, or put spaces between all segments."
    ]
