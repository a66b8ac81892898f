"""A feature chart for a list of words in IPA."""

from functools import cached_property

import pandas as pd

from bayesphon.errors import counted
from bayesphon.files import Source
from bayesphon.phonotactics import Chart, Words
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.chart_files import chart_from_texts, chart_texts
from bayesphon.phonotactics.words import read_ipa_lexicon
from bayesphon.results import Result


class ChartResult(Result):
    """A lexicon's segments, in the table `segments`, with features.txt and lexicon.txt in `texts`."""

    kind = "chart"

    @cached_property
    def chart(self) -> Chart:
        """The chart, for `learn` and the readers."""
        return chart_from_texts(self.texts)

    def printed(self) -> pd.DataFrame:
        return self.summary().drop(columns="examples")

    def findings(self) -> list[str]:
        facts = self.facts
        said = (
            f"The {counted(facts['words'], 'word')} have {counted(facts['segments'], 'segment')}, which "
            f"{counted(facts['features'], 'feature')} sort into {facts['classes']:,} natural classes. Edit "
            "features.txt as you see fit, and pass it back with --features."
        )
        return [said, *facts["chart_notes"]]


def make_chart(lexicon: Source) -> ChartResult:
    """Build the chart that `learn` would for words in IPA, with spaces between their segments or without.

    A few symbols that are not IPA are kept, and get rows for you to fill in.
    """
    words, inventory = read_ipa_lexicon(lexicon, lenient=True)
    chart = inventory.chart
    facts = {
        "words": len(words),
        "segments": len(chart.segments),
        "features": len(chart.features) - 1,
        "classes": len(chart.classes(DEFAULT_TIER, complements=False)),
        "chart_notes": inventory.notes,
    }
    texts = chart_texts(chart) | {"lexicon.txt": _lexicon_text(words)}
    return ChartResult({"lexicon": words.source}, facts, {"segments": inventory.segments}, texts=texts)


def _lexicon_text(words: Words) -> str:
    if (words.counts == 1).all():
        return "".join(f"{word}\n" for word in words.spellings)
    return "".join(f"{word}\t{count:.15g}\n" for word, count in zip(words.spellings, words.counts, strict=True))
