import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

import bayesphon as bp
from bayesphon import limits
from bayesphon.phonotactics.automaton.states import Probe
from bayesphon.phonotactics.induction.proposals import DistantPairs
from bayesphon.phonotactics.induction.shuffles import as_text, shuffled
from benchmarks.lexicons import PATTERNS, local_words, paradigms, spelled
from tests.helpers import SMALL_CHART, small_chart

CHART = small_chart()
WORDS = st.lists(st.lists(st.sampled_from(CHART.segments), min_size=1, max_size=8), min_size=1, max_size=40)


def words_of(text):
    symbols = "".join(np.array([*CHART.segments, "#"])[text.symbols])
    return symbols.split("#")[:-1]


def sequences(words, size, visible="pbia#"):
    padded = ("".join(symbol for symbol in f"#{word}#" if symbol in visible) for word in words)
    return Counter(word[start : start + size] for word in padded for start in range(len(word) - size + 1))


def language(*names, count=3000):
    words = local_words(np.random.default_rng(1), count)
    for name in names:
        words = list(map(PATTERNS[name][0], words))
    return spelled(words)


def found(result):
    table = result.tables.get("tiers")
    return [] if table is None else [set(segments.split()) for segments in table["segments"]]


@pytest.fixture(scope="module")
def harmony():
    return bp.learn(language("vowel harmony past i and e"), max_constraints=30)


@given(WORDS, st.integers(1, 3), st.booleans())
def test_shuffling_keeps_every_local_count_and_every_length(words, window, keep_tier):
    rng = np.random.default_rng(0)
    tiers = [Probe("V", (*(CHART.values[value] for value in ("+hi", "-hi")), CHART.boundary), 1)] * keep_tier
    mixed = words_of(shuffled(as_text(bp.read_lexicon(words, CHART), rng), CHART, window, tiers, 2, rng))
    twice = ["".join(word) for word in words] * 2
    assert sorted(map(len, mixed)) == sorted(map(len, twice))
    assert sequences(mixed, window + 1) == sequences(twice, window + 1)
    assert not keep_tier or sequences(mixed, 2, "ia#") == sequences(twice, 2, "ia#")


def test_shuffling_undoes_a_distant_pattern():
    rng = np.random.default_rng(0)
    text = as_text(bp.read_lexicon({"i p b i": 200, "a p b a": 200}, CHART), rng)
    mixed = Counter(words_of(shuffled(text, CHART, 2, [], 1, rng)))
    assert mixed["ipba"] == mixed["apbi"] == pytest.approx(100, abs=20)


@given(WORDS)
def test_distant_pairs_are_neighbours_on_the_tier_that_no_trigram_spans(words):
    text = as_text(bp.read_lexicon(words, CHART), np.random.default_rng(0))
    expected = np.zeros((3, 3))
    for word in words:
        places = [(place, "ia#".index(symbol)) for place, symbol in enumerate(["#", *word, "#"]) if symbol in "ia#"]
        for (here, first), (there, second) in itertools.pairwise(places):
            expected[first, second] += there - here > 2
    assert DistantPairs(text, CHART, 2).on(np.array([2, 3, 4])).tolist() == expected.tolist()


@pytest.mark.parametrize("name", PATTERNS)
def test_a_distant_pattern_gets_its_own_tier(name):
    assert found(bp.learn(language(name), max_constraints=1)) == [PATTERNS[name][1]]


def test_two_patterns_get_a_tier_each():
    names = ["liquid dissimilation", "sibilant harmony"]
    tiers = found(bp.learn(language(*names), max_constraints=1))
    assert sorted(tiers, key=len) == [PATTERNS[name][1] for name in names]


@pytest.mark.parametrize("make", [local_words, paradigms])
@pytest.mark.parametrize("seed", range(3))
def test_local_patterns_get_no_tier_even_where_words_share_stems(make, seed):
    result = bp.learn(spelled(make(np.random.default_rng(seed), 5000)), max_constraints=1)
    assert not found(result)
    assert any(sentence.startswith("No tier was found") for sentence in result.findings())


def test_a_tiny_alphabet_whose_every_pair_is_disturbed_still_shows_its_tier():
    truth = bp.read_grammar(["*[+hi][-hi] (tier=V) 4", "*[-hi][+hi] (tier=V) 4"], CHART)
    words = bp.generate(truth, 5000, length=[5, 6, 7]).summary()["word"].tolist()
    assert found(bp.learn(words, bp.read_features(SMALL_CHART), max_constraints=1)) == [{"i", "a"}]


def test_harmony_reaches_across_transparent_vowels_and_is_saved(harmony, tmp_path):
    words = ["t a n i k e l o", "t a n i k e l ø"]
    penalties = bp.score(harmony, words).summary()["penalty"]
    assert penalties[1] > penalties[0] + 5
    assert harmony.texts["tiers.txt"].endswith("Except: i e\n")
    assert "skips the transparent i e" in harmony.findings()[1]
    assert bp.score(bp.load(bp.save(harmony, tmp_path / "out")), words).summary()["penalty"].equals(penalties)


def test_a_tiers_gain_is_what_the_fit_loses_without_it(harmony):
    grammar, words = harmony.grammar, language("vowel harmony past i and e")
    local = bp.read_grammar([str(one) for one in grammar.constraints if one.tier == "default"], grammar.chart)
    whole, without = (bp.weigh(one, words, bp.normal(0, 3), method="map").facts for one in (grammar, local))
    assert harmony.tables["tiers"]["gain"][0] == pytest.approx(
        whole["log_likelihood"] - without["log_likelihood"], abs=1
    )


def test_a_resumed_run_keeps_its_tiers_and_the_order_of_lines_is_no_matter(harmony, tmp_path):
    words = language("vowel harmony past i and e")
    bp.learn(words, max_constraints=12, checkpoint=tmp_path / "state")
    resumed = bp.learn(words[::-1], max_constraints=30, checkpoint=tmp_path / "state", resume=True)
    assert resumed.texts == harmony.texts
    assert resumed.tables["history"].equals(harmony.tables["history"])


def test_tiers_are_sought_only_if_none_is_given_unless_that_is_overridden():
    words = language("liquid dissimilation")
    rows = bp.make_chart(words).texts["features.txt"].split("\n")
    given = bp.read_features(rows, ["V +syllabic : back Grams: 2"])
    assert len(found(bp.learn(words, given, max_constraints=1))) == 1
    assert found(bp.learn(words, given, learn_tiers=True, max_constraints=1))[1] == {"l", "r"}
    assert not found(bp.learn(words, learn_tiers=False, max_constraints=1))


def test_a_tier_that_the_automaton_has_no_room_for_is_left_out_and_named(monkeypatch):
    monkeypatch.setattr(limits, "QUICK_MOVES", 100)
    result = bp.learn(language("liquid dissimilation", "sibilant harmony"), max_constraints=20)
    assert result.tables["tiers"]["limit"].tolist() == ["", "no room"]
    assert len(result.grammar.chart.tiers) == 2
    assert "left out, since with it the automaton would pass its limit" in result.findings()[2]


def test_learning_goes_on_past_a_given_tier_that_fills_the_automaton(monkeypatch):
    words = language("vowel harmony past i and e", "sibilant harmony")
    rows = bp.make_chart(words).texts["features.txt"].split("\n")
    chart = bp.read_features(rows, ["V +syllabic : all Grams: 3 Except: i e", "S +strident : all Grams: 3"])
    monkeypatch.setattr(limits, "LEARNING_MOVES", 2000)
    result = bp.learn(words, chart, max_constraints=30)
    assert len(result.grammar) == 30
    assert "full" in result.tables["tiers"]["limit"].tolist()
    assert "Learning went on without adding to it" in " ".join(result.findings())


def test_only_a_tiers_own_segments_can_be_left_out():
    with pytest.raises(bp.InputError, match="line 1: 'p' cannot be left out"):
        bp.read_features(SMALL_CHART, ["V +syl : hi  Except: p"])


@pytest.mark.parametrize(
    ("lexicon", "features", "segments"),
    [
        ("finnish/lexicon.txt", "finnish/features.csv", "a o u ae oe y"),
        ("turkish/LearningData.txt", "turkish/Features.txt", "a e o ø u y i ɯ a: e: o: ø: u: y: i: ɯ:"),
        ("shona_gg/LearningData.txt", "shona_gg/Features.txt", "a e i o u"),
    ],
)
def test_real_harmonies_get_their_vowel_tiers(shared, lexicon, features, segments):
    folder = shared / "languages"
    result = bp.learn(folder / lexicon, bp.read_features(folder / features), max_constraints=1)
    assert found(result)[0] == set(segments.split())


def test_quechuas_illegal_words_are_told_from_legal_ones(shared):
    folder = shared / "languages/quechua"
    result = bp.learn(folder / "LearningData.txt", bp.read_features(folder / "Features.txt"), max_constraints=100)
    assert result.tables["tiers"]["class"][0] == "[-sonorant,-continuant]"
    table = bp.evaluate(result, folder / "TestingData.txt", folder / "LearningData.txt").summary()
    assert table.loc[0, ["auc_illegal-aspirate", "auc_illegal-ejective"]].min() >= 0.98
