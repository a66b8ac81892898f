"""The UCLA Phonotactic Learner's features and tiers files, and a chart as a result's files."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.files import Grid, Source, Table, read_grid, read_lines, split_lines
from bayesphon.files.matrices import read_matrix
from bayesphon.files.objects import is_path
from bayesphon.files.writing import escape
from bayesphon.phonotactics.chart import (
    BOUNDARY_FEATURES,
    DEFAULT_TIER,
    MINUSES,
    Chart,
    Tier,
    new_chart,
)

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

# Such as "Vowel +syllabic : high, back  Grams: 2-3  Except: a".
_TIER = re.compile(
    r"(?P<name>\S+)\s+(?P<selector>[^:]*):(?P<features>.*?)(?:grams\s*:\s*(?P<length>\S*))?", re.I
)
_LENGTHS = re.compile(r"(?:(?P<least>[1-9]\d?)\s*[-\t]\s*)?(?P<most>[1-9]\d?)?")
_EXCEPT = re.compile(r"\sexcept\s*:", re.I)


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


class _Fields(NamedTuple):
    """What a line says, before it is looked up in the chart."""

    name: str
    selector: str
    features: str
    least_length: int
    length: int | None


def read_tiers(source: Source, chart: Chart) -> dict[str, Tier]:
    """The tiers of a file, by name."""
    if _is_empty_file(source):
        return {}  # as `learn` writes it, where it finds no tier
    origin, lines = read_lines(source)
    tiers: dict[str, Tier] = {}
    for number, line in enumerate(lines, 1):
        place = f"{origin.name}, line {number}"
        definition, *exceptions = _EXCEPT.split(line, 1)
        definition = definition.replace('"', "").strip()
        if definition:
            fields = _fields(definition, place)
            tiers[fields.name] = _tier(fields, "".join(exceptions), tiers, chart, place)
    origin.announce(f"{counted(len(tiers), 'tier')}: {listing(tiers)}")
    return tiers


def tier_lines(chart: Chart) -> list[str]:
    """The lines of the chart's tiers file. The default tier has one only if it was changed."""
    return [
        _line(tier, chart)
        for tier in chart.tiers.values()
        if tier.name != DEFAULT_TIER or tier.length or tier.features != chart.features
    ]


def _is_empty_file(source: Source) -> bool:
    if not is_path(source):
        return False
    path = Path(str(source))
    return path.is_file() and path.stat().st_size == 0


def _fields(line: str, place: str) -> _Fields:
    """From a line in the form of `_TIER`, or with tabs between its four parts."""
    if match := _TIER.fullmatch(line):
        cells = list(match.groups(""))
    else:
        cells = [cell.strip() for cell in line.split("\t", 3)]
    lengths = _LENGTHS.fullmatch(cells[-1])
    if len(cells) != 4 or not lengths:
        raise InputError(
            f"{place}: this is not a tier. Write, for instance: Vowel +syllabic : high, back, "
            "word_boundary Grams: 3"
        )
    least = int(lengths["least"] or 1)
    most = int(lengths["most"]) if lengths["most"] else None
    if least > (most or 1):
        raise InputError(
            f"{place}: the least length, {least}, must come before a greatest that is no smaller."
        )
    name, selector, features, _ = map(str.strip, cells)
    if name.casefold() == DEFAULT_TIER:
        name = DEFAULT_TIER
    return _Fields(name, selector, features, least, most)


def _tier(
    fields: _Fields, exceptions: str, earlier: dict[str, Tier], chart: Chart, place: str
) -> Tier:
    if fields.selector.casefold() == "any":
        values = []
    else:
        values = chart.parse_values(fields.selector.strip("[]"), place)
    selected = chart.having(values)
    transparent = _transparent(exceptions, selected, chart, place)
    members = (selected & ~transparent) | chart.boundary

    if fields.name in earlier:
        raise InputError(f"{place}: the tier '{fields.name}' is defined twice. Keep one.")
    if fields.name == DEFAULT_TIER and (values or transparent):
        raise InputError(
            f"{place}: the default tier holds every segment. Give this one another name."
        )
    if members == chart.boundary:
        raise InputError(
            f"{place}: no segment is [{fields.selector}], so the tier is empty. Check the values."
        )
    return Tier(
        name=fields.name,
        selector=",".join(values),
        members=members,
        features=_features(fields.features, chart, place),
        length=fields.length,
        least_length=fields.least_length,
        transparent=transparent,
    )


def _features(text: str, chart: Chart, place: str) -> tuple[str, ...]:
    """Those that are listed, between commas or spaces. "all", or none, means all of the chart's."""
    if text.casefold() == "all":
        return chart.features
    by_commas = "," in text or text in chart.features  # one feature's name may have a space
    names = map(str.strip, text.split(",")) if by_commas else text.split()
    features = [chart.feature(name, place) for name in names if name]
    return tuple(dict.fromkeys(features)) or chart.features


def _transparent(text: str, selected: int, chart: Chart, place: str) -> int:
    """The segments that a tier leaves out."""
    bits = {segment: 1 << i for i, segment in enumerate(chart.segments) if selected >> i & 1}
    listed = {name if name in bits else name.strip(',"') for name in text.split()}
    listed.discard("")
    if lacking := listed - set(bits):
        name = min(lacking)
        hint = suggestion(name, bits)
        raise InputError(f"{place}: '{name}' cannot be left out, since the tier lacks it. {hint}")
    return sum(bits[name] for name in listed)


def _line(tier: Tier, chart: Chart) -> str:
    selector = tier.selector or "any"
    line = f"{tier.name} {selector} : {', '.join(tier.features)}"
    if tier.length:
        least = f"{tier.least_length}-" if tier.least_length > 1 else ""
        line += f"  Grams: {least}{tier.length}"
    if tier.transparent:
        line += f"  Except: {' '.join(chart.symbols(tier.transparent))}"
    return line
