import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.ratings.read import read_ratings, refuse_reversed
from tests.helpers import EXAMPLES


def lines(ratings, header="subj"):
    return [f"{header},word,rating", *(f"s{i // 3},w{i % 3},{rating}" for i, rating in enumerate(ratings))]


@pytest.mark.parametrize("header", ["subj", "Subject ID", "rater", "WorkerId", "participant.code"])
def test_participants_go_by_many_names(header):
    assert read_ratings(lines([1, 4, 3, 2, 5, 3], header)).trials["participant"].nunique() == 2


def test_a_column_that_behaves_like_participants_is_not_passed_over():
    with pytest.raises(bp.InputError, match=r"line 2, column 1.*--column participant=who"):
        read_ratings(lines([1, 4, 3, 2, 5, 3], "who"))
    assert "participant" not in read_ratings(lines([1, 4, 3, 2, 5, 3], "who (ignore)")).trials


@pytest.mark.parametrize(
    "ratings", [[1, 4, 99, 2, 5, 3], [1, 4, -99, 2, 99, 3], [0, 1, 9, 0, 1, 1], [1, 7, 55, 2, 5, 3], [0, 100, -99, 40]]
)
def test_a_far_value_is_refused(ratings):
    with pytest.raises(bp.InputError, match=r"line 4, column 3.*is far from.*blank"):
        read_ratings(lines(ratings))


@pytest.mark.parametrize("ratings", [[1, 2, 7, 1, 2, 2], [0, 1, 50, 100, 99, 20], [1, 5, 9, 2, 5, 3], [0, 99, 0, 99]])
def test_the_ends_of_a_scale_are_not(ratings):
    assert read_ratings(lines(ratings)).trials["rating"].tolist() == ratings


def test_a_reversed_scale_is_refused(toy_grammar):
    table = pd.read_csv(EXAMPLES / "ratings/ratings.csv")
    with pytest.raises(bp.InputError, match=r"rise with the penalty.*replace each rating by 6 minus"):
        bp.fit_ratings(table.assign(rating=6 - table["rating"]), toy_grammar)


def test_ratings_with_no_effect_are_seldom_taken_for_reversed():
    rng = np.random.default_rng(0)
    person, word = np.divmod(np.arange(300), 20)
    refused = 0
    for _ in range(300):
        ratings = rng.normal(size=15)[person] + rng.normal(size=20)[word] + rng.normal(size=300)
        try:
            refuse_reversed("ratings", ratings, word, rng.exponential(size=20)[word, None])
        except bp.InputError:
            refused += 1
    assert refused <= 9  # 1% is 3, with a standard deviation of 1.7
