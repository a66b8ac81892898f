"""The commands that work on tableaux: `fit` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import grammars, shared
from bayesphon.cli.shared import (
    app,
    argument,
    deliver,
    option,
    prior_from,
    roles,
    sampling,
    structure,
)
from bayesphon.errors import InputError

SIGMA = 10.0
TableauxFile = Annotated[
    Path, argument("TABLEAUX", "Candidates with frequencies and violations: CSV, OTSoft or Excel.")
]
Hypotheses = Annotated[
    list[Path] | None,
    option(
        "--priors",
        "FILE|FOLDER",
        "One hypothesis, named after its file. With a result of `fit`, learners start from that "
        "grammar.",
    ),
]
ExposureText = Annotated[
    str | None,
    option(
        "--exposure",
        "D|LOW:HIGH",
        "Multiply the training by D, or give D a log-uniform prior.  [default: from no learning "
        "to all]",
    ),
]
Apart = Annotated[
    list[str] | None,
    option(
        "--apart", "COLUMN", "Conditions that differ in it share no exposure, guessing or noise."
    ),
]
Groups = Annotated[
    Path | None,
    option(
        "--groups", "FILE", "Columns group and constraint. Infer the size of each group's bias."
    ),
]


@app.command()
def fit(
    tableaux: TableauxFile,
    responses: shared.Trials = None,
    column: shared.Columns = None,
    by: shared.By = None,
    covariate: shared.Covariates = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    cells: shared.Cells = None,
    family: shared.Family = "maxent",
    method: shared.Method = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors: shared.PriorsFile = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    out: shared.Out = Path("fit-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit a grammar's weights to tableaux.

    In MaxEnt, P(output | input) is proportional to exp(-sum(weight * violations)). The log
    posterior is sum(frequency * log P) - sum((weight - mu)^2 / (2 sigma^2)), with every weight at
    least 0. Participants have their own weights, and items their own rates, wherever the data can
    show it.
    """
    options = structure(column, by, covariate, pooled, observations, family)
    options |= sampling(seed, draws, max_draws)

    def analysis() -> Any:
        prior = prior_from(priors, mu, sigma, SIGMA, priors_format, allow_negative)
        return bp.fit(tableaux, prior, responses=responses, cells=cells, method=method, **options)

    deliver("fit", analysis, out, no_report, overwrite)


@app.command()
def compare(
    tableaux: TableauxFile,
    priors: Hypotheses = None,
    groups: Groups = None,
    family: Annotated[
        list[str] | None,
        option(
            "--family", "maxent|noisy-hg", "Give both to weigh the families.  [default: maxent]"
        ),
    ] = None,
    responses: Annotated[
        Path | None,
        option(
            "--responses",
            "FILE",
            "What people answered after training: choices, or judgements of words.",
        ),
    ] = None,
    test: Annotated[
        Path | None,
        option("--test", "TABLEAUX", "The candidates, if the responses are a trial file."),
    ] = None,
    column: shared.Columns = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    cells: shared.Cells = None,
    exposure: ExposureText = None,
    apart: Apart = None,
    learner: Annotated[
        str, option("--learner", "map|posterior", "Keep the best grammar, or all of them.")
    ] = "map",
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon",
            "FILE",
            "A lexicon, or training words. TABLEAUX is then a phonotactic grammar.",
        ),
    ] = None,
    features: grammars.MaybeFeatures = None,
    tiers: grammars.Tiers = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    method: shared.Sampler = None,
    out: shared.Out = Path("compare-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Weigh rival priors, or families, by their evidence.

    With --responses, a learner is trained on TABLEAUX under each prior, and the evidence is
    p(responses | training, prior). Without, it is p(frequencies | prior). Give two priors, two
    families, or one prior and --groups. The report says how far the ranking depends on the
    assumptions.
    """

    def analysis() -> Any:
        usual = grammars.SIGMA if lexicon else SIGMA
        hypotheses = named_priors(priors or [], mu, sigma, usual, priors_format, allow_negative)
        hypotheses = hypotheses or {"": prior_from(None, mu, sigma, usual, None, allow_negative)}
        options: dict[str, Any] = {"sensitivity": not no_report}
        options |= sampling(seed, draws, max_draws, method)
        options |= {"responses": responses, "groups": groups, "columns": roles(column)}
        options |= {"pooled": pooled, "learner": learner, "apart": apart or (), "cells": cells}
        options |= exposure_option(exposure)
        if lexicon is None and not (features or tiers):
            tableau_options: dict[str, Any] = {
                "test": test,
                "observations": observations,
                "family": family or "maxent",
            }
            return bp.compare(tableaux, hypotheses, **tableau_options, **options)
        if lexicon is None or test or observations or family:
            raise InputError(
                "A phonotactic comparison takes --lexicon and --features, and no --test, "
                "--observations or --family."
            )
        grammar = grammars.open_grammar(tableaux, features, tiers)
        return bp.compare_phonotactics(grammar, lexicon, hypotheses, **options)

    deliver("compare", analysis, out, no_report, overwrite)


def named_priors(files: list[Path], *flags: Any) -> dict[str, Any]:
    """A hypothesis for each file or folder, named after it. The flags are `prior_from`'s."""
    named: dict[str, Path] = {}
    for file in files:
        name = file.resolve().name if file.is_dir() else file.stem
        if name in named:
            raise InputError(
                f"{named[name]} and {file} would both be the hypothesis '{name}'. Rename one."
            )
        named[name] = file
    return {name: prior_from(file, *flags) for name, file in named.items()}


def exposure_option(text: str | None) -> Any:
    if text is None:
        return {}
    try:
        low, colon, high = text.partition(":")
        return {"exposure": (float(low), float(high)) if colon else float(low)}
    except ValueError:
        raise InputError(
            f"--exposure is '{text}'. Give a number such as 100, or a range such as 1:10000."
        ) from None
