"""The definitions of constraints: reading their file, and parsing markedness and faithfulness."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Grid, Source, Table
from bayesphon.files.headers import header_key, is_remark
from bayesphon.files.objects import as_pairs
from bayesphon.files.reading import Text, as_grid, read_source
from bayesphon.phonotactics.chart import DEFAULT_TIER, MINUSES, Chart, Tier
from bayesphon.phonotactics.grammar import TIER, Constraint, find_tier, parse_constraint
from bayesphon.phonotactics.patterns import Binding, Place
from bayesphon.tableaux.forms.steps import (
    NOTHING,
    OUTSIDE_MATRICES,
    Context,
    parse_contexts,
    parse_focus,
    split_context,
)
from bayesphon.tableaux.read.tables import ROLES

Function: TypeAlias = Callable[[tuple[str, ...], tuple[str, ...]], float]
Definitions: TypeAlias = Source | Mapping[str, str | Function]

_COLUMNS = {
    "constraint": ["constraints", "name"],
    "definition": ["definitions"],
    "tier": ["tiers", "projection"],
}
_KIND = re.compile(
    r"(?P<kind>(?:max|dep|ident)(?![a-z])|[*∗]?\s*map(?=\s*\())"  # Max, Dep, Ident or *Map(
    r"(?:-io)?\s*(?P<rest>.*)",
    re.I | re.S,
)
_IDENT = re.compile(
    r"[(\[]+\s*(?P<features>[^-+\s()\[\]][^()\[\]]*)[)\]]+"  # in brackets, and with no sign
    r"\s*(?P<focus>.*)",
    re.S,
)
_BARE_CELL = re.compile(r"(?:\([^()]*\)|\[[^\[\]]*\]|[^,])+")  # up to a comma outside brackets
_USUAL_TIERS = {"vowel": "+syllabic", "consonant": "-syllabic"}
_ANY = Place("[]")
_SHAPES = {
    "max": "Max takes one segment or class, or none",
    "dep": "Dep takes one segment or class, or none",
    "ident": "Ident takes a feature with no sign, in brackets, and then perhaps one class",
    "map": "*Map takes two segments or classes, in brackets",
}
_EXAMPLES = {
    "max": "Max, Max[+nasal] or Max / _ #",
    "dep": "Dep, Dep[+syllabic] or Dep / # _",
    "ident": "Ident(voice) or Ident(voice)[-sonorant]",
    "map": "*Map(k, tʃ) or *Map([+dorsal], [+strident])",
}


class Definition(NamedTuple):
    """A constraint as it is written. `place` is where, for errors."""

    name: str
    text: str
    tier: str
    place: str
    function: Function | None = None


class Case(NamedTuple):
    """A faithfulness constraint under one binding of its variables."""

    # [input segment, output segment], with `NOTHING` last: whether that step violates it
    steps: np.ndarray
    context: Context


Parsed: TypeAlias = Constraint | list[Case] | Function


def read_definitions(source: Definitions) -> list[Definition]:
    """From the columns `constraint`, `definition` and perhaps `tier`; or from a dict.

    A dict may hold functions.
    """
    functions: dict[str, Any] = {}
    if isinstance(source, Mapping) and any(map(callable, source.values())):
        functions = {name: value for name, value in source.items() if callable(value)}
        source = {**source, **dict.fromkeys(functions, "a function")}
    required = ["constraint", "definition"]
    table = _cells(as_pairs(source, required)).table(required, _COLUMNS)
    remedy = "Use fewer constraints."
    limits.check_limit(table.grid.name, "constraints", len(table), limits.CONSTRAINTS, remedy)
    names = _checked_names(table)
    texts = table.text("definition", required=True)
    tiers = table.text("tier") if "tier" in table else [""] * len(table)
    table.announce(counted(len(table), "constraint"), _COLUMNS)
    definitions = []
    for row, (name, text, tier) in enumerate(zip(names, texts, tiers, strict=True)):
        if written := re.search(rf"\s*{TIER}$", text, re.I):
            text = text[: written.start()]
            tier = written["tier"]
        place = f"{table.place(row)} ('{name}')"
        definitions.append(Definition(name, text, tier, place, functions.get(name)))
    return definitions


def _checked_names(table: Table) -> np.ndarray:
    """The constraints' names, which must serve as headers in tableaux."""
    names = table.text("constraint", required=True)
    repeated = pd.Series(names).duplicated().to_numpy()
    table.refuse(repeated, "constraint", "'{}' is defined twice. Rename or remove one.")
    taken: set[str] = set()
    for role, aliases in ROLES.items():
        taken.update(map(header_key, (role, *aliases)))
    taken.discard("se")  # without a rate beside it, SE is read as a constraint
    clashes = np.array([header_key(name) in taken or is_remark(name) for name in names])
    problem = "a column '{}' means something else in tableaux. Rename the constraint."
    table.refuse(clashes, "constraint", problem)
    return names


def _cells(source: Source) -> Grid:
    """A comma inside brackets ends no cell, so a CSV file can be typed without quotation marks."""
    content = read_source(source)
    if isinstance(content, Text):
        first_line = next(filter(str.strip, content.lines))
        if not re.search("[\t;]", first_line):
            content = content._replace(lines=list(map(_quoted, content.lines)))
    return as_grid(content)


def _quoted(line: str) -> str:
    def quote(match: re.Match[str]) -> str:
        cell = match[0]
        return f'"{cell}"' if "," in cell else cell

    return line if '"' in line else _BARE_CELL.sub(quote, line)


def with_named_tiers(chart: Chart, definitions: list[Definition]) -> Chart:
    """The chart, with the tiers that definitions give as feature values, `vowel` or `consonant`."""
    known = {name.casefold() for name in chart.tiers}
    tiers = []
    for one in definitions:
        selector = one.tier.strip("[] ").translate(MINUSES)
        if "syllabic" in map(str.casefold, chart.features):
            selector = _USUAL_TIERS.get(selector.casefold().removesuffix("s"), selector)
        if one.tier.casefold() not in known and selector.startswith(("+", "-")):
            values = chart.parse_values(selector, one.place)
            members = chart.having(values) | chart.boundary
            tiers.append(Tier(one.tier, selector, members, chart.features, None))
    return chart.with_tiers(tiers)


def parse_definition(definition: Definition, chart: Chart) -> Parsed:
    """A `Constraint` for markedness, cases for faithfulness, or the user's own function."""
    if definition.function is not None:
        return definition.function
    text = definition.text
    place = definition.place
    tier = definition.tier or DEFAULT_TIER
    head, context = split_context(text)
    if found := _KIND.fullmatch(head):
        kind = found["kind"].strip("*∗ ").casefold()
        visible = chart.tiers[find_tier(tier, chart, place)].members
        return _faithfulness(kind, found["rest"], context, chart, place, visible)
    if context is not None or not head.startswith(("*", "∗", "[")):
        raise InputError(
            f"{place}: '{text}' is not a definition. Markedness is a star and a sequence, with no "
            "/ context, as in *[+voice]# or *k i. Faithfulness is Max, Dep, Ident(voice) or "
            "*Map(k, tʃ), perhaps with / A _ B."
        )
    return parse_constraint(text, chart, place, tier, allow_empty=chart.ipa)


def written_parts(text: str) -> tuple[list[str], list[str]]:
    """The parts of a definition that can name segments: those that name one each, and sequences."""
    head, context = split_context(text)
    found = _KIND.fullmatch(head)
    if not found:
        return [], [head.lstrip("*∗")]
    rest = found["rest"]
    if found["kind"].casefold() == "ident" and (ident := _IDENT.fullmatch(rest)):
        rest = ident["focus"]
    return _arguments(rest), (context or "").split("_")


def _arguments(text: str) -> list[str]:
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if not text.strip():
        return []
    return [part.strip() for part in re.split(f"[,;]{OUTSIDE_MATRICES}", text)]


def _faithfulness(
    kind: str, rest: str, context: str | None, chart: Chart, place: str, visible: int
) -> list[Case]:
    """`rest` is what is written between the kind and the context. `visible` is the tier."""
    example = _EXAMPLES[kind]
    malformed = InputError(f"{place}: {_SHAPES[kind]}. Write, say, {example}.")
    size = len(chart.segments) + 1
    differs = np.ones((size, size), bool)  # only Ident asks how a step's two sides differ
    if kind == "ident":
        found = _IDENT.fullmatch(rest)
        if not found:
            raise malformed
        differs[:-1, :-1] = _differ_in(found["features"], chart, place)
        rest = found["focus"]
    arguments = _arguments(rest)
    allowed = (2,) if kind == "map" else (0, 1)
    unbalanced = rest.count("(") != rest.count(")")
    if rest.startswith("-") or unbalanced or len(arguments) not in allowed:
        raise malformed
    foci = [parse_focus(text, chart, place, example) for text in arguments] or [_ANY]
    before, after = _sides(kind, foci)
    if before is None and after is None:
        raise malformed

    def side(focus: Place | None, binding: Binding, among: int) -> np.ndarray:
        members = 0 if focus is None else focus.members(chart, binding) & among
        matches = chart.matrix([members])[0]
        matches[NOTHING] = focus is None
        return matches

    # The input's segment must be on the tier; or for an insertion, the output's.
    every_symbol = 2 * chart.boundary - 1
    among_outputs = visible if before is None else every_symbol
    cases = []
    for binding, around in parse_contexts(context, foci, chart, place, visible):
        outputs = side(after, binding, among_outputs)
        inputs = side(before, binding, visible)
        cases.append(Case(np.outer(inputs, outputs) & differs, around))
    return cases


def _differ_in(names: str, chart: Chart, place: str) -> np.ndarray:
    """As [segment, segment], for any of some features that are listed with commas."""
    features = [chart.feature(name.strip(), place) for name in names.split(",")]
    signs = chart.signs().reindex(columns=features, fill_value="-").to_numpy()
    return (signs[:, None] != signs).any(axis=2)


def _sides(kind: str, foci: Sequence[Place | None]) -> Sequence[Place | None]:
    """The input and the output of the steps that a constraint is about. None is ∅."""
    if kind == "max":
        return foci[0], None
    if kind == "dep":
        return None, foci[0]
    if kind == "ident":
        return foci[0], _ANY
    return foci
