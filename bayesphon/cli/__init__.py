"""The `bayesphon` command."""

from bayesphon.cli import examples, perception, phonotactics, tableaux  # noqa: F401  (they register commands)
from bayesphon.cli.app import app
from bayesphon.cli.terminal import progress_bar, run

__all__ = ["app", "main", "progress_bar", "run"]


def main() -> None:
    run(lambda: app(prog_name="bayesphon"))
