import numpy as np
import pytest

import bayesphon as bp
from tests.helpers import frame, log_p

VIOLATIONS = np.random.default_rng(0).integers(0, 2, (12, 3, 6)) * [1, 1, 1, 1, 1, 0]
ITEMS = frame(VIOLATIONS, np.zeros((12, 3)))
WEIGHTS = np.array([2.0, 1.0, 3.0, 2.0, 4.0, 1.0])


def named(weights):
    return {f"C{k}": weight for k, weight in reversed(list(enumerate(weights)))}


def responses(weights, **options):
    return bp.simulate(named(weights), ITEMS, participants=4, trials=500, **options).summary()


def test_hand_set_weights_at_a_temperature():
    table = bp.predict(named(WEIGHTS), ITEMS, temperature=2).summary()
    np.testing.assert_allclose(table["predicted"], np.exp(log_p(VIOLATIONS, WEIGHTS / 2)).ravel())


def test_a_simulated_temperature_is_inferred():
    result = bp.predict(named(WEIGHTS), responses(WEIGHTS, temperature=1.7), temperature="infer")
    found = result.tables["parameters"].iloc[0]
    assert 1.6 < found["low"] < 1.7 < found["high"] < 1.8


def test_a_constraint_that_speakers_overrate_is_found():
    grammar = bp.fit(responses(WEIGHTS, seed=1), bp.normal(2, 2))
    result = bp.wug_test(grammar, responses(WEIGHTS * [1, 5, 1, 1, 1, 1]))
    assert result.summary().sort_values("constraint")["verdict"].tolist() == [
        "unclear",
        "over-learned",
        "unclear",
        "unclear",
        "unclear",
        "not tested",
    ]
    assert result.tables["comparison"]["hypothesis"][0] == "temperature and shifts"


def test_speakers_who_follow_the_grammar_need_no_more_than_it():
    assert bp.wug_test(named(WEIGHTS), responses(WEIGHTS)).tables["comparison"]["hypothesis"][0] == "grammar as it is"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (ITEMS.drop(columns="C2"), {}, "no column for 'C2'"),
        (ITEMS, {"temperature": 0}, "above 0"),
        (ITEMS, {"temperature": "infer"}, "nothing to fit"),
    ],
)
def test_bad_predictions(table, options, message):
    with pytest.raises(bp.InputError, match=message):
        bp.predict(named(WEIGHTS), table, **options)
