import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import gammaln, logsumexp, softmax

import bayesphon as bp
from bayesphon.inference.evidence.proposal import Proposal
from bayesphon.inference.mcmc.flow import Flow
from bayesphon.inference.pareto import pareto_k, tail_of
from tests.helpers import frame, log_half_normal, log_p

APART = [[[0, 0], [1, 0]], [[0, 1], [1, 0]]]
# Violations, counts, and the box that holds the posterior under sigma 5.
CASES = {
    "large data": (APART, [[880_000, 120_000], [730_000, 270_000]], [(1.97, 2.015), (0.97, 1.025)]),
    "a categorical pattern": (APART, [[200, 0], [150, 0]], [(0, 35), (0, 25)]),
    "collinear weights": ([[[0, 0], [1, 1]], [[1, 1], [0, 0]]], [[900, 100], [50, 450]], [(0, 2.8), (0, 2.8)]),
    "a weight at its bound": (APART, [[70, 30], [95, 5]], [(0, 3), (0, 1.2)]),
}


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_quadrature_and_with_nuts_in_means_tails_and_evidence(case):
    violations, counts, box = map(np.array, CASES[case])
    axes = [low + (np.arange(700) + 0.5) * (high - low) / 700 for low, high in box]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    density = np.sum(counts * log_p(violations, points), axis=(2, 3)) + log_half_normal(points, 5.0)
    log_evidence = logsumexp(density) + np.log(np.prod(np.ptp(box, axis=1) / 700))
    model = bp.GrammarModel(frame(violations, counts), bp.normal(0, 5), pooled=True).to_numpyro()
    for asked, expected in (("auto", "independence"), ("nuts", "nuts")):
        posterior = bp.sample(model, sampler=asked)
        assert posterior.diagnostics()["sampler"] == expected
        evidence = posterior.evidence()
        assert evidence.log_evidence == pytest.approx(log_evidence, abs=4 * evidence.se)
        for k, row in enumerate(posterior.summary.itertuples()):
            marginal = softmax(density).sum(axis=1 - k)
            assert row.mean == pytest.approx(marginal @ axes[k], abs=4 * row.sd / np.sqrt(row.ess))
            tails = np.interp([row.low, row.high], axes[k], np.cumsum(marginal) - marginal / 2)
            assert tails == pytest.approx([0.025, 0.975], abs=4 * np.sqrt(0.025 / row.ess))


def test_a_funnel_falls_back_to_nuts(monkeypatch):
    """Neal's (2003), which NUTS cannot sample in these coordinates either."""

    def body():
        width = jnp.exp(numpyro.sample("v", dist.Normal(0.0, 3.0)) / 2)
        numpyro.sample("x", dist.Normal(0.0, width).expand([9]).to_event(1))

    monkeypatch.setattr("bayesphon.inference.mcmc.hamiltonian.MAX_RESTARTS", 0)
    with pytest.raises(bp.ConvergenceError, match=r"diverges|not converged"):
        bp.sample(body, max_draws=1000)


def test_a_model_that_factorises_matrices_is_served():
    y = np.array([0.3, -1.2, 0.8])

    def body():
        covariance = numpyro.sample("variance", dist.InverseGamma(3.0, 2.0)) * jnp.eye(3)
        numpyro.sample("y", dist.MultivariateNormal(jnp.zeros(3), covariance), obs=y)

    posterior = bp.sample(body)
    assert posterior.sampler == "independence"
    assert posterior.summary["mean"][0] == pytest.approx((2 + y @ y / 2) / 3.5, rel=0.06)


def test_the_method_chooses_the_sampler_and_the_result_names_it():
    table = frame(*CASES["a weight at its bound"][:2])
    for method, sampler in ((None, "independence"), ("nuts", "nuts")):
        assert bp.fit(table, bp.normal(0, 5), method=method).facts["diagnostics"]["sampler"] == sampler
    with pytest.raises(bp.InputError, match="sampler"):
        bp.fit(table, sampler="gibbs")


@given(st.integers(0, 10**6))
def test_a_flow_knows_its_own_density_whatever_it_has_learned(seed):
    """Importance sampling with it must give the volume of a box that the walls cut."""
    rng = np.random.default_rng(seed)
    root = np.eye(3) + 0.2 * rng.normal(size=(3, 3))
    walls = np.array([0, -np.inf, -1.0]), np.array([np.inf, 1, 1.0])
    flow = Flow(Proposal.of(rng.uniform(-0.3, 0.3, 3), root, *walls, rng.permutation(3)), 0.25)
    for _ in range(2):
        drawn = flow.sample(4000, rng)
        ratios = np.exp(-drawn.log_density, where=(np.abs(drawn.x) <= 1).all(axis=1), out=np.zeros(4000))
        assert ratios.mean() == pytest.approx(4, abs=6 * ratios.std() / np.sqrt(4000))
        flow = flow.refined(drawn.noise, ratios / ratios.sum())


@given(st.integers(0, 10**6), st.floats(0.1, 1.2))
def test_the_pareto_k_is_arvizs(seed, shape):
    log_ratios = shape * np.random.default_rng(seed).exponential(size=2000)
    assert pareto_k(log_ratios) == pytest.approx(float(array_stats.psislw(-log_ratios[None], axis=-1)[1][0]), abs=0.02)
    assert tail_of(log_ratios).is_light == (shape < 0.5) or 0.2 < shape < 0.9


def test_many_skewed_parameters_with_much_data_are_sampled_by_hmc():
    """Seventy Poisson rates, each with forty counts."""
    counts = np.random.default_rng(0).poisson(0.05, (40, 70))

    def body():
        rates = numpyro.sample("rate", dist.Gamma(3.0, 1.0).expand([70]).to_event(1))
        numpyro.sample("counts", dist.Poisson(rates), obs=counts)

    posterior = bp.sample(body)
    shape = 3 + counts.sum(axis=0)
    exact = np.sum(gammaln(shape) - gammaln(3) - shape * np.log(41)) - gammaln(counts + 1).sum()
    assert posterior.sampler == "hmc"
    assert posterior.evidence().log_evidence == pytest.approx(exact, abs=0.3)
    ranks = stats.gamma(shape, scale=1 / 41).cdf(posterior.draws("rate"))
    assert np.quantile(ranks, [0.025, 0.5, 0.975]) == pytest.approx([0.025, 0.5, 0.975], abs=0.008)
