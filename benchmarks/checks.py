"""How often the posterior predictive check rejects a true model, and one that lacks a constraint."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesphon as bp

RUNS = 30
PARTICIPANTS = 24
PARTICIPANT_SD = 0.7  # on every weight
ITEM_SD = 0.5
WEIGHTS = pd.Series({"Base": 2.0, "*A": 1.0, "*B": 1.0, "*C": 1.0})  # "no" violates the first, and "yes" the others
PROFILES = np.array(list(itertools.product([0, 1], repeat=3)))
MISFIT = 0.05


def p_value(seed: int, marks: np.ndarray, item: np.ndarray, gang: float) -> float:
    """Participants answer equally many trials, of these items. `gang` weighs *A and *B together, and is not fitted."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(PARTICIPANTS), len(item) // PARTICIPANTS)
    own = rng.normal(WEIGHTS, PARTICIPANT_SD, (PARTICIPANTS, len(WEIGHTS)))[person]
    of_items = rng.normal(0, ITEM_SD, len(marks)) - gang * marks[:, 0] * marks[:, 1]
    log_odds = own[:, 0] - np.sum(own[:, 1:] * marks[item], axis=1) + of_items[item]
    response = np.where(rng.random(len(item)) < expit(log_odds), "yes", "no")
    words = np.array([f"word {number}" for number in range(len(marks))])
    trials = pd.DataFrame({"participant": person, "input": words[item], "response": response})

    yes = pd.DataFrame(marks, columns=WEIGHTS.index[1:]).assign(input=words, output="yes", Base=0)
    no = yes.assign(output="no", **dict.fromkeys(WEIGHTS.index[1:], 0), Base=1)
    fit = bp.fit(pd.concat([yes, no]).sort_values("input"), responses=trials, seed=seed)
    return fit.tables["check"]["p"][0]


def main() -> None:
    crossed = np.tile(PROFILES, (4, 1))
    everyone = np.tile(np.arange(len(crossed)), PARTICIPANTS)
    gradient = np.random.default_rng(0).uniform(0, 1.3, (30 * PARTICIPANTS, 3))
    designs = {
        "8 profiles of 4 items, true model": (crossed, everyone, 0.0),
        "the same, lacking a conjunction of weight 3": (crossed, everyone, 3.0),
        "a new profile in every trial, true model": (gradient, np.arange(len(gradient)), 0.0),
    }
    for name, design in designs.items():
        p = np.array([p_value(seed, *design) for seed in range(RUNS)])
        print(f"{name}: {np.sum(p < MISFIT)} of {RUNS} do not fit; median p {np.median(p):.2f}", flush=True)


if __name__ == "__main__":
    main()
