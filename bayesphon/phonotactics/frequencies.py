"""What the counts in a lexicon stand for.

A grammar treats each count as so many independent draws. That suits counts of shapes, such as how
many words have each onset. It does not suit token frequencies: a word that is said often is still
one word.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesphon.errors import check_choice
from bayesphon.phonotactics.baselines import kneser_ney
from bayesphon.phonotactics.words import Words

READINGS = ("auto", "use", "ignore")
_TOO_MANY_REPEATS = 5.0  # times as many as the words' shapes explain


def read_counts_as(lexicon: Words, reading: str) -> tuple[Words, dict[str, Any]]:
    """The lexicon to learn from, and the facts about its counts that `count_sentences` needs."""
    check_choice("reading of counts", reading, READINGS)
    excess = excess_repeats(lexicon)
    used = reading == "use" or (reading == "auto" and excess <= _TOO_MANY_REPEATS)
    facts = {
        "counts": "use" if used else "ignore",
        "distinct_words": len(lexicon),
        "total_count": float(lexicon.counts.sum()),
        "excess_repeats": excess,
    }
    return (lexicon if used else _once(lexicon)), facts


def excess_repeats(lexicon: Words) -> float:
    """How many times as often two draws give the same word as their shapes explain.

    The shapes are those of a bigram model of the distinct words.
    """
    counts = lexicon.counts
    repeats = counts @ np.maximum(counts - 1, 0)
    if not repeats:
        return 0.0
    bigrams = kneser_ney(_once(lexicon), 2)
    chances = np.exp(bigrams.log_probabilities(lexicon))
    expected_counts = chances * lexicon.by_length[lexicon.lengths]
    return float(repeats / (counts @ expected_counts))


def count_sentences(facts: dict[str, Any]) -> list[str]:
    """Which reading was used, where it makes a difference."""
    if facts.get("total_count") == facts.get("distinct_words"):
        return []
    sizes = (
        f"The {facts['distinct_words']:,} distinct words have a total count of "
        f"{facts['total_count']:,.10g}."
    )
    excess = facts["excess_repeats"]
    like_tokens = excess > _TOO_MANY_REPEATS
    why = f"words repeat {excess:,.0f} times as much as their shapes explain"
    if facts["counts"] == "ignore":
        reason = f", since {why}" if like_tokens else ""
        return [
            f"{sizes} The counts were read as token frequencies{reason}, so each word counted "
            "once. If they are numbers of different words, give --counts use."
        ]
    doubt = f"But {why}. If" if like_tokens else "If"
    return [
        f"{sizes} The counts were used, as type counts: numbers of different words with each "
        f"shape. {doubt} they are token frequencies, give --counts ignore."
    ]


def baseline_sentences(facts: dict[str, Any]) -> list[str]:
    """The same for a lexicon that only serves for comparison."""
    if facts.get("total_count") == facts.get("distinct_words"):
        return []
    if facts["counts"] == "ignore":
        return ["The lexicon's counts were read as token frequencies, so each word counted once."]
    return ["The lexicon's counts were used, as numbers of different words with each shape."]


def _once(lexicon: Words) -> Words:
    return replace(lexicon, counts=np.ones(len(lexicon)))
