"""Progress bars, error messages and exit codes."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayesphon.errors import BayesphonError, InputError
from bayesphon.runtime import progress
from bayesphon.runtime.interrupts import exit_on_interrupt

_STDERR = 2
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


def run(command: Callable[[], object]) -> None:
    """Run a program. Bad input exits 2, and a failed fit 1, with a message and no traceback.

    Ctrl-C ends the process at once with 130, without unwinding.
    """
    os.environ.setdefault("MPLBACKEND", "agg")
    exit_on_interrupt(_say_interrupted)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                errors="backslashreplace"
            )  # a console without IPA must not cost the result
    try:
        command()
    except BayesphonError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("Error: out of memory. Close other programs, or use a smaller data set.")


def _say_interrupted() -> None:
    """Straight to the descriptor, since the main thread may hold the stream.

    A progress bar has hidden the cursor.
    """
    os.write(
        _STDERR, (_CLEAR_LINE_AND_SHOW_CURSOR if os.isatty(_STDERR) else b"") + b"Interrupted.\n"
    )


def printable(text: str) -> str:
    """Text from a user's file cannot be allowed to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the enclosed work's progress, if there is a terminal to show it on."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(description: str, done: int, total: int | None) -> None:
            bar.tasks[0].total = total
            bar.update(task, description=printable(description), completed=done)

        with progress.watch(show):
            yield
