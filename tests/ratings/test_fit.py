import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from tests.helpers import EXAMPLES, small_chart

pytestmark = pytest.mark.optimised

GRAMMAR = bp.read_grammar(["*[-syl][-syl] 2", "*[+syl][+syl] 2", "*[-voi][-voi][-voi] 1"], small_chart())
WORDS = ["p a", "b i p", "p b a", "a b b i", "b p b a", "p a i", "i a b", "a i a", "b p a i", "b a b"]
HOBBLE = {"hiatus": ["*[+syl][+syl]"]}
CLUSTER, HIATUS = 2 * np.array([[0, 0, 1, 1, 2, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1, 1, 2, 1, 0]])
RATERS = 20  # in both tests of raters' own slopes, so that they share a compilation


def by_raters(rating):
    """A table of trials, from ratings as [rater, word]."""
    people = len(rating)
    participant = np.repeat(range(people), len(WORDS))
    return pd.DataFrame({"participant": participant, "word": WORDS * people, "rating": rating.ravel()})


def trials(rng, factor, scale, people=12):
    eta = 1.5 - 0.8 * (CLUSTER + factor * HIATUS) + rng.normal(0, 0.2, 10) + rng.normal(0, 0.5, (people, 1))
    if scale == "continuous":
        rating = eta + rng.normal(0, 0.7, eta.shape)
    else:
        cuts = [0.0] if scale == "binary" else [-1.5, 0.0, 1.5]
        rating = ((eta + rng.logistic(size=eta.shape))[..., None] > cuts).sum(axis=-1)
    table = by_raters(rating)
    return table.replace({"rating": {0: "no", 1: "Yes"}}) if scale == "binary" else table


@pytest.fixture
def no_evidence(monkeypatch):
    """A fit whose evidence fails is kept, and its rivals, which are slow, are not fitted."""

    def fail(posterior):
        raise bp.ConvergenceError("It is not wanted.")

    monkeypatch.setattr(bp.Posterior, "evidence", fail)


def recovered(scale):
    table = trials(np.random.default_rng(1), 0.3, scale, 30)
    fit = bp.fit_ratings(table, GRAMMAR, hobble=HOBBLE, slopes=False, draws=300)
    factor = fit.summary().iloc[0]
    assert fit.settings["scale"] == scale
    assert factor["low"] < 0.3 < factor["high"] < 0.8
    return fit


@pytest.mark.parametrize("scale", ["continuous", "ordinal"])
def test_a_simulated_factor_is_recovered_and_beats_full_weight(scale):
    assert recovered(scale).tables["comparison"]["hypothesis"].iloc[-1] == "factor 1"


def test_a_factor_is_recovered_from_yes_and_no_even_if_the_evidence_fails(no_evidence):
    """Binary ratings have the likelihood of ordinal ones, with a single cutpoint."""
    fit = recovered("binary")
    assert fit.facts["no_evidence"] == "It is not wanted."
    assert "comparison" not in fit.tables


def test_raters_who_differ_widen_the_factor(no_evidence):
    rng = np.random.default_rng(0)
    own = np.linspace(-0.3, 1.1, RATERS)[:, None]
    rating = rng.normal(-0.8 * (CLUSTER + own * HIATUS), 0.2)
    table = by_raters(rating).rename(columns={"participant": "who"})
    fit = bp.fit_ratings(table, GRAMMAR, hobble=HOBBLE, columns={"participant": "who"}, draws=300)
    spread = own.std(ddof=1)
    assert fit.summary()["sd"][0] == pytest.approx(spread / np.sqrt(RATERS), rel=0.3)
    spreads = fit.tables["spreads"].set_index("predictor")["spread"]
    assert spreads["group hiatus"] == pytest.approx(0.8 * spread, rel=0.3)
    replicated = fit.posterior["posterior_predictive"]["rating"].mean(["chain", "draw"])
    assert np.corrcoef(replicated, fit.posterior["observed_data"]["rating"])[0, 1] > 0.98


def test_raters_who_stretch_the_scale_do_not_narrow_the_factor(no_evidence):
    """Each rater repeats the same words' quirks, so the trials say no more than the means do."""
    rng = np.random.default_rng(0)
    badness = CLUSTER + 0.4 * HIATUS + rng.normal(0, 0.6, 10)
    rating = rng.normal(-np.linspace(0.4, 1.6, RATERS)[:, None] * badness, 0.3)
    table = by_raters(rating)
    means = pd.DataFrame({"word": WORDS, "rating": rating.mean(axis=0)})
    of_trials, of_means = (bp.fit_ratings(t, GRAMMAR, hobble=HOBBLE, draws=300).summary() for t in (table, means))
    assert of_trials["sd"][0] > 0.8 * of_means["sd"][0]
    assert of_trials["factor"][0] == pytest.approx(of_means["factor"][0], abs=0.05)


def test_item_means_agree_with_quadrature(shared):
    folder = shared / "hayes_white"
    grammar = bp.read_grammar(folder / "grammar.txt", bp.read_features(folder / "features.txt"))
    hobble = {"unnatural": bp.read_groups(folder / "groups.csv", grammar)["unnatural"]}
    fit = bp.fit_ratings(folder / "item_ratings.csv", grammar, hobble=hobble)
    np.testing.assert_allclose(
        fit.summary().loc[0, ["factor", "low", "high"]].astype(float), [0.33, 0.11, 0.56], atol=0.03
    )

    # With wide priors on the line and the noise, p(ratings | factor) is about
    # (1 - r²)^(-(n - 2) / 2) / sd(penalty).
    words, factors = fit.tables["words"], np.linspace(0, 1, 1001)
    part = (words["penalty"] - words["hobbled_penalty"]) / (1 - fit.summary()["factor"][0])
    penalties = [words["penalty"] - (1 - factor) * part for factor in factors]
    r = np.array([words["rating"].corr(penalty) for penalty in penalties])
    assert factors[r.argmin()] == pytest.approx(0.33, abs=0.005)
    log_p = -39 * np.log1p(-(r**2)) - np.log([penalty.std() for penalty in penalties])
    ours = fit.tables["comparison"].set_index("hypothesis")["log_evidence"]
    assert ours["free factor"] - ours["factor 1"] == pytest.approx(logsumexp(log_p) - np.log(1001) - log_p[-1], abs=0.3)

    with_term = bp.fit_ratings(folder / "item_ratings.csv", grammar, hobble=hobble, covariates=["naturalness"])
    assert with_term.summary()["factor"][0] == pytest.approx(0.15, abs=0.03)


def test_hayes_and_whites_table_1(shared, no_evidence):
    covariates = ["status", "naturalness", "status:naturalness"]
    fit = bp.fit_ratings(shared / "hayes_white/trial_ratings.csv", covariates=covariates, slopes=False)
    np.testing.assert_allclose(fit.summary()["value"], [-1.33, -0.40, 1.13, 5.00, 0.43, 0.76, 0.33], atol=0.05)
    assert fit.facts["missed"] == 24


def test_uncertain_weights_widen_the_factor(no_evidence):
    lexicon = ["p a b a", "b i p", "a b i", "p i b a p", "b a", "a p p a", "p a i", "i b a b"] * 2
    posterior = bp.weigh(GRAMMAR, lexicon, bp.normal(0, 2))
    mean = posterior.grammar.weights
    rating = -(CLUSTER * mean[0] + 0.4 * HIATUS * mean[1]) / 2 + stats.norm.rvs(0, 0.05, 10, random_state=0)
    table = pd.DataFrame({"word": WORDS, "rating": rating})
    fixed, carried = (
        bp.fit_ratings(table, g, hobble=HOBBLE, draws=300).summary()["sd"][0] for g in (posterior.grammar, posterior)
    )
    assert carried > 3 * fixed


def test_a_bias_in_the_learner_is_recovered(toy_grammar):
    lexicon, hobble = (
        EXAMPLES / "phonotactics/lexicon.txt",
        bp.read_groups(EXAMPLES / "ratings/groups.csv", toy_grammar),
    )
    biased = bp.weigh(toy_grammar, lexicon, dict.fromkeys(hobble["accidental"], bp.normal(0, 0.15)), method="map")
    words = pd.read_csv(EXAMPLES / "ratings/ratings.csv")["word"].unique().tolist()
    rating = -bp.score(biased, words).summary()["penalty"] + stats.norm.rvs(0, 0.1, len(words), random_state=0)
    fit = bp.fit_ratings(pd.DataFrame({"word": words, "rating": rating}), toy_grammar, hobble=hobble, lexicon=lexicon)
    sigma = fit.tables["learner"].set_index("parameter").loc["group_sigma"]
    assert sigma["low"] < 0.15 < sigma["high"] < 1.3 * sigma["low"]
    assert "bias in the learner" in fit.tables["comparison"]["hypothesis"][:2].tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"hobble": {"g": ["*[+hi]"]}}, "is no constraint"),
        ({}, {"hobble": {"g": []}}, "names no constraint"),
        ({}, {"hobble": {"g": [GRAMMAR.names[2]]}}, "no rated word violates"),
        ({}, {"hobble": {"g": GRAMMAR.names}}, "outside the hobbled groups"),
        ({"same": HIATUS}, {"hobble": HOBBLE, "covariates": ["same"]}, "say nothing about its factor"),
        ({}, {"covariates": ["length"]}, "no covariate 'length'"),
        ({"rating": 3}, {}, "do not vary"),
        ({"rating": ["good", *range(9)]}, {}, "'good' is not a number"),
        ({"word": ["p x", *WORDS[1:]]}, {}, r"row 2: in 'p x', 'x' \(U\+0078\)"),
    ],
)
def test_bad_rating_studies(change, options, message):
    with pytest.raises(bp.InputError, match=message):
        bp.fit_ratings(pd.DataFrame({"word": WORDS, "rating": np.linspace(1, 2, 10)} | change), GRAMMAR, **options)
