"""The common shape of results. A result is plain data, so a loaded one can do all that a fresh one can."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN_ROWS = 40
PREDICTION_DRAWS = 2000  # enough to put the Monte Carlo error of an interval's end near 1.5% of its width


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of an analysis.

    Attributes:
        settings: What was asked for.
        facts: Single figures, such as `log_likelihood` or `log_evidence`.
        tables: DataFrames by name. Each is saved as NAME.csv, and the first is the `summary()`.
        posterior: The draws as a DataTree for ArviZ, if anything was sampled.
        texts: Other files, by file name.
    """

    kind: ClassVar[str] = "result"

    settings: dict[str, Any]
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    posterior: "DataTree | None" = None
    texts: dict[str, str] = field(default_factory=dict)

    def summary(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values())).copy()

    def findings(self) -> list[str]:
        """What was found, in a few plain sentences."""
        return []

    def printed(self) -> pd.DataFrame:
        """The part of the main table that is worth a screen."""
        table = self.summary().drop(columns=["sd"], errors="ignore")
        return (
            table.drop(columns="identified")
            if "identified" in table and (table["identified"] == "yes").all()
            else table
        )

    def __repr__(self) -> str:
        table = self.printed()
        rest = [f"... and {len(table) - _SHOWN_ROWS} more rows"] if len(table) > _SHOWN_ROWS else []
        text = formatted(table.head(_SHOWN_ROWS)).to_string(index=False)
        return "\n".join([text, *rest, "", *self.findings()]).rstrip()

    def draws(self, name: str, most: int | None = None, group: str = "posterior") -> np.ndarray:
        """A variable's draws with the chains end to end, evenly thinned to at most `most`."""
        if self.posterior is None:
            raise AttributeError("This result has no draws. Fit without method='map'.")
        values = self.posterior[group][name].to_numpy()
        return thin(values.reshape(-1, *values.shape[2:]), most)


def thin(draws: np.ndarray, most: int | None) -> np.ndarray:
    """At most `most` evenly spaced draws."""
    return draws if most is None or len(draws) <= most else draws[np.linspace(0, len(draws) - 1, most).astype(int)]


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text, rounded for reading."""

    def cell(value: object, digits: int) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        return "" if np.isnan(value) else f"{value:.{digits}f}" if abs(value) < 1e9 else f"{value:.3g}"

    def digits(name: str, column: pd.Series) -> int:
        whole = pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all() and name != "weight"
        return 0 if whole or name == "ess" else 3

    return pd.DataFrame(
        {name: [cell(value, places) for value in column.tolist()]
         for name, column in table.items() for places in [digits(name, column)]}
    )  # fmt: skip
