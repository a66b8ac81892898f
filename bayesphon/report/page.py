"""The parts of a report, and their HTML."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jinja2
import pandas as pd

from bayesphon.report.pictures import Picture
from bayesphon.results.display import formatted, heading

_FOLDED_ROWS = 25  # a longer table starts folded
_MOST_ROWS = 500


class View(NamedTuple):
    """A table as the template takes it."""

    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: int
    folded: bool


@dataclass(frozen=True)
class Table:
    """A table, and the name of the CSV file that holds all of it."""

    frame: pd.DataFrame
    name: str = ""
    caption: str = ""
    folded: bool | None = None  # by default, if it is long
    labels: Collection[str] = ()  # columns that the user named, whose headings stay as they are

    def view(self) -> View:
        shown = self.frame.head(_MOST_ROWS)
        names = map(str, shown.columns)
        is_long = len(shown) > _FOLDED_ROWS
        return View(
            header=[name if name in self.labels else heading(name) for name in names],
            numeric=[dtype.kind in "fiu" for dtype in shown.dtypes],
            rows=formatted(shown).to_numpy().tolist(),
            total=len(self.frame),
            folded=is_long if self.folded is None else self.folded,
        )


Part = str | Picture | Table


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, pictures and tables."""

    heading: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    """A report: its title, a few sentences on what was found, and sections."""

    title: str
    findings: Sequence[str]
    sections: Sequence[Section]

    def pictures(self) -> list[Picture]:
        """Every section's, in order."""
        found = []
        for section in self.sections:
            found += [part for part in section.parts if isinstance(part, Picture)]
        return found

    def html(self) -> str:
        """The whole page, which needs no other file."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("bayesphon.report", "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(page=self)
