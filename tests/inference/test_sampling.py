import subprocess
import sys

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesphon as bp
from tests.helpers import frame, grid, log_half_normal, log_p

VIOLATIONS = np.array([[[0, 0], [1, 1]], [[1, 0], [0, 1]]])
COUNTS = np.array([[30, 8], [3, 6]])


def model_of(table, prior):
    return bp.GrammarModel(table, prior, pooled=True).to_numpyro()


def test_one_weight_on_its_bound():
    toy = frame([[[0], [1]]], [[5, 5]])
    assert bp.fit(toy, dist.HalfNormal(1.0), method="map").summary()["weight"][0] == 0
    assert bp.fit(toy, dist.HalfNormal(1.0)).facts["log_evidence"] == pytest.approx(-7.545, abs=0.03)


def test_evidence_and_means_agree_with_quadrature_and_errors_with_the_spread_over_seeds():
    points, volume = grid(6, 6, points=600)
    density = np.sum(COUNTS * log_p(VIOLATIONS, points), axis=(1, 2)) + log_half_normal(points, 2.0)
    model = model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, 2))
    posteriors = [bp.sample(model, seed=seed) for seed in range(20)]
    z = [(e.log_evidence - logsumexp(density) - volume) / e.se for e in (p.evidence() for p in posteriors)]
    assert abs(np.mean(z)) < 3 / np.sqrt(20)
    assert 0.55 < np.std(z) < 1.6
    means = np.array([posterior.summary["mean"] for posterior in posteriors])
    assert (np.abs(means.mean(axis=0) - softmax(density) @ points) < 4 * means.std(axis=0) / np.sqrt(20)).all()


def test_intervals_cover_simulated_weights_at_their_nominal_rate():
    rng = np.random.default_rng(0)
    violations, ranks = rng.integers(0, 3, (6, 3, 4)), []
    for seed in range(40):
        truth = np.abs(rng.normal(0, 1, 4))
        counts = rng.multinomial(20, np.exp(log_p(violations, truth)))
        posterior = bp.sample(model_of(frame(violations, counts), bp.normal(0, 1)), seed=seed, draws=400)
        ranks += list((posterior.draws("weight") < truth).mean(axis=0))
    assert stats.binomtest(int(np.sum(np.abs(np.array(ranks) - 0.5) < 0.475)), len(ranks), 0.95).pvalue > 0.01
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


def test_huge_counts_on_collinear_constraints():
    posterior = bp.sample(model_of(frame([[[0, 0], [1, 1]], [[0, 0], [0, 0]]], [[3e7, 1e7], [1, 1]]), None))
    np.testing.assert_allclose(posterior.draws("weight").sum(axis=1), np.log(3), atol=3e-3)
    assert posterior.summary["sd"][0] == pytest.approx(np.log(3) / np.sqrt(12), rel=0.1)


def test_a_users_own_model_has_its_conjugate_evidence_and_repeats_with_its_seed():
    counts = np.array([3.0, 1.0, 6.0])

    def body():
        shares = numpyro.sample("shares", dist.Dirichlet(np.ones(3)))
        numpyro.sample("counts", dist.Multinomial(10, shares), obs=counts)
        numpyro.sample("events", dist.Poisson(numpyro.sample("rate", dist.Gamma(2.0, 1.0))), obs=4)

    model = Partial(body)
    posterior, evidence = bp.sample(model), -np.log(66) + stats.nbinom(2, 0.5).logpmf(4)
    assert posterior.evidence().log_evidence == pytest.approx(evidence, abs=0.03)
    assert posterior.to_datatree()["prior"]["rate"].mean() == pytest.approx(2, abs=0.2)
    assert np.array_equal(posterior.values["rate"], bp.sample(model).values["rate"])
    assert not np.array_equal(posterior.values["rate"], bp.sample(model, seed=1).values["rate"])


def test_separate_modes_get_their_true_shares_and_one_evidence():
    def body():
        x = numpyro.sample("x", dist.Normal(0.5, 1.5))
        numpyro.sample("y", dist.Normal(x**2, 0.05), obs=4.0)

    posterior, x = bp.sample(bp.Model(body, starts=10)), np.linspace(-3, 3, 60_001)
    density = stats.norm(0.5, 1.5).pdf(x) * stats.norm(x**2, 0.05).pdf(4)
    assert (posterior.draws("x") > 0).mean() == pytest.approx(density[x > 0].sum() / density.sum(), abs=0.05)
    assert posterior.evidence().log_evidence == pytest.approx(np.log(density.sum() * 1e-4), abs=0.05)


def test_a_run_that_hits_its_cap_names_the_parameters():
    model = model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, 2))
    with pytest.raises(bp.ConvergenceError, match=r"weight\[C\d\].*tighter priors"):
        bp.sample(model, chains=2, draws=100, max_draws=100)


def test_a_flat_prior_has_no_evidence():
    posterior = bp.sample(model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, np.inf)))
    with pytest.raises(bp.InputError, match="flat prior"):
        posterior.evidence()


def test_evidence_about_different_observations_is_not_compared():
    evidences = [bp.sample(model_of(frame(VIOLATIONS, COUNTS + n), bp.normal(0, 2))).evidence() for n in (0, 1)]
    with pytest.raises(bp.InputError, match="different observations"):
        bp.rank(dict(zip("ab", evidences, strict=True)))


def test_chains_spread_over_several_devices():
    code = (
        "import jax; jax.config.update('jax_num_cpu_devices', 2)\n"
        "import bayesphon as bp, numpyro, numpyro.distributions as d\n"
        "print(jax.local_device_count(), bp.sample(lambda: numpyro.sample('x', d.Normal(3.0))).summary['mean'][0])"
    )
    devices, mean = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split()
    assert int(devices) == 2
    assert float(mean) == pytest.approx(3, abs=0.15)
