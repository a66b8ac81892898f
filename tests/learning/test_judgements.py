"""Learners that are trained on words, and people who then judge some."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logsumexp

import bayesphon as bp
from tests.helpers import SMALL_CHART, lead

PATTERNS = {"*[-syl][-syl]": "(?=[pb] [pb])", "*[+syl][+syl]": "(?=[ia] [ia])"}
GRAMMAR = bp.read_grammar(list(PATTERNS), bp.read_features(SMALL_CHART))
WORDS = np.array([" ".join(word) for word in itertools.product("pbia", repeat=3)])
VIOLATIONS = np.array([[len(re.findall(pattern, word)) for pattern in PATTERNS.values()] for word in WORDS])
HEARD = 1.0 * (VIOLATIONS.sum(axis=1) == 0) + np.isin(WORDS, ["p b a", "p a i"])
TABLEAU = pd.DataFrame({"input": "word", "output": WORDS, "frequency": HEARD}).join(
    pd.DataFrame(VIOLATIONS, columns=list(PATTERNS))
)
LEXICON = pd.DataFrame({"word": WORDS, "count": HEARD})[HEARD > 0]
SIGMAS = {"even": [0.3, 0.3], "clusters": [1.0, 0.1]}
PRIORS = {
    name: {constraint: bp.normal(0, sigma) for constraint, sigma in zip(PATTERNS, sigmas, strict=True)}
    for name, sigmas in SIGMAS.items()
}
SLOPES = stats.halfnorm(0, 2).ppf((np.arange(200) + 0.5) / 200)

RNG = np.random.default_rng(0)
ASKED, OTHER = RNG.integers(64, size=(2, 120))
OTHER = np.where(OTHER == ASKED, 63 - ASKED, OTHER)
GOODNESS = 1 - VIOLATIONS @ [1.5, 0.3]
YES = RNG.logistic(GOODNESS[ASKED]) > 0
TRIALS = pd.DataFrame({"word": WORDS[ASKED], "response": np.where(YES, "yes", "no")})


def scores(name):
    """Each word's log probability, after training at an exposure of 2."""

    def cost(weights):
        return np.sum((weights / SIGMAS[name]) ** 2) / 2 - 2 * HEARD @ log_softmax(-VIOLATIONS @ weights)

    return log_softmax(-VIOLATIONS @ minimize(cost, np.zeros(2), bounds=[(0, None)] * 2, tol=1e-13).x)


def evidences(responses):
    result = bp.compare(TABLEAU, PRIORS, responses=responses, exposure=2, pooled=True, sensitivity=False)
    return result.summary().set_index("hypothesis")["log_evidence"]


def test_yes_or_no_agrees_with_quadrature():
    ours = evidences(TRIALS)
    middles = stats.norm(0, 2).ppf((np.arange(200) + 0.5) / 200)[:, None, None]
    for name in PRIORS:
        own = scores(name)[ASKED]
        log_odds = middles + SLOPES[:, None] * (own - own.mean())
        each = log_expit(np.where(YES, log_odds, -log_odds)).sum(axis=2)
        assert ours[name] == pytest.approx(logsumexp(each) - np.log(each.size), abs=0.06)


def test_a_choice_of_two_agrees_with_quadrature():
    is_first = np.random.default_rng(1).random(120) < expit(GOODNESS[ASKED] - GOODNESS[OTHER])
    chosen, passed = np.where(is_first, [ASKED, OTHER], [OTHER, ASKED])
    ours = evidences(TRIALS.assign(other=WORDS[OTHER], response=WORDS[chosen]))
    for name in PRIORS:
        each = log_expit(np.outer(SLOPES, scores(name)[chosen] - scores(name)[passed])).sum(axis=1)
        assert ours[name] == pytest.approx(logsumexp(each) - np.log(each.size), abs=0.06)


@pytest.mark.parametrize("scale", ["ordinal", "continuous"])
def test_ratings_find_a_plain_bias_and_are_predicted_on_their_own_scale(scale):
    latent = np.random.default_rng(2).logistic(2 * GOODNESS[ASKED])
    rating = 1 + np.searchsorted([-3, -1, 1, 3], latent) if scale == "ordinal" else 50 + 5 * latent
    responses = TRIALS[["word"]].assign(rating=rating)
    result = bp.compare(TABLEAU, PRIORS, responses=responses, exposure=2, pooled=True, sensitivity=False)
    assert lead(result, "clusters", "even") > 3
    predicted = result.tables["predictions"].query("hypothesis == 'clusters'")["learner"]
    assert predicted.mean() == pytest.approx(rating.mean(), rel=0.03)


def test_a_phonotactic_learner_is_the_learner_of_one_tableau_of_all_words():
    options = {"responses": TRIALS, "pooled": True, "sensitivity": False}
    tableau = bp.compare(TABLEAU, PRIORS, **options)
    phonotactic = bp.compare_phonotactics(GRAMMAR, LEXICON, PRIORS, **options)
    assert phonotactic.settings["exposure"] == tableau.settings["exposure"]
    for table in ("comparison", "weights", "cells", "conditions"):
        pd.testing.assert_frame_equal(phonotactic.tables[table], tableau.tables[table], atol=1e-3)


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        (TRIALS.assign(word=["p a p", "p a k"] * 60), r"row 3, .*'k'|row 3, .*'p a k' is not a candidate"),
        (TRIALS.assign(response=["yes", "maybe"] * 60), r"row 3, .*'maybe' is neither yes nor no"),
        (TRIALS.assign(other="a a a"), r"row 2, .*neither this trial's 'word' nor its 'other'"),
        (TRIALS.assign(rating=3), "both a 'response' and a 'rating'"),
        (TRIALS.assign(condition="late"), r"row 2, .*condition 'late'"),
        (TRIALS[["word"]], "need a column 'response'"),
    ],
)
def test_bad_judgements_are_refused_with_their_place(responses, message):
    with pytest.raises(bp.InputError, match=message):
        bp.compare(TABLEAU, PRIORS, responses=responses)
    with pytest.raises(bp.InputError, match=message):
        bp.compare_phonotactics(GRAMMAR, LEXICON, PRIORS, responses=responses)
