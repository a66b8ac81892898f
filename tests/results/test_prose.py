"""Sentences have no "1 words", no probability rounded to 0 or 1, and no parameter's label."""

import re
from dataclasses import replace

import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.results.prose import p_value, parameters_in_words
from tests.helpers import EXAMPLES, FORMAT_2

LEXICON = EXAMPLES / "phonotactics/lexicon.txt"
SLIPS = re.compile(
    r"(?<![\d.,])1 (?:[\w-]+ )?(?:words|constraints|classes|have|were|violate|ones)\b"
    r"|\b[01]\.000\b|\b(?:0|100)%|weight\["
)


def slips(result):
    return SLIPS.findall(" ".join(result.findings()))


@pytest.mark.parametrize(("p", "text"), [(0.0, "p below 0.001"), (0.0456, "p = 0.046"), (0.9996, "p above 0.999")])
def test_a_p_value_is_never_0_or_1(p, text):
    assert p_value(p) == text


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        (["weight[*[+nasal]]", "weight[Max]"], "the weights of '*[+nasal]', 'Max'"),
        (["weight[Max]", "slope[age: Max]"], "the weight of 'Max' and the slope of 'age: Max'"),
        (["_weight_0[1]", "_weight_1[0]"], "some weights"),
        (["bias", "scale[onset]"], "'bias' and 'scale' for 'onset'"),
    ],
)
def test_parameters_are_named_in_words(labels, text):
    assert parameters_in_words(labels) == text


def test_one_of_anything_is_singular(toy_grammar):
    forms = {"input": ["bad"], "output": ["bad"]}
    results = [
        bp.make_chart(["pata"]),
        bp.make_tableaux(forms, {"Ident": "Ident(voice)"}, changes=["d > t / _ #"]),
        bp.score(toy_grammar, ["l a m p o"]),
        bp.score(toy_grammar, ["l a m p o", "l a m b o"]),
        bp.learn(LEXICON, toy_grammar.chart, max_constraints=1, max_size=2),
    ]
    assert [slips(result) for result in results] == [[]] * len(results)


def test_a_perfect_auc_is_not_shown_as_rounded(toy_grammar):
    words = {"word": ["l a m b o", "l a m p o"], "label": ["legal", "illegal"]}
    result = bp.evaluate(toy_grammar, words, LEXICON)
    assert "against all others is 1 (" in repr(result)
    assert slips(result) == []


def test_a_plan_is_never_certain():
    table = pd.DataFrame({"participants": [1], "picked": [1.0], "strong": [0.0]})
    assert slips(replace(bp.load(FORMAT_2 / "plan"), tables={"plan": table})) == []


def test_one_unit_is_too_few_to_cross_validate():
    tableau = {"input": ["x", "x"], "output": ["a", "b"], "frequency": [3, 1], "A": [0, 1]}
    with pytest.raises(bp.InputError, match="only 1 tableau unit,"):
        bp.cross_validate(tableau, unit="tableau")
