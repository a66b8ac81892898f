"""Matplotlib figures as embedded SVG, in which labels stay text."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

COLOURS = ["#1f5f99", "#d9730d", "#2e8b57", "#a23b72", "#7a5c1e", "#4aa3c7", "#6b4fbb", "#b22222"]
GREY = "#9aa3ae"
_LABEL_LENGTH = 75
_STYLE: Any = {
    "text.parse_math": False,  # a constraint may be called $x$
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser finds a font for any script
    "svg.hashsalt": "bayesphon",
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.max_open_warning": 0,
}
# Matplotlib's settings and the warning filters belong to the process. Two threads that overlapped would each put back
# what the other had changed.
_drawing = threading.RLock()


@dataclass(frozen=True)
class Picture:
    """A drawn figure."""

    uri: str
    caption: str


def plot(draw: Callable[..., Figure], caption: str, *args: Any, **kwargs: Any) -> Picture:
    """Call `draw(*args, **kwargs)` under the reports' style, and keep the figure that it returns."""
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_plots")  # about its own use of xarray
        figure = draw(*args, **kwargs)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        if figure.canvas.manager is not None:  # it was made through pyplot, which is slow to import
            from matplotlib import pyplot

            pyplot.close(figure)
    return Picture("data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(), caption)


def short(labels: Iterable[object]) -> list[str]:
    """Labels that leave room for the plot. The tables have them whole."""
    texts = ("".join(c if c.isprintable() else " " for c in str(label)) for label in labels)
    return [text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…" for text in texts]
