"""Simulated learning experiments, and quick evidences for them.

Both come from draws of the model's prior, called *references*. Where nothing varies, an evidence is
the mean likelihood over those. Otherwise it is that of the answers added up over participants and
over like items. Their distribution is learned from the references, as a mixture of Student-t's (a
synthetic likelihood: Wood 2010).
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import numpyro
import pandas as pd
from jax.tree_util import Partial
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bayesphon.inference.evaluation import prior_draws
from bayesphon.inference.runs import random_keys
from bayesphon.kit.responses.choices import draw_counts
from bayesphon.learning.answers.base import Answers
from bayesphon.learning.answers.choices import ChoiceAnswers
from bayesphon.learning.answers.judgements import WordAnswers
from bayesphon.learning.experiment import Block, Seated
from bayesphon.learning.sitting import Learners, Sitting
from bayesphon.runtime.threads import in_chunks, in_threads
from bayesphon.tableaux.indexing import distinct_rows, first_of_each, places_within
from bayesphon.tableaux.model.layout import Layout

_EXACT_REFERENCES = 2**15
_CLUSTERS = 48  # of the references
_LEAST_REFERENCES = 150  # in a cluster; and at least so many for each figure that describes one:
_REFERENCES_A_FIGURE = 4
_FREEDOM = 20.0  # of the Student-t, whose tails forgive the counts for not being normal
# A variance that stands in for the counts' being whole numbers, where a binomial's is 1.
_ROUNDING = 0.1
_CHUNK = 512  # draws of the prior
_BATCH_VALUES = 200_000


class Design(NamedTuple):
    """A planned study. The spreads are standard deviations in log odds, and are taken as known."""

    sizes: Sequence[int]  # the numbers of participants to try, in rising order
    trials: int  # of each test item, for each participant
    participant_sd: float
    item_sd: float


class _Menus(NamedTuple):
    """One participant's test as tableaux, in which a judgement is a yes and a no."""

    tableau: np.ndarray  # [outcome]
    kind: np.ndarray  # [outcome]: those of one kind have one probability, if nothing varies

    @classmethod
    def of(cls, answers: Answers) -> "_Menus":
        condition, _ = pd.factorize(answers.table["condition"])
        if isinstance(answers, WordAnswers):
            alike = distinct_rows(np.column_stack([condition, answers.violations]))
            tableau = np.repeat(np.arange(len(alike)), 2)
            return cls(tableau, 2 * alike[tableau] + places_within(tableau))
        assert isinstance(answers, ChoiceAnswers)
        alike = Layout(answers.tableaux).position
        kind = distinct_rows(np.column_stack([condition, alike]))
        return cls(answers.tableaux.outcome_tableau, kind)

    def shares(self, means: np.ndarray) -> np.ndarray:
        """As [outcome, draw], from the elements' [draw, element] means."""
        if means.shape[1] == len(self.tableau):
            return means.T
        return np.stack([means.T, 1 - means.T], axis=1).reshape(len(self.tableau), -1)

    @property
    def is_free(self) -> np.ndarray:
        """For each kind, unless it is a tableau's first, which follows from the others."""
        return (places_within(self.tableau) > 0)[first_of_each(self.kind)]


class Study:
    """Conditions that are weighed together. Each hypothesis gives one block of them."""

    def __init__(self, seated: Sequence[Seated], design: Design) -> None:
        self._seated = seated
        self._design = design
        self._menus = [_Menus.of(one.answers) for one in seated]
        answers_each = np.concatenate([np.bincount(menus.kind) for menus in self._menus])
        self._totals = np.multiply.outer(design.sizes, design.trials * answers_each)  # [size, kind]
        self._is_free = np.concatenate([menus.is_free for menus in self._menus])

    def simulate(self, block: Block, count: int, rng: np.random.Generator) -> np.ndarray:
        """Counts as [size, simulation, kind]."""
        return self._counts(_references(block, count, rng), rng)

    def log_evidences(
        self, counts: np.ndarray, block: Block, rng: np.random.Generator
    ) -> np.ndarray:
        """For [truth, size, simulation, kind] counts, up to a constant that hypotheses share."""
        if not (self._design.participant_sd or self._design.item_sd):
            log_p = np.log(self._typical(_references(block, _EXACT_REFERENCES, rng)))
            flat = counts.reshape(-1, counts.shape[-1])
            batches = np.array_split(flat, -(-len(flat) * len(log_p) // (10 * _BATCH_VALUES)))
            each = in_threads(lambda batch: _log_mean_exp(batch @ log_p.T), batches)
            return np.concatenate(each).reshape(counts.shape[:-1])

        observed = self._figures(counts)
        least = max(_LEAST_REFERENCES, _REFERENCES_A_FIGURE * observed.shape[-1])
        values = _references(block, 2 * _CLUSTERS * least, rng)
        expected = self._figures(self._counts(values, rng))
        components = []
        for members in _clusters(np.arcsin(np.sqrt(self._typical(values))), least):
            by_size = [
                _log_student(observed[:, size], own[members]) for size, own in enumerate(expected)
            ]
            components.append(np.stack(by_size, axis=1) + np.log(len(members) / expected.shape[1]))
        return logsumexp(components, axis=0)

    def _typical(self, values: dict[str, np.ndarray]) -> np.ndarray:
        """Each [draw, kind] probability, with no effects."""
        parts = []
        for number, menus in enumerate(self._menus):
            sitting = self._seated[number].sitting
            draws = len(values["learned_weight"])
            none = tuple(np.zeros((draws, *one.shape)) for one in sitting.groupings.values())
            parts.append(self._shares(number, values, none)[first_of_each(menus.kind)])
        return np.concatenate(parts).T.clip(np.finfo(float).tiny, 1)

    def _counts(self, values: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
        draws = len(values["learned_weight"])
        parts = []
        for number, menus in enumerate(self._menus):
            batch = max(_BATCH_VALUES // len(menus.kind), 1)
            batches = [
                (
                    {name: site[start : start + batch] for name, site in values.items()},
                    *rng.spawn(1),
                )
                for start in range(0, draws, batch)
            ]
            parts.append(
                np.concatenate(in_threads(partial(self._answers, number), batches), axis=2)
            )
        return np.concatenate(parts, axis=1).swapaxes(1, 2)

    def _answers(self, number: int, batch: tuple[dict, np.random.Generator]) -> np.ndarray:
        """One sitting's [size, kind, draw] counts. Each size adds participants to the last."""
        values, rng = batch
        design = self._design
        sitting = self._seated[number].sitting
        menus = self._menus[number]
        draws = len(values["learned_weight"])
        effects = sitting.new_effects(draws, rng)
        counts = np.zeros((len(menus.kind), draws))
        by_size = []
        adding = sparse.csr_array(
            (np.ones(len(menus.kind)), (menus.kind, np.arange(len(menus.kind))))
        )
        for added in np.diff(design.sizes, prepend=0):
            # Participants who differ answer one by one, and those who do not all at once.
            for participants in [added] if sitting.people is None else [1] * added:
                if sitting.people is not None:
                    effects = (rng.standard_normal(effects[0].shape), *effects[1:])
                totals = np.full(len(menus.kind), participants * design.trials)
                counts += draw_counts(
                    menus.tableau, self._shares(number, values, effects), totals, rng
                )
            by_size.append(adding @ counts)
        return np.array(by_size)

    def _shares(self, number: int, values: dict[str, np.ndarray], effects: tuple) -> np.ndarray:
        _, answers, sitting, terms = self._seated[number]
        learned = values["learned_weight"]
        prefix = f"{number}/"
        sites = {
            name.removeprefix(prefix): site
            for name, site in values.items()
            if name.startswith(prefix)
        }
        sites["spread"] = np.full((len(learned), len(terms)), self._design.participant_sd)
        sites["item_spread"] = np.full(len(learned), self._design.item_sd)
        means = answers.expected(sitting.predictors(learned, sites, effects), sites)
        return self._menus[number].shares(means)

    def _figures(self, counts: np.ndarray) -> np.ndarray:
        """[..., size, simulation, figure]: Anscombe's arcsine transform of like tableaux' shares.

        After it a binomial's variance is about 1.
        """
        totals = self._totals[:, None, self._is_free]
        shares = (counts[..., self._is_free] + 3 / 8) / (totals + 3 / 4)
        return 2 * np.sqrt(totals + 0.5) * np.arcsin(np.sqrt(shares))


def _references(block: Block, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Prior draws of the learned weights, and of each sitting's noise under its number."""
    function = Partial(_forwards, block.learners, [one.sitting for one in block.seated])
    return in_chunks(partial(prior_draws, function), random_keys(count, rng), size=_CHUNK)


def _forwards(learners: Learners, sittings: Sequence[Sitting]) -> None:
    learned = learners.sample()
    for number, sitting in enumerate(sittings):
        with numpyro.handlers.scope(prefix=f"_{number}"):
            noise = sitting.task.sample_noise(sitting.task.signal(learned[sitting.conditions]))
        for name, value in noise.items():
            numpyro.deterministic(f"{number}/{name}", value)


def _clusters(points: np.ndarray, least: int) -> list[np.ndarray]:
    """Sets of [draw, coordinate] points that lie close: the widest is halved, again and again."""

    def halves(members: np.ndarray) -> tuple[float, Any]:
        if len(members) < 2 * least:
            return -np.inf, None
        centred = points[members] - points[members].mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        place = centred @ axes[:, -1]
        cut = np.clip(np.sum(place < 0), least, len(members) - least)
        return variances[-1], np.split(members[np.argsort(place)], [cut])

    sets = [np.arange(len(points))]
    cuts = [halves(sets[0])]
    while len(sets) < _CLUSTERS and max(width for width, _ in cuts) > 0:
        widest = int(np.argmax([width for width, _ in cuts]))
        sets.pop(widest)
        _, both = cuts.pop(widest)
        sets += both
        cuts += map(halves, both)
    return sets


def _log_mean_exp(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Terms that cannot matter are raised, since tiny ones are slow."""
    best = values.max(axis=1)
    return best + np.log(np.exp(np.maximum(values - best[:, None], -50)).mean(axis=1))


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
