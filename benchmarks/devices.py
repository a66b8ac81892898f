"""The same commands on the CPU and on a GPU. Give names, such as `wug weigh`, to run only those."""

import os
import sys

import bayesphon as bp
from benchmarks import families, speed, tableaux
from benchmarks.measure import WORK, command, out
from benchmarks.trials import LINZEN

PLATFORMS = ("cpu", "cuda")


def jobs() -> dict[str, list[object]]:
    tableaux.simulate(20_000)
    usual = speed.jobs()
    return {
        **{name: usual[name].words for name in ("wug", "wilson", "20000", "weigh")},
        "trials": ["fit", LINZEN / "tableaux.csv", "--responses", LINZEN / "trials.csv"],
        "noisy": ["fit", families.write_noisy(candidates=10), "--family", "noisy-hg"],
    }


def log_evidence(result: bp.Result) -> float:
    """Of a fit, or of a comparison's best hypothesis."""
    if "log_evidence" in result.facts:
        return result.facts["log_evidence"]
    return result.summary()["log_evidence"].max()


def main(chosen: list[str]) -> None:
    available = jobs()
    for name in chosen or available:
        for platform in PLATFORMS:
            os.environ["JAX_PLATFORMS"] = platform
            command(f"{name}, {platform}", *available[name], *out(platform))
        evidences = [f"{log_evidence(bp.load(WORK / platform)):.2f}" for platform in PLATFORMS]
        print("log evidence:", *evidences, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
