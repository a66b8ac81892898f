"""Figures with their captions, as SVG for a page or as files for a paper."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.figure import Figure

from bayesphon.plot.style import styled

_PAGE_DPI = 150
# A file is the same whenever it is made.
_NO_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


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
