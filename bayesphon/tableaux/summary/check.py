"""A fitted model's cells, and a posterior predictive check on them (Gelman, Meng and Stern 1996).

The experiment is replicated with the same participants and new items. Fitted items' effects would
make up for a missing constraint, so that no model could fail.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.results.pointwise import Values
from bayesphon.results.result import thin
from bayesphon.runtime.threads import in_threads
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.layout import Layout, numbered
from bayesphon.tableaux.model.speakers import CANDIDATE_SHARE, parameters_from
from bayesphon.tableaux.summary.cells import (
    Cells,
    cell_table,
    choose_cells,
    pooled_tableaux,
    profiles_of,
)

_REPLICATIONS = 1000
_LEAST_REPLICATIONS = 100  # for very many candidates
_MOST_VALUES = 2_000_000  # outcomes times replications
_BATCH_VALUES = 500_000
_LEAST_VARIANCE = 0.25  # that of the square root of a Poisson count
_STREAM = 4  # of the seed's random numbers


class _Counts(NamedTuple):
    """Each [cell, replication]."""

    expected: np.ndarray
    replicated: np.ndarray


def unchecked_tables(
    tableaux: Tableaux, predicted: np.ndarray, column: str | None = None
) -> dict[str, pd.DataFrame]:
    """`pooled_tableaux` and, if there are answers, `cells`; for data that were not fitted."""
    profiles = profiles_of(tableaux)
    tables = {"pooled_tableaux": pooled_tableaux(tableaux, profiles, {"predicted": predicted})}
    if tableaux.frequency.any():
        cells = choose_cells(tableaux, profiles, predicted, column)
        tables["cells"] = cell_table(tableaux, cells, predicted)
    return tables


def checked_tables(
    layout: Layout,
    values: Values,
    predictions: pd.DataFrame,
    *,
    column: str | None = None,
    seed: int = 0,
    free_weights: bool = True,
) -> dict[str, pd.DataFrame]:
    """The same tables for the data that were fitted; and given draws and counts, `check`.

    `free_weights` says whether each weight was fitted to these answers.
    """
    tableaux = layout.tableaux
    predicted = predictions.get("without_item", predictions["predicted"]).to_numpy()
    typical = np.exp(_log_p(layout, _population(layout, values)))[0]
    shares = {"predicted": predicted}
    if layout.variation.groupings or layout.variation.slopes:
        shares["typical"] = typical
    profiles = profiles_of(tableaux)
    tables = {"pooled_tableaux": pooled_tableaux(tableaux, profiles, shares)}

    # Bands of participants' own fitted probabilities would sort their answers by their luck.
    cells = choose_cells(tableaux, profiles, typical, column)
    table = tables["cells"] = cell_table(tableaux, cells, predicted)
    is_sampled = any(len(draws) > 1 for draws in values.values())
    if not is_sampled or (tableaux.frequency % 1).any():
        return tables

    counts = _replicate(layout, values, cells, seed)
    low, high = np.quantile(counts.replicated, INTERVAL, axis=1, method="nearest")
    table["predictive_low"] = low / table["answers"]
    table["predictive_high"] = high / table["answers"]
    observed = cells.sums(tableaux.frequency)
    check = {
        "p": _p_value(observed, counts),
        "replications": counts.replicated.shape[1],
        "cells": len(table),
        "outside": int(np.sum((observed < low) | (observed > high))),
        "weak": _weakness(layout, cells, free_weights),
    }
    return tables | {"check": pd.DataFrame([check])}


def _log_p(layout: Layout, values: Values) -> np.ndarray:
    """As [draw, outcome]."""
    return layout.log_probabilities(parameters_from(layout, values)).T


def _without_items(values: Values) -> Values:
    return {name: draws for name, draws in values.items() if name != "item_effect"}


def _population(layout: Layout, values: Values) -> Values:
    """One draw: the mean weights, with no slopes and nobody's deviations."""
    means = {name: draws.mean(0, keepdims=True) for name, draws in _without_items(values).items()}
    for name, mean in means.items():
        if name == "slope" or name.startswith("slope_deviation"):
            means[name] = np.zeros_like(mean)
    for number, levels in enumerate(layout.levels):
        means[numbered("group_weight", number)] = means["weight"][:, None].repeat(len(levels), 1)
    return means


def _replicate(layout: Layout, values: Values, cells: Cells, seed: int) -> _Counts:
    tableaux = layout.tableaux
    outcomes = len(tableaux.totals)
    wanted = int(np.clip(_MOST_VALUES // outcomes, _LEAST_REPLICATIONS, _REPLICATIONS))
    values = {name: thin(draws, wanted) for name, draws in _without_items(values).items()}
    replications = len(next(iter(values.values())))
    batch = max(_BATCH_VALUES // outcomes, 1)
    entries = (np.ones(len(cells.cell)), (cells.cell, cells.outcomes))
    members = sparse.csr_array(entries, (len(cells.labels), outcomes))
    observed = Counts.of(tableaux.outcome_tableau, tableaux.frequency, layout.variation)

    def run(start: int) -> _Counts:
        rng = np.random.default_rng([seed, _STREAM, start])
        some = {name: draws[start : start + batch] for name, draws in values.items()}
        answers = observed.distribution(_log_p(layout, some), some)
        expected = members @ answers.mean.T
        if layout.variation.has_item_effects:
            noise = rng.standard_normal((*answers.batch_shape, len(layout.item_candidates)))
            effects = CANDIDATE_SHARE * some["item_spread"][:, None] * noise
            answers = observed.distribution(_log_p(layout, some | {"item_effect": effects}), some)
        replicated = members @ answers.replicate(rng).T
        return _Counts(expected.astype(np.float32), replicated)

    batches = in_threads(run, range(0, replications, batch))
    return _Counts(*map(np.hstack, zip(*batches, strict=True)))


def _p_value(observed: np.ndarray, counts: _Counts) -> float:
    """The share of replications that are as far from what their draw expects as the data are.

    The distance is Freeman and Tukey's, between square roots, which suits small counts. Each
    cell's part is divided by its mean in the replications, since items add to some cells' noise.
    """
    roots = np.sqrt(counts.expected)
    replicated = (np.sqrt(counts.replicated, dtype=np.float32) - roots) ** 2
    seen = (np.sqrt(observed, dtype=np.float32)[:, None] - roots) ** 2
    # The data count as one more. Otherwise only the replications would shrink their own distances,
    # which over thousands of cells is enough to reject a true model.
    variance = (replicated.sum(axis=1) + seen.mean(axis=1)) / (replicated.shape[1] + 1)
    precision = 1 / np.maximum(variance, _LEAST_VARIANCE)
    return float(np.mean(precision @ replicated >= precision @ seen))


def _weakness(layout: Layout, cells: Cells, free_weights: bool) -> str:
    """Why the check could hardly fail, if that is so: "weights" or "items"."""
    tableaux = layout.tableaux
    groups = cells.labels["group"].nunique()
    free_shares = len(cells.labels) - groups
    if free_weights and 0 < free_shares <= len(tableaux.constraints):
        return "weights"
    if layout.variation.items is None:
        return ""
    items = tableaux.rows[layout.variation.items].iloc[tableaux.first_rows[cells.outcomes]]
    return "items" if items.groupby(cells.cell).nunique().median() < 2 else ""
