"""Finding the tiers on which a lexicon has patterns that no local grammar could give it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesphon import limits, progress
from bayesphon.induction.expected import can_remember
from bayesphon.induction.proposals import DistantPairs, Judge, Proposal
from bayesphon.induction.shuffling import as_text, shuffled
from bayesphon.induction.spaces import TierSpace, class_prices, tier_kinds
from bayesphon.phonotactics import Chart, Words
from bayesphon.phonotactics.automaton import Probe
from bayesphon.phonotactics.chart import BOUNDARY_FEATURE, DEFAULT_TIER, Tier

_SEED = 0  # fixed, so that the same words always give the same tiers
_FEWEST_WORDS = 20
_SHUFFLED_SYMBOLS = 300_000  # in all the copies, unless one alone has more
_MOST_COPIES = 20
_SCREENED = 1500  # natural classes, the simplest first, that are tried with one feature
_GIVEN_FEATURES = 40  # the best of those get more features
_GIVEN_EXCEPTIONS = 5  # and the best of these may leave segments out
_SAMPLED = 60  # classes from which the dispersion is measured
_LEAST_RISE = 1.1  # a further feature, or a transparent segment, must multiply the evidence by this
_UNNATURAL_RISE = 1.25  # and by this, to make a tier of a class that is not the best as it stands
_DECISIVE = 10.0  # nats
_STRONG = 100.0  # nats, for a tier to be given what room is left
_WORTHWHILE = 1 / 2000  # nats a word, since a tier makes every later step slower
_LENGTH = 2  # of the constraints on a tier that is found, at the least


class FoundTier(NamedTuple):
    """A tier, and why it was chosen."""

    tier: Tier
    features: tuple[str, ...]  # in which its pattern lies
    evidence: float  # a log Bayes factor
    affordable: bool  # whether the automaton has room for it


def find_tiers(lexicon: Words, given: Sequence[TierSpace]) -> list[FoundTier]:
    """Take the best tier, shuffle so as to keep its pairs too, and repeat until none is decisive or affordable.

    `given` has the default tier first.
    """
    chart = lexicon.chart
    candidates = _candidates(chart)
    if not candidates or lexicon.counts.sum() < _FEWEST_WORDS:
        return []
    progress.advance("looking for tiers")
    finder = _Finder(lexicon, given[0].probe.depth, candidates)
    kept = [space.probe for space in given[1:]]
    found: list[FoundTier] = []
    tiers: list[Tier] = []
    decisive = max(_DECISIVE, _WORTHWHILE * len(lexicon))
    while len(found) < limits.FOUND_TIERS and (proposal := finder.next(kept)).evidence > decisive:
        tier = _as_tier(proposal, chart.with_tiers(tiers))
        room = limits.QUICK_MOVES if tiers else limits.LEARNING_MOVES
        found.append(FoundTier(tier, proposal.features, proposal.evidence, _fit(given[0], [*tiers, tier], room)))
        if not found[-1].affordable:
            break
        tiers.append(tier)
        kept.append(Probe(tier.name, proposal.kinds(chart), 1))
    for place, one in enumerate(found):
        if one.affordable and one.evidence > _STRONG:
            tiers[place] = _enriched(given[0], tiers, place)
            found[place] = one._replace(tier=tiers[place])
    return found


def _enriched(default: TierSpace, tiers: list[Tier], place: int) -> Tier:
    """One of the tiers with all its features and with longer constraints, or with either, if there is room."""
    chart, tier = default.chart, tiers[place]
    splitting = [name for name in chart.features if _splits(chart, name, tier.members & ~chart.boundary)]
    every = tuple(dict.fromkeys([*tier.features[:-1], *splitting, BOUNDARY_FEATURE]))
    longer = replace(tier, length=default.longest)
    others = tiers[:place] + tiers[place + 1 :]
    options = [replace(longer, features=every), replace(tier, features=every)]
    if len(tier.features) > 1:  # with one kind of segment, longer constraints could only count them
        options.append(longer)
    return next((option for option in options if _fit(default, [*others, option], limits.QUICK_MOVES)), tier)


def _fit(default: TierSpace, tiers: Sequence[Tier], room: int) -> bool:
    """Whether the automaton has room for these tiers, used to the full."""
    chart = default.chart.with_tiers(tiers)
    probes = [default.probe]
    for tier in tiers:
        kinds = tier_kinds(chart, tier.name, list(chart.classes(tier.name, complements=False)))
        probes.append(Probe(tier.name, kinds, (tier.length or _LENGTH) - 1))
    return can_remember(chart, probes, room)


def _candidates(chart: Chart) -> list[Proposal]:
    classes = chart.classes(DEFAULT_TIER, complements=False)
    prices = class_prices(classes.values())
    every_segment = chart.boundary - 1
    listed = zip(classes.items(), prices, strict=True)
    proposals = [Proposal(text[1:-1], price, members) for (members, text), price in listed if members < every_segment]
    return proposals[:_SCREENED]


class _Finder:
    def __init__(self, lexicon: Words, window: int, candidates: list[Proposal]) -> None:
        self._chart = lexicon.chart
        self._window = window
        self._candidates = candidates
        self._rng = np.random.default_rng(_SEED)
        self._text = as_text(lexicon, self._rng)
        self._real = DistantPairs(self._text, self._chart, window)
        self._dispersion: float | None = None

    def next(self, kept: Sequence[Probe]) -> Proposal:
        """The best tier, beside some whose pairs are accounted for."""
        judge = self._judge(kept)
        screened = _ranked([self._with_a_feature(judge, proposal) for proposal in self._candidates])
        leaders = [proposal._replace(features=()) for proposal in screened[:_GIVEN_FEATURES]]
        if self._dispersion is None:
            self._dispersion = self._measure_dispersion(judge, kept, leaders)
        judge.dispersion = self._dispersion
        leaders = _ranked([self._with_features(judge, proposal) for proposal in leaders])
        rivals = [one for one in leaders if one.evidence * _LEAST_RISE >= leaders[0].evidence > 0] or leaders[:1]
        simplest = self._with_exceptions(judge, min(rivals, key=lambda one: one.price))
        other = _ranked([self._with_exceptions(judge, proposal) for proposal in leaders[:_GIVEN_EXCEPTIONS]])[0]
        return other if other.evidence > max(simplest.evidence * _UNNATURAL_RISE, 0) else simplest

    def _judge(self, kept: Sequence[Probe]) -> Judge:
        copies = int(np.clip(_SHUFFLED_SYMBOLS // len(self._text.symbols), 1, _MOST_COPIES))
        text = shuffled(self._text, self._chart, self._window, kept, copies, self._rng)
        return Judge(self._chart, self._real, DistantPairs(text, self._chart, self._window), copies)

    def _measure_dispersion(self, judge: Judge, kept: Sequence[Probe], leaders: list[Proposal]) -> float:
        """A true pattern can disturb most pairs. So it is measured again, beside the best tier; words then have
        fewer places to swap at, which can halve it."""
        sample = [proposal.members for proposal in self._candidates[:: len(self._candidates) // _SAMPLED + 1]]
        before = judge.typical_dispersion(sample)
        if before <= 1:
            return 1.0
        best = _ranked([self._with_features(judge, proposal) for proposal in leaders])[0]
        beside = self._judge([*kept, Probe("", best.kinds(self._chart), 1)])
        return float(np.clip(2 * beside.typical_dispersion(sample), 1, before))

    def _with_a_feature(self, judge: Judge, proposal: Proposal) -> Proposal:
        """The best of the proposal as it is, and with any one more feature."""
        members = proposal.members
        splitting = [name for name in self._chart.features if _splits(self._chart, name, members)]
        return judge.best([proposal, *(proposal._replace(features=(*proposal.features, name)) for name in splitting)])

    def _with_features(self, judge: Judge, proposal: Proposal) -> Proposal:
        return _climb(judge.best([proposal._replace(features=())]), lambda one: self._with_a_feature(judge, one))

    def _with_exceptions(self, judge: Judge, proposal: Proposal) -> Proposal:
        """Leave out a segment at a time, or a kind, and choose the features anew if that is better."""

        def narrowed(one: Proposal) -> Proposal:
            singles = [1 << i for i in range(one.members.bit_length()) if one.members >> i & 1]
            parts = dict.fromkeys([*singles, *one.kinds(self._chart)[:-1]])
            smaller = [one._replace(members=one.members ^ part, transparent=one.transparent | part) for part in parts]
            allowed = [option for option in smaller if option.members.bit_count() >= option.transparent.bit_count()]
            if not allowed:
                return one
            best = _ranked([judge.best([option]) for option in allowed])[0]
            return _ranked([self._with_features(judge, best), best])[0]

        return _climb(proposal, narrowed)


def _splits(chart: Chart, feature: str, members: int) -> bool:
    return any(0 < chart.values[sign + feature] & members < members for sign in "+-")


def _climb(proposal: Proposal, step: Callable[[Proposal], Proposal]) -> Proposal:
    while (better := step(proposal)).evidence > max(proposal.evidence, proposal.evidence * _LEAST_RISE):
        proposal = better
    return proposal


def _ranked(proposals: list[Proposal]) -> list[Proposal]:
    return sorted(proposals, key=lambda proposal: -proposal.evidence)


def _as_tier(proposal: Proposal, chart: Chart) -> Tier:
    """Its constraints may use every feature that tells no further segments apart, since those cost no states."""
    kinds = proposal.kinds(chart)[:-1]
    free = [
        name
        for name in chart.features
        if _splits(chart, name, proposal.members) and not any(_splits(chart, name, kind) for kind in kinds)
    ]
    features = tuple(dict.fromkeys([*proposal.features, *free, BOUNDARY_FEATURE]))
    members = proposal.members | chart.boundary
    name = _name(proposal.selector, chart)
    return Tier(name, proposal.selector, members, features, _LENGTH, _LENGTH, proposal.transparent)


def _name(selector: str, chart: Chart) -> str:
    """Such as syllabic, or nonsonorant_noncontinuant."""
    parts = [("non" if value[0] == "-" else "") + re.sub(r"\W+", "_", value[1:]) for value in selector.split(",")]
    name = "_".join(parts)
    taken = {tier.casefold() for tier in chart.tiers}
    options = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(option for option in options if option.casefold() not in taken)
