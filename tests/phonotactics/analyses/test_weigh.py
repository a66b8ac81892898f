import numpy as np
import pytest
from scipy.special import logsumexp

import bayesphon as bp
from tests.helpers import EXAMPLES, enumerate_words, grid, log_half_normal, small_chart

LEXICON = EXAMPLES / "phonotactics/lexicon.txt"


def test_priors_on_a_grammar_are_weighed_as_quadrature_has_it():
    grammar = bp.read_grammar(["*[-syl][-syl]", "*[+hi][-hi] (tier=V)"], small_chart())
    words, counts = enumerate_words(grammar.chart, grammar.constraints, 3)
    lexicon, (w, volume) = ["p a b", "a b i", "b i p", "i p i", "p p a", "a b a"], grid(10, 10)
    fit = -w @ counts[[words.index(word) for word in lexicon]].sum(axis=0) - 6 * logsumexp(-w @ counts.T, axis=1)
    priors = {"even": bp.normal(0, 1), "tight": {"*[+syl,+hi][^+hi] (tier=V)": bp.normal(0, 0.3)}}
    ours = bp.compare_phonotactics(grammar, lexicon, priors, sensitivity=False).summary().set_index("hypothesis")
    for name, sigma in (("even", 1.0), ("tight", np.array([1, 0.3]))):
        assert ours["log_evidence"][name] == pytest.approx(
            logsumexp(fit + log_half_normal(w, sigma)) + volume, abs=0.04
        )


def test_a_likelihood_ratio_is_the_refit_without_the_constraint(toy_grammar, toy_fit):
    smaller = bp.read_grammar(toy_grammar.names[1:], toy_grammar.chart)
    whole, without = (
        bp.weigh(g, LEXICON, bp.normal(0, 1000), method="map").facts["log_likelihood"] for g in (toy_grammar, smaller)
    )
    assert toy_fit.tables["tests"]["statistic"][0] == pytest.approx(2 * (whole - without), abs=0.02)


def test_a_constraint_that_is_the_sum_of_two_others_is_not_significant():
    grammar = bp.read_grammar(["*[-syl][-syl]", "*[-voi][-syl]", "*[-syl,+voi][-syl]"], small_chart())
    lexicon = ["p a b a", "b i p", "a b i", "p i b a p"] * 200 + ["a p p a", "b p a"]
    fit = bp.weigh(grammar, lexicon, method="map", test=grammar.names[:1])
    assert fit.tables["tests"]["p"][0] > 0.9
    assert fit.tables["combinations"]["combination"][0] == f"{grammar.names[0]} + {grammar.names[2]}"


def test_words_log_likelihoods_add_up_to_the_lexicons(toy_fit):
    total = toy_fit.posterior["log_likelihood"]["count"].sum("entry")
    assert set(toy_fit.summary()["identified"]) == {"yes"}
    assert float(total.mean()) == pytest.approx(toy_fit.facts["log_likelihood"] - len(toy_fit.summary()) / 2, abs=2)


def test_scores_from_a_posterior_have_its_intervals(toy_fit):
    scores, weight = bp.score(toy_fit, ["l a m p o", "l a m b o"]).summary(), toy_fit.summary().iloc[6]
    assert scores["violations"].tolist() == [weight["constraint"], ""]
    np.testing.assert_allclose(
        *(
            row[names].astype(float)
            for row, names in ((scores.iloc[0], ["penalty", "low", "high"]), (weight, ["weight", "low", "high"]))
        ),
        atol=0.06,
    )


def test_exceptions_are_the_lexicons_violators(toy_fit):
    scored, row = bp.score(toy_fit, LEXICON).summary(), toy_fit.tables["exceptions"].iloc[6]
    violators = scored["word"][scored["violations"].str.contains(row["constraint"], regex=False)]
    assert row["words"] == len(violators)
    assert set(row["examples"].split("; ")) <= set(violators)
