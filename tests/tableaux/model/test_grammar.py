"""What is in a model by default, and its density against plain calculations."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from hypothesis import given, strategies as st
from numpyro.infer.util import log_density
from scipy import stats
from scipy.special import expit, gammaln, log_expit

import bayesphon as bp
from bayesphon.inference.identification import identify, spelled
from bayesphon.kit.effects import Effects, Guess
from bayesphon.kit.responses.choices import log_rising
from tests.helpers import experiment, frame

TWO_KINDS = [[[0], [1]], [[0], [1]], [[0], [2]]]


def sources(model):
    variation = model.variation
    return [one.column for one in variation.groupings], variation.items, variation.dirichlet


def test_every_source_of_variation_that_the_data_can_show():
    tableaux, trials = experiment(0)
    assert sources(bp.GrammarModel(tableaux, responses=trials)) == (["participant"], "item", False)
    assert sources(bp.GrammarModel(tableaux, responses=trials, by="age")) == (["age", "participant"], "item", False)
    unique = trials.assign(participant=range(len(trials)), item=range(len(trials)))
    for model in (
        bp.GrammarModel(tableaux, responses=trials, pooled=True),
        bp.GrammarModel(tableaux, bp.normal(0, np.inf), responses=trials),
        bp.GrammarModel(tableaux, responses=unique),
        bp.GrammarModel(frame(TWO_KINDS, [[0.7, 0.3]] * 3)),
        bp.GrammarModel(frame([[[0, 0], [1, 0]], [[0, 0], [0, 1]]], [[7, 3]] * 2)),  # a weight for each item
    ):
        assert sources(model) == ([], None, False)
    assert sources(bp.GrammarModel(frame(TWO_KINDS, [[7, 3]] * 3))) == ([], "input", False)
    assert sources(bp.GrammarModel(frame(TWO_KINDS, [[700, 300]] * 3))) == ([], "input", True)


def test_participants_have_slopes_on_covariates_that_vary_within_them():
    tableaux, trials = experiment(0)
    trials["block"] = np.resize(["b", "a", "a"], len(trials))
    model = bp.GrammarModel(tableaux, responses=trials, covariates=["age=Marked", "block=Parse"])
    assert [(slope.covariate, slope.mean) for slope in model.variation.slopes] == [("age", 25.5), ("block=b", 1 / 3)]
    assert model.variation.groupings[0].slopes == [1]
    assert "By participant (12)" in repr(model)


@pytest.mark.parametrize("strength", [0.01, 30.0], ids=["term by term", "rotated"])
def test_whatever_the_guess_the_deviations_have_their_normal_prior(strength):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(2, 3, 2))
    guess = Guess(strength * roots @ roots.swapaxes(1, 2), rng.normal(size=(2, 3)), rng.normal(size=(2, 3, 1)), [0.5])
    scale = np.array([1.0, 2.0, 0.5])
    effects = Effects.of("e", scale, guess)
    assert (effects.axes is None) == (strength < 1)
    root = np.array([0.5, 1.1, 0.8])

    def run(raw):
        found = []
        density = log_density(lambda: found.append(effects.sample(np.ones(1))), (), {}, {"_e_spread": root, "_e": raw})
        return found[0].values, (density[0], found[0])

    with jax.enable_x64(True):
        jacobian, (density, (spread, values)) = jax.jit(jax.jacfwd(run, has_aux=True))(rng.normal(size=(2, 3)))
    np.testing.assert_allclose(spread, scale * root**2, atol=1e-4)
    expected = stats.multivariate_t(shape=0.55**2 * np.eye(3), df=6).logpdf(root) + 3 * np.log(2)
    expected += stats.norm(0, spread).logpdf(values).sum() + np.linalg.slogdet(np.reshape(jacobian, (6, 6)))[1]
    assert float(density) == pytest.approx(expected, abs=1e-8)


def test_trials_and_their_counts_by_participant_and_item_are_one_model():
    tableaux, trials = experiment(1, 4, 6)
    trials = trials.loc[trials.index.repeat(2)].assign(response=np.random.default_rng(0).choice(["yes", "no"], 48))
    rows = bp.read_trials(trials, tableaux).to_frame()
    counts = rows.groupby([name for name in rows if name != "frequency"], as_index=False, sort=False).sum()
    one, other = bp.GrammarModel(tableaux, responses=trials).to_numpyro(), bp.GrammarModel(counts).to_numpyro()
    assert one.observations == other.observations
    for ours, theirs in zip(*(jax.tree.leaves(model.fn) for model in (one, other)), strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_large_counts_by_item_are_dirichlet_multinomial():
    counts = np.array([[700, 300], [600, 0], [850, 150]])
    model = bp.GrammarModel(frame(TWO_KINDS, counts)).to_numpyro()
    with jax.enable_x64(True):
        trace = jax.jit(lambda at: log_density(model.fn, (), {}, at)[1]["frequencies"]["fn"].log_factor)
        ours = float(trace({"weight": np.array([0.9]), "_item_spread": np.array([0.7])}))
    alpha = 4 / 0.49**2 * expit(0.9 * np.outer([1, 1, 2], [1, -1]))
    coefficients = gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
    expected = stats.dirichlet_multinomial(alpha, counts.sum(axis=1)).logpmf(counts) - coefficients
    assert ours == pytest.approx(expected.sum(), abs=1e-2)


@given(st.floats(-600, 17), st.sampled_from([0, 0.3, 1, 2, 40, 1e6]))
def test_the_rising_factorial_is_scipys(log_start, count):
    expected = gammaln(np.exp(log_start) + count) - gammaln(np.exp(log_start))
    assert log_rising(np.array(log_start), count) == pytest.approx(expected, abs=1e-6)


def test_another_family_needs_only_its_probabilities():
    class Cooler(bp.Family):
        name = "cooler"

        def log_probabilities(self, violations, weights):
            return jax.nn.log_softmax(-2 * violations @ weights)

    model = bp.GrammarModel(frame([[[0], [1]]], [[80, 20]]), dist.Uniform(0.0, 5.0), family=Cooler())
    mode = bp.find_mode(model.to_numpyro())
    assert mode.values["weight"][0] == pytest.approx(np.log(4) / 2)
    assert mode.log_density == pytest.approx(80 * log_expit(np.log(4)) + 20 * log_expit(-np.log(4)) - np.log(5))


@given(st.integers(0, 10**6))
def test_the_combinations_are_exactly_what_no_harmless_change_moves(seed):
    rng = np.random.default_rng(seed)
    differences = rng.integers(-1, 3, (rng.integers(1, 6), 6)) * (rng.random(6) < 0.8) * rng.choice([1, 50, 0.1], 6)
    found = identify(differences.T @ differences)
    rank = np.linalg.matrix_rank(differences)
    for unit, status in zip(np.eye(6), found.status, strict=True):
        assert (status == "yes") == (np.linalg.matrix_rank(np.vstack([differences, unit])) == rank)
    assert found.untested.tolist() == (~differences.any(axis=0)).tolist()
    known = np.vstack([np.eye(6)[found.status == "yes"], found.combinations])
    assert len(known) == rank == np.linalg.matrix_rank(np.vstack([differences, known]), tol=1e-5)


def test_a_combination_is_spelled_as_a_sum():
    assert spelled(np.array([1, 0, -2, 0.5]), "ABCD") == "A − 2 C + 0.5 D"
