"""The application, and all that an analysis' command does around the analysis itself."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer

import bayesphon as bp
from bayesphon.cli.options import option
from bayesphon.cli.terminal import printable, progress_bar
from bayesphon.runtime import inputs

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


@dataclass
class Run:
    """The options that every analysis has."""

    out: Annotated[Path, option("--out", "DIR", "The folder to write the result to.")]
    seed: Annotated[int, option("--seed", "N", "The same seed gives the same result.")] = 0
    no_report: Annotated[bool, option("--no-report", None, "Do not write report.html.")] = False
    overwrite: Annotated[
        bool,
        option("--overwrite", None, "Replace the result in DIR. Your other files there are kept."),
    ] = False
    leftovers: list[Path] = field(default_factory=list, init=False)  # deleted once it is saved


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"bayesphon {version('bayesphon')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Bayesian MaxEnt phonology. To start: bayesphon example wug my-folder"""


def analysis(function: Callable[..., Any]) -> None:
    """Make a command of a function that returns a result, whose class it names in its annotation.

    A parameter whose type is a dataclass stands for that group's options. The command also has
    those of `Run`, which the function gets if it has a parameter `run`.
    """
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }
    groups["run"] = Run
    members = {name: dict(inspect.signature(group).parameters) for name, group in groups.items()}
    out = members["run"]["out"]
    members["run"]["out"] = out.replace(default=Path(f"{function.__name__}-result"))

    def command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{member: given.pop(member) for member in members[name]})
        returned = get_type_hints(function)["return"]
        work = partial(function, **{name: given[name] for name in own})
        _deliver(work, get_args(returned) or [returned], given["run"])

    flat: list[inspect.Parameter] = []
    for name in dict.fromkeys([*own, "run"]):
        flat += members[name].values() if name in groups else [own[name]]
    keywords = [one.replace(kind=inspect.Parameter.KEYWORD_ONLY) for one in flat]
    vars(command)["__signature__"] = inspect.Signature(keywords)
    command.__annotations__ = {one.name: one.annotation for one in flat}
    app.command(function.__name__, help=function.__doc__)(command)


def _deliver(work: Callable[[], "bp.Result"], kinds: Any, run: Run) -> None:
    """Check the folder, run the analysis, save and print it. Inputs are guarded and described."""
    from bayesphon.results.storage import check_destination, check_not_replaced, possible_files

    def show(line: str) -> None:
        print(printable(line), flush=True)

    out = run.out
    with progress_bar(), inputs.watch(partial(check_not_replaced, folder=out), show):
        check_destination(out, set().union(*map(possible_files, kinds)), overwrite=run.overwrite)
        result = work()
        bp.save(result, out, report=not run.no_report, overwrite=run.overwrite)
    for leftover in run.leftovers:
        leftover.unlink(missing_ok=True)
    typer.echo(f"\n{printable(repr(result))}")
    report = "" if run.no_report else f". Open {out / 'report.html'}"
    typer.echo(f"\nSaved in {out}{report}")
