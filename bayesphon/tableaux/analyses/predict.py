"""Applying a grammar to new tableaux: predictions, and simulated experiments."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Source, read_grid
from bayesphon.files.objects import as_pairs
from bayesphon.inference import Sampling
from bayesphon.inference.mode.search import check_seed
from bayesphon.kit.responses.choices import draw_counts
from bayesphon.results import Result
from bayesphon.results.comparison import verdict
from bayesphon.results.estimate import check_keywords, estimate
from bayesphon.tableaux.analyses import description
from bayesphon.tableaux.analyses.agreement import agreement
from bayesphon.tableaux.analyses.check import unchecked_tables
from bayesphon.tableaux.analyses.fit import Fit, check_cells, check_temperature
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.departures import Departure, Lexicon
from bayesphon.tableaux.model.family import FAMILIES, MAXENT, as_family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.model.layout import numbered
from bayesphon.tableaux.model.prediction import Fitted
from bayesphon.tableaux.read.proportions import require_counts, with_observations
from bayesphon.tableaux.variation import Grouping, data_facts

GrammarSource: TypeAlias = Fit | Mapping[str, float] | Source
INFER = "infer"


class Prediction(Result):
    """A grammar's probabilities for new tableaux.

    Its tables are `predictions`, `weights`, `pooled_tableaux` and, given answers, `cells`. An
    inferred temperature adds `parameters`, `check` and perhaps `spreads`. `wug_test` adds `shifts`,
    `comparison` and perhaps `group_shifts` and `combinations`.
    """

    kind = "prediction"

    def findings(self) -> list[str]:
        said = description.family_sentences(self)
        if "shifts" in self.tables:
            said += _shift_sentences(self.tables)
        if "parameters" in self.tables:
            row = self.tables["parameters"].set_index("parameter").loc["temperature"]
            said.append(
                f"The temperature is {row['value']:.2f} (95% interval {row['low']:.2f} to "
                f"{row['high']:.2f}). Above 1, responses are more even than the grammar predicts."
            )
        said += description.slope_sentences(self) + description.variation_sentences(self)
        return said + agreement(self)


def _shift_sentences(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    shifts = tables["shifts"]
    said = []
    for label in ("over-learned", "under-learned"):
        names = shifts["constraint"][shifts["verdict"] == label]
        said.append(f"Clearly {label}: {listing(names) or 'none'}.")
    if "combinations" in tables:
        names = shifts["constraint"][shifts["identified"] == "in combination"]
        said.append(
            f"The responses identify the shifts of {listing(names)} only in sums (see "
            "combinations.csv), so each one's own shift and verdict rest partly on the prior."
        )
    for row in tables.get("group_shifts", pd.DataFrame()).itertuples():
        said.append(
            f"The group '{row.group}' is shifted by {row.shift:.2f} (95% interval {row.low:.2f} to "
            f"{row.high:.2f}): {row.verdict}."
        )
    return [*said, verdict(tables["comparison"], "responses")]


def predict(
    grammar: GrammarSource,
    tableaux: Source | Tableaux,
    *,
    temperature: float | str = 1.0,
    responses: Source | None = None,
    columns: Mapping[str, str] | None = None,
    pooled: bool = False,
    observations: float | None = None,
    cells: str | None = None,
    family: str | None = None,
    **options: Unpack[Sampling],
) -> Prediction:
    """Apply a grammar to tableaux.

    Args:
        grammar: A `Fit`; or weights of your own, as a mapping or a table with `constraint` and
            `weight`.
        tableaux: The candidates. Their frequencies, if any, are set beside the predictions.
        temperature: What every harmony is divided by; or "infer", to fit it to the frequencies
            under LogNormal(0, 1).
        responses: A trial file, which takes the place of the tableaux' frequencies.
        columns, observations, cells: As for `fit`.
        family: As for `fit`, of weights of your own. A `Fit` has its own, and another is refused.
        pooled: Infer the temperature without allowing for differences between participants and
            between items.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Prediction`, whose `summary()` has each candidate's `predicted` probability.

    Example:
        >>> tableaux = ["input,output,*Coda,Max", "pak,pak,1,0", "pak,pa,0,1"]
        >>> prediction = bp.predict({"*Coda": 2, "Max": 1}, tableaux)
        >>> prediction.summary()["predicted"].round(2).tolist()
        [0.27, 0.73]
    """
    check_keywords(predict, options)
    grammar = as_fit(grammar, family)
    seed = options.get("seed", 0)
    tableaux = with_observations(grammar.align(tableaux, responses, columns, cells), observations)
    check_cells(tableaux, cells)
    settings: dict[str, Any] = {"tableaux": tableaux.source, "family": grammar.family.name}
    settings |= {"temperature": temperature, **options}

    if temperature != INFER:
        table = grammar.predict(tableaux, temperature=check_temperature(temperature), seed=seed)
        tables = {"predictions": table, "weights": grammar.summary()}
        tables |= unchecked_tables(tableaux, table["predicted"].to_numpy(), cells)
        return Prediction(settings, description.impossible_facts(tableaux, grammar.family), tables)

    require_counts(tableaux)
    model = GrammarModel(tableaux, pooled=pooled, family=grammar.family)
    tempered = Departure(lexicon_of(grammar), tempered=True)
    found = estimate(tempered.model(model), "auto", options)
    tables = description.checked_model_tables(model, found, seed, cells, free_weights=False)
    tables["weights"] = grammar.summary()
    tables["parameters"] = description.other_parameters(model.layout, found, "grammar_weight")
    facts = data_facts(tableaux, model.variation) | found.facts
    tree = description.model_tree(model, found, seed)
    return Prediction(model.settings() | settings, facts, tables, tree)


def simulate(
    grammar: GrammarSource,
    tableaux: Source | Tableaux,
    *,
    participants: int = 1,
    trials: int = 1,
    temperature: float = 1.0,
    participant_sd: float | None = None,
    item_sd: float | None = None,
    family: str | None = None,
    seed: int = 0,
) -> Result:
    """Simulate an experiment in which each participant answers each tableau `trials` times.

    A posterior gives one draw for the whole experiment.

    Args:
        participant_sd: How much each participant's weights differ from the grammar's.
        item_sd: How much each item's log odds do. Both are by default what the fit found, or 0.
        family: As for `predict`.

    Returns:
        A `Result` with the table `responses`, which is a tableaux file.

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
    return Result(settings, {}, {"responses": everyone.with_frequency(counts[:, 0]).to_frame()})


def as_fit(grammar: GrammarSource, family: str | None = None) -> Fit:
    """Weights of the user's own become a fit with nothing else in it.

    A family that is asked for must be theirs.
    """
    found = grammar if isinstance(grammar, Fit) else _own_weights(grammar, family or MAXENT.name)
    if family is not None and as_family(family) != found.family:
        raise InputError(
            f"These weights are for the family '{found.family.name}', and would mean something "
            f"else in '{family}'. Leave out --family, or fit again with --family {family}."
        )
    return found


def _own_weights(grammar: GrammarSource, family: str) -> Fit:
    if isinstance(grammar, Result):
        raise InputError(
            f"A result of the kind '{grammar.kind}' is no grammar for tableaux. Give one from "
            "`fit`."
        )
    columns = ["constraint", "weight"]
    aliases = {"constraint": ["name"], "weight": ["weights"]}
    table = read_grid(as_pairs(grammar, columns)).table(columns, aliases)
    names = table.text("constraint", required=True)
    weights = table.number("weight")
    missing = np.isnan(weights)
    table.refuse(missing, "weight", "the weight is missing. Write 0 to switch a constraint off.")
    repeated = pd.Series(names).duplicated().to_numpy()
    table.refuse(repeated, "constraint", "'{}' already has a weight. Keep one.")
    if "family" in table:
        written = table.text("family", required=True)
        family = written[0]
        unknown = ~np.isin(written, list(FAMILIES))
        table.refuse(unknown, "family", f"'{{}}' is no family. Write {' or '.join(FAMILIES)}.")
        mixed = f"'{{}}' is not the first row's '{family}'. A grammar has one family."
        table.refuse(written != family, "family", mixed)
    table.announce(counted(len(names), "weight"), [*columns, "family"])
    chosen = as_family(family)
    own = description.with_family(pd.DataFrame({"constraint": names, "weight": weights}), chosen)
    return Fit({"abbreviations": list(names), "family": chosen.name}, {}, {"weights": own})


def lexicon_of(grammar: Fit) -> Lexicon:
    """What is known of a grammar's weights before the speakers are heard."""
    draws = grammar.weight_draws()
    return Lexicon.of(draws, grammar.model() if "log_evidence" in grammar.facts else None)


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
    floor = fitted.floor if participant_sd is None else None
    return replace(fitted, values=values, labels=labels, variation=variation, floor=floor)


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
