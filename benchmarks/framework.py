"""Models of your own: their time beside `fit`, and the models in models/ on other designs."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import numpyro
import pandas as pd
from scipy.special import softmax

import bayesphon as bp
from bayesphon.examples import write_example
from benchmarks.measure import DATA, WORK
from benchmarks.tableaux import simulate
from models.stochastic_ot import StochasticOT
from models.trial_by_trial import trial_by_trial
from models.two_kinds import two_kinds

DESIGNS = [(24, 24, 2), (40, 12, 3), (16, 48, 2)]  # participants, items, candidates
SEEDS = 1
STRONG = 3


def maxent(tableaux: bp.Tableaux, speakers: bool) -> None:
    weights = bp.sample_weights(tableaux)
    log_p = bp.log_probabilities(tableaux, bp.sample_speakers(tableaux, weights) if speakers else weights)
    numpyro.sample("frequency", bp.Choices(tableaux, log_p), obs=tableaux.frequency)


def timed(analysis: Callable[..., Any], *args: Any, **options: Any) -> str:
    start = time.perf_counter()
    evidence = analysis(*args, **options).facts["log_evidence"]
    return f"{time.perf_counter() - start:.1f} s, log evidence {evidence:.2f}"


def speed() -> None:
    write_example("wug", WORK / "wug")
    simulate(2000)
    trials = DATA / "trials/linzen_gallagher"
    cases = {
        "wug": (bp.read_tableaux(WORK / "wug/lexicon.csv"), False),
        "2,000 inputs": (bp.read_tableaux(WORK / "2000.csv"), False),
        "Linzen and Gallagher": (bp.read_trials(trials / "trials.csv", trials / "tableaux.csv"), True),
    }
    bp.fit(cases["wug"][0].without("Dep"), pooled=True)  # so that no row pays for the imports
    for name, (tableaux, speakers) in cases.items():
        print(f"==> {name}: fit {timed(bp.fit, tableaux, pooled=not speakers)}")
        for starts in (8, 1):
            model = bp.Model(maxent, starts=starts)
            print(f"==> {name}: infer, {starts} starts, {timed(bp.infer, model, tableaux, speakers)}", flush=True)


def experiment(design: tuple[int, int, int], truth: str, seed: int) -> bp.Tableaux:
    """People's weights vary by 0.3, and items by 0.3. Each answers each item twice, with feedback."""
    people, items, candidates = design
    rng = np.random.default_rng([seed, *design])
    marks = np.zeros((items, candidates, 3))
    marks[:, 0, 1] = np.arange(items) % 3
    marks[:, 1, 0] = 1
    marks[:, 2:, 2] = 1
    noise = rng.normal(0, 0.3 / np.sqrt(2), (items, candidates))
    rows = []
    for person in range(people):
        weights = rng.normal([1.0, 1.0, 2.0], 0.3)
        weights[1] += 2.5 * (truth == "two kinds" and person % 3 == 0)
        for item in [*rng.permutation(items), *rng.permutation(items)]:
            p = softmax(noise[item] - marks[item] @ weights)
            rows.append((person, f"in{item}", f"out{rng.choice(candidates, p=p)}", "out0"))
            if truth == "learning":
                weights = np.maximum(weights + 0.1 * (p @ marks[item] - marks[item, 0]), 0)
    labels = pd.MultiIndex.from_product([[f"in{i}" for i in range(items)], [f"out{j}" for j in range(candidates)]])
    tableaux = labels.to_frame(index=False, name=["input", "output"])
    tableaux[["Faith", "Marked", "Other"]] = marks.reshape(-1, 3)
    trials = pd.DataFrame(rows, columns=["participant", "input", "response", "target"])
    return bp.read_trials(trials, tableaux.iloc[:, : 2 + candidates], labels=["target"])


def designs() -> None:
    """Each model's log Bayes factor over the default `fit`, in which people and items differ."""
    models: dict[str, Any] = {"two kinds": (two_kinds, "Marked"), "learning": (trial_by_trial,)}
    rows = []
    for design in DESIGNS:
        for seed in range(SEEDS):
            for truth in ("neither", *models):
                trials = experiment(design, truth, seed)
                rival = bp.fit(trials).facts["log_evidence"]
                for name, (model, *args) in models.items():
                    if truth in ("neither", name):
                        rows.append((name, truth, bp.infer(model, trials, *args).facts["log_evidence"] - rival))
                        print(design, rows[-1], flush=True)
    for (name, truth), leads in pd.DataFrame(rows).groupby([0, 1])[2]:
        found = f"{(leads > STRONG).sum()} of {len(leads)}"
        print(f"==> {name}, where {truth} is true: found in {found}, from {leads.min():.1f} to {leads.max():.1f}")


def schwa() -> None:
    families: list[Any] = ["maxent", "noisy-hg", StochasticOT]
    for sigma in (2, 5, 10):
        priors = {"": bp.normal(0, sigma)}
        result = bp.compare(DATA / "tableaux/french_schwa.csv", priors, family=families, pooled=True, sensitivity=False)
        print(f"==> sigma {sigma}:", result.summary().set_index("hypothesis")["log_evidence"].round(2).to_dict())


if __name__ == "__main__":
    for part in (speed, schwa, designs):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
