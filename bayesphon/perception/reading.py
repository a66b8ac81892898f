"""Confusion matrices, and the stimuli's places on perceptual dimensions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError
from bayesphon.files import Grid, Source, Table, read_grid
from bayesphon.files.grid import TOTALS

_HZ = re.compile(r"[_ ]*[_ (\[]hz[)\]]?$", re.I)  # peak_hz, Peak Hz, peak (Hz)
_BIAS_LIKE = "bias_like"


@dataclass(frozen=True, eq=False)
class Confusions:
    """Counts with stimuli in rows and responses in columns. NaN is a response that was not on offer."""

    counts: pd.DataFrame
    source: str


@dataclass(frozen=True, eq=False)
class Stimuli:
    """A row for each stimulus and a column for each dimension, with Hz already in Bark. NaN is to be estimated."""

    positions: pd.DataFrame
    bias_like: dict[str, str]
    source: str


def read_confusions(source: Source | Confusions) -> Confusions:
    """Read a matrix of counts: stimuli in rows, responses in columns, a blank for a response not on offer."""
    if isinstance(source, Confusions):
        return source
    table, labels = _labelled_rows(read_grid(source))
    responses = [name for name in table.header[1:] if name]
    limits.check_limit(table.grid.name, "responses", len(responses), limits.STIMULI, "Merge or leave out some.")
    values = table.numbers(responses, counts=True)
    for name, column in zip(responses, values.T, strict=True):
        table.refuse(column < 0, name, "the count {} is negative. Write a count of 0 or more.")
    for name, column in zip(responses, values.T, strict=True):
        table.refuse(
            column % 1 > 0,
            name,
            "{} is not a whole number. Proportions do not say how many trials there were, which is what makes a "
            "similarity certain or not. Multiply each row by its number of trials.",
        )
        table.refuse(np.char.endswith(table.text(name).astype(str), "%"), name, "{} is a proportion. Give counts.")
    counts = pd.DataFrame(values, labels, responses)
    for name in responses:
        if name.casefold() in TOTALS:
            raise InputError(f"{table.grid.name}: '{name}' is a column of totals, not a sound. Remove it.")
    table.refuse(counts.sum(axis=1).to_numpy() == 0, table.header[0], "'{}' has no responses. Remove the row.")
    if counts.notna().sum(axis=1).max() < 2:
        raise InputError(f"{table.grid.name}: no stimulus has two responses on offer. Write 0 for one never given.")
    if not set(labels) & set(responses):
        raise InputError(
            f"{table.header_place}: no response has the name of a stimulus ('{responses[0]}', '{labels[0]}', ...). "
            "Label a sound the same way in its row and its column."
        )
    return Confusions(counts.dropna(axis=1, how="all"), table.grid.name)


def read_stimuli(source: Source | Stimuli) -> Stimuli:
    """Read a row for each stimulus and a column for each dimension. Columns ending in `_hz` are turned into Bark."""
    if isinstance(source, Stimuli):
        return source
    table, labels = _labelled_rows(read_grid(source))
    positions, bias_like = {}, {}
    for name in filter(None, table.header[1:]):
        if name.casefold() == _BIAS_LIKE:
            bias_like = {label: like for label, like in zip(labels, table.text(name), strict=True) if like}
        elif _HZ.search(name):
            hertz = table.number(name, counts=True)
            table.refuse(hertz <= 0, name, "{} is not a frequency. Give it in Hz, above 0.")
            positions[_HZ.sub("_bark", name)] = bark(hertz)
        else:
            positions[name] = table.number(name)
    if not positions:
        raise InputError(f"{table.header_place}: there are no dimensions. Add a column for each, after the labels.")
    return Stimuli(pd.DataFrame(positions, labels), bias_like, table.grid.name)


def bark(hertz: np.ndarray) -> np.ndarray:
    """Traunmüller's (1990) approximation."""
    return 26.81 / (1 + 1960 / hertz) - 0.53


def _labelled_rows(grid: Grid) -> tuple[Table, list[str]]:
    table, labels = grid.labelled_rows()
    limits.check_limit(grid.name, "stimuli", len(labels), limits.STIMULI, "Merge or leave out some.")
    return table, labels
