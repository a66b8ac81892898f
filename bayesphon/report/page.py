"""The parts of a report, and their HTML."""

import base64
import io
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from bayesphon.plot.style import styled
from bayesphon.results.display import formatted, heading

_PAGE_DPI = 150
# A file is the same whenever it is made.
_NO_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}

_FOLDED_ROWS = 25  # a longer table starts folded
_MOST_ROWS = 500


@dataclass(frozen=True)
class Picture:
    """A drawn figure. `name` is that of its files in an export."""

    figure: Figure
    caption: str
    name: str = ""

    def content(self, format: str, **options: Any) -> bytes:
        """The figure as a file's bytes."""
        file = io.BytesIO()
        with styled():
            self.figure.savefig(file, format=format, metadata=_NO_METADATA.get(format), **options)
        return file.getvalue()

    @cached_property
    def uri(self) -> str:
        """An SVG, whose labels are text. So the browser finds the letters that our font lacks."""
        with styled(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            svg = self.content("svg", dpi=_PAGE_DPI)
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def plot(draw: Callable[..., Figure], caption: str, *args: Any, **kwargs: Any) -> Picture:
    """Call `draw(*args, **kwargs)` under the reports' style.

    Returns:
        A `Picture` of the figure that it returns, for a `Section`.
    """
    with styled():
        figure = draw(*args, **kwargs)
        if figure.canvas.manager is not None:  # it was made through pyplot, which is slow to import
            from matplotlib import pyplot

            pyplot.close(figure)
    return Picture(figure, caption)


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
