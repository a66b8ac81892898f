"""How figures look, and how labels stay text in them. No setting outlives a call."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure


class Look(NamedTuple):
    """One series. Its marker and its dashes tell it apart without its colour."""

    colour: str
    marker: str
    dashes: Any


LOOKS = (
    Look("#17466f", "o", "solid"),
    Look("#e58a1f", "s", "dashed"),
    Look("#2e8b57", "^", "dotted"),
    Look("#c873a6", "D", "dashdot"),
    Look("#4d3a12", "v", (0, (7, 2))),
    Look("#4aa3c7", "P", (0, (3, 1, 1, 1, 1, 1))),
    Look("#6b4fbb", "X", (0, (1, 3))),
    Look("#b22222", "*", (0, (7, 2, 1, 2))),
)
GREY = "#9aa3ae"
GRID = "#e6e9ee"
PAGE_WIDTH = 6.5  # inches of text on a page
FONT_SIZE = 9
_LABEL_LENGTH = 75
_PRINT_DPI = 300
_SCREEN_DPI = 100
_FONT = "DejaVu Sans"  # it comes with matplotlib, and has the IPA
_OTHER_SCRIPTS = (
    "Noto Sans",
    "Charis SIL",
    "Noto Sans CJK JP",
    "Arial Unicode MS",
    "Malgun Gothic",
)
_SETTINGS = {
    "text.parse_math": False,  # a constraint may be called $x$
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser finds a font for any script
    "svg.hashsalt": "bayesphon",
    "pdf.fonttype": 42,  # embedded TrueType, which journals ask for and readers can search
    "pdf.use14corefonts": False,
    "ps.fonttype": 42,
    "savefig.dpi": _PRINT_DPI,
    "font.size": FONT_SIZE,
    "axes.prop_cycle": rcsetup.cycler(color=[look.colour for look in LOOKS]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.max_open_warning": 0,
}
# Matplotlib's settings belong to the process. Two threads that overlapped would each put back what
# the other had changed.
_drawing = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """A context, or a decorator, in which figures are made and saved."""
    settings: Any = _SETTINGS | {"font.family": _fonts()}
    with _drawing, matplotlib.rc_context(settings):
        yield


class StyledFigure(Figure):
    """A Figure that keeps its fonts whenever it is saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with styled():
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=_SCREEN_DPI)
        return image.getvalue()


def look(series: int) -> Look:
    return LOOKS[series % len(LOOKS)]


def short(labels: Iterable[object]) -> list[str]:
    """Labels that leave room for the plot. The tables have them whole."""
    return [_short(str(label)) for label in labels]


def _short(label: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in label)
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…"


@cache
def _fonts() -> list[str]:
    """Matplotlib complains of a font that is not installed, so only those that are get named."""
    installed = set(font_manager.get_font_names())
    return [_FONT, *(name for name in _OTHER_SCRIPTS if name in installed), "sans-serif"]
