import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

import bayesphon as bp
from tests.helpers import frame, two_groups

TRAINING = frame([[[0], [1]]], [[4, 1]])
RESPONSES = frame([[[0], [1]], [[0], [2]]], [[14, 6], [17, 3]])
PRIORS = {"loose": bp.normal(0, 1), "tight": bp.normal(0, 0.2)}


def test_planning_finds_more_participants_better_and_twins_a_coin_toss():
    options = {"participants": [2, 400], "exposure": 3, "simulations": 200, "participant_sd": 0}
    table = bp.plan(TRAINING, PRIORS, RESPONSES, item_sd=0, **options).summary()
    # Two items that vary cannot tell the learners apart, however many people answer them.
    assert bp.plan(TRAINING, PRIORS, RESPONSES, item_sd=1.5, **options).summary()["picked"].max() < 0.9
    assert table.query("participants == 400")["picked"].min() > 0.95 > table.query("participants == 2")["picked"].max()
    twins = bp.plan(TRAINING, dict.fromkeys("ab", PRIORS["loose"]), RESPONSES, simulations=20).summary()
    assert set(twins["picked"]) == {0.5}


@pytest.mark.parametrize("item_sd", [0.0, 0.8])
def test_the_planners_power_is_that_of_the_exact_evidence(item_sd):
    """Eight like items get 20 answers each. Their evidence is by quadrature over guessing and each item's effect."""
    options = {"participants": [10], "trials": 2, "exposure": 3, "participant_sd": 0, "item_sd": item_sd}
    ours = bp.plan(TRAINING, PRIORS, frame([[[0], [1]]] * 8, np.zeros((8, 2))), **options).summary()
    rng = np.random.default_rng(0)
    weights = [brentq(lambda w, s=sigma: 3 * (5 * expit(-w) - 1) - w / s**2, 0, 10) for sigma in (1, 0.2)]
    z, mass = np.polynomial.hermite_e.hermegauss(20)
    lapses = stats.beta(1, 9).ppf((np.arange(40) + 0.5) / 40)[:, None]

    def exact(weight, wins):
        p = (1 - lapses) * expit(weight + item_sd * z) + lapses / 2
        each = stats.binom(20, p).pmf(np.arange(21)[:, None, None]) @ mass
        return logsumexp(np.log(each)[wins].sum(axis=1), axis=1)

    for truth, row in enumerate(ours.itertuples()):
        lapse = rng.beta(1, 9, (3000, 1))
        wins = rng.binomial(20, (1 - lapse) * expit(rng.normal(weights[truth], item_sd, (3000, 8))) + lapse / 2)
        lead = exact(weights[truth], wins) - exact(weights[1 - truth], wins)
        assert [row.picked, row.strong] == pytest.approx([np.mean(lead > 0), np.mean(lead > 3)], abs=0.08)


def test_groups_that_share_nothing_cannot_show_a_bias():
    training, responses, priors = two_groups()
    options = {"participants": [50], "trials": 20, "participant_sd": 0, "item_sd": 0, "simulations": 100}
    shared, apart = (bp.plan(training, priors, responses, apart=one, **options).summary() for one in ((), "condition"))
    assert shared["strong"].max() > 0.3 > 0.02 > apart["strong"].max()


def test_words_to_be_judged():
    training = frame([[[0], [0], [1], [1]]], [[3, 3, 1, 0]])
    words = pd.DataFrame({"word": [f"out{word}" for word in range(4)]})
    table = bp.plan(training, PRIORS, words, participants=[2, 200], exposure=3, participant_sd=0, item_sd=0).summary()
    few, many = table.groupby("participants")["picked"].mean()
    assert 0.5 < few < many - 0.05
