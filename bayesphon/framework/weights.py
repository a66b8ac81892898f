"""The parts that give a model its weights: from a prior, or from a learner."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpyro

from bayesphon.errors import InputError
from bayesphon.framework import notes
from bayesphon.kit.model import remembered
from bayesphon.kit.priors import Prior, WeightPrior, bind
from bayesphon.kit.priors.binding import Computed
from bayesphon.kit.priors.named import INFERRED, is_known
from bayesphon.learning.optimum import Normals, Problem, learn
from bayesphon.learning.training import TableauTraining, Training, WordTraining
from bayesphon.phonotactics import likelihood
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.words import Words
from bayesphon.results.weights import prior_clause
from bayesphon.runtime.precision import own_precision
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model import grammar as tableaux_model
from bayesphon.tableaux.model.family import MAXENT, FamilyLike, as_family

_SITE = "weight"


def sample_weights(
    constraints: Tableaux | Grammar | Sequence[str],
    prior: Prior = None,
    *,
    name: str = _SITE,
    family: FamilyLike = MAXENT.name,
) -> jax.Array:
    """Inside a NumPyro model: sample a weight for each constraint.

    Args:
        constraints: Tableaux, a phonotactic grammar, or the constraints' names.
        prior: As for `fit`, and its parameters may be sampled values. Weights that it leaves out
            get `normal(0, 10)`, or `normal(0, 1)` in a phonotactic grammar.
        name: The site's. A model with several grammars gives each its own.
        family: That of the weights, which only a `native_prior` needs to know.

    Returns:
        The weights, in the constraints' order.
    """
    bound = _bound(constraints, prior, family)
    with notes.owning() as sites, _Renamed(name):
        weights = bound.joint.sample()
    noted = notes.current()
    site = next(reversed(sites))
    noted.priors[site] = bound.descriptions
    axis = noted.constraint_axis(list(bound.descriptions))
    noted.dims[site] = [*(f"{site}_dim_{n}" for n in range(weights.ndim - 1)), axis]
    _note_function(bound)
    return weights


@own_precision()
def learned_weights(
    training: Tableaux | Words,
    prior: Prior = None,
    exposure: Any = 1.0,
    *,
    grammar: Grammar | None = None,
    family: FamilyLike = MAXENT.name,
) -> Any:
    """Inside a NumPyro model: the best grammar for some training, which is Wilson's (2006).

    It is differentiable, so the exposure and the prior's parameters can be sampled.

    Args:
        training: Tableaux with frequencies; or, with `grammar`, words from `read_lexicon`.
        prior: Normals, in any form that `fit` takes.
        exposure: What the training's frequencies are multiplied by.
        family: "maxent" or "noisy-hg".

    Returns:
        The weights. If the training has conditions, a dict with each one's weights, for
        `log_probabilities(test, weights, by="condition")`.
    """
    if not isinstance(training, Tableaux if grammar is None else Words):
        raise InputError(
            "learned_weights takes what read_tableaux gave; or what read_lexicon gave, with "
            "grammar=. Read those outside the model."
        )
    if jnp.shape(exposure) != ():
        raise InputError(
            f"The exposure has the shape {jnp.shape(exposure)}. Give one number. For one in each "
            "condition, call learned_weights on each training.subset(condition=...)."
        )
    heard = _training(training, grammar, as_family(family).name)
    bound = heard.bind(prior)
    with notes.owning():
        normals = Normals(*map(jnp.asarray, bound.joint.normal_parameters()))
    _note_function(bound)
    _note_learner(heard, bound, exposure)

    def train(counts: jax.Array) -> jax.Array:
        return learn(Problem.of(heard.log_likelihood, counts, exposure, normals), normals.mu)

    weights = jax.lax.map(train, jnp.asarray(heard.counts))
    return (
        dict(zip(heard.conditions, weights, strict=True)) if heard.names_conditions else weights[0]
    )


def _bound(source: Any, prior: Prior, family: FamilyLike) -> WeightPrior:
    if isinstance(source, Tableaux):
        return tableaux_model.bind_to(source, prior, as_family(family))
    if isinstance(source, Grammar):
        return bind(prior, source.names, sigma=likelihood.DEFAULT_SIGMA, lookup=source.position)
    if not isinstance(source, list | tuple) or not all(isinstance(one, str) for one in source):
        raise InputError(
            f"sample_weights takes tableaux, a grammar or a list of constraints' names, not a "
            f"{type(source).__name__}. Read a file outside the model, with read_tableaux."
        )
    return bind(prior, source, sigma=tableaux_model.DEFAULT_SIGMA, family=as_family(family).name)


class _Renamed(numpyro.primitives.Messenger):
    """Give a prior's sites, `weight` and any `_weight_N`, another stem."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        super().__init__()

    def process_message(self, message: dict[str, Any]) -> None:
        name = message.get("name") or ""
        if name == _SITE or name.startswith(f"_{_SITE}_"):
            message["name"] = name.replace(_SITE, self._stem, 1)


@remembered
def _training(training: Any, grammar: Grammar | None, family: str) -> Training:
    if grammar is None:
        return TableauTraining(training, as_family(family))
    return WordTraining(grammar, training)


def _note_function(bound: WeightPrior) -> None:
    """A prior function may have labels of its own, and several modes."""
    if isinstance(bound.joint, Computed):
        noted = notes.current()
        source = bound.joint.source
        noted.dims |= source.dims
        noted.coords |= source.coords
        noted.starts = max(noted.starts, source.starts)


def _note_learner(heard: Training, bound: WeightPrior, exposure: Any) -> None:
    noted = notes.current()
    noted.constraint_axis(heard.constraints)
    amount = (
        f"an exposure of {float(exposure):g}" if is_known(exposure) else f"an {INFERRED} exposure"
    )
    noted.sentences.append(
        "A learner kept its maximum a posteriori grammar (Wilson 2006) for the training "
        f"frequencies, multiplied by {amount}; for it, {prior_clause(bound.descriptions)}."
    )
