"""Confusion matrices, and the stimuli's places on perceptual dimensions."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source, read_grid
from bayesphon.files.grid import ROW_NUMBERS, TOTALS, counts_upwards
from bayesphon.files.headers import is_index_name
from bayesphon.files.matrices import Matrix, read_matrix

_HZ = re.compile(r"[_ ]*[_ (\[]hz[)\]]?$", re.I)  # peak_hz, Peak Hz, peak (Hz)
_AXIS = re.compile(r"[xv]\d*", re.I)  # R gives row numbers these names, but people give them to dimensions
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
    matrix = _without_margins(_matrix(source))
    matrix.refuse_totals()
    table = matrix.table
    labels = matrix.labels
    responses = matrix.columns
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
        exceeds = len(responses) > 2 and (2 * counts[name] >= counts.sum(axis=1)).all()
        if name.casefold() in TOTALS or (exceeds and name not in labels):
            raise InputError(f"{table.place(0, name)}: this seems to be a column of totals, not a sound. Remove it.")
    table.refuse(counts.sum(axis=1).to_numpy() == 0, matrix.corner, "'{}' has no responses. Remove the row.")
    if counts.notna().sum(axis=1).max() < 2:
        raise InputError(f"{table.grid.name}: no stimulus has two responses on offer. Write 0 for one never given.")
    if not set(labels) & set(responses):
        raise InputError(
            f"{table.header_place}: no response has the name of a stimulus ('{responses[0]}', '{labels[0]}', ...). "
            "Label a sound the same way in its row and its column."
        )
    sizes = f"{len(labels)} stimuli, {counted(len(responses), 'response')}"
    table.announce(f"{sizes}, {counted(round(np.nansum(values)), 'observation')}", table.header)
    return Confusions(counts.dropna(axis=1, how="all"), table.grid.name)


def read_stimuli(source: Source | Stimuli) -> Stimuli:
    """Read a row for each stimulus and a column for each dimension. Columns ending in `_hz` are turned into Bark."""
    if isinstance(source, Stimuli):
        return source
    matrix = _matrix(source)
    matrix.refuse_totals()
    table = matrix.table
    labels = matrix.labels
    positions, bias_like = {}, {}
    for name in matrix.columns:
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
    table.announce(f"{len(labels)} stimuli, {counted(len(positions), 'dimension')}", table.header)
    return Stimuli(pd.DataFrame(positions, labels), bias_like, table.grid.name)


def bark(hertz: np.ndarray) -> np.ndarray:
    """Traunmüller's (1990) approximation."""
    return 26.81 / (1 + 1960 / hertz) - 0.53


def _matrix(source: Source) -> Matrix:
    matrix = read_matrix(read_grid(source))
    table = matrix.table
    limits.check_limit(table.grid.name, "stimuli", len(table), limits.STIMULI, "Merge or leave out some.")
    for name in matrix.columns:
        numbers_rows = counts_upwards(table.text(name))
        if numbers_rows and name not in matrix.labels and is_index_name(name) and not _AXIS.fullmatch(name):
            table = table.ignoring(name, ROW_NUMBERS)
    return matrix._replace(table=table)


def _without_margins(matrix: Matrix) -> Matrix:
    """Leave out a row, and a column, that is the sum of all the others."""
    table = matrix.table
    counts = table.numbers(matrix.columns, blank=0.0, counts=True)
    for column in _margins(counts.T)[-1:]:
        table = table.ignoring(matrix.columns[column], "totals")
    for row in _margins(counts)[-1:]:
        grid = table.grid.where(np.arange(len(table)) != row)
        table = replace(table, grid=grid, ignored=(*table.ignored, f"the row '{matrix.labels[row]}' (totals)"))
    return matrix._replace(table=table)


def _margins(counts: np.ndarray) -> list[int]:
    if len(counts) < 3 or counts.shape[1] < 2 or not counts.any():
        return []
    return np.flatnonzero((2 * counts == counts.sum(axis=0)).all(axis=1)).tolist()
