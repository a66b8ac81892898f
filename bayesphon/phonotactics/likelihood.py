"""A lexicon under a phonotactic grammar, as a NumPyro model."""

import numpy as np
import numpyro
from jax.tree_util import Partial
from scipy import sparse

from bayesphon.kit.model import Model
from bayesphon.kit.priors import JointPrior, Prior, WeightPrior, bind
from bayesphon.phonotactics.automaton.partition import expectations, log_normaliser, log_partitions
from bayesphon.phonotactics.automaton.states import Automaton, build
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words
from bayesphon.results.pointwise import Pointwise, Values

DEFAULT_SIGMA = 1.0
_NUDGE = 1e-5  # balances the truncation and the rounding in a central difference
_CONSTANT = 1e-7  # a count whose variance is less than this share of its mean does not vary
GRAMMAR = "a maximum entropy phonotactic grammar (Hayes & Wilson 2008)"
MODEL = (
    "A word's probability among all strings of its length is proportional to the exponential of "
    "minus its weighted violations, and was computed exactly."
)


class Likelihood:
    """All that the likelihood needs of a lexicon: total violations, and counts by length."""

    def __init__(self, grammar: Grammar, lexicon: Words) -> None:
        self.grammar = grammar
        self.lexicon = lexicon
        self.automaton = build(grammar.chart, grammar.constraints)
        self.violations = violations(grammar.constraints, lexicon)  # [word, constraint]
        self.observed = lexicon.counts @ self.violations
        self.observations = lexicon.observations()

    def bind(self, prior: Prior) -> WeightPrior:
        """Match a prior to the constraints, however it spells them."""
        return bind(prior, self.grammar.names, sigma=DEFAULT_SIGMA, lookup=self.grammar.position)

    def model(self, prior: JointPrior) -> Model:
        """The posterior of the weights, given the words and their lengths."""
        automaton = self.automaton.for_jax()
        model = Model(
            Partial(_lexicon, prior, automaton, self.observed, self.lexicon.by_length),
            dims={"weight": ["constraint"]},
            coords={"constraint": self.grammar.names},
            starts=1,
            observations=self.observations,
        )
        return prior.label(model)

    def pointwise(self) -> Pointwise:
        """Each distinct word's log-likelihood, times its count."""
        lexicon = self.lexicon

        def evaluate(values: Values, _: np.random.Generator) -> tuple[np.ndarray, None]:
            draws = values["weight"]  # [draw, constraint]
            longest = int(lexicon.lengths.max())
            by_draw = [log_partitions(self.automaton, weights, longest) for weights in draws]
            log_z = np.array(by_draw).T  # [length, draw]
            log_likelihood = self.violations @ draws.T + log_z[lexicon.lengths]
            log_likelihood *= -lexicon.counts[:, None]
            return log_likelihood, None

        return Pointwise(
            name="count",
            axis="entry",
            observed=lexicon.counts,
            labels={"word": lexicon.spellings},
            unit="entry",
            evaluate=evaluate,
        )

    def lexicon_products(self) -> np.ndarray:
        """The cross-products of the lexicon's violations, and then of its lengths' indicators."""
        _, length_number = np.unique(self.lexicon.lengths, return_inverse=True)
        n_words = len(length_number)
        cells = (np.arange(n_words), length_number)
        has_length = sparse.csr_array((np.ones(n_words), cells))
        columns = sparse.hstack([self.violations, has_length], dtype=float)
        return (columns.T @ columns).toarray()

    def uniform_covariance(self, positions: np.ndarray) -> np.ndarray:
        """Of some constraints' violations, over all strings of the lexicon's lengths."""

        def expected(weights: np.ndarray) -> np.ndarray:
            _, counts = expectations(self.automaton, weights, self.lexicon.by_length)
            return counts[positions]

        # The covariance is minus the derivative of the expected violations by the weights.
        nudges = _NUDGE * np.eye(len(self.grammar))[positions]
        differences = [expected(-nudge) - expected(nudge) for nudge in nudges]
        covariance = np.array(differences) / (2 * _NUDGE)
        means = expected(np.zeros(len(self.grammar)))
        varies = np.diag(covariance) > _CONSTANT * means
        symmetric = (covariance + covariance.T) / 2
        return symmetric * np.outer(varies, varies)


def _lexicon(
    prior: JointPrior, automaton: Automaton, observed: np.ndarray, by_length: np.ndarray
) -> None:
    weights = prior.sample()
    harmony = -(observed @ weights)
    numpyro.factor("words", harmony - log_normaliser(automaton, weights, by_length))
