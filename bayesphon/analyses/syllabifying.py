"""Marking the codas in a file of words, keeping its other columns."""

import unicodedata
from collections.abc import Collection, Sequence

import pandas as pd

from bayesphon.english import arpabet
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table, read_lines
from bayesphon.phonotactics.syllables import CODA, syllabify as syllabify_word
from bayesphon.phonotactics.unknown_segments import refuse_unknown
from bayesphon.phonotactics.word_files import segmenter, word_table
from bayesphon.results import Result


def syllabify(
    words: Source,
    *,
    onsets: Source | None = None,
    vowels: Sequence[str] | None = None,
    codas: Sequence[str] = (),
) -> Result:
    """Add "Coda" to the consonants that maximal onset leaves in codas. The table `words` can be scored or rated.

    Args:
        words: One word a line, or a table with a `word` column. Without the other arguments, English in ARPAbet.
        onsets: For another language, its onsets, one a line, single consonants included.
        vowels: And its syllable nuclei.
        codas: And any consonants that are in no onset. All other segments are refused.
    """
    if (onsets is None) != (vowels is None) or (onsets is None and len(codas)):
        raise InputError("Give both the onsets and the vowels of your language, or neither for English.")
    if onsets is None or vowels is None:
        table = word_table(words, arpabet.SPELLINGS)
        marked = _english(table)
    else:
        legal = _onsets(onsets)
        nuclei = _segments(vowels)
        known = [*nuclei, *_segments(codas), *" ".join(legal).split()]
        table = word_table(words, known)
        split = [[_bare(segment) for segment in word] for word in _split(table, known)]
        remedy = "Correct the word, or add the segment to the onsets, to --vowels or to --codas."
        refuse_unknown(split, known, table.place, "the onsets, vowels and codas", remedy)
        marked = [syllabify_word(" ".join(word), nuclei, legal) for word in split]
    table.announce(counted(len(table), "word"), table.header)
    frame = pd.DataFrame({name: table.text(name) for name in table.header if name}).assign(word=marked)
    return Result({"words": table.grid.name}, {}, {"words": frame})


def _split(table: Table, segments: Collection[str]) -> list[list[str]]:
    return list(map(segmenter(segments), table.text("word", required=True)))


def _english(table: Table) -> list[str]:
    split = _split(table, arpabet.SPELLINGS)
    known = [segment for word in split for segment in word if segment.upper() in arpabet.SPELLINGS]
    refuse_unknown(split, set(known), table.place, "ARPAbet", "Write, for instance, K AH0 N IH1 F T.")
    return [arpabet.transcribe(" ".join(word), table.place(row)) for row, word in enumerate(split)]


def _onsets(source: Source) -> set[str]:
    listed = isinstance(source, list | tuple | set | frozenset)
    origin, lines = read_lines([one if isinstance(one, str) else " ".join(one) for one in source] if listed else source)  # type: ignore[union-attr]
    onsets = {" ".join(line.split("\t")[0].split()) for line in lines} - {""}
    origin.announce(counted(len(onsets), "onset"))
    return onsets


def _segments(listed: Sequence[str]) -> list[str]:
    text = listed if isinstance(listed, str) else " ".join(listed)
    return unicodedata.normalize("NFC", text).replace(",", " ").split()


def _bare(segment: str) -> str:
    """Words may have been syllabified before."""
    return segment.removesuffix(CODA)
