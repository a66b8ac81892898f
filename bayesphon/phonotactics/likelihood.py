"""A lexicon under a phonotactic grammar, as a NumPyro model."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
import numpyro
from jax.tree_util import Partial
from scipy import sparse

from bayesphon.errors import InputError
from bayesphon.kit.model import Model, remembered
from bayesphon.kit.priors import JointPrior, Prior, WeightPrior, bind
from bayesphon.kit.priors.named import is_known
from bayesphon.kit.responses import Observations, Responses
from bayesphon.kit.responses.base import library_of
from bayesphon.phonotactics.automaton.partition import expectations, log_normaliser, log_partitions
from bayesphon.phonotactics.automaton.states import Automaton, build
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words, read_lexicon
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
        counts = self.lexicon.counts

        def evaluate(values: Values, _: np.random.Generator) -> tuple[np.ndarray, None]:
            return counts * self.log_probabilities(values["weight"]), None

        return Pointwise("count", counts, self.entries, evaluate)

    @property
    def entries(self) -> Observations:
        return Observations("entry", {"word": self.lexicon.spellings})

    def log_probabilities(self, weights: Any) -> Any:
        """Each word's, given its length: from a JAX vector, or NumPy [..., constraint] weights."""
        lengths = self.lexicon.lengths
        longest = int(lengths.max())
        if isinstance(weights, jax.Array):
            cells = self.violations.tocoo()
            penalties = jax.ops.segment_sum(
                cells.data * weights[cells.col], cells.row, len(lengths)
            )
            return -penalties - log_partitions(self.automaton.for_jax(), weights, longest)[lengths]
        draws = weights.reshape(-1, weights.shape[-1])
        log_z = np.array([log_partitions(self.automaton, own, longest) for own in draws])
        log_p = -(self.violations @ draws.T).T - log_z[:, lengths]
        return log_p.reshape(*weights.shape[:-1], -1)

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


class WordCounts(Responses):
    """Words under a phonotactic grammar, whose value is the count of each word of a lexicon.

    A word competes with all strings of its length. A draw has as many words of each length as the
    lexicon, and counts those that the lexicon lists. For whole new words, see `generate`.

    Args:
        grammar: From `read_grammar`. Any weights that it has are ignored.
        lexicon: From `read_lexicon`. Observe its `counts`.
        weights: One for each constraint.
    """

    sentence = f"The words came from {GRAMMAR}. {MODEL}"
    pytree_data_fields = ("weights",)
    pytree_aux_fields = ("_words",)
    is_predictive = False  # a word is listed because it was seen

    def __init__(self, grammar: Grammar, lexicon: Words, weights: Any) -> None:
        if not (isinstance(grammar, Grammar) and isinstance(lexicon, Words)):
            raise InputError(
                "WordCounts takes what read_grammar gave, what read_lexicon gave, and the weights. "
                "Read those outside the model."
            )
        if np.shape(weights) != (len(grammar),):
            raise InputError(
                f"WordCounts needs one weight for each of the {len(grammar)} constraints, and got "
                f"the shape {np.shape(weights)}. Give sample_weights(grammar)."
            )
        self._words = _likelihood(grammar, lexicon)
        self.weights = weights
        super().__init__((len(lexicon),))

    @property
    def mean(self) -> Any:
        lexicon = self._words.lexicon
        p = library_of(self.weights).exp(self._words.log_probabilities(self.weights))
        return lexicon.by_length[lexicon.lengths] * p

    def pointwise(self, value: Any) -> Any:
        return value * self._words.log_probabilities(self.weights)

    def total(self, value: Any) -> Any:
        if not (isinstance(self.weights, jax.Array) and is_known(value) and value.ndim == 1):
            return super().total(value)
        words = self._words
        counts = np.asarray(value, float)
        by_length = np.bincount(words.lexicon.lengths, counts)
        return _total(words.automaton.for_jax(), counts @ words.violations, by_length, self.weights)

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        lexicon = self._words.lexicon
        p = np.exp(self._words.log_probabilities(self.weights))
        counts = np.zeros(len(p), int)
        for length in np.unique(lexicon.lengths):
            own = lexicon.lengths == length
            listed = p[own] / max(p[own].sum(), 1)
            counts[own] = rng.multinomial(round(lexicon.by_length[length]), [*listed, 0])[:-1]
        return counts

    def observations(self, value: np.ndarray) -> Observations:
        return self._words.entries

    def fingerprint(self, value: np.ndarray) -> str:
        return replace(self._words.lexicon, counts=value).observations()


@remembered
def _likelihood(grammar: Grammar, lexicon: Words) -> Likelihood:
    return Likelihood(grammar, read_lexicon(lexicon, grammar.chart))


def _lexicon(
    prior: JointPrior, automaton: Automaton, observed: np.ndarray, by_length: np.ndarray
) -> None:
    numpyro.factor("words", _total(automaton, observed, by_length, prior.sample()))


def _total(automaton: Automaton, observed: Any, by_length: Any, weights: jax.Array) -> jax.Array:
    """From each constraint's violations, and the number of words of each length."""
    harmony = -(observed @ weights)
    return harmony - log_normaliser(automaton, weights, by_length)
