"""American English in ARPAbet, with stress on vowels and with consonants marked as onset or coda."""

import pandas as pd

from bayesphon.errors import InputError
from bayesphon.phonotactics import Chart, read_features
from bayesphon.phonotactics.syllables import CODA, syllabify

_STOPS, _FRICATIVES, _NASALS = "P B T D CH JH K G", "F V TH DH S Z SH ZH", "M N NG"
_FULL_VOWELS = "IY IH EY EH AE AA AO OW UH UW AH ER AY AW OY"
CONSONANTS = f"{_STOPS} {_FRICATIVES} HH {_NASALS} L R W Y".split()
REDUCED = ["AH", "ER", "IH", "IY", "OW", "UW"]  # the vowels that occur without any stress
VOWELS = [vowel + stress for stress in "120" for vowel in _FULL_VOWELS.split() if stress != "0" or vowel in REDUCED]
# What `transcribe` takes, in capitals.
SPELLINGS = frozenset(
    [consonant + mark for consonant in CONSONANTS for mark in ("", CODA.upper())]
    + [vowel + stress for vowel in _FULL_VOWELS.split() for stress in ("", *"012")]
)
# The native onsets. Borrowed ones such as K M would put implausible syllable breaks in words like "acme".
ONSETS = frozenset(
    [consonant for consonant in CONSONANTS if consonant != "NG"]
    + [f"{first} R" for first in ("P", "B", "T", "D", "K", "G", "F", "TH", "SH", "S P", "S T", "S K")]
    + [f"{first} L" for first in ("P", "B", "K", "G", "F", "S", "S P", "S K")]
    + [f"{first} W" for first in ("T", "D", "K", "G", "TH", "S", "HH", "S K")]
    + [f"{first} Y" for first in ("P", "B", "K", "G", "F", "V", "M", "HH", "S P", "S K")]
    + [f"S {second}" for second in ("P", "T", "K", "M", "N")]
)
# Each feature's plus and minus segments. Any other segment is unspecified. A diphthong is [+high] and [+round] if any
# part of it is, and takes its backness from where it ends.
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


def chart_text() -> str:
    """The chart as a features file."""
    rows = {}
    for segment in [c + mark for c in CONSONANTS for mark in ("", CODA)] + VOWELS:
        base, stress = segment.removesuffix(CODA).rstrip("012"), segment[-1]
        row = {
            f: "+" if base in plus.split() else "-" if base in minus.split() else "0"
            for f, (plus, minus) in _FEATURES.items()
        }
        row["stress"], row["main"] = tuple({"1": "++", "2": "+-", "0": "--"}.get(stress, "00"))
        rows[segment] = row | {"coda": "0" if segment in VOWELS else "+" if segment.endswith(CODA) else "-"}
    return pd.DataFrame(rows).T.to_csv(sep="\t", lineterminator="\n")


def chart() -> Chart:
    """The chart: 24 consonants as onset and as coda, and 36 vowels with their stress."""
    return read_features(chart_text().split("\n")).named("the English chart")


def transcribe(word: str, place: str = "The word") -> str:
    """Plain ARPAbet, such as "b l ih1 k", as segments of the chart: "B L IH1 KCoda".

    A lone vowel needs no stress digit. A full vowel marked 0 gets secondary stress, since only six vowels reduce.
    """
    segments = [segment.removesuffix(CODA.upper()) for segment in word.upper().split()]
    nuclei = [i for i, segment in enumerate(segments) if segment not in CONSONANTS]
    for i in nuclei:
        vowel, stress = segments[i][:2], segments[i][2:] or ("1" if len(nuclei) == 1 else "")
        segments[i] = vowel + ("2" if stress == "0" and vowel not in REDUCED else stress)
        if segments[i] not in VOWELS:
            problem = "needs its stress: 1, 2 or 0" if vowel + "1" in VOWELS else "is not an ARPAbet segment"
            raise InputError(
                f"{place}: in '{word}', '{word.split()[i]}' {problem}. Write, for instance, K AH0 N IH1 F T."
            )
    return syllabify(" ".join(segments), VOWELS, ONSETS)
