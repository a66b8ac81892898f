"""Cutting IPA into sounds: letters, with the marks and the stress that belong to them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from bayesphon.phonotactics.ipa import symbols
from bayesphon.phonotactics.ipa.symbols import (
    MARKS,
    PRENASALS,
    STRESSES,
    TIE,
    TONE_LETTERS,
    Properties,
)

BREAKS = ".-‿·"  # between syllables or morphemes
_BRACKETS = "/[]"
_PLACES = frozenset({"labial", "coronal", "dorsal"})
_LONGEST = 3  # letters in one sound
_TIE_BELOW = "\u035c"
_TILDE = "\u0303"
_GLIDE = re.compile("(.)\u032f")  # a letter that is marked as not syllabic
_BREAK = re.compile(f"[{re.escape(BREAKS)}]")
_COMBINING = range(0x300, 0x370)  # Unicode's block of combining diacritical marks


class SoundKey(NamedTuple):
    """A sound, however it was typed."""

    letters: str
    marks: str  # sorted
    stress: str


class Sound(NamedTuple):
    """Two sounds are the same, however they were typed, if their `key`s are."""

    typed: str  # without its stress mark
    letters: str  # in their usual spelling, with no tie bar
    marks: str
    stress: str = ""

    @property
    def key(self) -> SoundKey:
        return SoundKey(self.letters, "".join(sorted(self.marks)), self.stress)

    @property
    def spelling(self) -> str:
        return unicodedata.normalize("NFC", self.stress + self.typed)


def cut(word: str, *, spaced: bool) -> list[Sound]:
    """A word's sounds. If it is `spaced`, each stretch between spaces is one.

    Stress goes to the next nucleus.
    """
    sounds: list[Sound] = []
    stress = ""  # a mark that is waiting for its nucleus
    for token in word.strip().strip(_BRACKETS).split():
        for sound in _token(token, spaced):
            stress = sound.stress or stress
            if not sound.letters and sound.marks and sounds:  # marks that stand alone
                sounds[-1] = _joined([sounds[-1], sound])
            elif stress and "syllabic" in properties(sound):
                sounds.append(sound._replace(stress=stress))
                stress = ""
            elif sound.typed:
                sounds.append(sound._replace(stress="") if sound.stress else sound)
    if stress:  # with no nucleus after it, the mark is left as a sound that is not IPA
        sounds.append(Sound(typed=stress, letters=stress, marks=""))
    return sounds


def reads_as_ipa(word: str) -> bool:
    sounds = cut(word, spaced=len(word.split()) > 1)
    return bool(sounds) and all(map(properties, sounds))


def has_ipa_letters(word: str) -> bool:
    """Whether a word is between slashes, or has anything from Unicode's blocks for IPA."""
    return bool(re.search("^[/[]|[\u0250-\u02ff\u0361ŋθ]", word))


def segmenter(segments: Collection[str]) -> Callable[[str], list[str]]:
    """A function that cuts a word into these segments, however it spells them.

    What is none of them stays as typed. Letters with no tie bar are joined if the segment is
    spelled so, or if they are not all segments themselves.
    """
    known = set(segments)
    by_key = _by_key(segments)
    clusters = [re.escape(key.letters) for key in by_key if len(key.letters) > 1]
    cluster = re.compile("|".join(clusters) or "(?!)")  # (?!) matches nothing
    # The segments that have no marks, stress or tie bar.
    bare = {segment for key, segment in by_key.items() if _respelled(segment) == key.letters}

    @lru_cache(maxsize=10_000)
    def name(sound: Sound) -> str:
        return by_key.get(sound.key, sound.spelling)

    @lru_cache(maxsize=100_000)
    def belong_together(*sounds: Sound) -> bool:
        segment = by_key.get(_joined(sounds).key)
        if segment is None:
            return False
        if TIE not in _respelled(segment):
            return True
        return not all(sound.key in by_key for sound in sounds)

    def by_longest_match(sounds: Sequence[Sound]) -> list[str]:
        found = []
        while sounds:
            size = min(len(sounds), _LONGEST)
            while size > 1 and not belong_together(*sounds[:size]):
                size -= 1
            found.append(name(_joined(sounds[:size])))
            sounds = sounds[size:]
        return found

    def split(word: str) -> list[str]:
        tokens = word.split()
        # Two short cuts: for a word that is spelled as the chart is, or has a letter for a segment.
        if known.issuperset(tokens):
            return tokens
        if bare.issuperset(word) and not cluster.search(_respelled(word)):
            return list(word)
        if len(tokens) == 1:
            return by_longest_match(cut(word, spaced=False))
        return list(map(name, cut(word, spaced=True)))

    return split


def _by_key(segments: Collection[str]) -> dict[SoundKey, str]:
    """The segments that are one sound each."""
    by_key = {}
    for segment in segments:
        sounds = cut(segment, spaced=True)
        if len(sounds) == 1:
            by_key[sounds[0].key] = segment
    return by_key


def _respelled(text: str) -> str:
    """With each symbol typed in its usual way."""
    return text.translate(symbols.SPELLINGS)


@lru_cache(maxsize=10_000)
def properties(sound: Sound) -> Properties:
    """What a sound's letters, marks and stress make it. What is not IPA has none at all."""
    if not sound.letters:
        return frozenset()
    if all(letter in TONE_LETTERS for letter in sound.letters):
        return frozenset({"tone"})
    if not all(letter in symbols.letters() for letter in sound.letters):
        return frozenset()
    bare = _together(sound)
    if not bare or _respelled(sound.typed).startswith("ʼ"):
        return frozenset()
    marked = symbols.changed(bare, [MARKS[mark] for mark in sound.marks])
    if "syllabic" in bare and "diphthong" in bare:
        marked |= {"syllabic"}  # a mark that says otherwise is only its glide's
    if not _fits(bare, marked, sound.marks):
        return frozenset()
    return marked | STRESSES.get(sound.stress, frozenset())


def _fits(bare: Properties, marked: Properties, marks: str) -> bool:
    """Not for ñ, š or an apostrophe on a vowel, which belong to other alphabets."""
    tilde_on_nasal = _TILDE in marks and "nasal" in bare
    has_tone = any(mark in symbols.TONE_MARKS for mark in marks)
    tone_on_obstruent = has_tone and "sonorant" not in marked
    apostrophe_on_vowel = "ʼ" in marks and "syllabic" in bare
    return not (tilde_on_nasal or tone_on_obstruent or apostrophe_on_vowel)


def _together(sound: Sound) -> Properties:
    """The properties of a sound's letters.

    They may be one letter, a diphthong, an affricate, a click, or a complex stop.
    """
    parts = [symbols.letters()[letter] for letter in sound.letters]
    if len(parts) == 1:
        return parts[0]
    if len(parts) > _LONGEST:
        return frozenset()
    if not any("consonantal" in part for part in parts):
        return _diphthong(sound, parts)
    first, second, *_ = parts
    if "nasal" in first and "sonorant" not in second:
        after_nasal = _together(sound._replace(letters=sound.letters[1:]))
        return after_nasal | {"part_nasal"} if after_nasal else frozenset()
    if len(parts) == 2 and all("consonantal" in part for part in parts):
        return _two_consonants(sound, first, second)
    return frozenset()


def _diphthong(sound: Sound, parts: list[Properties]) -> Properties:
    """The properties of the first nucleus, with those of the shape that the glides give it."""
    typed = _respelled(unicodedata.normalize("NFD", sound.typed))
    glides = set(_GLIDE.findall(typed))
    nuclei = [
        i for i, part in enumerate(parts) if "syllabic" in part and sound.letters[i] not in glides
    ]
    if not nuclei:
        return frozenset()
    if len(set(sound.letters)) == 1:
        return parts[0] | {"long"}
    nucleus = nuclei[0]
    others = [part for i, part in enumerate(parts) if i != nucleus]
    last_glide = others[-1]
    shape = {f"{name}_glide" for name in ("high", "back", "round") if name in last_glide}
    if nucleus > 0:
        shape.add("onglide")
    return parts[nucleus] | {"diphthong"} | shape


def _two_consonants(sound: Sound, first: Properties, last: Properties) -> Properties:
    """As a geminate, a click, an affricate, or a consonant with two places."""
    if sound.letters[0] == sound.letters[1]:
        return first | {"long"}
    accompaniments = {"voice", "nasal", "uvular"}
    if "click" in first:
        return first | (last & accompaniments)
    if "click" in last:
        return last | (first & accompaniments)

    begins_as_stop = first.isdisjoint({"continuant", "sonorant", "glottal"})
    ends_as_fricative = "continuant" in last and last.isdisjoint({"sonorant", "glottal"})
    if begins_as_stop and ends_as_fricative:
        return (last - {"continuant"}) | {"delayed_release"}

    either = first | last
    first_place = first & _PLACES
    has_two_closures = "continuant" not in either and first_place != (last & _PLACES)
    if (has_two_closures and "labial" in either) or TIE in _respelled(sound.typed):
        return last | first_place
    return frozenset()


@lru_cache(maxsize=10_000)
def _token(token: str, spaced: bool) -> tuple[Sound, ...]:
    """The sounds in a stretch with no spaces."""
    # Marks are taken off their letters, but ç is a letter in its own right.
    text = unicodedata.normalize("NFD", token).replace("c\u0327", "ç")
    sounds: list[Sound] = []
    for part in _BREAK.split(text):
        sounds += map(_sound, _pattern().findall(part))
    if spaced and sounds:
        return (_joined(sounds),)
    return tuple(sounds)


@lru_cache(maxsize=10_000)
def _sound(typed: str) -> Sound:
    if typed in STRESSES:
        return Sound("", "", "", stress=typed)
    plain = _respelled(typed).replace(TIE, "")
    letters = "".join(character for character in plain if character not in MARKS)
    marks = "".join(character for character in plain if character in MARKS)
    return Sound(typed, letters, marks)


def _joined(sounds: Sequence[Sound]) -> Sound:
    """Several sounds as one, with the first stress that any has."""
    by_field = zip(*sounds, strict=True)
    typed, letters, marks, stresses = map("".join, by_field)
    return Sound(typed, letters, marks, stresses[:1])


@cache
def _pattern() -> re.Pattern[str]:
    """A run of tone letters, a stress mark, tied letters with their marks, or marks alone."""
    ties = TIE + _TIE_BELOW
    other_spellings = [chr(code) for code, meaning in symbols.SPELLINGS.items() if meaning in MARKS]
    combining = [mark for mark in map(chr, _COMBINING) if mark not in ties]
    marks = re.escape("".join([*MARKS, *other_spellings, *combining]))
    obstruents = "".join(one for one, has in symbols.letters().items() if "sonorant" not in has)
    obstruents += "gʧʤʦʣ"  # other ways of typing some

    letter = f"[^{marks}{TONE_LETTERS}ˈˌ]"
    # A raised nasal before an obstruent belongs to that, and not to the letter before.
    marks_after = f"(?:(?![{PRENASALS}][{obstruents}])[{marks}])*"
    tied_letter = f"[{ties}]{marks_after}{letter}{marks_after}"
    sound = f"[{marks}]*{letter}{marks_after}(?:{tied_letter})*"
    return re.compile(f"[{TONE_LETTERS}]+|[ˈˌ]|{sound}|[{marks}]+")
