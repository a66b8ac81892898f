"""Segments and α variables in grammars, and matched nonce words, against enumeration of all words."""

import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.special import logsumexp

import bayesphon as bp
from bayesphon.phonotactics.automaton.partition import expectations
from bayesphon.phonotactics.automaton.states import build
from bayesphon.phonotactics.nonce.violators import Violators
from tests.helpers import EXAMPLES, enumerate_words, small_chart

CHART = small_chart()
PLAIN = ["*[+syl][+syl]", "*p i", "*b#", "*#[-syl][-syl]", "*[+hi][-hi] (tier=V)", "*[-voi][+voi][-voi]", "*[-syl]a"]


def test_a_variable_stands_for_both_of_its_values():
    short = ["*[αvoi][-αvoi] 0.7", "*[alpha hi] [βvoi] [αhi,-βvoi]\t1.2", "*[αhi][-αhi]#,(tier=V),0.4", "*#pa 2"]
    long = ["*[+voi][-voi] 0.7", "*[-voi][+voi] 0.7", "*[+hi][-voi][+hi] 1.2", "*[-hi][-voi][-hi] 1.2"]
    long += ["*[+hi][-hi][+wb] (tier=V) 0.4", "*[-hi][+hi][+wb] (tier=V) 0.4", "*[+wb][-voi][-hi] 2"]
    grammar, spelled_out = (bp.read_grammar(lines, CHART) for lines in (short, long))
    words, counts = enumerate_words(CHART, spelled_out.constraints, 4)
    log_p = -counts @ spelled_out.weights - logsumexp(-counts @ spelled_out.weights)
    counts = np.add.reduceat(counts, [0, 2, 4, 6], axis=1)
    scores = bp.score(grammar, words)
    np.testing.assert_array_equal(scores.tables["violations"].iloc[:, 1:], counts)
    np.testing.assert_allclose(scores.summary()["log_probability"], log_p)
    expected = expectations(build(CHART, grammar.constraints), grammar.weights, np.eye(5)[4])[1]
    np.testing.assert_allclose(expected, np.exp(log_p) @ counts)
    assert bp.read_grammar(grammar.to_text().splitlines(), CHART).constraints == grammar.constraints
    assert grammar.position("*[-αvoi][αvoi]") == 0


@pytest.mark.parametrize("target", [1, 2, 4, 5])
def test_violators_are_counted_exactly_and_drawn_by_their_weights(target):
    grammar = bp.read_grammar(PLAIN, CHART)
    words, counts = enumerate_words(CHART, grammar.constraints, 3)
    violating = counts[:, target] > 0
    weights = np.exp(-0.6 * (counts.sum(axis=1) - 1)) * violating
    violators = Violators(build(CHART, grammar.constraints), target, np.full(len(PLAIN), 0.6), np.ones((3, 4)))
    assert violators.total == pytest.approx(weights.sum())
    rng = np.random.default_rng(0)
    assert sorted(violators.draw(100, rng) @ [16, 4, 1]) == np.flatnonzero(violating).tolist()
    firsts = [violators.draw(2, rng)[0] @ [16, 4, 1] for _ in range(600)]
    assert np.bincount(firsts, minlength=len(words)) / 600 == pytest.approx(weights / weights.sum(), abs=0.06)


@given(st.lists(st.sampled_from(PLAIN), min_size=1, max_size=5, unique=True), st.integers(0, 100))
def test_all_the_pairs_that_exist_are_found(lines, seed):
    grammar = bp.read_grammar(lines, CHART).with_weights(1.0)
    words, counts = enumerate_words(CHART, grammar.constraints, 4)
    real = np.random.default_rng(seed).random(len(words)) < 0.3
    segments = np.array([word.split() for word in words])
    fits = (segments[:, None] != segments).sum(axis=2) == 1
    fits &= (counts[:, None, 1:] == counts[:, 1:]).all(axis=2)
    fits &= np.outer((counts[:, 0] > 0) & ~real, (counts[:, 0] == 0) & ~real)
    most = (maximum_bipartite_matching(sparse.csr_array(fits)) >= 0).sum()
    if not most:
        return
    result = bp.make_stimuli(grammar, lines[0], pairs=200, template="[]" * 4, lexicon=itertools.compress(words, real))
    rows = [words.index(word) for word in result.summary()["word"]]
    assert len(set(rows)) == len(rows) == 2 * most
    assert fits[rows[::2], rows[1::2]].all()
    assert f"only {most} pair" in result.findings()[1]
    assert f"that fit the template: {(counts[:, 0] > 0).sum()}." in result.findings()[1]


def test_pairs_are_clean_new_and_balanced(toy_grammar):
    lexicon = EXAMPLES / "phonotactics/lexicon.txt"
    names = ["*[+nasal][-voice]", "*[-back][+back,-low]", "*[-sonorant]#"]
    table = bp.make_stimuli(toy_grammar, names, pairs=8, lexicon=lexicon).summary()
    scores = bp.score(toy_grammar, table["word"].tolist(), lexicon=lexicon).summary()
    assert scores["violations"].tolist() == table["constraint"].where(table["role"] == "violator", "").tolist()
    assert scores["neighbours"][::2].sum() == scores["neighbours"][1::2].sum() > 0
    assert table["word"].nunique() == 48
    assert not set(table["word"]) & set(bp.read_lexicon(lexicon, toy_grammar.chart).spellings)


def test_what_blocks_pairs_is_named():
    grammar = bp.read_grammar(["*p i\t1", "*[-voi][+hi]#\t1", "*[-syl]\t1"], CHART)
    with pytest.raises(
        bp.InputError, match=r"0 pairs.* fit the template: 1\..* changes the violations of '\*\[-voi\]\[\+hi"
    ):
        bp.make_stimuli(grammar, "*p i", template="[-syl][+syl]")
    with pytest.raises(bp.InputError, match="that fit the template, none violates it"):
        bp.make_stimuli(grammar, "*p i", template="b []")
    assert "other violations, most often of '*[-syl]'" in bp.make_stimuli(grammar, "*p i", pairs=3).findings()[1]


def test_two_segments_change_only_if_one_will_not_do():
    grammar = bp.read_grammar(["*p i\t1", "*b i\t1", "*p a\t1"], CHART)
    result = bp.make_stimuli(grammar, "*p i", pairs=1, template="[-syl][+syl]")
    assert result.summary()["word"].tolist() == ["p i", "b a"]
    assert "differ in two" in result.findings()[1]
