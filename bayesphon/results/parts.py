"""What a result declares for its report and for a paper. They are plain data, and draw nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesphon.results.display import heading, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 40  # a longer figure is unreadable and slow
INTERVALS = "Markers are means; thick and thin lines are central 50% and 95% intervals."
_WORKINGS = ["sd", "r_hat", "ess", "family", "expected_before", "predicted_low", "predicted_high"]
DEFAULT_TIER = "default"  # in a column `tier`, it goes without saying
_USUAL = {"identified": "yes", "tier": DEFAULT_TIER}


@dataclass(frozen=True)
class Table:
    """A table, and the name of the CSV file that holds all of it."""

    frame: pd.DataFrame
    name: str = ""
    caption: str = ""
    folded: bool | None = None  # by default, if it is long
    labels: Collection[str] = ()  # columns that the user named, whose headings stay as they are


@dataclass(frozen=True)
class Drawing:
    """A figure that is drawn when a report or an export is made.

    Attributes:
        draw: The name of a function in `bayesphon.plot`, or a function of your own. It is called
            with the result and the `arguments`, and returns a matplotlib Figure.
        name: That of its files in an export. By default the function's.
    """

    draw: "str | Callable[..., Figure]"
    caption: str
    name: str = ""
    arguments: Sequence[Any] = ()


Part = str | Table | Drawing


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs (strings), tables, drawings and finished pictures."""

    heading: str
    parts: Sequence[Any]


@dataclass(frozen=True)
class PaperTable:
    """Values, with what it takes to set them.

    Attributes:
        name: For a sheet, and for LaTeX's label.
        labels: The columns that the user named, by position. Their headings stay as they are.
        weights: For a tableau, the weight to write above a column, by position.
        starts: For a tableau, the first row of each input.
        keys: How many of the first columns to repeat, if the table is too wide for one page.
    """

    name: str
    caption: str
    values: pd.DataFrame
    labels: Collection[int] = ()
    weights: Mapping[int, float] = field(default_factory=dict)
    starts: Collection[int] = ()
    keys: int = 1

    @classmethod
    def tidied(cls, name: str, caption: str, table: pd.DataFrame) -> "PaperTable":
        """Without the sampler's workings, and columns that say nothing."""
        table = tidy(table)
        return cls(name, caption, table, keys=key_count(table))

    @classmethod
    def as_it_is(cls, name: str, table: pd.DataFrame) -> "PaperTable":
        """Under its name, and with its headings untouched."""
        caption = f"{name.replace('_', ' ').capitalize()}."
        return cls(name, caption, table, range(table.shape[1]))

    @classmethod
    def wide(cls, name: str, caption: str, table: pd.DataFrame) -> "PaperTable":
        """Every column but the first was named by the user."""
        return cls(name, caption, table, range(1, table.shape[1]))

    def headings(self) -> list[str]:
        names = enumerate(map(str, self.values.columns))
        return [plain(name if place in self.labels else heading(name)) for place, name in names]

    def caption_for(self, rows: int) -> str:
        """The caption, if only so many rows are shown."""
        total = len(self.values)
        cut = f" These are the first {rows:,} rows of {total:,}." if total > rows else ""
        return plain(self.caption + cut)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns=_WORKINGS, errors="ignore")
    silent = [name for name, column in table.items() if (column.isna() | (column == "")).all()]
    for name, usual in _USUAL.items():
        if name in table and (table[name] == usual).all():
            silent.append(name)
    return table.drop(columns=silent)


def key_count(table: pd.DataFrame) -> int:
    """The leading columns that say which row is which: at most two."""
    is_text = [dtype.kind not in "fiu" for dtype in table.dtypes[:2]]
    return 2 if is_text == [True, True] else 1
