"""Lexicons and test words."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table
from bayesphon.kit.model import fingerprint
from bayesphon.phonotactics.chart import Chart, check_chart
from bayesphon.phonotactics.ipa import sounds
from bayesphon.phonotactics.ipa.checks import Entries
from bayesphon.phonotactics.ipa.inventory import Inventory, take_inventory
from bayesphon.phonotactics.read.word_lists import (
    read_counts,
    refuse_unknown,
    segmenter,
    word_table,
)


@dataclass(frozen=True, eq=False)
class Words:
    """Words over a chart.

    Attributes:
        spellings: Each word, with spaces between its segments.
        symbols: All their segments' numbers, end to end.
        lengths: Each word's number of segments.
        counts: How many times each word counts.
        source: What messages call the words.
        rows: For test words, the table that they were read from, with a row for each.
    """

    chart: Chart
    spellings: np.ndarray
    symbols: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray
    source: str
    rows: Table | None = None

    @classmethod
    def unspelled(cls, chart: Chart, symbols: np.ndarray, lengths: np.ndarray) -> "Words":
        """Words that are only to be counted in, from their segments' numbers."""
        count = len(lengths)
        return cls(
            chart,
            spellings=np.zeros(count),
            symbols=symbols,
            lengths=lengths,
            counts=np.ones(count),
            source="generated words",
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"{len(self)} words from {self.source}, with a total count of {self.counts.sum():g}"

    @cached_property
    def by_length(self) -> np.ndarray:
        """The total count of words of 0, 1, 2, ... segments."""
        return np.bincount(self.lengths, self.counts)

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """The other columns of the test words' file, as text."""
        if self.rows is None:
            return pd.DataFrame()
        names = [name for name in self.rows.header if name not in ("", "word")]
        others = {name: self.rows.text(name) for name in names}
        return pd.DataFrame({name: cells for name, cells in others.items() if cells.any()})

    def subset(self, keep: np.ndarray) -> "Words":
        """The words for which `keep` is true, without their annotations."""
        return replace(
            self,
            spellings=self.spellings[keep],
            symbols=self.symbols[np.repeat(keep, self.lengths)],
            lengths=self.lengths[keep],
            counts=self.counts[keep],
            rows=None,
        )

    def require_counts(self) -> None:
        """Refuse relative frequencies, where the number of words matters."""
        has_fractions = (self.counts % 1).any()
        if self.counts.max() <= 1 and has_fractions:
            raise InputError(
                f"{self.source}: the counts are proportions, such as {self.counts.min():g}. "
                "Intervals and evidence depend on how many words those stand for. Multiply them "
                "by that number; or, if they are token frequencies, give --counts ignore."
            )

    def observations(self) -> str:
        """A fingerprint of the words and their counts, whatever their order."""
        totals = pd.Series(self.counts).groupby(self.spellings).sum()
        return fingerprint("\n".join(totals.index), totals.to_numpy())


def read_lexicon(source: Source | Words, chart: Chart) -> Words:
    """Read one word a line, with spaces between segments.

    A count may follow a word, after a tab or comma. Repeats add up. In Python a word may be a list
    of segments, and a dict or a Series may give each word's count.

    Returns:
        `Words`, with each distinct word once: its `spellings`, `lengths` and `counts` are arrays.
    """
    check_chart(chart)
    if isinstance(source, Words):
        return _on(source, chart)
    table = word_table(source, chart.segments, counted=True, ipa=chart.ipa)
    entries, counts = _entries(table)
    words = encode(entries.words, chart, entries.source, entries.place, counts=counts)
    return _announced(table, words)


def read_ipa_lexicon(source: Source, *, lenient: bool = False) -> tuple[Words, Inventory]:
    """Read a lexicon as `read_lexicon` does, over a chart that is built for it."""
    table = word_table(source, (), counted=True, ipa=True)
    entries, counts = _entries(table)
    inventory = take_inventory(entries, lenient=lenient)
    words = encode(inventory.words, inventory.chart, entries.source, entries.place, counts=counts)
    return _announced(table, words), inventory


def _entries(table: Table) -> tuple[Entries, np.ndarray]:
    """The distinct words of a lexicon as they are typed, and their counts."""
    source = table.grid.name
    counts = read_counts(table)
    if not counts.any():
        raise InputError(f"{source}: every count is 0, so there is nothing to learn from.")
    kept = np.flatnonzero(counts)
    typed = table.text("word", required=True)[kept]
    codes, spellings = pd.factorize(typed)
    _, firsts = np.unique(codes, return_index=True)
    rows = kept[firsts]

    def place(index: int) -> str:
        return table.place(int(rows[index]))

    entries = Entries(spellings.tolist(), place, source)
    return entries, np.bincount(codes, counts[kept])


def _announced(table: Table, words: Words) -> Words:
    """Say what was read, once words that were typed in different ways have become one."""
    codes, distinct = pd.factorize(words.spellings)
    if len(distinct) < len(words):
        is_first = ~pd.Index(codes).duplicated()
        totals = np.bincount(codes, words.counts)
        words = replace(words.subset(is_first), counts=totals)
    contents = f"{counted(len(words), 'word')}, with a total count of {words.counts.sum():,.10g}"
    table.announce(contents, ("word", "count"))
    return words


def read_words(source: Source | Words, chart: Chart) -> Words:
    """Read test words, in order.

    What follows a word after a tab, or its row's other columns, is kept.
    """
    if isinstance(source, Words):
        return _on(source, chart)
    table = word_table(source, chart.segments, ipa=chart.ipa)
    spellings = table.text("word", required=True)
    words = encode(spellings, chart, table.grid.name, table.place, rows=table)
    table.announce(counted(len(words), "word"), ("word", *words.annotations))
    return words


def encode(
    spellings: Sequence[str] | np.ndarray,
    chart: Chart,
    source: str,
    place: Callable[[int], str],
    *,
    counts: np.ndarray | None = None,
    rows: Table | None = None,
) -> Words:
    """Number the segments of words. `place(i)` says where word i was found."""
    remedy = "List each word once, with a count."
    limits.check_limit(source, "words", len(spellings), limits.WORDS, remedy)
    split = list(map(segmenter_for(chart), spellings))
    lengths = np.fromiter(map(len, split), int, len(split))
    _check_lengths(lengths, place)

    number = {segment: i for i, segment in enumerate(chart.segments)}
    flat = itertools.chain.from_iterable(split)
    numbers = map(number.get, flat, itertools.repeat(-1))  # -1 for a segment that is unknown
    symbols = np.fromiter(numbers, np.int16, lengths.sum())
    if (symbols < 0).any():
        refuse_unknown(split, chart.segments, place, chart.source)
    tidy = np.array([" ".join(word) for word in split], object)
    counts = np.ones(len(split)) if counts is None else counts
    return Words(chart, tidy, symbols, lengths, counts, source, rows)


def _check_lengths(lengths: np.ndarray, place: Callable[[int], str]) -> None:
    longest = int(lengths.argmax())
    remedy = "Put one word on a line."
    limits.check_limit(place(longest), "segments", lengths[longest], limits.WORD_LENGTH, remedy)
    if not lengths.all():
        empty = int(lengths.argmin())
        raise InputError(f"{place(empty)}: the word has no segments. Correct it, or remove it.")


def segmenter_for(chart: Chart) -> Callable[[str], list[str]]:
    """A function that cuts a word into the chart's segments."""
    return sounds.segmenter(chart.segments) if chart.ipa else segmenter(chart.segments)


def _on(words: Words, chart: Chart) -> Words:
    """The same words, numbered by another chart if need be."""
    if words.chart is chart:
        return words
    if words.chart.segments == chart.segments:
        return replace(words, chart=chart)

    def place(index: int) -> str:
        return f"{words.source}, word {index + 1}"

    return encode(words.spellings, chart, words.source, place, counts=words.counts, rows=words.rows)
