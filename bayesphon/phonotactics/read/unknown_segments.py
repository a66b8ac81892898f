"""One message for all the segments that a list of words has and a chart lacks."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from bayesphon.errors import InputError, counted, listing
from bayesphon.files.likeness import code_points, skeleton
from bayesphon.phonotactics.chart import BOUNDARY

_DETAILED = 40  # segments that get a line of their own
_LISTED = 200  # and those after them that are only named


def refuse_unknown(
    words: Sequence[Sequence[str]],
    known: Collection[str],
    place: Callable[[int], str],
    owner: str,
    remedy: str = "Correct the word, or add the segment to the chart.",
) -> None:
    """Name each unknown segment with the first word that has it.

    `place(i)` says where word i was found, and `owner` is what lacks the segments.
    """
    allowed = set(known)
    first: dict[str, int] = {}  # the first word with each unknown segment
    counts: Counter[str] = Counter()  # and how many words have it
    for index, word in enumerate(words):
        if not allowed.issuperset(word):
            for segment in dict.fromkeys(segment for segment in word if segment not in allowed):
                first.setdefault(segment, index)
                counts[segment] += 1
    if not first:
        return

    # Reversed, so that of two look-alikes the earlier is the one suggested.
    by_skeleton = {skeleton(segment): segment for segment in reversed(list(known))}
    unknown = list(first)
    lines = []
    if len(unknown) > 1:
        lines.append(f"{len(unknown):,} segments are unknown.")
    for segment in unknown[:_DETAILED]:
        index = first[segment]
        word = " ".join(words[index])
        others = counts[segment] - 1
        more = f", and in {counted(others, 'more word')}" if others else ""
        alike = by_skeleton.get(skeleton(segment))
        advice = _remedy(segment, alike, allowed) or remedy
        shown = f"'{segment}' ({code_points(segment)})"
        problem = f"in '{word}'{more}, {shown} is not a segment of {owner}."
        lines.append(f"{place(index)}: {problem} {advice}")
    if rest := unknown[_DETAILED:]:
        lines.append(f"Also unknown: {listing(rest, _LISTED)}.")
    raise InputError("\n".join(lines))


def _remedy(segment: str, alike: str | None, known: Collection[str]) -> str:
    if alike:
        points = code_points(alike)
        return f"That has the look-alike '{alike}' ({points}); use one of the two in both."
    if segment == BOUNDARY:
        return "Word boundaries are added for you; leave them out."
    if len(segment) > 1 and all(character in known for character in segment):
        return "Put spaces between segments."
    if segment.isascii() and segment.isdigit():
        return "If that is a count, put a tab or a comma before it."
    return ""
