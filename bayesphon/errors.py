"""The errors that bayesphon raises on purpose, and helpers for wording them."""

import difflib
import re
from collections.abc import Iterable


class BayesphonError(Exception):
    """Any failure whose message is written for the user."""


class InputError(BayesphonError, ValueError):
    """A file, argument or model cannot be used.

    The message names the place, the cause and the remedy.
    """


class UnknownKeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


class ConvergenceError(BayesphonError, RuntimeError):
    """A fit did not pass its checks, so there is no result."""


class InfiniteOptimumError(ConvergenceError):
    """The likelihood rises for ever as some weights grow, so there are no best weights."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def parameter_name(label: str) -> str:
    """Such as "exposure (Mid)" for `exposure[Mid]`."""
    parts = re.fullmatch(r"(\w+)(?:\[(.*)\])?", label, re.S)
    if parts is None:
        return label
    site, index = parts.groups()
    words = site.replace("_", " ").strip()
    return f"{words} ({index})" if index else words


def counted(count: int, noun: str) -> str:
    """Such as "1 item" or "1,200 items"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    known = list(known)
    folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{folded[close[0]]}'?"
    return f"Choose from {listing(known)}."


def check_choice(what: str, value: str, options: Iterable[str]) -> None:
    """Refuse a value that is not one of the options."""
    options = list(options)
    if value not in options:
        raise InputError(f"Unknown {what} '{value}'. {suggestion(str(value), options)}")
