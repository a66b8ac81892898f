"""The tables and sentences in which every analysis of tableaux describes its model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesphon.errors import counted, listing
from bayesphon.results import Result
from bayesphon.results.estimate import Estimate
from bayesphon.results.pointwise import add_pointwise
from bayesphon.results.result import thin
from bayesphon.results.weights import combination_tables
from bayesphon.tableaux.analyses.check import checked_tables
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, Family, as_family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.model.layout import Layout, numbered
from bayesphon.tableaux.model.pointwise import pointwise
from bayesphon.tableaux.model.prediction import draws_to_predict, fitted_predictions
from bayesphon.tableaux.model.speakers import parameters_from, site_labels

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN_SLOPES = 6


def family_of(result: Result) -> Family:
    """MaxEnt, if the result names no one family."""
    return as_family(result.settings.get("family", MAXENT.name))


def weights_table(model: GrammarModel, found: Estimate) -> pd.DataFrame:
    status = model.identification.status[: len(model.tableaux.constraints)]
    return with_family(found.weights(model.prior).assign(identified=status), model.family)


def with_family(weights: pd.DataFrame, family: Family) -> pd.DataFrame:
    """A table of weights names any other family, so that it cannot be taken for MaxEnt's."""
    return weights if family == MAXENT else weights.assign(family=family.name)


def item_scale(result: Result) -> str:
    """What an item's effect is a change in."""
    dirichlet = result.settings.get("variation", {}).get("dirichlet")
    return "log odds" if dirichlet or family_of(result) == MAXENT else "harmony differences"


def model_tables(model: GrammarModel, found: Estimate) -> dict[str, pd.DataFrame]:
    """`predictions`, and as they apply `slopes` and `spreads`."""
    layout = model.layout
    most = draws_to_predict(model.tableaux)
    values = {name: thin(draws, most) for name, draws in found.values.items()}
    tables = {"predictions": fitted_predictions(layout, parameters_from(layout, values))}
    if slopes := model.variation.slopes:
        rows = [(slope.covariate, slope.constraint) for slope in slopes]
        labels = pd.DataFrame(rows, columns=["covariate", "constraint"])
        status = model.identification.status[-len(slopes) :]
        tables["slopes"] = labels.join(found.site("slope", "slope")).assign(identified=status)
    return tables | spread_tables(layout, found)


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
    return None if tree is None else add_pointwise(tree, pointwise(model.layout), seed)


def family_sentences(result: Result) -> list[str]:
    """The family, unless it is the usual one, and any responses that it cannot give."""
    said = []
    if (family := family_of(result)) != MAXENT:
        said.append(f"The family is {family.title}, so the weights are not on MaxEnt's scale.")
    for name, responses in result.facts.get("impossible", {}).items():
        said.append(
            f"{as_family(name).title} gives probability 0 to {listing(responses)} under any "
            "weights, so it can explain such a response only as a slip."
        )
    return said


def impossible_facts(tableaux: Tableaux, *families: Family) -> dict[str, Any]:
    """Under `impossible`, the observed responses that each family cannot give."""
    found = {}
    for family in families:
        if family == MAXENT:  # it can give any
            continue
        if responses := Layout(tableaux, family=family).impossible_responses():
            found[family.name] = responses
    return {"impossible": found} if found else {}


def variation_sentences(result: Result) -> list[str]:
    """What the model lets vary, what that came to, and what was left out of the data."""
    levels = result.facts.get("levels")
    if levels is None:
        return []
    said = []
    if levels:
        sources = " and between the ".join(_source(*level) for level in levels.items())
        said.append(f"The model allows for differences between the {sources}.")
        if "participant" not in levels and not result.settings["variation"]["groupings"]:
            said[-1] += (
                " The data do not say who gave which answer, so it cannot allow for those between "
                "people."
            )
    elif result.facts["n"]:
        said.append("All observations were treated as independent, and as from one grammar.")
    spreads = result.tables.get("spreads")
    if spreads is not None and "hypothesis" not in spreads:
        said += _spread_sentences(spreads, item_scale(result))
    if missed := result.facts["missed"]:
        said.append(f"Left out, with no response: {counted(missed, 'missed trial')}.")
    if notes := result.facts.get("notes"):
        said.append(f"In reading the data: {'; '.join(notes)}.")
    return said


def slope_sentences(result: Result) -> list[str]:
    slopes = result.tables.get("slopes")
    if slopes is None:
        return []
    known = slopes[slopes["identified"] == "yes"]
    clear = known.query("low > 0 or high < 0") if "low" in known else known
    said = [_slope_sentence(row) for _, row in clear.head(_SHOWN_SLOPES).iterrows()]
    if len(known) < len(slopes):
        unknown = slopes.drop(known.index)
        names = unknown["constraint"] + " on " + unknown["covariate"]
        said.append(f"The data do not identify the slopes of {listing(names)} one by one.")
    if len(known) and clear.empty:
        said.append("No identified slope is clearly different from 0.")
    return [*said, "The weights are those at the covariates' means."]


def _slope_sentence(row: pd.Series) -> str:
    interval = f" (95% interval {row['low']:.3g} to {row['high']:.3g})" if "low" in row else ""
    return (
        f"For each unit of {row['covariate']}, the weight of {row['constraint']} changes by "
        f"{row['slope']:.3g}{interval}."
    )


def _source(column: str, count: int) -> str:
    if column in ("participant", "item", "input", "word"):
        return counted(count, column)
    return f"{count} labels of '{column}'"


def _spread_sentences(spreads: pd.DataFrame, scale: str) -> list[str]:
    of_items = spreads["constraint"] == ""
    weights = spreads[~of_items]
    if "covariate" in weights:
        weights = weights[weights["covariate"] == ""]
    said = []
    for by, rows in weights.groupby("by", sort=False):
        least = rows["spread"].min()
        most = rows["spread"].max()
        size = f"{most:.2f}" if len(rows) == 1 else f"{least:.2f} to {most:.2f}"
        said.append(
            f"By {by}, the weights have standard deviations of {size} around the population's."
        )
    for row in spreads[of_items].itertuples():
        said.append(
            f"Items' {scale} have a standard deviation of {row.spread:.2f} "
            f"({row.low:.2f} to {row.high:.2f})."
        )
    return [" ".join(said)]
