"""The commonest design: two groups are trained equally, and one learns its pattern better."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import bayesphon as bp
from tests.helpers import frame, lead, two_groups

TRAINING, RESPONSES, PRIORS = two_groups()
LAPSES = stats.beta(1, 9).ppf((np.arange(400) + 0.5) / 400)


def compare(training=TRAINING, priors=PRIORS, **options):
    return bp.compare(training, priors, **{"responses": RESPONSES, "sensitivity": False} | options)


def log_odds(exposure, sigma, start=0.0):
    """A group's, for what it heard: x - start = 32 · exposure · sigma² · (1 - p(x))."""
    x = start + np.geomspace(1e-9, 40, 4000)
    return np.interp(np.log(32 * exposure * sigma**2), np.log((x - start) / expit(-x)), x)


def log_likelihood(harmony, disharmony):
    """With guessing integrated out."""
    one, other = ((1 - LAPSES) * expit(x[..., None]) + LAPSES / 2 for x in (harmony, disharmony))
    each = 850 * np.log(one) + 150 * np.log1p(-one) + 600 * np.log(other) + 400 * np.log1p(-other)
    return logsumexp(each, axis=-1) - np.log(len(LAPSES))


@pytest.fixture(scope="module")
def result():
    return compare(groups={"harmony": ["C0"]})


def test_groups_share_their_exposure_and_the_findings_say_that_the_verdict_turns_on_it(result):
    assert lead(result, "natural", "unbiased") == pytest.approx(79.0, abs=0.1)  # by quadrature
    assert lead(result, "natural", "unbiased", "apart") == pytest.approx(0.08, abs=0.15)
    assert result.tables["conditions"].groupby("hypothesis")["exposure"].nunique().tolist() == [1, 1, 1]
    assert "All conditions shared their exposure and rate of guessing." in bp.methods(result)
    assert any(re.search("apart, .* over 'unbiased' is .* turns on what they share", one) for one in result.findings())


def test_the_size_of_a_bias_and_its_evidence_agree_with_quadrature(result):
    exposures = np.geomspace(*result.settings["exposure"], 601)[1::2, None]
    logs = np.linspace(-1, 6, 140)
    joint = log_likelihood(log_odds(exposures, 0.1 * np.exp(logs)), log_odds(exposures, 0.1))
    marginal = logsumexp(joint, axis=0) - np.log(len(exposures)) + stats.norm(0, 1.5).logpdf(logs)
    evidence = result.summary().set_index("hypothesis")["log_evidence"]["free bias"]
    assert evidence == pytest.approx(logsumexp(marginal) + np.log(logs[1] - logs[0]), abs=0.1)
    mass = np.exp(marginal - logsumexp(marginal))
    exact = np.exp(np.interp([0.5, 0.025, 0.975], np.cumsum(mass) - mass / 2, logs))
    found = result.tables["bias"].set_index("group").loc["harmony", ["ratio", "low", "high"]].to_numpy()
    assert np.all(np.abs(np.log(found / exact)) < [0.05, 0.1, 0.6])


def test_a_learner_that_misses_is_called_a_poor_fit_and_drawn_as_one(result):
    said = " ".join(result.findings())
    assert "'unbiased' is a poor fit" in said
    assert "'natural' fits" in said
    cells = result.tables["cells"].query("output == 'out0' and condition == 'harmony'").set_index("hypothesis")
    assert cells["learner"][["natural", "unbiased"]].tolist() == pytest.approx([0.85, 0.725], abs=0.015)
    exact = stats.binomtest(850, 1000).proportion_ci(method="wilson")
    assert cells.loc["natural", ["observed_low", "observed_high"]].tolist() == pytest.approx(exact)
    titles = [ax.get_title() for ax in bp.plot.conditions(result).axes]
    assert titles == ["natural", "free bias", "unbiased (a poor fit)"]


def test_curves_pass_through_the_learners_prediction_under_every_prior(result):
    curves = result.tables["curves"].query("output == 'out0' and condition == 'harmony'")
    cells = result.tables["cells"].query("output == 'out0' and condition == 'harmony'").set_index("hypothesis")
    for name, curve in curves.groupby("hypothesis"):
        assert curve["learner"].is_monotonic_increasing
        at_one = np.interp(1, curve["training"], curve["learner"])
        assert at_one == pytest.approx(cells["learner"][name], abs=0.01)
    assert curves["hypothesis"].nunique() == 3


def test_a_result_is_saved_reported_and_exported_whole(result, tmp_path):
    bp.save(result, tmp_path / "result")
    loaded = bp.load(tmp_path / "result")
    assert (loaded.findings(), bp.methods(loaded)) == (result.findings(), bp.methods(result))
    assert {"bias", "conditions", "cells", "curves", "apart"} <= loaded.tables.keys()
    page = (tmp_path / "result/report.html").read_text(encoding="utf-8")
    assert all(heading in page for heading in ("How large is the bias?", "Learning curves", "What people did"))


def test_an_experiment_column_parts_the_groups():
    apart = compare(TRAINING.assign(experiment=TRAINING["condition"]))
    assert lead(apart, "natural", "unbiased") == pytest.approx(0.08, abs=0.1)
    by_condition = apart.tables["conditions"].groupby("hypothesis")["log_evidence"].sum()
    assert by_condition["natural"] - by_condition["unbiased"] == pytest.approx(lead(apart, "natural", "unbiased"))


@pytest.mark.parametrize(("width", "counts"), [(30, 1), (1, 1000)])
def test_only_exposure_times_sigma_squared_matters(result, width, counts):
    priors = {"unbiased": bp.normal(0, 0.1 * width)}
    priors["natural"] = {"C0": bp.normal(0, 0.3 * width), "C1": priors["unbiased"]}
    scaled = compare(TRAINING.assign(frequency=counts * TRAINING["frequency"]), priors)
    assert lead(scaled, "natural", "unbiased") == pytest.approx(lead(result, "natural", "unbiased"), abs=0.1)


def test_if_every_hypothesis_fits_badly_that_is_said_first():
    result = compare(responses=RESPONSES.assign(frequency=[300, 700, 100, 900]))
    assert result.findings()[0].startswith("Every hypothesis is a poor fit")


def test_learners_start_from_a_native_grammar_with_its_uncertainty():
    lexicon = frame([[[0], [1]]], [[9, 3]])
    native = bp.fit(lexicon, bp.normal(0, 3))
    weights = native.weight_draws()[::10, 0]
    heard = frame([[[0], [1]]], [[32, 0]])
    answered = frame([[[0], [1]]], [[95, 5]])
    priors = {"native": bp.native_prior(native, 0.1), "its mean": bp.normal(weights.mean(), 0.1)}
    result = bp.compare(heard, priors, responses=answered, exposure=2, sensitivity=False)

    def evidence(starts):
        learned = np.array([log_odds(2, 0.1, start) for start in starts])
        p = (1 - LAPSES) * expit(learned[:, None]) + LAPSES / 2
        return np.log(np.mean(p**95 * (1 - p) ** 5))

    exact = evidence(weights) - evidence([weights.mean()])
    assert lead(result, "native", "its mean") == pytest.approx(exact, abs=0.3)
    assert exact > 3
    curve = bp.learning_curve(heard, priors["native"], answered, [2]).iloc[0]
    ends = expit([log_odds(2, 0.1, start) for start in np.quantile(weights, [0.025, 0.975])])
    assert [curve["low"], curve["high"]] == pytest.approx(ends, abs=0.04)
    with pytest.raises(bp.InputError, match="family 'maxent'"):
        bp.compare(heard, priors, responses=answered, family="noisy-hg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": pd.DataFrame({"group": "g", "constraint": ["C0", "C7"]})}, r"row 3: .*'C7'"),
        ({"groups": {"a": ["C0"], "b": ["C0"]}}, "'C0' is in two groups"),
        ({"groups": {"all": ["C0", "C1"]}}, "has every constraint"),
        ({"responses": RESPONSES.replace("disharmony", "disharmny")}, r"row 4, .*'disharmny'.*'disharmony'"),
        ({"responses": RESPONSES.drop(columns="condition")[:2]}, "Add a 'condition' column"),
        ({"apart": "site"}, "no column 'site'"),
        ({"cells": "kind"}, "no label column 'kind'"),
        ({"groups": {"a": ["C0"]}, "learner": "posterior"}, "use the MAP learner"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(bp.InputError, match=message):
        compare(**options)
