"""The `bayesphon` command."""

import atexit
import gc
from importlib import import_module
from typing import Any

from bayesphon.cli.terminal import progress_bar, run

__all__ = ["main", "progress_bar", "run"]

# Importing a module registers its commands, and --help lists them in that order.
_COMMANDS = ("examples", "tableaux", "wugs", "choices", "perception", "phonotactics", "ratings")


def main() -> None:
    # Importing JAX makes a million objects that live to the end. Sweeping them, now and at exit, costs half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run(lambda: application()(prog_name="bayesphon"))


def application() -> Any:
    """Typer's application, with its commands. They are imported only here, when Ctrl-C is already dealt with."""
    from bayesphon.cli.shared import app

    for module in _COMMANDS:
        import_module(f"{__name__}.{module}")
    return app
