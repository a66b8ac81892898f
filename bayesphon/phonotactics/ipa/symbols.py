"""What IPA's letters and marks mean, as sets of properties such as "labial".

The letters come from the table in panphon/, copied unchanged from panphon 0.22.2 with its licence. Depending on the
package would make users need a C++ compiler on Python 3.13 and later.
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
_NEAREST = {"ⱱ": "ʋ", "ʜ": "ħ", "ʢ": "ʕ", "ʡ": "ʔ", "ᵻ": "ɪ", "ᵿ": "ʊ", "ȵ": "ɲ", "ȶ": "c", "ȡ": "ɟ"}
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
    with files(__package__).joinpath("panphon/ipa_bases.csv").open(encoding="utf-8") as file:
        table = [row | {"ipa": unicodedata.normalize("NFC", row["ipa"])} for row in csv.DictReader(file)]
    rows = [row for row in table if len(row["ipa"]) == 1 and row["ipa"] not in TONE_LETTERS]
    found: dict[str, Properties] = {}
    for row in rows:
        amendments = [change for change, amended in _AMENDMENTS.items() if row["ipa"] in amended]
        found.setdefault(row["ipa"], changed(_from_panphon(row), amendments))
    return found | {letter: found[nearest] for letter, nearest in _NEAREST.items()}


def changed(properties: Properties, changes: list[str]) -> Properties:
    added = {change for change in changes if not change.startswith("-")}
    return (properties | added) - {change[1:] for change in changes if change.startswith("-")}


def _from_panphon(row: dict[str, str]) -> Properties:
    """Panphon gives consonants' places by the tongue's height and backness. Here they get names of their own."""
    plus = {name for name, value in row.items() if value == "+"}
    if "cor" in plus or row["ipa"] in "ʔʋ":
        plus.add("cons")
    properties = {ours for theirs, ours in _FROM_PANPHON.items() if theirs in plus}
    if "cons" not in plus:
        return frozenset(properties | {ours for theirs, ours in _VOCALIC.items() if theirs in plus})
    if "lab" in plus:
        place = {"labial"}
    elif "hi" in plus and "back" not in plus and "velaric" not in plus and row["ipa"] not in "ɹʟ":
        place = {"coronal", "palatal"}
    elif "cor" in plus:
        place = {"coronal", "anterior"} if "ant" in plus else {"coronal"}
    elif "lo" in plus:
        place = {"pharyngeal"}
    elif "hi" in plus:
        place = {"dorsal"}
    else:
        place = {"dorsal", "uvular"} if "back" in plus else set()
    return frozenset(properties | place)
