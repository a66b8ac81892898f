"""From perceptual similarities to priors. The similarities may be numbers, or come from a GCM inside the model."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesphon.errors import InputError, counted, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.priors import Priors, normal

Change = tuple[str, str]
Changes = Mapping[str, Sequence[Change]]

_COLUMNS = {"constraint": [], "stimulus": ["from", "input"], "response": ["to", "output"]}


def read_changes(source: Source) -> dict[str, list[Change]]:
    """Read which changes each constraint bears on, from the columns `constraint`, `stimulus` and `response`."""
    table = read_grid(source).table(list(_COLUMNS), _COLUMNS)
    changes: dict[str, list[Change]] = {}
    for constraint, stimulus, response in zip(*(table.text(name, required=True) for name in _COLUMNS), strict=True):
        changes.setdefault(constraint, []).append((stimulus, response))
    table.announce(f"{counted(len(table), 'change')} of {counted(len(changes), 'constraint')}", _COLUMNS)
    return changes


def sigma_bias(
    similarities: Mapping[Change, Any], changes: Changes, *, mu: Any = 0.0, strength: Any = 1.0, neutral: float = 0.1
) -> Priors:
    """Wilson's (2006) rule: sigma is the similarity s of the least similar change that a constraint can force.

    Args:
        similarities: b·eta by (stimulus, response).
        changes: For each constraint, the (stimulus, response) changes that it can force.
        mu: The mean of every such prior.
        strength: Kappa, in sigma = neutral · (s / neutral)^kappa. At 1 this is Wilson's rule, at 0 no bias.
        neutral: The sigma of an unbiased learner.
    """
    least = least_similar(similarities, changes)
    return Priors({name: normal(mu, neutral * (s / neutral) ** strength) for name, s in least.items()})


def mean_bias(
    similarities: Mapping[Change, Any], changes: Changes, *, sigma: Any = 1.0, strength: Any = 1.0, base: Any = 0.0
) -> Priors:
    """A faithfulness constraint's mu grows with dissimilarity: mu = base - strength · log s.

    With the defaults, an untrained grammar makes a change with odds s, the similarity of the least similar change
    that the constraint forbids. The other arguments are as for `sigma_bias`.
    """
    least = least_similar(similarities, changes)
    return Priors({name: normal(base - strength * _module(s).log(s), sigma) for name, s in least.items()})


def least_similar(similarities: Mapping[Change, Any], changes: Changes) -> dict[str, Any]:
    """For each constraint, the smallest similarity among its changes."""
    least = {}
    for constraint, pairs in changes.items():
        if not len(pairs) or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise InputError(f"'{constraint}' needs a list of changes, each a (stimulus, response) pair.")
        values = [_similarity(similarities, constraint, pair) for pair in pairs]
        module = _module(*values)
        least[constraint] = module.min(module.array(values))
    return least


def _similarity(similarities: Mapping[Change, Any], constraint: str, pair: Change) -> Any:
    stimulus, response = (unicodedata.normalize("NFC", label) for label in pair)
    value = similarities.get((stimulus, response))
    if value is None:
        known = list(dict.fromkeys(label for key in similarities for label in key))
        unknown = next((label for label in (stimulus, response) if label not in known), None)
        hint = "Add that pair." if unknown is None else f"'{unknown}' is unknown. {suggestion(unknown, known)}"
        raise InputError(f"'{constraint}': there is no similarity for the change {stimulus} → {response}. {hint}")
    if not isinstance(value, jax.core.Tracer) and not 0 < value < np.inf:
        raise InputError(f"'{constraint}': the similarity of {stimulus} → {response} is {value}. It must be above 0.")
    return value


def _module(*values: Any) -> Any:
    """Known numbers stay in NumPy, where they keep 64 bits."""
    return jnp if any(isinstance(value, jax.core.Tracer) for value in values) else np
