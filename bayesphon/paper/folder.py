"""A result's figures, tables and methods paragraph, written to a folder."""

import json
import os
import warnings
from functools import partial
from pathlib import Path

from bayesphon.errors import InputError
from bayesphon.paper import excel, latex, word
from bayesphon.paper.paragraph import methods
from bayesphon.report import Picture, page_for
from bayesphon.results import Result
from bayesphon.results.folder import check_unlocked, check_writable, visible_entries, write_folder
from bayesphon.runtime import progress
from bayesphon.saving import as_result

_MANIFEST = "export.json"  # says which files a later export may replace
_FORMATS = ("pdf", "png")


def export(
    result: Result | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> Path:
    """Write a result's figures, tables and methods for a paper. All of it appears, or none.

    Args:
        result: What an analysis returned, or a folder that holds a saved one.
        folder: Where to write. It must be new or empty, unless `overwrite` is set.
        overwrite: Replace an earlier export there, with any edits to it. Other files are kept.

    Returns:
        The folder. It has `figures/` (each as PDF and PNG, with `captions.txt`), `tables.tex`,
        `tables.docx`, `tables.xlsx` and `methods.md`.

    Example, after `bayesphon example wug wug`:
        >>> folder = bp.export(bp.fit("wug/lexicon.csv", method="map"), "for-the-paper")
        >>> sorted(file.name for file in folder.glob("tables.*"))
        ['tables.docx', 'tables.tex', 'tables.xlsx']
    """
    folder = Path(folder)
    result = as_result(result)
    check_writable(folder)
    check_unlocked(folder)
    _replaceable(folder, overwrite)

    progress.advance("drawing the figures")
    files = _figure_files(page_for(result).pictures())
    progress.advance("setting the tables")
    tables = result.paper_tables()
    files["tables.tex"] = latex.document(tables).encode()
    files["tables.docx"] = word.document(tables)
    files["tables.xlsx"] = excel.workbook(tables)
    files["methods.md"] = methods(result).encode()
    files[_MANIFEST] = json.dumps({"exported": [*files, _MANIFEST]}, indent=1).encode()
    write_folder(folder, files, partial(_replaceable, folder, overwrite))
    return folder


def _figure_files(pictures: list[Picture]) -> dict[str, bytes]:
    files = {}
    captions = [] if pictures else ["This kind of result has no figure."]
    for picture in pictures:
        with warnings.catch_warnings(record=True) as complaints:
            warnings.filterwarnings("always", "Glyph .* missing|Matplotlib currently does not")
            for format in _FORMATS:
                files[f"figures/{picture.name}.{format}"] = picture.content(format)
        captions.append(f"{picture.name}: {picture.caption}")
        if any("Glyph" in str(complaint.message) for complaint in complaints):
            warnings.warn(
                f"The figure '{picture.name}' has letters that no installed font has, and shows "
                "them as boxes. Install a Noto Sans font for their script, or rename the labels.",
                stacklevel=3,
            )
    return files | {"figures/captions.txt": ("\n\n".join(captions) + "\n").encode()}


def _replaceable(folder: Path, overwrite: bool) -> list[str]:
    """The files of an earlier export."""
    if visible_entries(folder) and not overwrite:
        raise InputError(
            f"{folder}: the folder is not empty. Choose another, or replace the export in it with "
            "--overwrite (overwrite=True in Python)."
        )
    try:
        return list(json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))["exported"])
    except (OSError, ValueError, TypeError, KeyError):
        return []
