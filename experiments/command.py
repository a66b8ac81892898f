"""What the experiments' command lines share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import bayesphon as bp
from bayesphon.cli import progress_bar, run
from bayesphon.report import Page


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """The options that every experiment has."""
    options = argparse.ArgumentParser(f"python -m experiments.{name}", description=description)
    folder = Path("out") / name
    options.add_argument("--out", type=Path, default=folder, help="the folder to write to")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument(
        "--overwrite", action="store_true", help="replace the result in that folder"
    )
    return options


def deliver(study: Callable[[], tuple[bp.Result, Page]], options: argparse.Namespace) -> None:
    """Run a study, save it with its report, and print its main table."""

    def body() -> None:
        with progress_bar():
            bp.check_folder(options.out, overwrite=options.overwrite)
            result, page = study()
            bp.save(result, options.out, report=page, overwrite=options.overwrite)
        report = options.out / "report.html"
        table = bp.Result({}, {}, result.tables)  # it prints no findings, which the page has
        print(table, "", *page.findings, "", f"The report is {report}", sep="\n")

    run(body)
