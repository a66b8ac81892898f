"""The definitions of constraints: reading their file, and parsing markedness and faithfulness."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Grid, Source
from bayesphon.files.headers import header_key, is_remark
from bayesphon.files.objects import as_pairs
from bayesphon.files.reading import Text, as_grid, read_source
from bayesphon.forms.contexts import OUTSIDE_MATRICES, Context, parse_contexts, parse_focus, split_context
from bayesphon.forms.steps import NOTHING
from bayesphon.phonotactics.chart import DEFAULT_TIER, MINUSES, Chart, Tier
from bayesphon.phonotactics.grammar import TIER, Constraint, find_tier, parse_constraint
from bayesphon.phonotactics.patterns import Binding, Place
from bayesphon.tableaux.reading import ROLES

Function: TypeAlias = Callable[[tuple[str, ...], tuple[str, ...]], float]
Definitions: TypeAlias = Source | Mapping[str, str | Function]

_COLUMNS = {"constraint": ["constraints", "name"], "definition": ["definitions"], "tier": ["tiers", "projection"]}
_KIND = re.compile(r"(?P<kind>(?:max|dep|ident)(?![a-z])|[*∗]?\s*map(?=\s*\())(?:-io)?\s*(?P<rest>.*)", re.I | re.S)
_IDENT = re.compile(r"[(\[]+\s*(?P<features>[^-+\s()\[\]][^()\[\]]*)[)\]]+\s*(?P<focus>.*)", re.S)
_BARE_CELL = re.compile(r"(?:\([^()]*\)|\[[^\[\]]*\]|[^,])+")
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
    name: str
    text: str
    tier: str
    place: str
    function: Function | None = None


class Case(NamedTuple):
    """A faithfulness constraint under one binding of its variables."""

    steps: np.ndarray  # [input segment, output segment], with `NOTHING` last: whether that step violates it
    context: Context


Parsed: TypeAlias = Constraint | list[Case] | Function


def read_definitions(source: Definitions) -> list[Definition]:
    """From the columns `constraint`, `definition` and perhaps `tier`; or from a dict, which may hold functions."""
    functions: dict[str, Any] = {}
    if isinstance(source, Mapping) and any(map(callable, source.values())):
        functions = {name: value for name, value in source.items() if callable(value)}
        source = {name: "a function" if callable(value) else value for name, value in source.items()}
    table = _cells(as_pairs(source, ["constraint", "definition"])).table(["constraint", "definition"], _COLUMNS)
    limits.check_limit(table.grid.name, "constraints", len(table), limits.CONSTRAINTS, "Use fewer constraints.")
    names = table.text("constraint", required=True)
    table.refuse(pd.Series(names).duplicated().to_numpy(), "constraint", "'{}' is defined twice. Rename or remove one.")
    taken = {header_key(name) for role, others in ROLES.items() for name in (role, *others)} - {"se"}
    clashes = np.array([header_key(name) in taken or is_remark(name) for name in names])
    table.refuse(clashes, "constraint", "a column '{}' means something else in tableaux. Rename the constraint.")
    texts = table.text("definition", required=True)
    tiers = table.text("tier") if "tier" in table else [""] * len(table)
    table.announce(counted(len(table), "constraint"), _COLUMNS)
    definitions = []
    for row, (name, text, tier) in enumerate(zip(names, texts, tiers, strict=True)):
        if written := re.search(rf"\s*{TIER}$", text, re.I):
            text, tier = text[: written.start()], written["tier"]
        definitions.append(Definition(name, text, tier, f"{table.place(row)} ('{name}')", functions.get(name)))
    return definitions


def _cells(source: Source) -> Grid:
    """A comma inside brackets ends no cell, so a CSV file can be typed without quotation marks."""
    content = read_source(source)
    if isinstance(content, Text) and not re.search("[\t;]", next(filter(str.strip, content.lines))):
        content = content._replace(lines=list(map(_quoted, content.lines)))
    return as_grid(content)


def _quoted(line: str) -> str:
    return line if '"' in line else _BARE_CELL.sub(lambda cell: f'"{cell[0]}"' if "," in cell[0] else cell[0], line)


def with_named_tiers(chart: Chart, definitions: list[Definition]) -> Chart:
    """The chart, with the tiers that definitions give by feature values, or as `vowel` or `consonant`."""
    known = {name.casefold() for name in chart.tiers}
    tiers = []
    for one in definitions:
        selector = one.tier.strip("[] ").translate(MINUSES)
        if "syllabic" in map(str.casefold, chart.features):
            selector = _USUAL_TIERS.get(selector.casefold().removesuffix("s"), selector)
        if one.tier.casefold() not in known and selector.startswith(("+", "-")):
            members = chart.having(chart.parse_values(selector, one.place)) | chart.boundary
            tiers.append(Tier(one.tier, selector, members, chart.features, None))
    return chart.with_tiers(tiers)


def parse_definition(definition: Definition, chart: Chart) -> Parsed:
    _, text, tier, place, function = definition
    if function is not None:
        return function
    head, context = split_context(text)
    if found := _KIND.fullmatch(head):
        visible = chart.tiers[find_tier(tier or DEFAULT_TIER, chart, place)].members
        return _faithfulness(found["kind"].strip("*∗ ").casefold(), found["rest"], context, chart, place, visible)
    if context is not None or not (head.startswith(("*", "∗", "["))):
        raise InputError(
            f"{place}: '{text}' is not a definition. Markedness is a star and a sequence, with no / context, as in "
            "*[+voice]# or *k i. Faithfulness is Max, Dep, Ident(voice) or *Map(k, tʃ), perhaps with / A _ B."
        )
    return parse_constraint(text, chart, place, tier or DEFAULT_TIER, allow_empty=chart.ipa)


def written_parts(text: str) -> tuple[list[str], list[str]]:
    """The parts of a definition that can name segments: those that name one each, and sequences."""
    head, context = split_context(text)
    if not (found := _KIND.fullmatch(head)):
        return [], [head.lstrip("*∗")]
    features = _IDENT.fullmatch(found["rest"]) if found["kind"].casefold() == "ident" else None
    return _arguments(features["focus"] if features else found["rest"]), (context or "").split("_")


def _arguments(text: str) -> list[str]:
    inside = text[1:-1] if text.startswith("(") and text.endswith(")") else text
    return [part.strip() for part in re.split(f"[,;]{OUTSIDE_MATRICES}", inside)] if inside.strip() else []


def _faithfulness(kind: str, rest: str, context: str | None, chart: Chart, place: str, visible: int) -> list[Case]:
    example = _EXAMPLES[kind]
    malformed = InputError(f"{place}: {_SHAPES[kind]}. Write, say, {example}.")
    differs = np.ones((len(chart.segments) + 1,) * 2, bool)
    if kind == "ident":
        if not (found := _IDENT.fullmatch(rest)):
            raise malformed
        features = [chart.feature(name.strip(), place) for name in found["features"].split(",")]
        signs = chart.signs().reindex(columns=features, fill_value="-").to_numpy()
        differs[:-1, :-1] = (signs[:, None] != signs).any(axis=2)
        rest = found["focus"]
    arguments = _arguments(rest)
    allowed = (2,) if kind == "map" else (0, 1)
    if rest.startswith("-") or rest.count("(") != rest.count(")") or len(arguments) not in allowed:
        raise malformed
    foci = [parse_focus(text, chart, place, example) for text in arguments] or [_ANY]
    before, after = {"max": (foci[0], None), "dep": (None, foci[0]), "ident": (foci[0], _ANY)}.get(kind, foci)
    if before is None and after is None:
        raise malformed

    def side(focus: Place | None, binding: Binding, among: int) -> np.ndarray:
        members = chart.matrix([0 if focus is None else focus.members(chart, binding) & among])[0]
        members[NOTHING] = focus is None
        return members

    cases = []
    for binding, around in parse_contexts(context, foci, chart, place, visible):
        outputs = side(after, binding, visible if before is None else 2 * chart.boundary - 1)
        cases.append(Case(np.outer(side(before, binding, visible), outputs) & differs, around))
    return cases
