"""`learn` with default settings on five languages. Give names, such as `finnish`, to run only those."""

import sys

import numpy as np
import pandas as pd

import bayesphon as bp
from benchmarks.measure import DATA, WORK, command, out

FOLDER = DATA / "languages"
FINNISH_FLIPS = {"a": "ae", "o": "oe", "u": "y", "ae": "a", "oe": "o", "y": "u"}
FINNISH_FRONT = {"ae", "oe", "y"}
FINNISH_NEUTRAL = {"i", "e"}
# Two vowels that may follow each other, and two that may not.
SHONA_PAIRS = {"ee": "ei", "oe": "oi", "oo": "ou", "ii": "ie", "ui": "ue", "ai": "ae", "au": "ao", "uu": "uo"}
SHONA_FRAMES = ("b {} r {} k a", "t {} n d {} r a", "p {} m b {} r a", "k {} n z {} k a", "s {} N g {} r a")


def learned(name: str, *words: object) -> bp.PhonotacticFit:
    command(name, "learn", *words, *out(name))
    result = bp.load(WORK / name)
    print(f"    {len(result.grammar)} constraints")
    print(result.tables["tiers"].drop(columns="segments").round().to_string(index=False))
    return result


def penalties(result: bp.PhonotacticFit, words: list[str]) -> np.ndarray:
    return bp.score(result, words).summary()["penalty"].to_numpy()


def show(evaluation: bp.Result) -> None:
    table = evaluation.tables["evaluation"]
    print(table.filter(regex="^(?!.*_(low|high)$)").round(3).to_string(index=False))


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
    """Zimmer's two experiments are told apart by the last column."""
    lexicon, rated = FOLDER / "turkish/LearningData.txt", FOLDER / "turkish/TestingData.txt"
    result = learned("turkish", lexicon, "--features", FOLDER / "turkish/Features.txt")
    show(bp.evaluate(result, rated, lexicon))
    table = bp.score(result, rated).summary()
    for method in ("spearman", "pearson"):
        print(f"    {method} over all rows: {-table['penalty'].corr(table['annotation'].astype(float), method):.3f}")


def shona() -> None:
    result = learned("shona", FOLDER / "shona_gg/LearningData.txt", "--features", FOLDER / "shona_gg/Features.txt")
    kept = penalties(result, [frame.format(*vowels) for frame in SHONA_FRAMES for vowels in SHONA_PAIRS])
    broken = penalties(result, [frame.format(*vowels) for frame in SHONA_FRAMES for vowels in SHONA_PAIRS.values()])
    print(f"    harmony wins in {(kept < broken).sum()} of {len(kept)} pairs")


def georgian() -> None:
    for seed in range(3):
        show(learned("georgian", FOLDER / "georgian/wikipron.tsv", "--holdout", 0.1, "--seed", seed))


def main(chosen: list[str]) -> None:
    for language in (quechua, finnish, turkish, shona, georgian):
        if language.__name__ in chosen or not chosen:
            language()


if __name__ == "__main__":
    main(sys.argv[1:])
