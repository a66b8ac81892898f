"""Priors files: ours, maxent.ot's and the MaxEnt Grammar Tool's."""

import numpy as np
import numpyro.distributions as dist
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Grid, Source, Table, read_grid
from bayesphon.files.grid import looks_numeric
from bayesphon.priors.named import Priors, normal

FORMATS = ("maxent.ot", "grammar-tool")
_COLUMNS = {"constraint": ["constraints", "name"], "mu": ["mean", "μ"], "sigma": ["sd", "σ"], "variance": []}


def read_priors(
    source: Source,
    *,
    format: str | None = None,
    default: dist.Distribution | None = None,
    allow_negative: bool = False,
) -> Priors:
    """Read a normal prior for each constraint from the columns `constraint`, `mu`, and `sigma` or `variance`.

    Args:
        source: A path or a DataFrame.
        format: How to read three columns with no header. In "maxent.ot" the third is a standard deviation.
            In "grammar-tool" it is twice the variance, and the sign of the mean is ignored.
        default: The prior for constraints that the file leaves out.
        allow_negative: Do not truncate at 0.
    """
    if format is not None:
        check_choice("priors format", format, FORMATS)
    grid = read_grid(source)
    table = grid.find_table(["constraint", "mu"], _COLUMNS)
    tool = table is None and format == "grammar-tool"
    table = (_headerless(grid, format) if table is None else table).checked()
    if ("sigma" in table) == ("variance" in table):
        raise InputError(
            f"{table.header_place}: there must be exactly one of the columns 'sigma' (a standard deviation) and "
            "'variance'. Name the column for what it holds."
        )
    width = "sigma" if "sigma" in table else "variance"
    names = table.text("constraint", required=True)
    mu, spread = table.number("mu"), table.number(width, infinite=True)
    table.refuse(pd.Series(names).duplicated().to_numpy(), "constraint", "'{}' already has a prior. Keep one row.")
    table.refuse(np.isnan(mu), "mu", "mu is missing. Write 0 for no preferred weight.")
    table.refuse(np.isnan(spread), width, "the value is missing. Write a positive number, or inf for no prior.")
    table.refuse(spread <= 0, width, "{} is not above 0. To hold a weight at mu, use a small value such as 0.001.")
    if tool:
        mu, spread = np.abs(mu), spread / 2
    sigma = spread if width == "sigma" else np.sqrt(spread)
    table.announce(f"priors for {counted(len(names), 'constraint')}", _COLUMNS)
    return Priors(
        {name: normal(m, s, allow_negative=allow_negative) for name, m, s in zip(names, mu, sigma, strict=True)},
        default,
        {name: table.place(row) for row, name in enumerate(names)},
    )


def _headerless(grid: Grid, format: str | None) -> Table:
    # Rows of a single cell before the first prior are a title.
    start = next((row for row in range(len(grid)) if grid.codes[row, 1:].any()), 0)
    first = grid.row(start)
    if len(first) < 3 or not looks_numeric(first[1]):
        raise InputError(
            f"{grid.place(start)}: this is not the header of a priors file. "
            "Name the columns 'constraint', 'mu', and 'sigma' or 'variance'."
        )
    if format is None:
        raise InputError(
            f"{grid.name}: there is no header, so the third column could be a standard deviation (maxent.ot) or "
            "twice the variance (the MaxEnt Grammar Tool). Pick one with --priors-format maxent.ot or "
            "--priors-format grammar-tool (format= in Python), or add the header: constraint, mu, sigma."
        )
    header = ["constraint", "mu", "sigma" if format == "maxent.ot" else "variance"]
    return grid.below(start - 1, header + [""] * (len(first) - 3))
