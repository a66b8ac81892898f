import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import bayesphon as bp
from tests.helpers import frame

DATA = frame([[[0, 0], [1, 0]], [[0, 0], [0, 1]]], [[9, 3], [5, 5]])


def weights(prior, data=DATA):
    return bp.fit(data, prior, method="map").summary()["weight"].to_numpy()


@pytest.mark.parametrize(("mu", "sigma"), [(0, 1), (3, 1), (-1, 0.01), (-5, 1), (10, 0.1)])
def test_truncated_normal_is_exact_far_into_its_tail(mu, sigma):
    reference = stats.truncnorm(-mu / sigma, np.inf, mu, sigma)
    with jax.enable_x64(True):
        prior, x = bp.normal(mu, sigma), reference.ppf([0.1, 0.9])
        np.testing.assert_allclose(prior.log_prob(x), reference.logpdf(x), atol=1e-6)
        assert stats.kstest(prior.sample(jax.random.key(0), (2000,)), reference.cdf).pvalue > 0.01


def test_numpyros_truncated_normal_far_below_the_bound_is_fitted_correctly():
    def own():
        return numpyro.sample("w", dist.TruncatedNormal(-1.0, 0.01, low=0.0).expand([2]))

    assert weights(dist.TruncatedNormal(-1, 0.01, low=0)).tolist() == [0, 0]
    fit = bp.fit(DATA, own)  # the weights are pinned at 0, so every response is a coin toss
    assert fit.facts["log_evidence"] == pytest.approx(22 * np.log(0.5), abs=0.02)


def test_every_form_of_one_prior_gives_one_fit():
    expected = weights(bp.normal(0, 2))
    for prior in (
        dist.HalfNormal(2.0),
        {"C1": dist.TruncatedNormal(0.0, 2.0, low=0.0), "C0": dist.HalfNormal(2.0)},
        lambda names: {name: numpyro.sample(f"w{i}", dist.HalfNormal(2.0)) for i, name in enumerate(names)},
        lambda: bp.normal(0, 2),
        bp.read_priors(["Constraint,Mu,Variance", "C1,0,4", "C0,0,4"]),
        bp.read_priors(["C0\t0\t2", "C1\t0\t2"], format="maxent.ot"),
        bp.read_priors(["C0\t0\t8"], format="grammar-tool", default=bp.normal(0, 2)),
    ):
        np.testing.assert_allclose(weights(prior), expected, atol=1e-6)


def test_mixed_families_keep_their_constraints():
    # Under Exponential(1), 9 against 3 has its mode where 12 P(loser) = 3 + 1.
    np.testing.assert_allclose(
        weights({"C1": bp.normal(4, 1e-4), "C0": dist.Exponential(1.0)}), [np.log(2), 4], atol=1e-5
    )


def test_a_prior_function_is_read_afresh():
    mu = [1.0]

    def prior():
        return bp.normal(mu[0], 1e-4)

    first = weights(prior)
    mu[0] = 2.0
    np.testing.assert_allclose([first, weights(prior)], [[1, 1], [2, 2]], atol=1e-4)


def test_grammar_tool_targets_are_read_by_magnitude():
    assert bp.read_priors(["A\t-3.65\t1.2"], format="grammar-tool").to_frame().iloc[0].tolist() == ["A", 3.65, 0.6**0.5]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["C0\t0\t1"], "--priors-format"),
        (["constraint,mu,sigma", "C0,0,0"], "line 2, column 3.*not above 0"),
        (["constraint,mu,sigma", "C0,0,1", "C0,0,1"], "line 3.*already"),
        (["constraint,mu,sigma,variance", "C0,0,1,1"], "exactly one"),
        (["constraint,mu,sigma", "C0,,1"], "mu is missing"),
        (["constraint,mu,sigma", "c0,0,1"], "line 2.*Did you mean 'C0'"),
    ],
)
def test_bad_priors_files(lines, message):
    with pytest.raises(bp.InputError, match=message):
        weights(bp.read_priors(lines))


@pytest.mark.parametrize("prior", ["priors.csv", {"C0": 3}, dist.Poisson(1.0), lambda: np.ones(3), lambda: None])
def test_things_that_are_not_priors(prior):
    with pytest.raises(bp.InputError, match="prior"):
        weights(prior)
