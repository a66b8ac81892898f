"""The `export` command."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import bayesphon as bp
from bayesphon.cli.app import app
from bayesphon.cli.options import argument, option
from bayesphon.cli.terminal import printable, progress_bar


@app.command()
def export(
    result: Annotated[Path, argument("RESULT", "A folder that another command wrote.")],
    out: Annotated[Path, option("--out", "DIR", "The folder to write to.")] = Path("export-result"),
    overwrite: Annotated[
        bool, option("--overwrite", None, "Replace the export in DIR, with any edits to its files.")
    ] = False,
) -> None:
    """Write figures, tables and a methods paragraph for a paper."""
    with progress_bar(), warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        bp.export(result, out, overwrite=overwrite)
    for note in notes:
        typer.echo(printable(str(note.message)), err=True)
    typer.echo(f"Wrote figures/, tables.tex, tables.docx, tables.xlsx and methods.md in {out}")
