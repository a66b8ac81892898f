"""Simulating an experiment from a grammar."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source
from bayesphon.inference.mode.search import check_seed
from bayesphon.kit.responses.choices import draw_counts
from bayesphon.results.parts import PaperTable
from bayesphon.tableaux.analyses.fit import check_temperature
from bayesphon.tableaux.analyses.predict import GrammarSource, as_fit
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import FamilyLike
from bayesphon.tableaux.model.layout import numbered
from bayesphon.tableaux.model.prediction import Fitted
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.result import TableauxAnalysis
from bayesphon.tableaux.variation import Grouping


class Simulation(TableauxAnalysis):
    """Simulated answers, in the table `responses`, which is a tableaux file."""

    command = "simulate"
    captions: ClassVar[Mapping[str, str]] = {
        "responses": "Responses.",
    }

    def methods(self) -> list[str]:
        settings = self.settings
        said = [
            f"We simulated {counted(settings['participants'], 'participant')}, each with "
            f"{counted(settings['trials'], 'trial')} of each tableau, from "
            f"{sentences.family_phrase(self)}, at a temperature of {settings['temperature']:g} "
            f"(seed {settings['seed']})."
        ]
        varying = {"participant_sd": "Participants' weights", "item_sd": "Items' log odds"}
        for name, what in varying.items():
            if settings.get(name) is not None:
                said.append(f"{what} had a standard deviation of {settings[name]:g}.")
        return said

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        return [PaperTable.as_it_is(name, table)]


def simulate(
    grammar: GrammarSource,
    tableaux: Source | Tableaux,
    *,
    participants: int = 1,
    trials: int = 1,
    temperature: float = 1.0,
    participant_sd: float | None = None,
    item_sd: float | None = None,
    family: FamilyLike | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate an experiment in which each participant answers each tableau `trials` times.

    A posterior gives one draw for the whole experiment.

    Args:
        participant_sd: How much each participant's weights differ from the grammar's.
        item_sd: How much each item's log odds do. Both are by default what the fit found, or 0.
        family: As for `predict`.

    Returns:
        A `Simulation`, with the table `responses`, which is a tableaux file.

    Example:
        >>> tableaux = ["input,output,*Coda,Max", "pak,pak,1,0", "pak,pa,0,1"]
        >>> made = bp.simulate({"*Coda": 2, "Max": 1}, tableaux, participants=3, trials=10)
        >>> int(made.summary()["frequency"].sum())
        30
    """
    grammar = as_fit(grammar, family)
    tableaux = grammar.align(tableaux)
    if min(participants, trials) < 1 or "participant" in tableaux.rows:
        raise InputError(
            "Simulate at least 1 participant and 1 trial, from tableaux with no 'participant' "
            "column."
        )
    cells = participants * tableaux.violations.size
    limits.check_limit("The simulation", "cells", cells, limits.CELLS, "Ask for fewer.")
    rng = np.random.default_rng(check_seed(seed))
    fitted = _one_draw(grammar.fitted(), rng, participant_sd, item_sd)
    everyone = _for_each(tableaux, [f"simulated {number + 1}" for number in range(participants)])

    # A grouping that the tableaux lack is taken to be the people, whatever the fit called them.
    rows = everyone.rows
    absent = [one.column for one in fitted.variation.groupings if one.column not in rows]
    labelled = rows.assign(**dict.fromkeys(absent, rows["participant"]))
    layout = fitted.layout(replace(everyone, rows=labelled))
    parameters = fitted.parameters(layout, rng).tempered(check_temperature(temperature))
    p = np.exp(layout.log_probabilities(parameters))
    counts = draw_counts(everyone.outcome_tableau, p, np.full(len(p), trials), rng)
    settings = {
        "tableaux": tableaux.source,
        "participants": participants,
        "trials": trials,
        "temperature": temperature,
        "participant_sd": participant_sd,
        "item_sd": item_sd,
        "family": grammar.family.name,
        "seed": seed,
    }
    return Simulation(settings, {}, {"responses": everyone.with_frequency(counts[:, 0]).to_frame()})


def check_spread(name: str, sd: float) -> float:
    if not 0 <= sd < np.inf:
        raise InputError(f"The {name} sd is {sd}. Give a number, 0 or more.")
    return sd


def _one_draw(
    fitted: Fitted, rng: np.random.Generator, participant_sd: float | None, item_sd: float | None
) -> Fitted:
    """One draw of everything, for new participants, with any given spreads for the fit's."""
    draw = rng.integers(len(fitted.values["weight"]))
    values = {name: draws[[draw]] for name, draws in fitted.values.items()}
    labels = dict(fitted.labels)
    variation = replace(fitted.variation, dirichlet=False)
    columns = [grouping.column for grouping in variation.groupings]
    if "participant" not in columns and participant_sd is not None:
        variation = replace(variation, groupings=[*variation.groupings, Grouping("participant")])
        columns.append("participant")
    if "participant" in columns:
        number = columns.index("participant")
        labels.pop(numbered("group", number), None)
        if participant_sd is not None:
            spread = np.full_like(values["weight"], check_spread("participant", participant_sd))
            values[numbered("spread", number)] = spread
    if item_sd is not None:
        variation = replace(variation, items="item")
        labels.pop("item_candidate", None)
        values["item_spread"] = np.array([check_spread("item", item_sd)])
    if participant_sd is None:
        return replace(fitted, values=values, labels=labels, variation=variation)
    return Fitted(values, labels, variation, fitted.family)


def _for_each(tableaux: Tableaux, participants: list[str]) -> Tableaux:
    """A copy of the tableaux for each participant."""
    copy = np.repeat(np.arange(len(participants)), len(tableaux.rows))
    row = np.tile(np.arange(len(tableaux.rows)), len(participants))
    rows = tableaux.rows.iloc[row].reset_index(drop=True)
    rows.insert(0, "participant", np.array(participants, object)[copy])
    return replace(
        tableaux,
        rows=rows,
        violations=tableaux.violations[row],
        tableau=tableaux.tableau[row] + copy * (tableaux.tableau.max() + 1),
        outcome=tableaux.outcome[row] + copy * len(tableaux.first_rows),
    )
