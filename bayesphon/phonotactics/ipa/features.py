"""A compact feature chart for some sounds.

Every value in a chart multiplies its natural classes. So it has the values of the familiar classes,
and beyond those only what makes each segment a class of its own. Most features apply to some
segments only, and are 0 elsewhere.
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

    @property
    def feature(self) -> str:
        return self.name[1:]


def _with(*names: str) -> Test:
    """A test for having all of these properties. With none, every sound passes."""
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
    _Feature("back_glide", "", _with("diphthong")),
    _Feature("high_glide", "", _with("diphthong")),
    _Feature("round_glide", "", _with("diphthong")),
    _Feature("onglide", "", _with("diphthong")),
)
# In a full chart, these apply to every segment.
_EVERYWHERE = ("continuant", "labial", "coronal", "dorsal", "strident", "glottal")


def chart_for(
    sounds: Mapping[str, Properties], source: str, most_classes: int = MOST_CLASSES
) -> Chart:
    """Segments with no properties get only a feature of their own, for the user to add to."""
    segments = list(sounds)
    familiar, spare = _values(_with_central_a(sounds, {}))
    values = _isolating(familiar, spare, segments)
    # While the classes are too many, drop the least familiar values that no segment needs.
    for value in reversed(familiar):
        if _count_classes(values, most_classes) <= most_classes:
            break
        others = [other for other in values if other != value]
        if not _confused(others, len(segments)).any():
            values = others
    order = [value.feature for value in (*familiar, *spare, *values)]
    values.sort(key=lambda value: order.index(value.feature))
    return new_chart(segments, dict(values), source, ipa=True)


def full_chart(
    sounds: Mapping[str, Properties], spare: Mapping[str, Properties], source: str
) -> Chart:
    """A chart with both values of every feature, for definitions that may name any.

    `spare` segments come last.
    """
    every = [_with_derived(has) for has in _with_central_a(sounds, spare)]
    scopes = {feature.name: feature.scope for feature in _FEATURES}
    for name in (*_EVERYWHERE, "approximant"):
        scopes[name] = None
    scopes["front"] = _without("consonantal")
    for name in _names_in(every):
        scopes.setdefault(name, None)

    values: dict[str, int] = {}
    for name, applies in scopes.items():
        scope = _members(map(applies or _with(), every))
        plus = scope & _members(name in has for has in every)
        values[f"+{name}"] = plus
        values[f"-{name}"] = scope & ~plus
    return new_chart([*sounds, *spare], values, source, ipa=True)


def _names_in(sounds: list[Properties]) -> list[str]:
    """Every property that some sound has, in alphabetical order."""
    return sorted(frozenset().union(*sounds))


def _with_derived(has: Properties) -> Properties:
    """With "approximant" and "front", which follow from the other properties."""
    if "sonorant" not in has:
        return has
    is_nasal_consonant = {"consonantal", "nasal"} <= has
    if not is_nasal_consonant:
        has |= {"approximant"}
    if has.isdisjoint({"consonantal", "back", "central"}):
        has |= {"front"}
    return has


def _with_central_a(
    sounds: Mapping[str, Properties], spare: Mapping[str, Properties]
) -> list[Properties]:
    """The letter a stands for a back vowel, unless a language has another low one that is."""
    has_low_back = any(map(_is_low_back, sounds.values()))
    added = frozenset() if has_low_back else frozenset({"back"})
    settled = []
    for has in (*sounds.values(), *spare.values()):
        if "open" in has:  # only the letter a is
            has = (has - {"open"}) | added
        settled.append(has)
    return settled


def _is_low_back(has: Properties) -> bool:
    return {"low", "back"} <= has and has.isdisjoint({"round", "central"})


def _values(sounds: list[Properties]) -> tuple[list[_Value], list[_Value]]:
    """The familiar values and the spare ones."""
    listed = {feature.name for feature in _FEATURES}
    others = [_Feature(name) for name in _names_in(sounds) if name not in listed]
    familiar: list[_Value] = []
    spare: list[_Value] = []
    for feature in (*_FEATURES, *others):
        scope = _scope(feature, sounds)
        plus = scope & _members(feature.name in has for has in sounds)
        if not plus:
            continue
        minus = scope & ~plus
        for sign, members in (("+", plus), ("-", minus)):
            kind = familiar if sign in feature.familiar else spare
            kind.append(_Value(sign + feature.name, members))
    every_segment = (1 << len(sounds)) - 1
    seen = {0, every_segment}
    return _fresh(familiar, seen), _fresh(spare, seen)


def _scope(feature: _Feature, sounds: list[Properties]) -> int:
    """The segments that a feature applies to.

    Only "tone" applies to a tone, and none to a symbol that is not IPA.
    """
    if feature.name == "tone":
        return _members("tone" in has for has in sounds)
    speech = _members(bool(has - {"tone"}) for has in sounds)
    if feature.scope:
        return speech & _members(map(feature.scope, sounds))
    if feature.name == "voice":  # it says nothing of sonorants, unless some are voiceless
        bearers = [has for has in sounds if not {"sonorant", "voice"} <= has]
    else:
        bearers = [has for has in sounds if feature.name in has]
    manners = {_manner(has) for has in bearers if has}
    return speech & _members(_manner(has) in manners for has in sounds)


def _manner(has: Properties) -> Properties:
    if "consonantal" in has:
        return has & {"syllabic", "sonorant", "consonantal", "continuant"}
    return has & {"syllabic", "sonorant"}


def _fresh(values: list[_Value], seen: set[int]) -> list[_Value]:
    """Those that are not sets already seen. They are added to `seen`.

    A feature's values stay or go together, so a contrast keeps both sides.
    """
    kept = []
    for feature in dict.fromkeys(value.feature for value in values):
        pair = [value for value in values if value.feature == feature and value.members]
        sets = {value.members for value in pair}
        if not sets <= seen:
            kept += pair
            seen.update(sets)
    return kept


def _isolating(familiar: list[_Value], spare: list[_Value], segments: list[str]) -> list[_Value]:
    """The familiar values, and what else it takes to make each segment a class.

    The spare values that do most are added first, and last, features that name single segments.
    """
    values = list(familiar)
    count = len(segments)
    confused = _confused(values, count)
    while spare and confused.any():
        inside = _inside(spare, count)
        # For each value, the confused pairs that have the segment inside it and the other outside.
        helps = ((inside @ confused) * (1 - inside)).sum(axis=1)
        if not helps.any():
            break
        values.append(spare[helps.argmax()])
        confused = _confused(values, count)
    for i in np.flatnonzero(confused.any(axis=1)).tolist():
        name = _own_name(segments[i], i)
        values.append(_Value(f"+{name}", 1 << i))
    return values


def _own_name(segment: str, number: int) -> str:
    """For a feature that only this segment has. ASCII punctuation could be taken for notation."""
    if segment.isalpha() or not any(map(str.isascii, segment)):
        return f"is_{segment}"
    return f"segment_{number + 1}"


def _inside(values: list[_Value], count: int) -> np.ndarray:
    """As [value, segment]: 1 where the segment has the value, and otherwise 0."""
    return unpack([value.members for value in values], count).astype(float)


def _confused(values: list[_Value], count: int) -> np.ndarray:
    """As [segment, other]: whether the other is in every class that the segment is in."""
    inside = _inside(values, count)
    separating = inside.T @ (1 - inside)
    return (separating == 0) & ~np.eye(count, dtype=bool)


def _count_classes(values: list[_Value], enough: int) -> int:
    """How many sets the values can describe, counted only until they are more than `enough`."""
    classes = {-1}  # -1 has every bit
    for value in values:
        classes |= {members & value.members for members in classes}
        if len(classes) > enough:
            break
    return len(classes)


def _members(flags: Iterable[bool]) -> int:
    """The set whose bit i is flag i."""
    return sum(1 << position for position, flag in enumerate(flags) if flag)
