"""The largest jobs that bayesphon accepts.

Each is far above published use; docs/limits.md lists them.
"""

from bayesphon.errors import InputError

FILE_BYTES = 100_000_000
CELLS = 25_000_000
CANDIDATES = 1_000_000
CONSTRAINTS = 2_000
PARAMETERS = 25_000
DENSE_PARAMETERS = 3_000  # all of a MAP fit's, and in sampling all but the effects
GENERATED = 10_000  # ways to change one input
NOISY_RIVALS = 200  # candidates in one tableau, in Noisy Harmonic Grammar
NOISY_TERMS = 100_000_000  # pairs of candidates that can win, times their points of integration
INTEGRATED_TERMS = 20_000_000  # in a learning experiment: units × slots × terms, times the larger
LEARNER_TERMS = 20_000_000  # a phonotactic learner's states × segments × length × constraints
STIMULI = 100
SIMULATIONS = 10_000
PLANNED_ANSWERS = 200_000  # participants times test candidates, in one condition
SEGMENTS = 500
WORDS = 2_000_000
WORD_LENGTH = 100
PAIRS = 1000  # of stimuli, for one constraint
TEMPLATE = 20  # places
CONSTRAINT_LENGTH = 12
NATURAL_CLASSES = 50_000
AUTOMATON_EDGES = 4_000_000  # states times symbols
AUTOMATON_CELLS = 60_000_000  # states times constraints
SEARCH_CANDIDATES = 2_000_000_000
# `learn` goes through its automaton thousands of times. It does not refuse past these, but makes do
# with fewer tiers.
LEARNING_MOVES = 500_000  # an automaton's groups times their memories times segments
QUICK_MOVES = 60_000  # the same, for anything that is found beyond a first tier
FOUND_TIERS = 4


def check_limit(place: str, what: str, count: int, limit: int, remedy: str) -> None:
    """Refuse a job that is past a limit."""
    if count > limit:
        raise InputError(f"{place}: {count:,} {what} is past the limit of {limit:,}. {remedy}")
