"""`learn` with default settings on five languages.

Give names, such as `finnish`, to run only those; and options for `learn`, such as `--max-constraints=160`.
"""

import sys

import numpy as np
import pandas as pd

import bayesphon as bp
from benchmarks.measure import DATA, WORK, command, out

FOLDER = DATA / "languages"
OPTIONS = [word for word in sys.argv[1:] if word.startswith("--")]
FINNISH_FLIPS = {"a": "ae", "o": "oe", "u": "y", "ae": "a", "oe": "o", "y": "u"}
FINNISH_FRONT = {"ae", "oe", "y"}
FINNISH_NEUTRAL = {"i", "e"}
# Two vowels that may follow each other, and two that may not.
SHONA_PAIRS = {"ee": "ei", "oe": "oi", "oo": "ou", "ii": "ie", "ui": "ue", "ai": "ae", "au": "ao", "uu": "uo"}
TURKISH_PAIRS = {
    "backness": {"aa": "ae", "ee": "ea", "ɯa": "ɯe", "ie": "ia", "oa": "oe", "øe": "øa", "ua": "ue", "ye": "ya"},
    "rounding": {"aɯ": "au", "ei": "ey", "ɯɯ": "ɯu", "ii": "iy", "ou": "oɯ", "øy": "øi", "uu": "uɯ", "yy": "yi"},
}
TURKISH_FRAMES = ("t {} r {} z", "s {} n d {} r", "d {} r m {} ʃ", "b {} s t {} n", "t {} z d {} m")
SHONA_FRAMES = ("b {} r {} k a", "t {} n d {} r a", "p {} m b {} r a", "k {} n z {} k a", "s {} N g {} r a")


def learned(name: str, *words: object) -> bp.PhonotacticFit:
    command(name, "learn", *words, *OPTIONS, *out(name))
    result = bp.load(WORK / name)
    print(f"    {len(result.grammar)} constraints")
    print(result.tables["tiers"].drop(columns="segments").round().to_string(index=False))
    return result


def penalties(result: bp.PhonotacticFit, words: list[str]) -> np.ndarray:
    return bp.score(result, words).summary()["penalty"].to_numpy()


def show(evaluation: bp.Result) -> None:
    table = evaluation.tables["evaluation"]
    print(table.filter(regex="^(?!.*_(low|high)$)").round(3).to_string(index=False))


def show_wins(name: str, result: bp.PhonotacticFit, frames: tuple[str, ...], pairs: dict[str, str]) -> None:
    kept = penalties(result, [frame.format(*vowels) for frame in frames for vowels in pairs])
    broken = penalties(result, [frame.format(*vowels) for frame in frames for vowels in pairs.values()])
    print(f"    {name} wins in {(kept < broken).sum()} of {len(kept)} pairs")


def quechua() -> None:
    lexicon = FOLDER / "quechua/LearningData.txt"
    result = learned("quechua", lexicon, "--features", FOLDER / "quechua/Features.txt")
    show(bp.evaluate(result, FOLDER / "quechua/TestingData.txt", lexicon))


def finnish() -> None:
    """Each harmonic nonce word against each twin that has one vowel's backness flipped, and so is disharmonic."""
    result = learned("finnish", FOLDER / "finnish/lexicon.txt", "--features", FOLDER / "finnish/features.csv")
    rows = []
    for word in map(str.split, (FOLDER / "finnish/test.txt").read_text(encoding="utf-8").splitlines()):
        places = [i for i, segment in enumerate(word) if segment in FINNISH_FLIPS]
        if len(places) > 1 and len({word[i] in FINNISH_FRONT for i in places}) == 1:
            for place in places:
                twin = [*word[:place], FINNISH_FLIPS[word[place]], *word[place + 1 :]]
                spans = [sorted((place, other)) for other in places if other != place]
                across = all(FINNISH_NEUTRAL.intersection(word[start:stop]) for start, stop in spans)
                rows.append((" ".join(word), " ".join(twin), across))
    pairs = pd.DataFrame(rows, columns=["word", "twin", "across"])
    wins = pd.Series(penalties(result, list(pairs["word"])) < penalties(result, list(pairs["twin"])))
    across = wins[pairs["across"]]
    print(f"    harmony wins in {wins.mean():.1%} of {len(wins):,} pairs; across i and e, {across.mean():.1%}")


def turkish() -> None:
    """A word that is in both of Zimmer's experiments has its mean rating."""
    lexicon, rated = FOLDER / "turkish/LearningData.txt", FOLDER / "turkish/TestingData.txt"
    result = learned("turkish", lexicon, "--features", FOLDER / "turkish/Features.txt")
    show(bp.evaluate(result, rated, lexicon))
    for name, pairs in TURKISH_PAIRS.items():
        show_wins(f"{name} harmony", result, TURKISH_FRAMES, pairs)


def shona() -> None:
    result = learned("shona", FOLDER / "shona_gg/LearningData.txt", "--features", FOLDER / "shona_gg/Features.txt")
    show_wins("height harmony", result, SHONA_FRAMES, SHONA_PAIRS)


def georgian() -> None:
    for seed in range(3):
        show(learned("georgian", FOLDER / "georgian/wikipron.tsv", "--holdout", 0.1, "--seed", seed))


def main(chosen: list[str]) -> None:
    for language in (quechua, finnish, turkish, shona, georgian):
        if language.__name__ in chosen or not chosen:
            language()


if __name__ == "__main__":
    main([word for word in sys.argv[1:] if word not in OPTIONS])
