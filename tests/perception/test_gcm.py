import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from models import wilson2006_perception as wilson
from tests.helpers import EXAMPLES

LABELS = list("abcde")
STIMULI = pd.DataFrame({"x": [0, 0, 1, 1, 0.5], "y": [0.0, 2, 1, 3, 5]}, LABELS)


def similarity(scale, attention, bias, r=2, power=1):
    x = ((STIMULI - STIMULI.mean()) / STIMULI.std(ddof=0)).to_numpy()
    return bias * np.exp(-((scale * (np.abs(x[:, None] - x) ** r @ attention) ** (1 / r)) ** power))


def confusions(truth, trials, seed=0):
    counts = np.random.default_rng(seed).multinomial(trials, truth / truth.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, LABELS, LABELS)


TRUTH = (1.5, np.array([0.3, 0.7]), np.array([0.1, 0.2, 0.3, 0.25, 0.15]))


@pytest.mark.parametrize(("r", "decay"), [(2, "exponential"), (1, "gaussian")])
def test_many_trials_give_back_the_similarities_whatever_the_units(r, decay):
    truth = similarity(*TRUTH, r, 2 if decay == "gaussian" else 1)
    gcm = bp.GCM(confusions(truth, 10**7), STIMULI * [1000, -0.01] + 7, r=r, decay=decay)
    np.testing.assert_allclose(bp.fit_gcm(gcm, method="map").summary()["similarity"], truth.ravel(), atol=1e-3)


def test_a_missing_position_and_an_untested_stimulus_are_estimated():
    truth = similarity(*TRUTH)
    counts, stimuli = confusions(truth, 5000).iloc[:4, :4], STIMULI.assign(bias_like=["", "", "", "", "a"])
    stimuli.loc["c", "y"] = np.nan
    fit = bp.fit_gcm(bp.GCM(counts, stimuli), changes={"*X": [("a", "b"), ("e", "b")]})
    position = fit.tables["parameters"].set_index("parameter").loc["position[c y]"]
    assert abs(position["value"] - 1) < 3.5 * position["sd"] < 0.5
    found = fit.similarities()
    assert found["e", "b"] / found["b", "b"] == pytest.approx(truth[4, 1] / truth[1, 1], rel=0.15)
    assert fit.tables["priors"].iloc[0].tolist() == ["*X", 0, pytest.approx(found["e", "b"])]


def test_wilsons_confusions_with_free_positions():
    gcm = wilson.free_positions()
    mode = bp.fit_gcm(gcm, method="map")
    rows = mode.summary().dropna(subset="count").groupby("stimulus")
    cost = -sum(stats.multinomial(100, row["predicted"]).logpmf(row["count"].to_numpy()) for _, row in rows)
    assert mode.facts["negative_log_likelihood"] == pytest.approx(cost)
    assert 62.11 < cost < 62.5
    posterior = bp.fit_gcm(gcm)
    assert posterior.probability_nearer(("ki", "tʃi"), ("ka", "tʃa")) > 0.95
    assert posterior.probability_nearer(("gi", "dʒi"), ("ga", "dʒa")) > 0.9
    assert "comes from the prior" in repr(posterior)


def test_wholly_latent_dimensions(shared):
    table = bp.fit_gcm(bp.GCM(shared / "confusions/silbert2012.csv")).summary()
    assert len(table) == 16
    assert np.abs(table["observed"] - table["predicted"]).max() < 0.05


def test_priors_can_be_replaced():
    gcm = bp.GCM(confusions(similarity(*TRUTH), 5), STIMULI, priors={"scale": dist.LogNormal(np.log(0.3), 1e-3)})
    assert bp.find_mode(gcm.model()).values["scale"] == pytest.approx(0.3, rel=1e-3)


@pytest.mark.parametrize("name", ["peak_hz", "Peak Hz", "peak (Hz)"])
def test_hertz_become_bark(name):
    assert bp.read_stimuli([f"sound,{name}", "a,1960"]).positions.iloc[0, 0] == pytest.approx(26.81 / 2 - 0.53)


def test_the_two_rules():
    similarities, changes = {("k", "c"): 0.01, ("g", "j"): 0.04}, {"C": [("g", "j"), ("k", "c")]}
    sigmas = [bp.sigma_bias(similarities, changes, strength=kappa)["C"].sigma for kappa in (0, 1, 2)]
    np.testing.assert_allclose(sigmas, [0.1, 0.01, 0.001])
    assert bp.mean_bias(similarities, changes, base=1)["C"].mu == pytest.approx(1 + np.log(100))
    with pytest.raises(bp.InputError, match="no similarity for the change k → x"):
        bp.sigma_bias(similarities, {"C": [("k", "x")]})


@pytest.mark.parametrize(
    ("lines", "stimuli", "message"),
    [
        ([",a,b", "a,0.8,0.2", "b,0.3,0.7"], None, "Proportions do not say how many trials"),
        ([",a,b", "a,100%,0%", "b,0%,100%"], None, "proportion"),
        ([",a,b", "a,8,-2", "b,3,7"], None, "line 2, column 3.*negative"),
        ([",a,b,Total", "a,8,2,10", "b,3,7,11"], None, "totals"),
        ([",a,g", "a,8,2", "ɡ,3,7"], None, "label them alike"),
        ([",a,b", "a,8,2", "b,3,7"], [",x", "a,0", "B,1"], "'b' has no row.*Did you mean 'B'"),
    ],
)
def test_bad_confusions(lines, stimuli, message):
    with pytest.raises(bp.InputError, match=message):
        bp.GCM(lines, stimuli)


@pytest.mark.parametrize(
    "lines",
    [
        ["stimulus,p,t,N,All", "p,80,15,5,100", "t,12,70,10,92", "N,4,11,85,100", "All,96,96,100,292"],
        [",Grand Total,p,t,N", "p,100,80,15,5", "t,92,12,70,10", "N,100,4,11,85"],
        ["p,t,N", "p,80,15,5", "t,12,70,10", "N,4,11,85", "Σ,96,96,100"],
    ],
)
def test_margins_are_no_sounds(lines):
    counts = bp.read_confusions(lines).counts
    assert list(counts.index) == list(counts.columns) == ["p", "t", "N"]
    assert counts.to_numpy().tolist() == [[80, 15, 5], [12, 70, 10], [4, 11, 85]]


def test_a_number_of_trials_that_includes_missed_ones_is_refused():
    with pytest.raises(bp.InputError, match=r"line 2, column 4.*totals"):
        bp.read_confusions([",p,t,trials", "p,80,15,100", "t,12,70,100"])


@pytest.mark.optimised
def test_the_best_order_on_one_dimension_is_found():
    """Of 120 orders, each is reached from about 1% of starts. This seed's first 20 miss the best.

    The next best has a log density of -79.245.
    """
    model = bp.GCM(EXAMPLES / "confusions/confusions.csv", dimensions=1).model()
    assert bp.find_mode(model, seed=0).log_density == pytest.approx(-79.1856, abs=1e-3)


def test_sampling_finds_the_few_modes_among_many_that_hold_the_mass():
    """As with those orders, but on a line of 120 bumps, where the evidence can be integrated."""

    def log_likelihood(x, module):
        bump = 30 * (x - 1.31)  # the starts lie between -2 and 2
        return 20 * module.cos(2 * np.pi * (bump - 0.3)) - 2 * module.hypot(bump, 0.5)

    def bumps():
        x = numpyro.sample("x", dist.Normal(0.0, 2.0))
        numpyro.factor("bumps", log_likelihood(x, jnp))

    x, step = np.linspace(0, 3, 30_001, retstep=True)
    exact = logsumexp(log_likelihood(x, np) + stats.norm(0, 2).logpdf(x)) + np.log(step)
    assert bp.sample(bumps, draws=200).evidence().log_evidence == pytest.approx(exact, abs=0.1)
