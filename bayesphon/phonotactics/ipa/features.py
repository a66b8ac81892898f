"""A compact feature chart for some sounds.

Every value in a chart multiplies its natural classes. So it has the values of the familiar classes, and beyond those
only what makes each segment a class of its own. Most features apply to some segments only, and are 0 elsewhere.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from bayesphon.phonotactics.chart import Chart, new_chart, unpack
from bayesphon.phonotactics.ipa.symbols import Properties

MOST_CLASSES = 800  # English, as Hayes and White describe it, has 617

Test = Callable[[Properties], bool]


class _Feature(NamedTuple):
    """Without a `scope`, a feature applies to each manner of which some segment has it."""

    name: str
    familiar: str = ""  # the signs that are kept whether or not they are needed
    scope: Test | None = None


class _Value(NamedTuple):
    name: str  # such as +voice
    members: int


def _with(*names: str) -> Test:
    return lambda has: has.issuperset(names)


def _without(name: str) -> Test:
    return lambda has: name not in has


# The more familiar first.
_FEATURES = (
    _Feature("syllabic", "+-", _with()),
    _Feature("sonorant", "+-", _with()),
    _Feature("high", "+-", _without("consonantal")),
    _Feature("back", "+-", _without("consonantal")),
    _Feature("low", "+-", _without("consonantal")),
    _Feature("round", "+-", _without("consonantal")),
    _Feature("stress", "+-", _with("syllabic")),
    _Feature("primary", "+-", _with("stress")),
    _Feature("continuant", "+-", _without("syllabic")),
    _Feature("nasal", "+"),
    _Feature("voice", "+-"),
    _Feature("labial", "+", _with("consonantal")),
    _Feature("coronal", "+", _with("consonantal")),
    _Feature("dorsal", "+", _with("consonantal")),
    _Feature("strident", "+", _with("coronal")),
    _Feature("constricted_glottis", "+-"),
    _Feature("spread_glottis", "+-"),
    _Feature("anterior", "+-", _with("coronal")),
    _Feature("consonantal", "+-", _with()),
    _Feature("long", "+-"),
    _Feature("lateral", "+-"),
    _Feature("palatalized", "+-"),
    _Feature("labialized", "+"),
    _Feature("pharyngealized", "+"),
    _Feature("retroflex", "+", _with("coronal")),
    _Feature("diphthong", "+-"),
    _Feature("part_nasal", "+"),
    _Feature("tense", "", _with("syllabic")),
    _Feature("delayed_release"),
    _Feature("uvular", "", _with("dorsal")),
    _Feature("palatal", "", _with("coronal")),
    _Feature("glottal", "", _with("consonantal")),
    _Feature("central", "", _with("syllabic")),
    *(_Feature(name, "", _with("diphthong")) for name in ("back_glide", "high_glide", "round_glide", "onglide")),
)
_EVERYWHERE = ("continuant", "labial", "coronal", "dorsal", "strident", "glottal")  # in a full chart


def chart_for(sounds: Mapping[str, Properties], source: str, most_classes: int = MOST_CLASSES) -> Chart:
    """Segments with no properties get only a feature of their own, for the user to add to."""
    segments = list(sounds)
    familiar, spare = _values(_with_central_a(sounds, {}))
    values = _isolating(familiar, spare, segments)
    for value in reversed(familiar):
        if _count_classes(values, most_classes) <= most_classes:
            break
        others = [other for other in values if other != value]
        if not _confused(others, len(segments)).any():
            values = others
    order = [value.name[1:] for value in (*familiar, *spare, *values)]
    values.sort(key=lambda value: order.index(value.name[1:]))
    return new_chart(segments, dict(values), source, ipa=True)


def full_chart(sounds: Mapping[str, Properties], spare: Mapping[str, Properties], source: str) -> Chart:
    """A chart with both values of every feature, for definitions that may name any. `spare` segments come last."""
    every = [_with_derived(has) for has in _with_central_a(sounds, spare)]
    scopes = {feature.name: None if feature.name in _EVERYWHERE else feature.scope for feature in _FEATURES}
    scopes |= {"approximant": None, "front": _without("consonantal")}
    values: dict[str, int] = {}
    for name in dict.fromkeys([*scopes, *sorted(frozenset().union(*every))]):
        scope = _members(map(scopes.get(name) or _with(), every))
        plus = scope & _members(name in has for has in every)
        values |= {f"+{name}": plus, f"-{name}": scope & ~plus}
    return new_chart([*sounds, *spare], values, source, ipa=True)


def _with_derived(has: Properties) -> Properties:
    derived = {
        "approximant": "sonorant" in has and not {"consonantal", "nasal"} <= has,
        "front": "sonorant" in has and not has & {"consonantal", "back", "central"},
    }
    return has | {name for name, holds in derived.items() if holds}


def _with_central_a(sounds: Mapping[str, Properties], spare: Mapping[str, Properties]) -> list[Properties]:
    """The letter a stands for a back vowel, unless a language has another low one that is."""
    low_back = any({"low", "back"} <= has and not has & {"round", "central"} for has in sounds.values())
    added = frozenset() if low_back else frozenset({"back"})
    return [has - {"open"} | added if "open" in has else has for has in (*sounds.values(), *spare.values())]


def _values(sounds: list[Properties]) -> tuple[list[_Value], list[_Value]]:
    """The familiar values and the spare ones."""
    others = sorted(frozenset().union(*sounds) - {feature.name for feature in _FEATURES})
    familiar: list[_Value] = []
    spare: list[_Value] = []
    for feature in (*_FEATURES, *map(_Feature, others)):
        scope = _scope(feature, sounds)
        plus = scope & _members(feature.name in has for has in sounds)
        if plus:
            for sign, members in (("+", plus), ("-", scope & ~plus)):
                (familiar if sign in feature.familiar else spare).append(_Value(sign + feature.name, members))
    seen = {0, (1 << len(sounds)) - 1}
    return _fresh(familiar, seen), _fresh(spare, seen)


def _scope(feature: _Feature, sounds: list[Properties]) -> int:
    """The segments that a feature applies to. None applies to a tone, or to a symbol that is not IPA."""
    if feature.name == "tone":
        return _members("tone" in has for has in sounds)
    speech = _members(bool(has - {"tone"}) for has in sounds)
    if feature.scope:
        return speech & _members(map(feature.scope, sounds))
    if feature.name == "voice":  # it says nothing of sonorants, unless some are voiceless
        bearers = [has for has in sounds if not {"sonorant", "voice"} <= has]
    else:
        bearers = [has for has in sounds if feature.name in has]
    manners = set(map(_manner, filter(None, bearers)))
    return speech & _members(_manner(has) in manners for has in sounds)


def _manner(has: Properties) -> Properties:
    return has & {"syllabic", "sonorant", "consonantal"} | (has & {"continuant"} if "consonantal" in has else set())


def _fresh(values: list[_Value], seen: set[int]) -> list[_Value]:
    """Those that are not sets already seen. A feature's values stay or go together, so a contrast keeps both sides."""
    kept = []
    for name in dict.fromkeys(value.name[1:] for value in values):
        pair = [value for value in values if value.name[1:] == name and value.members]
        if not seen.issuperset(value.members for value in pair):
            kept += pair
            seen.update(value.members for value in pair)
    return kept


def _isolating(familiar: list[_Value], spare: list[_Value], segments: list[str]) -> list[_Value]:
    """Add the values that do most to make each segment a class, and last, features that name single segments."""
    values = list(familiar)
    count = len(segments)
    confused = _confused(values, count)
    while spare and confused.any():
        inside = unpack([value.members for value in spare], count).astype(float)
        helps = ((inside @ confused) * (1 - inside)).sum(axis=1)
        if not helps.any():
            break
        values.append(spare[helps.argmax()])
        confused = _confused(values, count)
    alone = np.flatnonzero(confused.any(axis=1)).tolist()
    return values + [_Value(f"+{_own_name(segments[i], i)}", 1 << i) for i in alone]


def _own_name(segment: str, number: int) -> str:
    return f"is_{segment}" if segment.isalpha() or not any(map(str.isascii, segment)) else f"segment_{number + 1}"


def _confused(values: list[_Value], count: int) -> np.ndarray:
    """As [segment, other]: whether the other is in every class that the segment is in."""
    inside = unpack([value.members for value in values], count).astype(float)
    return (inside.T @ (1 - inside) == 0) & ~np.eye(count, dtype=bool)


def _count_classes(values: list[_Value], enough: int) -> int:
    classes = {-1}
    for value in values:
        classes |= {members & value.members for members in classes}
        if len(classes) > enough:
            break
    return len(classes)


def _members(flags: Iterable[bool]) -> int:
    return sum(1 << position for position, flag in enumerate(flags) if flag)
