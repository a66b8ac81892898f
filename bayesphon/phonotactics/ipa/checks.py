"""Refusing words that are not IPA, or not all transcribed in one way."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from bayesphon.errors import InputError, counted, listing
from bayesphon.files.likeness import code_points
from bayesphon.phonotactics.ipa.sounds import Sound, cut, properties

_DETAILED = 12  # symbols that get a line of their own
_LISTED = 200  # and those after them that are only named
_EXAMPLES = 3  # words that are shown
_OWN_CHART = "For another alphabet, give its feature chart with --features."
_DIGRAPHS = re.compile("ch|sh|th|ck|qu|ph|wh|gh|cc|sch|ce|ci")
# In ordinary spelling, over this share of the words in plain letters have such digraphs,
_SPELLED_SHARE = 0.1
_LEAST_DIGRAPHS = 4  # of at least this many kinds
_MOST_UNMARKED = 1 / 4  # words of several syllables with no stress, for each word that has one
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
        """A word, and where it is in the source."""
        where = self.place(index).removeprefix(self.source).strip(", ")
        return f"'{self.words[index]}' ({where})"

    def examples(self, indices: Sequence[int]) -> str:
        """The first few of these words."""
        return ", ".join(map(self.shown, indices[:_EXAMPLES]))


def is_spaced(entries: Entries) -> bool:
    """Whether spaces stand between the words' segments. It must be so in all of them or in none."""
    stretches = [len(word.split()) for word in entries.words]
    spaced = [i for i, count in enumerate(stretches) if count > 1]
    if not spaced:
        return False
    single = [i for i, count in enumerate(stretches) if count == 1]
    solid = [i for i in single if _is_several_sounds(entries.words[i])]
    if solid:
        raise InputError(
            f"{entries.source}: mixes two ways of writing words. It has "
            f"{counted(len(spaced), 'word')} with spaces, such as {entries.examples(spaced)}, "
            f"and {len(solid):,} without, such as {entries.examples(solid)}. Put one word on a "
            "line, with spaces between all its segments or between none."
        )
    return True


def _is_several_sounds(word: str) -> bool:
    """Whether it is IPA when cut apart, and not as one sound."""
    apart = cut(word, spaced=False)
    if len(apart) < 2 or not all(map(properties, apart)):
        return False
    together = cut(word, spaced=True)[0]
    return not properties(together)


def refuse_spelling(entries: Entries) -> None:
    """Refuse ordinary spelling.

    Every lower-case Latin letter is also IPA, but spelling gives itself away by digraphs such as ch
    and qu.
    """
    joined = ["".join(word.split()) for word in entries.words]
    plain = [i for i, word in enumerate(joined) if word.isascii()]
    spelled = [i for i in plain if _DIGRAPHS.search(joined[i])]
    in_plain = _digraphs(joined[i] for i in spelled)
    # A digraph that also stands beside IPA's own letters may well be IPA.
    elsewhere = _digraphs(word for word in joined if not word.isascii())
    telling = in_plain - elsewhere
    has_c = any("c" in digraph for digraph in telling)
    are_common = len(spelled) > _SPELLED_SHARE * len(plain)
    if has_c and len(telling) >= _LEAST_DIGRAPHS and are_common:
        shown = listing(sorted(telling), _LEAST_DIGRAPHS)
        raise InputError(
            f"{entries.source}: {counted(len(spelled), 'word')}, such as "
            f"{entries.examples(spelled)}, seem to be in ordinary spelling, with {shown}. Write "
            f"them in IPA, as in ʃ ɪ p or ʃɪp. {_OWN_CHART}"
        )


def _digraphs(words: Iterable[str]) -> set[str]:
    found = set()
    for word in words:
        found.update(_DIGRAPHS.findall(word))
    return found


def refuse_mixed_stress(entries: Entries, words: Sequence[Sequence[Sound]]) -> None:
    """A language may have some words with no stress, but not most of its long ones."""
    stressed = [i for i, word in enumerate(words) if any(sound.stress for sound in word)]
    if not stressed:
        return
    nuclei = map(_count_nuclei, words)
    marked = set(stressed)
    unmarked = [i for i, count in enumerate(nuclei) if count > 1 and i not in marked]
    if len(unmarked) > _MOST_UNMARKED * len(stressed):
        raise InputError(
            f"{entries.source}: mixes two ways of transcribing. Stress is marked in "
            f"{counted(len(stressed), 'word')}, such as {entries.examples(stressed)}, but not in "
            f"{len(unmarked):,} of several syllables, such as {entries.examples(unmarked)}. Mark "
            "it in all, or remove ˈ and ˌ."
        )


def _count_nuclei(word: Sequence[Sound]) -> int:
    return sum("syllabic" in properties(sound) for sound in word)


def not_ipa(entries: Entries, unknown: dict[str, list[int]], remedy: str) -> InputError:
    """The error for symbols that are not IPA. `unknown` has the words in which each stands."""
    affected = len(set().union(*unknown.values()))
    commonest = sorted(unknown, key=lambda symbol: -len(unknown[symbol]))
    total = counted(len(entries.words), "word")
    lines = [f"{entries.source}: {affected:,} of {total} cannot be read as IPA."]
    for symbol in commonest[:_DETAILED]:
        words = unknown[symbol]
        where = f"in {counted(len(words), 'word')}: {entries.examples(words)}"
        line = f"  '{symbol}' ({code_points(symbol)}), {where}. {_hint(symbol)}"
        lines.append(line.rstrip())
    if rest := commonest[_DETAILED:]:
        lines.append(f"  Also: {listing(rest, _LISTED)}.")
    advice = f"Write IPA, as in t͡ʃʼ a ŋ ɡ iː or ˈt͡ʃʼaŋɡiː. {remedy} {_OWN_CHART}"
    lines.append(advice.replace("  ", " "))  # where there is no remedy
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
