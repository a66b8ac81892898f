"""How often the search for tiers finds a simulated pattern's own tier, and how often one where there is none."""

from collections.abc import Callable

import numpy as np

import bayesphon as bp
from benchmarks import lexicons

RUNS = 20
SIZES = (500, 3000, 20_000)


def tiers_of(words: list[lexicons.Word]) -> list[set[str]]:
    table = bp.learn(lexicons.spelled(words), max_constraints=1).tables.get("tiers")
    return [] if table is None else [set(segments.split()) for segments in table["segments"]]


def tally(label: str, outcome: Callable[[np.random.Generator, int], bool]) -> None:
    counts = [sum(outcome(np.random.default_rng([size, run]), size) for run in range(RUNS)) for size in SIZES]
    print(f"{label:58}", *(f"{count:6}" for count in counts), flush=True)


def finds_only(name: str) -> Callable[[np.random.Generator, int], bool]:
    change, tier = lexicons.PATTERNS[name]
    return lambda rng, size: tiers_of(list(map(change, lexicons.local_words(rng, size)))) == [tier]


def main() -> None:
    print(f"{f'of {RUNS} lexicons of so many words':58}", *(f"{size:6}" for size in SIZES))
    tally("any tier, with local patterns only", lambda rng, size: bool(tiers_of(lexicons.local_words(rng, size))))
    tally("any tier, with each stem in 8 words", lambda rng, size: bool(tiers_of(lexicons.paradigms(rng, size))))
    for name in lexicons.PATTERNS:
        tally(f"just the tier of {name}", finds_only(name))


if __name__ == "__main__":
    main()
