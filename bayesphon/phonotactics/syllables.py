"""Syllabification by maximal onset, for any language."""

from collections.abc import Collection, Sequence

CODA = "Coda"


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
