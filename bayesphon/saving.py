"""Results to folders, with their reports, and back."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesphon
from bayesphon.errors import InputError, check_choice
from bayesphon.results import Result
from bayesphon.results.result import CLASSES
from bayesphon.results.storage import (
    REPORT,
    SUMMARY,
    check_destination,
    check_not_replaced,
    possible_files,
    read_fields,
    read_summary,
    write_result,
)
from bayesphon.runtime import inputs, progress

if TYPE_CHECKING:
    from bayesphon.report import Page

_USUAL_INPUTS = {
    *("priors.csv", "responses.csv", "words.csv", "heldout.csv", "segments.csv", "tiers.csv"),
    *("violations.csv", "tableaux.csv", "candidates.csv", "stimuli.csv", "cells.csv"),
    *("grammar.txt", "features.txt", "tiers.txt", "lexicon.txt", "onsets.txt"),
}


def check_folder(
    folder: str | os.PathLike[str], *, overwrite: bool = False, command: str | None = None
) -> None:
    """Raise now if `save` would refuse this folder, so that a long analysis is not run in vain.

    Args:
        command: Such as "fit". It says which files the result may have. Without it, those of any
            result are allowed for, but for names that people also give their inputs.

    Returns:
        Nothing, if the folder will do.
    """
    public = (getattr(bayesphon, name) for name in dir(bayesphon) if name[0].isupper())
    kinds = [one for one in public if isinstance(one, type) and issubclass(one, Result)]
    if command is not None:
        check_choice("command", command, sorted({one.command for one in kinds} - {""}))
    files = set().union(*(possible_files(one) for one in kinds if command in (None, one.command)))
    files -= _USUAL_INPUTS if command is None else set()
    check_destination(Path(folder), files, overwrite=overwrite)


def save(
    result: Result,
    folder: str | os.PathLike[str],
    *,
    report: "bool | Page" = True,
    overwrite: bool = False,
) -> Path:
    """Write a result's tables, summary.json, posterior.nc and report.html: all of them, or none.

    Args:
        result: What an analysis returned.
        folder: Where to write. It must be new or empty, unless `overwrite` is set.
        report: Whether to write the report; or a `bayesphon.report.Page` to write in its place.
        overwrite: Replace the result that is in the folder. Other files there are kept.

    Returns:
        The folder.

    Example, after `bayesphon example wug wug`:
        >>> folder = bp.save(bp.fit("wug/lexicon.csv", method="map"), "wug/best")
        >>> (folder / "report.html").exists()
        True
    """
    folder = Path(folder)
    check_destination(folder, (), overwrite=overwrite)
    for source in result.settings.values():
        if isinstance(source, str):
            check_not_replaced(Path(source), folder)
    extra = {}
    if report:
        from bayesphon.report import page_for  # plotting is slow to import

        progress.advance("drawing the report")
        page = page_for(result) if report is True else report
        extra[REPORT] = page.html()
    write_result(result, folder, extra, overwrite=overwrite)
    return folder


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a folder that `save` or a command wrote.

    Returns:
        The kind of `Result` that it holds, such as a `Fit`. A class of your own must have been
        imported.

    Example, after `bayesphon example wug wug`:
        >>> _ = bp.save(bp.fit("wug/lexicon.csv", method="map"), "wug/kept", report=False)
        >>> bp.load("wug/kept").constraints
        ['*Coda', '*Complex', 'Max', 'Dep']
    """
    inputs.opening(Path(folder) / SUMMARY)
    summary = read_summary(Path(folder))
    kind = summary["kind"]
    fields = read_fields(Path(folder), summary)
    name = summary.get("class")
    if name is None:
        from bayesphon.migration import lift

        name = lift(summary["format_version"], kind, fields)
    found = _class_of(str(kind), str(name))
    if found is None:
        raise InputError(
            f"{folder}: holds a result of the class '{name}', which is not known here. If it is "
            "your own, import its module before you load this in Python. Otherwise it needs a "
            "newer bayesphon."
        )
    inputs.announce(str(folder), f"a saved result of the kind '{kind}'")
    return found(**fields)


def _class_of(kind: str, name: str) -> type[Result] | None:
    """A class is known once its module is imported. No file gets to name a module."""
    if name in dir(bayesphon):
        getattr(bayesphon, name)
    elif (kind, name) not in CLASSES:
        import bayesphon.migration as _  # noqa: F401  (for the models that are no longer built)
    return CLASSES.get((kind, name))


def as_result(result: Result | str | os.PathLike[str]) -> Result:
    """Itself, or what is saved in a folder."""
    if isinstance(result, Result):
        return result
    if not isinstance(result, str | os.PathLike):
        raise InputError(
            f"A {type(result).__name__} is no result. Give what an analysis such as `fit` "
            "returned, or the folder that it was saved in."
        )
    return load(result)
