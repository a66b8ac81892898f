"""From any NumPyro model to a result."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import numpyro
import pandas as pd

from bayesphon.errors import InputError, UnknownKeywordError, check_choice, suggestion
from bayesphon.framework.result import ModelFit
from bayesphon.framework.survey import Observed, Survey, read_observed, survey
from bayesphon.inference import Sampling
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.evaluation import read_traces
from bayesphon.inference.mode.search import check_seed
from bayesphon.inference.probe import lay_out, observations_of
from bayesphon.inference.runs import random_keys
from bayesphon.inference.space import Space
from bayesphon.kit.model import Model, as_argument, as_model, fingerprint
from bayesphon.results.estimate import METHODS, Estimate, estimate, try_evidence, with_sampler
from bayesphon.results.pointwise import Scored, groups_of, step_for
from bayesphon.results.prose import label
from bayesphon.results.weights import prior_clause
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.model.speakers import site_labels
from bayesphon.tableaux.read.proportions import require_counts
from bayesphon.tableaux.summary import description
from bayesphon.tableaux.summary.check import unchecked_tables
from bayesphon.tableaux.variation import choose_variation, data_facts

Read = dict[str, dict[str, Any]]  # what `read_observed` gives, with a first axis of draws
_STREAM = 3  # of the seed's random numbers
_TOTAL_ERROR = 1e-3  # in a tableau's probabilities


@float64
def infer(
    model: Model | Callable[..., Any], /, *args: Any, method: str | None = None, **keywords: Any
) -> ModelFit:
    """Fit a NumPyro model of your own, with the checks and the evidence that `fit` has.

    Args:
        model: A function whose parameters are continuous, or a `Model` of one.
        args: Its arguments.
        method: "auto" (the default) samples the posterior; "nuts" does so by NUTS alone; "map"
            finds the mode.
        keywords: `seed`, `chains`, `draws`, `max_draws` and `sampler` are as for `sample`. Any
            others go to the model.

    Returns:
        A `ModelFit`, to print, `save`, `export`, plot or `compare`. Its `facts` have the
        `log_evidence`, and its `posterior` is ready for ArviZ.

    Example, after `bayesphon example wug wug`:
        >>> import numpyro
        >>> def maxent(tableaux):
        ...     weights = bp.sample_weights(tableaux, bp.normal(0, 10))
        ...     log_p = bp.log_probabilities(tableaux, weights)
        ...     numpyro.sample("frequency", bp.Choices(tableaux, log_p), obs=tableaux.frequency)
        >>> result = bp.infer(maxent, bp.read_tableaux("wug/lexicon.csv"), method="map")
        >>> round(result.facts["log_likelihood"])
        -261
    """
    method = method or "auto"
    check_choice("method", method, METHODS)
    options: Any = {
        name: keywords.pop(name) for name in Sampling.__annotations__ if name in keywords
    }
    given = as_model(model)
    name = _name_of(given.fn, args, keywords)
    fn = as_argument(_AsArrays(partial(given.fn, *args, **keywords)))
    seen = survey(fn)
    _check_method(method, seen)
    labelled = _labelled(replace(given, fn=fn), seen)
    rng = np.random.default_rng([check_seed(options.get("seed", 0)), _STREAM])
    space = lay_out(labelled, for_sampling=method != "map")
    _check_at_start(seen, _read(space, space.start()[None], rng))

    found = estimate(labelled, method, options)
    facts: dict[str, Any] = {"observations": labelled.observations, **found.facts}
    progress.advance("predicting")
    tree = found.tree()
    if tree is None:
        read = _read(*found.modes[0].points(), rng)
        facts["log_likelihood"] = sum(float(site["scores"].sum()) for site in read.values())
        facts["modes"] = len(found.modes)
    else:
        answers = [one.answers.size for one in seen.observed.values() if one.answers is not None]
        step = step_for(tree, max(sum(answers), 1))
        read = _read(*found.sampled.points(step), rng)
        _add_groups(tree, step, seen.observed, read, rng)
        facts |= _evidence(found, with_sampler(method, options), is_proper=space.proper)

    settings = {"model": name, "method": method, **options, **_grammar_settings(seen)}
    if (layout := seen.notes.speakers) is not None:
        facts |= data_facts(layout.tableaux, layout.variation)
    facts |= _unmodelled(seen)
    tables = _tables(seen, found) | _predictions(seen, read)
    return ModelFit(settings, facts, tables, tree, constants={"model": _sentences(seen)})


class _AsArrays(numpyro.primitives.Messenger):
    """Let `obs` be a column of a DataFrame, or a list."""

    def process_message(self, message: dict[str, Any]) -> None:
        if message.get("is_observed") and isinstance(message["value"], pd.Series | list | tuple):
            message["value"] = np.asarray(message["value"])


def _name_of(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    """The model's name, if it is a function that takes these arguments."""
    if not callable(function):
        raise InputError(
            f"`infer` takes a model, which is a function, and not a {type(function).__name__}. "
            "Write infer(model, tableaux), without calling the model yourself."
        )
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        known = [*signature.parameters, "method", *Sampling.__annotations__]
        for keyword in keywords.keys() - known:
            hint = suggestion(keyword, known)
            raise UnknownKeywordError(
                f"Neither infer() nor {name}() has a keyword '{keyword}'. {hint}"
            ) from None
        raise InputError(
            f"{name}{signature} does not take these arguments: {error}. Give them after the model, "
            f"as in infer({name}, tableaux)."
        ) from None
    return name


def _check_method(method: str, seen: Survey) -> None:
    if method == "map" and seen.has_effects:
        raise InputError(
            "Participants' and items' effects must be sampled, since their joint mode misleads. "
            "Leave out method='map'."
        )
    for site in seen.observed.values():
        if method != "map" and site.tableaux is not None:
            require_counts(site.tableaux)
    priors = [prior for own in seen.notes.priors.values() for prior in own.values()]
    if method != "map" and any(prior.startswith("flat") for prior in priors):
        raise InputError(
            "With an infinite sigma there may be no posterior to sample, and there is no evidence. "
            "Give a finite sigma, or use the method 'map' for maximum likelihood."
        )


def _labelled(model: Model, seen: Survey) -> Model:
    """With the parts' labels, under any that the user gave."""
    notes = seen.notes
    dims = {site: axes for site, axes in notes.dims.items() if site in seen.shapes}
    if seen.shapes.get("weight") == (len(notes.coords.get("constraint", ())),):
        dims.setdefault("weight", ["constraint"])
    for site, axes in model.dims.items():
        if site not in seen.shapes:
            hint = suggestion(site, seen.shapes)
            raise InputError(f"The model's dims name a site '{site}', which it lacks. {hint}")
        sizes = [
            len(model.coords.get(axis, range(size)))
            for axis, size in zip(axes, seen.shapes[site], strict=False)
        ]
        if len(axes) != len(seen.shapes[site]) or tuple(sizes) != seen.shapes[site]:
            raise InputError(
                f"The site '{site}' has the shape {seen.shapes[site]}, which its dims and coords "
                "do not. Name each axis, and give it as many labels as it has places."
            )
    prints = [site.fingerprint for site in seen.observed.values()]
    if None in prints:
        observations = observations_of(model.fn)
    else:
        observations = str(prints[0]) if len(prints) == 1 else fingerprint(sorted(map(str, prints)))
    return replace(
        model,
        dims={**dims, **model.dims},
        coords={**notes.coords, **model.coords},
        starts=max(model.starts, notes.starts),
        observations=model.observations or observations,
    )


def _read(space: Space, points: np.ndarray, rng: np.random.Generator) -> Read:
    return read_traces(space, read_observed, points, random_keys(len(points), rng))


def _check_at_start(seen: Survey, read: Read) -> None:
    """Harmonies or probabilities in place of log probabilities would fit, and be wrong."""
    for name, site in seen.observed.items():
        if site.tableaux is None:
            continue
        shares = read[name]["shares"][0]
        totals = site.tableaux.menus.add_up(shares)
        worst = totals[np.nan_to_num(np.abs(totals - 1)).argmax()]
        if abs(worst - 1) > _TOTAL_ERROR:
            raise InputError(
                f"The site '{name}' has a tableau whose probabilities add up to {worst:.3g}. Give "
                "the logs of ones that add up to 1, as log_probabilities does; to mix those, write "
                "jnp.log(a * jnp.exp(one) + (1 - a) * jnp.exp(other))."
            )


def _evidence(found: Estimate, options: Sampling, *, is_proper: bool) -> dict[str, Any]:
    if is_proper:
        return try_evidence(found, None, options)
    return {"no_evidence": "A flat prior gives none, since its height is arbitrary."}


def _add_groups(
    tree: Any, step: int, observed: Mapping[str, Observed], read: Read, rng: np.random.Generator
) -> None:
    """With several sites, each one's axes and labels have its name before theirs."""
    import xarray

    posterior = tree["posterior"].to_dataset().isel(draw=slice(None, None, step))
    pieces: dict[str, list[Any]] = {}
    for site, one in observed.items():
        name = site.replace("/", ".")
        observations = one.observations
        scores = read[site]["scores"]
        replicated = read[site].get("replicated")
        if one.blank is not None:
            replicated = one.blank.replicate_each(read[site]["attributes"], len(scores), rng)
        answers = one.answers
        if scores.ndim == 1:  # a single observation
            scores = scores[:, None]
            answers = None if answers is None else answers[None]
            replicated = None if replicated is None else replicated[:, None]
        scored = Scored.of(observations, scores, replicated)
        for group, dataset in groups_of(posterior, name, answers, observations, scored).items():
            own = [axis for axis in dataset.coords if axis not in ("chain", "draw")]
            if len(observed) > 1:
                dataset = dataset.rename({axis: f"{name}_{axis}" for axis in own})
            pieces.setdefault(group, []).append(dataset)
    for group, datasets in pieces.items():
        tree[group] = xarray.merge(datasets, compat="no_conflicts", join="exact")


def _grammar_settings(seen: Survey) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    sources = [site.tableaux.source for site in seen.observed.values() if site.tableaux is not None]
    if sources:
        settings["tableaux"] = sources[0]
    families = list(dict.fromkeys(seen.notes.families))
    if families:
        settings |= {"family": families[0]} if len(families) == 1 else {"families": families}
    if seen.notes.speakers is not None:
        settings["variation"] = seen.notes.speakers.variation.to_dict()
    return settings


def _unmodelled(seen: Survey) -> dict[str, int]:
    """How many participants gave several answers, if no part of the model tells them apart."""
    for site in seen.observed.values():
        if site.tableaux is None or seen.has_effects or site.observations.axis == "group":
            continue
        if choose_variation(site.tableaux).groupings:
            return {"unmodelled_participants": site.tableaux.rows["participant"].nunique()}
    return {}


def _tables(seen: Survey, found: Estimate) -> dict[str, pd.DataFrame]:
    notes = seen.notes
    tables = {}
    tabled = list(notes.effects)
    axes = notes.dims.get("weight", ["constraint"])
    constraints = notes.coords.get(axes[0], ())
    if len(axes) == 1 and constraints and seen.shapes.get("weight") == (len(constraints),):
        weights = pd.DataFrame({"constraint": constraints}).join(found.site("weight", "weight"))
        if "weight" in notes.priors:
            weights["prior"] = list(notes.priors["weight"].values())
        tables["weights"] = weights
        tabled.append("weight")
    speakers = {}
    if (layout := notes.speakers) is not None:
        speakers = description.slope_tables(layout, found) | description.spread_tables(
            layout, found
        )
        speakers |= description.effect_tables(layout, found)
        tabled += [*site_labels(layout)[0].keys() - {"weight"}, "item_spread"]
    tables["parameters"] = found.others(*tabled)
    tables |= speakers
    tables["effects"] = found.others(*set(found.values) - set(notes.effects))
    return {name: table for name, table in tables.items() if len(table)} or tables


def _predictions(seen: Survey, read: Read) -> dict[str, pd.DataFrame]:
    """Of the first choices among tableaux' candidates."""
    for name, site in seen.observed.items():
        if site.tableaux is not None:
            shares = read[name]["shares"]
            table = site.tableaux.outcomes().assign(predicted=shares.mean(axis=0))
            if len(shares) > 1:
                table["low"], table["high"] = np.quantile(shares, INTERVAL, axis=0)
            cells = unchecked_tables(site.tableaux, table["predicted"].to_numpy())["cells"]
            return {"predictions": table, "cells": cells}
    return {}


def _sentences(seen: Survey) -> list[str]:
    """All that the methods say of the model, but for its family and its speakers."""
    notes = seen.notes
    said = []
    for site, own in notes.priors.items():
        clause = prior_clause(own)
        whose = f"In {label(site)}, {clause[0]}" if len(notes.priors) > 1 else clause[0].upper()
        said.append(f"{whose}{clause[1:]}.")
    said += [*seen.priors, *notes.sentences, *(site.sentence for site in seen.observed.values())]
    return list(dict.fromkeys(said))
