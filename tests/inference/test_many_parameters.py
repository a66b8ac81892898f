import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, strategies as st
from scipy import stats
from scipy.signal import lfilter

import bayesphon as bp
from bayesphon.inference.diagnostics import summarise


def test_thousands_of_effects_have_their_closed_form():
    y = np.random.default_rng(0).normal(1, np.sqrt(2), 3200)

    def model():
        mean = numpyro.sample("mean", dist.Normal(0.0, 3.0))
        own = numpyro.sample("_own", dist.Normal(mean).expand(y.shape).to_event(1))
        numpyro.sample("y", dist.Normal(own), obs=y)

    posterior = bp.sample(model, draws=150)
    precision = len(y) / 2 + 1 / 9
    centre = y.sum() / 2 / precision
    assert posterior.summary["mean"][0] == pytest.approx(centre, abs=0.005)
    assert posterior.summary["sd"][0] == pytest.approx(precision**-0.5, rel=0.12)
    exact = stats.norm(centre, np.sqrt(2)).logpdf(y).sum() + stats.norm(0, 3).logpdf(centre)
    exact -= stats.norm(0, precision**-0.5).logpdf(0)
    assert posterior.evidence().log_evidence == pytest.approx(exact, abs=0.3)


def test_the_limits_on_parameters():
    def model(size):
        return lambda: numpyro.sample("x", dist.Normal().expand([size]).to_event(1))

    with pytest.raises(bp.InputError, match="25,001 parameters is past the limit"):
        bp.sample(model(25_001))
    with pytest.raises(bp.InputError, match="3,001 parameters other than effects"):
        bp.find_mode(model(3001))


@given(st.integers(0, 10**6), st.floats(-0.6, 0.99), st.integers(100, 400))
def test_the_diagnostics_are_arvizs(seed, memory, length):
    draws = lfilter([1], [1, -memory], np.random.default_rng(seed).standard_t(3, (2, 4, length))).round(1)
    ours = summarise(bp.Model(None), {"x": np.moveaxis(draws, 0, 2)})
    np.testing.assert_allclose(ours["r_hat"], array_stats.rhat(draws))
    sizes = array_stats.ess(draws, method="bulk"), array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    np.testing.assert_allclose(ours["ess"], np.minimum(*sizes), rtol=0.02)
