"""What a sampled learning experiment comes to: its parameters, predictions and draws."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesphon.inference import Evidence
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.learning.analyses.cells import Pooling
from bayesphon.learning.analyses.curves import curve_table
from bayesphon.learning.answers.base import Sites
from bayesphon.learning.answers.choices import ChoiceAnswers
from bayesphon.learning.experiment import Block, Experiment, Seated
from bayesphon.learning.learners import MU, SIGMA, MapLearners
from bayesphon.learning.sitting import NOISE, SPREADS, own_sites
from bayesphon.results.estimate import Estimate, evidence_facts
from bayesphon.results.hypotheses import Description
from bayesphon.results.pointwise import Values, add_pointwise
from bayesphon.results.result import thin
from bayesphon.runtime import progress
from bayesphon.tableaux.model.layout import numbered
from bayesphon.tableaux.summary.cells import pooled_tableaux, profiles_of

_MOST_VALUES = 2_000_000  # elements times draws
_DRAWS = (200, 1000)  # the least and the most that predictions rest on
_STREAM = 5  # of the seed's random numbers
_IN_LOGS = ("exposure", "ratio")  # these may span decades, so their estimate is the median


def describe_block(
    experiment: Experiment,
    block: Block,
    column: str | None,
    seed: int,
    found: Estimate,
    evidence: Evidence,
) -> Description:
    """The tables have each sitting's rows in turn. `column` is what the cells are pooled by."""
    progress.advance("predicting")
    rng = np.random.default_rng([seed, _STREAM])
    parameters = _in_logs(found)
    constraints = block.model.coords["constraint"]
    labels = pd.MultiIndex.from_product(
        [block.conditions, constraints], names=["condition", "constraint"]
    )
    tables = {
        "conditions": _conditions(block, parameters, evidence),
        "weights": labels.to_frame(index=False).join(found.site("learned_weight", "weight")),
        "parameters": _parameters(block, parameters),
    }
    if "ratio" in found.values:
        ratios = parameters[parameters["site"] == "ratio"].reset_index(drop=True)
        groups = pd.DataFrame({"group": block.model.coords["group"], "ratio": ratios["mean"]})
        tables["bias"] = groups.join(ratios[["low", "high"]])

    pieces = []
    for number, seated in enumerate(block.seated):
        pooling = Pooling.of(seated.answers, column, experiment.learned(seated.answers))
        own = _sitting_tables(seated, number, pooling, found, rng)
        if isinstance(block.learners, MapLearners):
            own["curves"] = curve_table(block.learners, seated, number, pooling, found.values, rng)
        pieces.append(own)
    for name in dict.fromkeys(name for own in pieces for name in own):
        tables[name] = _end_to_end([own[name] for own in pieces if name in own])

    each = [
        seated.answers.pointwise(partial(_own_predictors, seated, number))
        for number, seated in enumerate(block.seated)
    ]
    return Description(tables, add_pointwise(found.sampled.to_datatree(), each, seed))


def _own_predictors(
    seated: Seated, number: int, values: Values, rng: np.random.Generator
) -> tuple[np.ndarray, Sites]:
    """For the study's own participants and items."""
    sitting = seated.sitting
    learned = values["learned_weight"]
    sites = own_sites(sitting, number, values)
    return sitting.predictors(learned, sites, sitting.own_effects(learned, sites, rng)), sites


def _sitting_tables(
    seated: Seated, number: int, pooling: Pooling, found: Estimate, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    answers = seated.answers
    sitting = seated.sitting
    count = int(np.clip(_MOST_VALUES // len(answers.table), *_DRAWS))
    values = {name: thin(draws, count) for name, draws in found.values.items()}
    learned = values["learned_weight"]
    sites = own_sites(sitting, number, values)
    predict = partial(sitting.predictors, learned, sites)

    effects = sitting.own_effects(learned, sites, rng)
    own = predict(effects)
    expected = answers.expected(own, sites)
    table = answers.table.assign(predicted=expected.mean(axis=0))
    table["low"], table["high"] = np.quantile(expected, INTERVAL, axis=0)
    replicated = answers.replicated(own, sites, rng) / np.where(
        answers.totals > 0, answers.totals, np.nan
    )
    table["predictive_low"], table["predictive_high"] = np.quantile(replicated, INTERVAL, axis=0)
    if sitting.items is not None:
        no_items = (*effects[:-1], np.zeros_like(effects[-1]))
        table["without_item"] = answers.expected(predict(no_items), sites).mean(axis=0)
    predicted = table.get("without_item", table["predicted"]).to_numpy()

    new = predict(sitting.new_effects(len(learned), rng))
    table["learner"] = answers.expected(new, sites).mean(axis=0)
    cells, check = pooling.tables(
        predicted, table["learner"].to_numpy(), answers.replicated(new, sites, rng)
    )
    tables = {"predictions": table, "cells": cells}
    together = {"condition": ", ".join(answers.conditions)}
    tables["check"] = pd.DataFrame([together | check])
    if sitting.groupings:
        tables["spreads"] = _spreads(seated, number, found).assign(**together)
        tables["spreads"].insert(0, "condition", tables["spreads"].pop("condition"))
    if isinstance(answers, ChoiceAnswers):
        shares = {"predicted": predicted}
        if sitting.people is not None:
            typical = predict(tuple(map(np.zeros_like, effects)))
            shares["typical"] = answers.expected(typical, sites).mean(axis=0)
        tableaux = answers.tableaux
        tables["pooled_tableaux"] = pooled_tableaux(tableaux, profiles_of(tableaux), shares)
    return tables


def _spreads(seated: Seated, number: int, found: Estimate) -> pd.DataFrame:
    labels = {"spread": ("participant", seated.terms), "item_spread": ("item", [""])}
    parts = []
    for site in seated.sitting.groupings:
        by, terms = labels[site]
        rows = pd.DataFrame({"by": by, "constraint": terms})
        parts.append(rows.join(found.site(numbered(site, number), "spread")))
    return pd.concat(parts, ignore_index=True)


def _in_logs(found: Estimate) -> pd.DataFrame:
    table = found.parameters.copy()
    for site in found.values.keys() & _IN_LOGS:
        own = table["site"] == site
        table.loc[own, "mean"] = np.median(found.sampled.draws(site), axis=0)
        table.loc[own, "sd"] = np.nan
    return table


def _parameters(block: Block, parameters: pd.DataFrame) -> pd.DataFrame:
    """What a sitting's conditions share stands once, under the sitting's label."""
    spreads = [numbered(site, number) for site in SPREADS for number in range(len(block.seated))]
    tabled = parameters["site"].isin(["learned_weight", "weight", MU, SIGMA, *spreads])
    parts = []
    for site, rows in parameters[~tabled].groupby("site", sort=False):
        if site not in ("exposure", *NOISE):
            parts.append(rows)
            continue
        size = len(rows) // len(block.conditions)
        for seated in block.seated:
            own = rows.iloc[size * seated.sitting.conditions[0] :][:size]
            places = [f", {place + 1}" for place in range(size)] if site == "cutpoint" else [""]
            parts.append(own.assign(parameter=[f"{site}[{seated.label}{end}]" for end in places]))
    table = pd.concat(parts, ignore_index=True)
    return table.drop(columns="site").rename(columns={"mean": "value"})


def _conditions(block: Block, parameters: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    """A condition has an evidence of its own only if it was sampled alone."""
    rows: list[dict[str, Any]] = []
    for seated in block.seated:
        answers = seated.answers
        counts = pd.Series(answers.counts).groupby(answers.table["condition"]).sum()
        for name in answers.conditions:
            rows.append({"condition": name, "experiment": seated.label, "answers": counts[name]})
    table = pd.DataFrame(rows)
    exposures = parameters[parameters["site"] == "exposure"].reset_index(drop=True)
    if len(exposures):
        table = table.assign(exposure=exposures["mean"]).join(exposures[["low", "high"]])
    facts = evidence_facts(evidence)
    return table.assign(**(facts if len(table) == 1 else dict.fromkeys(facts, np.nan)))


def _end_to_end(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)
