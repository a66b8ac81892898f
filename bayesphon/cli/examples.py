"""The `example` command."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from bayesphon.cli.app import app
from bayesphon.cli.options import argument
from bayesphon.examples import COMMANDS, write_example


@app.command()
def example(
    name: Annotated[str, argument("NAME", f"One of {', '.join(COMMANDS)}.")],
    folder: Annotated[Path, argument("DIR", "Where to write the files.")],
) -> None:
    """Write example input files, and print the command that runs them."""
    names, words = write_example(name, folder)
    typer.echo(f"Wrote {', '.join(names)} in {folder}. Run them with:\n")
    typer.echo((subprocess.list2cmdline if os.name == "nt" else shlex.join)(["bayesphon", *words]))
