"""Each tableau's log-likelihood, and replications of its counts."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.tableaux.counts import concentration, draw_counts, log_dirichlet_rates, log_rising
from bayesphon.tableaux.data import LABELS
from bayesphon.tableaux.indexing import first_of_each, places_within, renumbered
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.speakers import parameters_from


def pointwise(
    layout: Layout, log_probabilities: Callable[[Values], np.ndarray] | None = None
) -> Pointwise:
    """The observations, with a way to score and replicate them.

    A trial is the place of the `response` among its candidates. Other tableaux are each
    candidate's `frequency`. `log_probabilities` gives the outcomes' as [outcome, draw], if they
    are not simply the grammar's.
    """
    tableaux = layout.tableaux
    answered = np.flatnonzero(tableaux.totals > 0)
    tableau = renumbered(tableaux.outcome_tableau[answered])
    counts = tableaux.frequency[answered]
    totals = tableaux.totals[answered]
    outcome = np.arange(len(answered))
    ones = np.ones(len(answered))
    members = sparse.csr_array((ones, (tableau, outcome)))  # adds up each tableau's outcomes
    place = places_within(tableau)
    whole = not (counts % 1).any()
    are_trials = whole and (totals == 1).all()

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if log_probabilities is None:
            log_p = layout.log_probabilities(parameters_from(layout, values))[answered]
        else:
            log_p = log_probabilities(values)[answered]
        scored = counts[:, None] * log_p
        if layout.variation.dirichlet:
            spread = values["item_spread"]
            scored = dirichlet_terms(log_p, counts, totals, spread)
            log_p = log_dirichlet_rates(log_p, tableau, spread, rng)
        replicated = draw_counts(tableau, np.exp(log_p), totals, rng)
        if are_trials:
            replicated = members @ (place[:, None] * replicated)
        return members @ scored, replicated

    rows = tableaux.rows.iloc[tableaux.first_rows[answered]]
    names = [name for name in (*LABELS, "input") if name in rows]
    if not are_trials:
        labels = {name: rows[name].to_numpy() for name in (*names, "output")}
        frequency = counts.astype(int) if whole else counts
        return Pointwise("frequency", "candidate", frequency, labels, "tableau", evaluate)
    first = first_of_each(tableau)
    labels = {name: rows[name].to_numpy()[first] for name in names}
    response = (members @ (place * counts)).astype(int)
    return Pointwise("response", "trial", response, labels, "trial", evaluate)


def dirichlet_terms(
    log_p: np.ndarray, counts: np.ndarray, totals: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """[outcome, draw] terms that add up to each tableau's Dirichlet-multinomial log-likelihood."""
    log_total = np.log(concentration(spread))
    share = np.divide(counts, totals, out=np.zeros(len(counts)), where=totals > 0)
    # A tableau's normaliser is shared among its outcomes, and is computed once for each total.
    distinct, index = np.unique(totals, return_inverse=True)
    normalisers = log_rising(log_total, distinct[:, None])
    terms = -share[:, None] * normalisers[index]
    seen = counts > 0
    terms[seen] += log_rising(log_total + log_p[seen], counts[seen, None])
    return terms
