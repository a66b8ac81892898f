"""American English in ARPAbet, with stress on vowels, and consonants marked as onset or coda."""

from itertools import product

import pandas as pd

from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.read.charts import read_features
from bayesphon.phonotactics.syllables import CODA, syllabify

_STOPS = "P B T D CH JH K G"
_FRICATIVES = "F V TH DH S Z SH ZH"
_NASALS = "M N NG"
_FULL_VOWELS = "IY IH EY EH AE AA AO OW UH UW AH ER AY AW OY"
CONSONANTS = f"{_STOPS} {_FRICATIVES} HH {_NASALS} L R W Y".split()
REDUCED = ["AH", "ER", "IH", "IY", "OW", "UW"]  # the vowels that occur without any stress
VOWELS = [
    *(vowel + "1" for vowel in _FULL_VOWELS.split()),
    *(vowel + "2" for vowel in _FULL_VOWELS.split()),
    *(vowel + "0" for vowel in _FULL_VOWELS.split() if vowel in REDUCED),
]
# What `transcribe` takes, in capitals.
SPELLINGS = frozenset(
    [consonant + mark for consonant, mark in product(CONSONANTS, ("", CODA.upper()))]
    + [vowel + stress for vowel, stress in product(_FULL_VOWELS.split(), ("", "0", "1", "2"))]
)
# The native onsets. Borrowed ones such as K M would put implausible syllable breaks in words like
# "acme".
_BEFORE_R = ("P", "B", "T", "D", "K", "G", "F", "TH", "SH", "S P", "S T", "S K")
_BEFORE_L = ("P", "B", "K", "G", "F", "S", "S P", "S K")
_BEFORE_W = ("T", "D", "K", "G", "TH", "S", "HH", "S K")
_BEFORE_Y = ("P", "B", "K", "G", "F", "V", "M", "HH", "S P", "S K")
_AFTER_S = ("P", "T", "K", "M", "N")
ONSETS = frozenset(
    [consonant for consonant in CONSONANTS if consonant != "NG"]
    + [f"{first} R" for first in _BEFORE_R]
    + [f"{first} L" for first in _BEFORE_L]
    + [f"{first} W" for first in _BEFORE_W]
    + [f"{first} Y" for first in _BEFORE_Y]
    + [f"S {second}" for second in _AFTER_S]
)
# Each feature's plus and minus segments. Any other segment is unspecified. A diphthong is [+high]
# and [+round] if any part of it is, and takes its backness from where it ends.
_FEATURES = {
    "syllabic": (_FULL_VOWELS, " ".join(CONSONANTS)),
    "consonantal": (f"{_STOPS} {_FRICATIVES} {_NASALS} L", "HH R W Y"),
    "sonorant": (f"{_NASALS} L R W Y", f"{_STOPS} {_FRICATIVES} HH"),
    "continuant": (_FRICATIVES, _STOPS),
    "nasal": (_NASALS, ""),
    "voice": ("B D JH G V DH Z ZH", "P T CH K F TH S SH HH"),
    "labial": ("P B F V M W", ""),
    "coronal": ("T D CH JH TH DH S Z SH ZH N L R", ""),
    "anterior": ("T D TH DH S Z N L", "CH JH SH ZH R"),
    "strident": ("CH JH S Z SH ZH", "TH DH"),
    "lateral": ("L", ""),
    "dorsal": ("K G NG", ""),
    "high": ("IY IH UW UH AY AW OY W Y", "EY EH AE AA AO OW AH ER"),
    "low": ("AE AA AO AY AW", "IY IH EY EH OW UH UW AH ER OY"),
    "back": ("AA AO OW UH UW AH ER AW W", "IY IH EY EH AE AY OY Y"),
    "round": ("AO OW UH UW AW OY W", "IY IH EY EH AE AA AH ER AY"),
    "tense": ("IY EY AA AO OW UW ER AY AW OY", "IH EH AE UH AH"),
    "diphthong": ("AY AW OY", "IY IH EY EH AE AA AO OW UH UW AH ER"),
    "rhotic": ("R ER", ""),
}
_STRESS_FEATURES = {
    "1": {"stress": "+", "main": "+"},
    "2": {"stress": "+", "main": "-"},
    "0": {"stress": "-", "main": "-"},
}


def chart_text() -> str:
    """The chart as a features file."""
    rows = {}
    for consonant in CONSONANTS:
        signs = _signs(consonant) | {"stress": "0", "main": "0"}
        rows[consonant] = signs | {"coda": "-"}
        rows[consonant + CODA] = signs | {"coda": "+"}
    for segment in VOWELS:
        vowel = segment[:-1]
        stress = segment[-1]
        rows[segment] = _signs(vowel) | _STRESS_FEATURES[stress] | {"coda": "0"}
    return pd.DataFrame(rows).T.to_csv(sep="\t", lineterminator="\n")


def chart() -> Chart:
    """The feature chart of English.

    Returns:
        A `Chart` of 24 consonants as onset and as coda ("K" and "KCoda"), and 36 vowels with their
        stress ("IH1"). It has no tiers but the default.
    """
    return read_features(chart_text().split("\n")).named("the English chart")


def transcribe(word: str, place: str = "The word") -> str:
    """Plain ARPAbet as segments of the chart.

    A lone vowel needs no stress digit. A full vowel marked 0 gets secondary stress, since only six
    vowels reduce. An error's message begins with `place`.

    Returns:
        The word with spaces between its segments: "B L IH1 KCoda" for "b l ih1 k".
    """
    segments = [segment.removesuffix(CODA.upper()) for segment in word.upper().split()]
    nuclei = [i for i, segment in enumerate(segments) if segment not in CONSONANTS]
    for i in nuclei:
        vowel = segments[i][:2]  # every vowel has two letters
        stress = segments[i][2:]
        if not stress and len(nuclei) == 1:
            stress = "1"
        elif stress == "0" and vowel not in REDUCED:
            stress = "2"
        segments[i] = vowel + stress
        if segments[i] not in VOWELS:
            is_vowel = vowel + "1" in VOWELS
            problem = "needs its stress: 1, 2 or 0" if is_vowel else "is not an ARPAbet segment"
            raise InputError(
                f"{place}: in '{word}', '{word.split()[i]}' {problem}. Write, for instance, "
                "K AH0 N IH1 F T."
            )
    return syllabify(" ".join(segments), VOWELS, ONSETS)


def _signs(sound: str) -> dict[str, str]:
    """The value of each of `_FEATURES`, for a sound with no stress digit and no mark of a coda."""
    signs = {}
    for feature, (plus, minus) in _FEATURES.items():
        if sound in plus.split():
            signs[feature] = "+"
        elif sound in minus.split():
            signs[feature] = "-"
        else:
            signs[feature] = "0"
    return signs
