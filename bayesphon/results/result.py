"""The common shape of results. They are plain data, so a loaded one can do all a fresh one can."""

import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.errors import counted
from bayesphon.results.display import formatted, html_table

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN_ROWS = 40
# Enough to put the Monte Carlo error of an interval's end near 1.5% of its width.
PREDICTION_DRAWS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of an analysis.

    Attributes:
        settings: What was asked for.
        facts: Single figures, such as `log_likelihood` or `log_evidence`.
        tables: DataFrames by name. Each is saved as NAME.csv, and the first is the `summary()`.
        posterior: The draws as a DataTree for ArviZ, if anything was sampled.
        texts: Other files, by file name.
        versions: For a loaded result, those of the libraries that made it.
    """

    kind: ClassVar[str] = "result"

    settings: dict[str, Any]
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    posterior: "DataTree | None" = None
    texts: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def summary(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values())).copy()

    def findings(self) -> list[str]:
        """What was found, in a few plain sentences."""
        return []

    def printed(self) -> pd.DataFrame:
        """The part of the main table that is worth a screen."""
        table = self.summary().drop(columns=["sd"], errors="ignore")
        if "identified" in table and (table["identified"] == "yes").all():
            return table.drop(columns="identified")
        return table

    def __repr__(self) -> str:
        table = self.printed()
        text = formatted(table.head(_SHOWN_ROWS)).to_string(index=False)
        return "\n".join([text, *_rest(table), "", *self.findings()]).rstrip()

    def _repr_html_(self) -> str:
        """For notebooks. The classes keep a label's $ signs from being read as mathematics."""
        table = self.printed()
        sentences = [f"<p>{html.escape(text)}</p>" for text in _rest(table) + self.findings()]
        body = html_table(table.head(_SHOWN_ROWS)) + "".join(sentences)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def draws(self, name: str, most: int | None = None, group: str = "posterior") -> np.ndarray:
        """A variable's draws with the chains end to end, evenly thinned to at most `most`."""
        if self.posterior is None:
            raise AttributeError("This result has no draws. Fit without method='map'.")
        return draws_in(self.posterior[group], name, most)


def draws_in(group: Any, name: str, most: int | None) -> np.ndarray:
    """The same, from one group of a DataTree."""
    values = group[name].to_numpy()
    return thin(values.reshape(-1, *values.shape[2:]), most)


def _rest(table: pd.DataFrame) -> list[str]:
    hidden = len(table) - _SHOWN_ROWS
    return [f"... and {counted(hidden, 'more row')}"] if hidden > 0 else []


def thin(draws: np.ndarray, most: int | None) -> np.ndarray:
    """At most `most` evenly spaced draws."""
    if most is None or len(draws) <= most:
        return draws
    return draws[np.linspace(0, len(draws) - 1, most).astype(int)]
