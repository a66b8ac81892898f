"""The UCLA Phonotactic Learner's features and projections files."""

import re
from pathlib import Path

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.files import Grid, Source, read_grid, read_lines, split_lines
from bayesphon.files.matrices import read_matrix
from bayesphon.files.objects import is_path
from bayesphon.files.writing import escape
from bayesphon.phonotactics.chart import BOUNDARY_FEATURES, DEFAULT_TIER, MINUSES, Chart, Tier, new_chart

_IPA_CORNER = "IPA spellings"  # heads the segments of a chart that was built from IPA
_EXCEPT = re.compile(r"\sexcept\s*:", re.I)
_BOUNDARY_ROWS = ("#", "<#", "#>")
_FAMILIAR_FEATURE = re.compile(
    r"syl+(abic)?|cons(onantal)?|son(orant)?|voi(c|ce|ced)?|cont(inuant)?|nas(al)?|approx(imant)?|vocalic|voc|stress|"
    r"lab(ial)?|cor(onal)?|dor(s|sal)?|lat(eral)?|hi(gh)?|low?|back|front|round|long|atr|tense|word_boundary|wb",
    re.I,
)
_LENGTHS = re.compile(r"(?:(?P<least>[1-9]\d?)\s*[-\t]\s*)?(?P<most>[1-9]\d?)?")
_TIER = re.compile(r"(?P<name>\S+)\s+(?P<selector>[^:]*):(?P<features>.*?)(?:grams\s*:\s*(?P<length>\S*))?", re.I)


def read_features(source: Source, tiers: Source | None = None) -> Chart:
    """Read a feature chart, and optionally its tiers (the UCLA learner's projections). docs/formats.md has both."""
    grid = _cells(read_grid(source))
    matrix = read_matrix(grid, lambda corner: bool(_FAMILIAR_FEATURE.fullmatch(corner)))
    matrix.refuse_totals()
    table = matrix.table
    labels = matrix.labels
    real = ~np.isin(labels, _BOUNDARY_ROWS)
    table.refuse(np.array([len(label.split()) > 1 for label in labels]), matrix.corner, "'{}' has a space in it.")
    segments = tuple(label for label in labels if label not in _BOUNDARY_ROWS)
    limits.check_limit(grid.name, "segments", len(segments), limits.SEGMENTS, "Leave out those that no word has.")
    features = [name for name in matrix.columns if name.casefold() not in BOUNDARY_FEATURES]
    if not segments or not features:
        raise InputError(f"{table.header_place}: a chart needs a row for each segment and a column for each feature.")
    values: dict[str, int] = {}
    for name in features:
        if re.search(r"[\[\],:]|^[+-]|\s[+-]", name):
            raise InputError(
                f"{table.header_place}: '{name}' cannot name a feature. The first row must hold the features' "
                "names, without brackets, commas, colons or a leading sign."
            )
        cells = np.array([cell.translate(MINUSES) for cell in table.text(name)])
        table.refuse(real & ~np.isin(cells, ["+", "-", "0", ""]), name, "'{}' is not a value. Write +, - or 0.")
        values |= {sign + name: sum(1 << int(i) for i in np.flatnonzero(cells[real] == sign)) for sign in "+-"}
    chart = new_chart(segments, values, grid.name, ipa=matrix.corner == _IPA_CORNER)
    contents = f"{counted(len(segments), 'segment')}, {counted(len(features), 'feature')}: {listing(features, 4)}"
    grid.origin.announce(contents, *table.omissions())
    return add_tiers(chart, tiers)


def add_tiers(chart: Chart, tiers: Source | None) -> Chart:
    """The chart with those of a tiers file, if there is one."""
    return chart if tiers is None else chart.with_tiers(_read_tiers(tiers, chart).values())


def _cells(grid: Grid) -> Grid:
    """Split a chart whose columns are partly or wholly lined up with spaces."""
    if not any(re.search(r"(^|\s)[-+0\u2212]\s+[-+0\u2212]$", word) for word in grid.words):
        return grid
    lines = dict(zip(grid.lines.tolist(), grid.words[grid.codes], strict=True))
    respaced = ["\t".join(" ".join(lines.get(number, ())).split()) for number in range(1, max(lines) + 1)]
    grid = split_lines(grid.origin, respaced, "\t")
    for row in np.flatnonzero(grid.codes[1:, -1] == 0)[:1].tolist():
        raise InputError(f"{grid.place(row + 1)}: a value is missing. Where spaces separate values, write each 0.")
    return grid


def _read_tiers(source: Source, chart: Chart) -> dict[str, Tier]:
    if is_path(source) and Path(str(source)).is_file() and not Path(str(source)).stat().st_size:
        return {}  # as `learn` writes it, where it finds no tier
    origin, lines = read_lines(source)
    tiers: dict[str, Tier] = {}
    for number, line in enumerate(lines, 1):
        place = f"{origin.name}, line {number}"
        line, *exceptions = _EXCEPT.split(line, 1)
        line = line.replace('"', "").strip()
        if not line:
            continue
        match = _TIER.fullmatch(line)
        cells = list(match.groups("")) if match else [cell.strip() for cell in line.split("\t", 3)]
        lengths = _LENGTHS.fullmatch(cells[-1])
        if len(cells) != 4 or not lengths:
            raise InputError(
                f"{place}: this is not a tier. Write, for instance: Vowel +syllabic : high, back, word_boundary "
                "Grams: 3"
            )
        label, selector, allowed = (cell.strip() for cell in cells[:3])
        least = int(lengths["least"] or 1)
        most = int(lengths["most"]) if lengths["most"] else None
        if least > (most or 1):
            raise InputError(f"{place}: the least length, {least}, must come before a greatest that is no smaller.")
        label = DEFAULT_TIER if label.casefold() == DEFAULT_TIER else label
        selecting = [] if selector.casefold() == "any" else chart.parse_values(selector.strip("[]"), place)
        transparent = _transparent("".join(exceptions), chart.having(selecting), chart, place)
        members = chart.having(selecting) & ~transparent | chart.boundary
        if label in tiers:
            raise InputError(f"{place}: the tier '{label}' is defined twice. Keep one.")
        if label == DEFAULT_TIER and (selecting or transparent):
            raise InputError(f"{place}: the default tier holds every segment. Give this one another name.")
        if members == chart.boundary:
            raise InputError(f"{place}: no segment is [{selector}], so the tier is empty. Check the values.")
        listed = allowed.split(",") if "," in allowed or allowed in chart.features else allowed.split()
        features = [] if allowed.casefold() == "all" else [chart.feature(f.strip(), place) for f in listed if f.strip()]
        usable = tuple(dict.fromkeys(features)) or chart.features
        tiers[label] = Tier(label, ",".join(selecting), members, usable, most, least, transparent)
    origin.announce(f"{counted(len(tiers), 'tier')}: {listing(tiers)}")
    return tiers


def _transparent(text: str, selected: int, chart: Chart, place: str) -> int:
    """The segments that a tier leaves out."""
    members = {segment: 1 << i for i, segment in enumerate(chart.segments) if selected >> i & 1}
    listed = {name if name in members else name.strip(',"') for name in text.split()} - {""}
    for name in sorted(listed - set(members)):
        raise InputError(f"{place}: '{name}' cannot be left out, since the tier lacks it. {suggestion(name, members)}")
    return sum(members[name] for name in listed)


def _ending(tier: Tier, chart: Chart) -> str:
    least = f"{tier.least_length}-" if tier.least_length > 1 else ""
    grams = f"  Grams: {least}{tier.length}" if tier.length else ""
    return grams + (f"  Except: {' '.join(chart.symbols(tier.transparent))}" if tier.transparent else "")


def chart_from_texts(texts: dict[str, str]) -> Chart:
    """A result's chart, from what `chart_texts` gave it."""
    tiers = texts["tiers.txt"].split("\n") if texts.get("tiers.txt") else None
    return read_features(texts["features.txt"].split("\n"), tiers).named("the result's chart")


def chart_texts(chart: Chart) -> dict[str, str]:
    """features.txt and, if any tier was defined, tiers.txt."""
    signs = chart.signs()
    header = "\t".join([_IPA_CORNER if chart.ipa else "", *signs.columns])
    lines = [header, *("\t".join([escape(segment), *values]) for segment, *values in signs.itertuples())]
    tiers = [
        f"{tier.name} {tier.selector or 'any'} : {', '.join(tier.features)}" + _ending(tier, chart)
        for tier in chart.tiers.values()
        if tier.name != DEFAULT_TIER or tier.length or tier.features != chart.features
    ]
    return {name: "\n".join(text) + "\n" for name, text in (("features.txt", lines), ("tiers.txt", tiers)) if text}
