"""Tableaux as a NumPyro model."""

import jax.numpy as jnp
import numpy as np
import numpyro
from jax.tree_util import Partial

from bayesphon.errors import InputError
from bayesphon.model import Model
from bayesphon.priors import JointPrior, Prior, WeightPrior, bind
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.likelihood import Candidates, log_probabilities, pack

DEFAULT_SIGMA = 10.0
HIDDEN_STARTS = 30


def bind_to(tableaux: Tableaux, prior: Prior) -> WeightPrior:
    """Match a prior to the tableaux' constraints, by name or abbreviation."""
    return bind(prior, tableaux.constraints, sigma=DEFAULT_SIGMA, lookup=tableaux.position)


def require_frequencies(tableaux: Tableaux) -> None:
    if "rate" in tableaux.rows:
        raise InputError(
            f"{tableaux.source}: a grammar is fitted to frequencies, not rates. Give a 'frequency' column."
        )
    if not tableaux.frequency.any():
        raise InputError(
            f"{tableaux.source}: no candidate has a frequency, so there is nothing to fit. "
            "Give the counts in a column named 'frequency'."
        )


def grammar_model(tableaux: Tableaux, prior: JointPrior) -> Model:
    """The posterior of one set of weights, given the tableaux' frequencies."""
    candidates, position = pack(tableaux)
    counts = np.bincount(position, tableaux.frequency, candidates.n_outcomes)
    model = Model(
        Partial(_grammar, prior, candidates, counts),
        dims={"weight": ["constraint"]},
        coords={"constraint": tableaux.constraints},
        starts=HIDDEN_STARTS if tableaux.has_hidden else 1,
        observations=tableaux.observations(),
    )
    return prior.label(model)


def _grammar(prior: JointPrior, candidates: Candidates, counts: np.ndarray) -> None:
    numpyro.factor("frequencies", jnp.vdot(counts, log_probabilities(candidates, prior.sample())))
