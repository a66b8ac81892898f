"""Grammar files, groups of constraints, and the trigram limitation."""

import re
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table, read_grid, read_lines, split_lines
from bayesphon.files.grid import looks_numeric
from bayesphon.files.objects import as_pairs
from bayesphon.phonotactics.chart import DEFAULT_TIER, MINUSES, Chart, check_chart
from bayesphon.phonotactics.grammar import TIER, Constraint, Grammar, parse_constraint
from bayesphon.phonotactics.patterns import splitter

_SEPARATORS = ' \t,;"'
_GAP = r'[\s,;"]*'
# Matrices, tabs before matrices, and characters that do not separate cells.
_PLACES = r'(?:\[[^\[\]]*\]|\t\s*(?=\[)|[^\[\]\t,;"(])+?'
_LAST_NUMBER = rf"(?:\s|(?<=[\]#]))[-+\u2212]?[.,]?\d[-+.,\de]*{_GAP}$"
# The places end at a tab with no matrix after it, another separator, a tier, or the weight.
_ENDED = rf'(?=\t(?!\s*\[)|[,;"(]|$|{_LAST_NUMBER})'
_LINE = re.compile(
    rf'{_GAP}(?![\s,;"])(?P<matrices>{_PLACES}){_ENDED}{_GAP}(?:{TIER})?{_GAP}(?P<rest>.*)', re.I
)
_SIGN_OF_CONSTRAINT = re.compile(r"[\[\]*]|tier\s*=|\t\d")  # which a header lacks
_AFTER_LAST_MATRIX = re.compile(r"\]\s+(?P<text>[^\s\[\]#]+)$")
_COLUMNS: dict[str, list[str]] = {
    "constraint": ["constraints"],
    "tier": ["tiers", "projection", "projections", "proj"],
    "weight": ["weights"],
    "group": [],
}


class _Entry(NamedTuple):
    """A constraint as a file gives it."""

    text: str
    tier: str  # or ""
    weight: float  # or NaN
    place: str


def read_grammar(source: Source, chart: Chart) -> Grammar:
    """Read constraints, one a line, each perhaps with `(tier=Name)` and a weight.

    A table with the columns `constraint` and optionally `tier` and `weight` is read too, and so is
    a list of lines.

    Returns:
        A `Grammar`, with its `constraints`, their `names`, and their `weights`, which are NaN where
        none was given.
    """
    check_chart(chart)
    origin, lines = read_lines(as_pairs(source, ["constraint", "weight"]))
    name = origin.name
    start = _first_constraint(lines)
    table = None
    if "".join(lines[:start]).strip():  # this may be a header
        table = split_lines(origin, lines).find_table(["constraint"], _COLUMNS)
    if table is None:
        entries = [
            _entry(line, f"{name}, line {number}", chart)
            for number, line in enumerate(lines[start:], start + 1)
            if line.strip(_SEPARATORS)
        ]
    else:
        table = _with_tiers(table.checked(), chart)
        entries = _table_entries(table)
    remedy = "Use fewer constraints."
    limits.check_limit(name, "constraints", len(entries), limits.CONSTRAINTS, remedy)

    constraints = _constraints(entries, chart)
    weights = np.array([entry.weight for entry in entries], float)
    on_tiers = sum(constraint.tier != DEFAULT_TIER for constraint in constraints)
    weighted = np.isfinite(weights).sum()
    size = counted(len(constraints), "constraint")
    contents = f"{size}, {on_tiers} on tiers, {weighted} weighted"
    if table is None:
        origin.announce(contents)
    else:
        table.announce(contents, ("constraint", "tier", "weight"))
    return Grammar(chart, constraints, weights, name)


def read_groups(source: Source, grammar: Grammar) -> dict[str, list[str]]:
    """Read groups of a grammar's constraints, from the columns `constraint` and `group`.

    Returns:
        A dict from each group's name to its constraints, as the grammar's `names` spell them.
    """
    table = read_grid(source).table(["constraint", "group"], _COLUMNS)
    table = _with_tiers(table, grammar.chart)
    tiers = _tiers(table)
    texts = table.text("constraint", required=True)
    rows = zip(texts, tiers, table.names("group"), strict=True)
    groups: dict[str, list[str]] = {}
    for row, (text, tier, group) in enumerate(rows):
        if group:
            name = f"{text} (tier={tier})" if tier else text
            position = grammar.require(name, table.place(row))
            constraint = grammar.constraints[position]
            groups.setdefault(group, []).append(str(constraint))
    table.announce(counted(len(groups), "group"), ("constraint", "tier", "group"))
    return groups


def read_limitation(source: Source, chart: Chart) -> set[int]:
    """The classes of a trigram-limitation file. Each line has values such as `+consonantal`."""
    origin, lines = read_lines(source)
    classes = set()
    for number, line in enumerate(lines, 1):
        if values := line.strip(" \t\"'[],;"):
            constraint = parse_constraint(f"[{values}]", chart, f"{origin.name}, line {number}")
            classes.add(constraint.sets[0])
    origin.announce(f"{len(classes)} classes")
    return classes


def _first_constraint(lines: list[str]) -> int:
    """The first line that looks like a constraint, or 0 if none does."""
    for index, line in enumerate(lines):
        if _SIGN_OF_CONSTRAINT.search(line):
            return index
    return 0


def _constraints(entries: list[_Entry], chart: Chart) -> tuple[Constraint, ...]:
    """Parse the entries, and refuse two that ban the same segments."""
    places: dict[Constraint, str] = {}
    for entry in entries:
        constraint = parse_constraint(entry.text, chart, entry.place, entry.tier or DEFAULT_TIER)
        first_place = places.setdefault(constraint, entry.place)
        if first_place != entry.place:
            raise InputError(
                f"{entry.place}: {constraint} bans the same segments as {first_place}. Keep one."
            )
    return tuple(places)


def _with_tiers(table: Table, chart: Chart) -> Table:
    """A column that names the chart's tiers gives the constraints' tiers, whatever its header."""
    if "tier" in table:
        return table
    names = {name.casefold() for name in chart.tiers} - {DEFAULT_TIER}
    for column in filter(None, table.header):
        cells = set(map(str.casefold, table.text(column))) - {"", DEFAULT_TIER}
        if column != "group" and cells and cells <= names:
            return table.renamed({column: "tier"})
    return table


def _tiers(table: Table) -> np.ndarray | list[str]:
    return table.text("tier") if "tier" in table else [""] * len(table)


def _table_entries(table: Table) -> list[_Entry]:
    tiers = _tiers(table)
    weights = table.number("weight") if "weight" in table else np.full(len(table), np.nan)
    texts = table.text("constraint", required=True)
    places = map(table.place, range(len(table)))
    return [_Entry(*cells) for cells in zip(texts, tiers, weights, places, strict=True)]


def _entry(line: str, place: str, chart: Chart) -> _Entry:
    """From a line of a file that has no header."""
    match = _LINE.fullmatch(line)
    if not match:
        raise InputError(
            f"{place}: '{line.strip()}' is not a constraint. Write matrices, as in "
            "*[+nasal][-voice]."
        )
    tier = match["tier"] or ""
    rest = match["rest"].strip(_SEPARATORS).translate(MINUSES)
    weight = _weight(rest, place) if rest else np.nan
    if not rest and not tier:
        _check_ending(line, place, chart)
    return _Entry(match["matrices"].strip(), tier, weight, place)


def _weight(text: str, place: str) -> float:
    is_number = looks_numeric(text) and "%" not in text
    weight = float(text.replace(",", ".")) if is_number else np.nan
    if not np.isfinite(weight):
        raise InputError(
            f"{place}: '{text}' is not a weight. After the matrices write (tier=Name), a number, "
            "or both."
        )
    return weight


def _check_ending(line: str, place: str, chart: Chart) -> None:
    """With no weight, what follows the last matrix must be segments, and not a mistyped weight."""
    found = _AFTER_LAST_MATRIX.search(line.strip())
    if not found:
        return
    ending = found["text"]
    split = splitter(chart)
    if not set(chart.segments).issuperset(split(ending)):
        raise InputError(
            f"{place}: '{ending}' is not a weight, and not a segment of {chart.source}. Write, "
            "say, *[+nasal] k 2.5."
        )
