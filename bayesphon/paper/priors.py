"""Sentences on the priors of weights."""

import re

import pandas as pd

from bayesphon.paper.wording import joined, label, labels
from bayesphon.plot.grammars import full_names

_MOST_KINDS = 4  # more priors than this are left to the table
# As `priors.named.describe` writes them.
_NORMAL = re.compile(r"Normal\(mu (\S+), sigma (\S+)\)(?:, at least (\S+))?")
_FLAT = re.compile(r"flat(?:, at least (\S+))?")


def prior_sentences(table: pd.DataFrame | None) -> list[str]:
    """From a table with `constraint`, `prior` and perhaps `hypothesis`."""
    if table is None or "prior" not in table or table.empty:
        return []
    if "hypothesis" not in table:
        clause = _clause(table)
        return [f"{clause[0].upper()}{clause[1:]}."]
    everything = table["constraint"].drop_duplicates()
    said = []
    for name, rows in table.groupby("hypothesis", sort=False):
        lacking = everything[~everything.isin(rows["constraint"])]
        without = f" which lacks {labels(lacking)}," if len(lacking) else ""
        said.append(f"Under {label(name)},{without} {_clause(rows)}.")
    return said


def is_flat(table: pd.DataFrame | None) -> bool:
    """Whether no weight has a prior."""
    if table is None or "prior" not in table or table.empty:
        return False
    return all(map(_FLAT.fullmatch, table["prior"]))


def _clause(table: pd.DataFrame) -> str:
    names = full_names(table).groupby(table["prior"], sort=False)
    if len(names) == 1:
        return f"each weight had {_in_words(table['prior'].iloc[0])}"
    if len(names) > _MOST_KINDS:
        return f"each weight had {_summary(table['prior'])} (the tables give each)"
    commonest = names.size().idxmax()
    parts = [f"{labels(own)} had {_in_words(prior)}" for prior, own in names if prior != commonest]
    rest = names.get_group(commonest)
    others = labels(rest) if len(rest) == 1 else "every other weight"
    return f"{'; '.join(parts)}; and {others} had {_in_words(commonest)}"


def _in_words(prior: str) -> str:
    if normal := _NORMAL.fullmatch(prior):
        mu, sigma, low = normal.groups()
        cut = f", truncated below at {low}" if low else ""
        return f"a normal prior with mean {mu} and standard deviation {sigma}{cut}"
    if flat := _FLAT.fullmatch(prior):
        return f"no prior, but a lower bound of {flat[1]}" if flat[1] else "no prior and no bound"
    if prior.startswith("from "):
        return f"a prior defined by the function {label(prior.removeprefix('from '))}"
    return f"the prior {label(prior)}"


def _summary(priors: pd.Series) -> str:
    parts = priors.str.extract(f"^{_NORMAL.pattern}$").set_axis(["mu", "sigma", "low"], axis=1)
    if parts["mu"].isna().any() or parts["low"].nunique(dropna=False) > 1:
        return "a prior of its own"
    ranges = [_range("mean", parts["mu"]), _range("standard deviation", parts["sigma"])]
    low = parts["low"].iloc[0]
    cut = "" if pd.isna(low) else f", truncated below at {low}"
    return f"a normal prior of its own, with {joined(ranges)}{cut}"


def _range(name: str, figures: pd.Series) -> str:
    values = figures.str.partition("±")[0].astype(float)
    if values.nunique() == 1:
        return f"{name} {values.iloc[0]:g}"
    return f"a {name} from {values.min():g} to {values.max():g}"
