"""Each tableau's log-likelihood, and replications of its counts."""

from collections.abc import Callable

import numpy as np

from bayesphon.kit.responses import Choices
from bayesphon.results.pointwise import Pointwise, Values, whole_if_so
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.indexing import renumbered
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.layout import Layout
from bayesphon.tableaux.model.speakers import parameters_from


def pointwise(layout: Layout) -> Pointwise:
    """The observations of a grammar's tableaux, with a way to score and replicate them."""
    tableaux = layout.tableaux
    answered, tableau = answered_outcomes(tableaux)
    observed = Counts.of(tableau, tableaux.frequency[answered], layout.variation)

    def distribution(values: Values, _: np.random.Generator) -> Choices:
        log_p = layout.log_probabilities(parameters_from(layout, values))[answered]
        return observed.distribution(log_p.T, values)

    return pointwise_choices(tableaux, distribution)


def answered_outcomes(tableaux: Tableaux) -> tuple[np.ndarray, np.ndarray]:
    """The outcomes of the tableaux that have answers, and for each its tableau among those."""
    answered = np.flatnonzero(tableaux.totals > 0)
    return answered, renumbered(tableaux.outcome_tableau[answered])


def pointwise_choices(
    tableaux: Tableaux, distribution: Callable[[Values, np.random.Generator], Choices]
) -> Pointwise:
    """From the distribution of the `answered_outcomes` under some draws."""
    if not tableaux.totals.all():
        tableaux = tableaux.where(tableaux.totals[tableaux.outcome] > 0)
    counts = tableaux.frequency

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        answers = distribution(values, rng)
        return answers.pointwise(counts), answers.replicate(rng)

    name = "response" if tableaux.are_trials else "frequency"
    return Pointwise(name, whole_if_so(counts), tableaux.as_observations(), evaluate)
