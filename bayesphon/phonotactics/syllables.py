"""Syllabification by maximal onset, for any language."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bayesphon.phonotactics.chart import BOUNDARY_FEATURE, Chart, new_chart

CODA = "Coda"
_CODA_FEATURE = "coda"
_ONSET_SHARE = 1 / 2000  # of the words must begin with a cluster; rarer ones are taken for loans


class Onsets(NamedTuple):
    """Each with spaces between its segments."""

    legal: list[str]
    marginal: list[str]  # these begin some words, but too few


def infer_onsets(words: Sequence[Sequence[str]], vowels: Collection[str]) -> Onsets:
    """Every single consonant, and the clusters that enough words begin with."""
    distinct = {tuple(word) for word in words if any(segment in vowels for segment in word)}
    beginnings = Counter(tuple(itertools.takewhile(lambda segment: segment not in vowels, word)) for word in distinct)
    clusters = sorted((cluster for cluster in beginnings if len(cluster) > 1), key=lambda one: (len(one), one))
    least = math.ceil(_ONSET_SHARE * len(distinct))
    singles = sorted({segment for word in words for segment in word if segment not in vowels})
    return Onsets(
        legal=singles + [" ".join(cluster) for cluster in clusters if beginnings[cluster] >= least],
        marginal=[" ".join(cluster) for cluster in clusters if beginnings[cluster] < least],
    )


def with_codas(chart: Chart, vowels: Collection[str]) -> Chart:
    """The chart with a second row for each consonant, and a feature that tells the two apart; unless it has codas."""
    if any(segment.endswith(CODA) for segment in chart.segments):
        return chart
    count = len(chart.segments)
    consonants = [i for i, segment in enumerate(chart.segments) if segment not in vowels]

    def codas_of(members: int) -> int:
        return sum(1 << count + place for place, i in enumerate(consonants) if members >> i & 1)

    values = {
        value: members | codas_of(members) for value, members in chart.values.items() if value[1:] != BOUNDARY_FEATURE
    }
    name = _CODA_FEATURE if _CODA_FEATURE not in map(str.casefold, chart.features) else f"in_{_CODA_FEATURE}"
    onsets = sum(1 << i for i in consonants)
    values |= {"+" + name: codas_of(onsets), "-" + name: onsets}
    segments = [*chart.segments, *_codas([chart.segments[i] for i in consonants])]
    return new_chart(segments, values, chart.source, ipa=chart.ipa)


def syllabify(word: str, vowels: Collection[str], onsets: Collection[str]) -> str:
    """Add "Coda" to each consonant that is not in an onset.

    Between vowels the longest final stretch that is a listed onset is the onset. Word-initial consonants are all
    onset and word-final ones all coda, legal or not, so that nonce words can break the rules.

    Args:
        word: Segments between spaces.
        vowels: The segments that are syllable nuclei.
        onsets: The legal onsets, each with spaces between its segments. Single consonants must be listed too.
    """
    marked: list[str] = []
    cluster: list[str] = []
    for segment in word.split():
        if segment not in vowels:
            cluster.append(segment)
            continue
        cut = next(
            i for i in range(len(cluster) + 1) if not marked or i == len(cluster) or " ".join(cluster[i:]) in onsets
        )
        marked, cluster = [*marked, *_codas(cluster[:cut]), *cluster[cut:], segment], []
    return " ".join(marked + (_codas(cluster) if marked else cluster))


def _codas(consonants: Sequence[str]) -> list[str]:
    return [consonant + CODA for consonant in consonants]
