"""The parts of a report, and their HTML."""

from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
import pandas as pd

from bayesphon.report.figures import Picture
from bayesphon.results.result import formatted

_FOLDED_ROWS = 25  # a longer table starts folded
_MOST_ROWS = 500


@dataclass(frozen=True)
class Table:
    """A table, and the name of the CSV file that holds all of it."""

    frame: pd.DataFrame
    name: str = ""
    caption: str = ""
    folded: bool | None = None  # by default, if it is long

    def view(self) -> dict[str, object]:
        shown = self.frame.head(_MOST_ROWS)
        return {
            "header": [str(name).replace("_", " ") if str(name).islower() else name for name in shown.columns],
            "numeric": [column.dtype.kind in "fiu" for _, column in shown.items()],
            "rows": formatted(shown).to_numpy().tolist(),
            "total": len(self.frame),
            "folded": len(shown) > _FOLDED_ROWS if self.folded is None else self.folded,
        }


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

    def html(self) -> str:
        loader = jinja2.PackageLoader("bayesphon.report", ".")
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        return environment.get_template("page.html").render(page=self)
