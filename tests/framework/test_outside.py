"""A family, a response model and an analysis with its own result, all on public names."""

import subprocess
import sys

import docx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesphon as bp
from bayesphon.report import Drawing, Section, Table
from tests.helpers import experiment, frame

LEVEL = 0.9


class Exponential(bp.Family):
    name = "exponential"
    title = "Exponential MaxEnt"
    description = "a maximum entropy grammar whose weights are exponentiated"

    def log_probabilities(self, violations, weights):
        return jax.nn.log_softmax(-violations @ jnp.exp(weights))


class Latencies(bp.Responses):
    sentence = "Latencies were log-normal, and longer for less probable answers."

    def __init__(self, log_p, slowing):
        self.centre = -slowing * log_p
        super().__init__(log_p.shape)

    def pointwise(self, value):
        return dist.LogNormal(self.centre, 0.1).log_prob(value)

    def replicate(self, rng):
        return rng.lognormal(self.centre, 0.1)


class Slowing(bp.Result):
    kind = "slowing"
    title = "How much slower?"
    captions = {"slowing": "The slowing for each nat.", "latencies": ""}  # noqa: RUF012

    def stated(self):
        return {"level": LEVEL}

    def findings(self):
        return [f"Each nat slows an answer by {self.tables['slowing']['value'][0]:.1f}."]

    def methods(self):
        return [*self.facts["model"], f"Intervals are {self.constants['level']:.0%}."]

    def sections(self):
        parts = ["Slower is less probable.", Table(self.summary()), Drawing(histogram, "The latencies.")]
        return [Section("Latencies", parts)]


def histogram(result):
    figure = Figure()
    figure.subplots().hist(result.tables["latencies"]["latency"])
    return figure


def timed(tableaux, latencies):
    weights = bp.sample_weights(tableaux, bp.normal(0, 1, allow_negative=True))
    log_p = bp.log_probabilities(tableaux, weights, family=Exponential)
    numpyro.sample("latency", Latencies(log_p, numpyro.sample("slowing", dist.HalfNormal(1))), obs=latencies)


def slowing(tableaux, latencies):
    fit = bp.infer(timed, tableaux, latencies)
    low, value, high = np.quantile(fit.draws("slowing"), [0.5 - LEVEL / 2, 0.5, 0.5 + LEVEL / 2])
    tables = {"slowing": pd.DataFrame([{"value": value, "low": low, "high": high}])}
    tables["latencies"] = pd.DataFrame({"latency": latencies})
    return Slowing({"tableaux": tableaux.source}, {"model": fit.methods()}, tables, fit.posterior)


def test_all_three_print_save_load_and_export(tmp_path, monkeypatch):
    marks = np.array([[[0], [count]] for count in (1, 2, 3)] * 5)
    tableaux = bp.read_tableaux(frame(marks, np.ones((15, 2))))
    surprise = np.logaddexp(0, 0.8 * marks[:, 1] * [-1, 1]).ravel()
    result = slowing(tableaux, np.random.default_rng(0).lognormal(0.5 * surprise, 0.1))
    assert repr(result).endswith("Each nat slows an answer by 0.5.")
    assert result.posterior["posterior_predictive/latency"].shape == result.posterior["log_likelihood/latency"].shape

    folder = bp.save(result, tmp_path / "saved")
    assert "<h1>How much slower?</h1>" in (folder / "report.html").read_text(encoding="utf-8")
    monkeypatch.setitem(globals(), "LEVEL", 0.5)
    loaded = bp.load(folder)
    assert type(loaded) is Slowing
    assert repr(loaded) == repr(result)

    paper = bp.export(folder, tmp_path / "paper")
    methods = (paper / "methods.md").read_text(encoding="utf-8")
    assert all(text in methods for text in (Exponential.description, Latencies.sentence, "Intervals are 90%."))
    assert (paper / "figures/histogram.pdf").exists()
    assert len(docx.Document(paper / "tables.docx").tables) == 1

    command = [sys.executable, "-m", "bayesphon", "export", folder, "--out", tmp_path / "elsewhere"]
    assert "import its module" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.optimised
def test_a_family_serves_the_built_in_analyses(tmp_path, monkeypatch):
    tableaux, trials = experiment(0, people=8, items=8)
    tableaux = tableaux.drop(columns="Sham")
    fit = bp.fit(tableaux, bp.normal(0, 1, allow_negative=True), responses=trials, family=Exponential)
    assert set(fit.tables["spreads"]["by"]) == {"participant", "item"}
    assert any(sentence.startswith("The model fits") or "No misfit" in sentence for sentence in fit.findings())
    loaded = bp.load(bp.save(fit, tmp_path / "fit", report=False))
    own = loaded.predict(bp.read_trials(trials, tableaux))["predicted"]
    np.testing.assert_allclose(own, fit.tables["predictions"]["predicted"], atol=0.01)

    monkeypatch.delitem(bp.tableaux.model.family.FAMILIES, "exponential")  # as in a later script
    assert Exponential.description in bp.methods(tmp_path / "fit")
    assert "The family is Exponential MaxEnt" in repr(bp.load(tmp_path / "fit"))
    with pytest.raises(bp.InputError, match="once its class is imported"):
        loaded.predict(tableaux)


@pytest.mark.parametrize(
    ("facts", "tables", "message"),
    [
        ({"kind": 1}, {}, "fact 'kind'"),
        ({"x": object()}, {}, "saved as JSON"),
        ({}, {"../a": pd.DataFrame()}, "no slash"),
    ],
)
def test_what_a_folder_could_not_give_back_is_refused(facts, tables, message, tmp_path):
    with pytest.raises(bp.InputError, match=message):
        bp.save(bp.Result({}, facts, tables), tmp_path / "out")
    assert not list(tmp_path.iterdir())
