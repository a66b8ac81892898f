"""Fits with participants and items in them."""

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, logsumexp

import bayesphon as bp
from bayesphon.inference import posterior
from bayesphon.inference.evidence import bridge
from tests.helpers import frame, log_half_normal, spread_nodes

# One weight, and six people who each answer one tableau 20 times: small enough to integrate on a grid.
WINS = np.array([19, 12, 16, 8, 20, 15])
PEOPLE = pd.concat(frame([[[0], [1]]], [[k, 20 - k]]).assign(participant=f"p{i}") for i, k in enumerate(WINS))
PRIOR = bp.normal(0, 2)
WEIGHTS = (np.arange(300) + 0.5) / 50
SPREADS = spread_nodes(300)


def each_person(weights):
    """[weight, spread, person] log-likelihoods, with the person's own deviation integrated out."""
    z, mass = np.polynomial.hermite_e.hermegauss(60)
    own = (weights[:, None, None] + SPREADS[:, None] * z)[..., None]
    return logsumexp(WINS * log_expit(own) + (20 - WINS) * log_expit(-own), b=mass[:, None] / mass.sum(), axis=2)


EACH = each_person(WEIGHTS)


def log_joint(likelihoods=EACH, sigma=2.0):
    return likelihoods.sum(axis=2) + log_half_normal(WEIGHTS[:, None], sigma)[:, None] - np.log(50 * len(SPREADS))


@pytest.fixture(scope="module")
def people_fit():
    return bp.fit(PEOPLE, PRIOR)


def test_weight_spread_and_evidence_agree_with_quadrature(people_fit):
    evidence = logsumexp(log_joint())
    mass = np.exp(log_joint() - evidence)
    assert people_fit.facts["log_evidence"] == pytest.approx(evidence, abs=0.06)
    assert people_fit.summary()["weight"][0] == pytest.approx(mass.sum(axis=1) @ WEIGHTS, abs=0.04)
    assert people_fit.tables["spreads"]["spread"][0] == pytest.approx(mass.sum(axis=0) @ SPREADS, abs=0.06)
    assert np.median(people_fit.draws("spread", group="prior")) == pytest.approx(np.median(SPREADS), rel=0.25)
    deviations = people_fit.draws("group_weight", group="prior")[:, 0] - people_fit.draws("weight", group="prior")
    assert np.std(deviations / people_fit.draws("spread", group="prior")) == pytest.approx(1, abs=0.08)


def test_annealing_gives_the_same_evidence(monkeypatch):
    monkeypatch.setattr(bridge, "_WORTH_ANNEALING", 0.0)
    monkeypatch.setattr(bridge, "_ANNEALING_STEPS", (30,))
    evidence = bp.sample(bp.GrammarModel(PEOPLE, PRIOR).to_numpyro()).evidence()
    assert evidence.log_evidence == pytest.approx(logsumexp(log_joint()), abs=3 * evidence.se)
    assert evidence.se < 0.06


def test_a_constraints_bayes_factor_keeps_its_deviations_on_both_sides():
    without = logsumexp(each_person(np.zeros(1)).sum(axis=2)) - np.log(len(SPREADS))
    result = bp.compare_constraints(PEOPLE, prior=PRIOR)
    row = result.summary().iloc[0]
    for column, sigma in (("log_bayes_factor", 2), ("narrower", 1), ("wider", 4)):
        assert row[column] == pytest.approx(logsumexp(log_joint(sigma=sigma)) - without, abs=3 * row["se"])
    assert np.isnan(row["p"])
    assert "give no verdict" in repr(result)
    assert "give no verdict" in repr(bp.compare_constraints(PEOPLE, method="map"))


def test_a_hypothesis_without_a_constraint_keeps_its_deviations():
    priors = {"with": PRIOR, "without": PRIOR}
    table = PEOPLE.assign(Idle=0)
    result = bp.compare(table, priors, constraints={"without": ["Idle"]}, sensitivity=False, draws=400)
    without = logsumexp(each_person(np.zeros(1)).sum(axis=2)) - np.log(len(SPREADS))
    assert result.summary()["log_evidence"].tolist() == pytest.approx([logsumexp(log_joint()), without], abs=0.15)


def test_a_held_out_participant_is_predicted_as_a_new_one():
    exact = [logsumexp(log_joint()) - logsumexp(log_joint(np.delete(EACH, person, 2))) for person in range(6)]
    for folds, tolerance in ((None, 0.15), (6, 0.3)):
        units = bp.cross_validate(PEOPLE, {"p": PRIOR}, unit="participant", folds=folds).tables["units"]
        np.testing.assert_allclose(units["elpd"], exact, atol=tolerance)


def test_predictions_for_known_and_new_people(people_fit):
    known = people_fit.predict(PEOPLE)
    np.testing.assert_allclose(known["predicted"], people_fit.tables["predictions"]["predicted"], atol=1e-6)
    new = people_fit.predict(frame([[[0], [1]]], [[0, 0]])).iloc[0]
    z = np.random.default_rng(0).normal(size=people_fit.draws("weight").shape)
    p = expit(people_fit.draws("weight") + people_fit.draws("spread") * z)
    np.testing.assert_allclose(new[["predicted", "low"]].astype(float), [p.mean(), np.quantile(p, 0.025)], atol=0.05)


def test_a_fit_whose_evidence_cannot_be_had_keeps_its_weights(people_fit, monkeypatch):
    monkeypatch.setattr(posterior, "MAX_ERROR", 0.0)
    fit = bp.fit(PEOPLE, PRIOR)
    pd.testing.assert_frame_equal(fit.summary(), people_fit.summary())
    assert "log_evidence" not in fit.facts
    assert "there is no log evidence" in repr(fit)


def test_simulated_people_and_items_vary_as_asked():
    items = frame([[[0], [1]]] * 400, np.zeros((400, 2)))

    def log_odds(tableaux, **options):
        counts = bp.simulate({"C0": 1.0}, tableaux, trials=10**6, **options).summary()["frequency"].to_numpy()
        return np.log(counts[::2] / counts[1::2])

    assert log_odds(items[:2], participants=400, participant_sd=0.7).std() == pytest.approx(0.7, rel=0.1)
    by_item = log_odds(items, participants=2, item_sd=0.8).reshape(2, -1)
    assert by_item.std() == pytest.approx(0.8, rel=0.1)
    np.testing.assert_allclose(*by_item, atol=0.05)


def test_a_fit_simulates_new_people(people_fit):
    counts = bp.simulate(people_fit, frame([[[0], [1]]], [[0, 0]]), participants=200, trials=1000).summary()
    assert 0.05 < counts["frequency"][::2].std() / 1000 < 0.4


def test_slopes_are_in_the_covariates_own_units():
    shares = expit(1 + 0.02 * np.array([-20, 0, 20]))
    table = pd.concat(
        frame([[[0], [1]]], [[1e4 * p, 1e4 * (1 - p)]]).assign(age=a) for p, a in zip(shares, (20, 40, 60), strict=True)
    )
    fit = bp.fit(table, bp.normal(0, np.inf), covariates="age")
    assert (fit.summary()["weight"][0], fit.tables["slopes"]["slope"][0]) == pytest.approx((1, 0.02))
    assert fit.predict(table[:2].assign(age=90))["predicted"][0] == pytest.approx(expit(2))
    assert fit.predict(table[:2].drop(columns="age"))["predicted"][0] == pytest.approx(expit(1))


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # a few of the 1,710 trials
def test_linzen_and_gallagher_agree_with_bambi_and_arviz_takes_the_result(shared):
    folder = shared / "trials/linzen_gallagher"
    fit = bp.fit(folder / "tableaux.csv", responses=folder / "trials.csv")
    np.testing.assert_allclose(fit.summary()["weight"], [2.26, 0.74, 1.02], atol=0.15)
    np.testing.assert_allclose(fit.summary()["sd"], [0.18, 0.19, 0.17], atol=0.03)
    assert fit.facts["log_evidence_se"] < 0.25
    tree = fit.posterior
    responses = pd.read_csv(folder / "trials.csv")["response"]
    assert tree["observed_data"]["response"].values.tolist() == (responses == "no").astype(int).tolist()
    assert float(tree["posterior_predictive"]["response"].mean()) == pytest.approx((responses == "no").mean(), abs=0.01)
    predicted = fit.tables["predictions"].query("frequency == 1")["predicted"]
    np.testing.assert_allclose(np.exp(tree["log_likelihood"]["response"]).mean(["chain", "draw"]), predicted, atol=0.02)
    assert -900 < arviz_stats.loo(tree).elpd < -850


def test_the_persian_slopes_and_the_sham_group(shared):
    folder = shared / "trials/persian"
    covariates = ["dominance=*Complex-S", "dominance=*Complex-T"]
    fit = bp.fit(folder / "tableaux.csv", responses=folder / "trials.csv", covariates=covariates, method="map")
    np.testing.assert_allclose(fit.tables["slopes"]["slope"], [-0.60, -1.27], atol=0.01)
    needed = bp.compare_constraints(folder / "sham_group.csv").summary().set_index("constraint")
    assert needed["log_bayes_factor"]["Dep-sham"] < 1
