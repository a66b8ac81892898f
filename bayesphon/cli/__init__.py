"""The `bayesphon` command."""

import atexit
import gc
from importlib import import_module

from bayesphon.cli.shared import app
from bayesphon.cli.terminal import progress_bar, run

__all__ = ["main", "progress_bar", "run"]

# Importing a module registers its commands, and --help lists them in that order.
for _module in ("examples", "tableaux", "wugs", "choices", "perception", "phonotactics", "ratings"):
    import_module(f"{__name__}.{_module}")


def main() -> None:
    # Importing JAX makes a million objects that live to the end. Sweeping them, now and at exit, costs half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run(lambda: app(prog_name="bayesphon"))
