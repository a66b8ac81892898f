"""Finding the tiers on which a lexicon has patterns that no local grammar could give it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.phonotactics.automaton.states import Probe
from bayesphon.phonotactics.chart import BOUNDARY_FEATURE, DEFAULT_TIER, Chart, Tier
from bayesphon.phonotactics.induction.expected import can_remember
from bayesphon.phonotactics.induction.proposals import DistantPairs, Judge, Proposal
from bayesphon.phonotactics.induction.shuffles import as_text, shuffled
from bayesphon.phonotactics.induction.spaces import TierSpace, class_prices, tier_kinds
from bayesphon.phonotactics.words import Words
from bayesphon.runtime import progress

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
    """Take the best tier, shuffle so as to keep its pairs too, and repeat.

    It ends when no tier is decisive, or at the first that is not affordable. `given` has the
    default tier first.
    """
    chart = lexicon.chart
    candidates = _candidates(chart)
    if not candidates or lexicon.counts.sum() < _FEWEST_WORDS:
        return []
    progress.advance("looking for tiers")
    default, *others = given
    finder = _Finder(lexicon, default.probe.depth, candidates)
    kept = [space.probe for space in others]
    found: list[FoundTier] = []
    tiers: list[Tier] = []
    decisive = max(_DECISIVE, _WORTHWHILE * len(lexicon))
    while len(found) < limits.FOUND_TIERS:
        proposal = finder.next(kept)
        if not proposal.evidence > decisive:
            break
        tier = _as_tier(proposal, chart.with_tiers(tiers))
        room = limits.QUICK_MOVES if tiers else limits.LEARNING_MOVES
        affordable = _have_room(default, [*tiers, tier], room)
        found.append(FoundTier(tier, proposal.features, proposal.evidence, affordable))
        if not affordable:
            break
        tiers.append(tier)
        kept.append(Probe(tier.name, proposal.kinds(chart), depth=1))
    for place, one in enumerate(found):
        if one.affordable and one.evidence > _STRONG:
            tiers[place] = _enriched(default, tiers, place)
            found[place] = one._replace(tier=tiers[place])
    return found


def _enriched(default: TierSpace, tiers: list[Tier], place: int) -> Tier:
    """One of the tiers with all its features, longer constraints or both, as there is room."""
    chart = default.chart
    tier = tiers[place]
    splitting = _splitting(chart, tier.members & ~chart.boundary)
    chosen = tier.features[:-1]  # the last is the boundary's
    every = tuple(dict.fromkeys([*chosen, *splitting, BOUNDARY_FEATURE]))
    longer = replace(tier, length=default.longest)
    others = tiers[:place] + tiers[place + 1 :]
    options = [replace(longer, features=every), replace(tier, features=every)]
    if len(tier.features) > 1:  # with one kind of segment, longer constraints could only count them
        options.append(longer)
    for option in options:
        if _have_room(default, [*others, option], limits.QUICK_MOVES):
            return option
    return tier


def _have_room(default: TierSpace, tiers: Sequence[Tier], room: int) -> bool:
    """Whether the automaton has room for these tiers, used to the full."""
    chart = default.chart.with_tiers(tiers)
    probes = [default.probe]
    for tier in tiers:
        classes = list(chart.classes(tier.name, complements=False))
        kinds = tier_kinds(chart, tier.name, classes)
        length = tier.length or _LENGTH
        probes.append(Probe(tier.name, kinds, length - 1))
    return can_remember(chart, probes, room)


def _candidates(chart: Chart) -> list[Proposal]:
    classes = chart.classes(DEFAULT_TIER, complements=False)
    prices = class_prices(classes.values())
    every_segment = chart.boundary - 1
    proposals = [
        Proposal(selector=matrix[1:-1], price=price, members=members)
        for (members, matrix), price in zip(classes.items(), prices, strict=True)
        if members < every_segment
    ]
    return proposals[:_SCREENED]


class _Finder:
    """Proposes one tier after another. The default tier sees `window` symbols back."""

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
        screened = _ranked(self._with_a_feature(judge, one) for one in self._candidates)
        leaders = [one._replace(features=()) for one in screened[:_GIVEN_FEATURES]]
        if self._dispersion is None:
            self._dispersion = self._measure_dispersion(judge, kept, leaders)
        judge.dispersion = self._dispersion
        leaders = _ranked(self._with_features(judge, one) for one in leaders)
        simplest = self._with_exceptions(judge, _simplest_near_the_top(leaders))
        finalists = leaders[:_GIVEN_EXCEPTIONS]
        other = _best(self._with_exceptions(judge, one) for one in finalists)
        if other.evidence > max(simplest.evidence * _UNNATURAL_RISE, 0):
            return other
        return simplest

    def _judge(self, kept: Sequence[Probe]) -> Judge:
        fitting = _SHUFFLED_SYMBOLS // len(self._text.symbols)
        copies = int(np.clip(fitting, 1, _MOST_COPIES))
        text = shuffled(self._text, self._chart, self._window, kept, copies, self._rng)
        pairs = DistantPairs(text, self._chart, self._window)
        return Judge(self._chart, self._real, pairs, copies)

    def _measure_dispersion(
        self, judge: Judge, kept: Sequence[Probe], leaders: list[Proposal]
    ) -> float:
        """How many times as much as chance the counts vary.

        A true pattern can disturb most pairs. So it is measured again, beside the best tier; words
        then have fewer places to swap at, which can halve it.
        """
        stride = len(self._candidates) // _SAMPLED + 1
        sample = [proposal.members for proposal in self._candidates[::stride]]
        before = judge.typical_dispersion(sample)
        if before <= 1:
            return 1.0
        best = _best(self._with_features(judge, proposal) for proposal in leaders)
        beside = self._judge([*kept, Probe("", best.kinds(self._chart), depth=1)])
        return float(np.clip(2 * beside.typical_dispersion(sample), 1, before))

    def _with_a_feature(self, judge: Judge, proposal: Proposal) -> Proposal:
        """The best of the proposal as it is, and with any one more feature."""
        richer = [
            proposal._replace(features=(*proposal.features, name))
            for name in _splitting(self._chart, proposal.members)
        ]
        return judge.best([proposal, *richer])

    def _with_features(self, judge: Judge, proposal: Proposal) -> Proposal:
        """Choose the features anew, one at a time."""
        bare = judge.best([proposal._replace(features=())])
        return _climb(bare, lambda one: self._with_a_feature(judge, one))

    def _with_exceptions(self, judge: Judge, proposal: Proposal) -> Proposal:
        return _climb(proposal, lambda one: self._with_an_exception(judge, one))

    def _with_an_exception(self, judge: Judge, proposal: Proposal) -> Proposal:
        """Leave out one segment or one kind, and choose the features anew if that is better."""
        members = proposal.members
        singles = [1 << i for i in range(members.bit_length()) if members >> i & 1]
        kinds = proposal.kinds(self._chart)[:-1]
        judged = []
        for part in dict.fromkeys([*singles, *kinds]):
            left = members ^ part
            transparent = proposal.transparent | part
            if left.bit_count() >= transparent.bit_count():
                smaller = proposal._replace(members=left, transparent=transparent)
                judged.append(judge.best([smaller]))
        if not judged:
            return proposal
        best = _best(judged)
        return _best([self._with_features(judge, best), best])


def _splits(chart: Chart, feature: str, members: int) -> bool:
    """Whether some of the segments have a value of the feature, and others do not."""
    return any(0 < chart.values[sign + feature] & members < members for sign in "+-")


def _splitting(chart: Chart, members: int) -> list[str]:
    return [name for name in chart.features if _splits(chart, name, members)]


def _climb(proposal: Proposal, step: Callable[[Proposal], Proposal]) -> Proposal:
    """Take steps for as long as each raises the evidence enough."""
    while True:
        better = step(proposal)
        needed = max(proposal.evidence, proposal.evidence * _LEAST_RISE)  # it may be negative
        if not better.evidence > needed:
            return proposal
        proposal = better


def _ranked(proposals: Iterable[Proposal]) -> list[Proposal]:
    return sorted(proposals, key=lambda proposal: -proposal.evidence)


def _best(proposals: Iterable[Proposal]) -> Proposal:
    return _ranked(proposals)[0]


def _simplest_near_the_top(ranked: list[Proposal]) -> Proposal:
    """Of the proposals that are nearly as good as the first, the cheapest to name."""
    top = ranked[0]
    if not top.evidence > 0:
        return top
    rivals = [one for one in ranked if one.evidence * _LEAST_RISE >= top.evidence]
    return min(rivals, key=lambda one: one.price)


def _as_tier(proposal: Proposal, chart: Chart) -> Tier:
    """Its constraints may use any feature that tells no more segments apart: it costs no states."""
    kinds = proposal.kinds(chart)[:-1]
    free = [
        name
        for name in _splitting(chart, proposal.members)
        if not any(_splits(chart, name, kind) for kind in kinds)
    ]
    return Tier(
        name=_name(proposal.selector, chart),
        selector=proposal.selector,
        members=proposal.members | chart.boundary,
        features=tuple(dict.fromkeys([*proposal.features, *free, BOUNDARY_FEATURE])),
        length=_LENGTH,
        least_length=_LENGTH,
        transparent=proposal.transparent,
    )


def _name(selector: str, chart: Chart) -> str:
    """Such as syllabic, or nonsonorant_noncontinuant. A name that is taken gets a number."""
    parts = []
    for value in selector.split(","):
        prefix = "non" if value[0] == "-" else ""
        parts.append(prefix + re.sub(r"\W+", "_", value[1:]))
    stem = "_".join(parts)
    taken = {tier.casefold() for tier in chart.tiers}
    name = stem
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}_{number}"
    return name
