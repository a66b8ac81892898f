import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesphon as bp
from bayesphon.inference.diagnostics import check
from bayesphon.inference.mcmc import hamiltonian
from bayesphon.runtime import compiling
from tests.helpers import frame, grid, log_half_normal, log_p

VIOLATIONS = np.array([[[0, 0], [1, 1]], [[1, 0], [0, 1]]])
COUNTS = np.array([[30, 8], [3, 6]])


def model_of(table, prior):
    return bp.GrammarModel(table, prior, pooled=True).to_numpyro()


def test_one_weight_on_its_bound():
    toy = frame([[[0], [1]]], [[5, 5]])
    assert bp.fit(toy, dist.HalfNormal(1.0), method="map").summary()["weight"][0] == 0
    assert bp.fit(toy, dist.HalfNormal(1.0)).facts["log_evidence"] == pytest.approx(-7.545, abs=0.03)


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_evidence_and_means_agree_with_quadrature_and_errors_with_the_spread_over_seeds(sampler):
    points, volume = grid(6, 6, points=600)
    density = np.sum(COUNTS * log_p(VIOLATIONS, points), axis=(1, 2)) + log_half_normal(points, 2.0)
    model = model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, 2))
    posteriors = [bp.sample(model, seed=seed, sampler=sampler) for seed in range(20)]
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

    posterior, x = bp.sample(body), np.linspace(-3, 3, 60_001)
    assert posterior.sampler == "nuts"
    density = stats.norm(0.5, 1.5).pdf(x) * stats.norm(x**2, 0.05).pdf(4)
    assert (posterior.draws("x") > 0).mean() == pytest.approx(density[x > 0].sum() / density.sum(), abs=0.05)
    assert posterior.evidence().log_evidence == pytest.approx(np.log(density.sum() * 1e-4), abs=0.05)


def test_a_run_that_hits_its_cap_names_the_parameters():
    model = model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, 2))
    with pytest.raises(bp.ConvergenceError, match=r"weight \(C\d\).*tighter priors"):
        bp.sample(model, chains=2, draws=100, max_draws=100)


def test_a_cap_too_low_to_check_convergence_is_refused():
    with pytest.raises(bp.InputError, match="at least 100 draws"):
        bp.sample(below_a_ceiling, max_draws=3)


def test_there_must_be_a_hypothesis_to_rank():
    with pytest.raises(bp.InputError, match="no hypotheses"):
        bp.rank({})


def test_a_flat_prior_has_no_evidence():
    posterior = bp.sample(model_of(frame(VIOLATIONS, COUNTS), bp.normal(0, np.inf)))
    with pytest.raises(bp.InputError, match="flat prior"):
        posterior.evidence()


def test_evidence_about_different_observations_is_not_compared():
    evidences = [bp.sample(model_of(frame(VIOLATIONS, COUNTS + n), bp.normal(0, 2))).evidence() for n in (0, 1)]
    with pytest.raises(bp.InputError, match="different observations"):
        bp.rank(dict(zip("ab", evidences, strict=True)))


def test_chains_spread_over_several_devices():
    code = """
import jax
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
import bayesphon as bp, numpyro, numpyro.distributions as dist
from bayesphon.inference.mcmc import chains

used, run_block = set(), chains.run_block

def watched(*arguments):
    result = run_block(*arguments)
    if arguments[-1]:
        used.update(device.id for device in result[2].x.devices())
    return result

chains.run_block = watched
print(bp.sample(lambda: numpyro.sample("x", dist.Normal(3.0)), sampler="nuts").summary["mean"][0], *sorted(used))
"""
    mean, *devices = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split()
    assert devices == [b"0", b"1"]
    assert float(mean) == pytest.approx(3, abs=0.15)


def test_a_divergence_restarts_with_a_shorter_step_and_is_reported():
    """A soft cliff, which steps that suit the rest of the posterior run into."""

    def body():
        x = numpyro.sample("x", dist.Normal())
        numpyro.factor("cliff", -jnp.exp(6 * (x - 1.8)))

    posterior = bp.sample(body, sampler="nuts")
    figures, statistics = posterior.diagnostics(), posterior.to_datatree()["sample_stats"]
    assert figures["restarts"] > 0
    assert figures["mean_tree_depth"] == pytest.approx(statistics["tree_depth"].mean())
    assert (statistics["energy"] + statistics["lp"]).mean() == pytest.approx(0.5, abs=0.1)  # the kinetic energy
    x = np.linspace(-6, 4, 10_001)
    density = softmax(-(x**2) / 2 - np.exp(6 * (x - 1.8)))
    assert posterior.summary["mean"][0] == pytest.approx(density @ x, abs=0.1)


def test_divergences_that_do_not_stop_are_an_error(monkeypatch):
    monkeypatch.setattr(hamiltonian, "MAX_RESTARTS", 1)
    with pytest.raises(bp.ConvergenceError, match=r"still diverges.*top"):
        bp.sample(below_a_ceiling, sampler="nuts")


def below_a_ceiling():
    numpyro.sample("y", dist.Uniform(0, numpyro.sample("top", dist.HalfNormal(10.0))), obs=np.array([1.0, 4, 9, 2]))


def test_observed_values_must_lie_in_their_support():
    posterior, top = bp.sample(below_a_ceiling), np.linspace(9, 60, 51_001)
    density = stats.halfnorm(0, 10).pdf(top) / top**4
    assert posterior.draws("top").min() >= 9
    assert posterior.evidence().log_evidence == pytest.approx(np.log(density.sum() * 1e-3), abs=0.03)


def test_values_on_the_edge_of_the_support_or_masked_are_allowed_and_others_are_not():
    def body(values, seen):
        waits = dist.Exponential(numpyro.sample("rate", dist.Exponential())).expand([3]).mask(seen).to_event(1)
        numpyro.sample("waits", waits, obs=values)

    values = np.array([0.0, 2.0, -1.0])
    assert bp.find_mode(Partial(body, values, values >= 0)).values["rate"] == pytest.approx(2 / 3)
    with pytest.raises(bp.InputError, match="data lie within"):
        bp.find_mode(Partial(body, values, np.full(3, True)))


def test_factors_are_compared_only_if_they_are_about_the_same_data():
    def body(sd, heads):
        log_odds = numpyro.sample("log_odds", dist.Normal(0.0, sd))
        numpyro.factor("coins", heads * log_odds - 10 * jnp.logaddexp(0, log_odds))

    settings = {"narrow": (1.0, 7.0), "wide": (3.0, 7.0), "other": (1.0, 2.0)}
    evidences = {name: bp.sample(Partial(body, *values)).evidence() for name, values in settings.items()}
    with pytest.raises(bp.InputError, match="'other' and 'narrow' were fitted to different observations"):
        bp.rank(evidences)
    del evidences["other"]
    assert bp.rank(evidences)["hypothesis"].tolist() == ["narrow", "wide"]


def test_a_centred_hierarchy_is_not_started_in_the_neck_of_its_funnel():
    y = np.random.default_rng(0).normal(0, 3, 9)

    def body():
        own = dist.Normal(0.0, numpyro.sample("tau", dist.HalfNormal(5.0))).expand(y.shape).to_event(1)
        numpyro.sample("y", dist.Normal(numpyro.sample("own", own), 0.7), obs=y)

    posterior, tau = bp.sample(body, sampler="nuts"), np.linspace(0, 20, 2001)
    density = stats.halfnorm(0, 5).logpdf(tau) + stats.norm(0, np.hypot(tau, 0.7)).logpdf(y[:, None]).sum(axis=0)
    assert posterior.to_datatree()["sample_stats"]["n_steps"].mean() < 16
    assert posterior.draws("tau").mean() == pytest.approx(softmax(density) @ tau, rel=0.04)


def test_the_search_goes_on_until_the_heavy_modes_recur():
    """Nine modes, from two starting points."""

    def body():
        x = numpyro.sample("x", dist.Normal().expand([2]).to_event(1))
        numpyro.factor("wells", -50 * jnp.sum((x**3 - 1.5 * x) ** 2))

    x = np.linspace(-3, 3, 6001)
    exact = 2 * (logsumexp(stats.norm.logpdf(x) - 50 * (x**3 - 1.5 * x) ** 2) + np.log(1e-3))
    assert bp.sample(bp.Model(body, starts=2)).evidence().log_evidence == pytest.approx(exact, abs=0.08)


def test_chains_that_disagree_only_on_a_watched_series_have_not_converged():
    draws = np.random.default_rng(0).normal(size=(4, 1000))
    summary, failed = check(bp.Model(None), {"x": draws}, {"time in mode 1": 0 * draws + np.c_[[0, 1, 1, 1]]})
    assert summary["parameter"].tolist() == ["x"]
    assert failed["parameter"].tolist() == ["the time in mode 1"]


def test_only_our_own_compilations_are_released(monkeypatch):
    traced = []
    users = jax.jit(lambda x: traced.append("user's") or x + 1)
    ours = compiling.compiled(lambda x: traced.append("ours") or x + 1)
    monkeypatch.setattr(compiling, "_FUNCTIONS", [ours])
    for _ in range(2):
        assert users(1) == ours(1) == 2
        for size in range(13):
            compiling.make_room(Partial(np.sum, np.zeros(size)))
    assert traced == ["user's", "ours", "ours"]
