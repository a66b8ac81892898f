"""Learning experiments: `speed` on Linzen and Gallagher's study, and `calibration` on simulated ones."""

import argparse

import numpy as np
import pandas as pd

import bayesphon as bp
from bayesphon.examples import write_example
from benchmarks.designs import DESIGNS, SIGMA
from benchmarks.measure import DATA, WORK, command, out

RATIOS = (1.0, 3.0)
WUG_SECONDS = 4.0  # times are also given for a machine on which the wug example's `fit` takes this long


def speed() -> None:
    write_example("wug", WORK / "wug")
    wug = ["fit", WORK / "wug/lexicon.csv", "--priors", WORK / "wug/priors.csv", *out("wug-result")]
    baseline = min(command("the wug example's fit", *wug) for _ in range(3))
    folder = DATA / "learning/linzen_gallagher_2a"
    (WORK / "groups.csv").write_text("group,constraint\ngeneral,*Different\n")
    usual = ["compare", folder / "training.csv", "--responses", folder / "trials.csv", "--priors", folder / "even.csv"]
    for label, words in (
        ("even against general_only", ["--priors", folder / "general_only.csv"]),
        ("even, with --groups", ["--groups", WORK / "groups.csv"]),
    ):
        seconds = command(f"Linzen and Gallagher 2a, {label}", *usual, *words, *out("study"))
        print(f"that is {seconds * WUG_SECONDS / baseline:.0f} s where the wug example takes {WUG_SECONDS:g}")
        print(bp.load(WORK / "study").summary().to_string(index=False))


def simulated(design: str, ratio: float, number: int) -> dict[str, float]:
    """What the default comparison makes of one simulated study."""
    study = DESIGNS[design](np.random.default_rng([int(ratio), number]), ratio)
    try:
        result = bp.compare(study.training, {"no bias": bp.normal(0, SIGMA)}, sensitivity=False, **study.options)
    except bp.ConvergenceError:
        return {"failed": 1}
    evidence = result.summary().set_index("hypothesis")["log_evidence"]
    lead = evidence["free bias"] - evidence["no bias"]
    found = result.tables["bias"].iloc[0]
    true = "no bias" if ratio == 1 else "free bias"
    return {
        "failed": 0,
        "log Bayes factor": lead,
        "above 3": lead > 3,
        "ratio": found["ratio"],
        "covered": found["low"] <= ratio <= found["high"],
        "excludes 1": not found["low"] <= 1 <= found["high"],
        "true one called poor": any(f"'{true}' is a poor fit" in finding for finding in result.findings()),
    }


def calibration(designs: list[str], simulations: int) -> None:
    """Prints the medians of the figures, and counts of the rest."""
    for design in designs:
        for ratio in RATIOS:
            table = pd.DataFrame([simulated(design, ratio, number) for number in range(simulations)], dtype=float)
            medians = table.filter(["log Bayes factor", "ratio"]).median().round(2)
            counts = table.drop(columns=medians.index).sum().astype(int)
            print(f"{design}, ratio {ratio:g}, of {simulations}:", counts.to_dict(), medians.to_dict(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "calibration"])
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=["between", "within"])
    parser.add_argument("--simulations", type=int, default=100)
    options = parser.parse_args()
    if options.part == "speed":
        speed()
    else:
        calibration(options.designs, options.simulations)


if __name__ == "__main__":
    main()
