import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import read_words

RUNS = {
    "ucla/onsets": ("EnglishFeatures.txt", None, "EnglishLearningData.txt"),
    "ucla/shona": ("Features.txt", "Projections.txt", "LearningData.txt"),
    "ucla/stress": ("StressFeatures.txt", "StressProjections.txt", "StressLearningData.txt"),
    "hayes_white": ("features.txt", None, "lexicon.txt"),
}


def grammar_of(shared, run):
    features, tiers, _ = RUNS[run]
    chart = bp.read_features(shared / run / features, tiers and shared / run / tiers)
    return bp.read_grammar(shared / run / "grammar.txt", chart)


def test_every_row_of_the_learners_own_test_results(shared):
    total = 0
    for run in list(RUNS)[:3]:
        grammar, text = grammar_of(shared, run), (shared / run / "blickTestResults.txt").read_text()
        rows = [line.split("\t") for line in text.splitlines()[3:] if line.strip()]
        words, theirs = [row[0] for row in rows], np.array([row[1 : 2 + len(grammar)] for row in rows], float)
        counts = violations(grammar.constraints, read_words(words, grammar.chart)).toarray()
        assert np.array_equal(counts, theirs[:, 1:])
        gaps = np.abs(bp.score(grammar, words).summary()["penalty"] - theirs[:, 0])
        assert (gaps <= 0.0005 * (counts.sum(axis=1) + 1) + 1e-9).all()
        total += len(rows)
    assert total == 4838


def test_natural_classes_are_the_learners_and_no_longer(shared):
    chart = grammar_of(shared, "ucla/onsets").chart
    lines = [
        line.split("\t")
        for line in (shared / "ucla/onsets/NatClassesFile.txt").read_text().splitlines()
        if "\t" in line
    ]
    theirs = {frozenset(members.split(",")): name.count(",") for name, members in lines}
    ours = {frozenset(members): name.count(",") for name, members in chart.natural_classes().items()}
    assert len(ours) == 97
    assert ours.keys() == theirs.keys()
    assert all(ours[members] <= theirs[members] for members in ours)
    assert len(grammar_of(shared, "hayes_white").chart.natural_classes()) == 617


@pytest.mark.parametrize("run", RUNS)
def test_reweighting(shared, run):
    grammar, exact = grammar_of(shared, run), shared / run / "exact_weights.csv"
    table = bp.weigh(grammar, shared / run / RUNS[run][2], method="map").summary()
    np.testing.assert_allclose(
        table["weight"], pd.read_csv(exact)["weight"] if exact.exists() else grammar.weights, atol=0.005
    )
    free = table[table["weight"] > 0]
    np.testing.assert_allclose(free["expected"] - free["observed"], free["weight"], atol=1e-3)
