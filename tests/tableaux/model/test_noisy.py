"""Noisy Harmonic Grammar, against simulation and closed forms."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import integrate, optimize, stats
from scipy.special import log_ndtr, ndtr

import bayesphon as bp
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.model import cones
from bayesphon.tableaux.model.design import Parameters
from bayesphon.tableaux.model.family import as_family
from bayesphon.tableaux.model.layout import Layout
from benchmarks.families import FAMILIES, simulated, table
from tests.helpers import experiment

NOISY = "noisy-hg"
BETWEEN = table(np.array([[[2, 0], [1, 1], [0, 2]]]), np.array([5, 2, 5]))


def layout_of(violations):
    frame = table(violations, np.ones(violations.shape[:2])).rename(columns=lambda c: c + " (constraint)" * ("*" in c))
    return Layout(bp.read_tableaux(frame), family=as_family(NOISY))


@settings(max_examples=20)
@given(st.integers(2, 10), st.integers(1, 8), st.integers(0, 10**6))
def test_probabilities_are_within_0_005_of_simulation(candidates, constraints, seed):
    rng = np.random.default_rng(seed)
    violations = rng.poisson(1.0, (1, candidates, constraints))
    weights = rng.exponential(1.0, constraints)
    p = np.exp(layout_of(violations).log_probabilities(Parameters(weights[:, None])))[:, 0]
    assert p == pytest.approx(simulated(violations[0], weights, 400_000, rng) / 400_000, abs=0.005)


def test_two_candidates_are_exact_and_three_stay_accurate_far_into_the_tail():
    weights = np.array([[0.3, 40.0], [1.0, 2.0]])
    log_p = layout_of(np.array([[[2, 0], [0, 1]]])).log_probabilities(Parameters(weights))
    assert log_p[0] == pytest.approx(log_ndtr((weights[1] - 2 * weights[0]) / np.sqrt(5)))
    # The first candidate wins if both noisy weights are below 0, independently.
    weights = np.array([[1.0, 3.0, 6.0, 9.0, -4.0], [1.0, 3.0, 0.5, 12.0, 7.0]])
    log_p = layout_of(np.array([[[1, 1], [0, 1], [1, 0]]])).log_probabilities(Parameters(weights))
    assert log_p[0] == pytest.approx(log_ndtr(-weights).sum(axis=0), abs=0.05)


@float64
def test_jax_agrees_with_numpy_and_its_gradient_with_differences(monkeypatch):
    monkeypatch.setattr(cones, "_AT_ONCE", 2048)
    monkeypatch.setattr(cones, "_CHUNK", 2048)
    rng = np.random.default_rng(0)
    layout = layout_of(rng.poisson(1.0, (6, 4, 3)))
    counts = rng.poisson(3, len(layout.counts)) * layout.design.candidates.possible
    weights = np.array([0.5, 2.0, 4.0])
    value, gradient = jax.jit(jax.value_and_grad(lambda w: counts @ layout.design.log_probabilities(Parameters(w))))(
        weights
    )
    here, *moved = counts @ layout.design.log_probabilities(Parameters(weights[:, None] + 1e-6 * np.eye(3, 4, 1)))
    assert value == pytest.approx(here)
    assert np.asarray(gradient) == pytest.approx((np.array(moved) - here) / 1e-6, rel=1e-3)


def test_french_schwa_has_the_reference_figures(shared):
    data = shared / "tableaux/french_schwa.csv"
    evidence = bp.compare(data, family=FAMILIES, pooled=True, sensitivity=False).summary()
    assert evidence["hypothesis"].tolist() == list(FAMILIES)
    assert evidence["log_evidence"].tolist() == pytest.approx([-610.32, -615.84], abs=0.1)
    best = bp.fit(data, bp.normal(0, 1e4), family=NOISY, method="map")
    assert best.facts["log_likelihood"] == pytest.approx(-598.76, abs=0.01)


@pytest.mark.parametrize("truth", FAMILIES)
def test_the_evidence_picks_the_family_that_made_the_data(truth):
    violations = np.array([[[a, 0], [0, b]] for a in (1, 2, 4) for b in (1, 2, 4)])
    grammar = {"*C0": 1.0, "*C1": 0.6}
    data = bp.simulate(grammar, table(violations, np.zeros(18)), trials=400, family=truth).summary()
    found = bp.compare(data, family=FAMILIES, pooled=True, sensitivity=False).summary().set_index("hypothesis")
    assert found.index[0] == truth
    assert found["log_bayes_factor"].min() < -5


def test_a_learner_is_trained_and_tested_in_its_family():
    training = table(np.array([[[0], [1]]]), np.array([4, 1]))
    test = table(np.array([[[0], [3]]]), np.array([7, 3]))
    best = optimize.minimize_scalar(lambda w: w**2 / 2 - 4 * log_ndtr(w) - log_ndtr(-w)).x
    curve = bp.learning_curve(training, bp.normal(0, 1), test, [1], family=NOISY)
    assert curve["predicted"][0] == pytest.approx(ndtr(best), abs=1e-5)

    def density(lapse):
        p = (1 - lapse) * ndtr(best) + lapse / 2
        return p**7 * (1 - p) ** 3 * stats.beta.pdf(lapse, 1, 9)

    priors = {"narrow": bp.normal(0, 1), "wide": bp.normal(0, 5)}
    found = bp.compare(training, priors, responses=test, exposure=1, family=NOISY, sensitivity=False).summary()
    evidence = found.set_index("hypothesis")["log_evidence"]["narrow"]
    assert evidence == pytest.approx(np.log(integrate.quad(density, 0, 1)[0]), abs=0.05)


@pytest.mark.optimised
def test_a_fit_with_people_and_items_remembers_its_family(tmp_path):
    tableaux, trials = experiment(0, people=8, items=8)
    fit = bp.fit(tableaux, responses=trials, family=NOISY)
    assert fit.tables["spreads"]["by"].unique().tolist() == ["participant", "item"]
    bp.save(fit, tmp_path / "fit", report=False)
    assert bp.predict(bp.load(tmp_path / "fit"), tableaux).settings["family"] == NOISY
    weights = pd.read_csv(tmp_path / "fit/weights.csv")["weight"]
    predicted = bp.predict(tmp_path / "fit/weights.csv", tableaux).summary()["predicted"]
    assert predicted[4] == pytest.approx(ndtr((weights[0] - weights[1]) / np.sqrt(2)))
    for grammar in (fit, tmp_path / "fit/weights.csv"):
        with pytest.raises(bp.InputError, match="are for the family 'noisy-hg'"):
            bp.predict(grammar, tableaux, family="maxent")


def test_an_impossible_response_is_named():
    for analysis in (lambda: bp.fit(BETWEEN, family=NOISY), lambda: bp.compare(BETWEEN, family=FAMILIES)):
        with pytest.raises(bp.InputError, match="probability 0 to 'x0 → x1'"):
            analysis()
    prediction = bp.predict({"*C0": 1, "*C1": 1}, BETWEEN, family=NOISY)
    assert prediction.summary()["predicted"].tolist() == pytest.approx([0.5, 0, 0.5])
    assert "probability 0 to 'x0 → x1'" in " ".join(prediction.findings())
