"""The greedy loop: add the best candidate, refit every weight, and drop what is then redundant.

The finished grammar has a heavy-tailed prior, as a sigma for each weight. Most weights are small,
and a few are all but infinite. Under one sigma the small ones, which were picked for looking large,
come out too heavy, and the large ones too light.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.phonotactics.automaton.states import AutomatonLimitError, build
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.grammar import Constraint
from bayesphon.phonotactics.induction import learner as widths
from bayesphon.phonotactics.induction.criteria import Criterion, poisson_weight
from bayesphon.phonotactics.induction.expected import Expectations
from bayesphon.phonotactics.induction.search import Candidate, Search
from bayesphon.phonotactics.induction.spaces import TierSpace
from bayesphon.phonotactics.refit import Problem, Solution, refit
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words
from bayesphon.runtime import progress

_STEP_TOLERANCE = 0.01  # nats left in the weights between searches: far below what could matter
_FINAL_TOLERANCE = 1e-10
_CACHED_COSTS = 200_000
_LARGE_BLOCK = 30_000_000  # bytes

ROUNDS = 4  # of fitting the weights and then their sigmas; more change nothing that matters
DEGREES = 3  # of freedom
_SCALE_ROUNDS = 30
_GENERAL = 100.0  # expected violations; with fewer, a lack of exceptions is often an accident
INVIOLABLE_SIGMA = 30.0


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
    """A finished grammar's figures, one for each constraint."""

    weights: np.ndarray
    sigmas: np.ndarray
    inviolable: np.ndarray


class Learner:
    """Takes a `State` from step to step. `cost` is the user's extra cost for a candidate."""

    def __init__(
        self,
        lexicon: Words,
        spaces: Sequence[TierSpace],
        stages: Sequence[Criterion],
        sigma: float,
        cost: Callable[[Constraint], float] | None,
    ) -> None:
        self.lexicon = lexicon
        self.stages = stages
        self.sigma = sigma
        _keep_freed_memory()
        self._taken: set[Constraint] = set()
        self._cost = _checked_and_cached(cost)
        self._expectations = Expectations(lexicon, [space.probe for space in spaces])
        self._search = Search(spaces, self._penalty)

    def start(self, given: Sequence[Constraint]) -> State:
        """The state with only the given constraints, fitted."""
        observed = self.lexicon.counts @ violations(given, self.lexicon)
        solution = self._refit(given, observed, np.zeros(len(given)), None)
        state = State(tuple(given), observed, solution, given=len(given))
        return _record(state, "start", None, 0.0, 0.0, np.nan)

    def steps(self, state: State, most: int | None) -> Iterator[State]:
        """Each later state, until the grammar has `most` constraints or can get no more."""
        while len(state.constraints) < largest_grammar(most):
            size = len(state.constraints)
            latest = f", the latest {state.constraints[-1]}" if size else ""
            progress.advance(f"{size} constraints{latest}", size, most)
            if DEFAULT_TIER in state.closed:
                return
            following = self.step(state)
            if following is None:
                return
            state = following
            yield state

    def step(self, state: State) -> State | None:
        """The state after one more constraint or closed tier. None if no candidate is enough."""
        self._taken = {*state.constraints, *state.dropped}
        tiers = [space.tier for space in self._search.spaces if space.tier not in state.closed]
        expected = self._expectations.grams(state.constraints, state.solution.weights, tiers)
        unaffordable = [tier for tier in tiers if tier not in expected]
        if unaffordable:
            return replace(state, closed=(*state.closed, *unaffordable))
        for stage in range(state.stage, len(self.stages)):
            found = self._search.best(self.stages[stage], expected, len(state.constraints))
            if found:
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
        problem = self._problem(state.constraints, state.observed)
        inviolable = widths.is_inviolable(state.observed, solution.expected, solution.weights)
        if heavy_tails:
            for _ in range(widths.ROUNDS):
                sigmas = widths.heavy_tailed(solution.weights, inviolable, self.sigma)
                problem = replace(problem, sigma=sigmas)
                solution = refit(
                    problem, solution.weights, solution.inverse, tolerance=_STEP_TOLERANCE
                )
        final = refit(problem, solution.weights, solution.inverse, tolerance=_FINAL_TOLERANCE)
        sigmas = np.broadcast_to(problem.sigma, final.weights.shape)
        return Finished(final.weights, sigmas, inviolable & heavy_tails)

    def gains(self, state: State) -> dict[str, float]:
        """For each tier in use, the log-likelihood lost if it goes and the rest are refitted."""
        tiers = np.array([constraint.tier for constraint in state.constraints], object)
        gains = {}
        for tier in dict.fromkeys(tiers):
            if tier != DEFAULT_TIER:
                without = self._with_only(state, tiers != tier).solution.log_likelihood
                gains[tier] = state.solution.log_likelihood - without
        return gains

    def _penalty(self, constraint: Constraint) -> float:
        return np.inf if constraint in self._taken else self._cost(constraint)

    def _add(self, state: State, found: Candidate) -> State:
        constraints = (*state.constraints, found.constraint)
        if found.constraint.tier != DEFAULT_TIER:
            self._expectations.check_room(constraints)
        observed = np.append(state.observed, found.observed)
        guess = poisson_weight(observed[-1:], np.array([found.expected]), self.sigma)
        start = np.append(state.solution.weights, guess)
        solution = self._refit(constraints, observed, start, state.solution.inverse_with_another())
        state = replace(state, constraints=constraints, observed=observed, solution=solution)
        return _record(
            state, "added", found.constraint, found.observed, found.expected, found.score
        )

    def _refit(
        self,
        constraints: Sequence[Constraint],
        observed: np.ndarray,
        start: np.ndarray,
        inverse: np.ndarray | None,
    ) -> Solution:
        problem = self._problem(constraints, observed)
        return refit(problem, start, inverse, tolerance=_STEP_TOLERANCE)

    def _problem(self, constraints: Sequence[Constraint], observed: np.ndarray) -> Problem:
        automaton = build(self.lexicon.chart, constraints)
        return Problem(automaton, observed, self.lexicon.by_length, mu=0.0, sigma=self.sigma)

    def _redundant(self, state: State) -> int | None:
        """The learned constraint that least deserves its place, if it would not be added now."""
        criterion = self.stages[state.stage]
        learned = slice(state.given, None)
        weights = state.solution.weights[learned]
        margin = np.where(weights == 0, -np.inf, np.inf)
        if not criterion.shortest_first:  # accuracy is judged once, when a constraint is found
            constraints = state.constraints[learned]
            expected_without = state.solution.expected[learned] * np.exp(weights)
            own_costs = self._search.costs(criterion, constraints, len(state.constraints) - 1)
            costs = np.add(own_costs, list(map(self._cost, constraints)))
            merits = criterion.merit(state.observed[learned], expected_without)
            margin = np.minimum(margin, merits - costs - criterion.enough)
        if margin.min(initial=0) < 0:
            return state.given + int(margin.argmin())
        return None

    def _drop(self, state: State, position: int) -> State:
        gone = state.constraints[position]
        smaller = self._with_only(state, np.arange(len(state.constraints)) != position)
        smaller = replace(smaller, dropped=(*state.dropped, gone))
        observed = state.observed[position]
        expected = state.solution.expected[position]
        return _record(smaller, "dropped", gone, observed, expected, np.nan)

    def _with_only(self, state: State, keep: np.ndarray) -> State:
        old = state.solution
        constraints = tuple(itertools.compress(state.constraints, keep))
        observed = state.observed[keep]
        inverse = old.inverse_with_only(keep)
        solution = self._refit(constraints, observed, old.weights[keep], inverse)
        return replace(state, constraints=constraints, observed=observed, solution=solution)


def largest_grammar(asked: int | None) -> int:
    """The number of constraints at which learning stops."""
    return min(asked or limits.CONSTRAINTS, limits.CONSTRAINTS)


def _keep_freed_memory() -> None:
    """Allocate and free a large block.

    After that, glibc reuses smaller ones in place of paging them in again at each step.
    """
    np.empty(_LARGE_BLOCK, np.uint8)


def _record(
    state: State,
    action: str,
    constraint: Constraint | None,
    observed: float,
    expected: float,
    score: float,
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


def _checked_and_cached(
    cost: Callable[[Constraint], float] | None,
) -> Callable[[Constraint], float]:
    if not cost:
        return lambda _: 0.0

    @functools.lru_cache(maxsize=_CACHED_COSTS)
    def checked(constraint: Constraint) -> float:
        value = float(cost(constraint))
        if not value >= 0:  # which NaN fails too
            raise InputError(
                f"The cost of {constraint} is {value}. Costs must be 0 or more, or the search "
                "could miss the best."
            )
        return value

    return checked


def is_inviolable(observed: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whether each constraint has no exceptions, although many would be expected without it."""
    return (observed == 0) & (expected * np.exp(weights) > _GENERAL)


def heavy_tailed(weights: np.ndarray, inviolable: np.ndarray, guess: float) -> np.ndarray:
    """The sigmas at which normal priors pull as Student's t would, at its best-fitting scale.

    `guess` counts as one more weight of that size, which steadies the scale of a small grammar.
    """
    squares = weights[~inviolable] ** 2
    scale = guess
    for _ in range(_SCALE_ROUNDS):
        shrunk = squares * scale**2 / _variances(squares, scale)
        total = shrunk.sum() + guess**2
        scale = np.sqrt(total / (len(squares) + 1))
    sigmas = np.sqrt(_variances(weights**2, scale))
    return np.where(inviolable, INVIOLABLE_SIGMA, sigmas)


def _variances(squares: np.ndarray, scale: float) -> np.ndarray:
    return (DEGREES * scale**2 + squares) / (DEGREES + 1)
