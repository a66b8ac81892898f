"""What a Python user may give in place of a file, as lines of text or as a DataFrame."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd
from pandas.api.types import is_dict_like, is_list_like, is_number

from bayesphon.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any] | Iterable[Any]


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def lines_or_frame(source: Any) -> list[str] | pd.DataFrame:
    """Strings are lines, and lists are rows.

    A dict holds columns; or, like a Series of numbers, labelled values. A frame whose columns are
    only numbered has no header.
    """
    if isinstance(source, pd.DataFrame):
        return source
    if not is_list_like(source):
        raise InputError(
            f"A {type(source).__name__} cannot be read. Give a path, a DataFrame or a list of "
            "lines."
        )
    if isinstance(source, Mapping) and source and all(map(is_list_like, source.values())):
        return _frame(dict(source))
    items = list(source.items() if _is_labelled(source) else source)
    if all(isinstance(item, str) for item in items):
        return [item.rstrip("\r\n") for item in items]
    if all(map(is_dict_like, items)):
        return _frame(items)
    for number, item in enumerate(items, 1):
        if not is_list_like(item):
            raise InputError(
                f"the list, item {number}: {item!r} is no row. Give only lines of text, or only "
                "rows."
            )
    columns = itertools.zip_longest(*items)  # which pads the short rows
    return _frame(list(zip(*columns, strict=True)))


def as_pairs(source: Any, columns: list[str]) -> Source:
    """Labelled values become a table with these two columns. Anything else stays as it is."""
    return pd.DataFrame(source.items(), columns=columns) if _is_labelled(source) else source


def _is_labelled(source: object) -> bool:
    """Whether the source pairs labels with single values, as `{"p a": 500}` does."""
    if isinstance(source, Mapping):
        return not any(map(is_list_like, source.values()))
    if not isinstance(source, pd.Series):
        return False
    is_numbered = source.index.dtype.kind in "iu"
    return source.map(is_number).all() and not is_numbered


def _frame(content: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(content)
    except (ValueError, TypeError) as error:
        kind = type(content).__name__
        raise InputError(f"The {kind} is not a table ({error}). Give a DataFrame.") from None
