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

    def beginning(word: Sequence[str]) -> tuple[str, ...]:
        return tuple(itertools.takewhile(lambda segment: segment not in vowels, word))

    distinct = {tuple(word) for word in words if any(segment in vowels for segment in word)}
    beginnings = Counter(map(beginning, distinct))
    clusters = [cluster for cluster in beginnings if len(cluster) > 1]
    clusters.sort(key=lambda cluster: (len(cluster), cluster))
    least = math.ceil(_ONSET_SHARE * len(distinct))
    common = [" ".join(cluster) for cluster in clusters if beginnings[cluster] >= least]
    rare = [" ".join(cluster) for cluster in clusters if beginnings[cluster] < least]

    segments = set(itertools.chain.from_iterable(words))
    singles = sorted(segment for segment in segments if segment not in vowels)
    return Onsets(legal=singles + common, marginal=rare)


def with_codas(chart: Chart, vowels: Collection[str]) -> Chart:
    """The chart with a second row for each consonant, and a feature that tells the two apart.

    A chart that has codas already is left as it is.
    """
    if any(segment.endswith(CODA) for segment in chart.segments):
        return chart
    consonants = [i for i, segment in enumerate(chart.segments) if segment not in vowels]
    coda_row = {i: row for row, i in enumerate(consonants, len(chart.segments))}

    def codas_of(members: int) -> int:
        return sum(1 << coda_row[i] for i in consonants if members >> i & 1)

    values = {}
    for value, members in chart.values.items():
        if value[1:] != BOUNDARY_FEATURE:
            values[value] = members | codas_of(members)

    is_taken = _CODA_FEATURE in map(str.casefold, chart.features)
    name = f"in_{_CODA_FEATURE}" if is_taken else _CODA_FEATURE
    onsets = sum(1 << i for i in consonants)
    values["+" + name] = codas_of(onsets)
    values["-" + name] = onsets
    codas = _codas([chart.segments[i] for i in consonants])
    segments = [*chart.segments, *codas]
    return new_chart(segments, values, chart.source, ipa=chart.ipa)


def syllabify(word: str, vowels: Collection[str], onsets: Collection[str]) -> str:
    """Add "Coda" to each consonant that is not in an onset.

    Between vowels the longest final stretch that is a listed onset is the onset. Word-initial
    consonants are all onset and word-final ones all coda, legal or not, so that nonce words can
    break the rules.

    Args:
        word: Segments between spaces.
        vowels: The segments that are syllable nuclei.
        onsets: The legal onsets, each with spaces between its segments. Single consonants must
            be listed too.
    """
    marked: list[str] = []
    cluster: list[str] = []
    for segment in word.split():
        if segment not in vowels:
            cluster.append(segment)
            continue
        cut = _onset_start(cluster, onsets) if marked else 0
        marked += _codas(cluster[:cut])
        marked += [*cluster[cut:], segment]
        cluster = []
    ending = _codas(cluster) if marked else cluster  # a word with no vowel is all onset
    return " ".join(marked + ending)


def _onset_start(cluster: Sequence[str], onsets: Collection[str]) -> int:
    """Where the longest final stretch that is a legal onset begins."""
    for start in range(len(cluster)):
        if " ".join(cluster[start:]) in onsets:
            return start
    return len(cluster)


def _codas(consonants: Sequence[str]) -> list[str]:
    return [consonant + CODA for consonant in consonants]
