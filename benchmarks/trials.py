"""Fits with participants and items, beside bambi with nutpie.

bambi is no dependency. Give the Python of an environment that has it: `python -m benchmarks.trials OTHER/bin/python`.
"""

import subprocess
import sys
import time

from benchmarks.measure import DATA, command, out

LINZEN = DATA / "trials/linzen_gallagher"
PERSIAN = DATA / "trials/persian"
SEEDS = range(3)
# Each runs in a new process, so that importing and compiling count on both sides.
OURS = f"""
import sys, bayesphon as bp
model = bp.GrammarModel({str(LINZEN / "tableaux.csv")!r}, responses={str(LINZEN / "trials.csv")!r})
print(bp.sample(model.to_numpyro(), seed=int(sys.argv[1])).diagnostics()["min_ess"])
"""
BAMBI = f"""
import sys, arviz, bambi, pandas
trials = pandas.read_csv({str(LINZEN / "trials.csv")!r})
trials["yes"] = (trials["response"] == "yes").astype(int)
trials["new"] = -1.0 * (trials["input"] != "attested")
trials["wrong"] = -1.0 * (trials["input"] == "nonconforming")
model = bambi.Model("yes ~ new + wrong + (new + wrong | participant) + (1 | item)", trials, family="bernoulli")
draws = model.fit(inference_method="nutpie", chains=4, random_seed=int(sys.argv[1]), progressbar=False)
print(float(arviz.summary(draws, var_names="sigma", filter_vars="like")["ess_bulk"].min()))
"""


def sample(label: str, python: str, code: str, seed: int) -> None:
    start = time.perf_counter()
    printed = subprocess.run([python, "-c", code, str(seed)], capture_output=True, check=True).stdout
    print(
        f"{label}, seed {seed}: {time.perf_counter() - start:.1f} s, least ESS {float(printed.split()[-1]):.0f}",
        flush=True,
    )


def main() -> None:
    for seed in SEEDS:
        sample("Linzen and Gallagher, to the default checks", sys.executable, OURS, seed)
        for python in sys.argv[1:]:
            sample("bambi with nutpie", python, BAMBI, seed)
    for name, folder in (("Linzen and Gallagher", LINZEN), ("Persian trials", PERSIAN)):
        command(f"fit, {name}", "fit", folder / "tableaux.csv", "--responses", folder / "trials.csv", *out("fit"))
    command("constraints, the sham group", "constraints", PERSIAN / "sham_group.csv", *out("constraints"))


if __name__ == "__main__":
    main()
