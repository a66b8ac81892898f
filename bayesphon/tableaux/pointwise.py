"""Each tableau's log-likelihood, and replications of its counts."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon.results.pointwise import Pointwise, Values
from bayesphon.tableaux.counts import concentration, draw_counts, log_dirichlet_rates, log_rising
from bayesphon.tableaux.data import LABELS
from bayesphon.tableaux.layout import Layout
from bayesphon.tableaux.speakers import parameters_from


def pointwise(layout: Layout, log_probabilities: Callable[[Values], np.ndarray] | None = None) -> Pointwise:
    """Trials are the place of the `response` among their candidates, and other tableaux each candidate's `frequency`.

    `log_probabilities` gives the outcomes' as [outcome, draw], if they are not simply the grammar's.
    """
    tableaux = layout.tableaux
    answered = np.flatnonzero(tableaux.totals > 0)
    tableau = pd.factorize(tableaux.outcome_tableau[answered])[0]
    counts = tableaux.frequency[answered]
    totals = tableaux.totals[answered]
    members = sparse.csr_array((np.ones(len(answered)), (tableau, np.arange(len(answered)))))
    place = pd.Series(tableau).groupby(tableau).cumcount().to_numpy()
    whole = not (counts % 1).any()
    are_trials = whole and (totals == 1).all()

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if log_probabilities is None:
            log_p = layout.log_probabilities(parameters_from(layout, values))[answered]
        else:
            log_p = log_probabilities(values)[answered]
        scored = counts[:, None] * log_p
        if layout.variation.dirichlet:
            scored = dirichlet_terms(log_p, counts, totals, values["item_spread"])
            log_p = log_dirichlet_rates(log_p, tableau, values["item_spread"], rng)
        replicated = draw_counts(tableau, np.exp(log_p), totals, rng)
        return members @ scored, members @ (place[:, None] * replicated) if are_trials else replicated

    rows = tableaux.rows.iloc[tableaux.first_rows[answered]]
    names = [name for name in (*LABELS, "input") if name in rows]
    if not are_trials:
        labels = {name: rows[name].to_numpy() for name in (*names, "output")}
        return Pointwise("frequency", "candidate", counts.astype(int) if whole else counts, labels, "tableau", evaluate)
    first = np.unique(tableau, return_index=True)[1]
    labels = {name: rows[name].to_numpy()[first] for name in names}
    return Pointwise("response", "trial", (members @ (place * counts)).astype(int), labels, "trial", evaluate)


def dirichlet_terms(log_p: np.ndarray, counts: np.ndarray, totals: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """[outcome, draw] terms that add up to each tableau's Dirichlet-multinomial log-likelihood."""
    log_total = np.log(concentration(spread))
    share = np.divide(counts, totals, out=np.zeros(len(counts)), where=totals > 0)
    distinct, index = np.unique(totals, return_inverse=True)
    terms = -share[:, None] * log_rising(log_total, distinct[:, None])[index]
    seen = counts > 0
    terms[seen] += log_rising(log_total + log_p[seen], counts[seen, None])
    return terms
