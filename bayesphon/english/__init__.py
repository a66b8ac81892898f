"""English out of the box.

A feature chart, ARPAbet syllabification and, with the extra `english`, a lexicon.
"""

from bayesphon.english.arpabet import ONSETS, chart, transcribe
from bayesphon.english.dictionary import lexicon

__all__ = ["ONSETS", "chart", "lexicon", "transcribe"]
