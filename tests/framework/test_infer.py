"""`infer` against the built-in analyses and closed forms, and its result among the others."""

import warnings

import arviz_plots
import arviz_stats
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp
from tests.helpers import EXAMPLES, experiment, frame, lead

TABLEAUX = bp.read_tableaux(EXAMPLES / "wug/lexicon.csv")


def maxent(tableaux, guessing=False):
    log_p = bp.log_probabilities(tableaux, bp.sample_weights(tableaux, bp.normal(0, 10)))
    answers = bp.Choices(tableaux, log_p)
    if guessing:
        answers = bp.Guessing(tableaux, log_p, numpyro.sample("lapse", dist.Beta(1, 9)))
    numpyro.sample("frequency", answers, obs=tableaux.frequency)


@pytest.fixture(scope="module")
def fits():
    built_in = bp.fit(TABLEAUX, bp.normal(0, 10), pooled=True)
    return {"plain": bp.infer(maxent, TABLEAUX), "guessing": bp.infer(maxent, TABLEAUX, guessing=True), "fit": built_in}


def test_the_plain_model_is_fits_and_is_weighed_against_guessing(fits, tmp_path):
    result = bp.load(bp.save(bp.compare(fits), tmp_path / "compared"))
    assert lead(result, "plain", "fit") == pytest.approx(0, abs=0.04)
    assert fits["plain"].summary()["weight"].tolist() == pytest.approx(fits["fit"].summary()["weight"], abs=0.05)

    # By importance sampling from a wide Student-t around the draws, in plain NumPy.
    draws = np.column_stack([fits["guessing"].draws("weight"), fits["guessing"].draws("lapse")])
    proposal = stats.multivariate_t(draws.mean(axis=0), 2 * np.cov(draws.T), df=3, seed=0)
    x = proposal.rvs(200_000)
    inside = x[(x > 0).all(axis=1) & (x[:, 4] < 1)]
    harmony = -(inside[:, :4] @ TABLEAUX.violations.T)
    sizes = np.bincount(TABLEAUX.tableau)[TABLEAUX.tableau]
    p = np.exp(harmony) / (np.exp(harmony) @ (TABLEAUX.tableau[:, None] == TABLEAUX.tableau))
    joint = np.log((1 - inside[:, 4:]) * p + inside[:, 4:] / sizes) @ TABLEAUX.frequency
    joint += stats.halfnorm(0, 10).logpdf(inside[:, :4]).sum(axis=1) + stats.beta(1, 9).logpdf(inside[:, 4])
    exact = logsumexp(joint - proposal.logpdf(inside)) - np.log(len(x))
    assert fits["guessing"].facts["log_evidence"] == pytest.approx(exact, abs=0.08)
    assert "favour 'guessing'" in result.findings()[0]
    assert "a share of them were guesses" in bp.methods(result)


def test_the_result_prints_saves_loads_plots_and_exports(fits, tmp_path):
    result = fits["guessing"]
    loaded = bp.load(bp.save(result, tmp_path / "saved"))
    assert type(loaded) is bp.ModelFit
    assert repr(loaded) == repr(result)
    assert {"*Coda", "lapse"} <= set(repr(result).split())
    assert loaded.posterior.equals(result.posterior)
    paper = bp.export(loaded, tmp_path / "paper")
    figures = {path.stem for path in (paper / "figures").glob("*.pdf")}
    assert figures == {"weights", "parameters", "observed-predicted", "traces"}
    methods = (paper / "methods.md").read_text(encoding="utf-8")
    assert "Each weight had a normal prior with mean 0 and standard deviation 10, truncated below at 0." in methods
    assert "`lapse` had the prior `Beta(concentration1 1, concentration0 9)`" in methods


@pytest.mark.parametrize("name", ["guessing", "fit"])
def test_arviz_takes_the_tree_as_it_is(fits, name):
    tree = fits[name].posterior
    assert {tree[group]["frequency"].dims[-1] for group in ("log_likelihood", "observed_data")} == {"tableau"}
    assert tree["observed_data/frequency"].values.tolist() == [62, 58, 11, 9, 14]
    assert tree["posterior_predictive/frequency"].shape == tree["log_likelihood/frequency"].shape
    assert (tree["predictions/frequency"].sum("candidate") == 320).all()
    priors = stats.halfnorm(0, 10).logpdf(tree["posterior/weight"]).sum(axis=-1)
    np.testing.assert_allclose(tree["log_prior/weight"], priors)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # five tableaux are too few for PSIS, and ArviZ says so
        assert -290 < arviz_stats.loo(tree).elpd < -260
        assert ((arviz_stats.loo_pit(tree)["frequency"] - 0.5) ** 2 <= 0.25).all()
        for group in ("prior", "likelihood"):
            assert (arviz_stats.psense(tree, group=group)["weight"] > 0).all()
        arviz_plots.plot_ppc_interval(tree)
    pyplot.close("all")


def test_any_numpyro_model_with_arguments_and_several_sites(tmp_path):
    heights = pd.Series([0.3, 1.1, -0.4, 0.9])

    def model(deletions, *, tokens):
        with numpyro.handlers.scope(prefix="coda"):
            rate = numpyro.sample("rate", dist.Beta(1.0, 1.0))
        numpyro.sample("deletions", dist.Binomial(tokens, rate), obs=deletions)
        numpyro.sample("heights", dist.Normal(numpyro.sample("mean", dist.Normal()), 1), obs=heights)

    result = bp.load(bp.save(bp.infer(model, 14, tokens=20, seed=1), tmp_path / "out"))
    exact = -np.log(21) + stats.multivariate_normal(np.zeros(4), np.eye(4) + 1).logpdf(heights)
    assert result.facts["log_evidence"] == pytest.approx(exact, abs=0.04)
    assert result.summary()["value"].tolist() == pytest.approx([15 / 22, 0.38], abs=0.03)
    tree = result.posterior
    pointwise = stats.norm(tree["posterior/mean"].values[..., None]).logpdf(heights)
    np.testing.assert_allclose(tree["log_likelihood/heights"], pointwise, rtol=1e-5)
    assert float(tree["posterior_predictive/deletions"].mean()) == pytest.approx(20 * 15 / 22, abs=0.3)
    assert tree["observed_data/deletions"].shape == tree["log_likelihood/deletions"].shape[2:] == (1,)


def test_results_without_evidence_or_of_other_data_are_not_compared(fits):
    mode = bp.infer(maxent, TABLEAUX, method="map")
    assert mode.facts["log_likelihood"] == pytest.approx(bp.fit(TABLEAUX, method="map").facts["log_likelihood"])
    with pytest.raises(bp.InputError, match="'mode' has no log evidence"):
        bp.compare({"mode": mode, "fit": fits["fit"]})
    other = bp.fit(TABLEAUX.with_frequency(TABLEAUX.frequency + 1), pooled=True)
    with pytest.raises(bp.InputError, match="different observations"):
        bp.compare({"other": other, "plain": fits["plain"]})
    with pytest.raises(bp.InputError, match="`pooled` cannot apply"):
        bp.compare(fits, pooled=True)


def test_people_left_out_of_a_model_are_pointed_out_and_a_density_is_no_probability():
    trials = bp.read_trials(*experiment(0)[::-1])
    assert "The data have 12 participants. Unless" in repr(bp.infer(maxent, trials, method="map"))
    ratings = [0, 1, 1, 2]
    kinds = (lambda x: bp.OrderedRatings(x, np.arange(2.0)), bp.ContinuousRatings, dist.Normal)
    fits = [
        bp.infer(
            lambda kind=kind, place=place: numpyro.sample(
                "y", kind(number() * jnp.ones(4), *[1.0][:place]), obs=ratings
            ),
            method="map",
        )
        for place, kind in enumerate(kinds)
    ]
    ordinal, continuous, normal = (fit.facts["observations"] for fit in fits)
    assert ordinal != continuous == normal


def observe(log_p, counts=TABLEAUX.frequency):
    numpyro.sample("frequency", bp.Choices(TABLEAUX, log_p), obs=counts)


def weights():
    return bp.sample_weights(TABLEAUX)


def log_p(own=None, **options):
    return bp.log_probabilities(TABLEAUX, weights() if own is None else own, **options)


def number():
    return numpyro.sample("x", dist.Normal())


class Harmonies(bp.Family):
    name = "harmonies"

    def log_probabilities(self, violations, weights):
        return -violations @ weights


class InNumPy(bp.Family):
    name = "in-numpy"

    def log_probabilities(self, violations, weights):
        return np.log(np.exp(-violations @ weights))


MISUSES = [
    (lambda: observe(log_p(weights()[:3])), r"shape \(3,\), and .* has 4 constraints"),
    (lambda: observe(weights()), "a log probability for each of the 15 candidates"),
    (lambda: observe(log_p(), TABLEAUX.frequency[:5]), r"shape \(15,\), and `obs` of the shape \(5,\)"),
    (lambda: observe(log_p(jnp.stack([weights()] * 2))), r"shape \(2, 15\), and `obs`"),
    (lambda: observe(log_p(weights() * jnp.ones(3))), r"test_infer.py, line \d+.*shapes do not fit"),
    (lambda: observe(log_p(), None), "has none. Give them, as in obs="),
    (lambda: observe(log_p(), 2 * TABLEAUX.frequency), "with_frequency"),
    (lambda: observe(jnp.exp(log_p())), "probabilities add up to"),
    (lambda: observe(-TABLEAUX.violations @ weights()), "probabilities add up to"),
    (lambda: log_p(), "observes nothing"),
    (lambda: bp.Choices(log_p(), TABLEAUX), "tableaux first"),
    (lambda: bp.sample_weights("lexicon.csv"), "read_tableaux"),
    (lambda: bp.sample_weights(TABLEAUX, {"*Cooda": bp.normal()}), r"Did you mean '\*Coda'"),
    (lambda: log_p({"*Coda": number()}), r"no weight for '\*Complex'"),
    (lambda: log_p(family="maxnet"), "Did you mean 'maxent'"),
    (lambda: log_p(by="speaker"), "no label column 'speaker'"),
    (lambda: log_p(by="input"), "a row for each of its 5 labels"),
    (lambda: (weights(), weights()), "uses a site's name twice"),
    (lambda: bp.log_probabilities(TABLEAUX.select(TABLEAUX.constraints[::-1]), weights()), "in two orders"),
    (lambda: observe(log_p(np.exp(weights()))), r"line \d+.*np.exp.*Use `jax.numpy`"),
    (lambda: observe(log_p() if number() > 0 else None), "jnp.where"),
    (lambda: float(number()), "plain number"),
    (lambda: observe(log_p(family=Harmonies)), "'harmonies' gives a tableau probabilities that add up to"),
    (lambda: observe(log_p(family=InNumPy)), r"family 'in-numpy' .*Use `jax.numpy`"),
    (lambda: numpyro.sample("y", dist.Normal(number() * jnp.ones((3, 1))), obs=np.ones(3)), "one prediction for each"),
    (lambda: numpyro.sample("y", bp.YesNo(number() * jnp.ones(2)), obs=[1, 2]), "1 or 0"),
    (lambda: numpyro.sample("y", bp.OrderedRatings(number() * jnp.ones(2), np.arange(2)), obs=[1, 3]), "subtract 1"),
    (lambda: numpyro.sample("kind", dist.Bernoulli(0.5)), "sum it out"),
]


@pytest.mark.parametrize(("model", "message"), MISUSES)
def test_misuse_says_what_to_change(model, message):
    with pytest.raises(bp.InputError, match=message):
        bp.infer(model)


def test_misused_arguments():
    with pytest.raises(bp.InputError, match="Give them after the model"):
        bp.infer(maxent)
    with pytest.raises(bp.InputError, match="Did you mean 'seed'"):
        bp.infer(maxent, TABLEAUX, sead=1)
    with pytest.raises(bp.InputError, match="without calling the model"):
        bp.infer(None)
    with pytest.raises(bp.InputError, match="proportions"):
        bp.infer(maxent, bp.read_tableaux(frame([[[0], [1]], [[0], [2]]], [[0.7, 0.3], [0.9, 0.1]])))
