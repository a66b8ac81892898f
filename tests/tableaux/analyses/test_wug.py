import jax
import numpy as np
import numpyro
import pytest
from scipy import stats
from scipy.special import log_expit, softmax

import bayesphon as bp
from bayesphon.kit.carried import Carried
from tests.helpers import frame, log_p

VIOLATIONS = np.random.default_rng(0).integers(0, 2, (12, 3, 6)) * [1, 1, 1, 1, 1, 0]
ITEMS = frame(VIOLATIONS, np.zeros((12, 3)))
WEIGHTS = np.array([2.0, 1.0, 3.0, 2.0, 4.0, 1.0])


def named(weights):
    return {f"C{k}": weight for k, weight in reversed(list(enumerate(weights)))}


def responses(weights, **options):
    return bp.simulate(named(weights), ITEMS, trials=2000, **options).summary()


def test_hand_set_weights_at_a_temperature():
    table = bp.predict(named(WEIGHTS), ITEMS, temperature=2).summary()
    np.testing.assert_allclose(table["predicted"], np.exp(log_p(VIOLATIONS, WEIGHTS / 2)).ravel())


def test_a_simulated_temperature_is_inferred():
    result = bp.predict(named(WEIGHTS), responses(WEIGHTS, temperature=1.7), temperature="infer", pooled=True)
    found = result.tables["parameters"].iloc[0]
    assert found["value"] == pytest.approx(1.7, abs=3 * found["sd"])
    assert found["sd"] < 0.03


def test_a_constraint_that_speakers_overrate_is_found():
    result = bp.wug_test(named(WEIGHTS), responses(WEIGHTS * [1, 5, 1, 1, 1, 1], temperature=1.5), pooled=True)
    verdicts = result.summary().set_index("constraint")["verdict"]
    assert verdicts[verdicts != "unclear"].to_dict() == {"C1": "over-learned", "C5": "not tested"}
    assert result.tables["comparison"]["hypothesis"][0] == "temperature and shifts"
    assert result.tables["parameters"]["value"][0] == pytest.approx(1.5, abs=0.1)


def test_speakers_who_follow_the_grammar_need_no_more_than_it():
    result = bp.wug_test(named(WEIGHTS), responses(WEIGHTS), pooled=True)
    assert result.tables["comparison"]["hypothesis"][0] == "grammar as it is"
    assert set(result.summary()["verdict"]) == {"unclear", "not tested"}


def test_a_pattern_without_exceptions_that_speakers_hardly_obey(tmp_path):
    patterns = np.stack([np.zeros((3, 3)), np.eye(3)], axis=1)
    lexicon = np.array([[1000, 0], [731, 269], [881, 119]])
    speakers = np.array([[60, 40], [73, 27], [88, 12]])
    grammar = bp.load(bp.save(bp.fit(frame(patterns, lexicon)), tmp_path / "fit", report=False))
    result = bp.wug_test(grammar, frame(patterns, speakers), groups=["constraint,group", "C0,odd", "C1,"])
    assert result.summary()["verdict"].tolist() == ["under-learned", "unclear", "unclear"]
    assert result.tables["group_shifts"]["verdict"].tolist() == ["under-learned"]

    # Given the temperature, each pattern is a separate integral over its weight and its shift.
    w = np.arange(0.01, 45, 0.02)[:, None]
    before = softmax(lexicon[:, 0] * log_expit(w) + lexicon[:, 1] * log_expit(-w) - w**2 / 200, axis=0)
    temperatures = np.exp(np.arange(-2, 5, 0.02))

    def heard(weights):
        return np.exp(speakers[:, 0] * log_expit(weights) + speakers[:, 1] * log_expit(-weights))

    own = np.arange(-2, 5, 0.05)
    plain = np.array([np.sum(before * heard(w / t), axis=0) for t in temperatures])
    shifted = np.array(
        [np.sum(before * (stats.norm.pdf(own, w / t, 2) @ heard(own[:, None])), axis=0) for t in temperatures]
    )
    shifted *= 0.05
    mass = stats.norm.pdf(np.log(temperatures)) * 0.02
    exact = {
        "grammar as it is": np.sum(before * heard(w), axis=0).prod(),
        "temperature": mass @ plain.prod(axis=1),
        "temperature and shifts": mass @ shifted.prod(axis=1),
        "temperature and group shifts": mass @ (shifted[:, 0] * plain[:, 1:].prod(axis=1)),
    }
    ours = result.tables["comparison"].set_index("hypothesis")["log_evidence"].to_dict()
    assert ours == pytest.approx({name: np.log(value) for name, value in exact.items()}, abs=0.15)


def test_carried_draws_keep_their_shape_and_their_range():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(4000, 1))
    draws = 5 + np.exp(shared * [1, -1] + 0.3 * rng.normal(size=(4000, 2)))
    carried = Carried.of(draws)
    with jax.enable_x64(True):
        at = jax.jit(jax.vmap(lambda z: numpyro.handlers.substitute(carried.sample, {"_carried": z})()))
        again, extreme = (np.asarray(at(size * rng.normal(size=(4000, 2)))) for size in (1, 50))
    np.testing.assert_allclose(*(np.quantile(x, [0.02, 0.5, 0.9], axis=0) for x in (again, draws)), rtol=0.03)
    assert stats.spearmanr(again)[0] == pytest.approx(stats.spearmanr(draws)[0], abs=0.02)
    assert (extreme >= draws.min(axis=0)).all()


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
