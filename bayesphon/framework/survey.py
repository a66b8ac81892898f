"""A user's model looked over, without computing it: its sites, its data and what its parts say."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import biject_to, constraints

from bayesphon.errors import InputError
from bayesphon.framework.notes import Notes, collecting
from bayesphon.inference.trace import Message, Trace, is_latent, trace_with, tracing
from bayesphon.kit.distributions import unwrap
from bayesphon.kit.model import fingerprint
from bayesphon.kit.priors.named import describe, is_known
from bayesphon.kit.responses import Choices, ContinuousRatings, Observations, Rates, Responses
from bayesphon.results.pointwise import whole_if_so
from bayesphon.results.prose import label
from bayesphon.results.weights import prior_in_words
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.grammar import require_frequencies


class Observed(NamedTuple):
    """An observed site, or a factor."""

    answers: np.ndarray | None  # None for a factor
    observations: Observations
    fingerprint: str | None  # likewise
    tableaux: Tableaux | None  # of choices
    sentence: str
    # If NumPy replicates them: the distribution, without the attributes that `read_observed` gives.
    blank: Responses | None = None


class Survey(NamedTuple):
    notes: Notes
    observed: dict[str, Observed]
    shapes: dict[str, tuple[int, ...]]  # of the other sites
    priors: list[str]  # a sentence for each latent site that is the user's own
    has_effects: bool


def survey(fn: Callable[[], Any]) -> Survey:
    """Constants keep their values in this run, and whatever depends on a parameter is traced."""
    found = []

    def run(fill: jax.Array) -> None:
        def value_of(message: Message) -> jax.Array:
            _check_latent(message)
            transform = biject_to(message["fn"].support)
            shape = message["fn"].shape(message["kwargs"].get("sample_shape") or ())
            return transform(jnp.full(transform.inverse_shape(shape), fill))

        with tracing(), collecting() as notes, jax.ensure_compile_time_eval():
            found.append(_surveyed(trace_with(fn, value_of), notes))

    jax.eval_shape(run, 0.0)
    return found[0]


def is_data(message: Message) -> bool:
    """Whether a site is observed. A hidden factor belongs to a prior."""
    is_factor = isinstance(message.get("fn"), dist.Unit)
    is_hidden = message["name"].rpartition("/")[2].startswith("_")
    return bool(message.get("is_observed")) and not (is_factor and is_hidden)


def read_observed(trace: Trace, key: jax.Array) -> dict[str, dict[str, Any]]:
    """For each observed site: its pointwise `scores`, and what it takes to predict its answers."""
    found = {}
    for number, (name, message) in enumerate(trace.items()):
        if not is_data(message):
            continue
        fn, value = message["fn"], message["value"]
        scale = 1.0 if message["scale"] is None else message["scale"]
        own = {}
        if isinstance(fn, Responses):
            own["scores"] = scale * fn.pointwise(value)
            own["attributes"] = fn.traced() if fn.is_predictive else {}
        else:
            fn = _elementwise(fn, value)
            own["scores"] = scale * fn.log_prob(value)
            if _can_sample(unwrap(fn)):
                own["replicated"] = fn.sample(jax.random.fold_in(key, number))
        if isinstance(fn, Choices):
            own["shares"] = fn.shares
        found[name] = own
    return found


def _elementwise(fn: dist.Distribution, value: Any) -> dist.Distribution:
    """With a batch element for each observation."""
    while isinstance(fn, dist.Independent):
        fn = fn.base_dist
    if isinstance(fn, dist.Unit):
        return fn
    return fn.expand(np.shape(value)[: np.ndim(value) - fn.event_dim])


def _can_sample(fn: dist.Distribution) -> bool:
    if isinstance(fn, dist.MaskedDistribution):
        return _can_sample(unwrap(fn.base_dist))
    return not isinstance(fn, dist.Unit) and type(fn).sample is not dist.Distribution.sample


def _surveyed(trace: Trace, notes: Notes) -> Survey:
    observed = {name: _observed(one) for name, one in trace.items() if is_data(one)}
    if not observed:
        raise InputError(
            "The model observes nothing. Give it its data, as in numpyro.sample('frequency', "
            "bayesphon.Choices(tableaux, log_p), obs=tableaux.frequency)."
        )
    latent = {name: one for name, one in trace.items() if is_latent(one)}
    priors = [
        f"{label(name)} had {prior_in_words(describe(one['fn']))}."
        for name, one in latent.items()
        if name not in notes.own_sites
    ]
    valued = {name: one for name, one in trace.items() if one["type"] == "deterministic"} | latent
    shapes = {name: jnp.shape(one["value"]) for name, one in valued.items()}
    if params := [name for name, one in trace.items() if one["type"] == "param"]:
        raise InputError(
            f"The site '{params[0]}' is a `numpyro.param`, which would stay at its first value. "
            "Give it a prior, with `numpyro.sample`."
        )
    has_effects = any(one["infer"].get("effects") for one in latent.values())
    return Survey(notes, observed, shapes, priors, has_effects)


def _check_latent(message: Message) -> None:
    name = message["name"]
    if isinstance(unwrap(message["fn"]), Responses):
        raise InputError(
            f"The site '{name}' is for answers, and has none. Give them, as in "
            "obs=tableaux.frequency."
        )
    if message["fn"].support.is_discrete:
        raise InputError(
            f"The site '{name}' is discrete, which cannot be fitted. If it is data, give `obs`. "
            "Otherwise sum it out, with logsumexp."
        )


def _observed(message: Message) -> Observed:
    name, fn, value = message["name"], message["fn"], message["value"]
    if isinstance(fn, dist.Unit):
        said = f"The log-likelihood had a term of the model's own, {label(name)}."
        return Observed(None, Observations(), None, None, said)
    if not is_known(value):
        raise InputError(
            f"The site '{name}' observes a value that depends on a parameter. Observe the data, "
            "and move the parameter into the distribution."
        )
    value = np.asarray(value)
    _check_shape(name, fn, value)
    base = unwrap(fn)
    generic = f"The observations {label(name)} had the distribution {label(type(base).__name__)}."
    if not isinstance(fn, Responses):
        is_count = not constraints.is_dependent(fn.support) and fn.support.is_discrete
        value = value.astype(int if is_count else float)
        return Observed(value, Observations(), fingerprint(value, value.dtype.kind), None, generic)
    if complaint := fn.complaint(value):
        raise InputError(f"The site '{name}': `obs` {complaint}.")
    tableaux = fn.tableaux if isinstance(fn, Choices) else None
    if tableaux is not None:
        require_frequencies(tableaux)
        tableaux = tableaux.with_frequency(value)
    is_density = isinstance(fn, ContinuousRatings | Rates)
    answers = value.astype(float) if is_density else whole_if_so(value)
    sentence = vars(type(fn)).get("sentence", generic)
    blank = fn.having(dict.fromkeys(fn.traced())) if fn.is_predictive else None
    return Observed(
        answers, fn.observations(value), fn.fingerprint(answers), tableaux, sentence, blank
    )


def _check_shape(name: str, fn: dist.Distribution, value: np.ndarray) -> None:
    """Broadcasting would count the data several times over, in silence."""
    if value.dtype.kind not in "fiub":
        raise InputError(
            f"The site '{name}': `obs` must be numbers. Code the answers, as 0, 1 and so on."
        )
    if not np.isfinite(value).all() and not isinstance(unwrap(fn), dist.MaskedDistribution):
        raise InputError(f"The site '{name}': `obs` has missing values. Leave those rows out.")
    shape = fn.shape()
    trailing = zip(shape[::-1], value.shape[::-1], strict=False)
    fits = len(shape) <= value.ndim and all(own in (1, given) for own, given in trailing)
    if not fits or (isinstance(unwrap(fn), Responses) and shape != value.shape):
        raise InputError(
            f"The site '{name}' has a distribution of the shape {shape}, and `obs` of the shape "
            f"{value.shape}. Give one prediction for each answer. A distribution of bayesphon's "
            "has all the answers already, so it stands outside any plate."
        )
