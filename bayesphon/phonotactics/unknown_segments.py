"""One message for all the segments that a list of words has and a chart lacks."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from bayesphon.errors import InputError, counted, listing
from bayesphon.files.likeness import code_points, skeleton
from bayesphon.phonotactics.chart import BOUNDARY

_DETAILED = 40
_LISTED = 200


def refuse_unknown(
    words: Sequence[Sequence[str]],
    known: Collection[str],
    place: Callable[[int], str],
    owner: str,
    remedy: str = "Correct the word, or add the segment to the chart.",
) -> None:
    """Name each unknown segment with the first word that has it. `place(i)` says where word i was found."""
    allowed = set(known)
    first: dict[str, int] = {}
    counts: Counter[str] = Counter()
    for index, word in enumerate(words):
        if not allowed.issuperset(word):
            for segment in dict.fromkeys(segment for segment in word if segment not in allowed):
                first.setdefault(segment, index)
                counts[segment] += 1
    if not first:
        return
    alike = {skeleton(segment): segment for segment in reversed(list(known))}
    lines = []
    for segment, index in list(first.items())[:_DETAILED]:
        more = f", and in {counted(counts[segment] - 1, 'more word')}" if counts[segment] > 1 else ""
        lines.append(
            f"{place(index)}: in '{' '.join(words[index])}'{more}, '{segment}' ({code_points(segment)}) is not a "
            f"segment of {owner}. {_remedy(segment, alike.get(skeleton(segment)), allowed) or remedy}"
        )
    if rest := list(first)[_DETAILED:]:
        lines.append(f"Also unknown: {listing(rest, _LISTED)}.")
    raise InputError("\n".join(lines if len(first) == 1 else [f"{len(first):,} segments are unknown.", *lines]))


def _remedy(segment: str, alike: str | None, known: Collection[str]) -> str:
    if alike:
        return f"That has the look-alike '{alike}' ({code_points(alike)}); use one of the two in both."
    if segment == BOUNDARY:
        return "Word boundaries are added for you; leave them out."
    if len(segment) > 1 and all(character in known for character in segment):
        return "Put spaces between segments."
    if segment.isascii() and segment.isdigit():
        return "If that is a count, put a tab or a comma before it."
    return ""
