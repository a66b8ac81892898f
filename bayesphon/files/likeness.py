"""Text that looks the same as other text, or nearly."""

import unicodedata

# From the fifth on, these are Cyrillic letters and an omicron.
_SAME_SHAPE = str.maketrans("ɡǝʼ’аеорсхіјο", "gə''aeopcxijo")
_STANDS_IN = str.maketrans("ːɑʔɪ", ":a?I")  # what is typed where there is no IPA keyboard
_FORMATTING = "Cf"  # Unicode's category for invisible characters, such as joiners
_MOST_SHOWN = 8  # characters


def shape(text: str) -> str:
    """The same for texts that no reader could tell apart."""
    visible = "".join(char for char in text if unicodedata.category(char) != _FORMATTING)
    return " ".join(visible.translate(_SAME_SHAPE).split())


def skeleton(text: str) -> str:
    """The same for texts that differ by a slip of typing: by case, or by a look-alike."""
    return shape(unicodedata.normalize("NFKC", text)).translate(_STANDS_IN).casefold()


def code_points(text: str) -> str:
    """Such as "U+0261 U+0061", for the start of a text."""
    return " ".join(f"U+{ord(character):04X}" for character in text[:_MOST_SHOWN])
