"""Lexicons, charts and grammars as people really keep them, in files and in Python."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.phonotactics.read.charts import chart_texts
from bayesphon.phonotactics.violations import violations
from tests.helpers import enumerate_words, small_chart

CHART = small_chart()


@pytest.mark.parametrize(
    "source",
    [
        *([f"word,{header}", "p a,1200", "b a,2"] for header in ("token_freq", "n", "Freq.", "Tokens", "type count")),
        ["id,word,length,freq,notes", '1,p a,2,"1,200",', "2,b a,2,2,rare"],
        ["pa\tp a\t1200", "ba\tb a\t2"],
        ["word,IPA,count", "pah,p a,1200", "bah,b a,2"],
        ["p.a\t1200", "b.a\t2"],
        {"p a": 1200, "b a": 2.0},
        Counter({("p", "a"): 1200, ("b", "a"): 2}),
        {"word": ["p a", "b a"], "count": [1200, 2]},
        pd.Series({"p a": 1200, "b a": 2}),
        pd.Series(["p a"] * 1200 + ["b a"] * 2).value_counts(),
        pd.Series(["p a"] * 1200 + ["b a"] * 2, name="anything"),
        [["p", "a"]] * 1200 + [("b", "a")] * 2,
        [("p a", 1200), (["b", "a"], 2)],
        [{"word": "p a", "count": 1200}, {"word": "b a", "count": 2}],
        pd.DataFrame({"word": [["p", "a"], ["b", "a"]], "n": [1200, 2]}),
        pd.DataFrame([["p a", 1200], ["b a", 2]]),
    ],
)
def test_counts_are_found(source):
    read = bp.read_lexicon(source, CHART)
    assert dict(zip(read.spellings, read.counts, strict=True)) == {"p a": 1200, "b a": 2}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["word,celex", "p a,500", "b a,2"], "line 2, column 2.*'celex' could be one"),
        (["word,log_freq", "p a,2.7", "b a,0.3"], "'log_freq' could be one"),
        (["p a\t500", "b a\tNaN"], "line 2, column 2.*missing"),
        (pd.DataFrame({"word": ["p a", "b a"], "count": [500, np.nan]}), "row 3, column 2.*missing"),
        ({"p a": 500, "b a": np.nan}, "missing"),
        (["p a,1,200", "b a,2"], "line 1, column 3.*thousands"),
        (["p a;1,200", "b a;2"], "line 1, column 2.*thousands"),
        (["500\tp a", "2\tb a"], "could be counts"),
        (["p a 500"], "If that is a count"),
        ([1, 2], "'1'.*not a segment"),
        (7, "cannot be read"),
        (["p x", "b y", "x a"], r"(?s)2 segments.*line 1: in 'p x', and in 1 more word, 'x'.*line 2: in 'b y', 'y'"),
    ],
)
def test_doubtful_lexicons(source, message):
    with pytest.raises(bp.InputError, match=message):
        bp.read_lexicon(source, CHART)


def test_relative_frequencies_give_no_intervals():
    with pytest.raises(bp.InputError, match="are proportions"):
        bp.weigh(bp.read_grammar(["*[-voi]"], CHART), {"p a": 0.8, "b a": 0.2})


def test_test_words_keep_their_spelling():
    table = bp.score(bp.read_grammar({"*[-voi]": 2}, CHART), ["pah\tp a\tgood", "bah\tb a\tbad"]).summary()
    assert table[["word", "penalty", "spelling", "annotation"]].iloc[0].tolist() == ["p a", 2, "pah", "good"]


@pytest.mark.parametrize(
    "rows",
    [
        ["syl\tvoi\tlat", "a\t+\t+\t", "p\t-\t-\t"],
        ["syl\tvoi\tlat", "a\t+\t+", "p\t-\t-"],
        ["f\tvoi\tlat", "a\t+\t+\t0", "p\t-\t-\t0"],
        ["segment\tsyl\tvoi", "a\t+\t+\t", "p\t-\t-\t"],
        ["voi,syl,", "+,+,a", "-,-,p"],
        ["X,Laut,syl,voi", "1,a,+,+", "2,p,-,-"],
    ],
)
def test_features_keep_their_names_without_a_corner(rows):
    chart = bp.read_features(rows)
    assert chart.symbols(chart.values["-voi"]) == ["p"]
    assert chart.symbols(chart.values["+voi"]) == ["a"]


def test_a_header_that_may_lack_its_corner_is_refused():
    with pytest.raises(bp.InputError, match=r"line 1.*'f' could head the labels"):
        bp.read_features(["f\tg\th", "a\t+\t+\t", "p\t-\t-\t"])


@pytest.mark.parametrize("header", ["projection", "Ebene"])
def test_a_column_of_tiers_is_found(header):
    grammar = bp.read_grammar([f"constraint,{header},weight", "*[+hi][-hi],V,2"], CHART)
    assert grammar.names == ["*[+hi][-hi] (tier=V)"]


def test_empty_brackets_match_anything_and_probabilities_still_add_up():
    grammar = bp.read_grammar(["*[][+hi][] 1", "*[+wb][][+wb] (tier=V) 2", "*[-voi][] 0.5", "*[] (tier=V) 0.3"], CHART)
    words, counts = enumerate_words(CHART, grammar.constraints, 3)
    table = bp.score(grammar, words).summary()
    assert counts[words.index("i p i")].tolist() == [2, 0, 1, 4]
    np.testing.assert_allclose(table["penalty"], counts @ grammar.weights)
    assert np.exp(table["log_probability"]).sum() == pytest.approx(1)


def test_a_tiers_least_length_is_kept_and_obeyed():
    features = chart_texts(CHART)["features.txt"].split("\n")
    chart = bp.read_features(features, ["default\tany\tall\t2\t2"])
    assert bp.read_features(features, chart_texts(chart)["tiers.txt"].split("\n")).tiers == chart.tiers
    learned = bp.learn({"b a b a": 200, "b i b": 100}, chart, max_constraints=3).grammar
    assert {len(constraint.sets) for constraint in learned.constraints} == {2}


def test_gouskova_and_gallaghers_grammar_matches_as_its_regular_expressions_do(shared):
    folder = shared / "languages/shona_gg"
    chart = bp.read_features(folder / "Features.txt", folder / "projections.txt")
    grammar = bp.read_grammar(folder / "grammar.txt", chart)
    words = bp.read_lexicon(folder / "LearningData.txt", chart)
    letter = {symbol: chr(0x100 + i) for i, symbol in enumerate([*chart.segments, "<#", "#>"])}
    spelled = ["".join(letter[symbol] for symbol in f"<# {word} #>".split()) for word in words.spellings]
    expected = []
    for regexp in pd.read_csv(folder / "grammar.txt", sep="\t")["regexp"]:
        pattern = re.compile("(?={})".format(re.sub(r"[^()|*]+", lambda symbol: letter[symbol[0]], regexp)))
        expected.append([len(pattern.findall(word)) for word in spelled])
    assert violations(grammar.constraints, words).toarray().T.tolist() == expected


def test_syllabify_names_every_unknown_segment():
    with pytest.raises(bp.InputError, match=r"(?s)'n'.*--codas.*'ɑ'.*look-alike 'a'"):
        bp.syllabify(["t a n", "t ɑ"], onsets=["t"], vowels="a")
    with pytest.raises(bp.InputError, match=r"(?s)'Q'.*'XX'"):
        bp.syllabify([["K", "AE1", "Q"], ["XX", "IY1"]])
