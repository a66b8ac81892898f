"""Wug tests: what a grammar predicts for new tableaux, and how speakers depart from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias, Unpack

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

from bayesphon import limits, progress
from bayesphon.analyses.agreement import agreement, predictions
from bayesphon.analyses.estimation import Estimate, estimate
from bayesphon.analyses.evidence_table import verdict
from bayesphon.analyses.fitting import Fit, check_temperature
from bayesphon.distributions import normal_approximation
from bayesphon.errors import InputError, listing
from bayesphon.files import Source, read_grid
from bayesphon.inference import Sampling
from bayesphon.inference.evidence import rank
from bayesphon.inference.mode import check_seed
from bayesphon.model import Model
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.models import Pooled, bind_to, require_frequencies
from bayesphon.tableaux.prediction import draw_frequencies, outcome_log_probabilities

GrammarSource: TypeAlias = Fit | Mapping[str, float] | Source
INFER = "infer"
SHIFT_SD = 2.0  # a constraint is expected to be over- or under-learned by up to a few units of weight
AS_IS, TEMPERED, SHIFTED = "grammar as it is", "temperature", "temperature and shifts"


class Prediction(Result):
    """A grammar's probabilities for new tableaux.

    Its tables are `predictions` and `weights`; with an inferred temperature, `parameters`; and from `wug_test`,
    `shifts` and `comparison`.
    """

    kind = "prediction"

    def findings(self) -> list[str]:
        said = []
        if (shifts := self.tables.get("shifts")) is not None:
            for label in ("over-learned", "under-learned"):
                names = shifts["constraint"][shifts["verdict"] == label]
                said.append(f"Clearly {label}: {listing(names) or 'none'}.")
            said.append(verdict(self.tables["comparison"], "responses"))
        if "parameters" in self.tables:
            row = self.tables["parameters"].set_index("parameter").loc["temperature"]
            said.append(
                f"The temperature is {row['value']:.2f} (95% interval {row['low']:.2f} to {row['high']:.2f}). "
                "Above 1, responses are more even than the grammar predicts."
            )
        return said + agreement(self.tables["predictions"])


def predict(
    grammar: GrammarSource, tableaux: Source | Tableaux, *, temperature: float | str = 1.0, **options: Unpack[Sampling]
) -> Prediction:
    """Apply a grammar to tableaux.

    Args:
        grammar: A `Fit`; or weights of your own, as a mapping or a table with `constraint` and `weight`.
        tableaux: The candidates. Their frequencies, if any, are set beside the predictions.
        temperature: What every harmony is divided by; or "infer", to fit it to the frequencies under LogNormal(0, 1).
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    grammar, tableaux = _matched(grammar, tableaux)
    settings = {"tableaux": tableaux.source, "temperature": temperature, **options}
    if temperature != INFER:
        table = grammar.predict(tableaux, temperature=check_temperature(temperature), seed=options.get("seed", 0))  # type: ignore[arg-type]
        return Prediction(settings, {}, {"predictions": table, "weights": grammar.summary()})
    found = _speakers(grammar, tableaux, TEMPERED, options)
    return Prediction(settings, found.facts, _tables(grammar, tableaux, found), found.tree())


def wug_test(grammar: GrammarSource, responses: Source | Tableaux, **options: Unpack[Sampling]) -> Prediction:
    """Find which constraints speakers weigh more, or less, than a lexicon's grammar does.

    Speakers' weights are the grammar's divided by a temperature, plus a Normal(0, 2) shift for each constraint. The
    arguments are as for `predict`.
    """
    grammar, responses = _matched(grammar, responses)
    fits = {name: _speakers(grammar, responses, name, options) for name in (TEMPERED, SHIFTED)}
    evidences = {name: found.posterior.evidence() for name, found in fits.items() if found.posterior}
    exact = responses.frequency @ outcome_log_probabilities(responses, grammar.weight_draws()[:1])[:, 0]
    if grammar.posterior is None:
        evidences[AS_IS] = replace(evidences[TEMPERED], log_evidence=float(exact), se=0.0)
    elif posterior := _speakers(grammar, responses, AS_IS, options).posterior:
        evidences[AS_IS] = posterior.evidence()
    found = fits[SHIFTED]
    shifts = grammar.summary()[["constraint", "weight"]].join(found.site("shift", "shift")[["shift", "low", "high"]])
    shifts["p_over"] = (found.values["shift"] > 0).mean(axis=0)
    answered = responses.where(responses.totals[responses.outcome] > 0)
    cases = [~Pooled(answered).candidates.violations.any(axis=0), shifts["low"] > 0, shifts["high"] < 0]
    shifts["verdict"] = np.select(cases, ["not tested", "over-learned", "under-learned"], "unclear")
    tables = {"shifts": shifts, "comparison": rank(evidences), **_tables(grammar, responses, found)}
    return Prediction({"tableaux": responses.source, **options}, found.facts, tables, found.tree())


def simulate(
    grammar: GrammarSource,
    tableaux: Source | Tableaux,
    *,
    participants: int = 1,
    trials: int = 1,
    temperature: float = 1.0,
    seed: int = 0,
) -> Result:
    """Simulate an experiment in which each participant answers each tableau `trials` times.

    The table `responses` is a tableaux file. A posterior gives one draw for the whole experiment, and a fit by
    participant gives each new participant their own weights.
    """
    grammar, tableaux = _matched(grammar, tableaux)
    if min(participants, trials) < 1 or "participant" in tableaux.rows:
        raise InputError("Simulate at least 1 participant and 1 trial, from tableaux with no 'participant' column.")
    limits.check_limit(
        "The simulation", "cells", participants * tableaux.violations.size, limits.CELLS, "Ask for fewer."
    )
    rng, frames = np.random.default_rng(check_seed(seed)), []
    draw = rng.integers(len(grammar.weight_draws()))
    for participant in range(1, participants + 1):
        weights, group = grammar.weights_for(tableaux, rng)
        p = np.exp(outcome_log_probabilities(tableaux, weights[[draw]] / check_temperature(temperature), group))
        frames.append(
            tableaux.with_frequency(draw_frequencies(tableaux, p, np.full(len(p), trials), rng)[:, 0]).to_frame()
        )
        frames[-1].insert(0, "participant", f"simulated {participant}")
    settings = {"tableaux": tableaux.source, "participants": participants, "trials": trials, "temperature": temperature}
    return Result(settings | {"seed": seed}, {}, {"responses": pd.concat(frames, ignore_index=True)})


def _matched(grammar: GrammarSource, tableaux: Source | Tableaux) -> tuple[Fit, Tableaux]:
    """The grammar as a `Fit`, and the tableaux in its order of constraints."""
    if isinstance(grammar, Result) and not isinstance(grammar, Fit):
        raise InputError(f"A result of the kind '{grammar.kind}' is no grammar for tableaux. Give one from `fit`.")
    if not isinstance(grammar, Fit):
        source = (
            pd.DataFrame(grammar.items(), columns=["constraint", "weight"]) if isinstance(grammar, Mapping) else grammar
        )
        table = read_grid(source).table(["constraint", "weight"], {"constraint": ["name"], "weight": ["weights"]})
        names, weights = table.text("constraint", required=True), table.number("weight")
        table.refuse(np.isnan(weights), "weight", "the weight is missing. Write 0 to switch a constraint off.")
        table.refuse(pd.Series(names).duplicated().to_numpy(), "constraint", "'{}' already has a weight. Keep one.")
        grammar = Fit(
            {"abbreviations": list(names)}, {}, {"weights": pd.DataFrame({"constraint": names, "weight": weights})}
        )
    return grammar, grammar.align(tableaux)


def _speakers(grammar: Fit, responses: Tableaux, account: str, options: Sampling) -> Estimate:
    """Fit one account of how speakers' weights come from the grammar's, whose posterior is taken to be normal."""
    require_frequencies(responses)
    mean, root = normal_approximation(grammar.weight_draws())

    def weights() -> Any:
        value: Any = mean
        if root.size:
            value = mean + root @ numpyro.sample("_grammar", dist.Normal().expand(root.shape[1:]).to_event(1))
        if account != AS_IS:
            value = value / numpyro.sample("temperature", dist.LogNormal(0.0, 1.0))
        if account == SHIFTED:
            value = value + numpyro.sample("shift", dist.Normal(0.0, SHIFT_SD).expand(mean.shape).to_event(1))
        return value

    with progress.stage(account):
        prior = bind_to(responses, Model(weights, {"shift": ["constraint"]}))
        return estimate(Pooled(responses).model(prior.joint), "nuts", options)


def _tables(grammar: Fit, responses: Tableaux, found: Estimate) -> dict[str, pd.DataFrame]:
    table = predictions(responses, found.values["weight"])
    return {"predictions": table, "weights": grammar.summary(), "parameters": found.others("weight", "shift")}
