"""Marking the codas in a file of words, keeping its other columns."""

from collections.abc import Sequence

import pandas as pd

from bayesphon.english import transcribe
from bayesphon.errors import InputError
from bayesphon.files import Source, read_lines
from bayesphon.phonotactics.syllables import syllabify as syllabify_word
from bayesphon.phonotactics.words import word_table
from bayesphon.results import Result


def syllabify(
    words: Source,
    *,
    onsets: Source | None = None,
    vowels: Sequence[str] | None = None,
) -> Result:
    """Add "Coda" to the consonants that maximal onset leaves in codas. The table `words` can be scored or rated.

    Args:
        words: One word a line, or a table with a `word` column. Without the other arguments, English in ARPAbet.
        onsets: For another language, its onsets, one a line, single consonants included.
        vowels: And its syllable nuclei.
    """
    if (onsets is None) != (vowels is None):
        raise InputError("Give both the onsets and the vowels of your language, or neither for English.")
    table = word_table(words, ())
    spelled = table.text("word", required=True)
    if onsets is None or vowels is None:
        marked = [transcribe(word, table.place(row)) for row, word in enumerate(spelled)]
    else:
        legal = {" ".join(line.split("\t")[0].split()) for line in read_lines(onsets)[1]}
        nuclei = set(read_lines(vowels.split() if isinstance(vowels, str) else vowels)[1])
        marked = [syllabify_word(word, nuclei, legal) for word in spelled]
        if not any(nuclei & set(word.split()) for word in spelled):
            raise InputError(f"{table.grid.name}: no word has any of the vowels. Put spaces between segments.")
    frame = pd.DataFrame({name: table.text(name) for name in table.header if name}).assign(word=marked)
    return Result({"words": table.grid.name}, {}, {"words": frame})
