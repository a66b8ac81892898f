"""Numbers as people write them: with a decimal point or comma, and perhaps groups of thousands."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass


def _grouped_by(marks: str) -> re.Pattern[str]:
    """Thousands, such as 12,345,678."""
    return re.compile(rf"[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+")


MINUS = "\u2212"
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_DECIMAL = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?%?")
_POINT_DECIMAL = re.compile(r"[+-]?\d*\.\d+")
_COMMA_GROUPS = _grouped_by(",")
_POINT_GROUPS = _grouped_by(".")
_SPACE_GROUPS = _grouped_by(" \u00a0\u202f")
_USUAL_MARKS = {";": ",", ",": "."}  # the decimal mark that goes with a delimiter
_LARGEST = 1e15  # whole numbers are exact in float64 up to here


@dataclass(frozen=True)
class Notation:
    """What one file shows of how it writes numbers. It decides what 1,500 and 1.500 mean there."""

    shown_mark: str | None  # the decimal mark of its unambiguous numbers
    mark: str | None  # that, or else the one that goes with its delimiter
    is_text: bool  # and not a workbook or a DataFrame

    @classmethod
    def of(cls, words: Collection[str], delimiter: str | None) -> "Notation":
        """From all of a file's distinct cells."""
        shown = _shown_mark(words)
        usual = _USUAL_MARKS.get(delimiter or "")
        return cls(shown, shown or usual, is_text=bool(delimiter))

    def parse(self, word: str, *, infinite: bool, counts: bool) -> float:
        """A cell's number, or a ValueError worded for the user.

        `infinite` allows inf. With `counts`, 5.500 may well mean thousands.
        """
        text = word.replace(MINUS, "-")
        if infinite and text.casefold() in ("inf", "infinity"):
            return math.inf
        scale = 0.01 if text.endswith("%") else 1.0
        text = text.removesuffix("%").strip()
        if self._is_ambiguous(text, counts):
            raise ValueError(
                f"'{word}' could be a decimal or thousands. Write thousands with no separator, or "
                "add a 0 to a decimal."
            )
        if _SPACE_GROUPS.fullmatch(text) or (self.mark == "." and _COMMA_GROUPS.fullmatch(text)):
            text = re.sub(r"[,\s]", "", text)
        text = text.replace(",", ".")
        if not NUMBER.fullmatch(text):
            raise ValueError(f"'{word}' is not a number. Write a number such as 2 or 0.5.")
        value = float(text)
        if abs(value) > _LARGEST:
            raise ValueError(
                f"'{word}' is too large to compute with. Keep numbers below {_LARGEST:g}."
            )
        return value * scale

    def _is_ambiguous(self, text: str, counts: bool) -> bool:
        if _COMMA_GROUPS.fullmatch(text):
            comma_is_a_guess = self.mark == "," and not self.shown_mark
            return self.mark is None or (counts and comma_is_a_guess)
        if _POINT_GROUPS.fullmatch(text):
            point_is_a_guess = self.mark is None and self.is_text
            return self.mark == "," or (counts and point_is_a_guess)
        return False


def _shown_mark(words: Collection[str]) -> str | None:
    """The decimal mark of the numbers that cannot be thousands."""
    if any(_COMMA_DECIMAL.fullmatch(word) and not _COMMA_GROUPS.fullmatch(word) for word in words):
        return ","
    if any(_POINT_DECIMAL.fullmatch(word) and not _POINT_GROUPS.fullmatch(word) for word in words):
        return "."
    return None
