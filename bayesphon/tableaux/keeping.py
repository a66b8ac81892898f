"""A model's data and prior, kept beside its draws so that a later analysis can multiply in its likelihood."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesphon.distributions import WeightNormal
from bayesphon.model import float64
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.family import Family
from bayesphon.tableaux.model import GrammarModel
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
        variables[f"column_{number}"] = "row", column.to_numpy(float if column.dtype.kind == "f" else object)
    tree[GROUP] = xarray.Dataset(variables)


def kept_model(
    tree: "DataTree", constraints: Sequence[str], variation: Variation, family: Family
) -> GrammarModel | None:
    """The model that `keep_model` wrote, if it wrote one."""
    if GROUP not in tree.children:
        return None
    kept = {name: variable.to_numpy() for name, variable in tree[GROUP].data_vars.items()}
    rows = pd.DataFrame({name: kept[f"column_{number}"] for number, name in enumerate(_columns(variation))})
    names = tuple(constraints)
    violations = kept["violations"].astype(float)
    tableaux = Tableaux(rows, violations, kept["tableau"], kept["outcome"], names, names, "the grammar's own data")
    normals = zip(names, kept["prior_mu"], kept["prior_sigma"], kept["prior_low"], strict=True)
    prior = {name: WeightNormal(mu, sigma, None if np.isinf(low) else low) for name, mu, sigma, low in normals}
    return GrammarModel(tableaux, prior, family=family, variation=variation)


def _columns(variation: Variation) -> list[str]:
    named = [one.column for one in variation.groupings] + [one.column for one in variation.slopes]
    return list(dict.fromkeys(["input", "output", "frequency", variation.items or "input", *named]))
