"""Noisy Harmonic Grammar: its error against simulation, its speed, and whether the evidence finds the true family.

Run as `python -m benchmarks.families [accuracy] [schwa] [recovery] [people] [speed]`.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import bayesphon as bp
from benchmarks.measure import DATA, WORK, command, out

FAMILIES = ("maxent", "noisy-hg")
SIMULATIONS = 2_000_000  # their own error is at most 0.0004
RUNS = 10


def table(violations: np.ndarray, frequency: np.ndarray) -> pd.DataFrame:
    """From [input, candidate, constraint] violations."""
    inputs, candidates, constraints = violations.shape
    rows = pd.MultiIndex.from_product([range(inputs), range(candidates)], names=["input", "output"]).to_frame(False)
    columns = {f"*C{k}": violations[..., k].ravel() for k in range(constraints)}
    return rows.map("x{}".format).assign(frequency=frequency.ravel(), **columns)


def simulated(violations: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of one tableau's candidates wins. Ties are broken at random."""
    penalties = (weights + rng.standard_normal((count, len(weights)))) @ violations.T
    penalties += 1e-9 * rng.random(penalties.shape)
    return np.bincount(penalties.argmin(axis=1), minlength=len(violations))


def accuracy() -> None:
    rng = np.random.default_rng(0)
    for candidates in (2, 3, 4, 6, 10, 20):
        errors = []
        for constraints in np.repeat([2, 3, 5, 10, 30], 6):
            violations = rng.poisson(rng.choice([0.4, 1, 3]), (1, candidates, constraints))
            weights = rng.exponential(rng.choice([0.2, 1, 3]), constraints)
            grammar = {f"*C{k}": weight for k, weight in enumerate(weights)}
            found = bp.predict(grammar, table(violations, np.zeros(candidates)), family="noisy-hg").summary()
            shares = simulated(violations[0], weights, SIMULATIONS, rng) / SIMULATIONS
            errors.append(np.abs(found["predicted"] - shares).max())
        print(
            f"{candidates:2} candidates: the largest error in {len(errors)} tableaux is {max(errors):.4f}", flush=True
        )


def schwa() -> None:
    data = DATA / "tableaux/french_schwa.csv"
    for family in FAMILIES:
        best = bp.fit(data, bp.normal(0, 1e4), family=family, method="map").facts["log_likelihood"]
        evidence = bp.fit(data, family=family, pooled=True).facts["log_evidence"]
        print(f"{family}: log-likelihood {best:.2f}, log evidence {evidence:.2f}")
        command(f"fit, {family}", "fit", data, "--family", family, *out("fit"))


def recovery() -> None:
    """20 inputs with 200 answers each, and 5 constraints. The analysis is the default one, in which items may vary."""
    for candidates, runs in ((2, RUNS), (3, RUNS // 2)):
        for truth in FAMILIES:
            leads = []
            start = time.perf_counter()
            for seed in range(runs):
                rng = np.random.default_rng(seed)
                violations = rng.poisson(0.8, (20, candidates, 5))
                weights = rng.uniform(0.3, 2, 5)
                counts = rng.multinomial(200, softmax(-violations @ weights, axis=1))
                if truth == "noisy-hg":
                    counts = np.array([simulated(one, weights, 200, rng) for one in violations])
                try:
                    found = bp.compare(table(violations, counts), family=FAMILIES, sensitivity=False).summary()
                except bp.InputError:  # a response rules Noisy HG out
                    leads.append(np.inf if truth == "maxent" else -np.inf)
                    continue
                evidence = found.set_index("hypothesis")["log_evidence"]
                leads.append(2 * evidence[truth] - evidence.sum())
            seconds = (time.perf_counter() - start) / runs
            print(
                f"{candidates} candidates, {truth} true, {seconds:.0f} s each: leads {np.round(leads, 1)}", flush=True
            )


def people() -> None:
    """24 people answer 24 items 3 times. People and items vary, and the last of 4 constraints has a weight of 0."""
    for truth in FAMILIES:
        leads = []
        shams = []
        for seed in range(RUNS):
            tableaux = table(np.random.default_rng(seed).poisson(0.8, (24, 2, 4)), np.zeros(48))
            grammar = {"*C0": 1.5, "*C1": 1.0, "*C2": 0.7, "*C3": 0.0}
            options: Any = {"participants": 24, "trials": 3, "participant_sd": 0.5, "item_sd": 0.5, "seed": seed}
            data = bp.simulate(grammar, tableaux, family=truth, **options).summary()
            found = bp.compare(data, family=FAMILIES, sensitivity=False).summary()
            evidence = found.set_index("hypothesis")["log_evidence"]
            leads.append(2 * evidence[truth] - evidence.sum())
            if truth == "noisy-hg" and seed < RUNS // 2:
                shams.append(bp.compare_constraints(data, family=truth).tables["needed"]["log_bayes_factor"].iloc[-1])
        print(f"{truth} true: leads {np.round(leads, 1)}; for the null constraint {np.round(shams, 1)}", flush=True)


def write_noisy(candidates: int) -> Path:
    """10 inputs with 200 answers each from Noisy HG, and 8 constraints."""
    rng = np.random.default_rng(0)
    violations = rng.poisson(0.8, (10, candidates, 8))
    weights = rng.uniform(0.3, 2, 8)
    counts = np.array([simulated(one, weights, 200, rng) for one in violations])
    path = WORK / "noisy.csv"
    table(violations, counts).to_csv(path, index=False)
    return path


def speed() -> None:
    for candidates in (2, 3, 5, 10):
        data = write_noisy(candidates)
        for family in FAMILIES:
            command(f"{candidates} candidates, {family}", "fit", data, "--family", family, *out("fit"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, schwa, recovery, people, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
