"""Text that looks the same as other text, or nearly."""

import unicodedata

_SAME_SHAPE = str.maketrans("ɡǝʼ’аеорсхіјο", "gə''aeopcxijo")  # from the fifth on: Cyrillic, and an omicron
_STANDS_IN = str.maketrans("ːɑʔɪ", ":a?I")  # what is typed where there is no IPA keyboard


def shape(text: str) -> str:
    """The same for texts that no reader could tell apart."""
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return " ".join(visible.translate(_SAME_SHAPE).split())


def skeleton(text: str) -> str:
    """The same for texts that a slip of typing could turn into each other: by case, or by a look-alike."""
    return shape(unicodedata.normalize("NFKC", text)).translate(_STANDS_IN).casefold()


def code_points(text: str) -> str:
    return " ".join(f"U+{ord(character):04X}" for character in text[:8])
