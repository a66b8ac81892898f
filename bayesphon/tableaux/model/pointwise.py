"""Each tableau's log-likelihood, and replications of its counts."""

from collections.abc import Callable

import numpy as np

from bayesphon.kit.responses import Choices
from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.tableaux.data import LABELS, Tableaux
from bayesphon.tableaux.indexing import first_of_each, places_within, renumbered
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
    """From the distribution of the `answered_outcomes` under some draws.

    A trial is the place of the `response` among its candidates. Other tableaux are each
    candidate's `frequency`.
    """
    answered, tableau = answered_outcomes(tableaux)
    counts = tableaux.frequency[answered]
    place = places_within(tableau)
    whole = not (counts % 1).any()
    are_trials = whole and (tableaux.totals[answered] == 1).all()

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        answers = distribution(values, rng)
        replicated = answers.replicate(rng)
        if are_trials:
            replicated = answers.menus.add_up(place * replicated)
        return answers.pointwise(counts).T, replicated.T

    rows = tableaux.rows.iloc[tableaux.first_rows[answered]]
    names = [name for name in (*LABELS, "input") if name in rows]
    if not are_trials:
        labels = {name: rows[name].to_numpy() for name in (*names, "output")}
        frequency = counts.astype(int) if whole else counts
        return Pointwise("frequency", "candidate", frequency, labels, "tableau", evaluate)
    first = first_of_each(tableau)
    labels = {name: rows[name].to_numpy()[first] for name in names}
    response = np.bincount(tableau, place * counts).astype(int)
    return Pointwise("response", "trial", response, labels, "trial", evaluate)
