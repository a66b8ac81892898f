"""Results to folders, with their reports, and back."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayesphon
from bayesphon import inputs, progress
from bayesphon.errors import InputError
from bayesphon.results import Result
from bayesphon.results.contents import REPORT, SUMMARY, possible_files
from bayesphon.results.storage import check_destination, check_not_replaced, read_fields, read_summary, write_result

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


def check_folder(folder: str | os.PathLike[str], *, overwrite: bool = False, command: str | None = None) -> None:
    """Raise now if `save` would refuse this folder, so that a long analysis is not run in vain.

    `command`, such as "fit", says which files the result may have. Without it, those of any result are allowed for.
    """
    check_destination(Path(folder), possible_files(command), overwrite=overwrite)


def save(
    result: Result, folder: str | os.PathLike[str], *, report: "bool | Page" = True, overwrite: bool = False
) -> Path:
    """Write a result's tables, summary.json, posterior.nc and report.html. The folder appears whole or not at all.

    Args:
        result: What an analysis returned.
        folder: Where to write. It must be new or empty, unless `overwrite` is set.
        report: Whether to write the report; or a `bayesphon.report.Page` to write in its place.
        overwrite: Replace the result that is in the folder. Other files there are kept.
    """
    check_destination(Path(folder), (), overwrite=overwrite)
    for source in result.settings.values():
        if isinstance(source, str):
            check_not_replaced(Path(source), Path(folder))
    extra = {}
    if report:
        from bayesphon.report import page_for  # plotting is slow to import

        progress.advance("drawing the report")
        extra[REPORT] = (page_for(result) if report is True else report).html()
    write_result(result, Path(folder), extra, overwrite=overwrite)
    return Path(folder)


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a folder that `save` or a command wrote, as the kind of `Result` that it holds."""
    inputs.opening(Path(folder) / SUMMARY)
    summary = read_summary(Path(folder))
    if summary["kind"] not in _KINDS:
        raise InputError(f"{folder}: holds a kind of result, '{summary['kind']}', that needs a newer bayesphon.")
    fields = read_fields(Path(folder), summary)
    inputs.announce(str(folder), f"a saved result of the kind '{summary['kind']}'")
    return getattr(bayesphon, _KINDS[summary["kind"]])(**fields)
