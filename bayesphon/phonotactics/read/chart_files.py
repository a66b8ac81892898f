"""The UCLA Phonotactic Learner's features files, and a chart as the files of a result."""

import re

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.files import Grid, Source, Table, read_grid, split_lines
from bayesphon.files.matrices import read_matrix
from bayesphon.files.writing import escape
from bayesphon.phonotactics.chart import BOUNDARY_FEATURES, MINUSES, Chart, new_chart
from bayesphon.phonotactics.read.tier_files import read_tiers, tier_lines

_IPA_CORNER = "IPA spellings"  # heads the segments of a chart that was built from IPA
_BOUNDARY_ROWS = ("#", "<#", "#>")
_FAMILIAR_FEATURE = re.compile(
    r"syl+(abic)?|cons(onantal)?|son(orant)?|voi(c|ce|ced)?|cont(inuant)?|nas(al)?|"
    r"approx(imant)?|vocalic|voc|stress|lab(ial)?|cor(onal)?|dor(s|sal)?|lat(eral)?|hi(gh)?|low?|"
    r"back|front|round|long|atr|tense|word_boundary|wb",
    re.I,
)
_NOTATION = re.compile(r"[\[\],:]|^[+-]|\s[+-]")  # what matrices and tiers are written with
_TWO_VALUES = re.compile(r"(^|\s)[-+0\u2212]\s+[-+0\u2212]$")  # at the end of one cell


def read_features(source: Source, tiers: Source | None = None) -> Chart:
    """Read a feature chart, and optionally its tiers (the UCLA learner's projections).

    docs/formats.md has both formats.

    Returns:
        A `Chart`, with its `segments`, `features` and `tiers`. Its `signs()` is the table of
        values, and `natural_classes()` lists the classes.
    """
    grid = _cells(read_grid(source))
    matrix = read_matrix(grid, _is_familiar_feature)
    matrix.refuse_totals()
    table = matrix.table
    labels = matrix.labels

    has_space = np.array([len(label.split()) > 1 for label in labels])
    table.refuse(has_space, matrix.corner, "'{}' has a space in it.")
    segments = tuple(label for label in labels if label not in _BOUNDARY_ROWS)
    remedy = "Leave out those that no word has."
    limits.check_limit(grid.name, "segments", len(segments), limits.SEGMENTS, remedy)
    features = [name for name in matrix.columns if name.casefold() not in BOUNDARY_FEATURES]
    if not segments or not features:
        raise InputError(
            f"{table.header_place}: a chart needs a row for each segment and a column for each "
            "feature."
        )

    is_segment = ~np.isin(labels, _BOUNDARY_ROWS)
    values: dict[str, int] = {}
    for name in features:
        values |= _values(table, name, is_segment)
    chart = new_chart(segments, values, grid.name, ipa=matrix.corner == _IPA_CORNER)
    size = f"{counted(len(segments), 'segment')}, {counted(len(features), 'feature')}"
    grid.origin.announce(f"{size}: {listing(features, 4)}", *table.omissions())
    return add_tiers(chart, tiers)


def add_tiers(chart: Chart, tiers: Source | None) -> Chart:
    """The chart with those of a tiers file, if there is one."""
    if tiers is None:
        return chart
    return chart.with_tiers(read_tiers(tiers, chart).values())


def chart_from_texts(texts: dict[str, str]) -> Chart:
    """A result's chart, from what `chart_texts` gave it."""
    features = texts["features.txt"].split("\n")
    tiers = texts["tiers.txt"].split("\n") if texts.get("tiers.txt") else None
    return read_features(features, tiers).named("the result's chart")


def chart_texts(chart: Chart) -> dict[str, str]:
    """features.txt and, if any tier was defined, tiers.txt."""
    signs = chart.signs()
    corner = _IPA_CORNER if chart.ipa else ""
    lines = ["\t".join([corner, *signs.columns])]
    for segment, *values in signs.itertuples():
        lines.append("\t".join([escape(segment), *values]))
    texts = {"features.txt": "\n".join(lines) + "\n"}
    if tiers := tier_lines(chart):
        texts["tiers.txt"] = "\n".join(tiers) + "\n"
    return texts


def _is_familiar_feature(name: str) -> bool:
    return bool(_FAMILIAR_FEATURE.fullmatch(name))


def _values(table: Table, feature: str, is_segment: np.ndarray) -> dict[str, int]:
    """The sets of segments that are plus and minus in a feature's column."""
    if _NOTATION.search(feature):
        raise InputError(
            f"{table.header_place}: '{feature}' cannot name a feature. The first row must hold the "
            "features' names, without brackets, commas, colons or a leading sign."
        )
    cells = np.array([cell.translate(MINUSES) for cell in table.text(feature)])
    is_value = np.isin(cells, ["+", "-", "0", ""])
    table.refuse(is_segment & ~is_value, feature, "'{}' is not a value. Write +, - or 0.")
    values = {}
    for sign in "+-":
        having = np.flatnonzero(cells[is_segment] == sign).tolist()
        values[sign + feature] = sum(1 << i for i in having)
    return values


def _cells(grid: Grid) -> Grid:
    """Split a chart whose columns are partly or wholly lined up with spaces."""
    if not any(map(_TWO_VALUES.search, grid.words)):
        return grid
    by_line = dict(zip(grid.lines.tolist(), grid.words[grid.codes], strict=True))
    respaced = []
    for number in range(1, max(by_line) + 1):  # blank ones too, so that lines keep their numbers
        line = " ".join(by_line.get(number, ()))
        respaced.append("\t".join(line.split()))
    grid = split_lines(grid.origin, respaced, "\t")

    ends_in_blank = grid.codes[1:, -1] == 0  # for each row below the header
    if ends_in_blank.any():
        row = int(ends_in_blank.argmax()) + 1
        raise InputError(
            f"{grid.place(row)}: a value is missing. Where spaces separate values, write each 0."
        )
    return grid
