"""A feature chart for a list of words in IPA."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.errors import counted
from bayesphon.files import Source
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.ipa.inventory import PANPHON
from bayesphon.phonotactics.read.charts import chart_from_texts, chart_texts
from bayesphon.phonotactics.words import Words, read_ipa_lexicon
from bayesphon.results import Result
from bayesphon.results.parts import PaperTable, Section, Table

_CHART = (
    "A blank means that the feature does not apply. The chart has the values of the familiar "
    "classes, and beyond those only what it takes to single out each segment."
)
MINUS = "\u2212"  # a hyphen would break the line
_ACROSS = 24  # segments in one table


class ChartResult(Result):
    """A lexicon's segments, in the table `segments`. `texts` has features.txt and lexicon.txt."""

    kind = "chart"
    title = "A feature chart"
    command = "chart"
    captions: ClassVar[Mapping[str, str]] = {
        "segments": "The segments, with the number of words that have each.",
    }
    text_files = ("features.txt", "lexicon.txt")

    def stated(self) -> dict[str, Any]:
        return {"features": PANPHON}

    @cached_property
    def chart(self) -> Chart:
        """The chart, for `learn` and the readers."""
        return chart_from_texts(self.texts)

    def printed(self) -> pd.DataFrame:
        """The segments, without their example words."""
        return self.summary().drop(columns="examples")

    def findings(self) -> list[str]:
        """Sentences on the chart's size, and on how the words were read."""
        facts = self.facts
        words = counted(facts["words"], "word")
        have = "has" if facts["words"] == 1 else "have"
        segments = counted(facts["segments"], "segment")
        features = counted(facts["features"], "feature")
        sort = "sorts" if facts["features"] == 1 else "sort"
        classes = "class" if facts["classes"] == 1 else "classes"
        said = (
            f"The {words} {have} {segments}, which {features} {sort} into "
            f"{facts['classes']:,} natural {classes}. Edit features.txt as you see fit, and pass "
            "it back with --features."
        )
        return [said, *facts["chart_notes"]]

    def methods(self) -> list[str]:
        facts = self.facts
        return [
            self.constants["features"],
            f"The chart keeps {counted(facts['features'], 'feature')} for "
            f"{counted(facts['segments'], 'segment')}: those of the familiar classes, and beyond "
            "them only what it takes to single out each segment.",
        ]

    def sections(self) -> list[Section]:
        values = self._signs()
        count = math.ceil(values.shape[1] / _ACROSS)
        tables = []
        for segments in np.array_split(np.arange(values.shape[1]), count):
            block = values.iloc[:, segments]
            tables.append(Table(block.reset_index(), folded=False, labels=block.columns))
        return [Section("Features", [_CHART, *tables]), segments_section(self)]

    def paper_tables(self) -> list[PaperTable]:
        chart = self._signs().reset_index()
        features = PaperTable("features", "The feature chart.", chart, range(chart.shape[1]))
        return [features, *super().paper_tables()]

    def _signs(self) -> pd.DataFrame:
        """A row for each feature, and the segments across."""
        signs = self.chart.signs().T
        return signs.replace({"-": MINUS, "0": ""}).rename_axis(" ")


def segments_section(result: Result) -> Section:
    table = Table(result.tables["segments"], "segments", "Each segment, and words that have it")
    return Section("Segments", [table])


def make_chart(lexicon: Source) -> ChartResult:
    """Build the feature chart that `learn` would for words in IPA.

    Args:
        lexicon: The words, with spaces between their segments or without. A few symbols that are
            not IPA are kept, and get rows for you to fill in.

    Returns:
        A `ChartResult`. Its `chart` is the `Chart`, and its table `segments` has a row for each
        segment. `texts` holds features.txt, and lexicon.txt with the words cut into segments.

    Example:
        >>> result = bp.make_chart(["pata", "kiba", "t͡ʃiku"])
        >>> sorted(result.chart.segments)
        ['a', 'b', 'i', 'k', 'p', 't', 't͡ʃ', 'u']
    """
    words, inventory = read_ipa_lexicon(lexicon, lenient=True)
    chart = inventory.chart
    facts = {
        "words": len(words),
        "segments": len(chart.segments),
        "features": len(chart.features) - 1,  # all but the word boundary
        "classes": len(chart.classes(DEFAULT_TIER, complements=False)),
        "chart_notes": inventory.notes,
    }
    tables = {"segments": inventory.segments}
    texts = chart_texts(chart) | {"lexicon.txt": _lexicon_text(words)}
    return ChartResult({"lexicon": words.source}, facts, tables, texts=texts)


def _lexicon_text(words: Words) -> str:
    if (words.counts == 1).all():
        return "".join(f"{word}\n" for word in words.spellings)
    entries = zip(words.spellings, words.counts, strict=True)
    return "".join(f"{word}\t{count:.15g}\n" for word, count in entries)
