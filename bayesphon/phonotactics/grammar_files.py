"""Grammar files, groups of constraints, and the trigram limitation."""

import re

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table, read_grid, read_lines, split_lines
from bayesphon.files.grid import looks_numeric
from bayesphon.files.objects import as_pairs
from bayesphon.phonotactics.chart import DEFAULT_TIER, MINUSES, Chart, check_chart
from bayesphon.phonotactics.grammar import TIER, Constraint, Grammar, parse_constraint
from bayesphon.phonotactics.patterns import splitter

_GAP = r'[\s,;"]*'
_PLACES = r'(?:\[[^\[\]]*\]|\t\s*(?=\[)|[^\[\]\t,;"(])+?'
_LAST_NUMBER = rf"(?:\s|(?<=[\]#]))[-+\u2212]?[.,]?\d[-+.,\de]*{_GAP}$"
_ENDED = rf'(?=\t(?!\s*\[)|[,;"(]|$|{_LAST_NUMBER})'
_LINE = re.compile(rf'{_GAP}(?![\s,;"])(?P<matrices>{_PLACES}){_ENDED}{_GAP}(?:{TIER})?{_GAP}(?P<rest>.*)', re.I)
_COLUMNS: dict[str, list[str]] = {
    "constraint": ["constraints"],
    "tier": ["tiers", "projection", "projections", "proj"],
    "weight": ["weights"],
    "group": [],
}


def read_grammar(source: Source, chart: Chart) -> Grammar:
    """Read constraints, one a line, each perhaps with `(tier=Name)` and a weight.

    A table with the columns `constraint` and optionally `tier` and `weight` is read too, and so is a list of lines.
    """
    check_chart(chart)
    origin, lines = read_lines(as_pairs(source, ["constraint", "weight"]))
    name = origin.name
    start = next((i for i, line in enumerate(lines) if re.search(r"[\[\]*]|tier\s*=|\t\d", line)), 0)
    table = split_lines(origin, lines).find_table(["constraint"], _COLUMNS) if "".join(lines[:start]).strip() else None
    if table is None:
        entries = [
            _entry(line, f"{name}, line {i}", chart)
            for i, line in enumerate(lines[start:], start + 1)
            if line.strip(' \t,;"')
        ]
    else:
        table = _with_tiers(table.checked(), chart)
        tiers = table.text("tier") if "tier" in table else [""] * len(table)
        weights = table.number("weight") if "weight" in table else [np.nan] * len(table)
        places = map(table.place, range(len(table)))
        entries = list(zip(table.text("constraint", required=True), tiers, weights, places, strict=True))
    limits.check_limit(name, "constraints", len(entries), limits.CONSTRAINTS, "Use fewer constraints.")
    seen: dict[Constraint, str] = {}
    for text, tier, _, place in entries:
        constraint = parse_constraint(text, chart, place, tier or DEFAULT_TIER)
        if seen.setdefault(constraint, place) != place:
            raise InputError(f"{place}: {constraint} bans the same segments as {seen[constraint]}. Keep one.")
    grammar = Grammar(chart, tuple(seen), np.array([entry[2] for entry in entries], float), name)
    on_tiers = sum(constraint.tier != DEFAULT_TIER for constraint in seen)
    contents = f"{counted(len(seen), 'constraint')}, {on_tiers} on tiers, {np.isfinite(grammar.weights).sum()} weighted"
    if table is None:
        origin.announce(contents)
    else:
        table.announce(contents, ("constraint", "tier", "weight"))
    return grammar


def _with_tiers(table: Table, chart: Chart) -> Table:
    """A column that names the chart's tiers gives the constraints' tiers, whatever its header."""
    names = {name.casefold() for name in chart.tiers} - {DEFAULT_TIER}
    for column in () if "tier" in table else filter(None, table.header):
        cells = set(map(str.casefold, table.text(column))) - {"", DEFAULT_TIER}
        if column != "group" and cells and cells <= names:
            return table.renamed({column: "tier"})
    return table


def _entry(line: str, place: str, chart: Chart) -> tuple[str, str, float, str]:
    match = _LINE.fullmatch(line)
    if not match:
        raise InputError(f"{place}: '{line.strip()}' is not a constraint. Write matrices, as in *[+nasal][-voice].")
    rest = match["rest"].strip(' \t,;"').translate(MINUSES)
    weight = float(rest.replace(",", ".")) if looks_numeric(rest) and "%" not in rest else np.nan
    if rest and not np.isfinite(weight):
        raise InputError(f"{place}: '{rest}' is not a weight. After the matrices write (tier=Name), a number, or both.")
    last = re.search(r"\]\s+([^\s\[\]#]+)$", line.strip())
    if last and not (rest or match["tier"]) and not set(chart.segments).issuperset(splitter(chart)(last[1])):
        raise InputError(
            f"{place}: '{last[1]}' is not a weight, and not a segment of {chart.source}. Write, say, *[+nasal] k 2.5."
        )
    return match["matrices"].strip(), match["tier"] or "", weight, place


def read_groups(source: Source, grammar: Grammar) -> dict[str, list[str]]:
    """Each group's constraints, as the grammar spells them, from the columns `constraint` and `group`."""
    table = _with_tiers(read_grid(source).table(["constraint", "group"], _COLUMNS), grammar.chart)
    tiers = table.text("tier") if "tier" in table else [""] * len(table)
    groups: dict[str, list[str]] = {}
    for row, (text, group) in enumerate(
        zip(table.text("constraint", required=True), table.names("group"), strict=True)
    ):
        if group:
            position = grammar.require(f"{text} (tier={tiers[row]})" if tiers[row] else text, table.place(row))
            groups.setdefault(group, []).append(str(grammar.constraints[position]))
    table.announce(counted(len(groups), "group"), ("constraint", "tier", "group"))
    return groups


def read_limitation(source: Source, chart: Chart) -> set[int]:
    """The classes of a trigram-limitation file, which has feature values such as `+consonantal` on each line."""
    origin, lines = read_lines(source)
    classes = set()
    for number, line in enumerate(lines, 1):
        if values := line.strip(" \t\"'[],;"):
            classes.add(parse_constraint(f"[{values}]", chart, f"{origin.name}, line {number}").sets[0])
    origin.announce(f"{len(classes)} classes")
    return classes
