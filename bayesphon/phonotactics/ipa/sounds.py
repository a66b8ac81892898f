"""Cutting IPA into sounds: letters, with the marks and the stress that belong to them."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from bayesphon.phonotactics.ipa import symbols
from bayesphon.phonotactics.ipa.symbols import MARKS, PRENASALS, STRESSES, TIE, TONE_LETTERS, Properties

BREAKS = ".-‿·"  # between syllables or morphemes
_BRACKETS = "/[]"
_PLACES = frozenset({"labial", "coronal", "dorsal"})
_LONGEST = 3  # letters in one sound


class Sound(NamedTuple):
    """Two sounds are the same, however they were typed, if their `key`s are."""

    typed: str
    letters: str
    marks: str
    stress: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.letters, "".join(sorted(self.marks)), self.stress

    @property
    def spelling(self) -> str:
        return unicodedata.normalize("NFC", self.stress + self.typed)


def cut(word: str, *, spaced: bool) -> list[Sound]:
    """A word's sounds. If it is `spaced`, each stretch between spaces is one. Stress goes to the next nucleus."""
    sounds: list[Sound] = []
    stress = ""
    for token in word.strip().strip(_BRACKETS).split():
        for sound in _token(token, spaced):
            stress = sound.stress or stress
            if not sound.letters and sound.marks and sounds:
                sounds[-1] = _joined([sounds[-1], sound])
            elif stress and "syllabic" in properties(sound):
                sounds.append(sound._replace(stress=stress))
                stress = ""
            elif sound.typed:
                sounds.append(sound._replace(stress="") if sound.stress else sound)
    return [*sounds, Sound(stress, stress, "")] if stress else sounds


def reads_as_ipa(word: str) -> bool:
    sounds = cut(word, spaced=len(word.split()) > 1)
    return bool(sounds) and all(map(properties, sounds))


def has_ipa_letters(word: str) -> bool:
    """Whether a word is between slashes, or has anything from Unicode's blocks for IPA."""
    return bool(re.search("^[/[]|[\u0250-\u02ff\u0361ŋθ]", word))


def segmenter(segments: Collection[str]) -> Callable[[str], list[str]]:
    """A function that cuts a word into these segments, however it spells them. What is none of them stays as typed.

    Letters with no tie bar are joined if the segment is spelled so, or if they are not all segments themselves.
    """
    known = set(segments)
    by_key = {sounds[0].key: segment for segment in segments if len(sounds := cut(segment, spaced=True)) == 1}
    has_several = re.compile("|".join(re.escape(key[0]) for key in by_key if len(key[0]) > 1) or "(?!)")
    bare = {segment for (letters, *_), segment in by_key.items() if segment.translate(symbols.SPELLINGS) == letters}

    @lru_cache(maxsize=10_000)
    def name(sound: Sound) -> str:
        return by_key.get(sound.key, sound.spelling)

    def named(sounds: Sequence[Sound]) -> list[str]:
        found = []
        while sounds:
            size = next((n for n in range(min(len(sounds), _LONGEST), 1, -1) if belong_together(*sounds[:n])), 1)
            found.append(name(_joined(sounds[:size])))
            sounds = sounds[size:]
        return found

    @lru_cache(maxsize=100_000)
    def belong_together(*sounds: Sound) -> bool:
        segment = by_key.get(_joined(sounds).key)
        if segment is None:
            return False
        return TIE not in segment.translate(symbols.SPELLINGS) or not all(sound.key in by_key for sound in sounds)

    def split(word: str) -> list[str]:
        tokens = word.split()
        if known.issuperset(tokens):
            return tokens
        if bare.issuperset(word) and not has_several.search(word.translate(symbols.SPELLINGS)):
            return list(word)
        if len(tokens) == 1:
            return named(cut(word, spaced=False))
        return list(map(name, cut(word, spaced=True)))

    return split


@lru_cache(maxsize=10_000)
def properties(sound: Sound) -> Properties:
    """None at all for what is not IPA."""
    if sound.letters and all(letter in TONE_LETTERS for letter in sound.letters):
        return frozenset({"tone"})
    if not sound.letters or not all(letter in symbols.letters() for letter in sound.letters):
        return frozenset()
    bare = _together(sound)
    if not bare or sound.typed.translate(symbols.SPELLINGS).startswith("ʼ"):
        return frozenset()
    marked = symbols.changed(bare, [MARKS[mark] for mark in sound.marks])
    if "syllabic" in bare and "syllabic" not in marked and "diphthong" in bare:  # only its glide is not syllabic
        marked |= {"syllabic"}
    return marked | STRESSES.get(sound.stress, frozenset()) if _fits(bare, marked, sound.marks) else frozenset()


def _fits(bare: Properties, marked: Properties, marks: str) -> bool:
    """Not for ñ, š or an apostrophe on a vowel, which belong to other alphabets."""
    on_nasal = "\u0303" in marks and "nasal" in bare
    on_obstruent = "sonorant" not in marked and any(mark in symbols.TONE_MARKS for mark in marks)
    on_vowel = "ʼ" in marks and "syllabic" in bare
    return not (on_nasal or on_obstruent or on_vowel)


def _together(sound: Sound) -> Properties:
    """The properties of a sound's letters: one, a diphthong, an affricate, a click, or a complex stop."""
    parts = [symbols.letters()[letter] for letter in sound.letters]
    first, last = parts[0], parts[-1]
    if len(parts) == 1:
        return first
    if len(parts) > _LONGEST:
        return frozenset()
    if not any("consonantal" in part for part in parts):
        return _diphthong(sound, parts)
    if "nasal" in first and "sonorant" not in parts[1]:
        rest = _together(sound._replace(letters=sound.letters[1:]))
        return rest and rest | {"part_nasal"}
    if len(parts) == 2 and all("consonantal" in part for part in parts):
        return _two_consonants(sound, first, last)
    return frozenset()


def _diphthong(sound: Sound, parts: list[Properties]) -> Properties:
    typed = unicodedata.normalize("NFD", sound.typed).translate(symbols.SPELLINGS)
    glides = set(re.findall("(.)\u032f", typed))
    nuclei = [i for i, part in enumerate(parts) if "syllabic" in part and sound.letters[i] not in glides]
    if not nuclei:
        return frozenset()
    if len(set(sound.letters)) == 1:
        return parts[0] | {"long"}
    others = [part for i, part in enumerate(parts) if i != nuclei[0]]
    shape = {f"{name}_glide" for name in ("high", "back", "round") if name in others[-1]}
    return parts[nuclei[0]] | {"diphthong"} | shape | ({"onglide"} if nuclei[0] else set())


def _two_consonants(sound: Sound, first: Properties, last: Properties) -> Properties:
    if sound.letters[0] == sound.letters[1]:
        return first | {"long"}
    if "click" in first | last:
        click, other = (first, last) if "click" in first else (last, first)
        return click | other & {"voice", "nasal", "uvular"}
    is_stop = not first & {"continuant", "sonorant", "glottal"}
    if is_stop and "continuant" in last and not last & {"sonorant", "glottal"}:
        return last - {"continuant"} | {"delayed_release"}
    is_double = "continuant" not in first | last and first & _PLACES != last & _PLACES
    if (is_double and "labial" in first | last) or TIE in sound.typed.translate(symbols.SPELLINGS):
        return last | first & _PLACES
    return frozenset()


@lru_cache(maxsize=10_000)
def _token(token: str, spaced: bool) -> tuple[Sound, ...]:
    text = unicodedata.normalize("NFD", token).replace("c\u0327", "ç")
    sounds = [_sound(typed) for part in re.split(f"[{re.escape(BREAKS)}]", text) for typed in _pattern().findall(part)]
    return (_joined(sounds),) if spaced and sounds else tuple(sounds)


@lru_cache(maxsize=10_000)
def _sound(typed: str) -> Sound:
    if typed in STRESSES:
        return Sound("", "", "", typed)
    plain = typed.translate(symbols.SPELLINGS).replace(TIE, "")
    marks = "".join(character for character in plain if character in MARKS)
    return Sound(typed, "".join(character for character in plain if character not in MARKS), marks)


def _joined(sounds: Sequence[Sound]) -> Sound:
    typed, letters, marks, stress = map("".join, zip(*sounds, strict=True))
    return Sound(typed, letters, marks, stress[:1])


@cache
def _pattern() -> re.Pattern[str]:
    """A run of tone letters, a stress mark, or tied letters with their marks."""
    other_spellings = [chr(code) for code, meaning in symbols.SPELLINGS.items() if meaning in MARKS]
    combining = [chr(code) for code in itertools.chain(range(0x300, 0x35C), range(0x35D, 0x361), range(0x362, 0x370))]
    marks = re.escape("".join([*MARKS, *other_spellings, *combining]))
    stops = "".join(letter for letter, has in symbols.letters().items() if "sonorant" not in has) + "gʧʤʦʣ"
    letter = f"[^{marks}{TONE_LETTERS}ˈˌ]"
    after = f"(?:(?![{PRENASALS}][{stops}])[{marks}])*"
    tied = f"[{marks}]*{letter}{after}(?:[{TIE}\u035c]{after}{letter}{after})*"
    return re.compile(f"[{TONE_LETTERS}]+|[ˈˌ]|{tied}|[{marks}]+")
