import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

import bayesphon as bp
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


def test_an_inferred_exposure_agrees_with_quadrature():
    ours = evidences(responses=RESPONSES, exposure=(0.5, 50))
    for name, sigma in (("loose", 1), ("tight", 0.2)):
        weights = [learned(exposure, sigma) for exposure in np.geomspace(0.5, 50, 401)[1::2]]
        exact = logsumexp(response_evidence(weights)) - np.log(len(weights))
        assert ours[name] == pytest.approx(exact, abs=0.05)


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


def test_both_candidates_rates_count_as_one_under_each_assumption():
    one = RESPONSES.drop(columns="frequency").assign(rate=[0.7, None, None, 0.1], se=[0.1, None, None, 0.05])
    both = one.assign(rate=[0.7, 0.3, 0.9, 0.1], se=[0.1, 0.1, 0.05, 0.05])
    result = bp.compare(TRAINING, PRIORS, responses=both, exposure=(1, 1e4))
    ours = result.tables["sensitivity"].query("hypothesis == 'tight'").set_index("varied")["log_evidence"]
    tau = np.arange(5e-4, 1, 1e-3)[:, None]
    for varied, (low, high, scale) in {
        "as given": (1, 1e4, 0.1),
        "a narrower range of exposures": (10, 1e3, 0.1),
        "a wider range of exposures": (0.1, 1e5, 0.1),
        "half the response noise": (1, 1e4, 0.05),
        "twice the response noise": (1, 1e4, 0.2),
    }.items():
        w = np.array([learned(exposure, 0.2) for exposure in np.geomspace(low, high, 401)[1::2]])
        density = stats.halfnorm(0, scale).pdf(tau) * stats.norm(expit(w), np.hypot(0.1, tau)).pdf(0.7)
        density *= stats.norm(expit(-2 * w), np.hypot(0.05, tau)).pdf(0.1)
        assert ours[varied] == pytest.approx(np.log(density.mean()), abs=0.08), varied


def test_people_who_differ_are_no_evidence_for_a_bias():
    """The population is at a weight between the two learners', and a few prolific people happen to lie above it."""
    rng = np.random.default_rng(0)
    own = np.array([2.4, 1.9, -0.6, 1.5, 0.2, 2.2])
    trials = pd.DataFrame({"participant": np.repeat(range(6), 80), "input": "in0"})
    trials["response"] = np.where(rng.logistic(np.repeat(own, 80)) > 0, "out0", "out1")
    options = {"responses": trials, "test": TRAINING, "exposure": 10, "sensitivity": False, "draws": 400}
    default, pooled = (bp.compare(TRAINING, PRIORS, pooled=flag, **options) for flag in (False, True))
    assert -default.summary()["log_bayes_factor"][1] < 3 < 10 < -pooled.summary()["log_bayes_factor"][1]
    assert default.tables["spreads"]["low"].min() > 0.2
    assert default.posterior["loose/all/log_likelihood"]["response"].sizes["trial"] == 480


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
