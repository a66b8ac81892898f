"""Confusion matrices, and the stimuli's places on perceptual dimensions, matched to each other."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted, suggestion
from bayesphon.files import Source, read_grid
from bayesphon.files.grid import ROW_NUMBERS, TOTALS, counts_upwards
from bayesphon.files.headers import is_index_name
from bayesphon.files.matrices import Matrix, read_matrix

_HZ = re.compile(r"[_ ]*[_ (\[]hz[)\]]?$", re.I)  # peak_hz, Peak Hz, peak (Hz)
# R gives row numbers these names, but people give them to dimensions.
_AXIS = re.compile(r"[xv]\d*", re.I)
_TOO_MANY = "Merge or leave out some."
_BIAS_LIKE = "bias_like"


@dataclass(frozen=True, eq=False)
class Confusions:
    """Counts with stimuli in rows and responses in columns. NaN is a response not on offer."""

    counts: pd.DataFrame
    source: str

    @property
    def frequency(self) -> np.ndarray:
        """The counts row by row, with 0 for a response that was not on offer."""
        return np.nan_to_num(self.counts.to_numpy(float)).ravel()

    @property
    def offered(self) -> np.ndarray:
        """Which responses compete, as [stimulus, response]. For an untested stimulus, all do."""
        offered = self.counts.notna().to_numpy()
        return offered | ~offered.any(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Stimuli:
    """Where the stimuli lie.

    Attributes:
        positions: A row for each stimulus and a column for each dimension, with Hz already in Bark.
            NaN is to be estimated.
        bias_like: For a sound that was never a response, the sound whose response bias it takes.
    """

    positions: pd.DataFrame
    bias_like: dict[str, str]
    source: str


def read_confusions(source: Source | Confusions) -> Confusions:
    """Read a matrix of counts, with stimuli in rows and responses in columns.

    A blank is a response that was not on offer. A row or a column of totals is left out.

    Returns:
        `Confusions`, for `GCM`. Its `counts` is a DataFrame with NaN for the blanks, and its
        `source` the file's name.
    """
    if isinstance(source, Confusions):
        return source
    matrix = _without_margins(_matrix(source))
    matrix.refuse_totals()
    table = matrix.table
    responses = matrix.columns
    limits.check_limit(table.grid.name, "responses", len(responses), limits.STIMULI, _TOO_MANY)

    values = table.numbers(responses, counts=True)
    _refuse_non_counts(matrix, values)
    counts = pd.DataFrame(values, matrix.labels, responses)
    _refuse_columns_of_totals(matrix, counts)
    _refuse_uninformative(matrix, counts)

    contents = [
        f"{len(matrix.labels)} stimuli",
        counted(len(responses), "response"),
        counted(round(np.nansum(values)), "observation"),
    ]
    table.announce(", ".join(contents), table.header)
    return Confusions(counts.dropna(axis=1, how="all"), table.grid.name)


def _refuse_non_counts(matrix: Matrix, values: np.ndarray) -> None:
    table = matrix.table
    for name, column in zip(matrix.columns, values.T, strict=True):
        table.refuse(column < 0, name, "the count {} is negative. Write a count of 0 or more.")
    for name, column in zip(matrix.columns, values.T, strict=True):
        table.refuse(
            column % 1 > 0,
            name,
            "{} is not a whole number. Proportions do not say how many trials there were, which is "
            "what makes a similarity certain or not. Multiply each row by its number of trials.",
        )
        percentages = np.char.endswith(table.text(name).astype(str), "%")
        table.refuse(percentages, name, "{} is a proportion. Give counts.")


def _refuse_columns_of_totals(matrix: Matrix, counts: pd.DataFrame) -> None:
    """These are not exact sums, which `_without_margins` has left out."""
    row_sums = counts.sum(axis=1)
    for name in matrix.columns:
        outweighs_rest = len(matrix.columns) > 2 and (2 * counts[name] >= row_sums).all()
        if name.casefold() in TOTALS or (outweighs_rest and name not in matrix.labels):
            raise InputError(
                f"{matrix.table.place(0, name)}: this seems to be a column of totals, not a sound. "
                "Remove it."
            )


def _refuse_uninformative(matrix: Matrix, counts: pd.DataFrame) -> None:
    """Refuse an empty row, and a matrix in which no sound could be confused or recognised."""
    table = matrix.table
    empty = counts.sum(axis=1).to_numpy() == 0
    table.refuse(empty, matrix.corner, "'{}' has no responses. Remove the row.")
    on_offer = counts.notna().sum(axis=1)
    if on_offer.max() < 2:
        raise InputError(
            f"{table.grid.name}: no stimulus has two responses on offer. "
            "Write 0 for one never given."
        )
    if set(matrix.labels).isdisjoint(matrix.columns):
        raise InputError(
            f"{table.header_place}: no response has the name of a stimulus "
            f"('{matrix.columns[0]}', '{matrix.labels[0]}', ...). "
            "Label a sound the same way in its row and its column."
        )


def read_stimuli(source: Source | Stimuli) -> Stimuli:
    """Read a row for each stimulus and a column for each dimension.

    Columns ending in `_hz` are turned into Bark.

    Returns:
        `Stimuli`, for `GCM`. Its `positions` is a DataFrame with NaN for what is to be estimated,
        its `bias_like` a dict from the column of that name, and its `source` the file's name.
    """
    if isinstance(source, Stimuli):
        return source
    matrix = _matrix(source)
    matrix.refuse_totals()
    table = matrix.table
    labels = matrix.labels
    positions = {}
    bias_like = {}
    for name in matrix.columns:
        if name.casefold() == _BIAS_LIKE:
            cells = zip(labels, table.text(name), strict=True)
            bias_like = {label: like for label, like in cells if like}
        elif _HZ.search(name):
            hertz = table.number(name, counts=True)
            table.refuse(hertz <= 0, name, "{} is not a frequency. Give it in Hz, above 0.")
            positions[_HZ.sub("_bark", name)] = bark(hertz)
        else:
            positions[name] = table.number(name)
    if not positions:
        raise InputError(
            f"{table.header_place}: there are no dimensions. "
            "Add a column for each, after the labels."
        )
    table.announce(f"{len(labels)} stimuli, {counted(len(positions), 'dimension')}", table.header)
    return Stimuli(pd.DataFrame(positions, labels), bias_like, table.grid.name)


def bark(hertz: np.ndarray) -> np.ndarray:
    """Traunmüller's (1990) approximation."""
    return 26.81 / (1 + 1960 / hertz) - 0.53


def _matrix(source: Source) -> Matrix:
    """Read a matrix, leaving out any column of row numbers."""
    matrix = read_matrix(read_grid(source))
    table = matrix.table
    limits.check_limit(table.grid.name, "stimuli", len(table), limits.STIMULI, _TOO_MANY)
    for name in matrix.columns:
        named_as_index = is_index_name(name) and not _AXIS.fullmatch(name)
        if named_as_index and name not in matrix.labels and counts_upwards(table.text(name)):
            table = table.ignoring(name, ROW_NUMBERS)
    return matrix._replace(table=table)


def _without_margins(matrix: Matrix) -> Matrix:
    """Leave out a row, and a column, that is the sum of all the others."""
    table = matrix.table
    counts = table.numbers(matrix.columns, blank=0.0, counts=True)
    column = _margin(counts.T)
    if column is not None:
        table = table.ignoring(matrix.columns[column], "totals")
    row = _margin(counts)
    if row is not None:
        grid = table.grid.where(np.arange(len(table)) != row)
        note = f"the row '{matrix.labels[row]}' (totals)"
        table = replace(table, grid=grid, ignored=(*table.ignored, note))
    return matrix._replace(table=table)


def _margin(counts: np.ndarray) -> int | None:
    """The last row that is the sum of all the others, if there is one."""
    rows, columns = counts.shape
    if rows < 3 or columns < 2 or not counts.any():
        return None
    is_half_of_all = 2 * counts == counts.sum(axis=0)
    margins = np.flatnonzero(is_half_of_all.all(axis=1))
    return int(margins[-1]) if len(margins) else None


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
