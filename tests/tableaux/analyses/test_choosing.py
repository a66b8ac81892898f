import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from bayesphon.inference import loo
from tests.helpers import frame, grid, log_half_normal, log_p

VIOLATIONS = np.array([[[0, 0], [1, 0]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]])
COUNTS = np.array([[40, 10], [9, 11], [14, 6]])
DATA = frame(VIOLATIONS, COUNTS)
POINTS, VOLUME = grid(8, 8, points=500)
LOG_P = log_p(VIOLATIONS, POINTS)


def exact_evidence(counts, sigma=2.0, table=LOG_P):
    return logsumexp(np.sum(counts * table, axis=(1, 2)) + log_half_normal(POINTS, sigma)) + VOLUME


def test_priors_are_ranked_and_rescaled_as_quadrature_has_it():
    result = bp.compare(DATA, {"a/b": bp.normal(0, 0.3), "wide": bp.normal(0, 1)}, pooled=True)
    for row in result.tables["sensitivity"].itertuples():
        sigma = row.sigma_factor * {"a/b": 0.3, "wide": 1}[row.hypothesis]
        assert row.log_evidence == pytest.approx(exact_evidence(COUNTS, sigma), abs=0.04)
    assert len(result.tables["sensitivity"]) == 6
    assert result.summary()["probability"].sum() == pytest.approx(1)
    assert result.posterior["a%2Fb/posterior"]["weight"].shape[2] == 2


def test_each_constraints_bayes_factor_and_ratio():
    result = bp.compare_constraints(DATA, prior=bp.normal(0, 2), pooled=True)
    for row, mask in zip(result.summary().itertuples(), ([0, 1], [1, 0]), strict=True):
        without = log_p(VIOLATIONS * mask, POINTS)
        assert row.log_bayes_factor == pytest.approx(
            exact_evidence(COUNTS) - exact_evidence(COUNTS, table=without), abs=0.05
        )
        best = [np.sum(COUNTS * table, axis=(1, 2)).max() for table in (LOG_P, without)]
        assert row.statistic == pytest.approx(2 * (best[0] - best[1]), abs=0.1)
        assert row.p == pytest.approx(stats.chi2(1).sf(row.statistic))
    assert result.tables["comparison"]["hypothesis"][0] == "without C1"


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [([114, 86], "depends on the prior's width"), ([100, 100], "better left out"), ([150, 50], "needed")],
)
def test_a_verdict_must_hold_at_every_width(counts, verdict):
    result = bp.compare_constraints(frame([[[0, 0], [1, 0]]], [counts]))
    assert result.summary()["verdict"].tolist() == [verdict, "not tested"]


def test_a_prior_function_may_allow_negative_weights():
    data = frame([[[0], [1]]], [[20, 80]])
    for prior in (lambda: bp.normal(5, 1, allow_negative=True), lambda: numpyro.sample("w", dist.Normal(np.ones(1)))):
        assert bp.compare_constraints(data, prior=prior, method="map").summary()["statistic"][0] > 38


def test_a_held_out_tableau_leaves_every_condition():
    twice = pd.concat([DATA.assign(condition=name) for name in "ab"])
    together, apart = (
        bp.cross_validate(data, unit="tableau", folds=3, method="map")
        for data in (frame(VIOLATIONS, 2 * COUNTS), twice)
    )
    assert apart.summary()["elpd"][0] == pytest.approx(together.summary()["elpd"][0])


def test_equal_priors_tie():
    assert "'a', 'b' tie" in repr(bp.cross_validate(DATA, dict.fromkeys("ab"), unit="tableau", folds=3, method="map"))
    assert "tie" in repr(bp.compare(DATA, dict.fromkeys("ab"), pooled=True, sensitivity=False))


def test_named_constraint_sets_are_weighed_at_several_widths():
    result = bp.compare_constraints(DATA, {"one": ["C0"], "both": ["C0", "C1"]}, bp.normal(0, 2), pooled=True)
    table = result.tables["sensitivity"].query("hypothesis == 'both'")
    expected = [exact_evidence(COUNTS, np.array([2.0, sigma])) for sigma in (2, 1, 4)]
    np.testing.assert_allclose(table["log_evidence"], expected, atol=0.08)


def test_named_constraint_sets_on_categorical_data():
    grammars = ["grammar,constraint", "one,C0", "both,C0", "both,C1"]
    table = bp.compare_constraints(frame(VIOLATIONS, [[5, 0], [5, 0], [5, 0]]), grammars, method="map").summary()
    assert table["hypothesis"].tolist() == ["both", "one"]
    np.testing.assert_allclose(table["aic"], [4, 2 + 10 * np.log(2)], atol=1e-3)
    assert table["against"][1] == "both"


@pytest.mark.parametrize("unit", ["token", "tableau"])
@pytest.mark.parametrize("refit_all", [False, True])
def test_leave_one_out_agrees_with_quadrature(unit, refit_all, monkeypatch):
    if refit_all:
        monkeypatch.setattr(loo, "RELIABLE_K", -np.inf)
    held = np.eye(6).reshape(6, 3, 2) if unit == "token" else np.eye(3)[:, :, None] * COUNTS
    exact = np.array([exact_evidence(COUNTS) - exact_evidence(COUNTS - one) for one in held])
    result = bp.cross_validate(DATA, {"p": bp.normal(0, 2)}, unit=unit, pooled=True)
    np.testing.assert_allclose(result.tables["units"]["elpd"], exact, atol=0.02 if unit == "token" else 0.3)
    assert result.summary()["elpd"][0] == pytest.approx(result.tables["units"]["repeats"] @ exact, abs=0.4)
    assert not refit_all or result.summary()["refits"][0] == len(held)


def test_tokens_of_items_that_vary_are_predicted_by_their_own_item():
    counts = np.array([[900, 100], [500, 500], [200, 800], [700, 300]])
    data = frame([[[0], [1]]] * 4, counts)
    own = np.sum(counts * np.log(counts / 1000))
    assert bp.cross_validate(data, unit="token").summary()["elpd"][0] == pytest.approx(own - 4, abs=1)
    assert bp.cross_validate(data, unit="token", folds=4).summary()["elpd"][0] == pytest.approx(own - 5, abs=8)
    assert bp.cross_validate(data, unit="tableau").summary()["elpd"][0] == pytest.approx(own - 4 * np.log(30), abs=5)


def test_hungarian_tokens_agree_with_exact_refits(shared, monkeypatch):
    file = shared / "tableaux/sample_hu_wug.txt"
    smoothed = bp.cross_validate(file, unit="token")
    units = smoothed.tables["units"]
    assert smoothed.facts["units"] == 1703
    monkeypatch.setattr(loo, "RELIABLE_K", units["pareto_k"].nlargest(4).iloc[-1] - 1e-9)
    exact = bp.cross_validate(file, unit="token").tables["units"]
    assert exact["refitted"].sum() >= 4
    np.testing.assert_allclose(units["elpd"], exact["elpd"], atol=0.06)


def test_k_fold_by_participant_is_fitting_on_the_others():
    other = frame(VIOLATIONS, [[7, 3], [8, 1], [2, 5]])
    both, priors = (
        pd.concat([DATA.assign(participant="a"), other.assign(participant="b")]),
        bp.normal_grid([0, 1], [0.5]),
    )
    table = bp.cross_validate(both, priors, unit="participant", folds=2, pooled=True).summary().set_index("hypothesis")
    for name, prior in priors.items():
        held = [bp.fit(train, prior, method="map").predict(test) for train, test in ((DATA, other), (other, DATA))]
        assert table["elpd"][name] == pytest.approx(sum(t["frequency"] @ np.log(t["predicted"]) for t in held))


def test_as_many_folds_as_tokens_is_leave_one_out():
    counts = np.array([[3, 1], [1, 1], [2, 0]])
    fits = [bp.fit(frame(VIOLATIONS, counts - one), method="map") for one in np.eye(6).reshape(6, 3, 2)[:5]]
    exact = sum(
        n * np.log(fit.tables["predictions"]["predicted"][i])
        for i, (n, fit) in enumerate(zip(counts.flat, fits, strict=False))
    )
    assert bp.cross_validate(frame(VIOLATIONS, counts), unit="token", folds=8, method="map").summary()["elpd"][
        0
    ] == pytest.approx(exact)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (frame(VIOLATIONS, COUNTS / 7), {"unit": "token"}, "not a whole number"),
        (DATA, {"unit": "participant"}, "no label column 'participant'"),
        (DATA, {"unit": "tableau", "folds": 4}, "there are 3 tableau units"),
        (DATA, {"unit": "row"}, "Unknown unit"),
    ],
)
def test_units_that_do_not_exist(table, options, message):
    with pytest.raises(bp.InputError, match=message):
        bp.cross_validate(table, **options)
