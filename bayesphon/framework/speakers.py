"""The parts between weights and answers: participants, items and each candidate's probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd

from bayesphon.errors import InputError, listing
from bayesphon.files.columns import as_list
from bayesphon.framework import notes
from bayesphon.kit.effects import SPREAD_PRIOR, Effects, Guess, report
from bayesphon.kit.model import remembered
from bayesphon.kit.priors.binding import in_order
from bayesphon.results.prose import label
from bayesphon.runtime.precision import own_precision
from bayesphon.tableaux.data import TABLEAU, Tableaux
from bayesphon.tableaux.model.design import Parameters
from bayesphon.tableaux.model.family import MAXENT, FamilyLike, as_family
from bayesphon.tableaux.model.grammar import HIDDEN_STARTS
from bayesphon.tableaux.model.layout import POOLED, Layout
from bayesphon.tableaux.model.speakers import Speakers, site_labels
from bayesphon.tableaux.variation import Grouping, Variation, choose_variation

_INFORMATION = 0.25  # about what one answer says of its effect, in log odds


@dataclass(frozen=True, eq=False)
class _Sampled:
    """A population's weights, with its participants', covariates' and items' effects."""

    layout: Layout
    parameters: Parameters

    def around(self, weights: Any) -> "_Sampled":
        """The same effects, around other weights."""
        tableaux = self.layout.tableaux
        population = in_order(weights, tableaux.constraints, tableaux.position, "The grammar")
        return replace(self, parameters=self.parameters._replace(weights=population))


@own_precision()
def log_probabilities(
    tableaux: Tableaux, weights: Any, *, by: str | None = None, family: FamilyLike = MAXENT.name
) -> jax.Array:
    """Each candidate's log probability, with the parses of one output added up.

    Args:
        weights: One for each constraint, in order or by name; several such grammars, as [grammar,
            constraint]; or what `sample_speakers` gave.
        by: A column whose labels each have their own grammar, such as "condition". The weights are
            then a dict by label, or have a row for each in order of appearance. With "tableau" they
            have a row for each tableau or trial.
        family: "maxent", "noisy-hg" or a `Family`.

    Returns:
        An array in the order of `tableaux.frequency`. For several grammars, a row for each.

    Example:
        >>> tableaux = bp.read_tableaux(["input,output,*Coda,Max", "pak,pak,1,0", "pak,pa,0,1"])
        >>> log_p = bp.log_probabilities(tableaux, {"*Coda": 2, "Max": 1})
        >>> [round(float(one), 2) for one in log_p]
        [-1.31, -0.31]
    """
    _require_tableaux("log_probabilities", tableaux)
    family = as_family(family)
    noted = notes.current()
    noted.constraint_axis(tableaux.constraints)
    noted.families.append(family.name)
    noted.starts = max(noted.starts, HIDDEN_STARTS * tableaux.has_hidden)

    def of(variation: Variation, parameters: Parameters) -> jax.Array:
        layout = _layout(tableaux, variation, type(family))
        return layout.design.log_probabilities(parameters)[layout.position]

    if isinstance(weights, _Sampled):
        if weights.layout.tableaux is not tableaux or by is not None:
            raise InputError(
                "What sample_speakers gave is for the tableaux that it was given, and has each "
                "label's weights already. Give the same tableaux, and no `by`."
            )
        return of(weights.layout.variation, weights.parameters)
    if by is not None:
        tableaux, variation, labels = _grouped(tableaux, by)
        own = _by_label(tableaux, weights, by, labels)
        return of(variation, Parameters(jnp.zeros(own.shape[1]), deviations=(own,)))
    each = jnp.vectorize(lambda own: of(POOLED, Parameters(own)), signature="(k)->(n)")
    return each(_as_array(tableaux, weights))


@own_precision()
def sample_speakers(
    tableaux: Tableaux,
    weights: Any,
    *,
    by: str | Sequence[str] | None = None,
    items: bool | None = None,
    covariates: str | Sequence[str] = (),
    family: FamilyLike = MAXENT.name,
) -> Any:
    """Inside a NumPyro model: how participants and items depart from the population, as in `fit`.

    Args:
        weights: The population's.
        by: The columns whose labels each get their own weights. By default "participant", if people
            gave several answers.
        items: Whether each item has a normal effect on its candidates' harmonies. By default, if
            the
            data can show it.
        covariates: As for `fit`. The tableaux must have been read with them.
        family: The one that they are for. It only makes sampling quicker.

    Returns:
        What `log_probabilities` takes in place of the weights. Its `around(weights)` has the same
        effects around another grammar.
    """
    _require_tableaux("sample_speakers", tableaux)
    columns = None if by is None else tuple(as_list(by))
    named = tuple(as_list(covariates))
    layout, speakers = _speakers(tableaux, columns, items, named, type(as_family(family)))
    population = in_order(weights, tableaux.constraints, tableaux.position, "The grammar")
    with notes.owning():
        parameters = speakers.sample(population)
    noted = notes.current()
    dims, coords = site_labels(layout)
    axis = noted.constraint_axis(coords.pop("constraint"))
    del dims["weight"]
    noted.dims |= {
        site: [axis if one == "constraint" else one for one in own] for site, own in dims.items()
    }
    noted.coords |= coords
    noted.speakers = layout
    return _Sampled(layout, parameters)


def sample_effects(name: str, labels: Sequence[Any], *, scale: float = 1.0) -> jax.Array:
    """Inside a NumPyro model: a normal deviation for each label, as lme4's (1|name) has.

    The sites are `NAME_sd` and `NAME_effect`. The prior on the standard deviation is `fit`'s.

    Args:
        name: Such as "participant".
        labels: Each answer's.
        scale: The unit of the prior: 1 for log odds, or the standard deviation of ratings.

    Returns:
        Each answer's deviation, to add to its predictor.
    """
    column = np.asarray(labels)
    if not isinstance(name, str) or column.ndim != 1 or pd.isna(column).any():
        raise InputError(
            "sample_effects takes a name and then a label for each answer, none of them missing, "
            "as in sample_effects('participant', trials['participant'])."
        )
    level, names = pd.factorize(column)
    information = _INFORMATION * np.bincount(level)[:, None] / scale**2
    effects = Effects.of(name, np.array([scale]), Guess(information, np.zeros_like(information)))
    with notes.owning() as sites:
        spread, values = effects.sample()
        numpyro.deterministic(f"{name}_sd", spread[0])
        deviations = report(f"{name}_effect", values[:, 0])
    noted = notes.current()
    site = next(reversed(sites))
    noted.dims[site] = [noted.axis(name, list(map(str, names)))]
    noted.effects.append(site)
    unit = "" if scale == 1 else f", times {scale:.3g}"
    noted.sentences.append(
        f"Each of the {len(names):,} labels of {label(name)} had a normal deviation. The prior on "
        f"their standard deviation was {SPREAD_PRIOR} variable{unit}."
    )
    return deviations[level]


def _require_tableaux(part: str, tableaux: object) -> None:
    if not isinstance(tableaux, Tableaux):
        raise InputError(
            f"{part} takes the tableaux first, not a {type(tableaux).__name__}. Read them outside "
            "the model, with read_tableaux or read_trials."
        )


def _as_array(tableaux: Tableaux, weights: Any) -> jax.Array:
    """[..., constraint]."""
    if isinstance(weights, Mapping | pd.Series):
        if any(np.ndim(one) for one in dict(weights).values()):
            raise InputError(
                f"These are several grammars, for {listing(weights.keys())}. Say which column has "
                "those labels, as in by='condition', or give one of them."
            )
        return in_order(dict(weights), tableaux.constraints, tableaux.position, "The grammar")
    array = jnp.asarray(weights, float)
    if array.shape[-1:] != (len(tableaux.constraints),):
        raise InputError(
            f"The weights have the shape {array.shape}, and {tableaux.source} has "
            f"{len(tableaux.constraints)} constraints: {listing(tableaux.constraints)}. Give one "
            "weight for each, along the last axis, as from sample_weights(tableaux)."
        )
    return array


def _by_label(tableaux: Tableaux, weights: Any, by: str, labels: list[str]) -> jax.Array:
    """[label, constraint]."""
    if isinstance(weights, Mapping):
        if missing := [one for one in labels if one not in weights]:
            raise InputError(
                f"{tableaux.source} has the {by} {listing(missing)}, and the weights are for "
                f"{listing(weights)}. Give a grammar for each."
            )
        weights = [_as_array(tableaux, weights[one]) for one in labels]
    array = _as_array(tableaux, weights)
    if array.shape[:-1] != (len(labels),):
        raise InputError(
            f"With by='{by}' the weights need a row for each of its {len(labels)} labels, and they "
            f"have the shape {array.shape}."
        )
    return array


@remembered
def _layout(tableaux: Tableaux, variation: Variation, family: FamilyLike) -> Layout:
    layout = Layout(tableaux, variation, as_family(family))
    layout.design.candidates.possible  # noqa: B018  (it refuses a family that is no distribution)
    return layout


@remembered
def _grouped(tableaux: Tableaux, by: str) -> tuple[Tableaux, Variation, list[str]]:
    if by == TABLEAU:
        tableaux = replace(tableaux, rows=tableaux.rows.assign(**{TABLEAU: tableaux.tableau}))
    column = tableaux.label_column(by)
    return tableaux, Variation([Grouping(column)]), tableaux.levels(column).names


@remembered
def _speakers(
    tableaux: Tableaux,
    by: tuple[str, ...] | None,
    items: bool | None,
    covariates: tuple[str, ...],
    family: FamilyLike,
) -> tuple[Layout, Speakers]:
    chosen = replace(choose_variation(tableaux, by or (), covariates), dirichlet=False)
    if by is not None:
        asked = set(map(tableaux.label_column, by))
        chosen = replace(chosen, groupings=[one for one in chosen.groupings if one.column in asked])
    if items is not None:
        column = "item" if "item" in tableaux.rows else "input"
        chosen = replace(chosen, items=column if items else None)
    layout = Layout(tableaux, chosen, as_family(family))
    return layout, Speakers.of(layout, layout.counts)
