"""Grammar files, groups of constraints, and the trigram limitation."""

import re

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.files import Source, read_grid, read_lines, split_lines
from bayesphon.files.grid import looks_numeric
from bayesphon.phonotactics.chart import DEFAULT_TIER, MINUSES, Chart
from bayesphon.phonotactics.grammar import MATRICES, TIER, Constraint, Grammar, parse_constraint

_GAP = r'[\s,;"]*'
_LINE = re.compile(rf"{_GAP}{MATRICES}{_GAP}(?:{TIER})?{_GAP}(?P<rest>.*)", re.I)
_COLUMNS: dict[str, list[str]] = {"constraint": ["constraints"], "tier": [], "weight": ["weights"], "group": []}


def read_grammar(source: Source, chart: Chart) -> Grammar:
    """Read constraints, one a line, each perhaps with `(tier=Name)` and a weight.

    A table with the columns `constraint` and optionally `tier` and `weight` is read too, and so is a list of lines.
    """
    name, lines = read_lines(source)
    start = next((i for i, line in enumerate(lines) if re.search(r"[\[\]*]|tier\s*=|\t\d", line)), 0)
    table = split_lines(name, lines).find_table(["constraint"], _COLUMNS) if "".join(lines[:start]).strip() else None
    if table is None:
        entries = [
            _entry(line, f"{name}, line {i}") for i, line in enumerate(lines[start:], start + 1) if line.strip(' \t,;"')
        ]
    else:
        table = table.checked()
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
    return Grammar(chart, tuple(seen), np.array([entry[2] for entry in entries], float), name)


def _entry(line: str, place: str) -> tuple[str, str, float, str]:
    match = _LINE.fullmatch(line)
    if not match:
        raise InputError(f"{place}: '{line.strip()}' is not a constraint. Write matrices, as in *[+nasal][-voice].")
    rest = match["rest"].strip(' \t,;"').translate(MINUSES)
    weight = float(rest.replace(",", ".")) if looks_numeric(rest) and "%" not in rest else np.nan
    if rest and not np.isfinite(weight):
        raise InputError(f"{place}: '{rest}' is not a weight. After the matrices write (tier=Name), a number, or both.")
    return match["matrices"], match["tier"] or "", weight, place


def read_groups(source: Source, grammar: Grammar) -> dict[str, list[str]]:
    """Each group's constraints, as the grammar spells them, from the columns `constraint` and `group`."""
    table = read_grid(source).table(["constraint", "group"], _COLUMNS)
    tiers = table.text("tier") if "tier" in table else [""] * len(table)
    groups: dict[str, list[str]] = {}
    for row, (text, group) in enumerate(
        zip(table.text("constraint", required=True), table.names("group"), strict=True)
    ):
        if group:
            position = grammar.require(f"{text} (tier={tiers[row]})" if tiers[row] else text, table.place(row))
            groups.setdefault(group, []).append(str(grammar.constraints[position]))
    return groups


def read_limitation(source: Source, chart: Chart) -> set[int]:
    """The classes of a trigram-limitation file, which has feature values such as `+consonantal` on each line."""
    name, lines = read_lines(source)
    cleaned = {number: line.strip(" \t\"'[],;") for number, line in enumerate(lines, 1)}
    return {parse_constraint(f"[{text}]", chart, f"{name}, line {n}").sets[0] for n, text in cleaned.items() if text}
