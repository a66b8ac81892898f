"""From words in IPA to their segments, a chart for them, and an account of what was done."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.ipa import checks
from bayesphon.phonotactics.ipa.checks import Entries
from bayesphon.phonotactics.ipa.features import MOST_CLASSES, chart_for
from bayesphon.phonotactics.ipa.sounds import BREAKS, Sound, SoundKey, cut, properties

_RARE_SHARE = 1 / 500  # a segment is rare if it is in no more than this share of the words;
_FEW_WORDS = 2  # or in no more than this many,
_TINY_LIST = 50  # unless there are only this many in all
_EXAMPLES = 3  # words that are shown for a segment
_LISTED = 10  # segments that a note names
_MOSTLY_IPA = 0.95  # the share of words that must be IPA, if other symbols are to be kept
_MANNER_ORDER = ("tone", "syllabic", "sonorant", "continuant")  # sounds that lack these come first
_PLACE_ORDER = ("consonantal", "labial", "anterior", "coronal", "dorsal", "high")  # and these, last
_DETAIL_ORDER = ("low", "back", "strident", "voice")  # and these, first
_BREAK = re.compile(f"[{re.escape(BREAKS)}]")
AFFRICATES = ("tʃ", "dʒ", "ts", "dz", "tɕ", "dʑ", "ʈʂ", "tʂ", "pf", "tɬ")
PANPHON = "Features were assigned to IPA symbols from PanPhon's table (Mortensen et al. 2016)."


class Inventory(NamedTuple):
    """What was made of a list of words."""

    chart: Chart
    words: list[str]  # each entry, with spaces between the chart's segments
    segments: pd.DataFrame  # each `segment`, in how many `words` it is, a `remark` and `examples`
    notes: list[str]


def take_inventory(
    entries: Entries, *, lenient: bool = False, most_classes: int = MOST_CLASSES
) -> Inventory:
    """If `lenient`, a few symbols that are not IPA get rows in the chart, to be filled in."""
    source = entries.source
    remedy = "List each word once, with a count."
    limits.check_limit(source, "words", len(entries.words), limits.WORDS, remedy)
    spaced = checks.is_spaced(entries)
    words = [cut(word, spaced=spaced) for word in entries.words]
    if not all(words):
        place = entries.place(words.index([]))
        raise InputError(f"{place}: the word has no segments. Correct it, or remove it.")

    variants = _variants(words)
    spelling: dict[Sound, str] = {}  # each sound is spelled as its commonest variant
    for same in variants.values():
        spelling |= dict.fromkeys(same, same[0].spelling)
    found_in = _words_with_each(words, spelling)
    usual = sorted((same[0] for same in variants.values()), key=chart_order)
    sounds = {sound.spelling: properties(sound) for sound in usual}

    unknown = {segment: found_in[segment] for segment, has in sounds.items() if not has}
    _check_known(entries, unknown, lenient)
    checks.refuse_spelling(entries)
    checks.refuse_mixed_stress(entries, words)
    _check_size(sounds, source)

    chart = chart_for(sounds, f"the chart for {source}", most_classes)
    in_chart_order = {segment: found_in[segment] for segment in sounds}
    table = _segment_table(entries, in_chart_order, set(unknown))
    notes = _remarks(table) + _merges(variants) + _conventions(entries, words, spaced)
    respelled = [" ".join(spelling[sound] for sound in word) for word in words]
    return Inventory(chart, respelled, table, notes)


def _variants(words: list[list[Sound]]) -> dict[SoundKey, list[Sound]]:
    """The ways in which each sound is typed, the commonest first."""
    tokens = Counter(itertools.chain.from_iterable(words))
    variants: dict[SoundKey, list[Sound]] = {}
    for sound in sorted(tokens, key=lambda sound: (-tokens[sound], sound)):
        variants.setdefault(sound.key, []).append(sound)
    return variants


def _words_with_each(words: list[list[Sound]], spelling: dict[Sound, str]) -> dict[str, list[int]]:
    """For each segment, the positions of the words that have it."""
    found_in: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        for segment in {spelling[sound] for sound in word}:
            found_in.setdefault(segment, []).append(index)
    return found_in


def _check_size(segments: Collection[str], source: str) -> None:
    if len(segments) < 2:
        raise InputError(
            f"{source}: has only the segment {listing(segments)}. A chart needs two or more."
        )
    remedy = "Use a broader transcription."
    limits.check_limit(source, "segments", len(segments), limits.SEGMENTS, remedy)


def _check_known(entries: Entries, unknown: dict[str, list[int]], lenient: bool) -> None:
    if not unknown:
        return
    affected = len(set().union(*unknown.values()))
    if affected > (1 - _MOSTLY_IPA) * len(entries.words):
        raise checks.not_ipa(entries, unknown, remedy="")
    if not lenient:
        remedy = (
            "To keep these symbols, give them features in the chart that `bayesphon chart` writes."
        )
        raise checks.not_ipa(entries, unknown, remedy)


def chart_order(sound: Sound) -> tuple:
    """Stops, fricatives, nasals, approximants and vowels, each from front to back."""
    has = properties(sound)
    is_unknown = not has
    manner = [name in has for name in _MANNER_ORDER]
    place = [name not in has for name in _PLACE_ORDER]
    details = [name in has for name in _DETAIL_ORDER]
    return (is_unknown, *manner, *place, *details, sound.key)


def _segment_table(
    entries: Entries, found_in: dict[str, list[int]], unknown: set[str]
) -> pd.DataFrame:
    counts = np.array([len(words) for words in found_in.values()])
    total = len(entries.words)
    few_words = _FEW_WORDS if total > _TINY_LIST else 0
    is_rare = counts <= max(_RARE_SHARE * total, few_words)
    is_unknown = [segment in unknown for segment in found_in]
    examples = []
    for words in found_in.values():
        examples.append("; ".join(entries.words[i] for i in words[:_EXAMPLES]))
    return pd.DataFrame(
        {
            "segment": list(found_in),
            "words": counts,
            "remark": np.select([is_unknown, is_rare], ["not IPA", "rare"], ""),
            "examples": examples,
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
        if rows.empty:
            continue
        shown = [
            f"{row.segment} ({counted(row.words, 'word')}: {row.examples})"
            for row in rows[:_LISTED].itertuples()
        ]
        left_out = len(rows) - len(shown)
        rest = f", and {left_out} more in segments.csv" if left_out else ""
        said.append(f"{opening}: {', '.join(shown)}{rest}.")
    return said


def _merges(variants: dict[SoundKey, list[Sound]]) -> list[str]:
    merged = []
    for same in variants.values():
        usual, *others = dict.fromkeys(sound.spelling for sound in same)
        if others:
            merged.append(f"{listing(others)} as '{usual}'")
    if not merged:
        return []
    merges = "; ".join(merged)
    return [f"Some segments are spelled in several ways, and were read as one: {merges}."]


def _conventions(entries: Entries, words: list[list[Sound]], spaced: bool) -> list[str]:
    said = []
    broken = [i for i, word in enumerate(entries.words) if _BREAK.search(word)]
    if broken:
        said.append(
            "Breaks between syllables or morphemes are not segments. They were left out of "
            f"{counted(len(broken), 'word')}, such as {entries.shown(broken[0])}."
        )
    if any(sound.stress for sound in itertools.chain.from_iterable(words)):
        said.append(
            "A stress mark belongs to the vowel after it. Vowels with none are unstressed, in "
            "short words too."
        )
    if not spaced:
        said += untied_sentences([sound.letters for sound in word] for word in words)
    return said


def untied_sentences(words: Iterable[Sequence[str]]) -> list[str]:
    """For words typed without spaces, a warning about what may have been meant as affricates."""
    pairs: set[str] = set()
    for word in words:
        pairs.update(first + second for first, second in itertools.pairwise(word))
    untied = [pair for pair in AFFRICATES if pair in pairs]
    if not untied:
        return []
    return [
        f"Letters with no tie bar, such as {listing(untied)}, were read as two segments. For an "
        "affricate write t͡ʃ, or put spaces between all segments."
    ]
