"""A report: a result's sections with their figures drawn, and their HTML."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from bayesphon import plot as figures
from bayesphon.errors import check_choice
from bayesphon.plot.style import styled
from bayesphon.results import Result
from bayesphon.results.display import formatted, heading
from bayesphon.results.parts import Drawing, Section, Table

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
        return environment.get_template("page.html").render(page=self, viewed=_view)


def page_for(result: Result) -> Page:
    """Lay out a result's standard report.

    Returns:
        A `Page`, whose `html()` is what `save` writes.
    """
    sections = []
    for section in result.sections():
        parts = [_drawn(one, result) if isinstance(one, Drawing) else one for one in section.parts]
        sections.append(replace(section, parts=parts))
    return Page(result.title, result.findings(), [*sections, _settings_section(result)])


def _drawn(drawing: Drawing, result: Result) -> Picture:
    draw: Any = drawing.draw
    if isinstance(draw, str):
        check_choice("figure", draw, figures.__all__)
        draw = getattr(figures, draw)
    picture = plot(draw, drawing.caption, result, *drawing.arguments)
    words = re.findall(r"[^\W_]+", drawing.name or getattr(draw, "__name__", "figure"))
    return replace(picture, name="-".join(words))


def _view(table: Table) -> View:
    shown = table.frame.head(_MOST_ROWS)
    names = map(str, shown.columns)
    is_long = len(shown) > _FOLDED_ROWS
    return View(
        header=[name if name in table.labels else heading(name) for name in names],
        numeric=[dtype.kind in "fiu" for dtype in shown.dtypes],
        rows=formatted(shown).to_numpy().tolist(),
        total=len(table.frame),
        folded=is_long if table.folded is None else table.folded,
    )


def _settings_section(result: Result) -> Section:
    rows = []
    for name, value in result.settings.items():
        if isinstance(value, list) and value and all(isinstance(end, float) for end in value):
            value = " to ".join(dict.fromkeys(f"{end:g}" for end in value))  # a range
        if value is not None and not isinstance(value, list | dict):
            rows.append((name.replace("_", " "), str(value)))
    table = Table(pd.DataFrame(rows, columns=["setting", "value"]))
    note = (
        "Weights are penalties. The command 'bayesphon export' writes these figures and tables for "
        "a paper, and a methods paragraph with the library versions."
    )
    return Section("Settings", [table, note])
