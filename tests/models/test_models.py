"""Each model in models/ recovers what was simulated, by a simulation that shares none of its code."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import bayesphon as bp
from models.stochastic_ot import StochasticOT
from models.trial_by_trial import trial_by_trial
from models.two_kinds import two_kinds
from tests.helpers import frame, lead

MARKS = np.array([[[0, 0], [1, 0]], [[0, 1], [1, 0]], [[0, 2], [1, 0]]])
TABLEAUX = frame(MARKS, np.zeros((3, 2))).drop(columns="frequency")


def recovers(result, truths):
    rows = pd.concat(
        [result.tables["weights"].set_index("constraint"), result.tables["parameters"].set_index("parameter")]
    )
    means = rows["weight"].fillna(rows["value"])
    return all(abs(means[name] - truth) < 3 * rows["sd"][name] for name, truth in truths.items())


def speakers(difference, people=40, trials=36):
    rng = np.random.default_rng(0)
    person, item = np.repeat(np.arange(people), trials), np.tile(np.arange(trials) % 3, people)
    marked = 0.5 + difference * (np.arange(people) < 0.3 * people)
    first = rng.random(len(item)) < expit(2 - marked[person] * item)
    columns = {"participant": person, "input": [f"in{i}" for i in item], "response": np.where(first, "out0", "out1")}
    return bp.read_trials(pd.DataFrame(columns), TABLEAUX)


def test_two_kinds_of_speaker_are_found_where_there_are_two():
    trials = speakers(2.0)
    mixed = bp.infer(two_kinds, trials, "C1", by=[], items=False)
    assert recovers(mixed, {"C0": 2, "C1": 0.5, "difference": 2, "share": 0.3})
    assert lead(bp.compare({"two": mixed, "one": bp.fit(trials, pooled=True)}), "two", "one") > 30
    tree = mixed.posterior
    assert tree["log_likelihood/frequency"].sizes["group"] == 40
    seen, replicated = tree["observed_data/frequency"], tree["posterior_predictive/frequency"]
    assert float(replicated.std("group").mean()) == pytest.approx(float(seen.std()), rel=0.15)


def test_a_learner_s_rate_and_first_grammar_are_recovered():
    rng = np.random.default_rng(0)
    rows = []
    grammars = np.tile([0.5, 1.5], (30, 1))
    for _ in range(30):  # the participants take turns, as in a file that is sorted by time
        for person, weights in enumerate(grammars):
            item = rng.integers(3)
            p = softmax(-MARKS[item] @ weights)
            rows.append((person, f"in{item}", f"out{rng.choice(2, p=p)}", "out0"))
            weights[:] = np.maximum(weights + 0.15 * (p @ MARKS[item] - MARKS[item, 0]), 0)
    table = pd.DataFrame(rows, columns=["participant", "input", "response", "target"])
    result = bp.infer(trial_by_trial, bp.read_trials(table, TABLEAUX, labels=["target"]))
    assert recovers(result, {"C0": 0.5, "C1": 1.5, "rate": 0.15})
    assert result.tables["parameters"].eval("high / low")[0] < 2


def ranked(violations, values, rng, count):
    """How often the first of two candidates wins, when the constraints are ranked after noise."""
    noisy = values + 2 * rng.standard_normal((count, len(values)))
    deciding = np.where(violations[0] != violations[1], noisy, -np.inf).argmax(axis=1)
    return (violations[0] < violations[1])[deciding].sum()


def test_stochastic_ot_is_ranking_after_noise_and_recovers_the_distances():
    rng = np.random.default_rng(0)
    values = np.array([6.0, 4.5, 3.0, 5.0])
    sides = np.array([[1, -1, 0, 0], [0, 1, -2, 0], [0, -1, -1, 1], [3, 0, -1, -1], [-1, 1, 1, 1], [0, 0, 1, -1]])
    marks = np.stack([np.maximum(sides, 0), np.maximum(-sides, 0)], axis=1)
    wins = np.array([ranked(one, values, rng, 200_000) for one in marks]) / 200_000
    counts = rng.binomial(400, wins)
    tableaux = bp.read_tableaux(frame(marks, np.c_[counts, 400 - counts]))
    assert np.exp(bp.log_probabilities(tableaux, values, family=StochasticOT))[::2] == pytest.approx(wins, abs=0.004)

    fit = bp.fit(tableaux, family=StochasticOT, pooled=True)
    distances = fit.draws("weight")[:, 1:] - fit.draws("weight")[:, :1]
    assert np.all(np.abs(distances.mean(axis=0) - (values[1:] - values[0])) < 3 * distances.std(axis=0))
    assert distances.std(axis=0).max() < 0.3
    assert set(fit.summary()["identified"]) == {"in combination"}  # only distances matter
    assert len(fit.tables["combinations"]) == 3


def test_three_families_on_french_schwa(shared):
    families = ["maxent", "noisy-hg", StochasticOT]
    result = bp.compare(
        shared / "tableaux/french_schwa.csv", family=families, pooled=True, sensitivity=False, draws=400
    )
    evidence = result.summary().set_index("hypothesis")["log_evidence"]
    assert evidence[["maxent", "noisy-hg"]].tolist() == pytest.approx([-610.32, -615.84], abs=0.1)
    assert evidence["stochastic-ot"] == pytest.approx(-605.78, abs=0.15)  # by importance sampling in plain NumPy
