"""Simulated conditions of a learning experiment, and quick evidences for them.

Where nothing varies, a condition has two unknowns, its exposure and its lapse rate, which are integrated on a grid.
Otherwise the evidence is that of the answers added up over participants and over like items. Their distribution is
learned from simulations, as a mixture of Student-t's (a synthetic likelihood: Wood 2010).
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
_LEAST_REFERENCES = 300  # simulations for each bin; and at least this many for each figure that describes one
_REFERENCES_A_FIGURE = 8
_FREEDOM = 20.0  # of the Student-t, whose tails forgive the counts for not being normal
_ROUNDING = 0.1  # a variance that stands in for the counts' being whole numbers, where a binomial's is 1


class Study:
    """One condition's test items, answered `trials` times by each of several numbers of participants."""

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
                "The plan", "participants × candidates", answers, limits.PLANNED_ANSWERS, "Ask for fewer."
            )

    def simulate(self, path: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Counts as [size, simulation, outcome], given the learner's weights at equally likely exposures."""
        return self._answers(path[rng.integers(len(path), size=count)], rng.beta(*LAPSE, count), rng)

    def log_evidences(self, counts: np.ndarray, path: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For counts as [truth, size, simulation, outcome], under the hypothesis that has this path."""
        if self._participant_sd or self._item_sd:
            return self.synthetic_evidences(counts, path, rng)
        curve = np.exp(self._layout.log_probabilities(Parameters(path.T)))
        flat = counts.reshape(-1, counts.shape[-1]).T
        return exact_evidences(flat, curve, 1 / count_options(self._test)[:, None]).reshape(counts.shape[:-1])

    def synthetic_evidences(self, counts: np.ndarray, path: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As `log_evidences`, up to a constant that is the same for every hypothesis."""
        observed = self._figures(counts)
        dimension = observed.shape[-1]
        references = max(_LEAST_REFERENCES, _REFERENCES_A_FIGURE * dimension)
        parts = []
        for weights in np.array_split(path, min(_EXPOSURE_BINS, len(path))):
            for lapse_bin in range(_LAPSE_BINS):
                lapse = betaincinv(*LAPSE, (lapse_bin + rng.random(references)) / _LAPSE_BINS)
                expected = self._figures(
                    self._answers(weights[rng.integers(len(weights), size=references)], lapse, rng)
                )
                by_size = [_log_student(observed[:, size], expected[size]) for size in range(len(self._sizes))]
                parts.append(np.stack(by_size, axis=1) + np.log(len(weights)))
        return logsumexp(parts, axis=0)

    def _answers(self, weights: np.ndarray, lapse: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An experiment for each row of weights. Each larger size adds participants to the one before."""
        test = self._test
        shape = len(self._layout.item_candidates), len(weights)
        item_effects = CANDIDATE_SHARE * self._item_sd * rng.standard_normal(shape)
        counts = np.zeros((len(test.first_rows), len(weights)))
        by_size = []
        for added in np.diff(self._sizes, prepend=0):
            for together in [1] * added if self._participant_sd else [added]:
                own = weights + self._participant_sd * rng.standard_normal(weights.shape)
                p = np.exp(self._layout.log_probabilities(Parameters(own.T, item_effects=item_effects)))
                totals = np.full(len(p), together * self._trials)
                counts += draw_counts(test.outcome_tableau, with_lapses(test, p, lapse), totals, rng)
            by_size.append(counts.T.copy())
        return np.array(by_size)

    def _figures(self, counts: np.ndarray) -> np.ndarray:
        """[..., size, simulation, figure]: like tableaux' shares, on the scale where a binomial's variance is 1."""
        alike = Layout(self._test)
        tableau = alike.design.outcome_tableau
        free = np.flatnonzero(tableau[1:] == tableau[:-1])  # a tableau's last outcome follows from the others
        adding = sparse.csr_array((np.ones(len(alike.position)), (np.arange(len(alike.position)), alike.position)))
        sums = (counts.reshape(-1, counts.shape[-1]) @ adding)[:, free].reshape(*counts.shape[:-1], -1)
        totals = np.multiply.outer(self._sizes, np.bincount(alike.position)[free] * self._trials)[:, None]
        return 2 * np.sqrt(totals + 0.5) * np.arcsin(np.sqrt((sums + 3 / 8) / (totals + 3 / 4)))


def _log_student(points: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The log density, less a constant, of [..., figure] points under a Student-t fitted to a sample."""
    dimension = sample.shape[1]
    root = np.linalg.cholesky(np.atleast_2d(np.cov(sample.T)) + _ROUNDING * np.eye(dimension))
    white = solve_triangular(root, (points - sample.mean(axis=0)).reshape(-1, dimension).T, lower=True)
    distances = np.sum(white**2, axis=0).reshape(points.shape[:-1])
    return -(_FREEDOM + dimension) / 2 * np.log1p(distances / (_FREEDOM - 2)) - np.log(np.diag(root)).sum()


def exact_evidences(counts: np.ndarray, curve: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The log evidence for each column of counts, given probabilities as [outcome, equally likely exposure]."""
    lapses = expit(_LOGITS)
    masses = LAPSE[0] * np.log(lapses) + LAPSE[1] * np.log1p(-lapses) - betaln(*LAPSE) + np.log(_LOGITS[1] - _LOGITS[0])
    parts = []
    for lapse in lapses:
        fits = counts.T @ np.log((1 - lapse) * curve + lapse * guess)
        top = fits.max(axis=1)
        parts.append(top + np.log(np.exp(np.maximum(fits - top[:, None], -50)).mean(axis=1)))
    return logsumexp(np.array(parts) + masses[:, None], axis=0)
