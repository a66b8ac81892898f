"""Simulated lexicons in IPA, made syllable by syllable as no MaxEnt grammar would make them."""

from collections.abc import Callable

import numpy as np

ONSETS = ["p", "t", "k", "b", "d", "s", "ʃ", "z", "ʒ", "m", "n", "l", "r", "p l", "k r", "t r"]
VOWELS = ["a", "i", "u", "e", "o", "y", "ø", "æ"]
CODAS = ["", "", "", "n", "l", "k", "m"]
FRONTED = {"a": "æ", "o": "ø", "u": "y"}
PALATALISED = {"s": "ʃ", "z": "ʒ"}

Word = list[str]


def local_words(rng: np.random.Generator, count: int, syllables: tuple[int, int] = (1, 4)) -> list[Word]:
    """Segments differ in frequency, and each onset has its own taste in vowels."""
    onsets = rng.dirichlet(np.full(len(ONSETS), 4.0))
    tastes = rng.dirichlet(np.full(len(VOWELS), 2.0), len(ONSETS))
    words = []
    for size in rng.integers(*syllables, count, endpoint=True):
        chosen = rng.choice(len(ONSETS), size, p=onsets)
        parts = [f"{ONSETS[i]} {rng.choice(VOWELS, p=tastes[i])} {rng.choice(CODAS)}" for i in chosen]
        words.append(" ".join(parts).split())
    return words


def paradigms(rng: np.random.Generator, count: int, forms: int = 8) -> list[Word]:
    """Local words again, but each stem stands in several of them."""
    pieces = local_words(rng, count // forms + 5 * forms, (2, 3))
    endings = [piece[:2] for piece in pieces[: 5 * forms]]
    return [stem + endings[i] for stem in pieces[5 * forms :] for i in rng.permutation(len(endings))[:forms]]


def _agreeing(pairs: dict[str, str]) -> Callable[[Word], Word]:
    """The first of these segments in a word decides which side all the others take."""
    backwards = {second: first for first, second in pairs.items()}

    def agree(word: Word) -> Word:
        first = next((segment for segment in word if segment in pairs | backwards), "")
        changes = backwards if first in pairs else pairs
        return [changes.get(segment, segment) for segment in word]

    return agree


def _dissimilating(word: Word) -> Word:
    """No liquid repeats the one before it."""
    result: Word = []
    last = ""
    for segment in word:
        if segment in "lr":
            last = segment = {"l": "r", "r": "l"}.get(last, segment)
        result.append(segment)
    return result


# Each pattern, and the segments of its tier.
PATTERNS: dict[str, tuple[Callable[[Word], Word], set[str]]] = {
    "sibilant harmony": (_agreeing(PALATALISED), set("sʃzʒ")),
    "vowel harmony past i and e": (_agreeing(FRONTED), set("aouæøy")),
    "liquid dissimilation": (_dissimilating, set("lr")),
}


def spelled(words: list[Word]) -> list[str]:
    """Each word once."""
    return sorted({" ".join(word) for word in words})


def with_zipf_counts(rng: np.random.Generator, words: list[str], most: int = 10_000) -> dict[str, int]:
    return {word: max(most // rank, 1) for rank, word in enumerate(rng.permutation(words).tolist(), 1)}
