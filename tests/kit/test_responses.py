"""Each way for answers to scatter, against SciPy and against its own replications."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from hypothesis import given, strategies as st
from numpyro.infer import Predictive
from scipy import stats
from scipy.special import expit, gammaln, log_softmax

from bayesphon.kit import responses as r

TABLEAU = np.array([0, 0, 0, 1, 1])
COUNTS = np.array([3.0, 0, 2, 1, 4])
MENUS = r.Menus.of(TABLEAU, COUNTS)
OPTIONS = np.array([3, 3, 3, 2, 2])
CUTS = np.array([-1.0, 0.3, 2.0])
NAMES = ["counts", "guessing", "varying", "rates", "yes or no", "choice of two", "ordinal", "continuous"]


def case(name, x, array=np.asarray):
    """The distribution for five numbers, some answers, their pointwise log probabilities and their mean."""
    log_p = np.append(log_softmax(x[:3]), log_softmax(x[3:]))
    p = np.exp(log_p)
    if name == "counts":
        return r.Choices(MENUS, array(log_p)), COUNTS, np.bincount(TABLEAU, COUNTS * log_p), 5 * p
    if name == "guessing":
        p = 0.8 * p + 0.2 / OPTIONS
        return r.Guessing(MENUS, array(log_p), 0.2), COUNTS, np.bincount(TABLEAU, COUNTS * np.log(p)), 5 * p
    if name == "varying":
        each = [stats.dirichlet_multinomial(4 * p[own], 5).logpmf(COUNTS[own]) for own in (slice(3), slice(3, 5))]
        orders = gammaln(6) - np.bincount(TABLEAU, gammaln(COUNTS + 1))
        return r.VaryingChoices(MENUS, array(log_p), 1.0), COUNTS, each - orders, 5 * p
    if name == "rates":
        return r.Rates(array(log_p), np.full(5, 0.04), 0.03), COUNTS / 5, stats.norm(p, 0.05).logpdf(COUNTS / 5), p
    if name == "continuous":
        return r.ContinuousRatings(array(x), 0.7), COUNTS, stats.norm(x, 0.7).logpdf(COUNTS), x
    if name == "ordinal":
        levels = np.diff(stats.logistic(x[:, None]).cdf([-np.inf, *CUTS, np.inf]))
        answers = np.array([0, 1, 2, 3, 1])
        each = np.log(levels[np.arange(5), answers])
        return r.OrderedRatings(array(x), array(CUTS)), answers, each, levels @ np.arange(4)
    answers = 1.0 * (COUNTS > 1)
    kind = r.YesNo if name == "yes or no" else r.ChoiceOfTwo
    return kind(array(x)), answers, stats.bernoulli(expit(x)).logpmf(answers), expit(x)


@pytest.mark.parametrize("name", NAMES)
@given(seed=st.integers(0, 10**6))
def test_log_probabilities_are_scipys_in_both_libraries(name, seed):
    x = np.random.default_rng(seed).normal(0, 2, 5)
    with jax.enable_x64(True):
        for array in (np.asarray, jnp.asarray):
            distribution, answers, pointwise, _ = case(name, x, array)
            np.testing.assert_allclose(distribution.pointwise(answers), pointwise, rtol=1e-4, atol=1e-6)
            assert float(distribution.log_prob(answers)) == pytest.approx(pointwise.sum(), rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_numpyro_draws_replications_with_the_right_mean(name):
    x = np.array([0.5, -1, 0, 1.2, -0.3])

    def model():
        numpyro.sample("answers", case(name, x, jnp.asarray)[0], sample_shape=(300,))

    drawn = np.asarray(Predictive(model, num_samples=2)(jax.random.key(0))["answers"]).reshape(-1, 5)
    error = drawn.std(axis=0) / np.sqrt(len(drawn))
    assert np.all(np.abs(drawn.mean(axis=0) - case(name, x)[3]) < 4 * error)
    assert case(name, x)[0].sentence.endswith(".")
