"""The greedy loop: add the best candidate, refit every weight, and drop what has become redundant."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesphon import limits, progress
from bayesphon.errors import InputError
from bayesphon.induction import widths
from bayesphon.induction.criteria import Criterion, poisson_weight
from bayesphon.induction.expected import Expectations
from bayesphon.induction.search import Candidate, Search
from bayesphon.induction.spaces import TierSpace
from bayesphon.phonotactics import Constraint, Words
from bayesphon.phonotactics.automaton import AutomatonLimitError, build
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.refitting import Problem, Solution, refit

_STEP_TOLERANCE = 0.01  # nats left in the weights between searches: far below any difference that matters
_FINAL_TOLERANCE = 1e-10


@dataclass(frozen=True)
class State:
    """Everything that the next step depends on."""

    constraints: tuple[Constraint, ...]
    observed: np.ndarray
    solution: Solution
    given: int  # how many of the constraints were given, and so are never dropped
    dropped: tuple[Constraint, ...] = ()  # these are never tried again, so learning ends
    closed: tuple[str, ...] = ()  # tiers that the automaton has no more room for
    stage: int = 0
    history: tuple[dict[str, Any], ...] = ()


class Finished(NamedTuple):
    """For each constraint."""

    weights: np.ndarray
    sigmas: np.ndarray
    inviolable: np.ndarray


class Learner:
    def __init__(
        self,
        lexicon: Words,
        spaces: Sequence[TierSpace],
        stages: Sequence[Criterion],
        sigma: float,
        cost: Callable[[Constraint], float] | None,
    ) -> None:
        self.lexicon, self.stages, self.sigma = lexicon, stages, sigma
        _keep_freed_memory()
        self._taken: set[Constraint] = set()
        self._cost = functools.lru_cache(maxsize=200_000)(functools.partial(_checked, cost)) if cost else lambda _: 0.0
        self._expectations = Expectations(lexicon, [space.probe for space in spaces])
        self._search = Search(
            spaces, lambda constraint: np.inf if constraint in self._taken else self._cost(constraint)
        )

    def start(self, given: Sequence[Constraint]) -> State:
        observed = self.lexicon.counts @ violations(given, self.lexicon)
        state = State(tuple(given), observed, self._refit(given, observed, np.zeros(len(given)), None), len(given))
        return _record(state, "start", None, 0.0, 0.0, np.nan)

    def steps(self, state: State, most: int | None) -> Iterator[State]:
        """Each later state, until the grammar has `most` constraints or can get no more."""
        while len(state.constraints) < largest_grammar(most):
            latest = f", the latest {state.constraints[-1]}" if state.constraints else ""
            progress.advance(f"{len(state.constraints)} constraints{latest}", len(state.constraints), most)
            if DEFAULT_TIER in state.closed or (following := self.step(state)) is None:
                return
            state = following
            yield state

    def step(self, state: State) -> State | None:
        """The state after one more constraint, or one more closed tier. None if no candidate is good enough."""
        self._taken = {*state.constraints, *state.dropped}
        tiers = [space.tier for space in self._search.spaces if space.tier not in state.closed]
        expected = self._expectations.grams(state.constraints, state.solution.weights, tiers)
        if unaffordable := [tier for tier in tiers if tier not in expected]:
            return replace(state, closed=(*state.closed, *unaffordable))
        for stage in range(state.stage, len(self.stages)):
            if found := self._search.best(self.stages[stage], expected, len(state.constraints)):
                break
        else:
            return None
        try:
            state = self._add(replace(state, stage=stage), found)
        except AutomatonLimitError:
            return replace(state, closed=(*state.closed, found.constraint.tier))
        while (position := self._redundant(state)) is not None:
            state = self._drop(state, position)
        return state

    def finish(self, state: State, *, heavy_tails: bool) -> Finished:
        """The weights to full precision, under the search's prior or under heavy tails."""
        solution = state.solution
        automaton = build(self.lexicon.chart, state.constraints)
        problem = Problem(automaton, state.observed, self.lexicon.by_length, 0.0, self.sigma)
        inviolable = widths.is_inviolable(state.observed, solution.expected, solution.weights)
        for _ in range(widths.ROUNDS if heavy_tails else 0):
            problem = replace(problem, sigma=widths.heavy_tailed(solution.weights, inviolable, self.sigma))
            solution = refit(problem, solution.weights, solution.inverse, tolerance=_STEP_TOLERANCE)
        weights = refit(problem, solution.weights, solution.inverse, tolerance=_FINAL_TOLERANCE).weights
        return Finished(weights, np.broadcast_to(problem.sigma, weights.shape), inviolable & heavy_tails)

    def gains(self, state: State) -> dict[str, float]:
        """For each tier in use, the log-likelihood that is lost when its constraints go and the rest are refitted."""
        tiers = np.array([constraint.tier for constraint in state.constraints], object)
        return {
            tier: state.solution.log_likelihood - self._with_only(state, tiers != tier).solution.log_likelihood
            for tier in dict.fromkeys(tiers)
            if tier != DEFAULT_TIER
        }

    def _add(self, state: State, found: Candidate) -> State:
        constraints = (*state.constraints, found.constraint)
        if found.constraint.tier != DEFAULT_TIER:
            self._expectations.check_room(constraints)
        observed = np.append(state.observed, found.observed)
        start = np.append(state.solution.weights, poisson_weight(observed[-1:], np.array([found.expected]), self.sigma))
        solution = self._refit(constraints, observed, start, state.solution.inverse_with_another())
        state = replace(state, constraints=constraints, observed=observed, solution=solution)
        return _record(state, "added", found.constraint, found.observed, found.expected, found.score)

    def _refit(
        self, constraints: Sequence[Constraint], observed: np.ndarray, start: np.ndarray, inverse: np.ndarray | None
    ) -> Solution:
        automaton = build(self.lexicon.chart, constraints)
        problem = Problem(automaton, observed, self.lexicon.by_length, 0.0, self.sigma)
        return refit(problem, start, inverse, tolerance=_STEP_TOLERANCE)

    def _redundant(self, state: State) -> int | None:
        """The learned constraint that would least deserve to be added now, if it would not be added."""
        criterion, learned = self.stages[state.stage], slice(state.given, None)
        weights = state.solution.weights[learned]
        margin = np.where(weights == 0, -np.inf, np.inf)
        if not criterion.shortest_first:  # accuracy is judged once, when a constraint is found
            without = state.solution.expected[learned] * np.exp(weights)
            own = self._search.costs(criterion, state.constraints[learned], len(state.constraints) - 1)
            costs = np.add(own, list(map(self._cost, state.constraints[learned])))
            margin = np.minimum(margin, criterion.merit(state.observed[learned], without) - costs - criterion.enough)
        return state.given + int(margin.argmin()) if margin.min(initial=0) < 0 else None

    def _drop(self, state: State, position: int) -> State:
        gone = state.constraints[position]
        smaller = self._with_only(state, np.arange(len(state.constraints)) != position)
        smaller = replace(smaller, dropped=(*state.dropped, gone))
        return _record(smaller, "dropped", gone, state.observed[position], state.solution.expected[position], np.nan)

    def _with_only(self, state: State, keep: np.ndarray) -> State:
        old = state.solution
        constraints = tuple(itertools.compress(state.constraints, keep))
        solution = self._refit(constraints, state.observed[keep], old.weights[keep], old.inverse_with_only(keep))
        return replace(state, constraints=constraints, observed=state.observed[keep], solution=solution)


def largest_grammar(asked: int | None) -> int:
    """The number of constraints at which learning stops."""
    return min(asked or limits.CONSTRAINTS, limits.CONSTRAINTS)


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones in place of paging them in again at each step."""
    np.empty(30_000_000, np.uint8)


def _record(
    state: State, action: str, constraint: Constraint | None, observed: float, expected: float, score: float
) -> State:
    row = {
        "action": action,
        "constraint": constraint.text if constraint else "",
        "tier": constraint.tier if constraint else "",
        "observed": float(observed),
        "expected": float(expected),
        "score": score,
        "constraints": len(state.constraints),
        "log_likelihood": state.solution.log_likelihood,
    }
    return replace(state, history=(*state.history, row))


def _checked(cost: Callable[[Constraint], float], constraint: Constraint) -> float:
    value = float(cost(constraint))
    if not value >= 0:
        raise InputError(
            f"The cost of {constraint} is {value}. Costs must be 0 or more, or the search could miss the best."
        )
    return value
