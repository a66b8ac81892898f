import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon import english
from experiments.hayes_white2013 import analysis
from models import hayes_white2013 as paper

CHART, ITEMS = english.chart(), paper.items()
TESTED = bp.read_grammar(paper.constraints()[["constraint", "weight"]], CHART)


def test_each_violator_violates_its_constraint_once_and_its_control_does_not():
    for row in paper.constraints().itertuples():
        words = ITEMS[ITEMS["target"] == row.label]
        counts = analysis.penalties(bp.read_grammar([f"{row.constraint} 1"], CHART), words)
        assert counts.tolist() == [1, 0, 1, 0], row.label
        assert words["status"].tolist() == ["violating", "control"] * 2


def test_appendix_a_gives_the_papers_own_summaries():
    np.testing.assert_allclose([row[1] for row in analysis.figure1(ITEMS)], [5.00, 3.67, 4.60, 4.40], atol=0.005)
    np.testing.assert_allclose(paper.constraints().groupby("naturalness")["weight"].mean(), [3.79, 3.96], atol=0.005)
    curve = analysis.hobbling_curve(TESTED, ITEMS)
    assert curve["factor"][curve["r"].idxmax()] == pytest.approx(0.33, abs=0.03)


def test_the_item_means_are_those_of_the_published_trials(shared):
    theirs = pd.read_csv(shared / "hayes_white/item_ratings.csv").merge(ITEMS, on="item")
    assert len(theirs) >= 77  # three words are spelled differently there
    np.testing.assert_allclose(theirs["rating_x"], theirs["rating_y"], atol=0.011)


def test_the_seeds_are_distinct_and_the_tested_grammar_has_all_ten():
    assert len(bp.read_grammar([*TESTED.names, *paper.NATURAL_SEEDS], CHART)) == 46
    share = analysis.unnatural_share(TESTED, ITEMS)
    assert (share["learned_exactly"], share["learned_in_effect"]) == (10, 10)


def test_the_costs_for_learning():
    mixed, plain = (
        TESTED.constraints[TESTED.position(text)]
        for text in ("*[+diphthong][+continuant,-anterior]", "*[-voice,-sonorant][+voice]")
    )
    assert paper.consonant_vowel_cost(mixed) > paper.consonant_vowel_cost(plain) == 0
    assert paper.feature_cost(mixed) == pytest.approx(3 * np.log(2), abs=0.01)
