"""What IPA's letters and marks mean, as sets of properties such as "labial".

The letters come from the table in panphon/, copied unchanged from panphon 0.22.2 with its licence.
Depending on the package would make users need a C++ compiler on Python 3.13 and later.
"""

import csv
import unicodedata
from functools import cache
from importlib.resources import files

Properties = frozenset[str]

TIE = "\u0361"
STRESSES = {"ˈ": frozenset({"stress", "primary"}), "ˌ": frozenset({"stress"})}
TONE_LETTERS = "˥˦˧˨˩⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
TONE_MARKS = {
    "\u030b": "extra_high_tone",
    "\u0301": "high_tone",
    "\u0304": "mid_tone",
    "\u0300": "low_tone",
    "\u030f": "extra_low_tone",
    "\u030c": "rising_tone",
    "\u0302": "falling_tone",
    "\u1dc4": "high_rising_tone",
    "\u1dc5": "low_rising_tone",
    "\u1dc8": "peaking_tone",
}
PRENASALS = "ⁿᵐᵑᶮᶯᶬᶰ"

# The property that each mark adds; or after "-", takes away.
MARKS = {
    "ʼ": "constricted_glottis",
    "ˀ": "constricted_glottis",
    "\u0330": "constricted_glottis",
    "ʰ": "spread_glottis",
    "ʱ": "spread_glottis",
    "\u0324": "spread_glottis",
    "\u0325": "-voice",
    "\u032c": "voice",
    "\u0329": "syllabic",
    "\u032f": "-syllabic",
    "\u0303": "nasal",
    "ː": "long",
    "ˑ": "half_long",
    "\u0306": "extra_short",
    "ʲ": "palatalized",
    "ʷ": "labialized",
    "ᶣ": "labiopalatalized",
    "ˠ": "velarized",
    "\u0334": "velarized",
    "ˤ": "pharyngealized",
    "˞": "rhotic",
    "\u032a": "dental",
    "\u033a": "apical",
    "\u033b": "laminal",
    "\u033c": "linguolabial",
    "\u0318": "tense",
    "\u0319": "-tense",
    "\u031f": "advanced",
    "\u0320": "retracted",
    "\u0308": "central",
    "\u033d": "mid_central",
    "\u031d": "raised",
    "\u031e": "lowered",
    "\u0339": "more_rounded",
    "\u031c": "less_rounded",
    "\u031a": "unreleased",
    "\u0348": "fortis",
    "\u0349": "lenis",
    "ˡ": "lateral_release",
    "ˢ": "affricated",
    "ᵝ": "compressed",
    "ᵊ": "vowel_release",
    **dict.fromkeys(PRENASALS, "part_nasal"),
    **TONE_MARKS,
}

# Other ways of typing the same thing.
SPELLINGS = str.maketrans(
    {
        "g": "ɡ",
        ":": "ː",
        "'": "ʼ",
        "’": "ʼ",
        "ˁ": "ˤ",
        "ǝ": "ə",
        "ε": "ɛ",
        "γ": "ɣ",
        "φ": "ɸ",
        "ꞵ": "β",
        "ꭓ": "χ",
        "\u035c": TIE,
        "\u030a": "\u0325",
        "\u030d": "\u0329",
        "\u0311": "\u032f",
        "ɚ": "ə˞",
        "ɝ": "ɜ˞",
        "ʧ": f"t{TIE}ʃ",
        "ʤ": f"d{TIE}ʒ",
        "ʦ": f"t{TIE}s",
        "ʣ": f"d{TIE}z",
        "ʨ": f"t{TIE}ɕ",
        "ʥ": f"d{TIE}ʑ",
    }
)

# Letters that panphon lacks, and the nearest that it has.
_NEAREST = {
    "ⱱ": "ʋ",
    "ʜ": "ħ",
    "ʢ": "ʕ",
    "ʡ": "ʔ",
    "ᵻ": "ɪ",
    "ᵿ": "ʊ",
    "ȵ": "ɲ",
    "ȶ": "c",
    "ȡ": "ɟ",
}
_FROM_PANPHON = {
    "syl": "syllabic",
    "son": "sonorant",
    "cons": "consonantal",
    "cont": "continuant",
    "lat": "lateral",
    "nas": "nasal",
    "voi": "voice",
    "cg": "constricted_glottis",
    "velaric": "click",
}
_VOCALIC = {"hi": "high", "lo": "low", "back": "back", "round": "round", "tense": "tense"}
# Where textbooks' classes differ from panphon's, or it does not tell letters apart.
_AMENDMENTS = {
    "glottal": "hɦʔ",
    "-sonorant": "hɦʔ",
    "spread_glottis": "hɦ",
    "strident": "szʃʒʂʐɕʑ",
    "anterior": "ɮ",
    "labiodental": "fvɱʋ",
    "dental": "θð",
    "retroflex": "ʈɖɳʂʐɻɭɽ",
    "tap": "ɾɽɺ",
    "trill": "rʀʙ",
    "velarized": "ɫ",
    "central": "ɨʉɘɵəɜɞɐ",
    "back": "ɰʉ",
    "low": "ɐ",
    "open": "a",  # front or back, by what else the language has
    "tense": "ɯ",
    "-tense": "ʌɜɞɐ",
}


@cache
def letters() -> dict[str, Properties]:
    """Each of IPA's letters, and its properties."""
    table = files(__package__).joinpath("panphon/ipa_bases.csv")
    with table.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    found: dict[str, Properties] = {}
    for row in rows:
        letter = unicodedata.normalize("NFC", row["ipa"])
        if len(letter) != 1 or letter in TONE_LETTERS:
            continue
        plus = {name for name, value in row.items() if value == "+"}
        amendments = [change for change, amended in _AMENDMENTS.items() if letter in amended]
        found.setdefault(letter, changed(_from_panphon(letter, plus), amendments))
    return found | {letter: found[nearest] for letter, nearest in _NEAREST.items()}


def changed(properties: Properties, changes: list[str]) -> Properties:
    """With each change added; or, if it starts with "-", taken away."""
    added = {change for change in changes if not change.startswith("-")}
    removed = {change[1:] for change in changes if change.startswith("-")}
    return (properties | added) - removed


def _from_panphon(letter: str, plus: set[str]) -> Properties:
    """A letter's properties, from the features for which panphon has it as plus."""
    if "cor" in plus or letter in "ʔʋ":
        plus = plus | {"cons"}
    properties = _translated(plus, _FROM_PANPHON)
    if "cons" in plus:
        return properties | _place(letter, plus)
    return properties | _translated(plus, _VOCALIC)


def _translated(plus: set[str], names: dict[str, str]) -> Properties:
    return frozenset(ours for theirs, ours in names.items() if theirs in plus)


def _place(letter: str, plus: set[str]) -> set[str]:
    """Names for a consonant's place, which panphon gives by the tongue's height and backness."""
    if "lab" in plus:
        return {"labial"}
    is_high_and_front = "hi" in plus and "back" not in plus
    if is_high_and_front and "velaric" not in plus and letter not in "ɹʟ":
        return {"coronal", "palatal"}
    if "cor" in plus:
        return {"coronal", "anterior"} if "ant" in plus else {"coronal"}
    if "lo" in plus:
        return {"pharyngeal"}
    if "hi" in plus:
        return {"dorsal"}
    return {"dorsal", "uvular"} if "back" in plus else set()
