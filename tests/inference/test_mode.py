import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import linprog, minimize

import bayesphon as bp
from bayesphon.runtime import compiling
from tests.helpers import frame, log_p


def random_problem(seed, total):
    rng = np.random.default_rng(seed)
    violations = rng.integers(0, 3, (4, 3, 4))
    violations[:, 0, 0] = 3 + np.arange(4)  # no two tableaux are alike, so one compilation serves every seed
    return violations, rng.multinomial(total, np.exp(log_p(violations, rng.exponential(0.7, 4))))


@given(st.integers(0, 10**6))
def test_the_mode_is_as_good_as_scipys_and_its_zeros_are_exact(seed):
    violations, counts = random_problem(seed, 30)

    def cost(w):
        return w @ w / 8 - np.sum(counts * log_p(violations, w))

    reference = minimize(cost, np.ones(4), method="L-BFGS-B", bounds=[(0, None)] * 4, tol=1e-14).x
    ours = bp.fit(frame(violations, counts), bp.normal(0, 2), method="map").summary()["weight"].to_numpy()
    assert cost(ours) <= cost(reference) + 1e-10
    np.testing.assert_allclose(ours, reference, atol=1e-4)
    assert np.array_equal(ours == 0, reference == 0)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 5]), st.sampled_from([1, 10_000]))
def test_an_infinite_optimum_is_reported_just_when_a_linear_program_finds_one(seed, total, scale):
    violations, counts = random_problem(seed, total)
    # Along a direction of escape no observed candidate loses to a rival, and some rival loses.
    gaps = np.concatenate([violations[i] - violations[i, j] for i, j in np.argwhere(counts)])
    escapes = linprog(-gaps.sum(axis=0), A_ub=-gaps, b_ub=np.zeros(len(gaps)), bounds=(0, 1)).fun < -1e-9
    model = bp.GrammarModel(frame(violations, counts * scale), bp.normal(0, np.inf)).to_numpyro()
    for one in (model, replace(model, escaping=None)):  # the second is judged as any other model is
        try:
            bp.find_mode(one)
        except bp.InfiniteOptimumError:
            assert escapes
        else:
            assert not escapes


@pytest.mark.parametrize("count", [1e7, 5e10])
def test_a_far_but_finite_optimum_is_found(count):
    fit = bp.fit(frame([[[0], [1]]], [[count, 1]]), bp.normal(0, np.inf))
    assert fit.summary()["weight"][0] == pytest.approx(np.log(count), abs=1e-4)


def test_collinear_weights_without_a_prior_are_said_to_be_undetermined():
    fit = bp.fit(frame([[[0, 0], [1, 1]]], [[3, 1]]), bp.normal(0, np.inf))
    assert fit.summary()["weight"].sum() == pytest.approx(np.log(3))
    assert "do not determine" in repr(fit)


def test_any_numpyro_model_has_its_mode_in_its_own_scale():
    def model():
        numpyro.sample("rate", dist.Gamma(3.0, 2.0))
        numpyro.sample("shares", dist.Dirichlet(np.array([2.0, 3.0, 5.0])))
        numpyro.sample("y", dist.Normal(numpyro.sample("capped", dist.Uniform(0.0, 2.0))), obs=5.0)

    values = bp.find_mode(model).values
    assert values["rate"] == pytest.approx(1.0, abs=1e-6)
    np.testing.assert_allclose(values["shares"], np.array([1, 2, 4]) / 7, atol=1e-6)
    assert values["capped"] == 2.0
    assert not jax.config.jax_enable_x64


def test_a_saddle_is_left_and_both_modes_are_found():
    def model():
        numpyro.sample("y", dist.Normal(numpyro.sample("x", dist.Normal(0.0, 100.0)) ** 2, 0.1), obs=4.0)

    assert abs(bp.find_mode(model).values["x"]) == pytest.approx(2, abs=1e-4)
    assert sorted(round(float(mode.values["x"])) for mode in bp.find_modes(bp.Model(model, starts=10))) == [-2, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_compilations_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(compiling, "_MOST_MODELS", 1)
    maps = []
    for _ in range(4):
        bp.find_mode(lambda: numpyro.sample("x", dist.Gamma(3.0, 2.0)))
        maps.append(len(Path("/proc/self/maps").read_text().splitlines()))
    assert maps[3] - maps[1] < 40


@pytest.mark.parametrize(("unit", "count"), [(1e-6, 30), (1, 5e10), (1e-6, 5e10)])
def test_scale_does_not_decide_whether_an_optimum_is_finite(unit, count):
    violations = np.array([[[0, 0], [1, 0]], [[0, 0], [0, unit]]])
    model = bp.GrammarModel(frame(violations, [[count, count / 3], [5, 1]]), bp.normal(0, np.inf)).to_numpyro()
    for one in (model, replace(model, escaping=None)):
        assert bp.find_mode(one).values["weight"] == pytest.approx(np.log([3, 5]) / [1, unit], rel=1e-4)
    with pytest.raises(bp.InfiniteOptimumError, match=r"as 'C1' grow.*--sigma 10"):
        bp.fit(frame(violations, [[count, count / 3], [5, 0]]), bp.normal(0, np.inf))
