"""Labels beside points, where they hide no point and no other label."""

import itertools
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from bayesphon.plot.style import short

_TRIED = 30
_MOST_OBSTACLES = 300  # among more points than this, labels may cover some
_LONGEST = 32  # letters
# These are in printer's points.
_SIZE = 7
_LETTER = 0.6 * _SIZE
_LINE = 1.3 * _SIZE
_GAP = 4
_DOT = 5
_RISES = (0.7 * _LINE, -0.7 * _LINE, 0)  # a bar runs through the point, so level is the last choice
_POINTS_IN_INCH = 72


def label_points(ax: Axes, points: np.ndarray, labels: Iterable[object]) -> None:
    """Label the first of some [point, 2] data coordinates, as far as there is room."""
    ax.autoscale_view()
    scale = _POINTS_IN_INCH / ax.figure.dpi
    places = scale * ax.transData.transform(points[:_MOST_OBSTACLES])
    room = Bbox(scale * ax.bbox.get_points())
    taken = [Bbox.from_bounds(x - _DOT / 2, y - _DOT / 2, _DOT, _DOT) for x, y in places]
    first = short(itertools.islice(labels, _TRIED))
    for point, (x, y), label in zip(points, places, first, strict=False):
        text = label if len(label) <= _LONGEST else label[: _LONGEST - 1] + "…"
        width = _LETTER * len(text)
        for rise, side in itertools.product(_RISES, (1, -1)):
            left = x + _GAP if side > 0 else x - _GAP - width
            box = Bbox.from_bounds(left, y + rise - _LINE / 2, width, _LINE)
            is_inside = room.x0 <= box.x0 and box.x1 <= room.x1 and room.y0 <= box.y0
            if is_inside and not box.count_overlaps(taken):
                ax.annotate(
                    text,
                    tuple(point),
                    (side * _GAP, rise),
                    textcoords="offset points",
                    ha="left" if side > 0 else "right",
                    va="center",
                    size=_SIZE,
                    in_layout=False,
                )
                taken.append(box)
                break
