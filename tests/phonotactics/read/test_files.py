import pytest

import bayesphon as bp
from bayesphon import english
from bayesphon.phonotactics.read.charts import chart_texts
from tests.helpers import small_chart

CHART = small_chart()


@pytest.mark.parametrize(
    "rows",
    [
        ["segment,syl,hi,voi", "p,−,,−", "b,-,,+", "i,+,+,+", "a,+,-,+"],
        ["   syl\thi  voi word_boundary", "p\t-\t0 -  0", "b - 0 + 0", "i\t+\t+\t+   0", "a + - + 0", "# 0 0 0 +"],
        [
            "\tsyl\thi\tvoi\twb",
            "<#\t0\t0\t0\t+",
            "p\t-\t0\t-\t-",
            "b\t-\t0\t+",
            "i\t+\t+\t+",
            "a\t+\t-\t+",
            "#>\t\t\t\t+",
        ],
    ],
)
@pytest.mark.parametrize("tier", ["V +syl : hi, word_boundary  Grams: 3", "V\t+syl\thi,wb\t3"])
def test_forms_of_one_chart(rows, tier):
    assert chart_texts(bp.read_features(rows, [tier])) == chart_texts(CHART)


def test_a_chart_and_a_grammar_survive_being_written():
    chart = bp.read_features(*(text.split("\n") for text in chart_texts(CHART).values()))
    grammar = bp.read_grammar(["[^+hi] [-voi]", "*[+hi][-hi]\t(tier=V)\t1,5"], chart)
    assert chart.tiers == CHART.tiers
    assert grammar.to_text() == "*[^+hi][-voi]\t(tier=default)\n*[+hi][-hi]\t(tier=V)\t1.500000\n"
    assert bp.read_grammar(grammar.to_text().split("\n"), chart).constraints == grammar.constraints


def test_constraints_are_the_same_when_they_denote_the_same_segments():
    grammar = bp.read_grammar(["*[+hi][-syl]", "*[+hi] (tier=V)"], CHART)
    assert grammar.position("[+SYL, +hi][^+syl]") == 0
    assert grammar.position("*[^-hi] (tier=V)") == grammar.position("*[+hi]") == 1
    assert grammar.position("*[-hi]") is None


@pytest.mark.parametrize(
    "lines",
    [["p a\t2", "b i", "p  a"], ["p a,3", "b i,1", "a,0"], ["Word;Count", "p a;3", "b i;1"], ["p a"] * 3 + ["b i"]],
)
def test_forms_of_one_lexicon(lines):
    assert bp.read_lexicon(lines, CHART).observations() == bp.read_lexicon(["b i", "p a\t3"], CHART).observations()


def test_annotations_pass_through_in_order():
    table = bp.score(bp.read_grammar(["*[-voi] 2"], CHART), ["p a p\tbad\t=1", "b a\tgood", "p a p"]).summary()
    assert table["penalty"].tolist() == [4, 0, 4]
    assert table.loc[0, ["violations", "annotation", "annotation_2"]].tolist() == ["*[-voi] ×2", "bad", "=1"]


def test_segments_that_the_chart_cannot_tell_apart_are_named():
    chart = bp.read_features(["\tf", "p\t+", "t\t+", "a\t-"])
    assert "p = t" in repr(bp.score(bp.read_grammar(["*[+f] 1"], chart), ["p a"]))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["*[+syl]", "*[+high]"], "line 2: 'high' is not a feature.*Did you mean 'hi'"),
        (["*[+hi,-syl]"], "line 1.*class is empty"),
        (["*[-syl] (tier=V)"], "on the tier 'V'.*empty"),
        (["*[+hi] (tier=Vowel)"], "line 1: the tier 'Vowel' is not defined"),
        (["*[+hi]", "*[+syl,+hi]"], "line 2.*same segments as.*line 1"),
        (["*[+hi] heavy"], "not a weight"),
        (["*[+hi"], "not a constraint"),
        (["*[hi]"], "has no value"),
    ],
)
def test_bad_grammars(lines, message):
    with pytest.raises(bp.InputError, match=message):
        bp.read_grammar(lines, CHART)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["p a", "", "b ɑ"], r"line 3: in 'b ɑ', 'ɑ' \(U\+0251\).*look-alike 'a' \(U\+0061\)"),
        (["pa"], "Put spaces"),
        (["p a\t-1"], "negative"),
        (["p " * 101], "past the limit of 100"),
    ],
)
def test_bad_lexicons(lines, message):
    with pytest.raises(bp.InputError, match=message):
        bp.read_lexicon(lines, CHART)


def test_syllabification_by_maximal_onset():
    words = ["ih0 k s t r iy1 m", "AE1 K M IY0", "l b ih k", "S IH1 NG ER0"]
    assert bp.syllabify(words).summary()["word"].tolist() == [
        "IH0 KCoda S T R IY1 MCoda",
        "AE1 KCoda M IY0",
        "L B IH1 KCoda",
        "S IH1 NGCoda ER0",
    ]
    other = bp.syllabify(["a n t r a s"], onsets=["t", "r", "t r"], vowels=["a"], codas=["n", "s"])
    assert other.summary()["word"][0] == "a nCoda t r a sCoda"
    with pytest.raises(bp.InputError, match=r"line 1.*needs its stress"):
        bp.syllabify(["B AH N AE N AH"])


def test_the_english_lexicon_leaves_out_complex_words():
    table = english.lexicon().set_index("spelling")
    kinds = table["kind"][["cat", "moss", "string", "cats", "baked", "stopping", "tried", "unkind", "windmill", "bbc"]]
    assert kinds.tolist() == ["simple"] * 3 + ["affixed"] * 5 + ["compound", "letters"]
    assert len(bp.read_lexicon(table["word"].tolist(), english.chart())) > 80_000
    assert not english.chart().twins
