"""Tables as people read them. The saved files keep every digit and the programs' names."""

import math
import unicodedata

import pandas as pd

from bayesphon.errors import parameter_name

_PLACES = 3
_HUGE = 1e9  # from here on, a number is written with an exponent
# Columns that are never exactly 0 or 1, each with one that tells it from a user's of that name.
_PROBABILITIES = {
    "p": "statistic",
    "probability": "log_evidence",
    "p_over": "shift",
    "p_less_similar": "stimulus",
}
_SMALLEST_SHOWN = 0.001
_WORDS = {
    "aic": "AIC",
    "aicc": "AICc",
    "auc": "AUC",
    "bayes": "Bayes",
    "bic": "BIC",
    "ess": "ESS",
    "oe": "O/E",
    "pareto": "Pareto",
    "sd": "SD",
    "se": "SE",
}


def formatted(table: pd.DataFrame, places: int = _PLACES) -> pd.DataFrame:
    """The table as text, rounded for reading."""
    columns = []
    for name, column in table.items():
        if name in _PROBABILITIES and _PROBABILITIES[name] in table:
            columns.append([_probability(value, can_be_one=name == "p") for value in column])
        else:
            columns.append(_column(str(name), column, places))
    return pd.DataFrame(dict(enumerate(columns)), dtype=object).set_axis(table.columns, axis=1)


def html_table(table: pd.DataFrame) -> str:
    return formatted(table).to_html(index=False, border=0)


def heading(column: str) -> str:
    """One of our columns' names in words, such as "log Bayes factor"."""
    if not column.islower():
        return column
    words = column.replace("r_hat", "R-hat").split("_")
    return " ".join(_WORDS.get(word, word) for word in words)


def number(value: float, places: int) -> str:
    """A blank for a missing value, and no sign on a value that rounds to 0."""
    if math.isnan(value):
        return ""
    return f"{value:z.{places}f}" if abs(value) < _HUGE else f"{value:.3g}"


def _column(name: str, column: pd.Series, places: int) -> list[str]:
    values = column.tolist()
    if name == "parameter" and column.dtype.kind != "f":
        return [parameter_name(str(label)) for label in values]
    if column.dtype.kind == "f":
        is_whole = name != "weight" and (column.dropna() % 1 == 0).all()
        if is_whole or name in ("ess", "min_ess"):
            places = 0
    return [_cell(value, places) for value in values]


def _cell(value: object, places: int) -> str:
    if isinstance(value, float):
        return number(value, places)
    return "" if value is None else str(value)


def _probability(value: float, *, can_be_one: bool) -> str:
    if value < _SMALLEST_SHOWN:
        return f"< {_SMALLEST_SHOWN}"
    if value > 1 - _SMALLEST_SHOWN and not can_be_one:
        return f"> {1 - _SMALLEST_SHOWN}"
    return number(value, _PLACES)


def plain(text: str) -> str:
    """Without control characters, which neither XML nor TeX can hold."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
