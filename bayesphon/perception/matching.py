"""Matching stimuli to a confusion matrix, so that every sound has a place."""

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, suggestion
from bayesphon.files import Source
from bayesphon.perception.read import Confusions, Stimuli, read_stimuli


def stimuli_for(
    confusions: Confusions, source: Source | Stimuli | None, dimensions: int | None
) -> Stimuli:
    """The stimuli that were given, checked against the confusions; or else wholly latent ones."""
    if source is None:
        return _latent_stimuli(confusions, dimensions)
    if dimensions is not None:
        raise InputError(
            "With a stimuli file, add a blank column for each latent dimension instead of a number."
        )
    stimuli = read_stimuli(source)

    sounds = _sounds(confusions)
    known = stimuli.positions.index.tolist()
    for label in sounds:
        if label not in known:
            unclaimed = [name for name in known if name not in sounds]
            raise InputError(
                f"{confusions.source}: '{label}' has no row in {stimuli.source}. "
                f"{suggestion(label, unclaimed or known)}"
            )
    responses = confusions.counts.columns
    for item, like in stimuli.bias_like.items():
        if item in responses or like not in responses:
            raise InputError(
                f"{stimuli.source}: '{item}' cannot take its bias from '{like}'. 'bias_like' is "
                "for a sound that was never a response, and names one that was."
            )
    return stimuli


def _latent_stimuli(confusions: Confusions, dimensions: int | None) -> Stimuli:
    sounds = _sounds(confusions)
    most = len(sounds) - 1
    count = min(2, most) if dimensions is None else dimensions
    if not 1 <= count < len(sounds):
        raise InputError(f"{len(sounds)} sounds can lie in 1 to {most} dimensions, not {count}.")

    stimuli = confusions.counts.index
    responses = confusions.counts.columns
    only_stimuli = [name for name in stimuli if name not in responses]
    only_responses = [name for name in responses if name not in stimuli]
    if only_stimuli and only_responses:
        raise InputError(
            f"{confusions.source}: the stimulus '{only_stimuli[0]}' has no column, and the "
            f"response '{only_responses[0]}' no row. If they are one sound, label them alike; if "
            "not, list both in a stimuli file."
        )
    names = [f"latent {number}" for number in range(1, count + 1)]
    return Stimuli(pd.DataFrame(np.nan, sounds, names), bias_like={}, source="")


def _sounds(confusions: Confusions) -> list[str]:
    """The stimuli, and then the other responses."""
    return list(dict.fromkeys([*confusions.counts.index, *confusions.counts.columns]))
