from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from bayesphon import limits
from bayesphon.phonotactics.baselines import count_neighbours, kneser_ney
from bayesphon.phonotactics.words import read_words
from tests.helpers import EXAMPLES, count_violations, enumerate_words, small_chart

CHART = small_chart()
LEXICON = EXAMPLES / "phonotactics/lexicon.txt"
WORDS = st.lists(st.text("pbia", min_size=1, max_size=5), min_size=1, max_size=30)


def edit_distance(first, second):
    if not first or not second:
        return len(first + second)
    changed = edit_distance(first[1:], second[1:]) + (first[0] != second[0])
    return min(changed, edit_distance(first[1:], second) + 1, edit_distance(first, second[1:]) + 1)


def naive_kneser_ney(words, order):
    """P(symbol | context), from the definition. < stands before a word, and > after it."""
    tables = {order: Counter(f"<<{word}>"[i + 3 - order : i + 3] for word in words for i in range(len(word) + 1))}
    for size in range(order - 1, 0, -1):
        tables[size] = Counter()
        for gram, count in tables[size + 1].items():
            tables[size][gram[1:]] += count if gram.startswith("<<") else 1

    @cache
    def chance(context, symbol):
        lower = chance(context[1:], symbol) if context else 1 / 5
        table = tables[len(context) + 1]
        once, twice = (list(table.values()).count(times) for times in (1, 2))
        discount = once / (once + 2 * twice) if once and twice else 0.75
        after = {gram[-1]: count for gram, count in table.items() if gram[:-1] == context}
        total = sum(after.values())
        return (max(after.get(symbol, 0) - discount, 0) + discount * len(after) * lower) / total if total else lower

    return chance


@pytest.fixture(scope="module")
def judged(toy_grammar):
    """Nonce words whose ratings and labels follow the grammar, with noise and ties."""
    rng = np.random.default_rng(0)
    words = sorted({" ".join(rng.choice(toy_grammar.chart.segments, 3)) for _ in range(80)})
    penalty = bp.score(toy_grammar, words).summary()["penalty"]
    rating = np.round(rng.normal(-penalty, 2))
    label = np.where(rating > np.median(rating), "legal", rng.choice(["odd", "bad"], len(words)))
    return pd.DataFrame({"word": words, "Rating": rating, "label": label, "penalty": penalty})


@given(WORDS, WORDS)
def test_neighbours_are_the_words_one_edit_away(words, lexicon):
    ours = count_neighbours(read_words(list(map(list, words)), CHART), bp.read_lexicon(list(map(list, lexicon)), CHART))
    assert ours.tolist() == [sum(edit_distance(word, other) == 1 for other in set(lexicon)) for word in words]


@given(WORDS, st.integers(1, 3), st.integers(1, 4))
def test_ngrams_follow_the_definition_and_are_normalised_for_each_length(lexicon, order, length):
    chance = naive_kneser_ney(lexicon, order)
    words = enumerate_words(CHART, [], length)[0]
    padded = [f"<<{word.replace(' ', '')}>" for word in words]
    joint = [sum(np.log(chance(word[i + 1 - order : i], word[i])) for i in range(2, len(word))) for word in padded]
    model = kneser_ney(bp.read_lexicon(list(map(list, lexicon)), CHART), order)
    np.testing.assert_allclose(model.log_probabilities(read_words(words, CHART)), joint - logsumexp(joint), atol=1e-9)


def test_the_figures_and_their_intervals_agree_with_scipy(toy_grammar, judged):
    row = bp.evaluate(toy_grammar, judged, LEXICON).summary().set_index("model").loc["grammar"]
    goodness, legal = -judged["penalty"].round(9).to_numpy(), judged["label"] == "legal"
    assert row["nats"] == pytest.approx(-bp.score(toy_grammar, judged).summary()["log_probability"].mean())
    assert row["spearman"] == pytest.approx(stats.spearmanr(goodness, judged["Rating"])[0])
    for name, others in (("auc", ~legal), ("auc_odd", judged["label"] == "odd")):
        wins = stats.mannwhitneyu(goodness[legal], goodness[others]).statistic
        assert row[name] == pytest.approx(wins / legal.sum() / others.sum())
    interval = stats.bootstrap(
        (goodness, judged["Rating"]),
        lambda first, second: stats.spearmanr(first, second)[0],
        paired=True,
        method="percentile",
        n_resamples=1000,
        random_state=np.random.default_rng(0),
    ).confidence_interval
    assert [row["spearman_low"], row["spearman_high"]] == pytest.approx(interval, abs=0.03)


def test_trials_of_one_word_count_once_and_a_file_needs_no_header(toy_grammar, judged):
    clean = bp.evaluate(toy_grammar, judged, LEXICON).summary()
    trials = pd.concat([judged.assign(Rating=judged["Rating"] + shift) for shift in (-1, 1, np.nan)])
    pd.testing.assert_frame_equal(bp.evaluate(toy_grammar, trials, LEXICON).summary(), clean)
    lines = [f"{row.word}\t{row.Rating / 4}\t{row.label}" for row in judged.itertuples()]
    pd.testing.assert_frame_equal(bp.evaluate(toy_grammar, lines, LEXICON).summary(), clean)


def test_ratings_that_follow_nothing_show_no_correlation(toy_grammar, judged):
    noise = np.random.default_rng(0).normal(size=(10, len(judged)))
    rows = [bp.evaluate(toy_grammar, judged[["word"]].assign(rating=one), LEXICON).summary().iloc[0] for one in noise]
    assert sum(row["spearman_low"] < 0 < row["spearman_high"] for row in rows) >= 9


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["word,rating", "p a,1", "t a,high", "k a,2"], "line 3.*'high' is not a number"),
        (["word,rating", "p a,1", "t a,1", "k a,1"], "ratings differ"),
        (["word,label", "p a,x", "t a,y"], "which of the labels 'x', 'y'.*--legal"),
        (["word,label", "p a,legal", "p a,illegal"], "'p a' is both"),
    ],
)
def test_judgements_that_cannot_be_used_are_named(toy_grammar, lines, message):
    with pytest.raises(bp.InputError, match=message):
        bp.evaluate(toy_grammar, lines, LEXICON)


def test_held_out_words_are_not_learned_from(toy_grammar):
    learned = bp.learn(LEXICON, toy_grammar.chart, holdout=0.2, seed=1)
    held = learned.tables["heldout"]["word"].tolist()
    rest = [word for word in bp.read_lexicon(LEXICON, toy_grammar.chart).spellings if word not in held]
    assert (len(held), len(rest)) == (120, 480)
    assert learned.grammar.to_text() == bp.learn(rest, toy_grammar.chart).grammar.to_text()
    again = bp.evaluate(learned, held, rest, seed=1)
    pd.testing.assert_frame_equal(again.summary(), learned.tables["evaluation"])
    assert again.facts["in_lexicon"] == 0
    with pytest.raises(bp.InputError, match="between 0 and 1"):
        bp.learn(LEXICON, toy_grammar.chart, holdout=10)


def test_the_matrix_of_violations(toy_grammar, judged, monkeypatch):
    matrix = bp.score(toy_grammar, judged).tables["violations"].set_index("word")
    assert list(matrix.columns) == toy_grammar.names
    expected = [[count_violations(one, word.split()) for one in toy_grammar.constraints] for word in judged["word"]]
    assert matrix.to_numpy().tolist() == expected
    monkeypatch.setattr(limits, "CELLS", 400)
    assert "no violations.csv" in bp.score(toy_grammar, judged["word"].tolist()).findings()[1]


def test_the_trigram_has_its_known_cost_on_english(shared):
    folder = shared / "hayes_white"
    grammar = bp.read_grammar(folder / "grammar.txt", bp.read_features(folder / "features.txt"))
    table = bp.evaluate(grammar, folder / "lexicon_heldout.txt", folder / "lexicon_train.txt").summary()
    assert table.set_index("model")["nats"]["trigram"] == pytest.approx(15.05, abs=0.03)
