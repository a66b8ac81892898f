"""Results to folders, with their reports, and back."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesphon
from bayesphon.errors import InputError
from bayesphon.results import Result
from bayesphon.results.contents import REPORT, SUMMARY, possible_files
from bayesphon.results.storage import (
    check_destination,
    check_not_replaced,
    read_fields,
    read_summary,
    write_result,
)
from bayesphon.runtime import inputs, progress

if TYPE_CHECKING:
    from bayesphon.report import Page

_KINDS = {
    "result": "Result",
    "fit": "Fit",
    "prediction": "Prediction",
    "comparison": "Comparison",
    "gcm": "GCMFit",
    "phonotactics": "PhonotacticFit",
    "scores": "Scores",
    "evaluation": "Evaluation",
    "chart": "ChartResult",
    "syllables": "Syllables",
    "ratings": "RatingsFit",
    "selection": "Selection",
    "validation": "Validation",
    "plan": "Plan",
    "tableaux": "TableauxResult",
    "stimuli": "StimulusPairs",
}


def check_folder(
    folder: str | os.PathLike[str], *, overwrite: bool = False, command: str | None = None
) -> None:
    """Raise now if `save` would refuse this folder, so that a long analysis is not run in vain.

    Args:
        command: Such as "fit". It says which files the result may have. Without it, those of any
            result are allowed for.

    Returns:
        Nothing, if the folder will do.
    """
    check_destination(Path(folder), possible_files(command), overwrite=overwrite)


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
        The kind of `Result` that it holds, such as a `Fit`.

    Example, after `bayesphon example wug wug`:
        >>> _ = bp.save(bp.fit("wug/lexicon.csv", method="map"), "wug/kept", report=False)
        >>> bp.load("wug/kept").constraints
        ['*Coda', '*Complex', 'Max', 'Dep']
    """
    inputs.opening(Path(folder) / SUMMARY)
    summary = read_summary(Path(folder))
    kind = summary["kind"]
    if kind not in _KINDS:
        raise InputError(
            f"{folder}: holds a kind of result, '{kind}', that needs a newer bayesphon."
        )
    fields = read_fields(Path(folder), summary)
    inputs.announce(str(folder), f"a saved result of the kind '{kind}'")
    return getattr(bayesphon, _KINDS[kind])(**fields)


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
