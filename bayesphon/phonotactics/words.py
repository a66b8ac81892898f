"""Lexicons and test words."""

import itertools
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.files import Source, Table, read_lines, split_lines
from bayesphon.model import fingerprint
from bayesphon.phonotactics.chart import BOUNDARY, Chart

WORD_COLUMN = {"word": ["words", "transcription", "form"]}
_COLUMNS = WORD_COLUMN | {"count": ["counts", "frequency", "freq"]}
_LOOK_ALIKES = str.maketrans("ɡːʼ’ǝɑʔɪаеорсх", "g:''əa?Iaeopcx")  # the last six are Cyrillic


@dataclass(frozen=True, eq=False)
class Words:
    """Words over a chart. `symbols` holds all their segments' numbers, end to end."""

    chart: Chart
    spellings: np.ndarray
    symbols: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray
    annotations: pd.DataFrame
    source: str

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"{len(self)} words from {self.source}, with a total count of {self.counts.sum():g}"

    @cached_property
    def by_length(self) -> np.ndarray:
        """The total count of words of 0, 1, 2, ... segments."""
        return np.bincount(self.lengths, self.counts)

    def observations(self) -> str:
        totals = pd.Series(self.counts).groupby(self.spellings).sum()
        return fingerprint("\n".join(totals.index), totals.to_numpy())


def read_lexicon(source: Source | Words, chart: Chart) -> Words:
    """Read one word a line, with spaces between segments, and perhaps a count after a tab or comma. Repeats add up."""
    if isinstance(source, Words):
        return _on(source, chart)
    table = word_table(source, chart.segments, counted=True)
    counts = table.number("count", blank=1.0, counts=True) if "count" in table else np.ones(len(table))
    if "count" in table:
        table.refuse(counts < 0, "count", "the count {} is negative. Write 0 or more.")
    if not counts.any():
        raise InputError(f"{table.grid.name}: every count is 0, so there is nothing to learn from.")
    kept = np.flatnonzero(counts)
    codes, spellings = pd.factorize(table.text("word", required=True)[kept])
    rows = kept[np.unique(codes, return_index=True)[1]]
    return encode(
        spellings, chart, table.grid.name, lambda i: table.place(int(rows[i])), counts=np.bincount(codes, counts[kept])
    )


def read_words(source: Source | Words, chart: Chart) -> Words:
    """Read test words, in order. What follows a word after a tab, or its row's other columns, is kept."""
    if isinstance(source, Words):
        return _on(source, chart)
    table = word_table(source, chart.segments)
    others = {name: table.text(name) for name in table.header if name not in ("", "word") and table.text(name).any()}
    return encode(
        table.text("word", required=True), chart, table.grid.name, table.place, annotations=pd.DataFrame(others)
    )


def encode(
    spellings: Sequence[str] | np.ndarray,
    chart: Chart,
    source: str,
    place: Callable[[int], str],
    *,
    counts: np.ndarray | None = None,
    annotations: pd.DataFrame | None = None,
) -> Words:
    """Number the segments of words. `place(i)` says where word i was found."""
    limits.check_limit(source, "words", len(spellings), limits.WORDS, "List each word once, with a count.")
    split = [word.split() for word in spellings]
    lengths = np.fromiter(map(len, split), int, len(split))
    longest = int(lengths.argmax())
    limits.check_limit(place(longest), "segments", lengths[longest], limits.WORD_LENGTH, "Put one word on a line.")
    number = {segment: i for i, segment in enumerate(chart.segments)}
    flat = itertools.chain.from_iterable(split)
    symbols = np.fromiter(map(number.get, flat, itertools.repeat(-1)), np.int16, lengths.sum())
    if (symbols < 0).any():
        index = int(np.searchsorted(np.cumsum(lengths), np.argmax(symbols < 0), side="right"))
        unknown = next(segment for segment in split[index] if segment not in number)
        raise InputError(f"{place(index)}: in '{spellings[index]}', {_unknown(unknown, chart)}")
    tidy = np.array([" ".join(word) for word in split], object)
    counts = np.ones(len(split)) if counts is None else counts
    return Words(chart, tidy, symbols, lengths, counts, pd.DataFrame() if annotations is None else annotations, source)


def _on(words: Words, chart: Chart) -> Words:
    """The same words, numbered by another chart if need be."""
    if words.chart is chart:
        return words
    place = lambda i: f"{words.source}, word {i + 1}"  # noqa: E731
    return encode(words.spellings, chart, words.source, place, counts=words.counts, annotations=words.annotations)


def word_table(source: Source, segments: Sequence[str], *, counted: bool = False) -> Table:
    """The table under a header that has `word`; or, as the UCLA learner has it, with the words first and no header."""
    name, lines = read_lines(source)
    symbols, text = "".join(segments), "\n".join(line.rstrip() for line in lines)
    marks = [mark for mark in "\t;," if mark in text and mark not in symbols]
    grid = split_lines(name, lines, marks[0] if marks else "\t")
    table = grid.find_table(["word"], _COLUMNS if counted else WORD_COLUMN)
    first = grid.row(0)[0].split()
    if table is not None and not (first and set(first) <= set(segments)):
        return table.checked()
    others = ["count" if counted else "annotation", *(f"annotation_{i}" for i in range(2, grid.codes.shape[1]))]
    return grid.below(-1, ["word", *others][: grid.codes.shape[1]])


def _unknown(segment: str, chart: Chart) -> str:
    def points(text: str) -> str:
        return " ".join(f"U+{ord(character):04X}" for character in text[:8])

    def plain(text: str) -> str:
        return unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES).casefold()

    alike = next((known for known in chart.segments if plain(known) == plain(segment)), None)
    if alike:
        remedy = f"The chart has the look-alike '{alike}' ({points(alike)}); use one of the two in both files."
    elif segment == BOUNDARY:
        remedy = "Word boundaries are added for you; leave them out."
    elif len(segment) > 1 and all(character in chart.segments for character in segment):
        remedy = "Put spaces between segments."
    else:
        remedy = "Correct the word, or add the segment to the chart."
    return f"'{segment}' ({points(segment)}) is not a segment of {chart.source}. {remedy}"
