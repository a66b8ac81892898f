"""Tiers files: the UCLA Phonotactic Learner's projections."""

import re
from pathlib import Path
from typing import NamedTuple

from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.files import Source, read_lines
from bayesphon.files.objects import is_path
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart, Tier

# Such as "Vowel +syllabic : high, back  Grams: 2-3  Except: a".
_TIER = re.compile(
    r"(?P<name>\S+)\s+(?P<selector>[^:]*):(?P<features>.*?)(?:grams\s*:\s*(?P<length>\S*))?", re.I
)
_LENGTHS = re.compile(r"(?:(?P<least>[1-9]\d?)\s*[-\t]\s*)?(?P<most>[1-9]\d?)?")
_EXCEPT = re.compile(r"\sexcept\s*:", re.I)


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
