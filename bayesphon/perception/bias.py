"""From perceptual similarities to priors. They may be numbers, or come from a GCM in the model."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesphon.errors import InputError, counted, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.kit.priors import Priors, normal

Change = tuple[str, str]
Changes = Mapping[str, Sequence[Change]]

_COLUMNS = {"constraint": [], "stimulus": ["from", "input"], "response": ["to", "output"]}


def read_changes(source: Source) -> dict[str, list[Change]]:
    """Read which changes each constraint bears on.

    Args:
        source: A path or DataFrame with the columns `constraint`, `stimulus` and `response`.

    Returns:
        A dict from each constraint to its list of (stimulus, response) pairs, as `sigma_bias`,
        `mean_bias` and `fit_gcm` take it.
    """
    table = read_grid(source).table(list(_COLUMNS), _COLUMNS)
    columns = [table.text(name, required=True) for name in _COLUMNS]
    changes: dict[str, list[Change]] = {}
    for constraint, stimulus, response in zip(*columns, strict=True):
        changes.setdefault(constraint, []).append((stimulus, response))
    contents = f"{counted(len(table), 'change')} of {counted(len(changes), 'constraint')}"
    table.announce(contents, _COLUMNS)
    return changes


def sigma_bias(
    similarities: Mapping[Change, Any],
    changes: Changes,
    *,
    mu: Any = 0.0,
    strength: Any = 1.0,
    neutral: float = 0.1,
) -> Priors:
    """Wilson's (2006) rule: a constraint's sigma is a similarity.

    It is the similarity s of the least similar change that the constraint can force.

    Args:
        similarities: b·eta by (stimulus, response).
        changes: For each constraint, the (stimulus, response) changes that it can force.
        mu: The mean of every such prior.
        strength: Kappa, in sigma = neutral · (s / neutral)^kappa. At 1 this is Wilson's rule, at 0
            no bias.
        neutral: The sigma of an unbiased learner.

    Returns:
        `Priors`, with a normal for each constraint in `changes`.
    """
    priors = {}
    for constraint, s in least_similar(similarities, changes).items():
        sigma = neutral * (s / neutral) ** strength
        priors[constraint] = normal(mu, sigma)
    return Priors(priors)


def mean_bias(
    similarities: Mapping[Change, Any],
    changes: Changes,
    *,
    sigma: Any = 1.0,
    strength: Any = 1.0,
    base: Any = 0.0,
) -> Priors:
    """A faithfulness constraint's mu grows with dissimilarity: mu = base - strength · log s.

    With the defaults, an untrained grammar makes a change with odds s, the similarity of the least
    similar change that the constraint forbids. The other arguments are as for `sigma_bias`.

    Returns:
        `Priors`, with a normal for each constraint in `changes`.
    """
    priors = {}
    for constraint, s in least_similar(similarities, changes).items():
        mu = base - strength * _array_module(s).log(s)
        priors[constraint] = normal(mu, sigma)
    return Priors(priors)


def least_similar(similarities: Mapping[Change, Any], changes: Changes) -> dict[str, Any]:
    """For each constraint, the smallest similarity among its changes."""
    least = {}
    for constraint, pairs in changes.items():
        if len(pairs) == 0 or not all(map(_is_pair, pairs)):
            raise InputError(
                f"'{constraint}' needs a list of changes, each a (stimulus, response) pair."
            )
        values = [_similarity(similarities, constraint, pair) for pair in pairs]
        module = _array_module(*values)
        least[constraint] = module.min(module.array(values))
    return least


def _is_pair(change: Sequence[str]) -> bool:
    return not isinstance(change, str) and len(change) == 2


def _similarity(similarities: Mapping[Change, Any], constraint: str, pair: Change) -> Any:
    stimulus, response = (unicodedata.normalize("NFC", label) for label in pair)
    change = f"{stimulus} → {response}"
    value = similarities.get((stimulus, response))
    if value is None:
        hint = _hint_for_missing(similarities, (stimulus, response))
        raise InputError(f"'{constraint}': there is no similarity for the change {change}. {hint}")
    if not isinstance(value, jax.core.Tracer) and not 0 < value < np.inf:
        raise InputError(
            f"'{constraint}': the similarity of {change} is {value}. It must be above 0."
        )
    return value


def _hint_for_missing(similarities: Mapping[Change, Any], pair: Change) -> str:
    known = list(dict.fromkeys(chain.from_iterable(similarities)))
    for label in pair:
        if label not in known:
            return f"'{label}' is unknown. {suggestion(label, known)}"
    return "Add that pair."


def _array_module(*values: Any) -> Any:
    """Known numbers stay in NumPy, where they keep 64 bits."""
    traced = any(isinstance(value, jax.core.Tracer) for value in values)
    return jnp if traced else np
