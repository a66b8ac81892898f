"""Priors files: ours, maxent.ot's and the MaxEnt Grammar Tool's."""

import numpy as np
import numpyro.distributions as dist
import pandas as pd

from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Grid, Source, Table, read_grid
from bayesphon.files.grid import looks_numeric
from bayesphon.kit.priors.named import Priors, normal

FORMATS = ("maxent.ot", "grammar-tool")
_COLUMNS = {
    "constraint": ["constraints", "name"],
    "mu": ["mean", "μ"],
    "sigma": ["sd", "σ"],
    "variance": [],
}


def read_priors(
    source: Source,
    *,
    format: str | None = None,
    default: dist.Distribution | None = None,
    allow_negative: bool = False,
) -> Priors:
    """Read a normal prior for each constraint.

    Args:
        source: A path or a DataFrame, with the columns `constraint`, `mu`, and either `sigma` or
            `variance`.
        format: How to read three columns with no header. In "maxent.ot" the third is a standard
            deviation. In "grammar-tool" it is twice the variance, and the mean's sign is ignored.
        default: The prior for constraints that the file leaves out.
        allow_negative: Do not truncate at 0.

    Returns:
        `Priors`, a mapping from each constraint's name to its distribution. Its `to_frame()` is a
        table of `constraint`, `mu` and `sigma`.

    Example, after `bayesphon example wug wug`:
        >>> bp.read_priors("wug/priors.csv")
        *Coda: Normal(mu 3, sigma 3), at least 0
        *Complex: Normal(mu 3, sigma 3), at least 0
        Max: Normal(mu 0, sigma 3), at least 0
        Dep: Normal(mu 0, sigma 3), at least 0
    """
    if format is not None:
        check_choice("priors format", format, FORMATS)
    grid = read_grid(source)
    table = grid.find_table(["constraint", "mu"], _COLUMNS)
    from_grammar_tool = table is None and format == "grammar-tool"
    if table is None:
        table = _headerless(grid, format)
    table = table.checked()
    spread_column = _spread_column(table)
    names = table.text("constraint", required=True)
    mu = table.number("mu")
    spread = table.number(spread_column, infinite=True)

    repeated = pd.Series(names).duplicated().to_numpy()
    table.refuse(repeated, "constraint", "'{}' already has a prior. Keep one row.")
    table.refuse(np.isnan(mu), "mu", "mu is missing. Write 0 for no preferred weight.")
    problem = "the value is missing. Write a positive number, or inf for no prior."
    table.refuse(np.isnan(spread), spread_column, problem)
    problem = "{} is not above 0. To hold a weight at mu, use a small value such as 0.001."
    table.refuse(spread <= 0, spread_column, problem)

    if from_grammar_tool:
        mu = np.abs(mu)
        spread = spread / 2
    sigma = spread if spread_column == "sigma" else np.sqrt(spread)
    table.announce(f"priors for {counted(len(names), 'constraint')}", _COLUMNS)
    named = {}
    places = {}
    for row, name in enumerate(names):
        named[name] = normal(mu[row], sigma[row], allow_negative=allow_negative)
        places[name] = table.place(row)
    return Priors(named, default, places)


def _spread_column(table: Table) -> str:
    present = [name for name in ("sigma", "variance") if name in table]
    if len(present) != 1:
        raise InputError(
            f"{table.header_place}: there must be exactly one of the columns 'sigma' (a standard "
            "deviation) and 'variance'. Name the column for what it holds."
        )
    return present[0]


def _headerless(grid: Grid, format: str | None) -> Table:
    # Rows of a single cell before the first prior are a title.
    has_more_cells = grid.codes[:, 1:].any(axis=1)
    start = int(has_more_cells.argmax())
    first = grid.row(start)
    if len(first) < 3 or not looks_numeric(first[1]):
        raise InputError(
            f"{grid.place(start)}: this is not the header of a priors file. "
            "Name the columns 'constraint', 'mu', and 'sigma' or 'variance'."
        )
    if format is None:
        raise InputError(
            f"{grid.name}: there is no header, so the third column could be a standard deviation "
            "(maxent.ot) or twice the variance (the MaxEnt Grammar Tool). Pick one with "
            "--priors-format maxent.ot or --priors-format grammar-tool (format= in Python), "
            "or add the header: constraint, mu, sigma."
        )
    header = ["constraint", "mu", "sigma" if format == "maxent.ot" else "variance"]
    unnamed = [""] * (len(first) - len(header))
    return grid.below(start - 1, header + unnamed)
