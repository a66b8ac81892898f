import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesphon as bp
from bayesphon.phonotactics.automaton.partition import expectations, forward, log_normaliser, log_partitions
from bayesphon.phonotactics.automaton.states import Probe, build
from bayesphon.phonotactics.induction.expected import labelled_grams, remembered_grams
from bayesphon.phonotactics.induction.spaces import tier_kinds
from tests.helpers import SMALL_CHART, enumerate_words

CHART = bp.read_features(SMALL_CHART, ["V +syl : hi, word_boundary Grams: 3", "W +voi : all  Except: i"])
BY_LENGTH = np.array([0.0, 2, 0, 3, 1.5])


@st.composite
def grammars(draw, heaviest=3.0):
    lines = {}
    for tier in draw(st.lists(st.sampled_from(["default", "default", "V", "W"]), min_size=1, max_size=6)):
        classes = [*CHART.natural_classes(tier, complements=True), "[^+hi]", "[]"]
        line = f"*{''.join(draw(st.lists(st.sampled_from(classes), min_size=1, max_size=4)))} (tier={tier})"
        lines[bp.read_grammar([line], CHART).constraints] = f"{line} {draw(st.floats(-1, heaviest)):.3f}"
    return bp.read_grammar(list(lines.values()), CHART)


@settings(max_examples=60)
@given(grammars() | grammars(heaviest=50))
def test_partitions_expectations_and_scores_agree_with_enumeration(grammar):
    automaton, expected = build(CHART, grammar.constraints), 0
    for length in range(1, 5):
        words, counts = enumerate_words(CHART, grammar.constraints, length)
        harmony = -counts @ grammar.weights
        expected += BY_LENGTH[length] * softmax(harmony) @ counts
        assert log_partitions(automaton, grammar.weights, 4)[length] == pytest.approx(logsumexp(harmony), abs=1e-9)
    np.testing.assert_allclose(expectations(automaton, grammar.weights, BY_LENGTH)[1], expected, atol=1e-9)
    np.testing.assert_allclose(
        bp.score(grammar, words).summary()["log_probability"], harmony - logsumexp(harmony), atol=1e-9
    )


@settings(max_examples=4)
@given(grammars())
def test_jax_gives_what_numpy_gives(grammar):
    automaton = build(CHART, grammar.constraints)
    total, expected = expectations(automaton, grammar.weights, BY_LENGTH)
    with jax.enable_x64(True):
        value, gradient = jax.jit(jax.value_and_grad(log_normaliser, 1))(
            automaton.for_jax(), grammar.weights, BY_LENGTH
        )
    np.testing.assert_allclose([value, *np.asarray(gradient)], [total, *-expected], atol=1e-9)


@settings(max_examples=10)
@given(grammars(heaviest=1.0))
def test_random_words_have_their_exact_probabilities(grammar):
    drawn = bp.generate(grammar, 20_000, length=[2, 3]).summary()["word"].value_counts()
    for length in (2, 3):
        words, counts = enumerate_words(CHART, grammar.constraints, length)
        seen = drawn.reindex(words, fill_value=0)
        assert stats.chisquare(seen, seen.sum() * softmax(-counts @ grammar.weights)).pvalue > 1e-4


@settings(max_examples=30)
@given(grammars(), st.sampled_from(["default", "V", "W"]), st.integers(1, 4))
def test_expected_sequences_agree_with_enumeration_by_either_way(grammar, tier, longest):
    kinds = tier_kinds(CHART, tier, list(CHART.classes(tier, False)))
    probe = Probe(tier, kinds, longest - 1)
    automaton = build(CHART, grammar.constraints)
    ways = [
        remembered_grams(CHART, grammar.constraints, grammar.weights, BY_LENGTH, [probe])[tier],
        labelled_grams(CHART, automaton, forward(automaton, grammar.weights, len(BY_LENGTH)), BY_LENGTH, probe),
    ]
    kind_of = {symbol: number for number, kind in enumerate(kinds) for symbol in CHART.symbols(kind)}
    expected = [np.zeros([len(kinds)] * size) for size in range(1, longest + 1)]
    for length in np.flatnonzero(BY_LENGTH):
        words, counts = enumerate_words(CHART, grammar.constraints, length)
        for word, chance in zip(words, softmax(-counts @ grammar.weights), strict=True):
            seen = [kind_of[symbol] for symbol in ("#", *word.split(), "#") if symbol in kind_of]
            for size, table in enumerate(expected, 1):
                for start in range(len(seen) - size + 1):
                    table[tuple(seen[start : start + size])] += chance * BY_LENGTH[length]
    for way in ways:
        for ours, theirs in zip(way, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_long_words_under_heavy_weights_stay_finite():
    grammar = bp.read_grammar(["*[+syl] 50", "*[-syl] 50", "*[-word_boundary][-word_boundary] 50"], CHART)
    table = bp.score(grammar, [" ".join("pa" * 20)]).summary()
    assert table["penalty"][0] == 79 * 50
    assert table["log_probability"][0] == pytest.approx(-40 * np.log(4))


def test_an_automaton_past_the_limit_names_its_tiers():
    names = [f"f{i}" for i in range(7)]
    rows = [f"s{n}\t" + "\t".join("+-"[n >> i & 1] for i in range(7)) for n in range(128)]
    chart = bp.read_features(["\t" + "\t".join(names), *rows], [f"T{i} +f{i} : all" for i in range(3)])
    lines = [f"*[+f{j}][-word_boundary][+f{j}] (tier=T{i}) 1" for i in range(3) for j in range(3, 7)]
    with pytest.raises(bp.InputError, match="tiers responsible are 'T0', 'T1', 'T2'"):
        bp.score(bp.read_grammar(lines, chart), ["s1"])
