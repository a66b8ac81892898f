"""Each part against plain arithmetic or a built-in analysis, and under NumPyro's own inference."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from numpyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal
from numpyro.infer.util import log_density
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, logsumexp

import bayesphon as bp
from tests.helpers import EXAMPLES, SMALL_CHART, enumerate_words, experiment, frame, log_p, spread_nodes

TABLEAUX = bp.read_tableaux(EXAMPLES / "wug/lexicon.csv")
TRIALS = bp.read_trials(*experiment(0, people=8, items=8)[::-1])
TRAINING = bp.read_tableaux(frame([[[0], [1]]] * 2, [[4, 1], [3, 2]]).assign(condition=list("aabb")))
GRAMMAR = bp.read_grammar(["*[-syl][-syl]", "*[+syl][+syl]"], bp.read_features(SMALL_CHART))
LEXICON = bp.read_lexicon({"p a": 9, "b i": 7, "a i": 1, "p a p": 6, "a p b": 1, "i b a": 5}, GRAMMAR.chart)
CONFUSIONS = bp.read_confusions(EXAMPLES / "confusions/confusions.csv")


class Softmax(bp.Family):
    """MaxEnt, as an outsider would write it."""

    name = "softmax"

    def log_probabilities(self, violations, weights):
        return jax.nn.log_softmax(-violations @ weights)


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_log_probabilities_however_the_weights_are_given(seed):
    rng = np.random.default_rng(seed)
    violations = rng.integers(0, 3, (2, 3, 2))[[0, 1, 0, 0]]  # some tableaux are alike, and get merged
    table = frame(violations, np.ones((4, 3))).rename(columns={f"C{k}": f"C{k} (constraint)" for k in range(2)})
    tableaux = bp.read_tableaux(table.assign(condition=np.repeat(list("bbab"), 3)))
    weights = rng.uniform(0, 3, (4, 2))
    each = log_p(violations, weights)  # [grammar, tableau, candidate]
    cases = [
        ({"C1": weights[0, 1], "C0": weights[0, 0]}, {}, each[0]),
        (weights, {}, each.reshape(4, -1)),
        (weights, {"by": "tableau"}, each[range(4), range(4)]),
        ({"a": weights[0], "b": weights[1]}, {"by": "condition", "family": Softmax}, each[[1, 1, 0, 1], range(4)]),
    ]
    for given_weights, options, expected in cases:
        ours = bp.log_probabilities(tableaux, given_weights, **options)
        np.testing.assert_allclose(np.ravel(ours), expected.ravel(), atol=1e-5)


def speakers(trials=TRIALS):
    everyone = bp.sample_speakers(trials, bp.sample_weights(trials))
    numpyro.sample("response", bp.Choices(trials, bp.log_probabilities(trials, everyone)), obs=trials.frequency)


def test_speakers_make_the_density_of_fit():
    built_in = bp.GrammarModel(TRIALS).to_numpyro().fn
    with jax.enable_x64(True):
        sites = jax.jit(lambda key: Predictive(speakers, num_samples=1)(key))(jax.random.key(0))
        point = {name: value[0] for name, value in sites.items() if name == "weight" or name.startswith("_")}
        ours, theirs = (jax.jit(lambda at, fn=fn: log_density(fn, (), {}, at)[0])(point) for fn in (speakers, built_in))
    assert "_item" in point
    assert float(ours) == pytest.approx(float(theirs))


def test_numpyro_draws_speakers_from_their_prior_whatever_the_data():
    """Their coordinates follow the data, and these data tie the constraints' deviations together."""
    trials = bp.read_trials(*experiment(0, people=4, items=200, item_sd=0)[::-1])
    drawn = jax.jit(lambda key: Predictive(speakers, num_samples=1500)(key, trials))(jax.random.key(0))
    z = np.asarray((drawn["group_weight"] - drawn["weight"][:, None]) / drawn["spread"][:, None])
    z = z[(np.asarray(drawn["spread"]) > 0.01).all(axis=1)].reshape(-1, 12)
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(12), atol=0.2)


def test_effects_on_ratings_agree_with_quadrature():
    rng = np.random.default_rng(0)
    who = np.repeat(list("abcde"), 6)
    ratings = np.repeat(rng.normal(0, 1.5, 5), 6) + rng.normal(0, 1, 30)

    def model():
        goodness = bp.sample_effects("participant", who, scale=2)
        numpyro.sample("rating", bp.ContinuousRatings(goodness, 1.0), obs=ratings)

    result = bp.infer(model)
    same = who[:, None] == who
    each = [
        stats.multivariate_normal(cov=np.eye(30) + (2 * sd) ** 2 * same).logpdf(ratings) for sd in spread_nodes(400)
    ]
    assert result.facts["log_evidence"] == pytest.approx(logsumexp(each) - np.log(400), abs=0.1)
    assert result.tables["effects"]["parameter"][0] == "participant_effect[a]"
    assert float(result.posterior["posterior_predictive/rating"].std()) == pytest.approx(ratings.std(), rel=0.15)


def learned(heard, exposure):
    return brentq(lambda w: exposure * (5 * expit(-w) - (5 - heard)) - w, 0, 10)


def test_the_learner_finds_each_conditions_optimum_with_its_derivative():
    def weights(exposure):
        return jnp.concatenate(list(bp.learned_weights(TRAINING, bp.normal(0, 1), exposure).values()))

    values, slopes = jax.jit(lambda x: jax.jvp(weights, (x,), (1.0,)))(2.0)
    assert values.tolist() == pytest.approx([learned(4, 2), learned(3, 2)], abs=1e-4)
    assert float(slopes[0]) == pytest.approx((learned(4, 2.001) - learned(4, 1.999)) / 0.002, abs=1e-3)


def test_words_and_confusions_are_scored_as_by_enumeration():
    weights = np.array([1.2, 0.4])
    exact = {}
    for length in (2, 3):
        words, violations = enumerate_words(GRAMMAR.chart, GRAMMAR.constraints, length)
        exact |= zip(words, log_softmax(-violations @ weights), strict=True)
    each = np.array([exact[word] for word in LEXICON.spellings])
    for array in (np.asarray, jnp.asarray):
        words = bp.WordCounts(GRAMMAR, LEXICON, array(weights))
        np.testing.assert_allclose(words.pointwise(LEXICON.counts), LEXICON.counts * each, rtol=1e-5)
        assert float(words.log_prob(LEXICON.counts)) == pytest.approx(LEXICON.counts @ each, rel=1e-5)
    drawn = words.sample(jax.random.key(0), (1000,)).mean(axis=0)
    np.testing.assert_allclose(drawn, LEXICON.by_length[LEXICON.lengths] * np.exp(each), atol=0.15)

    confusions = bp.read_confusions(
        pd.DataFrame({"heard": list("abc"), "a": [8, 1, 2], "b": [2, 6, None], "c": [1, 2, 9]})
    )
    answers = bp.ConfusionCounts(confusions, np.log([[3, 1, 1], [1, 3, 1], [1, 50, 3]]))
    by_hand = [
        8 * np.log(0.6) + 3 * np.log(0.2),
        6 * np.log(0.6) + 3 * np.log(0.2),
        2 * np.log(0.25) + 9 * np.log(0.75),
    ]
    assert answers.pointwise(confusions.frequency) == pytest.approx(by_hand)


COUNTS = np.array([14.0, 6, 11, 9])


def everything(observed=True):
    """A model with every part, whose NumPy arrays both precisions get to see."""

    def observe(name, distribution, value):
        numpyro.sample(name, distribution, obs=value if observed else None)

    weights = bp.sample_weights(TABLEAUX, {"*Coda": bp.normal(numpyro.sample("mean", dist.HalfNormal(5)), 1)})
    observe("frequency", bp.Choices(TABLEAUX, bp.log_probabilities(TABLEAUX, weights)), TABLEAUX.frequency)
    words = bp.WordCounts(GRAMMAR, LEXICON, bp.sample_weights(GRAMMAR, name="phonotactic"))
    observe("words", words, LEXICON.counts)
    grammars = bp.learned_weights(TRAINING, bp.normal(0, 1), numpyro.sample("exposure", dist.LogNormal()))
    test = TRAINING.with_frequency(COUNTS)
    observe("learned", bp.Guessing(test, bp.log_probabilities(test, grammars, by="condition"), 0.1), COUNTS)
    different = 1 - np.eye(*CONFUSIONS.counts.shape)
    confusions = bp.ConfusionCounts(CONFUSIONS, -numpyro.sample("distance", dist.HalfNormal(5)) * different)
    observe("confusions", confusions, CONFUSIONS.frequency)


def test_numpyro_s_own_inference_agrees_before_and_after_ours():
    """NumPyro's runs are compiled whole, which is far quicker than its first steps one by one."""
    key = jax.random.key(0)

    def nuts(key):
        chains = MCMC(NUTS(everything, max_tree_depth=5), num_warmup=150, num_samples=150, progress_bar=False)
        chains.run(key)
        return chains.get_samples()

    def variational(key):
        guide = AutoNormal(everything)
        fitted = SVI(everything, guide, numpyro.optim.Adam(0.03), Trace_ELBO()).run(key, 2000, progress_bar=False)
        return guide.median(fitted.params)

    draws = jax.jit(nuts)(key)
    ours = bp.infer(everything, method="map")
    others = ours.tables["parameters"].set_index("parameter")["value"]
    mode = np.hstack([ours.summary()["weight"], others.filter(like="phonotactic"), others["distance"]])
    medians = jax.jit(variational)(key)
    sites = ("weight", "phonotactic", "distance")
    joined = np.column_stack([draws[site] for site in sites])
    for theirs in (np.median(joined, axis=0), np.hstack([medians[site] for site in sites])):
        assert np.all(np.abs(theirs - mode) < 1.5 * joined.std(axis=0))
    replicated = jax.jit(lambda key: Predictive(everything, draws)(key, observed=False))(key)
    np.testing.assert_allclose(replicated["frequency"].mean(axis=0), TABLEAUX.frequency, atol=3)
    np.testing.assert_allclose(replicated["learned"].mean(axis=0), COUNTS, atol=2)
    assert "A learner kept its maximum a posteriori grammar" in bp.methods(ours)


def test_a_built_in_model_is_sampled_after_numpyro_has_had_it():
    model = bp.GrammarModel(TABLEAUX, pooled=True).to_numpyro()
    chains = MCMC(NUTS(model.fn), num_warmup=100, num_samples=100, progress_bar=False)
    chains.run(jax.random.key(0))
    assert bp.sample(model).evidence().log_evidence == pytest.approx(-273.17, abs=0.05)


def test_noisy_hg_in_single_precision():
    def ours(weights):
        return bp.log_probabilities(TABLEAUX, weights, family="noisy-hg")

    single = jax.jit(ours)([1, 2, 0.5, 3.0])
    with jax.enable_x64(True):
        np.testing.assert_allclose(single, jax.jit(ours)([1, 2, 0.5, 3.0]), atol=1e-4)
