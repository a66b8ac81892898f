"""Labels and lists inside Markdown sentences."""

import re
from collections.abc import Iterable

from bayesphon.paper.layout import plain

_MOST_LISTED = 12


def label(text: object) -> str:
    """A user's label as a code span, inside which Markdown reads nothing."""
    text = plain(str(text))
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {text} {fence}" if longest or not text else f"{fence}{text}{fence}"


def labels(names: Iterable[object]) -> str:
    spans = list(map(label, names))
    if len(spans) > _MOST_LISTED:
        spans[_MOST_LISTED - 1 :] = [f"{len(spans) - _MOST_LISTED + 1} others"]
    return joined(spans)


def joined(parts: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last
