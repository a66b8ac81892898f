"""What a lexicon says of each constraint: its exceptions, its identification and its test."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesphon.inference.identification import Identification, identify
from bayesphon.kit.priors import JointPrior
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import Likelihood
from bayesphon.phonotactics.refit import Problem, refit
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64

_NEARLY_FLAT = 100.0  # a sigma that costs a constraint without exceptions about 0.001 nats
_EXAMPLES = 8  # exceptions listed for each constraint


def names_table(grammar: Grammar) -> pd.DataFrame:
    """The columns `constraint` and `tier`, which every table of constraints begins with."""
    rows = [(constraint.text, constraint.tier) for constraint in grammar.constraints]
    return pd.DataFrame(rows, columns=["constraint", "tier"])


def exceptions_table(likelihood: Likelihood) -> pd.DataFrame:
    """For each constraint, how many words violate it, and the commonest of them."""
    lexicon = likelihood.lexicon
    by_constraint = likelihood.violations.tocsc()
    rows = []
    for start, stop in itertools.pairwise(by_constraint.indptr):
        violators = np.sort(by_constraint.indices[start:stop])
        order = np.argsort(-lexicon.counts[violators], kind="stable")
        commonest = violators[order[:_EXAMPLES]]
        rows.append((len(violators), "; ".join(lexicon.spellings[commonest])))
    exceptions = pd.DataFrame(rows, columns=["words", "examples"])
    return names_table(likelihood.grammar).join(exceptions)


def identify_weights(likelihood: Likelihood) -> Identification:
    """Which weights are identified, alone or in sums.

    Violations that follow from others in every string do so in the lexicon too, so only those that
    do there are tried on all strings.
    """
    count = len(likelihood.grammar)
    in_lexicon = identify(likelihood.lexicon_products())
    suspects = np.flatnonzero(in_lexicon.status[:count] != "yes")
    products = np.eye(count)
    if len(suspects):
        products[np.ix_(suspects, suspects)] = likelihood.uniform_covariance(suspects)
    return identify(products)


@float64
def likelihood_ratio_table(
    likelihood: Likelihood, prior: JointPrior, start: np.ndarray, positions: list[int]
) -> pd.DataFrame:
    """Twice the maximum log-likelihood that is lost when each of some constraints is removed.

    Only the prior's bounds are used. Its pull would make a constraint look needed just for sharing
    others' weight.
    """
    problem = partial(
        Problem,
        likelihood.automaton,
        likelihood.observed,
        likelihood.lexicon.by_length,
        mu=0.0,
        sigma=_NEARLY_FLAT,
    )
    low = np.where(prior.lowest() < 0, -np.inf, 0.0)
    whole = refit(problem(low=low), start, tolerance=1e-6)
    statistics = []
    for done, position in enumerate(positions):
        progress.advance("likelihood-ratio tests", done, len(positions))
        removed = np.arange(len(start)) == position
        held_at_zero = problem(low=np.where(removed, 0.0, low), high=np.where(removed, 0.0, np.inf))
        without = refit(held_at_zero, whole.weights, whole.inverse, tolerance=1e-5)
        lost = whole.log_likelihood - without.log_likelihood
        statistics.append(max(2 * lost, 0.0))
    p = chdtrc(1, statistics)  # the upper tail of chi-squared
    tested = names_table(likelihood.grammar).iloc[positions].reset_index(drop=True)
    return tested.assign(statistic=statistics, p=p)
