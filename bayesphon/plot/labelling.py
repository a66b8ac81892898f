"""Labels for points near a diagonal, where they hide no point, no bar and no other label."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from bayesphon.plot.style import GREY, short

_TRIED = 20
_MOST_OBSTACLES = 300  # among more points than this, labels may cover some
_LONGEST = 32  # letters
_POINTS_IN_INCH = 72
# These are in printer's points.
_SIZE = 7
_LETTER = 0.6 * _SIZE
_LINE = 1.3 * _SIZE
_DOT = 5
_BESIDE = 8
_LEADER = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}


class _Offset(NamedTuple):
    right: float
    up: float


# Away from the diagonal, and the nearest first.
_AWAY = [
    (_BESIDE / 2, _BESIDE),
    (16, 14),
    (30, 12),
    (24, 26),
    (48, 6),
    (44, 24),
    (36, 40),
    (64, 14),
]
_OFFSETS = [_Offset(side * x, -side * y) for (x, y), side in itertools.product(_AWAY, (-1, 1))]
_OFFSETS += [_Offset(x, y) for x, y in _AWAY]  # along it, for a point near the left edge
_ALONG_LEADER = np.linspace(0.1, 1, 20)[:, None]


def label_points(ax: Axes, spans: np.ndarray, labels: Iterable[object]) -> None:
    """Label the first points, as far as there is room. Each has `x`, `y` and its bar's two ends."""
    ax.autoscale_view()
    scale = _POINTS_IN_INCH / ax.figure.dpi
    room = Bbox(scale * ax.bbox.get_points())

    def placed(x: float, y: float) -> np.ndarray:
        return scale * ax.transData.transform((x, y))

    obstacles = spans[:_MOST_OBSTACLES]
    dots = np.array([placed(x, y) for x, y, *_ in obstacles])
    taken = [Bbox([dot, dot]).padded(_DOT / 2) for dot in dots]
    taken += [Bbox([placed(low, y), placed(high, y)]) for _, y, low, high in obstacles]
    first = short(itertools.islice(labels, _TRIED))
    for (x, y, *_), label in zip(spans, first, strict=False):
        text = label if len(label) <= _LONGEST else label[: _LONGEST - 1] + "…"
        for offset in _OFFSETS:
            box = _box(placed(x, y) + offset, offset, text)
            is_inside = room.contains(*box.min) and room.contains(*box.max)
            if (
                is_inside
                and not box.count_overlaps(taken)
                and _is_clear(placed(x, y), offset, dots)
            ):
                _write(ax, text, (x, y), offset)
                taken.append(box)
                break


def _box(anchor: np.ndarray, offset: _Offset, text: str) -> Bbox:
    x, y = anchor
    width = _LETTER * len(text)
    left = x if offset.right > 0 else x - width
    return Bbox.from_bounds(left, y - _LINE / 2, width, _LINE)


def _is_clear(start: np.ndarray, offset: _Offset, dots: np.ndarray) -> bool:
    """Whether the line to a label passes no other dot, to which it would seem to belong."""
    others = dots[np.linalg.norm(dots - start, axis=1) > _DOT / 2]
    line = start + _ALONG_LEADER * offset
    return bool(np.all(np.linalg.norm(others[:, None] - line, axis=2) > _DOT / 2))


def _write(ax: Axes, text: str, point: tuple[float, float], offset: _Offset) -> None:
    is_right = offset.right > 0
    ax.annotate(
        text,
        point,
        offset,
        textcoords="offset points",
        ha="left" if is_right else "right",
        va="center",
        size=_SIZE,
        bbox={"pad": 0, "visible": False},
        arrowprops=_LEADER | {"relpos": (0 if is_right else 1, 0.5)},
        in_layout=False,
    )
