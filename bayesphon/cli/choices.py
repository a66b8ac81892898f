"""The commands that help to choose: `constraints`, `crossvalidate` and `plan`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import shared
from bayesphon.cli.shared import app, argument, deliver, option, prior_from, sampling, structure
from bayesphon.cli.tableaux import (
    SIGMA,
    Apart,
    ExposureText,
    Groups,
    Hypotheses,
    TableauxFile,
    exposure_option,
    named_priors,
)
from bayesphon.errors import InputError


@app.command()
def constraints(
    tableaux: TableauxFile,
    grammars: Annotated[
        Path | None,
        option(
            "--grammars", "FILE", "Columns grammar and constraint.  [default: leave each one out]"
        ),
    ] = None,
    responses: shared.Trials = None,
    column: shared.Columns = None,
    by: shared.By = None,
    covariate: shared.Covariates = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    cells: shared.Cells = None,
    family: shared.Family = "maxent",
    method: Annotated[
        str | None, option("--method", "auto|nuts|map", "map pools, and skips the evidence.")
    ] = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors: shared.PriorsFile = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    out: shared.Out = Path("constraints-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Ask which constraints are needed.

    Constraint sets are compared by evidence, AIC, AICc, BIC and likelihood ratio.
    """
    options = structure(column, by, covariate, pooled, observations, family)
    options |= sampling(seed, draws, max_draws)

    def analysis() -> Any:
        prior = prior_from(priors, mu, sigma, SIGMA, priors_format, allow_negative)
        return bp.compare_constraints(
            tableaux, grammars, prior, responses=responses, cells=cells, method=method, **options
        )

    deliver("constraints", analysis, out, no_report, overwrite)


@app.command()
def crossvalidate(
    tableaux: TableauxFile,
    unit: Annotated[str, option("--unit", "token|tableau|item|participant", "What is held out.")],
    folds: Annotated[
        int | None, option("--folds", "K", "Use K folds.  [default: leave one out]")
    ] = None,
    responses: shared.Trials = None,
    column: shared.Columns = None,
    by: shared.By = None,
    covariate: shared.Covariates = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    family: shared.Family = "maxent",
    mu: Annotated[str, option("--mu", "M,M,...", "The means to try.")] = "0",
    sigma: Annotated[
        str, option("--sigma", "S,S,...", "The standard deviations to try with each.")
    ] = f"{SIGMA:g}",
    priors: Annotated[
        list[Path] | None, option("--priors", "FILE", "A priors file to try, in place of the grid.")
    ] = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    method: Annotated[
        str | None,
        option(
            "--method",
            "auto|nuts|map",
            "How each fold is fitted.  [default: map if nothing varies]",
        ),
    ] = None,
    out: shared.Out = Path("crossvalidate-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Rank priors by how well they predict held-out data."""
    mus = numbers("--mu", mu, float)
    sigmas = numbers("--sigma", sigma, float)
    if priors and len(mus) * len(sigmas) > 1:
        raise InputError(
            "With --priors, give one --mu and one --sigma: they cover what the files leave out."
        )
    options = structure(column, by, covariate, pooled, observations, family)
    options |= sampling(seed, draws, max_draws)

    def analysis() -> Any:
        tried = named_priors(priors or [], mus[0], sigmas[0], SIGMA, priors_format, allow_negative)
        tried = tried or bp.normal_grid(mus, sigmas, allow_negative=allow_negative)
        return bp.cross_validate(
            tableaux, tried, unit=unit, folds=folds, responses=responses, method=method, **options
        )

    deliver("crossvalidate", analysis, out, no_report, overwrite)


@app.command()
def plan(
    training: Annotated[
        Path, argument("TRAINING", "What participants would be trained on, perhaps by condition.")
    ],
    test: Annotated[Path, argument("TEST", "The test items: tableaux, or words to be judged.")],
    priors: Hypotheses = None,
    groups: Groups = None,
    participants: Annotated[
        str, option("--participants", "N,N,...", "Numbers to try, per condition.")
    ] = "5,10,20,40",
    trials: Annotated[
        int, option("--trials", "N", "How often a participant answers each item.")
    ] = 1,
    exposure: ExposureText = None,
    apart: Apart = None,
    participant_sd: Annotated[
        float | None,
        option("--participant-sd", "S", "How much people's log odds differ.  [default: 0.5]"),
    ] = None,
    item_sd: Annotated[
        float | None, option("--item-sd", "S", "How much items' log odds differ.  [default: 0.6]")
    ] = None,
    family: shared.Family = "maxent",
    simulations: Annotated[
        int, option("--simulations", "N", "Experiments for each hypothesis and size.")
    ] = 400,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    out: shared.Out = Path("plan-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Find how many participants an experiment needs.

    Experiments are simulated under each hypothesis, to see how often the evidence would pick the
    true one.
    """
    spreads = {"participant_sd": participant_sd, "item_sd": item_sd}
    options = {name: sd for name, sd in spreads.items() if sd is not None} | exposure_option(
        exposure
    )
    options |= {
        "participants": numbers("--participants", participants, int),
        "trials": trials,
        "family": family,
        "apart": apart or (),
        "groups": groups,
    }

    def analysis() -> Any:
        hypotheses = named_priors(priors or [], mu, sigma, SIGMA, priors_format, allow_negative)
        hypotheses = hypotheses or {"": prior_from(None, mu, sigma, SIGMA, None, allow_negative)}
        return bp.plan(training, hypotheses, test, simulations=simulations, seed=seed, **options)

    deliver("plan", analysis, out, no_report, overwrite)


def numbers(flag: str, text: str, kind: type) -> Any:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{flag} is '{text}'. Give numbers with commas between them, such as 5,10,20."
        ) from None
