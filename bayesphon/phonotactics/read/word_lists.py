"""Finding the words and their counts in a file, and the segments that a chart lacks."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_dict_like, is_list_like, is_number

from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Grid, Source, Table, split_lines
from bayesphon.files.grid import MISSING, counts_rows, counts_upwards
from bayesphon.files.headers import header_key, is_index_name, is_marked_ignored
from bayesphon.files.likeness import code_points, skeleton
from bayesphon.files.reading import Text, read_source
from bayesphon.phonotactics.chart import BOUNDARY
from bayesphon.phonotactics.ipa.sounds import has_ipa_letters, reads_as_ipa

WORD_COLUMN = {"word": ["words", "transcription", "form", "ipa", "segments", "pronunciation"]}
_COUNT = re.compile(
    r"(raw|word|corpus|lexical|type|token)?(counts?|freq(uenc(y|ies))?)|n|f|n?tokens|occurrences"
)
_IPA_HEADERS = ("ipa", "transcription", "pronunciation", "segments")
# A column is plainly IPA if this share of its cells have symbols that spelling lacks.
_SPECIAL = 0.1
_SAMPLE = 200  # rows that show which column has the words

_DETAILED = 40  # segments that get a line of their own
_LISTED = 200  # and those after them that are only named


class _SignsOfIpa(NamedTuple):
    """What speaks for a column's having the words in IPA, the most telling first."""

    has_ipa_header: bool
    is_spaced: bool
    has_special_symbols: bool
    is_usual_column: bool


def segmenter(segments: Collection[str]) -> Callable[[str], list[str]]:
    """A function that cuts a word at spaces; and at dots too, unless a segment has one."""
    if any("." in segment for segment in segments):
        return str.split
    return lambda word: word.replace(".", " ").split()


def word_table(
    source: Source,
    segments: Collection[str],
    *,
    counted: bool = False,
    ipa: bool = False,
    labels: Collection[str] = (),
) -> Table:
    """A table with the column `word` and, if `counted`, perhaps `count`.

    The UCLA learner's files have no header. With `ipa`, the words may be any IPA, whatever the
    `segments`. The columns named in `labels` are not counts, whatever they hold.
    """
    grid = _cells(_joined(source, counted), segments)

    def word_column(table: Table, usual: str) -> str:
        return _ipa_column(table, usual) if ipa else _word_column(table, segments, usual)

    table = _under_header(grid, segments, ipa)
    if table is None:
        n_columns = grid.codes.shape[1]
        names = [f"column {number + 1}" for number in range(n_columns)]
        table = grid.below(-1, names)
        return _with_usual_names(table, word_column(table, table.header[0]), counted)
    words = word_column(table, "word")
    # Where both keys are "word", the later holds, and the column keeps its name.
    table = table.renamed({"word": "spelling", words: "word"})
    return _with_count_column(table, labels) if counted else table


def read_counts(table: Table) -> np.ndarray:
    """Each row's count.

    Without a header, a word needs no count. Under one, a blank could as well mean 0 or unknown.
    """
    if "count" not in table:
        return np.ones(len(table))
    cells = table.text("count")
    missing = [mark for mark in MISSING if mark or table.has_header]
    complaint = "the count is missing. Write one, such as 1, or remove the word."
    table.refuse(np.isin(cells, missing), "count", complaint)
    counts = table.number("count", blank=1.0, counts=True)
    table.refuse(counts < 0, "count", "the count {} is negative. Write 0 or more.")
    return counts


def _under_header(grid: Grid, segments: Collection[str], ipa: bool) -> Table | None:
    """The table, if the file has a header that names the words' column."""
    table = grid.find_table(["word"], WORD_COLUMN)
    if table is None:
        return None
    first_row = grid.row(0)
    if _share_known(first_row[:1], segments) == 1:  # the first cell is a word itself
        return None
    # "ipa" and "form" can be words too, so below the first row they may be no header.
    header_is_lower = table.header_place != grid.place(0)
    if ipa and header_is_lower and any(map(reads_as_ipa, first_row)):
        return None
    return table.checked()


def _joined(source: Any, counted: bool) -> Any:
    """Python's lists of segments, or pairs of a word and a count, in the forms that files have."""
    if not is_list_like(source) or isinstance(source, pd.DataFrame):
        return source
    is_mapping = isinstance(source, Mapping)
    if is_mapping and any(map(is_list_like, source.values())):  # columns, by name
        return source
    items = list(source.items() if is_mapping or _is_series_of_numbers(source) else source)
    if all(isinstance(item, str) or is_dict_like(item) for item in items):
        return items

    rows = [_word_and_rest(item, paired=is_mapping) for item in items]
    width = len(rows[0])
    if any(len(row) != width for row in rows):
        raise InputError(
            "the list: some words have a count and some do not. Give each one, or none."
        )
    names = ["word", "count" if counted else "annotation"]
    return pd.DataFrame(rows, columns=names[:width])


def _is_series_of_numbers(source: Any) -> bool:
    return isinstance(source, pd.Series) and len(source) > 0 and source.map(is_number).all()


def _word_and_rest(item: Any, paired: bool) -> list[Any]:
    """An item as a row: its word, and what goes with it if it is a pair."""
    if not is_list_like(item):
        return [item]
    parts = list(item)
    if len(parts) != 2 or (not paired and _are_two_segments(*parts)):
        return [parts]
    return parts


def _are_two_segments(first: Any, second: Any) -> bool:
    return isinstance(first, str) and isinstance(second, str) and " " not in first


def _cells(source: Source, segments: Collection[str]) -> Grid:
    content = read_source(source)
    if not isinstance(content, Text):
        return content
    return split_lines(*content, _separator(content.lines, segments))


def _separator(lines: list[str], segments: Collection[str]) -> str:
    """The first of tab, semicolon and comma that the file has and no segment does.

    A later one is taken if the first line is a header under it.
    """
    symbols = "".join(segments)
    text = "\n".join(line.rstrip() for line in lines)
    marks = [mark for mark in "\t;," if mark in text and mark not in symbols]
    for mark in marks[1:]:
        if _names_words(lines[0], mark):
            return mark
    return marks[0] if marks else "\t"


def _names_words(line: str, mark: str) -> bool:
    """Whether a line is a header under this separator, although cells below may hold another."""
    cells = [header_key(cell.strip('"')) for cell in line.split(mark)]
    names = {"word", *WORD_COLUMN["word"]}
    return len(cells) > 1 and not names.isdisjoint(cells)


def _share_known(words: Iterable[str], segments: Collection[str]) -> float:
    """The share of words that consist of these segments."""
    known = set(segments)
    split = list(map(segmenter(segments), words))
    readable = sum(bool(word) and known.issuperset(word) for word in split)
    return readable / len(split)


def _word_column(table: Table, segments: Collection[str], usual: str) -> str:
    """The usual column, unless it has spellings and another has their segments."""
    samples = _samples(table)
    shares = {name: _share_known(cells, segments) for name, cells in samples.items()}
    best = max(shares, key=shares.__getitem__)
    if not shares[best]:
        return _spaced_column(samples, usual)
    if shares[best] <= shares[usual] or shares[usual] > 0.5:
        return usual
    # A column of labels such as "a" and "b" may consist of segments too.
    split = segmenter(segments)
    has_longer_words = any(len(split(word)) > 1 for word in samples[best])
    return best if has_longer_words else usual


def _ipa_column(table: Table, usual: str) -> str:
    """The column that is most plainly IPA.

    Spellings and labels in Latin letters can be read as IPA too.
    """
    samples = _samples(table)
    usual_variety = len(set(samples[usual]))
    signs = {}
    for name, cells in samples.items():
        readable = _share(reads_as_ipa, cells) > 0.5
        varied = len(set(cells)) > usual_variety / 2
        if readable and varied:
            header = table.written.get(name, name)
            signs[name] = _SignsOfIpa(
                has_ipa_header=header_key(header) in _IPA_HEADERS,
                is_spaced=_share(_has_space, cells) > 0.5,
                has_special_symbols=_share(has_ipa_letters, cells) > _SPECIAL,
                is_usual_column=name == usual,
            )
    if not signs:
        return _spaced_column(samples, usual)
    return max(signs, key=signs.__getitem__)


def _spaced_column(samples: dict[str, np.ndarray], usual: str) -> str:
    """Where no word can be read, the one whose unknown segments are worth listing."""
    if any(map(_has_space, samples[usual])):
        return usual
    for name, cells in samples.items():
        if all(map(_has_space, cells)):
            return name
    return usual


def _samples(table: Table) -> dict[str, np.ndarray]:
    """Each named column's cells in some evenly spread rows."""
    size = min(len(table), _SAMPLE)
    rows = np.linspace(0, len(table) - 1, size).astype(int)
    return {name: table.text(name)[rows] for name in table.header if name}


def _share(test: Callable[[str], bool], cells: np.ndarray) -> float:
    return float(np.mean([test(cell) for cell in cells]))


def _has_space(cell: str) -> bool:
    return " " in cell


def _with_usual_names(table: Table, words: str, counted: bool) -> Table:
    """Name the columns of a file that has no header: the count, or annotations, follow the word."""
    n_before = table.header.index(words)
    n_after = len(table.header) - n_before - 1
    before = _numbered("spelling", n_before)
    after = _numbered("annotation", n_after)
    if counted and after:
        after[0] = "count"
    table = replace(table, header=[*before, "word", *after], has_header=False)
    if counted and "annotation_2" in table and table.grid.delimiter == ",":
        _refuse_split_thousands(table)
    if counted and before and not after:
        _refuse_leading_counts(table)
    return table


def _numbered(name: str, count: int) -> list[str]:
    """Such as spelling, spelling_2, spelling_3."""
    return [name if number == 1 else f"{name}_{number}" for number in range(1, count + 1)]


def _refuse_split_thousands(table: Table) -> None:
    """Between commas, a count of 1,200 is two cells."""
    cells = table.text("annotation_2")
    thousands = np.array([bool(re.fullmatch(r"\d{3}", cell)) for cell in cells])
    complaint = "'{}' seems to be the rest of the count. Write thousands with no comma."
    table.refuse(thousands, "annotation_2", complaint)


def _refuse_leading_counts(table: Table) -> None:
    """Numbers before the words are passed over only if they count upwards, as row numbers do."""
    if table.is_mostly_numeric("spelling") and not counts_upwards(table.text("spelling")):
        raise InputError(
            f"{table.place(0, 'spelling')}: these numbers could be counts. Put counts after the "
            "words, or add a header that names the columns 'count' and 'word'."
        )


def _with_count_column(table: Table, labels: Collection[str]) -> Table:
    """Find the counts by their header.

    Other numbers could be counts too, so they are not passed over in silence.
    """
    taken = {"", "word", *map(str.casefold, labels)}
    others = [name for name in table.header if name.casefold() not in taken]
    others = [name for name in others if not is_marked_ignored(name)]
    named = [name for name in others if _COUNT.fullmatch(header_key(name))]
    plain = [name for name in named if header_key(name).startswith(("count", "freq"))]
    if plain or len(named) == 1:
        exact = [name for name in plain if header_key(name) == "count"]
        chosen = (exact or plain or named)[0]
        return table.renamed({chosen: "count"})
    numeric = [name for name in others if _could_be_counts(table, name)]
    if doubtful := named or numeric:
        first = doubtful[0]
        raise InputError(
            f"{table.place(0, first)}: no column is named 'count', but {listing(doubtful)} could "
            "be one. Rename the one that has the words' counts 'count'; or, to count each word "
            f"once, rename it '{first} (ignore)'."
        )
    return table


def _could_be_counts(table: Table, name: str) -> bool:
    """Whether a column has numbers that are neither row numbers nor the words' lengths."""
    if not table.is_mostly_numeric(name):
        return False
    cells = table.text(name)
    if is_index_name(name) and counts_rows(cells):
        return False
    lengths = (str(len(word.split())) for word in table.text("word"))
    return any(cell != length for cell, length in zip(cells, lengths, strict=True))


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
