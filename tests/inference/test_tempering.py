"""Posteriors with a plateau, a bent ridge and a minor mode, on which a descent would lose some of the mass."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import bayesphon as bp
from bayesphon.inference.posterior import quick_evidence


def likelihood(xp, x, y):
    ridge = xp.exp(-(((y - 2 * xp.tanh(x)) / 0.1) ** 2) / 2) / (1 + xp.exp(-4 * x))
    return ridge + 3 * xp.exp(-((x + 6) ** 2 + (y - 1) ** 2) / 0.1)


def model():
    x = numpyro.sample("x", dist.Uniform(-10, 10))
    y = numpyro.sample("y", dist.Normal())
    numpyro.factor("data", jnp.log(likelihood(jnp, x, y) + 1e-300))


@pytest.mark.parametrize("seed", range(2))
def test_the_evidence_and_each_parts_share_agree_with_quadrature(seed):
    x, y = np.meshgrid(np.arange(-9.99, 10, 0.02), np.arange(-5, 5, 0.01))
    mass = likelihood(np, x, y) * stats.norm.pdf(y) / 20 * 0.02 * 0.01
    rugged = bp.Model(model, rugged=True)
    posterior = bp.sample(rugged, seed=seed)
    assert posterior.evidence().log_evidence == pytest.approx(np.log(mass.sum()), abs=0.06)
    assert quick_evidence(rugged, seed=seed).log_evidence == pytest.approx(np.log(mass.sum()), abs=0.15)
    for cut in (-3, 2):
        assert np.mean(posterior.draws("x") < cut) == pytest.approx(mass[x < cut].sum() / mass.sum(), abs=0.04)
