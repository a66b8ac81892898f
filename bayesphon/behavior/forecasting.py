"""Simulated conditions of a learning experiment, and quick evidences for them.

Where nothing varies, a condition has two unknowns, its exposure and its lapse rate, which are
integrated on a grid. Otherwise the evidence is that of the answers added up over participants and
over like items. Their distribution is learned from simulations, as a mixture of Student-t's (a
synthetic likelihood: Wood 2010).

A "path" is a learner's weights at equally likely exposures, as [exposure, constraint].
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import betaincinv, betaln, expit, logsumexp

from bayesphon import limits
from bayesphon.behavior.responses import LAPSE, count_options, with_lapses
from bayesphon.tableaux import Tableaux
from bayesphon.tableaux.counts import draw_counts
from bayesphon.tableaux.design import Parameters
from bayesphon.tableaux.family import MAXENT, Family
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.speakers import CANDIDATE_SHARE
from bayesphon.tableaux.variation import Variation

_LOGITS = np.arange(-14, 3, 0.1)  # of the lapse rate
_EXPOSURE_BINS = 16
_LAPSE_BINS = 3
# Simulations for each bin: at least this many in all, and for each figure that describes one.
_LEAST_REFERENCES = 300
_REFERENCES_A_FIGURE = 8
_FREEDOM = 20.0  # of the Student-t, whose tails forgive the counts for not being normal
# A variance that stands in for the counts' being whole numbers, where a binomial's is 1.
_ROUNDING = 0.1
_NEGLIGIBLE = -50  # in nats, against the best exposure: a worse fit is raised to this


class Study:
    """One condition's test items, which each participant answers `trials` times.

    `sizes` are the numbers of participants to try, in rising order.
    """

    def __init__(
        self,
        test: Tableaux,
        sizes: Sequence[int],
        trials: int,
        participant_sd: float,
        item_sd: float,
        family: Family = MAXENT,
    ) -> None:
        self._test = test
        self._sizes = list(sizes)
        self._trials = trials
        self._participant_sd = participant_sd
        self._item_sd = item_sd
        self._layout = Layout(test, Variation(items="item"), family)
        if participant_sd:
            answers = max(sizes) * len(test.rows)
            limits.check_limit(
                "The plan",
                "participants × candidates",
                answers,
                limits.PLANNED_ANSWERS,
                "Ask for fewer.",
            )

    def simulate(self, path: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Counts as [size, simulation, outcome], from a learner that has this path."""
        weights = path[rng.integers(len(path), size=count)]
        lapse = rng.beta(*LAPSE, count)
        return self._answers(weights, lapse, rng)

    def log_evidences(
        self, counts: np.ndarray, path: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """For [truth, size, simulation, outcome] counts, under the hypothesis with this path."""
        if self._participant_sd or self._item_sd:
            return self.synthetic_evidences(counts, path, rng)
        curve = np.exp(self._layout.log_probabilities(Parameters(path.T)))
        guess = 1 / count_options(self._test)[:, None]
        by_outcome = counts.reshape(-1, counts.shape[-1]).T
        return exact_evidences(by_outcome, curve, guess).reshape(counts.shape[:-1])

    def synthetic_evidences(
        self, counts: np.ndarray, path: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """As `log_evidences`, up to a constant that is the same for every hypothesis."""
        observed = self._figures(counts)
        references = max(_LEAST_REFERENCES, _REFERENCES_A_FIGURE * observed.shape[-1])
        stretches = np.array_split(path, min(_EXPOSURE_BINS, len(path)))
        components = []  # of the mixture: one for each bin of exposures and of lapse rates
        for stretch in stretches:
            for lapse_bin in range(_LAPSE_BINS):
                quantiles = (lapse_bin + rng.random(references)) / _LAPSE_BINS
                lapse = betaincinv(*LAPSE, quantiles)
                weights = stretch[rng.integers(len(stretch), size=references)]
                expected = self._figures(self._answers(weights, lapse, rng))
                by_size = [
                    _log_student(observed[:, size], expected[size])
                    for size in range(len(self._sizes))
                ]
                log_mass = np.log(len(stretch))
                components.append(np.stack(by_size, axis=1) + log_mass)
        return logsumexp(components, axis=0)

    def _answers(
        self, weights: np.ndarray, lapse: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """[size, simulation, outcome] counts: an experiment for each row of weights.

        Each larger size adds participants to the one before.
        """
        test = self._test
        simulations = len(weights)
        shape = len(self._layout.item_candidates), simulations
        item_effects = CANDIDATE_SHARE * self._item_sd * rng.standard_normal(shape)
        counts = np.zeros((len(test.first_rows), simulations))
        by_size = []
        for added in np.diff(self._sizes, prepend=0):
            # Participants who differ answer one by one, and those who do not all at once.
            batches = [1] * added if self._participant_sd else [added]
            for participants in batches:
                own_weights = weights + self._participant_sd * rng.standard_normal(weights.shape)
                parameters = Parameters(own_weights.T, item_effects=item_effects)
                p = np.exp(self._layout.log_probabilities(parameters))
                p = with_lapses(test, p, lapse)
                totals = np.full(len(p), participants * self._trials)
                counts += draw_counts(test.outcome_tableau, p, totals, rng)
            by_size.append(counts.T.copy())
        return np.array(by_size)

    def _figures(self, counts: np.ndarray) -> np.ndarray:
        """[..., size, simulation, figure]: like tableaux' shares, as `_stabilised` scales them."""
        alike = Layout(self._test)
        tableau = alike.design.outcome_tableau
        # A tableau's last outcome follows from the others.
        free = np.flatnonzero(tableau[1:] == tableau[:-1])

        outcomes = len(alike.position)
        cells = np.arange(outcomes), alike.position
        adding = sparse.csr_array((np.ones(outcomes), cells))  # [outcome, outcome of the design]
        by_simulation = counts.reshape(-1, counts.shape[-1])
        sums = (by_simulation @ adding)[:, free]
        sums = sums.reshape(*counts.shape[:-1], -1)

        answers_each = np.bincount(alike.position)[free] * self._trials
        totals = np.multiply.outer(self._sizes, answers_each)  # [size, figure]
        return _stabilised(sums, totals[:, None])


def _stabilised(successes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Anscombe's arcsine transform, after which a binomial's variance is about 1."""
    shares = (successes + 3 / 8) / (totals + 3 / 4)
    return 2 * np.sqrt(totals + 0.5) * np.arcsin(np.sqrt(shares))


def _log_student(points: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The log density, less a constant, of [..., figure] points under a sample's Student-t."""
    dimension = sample.shape[1]
    covariance = np.atleast_2d(np.cov(sample.T)) + _ROUNDING * np.eye(dimension)
    root = np.linalg.cholesky(covariance)
    log_volume = np.log(np.diag(root)).sum()

    centred = (points - sample.mean(axis=0)).reshape(-1, dimension)
    white = solve_triangular(root, centred.T, lower=True)
    squared_distances = np.sum(white**2, axis=0).reshape(points.shape[:-1])
    power = -(_FREEDOM + dimension) / 2
    return power * np.log1p(squared_distances / (_FREEDOM - 2)) - log_volume


def exact_evidences(counts: np.ndarray, curve: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The log evidence for each column of counts.

    Args:
        counts: [outcome, experiment].
        curve: The learner's probabilities, as [outcome, equally likely exposure].
        guess: Each outcome's probability in a lapse.
    """
    lapses = expit(_LOGITS)
    # The Beta prior's density over logits. The change of variable adds 1 to both exponents.
    a, b = LAPSE
    log_density = a * np.log(lapses) + b * np.log1p(-lapses) - betaln(a, b)
    log_masses = log_density + np.log(_LOGITS[1] - _LOGITS[0])

    by_lapse = []
    for lapse in lapses:
        log_p = np.log((1 - lapse) * curve + lapse * guess)
        fits = counts.T @ log_p  # [experiment, exposure]
        best = fits.max(axis=1)
        fits = np.maximum(fits - best[:, None], _NEGLIGIBLE)  # against the best
        by_lapse.append(best + np.log(np.exp(fits).mean(axis=1)))
    return logsumexp(np.array(by_lapse) + log_masses[:, None], axis=0)
