"""The application object, and the options and steps that its commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bayesphon as bp
from bayesphon.cli.terminal import printable, progress_bar
from bayesphon.runtime import inputs

if TYPE_CHECKING:
    from bayesphon.results import Result

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


def option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


Out = Annotated[Path, option("--out", "DIR", "The folder to write the result to.")]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
NoReport = Annotated[bool, option("--no-report", None, "Do not write report.html.")]
Overwrite = Annotated[
    bool, option("--overwrite", None, "Replace the result in DIR. Your other files there are kept.")
]
Method = Annotated[
    str | None,
    option(
        "--method",
        "auto|nuts|map",
        "Sample the quickest way (the default), or by NUTS; or find the pooled mode.",
    ),
]
Sampler = Annotated[
    str | None,
    option("--method", "auto|nuts", "Sample the quickest way (the default), or by NUTS."),
]
Draws = Annotated[
    int | None, option("--draws", "N", "Keep at least this many draws from each of the 4 chains.")
]
MaxDraws = Annotated[
    int | None,
    option("--max-draws", "N", "Give up after this many draws a chain.  [default: 16000]"),
]
Mu = Annotated[
    float | None,
    option("--mu", "M", "The prior's mean, where no priors file gives one.  [default: 0]"),
]
Sigma = Annotated[
    float | None,
    option(
        "--sigma",
        "S",
        "Its standard deviation; inf is no prior.  [default: 10 for tableaux, 1 for phonotactics]",
    ),
]
PriorsFile = Annotated[
    Path | None, option("--priors", "FILE", "Columns constraint, mu, and sigma or variance.")
]
PriorsFormat = Annotated[
    str | None,
    option(
        "--priors-format", "maxent.ot|grammar-tool", "How to read a priors file that has no header."
    ),
]
AllowNegative = Annotated[bool, option("--allow-negative", None, "Let weights go below 0.")]
Trials = Annotated[
    Path | None,
    option(
        "--responses",
        "FILE",
        "A trial file, in place of the frequencies: columns input and response.",
    ),
]
Columns = Annotated[
    list[str] | None,
    option("--column", "ROLE=NAME", "The header NAME plays ROLE, as in participant=userCode."),
]
By = Annotated[
    list[str] | None,
    option("--by", "COLUMN", "Give each label its own weights, as participants have by default."),
]
Pooled = Annotated[
    bool, option("--pooled", None, "One grammar for everyone, and independent observations.")
]
Observations = Annotated[
    int | None,
    option("--observations", "N", "How many answers each tableau's proportions stand for."),
]
Cells = Annotated[
    str | None,
    option("--cells", "COLUMN", "Judge the fit by this column, and not by violation profile."),
]
Family = Annotated[str, option("--family", "maxent|noisy-hg", "MaxEnt, or Noisy Harmonic Grammar.")]
OwnFamily = Annotated[
    str | None,
    option(
        "--family",
        "maxent|noisy-hg",
        "Of a table of weights.  [default: the result's own, or maxent]",
    ),
]
Covariates = Annotated[
    list[str] | None,
    option("--covariate", "COLUMN[=CONSTRAINT]", "That weight, or all, change with the column."),
]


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


def sampling(
    seed: int, draws: int | None, max_draws: int | None, sampler: str | None = None
) -> Any:
    given = {"seed": seed, "draws": draws, "max_draws": max_draws, "sampler": sampler}
    return {name: value for name, value in given.items() if value is not None}


def roles(columns: list[str] | None) -> dict[str, str]:
    """What the --column options say."""
    found: dict[str, str] = {}
    for text in columns or ():
        role, _, name = (part.strip() for part in text.partition("="))
        if not role or not name:
            raise bp.InputError(
                f"--column is '{text}'. Give a role and a header, such as participant=userCode."
            )
        if found.setdefault(role.casefold(), name) != name:
            raise bp.InputError(f"--column gives the role '{role}' twice. Keep one.")
    return found


def structure(
    columns: list[str] | None,
    by: list[str] | None,
    covariates: list[str] | None,
    pooled: bool,
    observations: int | None,
    family: str | None,
) -> Any:
    """The options that say what is in a model of tableaux, as the Python functions take them."""
    named = {"columns": roles(columns), "by": by, "covariates": covariates or ()}
    return named | {"pooled": pooled, "observations": observations, "family": family}


def prior_from(
    file: Path | None,
    mu: float | None,
    sigma: float | None,
    usual_sigma: float,
    format: str | None,
    negative: bool,
) -> Any:
    """The prior that the flags and the file, or the result folder, describe together."""
    sigma = usual_sigma if sigma is None else sigma
    default = bp.normal(mu or 0.0, sigma, allow_negative=negative)
    if file is None:
        return default
    if file.is_dir():
        return bp.native_prior(bp.load(file), sigma, default=default, allow_negative=negative)
    return bp.read_priors(file, format=format, default=default, allow_negative=negative)


def deliver(
    command: str, analysis: Callable[[], "Result"], out: Path, no_report: bool, overwrite: bool
) -> None:
    """Check the folder, run the analysis, save and print it. Inputs are guarded and described."""
    from bayesphon.results.storage import check_not_replaced

    def show(line: str) -> None:
        print(printable(line), flush=True)

    with progress_bar(), inputs.watch(partial(check_not_replaced, folder=out), show):
        bp.check_folder(out, overwrite=overwrite, command=command)
        result = analysis()
        bp.save(result, out, report=not no_report, overwrite=overwrite)
    typer.echo(f"\n{printable(repr(result))}")
    typer.echo(
        f"\nSaved in {out}" if no_report else f"\nSaved in {out}. Open {out / 'report.html'}"
    )
