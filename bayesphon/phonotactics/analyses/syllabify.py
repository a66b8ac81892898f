"""Marking the codas in a file of words, keeping its other columns."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayesphon.english import arpabet
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Source, Table, read_lines
from bayesphon.phonotactics.chart import Chart, check_chart
from bayesphon.phonotactics.ipa.checks import Entries
from bayesphon.phonotactics.ipa.features import MOST_CLASSES
from bayesphon.phonotactics.ipa.inventory import take_inventory
from bayesphon.phonotactics.read.charts import chart_from_texts, chart_texts
from bayesphon.phonotactics.read.word_lists import refuse_unknown, segmenter, word_table
from bayesphon.phonotactics.syllables import (
    CODA,
    infer_onsets,
    syllabify as syllabify_word,
    with_codas,
)
from bayesphon.phonotactics.words import segmenter_for
from bayesphon.results import Result

_SYLLABIC = re.compile(r"syl+(abic)?", re.I)
_MOSTLY = 0.8  # a file is English if more than this share of its words look like ARPAbet
_CODAS_MULTIPLY = 2  # about how many times as many classes a chart has with its codas


class Syllables(Result):
    """Words with their codas marked, in the table `words`.

    `texts` may have onsets.txt and features.txt.
    """

    kind = "syllables"
    title = "Syllabified words"
    command = "syllabify"
    captions: ClassVar[Mapping[str, str]] = {
        "words": "The words.",
    }
    text_files = ("onsets.txt", "features.txt")

    @cached_property
    def chart(self) -> Chart:
        """The chart with its codas, if the words had one or are IPA."""
        if "features.txt" not in self.texts:
            raise AttributeError(
                "These words have no chart. Give one to syllabify, or use "
                "bayesphon.english.chart()."
            )
        return chart_from_texts(self.texts)

    def findings(self) -> list[str]:
        """Sentences on the onsets that were inferred, and on the chart."""
        said = []
        if "clusters" in self.facts:
            clusters = self.facts["clusters"]
            noun = "cluster" if len(clusters) == 1 else "clusters"
            found = f"the {noun} {listing(clusters, 30)}" if clusters else "no cluster"
            said.append(
                "The onsets were inferred, and are in onsets.txt: every single consonant, and "
                f"{found}."
            )
        if marginal := self.facts.get("marginal"):
            said.append(f"Too few words begin with {listing(marginal, 30)} to make those onsets.")
        if "features.txt" in self.texts:
            said.append(
                "features.txt is the chart with its codas. Give it with --features, to learn from "
                "words.csv."
            )
        return said + self.facts.get("chart_notes", [])

    def methods(self) -> list[str]:
        words = counted(len(self.summary()), "word")
        return [f"Coda consonants were marked in {words} by the principle of maximal onset."]


class _Cut(NamedTuple):
    """A file's words as lists of segments."""

    table: Table
    words: list[list[str]]
    chart: Chart | None = None
    notes: Sequence[str] = ()


def syllabify(
    words: Source,
    *,
    onsets: Source | None = None,
    vowels: Sequence[str] | None = None,
    codas: Sequence[str] = (),
    chart: Chart | None = None,
) -> Syllables:
    """Add "Coda" to the consonants that maximal onset leaves in codas.

    Args:
        words: One word a line, or a table with a `word` column. With no vowels or chart, IPA or
            English in ARPAbet.
        onsets: The legal onsets, one a line, single consonants included. By default they are
            inferred from how the words begin; for English they are known.
        vowels: The syllable nuclei. By default, the [+syllabic] segments.
        codas: With both of those, any consonants that are in no onset. All other segments are
            refused.
        chart: The words' features.

    Returns:
        `Syllables`. Its table `words` has the marked words beside the file's other columns, and can
        be scored or rated. Its `chart` is the given one, or the one for the words' IPA, extended to
        the codas. Onsets that were inferred are in `texts["onsets.txt"]`.

    Example:
        >>> result = bp.syllabify(["p a s t a", "t a n"], onsets=["p", "t", "s", "n"], vowels=["a"])
        >>> result.summary()["word"].tolist()
        ['p a sCoda t a', 't a nCoda']
    """
    if len(codas) and (onsets is None or vowels is None):
        raise InputError(
            "Codas are listed only beside both the onsets and the vowels. Give those, or leave "
            "them out."
        )
    if onsets is None and vowels is None and chart is None:
        table = word_table(words, arpabet.SPELLINGS)
        if _is_english(table):
            return _result(table, _english(table), facts={}, texts={})

    legal = None if onsets is None else _onsets(onsets)
    if chart is not None:
        cut = _by_chart(words, chart)
    elif vowels is None:
        cut = _by_ipa(words)
    else:
        cut = _by_lists(words, legal, _segments(vowels) + _segments(codas))
    nuclei = _nuclei(vowels, cut.chart)

    facts: dict[str, Any] = {"chart_notes": list(cut.notes)}
    texts = {}
    if cut.chart is not None:
        extended = with_codas(cut.chart, nuclei)
        texts["features.txt"] = chart_texts(extended)["features.txt"]
    if legal is None:
        inferred = infer_onsets(cut.words, nuclei)
        legal = set(inferred.legal)
        facts["clusters"] = [onset for onset in inferred.legal if " " in onset]
        facts["marginal"] = inferred.marginal
        texts["onsets.txt"] = "".join(f"{onset}\n" for onset in inferred.legal)
    if not any(nuclei.intersection(word) for word in cut.words):
        raise InputError(
            f"{cut.table.grid.name}: no word has a vowel. List the syllable nuclei with --vowels."
        )
    marked = [syllabify_word(" ".join(word), nuclei, legal) for word in cut.words]
    return _result(cut.table, marked, facts, texts)


def _result(
    table: Table, marked: list[str], facts: dict[str, Any], texts: dict[str, str]
) -> Syllables:
    table.announce(counted(len(table), "word"), table.header)
    columns = {name: table.text(name) for name in table.header if name}
    frame = pd.DataFrame(columns).assign(word=marked)
    return Syllables({"words": table.grid.name}, facts, {"words": frame}, texts=texts)


def _by_chart(words: Source, chart: Chart) -> _Cut:
    check_chart(chart)
    table = word_table(words, chart.segments, ipa=chart.ipa)
    segments_of = segmenter_for(chart)
    split = [segments_of(word) for word in _unmarked(table)]
    refuse_unknown(split, chart.segments, table.place, chart.source)
    return _Cut(table, split, chart)


def _by_ipa(words: Source) -> _Cut:
    table = word_table(words, (), ipa=True)
    entries = Entries(_unmarked(table), table.place, table.grid.name)
    inventory = take_inventory(entries, most_classes=MOST_CLASSES // _CODAS_MULTIPLY)
    split = [word.split() for word in inventory.words]
    return _Cut(table, split, inventory.chart, inventory.notes)


def _by_lists(words: Source, onsets: set[str] | None, others: list[str]) -> _Cut:
    """With no onsets, any segment that is not a vowel is a consonant."""
    in_onsets = " ".join(onsets or ()).split()
    known = others + in_onsets
    table = word_table(words, known)
    segments_of = segmenter(known)
    split = [segments_of(word) for word in _unmarked(table)]
    if onsets is not None:
        remedy = "Correct the word, or add the segment to the onsets, to --vowels or to --codas."
        refuse_unknown(split, known, table.place, "the onsets, vowels and codas", remedy)
    return _Cut(table, split)


def _nuclei(vowels: Sequence[str] | None, chart: Chart | None) -> set[str]:
    """The vowels that were listed, or else the chart's [+syllabic] segments."""
    if vowels is not None or chart is None:
        return set(_segments(vowels or ()))
    for name in chart.features:
        if _SYLLABIC.fullmatch(name):
            return set(chart.symbols(chart.values["+" + name]))
    raise InputError(
        f"{chart.source}: has no feature 'syllabic'. List the syllable nuclei with --vowels."
    )


def _is_english(table: Table) -> bool:
    share = np.mean([_looks_like_arpabet(word) for word in table.text("word")])
    return bool(share > _MOSTLY)


def _looks_like_arpabet(word: str) -> bool:
    """Nearly all of ARPAbet's words are in capitals, or have one of its vowels."""
    if word.isascii() and word.isupper():
        return True
    return any(len(part) > 1 and part.upper() in arpabet.SPELLINGS for part in word.split())


def _english(table: Table) -> list[str]:
    segments_of = segmenter(arpabet.SPELLINGS)
    split = [segments_of(word) for word in table.text("word", required=True)]
    present = set(itertools.chain.from_iterable(split))
    known = {segment for segment in present if segment.upper() in arpabet.SPELLINGS}
    refuse_unknown(split, known, table.place, "ARPAbet", "Write, for instance, K AH0 N IH1 F T.")
    spaced = [" ".join(word) for word in split]
    return [arpabet.transcribe(word, table.place(row)) for row, word in enumerate(spaced)]


def _onsets(source: Source) -> set[str]:
    """Each onset with spaces between its segments. What follows a tab is ignored."""
    if isinstance(source, list | tuple | set | frozenset):
        source = [onset if isinstance(onset, str) else " ".join(onset) for onset in source]
    origin, lines = read_lines(source)
    first_cells = (line.split("\t")[0] for line in lines)
    onsets = {" ".join(cell.split()) for cell in first_cells} - {""}
    origin.announce(counted(len(onsets), "onset"))
    return onsets


def _segments(listed: Sequence[str]) -> list[str]:
    """From a list, or from one text with commas or spaces."""
    text = listed if isinstance(listed, str) else " ".join(listed)
    return unicodedata.normalize("NFC", text).replace(",", " ").split()


def _unmarked(table: Table) -> list[str]:
    """Words may have been syllabified before."""
    return [word.replace(CODA, "") for word in table.text("word", required=True)]
