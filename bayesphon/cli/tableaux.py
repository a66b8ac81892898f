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
    list[Path],
    option("--priors", "FILE", "One hypothesis, named after its file. Give two or more."),
]
ExposureText = Annotated[
    str | None,
    option(
        "--exposure",
        "D|LOW:HIGH",
        "Multiply the training by D, or give D a log-uniform prior.  [default: 1:10000]",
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
    priors: Annotated[
        list[Path] | None,
        option(
            "--priors", "FILE", "One hypothesis, named after its file. Give two, or two families."
        ),
    ] = None,
    family: Annotated[
        list[str] | None,
        option(
            "--family", "maxent|noisy-hg", "Give both to weigh the families.  [default: maxent]"
        ),
    ] = None,
    responses: Annotated[
        Path | None,
        option("--responses", "FILE", "What people answered after training on TABLEAUX."),
    ] = None,
    test: Annotated[
        Path | None,
        option("--test", "TABLEAUX", "The candidates, if the responses are a trial file."),
    ] = None,
    column: shared.Columns = None,
    pooled: shared.Pooled = False,
    observations: shared.Observations = None,
    exposure: ExposureText = None,
    learner: Annotated[
        str, option("--learner", "map|posterior", "Keep the best grammar, or all of them.")
    ] = "map",
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon",
            "FILE",
            "Weigh priors on a phonotactic grammar, given in place of TABLEAUX.",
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
    p(responses | training, prior). Without, it is p(frequencies | prior). The report says how far
    the ranking depends on the assumptions.
    """

    def analysis() -> Any:
        usual = grammars.SIGMA if lexicon else SIGMA
        hypotheses = named_priors(priors or [], mu, sigma, usual, priors_format, allow_negative)
        hypotheses = hypotheses or {"": prior_from(None, mu, sigma, usual, None, allow_negative)}
        options = {"sensitivity": not no_report, **sampling(seed, draws, max_draws, method)}
        if (
            lexicon
            and not (responses or test or column or observations or family)
            and exposure in (None, "1")
        ):
            grammar = grammars.open_grammar(tableaux, features, tiers)
            return bp.compare_phonotactics(grammar, lexicon, hypotheses, **options)
        if lexicon or features or tiers:
            raise InputError(
                "A phonotactic comparison takes --lexicon and --features, and no --responses, "
                "--exposure or --family."
            )
        options |= {
            "responses": responses,
            "test": test,
            "columns": roles(column),
            "pooled": pooled,
        }
        options["family"] = family or "maxent"
        return bp.compare(
            tableaux,
            hypotheses,
            learner=learner,
            observations=observations,
            **exposure_option(exposure),
            **options,
        )

    deliver("compare", analysis, out, no_report, overwrite)


def named_priors(files: list[Path], *flags: Any) -> dict[str, Any]:
    """A hypothesis for each file, named after it. The flags are `prior_from`'s."""
    named = {file.stem: file for file in files}
    for file in files:
        if named[file.stem] is not file:
            raise InputError(
                f"{file} and {named[file.stem]} would both be the hypothesis '{file.stem}'. Rename "
                "one."
            )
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
