"""A lexicon under a phonotactic grammar, as a NumPyro model."""

import numpy as np
import numpyro
from jax.tree_util import Partial

from bayesphon.model import Model
from bayesphon.phonotactics.automaton import Automaton, build
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.partition import log_normaliser
from bayesphon.phonotactics.words import Words
from bayesphon.priors import JointPrior, Prior, WeightPrior, bind

DEFAULT_SIGMA = 1.0


class Likelihood:
    """All that the likelihood needs of a lexicon: total violations, and counts by length."""

    def __init__(self, grammar: Grammar, lexicon: Words) -> None:
        self.grammar, self.lexicon = grammar, lexicon
        self.automaton = build(grammar.chart, grammar.constraints)
        self.violations = violations(grammar.constraints, lexicon)
        self.observed = lexicon.counts @ self.violations
        self.observations = lexicon.observations()

    def bind(self, prior: Prior) -> WeightPrior:
        """Match a prior to the constraints, however it spells them."""
        return bind(prior, self.grammar.names, sigma=DEFAULT_SIGMA, lookup=self.grammar.position)

    def model(self, prior: JointPrior) -> Model:
        """The posterior of the weights, given the words and their lengths."""
        fn = Partial(_lexicon, prior, self.automaton, self.observed, self.lexicon.by_length)
        return prior.label(
            Model(fn, {"weight": ["constraint"]}, {"constraint": self.grammar.names}, observations=self.observations)
        )


def _lexicon(prior: JointPrior, automaton: Automaton, observed: np.ndarray, by_length: np.ndarray) -> None:
    weights = prior.sample()
    numpyro.factor("words", -(observed @ weights) - log_normaliser(automaton, weights, by_length))
