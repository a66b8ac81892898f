"""A lexicon under a phonotactic grammar, as a NumPyro model."""

import numpy as np
import numpyro
from jax.tree_util import Partial
from scipy import sparse

from bayesphon.model import Model
from bayesphon.phonotactics.automaton import Automaton, build
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.partition import expectations, log_normaliser, log_partitions
from bayesphon.phonotactics.words import Words
from bayesphon.priors import JointPrior, Prior, WeightPrior, bind
from bayesphon.results.pointwise import Pointwise, Values

DEFAULT_SIGMA = 1.0
_NUDGE = 1e-5  # balances the truncation and the rounding in a central difference
_CONSTANT = 1e-7  # a count whose variance is less than this share of its mean does not vary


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
        fn = Partial(_lexicon, prior, self.automaton.for_jax(), self.observed, self.lexicon.by_length)
        labels = {"weight": ["constraint"]}, {"constraint": self.grammar.names}
        return prior.label(Model(fn, *labels, starts=1, observations=self.observations))

    def pointwise(self) -> Pointwise:
        """Each distinct word's log-likelihood, times its count."""
        lexicon = self.lexicon

        def evaluate(values: Values, _: np.random.Generator) -> tuple[np.ndarray, None]:
            longest = int(lexicon.lengths.max())
            log_z = np.array([log_partitions(self.automaton, weights, longest) for weights in values["weight"]]).T
            return -lexicon.counts[:, None] * (self.violations @ values["weight"].T + log_z[lexicon.lengths]), None

        return Pointwise("count", "entry", lexicon.counts, {"word": lexicon.spellings}, "entry", evaluate)

    def lexicon_products(self) -> np.ndarray:
        """The cross-products of the lexicon's violations, and after them of an indicator for each length."""
        length = np.unique(self.lexicon.lengths, return_inverse=True)[1]
        lengths = sparse.csr_array((np.ones(len(length)), (np.arange(len(length)), length)))
        columns = sparse.hstack([self.violations, lengths], dtype=float)
        return (columns.T @ columns).toarray()

    def uniform_covariance(self, positions: np.ndarray) -> np.ndarray:
        """Of some constraints' violations, over all strings of the lexicon's lengths."""

        def expected(weights: np.ndarray) -> np.ndarray:
            return expectations(self.automaton, weights, self.lexicon.by_length)[1][positions]

        nudges = _NUDGE * np.eye(len(self.grammar))[positions]
        covariance = np.array([expected(-nudge) - expected(nudge) for nudge in nudges]) / (2 * _NUDGE)
        varies = np.diag(covariance) > _CONSTANT * expected(np.zeros(len(self.grammar)))
        return (covariance + covariance.T) / 2 * np.outer(varies, varies)


def _lexicon(prior: JointPrior, automaton: Automaton, observed: np.ndarray, by_length: np.ndarray) -> None:
    weights = prior.sample()
    numpyro.factor("words", -(observed @ weights) - log_normaliser(automaton, weights, by_length))
