"""The commands that apply a grammar to new tableaux: `predict`, `wug` and `simulate`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import shared
from bayesphon.cli.shared import app, argument, deliver, option, roles, sampling, structure
from bayesphon.cli.tableaux import TableauxFile
from bayesphon.errors import InputError

Weights = Annotated[
    Path, argument("RESULT", "A folder that `fit` wrote, or a table of constraint and weight.")
]


def open_weights(path: Path) -> Any:
    return bp.load(path) if path.is_dir() else path


@app.command()
def predict(
    result: Weights,
    tableaux: TableauxFile,
    temperature: Annotated[
        str, option("--temperature", "T|infer", "Divide every harmony by T, or fit T.")
    ] = "1",
    responses: shared.Trials = None,
    column: shared.Columns = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    cells: shared.Cells = None,
    family: shared.OwnFamily = None,
    out: shared.Out = Path("predict-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Predict new tableaux from a grammar."""
    try:
        chosen = temperature if temperature == "infer" else float(temperature)
    except ValueError:
        raise InputError(
            f"--temperature is '{temperature}'. Give a number such as 1.5, or infer."
        ) from None

    def analysis() -> Any:
        return bp.predict(
            open_weights(result),
            tableaux,
            temperature=chosen,
            responses=responses,
            columns=roles(column),
            pooled=pooled,
            observations=observations,
            cells=cells,
            family=family,
            seed=seed,
        )

    deliver("predict", analysis, out, no_report, overwrite)


@app.command()
def wug(
    result: Weights,
    tableaux: Annotated[
        Path, argument("TABLEAUX", "The wug words, with the frequencies of speakers' answers.")
    ],
    groups: Annotated[
        Path | None,
        option(
            "--groups", "FILE", "Columns constraint and group. Also gives each group one shift."
        ),
    ] = None,
    responses: shared.Trials = None,
    column: shared.Columns = None,
    by: shared.By = None,
    covariate: shared.Covariates = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    cells: shared.Cells = None,
    family: shared.OwnFamily = None,
    method: shared.Sampler = None,
    out: shared.Out = Path("wug-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Find the constraints that speakers over- or under-learn."""
    options = structure(column, by, covariate, pooled, observations, family)
    options |= sampling(seed, draws, max_draws, method)
    if responses is None:
        options["responses"] = tableaux
    else:
        options |= {"responses": responses, "test": tableaux}

    def analysis() -> Any:
        return bp.wug_test(open_weights(result), groups=groups, cells=cells, **options)

    deliver("wug", analysis, out, no_report, overwrite)


@app.command()
def simulate(
    result: Weights,
    tableaux: TableauxFile,
    participants: Annotated[int, option("--participants", "N", "How many people answer.")] = 1,
    trials: Annotated[int, option("--trials", "N", "How often each answers each tableau.")] = 1,
    temperature: Annotated[float, option("--temperature", "T", "Divide every harmony by T.")] = 1.0,
    participant_sd: Annotated[
        float | None,
        option("--participant-sd", "S", "How much people's weights differ.  [default: as fitted]"),
    ] = None,
    item_sd: Annotated[
        float | None,
        option("--item-sd", "S", "How much items' log odds differ.  [default: as fitted]"),
    ] = None,
    family: shared.OwnFamily = None,
    out: shared.Out = Path("simulate-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate responses from a grammar."""

    def analysis() -> Any:
        grammar = open_weights(result)
        return bp.simulate(
            grammar,
            tableaux,
            participants=participants,
            trials=trials,
            temperature=temperature,
            participant_sd=participant_sd,
            item_sd=item_sd,
            family=family,
            seed=seed,
        )

    deliver("simulate", analysis, out, no_report, overwrite)
