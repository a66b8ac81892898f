import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from tests.helpers import EXAMPLES, frame, grid, log_half_normal, log_p


def test_every_reference_fit(shared):
    for case in json.loads((shared / "tableaux/expected.json").read_text(encoding="utf-8")):
        tableaux = bp.read_tableaux(shared / "tableaux" / case["file"])
        mus = np.broadcast_to(case["mu"] or 0, len(tableaux.constraints))
        prior = {
            name: bp.normal(mu, case["sigma"] or np.inf) for name, mu in zip(tableaux.constraints, mus, strict=True)
        }
        fit = bp.fit(tableaux, prior, method="map")
        assert fit.facts["log_likelihood"] == pytest.approx(case["log_likelihood"], abs=1e-3), case["id"]
        ours = fit.summary().set_index("constraint")["weight"].to_dict()
        assert case["weights"] is None or ours == pytest.approx(case["weights"], abs=1e-3), case["id"]


def test_the_grammar_tools_own_example(shared):
    prior = bp.read_priors(shared / "tableaux/JLConstraint.txt", format="grammar-tool")
    fit = bp.fit(shared / "tableaux/JapaneseLoanword.txt", prior, method="map")
    np.testing.assert_allclose(fit.summary()["weight"], [36.6516, 18.3258, 18.3258], atol=0.01)


def test_categorical_data_with_large_counts_are_sampled():
    fit = bp.fit(frame([[[0], [1]]], [[1e5, 0]]))
    w, volume = grid(70, points=20_000)
    exact = logsumexp(-1e5 * np.log1p(np.exp(-w[:, 0])) + log_half_normal(w, 10)) + volume
    assert fit.facts["log_evidence"] == pytest.approx(exact, abs=0.05)


def test_order_and_aggregation_do_not_matter():
    table = bp.read_tableaux(EXAMPLES / "wug/lexicon.csv").to_frame()
    halves = table.assign(frequency=table["frequency"] / 2)
    fits = [
        bp.fit(t, method="map")
        for t in (table, table.sample(frac=1, random_state=0).iloc[:, ::-1], pd.concat([halves] * 2))
    ]
    for fit in fits[1:]:
        np.testing.assert_allclose(
            *(f.summary().sort_values("constraint")["weight"] for f in (fit, fits[0])), atol=1e-6
        )
        assert fit.facts["observations"] == fits[0].facts["observations"]
        assert fit.facts["bic"] == pytest.approx(4 * np.log(320) - 2 * fits[0].facts["log_likelihood"])
        assert fit.findings()[-1] == fits[0].findings()[-1]


def test_the_posterior_is_labelled_and_has_predictive_draws(wug_fit):
    tree = wug_fit.posterior_predictive(EXAMPLES / "wug/lexicon.csv")
    assert tree["prior"]["constraint"].values.tolist() == ["*Coda", "*Complex", "Max", "Dep"]
    assert set(tree["prior_predictive"]["frequency"].sum("candidate").values.ravel()) == {320}
    replicated = tree["posterior_predictive"]["frequency"].mean(["chain", "draw"])[:3] / 100
    np.testing.assert_allclose(replicated, wug_fit.tables["predictions"]["predicted"][:3], atol=0.005)
    assert "Normal(mu 3, sigma 3)" in repr(wug_fit)


def test_population_and_participant_weights_are_recovered():
    rng, population = np.random.default_rng(3), np.array([2.5, 3.0, 2.0])
    violations, own = rng.integers(0, 2, (12, 3, 3)), rng.normal(population, [0.7, 0.1, 0.5], (14, 3))
    table = pd.concat(
        frame(violations, rng.multinomial(30, np.exp(log_p(violations, w)))).assign(Speaker=f"s{i}")
        for i, w in enumerate(own)
    )
    fit = bp.fit(table, by="speaker")
    weights, groups = fit.summary(), fit.tables["group_weights"]
    assert ((weights["low"] < population) & (population < weights["high"])).all()
    covered = int(((groups["low"] < own.ravel()) & (own.ravel() < groups["high"])).sum())
    assert stats.binomtest(covered, 42, 0.95).pvalue > 0.01
    known, new = (fit.predict(t) for t in (table[:36], table[:36].drop(columns="Speaker")))
    np.testing.assert_allclose(known["predicted"], fit.tables["predictions"]["predicted"][:36])
    assert (new["high"] - new["low"]).mean() > 1.5 * (known["high"] - known["low"]).mean()


def test_weights_that_the_data_do_not_identify_are_named_with_their_sums(shared):
    fit = bp.fit(shared / "tableaux/french_schwa.csv", method="map")
    assert fit.summary().query("identified == 'yes'")["constraint"].tolist() == ["*Clash"]
    other = bp.fit(shared / "tableaux/french_schwa.csv", bp.normal(8, 20), method="map")
    assert "Max + Dep" in fit.tables["combinations"]["combination"].tolist()
    np.testing.assert_allclose(fit.tables["combinations"]["value"], other.tables["combinations"]["value"], atol=0.01)
    assert "The heaviest identified constraint is *Clash" in repr(fit)


def test_ties_and_untested_constraints_are_no_findings():
    violations = [[[0, 0, 1], [1, 0, 1]], [[0, 0, 0], [0, 1, 0]]]
    said = repr(bp.fit(frame(violations, [[9, 1], [9, 1]]), {"C2": bp.normal(9, 1)}, method="map"))
    assert "No competing candidates differ on 'C2'" in said
    assert "constraints tie, at 2.17: 'C0', 'C1'" in said


def test_hidden_structure_reports_each_mode_and_the_whole_evidence():
    # The output is right if either constraint is heavy, but the second tableau wants the two to sum to about 3.
    rows = [
        "input,output,hidden,frequency,A,B",
        "x,a,p,90,1,-1",
        "x,a,q,90,-1,1",
        "x,b,r,5,0,0",
        "y,c,s,95,0,0",
        "y,d,t,5,1,1",
    ]
    fit = bp.fit(rows, {"A": bp.normal(0, 3), "B": bp.normal(0, 2)}, pooled=True)
    w, volume = grid(7, 7, points=1400)
    parses, both = 2 * np.cosh(w[:, 0] - w[:, 1]), w.sum(axis=1)
    density = 90 * np.log(parses) - 95 * np.log1p(parses) - 5 * both - 100 * np.log1p(np.exp(-both))
    density += log_half_normal(w, np.array([3.0, 2.0]))
    assert fit.tables["modes"]["mode"].nunique() == 2
    assert "2 distinct modes" in repr(fit)
    assert fit.facts["log_evidence"] == pytest.approx(logsumexp(density) + volume, abs=0.08)
    share = np.exp(logsumexp(density[w[:, 0] > w[:, 1]]) - logsumexp(density))
    assert (np.diff(fit.draws("weight")) < 0).mean() == pytest.approx(share, abs=0.06)


def test_staubs_hidden_structure_example_fits(shared):
    table = bp.fit(shared / "tableaux/manual-hidden.txt", method="map").tables["predictions"]
    np.testing.assert_allclose(table["predicted"], table["observed"], atol=0.15)
