"""Finding the words, and their counts, in a file."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_dict_like, is_list_like, is_number

from bayesphon.errors import InputError, listing
from bayesphon.files import Grid, Source, Table, split_lines
from bayesphon.files.grid import MISSING, counts_rows, counts_upwards
from bayesphon.files.headers import header_key, is_index_name, is_marked_ignored
from bayesphon.files.reading import Text, read_source
from bayesphon.phonotactics.ipa.sounds import has_ipa_letters, reads_as_ipa

WORD_COLUMN = {"word": ["words", "transcription", "form", "ipa", "segments", "pronunciation"]}
_COUNT = re.compile(r"(raw|word|corpus|lexical|type|token)?(counts?|freq(uenc(y|ies))?)|n|f|n?tokens|occurrences")
_IPA_HEADERS = ("ipa", "transcription", "pronunciation", "segments")
_SPECIAL = 0.1  # a column is plainly IPA if this share of its cells have symbols that spelling lacks
_SAMPLE = 200  # rows that show which column has the words


def segmenter(segments: Collection[str]) -> Callable[[str], list[str]]:
    """A function that cuts a word at spaces; and at dots too, unless a segment has one."""
    if any("." in segment for segment in segments):
        return str.split
    return lambda word: word.replace(".", " ").split()


def word_table(source: Source, segments: Collection[str], *, counted: bool = False, ipa: bool = False) -> Table:
    """A table with the column `word` and, if `counted`, perhaps `count`. The UCLA learner's files have no header.

    With `ipa`, the words may be any IPA, whatever the `segments`.
    """
    grid = _cells(_joined(source, counted), segments)
    table = grid.find_table(["word"], WORD_COLUMN)
    headed = table is not None and _share_known(grid.row(0)[:1], segments) < 1
    if ipa and table is not None and table.header_place != grid.place(0):  # "ipa" and "form" can be words too
        headed = headed and not any(map(reads_as_ipa, grid.row(0)))
    if table is None or not headed:
        table = grid.below(-1, [f"column {number + 1}" for number in range(grid.codes.shape[1])])
    else:
        table = table.checked()
    usual = "word" if headed else table.header[0]
    words = _ipa_column(table, usual) if ipa else _word_column(table, segments, usual)
    if not headed:
        return _with_usual_names(table, words, counted)
    table = table.renamed({"word": "spelling", words: "word"})
    return _with_count_column(table) if counted else table


def read_counts(table: Table) -> np.ndarray:
    """Without a header, a word needs no count. Under one, a blank could as well mean 0 or unknown."""
    if "count" not in table:
        return np.ones(len(table))
    cells = table.text("count")
    unknown = np.isin(cells, MISSING if table.has_header else MISSING[1:])
    table.refuse(unknown, "count", "the count is missing. Write one, such as 1, or remove the word.")
    counts = table.number("count", blank=1.0, counts=True)
    table.refuse(counts < 0, "count", "the count {} is negative. Write 0 or more.")
    return counts


def _joined(source: Any, counted: bool) -> Any:
    """Words that Python gives as lists of segments, or as pairs with a count, in the forms that files have."""
    if not is_list_like(source) or isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping) and any(map(is_list_like, source.values())):
        return source
    numbers = isinstance(source, pd.Series) and len(source) and source.map(is_number).all()
    items = list(source.items() if numbers or isinstance(source, Mapping) else source)
    if all(isinstance(item, str) or is_dict_like(item) for item in items):
        return items
    rows = [_word_and_rest(item, isinstance(source, Mapping)) for item in items]
    if len(set(map(len, rows))) > 1:
        raise InputError("the list: some words have a count and some do not. Give each one, or none.")
    return pd.DataFrame(rows, columns=["word", "count" if counted else "annotation"][: len(rows[0])])


def _word_and_rest(item: Any, paired: bool) -> list[Any]:
    if not is_list_like(item):
        return [item]
    parts = list(item)
    is_pair = len(parts) == 2 and (paired or not all(isinstance(part, str) for part in parts) or " " in parts[0])
    return parts if is_pair else [parts]


def _cells(source: Source, segments: Collection[str]) -> Grid:
    content = read_source(source)
    if not isinstance(content, Text):
        return content
    symbols = "".join(segments)
    text = "\n".join(line.rstrip() for line in content.lines)
    marks = [mark for mark in "\t;," if mark in text and mark not in symbols]
    headed = [mark for mark in marks[1:] if _names_words(content.lines[0], mark)]
    return split_lines(*content, [*headed, *marks, "\t"][0])


def _names_words(line: str, mark: str) -> bool:
    """Whether a line is a header under this separator, although cells below may hold another."""
    cells = [header_key(cell.strip('"')) for cell in line.split(mark)]
    return len(cells) > 1 and not {"word", *WORD_COLUMN["word"]}.isdisjoint(cells)


def _share_known(words: Iterable[str], segments: Collection[str]) -> float:
    """The share of words that consist of these segments."""
    known = set(segments)
    parts = list(map(segmenter(segments), words))
    return sum(bool(word) and known.issuperset(word) for word in parts) / len(parts)


def _word_column(table: Table, segments: Collection[str], usual: str) -> str:
    """The usual column, unless it has spellings and another has their segments."""
    sample = _sample(table)
    shares = {name: _share_known(table.text(name)[sample], segments) for name in table.header if name}
    best = max(shares, key=shares.__getitem__)
    if shares[best] <= shares[usual] or shares[usual] > 0.5:
        return _spaced_column(table, sample, usual) if not shares[best] else usual
    # A column of labels such as "a" and "b" may consist of segments too.
    return best if any(len(segmenter(segments)(word)) > 1 for word in table.text(best)[sample]) else usual


def _ipa_column(table: Table, usual: str) -> str:
    """Spellings and labels in Latin letters can be read as IPA too, so the column that is most plainly IPA is taken."""
    sample = _sample(table)
    ranks = {}
    for name in filter(None, table.header):
        cells = table.text(name)[sample]
        readable = np.mean(list(map(reads_as_ipa, cells))) > 0.5
        varied = len(set(cells)) > len(set(table.text(usual)[sample])) / 2
        if readable and varied:
            spaced = np.mean([" " in cell for cell in cells]) > 0.5
            named = header_key(table.written.get(name, name)) in _IPA_HEADERS
            special = np.mean(list(map(has_ipa_letters, cells))) > _SPECIAL
            ranks[name] = (named, spaced, special, name == usual)
    return max(ranks, key=ranks.__getitem__) if ranks else _spaced_column(table, sample, usual)


def _sample(table: Table) -> np.ndarray:
    return np.linspace(0, len(table) - 1, min(len(table), _SAMPLE)).astype(int)


def _spaced_column(table: Table, sample: np.ndarray, usual: str) -> str:
    """Where no word can be read, the one whose unknown segments are worth listing."""
    spaced = [name for name in table.header if name and all(" " in word for word in table.text(name)[sample])]
    return spaced[0] if spaced and not any(" " in word for word in table.text(usual)[sample]) else usual


def _with_usual_names(table: Table, words: str, counted: bool) -> Table:
    """Name the columns of a file that has no header: the count, or annotations, follow the word."""
    position = table.header.index(words)
    before = ["spelling", *(f"spelling_{number}" for number in range(2, position + 1))][:position]
    after = ["count" if counted else "annotation", *(f"annotation_{i}" for i in range(2, len(table.header)))]
    table = replace(table, header=[*before, "word", *after][: len(table.header)], has_header=False)
    if counted and "annotation_2" in table and table.grid.delimiter == ",":
        thousands = np.array([bool(re.fullmatch(r"\d{3}", cell)) for cell in table.text("annotation_2")])
        table.refuse(
            thousands, "annotation_2", "'{}' seems to be the rest of the count. Write thousands with no comma."
        )
    if counted and position and "count" not in table:
        first = table.text("spelling")
        if table.is_mostly_numeric("spelling") and not counts_upwards(first):
            raise InputError(
                f"{table.place(0, 'spelling')}: these numbers could be counts. Put counts after the words, or add a "
                "header that names the columns 'count' and 'word'."
            )
    return table


def _with_count_column(table: Table) -> Table:
    """Find the counts by their header. Other numbers could be counts too, so they are not passed over in silence."""
    others = [name for name in table.header if name not in ("", "word") and not is_marked_ignored(name)]
    named = [name for name in others if _COUNT.fullmatch(header_key(name))]
    plain = [name for name in named if header_key(name).startswith(("count", "freq"))]
    if plain or len(named) == 1:
        chosen = min(plain or named, key=lambda name: header_key(name) != "count")
        return table.renamed({chosen: "count"})
    numeric = [name for name in others if table.is_mostly_numeric(name) and not _is_bookkeeping(table, name)]
    if doubtful := named or numeric:
        raise InputError(
            f"{table.place(0, doubtful[0])}: no column is named 'count', but {listing(doubtful)} could be one. Rename "
            "the one that has the words' counts 'count'; or, to count each word once, rename it "
            f"'{doubtful[0]} (ignore)'."
        )
    return table


def _is_bookkeeping(table: Table, name: str) -> bool:
    """Row numbers, or the words' lengths."""
    cells = table.text(name)
    lengths = (str(len(word.split())) for word in table.text("word"))
    return (is_index_name(name) and counts_rows(cells)) or all(map(str.__eq__, cells, lengths))
