"""A model's data and prior, kept with its draws so that a later analysis has its likelihood."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesphon.kit.distributions import WeightNormal
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import Family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.variation import Variation

if TYPE_CHECKING:
    from xarray import DataTree

GROUP = "constant_data"


@float64
def keep_model(tree: "DataTree", model: GrammarModel) -> None:
    """Only a prior of normals can be written down, so with any other nothing is kept."""
    import xarray

    if model.prior.joint.rescaled(1.0) is None:
        return
    tableaux = model.tableaux
    small = tableaux.violations.astype(np.int8)
    violations = small if (small == tableaux.violations).all() else tableaux.violations
    mu, sigma, low = map(np.asarray, model.prior.joint.normal_parameters())
    variables = {
        "violations": (("row", "constraint"), violations),
        "tableau": ("row", tableaux.tableau),
        "outcome": ("row", tableaux.outcome),
        "prior_mu": ("constraint", mu),
        "prior_sigma": ("constraint", sigma),
        "prior_low": ("constraint", low),
    }
    for number, name in enumerate(_columns(model.variation)):
        column = tableaux.rows[name]
        dtype = float if column.dtype.kind == "f" else object
        variables[f"column_{number}"] = ("row", column.to_numpy(dtype))
    tree[GROUP] = xarray.Dataset(variables)


def kept_model(
    tree: "DataTree", constraints: Sequence[str], variation: Variation, family: Family
) -> GrammarModel | None:
    """The model that `keep_model` wrote, if it wrote one."""
    if GROUP not in tree.children:
        return None
    variables = tree[GROUP].data_vars
    kept = {name: variable.to_numpy() for name, variable in variables.items()}
    columns = {}
    for number, name in enumerate(_columns(variation)):
        columns[name] = kept[f"column_{number}"]
    names = tuple(constraints)
    tableaux = Tableaux(
        rows=pd.DataFrame(columns),
        violations=kept["violations"].astype(float),
        tableau=kept["tableau"],
        outcome=kept["outcome"],
        constraints=names,
        abbreviations=names,
        source="the grammar's own data",
    )
    normals = zip(names, kept["prior_mu"], kept["prior_sigma"], kept["prior_low"], strict=True)
    prior = {}
    for name, mu, sigma, low in normals:
        prior[name] = WeightNormal(mu, sigma, None if np.isinf(low) else low)
    return GrammarModel(tableaux, prior, family=family, variation=variation)


def _columns(variation: Variation) -> list[str]:
    """Those that the model reads, each once."""
    columns = ["input", "output", "frequency"]
    if variation.items:
        columns.append(variation.items)
    columns += [grouping.column for grouping in variation.groupings]
    columns += [slope.column for slope in variation.slopes]
    return list(dict.fromkeys(columns))
