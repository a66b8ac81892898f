"""Refusing words that are not IPA, or not all transcribed in one way."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bayesphon.errors import InputError, counted, listing
from bayesphon.files.likeness import code_points
from bayesphon.phonotactics.ipa.sounds import Sound, cut, properties

_DETAILED = 12
_LISTED = 200
_EXAMPLES = 3
_OWN_CHART = "For another alphabet, give its feature chart with --features."
_DIGRAPHS = re.compile("ch|sh|th|ck|qu|ph|wh|gh|cc|sch|ce|ci")
_SPELLED_SHARE = 0.1  # of the words in plain letters have such digraphs, if they are ordinary spelling
_LEAST_DIGRAPHS = 4
_INSTEAD = {
    "sh": "ʃ",
    "š": "ʃ",
    "zh": "ʒ",
    "ž": "ʒ",
    "ch": "t͡ʃ",
    "č": "t͡ʃ",
    "ǰ": "d͡ʒ",
    "ñ": "ɲ",
    "ny": "ɲ",
    "th": "θ or tʰ",
    "ph": "pʰ",
    "kh": "x or kʰ",
    "?": "ʔ",
    "@": "ə",
    "ı": "ɯ",
}


class Entries(NamedTuple):
    """A list's distinct words as typed. `place(i)` says where word i was found."""

    words: Sequence[str]
    place: Callable[[int], str]
    source: str

    def shown(self, index: int) -> str:
        return f"'{self.words[index]}' ({self.place(index).removeprefix(self.source).strip(', ')})"

    def examples(self, indices: Sequence[int]) -> str:
        return ", ".join(map(self.shown, indices[:_EXAMPLES]))


def is_spaced(entries: Entries) -> bool:
    """Whether spaces stand between the words' segments. It must be so in all of them or in none."""
    spaced = [i for i, word in enumerate(entries.words) if len(word.split()) > 1]
    if not spaced:
        return False
    solid = [i for i, word in enumerate(entries.words) if len(word.split()) == 1 and _is_several_sounds(word)]
    if solid:
        raise InputError(
            f"{entries.source}: mixes two ways of writing words. It has {counted(len(spaced), 'word')} with spaces, "
            f"such as {entries.examples(spaced)}, and {len(solid):,} without, such as {entries.examples(solid)}. Put "
            "one word on a line, with spaces between all its segments or between none."
        )
    return True


def _is_several_sounds(word: str) -> bool:
    apart = cut(word, spaced=False)
    return len(apart) > 1 and all(map(properties, apart)) and not properties(cut(word, spaced=True)[0])


def refuse_spelling(entries: Entries) -> None:
    """Every lower-case Latin letter is also IPA, but spelling gives itself away by digraphs such as ch and qu."""
    joined = ["".join(word.split()) for word in entries.words]
    plain = [i for i, word in enumerate(joined) if word.isascii()]
    spelled = [i for i in plain if _DIGRAPHS.search(joined[i])]
    digraphs = {digraph for i in spelled for digraph in _DIGRAPHS.findall(joined[i])}
    elsewhere = {digraph for word in joined if not word.isascii() for digraph in _DIGRAPHS.findall(word)}
    telling = digraphs - elsewhere
    has_c = any("c" in digraph for digraph in telling)
    if has_c and len(telling) >= _LEAST_DIGRAPHS and len(spelled) > _SPELLED_SHARE * len(plain):
        raise InputError(
            f"{entries.source}: {counted(len(spelled), 'word')}, such as {entries.examples(spelled)}, seem to be in "
            f"ordinary spelling, with {listing(sorted(telling), _LEAST_DIGRAPHS)}. Write them in IPA, as in ʃ ɪ p or "
            f"ʃɪp. {_OWN_CHART}"
        )


def refuse_mixed_stress(entries: Entries, words: Sequence[Sequence[Sound]]) -> None:
    """A language may have some words with no stress, but not most of its long ones."""
    stressed = [i for i, word in enumerate(words) if any(sound.stress for sound in word)]
    if not stressed:
        return
    nuclei = [sum("syllabic" in properties(sound) for sound in word) for word in words]
    marked = set(stressed)
    unmarked = [i for i, count in enumerate(nuclei) if count > 1 and i not in marked]
    if len(unmarked) > len(stressed) / 4:
        raise InputError(
            f"{entries.source}: mixes two ways of transcribing. Stress is marked in {counted(len(stressed), 'word')}, "
            f"such as {entries.examples(stressed)}, but not in {len(unmarked):,} of several syllables, such as "
            f"{entries.examples(unmarked)}. Mark it in all, or remove ˈ and ˌ."
        )


def not_ipa(entries: Entries, unknown: dict[str, list[int]], remedy: str) -> InputError:
    """`unknown` has the words in which each symbol stands."""
    affected = len(set().union(*unknown.values()))
    commonest = sorted(unknown, key=lambda symbol: -len(unknown[symbol]))
    lines = [f"{entries.source}: {affected:,} of {counted(len(entries.words), 'word')} cannot be read as IPA."]
    for symbol in commonest[:_DETAILED]:
        words = unknown[symbol]
        where = f"in {counted(len(words), 'word')}: {entries.examples(words)}"
        lines.append(f"  '{symbol}' ({code_points(symbol)}), {where}. {_hint(symbol)}".rstrip())
    if rest := commonest[_DETAILED:]:
        lines.append(f"  Also: {listing(rest, _LISTED)}.")
    lines.append(f"Write IPA, as in t͡ʃʼ a ŋ ɡ iː or ˈt͡ʃʼaŋɡiː. {remedy} {_OWN_CHART}".replace("  ", " "))
    return InputError("\n".join(lines))


def _hint(symbol: str) -> str:
    if symbol in _INSTEAD:
        return f"IPA has {_INSTEAD[symbol]}."
    if "'" in symbol or "’" in symbol:
        return "An apostrophe is read as an ejective's; for stress write ˈ."
    if symbol in "ˈˌ":
        return "No vowel follows this stress mark."
    if symbol != symbol.lower():
        return "IPA has no capitals."
    if _is_several_sounds(symbol):
        return "If that is several segments, put spaces between them; if one, a tie bar."
    return ""
