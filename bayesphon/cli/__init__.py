"""The `bayesphon` command."""

import gc
from importlib import import_module
from typing import Any

from bayesphon.cli.terminal import progress_bar, run
from bayesphon.runtime.interrupts import without_teardown

__all__ = ["main", "progress_bar", "run"]

# Importing a module registers its commands, and --help lists them in that order.
_COMMANDS = ("examples", "tableaux", "learning", "perception", "phonotactics", "ratings", "paper")


def main() -> None:
    """The whole process: it does not outlive the command."""
    # Importing JAX makes a million objects that live to the end. Sweeping them costs half a second.
    gc.set_threshold(100_000)
    with without_teardown():
        dispatch()


def dispatch() -> None:
    """Run the command that `sys.argv` names."""
    run(lambda: application()(prog_name="bayesphon"))


def application() -> Any:
    """Typer's application. Its commands are imported only here, once Ctrl-C is dealt with."""
    from bayesphon.cli.app import app

    for module in _COMMANDS:
        import_module(f"{__name__}.{module}")
    return app
