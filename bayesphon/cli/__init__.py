"""The `bayesphon` command."""

from importlib import import_module

from bayesphon.cli.shared import app
from bayesphon.cli.terminal import progress_bar, run

__all__ = ["main", "progress_bar", "run"]

# Importing a module registers its commands, and --help lists them in that order.
for _module in ("examples", "tableaux", "wugs", "choices", "perception", "phonotactics", "ratings"):
    import_module(f"{__name__}.{_module}")


def main() -> None:
    run(lambda: app(prog_name="bayesphon"))
