"""Are Bayes factors and intervals right on experiments in which people and items vary? It takes about an hour.

Run one part with `python -m benchmarks.experiments PART`.
"""

import itertools
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesphon as bp

RUNS = 100
PARTICIPANTS = 24
ITEMS = 24
PARTICIPANT_SD = 1.0  # on every weight
ITEM_SD = 0.8
# The first is violated by "no", and the others by "yes": for half the items, or for half the participants.
WEIGHTS = pd.Series({"Base": 1.5, "Within-null": 0.0, "Within": 1.5, "Between-null": 0.0, "Between": 1.5})


def simulate(rng: np.random.Generator, participant_sd: float, item_sd: float) -> pd.DataFrame:
    """Each participant answers each item once. Returns a row for each trial, with the violations of "yes"."""
    person, item = np.divmod(np.arange(PARTICIPANTS * ITEMS), ITEMS)
    violations = np.column_stack([-np.ones(len(item)), item % 2, item // 2 % 2, person % 2, person // 2 % 2])
    own = WEIGHTS.to_numpy() + rng.normal(0, participant_sd, (PARTICIPANTS, len(WEIGHTS)))
    log_odds = rng.normal(0, item_sd, ITEMS)[item] - np.sum(violations * own[person], axis=1)
    trials = pd.DataFrame(violations, columns=WEIGHTS.index).assign(Base=0.0, participant=person, item=item)
    trials["input"] = [f"word {i} for group {p % 4}" for i, p in zip(item, person, strict=True)]
    return trials.assign(response=np.where(rng.random(len(item)) < expit(log_odds), "yes", "no"))


def candidates(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials' tableaux, with their counts added up over participants."""
    grouped = trials.assign(frequency=trials["response"] == "yes").groupby("input", as_index=False)
    yes = grouped.agg({"frequency": "sum", "item": "first", **dict.fromkeys(WEIGHTS.index, "first")}).assign(
        output="yes"
    )
    no = yes.assign(output="no", frequency=grouped.size()["size"] - yes["frequency"], **dict.fromkeys(WEIGHTS.index, 0))
    return pd.concat([yes, no.assign(Base=1)])


def constraints(participant_sd: float, labels: list[str]) -> None:
    """`labels` are the columns that the file has. Without "participant", it has counts in place of trials."""
    added_up = "participant" not in labels
    rng = np.random.default_rng(int(added_up))
    rows = []
    for seed in range(RUNS):
        trials = simulate(rng, participant_sd, ITEM_SD)
        responses = None if added_up else trials[[*labels, "input", "response"]]
        tableaux = candidates(trials).drop(columns=[] if "item" in labels else "item")
        tables = bp.compare_constraints(tableaux, responses=responses, seed=seed).tables
        rows.append(tables["needed"].merge(tables["weights"]))
    table = pd.concat(rows)
    truth = table["constraint"].map(WEIGHTS)
    # An interval under a positive prior cannot cover 0.
    covered = table["low"].le(truth).mul(table["high"].ge(truth)).astype(float).where(truth > 0)
    figures = table.assign(above_3=table["log_bayes_factor"] > 3, covered=covered)
    print(figures.groupby("constraint", sort=False)[["above_3", "covered", "weight", "sd"]].mean().round(2), flush=True)


def widths() -> None:
    """With no variation, the default's intervals against pooled ones."""
    rng = np.random.default_rng(2)
    ratios = []
    for seed in range(RUNS):
        trials = simulate(rng, 0.0, 0.0)
        models = (bp.GrammarModel(candidates(trials), responses=trials, pooled=pooled) for pooled in (False, True))
        draws = [bp.sample(model.to_numpyro(), seed=seed).draws("weight") for model in models]
        default, pooled = (np.ptp(np.quantile(one, [0.025, 0.975], axis=0), axis=0) for one in draws)
        ratios.append(default / pooled)
    print(pd.DataFrame(ratios, columns=WEIGHTS.index).agg(["mean", "median"]).round(2), flush=True)


def hobbling() -> None:
    """15 people rate 32 words. Their own factors have an sd of 0.3, and so do their slopes, which scale items too."""
    chart = bp.read_features(["\tsyllabic", "t\t-", "a\t+"])
    grammar = bp.read_grammar(["*[-syllabic][-syllabic] 1", "*[+syllabic][+syllabic] 1"], chart)
    words = [" ".join(word) for word in itertools.product("ta", repeat=5)]
    plain, hobbled = (bp.score(grammar.with_weights(w), words).summary()["penalty"].to_numpy() for w in np.eye(2))
    rng = np.random.default_rng(3)
    covered = []
    for seed in range(RUNS):
        factor = rng.uniform(0.2, 0.8)
        badness = plain + rng.normal(factor, 0.3, (15, 1)) * hobbled + rng.normal(0, 0.4, 32)
        eta = rng.normal(0, 0.5, (15, 1)) - rng.normal(1, 0.3, (15, 1)) * badness
        rating = rng.normal(eta, 0.7).ravel()
        table = pd.DataFrame({"participant": np.repeat(range(15), 32), "word": words * 15, "rating": rating})
        found = bp.fit_ratings(table, grammar, hobble={"hiatus": grammar.names[1:]}, seed=seed).summary()
        covered.append(found["low"][0] < factor < found["high"][0])
    print(f"covered {sum(covered)} of {RUNS}", flush=True)


PARTS: dict[str, Callable[[], None]] = {
    "trials": lambda: constraints(PARTICIPANT_SD, ["participant", "item"]),
    "counts": lambda: constraints(PARTICIPANT_SD, ["item"]),
    "counts-without-names": lambda: constraints(PARTICIPANT_SD, []),
    "counts-from-like-people": lambda: constraints(0.0, ["item"]),
    "widths": widths,
    "hobbling": hobbling,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"{name}, {RUNS} simulations", flush=True)
        PARTS[name]()
