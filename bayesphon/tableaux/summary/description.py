"""The tables in which every analysis of tableaux describes its model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesphon.results.estimate import Estimate
from bayesphon.results.pointwise import add_pointwise
from bayesphon.results.result import thin
from bayesphon.results.weights import combination_tables
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, Family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.model.layout import Layout, numbered
from bayesphon.tableaux.model.pointwise import pointwise
from bayesphon.tableaux.model.prediction import draws_to_predict, fitted_predictions
from bayesphon.tableaux.model.speakers import parameters_from, site_labels
from bayesphon.tableaux.summary.check import checked_tables

if TYPE_CHECKING:
    from xarray import DataTree


def weights_table(model: GrammarModel, found: Estimate) -> pd.DataFrame:
    status = model.identification.status[: len(model.tableaux.constraints)]
    return with_family(found.weights(model.prior).assign(identified=status), model.family)


def with_family(weights: pd.DataFrame, family: Family) -> pd.DataFrame:
    """A table of weights names any other family, so that it cannot be taken for MaxEnt's."""
    return weights if family == MAXENT else weights.assign(family=family.name)


def model_tables(model: GrammarModel, found: Estimate) -> dict[str, pd.DataFrame]:
    """`predictions`, and as they apply `slopes` and `spreads`."""
    layout = model.layout
    most = draws_to_predict(model.tableaux)
    values = {name: thin(draws, most) for name, draws in found.values.items()}
    tables = {"predictions": fitted_predictions(layout, parameters_from(layout, values))}
    for name, slopes in slope_tables(layout, found).items():
        tables[name] = slopes.assign(identified=model.identification.status[-len(slopes) :])
    return tables | spread_tables(layout, found)


def slope_tables(layout: Layout, found: Estimate) -> dict[str, pd.DataFrame]:
    """`slopes`, if there are any."""
    rows = [(slope.covariate, slope.constraint) for slope in layout.variation.slopes]
    labels = pd.DataFrame(rows, columns=["covariate", "constraint"])
    return {"slopes": labels.join(found.site("slope", "slope"))} if rows else {}


def checked_model_tables(
    model: GrammarModel,
    found: Estimate,
    seed: int,
    cells: str | None = None,
    *,
    free_weights: bool = True,
) -> dict[str, pd.DataFrame]:
    """Those, with `cells`, `pooled_tableaux` and, after sampling, `check`."""
    tables = model_tables(model, found)
    checked = checked_tables(
        model.layout,
        found.values,
        tables["predictions"],
        column=cells,
        seed=seed,
        free_weights=free_weights,
    )
    return tables | checked


def spread_tables(layout: Layout, found: Estimate) -> dict[str, pd.DataFrame]:
    """`spreads`, if anything varies. The constraint is blank for items."""
    variation = layout.variation
    parts = []
    for number, grouping in enumerate(variation.groupings):
        labels = pd.DataFrame({"by": grouping.column, "constraint": layout.tableaux.constraints})
        spreads = found.site(numbered("spread", number), "spread")
        parts.append(labels.join(spreads))
        if slopes := [variation.slopes[position] for position in grouping.slopes]:
            rows = [(grouping.column, slope.constraint, slope.covariate) for slope in slopes]
            labels = pd.DataFrame(rows, columns=["by", "constraint", "covariate"])
            spreads = found.site(numbered("slope_spread", number), "spread")
            parts.append(labels.join(spreads))
    if variation.items:
        labels = pd.DataFrame({"by": ["item"], "constraint": ""})
        parts.append(labels.join(found.site("item_spread", "spread")))
    if not parts:
        return {}
    return {"spreads": pd.concat(parts, ignore_index=True).fillna({"covariate": ""})}


def effect_tables(layout: Layout, found: Estimate) -> dict[str, pd.DataFrame]:
    """Each grouping's own weights, and the items' effects."""
    tables = {}
    for number, grouping in enumerate(layout.variation.groupings):
        axes = [layout.levels[number], layout.tableaux.constraints]
        labels = pd.MultiIndex.from_product(axes, names=[grouping.column, "constraint"])
        weights = found.site(numbered("group_weight", number), "weight")
        tables[numbered("group_weights", number)] = labels.to_frame(index=False).join(weights)
    if layout.variation.has_item_effects:
        tables["item_effects"] = layout.item_candidates.join(found.site("item_effect", "effect"))
    return tables


def other_parameters(layout: Layout, found: Estimate, *shown: str) -> pd.DataFrame:
    """Those that no other table has, such as a prior function's own."""
    tabled, _ = site_labels(layout)
    return found.others(*tabled, "item_spread", *shown)


def identified_sums(model: GrammarModel, found: Estimate) -> dict[str, pd.DataFrame]:
    slopes = [f"slope of {one.constraint} on {one.covariate}" for one in model.variation.slopes]
    terms = [*model.tableaux.constraints, *slopes]
    draws = np.hstack([found.values[site] for site in ("weight", "slope") if site in found.values])
    return combination_tables(model.identification, terms, draws)


def model_tree(model: GrammarModel, found: Estimate, seed: int) -> "DataTree | None":
    """The draws, with the groups that ArviZ checks and compares models by."""
    tree = found.tree()
    return None if tree is None else add_pointwise(tree, [pointwise(model.layout)], seed)


def impossible_facts(tableaux: Tableaux, *families: Family) -> dict[str, Any]:
    """Under `impossible`, the observed responses that each family cannot give."""
    found = {}
    for family in families:
        if family == MAXENT:  # it can give any
            continue
        if responses := Layout(tableaux, family=family).impossible_responses():
            found[family.name] = responses
    return {"impossible": found} if found else {}
