"""Whole commands, beside the same ones in release 0.1.0. Give names, such as `wug weigh`, to run only those."""

import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayesphon as bp
from bayesphon.examples import write_example
from benchmarks.measure import DATA, ROOT, WORK, command, out
from benchmarks.tableaux import simulate

RELEASE = "e29b977"
ENGLISH = DATA / "hayes_white"
QUECHUA = DATA / "languages/quechua"
FEATURES = ["--features", ENGLISH / "features.txt"]


class Job(NamedTuple):
    words: list[object]
    repeats: int = 1  # the median is taken
    seeds: int = 1  # the worst is taken
    example: str = ""  # each version runs on its own files for it


def jobs() -> dict[str, Job]:
    def example(name: str, repeats: int) -> Job:
        words = write_example(name, WORK / name)[1]
        return Job(list(words[: words.index("--out")]), repeats, example=name)

    quechua = ["--features", QUECHUA / "Features.txt", "--tiers", QUECHUA / "tiers.txt"]
    return {
        "wug": example("wug", repeats=5),
        "wilson": example("wilson2006", repeats=3),
        "2000": Job(["fit", WORK / "2000.csv", "--no-report"], repeats=3),
        "20000": Job(["fit", WORK / "20000.csv", "--no-report"]),
        "weigh": Job(["weigh", ENGLISH / "grammar.txt", ENGLISH / "lexicon.txt", *FEATURES]),
        "persian": Job(["fit", DATA / "tableaux/persian_by_participant.csv", "--by", "participant"], seeds=5),
        "english": Job(["learn", ENGLISH / "lexicon_train.txt", *FEATURES, "--max-constraints", 160], repeats=3),
        "quechua": Job(["learn", QUECHUA / "LearningData.txt", *quechua, "--max-constraints", 100], repeats=3),
    }


def released() -> Path:
    archive = WORK / "release.zip"
    subprocess.run(["git", "archive", "--output", archive, RELEASE, "bayesphon"], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, WORK / "release")
    subprocess.run([sys.executable, "-m", "compileall", "-q", WORK / "release"], check=True)
    return WORK / "release"


def beside(name: str, job: Job, release: Path) -> None:
    """The two versions take turns, so that a change in the machine's speed falls on both."""
    rows = []
    for seed in range(job.seeds):
        for _ in range(job.repeats):
            for version, folder in ((RELEASE, release), ("now", ROOT)):
                if job.example:
                    shutil.rmtree(WORK / job.example)
                    command(
                        f"writing the example, {version}", "example", job.example, WORK / job.example, folder=folder
                    )
                words = [*job.words, "--seed", seed, *out(f"{name} {version}")]
                rows.append((version, seed, command(f"{name}, {version}, seed {seed}", *words, folder=folder)))
    times = pd.DataFrame(rows).groupby([0, 1])[2].agg(median).groupby(level=0).max()
    print(f"==> {name}: {times['now']:.1f} s, {times['now'] / times[RELEASE]:.2f} of {times[RELEASE]:.1f} s\n")


def ordinal_ratings(people: int) -> float:
    """The time for a 7-point scale on which each person, with their own slope, rates 65 of Hayes and White's words."""
    rng = np.random.default_rng(0)
    grammar = bp.read_grammar(ENGLISH / "grammar.txt", bp.read_features(ENGLISH / "features.txt"))
    words = pd.read_csv(ENGLISH / "trial_ratings.csv")["word"].unique()[:65]
    penalty = bp.score(grammar, list(words)).summary()["penalty"].to_numpy()
    slopes = rng.normal(1.0, 0.3, (people, 1)) / penalty.std()
    eta = rng.normal(0, 0.8, (people, 1)) + rng.normal(0, 0.5, len(words)) - slopes * (penalty - penalty.mean())
    rating = 1 + np.digitize(rng.logistic(eta), np.linspace(-2.5, 2.5, 6))
    labels = {"participant": np.repeat([f"p{i}" for i in range(people)], len(words)), "word": np.tile(words, people)}
    pd.DataFrame(labels | {"rating": rating.ravel()}).to_csv(WORK / "ratings.csv", index=False)
    arguments = ["ratings", WORK / "ratings.csv", "--grammar", ENGLISH / "grammar.txt", *FEATURES, *out("ratings")]
    return command(f"{rating.size:,} ordinal ratings", *arguments)


def main(chosen: list[str]) -> None:
    release = released()
    for name, job in jobs().items():
        if name in chosen or not chosen:
            if name.isdigit():
                simulate(int(name))
            beside(name, job, release)
    if "ratings" in chosen or not chosen:
        print(f"==> ten times the ratings take {ordinal_ratings(200) / ordinal_ratings(20):.1f} times as long")


if __name__ == "__main__":
    main(sys.argv[1:])
