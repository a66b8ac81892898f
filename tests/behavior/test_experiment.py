import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

import bayesphon as bp
from bayesphon.behavior.forecasting import exact_evidences
from tests.helpers import frame

TRAINING = frame([[[0], [1]]], [[4, 1]])
TEST = [[[0], [1]], [[0], [2]]]
RESPONSES = frame(TEST, [[14, 6], [17, 3]])
PRIORS = {"loose": bp.normal(0, 1), "tight": bp.normal(0, 0.2)}
LAPSES = stats.beta(1, 9).ppf((np.arange(300) + 0.5) / 300)


def learned(exposure, sigma):
    return brentq(lambda w: exposure * (5 * expit(-w) - 1) - w / sigma**2, 0, 10)


def response_evidence(weights):
    """log p(responses | weight), with the lapse integrated out."""
    p = (1 - LAPSES[:, None, None]) * expit(np.outer(weights, [1, 2])) + LAPSES[:, None, None] / 2
    return logsumexp(np.log(p) @ [14, 17] + np.log1p(-p) @ [6, 3], axis=0) - np.log(len(LAPSES))


def evidences(**options):
    result = bp.compare(TRAINING, options.pop("priors", PRIORS), sensitivity=False, pooled=True, **options)
    return result.summary().set_index("hypothesis")["log_evidence"]


def test_an_inferred_exposure_agrees_with_quadrature_and_so_does_the_planner():
    ours = evidences(responses=RESPONSES, exposure=(0.5, 50))
    for name, sigma in (("loose", 1), ("tight", 0.2)):
        weights = [learned(exposure, sigma) for exposure in np.geomspace(0.5, 50, 401)[1::2]]
        exact = logsumexp(response_evidence(weights)) - np.log(len(weights))
        assert ours[name] == pytest.approx(exact, abs=0.05)
        curve = expit(np.outer([1, -1, 2, -2], weights))
        assert exact_evidences(np.array([[14], [6], [17], [3]]), curve, 0.5)[0] == pytest.approx(exact, abs=0.005)


def test_the_posterior_learner_averages_over_what_training_left_open():
    ours, w = evidences(responses=RESPONSES, exposure=3, learner="posterior"), np.arange(0.0025, 6, 0.005)
    for name, sigma in (("loose", 1), ("tight", 0.2)):
        trained = 12 * np.log(expit(w)) + 3 * np.log(expit(-w)) - (w / sigma) ** 2 / 2
        assert ours[name] == pytest.approx(logsumexp(trained + response_evidence(w)) - logsumexp(trained), abs=0.05)


def test_rates_integrate_over_tau_even_where_an_se_is_zero():
    rates = RESPONSES.drop(columns="frequency").assign(rate=[0.7, None, None, 0.1], se=[0.1, None, None, 0.0])
    result = bp.compare(TRAINING, PRIORS, responses=rates, exposure=10, sensitivity=False)
    w, tau = learned(10, 1), np.arange(1e-5, 1, 2e-5)
    density = stats.halfnorm(0, 0.1).pdf(tau) * stats.norm(expit(w), np.hypot(0.1, tau)).pdf(0.7)
    density *= stats.norm(expit(-2 * w), tau).pdf(0.1)
    evidence = result.summary().set_index("hypothesis")["log_evidence"]["loose"]
    assert evidence == pytest.approx(np.log(density.sum() * 2e-5), abs=0.01)
    assert result.tables["parameters"]["value"][0] == pytest.approx(tau @ density / density.sum(), rel=0.1)


def test_data_inside_a_prior_are_given_and_not_explained():
    def measured():
        sigma = numpyro.sample("sigma", dist.LogNormal(0.0, 1.0))
        numpyro.sample("measurement", dist.Normal(sigma, 0.001), obs=0.2)
        return bp.normal(0, sigma)

    ours = evidences(priors={"tight": PRIORS["tight"], "measured": measured}, responses=RESPONSES, exposure=10)
    assert ours["measured"] == pytest.approx(ours["tight"], abs=0.06)
    assert ours["tight"] == pytest.approx(response_evidence([learned(10, 0.2)])[0], abs=0.05)


def test_each_participant_gets_their_own_exposure():
    exposures, rng = np.geomspace(3, 100, 5), np.random.default_rng(0)
    wins = [rng.binomial(600, 0.95 * expit(learned(d, 0.2) * np.array([1, 2])) + 0.025) for d in exposures]
    responses = pd.concat(frame(TEST, np.c_[k, 600 - k]).assign(participant=f"p{i}") for i, k in enumerate(wins))
    result = bp.compare(TRAINING, PRIORS, responses=responses, exposure=(1, 1000), sensitivity=False, draws=300)
    own = result.tables["parameters"].query("hypothesis == 'tight' and parameter.str.startswith('participant_')")
    assert ((own["low"] < exposures) & (exposures < own["high"])).sum() >= 4
    assert own["value"].is_monotonic_increasing


def test_planning_finds_more_participants_better_and_twins_a_coin_toss():
    table = bp.plan(TRAINING, PRIORS, RESPONSES, participants=[2, 400], exposure=3, simulations=200).summary()
    assert table.query("participants == 400")["picked"].min() > 0.95 > table.query("participants == 2")["picked"].max()
    twins = bp.plan(TRAINING, dict.fromkeys("ab", PRIORS["loose"]), RESPONSES, simulations=20).summary()
    assert set(twins["picked"]) == {0.5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"responses": RESPONSES.assign(condition="Mid")}, "condition 'Mid'.*no 'condition' column"),
        ({"responses": RESPONSES.assign(Extra=1)}, "constraint 'Extra' is not in the training"),
        ({"responses": RESPONSES.assign(frequency=0)}, "no responses"),
        ({"responses": RESPONSES, "exposure": (10, 1)}, "lower first"),
        ({"responses": RESPONSES, "exposure": (1, 10), "learner": "posterior"}, "fixed exposure"),
        ({"responses": RESPONSES, "priors": {"a": dist.Exponential(1.0), "b": None}}, "needs a normal prior"),
        ({"exposure": 10}, "Give the responses"),
        ({"priors": {"a": bp.normal(0, np.inf), "b": None}}, "no evidence"),
        ({"priors": {"a": None}}, "at least two"),
    ],
)
def test_bad_experiments(options, message):
    with pytest.raises(bp.InputError, match=message):
        evidences(**options)
